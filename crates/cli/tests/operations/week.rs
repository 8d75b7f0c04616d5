//! A made-up week of finished jobs, written through the real states so that they are as a master
//! leaves them.

use hermit_core::text::count;
use hermit_core::{
    Brief, FileOutcome, FileStatus, PullId, Purpose, Review, Status, Target, Trigger, Turnover,
    Usage,
};
use hermit_jobs::{Job, JobKey, MasterId, Outcome, State, now};

const REPOS: [&str; 5] = ["shop/api", "shop/web", "billing/ledger", "infra/deploy", "data/etl"];
const TITLES: [&str; 6] = [
    "Retry the payment call when it times out",
    "Move sessions to the new store",
    "Fix the rounding of refunds",
    "Add an export of invoices",
    "Drop the old search index",
    "Cache the tax rates",
];
const SKIPS: [&str; 3] =
    ["the pull request is closed or a draft", "the pull request has moved on", "it is paused"];

/// All within the last six days, and most in working hours.
pub fn jobs(count: u64) -> impl Iterator<Item = Job> {
    let (mut random, end) = (fastrand::Rng::with_seed(7), now() - 1200);
    (1..=count).map(move |number| {
        let time = loop {
            let time = end - random.u64(..6 * 24 * 3600);
            let from_noon = (time / 3600 % 24).abs_diff(13);
            if random.u64(..13) >= from_noon {
                break time;
            }
        };
        job(number, time, &mut random)
    })
}

fn job(number: u64, time: u64, random: &mut fastrand::Rng) -> Job {
    let pull = PullId {
        repo: random.choice(REPOS).unwrap().into(),
        project_id: None,
        installation: None,
        number,
    };
    let target = Target {
        repo: pull.repo.clone(),
        head: format!("{:032x}{:08x}", random.u128(..), random.u32(..)).parse().unwrap(),
        merge_base: "b".repeat(40).parse().unwrap(),
        base_branch: "main".into(),
        title: random.choice(TITLES).unwrap().into(),
        description: String::new(),
        brief: Box::new(Brief { purpose: Purpose::Review, ..Brief::default() }),
    };
    let push =
        Trigger::Push { head: target.head.clone(), base_branch: "main".into(), draft: false };
    let mut job = Job::new(JobKey("key".into()).id(&pull, &push), pull, push, MasterId::generate());
    job.history.set_title(&target.title);
    let (wait, work) = (1 + random.u64(..5).pow(3), 20 + random.u64(..8) * random.u64(..30));
    job = if random.u8(..8) == 0 {
        job.with(State::Finished(Outcome::Cancelled(random.choice(SKIPS).unwrap().into())))
    } else {
        let review = review(&target, random);
        let outcome = match review.status {
            Status::Complete => Outcome::Reviewed,
            _ => Outcome::Failed(review.headline()),
        };
        let [fixed, dismissed, withdrawn] = [2, 6, 20].map(|odds| (random.u8(..odds) == 0).into());
        job.with(State::Ready(target.clone()))
            .with(State::Running(target.clone()))
            .with(State::Reported(target, Box::new(review)))
            .published(Turnover { raised: random.u64(..3), fixed, dismissed, withdrawn })
            .with(State::Finished(outcome))
    };
    job.received_at = time;
    for (event, after) in job.history.events.iter_mut().zip([0, 1, wait, wait + work, wait + work])
    {
        event.at = time + after;
    }
    for tally in &mut job.history.tallies {
        tally.at = time + wait + work;
        let publication = tally.publication.as_mut().unwrap();
        publication.seconds = wait + work;
        if let raised @ 1.. = publication.turnover.raised as usize {
            let found = format!("{}: {raised} major", count(raised, "finding"));
            (tally.open[1], tally.headline) =
                (raised, tally.headline.replace("No findings", &found));
        }
    }
    job
}

fn review(target: &Target, random: &mut fastrand::Rng) -> Review {
    let file = |path: String, status, reason: Option<&str>| FileOutcome {
        files: None,
        path,
        status,
        reason: reason.map(String::from),
    };
    let reviewed = |index| file(format!("src/part_{index}.py"), FileStatus::Reviewed, None);
    let mut files = Vec::from_iter((0..random.u8(1..12)).map(reviewed));
    let (status, failure) = match random.u8(..40) {
        0 => return target.failed("the repository could not be fetched"),
        1 | 2 => (Status::Partial, Some("the time limit was reached")),
        _ => (Status::Complete, None),
    };
    if failure.is_some() {
        files.push(file("src/orders.py".into(), FileStatus::Failed, failure));
        files.push(file("uv.lock".into(), FileStatus::Skipped, Some("lock file")));
    }
    let prompt_tokens = files.len() as u64 * random.u64(2000..9000);
    let usage = Usage {
        requests: 2 * files.len() as u64,
        prompt_tokens,
        cached_tokens: prompt_tokens * random.u64(40..85) / 100,
        completion_tokens: prompt_tokens / 12,
        ..Usage::default()
    };
    let (failure, model) = (failure.map(String::from), Some("coder".into()));
    Review { status, failure, files, model, usage, ..target.failed("") }
}
