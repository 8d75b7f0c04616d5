//! Replies are read leniently, and validated all the same.

use hermit_testkit::model::{Dialect, Finding, Model, Reply, Server};
use serde_json::{Value, json};

use crate::support::*;

const THOUGHT: &str = "Privately, I doubt that {this} works.";

async fn review_answering(dialect: Dialect, reply: Reply) -> Report {
    let model = Server { dialect, ..Server::default() }.start(move |_| reply.clone()).await;
    review(&hermit(&small_change(), &model)).await.complete()
}

/// The true finding, with `field` replaced.
fn defect_with(field: &str, value: Value) -> Value {
    let mut finding = json!(defect());
    finding[field] = value;
    finding
}

#[tokio::test]
async fn json_is_extracted_from_what_surrounds_it() {
    let draft = json!({"findings": [Finding::new(STATS, "return 0", "Privately drafted")]});
    for (before, after) in [
        (format!("<think>{THOUGHT}</think>\n"), ""),
        (format!("{THOUGHT}\n</think>\n\n"), ""),
        (format!("<think>Perhaps {draft}? No.</think>"), ""),
        (r#"<think>Perhaps {"findings": []}? No.</think>"#.to_owned(), ""),
        ("```json\n".to_owned(), "\n```"),
        ("Here is my review of {mean}:\n".to_owned(), "\nI hope that {it} helps!"),
        ("\u{FEFF}\n\n  ".to_owned(), "\n\n"),
    ] {
        let reply = Reply::findings([defect()]).wrapped(&before, after);
        let report = review_answering(Dialect::Vllm, reply).await;
        assert_eq!(report.places(), [DEFECT_PLACE], "{before}");
        assert_lacks(&report.to_string(), "Privately");
    }
}

#[tokio::test]
async fn a_draft_in_an_unclosed_think_block_is_no_answer() {
    let model =
        Model::start(|_| Reply::no_findings().wrapped("<think>Perhaps ", "? But wait")).await;
    review(&hermit(&small_change(), &model)).await.failed();
}

#[tokio::test]
async fn reasoning_is_never_published() {
    for dialect in Dialect::ALL {
        let reply = Reply::findings([defect()]).after_reasoning(THOUGHT);
        let report = review_answering(dialect, reply).await;
        assert_eq!(report.places(), [DEFECT_PLACE]);
        assert_lacks(&report.to_string(), "Privately");
    }
}

#[tokio::test]
async fn an_answer_in_the_reasoning_field_is_accepted() {
    for dialect in [Dialect::Vllm, Dialect::LlamaCpp] {
        let report =
            review_answering(dialect, Reply::findings([defect()]).in_reasoning_field()).await;
        assert_eq!(report.places(), [DEFECT_PLACE]);
    }
}

#[tokio::test]
async fn text_survives_the_stream_exactly() {
    let detail = format!("A }} or </think> or \"```\" is only text. {}", "é語🦀".repeat(60));
    let report =
        review_answering(Dialect::LlamaCpp, Reply::findings([defect().detail(&detail)])).await;
    assert_eq!(report.only_finding()["detail"], detail);
}

#[tokio::test]
async fn harmless_liberties_with_the_schema_are_forgiven() {
    for (field, value) in [
        ("severity", json!("MAJOR")),
        ("suggestion", Value::Null),
        ("confidence", json!(0.9)),
        ("line", json!("4")),
        ("line", json!(-1)),
        ("line", json!(1_u64 << 40)),
        ("path", json!("./src/stats.py")),
        ("path", json!("b/src/stats.py")),
    ] {
        let finding = defect_with(field, value);
        let report = review_answering(Dialect::Vllm, Reply::findings([&finding])).await;
        assert_eq!(report.places(), [DEFECT_PLACE], "{finding}");
        assert_eq!(report.only_finding()["severity"], "major");
    }
}

#[tokio::test]
async fn praise_is_dropped_and_keeps_no_review_from_being_clean() {
    let praise = defect_with("severity", json!("Praise"));
    let report = review_answering(Dialect::Vllm, Reply::findings([praise])).await;
    assert_eq!(report.summary(), "No findings. Reviewed 1 of 1 changed file.");
}

#[tokio::test]
async fn a_malformed_finding_costs_no_other() {
    let sound = json!(Finding::new(STATS, "return 0", "An empty list has no mean"));
    for malformed in
        [json!("oops"), defect_with("quote", json!(7)), defect_with("quote", json!(" "))]
    {
        let report = review_answering(Dialect::Vllm, Reply::findings([&malformed, &sound])).await;
        assert_eq!(report.places(), ["src/stats.py:3"], "{malformed}");
    }
}

#[tokio::test]
async fn text_beyond_the_schemas_bounds_is_shortened_visibly() {
    let long = "word ".repeat(4000);
    let finding = Finding::new(STATS, DEFECTIVE_LINE, &long);
    let report = review_answering(Dialect::Vllm, Reply::findings([finding])).await;
    for field in ["title", "detail"] {
        let shown = text(&report.only_finding()[field]);
        assert!(shown.len() < long.len() && shown.ends_with('…'), "{shown}");
    }
}
