//! People at work on pull requests, and a post that repeats and reorders what the forge tells of it.

use fastrand::Rng;
use hermit_testkit::forge::{
    Answer, Courier, Delivery, Edit, Forge, Kind, Person, Proposal, Source, Topic,
};
use hermit_testkit::repo::Repo;
use tokio::task::JoinSet;

use super::world::faulty_code;
use super::{Counts, World};

/// People work on the latest so many pull requests.
const IN_HAND: usize = 6;
/// So many deliveries are under way, and any may be the next to arrive.
const IN_THE_POST: usize = 4;
pub const REVIEW: &str = "@hermit";
const FULL: &str = "@hermit full";
const HELP: &str = "@hermit help";
const QUESTION: &str = "@hermit why is this needed?";

pub struct People<'a> {
    pub pulls: Vec<Pull>,
    /// The deliveries that got a 2xx and a job, with its id.
    pub accepted: Vec<(Letter, String)>,
    world: &'a World,
    repo: Repo,
    courier: Courier,
    random: Rng,
    in_the_post: Vec<(Letter, Delivery)>,
    sent: Vec<Letter>,
    answers: JoinSet<(Letter, Answer)>,
}

pub struct Pull {
    pub number: u64,
    pub events: Vec<Event>,
    branch: &'static str,
    /// Those that its branch holds, the oldest first.
    commits: Vec<Head>,
    is_open: bool,
}

/// What was done, and what the pull request held afterwards.
pub struct Event {
    pub act: Act,
    pub head: Head,
}

#[derive(Clone)]
pub struct Head {
    pub sha: String,
    /// The names of all in the change.
    pub defects: Vec<String>,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Act {
    /// An opening, a reopening or a push.
    Propose,
    Close,
    AskForReview,
    /// The comment with this id calls for a reply.
    AskForReply(u64),
}

/// What a delivery tells of, by the indices of a pull request and of its event.
#[derive(Clone, Copy, PartialEq, Eq)]
pub struct Letter {
    pub pull: usize,
    pub event: usize,
}

/// Work whose delivery is sent at once.
#[derive(Clone, Copy)]
pub enum Bait {
    Openings(usize),
    Command,
}

impl<'a> People<'a> {
    pub async fn start(world: &'a World, random: Rng) -> Self {
        let (repo, courier) = (Repo::init(), Courier::start(Kind::GitHub).await);
        repo.write("README.md", "A shop.\n").commit("Start");
        world.forge.push(&repo, Source::Origin, "main").await;
        world.forge.add_webhook(&courier.url()).await;
        let (pulls, accepted, in_the_post, sent, answers) = Default::default();
        Self { pulls, accepted, world, repo, courier, random, in_the_post, sent, answers }
    }

    pub fn deliveries(&self) -> usize {
        self.sent.len() + self.in_the_post.len()
    }

    pub async fn lay(&mut self, bait: Bait) {
        for _ in 0..if let Bait::Openings(number) = bait { number } else { 1 } {
            let opening = self.open().await;
            self.send(opening);
        }
        if let Bait::Command = bait {
            let command = self.say(self.pulls.len() - 1, HELP).await;
            self.send(command);
        }
    }

    /// Does one thing, whose delivery comes up to three times, and sooner or later.
    pub async fn act(&mut self) {
        let index = self.random.usize(self.pulls.len().saturating_sub(IN_HAND)..self.pulls.len());
        let Pull { is_open, commits, .. } = &self.pulls[index];
        let mail = match self.random.u8(..100) {
            0..15 => self.open().await,
            15..55 if !is_open => self.edit(index, Edit::Reopen).await,
            15..25 if commits.len() > 1 => self.push_back(index).await,
            15..55 => self.push(index).await,
            55..65 if *is_open => self.edit(index, Edit::Close).await,
            55..75 => self.say(index, REVIEW).await,
            75..82 => self.say(index, FULL).await,
            82..90 => self.say(index, HELP).await,
            _ => self.say(index, QUESTION).await,
        };
        let copies = self.random.choice([1, 1, 1, 2, 2, 3]).unwrap();
        self.in_the_post.extend(std::iter::repeat_n(mail, copies));
        self.send_all_but(IN_THE_POST);
    }

    /// Waits for the answers to all deliveries. As on GitHub, none that was refused is sent again.
    pub async fn fall_silent(&mut self, counts: &mut Counts) {
        self.send_all_but(0);
        for (letter, answer) in std::mem::take(&mut self.answers).join_all().await {
            match answer.json["job_id"].as_str() {
                Some(job) => self.accepted.push((letter, job.to_owned())),
                None if answer.status == 200 => counts.add("Deliveries: closings, with no job", 1),
                None => counts.add(format!("Deliveries: refused with {}", answer.status), 1),
            }
            let act = self.pulls[letter.pull].events[letter.event].act;
            assert!(answer.json["status"] != "ignored" || act == Act::Close, "{answer:?}");
        }
        counts.add("Deliveries", self.sent.len());
        counts.add("Deliveries: accepted", self.accepted.len());
        counts.add("Pull requests", self.pulls.len());
        for (index, letter) in self.sent.iter().enumerate() {
            let before = &self.sent[..index];
            let overtook = |it: &Letter| it.pull == letter.pull && it.event > letter.event;
            counts.add("Deliveries: duplicates", before.contains(letter).into());
            counts.add("Deliveries: out of order", before.iter().any(overtook).into());
        }
    }

    /// Comments on a pull request, and gives the delivery.
    pub async fn say(&mut self, index: usize, text: &str) -> (Letter, Delivery) {
        let id = self.world.forge.comment(self.pulls[index].number, Person::Writer, text).await;
        let wants_review = [REVIEW, FULL].contains(&text);
        let act = if wants_review { Act::AskForReview } else { Act::AskForReply(id) };
        self.note(index, act, Topic::Commented(text.into())).await
    }

    async fn open(&mut self) -> (Letter, Delivery) {
        let (index, forge) = (self.pulls.len(), &self.world.forge);
        let branch = format!("work-{index}").leak();
        let head = self.commit(&Head { sha: "main".into(), defects: Vec::new() });
        let number = forge.propose(&self.repo, &Proposal::from_branch(branch)).await;
        let (events, commits) = (Vec::new(), vec![head]);
        self.pulls.push(Pull { number, events, branch, commits, is_open: true });
        self.note(index, Act::Propose, Topic::Opened).await
    }

    async fn push(&mut self, index: usize) -> (Letter, Delivery) {
        let head = self.commit(&self.pulls[index].head().clone());
        self.pulls[index].commits.push(head);
        self.publish(index).await
    }

    /// A force-push of the commit before, whose job may be at any step or done.
    async fn push_back(&mut self, index: usize) -> (Letter, Delivery) {
        self.pulls[index].commits.pop();
        self.repo.git(&["switch", "--detach", &self.pulls[index].head().sha]);
        self.publish(index).await
    }

    async fn publish(&mut self, index: usize) -> (Letter, Delivery) {
        let pull = &self.pulls[index];
        self.world.forge.push(&self.repo, Source::Origin, pull.branch).await;
        self.note(index, Act::Propose, Topic::Pushed(pull.head().sha.clone())).await
    }

    async fn edit(&mut self, index: usize, edit: Edit) -> (Letter, Delivery) {
        let pull = &mut self.pulls[index];
        self.world.forge.edit(pull.number, edit).await;
        pull.is_open = edit == Edit::Reopen;
        let act = if pull.is_open { Act::Propose } else { Act::Close };
        self.note(index, act, Topic::Edited).await
    }

    /// With one defect or two, which GitHub takes by different routes.
    fn commit(&mut self, parent: &Head) -> Head {
        self.repo.git(&["switch", "--detach", &parent.sha]);
        let mut defects = parent.defects.clone();
        for _ in 0..self.random.usize(1..=2) {
            let name: String = (0..10).map(|_| self.random.lowercase()).collect();
            self.repo.write(format!("{name}.py"), faulty_code(&name));
            defects.push(name);
        }
        Head { sha: self.repo.commit("Share out the total"), defects }
    }

    async fn note(&mut self, index: usize, act: Act, topic: Topic) -> (Letter, Delivery) {
        let (delivery, _) = self.courier.next(0, &topic).await;
        self.courier.forget_history();
        let pull = &mut self.pulls[index];
        pull.events.push(Event { act, head: pull.head().clone() });
        (Letter { pull: index, event: pull.events.len() - 1 }, delivery)
    }

    fn send_all_but(&mut self, kept: usize) {
        while self.in_the_post.len() > kept {
            let mail = self.in_the_post.swap_remove(self.random.usize(..self.in_the_post.len()));
            self.send(mail);
        }
    }

    fn send(&mut self, (letter, delivery): (Letter, Delivery)) {
        let url = self.world.balancer_url.clone();
        self.sent.push(letter);
        self.answers.spawn(async move { (letter, delivery.send(&url).await) });
    }
}

impl Pull {
    pub fn head(&self) -> &Head {
        self.commits.last().expect("a commit from the start")
    }
}
