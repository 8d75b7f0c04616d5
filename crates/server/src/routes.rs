//! The master's HTTP interface.

mod verdict;

use std::{
    net::{IpAddr, SocketAddr},
    sync::Arc,
    time::Duration,
};

use axum::{
    Extension, Json, Router,
    body::{Body, Bytes},
    extract::{ConnectInfo, DefaultBodyLimit, Path, State, rejection::BytesRejection},
    http::{HeaderMap, StatusCode, header},
    response::{IntoResponse, Response},
    routing::{get, post},
};
use hermit_core::VERSION;
use hermit_forge::delivery::{Delivery, Letter, Malformed, Seal, Subject, Webhook};
use hermit_jobs::{Fate, JobId, StoreError};
use serde_json::json;
use tokio::sync::Semaphore;
use tower_http::timeout::TimeoutLayer;
use verdict::Verdict;

use crate::{
    Door,
    arrivals::Arrivals,
    driver::{Driver, Receipt, Submission},
    lobby::Visitor,
    metrics,
    recorder::Recorder,
    throttle::Throttle,
};

/// No forge waits longer for an answer.
const REQUEST_TIMEOUT: Duration = Duration::from_secs(30);
/// A longer body takes milliseconds to check and parse, which no other request should wait for.
const LONG_BODY_BYTES: usize = 256 << 10;
/// Only the store can tell a reviewer from a stranger, and deliveries need the store too.
const REVIEWERS_AT_ONCE: usize = 8;

struct Master {
    webhook: Webhook,
    throttle: Throttle,
    driver: Arc<Driver>,
    recorder: Arc<Recorder>,
    arrivals: Arrivals,
    reviewers: Semaphore,
    slow_work: Arc<Semaphore>,
}

/// An answer other than success.
struct Refusal(StatusCode, String);

pub(crate) fn router(door: Door, driver: Arc<Driver>, recorder: Arc<Recorder>) -> Router {
    let master = Master {
        throttle: Throttle::new(&door.rate_limits),
        webhook: door.webhook,
        driver,
        recorder,
        arrivals: Arrivals::default(),
        reviewers: Semaphore::new(REVIEWERS_AT_ONCE),
        slow_work: Arc::new(Semaphore::new(1)),
    };
    Router::new()
        .route("/healthz", get(async || Json(json!({"status": "ok", "version": VERSION}))))
        .route("/readyz", get(readiness))
        .route("/metrics", get(metrics))
        .route("/webhook/{forge}", post(webhook))
        .route("/internal/report/{job}", post(report))
        .route("/internal/turn/{job}", post(turn_at_model))
        .layer(DefaultBodyLimit::max(door.max_body_bytes))
        .layer(TimeoutLayer::with_status_code(StatusCode::REQUEST_TIMEOUT, REQUEST_TIMEOUT))
        .with_state(Arc::new(master))
}

async fn metrics(State(master): State<Arc<Master>>) -> impl IntoResponse {
    let load = master.driver.load().await;
    ([(header::CONTENT_TYPE, metrics::CONTENT_TYPE)], master.driver.metrics.render(&load))
}

async fn readiness(State(master): State<Arc<Master>>) -> Result<Response, Refusal> {
    match master.driver.unreadiness().await {
        Some(reason) => Err(Refusal(StatusCode::SERVICE_UNAVAILABLE, reason.into())),
        None => Ok(Json(json!({"status": "ready"})).into_response()),
    }
}

async fn webhook(
    State(master): State<Arc<Master>>,
    Path(forge): Path<String>,
    ConnectInfo(peer): ConnectInfo<SocketAddr>,
    Extension(visitor): Extension<Arc<Visitor>>,
    headers: HeaderMap,
    body: Result<Bytes, BytesRejection>,
) -> Response {
    let own = master.webhook.provider.slug();
    let misdirection = (forge != own).then(|| {
        let advice = format!("HERMIT_GIT_PROVIDER is {own}, so deliveries go to /webhook/{own}");
        Refusal(StatusCode::NOT_FOUND, advice)
    });
    let client = master.throttle.client(peer, &headers);
    let opened = match body {
        Ok(body) => master.open(client, headers, body).await.ok_or_else(|| master.too_many()),
        Err(rejection) => Err(Refusal::from(rejection).into_response()),
    };
    let letter = match opened {
        Ok(letter) => letter,
        Err(answer) => {
            let answer = misdirection.map_or(answer, Refusal::into_response);
            master.record(Subject::default(), &answer);
            return answer;
        }
    };
    if letter.seal != Seal::Wrong {
        visitor.vouch();
    }
    if misdirection.is_none()
        && let Some(answer) = master.arrivals.overhear(&letter)
    {
        return Json(answer).into_response();
    }
    let answer = match (misdirection, letter.delivery) {
        (Some(refusal), _) => refusal.into_response(),
        (None, Some(delivery)) => take_delivery(&master, delivery).await.into_response(),
        (None, None) => unauthorised(client, "the webhook's secret is not HERMIT_WEBHOOK_SECRET"),
    };
    // Nothing that an unknown sender wrote is kept.
    let subject = if letter.seal == Seal::Wrong { Subject::default() } else { letter.subject };
    master.record(subject, &answer);
    answer
}

async fn take_delivery(
    master: &Master,
    delivery: Result<Delivery, Malformed>,
) -> Result<Response, Refusal> {
    let delivery = delivery.map_err(|malformed| {
        tracing::warn!("refused a delivery: {malformed}");
        Refusal(StatusCode::BAD_REQUEST, malformed.to_string())
    })?;
    let (pull, trigger, second) = match delivery {
        Delivery::Review(pull, trigger) => (pull, trigger, None),
        Delivery::Both(pull, push, assignment) => (pull, push, Some(assignment)),
        Delivery::Recheck(pull, reason) => {
            master.driver.recheck(pull);
            return Ok(ignored(reason));
        }
        Delivery::Ignored(reason) => return Ok(ignored(reason)),
    };
    master.driver.learn_of(&pull);
    // On a task of its own: a forge that hangs up must not leave a stored job with no driver.
    let driver = Arc::clone(&master.driver);
    let submit = async move {
        let first = driver.submit(pull.clone(), trigger).await?;
        let Some(trigger) = second else { return Ok(first) };
        Ok::<_, StoreError>(match driver.submit(pull, trigger).await? {
            Submission::QueueFull => Submission::QueueFull,
            _ => first,
        })
    };
    let submitted = tokio::spawn(submit).await;
    let (status, fate, reason, id) = match submitted.expect("submitting does not panic")? {
        Submission::Accepted(id) => (StatusCode::ACCEPTED, Fate::Accepted, "it became job", id),
        Submission::Duplicate(id) => (StatusCode::OK, Fate::Duplicate, "it was already job", id),
        Submission::QueueFull => {
            let reason = "the queue is full (HERMIT_MAX_QUEUED_JOBS)";
            tracing::error!("refused a delivery: {reason}");
            return Err(Refusal(StatusCode::SERVICE_UNAVAILABLE, reason.into()));
        }
    };
    let body = Json(json!({"status": fate.name(), "job_id": id}));
    let verdict = Verdict { fate, reason: reason.into(), job: Some(id) };
    Ok((status, Extension(verdict), body).into_response())
}

async fn report(
    State(master): State<Arc<Master>>,
    Path(job): Path<String>,
    ConnectInfo(peer): ConnectInfo<SocketAddr>,
    Extension(visitor): Extension<Arc<Visitor>>,
    headers: HeaderMap,
    body: Result<Bytes, BytesRejection>,
) -> Result<Response, Refusal> {
    let (body, _turn) = (body?, master.reviewers.acquire().await);
    let receipt = match JobId::parse(&job).zip(report_secret(&headers)) {
        Some((id, secret)) => master.driver.take_report(&id, secret, &body).await?,
        None => Receipt::Unauthorised,
    };
    match receipt {
        Receipt::Stored => {
            visitor.vouch();
            Ok(Json(json!({"status": "stored"})).into_response())
        }
        Receipt::Unauthorised => {
            Ok(master.turn_away(peer, &headers, "not this job's report secret"))
        }
        Receipt::Invalid(reason) => Err(Refusal(StatusCode::BAD_REQUEST, reason)),
        Receipt::Unwanted => {
            Err(Refusal(StatusCode::GONE, "the job no longer wants a report".into()))
        }
    }
}

async fn turn_at_model(
    State(master): State<Arc<Master>>,
    Path(job): Path<String>,
    ConnectInfo(peer): ConnectInfo<SocketAddr>,
    Extension(visitor): Extension<Arc<Visitor>>,
    headers: HeaderMap,
) -> Result<Response, Refusal> {
    let _turn = master.reviewers.acquire().await;
    if let Some((id, secret)) = JobId::parse(&job).zip(report_secret(&headers))
        && let Some(signals) = master.driver.turn_at_model(&id, secret).await?
    {
        visitor.vouch();
        return Ok(Body::from_stream(signals).into_response());
    }
    Ok(master.turn_away(peer, &headers, "not a running job's report secret"))
}

fn report_secret(headers: &HeaderMap) -> Option<&str> {
    headers.get(header::AUTHORIZATION)?.to_str().ok()?.strip_prefix("Bearer ")
}

fn ignored(reason: &str) -> Response {
    let verdict = Verdict { fate: Fate::Ignored, reason: reason.into(), job: None };
    (Extension(verdict), Json(json!({"status": "ignored", "reason": reason}))).into_response()
}

fn unauthorised(client: IpAddr, reason: &str) -> Response {
    tracing::warn!("refused a request from {client}: {reason}");
    Refusal(StatusCode::UNAUTHORIZED, reason.into()).into_response()
}

impl Master {
    /// `None` for a stranger who is past the rate limit, whose body is not worth parsing.
    async fn open(
        self: &Arc<Self>,
        client: IpAddr,
        headers: HeaderMap,
        body: Bytes,
    ) -> Option<Letter> {
        let (master, is_long) = (Arc::clone(self), body.len() > LONG_BODY_BYTES);
        let seal = move || (master.webhook.seal(&headers, &body), master, headers, body);
        let (seal, master, headers, body) = self.run(is_long, seal).await;
        if seal == Seal::Wrong && !self.throttle.admits(client) {
            return None;
        }
        let open = move || master.webhook.open(seal, &headers, &body);
        Some(self.run(is_long || seal == Seal::Wrong, open).await)
    }

    /// Work that may be slow is done on another thread, and one piece at a time, so that it leaves
    /// the other requests a core.
    async fn run<T: Send + 'static>(
        &self,
        may_be_slow: bool,
        work: impl FnOnce() -> T + Send + 'static,
    ) -> T {
        if !may_be_slow {
            return work();
        }
        let turn = Arc::clone(&self.slow_work).acquire_owned().await;
        tokio::task::spawn_blocking(move || (work(), turn).0).await.expect("it does not panic")
    }

    /// Past the rate limit nothing is logged, so a flood cannot fill the log.
    fn turn_away(&self, peer: SocketAddr, headers: &HeaderMap, reason: &str) -> Response {
        let client = self.throttle.client(peer, headers);
        if self.throttle.admits(client) { unauthorised(client, reason) } else { self.too_many() }
    }

    fn too_many(&self) -> Response {
        let wait = [(header::RETRY_AFTER, self.throttle.window.as_secs())];
        let refusal = Refusal(StatusCode::TOO_MANY_REQUESTS, "too many failed requests".into());
        (wait, refusal).into_response()
    }
}

impl IntoResponse for Refusal {
    fn into_response(self) -> Response {
        let verdict = Extension(Verdict::refusal(self.0, &self.1));
        (self.0, verdict, Json(json!({"status": "error", "reason": self.1}))).into_response()
    }
}

impl From<BytesRejection> for Refusal {
    fn from(rejection: BytesRejection) -> Self {
        match rejection.status() {
            status @ StatusCode::PAYLOAD_TOO_LARGE => {
                Self(status, "the body is over HERMIT_MAX_BODY_BYTES".into())
            }
            status => Self(status, rejection.body_text()),
        }
    }
}

impl From<StoreError> for Refusal {
    fn from(error: StoreError) -> Self {
        tracing::error!("{error}");
        match error {
            StoreError::TooLarge => Self(StatusCode::PAYLOAD_TOO_LARGE, error.to_string()),
            _ => Self(StatusCode::SERVICE_UNAVAILABLE, "the job could not be stored".into()),
        }
    }
}
