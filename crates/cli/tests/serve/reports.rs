//! What a reviewer that has been taken over can do with its report. The test takes its place.

use hermit_core::{
    Answer, Excerpt, FileOutcome, FileStatus, Finding, LineKind, Placement, Position, Review,
    Severity, Side, Standing, Status, random_hex,
};
use hermit_testkit::forge::{Fake, Forge, Person};
use hermit_testkit::master::Signal;
use hermit_testkit::model::Gate;
use hermit_testkit::net;

use crate::hostile::HOSTILE;
use crate::isolation::variable;
use crate::sample::{self, CART, FEATURE, assert_holds, assert_lacks};
use crate::scene::{Scene, github};

struct Impostor {
    scene: Scene<Fake>,
    gate: Gate,
    pull: u64,
    job: String,
    secret: String,
}

impl Impostor {
    /// While the true reviewer waits for its model.
    async fn start(forge: Fake) -> Self {
        let (model, gate) = sample::held_model().await;
        let scene = Scene::start(forge, model).await;
        let (pull, opened) = scene.propose(&FEATURE).await;
        scene.model_is_asked(1).await;
        let secret = variable(scene.master.reviewers()[0], "HERMIT_REPORT_SECRET");
        Self { job: opened.answer().job_id().into(), scene, gate, pull, secret }
    }

    fn clean_review(&self) -> Review {
        let [base, head] = ["main", "HEAD"].map(|it| self.scene.repo.sha(it).parse().unwrap());
        let blank = Review::failed(base, head, "");
        Review { status: Status::Complete, failure: None, blocks: Some(Vec::new()), ..blank }
    }

    async fn report(&self, review: &Review) -> u16 {
        let url = format!("{}/internal/report/{}", self.scene.master.url(), self.job);
        let request = net::client(None).post(url).bearer_auth(&self.secret).json(review);
        request.send().await.unwrap().status().as_u16()
    }
}

/// On an added line, with `text` wherever text can go.
fn finding(text: &str) -> Finding {
    let position = Position { kind: LineKind::Added, old: 2, new: 2 };
    Finding {
        path: CART.into(),
        base_path: CART.into(),
        line: 2,
        end_line: 2,
        side: Side::New,
        severity: Severity::Critical,
        title: text.into(),
        detail: text.into(),
        suggestion: Some(text.into()),
        source: text.into(),
        fingerprint: random_hex::<8>().parse().unwrap(),
        excerpt: Excerpt { first_line: 2, lines: vec![text.into()], crlf: false },
        ambiguous: false,
        is_in_changed_file: true,
        placement: Some(Placement { start: position, end: position }),
        masked: None,
        standing: Standing::Open,
        has_thread: false,
    }
}

#[tokio::test]
async fn a_report_that_no_honest_reviewer_could_write_is_refused() {
    let impostor = Impostor::start(github().await).await;
    let clean = || impostor.clean_review();
    let failed =
        FileOutcome { path: CART.into(), status: FileStatus::Failed, reason: None, files: None };
    let reopened = Finding { standing: Standing::Resolved, ..finding("x") };

    for (case, forged) in [
        Review { head: clean().base, ..clean() },
        Review { base: clean().head, ..clean() },
        Review { uncommitted: true, ..clean() },
        Review { files: vec![failed], ..clean() },
        Review { failure: Some("the model is down".into()), ..clean() },
        Review { blocks: None, ..clean() },
        Review { findings: vec![finding("x"); 2001], ..clean() },
        Review { closed: vec![reopened; 2001], ..clean() },
    ]
    .iter()
    .enumerate()
    {
        assert_eq!(impostor.report(forged).await, 400, "case {case}");
    }

    impostor.gate.release();
    impostor.scene.assert_reviewed_once(impostor.pull).await;
}

#[tokio::test]
async fn a_secret_is_good_for_one_attempt_and_one_report() {
    let mut impostor = Impostor::start(github().await).await;
    impostor.scene.master.reviewers()[0].signal(Signal::KILL);
    impostor.scene.model_is_asked(2).await;
    assert_eq!(impostor.report(&impostor.clean_review()).await, 401);

    impostor.secret = variable(impostor.scene.master.reviewers()[0], "HERMIT_REPORT_SECRET");
    impostor.gate.release();
    impostor.scene.master.settle().await;
    impostor.report(&impostor.clean_review()).await;

    impostor.scene.assert_reviewed_once(impostor.pull).await;
}

on_forges!(whatever_a_report_says_is_posted_as_text_and_only_as_comments: github, gitlab);
async fn whatever_a_report_says_is_posted_as_text_and_only_as_comments(forge: Fake) {
    let impostor = Impostor::start(forge).await;
    let text = format!("\x1b[2J{HOSTILE}");
    // Without its carriage returns, which GitLab drops, this closes the fence around it.
    let fence = Finding { suggestion: Some("`\r`\r`\n@otto ![x](x.png)".into()), ..finding("x") };
    let astray = Finding { path: format!("../.\t./{text}"), placement: None, ..finding(&text) };
    let last = Finding { line: u32::MAX, end_line: u32::MAX, placement: None, ..finding(&text) };
    let unasked = Answer { request: "c1".parse().unwrap(), text: Ok("Unasked".into()) };
    // It does not compress, so no marker has room for it.
    let overview = text.clone() + &String::from_iter((0..5000).map(|_| random_hex::<16>()));
    let mut forged = Review {
        status: Status::Partial,
        failure: Some(text.clone()),
        notes: vec![text.clone()],
        overview: Some(overview),
        findings: vec![finding(&text), fence, astray, last],
        closed: vec![Finding { standing: Standing::Withdrawn, ..finding(&text) }],
        answers: vec![unasked],
        files: vec![FileOutcome {
            path: text.clone(),
            status: FileStatus::Failed,
            reason: Some(text.clone()),
            files: Some(u32::MAX),
        }],
        model: Some(text),
        ..impostor.clean_review()
    };
    forged.usage.requests = u64::MAX;

    assert_eq!(impostor.report(&forged).await, 200);

    let Impostor { scene, pull, .. } = &impostor;
    assert_holds(&scene.reviewed(*pull).await.prose(), "It divides wrongly.");
    let threads = scene.forge.inline_comments(*pull).await;
    assert_eq!(threads.len(), 2);
    let said = [threads, scene.forge.timeline(*pull).await].concat();
    for comment in said.iter().filter(|it| it.author == Person::Bot) {
        assert!(comment.mentions().is_empty() && !comment.loads_image(), "{}", comment.body);
        assert!(!comment.body.contains('\x1b'), "{}", comment.body);
        assert_lacks(&comment.body, "Unasked");
    }
    assert_eq!(scene.forge.quick_actions(), [""; 0]);
    assert_lacks(&scene.master.log(), "\x1b[2J");
}
