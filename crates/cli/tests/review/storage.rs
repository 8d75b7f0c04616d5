//! However git has stored the objects, the review is the same.

use std::fs;

use hermit_testkit::model::Model;
use hermit_testkit::repo::Repo;

use crate::support::*;

const CALLER: &str = "from prices import net_price\n\nnet_price(1)\n";

/// It breaks a call in a folder that it leaves alone, which only a search of the head finds.
fn breaking_change() -> Repo {
    let prices = |name| format!("{}def {name}(gross):\n    pass\n", distinct_lines("rate", 200));
    change(
        |main| main.write("prices.py", prices("net_price")).write("a/b/cart.py", CALLER),
        |feature| feature.write("prices.py", prices("price_before_tax")),
    )
}

async fn alarms(repo: &Repo) -> Vec<String> {
    let args = ["--no-model", "--base", "origin/main", "--head", "HEAD"];
    review_with(&hermit_in(repo), &args).await.complete().places()
}

#[tokio::test]
async fn packs_deltas_and_borrowed_objects_are_all_read() {
    let repo = breaking_change();
    let borrower = repo.clone_with(&["--shared"]);
    let expected = alarms(&borrower).await;
    assert!(matches!(&expected[..], [place] if place.contains("a/b/cart.py")), "{expected:?}");

    for setting in ["repack.useDeltaBaseOffset=false", "pack.indexVersion=1", "pack.depth=50"] {
        repo.git(&["-c", setting, "repack", "-adf", "--write-midx"]);
        assert_eq!(alarms(&borrower).await, expected, "{setting}");
    }
    let name = repo.path().file_name().unwrap().display();
    let alternates = borrower.path().join(".git/objects/info/alternates");
    fs::write(alternates, format!("# A comment\n../../../{name}/.git/objects\n")).unwrap();
    assert_eq!(alarms(&borrower).await, expected);
}

#[tokio::test]
async fn a_damaged_object_fails_the_review() {
    let repo = breaking_change();
    let id = repo.sha("main:a/b/cart.py");
    let object = repo.path().join(format!(".git/objects/{}/{}", &id[..2], &id[2..]));
    fs::remove_file(&object).unwrap();
    fs::write(object, "damaged").unwrap();
    let report = review(&hermit(&repo, &Model::finding_nothing().await)).await.failed();
    assert!(report.summary().contains("git fsck"), "{}", report.summary());
}
