//! Limits, failures and restarts: every job ends in one review, and a failed one says so.

use std::fs;

use hermit_testkit::forge::{Fake, Fault, Forge, Person, Proposal, Recorded};
use hermit_testkit::master::Signal;
use hermit_testkit::model::{DeadPort, Model, Reply};
use hermit_testkit::wait;

use crate::sample::{self, CART, FEATURE, assert_holds, assert_lacks};
use crate::scene::{Scene, github, gitlab};

async fn assert_failed_visibly(scene: &Scene<impl Forge>, pull: u64) -> String {
    let summary = scene.reviewed(pull).await.body;
    assert_holds(&summary, "Review failed");
    assert_lacks(&summary, "No findings");
    summary
}

#[tokio::test]
async fn no_more_reviewers_run_than_the_limit() {
    let (model, gate) = sample::held_model().await;
    let scene =
        Scene::with_settings(github().await, model, &[("HERMIT_MAX_CONCURRENT_JOBS", "2")]).await;
    let mut pulls = Vec::new();
    for branch in ["one", "two", "three", "four", "five"] {
        pulls.push(scene.propose(&Proposal::from_branch(branch)).await.0);
    }

    scene.model_is_asked(2).await;
    assert_eq!(scene.master.reviewers().len(), 2);
    gate.release();

    for pull in pulls {
        scene.assert_reviewed_once(pull).await;
    }
    assert_eq!(scene.model.peak_in_flight(), 2);
    let work = scene.master.state_dir().join("work");
    wait::until("the reviewers' folders to go", async || fs::read_dir(&work).unwrap().count() == 0)
        .await;
}

#[tokio::test]
async fn a_full_queue_answers_503_and_takes_the_delivery_later() {
    let (model, gate) = sample::held_model().await;
    let scene =
        Scene::with_settings(github().await, model, &[("HERMIT_MAX_QUEUED_JOBS", "1")]).await;
    scene.open().await;

    let (pull, refused) = scene.propose(&Proposal::from_branch("second")).await;
    assert_eq!(refused.answer().status, 503);

    gate.release();
    wait::until("room in the queue", async || scene.deliver(&refused.delivery).await.status == 202)
        .await;
    scene.assert_reviewed_once(pull).await;
}

#[tokio::test]
async fn a_full_queue_loses_no_review_to_a_push_that_it_refused() {
    let (model, gate) = sample::held_model().await;
    let scene =
        Scene::with_settings(github().await, model, &[("HERMIT_MAX_QUEUED_JOBS", "1")]).await;
    let pull = scene.open().await;
    scene.model_is_asked(1).await;

    assert_eq!(scene.push_file("newer.py").await.answer().status, 503);
    gate.release();

    scene.assert_reviewed_once(pull).await;
}

on_forges!(a_dead_model_is_a_visible_failure: github, gitlab, gitea);
async fn a_dead_model_is_a_visible_failure(forge: impl Forge) {
    let dead = DeadPort::reserve();
    let scene = Scene::with_settings(
        forge,
        sample::model().await,
        &[("HERMIT_VLLM_ENDPOINT", &dead.url())],
    )
    .await;

    assert_failed_visibly(&scene, scene.open().await).await;
}

#[tokio::test]
async fn a_stale_caller_is_reported_although_the_model_is_down() {
    const CALLER: &str =
        "from cart import shipping\n\n\ndef quote(parcel):\n    return shipping(parcel.weight)\n";
    let dead = DeadPort::reserve();
    let settings = [("HERMIT_VLLM_ENDPOINT", &*dead.url())];
    let scene = Scene::with_settings(github().await, sample::model().await, &settings).await;
    scene.land_on_main("src/checkout.py", CALLER).await;
    scene.repo.git(&["rebase", "main"]);
    let cart = sample::CART_AFTER.replace("shipping(weight)", "shipping(weight, country)");
    scene.repo.write(CART, cart).commit("Ship abroad");

    let pull = scene.open().await;

    let summary = assert_failed_visibly(&scene, pull).await;
    for part in ["src/checkout.py:5", "`shipping`"] {
        assert_holds(&summary, part);
    }
    // The caller is outside the diff, where a forge takes no comment.
    assert_eq!(scene.forge.inline_comments(pull).await, []);
}

#[tokio::test]
async fn a_read_token_that_cannot_fetch_is_a_visible_failure() {
    let settings = [("HERMIT_GIT_READ_TOKEN", "revoked-read-token")];
    let scene = Scene::with_settings(github().await, sample::model().await, &settings).await;

    let summary = assert_failed_visibly(&scene, scene.open().await).await;

    assert_lacks(&summary, "revoked-read-token");
    assert_lacks(&scene.master.log(), "revoked-read-token");
}

#[tokio::test]
async fn a_failed_review_runs_again_on_redelivery_and_its_summary_is_replaced() {
    let model = Model::start(|request| match request.number {
        0 => Reply::http_error(401, "the key has expired"),
        _ => Reply::findings(sample::all_findings()),
    });
    let scene = Scene::start(gitlab().await, model.await).await;
    let (pull, opened) = scene.propose(&FEATURE).await;
    assert_failed_visibly(&scene, pull).await;

    assert_eq!(scene.deliver(&opened.delivery).await.verdict(), "accepted");

    scene.assert_reviewed_once(pull).await;
    assert_lacks(&scene.reviewed(pull).await.body, "Review failed");
}

#[tokio::test]
async fn a_model_that_never_answers_is_a_visible_failure() {
    let model = Model::start(|_| Reply::hang()).await;
    let scene =
        Scene::with_settings(github().await, model, &[("HERMIT_REPORT_TIMEOUT_SECONDS", "3")])
            .await;

    assert_failed_visibly(&scene, scene.open().await).await;

    wait::until("the reviewer to end", async || scene.master.reviewers().is_empty()).await;
}

#[tokio::test]
async fn a_frozen_reviewer_is_ended_at_the_time_out() {
    let (model, _gate) = sample::held_model().await;
    let scene =
        Scene::with_settings(github().await, model, &[("HERMIT_REPORT_TIMEOUT_SECONDS", "5")])
            .await;
    let pull = scene.open().await;
    let reviewer = wait::until_some("a reviewer", async || {
        scene.master.reviewers().into_iter().find(|it| it.arguments().contains(&"reviewer".into()))
    })
    .await;

    reviewer.signal(Signal::STOP);

    assert_holds(&assert_failed_visibly(&scene, pull).await, "timed out");
    assert!(!reviewer.is_alive());
}

#[tokio::test]
async fn findings_made_before_the_time_out_are_published_as_partial() {
    let model = Model::start(|request| match request.shows(CART) {
        true => Reply::findings([sample::on_added_line()]),
        false => Reply::hang(),
    });
    let settings = [("HERMIT_REPORT_TIMEOUT_SECONDS", "15"), ("HERMIT_MODEL_CONTEXT", "8192")];
    let scene = Scene::with_settings(github().await, model.await, &settings).await;
    let several_units: String =
        (0..1000).map(|number| format!("value_{number} = {number}\n")).collect();
    scene.repo.write("tail/slow.py", several_units).commit("Add a long file");

    let pull = scene.open().await;

    let summary = scene.reviewed(pull).await.body;
    assert_holds(&summary.to_lowercase(), "partial");
    assert_holds(&summary, "tail/slow.py");
    sample::thread(&scene.forge.inline_comments(pull).await, &sample::on_added_line());
}

/// Stops a master that has one review running and one waiting, and gives its exit status.
async fn restart_in_mid_review(signal: Signal) -> Option<i32> {
    let (model, gate) = sample::held_model().await;
    let mut scene =
        Scene::with_settings(github().await, model, &[("HERMIT_MAX_CONCURRENT_JOBS", "1")]).await;
    let running = scene.open().await;
    scene.model_is_asked(1).await;
    let (waiting, _) = scene.propose(&Proposal::from_branch("second")).await;
    let reviewer = scene.master.reviewers()[0];

    let status = scene.stop_master(signal).await;
    wait::until("the reviewer to end", async || !reviewer.is_alive()).await;
    assert_eq!(scene.forge.timeline(running).await, []);
    gate.release();
    scene.start_master().await;

    scene.assert_reviewed_once(running).await;
    scene.assert_reviewed_once(waiting).await;
    assert_eq!(scene.model.requests().len(), 3);
    status
}

#[tokio::test]
async fn jobs_outlive_a_clean_shutdown() {
    assert_eq!(restart_in_mid_review(Signal::TERM).await, Some(0));
}

#[tokio::test]
async fn jobs_outlive_a_killed_master() {
    assert_eq!(restart_in_mid_review(Signal::KILL).await, None);
}

on_forges!(a_master_killed_while_posting_posts_only_the_rest: github, gitlab);
async fn a_master_killed_while_posting_posts_only_the_rest(forge: Fake) {
    forge.inject(Fault::HangAfterSaving, Recorded::is_write);
    let mut scene = Scene::start(forge, sample::model().await).await;
    let pull = scene.open().await;
    wait::until("the first post", async || scene.forge.faults_waiting() == 0).await;

    scene.stop_master(Signal::KILL).await;
    scene.start_master().await;

    scene.assert_reviewed_once(pull).await;
    assert_eq!(scene.model.requests().len(), 1, "the report was stored");
}

#[tokio::test]
async fn a_killed_reviewer_is_replaced() {
    let (model, gate) = sample::held_model().await;
    let scene = Scene::start(github().await, model).await;
    let pull = scene.open().await;
    scene.model_is_asked(1).await;

    scene.master.reviewers()[0].signal(Signal::KILL);
    gate.release();

    scene.assert_reviewed_once(pull).await;
    assert_eq!(scene.model.requests().len(), 2);
}

#[tokio::test]
async fn a_reviewer_killed_three_times_is_a_visible_failure_that_a_request_mends() {
    let (model, gate) = sample::held_model().await;
    let scene = Scene::start(github().await, model).await;
    let pull = scene.open().await;

    for attempt in 1..=3 {
        scene.model_is_asked(attempt).await;
        scene.master.reviewers()[0].signal(Signal::KILL);
    }
    assert_failed_visibly(&scene, pull).await;
    assert_eq!(scene.model.requests().len(), 3);

    gate.release();
    scene.say(pull, Person::Writer, "@hermit").await;
    scene.assert_reviewed_once(pull).await;
}
