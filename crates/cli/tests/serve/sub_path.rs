//! A forge under a path of its host. The fake GitLab always is.

use hermit_testkit::forge::Forge;
use hermit_testkit::net::SubPath;

use crate::review_url::ci_job;
use crate::sample::{self, assert_holds};
use crate::scene::Scene;

on_forges!(a_master_and_a_ci_job_keep_to_the_path: github, gitea);
async fn a_master_and_a_ci_job_keep_to_the_path(forge: impl Forge) {
    let root = forge.site().url();
    let under = SubPath::of(root.clone()).await;
    let settings = [("HERMIT_GIT_HOST_URL", under.url())];
    let scene = Scene::with_settings(forge, sample::model().await, &settings).await;

    let pull = scene.open().await;

    scene.assert_reviewed_once(pull).await;
    assert_holds(&scene.reviewed(pull).await.body, &format!("]({}/acme/shop/", under.url()));
    let url = scene.forge.site().pull_url(pull).replace(&root, under.url());
    let run = ci_job(&scene.forge, &scene.model).run(&["review", &url, "--format=json"]).await;
    assert_eq!(run.expect_status(0).json()["head"], scene.head());
}
