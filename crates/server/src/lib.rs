//! The master: it takes deliveries and reports over HTTP, and drives each job to its end.

pub mod admin;
mod arrivals;
mod connections;
mod driver;
mod lobby;
mod metrics;
mod recorder;
mod routes;
mod throttle;

use std::{sync::Arc, time::Duration};

pub use admin::AdminDoor;
pub use driver::{Parts, Policy, Polling};
use hermit_forge::delivery::Webhook;
pub use throttle::RateLimits;
use tokio::net::TcpListener;
use tokio_util::sync::CancellationToken;

use crate::{connections::HEADER_TIMEOUT, driver::Driver, recorder::Recorder};

/// Under the 30 s that Kubernetes, and the 90 s that systemd, allows before it kills.
const SHUTDOWN_GRACE: Duration = Duration::from_secs(20);

/// How the master treats requests.
pub struct Door {
    pub webhook: Webhook,
    pub max_body_bytes: usize,
    pub rate_limits: RateLimits,
    /// How long requests are still taken after the stop, while a load balancer catches up.
    pub linger: Duration,
}

/// Serves until `stop` is cancelled. Then requests and publishing that are under way may finish,
/// and the other jobs are left to the next master.
pub async fn serve(
    listener: TcpListener,
    door: Door,
    admin: Option<AdminDoor>,
    parts: Parts,
    policy: Policy,
    stop: CancellationToken,
) -> std::io::Result<()> {
    let recorder = Recorder::start(Arc::clone(&parts.store), policy.retention);
    let driver = Driver::start(parts, policy, stop.clone()).await.map_err(std::io::Error::other)?;
    let (closing, linger) = (CancellationToken::new(), door.linger);
    let close = async {
        stop.cancelled().await;
        tokio::time::sleep(linger).await;
        closing.cancel();
    };
    let capacity = connections::capacity(door.max_body_bytes);
    if let Some(AdminDoor { listener, token }) = admin {
        let (driver, recorder) = (Arc::clone(&driver), Arc::clone(&recorder));
        let routes = admin::router(token, &door.rate_limits, driver, recorder);
        tokio::spawn(connections::serve(listener, routes, HEADER_TIMEOUT, capacity, stop.clone()));
    }
    let routes = routes::router(door, Arc::clone(&driver), Arc::clone(&recorder));
    let serving = async {
        let requests =
            connections::serve(listener, routes, HEADER_TIMEOUT, capacity, closing.clone());
        tokio::join!(requests, close, driver.stopped());
        recorder.write().await;
    };
    let out_of_grace = async {
        stop.cancelled().await;
        tokio::time::sleep(SHUTDOWN_GRACE).await;
        tracing::warn!("stopping with work under way; the next master goes on with it");
    };
    tokio::select! {
        () = serving => Ok(()),
        () = out_of_grace => Ok(()),
    }
}
