//! A marker excuses code from review only as HERMIT signed it, and where. One that does not verify
//! still keeps HERMIT from repeating itself.

use hermit_testkit::forge::{Fake, Forge, Person, Proposal};
use hermit_testkit::model::{Defect, Reply, Task};
use hermit_testkit::wait;

use crate::orders::{DISCOUNT, MEAN, MEAN_FIXED, ORDERS, PROPOSED, REFUND};
use crate::pull::Pull;
use crate::sample::{self, assert_holds};
use crate::scene::github;

const KEY: &str = "HERMIT_MARKER_KEY";
const OLD_KEY: &str = "the-marker-key-of-last-year";
const NEW_KEY: &str = "the-marker-key-of-this-year";

/// Has a harmless pull request reviewed, lets `tamper` at it, and then pushes to it the very commit
/// that `pull` has had reviewed. That must be reviewed again.
async fn assert_no_excuse(
    pull: &Pull<impl Forge>,
    branch: &'static str,
    tamper: impl AsyncFnOnce(u64),
) {
    let (scene, proposal) = (&pull.scene, Proposal::from_branch(branch));
    scene.repo.git(&["switch", "--create", branch, "main"]);
    pull.write("harmless.py", "print(1)\n");
    let (other, _) = scene.propose(&proposal).await;
    scene.reviewed(other).await;
    tamper(other).await;
    scene.model.news();

    scene.repo.switch("feature");
    scene.push_to(&proposal).await;

    scene.reviewed(other).await;
    assert_eq!(pull.newly_reviewed(), [ORDERS], "{branch}");
    assert_eq!(scene.forge.inline_comments(other).await.len(), PROPOSED.len(), "{branch}");
}

on_forges!(a_copied_or_edited_marker_skips_no_review: github, gitlab, gitea);
async fn a_copied_or_edited_marker_skips_no_review(forge: impl Forge) {
    let pull = Pull::reviewed(forge, &[]).await;
    let forge = &pull.scene.forge;
    let genuine = sample::summary(forge, pull.number).await.body;
    let signature = |body: &str| body.rsplit(' ').nth(1).unwrap().to_owned();

    assert_no_excuse(&pull, "copied", async |other| {
        forge.comment(other, Person::Writer, &genuine).await;
    })
    .await;
    assert_no_excuse(&pull, "pasted-in", async |other| {
        forge.edit_comment(sample::summary(forge, other).await.id, &genuine).await;
    })
    .await;
    assert_no_excuse(&pull, "spliced", async |other| {
        let own = sample::summary(forge, other).await;
        let spliced = genuine.replace(&signature(&genuine), &signature(&own.body));
        forge.edit_comment(own.id, &spliced).await;
    })
    .await;
}

#[tokio::test]
async fn a_pause_cannot_be_carried_to_another_pull_request() {
    let pull = Pull::usual().await;
    let scene = &pull.scene;
    pull.say("@hermit pause").await;
    let pause = pull.marked("reply").await.remove(0).body;

    assert_no_excuse(&pull, "paused", async |other| {
        scene.say(other, Person::Writer, "@hermit help").await;
        scene.master.settle().await;
        let help = sample::marked(&scene.forge, other, "reply").await.remove(0);
        scene.forge.edit_comment(help.id, &pause).await;
        scene.forge.comment(other, Person::Writer, pause.lines().last().unwrap()).await;
    })
    .await;
}

#[tokio::test]
async fn a_persons_copy_does_not_stand_in_for_a_deleted_summary() {
    let mut pull = Pull::usual().await;
    let summary = sample::summary(&pull.scene.forge, pull.number).await;
    pull.scene.forge.comment(pull.number, Person::Writer, &summary.body).await;
    pull.scene.forge.delete_comment(summary.id).await;

    pull.push_file("more.py").await;

    assert_eq!(pull.newly_reviewed(), ["more.py", ORDERS]);
    pull.assert_findings(&PROPOSED, &[]).await;
}

#[tokio::test]
async fn damaged_markers_cost_a_review_and_repeat_no_comment() {
    let mut pull = Pull::usual().await;
    for comment in pull.said().await {
        let content = comment.body.rsplit(' ').nth(2).unwrap();
        let damaged = comment.body.replace(content, &content[..content.len() / 2]);
        pull.scene.forge.edit_comment(comment.id, &damaged).await;
    }

    pull.push_file("more.py").await;

    assert_eq!(pull.newly_reviewed(), ["more.py", ORDERS]);
    pull.assert_findings(&PROPOSED, &[]).await;
}

/// A browser sends a comment back with CRLF.
#[tokio::test]
async fn an_edit_around_the_marker_costs_nothing() {
    let mut pull = Pull::usual().await;
    for comment in pull.said().await {
        let edited = format!("Seen.\n\n{}\n\nThanks.\n", comment.body).replace('\n', "\r\n");
        pull.scene.forge.edit_comment(comment.id, &edited).await;
    }

    pull.push_file("more.py").await;

    assert_eq!(pull.newly_reviewed(), ["more.py"]);
    assert_eq!(pull.said().await.len(), PROPOSED.len() + 1);
    assert_holds(&pull.summary().await, "3 findings");
}

const CLOSED: [(Defect, &str); 2] = [(MEAN, "Fixed"), (REFUND, "Withdrawn")];

/// With a comment of every kind, signed with the old key.
async fn with_a_past(forge: Fake) -> Pull<Fake> {
    let mut pull = Pull::reviewed(forge, &[(KEY, OLD_KEY)]).await;
    pull.scene.model.on(Task::Dispute, |_| Reply::refuted("I misread that."));
    pull.replace(ORDERS, MEAN.code, MEAN_FIXED);
    pull.push().await;
    pull.reply(REFUND, "Fees never exceed it.").await;
    pull.say("@hermit what is a coupon?").await;
    pull.say_as(Person::Outsider, "@hermit").await;
    pull.assert_findings(&[DISCOUNT], &CLOSED).await;
    pull.scene.model.news();
    pull
}

#[tokio::test]
async fn a_key_that_is_rotated_with_the_old_one_kept_costs_nothing() {
    let mut pull = with_a_past(github().await).await;
    let comments = pull.said().await.len();

    for (keys, path) in [(format!("{NEW_KEY}, {OLD_KEY}"), "one.py"), (NEW_KEY.into(), "two.py")] {
        pull.restart_with(KEY, &keys).await;
        pull.push_file(path).await;

        assert_eq!(pull.newly_reviewed(), [path], "with {keys}");
        pull.assert_findings(&[DISCOUNT], &CLOSED).await;
        assert_eq!(pull.said().await.len(), comments);
    }
}

on_forges!(a_key_that_is_replaced_costs_one_review_and_repeats_no_comment: github, gitlab);
async fn a_key_that_is_replaced_costs_one_review_and_repeats_no_comment(forge: Fake) {
    let mut pull = with_a_past(forge).await;
    let comments = pull.said().await.len();

    pull.restart_with(KEY, NEW_KEY).await;
    pull.push_file("one.py").await;
    assert_eq!(pull.newly_reviewed(), ["one.py", ORDERS]);
    assert_eq!(pull.scene.model.asked(Task::Recheck).len(), 1, "only the fix was rechecked");
    pull.say_as(Person::Outsider, "@hermit again").await;
    pull.push_file("two.py").await;
    assert_eq!(pull.newly_reviewed(), ["two.py"]);

    assert_eq!(pull.said().await.len(), comments, "{}", pull.page().await);
    assert_holds(&pull.finding(REFUND).await.body, "Withdrawn");
    pull.assert_findings(&[DISCOUNT], &CLOSED).await;
}

/// The two have different keys by default, so neither believes the other.
#[tokio::test]
async fn a_ci_job_after_a_master_repeats_none_of_its_comments() {
    let pull = with_a_past(github().await).await;
    let comments = pull.said().await.len();

    pull.run_ci_job(&[]).await.expect_status(0);

    assert_eq!(pull.said().await.len(), comments, "{}", pull.page().await);
    pull.assert_findings(&[DISCOUNT], &CLOSED).await;
}

#[tokio::test]
async fn a_pull_request_with_a_later_releases_markers_is_left_alone() {
    let pull = Pull::reviewed(github().await, &[]).await;
    let Pull { scene, number, .. } = &pull;
    let summary = sample::summary(&scene.forge, *number).await;
    let later = summary.body.replace("<!-- hermit:v1 ", "<!-- hermit:v2 ");
    // In anyone else's comment it means nothing.
    scene.forge.comment(*number, Person::Outsider, &later).await;
    scene.push_file("second.py").await;
    scene.reviewed(*number).await;
    scene.forge.edit_comment(summary.id, &later).await;
    let writes = || scene.forge.requests().iter().filter(|it| it.is_write()).count();
    let earlier = writes();

    scene.push_file("third.py").await;

    let words = "a later HERMIT has commented here (marker format 2)";
    wait::until("the refusal", async || scene.master.log().contains(words)).await;
    assert_eq!(writes(), earlier);
}
