//! A server that repeats each request's credentials and body, as the error pages of proxies and
//! gateways do. It stands in for a forge, a model server or a proxy, and reaches nothing itself.

use axum::Router;
use axum::body::Bytes;
use axum::http::{HeaderMap, StatusCode};
use axum::response::{IntoResponse, Response};
use base64::Engine;
use base64::prelude::BASE64_STANDARD;
use serde_json::{Value, json};
use url::form_urlencoded::byte_serialize;

use super::{Authority, Background, Front, Upstream, listen, serve};

pub struct Parrot {
    pub front: Front,
    _task: Background,
}

impl Parrot {
    pub async fn answering(status: u16, authority: Option<&Authority>) -> Self {
        let (listener, address) = listen().await;
        let answer = async move |headers: HeaderMap, body: Bytes| echo(status, &headers, &body);
        let task = serve(listener, Router::new().fallback(answer));
        Self { front: Front::start(Upstream::Tcp(address), authority).await, _task: task }
    }
}

/// Plain text, which git shows, and at once a JSON string.
pub(crate) fn echo(status: u16, headers: &HeaderMap, body: &[u8]) -> Response {
    let mut words = vec!["You sent".to_owned()];
    for name in ["proxy-authorization", "authorization"] {
        let value = headers.get(name).and_then(|it| it.to_str().ok()?.split_once(' '));
        let Some((scheme, sent)) = value else { continue };
        let plain = match scheme {
            "Basic" => BASE64_STANDARD.decode(sent).expect("base64"),
            _ => sent.into(),
        };
        let encoded = byte_serialize(&plain).collect();
        words.extend([sent.into(), String::from_utf8_lossy(&plain).into(), encoded]);
    }
    // Without the long fields, so that the others are within what a client shows of an error.
    let mut fields = serde_json::from_slice::<Value>(body).unwrap_or_default();
    fields.as_object_mut().into_iter().for_each(|it| it.retain(|_, it| it.to_string().len() < 200));
    words.push(fields.to_string());
    (StatusCode::from_u16(status).expect("an HTTP status"), json!(words.join(" ")).to_string())
        .into_response()
}
