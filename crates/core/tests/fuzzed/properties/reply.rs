//! What is read of a model's reply is safe to show, means the same when it is read again, and does
//! not depend on how it was streamed.

use hermit_core::{
    reply::{Completion, Reply, Response, Verdict},
    text::is_hazard,
};
use serde_json::json;

use super::text;

#[rustfmt::skip]
const WORDS: [&str; 32] = [
    r#"{"findings":["#, r#"{"findings":[]}"#, r#"{"path":"a","quote":"q","severity":"major","title":""#,
    r#""}]}"#, r#""},"#, r#"","detail":""#, r#"","suggestion":""#, r#"","line":""#, r#"","severity":""#,
    r#","summary":""#, r#"{"look_ups":[{"kind":"read","subject":""#, r#"{"stands":true,"reason":""#,
    r#"{"answer":""#, r#""}"#, "]}", "praise", "null", "<think>", "</think>", "```json\n", "@@ -",
    r"\u001b", r"\u202e", r"\r", r"\n", "\ndata: ", r#"{"choices":[{"delta":{"#, r#""content":""#,
    r#""tool_calls":[{"#, "}}]}", r#"{"error":{"code":"#, "[DONE]",
];

pub fn check(bytes: &[u8]) {
    let text = text(bytes, &WORDS);
    is_safe_and_stable(&text, "");
    is_safe_and_stable("", &text);
    is_quoted_exactly(&text);
    is_streamed_whole(&text, bytes.len() % 7 + 1);

    let mut completion = Completion::default();
    text.lines().all(|line| completion.take_line(line).is_ok_and(|more| more.is_continue()));
    assert!(completion.content.len() + completion.reasoning.len() <= text.len());
}

fn is_safe_and_stable(content: &str, reasoning: &str) {
    let mut shown = Vec::new();
    shown.extend(Verdict::read(content, reasoning).map(|it| it.reason));
    shown.extend(Response::read(content, reasoning).map(|it| it.text));
    if let Some(reply) = Reply::read(content, reasoning) {
        let again = Reply::read(&reply.json, "").expect("the answer alone is an answer");
        assert_eq!(format!("{:?}", again.claims), format!("{:?}", reply.claims));
        assert!(reply.malformed.is_empty() || !reply.claims.is_empty(), "nonsense looks clean");
        for claim in reply.claims {
            assert!(!claim.title.is_empty() && !claim.title.contains('\n'));
            shown.extend([claim.title, claim.detail]);
        }
        shown.extend(reply.summary);
    }
    assert!(!shown.iter().any(|text| text.contains(is_hazard)));
}

/// Tags and JSON inside a finding are its text, and no part of the reply is an answer by itself.
fn is_quoted_exactly(text: &str) {
    let quote = format!("q{text}");
    let finding = json!({"path": "a", "quote": quote, "severity": "major", "title": "t"});
    let answer = json!({"findings": [finding]}).to_string();
    let wrapped = format!("<think>{{\"findings\": []}}</think>\n```json\n{answer}\n```");
    if quote.len() < 10_000 {
        assert_eq!(Reply::read(&wrapped, "").expect("an answer").claims[0].quote, quote);
    }
    let cut = &answer[..answer.floor_char_boundary(text.len() * 7 % answer.len())];
    assert!(Reply::read(cut, "").is_none(), "a reply that was cut off is accepted");
}

fn is_streamed_whole(text: &str, characters_an_event: usize) {
    let characters = Vec::from_iter(text.chars().take(1000));
    let mut completion = Completion::default();
    for piece in characters.chunks(characters_an_event).map(String::from_iter) {
        let event = json!({"choices": [{"delta": {"content": piece}}]});
        match completion.take_line(&format!("data: {event}")) {
            Ok(more) => assert!(more.is_continue()),
            Err(_) => return assert!(completion.content.ends_with(char::is_whitespace)),
        }
    }
    assert!(completion.content.chars().eq(characters));
}
