//! Decides whether a queued job needs a reviewer, and which change it is about.

use std::{sync::Arc, time::Duration};

use hermit_core::{Request, RequestId, RequestKind, Trigger, Wish};
use hermit_forge::{Heard, Pull, Visit};
use hermit_jobs::{Job, Outcome, State, now};

use super::{ADMISSION_PERIOD, Changes, Driver, Setback, Turn, places::Rank, supersede::MOVED_ON};

/// How far a forge's API may lag behind its deliveries.
const FORGE_LAG: Duration = Duration::from_secs(30);

impl Driver {
    pub(super) async fn admit_in_turn(
        self: &Arc<Self>,
        turn: &Turn,
        changes: &mut Changes,
    ) -> Result<(), Setback> {
        let (job, rank) = (&turn.job, Rank::of(&turn.job));
        super::outage::await_retry(job)?;
        let line = self.admissions.pass(rank, &job.pull.repo, ADMISSION_PERIOD);
        if self.wait(job, changes, line).await.is_err() {
            return Ok(());
        }
        let admission = Box::pin(self.under_lease(&job.pull, rank, self.admit(turn)));
        // A reply that is cut short may land after the next master has looked for it.
        if job.may_be_posting() {
            return admission.await;
        }
        self.stop.run_until_cancelled(admission).await.unwrap_or(Ok(()))
    }

    /// The caller holds the lease.
    async fn admit(self: &Arc<Self>, turn: &Turn) -> Result<(), Setback> {
        let (job, bot) = (&turn.job, &self.parts.bot);
        if let Trigger::Assignment { reviewers, .. } = &job.trigger {
            let own = bot.forge.own_login().await?;
            if !reviewers.iter().any(|login| login.eq_ignore_ascii_case(own)) {
                let reason = "someone else was asked to review".into();
                return self.finish(turn, Outcome::Cancelled(reason)).await;
            }
        }
        let pull = bot.forge.pull(&job.pull).await?;
        let mut titled = Turn { job: job.clone(), revision: turn.revision.clone(), ..*turn };
        titled.job.history.set_title(&pull.title);
        let cancel = |reason: &str| self.finish(&titled, Outcome::Cancelled(reason.into()));
        let stance = self.supersede(&pull).await?;
        let others = Vec::from_iter(stance.jobs.iter().filter(|other| other.id != job.id));
        if let Trigger::Push { head, base_branch, draft } = &job.trigger {
            if let Some(reason) = stance.objection(head, base_branch) {
                // Either this delivery is late or the API is. Waiting takes no reviewer's place.
                self.catch_up(&stance).await?;
                let agrees = (*draft && pull.draft) || (job.is_confirmed && reason == MOVED_ON);
                return match may_lag(turn) && !agrees {
                    true => Err(Setback::NotYet(reason)),
                    false => cancel(reason).await,
                };
            }
            await_quiet(self.policy.quiet, job, &others)?;
        }
        // Each job starts from what the one before it has published.
        let ahead = others.into_iter().find(|other| other.target().is_some());
        let may_share = !job.is_for_a_push() && ahead.is_some_and(is_a_requested_review);
        // A request is heard first, since it may need no reviewer.
        let has_only_to_wait = (job.is_for_a_push() || job.is_confirmed) && !may_share;
        let behind = match ahead.map(|ahead| Setback::Behind(ahead.id.clone())) {
            Some(behind) if has_only_to_wait => return Err(behind),
            behind => behind,
        };

        let rules = match stance.rules {
            Some(rules) => rules,
            None => bot.rules(&pull).await?,
        };
        if let Some(reason) = rules.objection_to_pushes().filter(|_| job.is_for_a_push()) {
            return cancel(reason).await;
        }
        let mut visit = bot.visit_under(rules, &pull).await?;
        match (self.hear(turn, &mut visit).await?, behind) {
            (Heard::Done(reason), _) => cancel(&reason).await,
            (Heard::Work(Wish::Review), _) if may_share => cancel("its review is under way").await,
            (Heard::Work(_), Some(behind)) => Err(behind),
            (Heard::Work(_), None) => {
                let job = Job { is_confirmed: true, ..job.with(self.prepare(&pull, visit).await?) };
                self.parts.store.swap(&job, Some(turn.revision.clone())).await?;
                Ok(())
            }
        }
    }

    async fn hear(self: &Arc<Self>, turn: &Turn, visit: &mut Visit<'_>) -> Result<Heard, Setback> {
        Ok(match &turn.job.trigger {
            Trigger::Push { .. } => visit.hear_push().await?,
            Trigger::Request(request) if visit.is_unclear(request) && may_lag(turn) => {
                return Err(Setback::NotYet("the forge does not list the comment"));
            }
            Trigger::Request(request) => visit.hear(request).await?,
            Trigger::Assignment { delivery, by, .. } => {
                let id = RequestId { kind: RequestKind::Assignment, number: *delivery };
                visit.hear(&Request::new(id, by.clone(), "")).await?
            }
            Trigger::Unheard { .. } => {
                self.take_up(&turn.job.pull, visit.unanswered().await?).await?;
                Heard::Done("each request among its comments has a job of its own".into())
            }
        })
    }

    async fn prepare(&self, pull: &Pull, visit: Visit<'_>) -> Result<State, Setback> {
        let brief = visit.into_brief();
        match hermit_forge::target(&*self.parts.bot.forge, pull.clone(), &brief).await {
            Ok(target)
                if (&target.head, &target.base_branch) == (&pull.head, &pull.base_branch) =>
            {
                Ok(State::Ready(target))
            }
            Ok(_) => Err(Setback::NotYet(MOVED_ON)),
            Err(error) if error.is_final() => {
                let (target, review) = pull.clone().unreviewable(&brief, &error);
                Ok(State::Reported(target, Box::new(review)))
            }
            Err(error) => Err(error.into()),
        }
    }
}

/// By the delivery's age too, or the wait would begin anew with each master.
fn may_lag(turn: &Turn) -> bool {
    let age = Duration::from_secs(now().saturating_sub(turn.job.received_at));
    turn.failing_for < FORGE_LAG && age <= FORGE_LAG
}

/// A push that comes soon after another is likely to be followed by more. Any other starts at once.
fn await_quiet(quiet: Duration, job: &Job, others: &[&Job]) -> Result<(), Setback> {
    let is_close = |other: &&Job| {
        other.is_for_a_push() && other.received_at.abs_diff(job.received_at) <= quiet.as_secs()
    };
    match quiet.saturating_sub(Duration::from_secs(now().saturating_sub(job.received_at))) {
        left if left.is_zero() || !others.iter().any(is_close) => Ok(()),
        left => Err(Setback::Early(left)),
    }
}

/// A push's review would not do for a request: it is stopped if the pull request becomes a draft.
fn is_a_requested_review(job: &Job) -> bool {
    job.target().is_some_and(|it| !it.brief.requests.is_empty() && it.brief.reviews())
}

#[cfg(test)]
mod tests {
    use hermit_core::PullId;
    use hermit_jobs::{JobId, MasterId};

    use super::*;

    #[test]
    fn only_a_push_that_follows_another_closely_waits_for_more() {
        let push = |seconds_ago| {
            let pull =
                PullId { repo: "a/b".into(), project_id: None, installation: None, number: 1 };
            let head = "a".repeat(40).parse().unwrap();
            let push = Trigger::Push { head, base_branch: "main".into(), draft: false };
            let job =
                Job::new(JobId::parse(&"1".repeat(32)).unwrap(), pull, push, MasterId::generate());
            Job { received_at: now() - seconds_ago, ..job }
        };
        let waits = |own, other| await_quiet(Duration::from_secs(60), &push(own), &[&push(other)]);
        assert!(waits(0, 30).is_err());
        assert!(waits(0, 90).is_ok());
        assert!(waits(60, 90).is_ok());
    }
}
