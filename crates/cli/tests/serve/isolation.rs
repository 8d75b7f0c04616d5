//! What a reviewer can reach.

use std::fs;
use std::os::unix::fs::PermissionsExt;
use std::path::Path;

use hermit_testkit::forge::{Forge, Person, WEBHOOK_SECRET};
use hermit_testkit::master::Process;
use tempfile::TempDir;

use crate::sample::{self, assert_holds, assert_lacks};
use crate::scene::{Scene, github};

const SIGNING_KEY: &str = "job-id-signing-key-77c1";

pub fn variable(process: Process, name: &str) -> String {
    let prefix = format!("{name}=");
    let entry = process.environment().into_iter().find(|entry| entry.starts_with(&prefix));
    entry.unwrap_or_else(|| panic!("{name} is not set"))[prefix.len()..].to_owned()
}

#[tokio::test]
async fn a_reviewer_is_handed_the_read_token_and_none_of_the_masters_secrets() {
    let (model, _gate) = sample::held_model().await;
    let settings =
        [("HERMIT_JOB_ID_SIGNING_KEY", SIGNING_KEY), ("DATABASE_PASSWORD", "unrelated-secret")];
    let scene = Scene::with_settings(github().await, model, &settings).await;
    let site = scene.forge.site();

    scene.open().await;
    scene.model_is_asked(1).await;

    let reviewer = scene.master.reviewers()[0];
    assert_eq!(reviewer.arguments()[1..3], ["reviewer", "--confined"]);
    assert_eq!(variable(reviewer, "HERMIT_GIT_READ_TOKEN"), site.read_token);
    let environment = reviewer.environment().join("\n");
    for secret in [site.token(Person::Bot), WEBHOOK_SECRET, SIGNING_KEY, "unrelated-secret"] {
        assert_lacks(&environment, secret);
    }
    let requests = scene.forge.requests();
    let mut fetches = requests.iter().filter(|it| it.target.ends_with("git-upload-pack"));
    assert!(fetches.clone().any(|fetch| fetch.token().as_ref() == Some(&site.read_token)));
    assert!(fetches.all(|fetch| fetch.token().as_deref() != Some(site.token(Person::Bot))));
}

/// Puts a `git` in `folder` that runs `prelude` and then the real one.
pub fn wrap_git(folder: &Path, prelude: &str) {
    let path = std::env::var("PATH").unwrap();
    let script = format!("#!/bin/sh\n{prelude}\nPATH='{path}' exec git \"$@\"\n");
    fs::write(folder.join("git"), script).unwrap();
    fs::set_permissions(folder.join("git"), fs::Permissions::from_mode(0o755)).unwrap();
}

/// Stands in for a git that a hostile repository has taken over.
#[tokio::test]
async fn a_reviewers_git_cannot_reach_the_masters_files() {
    let (bin, (model, gate)) = (TempDir::new().unwrap(), sample::held_model().await);
    wrap_git(bin.path(), "");
    let path = format!("{}:{}", bin.path().display(), std::env::var("PATH").unwrap());
    let scene = Scene::customised(github().await, model, |hermit| {
        let dotenv = format!("HERMIT_WEBHOOK_SECRET={WEBHOOK_SECRET}\n");
        fs::write(hermit.home().join(".env"), dotenv).unwrap();
        hermit.env("PATH", path).without_env("HERMIT_WEBHOOK_SECRET")
    })
    .await;
    let (home, state) = (scene.master.hermit().home().display(), scene.master.state_dir());
    let others = state.join("cache/of-another-repository");
    fs::create_dir(&others).unwrap();
    fs::write(others.join("pack"), "private code").unwrap();
    let attempts = [
        format!("cat {home}/.env"),
        format!("cat {}/jobs.db", state.display()),
        format!("ls {}/work", state.display()),
        format!("cat /proc/{}/environ", scene.master.process().id()),
        format!("touch {home}/planted"),
        format!("ls {}/cache", state.display()),
        format!("cat {}/pack", others.display()),
        format!("touch {}/planted", others.display()),
    ];
    let attempts_in_turn = attempts.join(" 2>&1 >/dev/null; ") + " 2>&1 >/dev/null";
    wrap_git(bin.path(), &format!("(export LC_ALL=C; {attempts_in_turn}) > outcome.$$"));

    let pull = scene.open().await;
    scene.model_is_asked(1).await;

    let outcomes = outcomes_below(&state.join("work"));
    assert!(!outcomes.is_empty());
    for outcome in outcomes {
        let denials = outcome.lines().filter(|line| line.ends_with("Permission denied"));
        assert_eq!(denials.count(), attempts.len(), "{outcome}");
    }
    gate.release();
    scene.assert_reviewed_once(pull).await;
}

#[tokio::test]
async fn after_the_fetch_git_cannot_reach_into_the_cache_to_write() {
    let (bin, (model, _gate)) = (TempDir::new().unwrap(), sample::held_model().await);
    // The layer is named by a link to its pack, or by a variable while it is being fetched.
    let prelude = r#"pack=$(readlink objects/pack/*.pack); folder=${GIT_OBJECT_DIRECTORY:-${pack%/*}}
        [ -z "$folder" ] || { echo "$1"; LC_ALL=C touch "$folder/planted" 2>&1; } > outcome.$$"#;
    wrap_git(bin.path(), prelude);
    let path = format!("{}:{}", bin.path().display(), std::env::var("PATH").unwrap());
    let scene = Scene::with_settings(github().await, model, &[("PATH", &path)]).await;

    scene.open().await;
    scene.model_is_asked(1).await;

    let outcomes = outcomes_below(&scene.master.state_dir().join("work"));
    let (fetch, later): (Vec<_>, Vec<_>) = outcomes.iter().partition(|it| it.starts_with("fetch"));
    assert_eq!(fetch, ["fetch\n"]);
    assert!(!later.is_empty());
    later.iter().for_each(|outcome| assert_holds(outcome, "Permission denied"));
}

/// What each run of the wrapped git left in its working folder.
fn outcomes_below(folder: &Path) -> Vec<String> {
    let entries = fs::read_dir(folder).into_iter().flatten().flatten();
    entries
        .flat_map(|entry| match entry.file_name().to_string_lossy().starts_with("outcome.") {
            true => vec![fs::read_to_string(entry.path()).unwrap()],
            false => outcomes_below(&entry.path()),
        })
        .collect()
}
