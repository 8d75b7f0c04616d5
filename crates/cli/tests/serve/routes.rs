//! The master's answers to requests of every quality.

use hermit_testkit::forge::{Delivery, Forge, Kind, Proposal, WEBHOOK_SECRET};
use hermit_testkit::hermit::Hermit;
use hermit_testkit::master::Master;
use hermit_testkit::model::{DeadPort, Model};
use hermit_testkit::{net, wait};
use serde_json::{Value, json};
use tokio::io::{AsyncReadExt, AsyncWriteExt};
use tokio::net::TcpStream;

use crate::isolation::variable;
use crate::sample::{self, FEATURE};
use crate::scene::{Scene, github, hermit};

/// A master whose forge and model are down, which the answer to a delivery must not depend on.
pub struct LoneMaster {
    pub master: Master,
    _dead: DeadPort,
}

impl LoneMaster {
    pub async fn start(kind: Kind, settings: &[(&str, &str)]) -> Self {
        let dead = DeadPort::reserve();
        let hermit = settings
            .iter()
            .fold(Self::settings(kind, &dead), |it, (name, value)| it.env(name, value));
        Self { master: Master::start(hermit).await, _dead: dead }
    }

    /// The least that a master starts with.
    pub fn settings(kind: Kind, dead: &DeadPort) -> Hermit {
        hermit()
            .env("HERMIT_GIT_PROVIDER", kind.name())
            .env("HERMIT_GIT_HOST_URL", dead.url())
            .env(&kind.token_variable(), "write-token")
            .env("HERMIT_GIT_READ_TOKEN", "read-token")
            .env("HERMIT_WEBHOOK_SECRET", WEBHOOK_SECRET)
            .env("HERMIT_VLLM_ENDPOINT", dead.url())
            .env("HERMIT_MODEL", Model::NAME)
    }

    async fn status(&self, delivery: &Delivery) -> u16 {
        delivery.send(self.master.url()).await.status
    }

    /// The statuses of wrongly signed deliveries, one for each `X-Forwarded-For`.
    async fn forgeries_from(&self, clients: &[&str]) -> Vec<u16> {
        let mut statuses = Vec::new();
        for client in clients {
            let forgery = unknown_event(Kind::GitHub).signed_with("a guess");
            statuses.push(self.status(&forgery.header("x-forwarded-for", client)).await);
        }
        statuses
    }
}

pub fn unknown_event(kind: Kind) -> Delivery {
    Delivery::new(kind, "something_new", r#"{"action": "happened"}"#)
}

fn pull_event(kind: Kind, body: &str) -> Delivery {
    let name = if kind == Kind::GitLab { "Merge Request Hook" } else { "pull_request" };
    Delivery::new(kind, name, body)
}

#[tokio::test]
async fn a_delivery_is_authenticated_before_it_is_read() {
    for kind in Kind::ALL {
        let lone = LoneMaster::start(kind, &[]).await;
        let event = unknown_event(kind);

        assert_eq!(event.send(lone.master.url()).await.verdict(), "ignored", "{kind:?}");
        let mut forgeries = vec![
            event.clone().unsigned(),
            event.clone().signed_with(""),
            event.clone().signed_with(&WEBHOOK_SECRET[1..]),
            event.clone().signed_with(&WEBHOOK_SECRET[..WEBHOOK_SECRET.len() - 1]),
            pull_event(kind, "not JSON").unsigned(),
        ];
        // GitLab's token does not cover the body.
        if kind != Kind::GitLab {
            forgeries.push(Delivery { body: b"{}".to_vec(), ..event.clone() });
            forgeries.push(event.clone().unsigned().header("x-gitlab-token", WEBHOOK_SECRET));
        }
        for forgery in forgeries {
            assert_eq!(lone.status(&forgery).await, 401, "{forgery:?}");
        }
        for other in Kind::ALL.into_iter().filter(|other| *other != kind) {
            assert_eq!(lone.status(&unknown_event(other)).await, 404, "{other:?} at {kind:?}");
        }
    }
}

#[tokio::test]
async fn a_malformed_body_gets_400() {
    let incomplete = json!({"action": "opened", "object_kind": "merge_request", "object_attributes": {"action": "open"}});
    for kind in Kind::ALL {
        let lone = LoneMaster::start(kind, &[]).await;

        for body in
            ["", "not JSON", "{\"action\":", "[]", &incomplete.to_string(), &"[".repeat(100_000)]
        {
            assert_eq!(lone.status(&pull_event(kind, body)).await, 400, "{kind:?}: {body:.40}");
        }
        assert_eq!(lone.status(&pull_event(kind, "").with_body([0xff, 0xfe])).await, 400);
    }
}

on_forges!(a_head_that_is_no_commit_id_gets_400: github, gitlab);
async fn a_head_that_is_no_commit_id_gets_400(forge: impl Forge) {
    let scene = Scene::start(forge, sample::model().await).await;
    scene.courier.lose_deliveries();
    let (_, opened) = scene.propose(&FEATURE).await;

    let body = opened.delivery.payload().to_string().replace(&scene.head(), "--help");

    assert_eq!(scene.deliver(&opened.delivery.with_body(body)).await.status, 400);
}

#[tokio::test]
async fn a_body_over_the_limit_gets_413() {
    let lone = LoneMaster::start(Kind::GitHub, &[("HERMIT_MAX_BODY_BYTES", "4096")]).await;
    let of_size = |size: usize| unknown_event(Kind::GitHub).with_body(format!("{:size$}", "{}"));

    assert_eq!(lone.status(&of_size(4096)).await, 200);
    assert_eq!(lone.status(&of_size(4097)).await, 413);
    for (size, status) in [(4096, "200"), (4097, "413")] {
        assert_eq!(send_chunked(&lone.master, "/webhook/github", &of_size(size)).await, status);
    }
    let report_route = format!("/internal/report/{}", "0".repeat(32));
    assert_eq!(send_chunked(&lone.master, &report_route, &of_size(4097)).await, "413");
}

/// Sends no length. In one write, so that an early answer cannot cut the sending short.
async fn send_chunked(master: &Master, path: &str, delivery: &Delivery) -> String {
    let mut request =
        format!("POST {path} HTTP/1.1\r\nHost: hermit\r\nTransfer-Encoding: chunked\r\n");
    for (name, value) in &delivery.headers {
        request += &format!("{name}: {}\r\n", value.to_str().unwrap());
    }
    for chunk in delivery.body.chunks(1000) {
        request += &format!("\r\n{:x}\r\n{}", chunk.len(), str::from_utf8(chunk).unwrap());
    }
    request += "\r\n0\r\n\r\n";
    let mut stream = TcpStream::connect(master.url().trim_start_matches("http://")).await.unwrap();
    stream.write_all(request.as_bytes()).await.unwrap();
    let mut start = [0; "HTTP/1.1 200".len()];
    stream.read_exact(&mut start).await.unwrap();
    String::from_utf8_lossy(&start["HTTP/1.1 ".len()..]).into_owned()
}

on_forges!(a_form_encoded_delivery_is_the_same_event: github, gitea);
async fn a_form_encoded_delivery_is_the_same_event(forge: impl Forge) {
    let scene = Scene::start(forge, sample::model().await).await;
    scene.courier.lose_deliveries();
    let (pull, opened) = scene.propose(&FEATURE).await;
    let form = opened.delivery.clone().form_encoded();

    assert_eq!(scene.deliver(&form).await.verdict(), "accepted");
    assert_eq!(scene.deliver(&opened.delivery).await.verdict(), "duplicate");
    assert_eq!(scene.deliver(&form.with_body("other=1")).await.status, 400);

    scene.assert_reviewed_once(pull).await;
}

#[tokio::test]
async fn only_failed_authentication_is_rate_limited() {
    let lone = LoneMaster::start(
        Kind::GitHub,
        &[("HERMIT_RATE_LIMIT_PER_IP", "2"), ("HERMIT_RATE_LIMIT_WINDOW_SECONDS", "3600")],
    )
    .await;
    let genuine = unknown_event(Kind::GitHub);
    for _ in 0..5 {
        assert_eq!(lone.status(&genuine).await, 200);
    }

    // The header is not trusted, so these are all one client.
    let statuses = lone.forgeries_from(&["192.0.2.1", "192.0.2.2", "192.0.2.3"]).await;

    assert_eq!(statuses, [401, 401, 429]);
    assert_eq!(lone.status(&genuine).await, 200);
}

#[tokio::test]
async fn behind_a_trusted_proxy_each_client_has_its_own_limit_under_the_global_one() {
    let settings = [
        ("HERMIT_TRUST_X_FORWARDED_FOR", "true"),
        ("HERMIT_RATE_LIMIT_PER_IP", "1"),
        ("HERMIT_RATE_LIMIT_GLOBAL", "3"),
        ("HERMIT_RATE_LIMIT_WINDOW_SECONDS", "3600"),
    ];
    let lone = LoneMaster::start(Kind::GitHub, &settings).await;

    // The proxy adds the last address. Any before it are the client's own claim.
    let one_client = lone.forgeries_from(&["192.0.2.1", "192.0.2.1", "192.0.2.9, 192.0.2.1"]).await;
    assert_eq!(one_client, [401, 429, 429]);
    let others = lone.forgeries_from(&["192.0.2.2", "2001:db8::1", "192.0.2.4"]).await;
    assert_eq!(others, [401, 401, 429]);
}

#[tokio::test]
async fn a_rate_limit_ends_with_its_window() {
    let settings = [("HERMIT_RATE_LIMIT_PER_IP", "1"), ("HERMIT_RATE_LIMIT_WINDOW_SECONDS", "1")];
    let lone = LoneMaster::start(Kind::GitHub, &settings).await;

    for status in [429, 401] {
        wait::until(&format!("a {status}"), async || lone.forgeries_from(&[""]).await == [status])
            .await;
    }
}

#[tokio::test]
async fn healthz_tells_the_version_that_is_running() {
    let lone = LoneMaster::start(Kind::GitLab, &[("HERMIT_VERSION", "9.9.9")]).await;

    let response =
        net::client(None).get(format!("{}/healthz", lone.master.url())).send().await.unwrap();

    assert_eq!(response.status(), 200);
    let expected = json!({"status": "ok", "version": env!("CARGO_PKG_VERSION")});
    assert_eq!(response.json::<Value>().await.unwrap(), expected);
}

#[tokio::test]
async fn a_report_takes_the_secret_of_its_own_job() {
    let (model, gate) = sample::held_model().await;
    let scene = Scene::start(github().await, model).await;
    let (pull, opened) = scene.propose(&FEATURE).await;
    scene.model_is_asked(1).await;
    let secret = variable(scene.master.reviewers()[0], "HERMIT_REPORT_SECRET");
    let (_, other) = scene.propose(&Proposal::from_branch("other")).await;
    scene.model_is_asked(2).await;
    let report = async |job: &str, secret: &str| {
        let request =
            net::client(None).post(format!("{}/internal/report/{job}", scene.master.url()));
        request
            .bearer_auth(secret)
            .json(&json!({"status": "complete"}))
            .send()
            .await
            .unwrap()
            .status()
    };
    let job = opened.answer().job_id();

    for wrong in ["", WEBHOOK_SECRET, &scene.forge.site().read_token, job] {
        assert_eq!(report(job, wrong).await, 401, "{wrong}");
    }
    for other_job in [other.answer().job_id(), "no-such-job"] {
        assert_eq!(report(other_job, &secret).await, 401, "{other_job}");
    }
    assert_eq!(report(job, &secret).await, 400, "that is not a review");

    gate.release();
    scene.assert_reviewed_once(pull).await;
}
