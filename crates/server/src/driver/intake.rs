//! Stores what deliveries and reviewers bring. Any master takes them, for any job.

use std::sync::Arc;

use hermit_core::{
    PullId, Trigger,
    text::{printable_name, shorten},
};
use hermit_jobs::{Job, JobId, Outcome, REPORTED_WARNINGS, Report, State, Step, StoreError};

use super::Driver;

const AGAIN: &str = "asked for again";

pub enum Submission {
    Accepted(JobId),
    Duplicate(JobId),
    QueueFull,
}

pub enum Receipt {
    Stored,
    Unauthorised,
    Invalid(String),
    Unwanted,
}

impl Driver {
    /// Stores a job, unless the same one is under way or done.
    pub async fn submit(
        self: &Arc<Self>,
        pull: PullId,
        trigger: Trigger,
    ) -> Result<Submission, StoreError> {
        self.submit_within(self.policy.max_queued, pull, trigger).await
    }

    pub(super) async fn submit_within(
        self: &Arc<Self>,
        max_queued: usize,
        pull: PullId,
        trigger: Trigger,
    ) -> Result<Submission, StoreError> {
        let (store, id) = (&self.parts.store, self.parts.key.id(&pull, &trigger));
        let fresh = Job::new(id.clone(), pull, trigger, store.master().clone());
        let mut written_since = false;
        let is_new = loop {
            match store.get(&id).await? {
                // Written again, so that it is not cancelled on what the forge said before this
                // delivery. Anyone else's write does as well.
                Some((job, revision)) if job.state == State::Queued && !written_since => {
                    if store
                        .swap(
                            &Job { master: job.master.clone(), ..fresh.after(&job, AGAIN) },
                            Some(revision),
                        )
                        .await?
                    {
                        break false;
                    }
                }
                Some((job, _)) if !job.can_be_revived() => break false,
                _ if self.unfinished() >= max_queued => {
                    return Ok(Submission::QueueFull);
                }
                found => {
                    let revived = found.as_ref().map(|(job, _)| fresh.after(job, AGAIN));
                    let job = revived.as_ref().unwrap_or(&fresh);
                    if store.swap(job, found.map(|(_, revision)| revision)).await? {
                        break true;
                    }
                }
            }
            written_since = true;
        };
        self.wake(&id);
        if !is_new {
            return Ok(Submission::Duplicate(id));
        }
        tracing::info!(job = %id, "queued a job for {}", fresh.pull);
        Ok(Submission::Accepted(id))
    }

    /// Stores a reviewer's report. A repeat of one that was stored succeeds too.
    pub async fn take_report(
        self: &Arc<Self>,
        id: &JobId,
        secret: &str,
        body: &[u8],
    ) -> Result<Receipt, StoreError> {
        loop {
            let found = self.parts.store.get(id).await?;
            let Some((job, revision)) = found.filter(|(job, _)| job.has_report_secret(secret))
            else {
                return Ok(Receipt::Unauthorised);
            };
            let target = match &job.state {
                State::Running(target) => target,
                State::Reported(..) | State::Finished(Outcome::Reviewed | Outcome::Failed(_)) => {
                    return Ok(Receipt::Stored);
                }
                _ => return Ok(Receipt::Unwanted),
            };
            let Report { review, warnings } = match serde_json::from_slice(body) {
                Ok(report) => report,
                Err(error) => return Ok(Receipt::Invalid(format!("not a review: {error}"))),
            };
            if let Some(objection) = target.objection_to(&review) {
                return Ok(Receipt::Invalid(objection.into()));
            }
            let (mut reported, warnings) = (job.clone(), warnings.iter().take(REPORTED_WARNINGS));
            warnings.clone().for_each(|warning| reported.history.note(Step::Warning, warning));
            let reported = reported.with(State::Reported(target.clone(), Box::new(review)));
            if self.parts.store.swap(&reported, Some(revision)).await? {
                self.account_for_report(&reported);
                // A child process writes to this log itself.
                for warning in warnings.filter(|_| self.parts.runner.outlives_master()) {
                    tracing::warn!(job = %id, "from the pod: {}", printable_name(&shorten(warning, 2000)));
                }
                self.wake(id);
                return Ok(Receipt::Stored);
            }
        }
    }
}
