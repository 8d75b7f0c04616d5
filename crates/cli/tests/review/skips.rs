//! Files that are left out, each by name and with its reason.

use hermit_testkit::model::Model;

use crate::support::*;

const ATTRIBUTES: &str = "\
api/*.py linguist-generated
api/by_hand.py -linguist-generated
api/also_by_hand.py linguist-generated=false
third_party/** linguist-vendored=true
schema.sql gitlab-generated
*.dump -diff
";

#[tokio::test]
async fn every_skipped_file_is_named_with_its_reason_and_the_others_are_reviewed() {
    let hidden = "never_shown = 1\n";
    let repo = change(
        |main| {
            main.write(".gitattributes", ATTRIBUTES).write(STATS, STATS_BEFORE);
            main.write("old_name.py", distinct_lines("never_shown", 10))
        },
        |feature| {
            for path in [
                "Cargo.lock",
                "web/package-lock.json",
                "go.sum",
                "deploy/.env",
                "api/client.py",
                "third_party/lib/util.c",
                "schema.sql",
                "data.dump",
            ] {
                feature.write(path, format!("# {path}\n{hidden}"));
            }
            feature
                .write("logo.png", b"never_shown\0\x01")
                .write("huge.csv", hidden.repeat(70_000))
                .write("bundle.js", hidden.trim().repeat(700))
                .write("wide.txt", "語".repeat(3400))
                .rename("old_name.py", "new_name.py")
                .write("api/by_hand.py", "a = 1\n")
                .write("api/also_by_hand.py", "b = 2\n")
                .write(STATS, STATS_AFTER)
        },
    );
    let model = Model::reporting([defect()]).await;
    let report = review(&hermit(&repo, &model)).await.complete();

    assert_eq!(report.paths("reviewed"), ["api/also_by_hand.py", "api/by_hand.py", STATS]);
    assert_eq!(report.places(), [DEFECT_PLACE]);
    assert_lacks(&prompts(&model), "never_shown");
    insta::assert_snapshot!(reasons(&report));
}

#[tokio::test]
async fn changes_without_lines_are_accounted_for() {
    let repo = change(
        |main| main.write("run.sh", "echo hi\n").write("old.png", b"\0\x01"),
        |feature| feature.write("empty.py", "").remove("old.png"),
    );
    repo.git(&["update-index", "--chmod=+x", "run.sh"]);
    repo.git(&["commit", "--message=Make it executable"]);
    let model = Model::finding_nothing().await;
    let report = review(&hermit(&repo, &model)).await.complete();
    assert!(model.requests().is_empty());
    assert_never_looks_clean(&report.run);
    insta::assert_snapshot!(reasons(&report));
}

fn reasons(report: &Report) -> String {
    let line = |path| format!("{path}: {}\n", report.reason(path));
    report.paths("skipped").into_iter().map(line).collect()
}

#[tokio::test]
async fn a_submodule_bump_is_reported_and_not_fetched() {
    let model = Model::finding_nothing().await;
    let repo = small_change();
    // Neither commit exists anywhere, so any attempt to read them would fail.
    for digit in ["1", "2"] {
        let entry = format!("160000,{},libs/parser", digit.repeat(40));
        repo.git(&["update-index", "--add", "--cacheinfo", &entry]);
        repo.git(&["commit", "--message=Point at the parser"]);
    }
    let args = ["--base", "HEAD~1", "--head", "HEAD"];
    let report = review_with(&hermit(&repo, &model), &args).await.complete();
    assert_eq!(report.paths("skipped"), ["libs/parser"]);
    assert_holds(report.reason("libs/parser"), "submodule");
}

#[tokio::test]
async fn a_file_that_replaces_a_submodule_is_reviewed() {
    let repo = hermit_testkit::repo::Repo::init();
    let entry = format!("160000,{},{STATS}", "1".repeat(40));
    repo.git(&["update-index", "--add", "--cacheinfo", &entry]);
    repo.git(&["commit", "--message=Point at a library"]);
    repo.branch("feature").git(&["update-index", "--force-remove", STATS]);
    repo.write(STATS, STATS_AFTER).commit("Replace it");
    assert_eq!(review_reporting(&repo, [defect()]).await.places(), [DEFECT_PLACE]);
}

#[tokio::test]
async fn an_enormous_line_that_did_not_change_does_not_hide_its_file() {
    let table = format!("TABLE = '{}'\n", "x".repeat(200_000));
    let repo = edit(STATS, format!("{STATS_BEFORE}{table}"), format!("{STATS_AFTER}{table}"));
    assert_eq!(review_reporting(&repo, [defect()]).await.places(), [DEFECT_PLACE]);
}

#[tokio::test]
async fn the_change_cannot_hide_a_file_with_its_own_attributes() {
    for attribute in ["linguist-generated", "-diff", "binary"] {
        let repo = small_change();
        repo.write(".gitattributes", format!("*.py {attribute}\n")).commit("Hide it");
        let model = Model::reporting([defect()]).await;
        for args in [&[][..], &["--head", "feature"]] {
            let report = review_with(&hermit(&repo, &model), args).await.complete();
            assert_eq!(report.places(), [DEFECT_PLACE], "{attribute}\n{report}");
        }
    }
}

#[tokio::test]
async fn attributes_come_from_the_base_tip_not_the_merge_base() {
    let repo = change(
        |main| main.write("src/.gitattributes", "a.py linguist-generated\n"),
        |feature| feature.write("src/a.py", "a = 1\n").write("src/b.py", "b = 2\n"),
    );
    repo.switch("main").write("src/.gitattributes", "b.py linguist-generated\n").commit("Swap");
    repo.switch("feature");
    let report = review_reporting(&repo, []).await;
    assert_eq!(report.paths("reviewed"), ["src/a.py"]);
    assert_eq!(report.paths("skipped"), ["src/b.py"]);
}

#[tokio::test]
async fn attributes_saved_with_a_byte_order_mark_and_crlf_apply() {
    let repo = change(
        |main| main.write(".gitattributes", "\u{FEFF}api.py linguist-generated\r\n"),
        |feature| feature.write("api.py", "x = 1\n"),
    );
    assert_holds(review_reporting(&repo, []).await.reason("api.py"), "generated");
}

#[tokio::test]
async fn secrets_in_env_files_stay_out_of_prompts_under_either_name() {
    let settings = |password| format!("{}PASSWORD={password}\n", distinct_lines("NAME", 9));
    let repo = change(
        |main| main.write(".env", settings("hunter2")),
        |feature| {
            feature.remove(".env").write(".env.example", settings(""));
            feature.write("app/.env.production", "KEY=hunter2\n").write("app/.env.sample", "KEY=\n")
        },
    );
    let model = Model::finding_nothing().await;
    let report = review(&hermit(&repo, &model)).await.complete();
    assert_eq!(report.paths("reviewed"), ["app/.env.sample"]);
    assert_lacks(&prompts(&model), "hunter2");
}

#[tokio::test]
async fn copies_of_one_file_each_count_against_the_limit_of_a_diff() {
    let content = "x\n".repeat(200_000);
    let repo = change(
        |main| main,
        |feature| ["a", "b", "c"].iter().fold(feature, |repo, name| repo.write(name, &content)),
    );
    let report = review_with(&hermit_in(&repo), &["--no-model"]).await.partial();
    assert_eq!(report.paths("failed"), ["c"]);
    assert_holds(report.reason("c"), "limit");
}
