//! The client for an OpenAI-style model server: vLLM, llama.cpp, Ollama or SGLang.

mod budget;
mod capacity;
mod cuts;
mod discover;
mod error;
mod stream;
mod tape;
pub mod tokens;
mod turnstile;

use std::{
    sync::{
        Arc,
        atomic::{AtomicBool, AtomicUsize, Ordering},
    },
    time::Duration,
};

use backon::{ExponentialBuilder, Retryable};
use budget::Budget;
pub use budget::Limits;
use capacity::Capacity;
use cuts::Cuts;
pub use discover::{ASSUMED_CONTEXT, ModelChoiceError, Offer};
pub use error::ModelError;
use hermit_core::Usage;
pub use hermit_core::reply::Completion;
use hermit_http::{Network, Unreachable, join, read_up_to, retry_after, strip_suffix};
use reqwest::{Client, Method, Response};
use secrecy::{ExposeSecret, SecretString};
use serde::Serialize;
use serde_json::{Map, Value, json};
pub use tape::{Playback, Tape, Transcript};
use tokio::{
    sync::Semaphore,
    time::{Instant, timeout_at},
};
pub use turnstile::Turnstile;
use url::Url;

use crate::explain::Explanation;

/// Request fields that HERMIT must decide itself, or that would cut a prompt in silence.
pub const RESERVED_FIELDS: [&str; 11] = [
    "model",
    "messages",
    "stream",
    "stream_options",
    "response_format",
    "max_tokens",
    "max_completion_tokens",
    "n",
    "tools",
    "tool_choice",
    "truncate_prompt_tokens",
];
/// What a chat template adds to each message.
const TEMPLATE_TOKENS: usize = 16;
const ERROR_BYTES: usize = 64 << 10;
const LONGEST_WAIT: Duration = Duration::from_secs(60);

#[derive(Clone, Debug)]
pub struct ModelOptions {
    /// With or without `/v1`.
    pub endpoint: Url,
    /// May be left out where the server has one model.
    pub name: Option<String>,
    pub api_key: Option<SecretString>,
    /// Overrides the size that the server reports.
    pub context: Option<usize>,
    /// The most that a reply may take, thinking included.
    pub output_tokens: usize,
    /// Overrides the number of requests at once that suits the server.
    pub concurrency: Option<usize>,
    /// Where all reviews together have a limit.
    pub turnstile: Option<Turnstile>,
    pub limits: Limits,
    /// How long the server may send nothing.
    pub silence: Duration,
    /// Added to every request.
    pub extra_body: Map<String, Value>,
    pub network: Network,
    /// Stands between a review and the server, for an evaluation.
    pub tape: Option<Arc<Tape>>,
}

#[derive(Clone, Debug, Serialize)]
pub struct Message {
    role: &'static str,
    content: String,
}

impl Message {
    pub fn system(content: String) -> Self {
        Self { role: "system", content }
    }

    pub fn estimate(messages: &[Self]) -> usize {
        messages.iter().map(|message| tokens::estimate(&message.content) + TEMPLATE_TOKENS).sum()
    }

    pub fn user(content: String) -> Self {
        Self { role: "user", content }
    }

    pub fn assistant(content: String) -> Self {
        Self { role: "assistant", content }
    }
}

pub enum ConnectError {
    Choice(ModelChoiceError),
    Failed(ModelError),
}

pub struct Model<'a> {
    server: Server<'a>,
    name: String,
    /// Lowered when a refusal names a smaller one.
    context: AtomicUsize,
    cuts: Cuts,
    budget: Budget,
    capacity: Capacity,
    turns: Semaphore,
    explanation: &'a Explanation,
}

impl<'a> Model<'a> {
    /// Learns the model's name and context size. No request outlasts `deadline`.
    pub async fn connect(
        options: &'a ModelOptions,
        deadline: Instant,
        explanation: &'a Explanation,
    ) -> Result<Self, ConnectError> {
        let server = Server::new(options, deadline).map_err(ConnectError::Failed)?;
        let (name, context, serving) = discover::model(&server).await?;
        let capacity = Capacity::new(serving, options.concurrency);
        let (context, cuts) = (context.into(), Cuts::none_seen());
        let (budget, turns) = (Budget::new(options.limits), Semaphore::new(capacity.requests));
        Ok(Self { server, name, context, cuts, budget, capacity, turns, explanation })
    }

    pub fn name(&self) -> &str {
        &self.name
    }

    pub fn context(&self) -> usize {
        self.context.load(Ordering::Relaxed)
    }

    pub fn deadline(&self) -> Instant {
        self.server.deadline
    }

    pub fn capacity(&self) -> Capacity {
        self.capacity
    }

    pub fn usage(&self) -> Usage {
        self.budget.usage()
    }

    /// Whether a request failed for good because the server was down or overloaded.
    pub fn was_down(&self) -> bool {
        self.server.was_down.load(Ordering::Relaxed)
    }

    /// The tokens that a prompt may take, once the reply has its room.
    pub fn prompt_budget(&self) -> usize {
        let beside_reply = self.context() - self.output_budget();
        beside_reply.min(self.cuts.limit())
    }

    /// The tokens that a conversation may grow to, which leaves its later replies half the room.
    pub fn conversation_budget(&self) -> usize {
        (self.prompt_budget() + self.output_budget() / 2).min(self.cuts.limit())
    }

    /// Thinking comes out of this too, hence as much as half the context.
    fn output_budget(&self) -> usize {
        self.server.options.output_tokens.min(self.context() / 2)
    }

    /// One finished reply. Sampling is left to the server's defaults, which suit its model.
    pub async fn complete(
        &self,
        messages: &[Message],
        name: &str,
        schema: &Value,
    ) -> Result<Completion, ModelError> {
        let format = json!({"name": name, "schema": schema, "strict": true});
        let body = json!({
            "messages": messages,
            "response_format": {"type": "json_schema", "json_schema": format},
        });
        let texts: Vec<_> = messages.iter().map(|message| message.content.as_str()).collect();
        self.exchange(body, &texts, Message::estimate(messages)).await
    }

    /// As [`Self::complete`], for a request that opencode made, of about `estimate` tokens.
    pub async fn relay(
        &self,
        request: Map<String, Value>,
        messages: Vec<Value>,
        estimate: usize,
    ) -> Result<Completion, ModelError> {
        let mut body = Value::Object(request);
        body["messages"] = json!(messages);
        let texts: Vec<_> = messages.iter().filter_map(|it| it["content"].as_str()).collect();
        self.exchange(body, &texts, estimate).await
    }

    async fn exchange(
        &self,
        mut body: Value,
        texts: &[&str],
        estimate: usize,
    ) -> Result<Completion, ModelError> {
        body["model"] = self.name.clone().into();
        body["stream"] = true.into();
        body["stream_options"] = json!({"include_usage": true});
        for (field, value) in &self.server.options.extra_body {
            body[field] = value.clone();
        }
        loop {
            let output_budget = self.output_budget();
            // A conversation that goes on has less room left than its first turn had.
            let left = self.context().saturating_sub(estimate);
            body["max_tokens"] = left.clamp(output_budget / 8, output_budget).into();
            let result = self.server.persist(|| self.attempt(&body, texts, estimate)).await;
            self.explanation.exchange(&body, result.as_ref());
            if let (Some(tape), Err(error)) = (&self.server.options.tape, &result) {
                tape.note_failure(error);
            }
            let Err(ModelError::ContextIs(context)) = result else { return result };
            self.context.fetch_min(context, Ordering::Relaxed);
            // The room asked for the reply may have been all that was too much.
            if self.output_budget() == output_budget || estimate > self.prompt_budget() {
                return Err(ModelError::Overflow);
            }
        }
    }

    async fn attempt(
        &self,
        body: &Value,
        texts: &[&str],
        estimate: usize,
    ) -> Result<Completion, ModelError> {
        let _turn = self.turns.acquire().await;
        let _shared_turn = match &self.server.options.turnstile {
            Some(turnstile) => Some(turnstile.pass().await?),
            None => None,
        };
        let _promise = self.budget.admit(estimate)?;
        let (completion, outcome) = match &self.server.options.tape {
            Some(tape) => tape.play(body, texts, self.server.chat(body)).await,
            None => self.server.chat(body).await,
        };
        self.budget.spend(stream::usage(&completion, texts));
        if stream::prompt_tokens(&completion).is_some_and(|read| self.cuts.judge(texts, read)) {
            return Err(ModelError::Overflow);
        }
        outcome.map(|()| completion)
    }
}

struct Server<'a> {
    options: &'a ModelOptions,
    client: Client,
    /// The address without `/v1`.
    root: Url,
    deadline: Instant,
    was_down: AtomicBool,
}

impl Server<'_> {
    fn new(options: &ModelOptions, deadline: Instant) -> Result<Server<'_>, ModelError> {
        let root = strip_suffix(&strip_suffix(&options.endpoint, "/chat/completions"), "/v1");
        let client = options.network.client(&root, options.silence);
        let client = client.map_err(|error| ModelError::Local(error.to_string()))?;
        Ok(Server { options, client, root, deadline, was_down: false.into() })
    }

    /// A request changes nothing on a model server, so any passing fault is worth another try.
    async fn persist<T, F>(&self, attempt: impl FnMut() -> F) -> Result<T, ModelError>
    where
        F: Future<Output = Result<T, ModelError>>,
    {
        if Instant::now() >= self.deadline {
            return Err(ModelError::OutOfTime);
        }
        let delays = ExponentialBuilder::new().with_min_delay(Duration::from_millis(500));
        let attempts = attempt.retry(delays).when(ModelError::is_passing).adjust(|error, delay| {
            let asked = error.retry_after().unwrap_or_default().min(LONGEST_WAIT);
            delay.map(|delay| delay.max(asked))
        });
        let result =
            timeout_at(self.deadline, attempts).await.unwrap_or(Err(ModelError::OutOfTime));
        self.was_down
            .fetch_or(result.as_ref().is_err_and(ModelError::is_outage), Ordering::Relaxed);
        if let Some(detail) = result.as_ref().err().and_then(ModelError::detail) {
            tracing::warn!("model server {}: {detail}", self.root);
        }
        result
    }

    /// As much of the reply as came, and whether that is all of it.
    async fn chat(&self, body: &Value) -> (Completion, Result<(), ModelError>) {
        let mut completion = Completion::default();
        let outcome = match self.send(&["v1", "chat", "completions"], Some(body)).await {
            Ok(response) => stream::receive(&mut completion, response, self.options).await,
            Err(error) => Err(error),
        };
        (completion, outcome)
    }

    /// A GET, or with a body a POST.
    async fn send(&self, path: &[&str], body: Option<&Value>) -> Result<Response, ModelError> {
        let method = if body.is_some() { Method::POST } else { Method::GET };
        let mut request = self.client.request(method, join(&self.root, path));
        let key = self.options.api_key.as_ref();
        if let Some(key) = key {
            request = request.bearer_auth(key.expose_secret());
        }
        if let Some(body) = body {
            request = request.json(body);
        }
        let response = request.send().await.map_err(Unreachable::from)?;
        if response.status().is_success() {
            return Ok(response);
        }
        let (status, wait) = (response.status().as_u16(), retry_after(response.headers()));
        let body = read_up_to(response, ERROR_BYTES).await?;
        Err(ModelError::from_refusal(status, &body, wait, key))
    }
}
