//! Finding secrets in what the binary wrote. It decodes the text, where the product encodes the
//! secret, so that they share no mistake.

use base64::Engine;
use base64::prelude::BASE64_STANDARD_NO_PAD as BASE64;
use percent_encoding::percent_decode_str;

/// The settings that the catalog declares as secret. A test keeps this page true to it.
pub fn secret_settings() -> impl Iterator<Item = &'static str> {
    let rows = include_str!("../../../docs/settings.md").lines();
    rows.filter(|row| row.ends_with("**Secret.** |")).filter_map(|row| row.split('`').nth(1))
}

/// Fails if `text` holds a secret as it is, percent-encoded, or anywhere in base64.
#[track_caller]
pub fn assert_no_secret(text: &str, secrets: &[impl AsRef<str>]) {
    for line in text.lines() {
        let runs = line.split(|it: char| !it.is_ascii_alphanumeric() && !"+/".contains(it));
        let shifted =
            runs.filter(|run| run.len() >= 12).flat_map(|run| (0..4).map(|at| &run[at..]));
        // Filled up with zeros, so that the last bytes decode too.
        let filled = shifted.map(|run| format!("{run}{}", &"AAAA"[run.len() % 4..]));
        let mut readings =
            vec![line.to_owned(), percent_decode_str(line).decode_utf8_lossy().into()];
        let decoded = filled.filter_map(|run| BASE64.decode(run).ok());
        readings.extend(decoded.map(|bytes| String::from_utf8_lossy(&bytes).into_owned()));
        for secret in secrets.iter().map(AsRef::as_ref) {
            assert!(!readings.iter().any(|it| it.contains(secret)), "{secret} is in: {line}");
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_secret_is_found_in_each_encoding() {
        let is_found = |text: &str| {
            std::panic::catch_unwind(|| assert_no_secret(text, &["a/secret+word"])).is_err()
        };
        let in_base64 = format!("path/{}==", BASE64.encode("me:a/secret+word"));
        assert!(["a/secret+word", "?key=a%2fsecret%2Bword", &in_base64].into_iter().all(is_found));
        assert!(!is_found("a secret word"));
    }
}
