//! A forge that fails at the worst moment gets every comment, and none twice.

use hermit_testkit::forge::{Fake, Fault, Forge, Kind, Person, Proposal, Recorded};
use hermit_testkit::master::Signal;
use hermit_testkit::wait;

use crate::review_url::ci_job;
use crate::sample::{self, FEATURE};
use crate::scene::{Scene, github};

const FAULTS: [(&str, Fault); 6] = [
    ("error-then", Fault::ErrorThenSaving(502)),
    ("error-before", Fault::ErrorBeforeSaving(503)),
    ("error-after", Fault::ErrorAfterSaving(502)),
    ("drop-before", Fault::DropBeforeSaving),
    ("drop-after", Fault::DropAfterSaving),
    ("rate-limit", Fault::RateLimit(429)),
];

pub fn carries(kind: &'static str) -> impl Fn(&Recorded) -> bool {
    move |request| request.carries(kind)
}

/// Strikes once in the middle of the findings, and once at the summary.
fn inject_twice(forge: &Fake, fault: &Fault) {
    let title = sample::on_removed_line().title;
    let is_finding = carries("finding");
    forge.inject(fault.clone(), move |request| {
        is_finding(request) && request.json().to_string().contains(&title)
    });
    forge.inject(fault.clone(), carries("summary"));
}

fn times_answered(forge: &Fake, status: u16) -> usize {
    forge.requests().iter().filter(|request| request.status == Some(status)).count()
}

on_forges!(the_master_posts_everything_once: github, gitlab);
async fn the_master_posts_everything_once(forge: Fake) {
    let scene = Scene::start(forge, sample::model().await).await;

    for (branch, fault) in FAULTS {
        inject_twice(&scene.forge, &fault);
        let (pull, _) = scene.propose(&Proposal::from_branch(branch)).await;

        scene.assert_reviewed_once(pull).await;
        assert_eq!(scene.forge.faults_waiting(), 0, "{fault:?}");
    }
    assert_eq!(times_answered(&scene.forge, 429), 2, "Retry-After was not waited for");
    assert_eq!(scene.model.requests().len(), FAULTS.len());
}

on_forges!(a_ci_job_posts_everything_once: github, gitlab);
async fn a_ci_job_posts_everything_once(forge: Fake) {
    let (repo, model) = (sample::repository(&forge).await, sample::model().await);

    for (branch, fault) in FAULTS {
        inject_twice(&forge, &fault);
        let pull = forge.propose(&repo, &Proposal::from_branch(branch)).await;
        let arguments = ["review", &forge.site().pull_url(pull), "--post"];

        ci_job(&forge, &model).run(&arguments).await.expect_status(0);

        sample::assert_published_once(&forge, pull, &repo.sha("HEAD")).await;
        assert_eq!(forge.faults_waiting(), 0, "{fault:?}");
    }
}

#[tokio::test]
async fn githubs_rate_limit_may_be_a_403() {
    let scene = Scene::start(github().await, sample::model().await).await;
    inject_twice(&scene.forge, &Fault::RateLimit(403));

    scene.assert_reviewed_once(scene.open().await).await;

    assert_eq!(times_answered(&scene.forge, 403), 2, "Retry-After was not waited for");
}

#[tokio::test]
async fn nothing_is_sent_during_a_long_rate_limit() {
    let scene = Scene::start(github().await, sample::model().await).await;
    scene.forge.inject(Fault::LongRateLimit, carries("finding"));

    scene.open().await;

    let waits = async || scene.master.log().contains("trying again in 300.0 s");
    wait::until("the pause", waits).await;
    assert_eq!(scene.forge.requests().last().unwrap().status, Some(403));
}

on_forges!(a_failed_listing_is_not_taken_for_an_empty_one: github, gitlab);
async fn a_failed_listing_is_not_taken_for_an_empty_one(forge: Fake) {
    let scene = Scene::start(forge, sample::model().await).await;
    let pull = scene.open().await;
    scene.reviewed(pull).await;
    let list = if scene.forge.site().kind == Kind::GitHub { "/comments" } else { "/discussions" };

    for fault in [Fault::ErrorBeforeSaving(500), Fault::DropBeforeSaving] {
        scene
            .forge
            .inject(fault, move |request| !request.is_write() && request.path().ends_with(list));
    }
    scene.say(pull, Person::Writer, "@hermit").await;

    scene.assert_reviewed_once(pull).await;
    assert_eq!(scene.forge.faults_waiting(), 0);
}

#[tokio::test]
async fn a_refusal_that_was_saved_despite_an_error_is_not_repeated() {
    let scene = Scene::start(github().await, sample::model().await).await;
    let (pull, _) = scene.propose(&FEATURE.as_draft()).await;
    scene.forge.inject(Fault::ErrorAfterSaving(502), carries("refusal"));

    scene.say(pull, Person::Outsider, "@hermit").await;

    scene.master.settle().await;
    assert_eq!(scene.forge.faults_waiting(), 0);
    assert_eq!(sample::marked(&scene.forge, pull, "refusal").await.len(), 1);
}

#[tokio::test]
async fn a_fetch_that_fails_once_is_tried_again() {
    let scene = Scene::start(github().await, sample::model().await).await;
    scene.forge.inject(Fault::ErrorBeforeSaving(502), |request| {
        request.path().ends_with("/git-upload-pack")
    });

    scene.assert_reviewed_once(scene.open().await).await;

    assert_eq!(scene.forge.faults_waiting(), 0);
}

/// Waits until the post that the fake kept back has been saved.
async fn outwait_the_late_post() {
    tokio::time::sleep(Fault::DELAY).await;
}

#[tokio::test]
async fn a_post_that_lands_late_after_its_master_was_killed_is_not_repeated() {
    let mut scene = Scene::start(github().await, sample::model().await).await;
    scene.forge.inject(Fault::HangThenSaving, carries("summary"));
    let pull = scene.open().await;
    wait::until("the post", async || scene.forge.faults_waiting() == 0).await;

    scene.stop_master(Signal::KILL).await;
    scene.start_master().await;

    outwait_the_late_post().await;
    scene.assert_reviewed_once(pull).await;
}

#[tokio::test]
async fn a_reply_that_lands_late_after_its_master_has_stopped_is_not_repeated() {
    let mut scene = Scene::start(github().await, sample::model().await).await;
    let (pull, _) = scene.propose(&FEATURE.as_draft()).await;
    scene.forge.inject(Fault::ErrorThenSaving(502), carries("reply"));
    scene.say(pull, Person::Writer, "@hermit help").await;
    wait::until("the post", async || scene.forge.faults_waiting() == 0).await;

    scene.stop_master(Signal::TERM).await;

    // On Kubernetes, another master would go on at once.
    assert_eq!(sample::marked(&scene.forge, pull, "reply").await.len(), 1);
    assert_eq!(scene.master.jobs_in("queued"), 0);
}

#[tokio::test]
async fn a_post_that_lands_late_while_the_comments_cannot_be_read_is_not_repeated() {
    let scene = Scene::start(github().await, sample::model().await).await;
    let mut has_posted = false;
    scene.forge.inject(Fault::ErrorBeforeSaving(401), move |request| {
        has_posted |= request.carries("summary");
        has_posted && !request.is_write()
    });
    scene.forge.inject(Fault::ErrorThenSaving(502), carries("summary"));
    let pull = scene.open().await;
    wait::until("the failed listing", async || scene.forge.faults_waiting() == 0).await;

    outwait_the_late_post().await;
    scene.assert_reviewed_once(pull).await;
}

#[tokio::test]
async fn a_token_that_is_refused_for_a_moment_costs_no_thread_and_no_review() {
    let scene = Scene::start(github().await, sample::model().await).await;
    let refusal = || Fault::ErrorBeforeSaving(401);
    scene.forge.inject(refusal(), |request| request.path().contains("/compare/"));
    for _ in ["the batch", "the first by itself"] {
        scene.forge.inject(refusal(), carries("finding"));
    }

    scene.assert_reviewed_once(scene.open().await).await;

    assert_eq!(scene.forge.faults_waiting(), 0);
}
