use super::*;
use crate::{
    Claim, Sha, Usage,
    anchor::tests::{anchor_in, claim},
};

fn finding(quote: &str, suggestion: Option<&str>) -> Finding {
    let claim = Claim { suggestion: suggestion.map(Into::into), ..claim(quote) };
    anchor_in(" def f(xs):\n+    for i in range(1, n):\n+        use(xs[i])", "rest()\n", &claim)
        .unwrap()
}

fn review(findings: Vec<Finding>, files: Vec<FileOutcome>) -> Review {
    let sha: Sha = "0123456789".repeat(4).parse().unwrap();
    Review {
        status: Status::Complete,
        failure: None,
        findings,
        files,
        model: Some("coder".into()),
        usage: Usage { requests: 1, prompt_tokens: 900, completion_tokens: 80, ..Usage::default() },
        ..Review::failed(sha.clone(), sha, "")
    }
}

fn file(path: &str, status: FileStatus, reason: Option<&str>) -> FileOutcome {
    FileOutcome { path: path.into(), status, reason: reason.map(Into::into), files: None }
}

fn summary(review: &Review) -> String {
    let link = |finding: &Finding| Some(format!("https://forge.test/a.py#L{}", finding.line));
    let marker =
        Marker::read(&format!("<!-- hermit:v1 limit 1 {} -->", "x".repeat(30_000))).unwrap();
    let text = Summary { review, unfolded_from: Severity::Major, link: &link }.comment(&marker);
    assert!(text.len() < 65_000, "{}", text.len());
    crate::marker::strip(&text)
}

#[test]
fn a_thread_on_each_forge() {
    let finding =
        finding("for i in range(1, n):\n    use(xs[i])", Some("for x in xs:\n    use(x)"));
    let threads = [Provider::GitHub, Provider::GitLab, Provider::Gitea]
        .map(|provider| format!("== {}\n{}", provider.slug(), thread(&finding, provider)));
    insta::assert_snapshot!(threads.join("\n\n"));
}

#[test]
fn gitlab_gets_no_one_click_suggestion_that_escaping_would_corrupt() {
    let mut finding = finding("def f(xs):", Some("// fine"));
    assert!(thread(&finding, Provider::GitLab).contains("```suggestion:-0+0\n// fine\n"));
    finding.suggestion = Some("/merge".into());
    assert!(thread(&finding, Provider::GitLab).ends_with("```diff\n-def f(xs):\n+/merge\n```"));
}

#[test]
fn a_summary_lists_threads_spells_out_the_rest_and_names_gaps() {
    let threaded = Finding { has_thread: true, ..finding("use(xs[i])", None) };
    let minor =
        Finding { severity: Severity::Minor, ..finding("def f(xs):", Some("def f(xs, n):")) };
    let findings = vec![threaded, finding("rest()", None), minor];
    let files = vec![
        file("a.py", FileStatus::Reviewed, None),
        file("Cargo.lock", FileStatus::Skipped, Some("lock file")),
    ];
    let mut review = review(findings, files);
    review.overview = Some("Uses each element of `xs`.".into());
    let standings = [Standing::Fixed(review.head.clone()), Standing::Resolved, Standing::Withdrawn];
    review.closed =
        standings.map(|standing| Finding { standing, ..finding("rest()", None) }).into();
    insta::assert_snapshot!(summary(&review));
}

#[test]
fn a_failed_review_does_not_look_clean() {
    let reason = "the model server could not be reached";
    let mut review = review(vec![], vec![file("a.py", FileStatus::Failed, Some(reason))]);
    (review.status, review.failure) = (Status::Failed, Some(reason.into()));
    insta::assert_snapshot!(summary(&review));
}

#[test]
fn an_oversized_summary_is_shortened_by_whole_entries_and_says_so() {
    let long = Finding { detail: "é".repeat(3000), ..finding("rest()", None) };
    let files = vec![file(&"é".repeat(90), FileStatus::Skipped, Some("binary")); 900];
    let text = summary(&review(vec![long; 25], files));
    assert!(text.contains("shortened to fit") && text.contains("Not covered: 900 files"));
    assert_eq!(text.matches("```").count() % 2, 0);
}

#[test]
fn a_model_cannot_fill_the_summary_until_a_checks_finding_is_left_out() {
    let of_model = |length| Finding { detail: "x".repeat(length), ..finding("use(xs[i])", None) };
    let of_check =
        Finding { source: "stale-caller".into(), title: "A caller breaks".into(), ..of_model(900) };
    for severity in [Severity::Major, Severity::Minor] {
        let mut findings = [vec![of_model(2800); 20], vec![of_model(1); 50]].concat();
        findings.push(Finding { severity, ..of_check.clone() });
        let text = summary(&review(findings, Vec::new()));
        assert!(text.contains("A caller breaks") && text.contains("shortened to fit"), "{text}");
    }
}
