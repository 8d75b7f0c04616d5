//! Puts a reply together from what a model server sends.

use std::ops::ControlFlow;

use serde::{Deserialize, Serialize};
use serde_json::Value;

/// Far above any output limit, thinking included.
pub const MAX_REPLY_BYTES: usize = 4 << 20;
/// A grammar allows any amount of space between tokens, and some models never stop.
const SPACE_RUN_BYTES: usize = 2000;
/// Of lines in a row that add nothing to the reply. Hours of keep-alive comments are less.
const IDLE_BYTES: usize = 1 << 20;

#[derive(Debug, Default, Serialize, Deserialize)]
pub struct Completion {
    pub content: String,
    pub reasoning: String,
    /// In the fragments in which they came.
    pub tool_calls: Vec<Value>,
    #[serde(skip)]
    tool_call_bytes: usize,
    #[serde(skip)]
    idle_bytes: usize,
    pub finish_reason: Option<String>,
    pub usage: Value,
}

/// Why no more of a reply is to be read.
#[derive(Debug, PartialEq, Eq)]
pub enum Flaw {
    Malformed,
    Endless,
    /// An error in place of the reply, or of its rest.
    Refusal {
        status: u16,
        body: Vec<u8>,
    },
}

impl Completion {
    pub fn of(content: &str) -> Self {
        Self { content: content.into(), ..Self::default() }
    }

    /// Takes the next line of server-sent events, and says whether more is to come.
    pub fn take_line(&mut self, line: &str) -> Result<ControlFlow<()>, Flaw> {
        let before = self.size();
        match line.strip_prefix("data:").map(str::trim) {
            Some("[DONE]") => return Ok(ControlFlow::Break(())),
            Some("") | None => {}
            Some(event) => self.absorb(event.as_bytes(), "delta")?,
        }
        self.idle_bytes = if self.size() > before { 0 } else { self.idle_bytes + line.len() + 1 };
        if self.idle_bytes > IDLE_BYTES {
            Err(Flaw::Endless)
        } else {
            Ok(ControlFlow::Continue(()))
        }
    }

    /// Takes a reply that was not streamed.
    pub fn take_whole(&mut self, json: &[u8]) -> Result<(), Flaw> {
        if json.len() > MAX_REPLY_BYTES { Err(Flaw::Endless) } else { self.absorb(json, "message") }
    }

    fn absorb(&mut self, json: &[u8], part: &str) -> Result<(), Flaw> {
        let mut event: Value = serde_json::from_slice(json).map_err(|_| Flaw::Malformed)?;
        if !event["error"].is_null() || event["object"] == "error" {
            let code = event["error"]["code"].as_u64().or(event["code"].as_u64());
            let status = code.and_then(|code| code.try_into().ok()).unwrap_or(500);
            return Err(Flaw::Refusal { status, body: json.into() });
        }
        if event["usage"].is_object() {
            self.usage = event["usage"].take();
        }
        let choice = &event["choices"][0];
        let text = |name| choice[part][name].as_str();
        self.content.extend(text("content"));
        self.reasoning.extend(text("reasoning").or(text("reasoning_content")));
        for (index, call) in choice[part]["tool_calls"].as_array().into_iter().flatten().enumerate()
        {
            let mut call = call.as_object().cloned().ok_or(Flaw::Malformed)?;
            // A reply that is not streamed does not number them.
            call.entry("index").or_insert(index.into());
            self.tool_calls.push(call.into());
            self.tool_call_bytes += json.len();
            if self.size() > MAX_REPLY_BYTES {
                break;
            }
        }
        if let Some(reason) = choice["finish_reason"].as_str().filter(|reason| !reason.is_empty()) {
            self.finish_reason = Some(reason.to_owned());
        }
        let endless_space = self.content.len() - self.content.trim_end().len() > SPACE_RUN_BYTES;
        if endless_space || self.size() > MAX_REPLY_BYTES { Err(Flaw::Endless) } else { Ok(()) }
    }

    fn size(&self) -> usize {
        self.content.len() + self.reasoning.len() + self.tool_call_bytes
    }
}

#[cfg(test)]
mod tests {
    use serde_json::json;

    use super::*;

    #[test]
    fn whatever_a_stream_repeats_it_is_ended() {
        let event = |delta| format!("data: {}", json!({"choices": [{"delta": delta}]}));
        let text = "x".repeat(1000);
        for line in [
            event(json!({"content": text})),
            event(json!({"reasoning": text})),
            event(json!({"tool_calls": [{"id": text}]})),
            event(json!({"content": " "})),
            event(json!({"content": ""})),
            ": keep-alive".into(),
            String::new(),
        ] {
            let mut completion = Completion::default();
            let flaw = (0..MAX_REPLY_BYTES).find_map(|_| completion.take_line(&line).err());
            assert_eq!(flaw, Some(Flaw::Endless), "{line:.60}");
        }
    }
}
