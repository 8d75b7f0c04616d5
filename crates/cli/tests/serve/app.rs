//! The bot as a GitHub App.

use std::collections::BTreeSet;
use std::fs;

use hermit_testkit::forge::{
    AppKeyPair, Delivery, Fake, Fault, Grant, Kind, Person, Proposal, Recorded,
};
use hermit_testkit::hermit::Hermit;
use hermit_testkit::master::Signal;
use hermit_testkit::model::{DeadPort, Model};
use hermit_testkit::net::Authority;
use hermit_testkit::openapi::ApiDescription;
use hermit_testkit::wait;
use serde_json::{Value, json};

use crate::orders::{self, MEAN, MEAN_FIXED, ORDERS};
use crate::pull::{Pull, Runner};
use crate::routes::LoneMaster;
use crate::sample::{self, FEATURE, assert_holds, assert_lacks};
use crate::scene::{Scene, github};

const KEY: &str = "HERMIT_GITHUB_APP_PRIVATE_KEY";
const KEY_PATH: &str = "HERMIT_GITHUB_APP_PRIVATE_KEY_PATH";

fn as_app(hermit: Hermit, key: &AppKeyPair) -> Hermit {
    fs::write(hermit.home().join("app.pem"), key.pkcs1()).unwrap();
    hermit
        .without_env("HERMIT_GITHUB_TOKEN")
        .without_env("HERMIT_GIT_READ_TOKEN")
        .env("HERMIT_GITHUB_APP_ID", Fake::APP_ID.to_string())
        .env(KEY_PATH, "app.pem")
}

async fn scene(model: Model) -> (Scene<Fake>, AppKeyPair) {
    let forge = github().await;
    let key = forge.register_app();
    let customise = |hermit| as_app(hermit, &key).env("HERMIT_LOG_LEVEL", "trace");
    (Scene::customised(forge, model, customise).await, key)
}

fn reach(grant: &Grant) -> String {
    format!("{:?} {:?}", grant.repositories, grant.permissions)
}

fn asks_for_read_token(request: &Recorded) -> bool {
    request.json()["permissions"] == json!({"contents": "read"})
}

#[tokio::test]
async fn its_tokens_are_asked_for_through_the_private_ca() {
    let forge = Fake::github(Some(&Authority::generate())).await;
    let key = forge.register_app();
    let scene = Scene::customised(forge, sample::model().await, |it| as_app(it, &key)).await;

    scene.assert_reviewed_once(scene.open().await).await;

    assert!(scene.forge.requests().iter().any(asks_for_read_token));
}

#[tokio::test]
async fn each_attempt_gets_its_own_token_that_only_reads_its_repository() {
    let (model, gate) = sample::held_model().await;
    let (scene, key) = scene(model).await;
    let pull = scene.open().await;

    let mut tokens = BTreeSet::new();
    for attempt in 1..=2 {
        scene.model_is_asked(attempt).await;
        let reviewer = scene.master.reviewers()[0];
        let token = reviewer.variable("HERMIT_GIT_READ_TOKEN").unwrap();
        let grants = scene.forge.grants();
        let (own, others): (Vec<_>, Vec<_>) = grants.iter().partition(|it| it.token == token);
        assert_eq!(reach(own[0]), r#"Some(["shop"]) {"contents": "read"}"#);
        let environment = reviewer.environment().join("\n");
        others.iter().for_each(|grant| assert_lacks(&environment, &grant.token));
        assert_lacks(&environment, "GITHUB_APP");
        tokens.insert(token);
        if attempt == 1 {
            reviewer.signal(Signal::KILL);
        }
    }
    gate.release();

    scene.assert_reviewed_once(pull).await;
    assert_eq!(tokens.len(), 2);
    let (log, requests) = (scene.master.log(), scene.forge.requests());
    requests.iter().filter_map(Recorded::token).for_each(|token| assert_lacks(&log, &token));
    assert_lacks(&log, key.pkcs1().lines().nth(2).unwrap());
    let api = ApiDescription::github();
    for request in requests.iter().filter(|it| !it.is_git() && it.path() != "/api/graphql") {
        let checked = api.check(request.method.as_str(), &request.target, &request.json());
        checked.unwrap_or_else(|why| panic!("{why}: {request:?}"));
    }
}

#[tokio::test]
async fn the_installation_is_the_deliverys_and_is_looked_up_only_without_one() {
    let forge = github().await;
    let key = forge.register_app();
    // A look through the repository has no delivery either.
    let customise = |hermit| as_app(hermit, &key).env("HERMIT_POLL_SECONDS", "0");
    let scene = Scene::customised(forge, sample::model().await, customise).await;
    let look_ups =
        || scene.forge.requests().iter().filter(|it| it.path().ends_with("/installation")).count();
    let pull = scene.open().await;
    scene.assert_reviewed_once(pull).await;

    scene.forge.reinstall_app(77);
    scene.push_file("second.py").await;
    scene.reviewed(pull).await;
    assert_eq!((scene.forge.grants().last().unwrap().installation, look_ups()), (77, 0));

    scene.courier.lose_deliveries();
    for (file, named) in [("third.py", Value::Null), ("fourth.py", json!({"id": 5}))] {
        let mut payload = scene.push_file(file).await.delivery.payload();
        payload["installation"] = named;
        scene.deliver(&Delivery::new(Kind::GitHub, "pull_request", payload.to_string())).await;
        scene.reviewed(pull).await;
    }
    assert_eq!(look_ups(), 2);
}

#[tokio::test]
async fn a_stale_installation_and_a_token_that_is_not_yet_known_fail_no_review() {
    let (scene, _) = scene(sample::model().await).await;
    scene.forge.inject(Fault::ErrorBeforeSaving(404), asks_for_read_token);
    scene.forge.inject(Fault::ErrorBeforeSaving(403), |it| it.path().ends_with("/git-upload-pack"));

    scene.assert_reviewed_once(scene.open().await).await;

    assert_eq!(scene.forge.faults_waiting(), 0);
}

#[tokio::test]
async fn a_token_that_expires_in_mid_review_is_replaced_at_once() {
    let (model, gate) = sample::held_model().await;
    let (scene, _) = scene(model).await;
    let pull = scene.open().await;
    scene.model_is_asked(1).await;

    scene.forge.revoke_app_tokens();
    gate.release();

    scene.assert_reviewed_once(pull).await;
    let requests = scene.forge.requests();
    assert_eq!(requests.iter().filter(|it| !it.is_git() && it.status == Some(401)).count(), 1);
}

#[tokio::test]
async fn only_the_token_that_resolves_a_thread_could_push() {
    for contents in ["write", "read"] {
        let (scene, _) = scene(orders::critic().start().await).await;
        scene.forge.set_app_permission("contents", Some(contents));
        let mut pull = Pull::unheard(scene, FEATURE).await;
        pull.announce(Runner::Master).await;

        pull.replace(ORDERS, MEAN.code, MEAN_FIXED);
        pull.push().await;

        assert_eq!(pull.finding(MEAN).await.resolved, contents == "write");
        let forge = &pull.scene.forge;
        for grant in forge.grants().iter().filter(|it| reach(it).contains(r#""contents": "write""#))
        {
            let uses =
                forge.requests().into_iter().filter(|it| it.token().as_ref() == Some(&grant.token));
            uses.for_each(|it| assert_holds(&it.json().to_string(), "resolveReviewThread"));
        }
    }
}

#[tokio::test]
async fn a_missing_permission_is_named_and_the_review_follows_once_it_is_granted() {
    let (scene, _) = scene(sample::model().await).await;
    scene.forge.set_app_permission("pull_requests", Some("read"));
    let pull = scene.open().await;
    let is_named =
        async || scene.master.log().contains("lacks the permission pull_requests: write");
    wait::until("the permission to be named", is_named).await;

    scene.forge.set_app_permission("pull_requests", Some("write"));
    scene.say(pull, Person::Writer, "@hermit").await;

    scene.assert_reviewed_once(pull).await;
}

#[tokio::test]
async fn a_reviewer_that_gets_no_token_is_a_failed_review() {
    let (scene, _) = scene(sample::model().await).await;
    for _ in ["the first try", "the one with the installation read again"] {
        scene.forge.inject(Fault::ErrorBeforeSaving(422), asks_for_read_token);
    }

    let pull = scene.open().await;

    assert_holds(&scene.reviewed(pull).await.body, "GitHub gave no token");
    assert_eq!(scene.model.requests().len(), 0);
}

#[tokio::test]
async fn wrong_settings_are_named_and_no_key_is_shown() {
    let (key, dead) = (AppKeyPair::generate(), DeadPort::reserve());
    let pem = key.pkcs8();
    for (changes, expected) in [
        (&[("HERMIT_GITHUB_APP_ID", "")][..], "HERMIT_GITHUB_APP_ID is not set"),
        (&[(KEY_PATH, "")], "set either"),
        (&[(KEY, &pem)], "set either"),
        (&[(KEY_PATH, &pem)], "names no readable file"),
        (&[(KEY_PATH, ""), (KEY, &pem[..900])], "is not a private key in PEM form"),
        (&[("HERMIT_GIT_READ_TOKEN", "left-over")], "an App needs none"),
        (&[("HERMIT_GIT_PROVIDER", "gitea")], "HERMIT_GIT_PROVIDER=github"),
    ] {
        let hermit = as_app(LoneMaster::settings(Kind::GitHub, &dead), &key);
        let hermit = changes.iter().fold(hermit, |it, (name, value)| it.env(name, value));
        let run = hermit.env("HERMIT_HOST", "127.0.0.1").run(&["serve"]).await;
        assert_holds(&run.expect_status(2).stderr, expected);
        assert_lacks(&run.stderr, pem.lines().nth(2).unwrap());
    }
}

#[tokio::test]
async fn it_catches_up_with_no_delivery_to_name_the_installation() {
    let (mut scene, _) = scene(sample::model().await).await;
    scene.assert_reviewed_once(scene.open().await).await;
    wait::until("a first look", async || scene.master.log().contains("from now on")).await;
    scene.stop_master(Signal::TERM).await;
    let (missed, _) = scene.propose(&Proposal::from_branch("second")).await;

    scene.start_master().await;

    scene.summary_arrives(missed).await;
    scene.assert_reviewed_once(missed).await;
}
