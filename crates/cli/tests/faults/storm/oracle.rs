//! What must be true once the faults have ceased. It goes by what people did and what the forge
//! holds. The jobs are only asked whether each has ended, and in what way.

use std::collections::HashSet;
use std::time::Duration;

use hermit_jobs::{Job, Outcome, State, Step};
use hermit_testkit::forge::{Comment, Forge, Person};
use hermit_testkit::wait::DEADLINE;
use tokio::time::{Instant, sleep};

use super::people::{Act, Event, Head, People, Pull, REVIEW};
use super::world::finding;
use super::{Counts, Installation, World};

const PAUSE: Duration = Duration::from_millis(250);
const WARNING: &str = "⚠️";
const PROMISE: &str = "tries again by itself";

/// Gives each broken promise.
pub async fn judge(
    world: &World,
    installation: &impl Installation,
    people: &People<'_>,
    counts: &mut Counts,
) -> Vec<String> {
    let Scene { pages, jobs, mut breaches } = Scene::at_rest(world, installation, people).await;
    for (letter, id) in &people.accepted {
        let page = &pages[letter.pull];
        let since = &page.pull.events[letter.event..];
        let job = jobs.iter().find(|job| job.id.as_str() == id);
        let end = job.map_or(Err("its job is lost or unfinished".into()), ending);
        match page.honours(since).and(end) {
            Ok(end) => counts.add(format!("Ended in: {end}"), 1),
            Err(breach) => {
                let (number, act) = (page.pull.number, since[0].act);
                breaches.push(format!(
                    "#{number}, event {} ({act:?}), job {id}: {breach}",
                    letter.event
                ));
            }
        }
    }
    counts.add("Comments", pages.iter().map(|page| page.comments.len()).sum());
    breaches
}

/// A failure may be visible, and must not be lasting: one request mends it.
pub async fn judge_recovery(
    world: &World,
    installation: &impl Installation,
    people: &mut People<'_>,
    counts: &mut Counts,
) -> Vec<String> {
    let pages = Scene::at_rest(world, installation, people).await.pages;
    let failed = Vec::from_iter((0..pages.len()).filter(|index| pages[*index].shows_a_failure()));
    for index in &failed {
        let (_, delivery) = people.say(*index, REVIEW).await;
        delivery.send(&world.balancer_url).await.verdict();
    }
    counts.add("Pull requests: mended by a request afterwards", failed.len());
    let Scene { pages, mut breaches, .. } = Scene::at_rest(world, installation, people).await;
    let still = pages.iter().filter(|page| page.shows_a_failure());
    breaches.extend(still.map(|page| format!("#{}: it fails with no fault", page.pull.number)));
    breaches
}

struct Scene<'a> {
    pages: Vec<Page<'a>>,
    jobs: Vec<Job>,
    /// Those that concern no one delivery.
    breaches: Vec<String>,
}

impl<'a> Scene<'a> {
    /// As it is when no job is under way and nothing remains, or else at the deadline.
    async fn at_rest(
        world: &World,
        installation: &impl Installation,
        people: &'a People<'_>,
    ) -> Self {
        let deadline = Instant::now() + DEADLINE;
        let unrest = async || {
            let states = installation.states().await;
            match states.is_empty() {
                true => installation.remains().await,
                false => vec![format!("jobs that are {states:?}")],
            }
        };
        loop {
            let is_late = Instant::now() > deadline;
            if is_late || unrest().await.is_empty() {
                let (jobs, mut pages) = (installation.finished_jobs().await, Vec::new());
                for pull in &people.pulls {
                    pages.push(Page::read(world, pull).await);
                }
                // A look through the repository can begin a job at any moment.
                let left = unrest().await;
                if is_late || (left.is_empty() && jobs == installation.finished_jobs().await) {
                    let left = left.iter().map(|it| format!("left behind: {it}"));
                    let breaches = left.chain(pages.iter().flat_map(Page::breaches)).collect();
                    return Self { pages, jobs, breaches };
                }
            }
            sleep(PAUSE).await;
        }
    }
}

/// The name of the way in which a job ended, if it is one that is promised.
fn ending(job: &Job) -> Result<&'static str, String> {
    let history = &job.history;
    let times = |step| history.events.iter().filter(|event| event.step == step).count();
    if times(Step::Done) > times(Step::Outdated) + 1 {
        return Err("it was reviewed twice".into());
    }
    let is_published = history.tallies.last().is_some_and(|it| it.publication.is_some());
    let was_done = history.events.last().is_some_and(|it| it.step == Step::Outdated);
    match &job.state {
        State::Finished(Outcome::Reviewed) if is_published => Ok("its review or answer"),
        State::Finished(Outcome::Failed(_)) if is_published => Ok("a visible failure"),
        State::Finished(Outcome::Cancelled(reason)) => match reason.as_str() {
            _ if was_done => Ok("its review or answer"),
            "help was asked for" | "the question has its answer" => Ok("its review or answer"),
            "the pull request has moved on" | "its review is under way" => Ok("another job"),
            "the pull request is closed or a draft" => Ok("a closing"),
            other => Err(format!("it was cancelled, as {other}")),
        },
        other => Err(format!("it ended as {other:?}")),
    }
}

/// A pull request as people find it.
struct Page<'a> {
    pull: &'a Pull,
    /// HERMIT's.
    comments: Vec<Comment>,
    /// Each that any of its commits was given, with the commit, the oldest first.
    statuses: Vec<(&'a str, String)>,
}

impl<'a> Page<'a> {
    async fn read(world: &World, pull: &'a Pull) -> Self {
        let (forge, number) = (&world.forge, pull.number);
        let mut comments =
            [forge.timeline(number).await, forge.inline_comments(number).await].concat();
        comments.retain(|comment| comment.author == Person::Bot);
        let mut statuses = Vec::new();
        for sha in HashSet::<&str>::from_iter(pull.events.iter().map(|it| &*it.head.sha)) {
            statuses.extend(forge.statuses(sha).await.into_iter().map(|it| (sha, it.state)));
        }
        Self { pull, comments, statuses }
    }

    /// With the commit that it describes.
    fn summary(&self) -> Option<(&str, &'a Head)> {
        self.comments.iter().find_map(|comment| {
            let (_, sha) = comment.topic().filter(|(kind, _)| *kind == "summary")?;
            let mut heads = self.pull.events.iter().map(|event| &event.head);
            Some((&*comment.body, heads.find(|head| head.sha == sha)?))
        })
    }

    fn shows_a_failure(&self) -> bool {
        self.summary().is_some_and(|(text, _)| text.contains(WARNING))
    }

    /// Whether it has what the first of these events called for.
    fn honours(&self, since: &[Event]) -> Result<(), String> {
        match since[0].act {
            Act::AskForReply(id) => {
                let subject = format!("c{id}");
                let reply = self.comments.iter().find(|it| it.topic() == Some(("reply", &subject)));
                let is_final = |reply: &&Comment| !reply.body.contains(PROMISE);
                reply.filter(is_final).map(drop).ok_or("it has no reply".into())
            }
            Act::Propose if since.iter().any(|event| event.act == Act::Close) => Ok(()),
            _ => match self.summary() {
                Some((_, head)) if since.iter().any(|it| it.head.sha == head.sha) => Ok(()),
                _ => Err("no summary is of its commit or a later one".into()),
            },
        }
    }

    fn breaches(&self) -> Vec<String> {
        let mut breaches = self.doubles();
        let pending = self.statuses.iter().filter(|(_, state)| state == "pending");
        breaches.extend(pending.map(|(sha, _)| format!("{sha} has a pending status")));
        breaches.extend(self.summary().into_iter().flat_map(|(text, head)| self.gaps(text, head)));
        breaches.iter().map(|breach| format!("#{}: {breach}", self.pull.number)).collect()
    }

    fn doubles(&self) -> Vec<String> {
        let (mut said, mut doubles) = (HashSet::new(), Vec::new());
        for comment in &self.comments {
            let what = match comment.topic() {
                Some(("summary", _)) => "the summary".into(),
                // By its place, in case the same defect is given another fingerprint.
                Some(("finding", _)) => comment.anchor.as_ref().unwrap().path.clone(),
                // A finding may go and come back, so only a repetition counts.
                Some(("notice", subject)) => {
                    let earlier = self.comments.iter().take_while(|it| it.id != comment.id);
                    let last = earlier.filter(|it| it.topic() == comment.topic()).last();
                    let is_repeated = last.is_some_and(|it| it.body == comment.body);
                    doubles
                        .extend(is_repeated.then(|| format!("a notice on {subject} is doubled")));
                    continue;
                }
                other => format!("{other:?}"),
            };
            if !said.insert(what.clone()) {
                doubles.push(format!("the comment for {what} is doubled"));
            }
        }
        doubles
    }

    /// What the summary, which is of `head`, leaves unsaid or undone.
    fn gaps(&self, text: &str, head: &Head) -> Vec<String> {
        let (mut gaps, has_failed) = (Vec::new(), self.shows_a_failure());
        let open = text.split("Closed: ").next().unwrap_or_default();
        for it in head.defects.iter().filter(|_| !has_failed).map(|name| finding(name)) {
            let is_explained =
                self.comments.iter().any(|comment| comment.body.contains(&it.detail));
            if !open.contains(&it.title) || !is_explained {
                gaps.push(format!("a review that looks complete lacks {}:\n{text}", it.path));
            }
        }
        // A closing may stop a publication at any point.
        if self.pull.events.iter().all(|event| event.act != Act::Close) {
            let last = self.statuses.iter().rfind(|(sha, _)| *sha == head.sha).map(|it| &*it.1);
            if last != Some(if has_failed { "error" } else { "success" }) {
                gaps.push(format!("the status {last:?} does not match the summary:\n{text}"));
            }
            gaps.extend(text.contains(PROMISE).then(|| "the summary promises another try".into()));
        }
        gaps
    }
}
