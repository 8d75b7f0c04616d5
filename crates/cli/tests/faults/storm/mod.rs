//! The fault run. People work on many pull requests while everything around HERMIT fails. Then the
//! faults cease, and an oracle judges what is on the forge and what was left behind.
//!
//! The seed fixes the choices, and not the timing. Each fault waits for its moment, so every one
//! strikes however slow the machine is.

mod blows;
pub mod local;
mod mishaps;
mod oracle;
mod people;
mod world;

use std::cell::Cell;
use std::collections::BTreeMap;
use std::time::{Duration, Instant};

use blows::Blow;
use fastrand::Rng;
use hermit_jobs::Job;
use hermit_testkit::wait;
use mishaps::Mishap;
use people::{Bait, People};
use tokio::time::sleep;
pub use world::World;

/// Each kind of blow is dealt once in this many deliveries, and each mishap once in this many.
const DELIVERIES_PER_BLOWS: usize = 200;
const DELIVERIES_PER_MISHAPS: usize = 60;
/// How many reviewers an installation runs at once.
pub const PLACES: usize = 3;
/// People wait while so many jobs do, or most pushes would only replace each other.
const MOST_READY: usize = 4;
const PACE: Duration = Duration::from_millis(150);
/// Another fault may have taken the bait.
const BAIT_PATIENCE: Duration = Duration::from_secs(5);

#[derive(Clone, Copy)]
pub struct Plan {
    /// At least this many, duplicates included.
    pub deliveries: usize,
    pub seed: u64,
}

/// Masters with their store and their reviewers. A state is named as it is stored, such as `ready`.
pub trait Installation {
    /// That of each unfinished job.
    async fn states(&self) -> Vec<String>;

    async fn finished_jobs(&self) -> Vec<Job>;

    /// Kills with SIGKILL each master that has a job in `state`, or with none any one master. Gives
    /// their number once others have taken their place.
    async fn kill_masters(&self, state: Option<&str>) -> usize;

    async fn set_storage_full(&self, is_full: bool);

    /// Of all masters so far.
    async fn log(&self) -> String;

    /// What should not be there while no job is under way.
    async fn remains(&self) -> Vec<String>;
}

/// How often each thing happened, by a name that is printed.
#[derive(Default)]
struct Counts(BTreeMap<String, usize>);

impl Counts {
    fn add(&mut self, name: impl ToString, times: usize) {
        *self.0.entry(name.to_string()).or_default() += times;
    }
}

/// Prints what happened, and panics if a promise was broken.
pub async fn run(world: &World, installation: &impl Installation, plan: Plan) {
    let (began, mut random) = (Instant::now(), Rng::with_seed(plan.seed));
    let mut people = People::start(world, random.fork()).await;
    let mut counts = Counts::default();

    rage(world, installation, &mut people, plan, random, &mut counts).await;
    people.fall_silent(&mut counts).await;
    let stormy = began.elapsed().as_secs();
    let mut breaches = oracle::judge(world, installation, &people, &mut counts).await;
    if breaches.is_empty() {
        breaches = oracle::judge_recovery(world, installation, &mut people, &mut counts).await;
    }

    println!("Seed {}: {stormy} s of faults, {} s in all\n", plan.seed, began.elapsed().as_secs());
    println!("| What | Times |\n|---|---|");
    counts.0.iter().for_each(|(name, times)| println!("| {name} | {times} |"));
    assert!(breaches.is_empty(), "seed {}:\n{}", plan.seed, breaches.join("\n"));
}

async fn rage(
    world: &World,
    installation: &impl Installation,
    people: &mut People<'_>,
    plan: Plan,
    mut random: Rng,
    counts: &mut Counts,
) {
    let blows = deal(&Blow::all(), plan.deliveries.div_ceil(DELIVERIES_PER_BLOWS), &mut random);
    let decks = plan.deliveries.div_ceil(DELIVERIES_PER_MISHAPS);
    let mishaps = deal(&Mishap::ALL, decks, &mut random);
    for (round, blow) in blows.iter().enumerate() {
        let share = |total: usize, rounds: usize| total * rounds / blows.len();
        for mishap in &mishaps[share(mishaps.len(), round)..share(mishaps.len(), round + 1)] {
            mishap.arm(world);
        }
        let has_struck = Cell::new(false);
        let strike = async {
            let times = blow.strike(world, installation, &mut random).await;
            counts.add(blow, times);
            has_struck.set(true);
        };
        let work = async {
            people.lay(blow.bait()).await;
            while people.deliveries() < share(plan.deliveries, round + 1) {
                wait::until("reviewers to catch up", async || {
                    sleep(PACE).await;
                    let states = installation.states().await;
                    states.iter().filter(|state| *state == "ready").count() < MOST_READY
                })
                .await;
                people.act().await;
            }
            lure(people, blow.bait(), || has_struck.get()).await;
        };
        tokio::join!(biased; strike, work);
    }
    lure(people, Bait::Openings(2), || world.mishaps_waiting() == 0).await;
    mishaps.iter().for_each(|mishap| counts.add(mishap, 1));
}

/// So many decks of `cards`, each shuffled.
fn deal<T: Clone>(cards: &[T], decks: usize, random: &mut Rng) -> Vec<T> {
    let shuffled = |_| {
        let mut deck = cards.to_vec();
        random.shuffle(&mut deck);
        deck
    };
    (0..decks).flat_map(shuffled).collect()
}

async fn lure(people: &mut People<'_>, bait: Bait, has_struck: impl Fn() -> bool) {
    let mut laid = Instant::now();
    wait::until("a fault to strike", async || {
        if laid.elapsed() > BAIT_PATIENCE && !has_struck() {
            people.lay(bait).await;
            laid = Instant::now();
        }
        has_struck()
    })
    .await;
}
