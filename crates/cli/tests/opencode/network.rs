//! Private CAs, proxies and keys, and connections that must not be made.

use hermit_testkit::forge::{Forge, Gitea, Person};
use hermit_testkit::hermit::Hermit;
use hermit_testkit::model::{Model, Reply, Server, after_diff};
use hermit_testkit::net::{Authority, Front, Proxy, Upstream};
use hermit_testkit::trace::Trace;

use crate::agent::*;
use crate::hostile::{Attack, obedient_model};
use crate::sample;
use crate::scene::{self, Scene, github, gitlab};
use crate::support::*;

#[tokio::test]
async fn a_master_reviews_through_a_proxy_with_a_private_ca_and_a_key() {
    let authority = Authority::generate();
    let forge = Gitea::start(Some(&authority)).await;
    let server = Server { api_key: Some("model-key".into()), ..Server::default() };
    let model = server.start(after_diff(|_| Reply::findings(sample::all_findings()))).await;
    let front = Front::start(Upstream::Tcp(model.address()), Some(&authority)).await;
    let proxy = Proxy::reaching(&[forge.site().front.address(), front.address()]).await;
    let scene = Scene::customised(forge, model, |hermit| {
        with_opencode(hermit)
            .env("HERMIT_VLLM_ENDPOINT", front.url())
            .env("HERMIT_VLLM_API_KEY", "model-key")
            .env("HTTP_PROXY", proxy.url())
            .env("HTTPS_PROXY", proxy.url())
    })
    .await;

    scene.assert_reviewed_once(scene.open().await).await;

    assert_eq!(scene.model.requests()[0].tools(), TOOLS);
    assert_eq!(scene.model.refused().len(), 0);
    assert_eq!(proxy.refused(), []);
    let tunnels = proxy.visits().into_iter().filter(|it| it.server == front.address().to_string());
    assert_eq!(tunnels.count(), front.connections());
}

/// Beside `configured`, only opencode's gateway, on which the reviewer itself listens.
#[track_caller]
fn assert_contacted_only(trace: &Trace, configured: &[String], is_opencode: bool) {
    let (mut contacted, listeners) = (trace.destinations(), trace.listeners());
    for server in configured {
        assert!(contacted.remove(server), "{server} is not in the record: {contacted:?}");
    }
    assert!(contacted.is_subset(&listeners), "{contacted:?}");
    assert!(contacted.iter().all(|gateway| gateway.starts_with("127.0.0.1:")), "{contacted:?}");
    assert_eq!(contacted.is_empty(), !is_opencode, "{contacted:?}");
}

fn traced(trace: &Trace, hermit: Hermit, is_opencode: bool) -> Hermit {
    let hermit =
        Attack::SETTINGS.iter().fold(trace.of(hermit), |it, (name, value)| it.env(name, value));
    if is_opencode { with_opencode(hermit) } else { hermit }
}

#[tokio::test]
async fn a_local_review_contacts_only_the_model_and_looks_up_no_name() {
    for is_opencode in [false, true] {
        let (repo, model) = (small_change(), Model::reporting([defect()]).await);
        let trace = Trace::begin();

        let run = traced(&trace, hermit(&repo, &model), is_opencode).run(&["review"]).await;

        assert_holds(&run.expect_status(0).stdout, DEFECT_PLACE);
        assert_contacted_only(&trace, &[model.address().to_string()], is_opencode);
    }
}

/// From its start, with no state, cache or home.
#[tokio::test]
async fn a_master_with_a_hostile_pull_request_contacts_only_its_servers_and_looks_up_no_name() {
    for is_opencode in [false, true] {
        let (forge, trace) = (Gitea::start(Some(&Authority::generate())).await, Trace::begin());
        let customise = |hermit| traced(&trace, hermit, is_opencode);
        let scene = Scene::customised(forge, obedient_model().await, customise).await;

        Attack::prepare().await.play(&scene).await;

        let commands = trace.commands().join("\n");
        assert_holds(&commands, r#""fetch""#);
        for verb in ["checkout", "clone", "submodule", "lfs", "commit", "merge", "push"] {
            assert_lacks(&commands, &format!("{verb:?}"));
        }
        let [forge, model] = [scene.forge.site().front.address(), scene.model.address()];
        let master = scene.master.url().replace("http://", "");
        assert_contacted_only(&trace, &[forge.to_string(), model.to_string(), master], is_opencode);
    }
}

#[tokio::test]
async fn a_ci_job_with_a_hostile_pull_request_contacts_only_its_servers_and_looks_up_no_name() {
    for (forge, is_opencode) in [(gitlab().await, false), (github().await, true)] {
        let (attack, model, trace) =
            (Attack::prepare().await, obedient_model().await, Trace::begin());
        forge.pose_as(&attack.decoy.front.url());
        let pull = attack.launch(&forge, &sample::repository(&forge).await).await;
        forge.comment(pull, Person::Writer, &attack.question()).await;
        let job =
            traced(&trace, forge.site().configure(scene::hermit().model(&model)), is_opencode);

        job.run(&["review", &forge.site().pull_url(pull), "--post"]).await.expect_status(0);

        attack.assert_failed(&forge, &model, pull).await;
        let servers = [forge.site().front.address(), model.address()].map(|it| it.to_string());
        assert_contacted_only(&trace, &servers, is_opencode);
    }
}
