//! Where jobs are kept. Every change is a compare-and-swap, so no step relies on being alone.

pub mod sqlite;

use std::{
    collections::HashMap,
    future::pending,
    sync::{Arc, Mutex, Weak},
};

use async_trait::async_trait;
use hermit_core::PullId;

use crate::{Gist, Job, JobId, Journal, MasterId, Watched};

/// The provided methods are right for a store that has one master at a time.
#[async_trait]
pub trait Store: Send + Sync {
    /// The master that opened it.
    fn master(&self) -> &MasterId;

    async fn get(&self, id: &JobId) -> Result<Option<(Job, Revision)>, StoreError>;

    /// Stores a job for good, if what is there is still `expected`; `None` expects nothing there.
    async fn swap(&self, job: &Job, expected: Option<Revision>) -> Result<bool, StoreError>;

    async fn of_pull(&self, pull: &PullId) -> Result<Vec<Job>, StoreError>;

    /// The oldest first.
    async fn unfinished(&self) -> Result<Vec<JobId>, StoreError>;

    /// Shows every job that can be read, in no order, holding only a few at a time.
    async fn each(&self, visit: &mut (dyn FnMut(Gist) + Send)) -> Result<(), StoreError>;

    /// With no revision if it was never written.
    async fn journal(&self) -> Result<(Journal, Option<Revision>), StoreError>;

    /// As [`Self::swap`].
    async fn swap_journal(
        &self,
        journal: &Journal,
        expected: Option<Revision>,
    ) -> Result<bool, StoreError>;

    /// Whether it answers. Cheap enough for every probe.
    async fn check(&self) -> Result<(), StoreError>;

    /// Forgets finished jobs that were received before `time`, in seconds since 1970.
    async fn forget_finished(&self, time: u64) -> Result<(), StoreError>;

    /// Waits for the sole right to publish on a pull request, and to judge its jobs.
    async fn lease(&self, pull: &PullId) -> Result<Lease, StoreError>;

    /// Whether a dead master's leases hold for long enough that its last post can land.
    fn leases_outlive_master(&self) -> bool {
        false
    }

    /// `repo` is in lower case.
    async fn watched(&self, repo: &str) -> Result<Option<Watched>, StoreError>;

    async fn all_watched(&self) -> Result<Vec<Watched>, StoreError>;

    /// Replaces what was seen of its repository.
    async fn watch(&self, watched: &Watched) -> Result<(), StoreError>;

    async fn unwatch(&self, repo: &str) -> Result<(), StoreError>;

    /// Waits for the sole right to look through the watched repositories.
    async fn watch_lease(&self) -> Result<Lease, StoreError> {
        Ok(Box::new(()))
    }

    /// How many masters are alive, this one included.
    fn masters(&self) -> usize {
        1
    }

    /// Waits for a job that another master may have made or changed.
    async fn next_change(&self) -> JobId {
        pending().await
    }

    /// Waits until another master has stopped or died.
    async fn until_gone(&self, _master: &MasterId) {}

    /// Waits until each master that was there at the start has shown that it lives, or is gone.
    async fn until_roll_called(&self) {}

    /// Waits until others might take this master for dead. Its leases are void from then on.
    async fn until_cut_off(&self) {
        pending().await
    }

    /// Lets other masters take this one's jobs without waiting to see that it is gone.
    async fn resign(&self) {}
}

#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Revision(pub(crate) String);

/// Held until it is dropped.
pub type Lease = Box<dyn Send + Sync>;

#[derive(Debug, thiserror::Error)]
pub enum StoreError {
    #[error("the job store failed: {0}")]
    Failed(String),
    #[error("the job is too large for its store")]
    TooLarge,
}

/// Locks within this process, each kept only while it is in use.
#[derive(Default)]
pub(crate) struct Locks(Mutex<HashMap<String, Weak<tokio::sync::Mutex<()>>>>);

impl Locks {
    pub fn named(&self, name: &str) -> Arc<tokio::sync::Mutex<()>> {
        let mut locks = self.0.lock().expect("no holder panics");
        locks.retain(|_, lock| lock.strong_count() > 0);
        let slot = locks.entry(name.to_owned()).or_default();
        let lock = slot.upgrade().unwrap_or_default();
        *slot = Arc::downgrade(&lock);
        lock
    }
}

/// Applies `change` to a job's latest state, and says whether it made a change.
pub async fn update(
    store: &dyn Store,
    id: &JobId,
    change: impl Fn(&Job) -> Option<Job>,
) -> Result<bool, StoreError> {
    while let Some((job, revision)) = store.get(id).await? {
        let Some(changed) = change(&job) else { break };
        if store.swap(&changed, Some(revision)).await? {
            return Ok(true);
        }
    }
    Ok(false)
}
