//! A client for one JSON API. It sends its token to that API's origin and nowhere else, and never
//! repeats a request that may have created something.

use std::{sync::Arc, time::Duration};

use reqwest::{
    Client, Method, StatusCode,
    header::{AUTHORIZATION, HeaderMap, HeaderValue, LOCATION},
};
use secrecy::{ExposeSecret, SecretString};
use serde::de::DeserializeOwned;
use serde_json::Value;
use tokio::{
    sync::Mutex,
    time::{Instant, sleep, sleep_until},
};
use url::Url;

use crate::{
    Network, SetupError, Unreachable, error_message, read_up_to, response::one_line, retry_after,
};

const SILENCE: Duration = Duration::from_secs(30);
const BODY_BYTES: usize = 64 << 20;
const MAX_PAGES: usize = 1000;
/// Retries and redirects together.
const MAX_REPEATS: u32 = 3;
const FIRST_DELAY: Duration = Duration::from_millis(500);

/// Clones share their connections, and take turns to write.
#[derive(Clone)]
pub struct Api {
    client: Client,
    base: Url,
    token: Option<SecretString>,
    manners: Manners,
    next_write: Arc<Mutex<Instant>>,
}

/// What differs between services.
#[derive(Clone, Copy)]
pub struct Manners {
    /// What stands before the token in `Authorization`.
    pub scheme: &'static str,
    pub accept: &'static str,
    /// The query parameter that sizes a page, and its greatest value.
    pub page_size: (&'static str, &'static str),
    /// How long to wait, if a refusal is a rate limit.
    pub rate_limit: fn(StatusCode, &HeaderMap, &str) -> Option<Duration>,
    /// How long after this answer to a write the next write may be sent.
    pub write_gap: fn(&HeaderMap) -> Duration,
    /// A longer rate limit is the caller's to wait out.
    pub longest_wait: Duration,
    /// Whether a redirect within the server is followed. One to elsewhere never is.
    pub follows_redirects: bool,
}

impl Default for Manners {
    fn default() -> Self {
        Self {
            scheme: "Bearer",
            accept: "application/json",
            page_size: ("per_page", "100"),
            rate_limit: |status, headers, _| {
                let wait = retry_after(headers).unwrap_or(Duration::from_secs(20));
                (status == StatusCode::TOO_MANY_REQUESTS).then_some(wait)
            },
            write_gap: |_| Duration::ZERO,
            longest_wait: Duration::from_secs(90),
            follows_redirects: true,
        }
    }
}

#[derive(Debug, thiserror::Error)]
#[error("{request}: {fault}")]
pub struct Error {
    /// The method and the path.
    pub request: String,
    pub fault: Fault,
}

#[derive(Debug, thiserror::Error)]
pub enum Fault {
    #[error("the server {0} ({detail})", detail = .0.detail)]
    Unreachable(#[from] Unreachable),
    #[error("rate limited for {} s", .0.as_secs())]
    RateLimited(Duration),
    #[error("HTTP {}: {message}", status.as_u16())]
    Refused { status: StatusCode, message: String },
    #[error("redirected elsewhere; configure the address that the server calls its own")]
    Redirected,
    #[error("the answer is not what this API gives ({0}); check the address")]
    Malformed(String),
}

impl Error {
    pub fn status(&self) -> Option<u16> {
        match self.fault {
            Fault::Refused { status, .. } => Some(status.as_u16()),
            _ => None,
        }
    }

    /// Whether the same request might succeed later.
    pub fn is_passing(&self) -> bool {
        match &self.fault {
            Fault::Unreachable(_) | Fault::RateLimited(_) => true,
            Fault::Refused { status, .. } => status.is_server_error(),
            Fault::Redirected | Fault::Malformed(_) => false,
        }
    }
}

/// Whether a request may be sent again when its fate is unknown.
#[derive(Clone, Copy, PartialEq, Eq)]
enum Repeat {
    Safe,
    Never,
}

/// What a request asks for, and how much of it is read.
#[derive(Clone, Copy)]
struct Wanted {
    accept: &'static str,
    bytes: usize,
}

struct Answer {
    status: StatusCode,
    headers: HeaderMap,
    body: Vec<u8>,
}

impl Api {
    pub fn new(
        network: &Network,
        base: Url,
        token: Option<SecretString>,
        manners: Manners,
    ) -> Result<Self, SetupError> {
        let client = network.client(&base, SILENCE)?;
        Ok(Self { client, base, token, manners, next_write: Arc::new(Mutex::new(Instant::now())) })
    }

    pub fn with_token(&self, token: SecretString) -> Self {
        Self { token: Some(token), ..self.clone() }
    }

    /// The address of a resource. Each segment is escaped.
    pub fn url<S: AsRef<str>>(&self, segments: impl IntoIterator<Item = S>) -> Url {
        crate::join(&self.base, segments)
    }

    pub async fn get<T: DeserializeOwned>(&self, url: Url) -> Result<T, Error> {
        self.send(Method::GET, url, None).await
    }

    pub async fn get_with_headers(&self, url: Url) -> Result<(Value, HeaderMap), Error> {
        self.exchange(Method::GET, &url, None).await
    }

    /// Only a POST is not repeated after a server error or a lost answer.
    pub async fn send<T: DeserializeOwned>(
        &self,
        method: Method,
        url: Url,
        body: Option<&Value>,
    ) -> Result<T, Error> {
        Ok(self.exchange(method, &url, body).await?.0)
    }

    /// As [`Self::send`], and not repeated after a server error or a lost answer, whatever the method.
    pub async fn send_once<T: DeserializeOwned>(
        &self,
        method: Method,
        url: Url,
        body: &Value,
    ) -> Result<T, Error> {
        Ok(self.decode(method, &url, Some(body), Repeat::Never).await?.0)
    }

    /// A POST that creates nothing lasting, so it is repeated like a GET and waits for no write.
    pub async fn query<T: DeserializeOwned>(&self, url: Url, body: &Value) -> Result<T, Error> {
        let apart = Self { next_write: Arc::new(Mutex::new(Instant::now())), ..self.clone() };
        Ok(apart.decode(Method::POST, &url, Some(body), Repeat::Safe).await?.0)
    }

    /// One page of a list, and whether another follows.
    pub async fn page<T: DeserializeOwned>(&self, url: Url) -> Result<(T, bool), Error> {
        let (page, headers) = self.exchange(Method::GET, &url, None).await?;
        Ok((page, names_next_page(&headers)))
    }

    /// Every item of a list. Pages are asked for by number, so no address in an answer is followed.
    pub async fn list<T: DeserializeOwned>(&self, url: Url) -> Result<Vec<T>, Error> {
        let mut items = Vec::new();
        for page in 1..=MAX_PAGES {
            let mut url = url.clone();
            let (size_name, size) = self.manners.page_size;
            url.query_pairs_mut()
                .append_pair(size_name, size)
                .append_pair("page", &page.to_string());
            let (batch, headers): (Option<Vec<T>>, _) =
                self.exchange(Method::GET, &url, None).await?;
            let before = items.len();
            items.extend(batch.unwrap_or_default());
            // GitLab filters after paging, so a short page is not the end.
            let more = names_next_page(&headers)
                || (items.len() > before && total_count(&headers) > Some(items.len()));
            if !more {
                return Ok(items);
            }
        }
        Err(failure(&Method::GET, &url, Fault::Malformed(format!("over {MAX_PAGES} pages"))))
    }

    /// The length of a list, by its `X-Total-Count`.
    pub async fn count(&self, url: Url) -> Result<Option<usize>, Error> {
        let (_, headers): (Value, _) = self.exchange(Method::GET, &url, None).await?;
        Ok(total_count(&headers))
    }

    /// A body as it is, cut off after `limit` bytes.
    pub async fn download(
        &self,
        url: Url,
        accept: &'static str,
        limit: usize,
    ) -> Result<Vec<u8>, Error> {
        let answer = self
            .persist(&Method::GET, url.clone(), None, Wanted { accept, bytes: limit }, Repeat::Safe)
            .await;
        let mut body = answer.map_err(|fault| failure(&Method::GET, &url, fault))?.body;
        body.truncate(limit);
        Ok(body)
    }

    async fn exchange<T: DeserializeOwned>(
        &self,
        method: Method,
        url: &Url,
        body: Option<&Value>,
    ) -> Result<(T, HeaderMap), Error> {
        let repeat = if method == Method::POST { Repeat::Never } else { Repeat::Safe };
        self.decode(method, url, body, repeat).await
    }

    async fn decode<T: DeserializeOwned>(
        &self,
        method: Method,
        url: &Url,
        body: Option<&Value>,
        repeat: Repeat,
    ) -> Result<(T, HeaderMap), Error> {
        let fail = |fault| failure(&method, url, fault);
        let wanted = Wanted { accept: self.manners.accept, bytes: BODY_BYTES };
        let answer =
            self.persist(&method, url.clone(), body, wanted, repeat).await.map_err(fail)?;
        let json = if answer.body.is_empty() { b"null" } else { answer.body.as_slice() };
        // The parser's error quotes what it did not expect.
        let value = serde_json::from_slice(json)
            .map_err(|it| fail(Fault::Malformed(one_line(&it.to_string(), self.token.as_ref()))))?;
        Ok((value, answer.headers))
    }

    async fn persist(
        &self,
        method: &Method,
        mut url: Url,
        body: Option<&Value>,
        wanted: Wanted,
        repeat: Repeat,
    ) -> Result<Answer, Fault> {
        let mut repeats = 0;
        loop {
            let fault = match self.once(method, &url, body, wanted).await {
                Ok(answer) if answer.status.is_success() => return Ok(answer),
                Ok(answer) if answer.status.is_redirection() => {
                    url = self.redirect(&url, &answer).ok_or(Fault::Redirected)?;
                    Fault::Redirected
                }
                Ok(answer) => self.refusal(&answer),
                Err(unreachable) => unreachable.into(),
            };
            let backoff = (repeat == Repeat::Safe).then(|| FIRST_DELAY * 2_u32.pow(repeats));
            let wait = match &fault {
                Fault::Redirected => Some(Duration::ZERO),
                Fault::RateLimited(wait) if *wait <= self.manners.longest_wait => Some(*wait),
                Fault::Unreachable(cause) if !cause.lasting => backoff,
                Fault::Refused { status, .. } if status.is_server_error() => backoff,
                _ => None,
            };
            match wait {
                Some(wait) if repeats < MAX_REPEATS => sleep(wait).await,
                _ => return Err(fault),
            }
            repeats += 1;
        }
    }

    async fn once(
        &self,
        method: &Method,
        url: &Url,
        body: Option<&Value>,
        wanted: Wanted,
    ) -> Result<Answer, Unreachable> {
        let mut request =
            self.client.request(method.clone(), url.clone()).header("accept", wanted.accept);
        if let Some(value) = self.authorization() {
            request = request.header(AUTHORIZATION, value);
        }
        if let Some(body) = body {
            request = request.json(body);
        }
        let mut turn = match method == Method::GET {
            true => None,
            false => Some(self.next_write.lock().await),
        };
        if let Some(turn) = &turn {
            sleep_until(**turn).await;
        }
        let response = request.send().await?;
        let (status, headers) = (response.status(), response.headers().clone());
        if let Some(mut turn) = turn.take() {
            *turn = Instant::now() + (self.manners.write_gap)(&headers);
        }
        tracing::debug!("{method} {} gave {status}", url.path());
        Ok(Answer { status, headers, body: read_up_to(response, wanted.bytes).await? })
    }

    fn authorization(&self) -> Option<HeaderValue> {
        let token = self.token.as_ref()?.expose_secret();
        let mut value = HeaderValue::try_from(format!("{} {token}", self.manners.scheme)).ok()?;
        value.set_sensitive(true);
        Some(value)
    }

    fn redirect(&self, from: &Url, answer: &Answer) -> Option<Url> {
        let to = from.join(answer.headers.get(LOCATION)?.to_str().ok()?).ok()?;
        (self.manners.follows_redirects && to.origin() == self.base.origin()).then_some(to)
    }

    /// What the server said, as [`error_message`] gives it.
    pub fn message(&self, body: &[u8]) -> String {
        error_message(body, self.token.as_ref())
    }

    fn refusal(&self, answer: &Answer) -> Fault {
        let message = self.message(&answer.body);
        match (self.manners.rate_limit)(answer.status, &answer.headers, &message) {
            Some(wait) => Fault::RateLimited(wait),
            None => Fault::Refused { status: answer.status, message },
        }
    }
}

fn failure(method: &Method, url: &Url, fault: Fault) -> Error {
    Error { request: format!("{method} {}", url.path()), fault }
}

fn names_next_page(headers: &HeaderMap) -> bool {
    let header = |name| headers.get(name).and_then(|it| it.to_str().ok()).unwrap_or("");
    header("link").contains("rel=\"next\"") || !header("x-next-page").is_empty()
}

fn total_count(headers: &HeaderMap) -> Option<usize> {
    headers.get("x-total-count")?.to_str().ok()?.parse().ok()
}
