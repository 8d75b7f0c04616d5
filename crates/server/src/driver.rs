//! Keeps one task on each job until it is finished. A task does the step that the job's stored
//! state calls for, or waits while that is another master's to do. So any master goes on where
//! another stopped.

mod account;
mod admit;
mod attempt;
mod conclude;
mod intake;
mod operate;
mod outage;
mod places;
mod supersede;
mod turns;
mod watch;

use std::{
    collections::{HashMap, hash_map::Entry},
    sync::{Arc, Mutex},
    time::Duration,
};

use hermit_core::PullId;
use hermit_forge::{Bot, SETTLING};
use hermit_jobs::{
    Job, JobId, JobKey, Outcome, Revision, Runner, State, Store, StoreError, now, pull_key,
};
pub(crate) use intake::{Receipt, Submission};
pub(crate) use operate::Order;
use places::{Places, Rank};
use tokio::{
    sync::watch::{Receiver, Sender, channel},
    time::{Instant, sleep},
};
use tokio_util::{sync::CancellationToken, task::TaskTracker};
use tracing::Instrument;
pub use watch::Polling;

use crate::metrics::Metrics;

const SWEEP_INTERVAL: Duration = Duration::from_secs(3600);
/// How long a step may keep failing: time for a forge to come back, or a token to be put right.
const PATIENCE: Duration = Duration::from_secs(6 * 3600);
const FIRST_PAUSE: Duration = Duration::from_millis(500);
const LONGEST_PAUSE: Duration = Duration::from_secs(300);
/// GitHub's limits are by the hour.
const LONGEST_RATE_LIMIT: Duration = Duration::from_secs(3600);
/// Between two looks at the job ahead.
const LONGEST_LOOK_AHEAD: Duration = Duration::from_secs(2);
/// Jobs that may be talking to the forge at once.
const FORGE_TURNS: usize = 16;
/// As many new ones may begin in this time: far more than any model can review, and few enough that
/// a long queue burdens neither the forge nor the taking of deliveries.
const ADMISSION_PERIOD: Duration = Duration::from_millis(500);
/// Time for a new master to find the reviewers that it should adopt, before it starts others.
const SURVEY: Duration = Duration::from_secs(1);

/// The signal that a job's stored state may have changed.
type Changes = Receiver<()>;

pub struct Parts {
    pub bot: Bot,
    pub store: Arc<dyn Store>,
    pub runner: Arc<dyn Runner>,
    pub key: JobKey,
}

pub struct Policy {
    pub max_running: usize,
    pub max_queued: usize,
    pub report_timeout: Duration,
    /// How long a finished job is known, so that a redelivery does nothing.
    pub retention: Duration,
    /// How long a push waits for the next.
    pub quiet: Duration,
    /// Of all reviewers of all masters.
    pub max_model_requests: Option<usize>,
    /// How long a job waits for a model server to come back.
    pub outage_patience: Duration,
    pub polling: Option<Polling>,
}

pub(crate) struct Driver {
    pub metrics: Metrics,
    parts: Parts,
    policy: Policy,
    /// The jobs that have a task.
    driven: Mutex<HashMap<JobId, Sender<()>>>,
    tasks: TaskTracker,
    places: Places,
    model_turns: Places,
    /// The repositories that are having their first look.
    learning: Mutex<std::collections::HashSet<String>>,
    admissions: Places,
    forge_turns: Places,
    stop: CancellationToken,
}

/// Why a step has to be tried again.
#[derive(Debug, thiserror::Error)]
enum Setback {
    #[error(transparent)]
    Forge(#[from] hermit_forge::Error),
    #[error(transparent)]
    Store(#[from] StoreError),
    #[error("{0}")]
    NotYet(&'static str),
    /// These two are waits of a known end, and no failures.
    #[error("another push may follow")]
    Early(Duration),
    #[error("another job of the pull request is under way")]
    Behind(JobId),
}

impl Setback {
    fn rate_limit(&self) -> Option<Duration> {
        let Self::Forge(error) = self else { return None };
        error.rate_limit()
    }
}

/// A job as a step found it.
struct Turn {
    job: Job,
    revision: Revision,
    /// How long this step has been failing.
    failing_for: Duration,
}

impl Driver {
    pub async fn start(
        parts: Parts,
        policy: Policy,
        stop: CancellationToken,
    ) -> Result<Arc<Self>, StoreError> {
        // More reviewers would only use up their time in the line for the model.
        let most_that_can_be_fed = policy.max_model_requests.map_or(usize::MAX, |limit| 2 * limit);
        let driver = Arc::new(Self {
            places: Places::new(policy.max_running.min(most_that_can_be_fed)),
            model_turns: Places::new(0),
            learning: Mutex::default(),
            admissions: Places::new(FORGE_TURNS),
            forge_turns: Places::new(FORGE_TURNS),
            metrics: Metrics::new(),
            driven: Mutex::default(),
            tasks: TaskTracker::new(),
            parts,
            policy,
            stop,
        });
        let unfinished = driver.parts.store.unfinished().await?;
        if driver.parts.runner.outlives_master() && !unfinished.is_empty() {
            let (held_back, store) =
                (driver.places.hold_back_new(), Arc::clone(&driver.parts.store));
            tokio::spawn(async move {
                // It may be the restart of one that crashed, whose pods are still running.
                store.until_roll_called().await;
                sleep(SURVEY).await;
                drop(held_back);
            });
        }
        if !driver.parts.store.leases_outlive_master() {
            driver.let_posts_land(&unfinished).await?;
        }
        unfinished.iter().for_each(|id| driver.wake(id));
        tokio::spawn(Arc::clone(&driver).follow_other_masters());
        tokio::spawn(Arc::clone(&driver).forget_old_jobs());
        tokio::spawn(Arc::clone(&driver).keep_watch());
        Ok(driver)
    }

    /// Keeps everyone off the pull requests on which the last master may have died in mid-post. Its
    /// comment would be doubled if the forge did not list it yet.
    async fn let_posts_land(&self, unfinished: &[JobId]) -> Result<(), StoreError> {
        let (store, mut leases) = (&self.parts.store, HashMap::new());
        for id in unfinished {
            // One that cannot be read is for its own task to report.
            if let Ok(Some((job, _))) = store.get(id).await
                && job.may_be_posting()
                && let Entry::Vacant(slot) = leases.entry(pull_key(&job.pull))
            {
                slot.insert(store.lease(&job.pull).await?);
            }
        }
        tokio::spawn(async move {
            sleep(SETTLING).await;
            drop(leases);
        });
        Ok(())
    }

    /// Waits for the stop and for the steps under way, then leaves its jobs to other masters.
    pub async fn stopped(&self) {
        self.stop.cancelled().await;
        self.tasks.close();
        self.tasks.wait().await;
        self.parts.store.resign().await;
    }

    pub fn unfinished(&self) -> usize {
        self.driven().len()
    }

    pub fn reviewers(&self) -> usize {
        self.places.taken()
    }

    fn driven(&self) -> std::sync::MutexGuard<'_, HashMap<JobId, Sender<()>>> {
        self.driven.lock().expect("no holder panics")
    }

    /// Tells a job's task to look at the store again, or starts one.
    fn wake(self: &Arc<Self>, id: &JobId) {
        let mut driven = self.driven();
        if driven.get(id).is_some_and(|signal| signal.send(()).is_ok()) {
            return;
        }
        let (signal, changes) = channel(());
        driven.insert(id.clone(), signal);
        let span = tracing::error_span!(parent: None, "job", job = %id);
        self.tasks.spawn(Arc::clone(self).drive(id.clone(), changes).instrument(span));
    }

    async fn drive(self: Arc<Self>, id: JobId, mut changes: Changes) {
        let mut failing_since: Option<Instant> = None;
        while !self.stop.is_cancelled() {
            changes.mark_unchanged();
            let failing_for = failing_since.map(|since| since.elapsed()).unwrap_or_default();
            let mut noted = None;
            match self.step(&id, failing_for, &mut changes, &mut noted).await {
                Ok(true) => failing_since = None,
                Ok(false) => {
                    // Under the lock, so that a revival either is seen here or starts a new task.
                    let mut driven = self.driven();
                    if !changes.has_changed().unwrap_or(false) {
                        driven.remove(&id);
                        return;
                    }
                }
                Err(setback) => {
                    let pause = (failing_for / 2).clamp(FIRST_PAUSE, LONGEST_PAUSE);
                    let pause =
                        pause.max(setback.rate_limit().unwrap_or_default().min(LONGEST_RATE_LIMIT));
                    match setback {
                        Setback::NotYet(reason) => tracing::debug!("waiting: {reason}"),
                        _ => tracing::warn!(
                            "{setback}; trying again in {:.1} s",
                            pause.as_secs_f32()
                        ),
                    }
                    self.count(&setback);
                    if matches!(&setback, Setback::Forge(error) if error.is_about_the_token()) {
                        self.parts.bot.forge.forget_tokens();
                    }
                    failing_since.get_or_insert_with(Instant::now);
                    // The store tells of its own note too, which is no reason to try at once.
                    if let Some(job) = noted {
                        if self.wait(&job, &mut changes, sleep(pause)).await.is_err() {
                            failing_since = None;
                        }
                        continue;
                    }
                    tokio::select! {
                        () = sleep(pause) => {}
                        _ = changes.changed() => failing_since = None,
                        () = self.stop.cancelled() => {}
                    }
                }
            }
        }
    }

    /// Does the next step, and says whether there was one. `noted` is the job with a setback newly
    /// on its timeline.
    async fn step(
        self: &Arc<Self>,
        id: &JobId,
        failing_for: Duration,
        changes: &mut Changes,
        noted: &mut Option<Job>,
    ) -> Result<bool, Setback> {
        let found = self.parts.store.get(id).await?;
        self.metrics.saw(id, found.as_ref().map(|(job, _)| job));
        let Some((job, revision)) = found else { return Ok(false) };
        let turn = Turn { job, revision, failing_for };
        let (job, store) = (&turn.job, &*self.parts.store);
        let is_own = job.master == *store.master();
        let is_anyones = matches!(job.state, State::Ready(_) | State::Finished(_));
        if !is_own
            && !is_anyones
            && self.wait(job, changes, store.until_gone(&job.master)).await.is_err()
        {
            return Ok(true);
        }
        // Boxed, or each queued job would hold room for the largest of them.
        let result = match &job.state {
            State::Finished(_) => return Ok(false),
            State::Ready(target) => Box::pin(self.attempt(&turn, target, changes)).await,
            State::Running(_) => Box::pin(self.adopt(&turn, changes)).await,
            _ if !is_own => Box::pin(self.claim(job.clone(), &turn)).await.map(drop),
            State::Queued => self.admit_in_turn(&turn, changes).await,
            State::Reported(..) => {
                let conclusion = self.conclude(id, &job.pull);
                Box::pin(self.under_lease(&job.pull, Rank::of(job), conclusion)).await
            }
        };
        if let Err(setback) = &result {
            *noted = self.note(&turn, setback).await;
        }
        let job = noted.as_ref().unwrap_or(job);
        match result {
            Err(Setback::Early(left)) => drop(self.wait(job, changes, sleep(left)).await),
            Err(Setback::Behind(ahead)) => {
                drop(self.wait(job, changes, self.until_over(&ahead)).await)
            }
            Err(Setback::Forge(error)) if failing_for > PATIENCE => {
                tracing::error!("giving up: {error}");
                self.finish(&turn, Outcome::Failed(error.to_string())).await?;
            }
            result => result?,
        }
        Ok(true)
    }

    /// Waits until a job, which may be another master's, has no change in hand.
    async fn until_over(&self, id: &JobId) {
        let mut pause = FIRST_PAUSE / 5;
        loop {
            sleep(pause).await;
            pause = (pause * 2).min(LONGEST_LOOK_AHEAD);
            if let Ok(found) = self.parts.store.get(id).await
                && found.is_none_or(|(job, _)| job.target().is_none())
            {
                return;
            }
        }
    }

    /// Does `work` with the sole right to judge a pull request's jobs and to publish on it.
    async fn under_lease(
        &self,
        pull: &PullId,
        rank: Rank,
        work: impl Future<Output = Result<(), Setback>>,
    ) -> Result<(), Setback> {
        let leased = async {
            let _lease = self.parts.store.lease(pull).await?;
            let _turn = self.forge_turns.take(rank, &pull.repo).await;
            work.await
        };
        tokio::select! {
            biased;
            () = self.parts.store.until_cut_off() => {
                Err(Setback::NotYet("this master is cut off from the others"))
            }
            result = leased => result,
        }
    }

    /// Stores `job` as this master's, unless it has changed since the turn began.
    async fn claim(&self, job: Job, turn: &Turn) -> Result<Option<Job>, Setback> {
        let job = Job { master: self.parts.store.master().clone(), ..job };
        Ok(self.parts.store.swap(&job, Some(turn.revision.clone())).await?.then_some(job))
    }

    /// Does nothing if the job has changed since the turn began.
    async fn finish(&self, turn: &Turn, outcome: Outcome) -> Result<(), Setback> {
        let job = turn.job.with(State::Finished(outcome));
        if self.parts.store.swap(&job, Some(turn.revision.clone())).await? {
            self.account_for_end(job);
        }
        Ok(())
    }

    async fn follow_other_masters(self: Arc<Self>) {
        loop {
            self.wake(&self.parts.store.next_change().await);
        }
    }

    async fn forget_old_jobs(self: Arc<Self>) {
        loop {
            let time = now().saturating_sub(self.policy.retention.as_secs());
            if let Err(error) = self.parts.store.forget_finished(time).await {
                tracing::warn!("{error}");
            }
            sleep(SWEEP_INTERVAL).await;
        }
    }
}
