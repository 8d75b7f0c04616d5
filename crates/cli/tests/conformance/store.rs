//! What every store must do.

use std::time::Duration;

use futures_util::future::join_all;
use hermit_core::{FileOutcome, FileStatus, PullId, Review, Target, Trigger, Turnover};
use hermit_jobs::{
    Arrival, Fate, Gist, Job, JobKey, Journal, Outcome, State, Store, Watched, update,
};
use tokio::time::timeout;

pub async fn conforms(store: &dyn Store) {
    keeps_and_forgets_jobs(store).await;
    lets_one_of_many_writers_win(store).await;
    lets_one_writer_at_a_time_add_to_the_journal(store).await;
    holds_the_largest_report(store).await;
    leases_a_pull_request_to_one_holder(store).await;
    shows_each_job_once(store).await;
    store.check().await.unwrap();
    remembers_what_was_seen_of_repositories(store).await;
}

pub fn pull(number: u64) -> PullId {
    PullId { repo: "shop/api".into(), project_id: None, installation: None, number }
}

pub fn target() -> Target {
    Target {
        repo: "shop/api".into(),
        head: "a".repeat(40).parse().unwrap(),
        merge_base: "b".repeat(40).parse().unwrap(),
        base_branch: "main".into(),
        title: "Add a mean".into(),
        description: String::new(),
        brief: Box::default(),
    }
}

pub fn job(store: &dyn Store, number: u64) -> Job {
    let trigger =
        Trigger::Push { head: target().head, base_branch: target().base_branch, draft: false };
    let id = JobKey("key".into()).id(&pull(number), &trigger);
    Job::new(id, pull(number), trigger, store.master().clone())
}

pub fn report_on(paths: impl Iterator<Item = String>) -> State {
    let files = paths.map(|path| FileOutcome {
        path,
        status: FileStatus::Reviewed,
        reason: None,
        files: None,
    });
    let review = Review { files: files.collect(), ..target().failed("") };
    State::Reported(target(), Box::new(review))
}

async fn keeps_and_forgets_jobs(store: &dyn Store) {
    let newer = Job { received_at: 200, ..job(store, 1) };
    let older = Job { received_at: 100, ..job(store, 2) };
    assert!(store.swap(&newer, None).await.unwrap());
    assert!(store.swap(&older, None).await.unwrap());
    assert!(!store.swap(&newer, None).await.unwrap(), "a job is created once");
    assert_eq!(store.unfinished().await.unwrap(), [older.id.clone(), newer.id.clone()]);
    assert_eq!(store.of_pull(&pull(1)).await.unwrap(), std::slice::from_ref(&newer));

    let (_, stale) = store.get(&newer.id).await.unwrap().unwrap();
    let finish = |job: &Job| Some(job.with(State::Finished(Outcome::Reviewed)));
    assert!(update(store, &newer.id, finish).await.unwrap());
    assert!(!store.swap(&newer, Some(stale)).await.unwrap(), "a stale writer loses");
    assert_eq!(store.unfinished().await.unwrap(), std::slice::from_ref(&older.id));

    store.forget_finished(200).await.unwrap();
    let (_, last) = store.get(&newer.id).await.unwrap().expect("it is not old enough");
    store.forget_finished(201).await.unwrap();
    assert!(!store.swap(&newer, Some(last)).await.unwrap(), "a forgotten job is not written back");
    assert!(store.get(&newer.id).await.unwrap().is_none());
    assert!(store.get(&older.id).await.unwrap().is_some(), "an unfinished job is never forgotten");
}

/// They all write the same, which is also what is there already.
async fn lets_one_of_many_writers_win(store: &dyn Store) {
    let job = job(store, 3);
    for _ in ["creating", "replacing"] {
        let revision = store.get(&job.id).await.unwrap().map(|(_, revision)| revision);
        let results = join_all((0..20).map(|_| store.swap(&job, revision.clone()))).await;
        assert_eq!(results.into_iter().filter(|won| *won.as_ref().unwrap()).count(), 1);
    }
}

async fn lets_one_writer_at_a_time_add_to_the_journal(store: &dyn Store) {
    assert_eq!(store.journal().await.unwrap(), (Journal::default(), None));
    let mut random = fastrand::Rng::with_seed(1);
    let mut noise = || String::from_iter((0..300).map(|_| random.alphanumeric()));
    // Creating it, then replacing it with as full a one as there can be.
    for lines in [1, 2100] {
        let (mut journal, revision) = store.journal().await.unwrap();
        for number in 0..lines {
            journal.add(Arrival::new(&noise(), &noise(), Some(number), Fate::Ignored, "no news"));
        }
        let results =
            join_all((0..3).map(|_| store.swap_journal(&journal, revision.clone()))).await;
        assert_eq!(results.into_iter().filter(|won| *won.as_ref().unwrap()).count(), 1);
        assert!(store.journal().await.unwrap().0 == journal);
    }
}

/// More than fit on a page of either store.
async fn shows_each_job_once(store: &dyn Store) {
    let finished = |number| {
        let turnover = Turnover { raised: 1, fixed: 2, dismissed: 3, withdrawn: 4 };
        let reported = job(store, number).with(report_on([].into_iter()));
        reported.published(turnover).with(State::Finished(Outcome::Reviewed))
    };
    let jobs = Vec::from_iter((1000..1520).map(finished));
    let results = join_all(jobs.iter().map(|job| store.swap(job, None))).await;
    assert!(results.into_iter().all(|is_stored| is_stored.unwrap()));
    let mut seen = Vec::new();
    store.each(&mut |gist| seen.push(gist)).await.unwrap();
    seen.sort_by_key(|gist| gist.number);
    assert!(seen.drain(..3).map(|gist| gist.number).eq([2, 3, 4]));
    assert!(seen.into_iter().eq(jobs.iter().map(Gist::of)));
}

async fn holds_the_largest_report(store: &dyn Store) {
    let mut random = fastrand::Rng::with_seed(1);
    let paths = (0..20_000).map(|index| {
        format!("services/shop-{}/src/main/java/shop/Order{}.java", index / 50, random.u32(..))
    });
    let job = job(store, 4).with(report_on(paths));
    assert!(store.swap(&job, None).await.unwrap());
    assert!(store.get(&job.id).await.unwrap().unwrap().0 == job);
}

async fn leases_a_pull_request_to_one_holder(store: &dyn Store) {
    let held = store.lease(&pull(1)).await.unwrap();
    drop(store.lease(&pull(2)).await.unwrap());
    assert!(is_leased(store, &pull(1)).await);
    drop(held);
    drop(store.lease(&pull(1)).await.unwrap());
}

pub async fn is_leased(store: &dyn Store, pull: &PullId) -> bool {
    timeout(Duration::from_secs(1), store.lease(pull)).await.is_err()
}

async fn remembers_what_was_seen_of_repositories(store: &dyn Store) {
    let seen = |repo: &str, newest| Watched { repo: repo.into(), newest, ..Watched::default() };
    for watched in [seen("shop/api", 1), seen("shop/web", 2), seen("shop/api", 3)] {
        store.watch(&watched).await.unwrap();
    }
    assert_eq!(store.watched("shop/api").await.unwrap(), Some(seen("shop/api", 3)));
    for _ in ["once", "again"] {
        store.unwatch("shop/api").await.unwrap();
    }
    assert_eq!(store.watched("shop/api").await.unwrap(), None);
    assert_eq!(store.all_watched().await.unwrap(), [seen("shop/web", 2)]);
}
