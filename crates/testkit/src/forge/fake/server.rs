//! The one HTTP handler of a fake: it applies faults, dispatches and records.

use std::io;
use std::sync::{Arc, Mutex, MutexGuard};

use axum::Router;
use axum::body::{Body, Bytes};
use axum::extract;
use axum::http::{HeaderMap, Method, StatusCode, Uri, header};
use axum::response::{IntoResponse, Redirect, Response};
use futures_util::stream;

use super::call::{Call, Reply};
use super::fault::{Faults, RETRY_AFTER};
use super::state::State;
use super::{Fault, Recorded, smart_http};

pub struct Shared {
    state: Mutex<State>,
    faults: Mutex<Faults>,
    record: Mutex<Vec<Recorded>>,
}

impl Shared {
    pub fn new(state: State) -> Self {
        Self { state: Mutex::new(state), faults: Mutex::default(), record: Mutex::default() }
    }

    pub fn state(&self) -> MutexGuard<'_, State> {
        self.state.lock().expect("no panic in the fake")
    }

    pub fn faults(&self) -> MutexGuard<'_, Faults> {
        self.faults.lock().expect("no panic in a matcher")
    }

    pub fn record(&self) -> MutexGuard<'_, Vec<Recorded>> {
        self.record.lock().expect("no panic while recording")
    }
}

pub fn routes(shared: Arc<Shared>) -> Router {
    Router::new().fallback(handle).with_state(shared)
}

async fn handle(
    extract::State(shared): extract::State<Arc<Shared>>,
    method: Method,
    uri: Uri,
    headers: HeaderMap,
    body: Bytes,
) -> Response {
    let mut request = Recorded { method, target: uri.to_string(), headers, body, status: None };
    let fault = shared.faults().strike(&request);
    if let Some(Fault::ErrorAfterSaving(_) | Fault::DropAfterSaving | Fault::HangAfterSaving) =
        fault
    {
        dispatch(&shared, &request).await;
    }
    if let Some(Fault::ErrorThenSaving(_) | Fault::HangThenSaving) = fault {
        let (shared, request) = (Arc::clone(&shared), request.clone());
        tokio::spawn(async move {
            tokio::time::sleep(Fault::DELAY).await;
            dispatch(&shared, &request).await;
        });
    }
    let response = match &fault {
        None => Some(dispatch(&shared, &request).await),
        Some(Fault::Held(gate)) => {
            gate.released().await;
            Some(dispatch(&shared, &request).await)
        }
        Some(fault) => failure(fault, &request),
    };
    request.status = response.as_ref().map(|response| response.status().as_u16());
    shared.record().push(request);
    if let Some(Fault::HangAfterSaving | Fault::HangThenSaving) = fault {
        std::future::pending::<()>().await;
    }
    response.unwrap_or_else(dropped_connection)
}

async fn dispatch(shared: &Shared, request: &Recorded) -> Response {
    let sub_path = shared.state().kind.sub_path();
    let Some(path) = request.path().strip_prefix(sub_path) else {
        return Reply::not_found().into_response();
    };
    if request.is_git() {
        return smart_http::answer(shared, request, path).await;
    }
    let mut state = shared.state();
    let (service, call) = (state.service, Call::new(request, path));
    let outcome = super::setup::answer(&mut state, &call);
    outcome.unwrap_or_else(|| service.answer(&mut state, &call)).into_response()
}

/// None of these is JSON, because they come from a gateway.
fn failure(fault: &Fault, request: &Recorded) -> Option<Response> {
    let code = |status: &u16| StatusCode::from_u16(*status).expect("an HTTP status");
    match fault {
        Fault::ErrorBeforeSaving(status)
        | Fault::ErrorAfterSaving(status)
        | Fault::ErrorThenSaving(status) => {
            Some((code(status), "<html>Something went wrong</html>").into_response())
        }
        Fault::RateLimit(status) => {
            let wait = [(header::RETRY_AFTER, RETRY_AFTER.as_secs())];
            Some((code(status), wait, "Retry later").into_response())
        }
        Fault::LongRateLimit => {
            Some((code(&403), [(header::RETRY_AFTER, 300)], "Retry later").into_response())
        }
        Fault::Redirect(url) => {
            Some(Redirect::temporary(&format!("{url}{}", request.target)).into_response())
        }
        Fault::Echo(status) => Some(crate::net::echo(*status, &request.headers, &request.body)),
        Fault::DropBeforeSaving
        | Fault::DropAfterSaving
        | Fault::HangAfterSaving
        | Fault::HangThenSaving
        | Fault::Held(_) => None,
    }
}

/// A body that fails at once makes the server close the connection before it sends the status.
fn dropped_connection() -> Response {
    let failing = stream::iter([io::Result::<Bytes>::Err(io::ErrorKind::ConnectionReset.into())]);
    Response::new(Body::from_stream(failing))
}
