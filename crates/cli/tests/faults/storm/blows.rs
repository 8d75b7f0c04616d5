//! The faults that are dealt one at a time: kills at each step of a job's life, a token that
//! expires, and storage that is full.

use std::fmt;
use std::time::Duration;

use fastrand::Rng;
use hermit_testkit::forge::{Fault, Recorded};
use hermit_testkit::master::Signal;
use hermit_testkit::model::Task;
use hermit_testkit::wait;
use serde_json::json;
use tokio::time::{Instant, sleep};

use super::mishaps::{is_a_fetch, posts};
use super::people::Bait;
use super::world::Snare;
use super::{Installation, PLACES, World};

/// For how long a victim is looked for. It is shorter than the model may be silent.
const SEARCH: Duration = Duration::from_secs(3);
const SEARCH_PAUSE: Duration = Duration::from_millis(20);
const SIGNS_OF_FULL_STORAGE: [&str; 2] = ["the job store failed", "No space left"];

#[derive(Clone, Copy)]
pub enum Blow {
    KillMaster(Step),
    KillReviewers(Step),
    ExpireTokens,
    FillStorage,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Step {
    Delivery,
    Admission,
    Reply,
    Waiting,
    Start,
    Fetch,
    Review,
    Check,
    Report,
    Threads,
    Summary,
    Status,
}

impl Blow {
    pub fn all() -> Vec<Self> {
        use Step::*;
        let of_both = [Start, Fetch, Review, Report];
        let masters = [Delivery, Admission, Reply, Waiting, Threads, Summary, Status];
        let masters = masters.into_iter().chain(of_both).map(Self::KillMaster);
        let reviewers = of_both.into_iter().chain([Check]).map(Self::KillReviewers);
        masters.chain(reviewers).chain([Self::ExpireTokens, Self::FillStorage]).collect()
    }

    /// What people can do to bring about its moment.
    pub fn bait(self) -> Bait {
        match self {
            Self::KillMaster(Step::Reply) => Bait::Command,
            Self::KillMaster(Step::Waiting) => Bait::Openings(PLACES + 1),
            _ => Bait::Openings(1),
        }
    }

    /// Waits for its moment. Gives the number of victims, which is never 0.
    pub async fn strike(
        self,
        world: &World,
        installation: &impl Installation,
        random: &mut Rng,
    ) -> usize {
        match self {
            Self::KillMaster(step) => {
                let kill = async || installation.kill_masters(step.state()).await;
                at(world, step, random, kill).await
            }
            // It has made no request yet, so it is killed on sight.
            Self::KillReviewers(Step::Start) => kill_a_new_reviewer(world).await,
            Self::KillReviewers(step) => {
                let kill = async || {
                    let reviewers = world.processes("reviewer");
                    reviewers.iter().for_each(|reviewer| reviewer.signal(Signal::KILL));
                    reviewers.len()
                };
                at(world, step, random, kill).await
            }
            Self::ExpireTokens => {
                // In mid-publication, where a refusal could be taken for one of the comment.
                let snare = Snare::default();
                snare_call(world, &snare, Fault::Held(snare.release.clone()), |it| {
                    posts(it, "finding")
                });
                snare.sprung.released().await;
                world.forge.revoke_app_tokens();
                snare.release.release();
                1
            }
            Self::FillStorage => fill_storage(installation).await,
        }
    }
}

/// Holds a job at `step` while `kill` is tried, and takes another if that finds nobody.
async fn at(world: &World, step: Step, random: &mut Rng, kill: impl AsyncFn() -> usize) -> usize {
    let mut victims = 0;
    while victims == 0 {
        let snare = step.snare(world, random);
        snare.sprung.released().await;
        if step == Step::Delivery {
            // It gets to the master at about the moment of the signal.
            snare.release.release();
            sleep(Duration::from_millis(random.u64(1..10))).await;
        }
        let give_up = Instant::now() + SEARCH;
        victims = kill().await;
        while victims == 0 && Instant::now() < give_up {
            sleep(SEARCH_PAUSE).await;
            victims = kill().await;
        }
        snare.release.release();
    }
    victims
}

async fn kill_a_new_reviewer(world: &World) -> usize {
    let older = world.processes("reviewer");
    let new = async || world.processes("reviewer").into_iter().find(|it| !older.contains(it));
    wait::until_some("a new reviewer", new).await.signal(Signal::KILL);
    1
}

/// Until a master has felt it, and another has had to start that way.
async fn fill_storage(installation: &impl Installation) -> usize {
    let complaints = async || {
        let log = installation.log().await;
        SIGNS_OF_FULL_STORAGE.iter().map(|sign| log.matches(sign).count()).sum::<usize>()
    };
    let earlier = complaints().await;
    wait::until("a write to fail", async || {
        // Again each time, since what ends gives back its room.
        installation.set_storage_full(true).await;
        sleep(Duration::from_millis(500)).await;
        complaints().await > earlier
    })
    .await;
    installation.set_storage_full(true).await;
    installation.kill_masters(None).await;
    installation.set_storage_full(false).await;
    1
}

impl Step {
    /// That of a job which is at this step.
    fn state(self) -> Option<&'static str> {
        Some(match self {
            Self::Delivery => return None,
            Self::Admission | Self::Reply => "queued",
            Self::Waiting => "ready",
            Self::Start | Self::Fetch | Self::Review | Self::Check | Self::Report => "running",
            Self::Threads | Self::Summary | Self::Status => "reported",
        })
    }

    fn snare(self, world: &World, random: &mut Rng) -> Snare {
        let snare = Snare::default();
        let held = || Fault::Held(snare.release.clone());
        let call = |suits| snare_call(world, &snare, held(), suits);
        // The write is lost with its sender, has landed, or lands later.
        let fate = random.choice([held(), Fault::HangAfterSaving, Fault::HangThenSaving]).unwrap();
        let write = |suits| snare_call(world, &snare, fate, suits);
        let ask = |task| {
            let snare = snare.clone();
            world.spoil_reply(task, move |reply| {
                snare.sprung.release();
                reply.held_by(&snare.release)
            });
        };
        match self {
            Self::Delivery => world.snare_request("/webhook/", snare.clone()),
            Self::Admission => call(|it| it.path().contains("/compare/")),
            // Only the help names that command. An answer to a question is posted at a later step.
            Self::Reply => {
                write(|it| posts(it, "reply") && it.json().to_string().contains("pause"))
            }
            // Behind reviews that take every place.
            Self::Waiting => (0..PLACES).for_each(|_| ask(Task::Review)),
            Self::Start => call(|it| it.json()["permissions"] == json!({"contents": "read"})),
            Self::Fetch => call(is_a_fetch),
            Self::Review => ask(Task::Review),
            Self::Check => ask(Task::Check),
            Self::Report => world.snare_request("/internal/report/", snare.clone()),
            Self::Threads => write(|it| posts(it, "finding")),
            Self::Summary => write(|it| posts(it, "summary")),
            Self::Status => write(|it| it.path().contains("/statuses/")),
        }
        snare
    }
}

fn snare_call(world: &World, snare: &Snare, fault: Fault, suits: fn(&Recorded) -> bool) {
    let sprung = snare.sprung.clone();
    world.forge.inject(fault, move |request| suits(request).then(|| sprung.release()).is_some());
}

impl fmt::Display for Blow {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Self::KillMaster(step) => write!(f, "Killed: masters, at the step {step:?}"),
            Self::KillReviewers(step) => write!(f, "Killed: reviewers, at the step {step:?}"),
            Self::ExpireTokens => f.write_str("Tokens expired"),
            Self::FillStorage => f.write_str("Storage full"),
        }
    }
}
