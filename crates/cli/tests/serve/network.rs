//! Proxies, private CAs, and hosts that must not be contacted.

use hermit_testkit::forge::{Fake, Fault, Forge, Person, Recorded};
use hermit_testkit::net::{Authority, Front, Parrot, Proxy, Upstream};

use crate::review_url::ci_job;
use crate::sample::{self, FEATURE, assert_holds, assert_lacks};
use crate::scene::{Scene, github, hermit};

/// The requests that carry one of the bot's tokens.
fn bots_requests(forge: &Fake) -> Vec<Recorded> {
    let tokens = [forge.site().token(Person::Bot), &forge.site().read_token];
    let mut requests = forge.requests();
    requests.retain(|request| request.token().is_some_and(|token| tokens.contains(&&*token)));
    requests
}

// The proxy reaches only the forge and the model, so this is the airgap too.
on_forges!(the_api_git_and_the_model_go_through_the_proxy_and_nothing_else_does: github, gitlab);
async fn the_api_git_and_the_model_go_through_the_proxy_and_nothing_else_does(forge: Fake) {
    let model = sample::model().await;
    let proxy = Proxy::reaching(&[forge.site().front.address(), model.address()]).await;
    let url = proxy.url();
    // On its own, git ignores `HTTP_PROXY` in upper case.
    let scene =
        Scene::with_settings(forge, model, &[("HTTP_PROXY", &url), ("HTTPS_PROXY", &url)]).await;

    scene.assert_reviewed_once(scene.open().await).await;

    let requests = bots_requests(&scene.forge);
    assert!(requests.iter().any(Recorded::is_git));
    for request in requests {
        assert!(request.header("via").is_some(), "{} went direct", request.target);
    }
    assert!(scene.model.requests()[0].headers.contains_key("via"));
    assert_eq!(proxy.refused(), []);
}

#[tokio::test]
async fn tls_with_a_private_ca_is_tunnelled_through_the_proxy() {
    for variable in ["https_proxy", "ALL_PROXY"] {
        let authority = Authority::generate();
        let (forge, model) = (Fake::gitlab(Some(&authority)).await, sample::model().await);
        let model_front = Front::start(Upstream::Tcp(model.address()), Some(&authority)).await;
        let proxy = Proxy::reaching(&[forge.site().front.address(), model_front.address()]).await;
        let settings = [(variable, &*proxy.url()), ("HERMIT_VLLM_ENDPOINT", &model_front.url())];
        let scene = Scene::with_settings(forge, model, &settings).await;
        scene.forge.push(&scene.repo, FEATURE.source, FEATURE.branch).await;
        let connections = || scene.forge.site().front.connections() + model_front.connections();
        let authors = connections();

        let pull = scene.forge.open(&FEATURE).await;

        scene.summary_arrives(pull).await;
        scene.assert_reviewed_once(pull).await;
        assert!(proxy.visits().iter().all(|visit| visit.method == "CONNECT" && visit.allowed));
        assert_eq!(connections() - authors, proxy.visits().len(), "{variable}");
    }
}

#[tokio::test]
async fn no_proxy_exempts_the_api_git_and_the_model() {
    let proxy = Proxy::reaching(&[]).await;
    let settings = [("http_proxy", &*proxy.url()), ("NO_PROXY", "example.test,127.0.0.1")];
    let scene = Scene::with_settings(github().await, sample::model().await, &settings).await;

    scene.assert_reviewed_once(scene.open().await).await;

    assert_eq!(proxy.visits(), []);
}

#[tokio::test]
async fn a_ci_job_trusts_the_bundle_it_is_given_and_no_other() {
    let (authority, other) = (Authority::generate(), Authority::generate());
    let (forge, model) = (Fake::github(Some(&authority)).await, sample::model().await);
    let repo = sample::repository(&forge).await;
    let pull = forge.propose(&repo, &FEATURE).await;
    let arguments = ["review", &forge.site().pull_url(pull), "--post"];
    let trusting = |authority: &Authority| {
        ci_job(&forge, &model).env("HERMIT_CA_BUNDLE_PATH", authority.bundle())
    };

    let refused = trusting(&other).run(&arguments).await;
    assert_holds(&refused.expect_status(3).stderr, "HERMIT_CA_BUNDLE_PATH");
    assert!(bots_requests(&forge).is_empty());

    trusting(&authority).run(&arguments).await.expect_status(0);
    sample::assert_published_once(&forge, pull, &repo.sha("HEAD")).await;
}

on_forges!(hosts_named_in_a_delivery_are_not_contacted: github, gitlab);
async fn hosts_named_in_a_delivery_are_not_contacted(forge: Fake) {
    let (scene, stranger) = (Scene::start(forge, sample::model().await).await, github().await);
    scene.courier.lose_deliveries();
    let (pull, opened) = scene.propose(&FEATURE).await;
    let (own_url, other_url) = (scene.forge.site().front.url(), stranger.site().front.url());
    let body = opened.delivery.payload().to_string().replace(&own_url, &other_url);
    assert_holds(&body, &other_url);

    scene.deliver(&opened.delivery.with_body(body)).await;

    scene.assert_reviewed_once(pull).await;
    assert_eq!(stranger.site().front.connections(), 0);
}

on_forges!(a_redirect_to_another_host_is_not_followed: github, gitlab);
async fn a_redirect_to_another_host_is_not_followed(forge: Fake) {
    let (stranger, model) = (github().await, sample::model().await);
    let pull = forge.propose(&sample::repository(&forge).await, &FEATURE).await;
    let arguments = ["review", &forge.site().pull_url(pull)];

    for of_git in [false, true] {
        forge.inject(Fault::Redirect(stranger.site().url()), move |request| {
            request.is_git() == of_git
        });
        ci_job(&forge, &model).run(&arguments).await;

        assert_eq!(forge.faults_waiting(), 0);
        assert_eq!(stranger.site().front.connections(), 0, "{:#?}", stranger.requests());
    }
}

#[tokio::test]
async fn a_redirect_within_the_forge_is_followed() {
    let forge = github().await;
    forge.inject(Fault::Redirect(forge.site().url()), |request| request.path().contains("/pulls/"));
    forge.inject(Fault::Redirect(forge.site().url()), Recorded::is_write);
    let scene = Scene::start(forge, sample::model().await).await;

    scene.assert_reviewed_once(scene.open().await).await;

    assert_eq!(scene.forge.faults_waiting(), 0);
}

on_forges!(no_address_in_an_answer_is_followed_not_even_to_the_next_page: github, gitlab);
async fn no_address_in_an_answer_is_followed_not_even_to_the_next_page(forge: Fake) {
    let (decoy, model) = (Parrot::answering(404, None).await, sample::model().await);
    let repo = sample::repository(&forge).await;
    let pull = forge.propose(&repo, &FEATURE).await;
    forge.chatter(pull, 120).await;
    forge.pose_as(&decoy.front.url());

    let arguments = ["review", &forge.site().pull_url(pull), "--post"];
    ci_job(&forge, &model).run(&arguments).await.expect_status(0);

    assert!(bots_requests(&forge).iter().any(|it| it.query().ends_with("page=2")));
    assert_lacks(&sample::summary(&forge, pull).await.body, &decoy.front.url());
    assert_eq!(decoy.front.connections(), 0);
}

#[tokio::test]
async fn a_model_servers_redirect_is_not_followed() {
    let (redirecting, model) = (github().await, sample::model().await);
    let repo = sample::repository(&redirecting).await;
    for _ in 0..20 {
        redirecting.inject(Fault::Redirect(model.url()), |_| true);
    }
    let hermit = hermit().in_dir(repo.path()).model(&model);

    let run = hermit.env("HERMIT_VLLM_ENDPOINT", redirecting.site().url()).run(&["review"]).await;

    assert_holds(&run.expect_status(3).stdout, "a redirect, which is not followed");
    assert_eq!(model.requests().len(), 0);
}
