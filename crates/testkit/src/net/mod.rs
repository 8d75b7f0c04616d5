//! The tests' network: listeners, a private CA, a front for other servers and a forward proxy.

mod authority;
mod front;
mod parrot;
mod proxy;
mod sub_path;

use std::net::{IpAddr, Ipv4Addr, SocketAddr};

use axum::Router;
use axum::extract::DefaultBodyLimit;
use axum::serve::ListenerExt;
use tokio::net::{TcpListener, TcpStream};
use tokio_util::task::AbortOnDropHandle;

pub use authority::Authority;
pub use front::{Front, Upstream};
pub use parrot::Parrot;
pub(crate) use parrot::echo;
pub use proxy::{Proxy, ProxyVisit};
pub use sub_path::SubPath;

/// A task that ends when its owner is dropped.
pub type Background = AbortOnDropHandle<()>;

/// An HTTP client that uses no proxy and trusts `authority` alone.
pub fn client(authority: Option<&Authority>) -> reqwest::Client {
    client_builder(authority).build().expect("an HTTP client")
}

/// The makings of a [`client`], for a caller that wants more.
pub fn client_builder(authority: Option<&Authority>) -> reqwest::ClientBuilder {
    reqwest::Client::builder()
        .no_proxy()
        .user_agent("hermit-testkit")
        .tls_certs_only(authority.map(Authority::root))
}

/// Where the tests' servers listen: loopback, or on a test cluster's node the address that its
/// pods can reach.
pub fn host() -> IpAddr {
    match std::env::var("HERMIT_TEST_NODE_ADDRESS") {
        Ok(address) => address.parse().expect("an IP address in HERMIT_TEST_NODE_ADDRESS"),
        Err(_) => Ipv4Addr::LOCALHOST.into(),
    }
}

pub async fn listen() -> (TcpListener, SocketAddr) {
    let listener = TcpListener::bind((host(), 0)).await.expect("a free port");
    let address = listener.local_addr().expect("a bound address");
    (listener, address)
}

pub(crate) fn spawn(task: impl Future<Output = ()> + Send + 'static) -> Background {
    AbortOnDropHandle::new(tokio::spawn(task))
}

pub fn serve(listener: TcpListener, routes: Router) -> Background {
    let routes = routes.layer(DefaultBodyLimit::disable());
    let listener = listener.tap_io(|stream| drop(stream.set_nodelay(true)));
    spawn(async { axum::serve(listener, routes).await.expect("serving") })
}

/// Runs `handle` for each connection. Its errors are peers hanging up, which tests provoke.
fn accept_each<F>(
    listener: TcpListener,
    handle: impl Fn(TcpStream) -> F + Send + 'static,
) -> Background
where
    F: Future<Output = std::io::Result<()>> + Send + 'static,
{
    spawn(async move {
        loop {
            let (stream, _) = listener.accept().await.expect("a connection");
            let _ = stream.set_nodelay(true);
            tokio::spawn(handle(stream));
        }
    })
}
