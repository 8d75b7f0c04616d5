//! A job and its states. This is a stored format: see `store::sqlite` and `kubernetes::secret`.
//!
//! ```text
//! Queued → Ready ⇄ Running → Reported → Finished
//!    ↑───────┴────────┴──────────┘ when the pull request moves on
//! ```

use std::{fmt, time::SystemTime};

use hermit_core::{PullId, Review, Target, Trigger, Turnover, random_hex};
use hmac::{Hmac, Mac};
use secrecy::{ExposeSecret, SecretString};
use serde::{Deserialize, Serialize};
use sha2::{Digest, Sha256};
use subtle::ConstantTimeEq;

use crate::{History, Publication, Step};

#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct Job {
    pub id: JobId,
    pub pull: PullId,
    pub trigger: Trigger,
    /// When it was last delivered, in seconds since 1970.
    pub received_at: u64,
    /// Does its next step while it lives. A job that is ready is any master's to take.
    pub master: MasterId,
    /// Reviewers that died on it.
    pub crashes: u32,
    /// That of the latest attempt. It outlives the attempt, so that a repeated report is known.
    pub report_secret: Option<SecretDigest>,
    /// Set once the model was down for it.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub retry: Option<Retry>,
    /// Since its last delivery, the forge has shown its head, or its request was found to need a
    /// reviewer.
    #[serde(default, skip_serializing_if = "std::ops::Not::not")]
    pub is_confirmed: bool,
    pub state: State,
    pub history: History,
}

#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum State {
    /// Stored, and not yet checked against the forge.
    Queued,
    /// Waiting for a reviewer's place.
    Ready(Target),
    Running(Target),
    /// Waiting to be published.
    Reported(Target, Box<Review>),
    Finished(Outcome),
}

#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Outcome {
    Reviewed,
    /// The review was partial, failed, or could not be published.
    Failed(String),
    Cancelled(String),
    /// By an operator. HERMIT does not begin it again by itself.
    Stopped,
}

/// A job's wait for a model server to come back. The times are in seconds since 1970.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct Retry {
    /// When it first failed.
    pub since: u64,
    /// It stays queued until then.
    pub due: u64,
}

impl Job {
    pub fn new(id: JobId, pull: PullId, trigger: Trigger, master: MasterId) -> Self {
        Self {
            history: History::begin(&trigger),
            id,
            pull,
            trigger,
            received_at: now(),
            master,
            crashes: 0,
            report_secret: None,
            retry: None,
            is_confirmed: false,
            state: State::Queued,
        }
    }

    /// The same in another state, with that on its timeline.
    pub fn with(&self, state: State) -> Self {
        let mut job = Self { state, ..self.clone() };
        job.history.follow(&self.state, &job.state);
        job
    }

    pub fn noting(&self, step: Step, detail: &str) -> Self {
        let mut job = self.clone();
        job.history.note(step, detail);
        job
    }

    /// A new job that takes the place, and the history, of an `earlier` one with its id.
    pub fn after(&self, earlier: &Self, why: &str) -> Self {
        Self { history: earlier.history.clone(), ..self.clone() }.noting(Step::Queued, why)
    }

    /// The same, with its latest report marked as published.
    pub fn published(&self, turnover: Turnover) -> Self {
        let mut job = self.clone();
        if let Some(tally) = job.history.tallies.last_mut() {
            let seconds = now().saturating_sub(self.received_at);
            tally.publication = Some(Publication { seconds, turnover });
        }
        job
    }

    pub fn is_finished(&self) -> bool {
        matches!(self.state, State::Finished(_))
    }

    pub fn is_for_a_push(&self) -> bool {
        matches!(self.trigger, Trigger::Push { .. })
    }

    /// Whether its next step may post a comment. A request can get a reply while it is queued.
    pub fn may_be_posting(&self) -> bool {
        match self.state {
            State::Queued => !self.is_for_a_push(),
            _ => matches!(self.state, State::Reported(..)),
        }
    }

    /// Whether a delivery starts it again.
    pub fn can_be_revived(&self) -> bool {
        self.is_finished() && self.state != State::Finished(Outcome::Reviewed)
    }

    pub fn has_report_secret(&self, secret: &str) -> bool {
        self.report_secret.as_ref().is_some_and(|digest| digest.matches(secret))
    }

    /// Names the attempt that is under way, if one is.
    pub fn running_attempt(&self) -> Option<&str> {
        let digest = self.report_secret.as_ref();
        digest.filter(|_| matches!(self.state, State::Running(_))).map(SecretDigest::attempt)
    }

    /// The change that it is working on.
    pub fn target(&self) -> Option<&Target> {
        match &self.state {
            State::Ready(target) | State::Running(target) | State::Reported(target, _) => {
                Some(target)
            }
            State::Queued | State::Finished(_) => None,
        }
    }
}

/// Seconds since 1970.
pub fn now() -> u64 {
    SystemTime::UNIX_EPOCH.elapsed().unwrap_or_default().as_secs()
}

/// The same for every spelling of one pull request.
pub fn pull_key(pull: &PullId) -> String {
    let repo = pull.project_id.map_or_else(|| pull.repo.to_lowercase(), |id| id.to_string());
    format!("{repo}#{}", pull.number)
}

/// 32 hexadecimal digits, so it is safe in a path, a URL and a Kubernetes name.
#[derive(Clone, Debug, PartialEq, Eq, Hash, Serialize, Deserialize)]
pub struct JobId(String);

impl JobId {
    pub fn parse(text: &str) -> Option<Self> {
        (text.len() == 32 && text.bytes().all(|it| it.is_ascii_hexdigit()))
            .then(|| Self(text.to_owned()))
    }

    pub fn as_str(&self) -> &str {
        &self.0
    }
}

impl fmt::Display for JobId {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(&self.0)
    }
}

/// One run of one master.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct MasterId(String);

impl MasterId {
    pub fn generate() -> Self {
        Self(random_hex::<8>())
    }

    pub fn as_str(&self) -> &str {
        &self.0
    }
}

/// Derives job ids, so that all deliveries of one event, to any master, make one job.
pub struct JobKey(pub SecretString);

impl JobKey {
    pub fn id(&self, pull: &PullId, trigger: &Trigger) -> JobId {
        let event = match trigger {
            Trigger::Push { head, base_branch, .. } => format!("push\0{head}\0{base_branch}"),
            // A redelivery after a push is still the same request, so the head plays no part.
            Trigger::Request(request) => format!("request\0{}", request.id),
            Trigger::Assignment { delivery, .. } => format!("assignment\0{delivery}"),
            Trigger::Unheard { delivery } => format!("unheard\0{delivery}"),
        };
        let mac = Hmac::<Sha256>::new_from_slice(self.0.expose_secret().as_bytes());
        let mac = mac
            .expect("any key length is valid")
            .chain_update(format!("{}\0{event}", pull_key(pull)));
        JobId(hex::encode(&mac.finalize().into_bytes()[..16]))
    }
}

/// A report secret's hash. A job never holds the secret itself.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct SecretDigest(String);

impl SecretDigest {
    /// A new secret, and its digest.
    pub fn generate() -> (SecretString, Self) {
        let secret = random_hex::<32>();
        let digest = Self::of(&secret);
        (secret.into(), digest)
    }

    pub fn matches(&self, secret: &str) -> bool {
        Self::of(secret).0.as_bytes().ct_eq(self.0.as_bytes()).into()
    }

    /// Each attempt has a secret of its own, so this tells a job's attempts apart.
    pub(crate) fn attempt(&self) -> &str {
        self.0.get(..6).unwrap_or_default()
    }

    pub(crate) fn of(secret: &str) -> Self {
        Self(hex::encode(Sha256::digest(secret)))
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn an_id_covers_the_pull_request_its_head_its_target_and_the_key() {
        let id = |key: &str, repo: &str, number, digit: &str, branch: &str| {
            let trigger = Trigger::Push {
                head: digit.repeat(40).parse().unwrap(),
                base_branch: branch.into(),
                draft: false,
            };
            JobKey(key.into()).id(
                &PullId { repo: repo.into(), project_id: None, installation: None, number },
                &trigger,
            )
        };
        let plain = id("k", "o/r", 1, "a", "main");
        assert_eq!(plain, id("k", "O/R", 1, "a", "main"));
        for other in [
            id("j", "o/r", 1, "a", "main"),
            id("k", "o/s", 1, "a", "main"),
            id("k", "o/r", 2, "a", "main"),
            id("k", "o/r", 1, "b", "main"),
            id("k", "o/r", 1, "a", "next"),
        ] {
            assert_ne!(plain, other);
        }
    }
}
