//! A reverse proxy that serves another server under a path, and nothing outside it.

use axum::Router;
use axum::body::{Body, Bytes};
use axum::http::{HeaderMap, Method, Response, Uri};

use super::{Background, client, listen, serve};

const PATH: &str = "/tools/forge";

pub struct SubPath {
    url: String,
    _task: Background,
}

impl SubPath {
    /// Takes the path off each request, as Gitea's manual has a proxy do.
    pub async fn of(upstream: String) -> Self {
        let ((listener, address), client) = (listen().await, client(None));
        let relay = async move |method: Method, rest: Uri, headers: HeaderMap, body: Bytes| {
            let request = client.request(method, format!("{upstream}{rest}"));
            let answer = request.headers(headers).body(body).send().await.expect("the upstream");
            Response::from(answer).map(Body::new)
        };
        let routes = Router::new().nest_service(PATH, axum::routing::any(relay));
        Self { url: format!("http://{address}{PATH}"), _task: serve(listener, routes) }
    }

    pub fn url(&self) -> &str {
        &self.url
    }
}
