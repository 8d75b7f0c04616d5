//! GitHub and GitHub Enterprise Server.

mod identity;
mod threads;

use async_trait::async_trait;
use hermit_core::{Person, Position, Provider, PullId, RequestId, RequestKind, Sha, Side, comment};
use hermit_github_api::{App, AppId, AppKey, Client, Host};
use hermit_http::{Network, SetupError};
use identity::{Identity, Purpose};
use reqwest::Method;
use secrecy::SecretString;
use serde::Deserialize;
use serde_json::{Value, json};
use tokio::sync::OnceCell;
use url::Url;

use crate::{
    Discussion, Error, Forge, Listing, MergeBase, Pull, Thread, Verdict, address,
    github_style::Resources, listing::Queries, read_file, unless,
};

/// GitHub cuts a request off after ten seconds, which a longer review can take.
const THREADS_PER_REVIEW: usize = 30;

pub(crate) struct GitHub {
    identity: Identity,
    login: OnceCell<String>,
}

#[derive(Deserialize)]
struct Comparison {
    merge_base_commit: Commit,
}

#[derive(Deserialize)]
struct Commit {
    sha: Sha,
}

impl GitHub {
    pub fn new(
        network: &Network,
        web: &Url,
        token: Option<SecretString>,
    ) -> Result<Self, SetupError> {
        let client = Client::new(network, Host::new(web), token)?;
        Ok(Self { identity: Identity::new(client, None), login: OnceCell::new() })
    }

    pub fn as_app(
        network: &Network,
        host: &Url,
        id: AppId,
        key: AppKey,
    ) -> Result<Self, SetupError> {
        let client = Client::new(network, Host::new(host), None)?;
        let app = App::new(client.api.clone(), id, key);
        Ok(Self { identity: Identity::new(client, Some(app)), login: OnceCell::new() })
    }

    async fn client(&self, id: &PullId) -> Result<Client, Error> {
        self.identity.client_for(id, Purpose::Commenting).await
    }

    async fn of<'a>(&self, id: &'a PullId) -> Result<Resources<'a>, Error> {
        Ok(Resources { api: self.client(id).await?.api, id })
    }
}

#[async_trait]
impl Forge for GitHub {
    fn provider(&self) -> Provider {
        Provider::GitHub
    }

    async fn own_login(&self) -> Result<&str, Error> {
        Ok(self.login.get_or_try_init(|| self.identity.login()).await?)
    }

    async fn read_token(&self, id: &PullId) -> Result<Option<SecretString>, Error> {
        self.identity.read_token(id).await
    }

    fn forget_tokens(&self) {
        self.identity.forget_tokens();
    }

    async fn pull(&self, id: &PullId) -> Result<Pull, Error> {
        self.of(id).await?.pull().await
    }

    async fn pulls(
        &self,
        repo: &str,
        _: Option<u64>,
        listing: Listing,
    ) -> Result<Vec<Pull>, Error> {
        let recent = "state=all&sort=updated&direction=desc";
        let queries = Queries { open: "state=open", recent, page_size: "per_page" };
        // An App's token is for a repository, whatever the number.
        let any = PullId { repo: repo.into(), project_id: None, installation: None, number: 0 };
        crate::github_style::pulls(&self.client(&any).await?.api, repo, listing, queries).await
    }

    async fn merge_base(&self, pull: &Pull) -> Result<MergeBase, Error> {
        // The `base.sha` of an open pull request lags behind its branch. The branch of a merged one
        // holds the head, and would leave nothing to review.
        let base =
            pull.base_tip.as_ref().filter(|_| !pull.open).map_or(&*pull.base_branch, Sha::as_str);
        let range = format!("{base}...{}", pull.head);
        let path: Vec<_> = ["compare"].into_iter().chain(range.split('/')).collect();
        let resources = self.of(&pull.id).await?;
        let mut url = resources.repo_url(&path);
        // Only the first page carries the files with their patches.
        url.set_query(Some("per_page=1&page=2"));
        // A fork's head may not have reached the target repository yet.
        Ok(match unless(&[404], resources.api.get::<Comparison>(url).await)? {
            Some(comparison) => MergeBase::Settled(comparison.merge_base_commit.sha),
            None => MergeBase::Unsettled(None),
        })
    }

    async fn may_write(&self, id: &PullId, person: &Person) -> Result<bool, Error> {
        self.of(id).await?.may_write(&person.login).await
    }

    async fn discussions(&self, id: &PullId) -> Result<Vec<Discussion>, Error> {
        let pull = self.of(id).await?;
        let mut discussions = pull.timeline().await?;
        let comments = pull.api.list(pull.pull_url(&["comments"])).await?;
        let client = self.client(id).await?;
        discussions
            .extend(threads::assemble(&client, id, self.own_login().await?, comments).await?);
        Ok(discussions)
    }

    async fn base_file(&self, pull: &Pull, path: &str) -> Result<Option<Vec<u8>>, Error> {
        let resources = self.of(&pull.id).await?;
        let url = resources.file_url("contents", path);
        // A tag may have the branch's name.
        let branch = format!("refs/heads/{}", pull.base_branch);
        read_file(&resources.api, url, "application/vnd.github.raw+json", &branch).await
    }

    async fn make_way_for_threads(&self, id: &PullId) -> Result<bool, Error> {
        self.of(id).await?.clear_pending_reviews(self.own_login().await?).await
    }

    fn threads_per_request(&self) -> usize {
        THREADS_PER_REVIEW
    }

    async fn post_threads(&self, pull: &Pull, threads: &[Thread<'_>]) -> Result<(), Error> {
        let resources = self.of(&pull.id).await?;
        // A review must have a body of its own, which a single comment can do without.
        if let [thread] = threads {
            let mut comment = inline_comment(thread);
            comment["commit_id"] = json!(pull.head);
            return resources.write(Method::POST, resources.pull_url(&["comments"]), comment).await;
        }
        let comments = threads.iter().map(inline_comment).collect();
        resources.post_review(&pull.head, &comment::review_note(threads.len()), comments).await
    }

    async fn post_comment(&self, id: &PullId, body: &str) -> Result<(), Error> {
        self.of(id).await?.post_comment(body).await
    }

    async fn reply(&self, id: &PullId, to: &Discussion, body: &str) -> Result<bool, Error> {
        let Some(place) = &to.place else { return Ok(false) };
        // The route for replies is not described as open to Apps. This one is.
        let first = to.comments[0].id.number;
        let reply =
            json!({"body": body, "in_reply_to": first, "commit_id": to.commit, "path": place.path});
        let pull = self.of(id).await?;
        // The thread may be gone, or blocked by the account's pending review.
        pull.try_post(pull.pull_url(&["comments"]), Some(&reply), &[404, 422]).await
    }

    async fn edit_comment(&self, id: &PullId, comment: RequestId, body: &str) -> Result<(), Error> {
        self.of(id).await?.edit_comment(comment, body).await
    }

    async fn resolve(
        &self,
        id: &PullId,
        thread: &Discussion,
        resolved: bool,
    ) -> Result<bool, Error> {
        let Some(key) = &thread.key else { return Ok(false) };
        let client = self.identity.client_for(id, Purpose::Resolving).await?;
        threads::resolve(&client, id, key, resolved).await
    }

    async fn acknowledge(&self, id: &PullId, comment: RequestId) -> Result<(), Error> {
        self.of(id).await?.react(comment).await
    }

    async fn set_status(
        &self,
        pull: &Pull,
        verdict: Verdict,
        description: &str,
    ) -> Result<(), Error> {
        let state = match verdict {
            // There is no neutral state.
            Verdict::Passed | Verdict::Skipped => "success",
            Verdict::Failed => "failure",
            Verdict::Incomplete => "error",
        };
        self.of(&pull.id).await?.set_status(&pull.head, state, description).await
    }

    fn comment_url(&self, id: &PullId, comment: RequestId) -> Url {
        let is_inline = comment.kind == RequestKind::ReviewComment;
        let anchor = if is_inline { "discussion_r" } else { "issuecomment-" };
        address::comment_url(&self.identity.client.host.web, id, &["pull"], anchor, comment)
    }

    fn line_url(&self, id: &PullId, commit: &Sha, path: &str, line: u32) -> Url {
        address::line_url(
            &self.identity.client.host.web,
            id,
            &["blob", commit.as_str()],
            path,
            line,
        )
    }
}

fn inline_comment(thread: &Thread) -> Value {
    let (finding, placement) = (thread.finding, thread.placement);
    let side = if finding.side == Side::New { "RIGHT" } else { "LEFT" };
    let line = |position: Position| position.number(finding.side);
    let mut comment = json!({"path": finding.path, "body": thread.body, "line": line(placement.end), "side": side});
    if placement.start != placement.end {
        comment["start_line"] = json!(line(placement.start));
        comment["start_side"] = json!(side);
    }
    comment
}
