//! What a fake remembers, and the changes to it that both services have.

use std::collections::BTreeMap;

use serde_json::Value;
use tokio::sync::mpsc::UnboundedSender;

use super::Service;
use super::call::{Outcome, Reply, parse_id};
use super::listing::{now, timestamp};
use super::repositories::Repositories;
use crate::forge::{Anchor, Comment, Delivery, Edit, Kind, Person, Proposal, Source, Status};

pub struct State {
    pub kind: Kind,
    pub service: &'static dyn Service,
    /// The forge's root.
    pub url: String,
    pub repositories: Repositories,
    pub pulls: Vec<Pull>,
    pub notes: Vec<Note>,
    pub reviews: Vec<Review>,
    pub webhook_url: Option<String>,
    pub setup: super::setup::Setup,
    pub rejected_positions: Vec<(String, u64)>,
    pub bot_is_app: bool,
    pub bot_may_write: bool,
    pub threads_locked: bool,
    /// Each with its commit.
    pub statuses: Vec<(String, Status)>,
    pub diff_refs_delay: usize,
    pub quick_actions: Vec<String>,
    pub expects_verdicts: bool,
    pub github: super::github::Extras,
    outbox: UnboundedSender<(String, Delivery)>,
    last_id: u64,
}

#[derive(Clone)]
pub struct Pull {
    pub number: u64,
    pub source: Source,
    pub branch: &'static str,
    pub target: &'static str,
    pub title: &'static str,
    pub description: &'static str,
    pub labels: Vec<&'static str>,
    /// Everyone who was asked for a review, once for each time.
    pub reviewers: Vec<Person>,
    pub draft: bool,
    pub open: bool,
    /// Oldest first. A push to the target makes none, so the last one's `start` goes stale.
    pub versions: Vec<Version>,
    /// How many more reads will not be told of the last version.
    pub lagging_reads: usize,
    /// In seconds since 1970.
    pub updated: u64,
}

#[derive(Clone)]
pub struct Version {
    pub merge_base: String,
    /// The target's tip at the time.
    pub start: String,
    pub head: String,
}

impl Pull {
    pub fn version(&self) -> &Version {
        self.versions.last().expect("a version from the start")
    }

    pub fn updated_at(&self) -> String {
        timestamp(self.updated)
    }
}

/// A comment of any kind.
#[derive(Clone)]
pub struct Note {
    pub id: u64,
    pub pull: u64,
    /// The id of the comment that began its thread, which may be gone.
    pub thread: u64,
    pub author: Person,
    pub body: String,
    pub anchor: Option<Anchor>,
    /// The anchor as the service spells it.
    pub position: Value,
    pub review: Option<u64>,
    pub reactions: Vec<(Person, String)>,
    pub resolved: bool,
    /// Written by the service itself.
    pub system: bool,
    /// GitLab's: hidden from guests.
    pub internal: bool,
    pub created: u64,
}

impl Note {
    pub fn new(pull: u64, author: Person, body: &str) -> Self {
        Self {
            id: 0,
            pull,
            thread: 0,
            author,
            body: body.to_owned(),
            anchor: None,
            position: Value::Null,
            review: None,
            reactions: Vec::new(),
            resolved: false,
            system: false,
            internal: false,
            created: now(),
        }
    }

    /// Whether the reaction is new.
    pub fn react(&mut self, person: Person, name: &str) -> bool {
        let reaction = (person, name.to_owned());
        let new = !self.reactions.contains(&reaction);
        self.reactions.extend(new.then_some(reaction));
        new
    }
}

/// Only GitHub has these.
#[derive(Clone)]
pub struct Review {
    pub id: u64,
    pub pull: u64,
    pub author: Person,
    pub body: String,
    pub commit: String,
    pub state: &'static str,
}

impl Review {
    pub fn is_pending(&self) -> bool {
        self.state == "PENDING"
    }
}

/// Each holds what it is about, as it now is.
pub enum Event {
    Opened(Pull),
    Pushed { pull: Pull, old_head: String },
    Edited { pull: Pull, before: Pull, edit: Edit },
    Commented(Note),
    CommentEdited { note: Note, old_body: String },
    CommentDeleted(Note),
    Reviewed(Review),
    ReviewRequested { pull: Pull, by: Person, of: Person },
}

pub fn user_id(person: Person) -> u64 {
    500 + person as u64
}

impl State {
    pub fn new(
        kind: Kind,
        service: &'static dyn Service,
        url: String,
        outbox: UnboundedSender<(String, Delivery)>,
    ) -> Self {
        Self {
            kind,
            service,
            url,
            repositories: Repositories::init(),
            pulls: Vec::new(),
            notes: Vec::new(),
            reviews: Vec::new(),
            webhook_url: None,
            setup: Default::default(),
            rejected_positions: Vec::new(),
            bot_is_app: false,
            bot_may_write: false,
            threads_locked: false,
            statuses: Vec::new(),
            diff_refs_delay: 1,
            quick_actions: Vec::new(),
            expects_verdicts: false,
            github: Default::default(),
            outbox,
            // Real ids have outgrown 32 bits.
            last_id: 5_000_000_000,
        }
    }

    pub fn next_id(&mut self) -> u64 {
        self.last_id += 1;
        self.last_id
    }

    pub fn emit(&self, event: &Event) {
        let Some((name, payload)) = self.service.webhook(self, event) else { return };
        self.setup.deliver(self.kind, name, &payload);
        if let Some(url) = &self.webhook_url {
            // Fails only while the test is ending.
            let _ = self
                .outbox
                .send((url.clone(), Delivery::new(self.kind, name, payload.to_string())));
        }
    }

    /// The number in a path, if there is such a pull request.
    pub fn pull_number(&self, segment: &str) -> Outcome<u64> {
        let number = parse_id(segment)?;
        let exists = self.pulls.iter().any(|pull| pull.number == number);
        exists.then_some(number).ok_or_else(Reply::not_found)
    }

    pub fn pull(&self, number: u64) -> &Pull {
        self.pulls.iter().find(|pull| pull.number == number).expect("a pull request")
    }

    pub fn pull_mut(&mut self, number: u64) -> &mut Pull {
        self.pulls.iter_mut().find(|pull| pull.number == number).expect("a pull request")
    }

    pub fn open(&mut self, proposal: &Proposal) -> u64 {
        let number = 7 + self.pulls.len() as u64;
        self.pulls.push(Pull {
            number,
            source: proposal.source,
            branch: proposal.branch,
            target: "main",
            title: Proposal::TITLE,
            description: proposal.description,
            labels: Vec::new(),
            reviewers: Vec::new(),
            draft: proposal.draft,
            open: true,
            versions: Vec::new(),
            lagging_reads: 0,
            updated: now(),
        });
        self.add_version(number);
        self.emit(&Event::Opened(self.pull(number).clone()));
        number
    }

    pub fn edit(&mut self, number: u64, edit: Edit) {
        let pull = self.pull_mut(number);
        let before = pull.clone();
        pull.touch();
        match edit {
            Edit::Title(title) => pull.title = title,
            Edit::Label(label) => pull.labels.push(label),
            Edit::Unlabel(label) => pull.labels.retain(|other| *other != label),
            Edit::Draft | Edit::Ready => pull.draft = edit == Edit::Draft,
            Edit::Close | Edit::Reopen => pull.open = edit == Edit::Reopen,
            Edit::Retarget(branch) => pull.target = branch,
        }
        if matches!(edit, Edit::Retarget(_) | Edit::Reopen) {
            self.add_version(number);
            // Unlike a push, an edit makes its version before anyone is told of it.
            self.pull_mut(number).lagging_reads = 0;
        }
        self.emit(&Event::Edited { pull: self.pull(number).clone(), before, edit });
    }

    pub fn request_review(&mut self, number: u64, by: Person, of: Person) {
        let pull = self.pull_mut(number);
        pull.reviewers.push(of);
        // Each comes at least a second after the last.
        pull.updated = now().max(pull.updated + 1);
        self.emit(&Event::ReviewRequested { pull: self.pull(number).clone(), by, of });
    }

    pub fn may_push(&self, person: Person) -> bool {
        match person {
            Person::Writer | Person::OtherBot => true,
            Person::Bot => self.bot_may_write,
            Person::Outsider => false,
        }
    }

    /// Brings each open pull request from `source` up to its branch.
    pub fn follow_pushes(&mut self, source: Source) {
        let tips = self.repositories.tips(source);
        for pull in self.pulls.clone() {
            let old_head = pull.version().head.clone();
            if pull.open && pull.source == source && tips[pull.branch] != old_head {
                self.add_version(pull.number);
                if self.kind == Kind::GitLab {
                    let note = Note::new(pull.number, pull.source.owner(), "added 1 commit");
                    self.add_note(Note { system: true, ..note });
                }
                self.emit(&Event::Pushed { pull: self.pull(pull.number).clone(), old_head });
            }
        }
    }

    fn add_version(&mut self, number: u64) {
        let (pull, git) = (self.pull(number), &self.repositories);
        let head = git.mirror(pull.source, pull.branch, &self.service.head_ref(number));
        let start = git.tip(Source::Origin, pull.target);
        let merge_base = git.merge_base(&start, &head).expect("a shared history");
        let delay = self.diff_refs_delay;
        let pull = self.pull_mut(number);
        pull.versions.push(Version { merge_base, start, head });
        pull.lagging_reads = delay;
        pull.touch();
    }

    pub fn note(&self, id: u64) -> Option<&Note> {
        self.notes.iter().find(|note| note.id == id)
    }

    pub fn note_mut(&mut self, id: u64) -> Option<&mut Note> {
        self.notes.iter_mut().find(|note| note.id == id)
    }

    pub fn published_notes(&self, pull: u64) -> impl Iterator<Item = &Note> {
        self.notes.iter().filter(move |note| note.pull == pull && !self.is_draft(note))
    }

    /// The published notes by thread, oldest first. One that nobody answered is a thread of one.
    pub fn threads(&self, pull: u64) -> Vec<Vec<&Note>> {
        let mut threads = BTreeMap::<_, Vec<_>>::new();
        for note in self.published_notes(pull) {
            threads.entry(note.thread).or_default().push(note);
        }
        threads.into_values().collect()
    }

    /// The id of the oldest note that is left of its thread.
    pub fn first_of(&self, note: &Note) -> u64 {
        self.notes.iter().find(|other| other.thread == note.thread).unwrap_or(note).id
    }

    pub fn comment(&self, note: &Note) -> Comment {
        Comment {
            id: note.id,
            author: note.author,
            body: note.body.clone(),
            anchor: note.anchor.clone(),
            thread: note.anchor.is_some().then(|| self.first_of(note)),
            resolved: note.resolved,
        }
    }

    fn is_draft(&self, note: &Note) -> bool {
        self.reviews.iter().any(|review| note.review == Some(review.id) && review.is_pending())
    }

    /// Gives the note its id, and returns that.
    pub fn add_note(&mut self, mut note: Note) -> u64 {
        let id = self.next_id();
        note.id = id;
        if note.thread == 0 {
            note.thread = id;
        }
        self.notes.push(note.clone());
        self.touch_for_a_note(note.pull);
        // Issues have no webhooks here.
        if !self.is_draft(&note) && self.pulls.iter().any(|pull| pull.number == note.pull) {
            self.emit(&Event::Commented(note));
        }
        id
    }

    /// A reply stands where its thread does, and leaves it as resolved as it was.
    pub fn add_reply(&mut self, to: u64, person: Person, body: &str) -> u64 {
        let Note { pull, thread, anchor, position, resolved, internal, .. } =
            self.note(to).expect("a comment to answer").clone();
        self.add_note(Note {
            thread,
            anchor,
            position,
            resolved,
            internal,
            ..Note::new(pull, person, body)
        })
    }

    pub fn resolve(&mut self, thread: u64, resolved: bool) {
        for note in self.notes.iter_mut().filter(|note| note.thread == thread) {
            note.resolved = resolved;
        }
    }

    pub fn delete_note(&mut self, id: u64) {
        let note = self.note(id).expect("a comment to delete").clone();
        self.notes.retain(|other| other.id != id);
        self.emit(&Event::CommentDeleted(note));
    }

    /// Only a note's author may.
    pub fn edit_note(&mut self, id: u64, person: Person, body: &str) -> Outcome<()> {
        let note = self.note_mut(id).ok_or_else(Reply::not_found)?;
        if note.author != person {
            return Err(Reply::message(403, "Forbidden"));
        }
        let old_body = std::mem::replace(&mut note.body, body.to_owned());
        let note = note.clone();
        self.emit(&Event::CommentEdited { note, old_body });
        Ok(())
    }

    pub fn rejects(&self, anchor: &Anchor) -> bool {
        self.rejected_positions.contains(&(anchor.path.clone(), anchor.line))
    }
}
