//! A log line as one flat JSON object. tracing-subscriber's own format nests a span's fields, which
//! would put `job` in two places.

use std::io::Write;

use serde_json::{Map, Value};
use tracing::{
    Event, Subscriber,
    field::{Field, Visit},
    span::{Attributes, Id},
};
use tracing_subscriber::{Layer, layer::Context, registry::LookupSpan};

pub struct Json;

#[derive(Clone, Default)]
struct Fields(Map<String, Value>);

impl<S: Subscriber + for<'a> LookupSpan<'a>> Layer<S> for Json {
    fn on_new_span(&self, attributes: &Attributes, id: &Id, context: Context<S>) {
        let mut fields = Fields::default();
        attributes.record(&mut fields);
        context.span(id).into_iter().for_each(|span| span.extensions_mut().insert(fields.clone()));
    }

    fn on_event(&self, event: &Event, context: Context<S>) {
        let mut line = Fields::default();
        line.set("time", format!("{:.3}", jiff::Timestamp::now()));
        line.set("level", event.metadata().level().as_str().to_lowercase());
        for span in context.event_scope(event).into_iter().flat_map(|it| it.from_root()) {
            line.0.extend(span.extensions().get::<Fields>().cloned().unwrap_or_default().0);
        }
        event.record(&mut line);
        let _ =
            super::Lines(super::write).write_all(format!("{}\n", Value::Object(line.0)).as_bytes());
    }
}

impl Fields {
    fn set(&mut self, name: &str, value: impl Into<Value>) {
        self.0.insert(name.into(), value.into());
    }
}

impl Visit for Fields {
    fn record_debug(&mut self, field: &Field, value: &dyn std::fmt::Debug) {
        self.set(field.name(), format!("{value:?}"));
    }

    fn record_str(&mut self, field: &Field, value: &str) {
        self.set(field.name(), value);
    }

    fn record_u64(&mut self, field: &Field, value: u64) {
        self.set(field.name(), value);
    }
}
