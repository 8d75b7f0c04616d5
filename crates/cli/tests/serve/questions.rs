//! Questions, and replies to findings.

use hermit_testkit::forge::{Fake, Fault, Forge, Kind, Person, Topic};
use hermit_testkit::model::{Gate, LookUp, Model, Reply, Task};
use hermit_testkit::wait;

use crate::faults::carries;
use crate::hostile::HOSTILE;
use crate::orders::{DISCOUNT, MEAN, ORDERS, PROPOSED, REFUND};
use crate::pull::{Pull, Runner, tasks};
use crate::sample::{FEATURE, assert_holds, assert_lacks};
use crate::scene::{gitea, github};

#[tokio::test]
async fn an_answer_rests_on_the_change_and_on_what_the_model_looks_up() {
    let pull = Pull::usual().await;
    pull.scene.model.on(Task::Answer, |request| match request.step() {
        0 => Reply::answer("").looking_up([LookUp::definition("shipping")]),
        _ if request.last().contains("math.ceil(weight) * 2") => Reply::answer("Two a kilo."),
        _ => Reply::answer("I was shown nothing."),
    });

    pull.say("@hermit what does postage cost?").await;

    let asked = pull.scene.model.news();
    assert_eq!(tasks(&asked), [Task::Answer; 2]);
    assert_holds(&asked[0].text(), "what does postage cost?");
    assert_holds(&asked[0].text(), MEAN.code);
    assert_lacks(asked[0].system(), "postage");
    assert_holds(&pull.marked("reply").await[0].body, "Two a kilo.");
}

on_forges!(a_question_on_a_line_is_answered_there: github, gitlab, gitea);
async fn a_question_on_a_line_is_answered_there(forge: impl Forge) {
    let pull = Pull::reviewed(forge, &[]).await;
    let (forge, text) = (&pull.scene.forge, "@hermit is this a sum of cents?");
    let kind = forge.site().kind;
    let topic = if kind == Kind::Gitea { Topic::Reviewed } else { Topic::Commented(text.into()) };

    let question =
        pull.act(topic, forge.start_thread(pull.number, Person::Writer, ORDERS, 4, text));
    let question = question.await;

    let answers = pull.marked("reply").await;
    assert_eq!(answers.len(), 1, "{answers:#?}");
    assert_holds(&answers[0].body, Model::ANSWER);
    assert_eq!(answers[0].thread, kind.has_thread_api().then_some(question));
    assert_eq!(forge.reactions(question).await, ["eyes"]);
    assert_holds(&pull.scene.model.news()[0].text(), "total = sum(prices)");

    // The thread is a person's, so a reply there is for HERMIT only if it says so.
    pull.reply_as(Person::Writer, question, "Then we should round it.").await;
    pull.assert_model_was_left_alone();
}

#[tokio::test]
async fn a_finding_that_is_right_stands_and_the_model_hears_the_whole_thread() {
    let pull = Pull::usual().await;
    pull.scene.model.on(Task::Dispute, |request| {
        Reply::upheld(["A gift order has no lines.", "The importer makes them."][request.number])
    });

    pull.reply(MEAN, "Orders are never empty.").await;
    pull.reply(MEAN, "Who makes gift orders?").await;
    pull.reply(MEAN, "Good catch, thanks!").await;
    pull.reply(MEAN, "@otto can you fix this?").await;

    let asked = pull.scene.model.news();
    assert_eq!(tasks(&asked), [Task::Dispute; 2]);
    let heard =
        [MEAN.titles[0], MEAN.code, "never empty", "A gift order has no lines.", "Who makes"];
    heard.iter().for_each(|part| assert_holds(&asked[1].text(), part));
    assert_lacks(&asked[1].text(), "hermit:v1");
    assert_eq!(pull.marked("reply").await.len(), 2);
    pull.assert_findings(&PROPOSED, &[]).await;
}

#[tokio::test]
async fn a_finding_can_be_disputed_from_the_timeline_by_its_title_or_its_link() {
    let pull = Pull::reviewed(gitea().await, &[]).await;
    pull.scene.model.on(Task::Dispute, |_| Reply::refuted("I misread that."));
    let page = pull.scene.forge.site().pull_url(pull.number);
    let link = format!("{page}/files#issuecomment-{}", pull.finding(DISCOUNT).await.id);

    pull.say(&format!("> {}\n\n@hermit fees never exceed it.", REFUND.titles[0])).await;
    pull.say(&format!("@hermit {link} is wrong: it is a fraction.")).await;

    pull.assert_findings(&[MEAN], &[(REFUND, "Withdrawn"), (DISCOUNT, "Withdrawn")]).await;
}

#[tokio::test]
async fn a_question_while_the_model_is_down_gets_word_of_that_and_changes_nothing() {
    let pull = Pull::usual().await;
    for task in [Task::Answer, Task::Dispute] {
        pull.scene.model.on(task, |_| Reply::http_error(401, "Expired"));
    }
    let summary = pull.summary().await;

    pull.say("@hermit what is a coupon?").await;
    pull.reply(REFUND, "That is wrong.").await;

    let replies: Vec<_> = pull.marked("reply").await.iter().map(|it| pull.visible(it)).collect();
    assert_eq!(replies.len(), 2);
    insta::assert_snapshot!(replies.join("\n━━\n"));
    assert_eq!(pull.summary().await, summary);
}

on_forges!(answers_run_notify_and_load_nothing: github, gitlab);
async fn answers_run_notify_and_load_nothing(forge: Fake) {
    let scene = Pull::scene(forge, &[]).await;
    scene.model.on(Task::Answer, |_| Reply::answer(HOSTILE));
    scene.model.on(Task::Dispute, |_| Reply::refuted(HOSTILE));
    scene.model.on(Task::Recheck, |_| Reply::refuted(HOSTILE));
    let mut pull = Pull::unheard(scene, FEATURE).await;
    pull.announce(Runner::Master).await;
    pull.scene.model.on(Task::Review, |_| Reply::no_findings().summarised(HOSTILE));

    pull.say("@hermit what is a coupon?").await;
    pull.reply(REFUND, "That is wrong.").await;
    pull.touch("mean");
    pull.push().await;
    pull.say("@hermit full").await;

    let replies = pull.marked("reply").await;
    assert_eq!(replies.len(), 2);
    replies.iter().for_each(|reply| assert_holds(&reply.prose(), "It divides wrongly."));
    assert_holds(&pull.summary().await, "It divides wrongly.");
    for comment in pull.said().await {
        assert!(comment.mentions().is_empty() && !comment.loads_image(), "{}", comment.body);
    }
    assert_eq!(pull.scene.forge.quick_actions(), [""; 0]);
}

#[tokio::test]
async fn a_question_is_answered_once_however_it_is_delivered_and_the_forge_fails() {
    let mut pull = Pull::unheard(Pull::scene(github().await, &[]).await, FEATURE).await;
    pull.announce(Runner::ForgetfulMaster).await;
    pull.scene.forge.inject(Fault::ErrorAfterSaving(502), carries("reply"));

    let (_, heard) = pull.scene.say(pull.number, Person::Writer, "@hermit why?").await;
    pull.scene.master.settle().await;
    pull.push_file("more.py").await;
    pull.scene.deliver(&heard.delivery).await.verdict();
    pull.scene.master.settle().await;

    assert_eq!(pull.scene.forge.faults_waiting(), 0);
    assert_eq!(pull.marked("reply").await.len(), 1);
    assert_eq!(pull.scene.model.asked(Task::Answer).len(), 1);
}

#[tokio::test]
async fn a_push_during_a_dispute_loses_neither() {
    let (pull, gate) = (Pull::usual().await, Gate::default());
    let (scene, held_by) = (&pull.scene, gate.clone());
    scene.model.on(Task::Dispute, move |_| Reply::refuted("I misread that.").held_by(&held_by));
    scene.forge.reply(pull.number, pull.finding(REFUND).await.id, Person::Writer, "Not so.").await;
    wait::until("the model to be asked", async || scene.model.in_flight() > 0).await;

    scene.push_file("more.py").await;
    gate.release();

    scene.master.settle().await;
    assert_eq!(pull.newly_reviewed(), ["more.py"]);
    assert_eq!(pull.marked("reply").await.len(), 1);
    pull.assert_findings(&[MEAN, DISCOUNT], &[(REFUND, "Withdrawn")]).await;
}

#[tokio::test]
async fn a_question_on_a_draft_gets_an_answer_and_no_review() {
    let mut pull = Pull::unheard(Pull::scene(github().await, &[]).await, FEATURE.as_draft()).await;
    pull.announce(Runner::Master).await;

    pull.say("@hermit is this the right place for it?").await;

    assert_eq!(tasks(&pull.scene.model.news()), [Task::Answer]);
    assert_eq!(pull.said().await, pull.marked("reply").await);
}
