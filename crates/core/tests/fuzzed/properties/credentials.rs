//! Masking keeps each line in its place, and no text around a token lets it through.

use hermit_core::credentials::{MASK, mask};

use super::text;

const RANDOM: &str = "q7Zk2Xw9Lm4Rt8Vb1Nc6Hy3Jd5Fg0PsAeUoT";
#[rustfmt::skip]
const WORDS: [&str; 26] = [
    "\n", "\r\n", " ", "é", "\"", "'", "\\n", " = ", ": ", "@", "://", "password", "api_key", "Bearer ",
    "ghp_", "glpat-", "AKIA", "sk-", "eyJ", "xoxb-", RANDOM, "q7Zk2Xw9", MASK, "-----BEGIN ", "-----END ",
    "PRIVATE KEY-----",
];

pub fn check(bytes: &[u8]) {
    let text = text(bytes, &WORDS);
    let (masked, found) = mask(&text);
    let endings = |text: &str| text.replace(|it| it != '\r' && it != '\n', "");
    assert_eq!(endings(&masked), endings(&text));
    assert_eq!(found.is_empty(), masked == text);
    for (line, (before, after)) in (1..).zip(text.lines().zip(masked.lines())) {
        assert!(before == after || after.contains(MASK));
        assert!(before != after || found.iter().all(|it| it.line != line));
    }

    let value = String::from_iter(RANDOM.chars().rev());
    let (before, after) = text.split_at(text.floor_char_boundary(text.len() / 2));
    let planted = format!("{before}\nghp_{value}\n{after}");
    assert!(text.contains(&value) || !mask(&planted).0.contains(&value));
}
