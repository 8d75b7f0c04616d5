//! A request as a fake reads it, and the JSON that it answers with.

use axum::Json;
use axum::body::Bytes;
use axum::http::{HeaderMap, Method, StatusCode};
use axum::response::{AppendHeaders, IntoResponse, Response};
use base64::prelude::{BASE64_STANDARD, Engine};
use percent_encoding::percent_decode_str;
use serde_json::{Value, json};
use url::form_urlencoded;

use crate::forge::Person;

/// A request that reached a fake.
#[derive(Clone, Debug)]
pub struct Recorded {
    pub method: Method,
    /// The path and the query, as sent.
    pub target: String,
    pub headers: HeaderMap,
    pub body: Bytes,
    /// Nothing where no answer was sent.
    pub status: Option<u16>,
}

impl Recorded {
    pub fn path(&self) -> &str {
        self.target.split_once('?').map_or(&self.target, |(path, _)| path)
    }

    pub fn query(&self) -> &str {
        self.target.split_once('?').map_or("", |(_, query)| query)
    }

    pub fn header(&self, name: &str) -> Option<&str> {
        self.headers.get(name)?.to_str().ok()
    }

    /// Null unless the body is JSON and says so.
    pub fn json(&self) -> Value {
        let declared =
            self.header("content-type").is_some_and(|it| it.starts_with("application/json"));
        serde_json::from_slice(&self.body).ok().filter(|_| declared).unwrap_or_default()
    }

    pub fn is_git(&self) -> bool {
        self.path().contains(".git/")
    }

    /// Whether it asks the API to change something.
    pub fn is_write(&self) -> bool {
        self.method != Method::GET && !self.is_git() && !self.path().ends_with("/graphql")
    }

    /// Whether it holds a comment with a marker of this kind, such as `summary`.
    pub fn carries(&self, kind: &str) -> bool {
        self.json().to_string().contains(&format!("<!-- hermit:v1 {kind} "))
    }

    /// The token, by whichever way of authenticating.
    pub fn token(&self) -> Option<String> {
        if let Some(token) = self.header("private-token") {
            return Some(token.to_owned());
        }
        match self.header("authorization")?.split_once(' ')? {
            ("Bearer" | "token", token) if !self.is_git() => Some(token.to_owned()),
            ("Basic", encoded) if self.is_git() => {
                let pair = String::from_utf8(BASE64_STANDARD.decode(encoded).ok()?).ok()?;
                let (user, password) = pair.split_once(':')?;
                (!user.is_empty()).then(|| password.to_owned())
            }
            _ => None,
        }
    }

    pub(super) fn credential(&self) -> Option<Credential> {
        let token = self.token()?;
        let mut known = Person::ALL.map(Credential::Full).into_iter().chain([Credential::ReadOnly]);
        known.find(|credential| credential.token() == token)
    }
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(super) enum Credential {
    Full(Person),
    /// The bot's token for fetching.
    ReadOnly,
}

impl Credential {
    pub fn token(self) -> String {
        match self {
            Self::Full(person) => format!("write-token-of-{}-6b1f", person.login()),
            Self::ReadOnly => "read-token-3e8a55d0".to_owned(),
        }
    }
}

/// A request to the API.
pub(super) struct Call<'a> {
    pub request: &'a Recorded,
    /// The decoded segments of the path below the forge's root.
    pub segments: Vec<String>,
    pub body: Value,
}

impl<'a> Call<'a> {
    pub fn new(request: &'a Recorded, path: &str) -> Self {
        let decode = |segment| percent_decode_str(segment).decode_utf8_lossy().into_owned();
        Self {
            request,
            segments: path.split('/').skip(1).map(decode).collect(),
            body: request.json(),
        }
    }

    pub fn route(&self) -> (&str, Vec<&str>) {
        (self.request.method.as_str(), self.segments.iter().map(String::as_str).collect())
    }

    pub fn parameter(&self, name: &str) -> Option<String> {
        let mut pairs = form_urlencoded::parse(self.request.query().as_bytes());
        pairs.find(|(key, _)| key == name).map(|(_, value)| value.into_owned())
    }

    /// The page of `items` that was asked for, with a `Link` to the next, whose number is also
    /// returned. No page holds more than 100.
    pub fn page(
        &self,
        root_url: &str,
        items: Vec<Value>,
        default_size: usize,
    ) -> (Reply, Option<usize>) {
        let number = |name| self.parameter(name)?.parse().ok().filter(|&it: &usize| it > 0);
        let size = number("per_page").unwrap_or(default_size).min(100);
        let page = number("page").unwrap_or(1);
        let next = (page * size < items.len()).then_some(page + 1);
        let mut reply =
            Reply::new(200, items.into_iter().skip((page - 1) * size).take(size).collect());

        let link = |page: usize, relation: &str| {
            let mut url = url::Url::parse(root_url).expect("the fake's address");
            url.set_path(self.request.path());
            let others = form_urlencoded::parse(self.request.query().as_bytes());
            url.query_pairs_mut()
                .extend_pairs(others.filter(|(key, _)| key != "page"))
                .append_pair("page", &page.to_string());
            format!("<{url}>; rel=\"{relation}\"")
        };
        let previous = (page > 1).then(|| link(page - 1, "prev"));
        let links: Vec<_> = previous.into_iter().chain(next.map(|it| link(it, "next"))).collect();
        if !links.is_empty() {
            reply.headers.push(("link", links.join(", ")));
        }
        (reply, next)
    }
}

/// Either way there is a reply; the error only lets a handler refuse with `?`.
pub(super) type Outcome<T = Reply> = Result<T, Reply>;

pub(super) struct Reply {
    status: u16,
    pub body: Value,
    /// Sent in place of the JSON.
    raw: Option<Box<[u8]>>,
    pub headers: Vec<(&'static str, String)>,
}

impl Reply {
    pub fn new(status: u16, body: Value) -> Self {
        Self { status, body, raw: None, headers: Vec::new() }
    }

    pub fn raw(content: Vec<u8>) -> Self {
        Self { raw: Some(content.into()), ..Self::new(200, Value::Null) }
    }

    pub fn message(status: u16, message: &str) -> Self {
        Self::new(status, json!({"message": message}))
    }

    pub fn not_found() -> Self {
        Self::message(404, "Not Found")
    }
}

impl IntoResponse for Reply {
    fn into_response(self) -> Response {
        let status = StatusCode::from_u16(self.status).expect("an HTTP status");
        let body =
            self.raw.map_or_else(|| Json(self.body).into_response(), IntoResponse::into_response);
        (status, AppendHeaders(self.headers), body).into_response()
    }
}

/// An id in a path.
pub(super) fn parse_id(segment: &str) -> Outcome<u64> {
    segment.parse().map_err(|_| Reply::not_found())
}
