//! What of the settings no log, error or comment may show.

use hermit_core::secrets::{remember, remember_login};
use serde_json::Value;

use super::{Source, catalog::*};

/// Shorter strings among a request's fields are words such as `low`.
const LEAST_FIELD_BYTES: usize = 16;

impl Source {
    pub(super) fn remember_secrets(&self) {
        let settings = GROUPS.iter().flat_map(|(_, settings)| *settings);
        for Setting { name, .. } in settings.filter(|it| it.scope.is_secret()) {
            let Some(value) = self.get(name) else { continue };
            if name.ends_with("_PROXY") {
                remember_login(value);
            } else if *name == MARKER_KEY.name {
                value.split(',').map(str::trim).for_each(remember);
            } else if *name == MODEL_EXTRA_BODY.name {
                remember_fields(&serde_json::from_str(value).unwrap_or_default());
            } else {
                remember(value);
            }
        }
    }
}

fn remember_fields(value: &Value) {
    match value {
        Value::String(text) if text.len() >= LEAST_FIELD_BYTES => remember(text),
        Value::Array(items) => items.iter().for_each(remember_fields),
        Value::Object(fields) => fields.values().for_each(remember_fields),
        _ => {}
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_setting_that_is_named_like_a_secret_is_declared_as_one() {
        let settings = GROUPS.iter().flat_map(|(_, settings)| *settings);
        let endings = ["_TOKEN", "_SECRET", "_KEY", "_PASSWORD", "_PROXY"];
        let named = settings.filter(|it| endings.iter().any(|ending| it.name.ends_with(ending)));
        let open: Vec<_> = named.filter(|it| !it.scope.is_secret()).map(|it| it.name).collect();
        assert_eq!(open, [POD_CA_SECRET.name, NO_PROXY.name]);
    }
}
