//! Puts a scripted reply on the wire as server-sent events.

use std::io;

use axum::Json;
use axum::body::{Body, Bytes};
use axum::http::header;
use axum::response::{IntoResponse, Response};
use futures_util::stream::{self, BoxStream, StreamExt};
use serde_json::{Value, json};

use super::reply::Ending;
use super::{Call, Dialect, Flight, Reply, Request, Server, dialect};

const CHARACTERS_PER_EVENT: usize = 24;

/// Unrelated to the size of an event, so that events and characters get cut in two.
const BYTES_PER_CHUNK: usize = 101;

type Chunks = BoxStream<'static, io::Result<Bytes>>;

pub(super) async fn respond(
    server: &Server,
    request: &Request,
    mut reply: Reply,
    flight: Flight,
) -> Response {
    if let Some(gate) = &reply.gate {
        gate.released().await;
    }
    if !dialect::parses_calls(server, request) {
        leave_calls_as_text(&mut reply);
    }
    enforce_output_limit(server, request, &mut reply);
    let done = "data: [DONE]\n\n";
    let ending = match &reply.ending {
        Ending::HttpError(status, message) => {
            flight.land();
            return server.dialect.error(*status, "ServerError", message);
        }
        Ending::FinishReason(reason) if request.body["stream"] != true => {
            flight.land();
            return whole(server, request, &reply, reason);
        }
        Ending::FinishReason(reason) => {
            let finish = choice(json!({}), Some(reason));
            landing(flight, finish + &usage(server, request, &reply) + done)
        }
        Ending::NoFinishReason => landing(flight, done.to_owned()),
        Ending::ErrorEvent(message) => {
            let error = json!({"message": message, "type": "InternalServerError", "code": 500});
            landing(flight, event(&json!({"error": error})) + done)
        }
        Ending::Reset => stream::once(async {
            // Lets the server flush what came before.
            tokio::task::yield_now().await;
            flight.land();
            Err(io::ErrorKind::ConnectionReset.into())
        })
        .boxed(),
        Ending::Endless(content) => {
            let again = Bytes::from(choice(json!({"content": content}), None));
            aloft(flight, stream::repeat(again).map(Ok).boxed())
        }
        Ending::Stall => aloft(flight, stream::pending().boxed()),
    };
    let body = Body::from_stream(chunks(&opening(server, request, &reply)).chain(ending));
    ([(header::CONTENT_TYPE, "text/event-stream")], body).into_response()
}

/// For a client that does not stream. It gets no thinking and no calls.
fn whole(server: &Server, request: &Request, reply: &Reply, finish_reason: &str) -> Response {
    let message = json!({"role": "assistant", "content": reply.content});
    let choice = json!({"index": 0, "message": message, "finish_reason": finish_reason});
    let usage = counts(server, request, reply);
    Json(json!({"object": "chat.completion", "choices": [choice], "usage": usage})).into_response()
}

fn leave_calls_as_text(reply: &mut Reply) {
    reply.content.extend(reply.calls.drain(..).map(|call| call.as_text()));
    if matches!(reply.ending, Ending::FinishReason("tool_calls")) {
        reply.ending = Ending::FinishReason("stop");
    }
}

/// Cuts a reply where the real server would. Thinking uses up the limit too.
fn enforce_output_limit(server: &Server, request: &Request, reply: &mut Reply) {
    let room = server.context - request.prompt_tokens;
    let tokens = match (server.dialect, request.max_tokens()) {
        // Ollama shifts its context to make room.
        (Dialect::Ollama, limit) => limit.unwrap_or(server.context),
        (_, limit) => limit.unwrap_or(room).min(room),
    };
    let mut bytes = tokens * server.bytes_per_token;
    if output_bytes(reply) > bytes {
        let arguments = reply.calls.iter_mut().map(|call| &mut call.arguments);
        for text in [&mut reply.reasoning, &mut reply.content].into_iter().chain(arguments) {
            text.truncate(text.floor_char_boundary(bytes));
            bytes -= text.len();
        }
        reply.ending = Ending::FinishReason("length");
    }
}

fn output_bytes(reply: &Reply) -> usize {
    let arguments: usize = reply.calls.iter().map(|call| call.arguments.len()).sum();
    reply.reasoning.len() + reply.content.len() + arguments
}

/// The events that carry the role, the thinking, the content and the calls.
fn opening(server: &Server, request: &Request, reply: &Reply) -> String {
    let mut events = choice(json!({"role": "assistant", "content": null}), None);
    if server.dialect.is_llama_cpp() {
        events.push_str(": ping\n\n");
    }
    let reasoning = (server.dialect.reasoning_field(), &reply.reasoning);
    for (field, text) in [reasoning, ("content", &reply.content)] {
        events.extend(pieces(text).iter().map(|piece| choice(json!({field: piece}), None)));
    }
    for (index, call) in reply.calls.iter().enumerate() {
        let id = format!("chatcmpl-tool-{}-{index}", request.number);
        for mut delta in call_deltas(server.dialect, &id, call) {
            delta["index"] = index.into();
            events += &choice(json!({"tool_calls": [delta]}), None);
        }
    }
    events
}

/// Only the first delta names the call. vLLM's has no arguments, llama.cpp's has their start, and
/// Ollama's has them all.
fn call_deltas(dialect: Dialect, id: &str, call: &Call) -> Vec<Value> {
    let mut first = json!({"id": id, "type": "function", "function": {"name": call.name}});
    let mut arguments = match dialect {
        Dialect::Ollama => vec![call.arguments.clone()].into_iter(),
        _ => pieces(&call.arguments).into_iter(),
    };
    if dialect != Dialect::Vllm {
        first["function"]["arguments"] = arguments.next().unwrap_or_default().into();
    }
    let rest = arguments.map(|piece| json!({"function": {"arguments": piece}}));
    std::iter::once(first).chain(rest).collect()
}

fn pieces(text: &str) -> Vec<String> {
    let characters: Vec<char> = text.chars().collect();
    characters.chunks(CHARACTERS_PER_EVENT).map(String::from_iter).collect()
}

fn usage(server: &Server, request: &Request, reply: &Reply) -> String {
    if request.body["stream_options"]["include_usage"] != true {
        return String::new();
    }
    let usage = counts(server, request, reply);
    event(&json!({"object": "chat.completion.chunk", "choices": [], "usage": usage}))
}

fn counts(server: &Server, request: &Request, reply: &Reply) -> Value {
    let completion_tokens = server.tokens(output_bytes(reply));
    json!({
        "prompt_tokens": request.prompt_tokens,
        "completion_tokens": completion_tokens,
        "total_tokens": request.prompt_tokens + completion_tokens,
        "prompt_tokens_details": {"cached_tokens": request.cached_tokens},
    })
}

fn choice(delta: Value, finish_reason: Option<&str>) -> String {
    let choice = json!({"index": 0, "delta": delta, "finish_reason": finish_reason});
    event(&json!({"object": "chat.completion.chunk", "choices": [choice]}))
}

fn event(data: &Value) -> String {
    format!("data: {data}\n\n")
}

fn chunks(text: &str) -> Chunks {
    let pieces = text.as_bytes().chunks(BYTES_PER_CHUNK);
    let pieces: Vec<_> = pieces.map(Bytes::copy_from_slice).collect();
    stream::iter(pieces).map(Ok).boxed()
}

/// The flight ends before the last events go out, so that the client's next request cannot be
/// counted as overlapping it.
fn landing(flight: Flight, last_events: String) -> Chunks {
    let land = async move {
        flight.land();
        chunks(&last_events)
    };
    stream::once(land).flatten().boxed()
}

/// Keeps the flight going for as long as the client reads `endless`.
fn aloft(flight: Flight, endless: Chunks) -> Chunks {
    endless
        .inspect(move |_| {
            let _in_flight = &flight;
        })
        .boxed()
}
