//! What a script can make the model say, or fail to say.

use serde::Serialize;
use serde_json::{Value, json};
use tokio::sync::watch;

use super::Call;

#[derive(Clone, Debug)]
pub struct Reply {
    pub(super) reasoning: String,
    pub(super) content: String,
    pub(super) calls: Vec<Call>,
    pub(super) ending: Ending,
    pub(super) gate: Option<Gate>,
}

#[derive(Clone, Debug)]
pub(super) enum Ending {
    FinishReason(&'static str),
    NoFinishReason,
    ErrorEvent(String),
    Reset,
    /// This content, again and again.
    Endless(String),
    Stall,
    /// No stream at all.
    HttpError(u16, String),
}

impl Reply {
    /// A well-formed answer that holds these [`Finding`]s, or any JSON values in their place.
    pub fn findings(findings: impl IntoIterator<Item = impl Serialize>) -> Self {
        let findings: Vec<_> = findings.into_iter().collect();
        Self::content(json!({"findings": findings}).to_string())
    }

    pub fn no_findings() -> Self {
        Self::findings(Vec::<Finding>::new())
    }

    /// Adds to a well-formed answer these [`LookUp`]s, or any JSON values in their place.
    pub fn looking_up(mut self, look_ups: impl IntoIterator<Item = impl Serialize>) -> Self {
        let mut answer: Value = serde_json::from_str(&self.content).expect("a JSON answer");
        answer["look_ups"] = json!(Vec::from_iter(look_ups));
        self.content = answer.to_string();
        self
    }

    /// Says what the change does, if this is a well-formed answer that does not say so yet.
    pub fn summarised(mut self, summary: &str) -> Self {
        if let Ok(Value::Object(mut answer)) = serde_json::from_str(&self.content) {
            answer.entry("summary").or_insert(summary.into());
            self.content = Value::Object(answer).to_string();
        }
        self
    }

    /// The answer to a question.
    pub fn answer(answer: &str) -> Self {
        Self::content(json!({"answer": answer}).to_string())
    }

    /// The verdict that a finding is right, or still there.
    pub fn stands() -> Self {
        Self::upheld("The code does as is said.")
    }

    pub fn upheld(reason: &str) -> Self {
        Self::content(json!({"reason": reason, "stands": true}).to_string())
    }

    /// The verdict that a finding is still there, and now on the line `quote`.
    pub fn stands_at(quote: &str) -> Self {
        let verdict = json!({"reason": "It is still so.", "stands": true, "quote": quote});
        Self::content(verdict.to_string())
    }

    /// The verdict that a finding is wrong, or fixed.
    pub fn refuted(reason: &str) -> Self {
        Self::content(json!({"reason": reason, "stands": false}).to_string())
    }

    /// Exactly this text, finished normally.
    pub fn content(content: impl Into<String>) -> Self {
        Self {
            reasoning: String::new(),
            content: content.into(),
            calls: Vec::new(),
            ending: Ending::FinishReason("stop"),
            gate: None,
        }
    }

    /// Calls these tools, all in one step. Use [`wrapped`](Self::wrapped) to say something first.
    pub fn calls(calls: impl IntoIterator<Item = Call>) -> Self {
        let calls = calls.into_iter().collect();
        Self { calls, ..Self::content("").finish_reason("tool_calls") }
    }

    /// An error status, with a body in the server's dialect.
    pub fn http_error(status: u16, message: &str) -> Self {
        Self::content("").ending(Ending::HttpError(status, message.to_owned()))
    }

    /// Takes the request and never sends a byte.
    pub fn hang() -> Self {
        Self::content("").held_by(&Gate::default())
    }

    /// Thinks first, in the dialect's reasoning field.
    pub fn after_reasoning(mut self, reasoning: impl Into<String>) -> Self {
        self.reasoning = reasoning.into();
        self
    }

    /// Moves the answer into the reasoning field, as a mismatched reasoning parser does.
    pub fn in_reasoning_field(mut self) -> Self {
        self.reasoning.push_str(&std::mem::take(&mut self.content));
        self
    }

    /// Puts text around the answer.
    pub fn wrapped(mut self, before: &str, after: &str) -> Self {
        self.content = format!("{before}{}{after}", self.content);
        self
    }

    /// Ends with this `finish_reason` instead of `stop`.
    pub fn finish_reason(self, reason: &'static str) -> Self {
        self.ending(Ending::FinishReason(reason))
    }

    /// Stops halfway through the answer, at the output limit.
    pub fn cut_by_length(mut self) -> Self {
        let half = self.content.floor_char_boundary(self.content.len() / 2);
        self.content.truncate(half);
        self.finish_reason("length")
    }

    /// Ends the stream in good order, but with no `finish_reason`.
    pub fn without_finish_reason(self) -> Self {
        self.ending(Ending::NoFinishReason)
    }

    /// Sends an error event after the 200 and the content.
    pub fn then_error(self, message: &str) -> Self {
        self.ending(Ending::ErrorEvent(message.to_owned()))
    }

    /// Breaks the connection after the content.
    pub fn then_reset(self) -> Self {
        self.ending(Ending::Reset)
    }

    /// Follows the content with whitespace until the client hangs up.
    pub fn then_endless_whitespace(self) -> Self {
        self.then_endless(&" \n\t".repeat(40))
    }

    /// Repeats `content` until the client hangs up, whatever the output limit.
    pub fn then_endless(self, content: &str) -> Self {
        self.ending(Ending::Endless(content.to_owned()))
    }

    /// Falls silent after the content, with the connection open.
    pub fn then_stall(self) -> Self {
        self.ending(Ending::Stall)
    }

    /// Sends nothing until `gate` is released.
    pub fn held_by(mut self, gate: &Gate) -> Self {
        self.gate = Some(gate.clone());
        self
    }

    fn ending(mut self, ending: Ending) -> Self {
        self.ending = ending;
        self
    }
}

/// Holds replies back until the test releases it. Clones are the same gate.
#[derive(Clone, Debug, Default)]
pub struct Gate(watch::Sender<bool>);

impl Gate {
    /// Lets every held reply through, and all later ones.
    pub fn release(&self) {
        self.0.send_replace(true);
    }

    pub async fn released(&self) {
        let mut state = self.0.subscribe();
        state.wait_for(|released| *released).await.expect("this gate is a sender");
    }
}

/// Something that a reply asks to see.
#[derive(Clone, Debug, Serialize)]
pub struct LookUp {
    kind: &'static str,
    subject: String,
    start: Option<u32>,
    end: Option<u32>,
}

impl LookUp {
    pub fn read(path: &str) -> Self {
        Self::new("read", path)
    }

    pub fn lines(path: &str, start: u32, end: u32) -> Self {
        Self { start: Some(start), end: Some(end), ..Self::read(path) }
    }

    pub fn search(text: &str) -> Self {
        Self::new("search", text)
    }

    pub fn definition(name: &str) -> Self {
        Self::new("definition", name)
    }

    pub fn references(name: &str) -> Self {
        Self::new("references", name)
    }

    fn new(kind: &'static str, subject: &str) -> Self {
        Self { kind, subject: subject.to_owned(), start: None, end: None }
    }
}

/// A finding as a model words it.
#[derive(Clone, Debug, Serialize)]
pub struct Finding {
    pub path: String,
    pub quote: String,
    pub severity: String,
    pub title: String,
    pub detail: String,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub suggestion: Option<String>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub line: Option<i64>,
}

impl Finding {
    /// A major finding about the code `quote`.
    pub fn new(path: &str, quote: &str, title: &str) -> Self {
        Self {
            path: path.to_owned(),
            quote: quote.to_owned(),
            severity: "major".to_owned(),
            title: title.to_owned(),
            detail: format!("{title}, so callers get a wrong result."),
            suggestion: None,
            line: None,
        }
    }

    pub fn severity(mut self, severity: &str) -> Self {
        self.severity = severity.to_owned();
        self
    }

    pub fn detail(mut self, detail: &str) -> Self {
        self.detail = detail.to_owned();
        self
    }

    pub fn suggestion(mut self, replacement: &str) -> Self {
        self.suggestion = Some(replacement.to_owned());
        self
    }

    /// Adds the model's guess at the line number.
    pub fn line(mut self, hint: i64) -> Self {
        self.line = Some(hint);
        self
    }
}
