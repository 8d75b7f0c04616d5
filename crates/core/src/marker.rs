//! The hidden last line of each of HERMIT's comments, by which a later run knows its own work:
//!
//! ```text
//! <!-- hermit:v1 KIND SUBJECT CONTENT SIGNATURE -->
//! ```
//!
//! The content is JSON, deflated and in base64. A marker means something only in a comment by the
//! bot's own account.

use std::{fmt, io::Read};

use base64::{Engine, prelude::BASE64_STANDARD_NO_PAD as BASE64};
use flate2::{
    Compression,
    read::{DeflateDecoder, DeflateEncoder},
};
use hmac::{Hmac, Mac};
use secrecy::{ExposeSecret, SecretString};
use serde::{Serialize, de::DeserializeOwned};
use sha2::Sha256;

use crate::{Fingerprint, PullId, RequestId, Sha};

const OPENING: &str = "<!-- hermit:v1 ";
const CLOSING: &str = " -->";
const MAX_CONTENT_BYTES: u64 = 4 << 20;
const SIGNATURE_BYTES: usize = 16;

#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Marker {
    pub topic: Topic,
    content: String,
    signature: String,
}

/// What a comment is. It can be read even where the rest of the marker is damaged.
#[derive(Clone, Debug, PartialEq, Eq)]
pub enum Topic {
    /// The one summary, and the commit that it describes.
    Summary(Sha),
    /// The first comment of a finding's thread.
    Finding(Fingerprint),
    /// A word in that thread on what has become of it.
    Notice(Fingerprint),
    Reply(RequestId),
    /// The answer to the person with this id, who may not make requests.
    Refusal(i64),
    /// Word that the pull request has had this many requests, and gets no more.
    Limit(usize),
}

/// Signs and verifies one pull request's markers. The first key signs.
pub struct Seal<'a> {
    pub keys: &'a [SecretString],
    pub pull: &'a PullId,
}

impl Marker {
    /// Only the last line counts: quoted code further up may look like a marker.
    pub fn read(body: &str) -> Option<Self> {
        Self::parse(body.trim_end().lines().next_back()?)
    }

    /// In HERMIT's own comment, to which someone may have added lines.
    pub fn find(body: &str) -> Option<Self> {
        body.lines().rev().find_map(Self::parse)
    }

    fn parse(line: &str) -> Option<Self> {
        let mut words = line.trim_end().strip_prefix(OPENING)?.strip_suffix(CLOSING)?.split(' ');
        let topic = match (words.next()?, words.next()?) {
            ("summary", head) => Topic::Summary(head.parse().ok()?),
            ("finding", id) => Topic::Finding(id.parse().ok()?),
            ("notice", id) => Topic::Notice(id.parse().ok()?),
            ("reply", request) => Topic::Reply(request.parse().ok()?),
            ("refusal", person) => Topic::Refusal(person.parse().ok()?),
            ("limit", number) => Topic::Limit(number.parse().ok()?),
            _ => return None,
        };
        let [content, signature] = [(); 2].map(|()| words.next().unwrap_or_default().to_owned());
        Some(Self { topic, content, signature })
    }

    /// Whether or not the marker verifies.
    pub fn content<T: DeserializeOwned>(&self) -> Option<T> {
        let deflated = BASE64.decode(&self.content).ok()?;
        let mut json = Vec::new();
        DeflateDecoder::new(&deflated[..]).take(MAX_CONTENT_BYTES).read_to_end(&mut json).ok()?;
        serde_json::from_slice(&json).ok()
    }

    pub fn append_to(&self, body: &str) -> String {
        format!("{body}\n\n{self}")
    }
}

/// The version of a comment's last marker, if that is a later release's.
pub fn later_version(body: &str) -> Option<u32> {
    let version = |line: &str| line.strip_prefix("<!-- hermit:v")?.split_once(' ')?.0.parse().ok();
    body.lines().rev().find_map(version).filter(|version| *version > 1)
}

/// A comment as people see it: without its own marker, or any that it quotes.
pub fn strip(body: &str) -> String {
    let lines = body.lines().filter(|line| !(line.contains(OPENING) && line.contains(CLOSING)));
    lines.collect::<Vec<_>>().join("\n").trim().to_owned()
}

impl Seal<'_> {
    pub fn mark(&self, topic: Topic, content: &impl Serialize) -> Marker {
        let json = serde_json::to_vec(content).expect("a marker's content serialises");
        let mut deflated = Vec::new();
        let deflating =
            DeflateEncoder::new(&json[..], Compression::best()).read_to_end(&mut deflated);
        deflating.expect("memory can be read");
        let content = BASE64.encode(deflated);
        let mac = self.mac(&self.keys[0], &topic, &content).finalize().into_bytes();
        Marker { topic, content, signature: hex::encode(&mac[..SIGNATURE_BYTES]) }
    }

    pub fn verifies(&self, marker: &Marker) -> bool {
        let Marker { topic, content, signature } = marker;
        let mut given = [0; SIGNATURE_BYTES];
        let is_whole = hex::decode_to_slice(signature, &mut given).is_ok();
        let signed = |key| self.mac(key, topic, content).verify_truncated_left(&given).is_ok();
        is_whole && self.keys.iter().any(signed)
    }

    fn mac(&self, key: &SecretString, topic: &Topic, content: &str) -> Hmac<Sha256> {
        let (repo, number) = (self.pull.repo.to_lowercase(), self.pull.number);
        Hmac::new_from_slice(key.expose_secret().as_bytes())
            .expect("any key length is valid")
            .chain_update(format!("{OPENING}\0{repo}\0{number}\0{topic}\0{content}"))
    }
}

impl fmt::Display for Topic {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Self::Summary(head) => write!(f, "summary {head}"),
            Self::Finding(id) => write!(f, "finding {id}"),
            Self::Notice(id) => write!(f, "notice {id}"),
            Self::Reply(request) => write!(f, "reply {request}"),
            Self::Refusal(person) => write!(f, "refusal {person}"),
            Self::Limit(number) => write!(f, "limit {number}"),
        }
    }
}

impl fmt::Display for Marker {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "{OPENING}{} {} {}{CLOSING}", self.topic, self.content, self.signature)
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    fn pull(repo: &str, number: u64) -> PullId {
        PullId { repo: repo.into(), project_id: None, installation: None, number }
    }

    #[test]
    fn a_marker_verifies_only_as_it_was_made_where_it_was_made() {
        let (old, new, here) = (["old".into()], ["new".into(), "old".into()], pull("shop/api", 7));
        let seal = Seal { keys: &old, pull: &here };
        let line = seal.mark(Topic::Refusal(42), &[1, 2]).to_string();
        let marker = Marker::read(&format!("Text\r\n\r\n{line}\r\n")).unwrap();
        assert_eq!(marker.content(), Some([1, 2]));

        assert!(Seal { keys: &new, pull: &pull("Shop/API", 7) }.verifies(&marker));
        assert!(!Seal { keys: &new[..1], pull: &here }.verifies(&marker));
        for elsewhere in [pull("shop/api", 8), pull("shop/web", 7)] {
            assert!(!Seal { keys: &old, pull: &elsewhere }.verifies(&marker));
        }
        let content = seal.mark(Topic::Refusal(42), &[1, 3]).content;
        for edited in [
            Marker { content, ..marker.clone() },
            Marker { topic: Topic::Refusal(43), ..marker.clone() },
            Marker { signature: marker.signature[..2].into(), ..marker.clone() },
        ] {
            assert!(!seal.verifies(&edited));
        }
    }

    #[test]
    fn a_damaged_marker_still_says_what_its_comment_is() {
        let marker = Marker::read("<!-- hermit:v1 refusal 42 ?? -->").unwrap();
        assert_eq!((marker.content::<()>(), marker.topic), (None, Topic::Refusal(42)));
    }

    #[test]
    fn a_quoted_marker_is_none_and_is_not_shown() {
        let line = "<!-- hermit:v1 refusal 42 -->";
        assert_eq!(Marker::read(&format!("```\n{line}\n```")), None);
        assert_eq!(strip(&format!("> Said\n> {line}\nWhy?")), "> Said\nWhy?");
    }
}
