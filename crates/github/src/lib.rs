//! GitHub's addresses, credentials and rate limits, for github.com and GitHub Enterprise Server.

mod app;
mod key;

use std::time::{Duration, SystemTime};

pub use app::{App, AppError, AppId, Installation, Level, Scope};
pub use key::{AppKey, KeyError};

use hermit_http::{
    Api, Error, Fault, Manners, Network, SetupError, join, retry_after, strip_suffix,
};
use reqwest::{Method, StatusCode, header::HeaderMap};
use secrecy::SecretString;
use serde_json::{Value, json};
use url::Url;

/// Where one GitHub serves its pages and its two APIs.
#[derive(Clone, Debug)]
pub struct Host {
    pub web: Url,
    rest: Url,
    graphql: Url,
}

impl Host {
    /// `url` may be that of the pages or of the REST API.
    pub fn new(url: &Url) -> Self {
        let name = url.host_str().unwrap_or_default();
        let name = name.strip_prefix("api.").unwrap_or(name);
        // GitHub's own hosting serves the API from a host of its own.
        if name == "github.com" || name.ends_with(".ghe.com") {
            let at =
                |prefix| Url::parse(&format!("https://{prefix}{name}")).expect("a host's name");
            let rest = at("api.");
            return Self { web: at(""), graphql: join(&rest, ["graphql"]), rest };
        }
        let web = strip_suffix(url, "/api/v3");
        Self { rest: join(&web, ["api", "v3"]), graphql: join(&web, ["api", "graphql"]), web }
    }

    /// As [`Self::new`], but a `url` with a path is the REST API's root, as a gateway may have it.
    pub fn with_api_at(url: &Url) -> Self {
        match url.path() {
            "/" => Self::new(url),
            _ => Self { rest: strip_suffix(url, ""), ..Self::new(url) },
        }
    }
}

/// How GitHub wants to be spoken to.
pub fn manners() -> Manners {
    Manners { accept: "application/vnd.github+json", rate_limit, write_gap, ..Manners::default() }
}

#[derive(Clone)]
pub struct Client {
    pub host: Host,
    pub api: Api,
}

impl Client {
    pub fn new(
        network: &Network,
        host: Host,
        token: Option<SecretString>,
    ) -> Result<Self, SetupError> {
        Self::with_manners(network, host, token, manners())
    }

    pub fn with_manners(
        network: &Network,
        host: Host,
        token: Option<SecretString>,
        manners: Manners,
    ) -> Result<Self, SetupError> {
        Ok(Self { api: Api::new(network, host.rest.clone(), token, manners)?, host })
    }

    /// The same connections, under another identity.
    pub fn with_token(&self, token: SecretString) -> Self {
        Self { host: self.host.clone(), api: self.api.with_token(token) }
    }

    /// The login of the account behind the token.
    pub async fn own_login(&self) -> Result<String, Error> {
        let login = match self.api.get::<Value>(self.api.url(["user"])).await {
            // `GET /user` is closed to installation tokens, such as that of a workflow.
            Err(error) if error.status() == Some(403) => {
                self.graphql("{viewer{login}}", json!({})).await?["viewer"]["login"].clone()
            }
            user => user?["login"].clone(),
        };
        login.as_str().map(str::to_owned).ok_or_else(|| Error {
            request: "GET /user".into(),
            fault: Fault::Malformed("no login".into()),
        })
    }

    /// The answer's `data`. GraphQL refuses with a 200, so `errors` becomes the status that REST
    /// would have given.
    pub async fn graphql(&self, query: &str, variables: Value) -> Result<Value, Error> {
        let (url, body) = (&self.host.graphql, json!({"query": query, "variables": variables}));
        // A query must not use up a turn at writing.
        let mut answer: Value = match query.starts_with("mutation") {
            true => self.api.send(Method::POST, url.clone(), Some(&body)).await?,
            false => self.api.query(url.clone(), &body).await?,
        };
        let fault = match answer["errors"].get(0) {
            Some(error) => graphql_fault(error, self.api.message(error.to_string().as_bytes())),
            None if answer["data"].is_object() => return Ok(answer["data"].take()),
            None => Fault::Malformed("no data".into()),
        };
        Err(Error { request: format!("POST {}", url.path()), fault })
    }
}

fn graphql_fault(error: &Value, message: String) -> Fault {
    let status = match error["type"].as_str().unwrap_or_default() {
        "RATE_LIMITED" | "RATE_LIMIT" => return Fault::RateLimited(Duration::from_secs(60)),
        "FORBIDDEN" | "INSUFFICIENT_SCOPES" => StatusCode::FORBIDDEN,
        "NOT_FOUND" => StatusCode::NOT_FOUND,
        "INTERNAL" | "SERVICE_UNAVAILABLE" => StatusCode::BAD_GATEWAY,
        // A time-out has no type.
        _ if message.starts_with("Something went wrong") => StatusCode::BAD_GATEWAY,
        _ => StatusCode::UNPROCESSABLE_ENTITY,
    };
    Fault::Refused { status, message }
}

/// GitHub reports a limit as 403, as 429 or, for comments, as 422. It says in one of three ways
/// how long it lasts.
fn rate_limit(status: StatusCode, headers: &HeaderMap, message: &str) -> Option<Duration> {
    let is_too_quick =
        ["\"code\":\"abuse\"", "submitted too quickly"].iter().any(|it| message.contains(it));
    if !matches!((status.as_u16(), is_too_quick), (403 | 429, _) | (422, true)) {
        return None;
    }
    let number = |name| headers.get(name)?.to_str().ok()?.parse::<u64>().ok();
    let until_reset = || {
        let reset =
            number("x-ratelimit-reset").filter(|_| number("x-ratelimit-remaining") == Some(0))?;
        let now = SystemTime::UNIX_EPOCH.elapsed().ok()?.as_secs();
        Some(Duration::from_secs(reset.saturating_sub(now).saturating_add(1)))
    };
    let is_limit =
        status == StatusCode::TOO_MANY_REQUESTS || message.contains("rate limit") || is_too_quick;
    retry_after(headers).or_else(until_reset).or(is_limit.then_some(Duration::from_secs(60)))
}

/// GitHub asks for a second between writes. Enterprise Server has its limits off by default, and
/// then sends no such header.
fn write_gap(headers: &HeaderMap) -> Duration {
    Duration::from_secs(headers.contains_key("x-ratelimit-limit").into())
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn comments_that_come_too_quickly_are_limited_and_not_invalid() {
        let wait =
            |message| rate_limit(StatusCode::UNPROCESSABLE_ENTITY, &HeaderMap::new(), message);
        assert!(
            wait(r#"Validation Failed [{"resource":"PullRequestReview","code":"abuse"}]"#)
                .is_some()
        );
        assert_eq!(wait(r#"Validation Failed ["Line could not be resolved"]"#), None);
    }

    #[test]
    fn a_host_is_known_by_either_address() {
        for (given, rest, graphql) in [
            ("https://ghe.test", "https://ghe.test/api/v3", "https://ghe.test/api/graphql"),
            (
                "https://h.test/gh/api/v3/",
                "https://h.test/gh/api/v3",
                "https://h.test/gh/api/graphql",
            ),
            ("https://github.com", "https://api.github.com/", "https://api.github.com/graphql"),
            ("https://api.o.ghe.com", "https://api.o.ghe.com/", "https://api.o.ghe.com/graphql"),
        ] {
            let host = Host::new(&given.parse().unwrap());
            assert_eq!((host.rest.as_str(), host.graphql.as_str()), (rest, graphql));
        }
    }

    #[test]
    fn a_graphql_error_passes_if_it_is_a_limit_or_the_servers_own() {
        let passes = |error: Value| {
            let message = error["message"].as_str().unwrap_or_default().to_owned();
            Error { request: String::new(), fault: graphql_fault(&error, message) }.is_passing()
        };
        assert!(passes(json!({"type": "RATE_LIMITED", "message": "API rate limit exceeded"})));
        assert!(passes(json!({"message": "Something went wrong while executing your query."})));
        assert!(!passes(json!({"type": "FORBIDDEN", "message": "Resource not accessible"})));
        assert!(!passes(json!({"message": "Field 'x' doesn't exist on type 'Query'"})));
    }

    #[test]
    fn an_api_behind_a_gateway_keeps_its_path() {
        let rest = |url: &str| Host::with_api_at(&url.parse().unwrap()).rest.to_string();
        assert_eq!(rest("https://gateway.test/github/"), "https://gateway.test/github");
        assert_eq!(rest("https://ghe.test"), "https://ghe.test/api/v3");
    }

    #[test]
    fn a_403_is_a_rate_limit_only_when_it_says_so() {
        let wait = |headers: &[(&'static str, &str)], message| {
            let headers = headers.iter().map(|(k, v)| (k.parse().unwrap(), v.parse().unwrap()));
            rate_limit(StatusCode::FORBIDDEN, &headers.collect(), message).map(|it| it.as_secs())
        };
        assert_eq!(wait(&[("x-ratelimit-remaining", "9"), ("x-ratelimit-reset", "1")], "No"), None);
        assert_eq!(
            wait(&[("x-ratelimit-remaining", "0"), ("x-ratelimit-reset", "1")], ""),
            Some(1)
        );
        assert_eq!(wait(&[("retry-after", "7")], ""), Some(7));
        assert_eq!(wait(&[], "You have exceeded a secondary rate limit"), Some(60));
    }
}
