//! Webhook deliveries: verified, then parsed once into HERMIT's own terms. No address in a delivery
//! is ever used.

mod github_style;
mod gitlab;
mod outline;
mod probe;
mod subject;

use std::borrow::Cow;

use hermit_core::{Person, Provider, PullId, Request, RequestId, Trigger, Wish, marker::Marker};
use hmac::{Hmac, Mac};
use outline::Outline;
pub use probe::{Arrival, PROBE, ProbeAnswer, Seal, probe};
use reqwest::header::HeaderMap;
use secrecy::{ExposeSecret, SecretString};
use serde::de::DeserializeOwned;
use serde_json::Value;
use sha2::{Digest, Sha256};
pub use subject::Subject;
use subtle::ConstantTimeEq;

/// Anyone can send a delivery that is refused, so a larger one is not parsed.
const STRANGERS_BYTES: usize = 256 << 10;

/// All that a request to the webhook says.
pub struct Letter {
    pub seal: Seal,
    /// Whoever sent it.
    pub subject: Subject,
    /// `None` if the seal is wrong.
    pub delivery: Option<Result<Delivery, Malformed>>,
}

#[derive(Debug, PartialEq, Eq)]
pub enum Delivery {
    Review(PullId, Trigger),
    /// A push and an assignment. GitLab tells of both at once, as when a merge request is opened
    /// with reviewers.
    Both(PullId, Trigger, Trigger),
    /// Nothing to review, but a review under way may have lost its point.
    Recheck(PullId, &'static str),
    Ignored(&'static str),
}

#[derive(Debug, thiserror::Error)]
#[error("{0}")]
pub struct Malformed(String);

pub struct Webhook {
    pub provider: Provider,
    pub secret: SecretString,
    /// Accepted too, while the hooks are given the new one.
    pub previous_secret: Option<SecretString>,
    /// The words that address HERMIT, in lower case.
    pub trigger_tags: Vec<String>,
}

/// What a delivery says, before HERMIT's own rules apply.
enum Event {
    Job(PullId, Trigger),
    Both(PullId, Trigger, Trigger),
    Withdrawn(PullId),
    Comment {
        id: PullId,
        comment: RequestId,
        author: Person,
        text: String,
        by_bot: bool,
        may_be_reply: bool,
    },
    Other(&'static str),
}

const NO_NEW_CODE: Event = Event::Other("the event brings no new code");
const NOT_A_NEW_COMMENT: Event = Event::Other("not a new comment on a pull request");
const UNKNOWN_EVENT: Event = Event::Other("not an event that HERMIT acts on");

impl Webhook {
    /// Parses the body. `seal` is what [`seal`](Self::seal) said of the same request.
    pub fn open(&self, seal: Seal, headers: &HeaderMap, body: &[u8]) -> Letter {
        let json = (seal != Seal::Wrong || body.len() <= STRANGERS_BYTES).then(|| json_in(body));
        let key = header(headers, "idempotency-key");
        let payload = json.as_ref().map(|json| Payload::decode(json, body, key));
        let subject = self.subject(headers, payload.as_ref().and_then(|it| it.as_ref().ok()));
        let authentic = payload.filter(|_| seal != Seal::Wrong);
        Letter { seal, subject, delivery: authentic.map(|payload| self.read(headers, &payload?)) }
    }

    pub fn seal(&self, headers: &HeaderMap, body: &[u8]) -> Seal {
        let fits = |secret| self.is_sealed_with(secret, headers, body);
        if fits(&self.secret) {
            Seal::Current
        } else if self.previous_secret.as_ref().is_some_and(fits) {
            Seal::Previous
        } else {
            Seal::Wrong
        }
    }

    fn is_sealed_with(&self, secret: &SecretString, headers: &HeaderMap, body: &[u8]) -> bool {
        let signed = |signature: &str| {
            hex::decode(signature).is_ok_and(|it| signer(secret, body).verify_slice(&it).is_ok())
        };
        let secret = secret.expose_secret().as_bytes();
        match self.provider {
            Provider::GitHub => {
                header(headers, "x-hub-signature-256").strip_prefix("sha256=").is_some_and(signed)
            }
            Provider::Gitea => signed(header(headers, "x-gitea-signature")),
            Provider::GitLab => {
                headers.get("x-gitlab-token").is_some_and(|it| it.as_bytes().ct_eq(secret).into())
            }
        }
    }

    fn read(&self, headers: &HeaderMap, payload: &Payload) -> Result<Delivery, Malformed> {
        let event = match self.provider {
            Provider::GitHub => github_style::github(header(headers, "x-github-event"), payload)?,
            Provider::Gitea => github_style::gitea(header(headers, "x-gitea-event"), payload)?,
            Provider::GitLab => gitlab::event(header(headers, "x-gitlab-event"), payload)?,
        };
        Ok(match event {
            Event::Job(id, trigger) => Delivery::Review(id, trigger),
            Event::Both(id, push, assignment) => Delivery::Both(id, push, assignment),
            Event::Withdrawn(id) => {
                Delivery::Recheck(id, "the pull request was closed or became a draft")
            }
            Event::Comment { text, by_bot, .. } if by_bot || Marker::read(&text).is_some() => {
                Delivery::Ignored("the comment is from a bot")
            }
            Event::Comment { id, comment, author, text, may_be_reply, .. } => {
                let request = Request::new(comment, author, &text);
                let wishes =
                    |is_reply| Wish::of(&request.text, &self.trigger_tags, is_reply).is_some();
                match wishes(false) || (may_be_reply && wishes(true)) {
                    true => Delivery::Review(id, Trigger::Request(request)),
                    false => Delivery::Ignored("the comment asks nothing of HERMIT"),
                }
            }
            Event::Other(reason) => Delivery::Ignored(reason),
        })
    }
}

fn signer(secret: &SecretString, body: &[u8]) -> Hmac<Sha256> {
    let mac = Hmac::<Sha256>::new_from_slice(secret.expose_secret().as_bytes());
    mac.expect("any key length is valid").chain_update(body)
}

fn header<'a>(headers: &'a HeaderMap, name: &str) -> &'a str {
    headers.get(name).and_then(|value| value.to_str().ok()).unwrap_or_default()
}

/// The body, or its field `payload` if it is a form, which is GitHub's default.
fn json_in(body: &[u8]) -> Cow<'_, [u8]> {
    let form = || url::form_urlencoded::parse(body).find(|(name, _)| name == "payload");
    match (!body.trim_ascii_start().starts_with(b"{")).then(form).flatten() {
        Some((_, json)) => json.into_owned().into_bytes().into(),
        None => body.into(),
    }
}

struct Payload<'a> {
    json: Outline<'a>,
    body: &'a [u8],
    idempotency_key: &'a str,
}

impl<'a> Payload<'a> {
    fn decode(json: &'a [u8], body: &'a [u8], idempotency_key: &'a str) -> Result<Self, Malformed> {
        match serde_json::from_slice(json) {
            Ok(json) => Ok(Self { json, body, idempotency_key }),
            Err(error) if error.is_data() => Err(Malformed("the body is not a JSON object".into())),
            Err(error) => Err(Malformed(format!("the body is not JSON: {error}"))),
        }
    }

    /// The same when an event is sent again. Gitea then makes a new delivery id, so this is of the
    /// body; and of GitLab's key, since two of its events can have one body.
    fn digest(&self) -> u64 {
        let hash = Sha256::new().chain_update(self.body).chain_update(self.idempotency_key);
        let hash = hash.finalize();
        u64::from_be_bytes(std::array::from_fn(|index| hash[index]))
    }

    /// Null where there is nothing.
    fn at(&self, pointer: &str) -> &Value {
        self.json.at(pointer).unwrap_or(&Value::Null)
    }

    fn text(&self, pointer: &str) -> &str {
        self.at(pointer).as_str().unwrap_or_default()
    }

    fn has(&self, pointer: &str) -> bool {
        !self.at(pointer).is_null()
    }

    fn require<T: DeserializeOwned>(&self, pointer: &str) -> Result<T, Malformed> {
        let field = || pointer[1..].replace('/', ".");
        T::deserialize(self.at(pointer))
            .map_err(|_| Malformed(format!("{} is missing or not valid", field())))
    }

    /// A repository's path, which goes into addresses.
    fn repo(&self, pointer: &str) -> Result<String, Malformed> {
        let path: String = self.require(pointer)?;
        let plain =
            |part: &str| !matches!(part, "" | "." | "..") && !part.contains(char::is_control);
        match path.contains('/') && path.split('/').all(plain) {
            true => Ok(path),
            false => Err(Malformed("the repository's path is not valid".into())),
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn githubs_published_signature_verifies() {
        let secret = "It's a Secret to Everybody".into();
        let webhook = Webhook {
            provider: Provider::GitHub,
            secret,
            previous_secret: None,
            trigger_tags: vec![],
        };
        let signature = "sha256=757107ea0eb2509fc211221cce984b8a37570b6d7586c22c46f4379c8b043e17";
        let mut headers = HeaderMap::new();
        headers.insert("x-hub-signature-256", signature.parse().unwrap());
        assert_eq!(webhook.seal(&headers, b"Hello, World!"), Seal::Current);
        assert_eq!(webhook.seal(&headers, b"Hello, World?"), Seal::Wrong);
    }
}
