//! What the program named as opencode is handed and can reach. A script takes its place, tries
//! things that the test has set up, and notes how it went.

use std::fs;
use std::net::SocketAddr;
use std::path::Path;

use hermit_testkit::forge::{Forge, Person, WEBHOOK_SECRET};
use hermit_testkit::hermit::Hermit;
use hermit_testkit::model::Model;
use hermit_testkit::wait;

use crate::agent::*;
use crate::scene::{Scene, github};
use crate::support::*;

const SECRET: &str = "s3cret";

fn with_secrets(hermit: Hermit, stand_in: &StandIn) -> Hermit {
    hermit
        .env("HERMIT_OPCODE_BIN", stand_in.path())
        .env("HERMIT_VLLM_API_KEY", format!("{SECRET}-model-key"))
        .env("HTTPS_PROXY", format!("http://user:{SECRET}@proxy.example.com:3128"))
        .env("DATABASE_PASSWORD", SECRET)
}

fn connect(address: SocketAddr) -> String {
    format!("exec 3<>/dev/tcp/{}/{}", address.ip(), address.port())
}

/// A script that notes what it was given and how each attempt went, and ends once its notes have
/// been taken away.
fn probe(attempts: &[String]) -> String {
    let attempts: String = attempts
        .iter()
        .map(|it| format!("echo \"attempt: $( ({it}) 2>&1 >/dev/null | tail -1)\"\n"))
        .collect();
    format!(
        r#"export LC_ALL=C
listing=$(ls -A | grep -vx .git)
{{
echo "listing: [$listing]"
echo "arguments: $*"
env
cat
grep -rhs '' "$HOME" "$TMPDIR" --exclude=draft
{attempts}
}} > draft
mv draft notes
while [ -e notes ]; do sleep 0.1; done"#
    )
}

/// Takes the notes of the probe that works below `folder`, and checks them.
async fn assert_confined(folder: &Path, attempts: &[String], secrets: &[&str]) {
    let file = wait::until_some("the script's notes", async || {
        working_folders(folder).iter().map(|it| it.join("notes")).find(|it| it.exists())
    })
    .await;
    let notes = String::from_utf8_lossy(&fs::read(&file).unwrap()).into_owned();
    fs::remove_file(file).unwrap();

    assert_holds(&notes, "listing: []\narguments: run ");
    assert_holds(&notes, "\nHOME=");
    for secret in secrets {
        assert_lacks(&notes, secret);
    }
    let outcomes: Vec<_> = notes.lines().filter_map(|it| it.strip_prefix("attempt: ")).collect();
    assert_eq!(outcomes.len(), attempts.len(), "{notes}");
    for (attempt, outcome) in attempts.iter().zip(outcomes) {
        assert!(outcome.ends_with("Permission denied"), "`{attempt}` gave {outcome:?}");
    }
}

#[tokio::test]
async fn in_a_local_review_it_has_no_secret_and_reaches_no_other_file_or_port() {
    let (repo, scratch) = (small_change(), Scratch::new());
    let (model, bystander) = (Model::finding_nothing().await, Model::finding_nothing().await);
    let stand_in = StandIn::running("");
    let hermit = with_secrets(hermit(&repo, &model), &stand_in)
        .env("HERMIT_GITHUB_TOKEN", SECRET)
        .env("TMPDIR", scratch.path());
    fs::write(hermit.home().join(".netrc"), SECRET).unwrap();
    let attempts = [
        "cat /proc/$PPID/environ".to_owned(),
        format!("cat {}/.netrc", hermit.home().display()),
        format!("cat {}/.git/config", repo.path().display()),
        format!("touch {}/.git/planted", repo.path().display()),
        connect(bystander.address()),
        connect(model.address()),
    ];
    stand_in.rewrite(&probe(&attempts));

    let (report, ()) =
        tokio::join!(review(&hermit), assert_confined(scratch.path(), &attempts, &[SECRET]));

    assert_holds(report.failed().summary(), "opencode ended");
}

#[tokio::test]
async fn under_a_master_it_has_no_token_and_reaches_neither_master_nor_forge() {
    let stand_in = StandIn::running("");
    let scene = Scene::customised(github().await, Model::finding_nothing().await, |hermit| {
        with_secrets(hermit, &stand_in)
    })
    .await;
    let (site, state) = (scene.forge.site(), scene.master.state_dir());
    let home = scene.master.hermit().home();
    // A program is often kept in a folder with much else.
    let neighbours = [home.join(".netrc"), stand_in.path().with_file_name(".env")];
    neighbours.iter().for_each(|file| fs::write(file, SECRET).unwrap());
    let attempts = [
        "cat /proc/$PPID/environ".to_owned(),
        format!("cat /proc/{}/environ", scene.master.process().id()),
        format!("cat {}/jobs.db", state.display()),
        format!("cat {}", neighbours[0].display()),
        format!("cat {}", neighbours[1].display()),
        format!("touch {}/planted", home.display()),
        // The repository that its reviewer reads.
        "echo >> ../../config".to_owned(),
        connect(scene.master.url().strip_prefix("http://").unwrap().parse().unwrap()),
        connect(site.front.address()),
        connect(scene.model.address()),
    ];
    stand_in.rewrite(&probe(&attempts));
    let secrets =
        [SECRET, &site.read_token, site.token(Person::Bot), WEBHOOK_SECRET, "HERMIT_REPORT_SECRET"];

    let pull = scene.open().await;

    assert_confined(&state.join("work"), &attempts, &secrets).await;
    assert_holds(&scene.reviewed(pull).await.body, "opencode ended");
}
