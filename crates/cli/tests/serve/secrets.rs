//! Every secret setting holds a planted value, every server repeats what it is sent, and all that
//! HERMIT writes at its most verbose is searched.

use std::fs;

use hermit_testkit::forge::{Fake, Fault, Forge, Kind, Person, Recorded, WEBHOOK_SECRET};
use hermit_testkit::hermit::Hermit;
use hermit_testkit::master::Master;
use hermit_testkit::model::{Gate, Reply, Server, Task};
use hermit_testkit::net::{self, Parrot, Proxy};
use hermit_testkit::secrets::{assert_no_secret, secret_settings};
use hermit_testkit::trace::Trace;
use hermit_testkit::wait;
use serde_json::json;
use url::form_urlencoded::byte_serialize;

use crate::isolation::variable;
use crate::sample::{self, FEATURE, assert_holds};
use crate::scene::{Scene, github, gitlab, hermit};

const HIDDEN: &str = "[hidden]";
const APP_KEY: &str = "HERMIT_GITHUB_APP_PRIVATE_KEY";
const FORGE_ADMIN_TOKEN: &str = "HERMIT_FORGE_ADMIN_TOKEN";

/// Each encoding spells it differently.
fn planted(setting: &str) -> String {
    format!("planted+{}/5f&=", setting.trim_start_matches("HERMIT_").to_lowercase())
}

fn all_planted() -> Vec<String> {
    secret_settings().map(planted).collect()
}

fn plant_all(hermit: Hermit, proxy: &str) -> Hermit {
    let plant = |hermit: Hermit, name: &str| {
        let secret = planted(name);
        let value = match name {
            "HERMIT_MODEL_EXTRA_BODY" => json!({"account": secret}).to_string(),
            _ if name.ends_with("_PROXY") => {
                let password = String::from_iter(byte_serialize(secret.as_bytes()));
                proxy.replace("//", &format!("//ci:{password}@"))
            }
            _ => secret,
        };
        hermit.env(name, value)
    };
    secret_settings().fold(hermit, plant).env("HERMIT_LOG_LEVEL", "trace")
}

/// The metrics, and each page of the admin port.
async fn pages(master: &Master, job: &str) -> String {
    let client = net::client_builder(None).redirect(reqwest::redirect::Policy::none());
    let (client, admin) = (client.build().unwrap(), master.admin_url());
    let token = planted("HERMIT_ADMIN_TOKEN");
    let form = format!("token={}", String::from_iter(byte_serialize(token.as_bytes())));
    let sign_in = client.post(format!("{admin}/sign-in")).body(form);
    let sign_in = sign_in.header("content-type", "application/x-www-form-urlencoded");
    let welcome = sign_in.send().await.unwrap();
    let mut text = welcome.headers()["set-cookie"].to_str().unwrap().to_owned();
    let session = text.split(';').next().unwrap().to_owned();
    let job = format!("/jobs/{job}");
    let paths = ["/", "/jobs", "/deliveries", &job, "/api/jobs", &format!("/api{job}")];
    let urls = paths.map(|path| format!("{admin}{path}"));
    for url in urls.into_iter().chain([format!("{}/metrics", master.url())]) {
        let request = client.get(url).header("cookie", &session).bearer_auth(&token);
        text += &request.send().await.unwrap().error_for_status().unwrap().text().await.unwrap();
    }
    text.replace("&amp;", "&")
}

#[tokio::test]
async fn a_master_with_tokens_shows_none() {
    a_master_shows_none(gitlab().await, "text", None).await;
}

#[tokio::test]
async fn a_master_that_is_an_app_and_logs_json_shows_none() {
    let forge = github().await;
    let key = forge.register_app().pkcs1();
    a_master_shows_none(forge, "json", Some(key)).await;
}

async fn a_master_shows_none(forge: Fake, log_format: &str, app_key: Option<String>) {
    let (key, gate, trace) = (planted("HERMIT_VLLM_API_KEY"), Gate::default(), Trace::begin());
    let echo = format!("You sent {key} for {}", planted("HERMIT_MODEL_EXTRA_BODY"));
    let talkative = sample::on_added_line().detail(&echo).suggestion(&format!("mean = {key:?}"));
    let reply = Reply::findings([talkative]).summarised(&echo).held_by(&gate);
    let server = Server { api_key: Some(key.clone()), ..Server::default() };
    let model = server.start(move |_| reply.clone()).await;
    let proxy = Proxy::reaching(&[forge.site().front.address(), model.address()]).await;
    let (kind, site) = (forge.site().kind, forge.site());
    let (write, read) = (site.token(Person::Bot).to_owned(), site.read_token.clone());
    let customise = |hermit| {
        let hermit = plant_all(trace.of(hermit), &proxy.url())
            .env("HERMIT_LOG_FORMAT", log_format)
            .env("HERMIT_WEBHOOK_SECRET", WEBHOOK_SECRET)
            .without_env(FORGE_ADMIN_TOKEN);
        match &app_key {
            Some(key) => ["HERMIT_GITHUB_TOKEN", "HERMIT_GIT_READ_TOKEN", "HERMIT_GIT_READ_USER"]
                .into_iter()
                .fold(hermit, Hermit::without_env)
                .env("HERMIT_GITHUB_APP_ID", Fake::APP_ID.to_string())
                .env(APP_KEY, key),
            None => (hermit.without_env(APP_KEY))
                .env(&kind.token_variable(), &write)
                .env("HERMIT_GIT_READ_TOKEN", &read),
        }
    };
    let scene = Scene::customised(forge, model, customise).await;
    let mut secrets = all_planted();
    secrets.push(WEBHOOK_SECRET.into());
    secrets.extend(
        app_key.iter().flat_map(|it| it.lines()).filter(|it| it.len() == 64).map(String::from),
    );

    // The model's words hold secrets, and so does the forge's refusal of a thread.
    let opens_a_thread = |it: &Recorded| it.is_write() && it.json().to_string().contains("finding");
    scene.forge.inject(Fault::Echo(422), opens_a_thread);
    let (pull, opened) = scene.propose(&FEATURE).await;
    scene.model_is_asked(1).await;
    secrets.push(variable(scene.master.reviewers()[0], "HERMIT_REPORT_SECRET"));
    gate.release();
    assert_holds(&scene.reviewed(pull).await.prose(), HIDDEN);
    let near_miss = opened.delivery.clone().signed_with(&format!("{WEBHOOK_SECRET}x"));
    assert_eq!(scene.deliver(&near_miss).await.status, 401);

    let mut shown = pages(&scene.master, opened.answer().job_id()).await;
    let mut fail = async |file: &str| {
        let pushed = scene.push_file(file).await;
        let job = pushed.answer().job_id();
        wait::until("the job to tell of the echo", async || {
            let listing = scene.master.hermit().run(&["jobs", "show", job]).await;
            listing.stdout.contains(HIDDEN)
        })
        .await;
        shown += &pages(&scene.master, job).await;
    };
    let refusal = Reply::http_error(400, &echo);
    scene.model.on(Task::Review, move |_| refusal.clone());
    fail("refused.py").await;
    let ending = Reply::no_findings().finish_reason(key.leak());
    scene.model.on(Task::Review, move |_| ending.clone());
    fail("broken_off.py").await;
    scene.master.settle().await;
    // An App's token gets four tries.
    let by_reviewer = |it: &Recorded| it.is_git() && it.target.ends_with("=git-upload-pack");
    for _ in 0..if app_key.is_some() { 4 } else { 1 } {
        scene.forge.inject(Fault::Echo(403), by_reviewer);
    }
    fail("not_fetched.py").await;
    scene.master.settle().await;
    scene.forge.inject(Fault::Echo(400), move |it| it.path().ends_with(&format!("/{pull}")));
    fail("not_read.py").await;

    let (requests, commands) = (scene.forge.requests(), trace.commands().join("\n"));
    secrets.extend(requests.iter().filter_map(Recorded::token));
    assert_holds(&commands, "remote-http");
    let mut texts = vec![shown, commands, scene.master.log()];
    texts.extend(scene.model.requests().iter().map(|request| request.text()));
    texts.extend(requests.iter().map(|request| format!("{} {}", request.target, request.json())));
    let state = fs::read_dir(scene.master.state_dir()).unwrap().flatten();
    let files = state.filter_map(|file| fs::read(file.path()).ok());
    texts.extend(files.map(|bytes| String::from_utf8_lossy(&bytes).into_owned()));
    secrets.sort();
    secrets.dedup();
    texts.iter().for_each(|text| assert_no_secret(text, &secrets));
}

#[tokio::test]
async fn no_command_shows_what_a_server_or_a_proxy_repeats() {
    let (forge, trace) = (github().await, Trace::begin());
    let repo = sample::repository(&forge).await;
    let hides_the_echo = async |hermit: &Hermit, arguments: &[&str]| {
        let said = hermit.run(arguments).await.to_string();
        assert_holds(&said, HIDDEN);
        assert_no_secret(&said, &all_planted());
    };
    let install = ["hook", "install", "acme/shop"];

    // With 200, the echo is an answer of the wrong shape.
    for (kind, status) in [(Kind::GitHub, 400), (Kind::GitLab, 200), (Kind::Gitea, 407)] {
        let parrot = Parrot::answering(status, None).await;
        let url = parrot.front.url();
        let hermit = plant_all(trace.of(hermit()), &url)
            .without_env(APP_KEY)
            .in_dir(repo.path())
            .env("HERMIT_GIT_PROVIDER", kind.name())
            .env("HERMIT_MODEL", "coder");
        let addresses = ["HERMIT_GIT_HOST_URL", "HERMIT_VLLM_ENDPOINT", "HERMIT_WEBHOOK_URL"];
        let hermit = addresses.iter().fold(hermit, |it, name| it.env(name, &url));

        hides_the_echo(&hermit, &["review", &format!("{url}/acme/shop/pull/1"), "--post"]).await;
        hides_the_echo(&hermit, &install).await;
        if status != 200 {
            hides_the_echo(&hermit, &["doctor", "acme/shop"]).await;
            hides_the_echo(&hermit, &["review", "--explain"]).await;
        }
    }

    // Only a forge that lists its webhooks is sent the secret for one.
    forge.inject(Fault::Echo(422), Recorded::is_write);
    let hermit = (forge.site().configure(trace.of(hermit())))
        .env("HERMIT_WEBHOOK_SECRET", planted("HERMIT_WEBHOOK_SECRET"))
        .env("HERMIT_WEBHOOK_URL", forge.site().url())
        .env(FORGE_ADMIN_TOKEN, forge.site().token(Person::Writer));
    hides_the_echo(&hermit, &install).await;
    assert_eq!(forge.faults_waiting(), 0);
    assert_no_secret(&trace.commands().join("\n"), &all_planted());
}
