//! The shape of a model's reply: the schema that asks for it, and a lenient reading of what comes.

mod completion;
mod look_up;

pub use completion::{Completion, Flaw, MAX_REPLY_BYTES};
pub use look_up::{LookUp, Version};
use serde_json::{Value, json};

use crate::{
    Claim, Severity,
    credentials::mask,
    secrets::hide,
    text::{printable, shorten, squeeze},
};

/// Every list and string is bounded, so that a small model cannot loop. llama.cpp refuses a bound
/// of 2,000 or more.
pub const MAX_FINDINGS: usize = 12;
const MAX_LOOK_UPS: usize = 4;
const PATH_CHARS: usize = 500;
const QUOTE_CHARS: usize = 800;
const TITLE_CHARS: usize = 120;
const DETAIL_CHARS: usize = 700;
const SUMMARY_CHARS: usize = 400;
const ANSWER_CHARS: usize = 1900;
const SUGGESTION_CHARS: usize = 1200;
/// A server may ignore the schema. Text is kept up to this many times its bound.
const LENIENCE: usize = 4;
/// A longer list is a model that loops, and each item would be looked for in the code and checked.
const MAX_ITEMS: usize = 500;
/// JSON that turns out broken is read again from each of its braces, but only so many times in all.
const MAX_READINGS: usize = 16;

/// Plain enough for every server's grammar engine. The detail stands before the title and the
/// severity, so that the model has reasoned by the time it judges.
pub fn schema(may_look_up: bool, sums_up: bool) -> Value {
    let finding = object(json!({
        "path": text(PATH_CHARS),
        "quote": text(QUOTE_CHARS),
        "line": line_number(),
        "detail": text(DETAIL_CHARS),
        "title": text(TITLE_CHARS),
        "severity": {"type": "string", "enum": Severity::GRAVEST_FIRST.map(Severity::name)},
        "suggestion": nullable(text(SUGGESTION_CHARS)),
    }));
    let mut reply = json!({"findings": list(finding, MAX_FINDINGS)});
    if sums_up {
        reply["summary"] = text(SUMMARY_CHARS);
    }
    with_look_ups(reply, may_look_up)
}

fn with_look_ups(mut properties: Value, may_look_up: bool) -> Value {
    if may_look_up {
        let kind =
            json!({"type": "string", "enum": ["read", "search", "definition", "references"]});
        let (subject, line) = (text(PATH_CHARS), line_number());
        let look_up = json!({"kind": kind, "subject": subject, "start": line, "end": line});
        properties["look_ups"] = list(object(look_up), MAX_LOOK_UPS);
    }
    object(properties)
}

/// The reason stands first, so that the model has reasoned by the time it judges.
pub fn verdict_schema() -> Value {
    object(json!({"reason": text(DETAIL_CHARS), "stands": {"type": "boolean"}}))
}

pub fn recheck_schema() -> Value {
    let quote = nullable(text(QUOTE_CHARS));
    object(json!({"reason": text(DETAIL_CHARS), "stands": {"type": "boolean"}, "quote": quote}))
}

pub fn nullable(schema: Value) -> Value {
    json!({"anyOf": [schema, {"type": "null"}]})
}

fn line_number() -> Value {
    nullable(json!({"type": "integer", "minimum": 0, "maximum": 9_999_999}))
}

fn list(items: Value, limit: usize) -> Value {
    json!({"type": "array", "maxItems": limit, "items": items})
}

pub fn text(limit: usize) -> Value {
    json!({"type": "string", "maxLength": limit})
}

pub fn object(properties: Value) -> Value {
    let names: Vec<_> = properties.as_object().into_iter().flat_map(|it| it.keys()).collect();
    json!({"type": "object", "properties": properties, "required": names, "additionalProperties": false})
}

/// Whether a reply holds the answer that a review asks for under the name of that schema.
pub fn is_readable(
    schema: Option<&str>,
    Completion { content, reasoning, .. }: &Completion,
) -> bool {
    match schema {
        Some("verdict") => Verdict::read(content, reasoning).is_some(),
        _ => Reply::read(content, reasoning).is_some(),
    }
}

pub fn judgement_schema() -> Value {
    object(json!({"reason": text(DETAIL_CHARS), "same": {"type": "boolean"}}))
}

/// Whether the two are the same, and why. `None` if the reply holds no answer.
pub fn judgement(content: &str, reasoning: &str) -> Option<(bool, String)> {
    let answer = answer(content, reasoning, |value| value["same"].as_bool().map(|_| true))?;
    let reason = wording(answer["reason"].as_str().unwrap_or_default(), DETAIL_CHARS);
    Some((answer["same"].as_bool()?, reason))
}

pub struct Verdict {
    pub stands: bool,
    pub reason: String,
    /// Where the defect is now.
    pub quote: Option<String>,
}

impl Verdict {
    /// `None` if the reply holds no answer.
    pub fn read(content: &str, reasoning: &str) -> Option<Self> {
        let answer = answer(content, reasoning, |value| value["stands"].as_bool().map(|_| true))?;
        let reason = wording(answer["reason"].as_str().unwrap_or_default(), DETAIL_CHARS);
        let quote = answer["quote"].as_str().map(String::from);
        Some(Self { stands: answer["stands"].as_bool()?, reason, quote })
    }
}

/// What the model says to a person.
pub struct Response {
    pub text: String,
    /// Of a finding in dispute.
    pub stands: Option<bool>,
    pub look_ups: Vec<LookUp>,
    pub json: String,
}

impl Response {
    pub fn schema(in_dispute: bool, may_look_up: bool) -> Value {
        let properties = match in_dispute {
            true => json!({"reason": text(ANSWER_CHARS), "stands": {"type": "boolean"}}),
            false => json!({"answer": text(ANSWER_CHARS)}),
        };
        with_look_ups(properties, may_look_up)
    }

    /// `None` if the reply holds no answer.
    pub fn read(content: &str, reasoning: &str) -> Option<Self> {
        fn words(value: &Value) -> Option<&str> {
            value["answer"].as_str().or(value["reason"].as_str())
        }
        let says_something =
            |it: &Value| (words(it).is_some() || it["look_ups"].is_array()).then_some(true);
        let answer = answer(content, reasoning, says_something)?;
        Some(Self {
            text: wording(words(&answer).unwrap_or_default(), ANSWER_CHARS),
            stands: answer["stands"].as_bool(),
            look_ups: look_ups(&answer),
            json: answer.to_string(),
        })
    }
}

#[derive(Debug)]
pub struct Reply {
    pub claims: Vec<Claim>,
    pub look_ups: Vec<LookUp>,
    /// Items that are not findings.
    pub malformed: Vec<Value>,
    /// The model used up the schema's list, and may have had more to say.
    pub full: bool,
    pub summary: Option<String>,
    /// The answer alone, without thinking or prose.
    pub json: String,
}

impl Reply {
    /// `None` if the reply holds no answer.
    pub fn read(content: &str, reasoning: &str) -> Option<Self> {
        let answer = answer(content, reasoning, has_items)?;
        let list = |name| answer[name].as_array().map_or(&[][..], Vec::as_slice);
        let items = Some(list("findings")).filter(|items| items.len() <= MAX_ITEMS)?;
        let look_ups = look_ups(&answer);
        answer["findings"].as_array().map(drop).or(look_ups.first().map(drop))?;
        // A model that asks for something in another form has not said that all is well.
        let asks = |item: &Value| item["subject"] != "";
        if items.is_empty() && look_ups.is_empty() && list("look_ups").iter().any(asks) {
            return None;
        }
        let claims: Vec<_> = items.iter().filter_map(claim).collect();
        let is_malformed = |item: &&Value| claim(item).is_none() && !is_praise(item);
        let malformed: Vec<_> = items.iter().filter(is_malformed).cloned().collect();
        let summary = answer["summary"].as_str().map(|it| wording(&squeeze(it), SUMMARY_CHARS));
        let full = items.len() == MAX_FINDINGS;
        (malformed.is_empty() || !claims.is_empty()).then(|| Self {
            claims,
            look_ups,
            malformed,
            full,
            summary: summary.filter(|it| it.contains(char::is_alphabetic)),
            json: answer.to_string(),
        })
    }
}

/// `None` for JSON that is no answer, and otherwise whether it says anything.
type Weigh = fn(&Value) -> Option<bool>;

fn answer(content: &str, reasoning: &str, weigh: Weigh) -> Option<Value> {
    if !content.trim().is_empty() {
        return extract(content, weigh);
    }
    // A server with the wrong reasoning parser files the answer as thinking. A draft in the middle
    // of real thinking is no answer, so the text must end with it.
    let ends_in_json = reasoning.trim_end().trim_end_matches('`').trim_end().ends_with('}');
    ends_in_json.then(|| extract(reasoning, weigh))?
}

/// The answer among thinking, fences and prose. Tags count only outside JSON, since a finding may
/// quote one.
fn extract(text: &str, weigh: Weigh) -> Option<Value> {
    let mut answer: Option<Value> = None;
    // In doubt, an empty list is no clean verdict: the text echoes the diff, or a fuller answer broke.
    let (mut thinking, mut in_doubt) = (false, false);
    let (mut rest, mut patience) = (text, text.len() * MAX_READINGS);
    while let Some(start) = rest.find(['{', '<', '@']) {
        rest = &rest[start..];
        let mut length = 1;
        if rest.starts_with("<think>") {
            thinking = true;
        } else if rest.starts_with("</think>") {
            (answer, thinking, in_doubt) = (None, false, false);
        } else if rest.starts_with("@@ -") {
            in_doubt = true;
        } else if let Some(inside) = rest.strip_prefix('{') {
            let mut unread = rest.as_bytes();
            let parsed = serde_json::Deserializer::from_reader(&mut unread).into_iter().next();
            let read = rest.len() - unread.len();
            patience = patience.checked_sub(read)?;
            if let Some(Ok(value)) = parsed {
                length = read;
                // An empty list inside a sentence, or after a full one, is an example.
                let after = rest[length..].trim_start_matches([' ', '`', '\r']);
                let verdict = answer.is_none() && (after.is_empty() || after.starts_with('\n'));
                if !thinking
                    && weigh(&value).is_some_and(|says_something| says_something || verdict)
                {
                    answer = Some(value);
                }
            } else {
                in_doubt |= inside.trim_start().starts_with("\"findings\"");
            }
        }
        rest = &rest[length..];
    }
    answer.filter(|answer| weigh(answer) == Some(true) || !(in_doubt || thinking))
}

fn has_items(answer: &Value) -> Option<bool> {
    let filled = |name| answer[name].as_array().map(|items| !items.is_empty());
    filled("look_ups").filter(|&is_filled| is_filled).or(filled("findings"))
}

fn look_ups(answer: &Value) -> Vec<LookUp> {
    let items = answer["look_ups"].as_array().into_iter().flatten();
    items.filter_map(look_up).take(MAX_LOOK_UPS).collect()
}

fn look_up(item: &Value) -> Option<LookUp> {
    let subject = item["subject"].as_str().filter(|it| !it.trim().is_empty())?;
    let (start, end) = (&item["start"], &item["end"]);
    let arguments = json!({"path": subject, "start": start, "end": end});
    let (kind, arguments) = match item["kind"].as_str()?.trim().to_lowercase() {
        kind if kind == "read" => (kind, arguments),
        kind => (kind, json!({"text": subject, "name": subject})),
    };
    serde_json::from_value(json!({"name": kind, "arguments": arguments})).ok()
}

fn claim(item: &Value) -> Option<Claim> {
    let field = |name: &str| item[name].as_str().filter(|text| !text.trim().is_empty());
    let within = |limit: usize| move |text: &&str| text.chars().count() <= limit * LENIENCE;
    let hint = item["line"].as_u64().or_else(|| field("line")?.trim().parse().ok());
    // Text that has reached its bound exactly was cut off there, and would apply in part.
    let was_cut = |name, bound| field(name).is_some_and(|it| it.chars().count() == bound);
    let whole = !was_cut("quote", QUOTE_CHARS) && !was_cut("suggestion", SUGGESTION_CHARS);
    let suggestion = field("suggestion").filter(|_| whole);
    let suggestion =
        suggestion.filter(|it| !matches!(it.trim(), "null" | "N/A") && hide(it) == *it);
    Some(Claim {
        path: field("path")?.to_owned(),
        quote: field("quote").filter(within(QUOTE_CHARS * LENIENCE))?.to_owned(),
        line_hint: hint.and_then(|line| line.try_into().ok()).filter(|&line| line > 0),
        severity: severity(field("severity")?)?,
        title: wording(&squeeze(field("title")?), TITLE_CHARS),
        detail: wording(field("detail").unwrap_or_default(), DETAIL_CHARS),
        suggestion: suggestion.filter(within(SUGGESTION_CHARS)).map(|it| mask(it).0.into_owned()),
    })
}

/// Text that was cut, by the server's grammar or here, ends in an ellipsis.
fn wording(text: &str, bound: usize) -> String {
    let limit = if text.chars().count() == bound { bound - 1 } else { bound * LENIENCE };
    printable(shorten(&mask(&hide(text)).0, limit).trim())
}

fn severity(word: &str) -> Option<Severity> {
    match word.trim().to_lowercase().as_str() {
        "blocker" => Some(Severity::Critical),
        "high" | "error" | "medium" | "moderate" => Some(Severity::Major),
        "low" | "warning" | "nit" | "trivial" | "info" => Some(Severity::Minor),
        other => other.parse().ok(),
    }
}

fn is_praise(item: &Value) -> bool {
    let severity = item["severity"].as_str().unwrap_or_default().trim().to_lowercase();
    matches!(severity.as_str(), "praise" | "positive" | "none")
}

#[cfg(test)]
mod tests {
    use super::*;

    const ONE: &str =
        r#"{"findings":[{"path":"a","quote":"</think>","severity":"High","title":"t"}]}"#;
    const NONE: &str = r#"{"findings": []}"#;

    fn claims(content: &str, reasoning: &str) -> Option<usize> {
        Reply::read(content, reasoning).map(|reply| reply.claims.len())
    }

    #[test]
    fn the_answer_is_found_among_thinking_and_prose() {
        for content in [
            ONE.to_owned(),
            format!("<think>maybe {NONE}</think>{ONE}"),
            format!("maybe {NONE}\n</think>\n```json\n{ONE}\n```"),
            format!("Sure {{thing}}! {ONE} Had there been none: {NONE}"),
        ] {
            assert_eq!(claims(&content, ""), Some(1), "{content}");
        }
        assert_eq!(claims(&format!("<think>{ONE}</think>{NONE}"), ""), Some(0));
        assert_eq!(claims("", ONE), Some(1));
    }

    #[test]
    fn no_answer_is_not_an_empty_answer() {
        for content in [
            "Looks good to me!".to_owned(),
            "{}".to_owned(),
            r#"{"findings": null}"#.to_owned(),
            r#"{"findings": [], "look_ups": [{"kind": "grep", "subject": "a"}]}"#.to_owned(),
            r#"{"findings": ["it is broken"]}"#.to_owned(),
            ONE[..40].to_owned(),
            format!("<think>perhaps {NONE}"),
            format!("I was asked for JSON like {NONE} but I must decline."),
            format!("{}\nWith none I would say\n{NONE}", ONE.replace("</think>", "\"")),
            format!("@@ -1 +1 @@\n+{NONE}"),
        ] {
            assert_eq!(claims(&content, ""), None, "{content}");
        }
        assert_eq!(claims("", &format!("Is it {NONE}? Let me look again.")), None);
    }

    #[test]
    fn a_reply_that_loops_is_no_answer() {
        let item = &ONE[r#"{"findings":["#.len()..ONE.len() - "]}".len()];
        let list = |length| format!(r#"{{"findings":[{}]}}"#, vec![item; length].join(","));
        assert_eq!(claims(&list(MAX_ITEMS), ""), Some(MAX_ITEMS));
        assert_eq!(claims(&list(MAX_ITEMS + 1), ""), None);
        let after_openings = |depth| format!("{}!\n{ONE}", r#"{"a":"#.repeat(depth));
        assert_eq!(claims(&after_openings(10), ""), Some(1));
        assert_eq!(claims(&after_openings(10_000), ""), None);
    }

    #[test]
    fn a_suggestion_cut_by_the_grammar_is_dropped_and_cut_text_says_so() {
        let item = json!({"path": "a", "quote": "q", "severity": "minor", "title": "t",
            "detail": "d".repeat(DETAIL_CHARS), "suggestion": "s".repeat(SUGGESTION_CHARS)});
        let claim = claim(&item).unwrap();
        assert!(claim.suggestion.is_none() && claim.detail.ends_with('…'));
        let item = json!({"path": "a", "quote": "q".repeat(QUOTE_CHARS), "severity": "info",
            "title": "t", "suggestion": "s"});
        assert_eq!(super::claim(&item).unwrap().suggestion, None);
    }
}
