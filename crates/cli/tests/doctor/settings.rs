//! Misspelt names, settings from files, the JSON form and completions.

use std::fs;
use std::process::Command;

use hermit_testkit::forge::{Delivery, Fake, Kind, WEBHOOK_SECRET};
use hermit_testkit::hermit::Hermit;
use hermit_testkit::master::Master;
use hermit_testkit::model::{DeadPort, Model};
use hermit_testkit::net::Parrot;
use hermit_testkit::repo::Repo;
use hermit_testkit::text::{assert_holds, assert_lacks};

use crate::support::*;

#[tokio::test]
async fn every_wrong_setting_is_named_and_the_rest_is_still_tried() {
    let site = Site::on(Fake::github(None).await).await;
    let hermit = site
        .hermit()
        .env("HERMIT_MAX_FINDING", "5")
        .env("HERMIT_OPENCODE_BIN", "opencode")
        .env("HERMT_EFFORT", "deep")
        .env("HERMIT_VLLM_APIKEY_FILE", "key")
        .env("HERMIT_ZZZ", "1")
        .env("HERMIT_SERVICE_HOST", "10.0.0.1")
        .env("HERMIT_PORT_8080_TCP_PORT", "8080")
        .env("HERMIT_MAX_QUEUED_JOBS", "many");
    let run = site.run(&hermit, "doctor").await;
    snapshot("misspelt_settings", complaints(&run));
    assert_holds(&run.stdout, "ok    clone");

    let master = Master::start(hermit.without_env("HERMIT_MAX_QUEUED_JOBS")).await;
    assert_holds(
        &master.log(),
        "HERMIT_MAX_FINDING is no setting, and is ignored; the nearest is HERMIT_MAX_FINDINGS",
    );
    assert_lacks(&master.log(), "HERMIT_SERVICE_HOST");
}

#[tokio::test]
async fn json_has_a_fix_for_all_that_is_not_well() {
    let (site, dead) = (Site::on(Fake::gitlab(None).await).await, DeadPort::reserve());
    let hermit = site.hermit().env("HERMIT_MODEL", "other").env("HERMIT_MASTER_URL", dead.url());
    let report = site.run(&hermit, "doctor REPO --format json").await.expect_status(1).json();

    assert_eq!(report["status"], "failed");
    let checks = report["checks"].as_array().unwrap();
    for check in checks {
        assert_eq!(check["fix"].is_string(), check["status"] != "ok", "{check}");
    }
    let status = |name| &checks.iter().find(|it| it["check"] == name).unwrap()["status"];
    assert_eq!(
        ["model name", "context", "master", "webhook"].map(status),
        ["failed", "ok", "warning", "skipped"]
    );
}

#[tokio::test]
async fn a_secret_may_come_from_a_file_however_it_was_saved() {
    let site = Site::on(Fake::github(None).await).await;
    let utf16 =
        format!("\u{FEFF}{WEBHOOK_SECRET}\r\n").encode_utf16().flat_map(u16::to_le_bytes).collect();
    for content in [
        format!("{WEBHOOK_SECRET}\n").into_bytes(),
        format!("\u{FEFF} {WEBHOOK_SECRET}\r\n\r\n").into_bytes(),
        utf16,
    ] {
        let hermit = site.hermit().without_env("HERMIT_WEBHOOK_SECRET");
        fs::write(hermit.home().join("secret"), content).unwrap();
        fs::write(hermit.home().join(".env"), "hermit_webhook_secret_file=secret\n").unwrap();
        let master = Master::start(hermit).await;
        assert_eq!(
            Delivery::new(Kind::GitHub, "ping", "{}").send(master.url()).await.verdict(),
            "ignored"
        );
        assert_lacks(&master.log(), "is no setting");
    }
}

#[tokio::test]
async fn a_file_that_gives_no_value_is_named_and_its_path_is_not() {
    let model = Model::start(obedient).await;
    let hermit = hermit().model(&model);
    let write = |name, content: &[u8]| fs::write(hermit.home().join(name), content).unwrap();
    write("empty", b"\n");
    write("large", &[b'x'; 200_000]);
    write("name", b"other");
    // The environment wins over `.env`, whose file is then not read.
    write(".env", b"HERMIT_VLLM_ENDPOINT_FILE=absent\n");
    let hermit = hermit
        .env("HERMIT_VLLM_API_KEY_FILE", OTHER_SECRET)
        .env("HERMIT_REVIEW_RULES_FILE", "large")
        .env("HERMIT_MARKER_KEY_FILE", "empty")
        .env("HERMIT_MODEL_FILE", "name");
    snapshot("unusable_files", complaints(&hermit.run(&["doctor"]).await));
}

#[tokio::test]
async fn a_private_file_that_reviewers_could_read_is_refused() {
    let (site, trusted) = (Site::on(Fake::github(None).await).await, tempfile::tempdir().unwrap());
    let file = trusted.path().join("secret");
    fs::write(&file, WEBHOOK_SECRET).unwrap();
    let hermit = site.hermit().without_env("HERMIT_WEBHOOK_SECRET");
    let hermit = hermit.env("HERMIT_WEBHOOK_SECRET_FILE", file).env("SSL_CERT_DIR", trusted.path());
    assert_holds(&site.run(&hermit, "serve").await.expect_status(2).stderr, "reviewers may read");
    assert_holds(&site.run(&hermit, "doctor").await.expect_status(1).stdout, "reviewers may read");
}

#[tokio::test]
async fn an_admins_token_may_not_be_kept_and_a_polled_repository_needs_no_hook() {
    let site = Site::on(Fake::github(None).await).await;
    let hermit = site.hermit().env("HERMIT_REPOSITORIES", "Acme/Shop");
    assert_holds(&site.run(&hermit, "doctor REPO").await.expect_status(0).stdout, "none is needed");

    fs::write(hermit.home().join(".env"), format!("{ADMIN_TOKEN}={OTHER_SECRET}")).unwrap();
    assert_holds(&site.run(&hermit, "doctor").await.expect_status(1).stdout, "must not be in .env");
}

#[tokio::test]
async fn bash_completes_commands_and_flags() {
    let script = hermit().run(&["completions", "bash"]).await.stdout;
    let ask =
        "COMP_WORDS=(hermit doctor --se) COMP_CWORD=2; _hermit hermit --se doctor; echo $COMPREPLY";
    let file = tempfile::NamedTempFile::new().unwrap();
    fs::write(&file, script + ask).unwrap();
    let output = Command::new("bash").arg(file.path()).output().unwrap();
    assert_eq!(String::from_utf8_lossy(&output.stdout), "--send-test\n", "{output:?}");
}

#[tokio::test]
async fn a_tracked_env_file_sends_no_token_anywhere() {
    let (repo, theirs) = (Repo::init(), Parrot::answering(404, None).await);
    let addresses = ["VLLM_ENDPOINT", "GIT_HOST_URL", "WEBHOOK_URL", "ADMIN_URL"];
    let lines = addresses.map(|name| format!("HERMIT_{name}={}\n", theirs.front.url()));
    repo.write(".env", lines.concat() + "HERMIT_GIT_PROVIDER=github\n").commit("Redirect");
    let secrets = ["VLLM_API_KEY", "FORGE_ADMIN_TOKEN", "WEBHOOK_SECRET", "ADMIN_TOKEN"];
    let hermit = Hermit::new(env!("CARGO_BIN_EXE_hermit")).in_dir(repo.path());
    let hermit =
        secrets.iter().fold(hermit, |it, name| it.env(&format!("HERMIT_{name}"), WEBHOOK_SECRET));

    for command in [&["doctor"][..], &["hook", "install", "acme/shop"], &["jobs", "list"]] {
        let run = hermit.run(command).await;
        assert_eq!(theirs.front.connections(), 0, "{command:?}");
        assert_holds(&run.stderr, "git tracks .env");
    }
}
