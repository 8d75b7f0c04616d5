//! GitHub, GitLab and Gitea behind one trait: deliveries in, comments out.
//!
//! The trait has no way to approve, merge or push, so neither has anything built on it.

mod address;
mod bot;
pub mod delivery;
mod gitea;
mod github;
mod github_style;
mod gitlab;
mod listing;
pub mod setup;

use std::{sync::Arc, time::Duration};

pub use address::{PullUrl, clone_url, web_root};
use async_trait::async_trait;
pub use bot::{Bot, Conduct, Heard, Rules, SETTLING, Visit};
use hermit_core::{
    Brief, Finding, Person, Place, Placement, Provider, PullId, RequestId, Review, Sha, Target,
    marker::Marker,
};
use hermit_github_api::AppError;
pub use hermit_github_api::{AppId, AppKey};
use hermit_http::{Network, SetupError};
pub use listing::Listing;
use secrecy::SecretString;
use tokio::time::{Instant, sleep};
use url::Url;

/// GitLab and Gitea work out a merge base in the background, within a few seconds as a rule.
const MERGE_BASE_PATIENCE: Duration = Duration::from_secs(60);
const FIRST_MERGE_BASE_PAUSE: Duration = Duration::from_millis(100);
const LONGEST_MERGE_BASE_PAUSE: Duration = Duration::from_secs(5);
const MAX_FILE_BYTES: usize = 1 << 20;
const STATUS_NAME: &str = "hermit";
/// GitHub's limit, which is the lowest.
const MAX_STATUS_CHARS: usize = 140;

#[async_trait]
pub trait Forge: Send + Sync {
    fn provider(&self) -> Provider;

    /// The login of the account behind the token.
    async fn own_login(&self) -> Result<&str, Error>;

    /// A new, short-lived token that only reads the repository, where the bot can make one.
    async fn read_token(&self, _id: &PullId) -> Result<Option<SecretString>, Error> {
        Ok(None)
    }

    /// Has the next request made with a new token, where the bot can make one.
    fn forget_tokens(&self) {}

    async fn pull(&self, id: &PullId) -> Result<Pull, Error>;

    /// `project_id` is GitLab's, where it is known.
    async fn pulls(
        &self,
        repo: &str,
        project_id: Option<u64>,
        listing: Listing,
    ) -> Result<Vec<Pull>, Error>;

    async fn merge_base(&self, pull: &Pull) -> Result<MergeBase, Error>;

    async fn may_write(&self, id: &PullId, person: &Person) -> Result<bool, Error>;

    /// Everyone's comments, on the timeline and on lines. No drafts and no system notes.
    async fn discussions(&self, id: &PullId) -> Result<Vec<Discussion>, Error>;

    /// A file at the tip of the target branch, if there is one.
    async fn base_file(&self, pull: &Pull, path: &str) -> Result<Option<Vec<u8>>, Error>;

    /// Clears what a failed post left behind. `false` if inline comments cannot be posted.
    async fn make_way_for_threads(&self, id: &PullId) -> Result<bool, Error>;

    /// How many threads one request can open.
    fn threads_per_request(&self) -> usize;

    /// Opens threads on the pull request's head. Not safe to repeat.
    async fn post_threads(&self, pull: &Pull, threads: &[Thread<'_>]) -> Result<(), Error>;

    /// Not safe to repeat.
    async fn post_comment(&self, id: &PullId, body: &str) -> Result<(), Error>;

    /// `false`, with nothing posted, where the forge cannot reply there. Not safe to repeat.
    async fn reply(&self, id: &PullId, to: &Discussion, body: &str) -> Result<bool, Error>;

    async fn edit_comment(&self, id: &PullId, comment: RequestId, body: &str) -> Result<(), Error>;

    /// Resolves or reopens a thread. `false` where the forge or the token does not allow it.
    async fn resolve(
        &self,
        id: &PullId,
        thread: &Discussion,
        resolved: bool,
    ) -> Result<bool, Error>;

    /// Shows that a comment was seen.
    async fn acknowledge(&self, id: &PullId, comment: RequestId) -> Result<(), Error>;

    /// Sets HERMIT's status on the pull request's head. No state is a pending one.
    async fn set_status(
        &self,
        pull: &Pull,
        verdict: Verdict,
        description: &str,
    ) -> Result<(), Error>;

    fn pull_url(&self, id: &PullId) -> Url {
        let any = RequestId { kind: hermit_core::RequestKind::Comment, number: 0 };
        let mut url = self.comment_url(id, any);
        url.set_fragment(None);
        url
    }

    /// The page that shows a comment.
    fn comment_url(&self, id: &PullId, comment: RequestId) -> Url;

    /// The page that shows a line of a file at a commit.
    fn line_url(&self, id: &PullId, commit: &Sha, path: &str, line: u32) -> Url;
}

/// `host` may be the address of the forge's pages or of its API.
pub fn connect(
    provider: Provider,
    host: &Url,
    token: Option<SecretString>,
    network: &Network,
) -> Result<Arc<dyn Forge>, SetupError> {
    let web = web_root(provider, host);
    Ok(match provider {
        Provider::GitHub => Arc::new(github::GitHub::new(network, &web, token)?),
        Provider::GitLab => Arc::new(gitlab::GitLab::new(network, web, token)?),
        Provider::Gitea => Arc::new(gitea::Gitea::new(network, web, token)?),
    })
}

/// GitHub, as an App that may have any number of installations.
pub fn connect_app(
    host: &Url,
    id: AppId,
    key: AppKey,
    network: &Network,
) -> Result<Arc<dyn Forge>, SetupError> {
    Ok(Arc::new(github::GitHub::as_app(network, host, id, key)?))
}

/// A pull request as it stands now.
#[derive(Clone, Debug)]
pub struct Pull {
    pub id: PullId,
    pub title: String,
    pub description: String,
    pub open: bool,
    pub draft: bool,
    pub head: Sha,
    pub base_branch: String,
    pub head_branch: String,
    /// `None` for a deleted account.
    pub author: Option<Person>,
    pub labels: Vec<String>,
    /// In seconds since 1970, on the forge's clock.
    pub updated_at: u64,
    /// The target branch's commit and the merge base, as far as the forge's answer tells them.
    base_tip: Option<Sha>,
    merge_base: Option<Sha>,
}

/// More than any prompt has room for. GitLab allows a million, which no job's Secret would hold.
const MAX_DESCRIPTION_CHARS: usize = 32_000;

impl Pull {
    /// What is published when the change cannot be told. The head stands in for the merge base.
    pub fn unreviewable(self, brief: &Brief, error: &Error) -> (Target, Review) {
        tracing::warn!("{}: {error}", self.id);
        let head = self.head.clone();
        let target = self.into_target(head, brief);
        let review = target.failed(Error::NoMergeBase.to_string());
        (target, review)
    }

    fn into_target(self, merge_base: Sha, brief: &Brief) -> Target {
        let Self { id, title, description, head, base_branch, .. } = self;
        let description = hermit_core::text::shorten(&description, MAX_DESCRIPTION_CHARS);
        let brief = Box::new(brief.clone());
        Target { repo: id.repo, head, merge_base, base_branch, title, description, brief }
    }
}

pub enum MergeBase {
    Settled(Sha),
    /// The forge is still working on it. What it says for now may be that of an earlier push.
    Unsettled(Option<Sha>),
}

/// A thread, or a single comment on the timeline.
#[derive(Clone, Debug)]
pub struct Discussion {
    /// The oldest first. Never empty.
    pub comments: Vec<Comment>,
    /// `None` on the timeline.
    pub place: Option<Place>,
    pub resolved: bool,
    /// The forge's own name for it, where it has one.
    key: Option<String>,
    /// GitHub's: the commit that it stands on, which a reply must name.
    commit: Option<String>,
}

impl Discussion {
    fn is_a_thread(&self) -> bool {
        self.place.is_some() || self.comments.len() > 1
    }

    fn alone(comment: Comment) -> Self {
        Self { comments: vec![comment], place: None, resolved: false, key: None, commit: None }
    }
}

#[derive(Clone, Debug)]
pub struct Comment {
    pub id: RequestId,
    /// Blank for a deleted account.
    pub author: Person,
    pub by_bot: bool,
    pub body: String,
    /// In seconds since 1970, on the forge's clock.
    pub created_at: u64,
}

impl Comment {
    fn marker(&self) -> Option<Marker> {
        Marker::read(&self.body)
    }
}

/// A commit status.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Verdict {
    Passed,
    /// An open finding is grave enough.
    Failed,
    /// The review was partial or failed.
    Incomplete,
    Skipped,
}

/// An inline comment to be posted.
pub struct Thread<'a> {
    finding: &'a Finding,
    placement: Placement,
    body: String,
}

#[derive(Debug, thiserror::Error)]
pub enum Error {
    #[error("{0}{hint}", hint = hint(.0))]
    Api(#[from] hermit_http::Error),
    #[error(transparent)]
    App(AppError),
    #[error("the forge names no merge base for this change")]
    NoMergeBase,
    #[error(
        "a later HERMIT has commented here (marker format {0}), so this one leaves the pull \
         request alone; run the later one, or delete its comments"
    )]
    LaterMarker(u32),
    /// The forge accepted a request, and did something else.
    #[error("{0}")]
    Unexpected(&'static str),
}

impl From<AppError> for Error {
    fn from(error: AppError) -> Self {
        match error {
            AppError::Api(error) => Self::Api(error),
            error => Self::App(error),
        }
    }
}

impl Error {
    pub fn status(&self) -> Option<u16> {
        match self {
            Self::Api(error) => error.status(),
            _ => None,
        }
    }

    /// Whether what was asked for is not there, or not for this token or App.
    pub fn is_out_of_sight(&self) -> bool {
        matches!(self, Self::App(AppError::NotInstalled(_)))
            || matches!(self.status(), Some(403 | 404))
    }

    /// For how long the forge asks to be left alone, if that is the error.
    pub fn rate_limit(&self) -> Option<Duration> {
        match self {
            Self::Api(hermit_http::Error {
                fault: hermit_http::Fault::RateLimited(wait), ..
            }) => Some(*wait),
            _ => None,
        }
    }

    /// Whether the same request might succeed later. If it was a post, it may have landed.
    pub fn is_passing(&self) -> bool {
        matches!(self, Self::Api(error) if error.is_passing())
    }

    pub fn is_about_the_token(&self) -> bool {
        self.status() == Some(401)
    }

    /// Whether the forge will never allow this one request, so that work may go on without it.
    pub fn is_final(&self) -> bool {
        !self.is_passing() && !self.is_about_the_token() && !matches!(self, Self::LaterMarker(_))
    }
}

fn hint(error: &hermit_http::Error) -> &'static str {
    match error.status() {
        Some(401) => " (check the forge's token)",
        Some(403) => " (check the token's scopes, and its account's access to the repository)",
        Some(404) => " (check the address, and that the token's account can see the repository)",
        _ => "",
    }
}

/// The change that `pull` holds, once the forge knows its merge base. The result describes a later
/// head if one was pushed meanwhile.
pub async fn target(forge: &dyn Forge, mut pull: Pull, brief: &Brief) -> Result<Target, Error> {
    let give_up = Instant::now() + MERGE_BASE_PATIENCE;
    let mut pause = FIRST_MERGE_BASE_PAUSE;
    let merge_base = loop {
        match forge.merge_base(&pull).await? {
            MergeBase::Settled(sha) => break sha,
            MergeBase::Unsettled(sha) if Instant::now() > give_up => {
                break sha.ok_or(Error::NoMergeBase)?;
            }
            MergeBase::Unsettled(_) => sleep(pause).await,
        }
        pause = (pause * 2).min(LONGEST_MERGE_BASE_PAUSE);
        pull = forge.pull(&pull.id).await?;
    };
    Ok(pull.into_target(merge_base, brief))
}

/// `None` if there is no such file. A longer one than any setting needs is cut off.
async fn read_file(
    api: &hermit_http::Api,
    mut url: Url,
    accept: &'static str,
    revision: &str,
) -> Result<Option<Vec<u8>>, Error> {
    url.query_pairs_mut().append_pair("ref", revision);
    unless(&[404], api.download(url, accept, MAX_FILE_BYTES + 1).await)
}

/// `None` for an answer with one of these statuses.
fn unless<T>(statuses: &[u16], result: Result<T, hermit_http::Error>) -> Result<Option<T>, Error> {
    match result {
        Err(error) if error.status().is_some_and(|status| statuses.contains(&status)) => Ok(None),
        result => Ok(Some(result?)),
    }
}
