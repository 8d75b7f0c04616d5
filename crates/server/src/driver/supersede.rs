//! Stops work on code that a pull request no longer holds. The forge's current head decides which
//! job is the newer, never the order in which deliveries arrived.

use std::sync::Arc;

use hermit_core::{PullId, Sha, Trigger};
use hermit_forge::{Pull, Rules};
use hermit_jobs::{Job, Outcome, State, update};

use super::{Driver, Setback, places::Rank};

pub(super) const MOVED_ON: &str = "the pull request has moved on";
pub(super) const CLOSED_OR_DRAFT: &str = "the pull request is closed or a draft";

impl Driver {
    /// Looks at a pull request that may have been closed or become a draft. Nothing is lost if this
    /// fails, since a job is judged again before it is published.
    pub fn recheck(self: &Arc<Self>, id: PullId) {
        let driver = Arc::clone(self);
        tokio::spawn(async move {
            let look = async {
                driver.supersede(&driver.parts.bot.forge.pull(&id).await?).await.map(drop)
            };
            let look_if_busy = async {
                match driver.parts.store.of_pull(&id).await?.iter().all(Job::is_finished) {
                    true => Ok(()),
                    false => driver.under_lease(&id, Rank::Requested, look).await,
                }
            };
            if let Err(setback) = look_if_busy.await {
                tracing::warn!("{id} could not be checked: {setback}");
            }
        });
    }

    /// Takes every outdated job of a pull request off its course. The caller holds the lease.
    pub(super) async fn supersede<'a>(
        self: &Arc<Self>,
        pull: &'a Pull,
    ) -> Result<Stance<'a>, Setback> {
        let (store, bot) = (&*self.parts.store, &self.parts.bot);
        let rules = if pull.draft { Some(bot.rules(pull).await?) } else { None };
        let is_skipped_draft =
            rules.as_ref().is_some_and(|it| it.config.skips_drafts() != Some(false));
        let wants_reviews = pull.open && !is_skipped_draft;
        let mut stance = Stance { pull, wants_reviews, rules, jobs: Vec::new() };
        let mut outdated = Vec::new();
        for job in store.of_pull(&pull.id).await? {
            match stance.next_state(&job) {
                Some(state) => outdated.push((job, state)),
                None => stance.jobs.push(job),
            }
        }
        if outdated.iter().any(|(job, _)| !job.is_finished()) {
            self.catch_up(&stance).await?;
        }
        for (job, state) in &outdated {
            let next = job.with(state.clone());
            if update(store, &job.id, |job| Some(job.with(stance.next_state(job)?))).await?
                && !job.is_finished()
            {
                let _span = tracing::error_span!(parent: None, "job", job = %job.id).entered();
                tracing::info!("stopped: {} is no longer as it was", pull.id);
                self.wake(&job.id);
                if next.is_finished() {
                    self.account_for_end(next.clone());
                }
            }
            stance.jobs.push(next);
        }
        Ok(stance)
    }

    /// Makes sure that the current head gets its review, even if its own delivery was lost.
    pub(super) async fn catch_up(self: &Arc<Self>, stance: &Stance<'_>) -> Result<(), Setback> {
        let Pull { id, head, base_branch, draft, .. } = stance.pull.clone();
        let trigger = Trigger::Push { head, base_branch, draft };
        let known = self.parts.store.get(&self.parts.key.id(&id, &trigger)).await?;
        let lacking = known
            .is_none_or(|(job, _)| matches!(job.state, State::Finished(Outcome::Cancelled(_))));
        if lacking && stance.wants_reviews {
            // It takes the place of a job that was accepted, so a full queue must not lose it.
            self.submit_within(usize::MAX, id, trigger).await?;
        }
        Ok(())
    }
}

/// A pull request as it stands now.
pub(super) struct Stance<'a> {
    pull: &'a Pull,
    wants_reviews: bool,
    /// If they had to be read.
    pub rules: Option<Rules>,
    /// All its jobs, as they were left.
    pub jobs: Vec<Job>,
}

impl Stance<'_> {
    /// Why a push of `head` is not to be reviewed now.
    pub fn objection(&self, head: &Sha, base_branch: &str) -> Option<&'static str> {
        if !self.holds(head, base_branch) {
            return Some(MOVED_ON);
        }
        (!self.wants_reviews).then_some(CLOSED_OR_DRAFT)
    }

    fn holds(&self, head: &Sha, base_branch: &str) -> bool {
        self.pull.head == *head && self.pull.base_branch == base_branch
    }

    /// `None` for a job that is still on course.
    fn next_state(&self, job: &Job) -> Option<State> {
        match (&job.trigger, job.target()) {
            // The forge has shown its head and now shows another, so the API is not lagging.
            (Trigger::Push { head, base_branch, .. }, _)
                if job.is_confirmed && !job.is_finished() && !self.holds(head, base_branch) =>
            {
                Some(State::Finished(Outcome::Cancelled(MOVED_ON.into())))
            }
            // Back to the queue, where it is cancelled unless the pull request comes back to it.
            (Trigger::Push { head, base_branch, .. }, Some(_)) => {
                self.objection(head, base_branch).map(|_| State::Queued)
            }
            // If this head is ever pushed again, the summary will be describing another.
            (Trigger::Push { head, base_branch, .. }, None) => {
                (job.state == State::Finished(Outcome::Reviewed) && !self.holds(head, base_branch))
                    .then(|| State::Finished(Outcome::Cancelled(MOVED_ON.into())))
            }
            // A request is about whatever the pull request holds, so it begins again on that.
            (_, Some(target)) => {
                (!self.holds(&target.head, &target.base_branch)).then_some(State::Queued)
            }
            (_, None) => None,
        }
    }
}
