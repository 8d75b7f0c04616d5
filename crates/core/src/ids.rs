//! Names of git objects and of the files in them.

use std::{fmt, str::FromStr};

use bstr::{BString, ByteSlice};
use serde::{Deserialize, Serialize};

/// A full object id, SHA-1 or SHA-256, in lower case. It is safe in a URL and on a command line.
#[derive(Clone, Debug, PartialEq, Eq, Hash, Serialize, Deserialize)]
#[serde(try_from = "String")]
pub struct Sha(String);

#[derive(Debug, thiserror::Error)]
#[error("a commit id must be 40 or 64 hexadecimal digits")]
pub struct InvalidSha;

impl Sha {
    pub fn as_str(&self) -> &str {
        &self.0
    }

    pub fn short(&self) -> &str {
        &self.0[..10]
    }

    /// Git writes zeros for the side of a diff on which a file does not exist.
    pub fn is_zero(&self) -> bool {
        self.0.bytes().all(|digit| digit == b'0')
    }
}

impl FromStr for Sha {
    type Err = InvalidSha;

    fn from_str(text: &str) -> Result<Self, InvalidSha> {
        let valid = matches!(text.len(), 40 | 64) && text.bytes().all(|b| b.is_ascii_hexdigit());
        valid.then(|| Self(text.to_ascii_lowercase())).ok_or(InvalidSha)
    }
}

impl TryFrom<String> for Sha {
    type Error = InvalidSha;

    fn try_from(text: String) -> Result<Self, InvalidSha> {
        text.parse()
    }
}

impl fmt::Display for Sha {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(&self.0)
    }
}

/// A path in a git tree, which may hold any byte but NUL.
#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub struct RepoPath(BString);

impl RepoPath {
    pub fn new(bytes: impl Into<Vec<u8>>) -> Self {
        Self(BString::new(bytes.into()))
    }

    pub fn as_bytes(&self) -> &[u8] {
        &self.0
    }

    /// The exact path, if JSON can carry it.
    pub fn as_str(&self) -> Option<&str> {
        self.0.to_str().ok()
    }

    /// A tree can be made to hold `..` or `/etc`, which git's commands would resolve or refuse.
    pub fn is_plain(&self) -> bool {
        !self.0.split_str("/").any(|part| matches!(part, b"" | b"." | b".."))
    }

    pub fn file_name(&self) -> &[u8] {
        self.0.rsplit_str("/").next().unwrap_or_default()
    }
}

/// The exact path where it is UTF-8; otherwise the other bytes are written as `\xNN`.
impl fmt::Display for RepoPath {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self.as_str() {
            Some(exact) => f.write_str(exact),
            None => self.0.escape_bytes().fmt(f),
        }
    }
}

/// So many random bytes, fit for a secret, in hexadecimal.
pub fn random_hex<const BYTES: usize>() -> String {
    let mut bytes = [0; BYTES];
    getrandom::fill(&mut bytes).expect("the system has a source of randomness");
    hex::encode(bytes)
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn only_full_object_ids_parse() {
        assert_eq!("AB".repeat(20).parse::<Sha>().unwrap().as_str(), "ab".repeat(20));
        for wrong in ["", "abc123", "--upload-pack=x", &"g".repeat(40)] {
            assert!(wrong.parse::<Sha>().is_err(), "{wrong}");
        }
    }

    #[test]
    fn a_path_that_is_not_utf8_is_shown_escaped() {
        assert_eq!(RepoPath::new(*b"caf\xe9.py").to_string(), r"caf\xE9.py");
        assert_eq!(RepoPath::new("café \\.py").to_string(), "café \\.py");
    }
}
