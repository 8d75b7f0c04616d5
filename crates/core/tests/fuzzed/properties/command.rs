//! Only a person's own words call HERMIT, and an order needs its verb.

use hermit_core::{Wish, markdown::code_block};

use super::text;

#[rustfmt::skip]
const WORDS: [&str; 24] = [
    "@hermit", "@hermit ", "@Hermit, ", "review", "full", "pause", "resume", "dismiss", "help", "please ",
    "thanks", "?", "\n", "\n\n", "\r", "> ", "- ", "```", "`", "    ", "<div>", "*", "](", "İ",
];

pub fn check(bytes: &[u8]) {
    let text = text(bytes, &WORDS);
    let tags = ["@hermit".to_owned()];
    let wish = |comment: &str, is_reply| Wish::of(comment, &tags, is_reply);

    for is_reply in [false, true] {
        let verb = match wish(&text, is_reply) {
            Some(Wish::Pause) => "pause",
            Some(Wish::Resume) => "resume",
            Some(Wish::Dismiss) => "dismiss",
            _ => "",
        };
        // Markdown can spell a letter as an entity.
        assert!(text.to_lowercase().contains(verb) || text.contains('&'));

        // As a forge's button quotes it, or a person pastes a log.
        let lines = text.replace("\r\n", "\n").replace('\r', "\n");
        let quoted = String::from_iter(lines.lines().map(|line| format!("> {line}\n")));
        for cited in [quoted, code_block("", &lines)] {
            assert_eq!(wish(&cited, is_reply), None, "{cited:?}");
            assert_eq!(wish(&format!("{cited}\n\n@hermit pause"), is_reply), Some(Wish::Pause));
        }
    }
    assert!(wish(&text, false).is_none() || text.contains(['@', '&']));
}
