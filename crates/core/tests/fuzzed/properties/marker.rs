//! A marker reads back after any comment, and no edit of it verifies.

use hermit_core::{
    PullId,
    marker::{Marker, Seal, Topic, strip},
};

use super::text;

#[rustfmt::skip]
const WORDS: [&str; 14] = [
    "<!-- hermit:v1 ", " -->", "summary ", "finding ", "notice ", "reply c", "refusal ", "limit ",
    "0123456789abcdef0123456789ABCDEF01234567", "\n", "\r\n", " ", "> ", "MwQA",
];

pub fn check(bytes: &[u8]) {
    let text = text(bytes, &WORDS);
    let pull = PullId { repo: "shop/api".into(), project_id: None, installation: None, number: 7 };
    let seal = Seal { keys: &["key".into()], pull: &pull };

    let found = Marker::find(&text);
    if let Some(found) = &found {
        assert!(!seal.verifies(found));
        assert_eq!(Marker::read(&found.to_string()).as_ref(), Some(found));
        found.content::<serde_json::Value>();
    }
    assert_eq!(Marker::find(&strip(&text)), None);

    let marker = seal.mark(found.map_or(Topic::Limit(1), |it| it.topic), &text);
    let comment = marker.append_to(&text);
    for read in [Marker::read(&comment), Marker::find(&comment)] {
        assert_eq!(read.as_ref(), Some(&marker));
    }
    assert!(seal.verifies(&marker));
    assert_eq!(marker.content().as_ref(), Some(&text));
    assert_eq!(strip(&comment), strip(&text));

    if let [at, with, ..] = *bytes {
        let mut line = marker.to_string().into_bytes();
        let at = usize::from(at) % line.len();
        line[at] = with;
        if let Some(edited) = Marker::read(&String::from_utf8_lossy(&line))
            && seal.verifies(&edited)
        {
            assert_eq!((edited.content(), edited.topic), (Some(text), marker.topic));
        }
    }
}
