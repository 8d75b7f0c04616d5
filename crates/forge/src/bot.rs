//! HERMIT as a colleague on a pull request, the same for the server and for `hermit review --post`.
//!
//! It keeps nothing of its own. Each visit reads the story so far from the forge, and any step can
//! be repeated, after a crash or a lost answer, without a second comment.

mod publish;
mod record;
mod speaker;
mod threads;
mod visit;

use std::sync::Arc;

use hermit_core::{
    Severity,
    config::{self, Central, Config, Mode, Overlay},
};
use secrecy::SecretString;
pub use speaker::SETTLING;
pub use visit::{Heard, Visit};

use crate::{Error, Forge, Pull, Verdict};

pub struct Bot {
    pub forge: Arc<dyn Forge>,
    pub conduct: Conduct,
}

#[derive(Clone)]
pub struct Conduct {
    /// The first signs. Never empty.
    pub marker_keys: Vec<SecretString>,
    /// The words that call HERMIT, in lower case. Never empty.
    pub tags: Vec<String>,
    /// Otherwise a request takes write access.
    pub anyone_may_request: bool,
    pub max_requests: usize,
    /// Lesser findings get no thread.
    pub inline_from: Severity,
    pub sets_status: bool,
    /// An open finding this grave fails the status.
    pub fail_on: Option<Severity>,
    pub central: Central,
}

/// The settings that hold for a pull request.
pub struct Rules {
    pub config: Config,
    operator: Overlay,
}

impl Rules {
    /// Why no push is reviewed unasked, whatever the pull request holds.
    pub fn objection_to_pushes(&self) -> Option<&'static str> {
        match self.config.mode {
            Mode::Off => Some("its repository's mode is off"),
            Mode::OnRequest => Some("its repository's mode is on-request"),
            Mode::Shadow | Mode::Auto => None,
        }
    }
}

impl Bot {
    pub async fn rules(&self, pull: &Pull) -> Result<Rules, Error> {
        let file = tolerate(config::FILE, self.forge.base_file(pull, config::FILE).await)?;
        let operator = self.conduct.central.for_repo(&pull.id.repo);
        Ok(Rules { config: Config::resolve(&operator, file.flatten().as_deref()), operator })
    }

    async fn set_status(&self, pull: &Pull, verdict: Verdict, text: &str) -> Result<(), Error> {
        if self.conduct.sets_status {
            tolerate("the commit status", self.forge.set_status(pull, verdict, text).await)?;
        }
        Ok(())
    }
}

/// What the forge will never allow must not hold up the rest. What may pass is still an error.
fn tolerate<T>(what: &str, result: Result<T, Error>) -> Result<Option<T>, Error> {
    match result {
        Err(error) if error.is_final() => {
            tracing::warn!("going on without {what}: {error}");
            Ok(None)
        }
        result => result.map(Some),
    }
}
