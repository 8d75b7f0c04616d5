//! Changes and replies past a limit. The `limits` benchmark has the same at full size.

use std::fs::File;

use hermit_testkit::model::{Model, Reply};
use hermit_testkit::nesting::nested_files;
use hermit_testkit::repo::Repo;

use crate::support::*;

/// One more than a change may have, beside the small change. None is written to the disk.
fn crowded(repo: Repo) -> Repo {
    let paths = (0..20_000).map(|number| format!("vendor/{}/{number}.py", number % 100));
    repo.import("feature", paths.map(|path| (path, "copied = True\n".into())));
    repo
}

#[tokio::test]
async fn a_crowd_of_files_is_left_out_and_the_rest_is_reviewed() {
    let (repo, model) = (crowded(small_change()), Model::reporting([defect()]).await);

    let report = review_with(&hermit(&repo, &model), &["--head", "feature"]).await.partial();

    assert_eq!(report.places(), [DEFECT_PLACE]);
    assert_eq!((report.paths("failed"), report.files().len()), (vec!["vendor/"], 2));
    insta::assert_snapshot!(report.summary(), @"Partial review: 20000 files were left out, since a change may have at most 20000. 1 finding: 1 major. Reviewed 1 of 20001 changed files, 20000 failed.");
}

#[tokio::test]
async fn a_crowd_that_is_marked_as_vendored_leaves_the_review_complete() {
    let repo = crowded(change(
        |main| main.write(".gitattributes", "vendor/** linguist-vendored\n"),
        |feature| feature.write(STATS, STATS_AFTER),
    ));
    let args = ["--head", "feature", "--no-model"];
    let report = review_with(&hermit_in(&repo), &args).await.complete();
    assert_holds(report.summary(), "Reviewed 1 of 20001 changed files, 20000 skipped.");
}

#[tokio::test]
async fn data_that_fills_the_diff_does_not_keep_the_code_after_it_from_review() {
    let repo = small_change();
    repo.write("a.csv", "1\n".repeat(300_000)).write("b.csv", "2\n".repeat(300_001));
    repo.write("c.csv", "3\n".repeat(300_002)).commit("Add data");

    let report = review_with(&hermit_in(&repo), &["--no-model"]).await.partial();

    assert_eq!(report.paths("reviewed"), ["a.csv", STATS]);
    assert_eq!(report.paths("failed"), ["b.csv", "c.csv"]);
}

/// Git fails if it reads one, since its filter does.
#[tokio::test]
async fn a_huge_uncommitted_file_is_skipped_unread() {
    let repo = small_change();
    repo.write("grown.dump", "small\n").commit("Add a dump");
    repo.write(".git/info/attributes", "*.dump filter=refuse\n");
    repo.git(&["config", "filter.refuse.clean", "false"]);
    repo.git(&["config", "filter.refuse.required", "true"]);
    for name in ["grown.dump", "new [1].dump"] {
        File::create(repo.path().join(name)).unwrap().set_len(17 << 20).unwrap();
    }
    let model = Model::reporting([defect()]).await;

    let report =
        review_with(&hermit(&repo, &model).in_dir(repo.path().join("src")), &[]).await.complete();

    assert_eq!(report.places(), [DEFECT_PLACE]);
    assert_eq!(report.paths("skipped"), ["grown.dump", "new [1].dump"]);
    assert_eq!(report.reason("grown.dump"), "larger than 1 MiB");
}

#[tokio::test]
async fn a_large_file_is_not_read_to_find_where_it_moved() {
    let large = "filler\n".repeat(200_000);
    let repo = change(
        |main| main.write("old.txt", &large),
        |feature| feature.remove("old.txt").write("new.txt", format!("{large}more\n")),
    );
    assert_eq!(review_reporting(&repo, []).await.paths("skipped"), ["new.txt", "old.txt"]);
}

#[tokio::test]
async fn deeply_nested_source_is_reviewed_as_text() {
    let repo = small_change();
    for (path, text) in nested_files(3000) {
        repo.write(path, text);
    }
    let report = review_reporting(&repo, [defect()]).await;
    assert_eq!(report.paths("reviewed").len(), report.files().len());
    assert_eq!(report.places(), [DEFECT_PLACE]);
}

#[tokio::test]
async fn a_reply_far_past_its_output_limit_is_ended_there() {
    let model = Model::start(|_| Reply::content("").then_endless("Eight by")).await;
    let repo = small_change();
    let hermit = hermit(&repo, &model).env("HERMIT_MODEL_OUTPUT_TOKENS", "1000");

    let report = review(&hermit).await.failed();

    // With no counts from the server, the usage is estimated from what was read in two tries.
    let read = report.json["usage"]["completion_tokens"].as_u64().unwrap();
    assert!((2000..20_000).contains(&read), "{report}");
}

#[tokio::test]
async fn an_endless_reply_fails_only_the_files_that_it_is_about() {
    let repo = large_change(4, 400);
    for content in ["word ".repeat(10_000), String::new()] {
        let model = Model::start(move |request| match request.shows("part_0.py") {
            true => Reply::content("").then_endless(&content),
            false => Reply::no_findings(),
        })
        .await;

        let report = review(&hermit(&repo, &model)).await.partial();

        assert_holds(report.summary(), "the model's reply did not end");
        assert!(!report.paths("reviewed").is_empty(), "{report}");
    }
}
