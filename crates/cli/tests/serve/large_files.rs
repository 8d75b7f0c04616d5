//! A fetch leaves out the files over 1 MiB, and the review is the same for it.

use hermit_testkit::forge::{Forge, Source};
use hermit_testkit::model::{LookUp, Model, Reply};
use hermit_testkit::repo::{Repo, git_command};
use serde_json::{Value, json};

use crate::sample::{self, CART, CART_AFTER, CART_BEFORE, FEATURE, assert_holds};
use crate::scene::{Scene, gitea, github, hermit};

const MIB: usize = 1 << 20;

/// Each is its own blob, and all compress well, which keeps the tests quick.
fn large(name: &str) -> String {
    format!("# {name}\n{}", "# filler\n".repeat(MIB / 9 + 1))
}

/// Lines of text that compress to no less than half, and differ with the seed.
pub fn noise(seed: u64, bytes: usize) -> String {
    let mut random = fastrand::Rng::with_seed(seed);
    let mut text = String::new();
    while text.len() < bytes {
        text += &format!("# {:x}\n", random.u128(..));
    }
    text[..bytes - 1].to_owned() + "\n"
}

/// Opens a pull request that makes `change` to a `main` that `start` fills.
async fn propose(
    forge: &impl Forge,
    start: impl FnOnce(&Repo) -> &Repo,
    change: impl FnOnce(&Repo) -> &Repo,
) -> u64 {
    let repo = Repo::init();
    start(repo.write(CART, CART_BEFORE)).commit("Start");
    forge.push(&repo, Source::Origin, "main").await;
    change(repo.branch("feature").write(CART, CART_AFTER)).commit("Change");
    forge.propose(&repo, &FEATURE).await
}

/// The report, and the bytes that the forge sent for it.
async fn review(forge: &impl Forge, pull: u64, model: Option<&Model>) -> (Value, usize) {
    let (site, before) = (forge.site(), forge.site().front.bytes_sent());
    let (hermit, url) = (site.configure(hermit()), site.pull_url(pull));
    let run = match model {
        Some(model) => hermit.model(model).run(&["review", &url, "--format", "json"]).await,
        None => hermit.run(&["review", &url, "--format", "json", "--no-model"]).await,
    };
    let report = serde_json::from_str(&run.stdout).unwrap_or_else(|_| panic!("{run}"));
    (report, site.front.bytes_sent() - before)
}

#[tokio::test]
async fn large_files_stay_on_a_real_gitea_and_are_listed_as_skipped() {
    let forge = gitea().await;
    let pull = propose(
        &forge,
        |main| {
            main.write("untouched.py", noise(0, MIB + 1))
                .write(".gitattributes", "made.txt linguist-generated\n")
                .write("edited.txt", large("before"))
                .write("deleted.txt", large("deleted"))
                .write("moved.txt", large("moved"))
                .write("old_name.py", noise(1, 500))
        },
        |feature| {
            feature
                .write("edited.txt", large("after"))
                .remove("deleted.txt")
                .write("added.txt", large("added"))
                .write("made.txt", large("made"))
                .write(".env", large("secrets"))
                .write("just_fits.txt", &large("just fits")[..MIB])
                .rename("moved.txt", "moved_here.txt")
                .remove("old_name.py")
                .write("new_name.py", noise(1, 500) + "edited = True\n")
        },
    )
    .await;

    let (report, bytes) = review(&forge, pull, None).await;

    let files = report["files"].as_array().unwrap().iter();
    let mut files: Vec<_> = files.map(|it| json!([it["path"], it["reason"]])).collect();
    files.sort_by_key(Value::to_string);
    let expected = json!([
        [".env", "may hold secrets, so it is never sent to the model"],
        ["added.txt", "larger than 1 MiB"],
        ["deleted.txt", "larger than 1 MiB"],
        ["edited.txt", "larger than 1 MiB"],
        ["just_fits.txt", null],
        ["made.txt", "generated, by .gitattributes"],
        ["moved_here.txt", "renamed, content unchanged"],
        ["new_name.py", null],
        [CART, null],
    ]);
    assert_eq!(json!(files), expected);
    assert!(bytes < MIB / 4, "{bytes}");
}

#[tokio::test]
async fn the_review_is_the_same_where_the_forge_refuses_or_ignores_the_filter() {
    let forge = github().await;
    let pull = propose(
        &forge,
        |main| {
            main.write("table.py", noise(0, MIB + 1))
                .write(".hermit.toml", large("settings"))
                .write("tax.py", "def levy(net):\n    return net\n")
                .write("till.py", "from tax import *\n\nprint(levy(1))\n")
        },
        |feature| feature.write("tax.py", "RATE = 1\n").write("added.txt", large("added")),
    )
    .await;

    let (filtered, few) = review(&forge, pull, None).await;

    assert_eq!(filtered["findings"][0]["path"], "till.py", "{filtered:#}");
    assert_holds(&filtered.to_string(), "64 KiB");
    for option in ["uploadpackfilter.blob:limit.allow", "uploadpack.allowFilter"] {
        forge.configure_git(option, "false");
        let (whole, many) = review(&forge, pull, None).await;
        assert_eq!(whole, filtered);
        assert!(many > few + MIB / 4, "{option}: {few}, then {many}");
    }
}

/// So many that git's complaints about them fill a pipe. Only one is ever written.
fn with_many_large_files(repo: &Repo) -> &Repo {
    repo.write("big.txt", large("big")).git(&["add", "big.txt"]);
    let (blob, mut command) = (repo.sha(":big.txt"), git_command(repo.path()));
    command.args(["update-index", "--add"]);
    for path in (0..400).map(|number| format!("data/{number:0>100}")) {
        command.args(["--cacheinfo", "100644", &blob, &path, "--skip-worktree", &path]);
    }
    assert!(command.status().unwrap().success());
    // A summary of the commit would read each of them.
    repo.git(&["commit", "--quiet", "--message", "Add data"]);
    repo
}

#[tokio::test]
async fn a_look_up_says_that_large_files_were_not_searched() {
    let forge = github().await;
    let pull = propose(&forge, with_many_large_files, |feature| feature).await;
    let look_ups =
        [LookUp::search("filler"), LookUp::search("order.fees"), LookUp::read("big.txt")];
    let model = Model::start(move |request| match request.step() {
        0 => Reply::no_findings().looking_up(&look_ups),
        _ => Reply::no_findings(),
    })
    .await;

    review(&forge, pull, Some(&model)).await;

    let requests = model.requests();
    for result in [
        "Files over 1 MiB were not searched.\n No line holds that text.",
        "return order.paid - order.fees",
        "That file is too large to read or search.",
    ] {
        assert_holds(requests[1].last(), result);
    }
}

#[tokio::test]
async fn a_crowd_of_files_takes_one_line_of_the_summary() {
    let scene = Scene::start(github().await, sample::model().await).await;
    let crowd = (0..20_000)
        .map(|number| (format!("vendor/{}/{number}.py", number % 100), "copied = 1\n".into()));
    scene.repo.import("feature", crowd);

    let pull = scene.open().await;

    let summary = scene.reviewed(pull).await.body;
    assert_holds(&summary, "Not covered: 20001 files");
    assert_holds(&summary, "- `vendor/`: **failed**, 20000 files were left out");
    assert_holds(&summary, &sample::on_added_line().title);
}

#[tokio::test]
async fn a_policy_that_is_too_large_fails_the_review() {
    let (forge, model) = (github().await, Model::reporting(Vec::new()).await);
    let pull = propose(&forge, |main| main.write("AGENTS.md", large("policy")), |it| it).await;

    let (report, _) = review(&forge, pull, Some(&model)).await;

    assert_eq!(report["status"], "failed");
    assert_holds(&report.to_string(), "AGENTS.md is over 1 MiB");
}
