//! Tells a user who asks why a review said something, or did not.

use std::{
    collections::HashSet,
    hash::{BuildHasher, RandomState},
    sync::Mutex,
};

use hermit_core::{credentials::mask, secrets::hide, text::printable};
use serde_json::Value;

use crate::model::{Completion, ModelError};

pub struct Explanation {
    /// `None` where nobody asked.
    listener: Option<fn(&str)>,
    /// Conversations repeat their earlier messages, which are shown once.
    shown: Mutex<HashSet<u64>>,
    hasher: RandomState,
}

impl Explanation {
    pub fn new(listener: Option<fn(&str)>) -> Self {
        Self { listener, shown: Mutex::default(), hasher: RandomState::new() }
    }

    pub fn say(&self, text: impl FnOnce() -> String) {
        if let Some(listener) = self.listener {
            listener(printable(&mask(&hide(&text())).0).trim_end());
        }
    }

    pub fn dropped(&self, what: &str, place: &str, title: &str, reason: &str) {
        self.say(|| format!("== Dropped the {what} at {place} ({title}): {reason}"));
    }

    pub fn exchange(&self, request: &Value, result: Result<&Completion, &ModelError>) {
        self.say(|| {
            let mut shown = self.shown.lock().expect("no holder panics");
            let mut text = "== Request\n".to_owned();
            for message in request["messages"].as_array().into_iter().flatten() {
                let [role, content] =
                    ["role", "content"].map(|it| message[it].as_str().unwrap_or(""));
                text += &match shown.insert(self.hasher.hash_one(content)) {
                    true => format!("-- {role}\n{}\n", content.trim_end()),
                    false => format!("-- {role}, as above\n"),
                };
            }
            text + &match result {
                Ok(reply) => {
                    let calls =
                        reply.tool_calls.iter().map(|call| format!("\n{}", call["function"]));
                    format!("== Reply\n{}{}", reply.content, calls.collect::<String>())
                }
                Err(error) => format!("== No reply: {error}"),
            }
        });
    }
}
