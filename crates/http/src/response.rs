//! Reading what a server said, or why it said nothing.

use std::{error::Error as _, time::Duration};

use hermit_core::{
    secrets,
    text::{printable, shorten, squeeze},
};
use reqwest::{Response, header::HeaderMap};
use secrecy::SecretString;
use serde_json::Value;

const MESSAGE_CHARS: usize = 400;

/// A request that got no answer, or half of one. It prints without any address, so it may be
/// published; `detail` is for the log.
#[derive(Clone, Debug, thiserror::Error)]
#[error("{symptom}")]
pub struct Unreachable {
    symptom: &'static str,
    pub detail: String,
    /// Trying again at once will not help.
    pub lasting: bool,
    pub timed_out: bool,
    /// There was no connection, so the server has not seen the request.
    pub unsent: bool,
}

impl From<reqwest::Error> for Unreachable {
    fn from(error: reqwest::Error) -> Self {
        let (connecting, timed_out) = (error.is_connect(), error.is_timeout());
        let detail = causes(error);
        let lasting = detail.contains("certificate");
        let symptom = if lasting {
            "has a certificate that is not trusted (check HERMIT_CA_BUNDLE_PATH)"
        } else if connecting {
            "could not be reached"
        } else if timed_out {
            "did not answer in time"
        } else {
            "closed the connection"
        };
        Self { symptom, detail, lasting, timed_out: timed_out && !connecting, unsent: connecting }
    }
}

pub(crate) fn causes(error: reqwest::Error) -> String {
    let error = error.without_url();
    let sources = std::iter::successors(error.source(), |&cause| cause.source());
    sources.fold(error.to_string(), |text, cause| format!("{text}: {cause}"))
}

/// The body, cut off soon after `limit` bytes.
pub async fn read_up_to(mut response: Response, limit: usize) -> Result<Vec<u8>, Unreachable> {
    let mut body = Vec::new();
    while body.len() <= limit
        && let Some(chunk) = response.chunk().await?
    {
        body.extend_from_slice(&chunk);
    }
    Ok(body)
}

pub fn retry_after(headers: &HeaderMap) -> Option<Duration> {
    headers.get("retry-after")?.to_str().ok()?.trim().parse().ok().map(Duration::from_secs)
}

/// An error body as one short line for the log. Some servers repeat the credential in it.
pub fn error_message(body: &[u8], credential: Option<&SecretString>) -> String {
    let json: Value = serde_json::from_slice(body).unwrap_or_default();
    let parts = [&json["message"], &json["error"]["message"], &json["errors"]];
    let text = |part: &Value| part.as_str().map_or_else(|| part.to_string(), str::to_owned);
    let parts: Vec<_> = parts.into_iter().filter(|part| !part.is_null()).map(text).collect();
    let message = match parts.is_empty() {
        true => String::from_utf8_lossy(body).into_owned(),
        false => parts.join(" "),
    };
    one_line(&message, credential)
}

pub(crate) fn one_line(said: &str, credential: Option<&SecretString>) -> String {
    printable(&shorten(&squeeze(&secrets::hide_with(said, credential)), MESSAGE_CHARS))
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn an_echoed_credential_is_hidden() {
        let body = br#"{"message": "access token does not exist\n[sha: s3cret]"}"#;
        let message = error_message(body, Some(&"s3cret".into()));
        assert_eq!(message, "access token does not exist [sha: [hidden]]");
    }
}
