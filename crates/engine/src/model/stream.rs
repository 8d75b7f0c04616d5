//! Gathers a streamed reply.

use futures_util::{StreamExt, TryStreamExt};
use hermit_core::{
    Usage,
    reply::{Completion, Flaw, MAX_REPLY_BYTES},
};
use hermit_http::{Unreachable, read_up_to};
use reqwest::Response;
use serde_json::Value;
use tokio_util::{
    codec::{FramedRead, LinesCodec, LinesCodecError},
    io::StreamReader,
};

use super::{ModelError, ModelOptions, tokens};

/// Far more than a token takes on average. A reply that is longer for its limit has a server that
/// ignores the limit, and at a model's pace the bound on all replies would take hours to reach.
const BYTES_A_TOKEN: usize = 16;

/// Succeeds only if the model finished of its own accord. Returning early closes the connection,
/// which makes the server stop.
pub async fn receive(
    completion: &mut Completion,
    response: Response,
    options: &ModelOptions,
) -> Result<(), ModelError> {
    let (key, longest) =
        (options.api_key.as_ref(), options.output_tokens.saturating_mul(BYTES_A_TOKEN));
    let explain = |flaw| match flaw {
        Flaw::Malformed => ModelError::Unusable,
        Flaw::Endless => ModelError::ReplyTooLarge,
        Flaw::Refusal { status, body } => ModelError::from_refusal(status, &body, None, key),
    };
    let kind = response.headers().get("content-type").and_then(|it| it.to_str().ok());
    if kind.is_some_and(|kind| kind.contains("text/event-stream")) {
        let bytes = response
            .bytes_stream()
            .map_err(|error| std::io::Error::other(Unreachable::from(error)));
        let codec = LinesCodec::new_with_max_length(MAX_REPLY_BYTES);
        let mut lines = FramedRead::new(StreamReader::new(bytes), codec);
        while let Some(line) = lines.next().await
            && completion.take_line(&line.map_err(unread)?).map_err(explain)?.is_continue()
        {
            if completion.content.len() + completion.reasoning.len() > longest {
                return Err(ModelError::ReplyTooLarge);
            }
        }
    } else {
        // Some gateways do not stream.
        completion.take_whole(&read_up_to(response, MAX_REPLY_BYTES).await?).map_err(explain)?;
    }
    match completion.finish_reason.as_deref() {
        Some("stop" | "tool_calls") => Ok(()),
        Some("length") => Err(ModelError::OutputLimit),
        Some("repetition") => Err(ModelError::ReplyTooLarge),
        Some(other) => Err(ModelError::BrokenOff(format!("the reply ended with {other:?}"))),
        None => Err(ModelError::BrokenOff("the reply has no finish_reason".into())),
    }
}

fn unread(error: LinesCodecError) -> ModelError {
    match error {
        LinesCodecError::Io(error) => {
            error.downcast::<Unreachable>().map_or(ModelError::Unusable, Into::into)
        }
        LinesCodecError::MaxLineLengthExceeded => ModelError::ReplyTooLarge,
    }
}

/// The server's counts, and estimates for those that it left out.
pub fn usage(completion: &Completion, prompt: &[&str]) -> Usage {
    let given = |pointer| completion.usage.pointer(pointer).and_then(Value::as_u64);
    let tagged =
        completion.content.split_once("</think>").map_or(0, |(thinking, _)| thinking.len());
    let (thinking, all) = (
        completion.reasoning.len() + tagged,
        completion.reasoning.len() + completion.content.len(),
    );
    if completion.usage.is_null() && all == 0 {
        return Usage::default();
    }
    let estimate = |texts: &[&str]| texts.iter().map(|it| tokens::estimate(it) as u64).sum();
    let completion_tokens = given("/completion_tokens")
        .unwrap_or_else(|| estimate(&[&completion.reasoning, &completion.content]));
    let thinking_share = completion_tokens.saturating_mul(thinking as u64) / all.max(1) as u64;
    Usage {
        requests: 0,
        estimated: given("/prompt_tokens").and(given("/completion_tokens")).is_none(),
        prompt_tokens: given("/prompt_tokens").unwrap_or_else(|| estimate(prompt)),
        cached_tokens: given("/prompt_tokens_details/cached_tokens").unwrap_or(0),
        completion_tokens,
        reasoning_tokens: given("/completion_tokens_details/reasoning_tokens")
            .unwrap_or(thinking_share),
    }
}

/// How many tokens of the prompt the server says it read.
pub fn prompt_tokens(completion: &Completion) -> Option<usize> {
    completion.usage["prompt_tokens"].as_u64().filter(|&read| read > 0).map(|read| read as usize)
}
