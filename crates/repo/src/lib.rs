//! A repository read through git objects. Nothing is checked out, so no hook, filter, attribute
//! or symlink in a change can act.
//!
//! Every reading happens in a scratch repository with a fixed configuration, which either fetches
//! the commits or borrows the objects of a local repository.

mod attributes;
mod diff;
mod git;
mod history;
mod layers;
mod left_out;
mod local;
mod objects;
mod oversized;
mod remote;
mod search;
mod snapshot;
mod store;
mod tree;
mod trial;

pub use attributes::Attributes;
pub use diff::{ChangedFile, Entry, EntryKind, MAX_FILE_BYTES};
pub use git::TRUST_VARIABLES;
pub use history::{Commit, History, Origin};
pub use local::{Revisions, is_tracked};
pub use objects::{Blob, BlobId};
pub use oversized::MAX_SEARCHED_BYTES;
pub use remote::Remote;
pub use search::Hit;
pub use tree::Files;
pub use trial::git_version;

use std::{
    fs,
    sync::{Mutex, OnceLock},
};

use crate::{git::Git, store::Store};

pub struct Repository {
    git: Git,
    folder: tempfile::TempDir,
    hash: gix_hash::Kind,
    store: OnceLock<Mutex<Store>>,
    /// Then a blob that it lacks was left out for its size.
    is_fetched: bool,
}

#[derive(Debug, thiserror::Error)]
pub enum Error {
    /// The user named something that is not there.
    #[error("{0}")]
    Usage(String),
    #[error("git could not be started ({0}); install it and put it on PATH")]
    NoGit(std::io::Error),
    #[error("git {command} failed: {message}")]
    Git { command: String, message: String },
    #[error("git could not fetch the change: {hint}")]
    Fetch { hint: &'static str, message: String },
    #[error("git's {0} could not be parsed")]
    Unparsable(&'static str),
    #[error(
        "the repository's objects could not be read or written; check the disk, and run `git fsck`"
    )]
    Objects(#[from] gix_error::Error),
    #[error("a scratch file could not be read or written: {0}")]
    Io(#[from] std::io::Error),
}

impl From<hermit_core::patch::Unparsable> for Error {
    fn from(_: hermit_core::patch::Unparsable) -> Self {
        Self::Unparsable("diff")
    }
}

impl Error {
    fn incomplete() -> Self {
        let missing = "the repository lacks some of the change's content; in a partial clone, \
                       running `git diff BASE...HEAD` once fetches it";
        Self::Usage(missing.into())
    }

    /// The cause without git's own words, which may name hosts and folders.
    pub fn publishable(&self) -> String {
        match self {
            Self::Git { command, .. } => format!("git {command} failed"),
            other => other.to_string(),
        }
    }

    /// All that is known, for the log.
    pub fn detailed(&self) -> String {
        match self {
            Self::Fetch { message, .. } => format!("{self} ({message})"),
            Self::Objects(cause) => format!("{self} ({cause})"),
            other => other.to_string(),
        }
    }
}

impl Repository {
    /// Removed along with this, and so is whatever is put there.
    pub fn scratch_folder(&self) -> &std::path::Path {
        self.folder.path()
    }

    /// Laid out as gitrepository-layout(5) says, which spares a run of `git init`.
    fn scratch(parent: &std::path::Path, object_format: &str) -> Result<Self, Error> {
        let folder = tempfile::Builder::new().prefix("hermit-").tempdir_in(parent)?;
        for name in ["objects/info", "objects/pack", "refs"] {
            fs::create_dir_all(folder.path().join(name))?;
        }
        fs::write(folder.path().join("HEAD"), "ref: refs/heads/main\n")?;
        let config = format!(
            "[core]\nbare = true\nrepositoryFormatVersion = 1\n\
             [extensions]\nobjectFormat = {object_format}\n"
        );
        fs::write(folder.path().join("config"), config)?;
        let hash = object_format.parse().map_err(|_| Error::Unparsable("object format"))?;
        Ok(Self {
            git: Git::isolated(folder.path()),
            folder,
            hash,
            store: OnceLock::new(),
            is_fetched: false,
        })
    }
}
