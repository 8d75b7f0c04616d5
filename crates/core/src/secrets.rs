//! Keeps this process's own secrets out of what it says. Servers and proxies repeat what they were
//! sent, in their errors and in the encoding in which it came.

use std::{cmp::Reverse, collections::BTreeSet, sync::RwLock};

use base64::{Engine, prelude::BASE64_STANDARD_NO_PAD as BASE64};
use percent_encoding::percent_decode_str;
use secrecy::{ExposeSecret, SecretString};

use crate::text::percent_encoded;

const HIDDEN: &str = "[hidden]";
/// A shorter value, such as the usual key `EMPTY`, would be found in ordinary words.
const LEAST_BYTES: usize = 8;

/// The longest first, since one secret may hold another.
static SPELLINGS: RwLock<BTreeSet<(Reverse<usize>, String)>> = RwLock::new(BTreeSet::new());

/// Has [`hide`] hide `secret` for as long as the process lives.
pub fn remember(secret: &str) {
    if secret.len() >= LEAST_BYTES {
        let spellings = spellings(secret).map(|it| (Reverse(it.len()), it));
        SPELLINGS.write().expect("no holder panics").extend(spellings);
    }
}

/// The password in a proxy's address or, where it has none, the user name. The host is no secret.
pub fn remember_login(address: &str) {
    let rest = address.split_once("://").map_or(address, |(_, rest)| rest);
    if let Some((login, _)) = rest.rsplit_once('@') {
        let password = login.split_once(':').map_or(login, |(_, password)| password);
        for written in [login, password] {
            remember(written);
            remember(&percent_decode_str(written).decode_utf8_lossy());
        }
    }
}

/// `text` without any secret that was remembered. Call it before cutting the text, which could leave
/// half of one.
pub fn hide(text: &str) -> String {
    let known = SPELLINGS.read().expect("no holder panics");
    without(text, known.iter().map(|(_, spelling)| spelling))
}

/// As [`hide`], and without a request's own `credential`, which may be too short-lived to remember.
pub fn hide_with(text: &str, credential: Option<&SecretString>) -> String {
    let own = credential.into_iter().flat_map(|it| spellings(it.expose_secret()));
    without(&hide(text), own)
}

fn without(text: &str, spellings: impl Iterator<Item = impl AsRef<str>>) -> String {
    spellings.fold(text.to_owned(), |text, it| match text.contains(it.as_ref()) {
        true => text.replace(it.as_ref(), HIDDEN),
        false => text,
    })
}

fn spellings(secret: &str) -> impl Iterator<Item = String> {
    let quoted = serde_json::Value::from(secret).to_string();
    let in_json = quoted[1..quoted.len() - 1].to_owned();
    // In base64 it reads in one of three ways, by the length of the user name before it. The
    // characters at either end depend on its neighbours.
    let in_base64 = (0..3).map(|before: usize| {
        let encoded = BASE64.encode([&[0; 2][..before], secret.as_bytes()].concat());
        let own = (before * 4).div_ceil(3)..(before + secret.len()) * 4 / 3;
        encoded.get(own).unwrap_or_default().to_owned()
    });
    let written = [secret.to_owned(), in_json, percent_encoded(secret)];
    let written = written.into_iter().filter(|it| !it.is_empty());
    written.chain(in_base64.filter(|it| it.len() >= LEAST_BYTES))
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_secret_is_hidden_however_it_was_sent() {
        let secret = r#"s3/cr"et+0f-a-test"#;
        remember(secret);
        let said = hide(r#"s3/cr"et+0f-a-test, "s3/cr\"et+0f-a-test", s3%2Fcr%22et%2B0f-a-test"#);
        assert_eq!(said, r#"[hidden], "[hidden]", [hidden]"#);
        for user in ["a", "ab", "abc"] {
            let said = hide(&BASE64.encode(format!("{user}:{secret}")));
            let (before, after) = said.split_once(HIDDEN).unwrap();
            assert!(before.len() <= 6 && after.len() <= 1, "{said}");
        }
    }

    #[test]
    fn of_a_proxy_the_login_is_hidden_and_a_short_word_is_left_alone() {
        remember_login("http://ci:p%40ssw0rd-of-ci@proxy.test:3128");
        remember("EMPTY");
        assert_eq!(hide("EMPTY p@ssw0rd-of-ci proxy.test:3128"), "EMPTY [hidden] proxy.test:3128");
    }
}
