//! Carries a forge's deliveries to the master, unchanged, and keeps them with their answers.
//!
//! It gives the webhook one address while the master's changes, and lets a test lose deliveries
//! and send them again later, as an administrator can.

use std::net::SocketAddr;
use std::sync::{Arc, Mutex, MutexGuard};

use axum::Router;
use axum::body::Bytes;
use axum::extract::State;
use axum::http::{HeaderMap, StatusCode, header};
use axum::routing::post;

use super::{Answer, Delivery, Kind, Topic};
use crate::net::{self, Background};
use crate::wait;

pub struct Courier {
    address: SocketAddr,
    shared: Arc<Shared>,
    _task: Background,
}

struct Shared {
    kind: Kind,
    route: Mutex<Route>,
}

#[derive(Default)]
struct Route {
    master_url: Option<String>,
    /// A delivery that was lost has no answer.
    history: Vec<(Delivery, Option<Answer>)>,
}

impl Courier {
    pub async fn start(kind: Kind) -> Self {
        let (listener, address) = net::listen().await;
        let shared = Arc::new(Shared { kind, route: Mutex::default() });
        let routes = Router::new().route("/", post(receive)).with_state(shared.clone());
        Self { address, shared, _task: net::serve(listener, routes) }
    }

    pub fn url(&self) -> String {
        format!("http://{}/", self.address)
    }

    pub fn deliver_to(&self, master_url: &str) {
        self.shared.route().master_url = Some(master_url.to_owned());
    }

    /// From now on deliveries are kept, but not passed on.
    pub fn lose_deliveries(&self) {
        self.shared.route().master_url = None;
    }

    /// Every delivery that is done with, in that order.
    pub fn history(&self) -> Vec<(Delivery, Option<Answer>)> {
        self.shared.route().history.clone()
    }

    pub fn forget_history(&self) {
        self.shared.route().history.clear();
    }

    /// Waits for a delivery about `topic` that is not among the first `earlier` of the history.
    pub async fn next(&self, earlier: usize, topic: &Topic) -> (Delivery, Option<Answer>) {
        wait::until_some(&format!("a delivery about {topic:?}"), async || {
            let route = self.shared.route();
            route.history[earlier..].iter().find(|(it, _)| it.topic() == *topic).cloned()
        })
        .await
    }
}

impl Shared {
    fn route(&self) -> MutexGuard<'_, Route> {
        self.route.lock().expect("no panic while recording")
    }
}

async fn receive(
    State(shared): State<Arc<Shared>>,
    mut headers: HeaderMap,
    body: Bytes,
) -> StatusCode {
    for hop_header in [header::HOST, header::CONTENT_LENGTH, header::ACCEPT_ENCODING] {
        headers.remove(hop_header);
    }
    let delivery = Delivery { kind: shared.kind, headers, body: body.into() };
    let master_url = shared.route().master_url.clone();
    let answer = match master_url {
        Some(url) => Some(delivery.send(&url).await),
        None => None,
    };
    let status = answer.as_ref().map_or(502, |answer| answer.status);
    shared.route().history.push((delivery, answer));
    StatusCode::from_u16(status).expect("an HTTP status")
}
