//! Serves a port's connections. `axum::serve` would let a silent client keep one for ever.

use std::{pin::pin, sync::Arc, time::Duration};

use axum::{Router, body::Body, extract::ConnectInfo, http::Request, serve::Listener};
use futures_util::TryStreamExt;
use hyper::{
    server::conn::http1,
    service::{Service, service_fn},
};
use hyper_util::{
    rt::{TokioIo, TokioTimer},
    service::TowerToHyperService,
};
use rustix::process::{Resource, getrlimit};
use socket2::SockRef;
use tokio::net::TcpListener;
use tokio_util::{sync::CancellationToken, task::TaskTracker};

use crate::lobby::{Capacity, Lobby};

/// For a request's headers, from the opening of the connection or the end of the last answer.
/// Longer than proxies keep an idle connection, or one could send a delivery on it as it closes.
pub const HEADER_TIMEOUT: Duration = Duration::from_secs(120);
/// Also what a connection buffers of a body.
const HEADER_BYTES: usize = 64 << 10;
/// Past the default of 128 the kernel drops a connection, whose sender then waits for a second.
const BACKLOG: i32 = 4096;
const MAX_STRANGERS: u64 = 1024;
/// How many bodies of the largest size strangers may have in memory together.
const STRANGERS_BODIES: usize = 4;
const LEAST_STRANGERS_BYTES: usize = 32 << 20;

/// What a port's strangers may hold. Jobs need open files too, so they get a quarter at most.
pub fn capacity(max_body_bytes: usize) -> Capacity {
    let open_files = getrlimit(Resource::Nofile).current.unwrap_or(u64::MAX);
    Capacity {
        connections: (open_files / 4).min(MAX_STRANGERS) as usize,
        bytes: max_body_bytes.saturating_mul(STRANGERS_BODIES).max(LEAST_STRANGERS_BYTES),
    }
}

/// Takes connections until `closing` is cancelled, then waits for the requests under way.
pub async fn serve(
    mut listener: TcpListener,
    routes: Router,
    header_timeout: Duration,
    capacity: Capacity,
    closing: CancellationToken,
) {
    let (mut http, connections) = (http1::Builder::new(), TaskTracker::new());
    http.timer(TokioTimer::new()).header_read_timeout(header_timeout).max_buf_size(HEADER_BYTES);
    let _ = SockRef::from(&listener).listen(BACKLOG);
    let lobby = Lobby::new(capacity);
    while let Some((stream, peer)) =
        closing.run_until_cancelled(Listener::accept(&mut listener)).await
    {
        let visitor = lobby.admit(peer.ip()).await;
        let dismissal = visitor.dismissal.clone();
        // A turn at the model is one byte, which must not wait for an acknowledgement.
        let _ = stream.set_nodelay(true);
        let routes = TowerToHyperService::new(routes.clone());
        let service = service_fn(move |mut request: Request<_>| {
            visitor.begin_request();
            request.extensions_mut().insert(ConnectInfo(peer));
            request.extensions_mut().insert(Arc::clone(&visitor));
            let visitor = Arc::clone(&visitor);
            routes.call(request.map(|body| {
                let chunks = Body::new(body).into_data_stream();
                Body::from_stream(chunks.inspect_ok(move |chunk| visitor.hold(chunk.len())))
            }))
        });
        let connection = http.serve_connection(TokioIo::new(stream), service);
        let closing = closing.clone();
        // A connection's errors are its client's.
        connections.spawn(dismissal.run_until_cancelled_owned(async move {
            let mut connection = pin!(connection);
            if closing.run_until_cancelled(connection.as_mut()).await.is_none() {
                connection.as_mut().graceful_shutdown();
                let _ = connection.await;
            }
        }));
    }
    drop(listener);
    connections.close();
    connections.wait().await;
}

#[cfg(test)]
mod tests {
    use axum::routing::get;
    use tokio::{
        io::{AsyncReadExt, AsyncWriteExt},
        net::TcpStream,
        time::{sleep, timeout},
    };

    use super::*;

    #[tokio::test]
    async fn a_client_that_falls_silent_is_hung_up_on_and_one_that_awaits_its_answer_is_not() {
        const LIMIT: Duration = Duration::from_millis(200);
        let listener = TcpListener::bind("127.0.0.1:0").await.unwrap();
        let address = listener.local_addr().unwrap();
        let routes = Router::new().route("/", get(async || sleep(2 * LIMIT).await));
        tokio::spawn(serve(listener, routes, LIMIT, capacity(0), CancellationToken::new()));

        for (sent, is_answered) in
            [("", false), ("GET / HTTP/1.1\r\nHo", false), ("GET / HTTP/1.1\r\n\r\n", true)]
        {
            let (mut client, mut answer) = (TcpStream::connect(address).await.unwrap(), vec![]);
            client.write_all(sent.as_bytes()).await.unwrap();
            timeout(100 * LIMIT, client.read_to_end(&mut answer)).await.unwrap().unwrap();
            assert_eq!(answer.starts_with(b"HTTP/1.1 200"), is_answered, "{sent:?}");
        }
    }
}
