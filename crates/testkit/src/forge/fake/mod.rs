//! Stateful fakes of GitHub Enterprise Server and GitLab, behind real HTTP.
//!
//! The state, git hosting, faults and webhook sender are shared. Each [`Service`] adds its own
//! API and payloads, and refuses what the real one refuses.

mod call;
mod diff;
mod fault;
mod github;
mod gitlab;
mod listing;
mod repositories;
mod server;
mod setup;
mod smart_http;
mod state;
mod verdicts;

use std::sync::{Arc, MutexGuard};

use async_trait::async_trait;
use serde_json::json;
use tokio::sync::mpsc;

use super::{Anchor, Comment, Delivery, Edit, Forge, Kind, Person, Proposal, Side, Site, Status};
use crate::net::{self, Authority, Background, Upstream};
use call::{Call, Credential, Outcome};
use server::Shared;
use state::{Event, Note, State};

pub use call::Recorded;
pub use fault::Fault;
pub use github::{AppKeyPair, Grant};

/// What differs between the fakes.
trait Service: Send + Sync {
    /// The hidden ref, in the target repository, that holds a pull request's head.
    fn head_ref(&self, pull: u64) -> String;

    /// Answers a request to anything but git.
    fn answer(&self, state: &mut State, call: &Call) -> Outcome;

    /// The event's name and payload, if the service has a webhook for it.
    fn webhook(&self, state: &State, event: &Event) -> Option<(&'static str, serde_json::Value)>;
}

pub struct Fake {
    site: Site,
    shared: Arc<Shared>,
    _tasks: [Background; 2],
}

impl Fake {
    pub async fn github(authority: Option<&Authority>) -> Self {
        Self::start(Kind::GitHub, &github::GitHub, authority).await
    }

    /// Lives under a sub-path, with the project in nested groups.
    pub async fn gitlab(authority: Option<&Authority>) -> Self {
        Self::start(Kind::GitLab, &gitlab::GitLab, authority).await
    }

    async fn start(
        kind: Kind,
        service: &'static dyn Service,
        authority: Option<&Authority>,
    ) -> Self {
        let (listener, address) = net::listen().await;
        let mut site = Site::new(kind, Upstream::Tcp(address), authority).await;
        site.tokens = Person::ALL.map(|it| (it, Credential::Full(it).token())).into();
        site.read_token = Credential::ReadOnly.token();

        let (outbox, mut queue) = mpsc::unbounded_channel::<(String, Delivery)>();
        let sender = net::spawn(async move {
            // Like the real ones, it sends each delivery once, whatever the answer.
            while let Some((url, delivery)) = queue.recv().await {
                delivery.post(&url).await;
            }
        });
        let shared = Arc::new(Shared::new(State::new(kind, service, site.url(), outbox)));
        let server = net::serve(listener, server::routes(shared.clone()));
        Self { site, shared, _tasks: [sender, server] }
    }

    /// Every request so far, git's included, in the order of their answers.
    pub fn requests(&self) -> Vec<Recorded> {
        self.shared.record().clone()
    }

    /// Makes `fault` strike the next request that `matches`.
    pub fn inject(&self, fault: Fault, matches: impl FnMut(&Recorded) -> bool + Send + 'static) {
        self.shared.faults().add(fault, Box::new(matches));
    }

    /// How many injected faults have met no request yet.
    pub fn faults_waiting(&self) -> usize {
        self.shared.faults().waiting()
    }

    /// Sets an option of the git that serves the target repository. At first it allows filters.
    pub fn configure_git(&self, key: &str, value: &str) {
        self.shared.state().repositories.configure(key, value);
    }

    /// Refuses comments on this line, as a forge does whose diff differs from git's.
    pub fn reject_position(&self, path: &str, line: u64) {
        self.state().rejected_positions.push((path.to_owned(), line));
    }

    /// GitLab: keeps a thread's author from resolving it without the Developer role.
    pub fn locks_threads(&self, locked: bool) {
        self.state().threads_locked = locked;
    }

    /// GitHub: makes the bot's token that of an App's installation.
    pub fn install_as_app(&self) {
        self.state().bot_is_app = true;
    }

    /// GitLab: for how many reads `diff_refs` lags behind each new head. The default is one.
    pub fn delay_diff_refs(&self, reads: usize) {
        self.state().diff_refs_delay = reads;
    }

    /// Moves every update and comment so far that many seconds into the past.
    pub fn age(&self, seconds: u64) {
        let mut state = self.state();
        state.pulls.iter_mut().for_each(|pull| pull.updated -= seconds);
        state.notes.iter_mut().for_each(|note| note.created -= seconds);
    }

    /// Names `url` as its own address in every answer, paging link and delivery from now on.
    pub fn pose_as(&self, url: &str) {
        self.state().url = url.to_owned();
    }

    /// GitLab: refuses webhooks to private addresses, as a new installation does.
    pub fn block_local_requests(&self, blocked: bool) {
        self.state().setup.blocks_local_requests = blocked;
    }

    /// GitHub: makes the bot's token a classic one.
    pub fn set_classic_scopes(&self, scopes: &'static str) {
        self.state().setup.classic_scopes = Some(scopes);
    }

    /// GitLab: the quick actions that notes have run.
    pub fn quick_actions(&self) -> Vec<String> {
        self.state().quick_actions.clone()
    }

    fn state(&self) -> MutexGuard<'_, State> {
        self.shared.state()
    }

    fn comments(&self, pull: u64, inline: bool) -> Vec<Comment> {
        let state = self.state();
        let notes = state.published_notes(pull);
        notes
            .filter(|note| !note.system && note.anchor.is_some() == inline)
            .map(|note| state.comment(note))
            .collect()
    }
}

#[async_trait]
impl Forge for Fake {
    fn site(&self) -> &Site {
        &self.site
    }

    async fn add_webhook(&self, url: &str) {
        self.state().webhook_url = Some(url.to_owned());
    }

    async fn open(&self, proposal: &Proposal) -> u64 {
        self.state().open(proposal)
    }

    async fn edit(&self, pull: u64, edit: Edit) {
        self.state().edit(pull, edit);
    }

    async fn comment(&self, pull: u64, person: Person, body: &str) -> u64 {
        self.state().add_note(Note::new(pull, person, body))
    }

    async fn chatter(&self, pull: u64, count: usize) {
        let mut state = self.state();
        let webhook_url = state.webhook_url.take();
        for number in 1..=count {
            state.add_note(Note::new(pull, Person::Writer, &format!("Remark {number}")));
        }
        state.webhook_url = webhook_url;
    }

    async fn start_thread(
        &self,
        pull: u64,
        person: Person,
        path: &str,
        line: u64,
        body: &str,
    ) -> u64 {
        let mut state = self.state();
        let commit = state.pull(pull).version().head.clone();
        let position = match state.kind {
            Kind::GitHub => json!({"side": "RIGHT"}),
            _ => {
                json!({"position_type": "text", "head_sha": commit, "old_path": path, "new_path": path, "new_line": line})
            }
        };
        let anchor =
            Anchor { path: path.to_owned(), side: Side::New, start_line: None, line, commit };
        state.add_note(Note { anchor: Some(anchor), position, ..Note::new(pull, person, body) })
    }

    async fn reply(&self, _: u64, to: u64, person: Person, body: &str) -> u64 {
        self.state().add_reply(to, person, body)
    }

    async fn resolve(&self, _: u64, comment: u64, resolved: bool) {
        let mut state = self.state();
        let thread = state.note(comment).expect("a comment to resolve").thread;
        state.resolve(thread, resolved);
    }

    async fn edit_comment(&self, comment: u64, body: &str) {
        let mut state = self.state();
        let author = state.note(comment).expect("a comment to edit").author;
        assert!(state.edit_note(comment, author, body).is_ok());
    }

    async fn delete_comment(&self, comment: u64) {
        self.state().delete_note(comment);
    }

    async fn request_review(&self, pull: u64, by: Person, of: Person) {
        self.state().request_review(pull, by, of);
    }

    async fn allow_bot(&self, may_write: bool) {
        self.state().bot_may_write = may_write;
    }

    async fn statuses(&self, sha: &str) -> Vec<Status> {
        let statuses = self.state().statuses.clone().into_iter();
        statuses.filter(|(commit, _)| commit == sha).map(|(_, status)| status).collect()
    }

    async fn inline_comments(&self, pull: u64) -> Vec<Comment> {
        self.comments(pull, true)
    }

    async fn timeline(&self, pull: u64) -> Vec<Comment> {
        self.comments(pull, false)
    }

    async fn reactions(&self, comment: u64) -> Vec<String> {
        let state = self.state();
        let reactions = &state.note(comment).expect("a comment").reactions;
        reactions.iter().map(|(_, name)| name.clone()).collect()
    }
}
