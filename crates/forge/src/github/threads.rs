//! GitHub's threads. REST has their comments; only GraphQL knows whether one is resolved.

use std::collections::{BTreeMap, HashMap};

use hermit_core::{Place, PullId, RequestKind};
use hermit_github_api::Client;
use serde::Deserialize;
use serde_json::json;

use crate::{Discussion, Error, github_style::Post};

const STATES: &str = "query($owner: String!, $name: String!, $number: Int!, $after: String) { \
    repository(owner: $owner, name: $name) { pullRequest(number: $number) { \
    reviewThreads(first: 100, after: $after) { pageInfo { hasNextPage endCursor } \
    nodes { id isResolved comments(first: 1) { nodes { id } } } } } } }";
const MAX_PAGES: usize = 100;

#[derive(Deserialize)]
pub(super) struct LineComment {
    #[serde(flatten)]
    post: Post,
    node_id: String,
    in_reply_to_id: Option<u64>,
    path: String,
    side: Option<String>,
    original_line: Option<u32>,
    commit_id: String,
}

struct State {
    thread_id: String,
    resolved: bool,
}

/// GraphQL is asked only if `login` began one of the threads.
pub(super) async fn assemble(
    client: &Client,
    id: &PullId,
    login: &str,
    mut comments: Vec<LineComment>,
) -> Result<Vec<Discussion>, Error> {
    comments.sort_by_key(|comment| comment.post.id);
    let mut threads = BTreeMap::<_, Vec<_>>::new();
    for comment in comments {
        threads.entry(comment.in_reply_to_id.unwrap_or(comment.post.id)).or_default().push(comment);
    }
    let mut states = match threads.values().any(|thread| thread[0].post.is_by(login)) {
        true => unless_refused(id, "read", states(client, id).await)?.unwrap_or_default(),
        false => HashMap::new(),
    };
    let discussion = |thread: Vec<LineComment>| {
        let first = &thread[0];
        let state = states.remove(&first.node_id);
        let line = first.original_line.filter(|_| first.side.as_deref() != Some("LEFT"));
        Discussion {
            place: Some(Place { path: first.path.clone(), line }),
            commit: Some(first.commit_id.clone()),
            resolved: state.as_ref().is_some_and(|state| state.resolved),
            key: state.map(|state| state.thread_id),
            comments: thread
                .into_iter()
                .map(|comment| comment.post.into_comment(RequestKind::ReviewComment))
                .collect(),
        }
    };
    Ok(threads.into_values().map(discussion).collect())
}

pub(super) async fn resolve(
    client: &Client,
    id: &PullId,
    thread_id: &str,
    resolved: bool,
) -> Result<bool, Error> {
    let verb = if resolved { "resolve" } else { "unresolve" };
    let mutation = format!(
        "mutation($id: ID!) {{ {verb}ReviewThread(input: {{threadId: $id}}) {{ thread {{ id }} }} }}"
    );
    let answer = client.graphql(&mutation, json!({"id": thread_id})).await;
    Ok(unless_refused(id, verb, answer.map_err(Error::from))?.is_some())
}

/// By the node id of each thread's first comment.
async fn states(client: &Client, id: &PullId) -> Result<HashMap<String, State>, Error> {
    let (owner, name) = id.repo.split_once('/').unwrap_or_default();
    let mut variables = json!({"owner": owner, "name": name, "number": id.number});
    let mut states = HashMap::new();
    for _ in 0..MAX_PAGES {
        let data = client.graphql(STATES, variables.clone()).await?;
        let page = &data["repository"]["pullRequest"]["reviewThreads"];
        let threads = page["nodes"].as_array().ok_or(Error::Unexpected("no list of threads"))?;
        states.extend(threads.iter().filter_map(|thread| {
            let first = thread["comments"]["nodes"][0]["id"].as_str()?.to_owned();
            let thread_id = thread["id"].as_str()?.to_owned();
            Some((first, State { thread_id, resolved: thread["isResolved"] == true }))
        }));
        if page["pageInfo"]["hasNextPage"] != true {
            break;
        }
        variables["after"] = page["pageInfo"]["endCursor"].clone();
    }
    Ok(states)
}

/// A refusal that will last is no reason to give up a review.
fn unless_refused<T>(
    id: &PullId,
    verb: &str,
    answer: Result<T, Error>,
) -> Result<Option<T>, Error> {
    match answer {
        Err(error) if error.is_final() => {
            tracing::warn!("cannot {verb} the threads of {id} through GraphQL: {error}");
            Ok(None)
        }
        answer => answer.map(Some),
    }
}
