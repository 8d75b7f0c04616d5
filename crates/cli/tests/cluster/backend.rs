//! The Kubernetes store and runner on their own: the suites that the embedded ones pass, and what
//! only a store with several masters must do.

#[path = "../conformance/runner.rs"]
mod runner;
#[path = "../conformance/store.rs"]
mod store;

use std::{collections::BTreeMap, time::Duration};

use futures_util::{FutureExt, future::join_all};
use hermit_jobs::{
    Job, JobId, Journal, Outcome, SecretDigest, State, Store, StoreError, Variable, Watched,
    kubernetes::{Cluster, Connection, KubeRunner, KubeStore, Patience, PodSettings, Scheduling},
    update,
};
use hermit_testkit::cluster::{Namespace, kubeconfig};
use hermit_testkit::text::assert_holds;
use serde_json::{Value, json};
use store::{is_leased, job, pull, report_on, target};

const FORMAT_1: &str = include_str!("format-1.json");

async fn open(namespace: &Namespace, instance: &str) -> KubeStore {
    let connection = Connection {
        kubeconfig: Some(kubeconfig().into()),
        namespace: Some(namespace.name().into()),
        instance: instance.into(),
    };
    KubeStore::open(Cluster::connect(connection).await.unwrap()).await.unwrap()
}

#[tokio::test]
async fn the_kubernetes_store_conforms_beside_another_installations() {
    let namespace = Namespace::create().await;
    let other = open(&namespace, "other").await;
    let (others_job, _others_lease) = (job(&other, 1), other.lease(&pull(1)).await.unwrap());
    assert!(other.swap(&others_job, None).await.unwrap());

    store::conforms(&open(&namespace, "hermit").await).await;
    assert_eq!(other.of_pull(&pull(1)).await.unwrap(), [others_job]);
}

async fn open_runner(store: &KubeStore, variables: Vec<Variable>) -> KubeRunner {
    let settings = PodSettings {
        image: "localhost/hermit:test".into(),
        pull_policy: "Never".into(),
        pull_secrets: Vec::new(),
        service_account: None,
        user: None,
        requests: ["10m", "16Mi"].map(String::from),
        limits: ["1", "1Gi"].map(String::from),
        workspace: "/workspace".into(),
        workspace_size: "1Gi".into(),
        labels: BTreeMap::new(),
        annotations: BTreeMap::new(),
        scheduling: Scheduling::default(),
        trust: None,
        opencode: None,
        variables,
    };
    let [schedule, start, review] = [Duration::from_secs(300); 3];
    KubeRunner::open(store, settings, Patience { schedule, start, review }).await.unwrap()
}

#[tokio::test]
async fn the_kubernetes_runner_conforms() {
    let namespace = Namespace::create().await;
    let (store, master) = (open(&namespace, "hermit").await, runner::StandIn::start().await);
    let pods = open_runner(&store, master.variables()).await;
    let remains = async || namespace.kubectl(&["get", "pods", "-oname"]).await.lines().count();
    runner::conforms(&pods, &store, master, remains).await;
}

#[tokio::test]
async fn masters_see_each_others_jobs_leases_and_ends() {
    let namespace = Namespace::create().await;
    let (watcher, leaving, dying) = tokio::join!(
        open(&namespace, "hermit"),
        open(&namespace, "hermit"),
        open(&namespace, "hermit")
    );
    let job = job(&leaving, 1);
    assert!(leaving.swap(&job, None).await.unwrap());
    assert_eq!(watcher.next_change().await, job.id);

    drop(watcher.lease(&pull(1)).await.unwrap());
    let _held = leaving.lease(&pull(1)).await.unwrap();
    let _held_to_the_end = dying.lease(&pull(2)).await.unwrap();
    assert!(is_leased(&watcher, &pull(1)).await && is_leased(&watcher, &pull(2)).await);

    let dead = dying.master().clone();
    drop(dying);
    watcher.until_gone(&dead).await;
    drop(watcher.lease(&pull(2)).await.unwrap());
    assert!(is_leased(&watcher, &pull(1)).await, "a living master keeps its lease for as long");
    assert!(leaving.until_cut_off().now_or_never().is_none());

    leaving.resign().await;
    assert!(leaving.until_cut_off().now_or_never().is_some());
    watcher.until_gone(leaving.master()).await;
    drop(watcher.lease(&pull(1)).await.unwrap());
}

#[tokio::test]
async fn a_pods_keys_outlast_a_change_of_master_and_nothing_else() {
    let namespace = Namespace::create().await;
    let store = open(&namespace, "hermit").await;
    let attempt = |job: &Job| {
        let report_secret = Some(SecretDigest::generate().1);
        Some(Job { report_secret, ..job.with(State::Running(target())) })
    };
    let job = attempt(&job(&store, 1)).unwrap();
    assert!(store.swap(&job, None).await.unwrap());
    let name = namespace.kubectl(&["get", "secrets", "-oname"]).await.trim().to_owned();
    let keeps_token = async |change: &dyn Fn(&Job) -> Option<Job>| {
        namespace.kubectl(&["patch", &name, "-p", r#"{"stringData": {"token": "t"}}"#]).await;
        assert!(update(&store, &job.id, change).await.unwrap());
        namespace.get(&name).await["data"]["token"].is_string()
    };
    let master = hermit_jobs::MasterId::generate();
    assert!(keeps_token(&|job| Some(Job { master: master.clone(), ..job.clone() })).await);
    assert!(!keeps_token(&attempt).await);
    assert!(!keeps_token(&|job| Some(job.with(State::Queued))).await);
}

#[tokio::test]
async fn a_report_that_no_secret_holds_is_refused() {
    let namespace = Namespace::create().await;
    let store = open(&namespace, "hermit").await;
    let mut random = fastrand::Rng::with_seed(1);
    let noise = (0..20_000).map(|_| (0..100).map(|_| random.alphanumeric()).collect());
    let result = store.swap(&job(&store, 1).with(report_on(noise)), None).await;
    assert!(matches!(result, Err(StoreError::TooLarge)), "{result:?}");
}

/// What a release must keep of each Secret, by its name.
async fn stored(namespace: &Namespace, secrets: &[Value]) -> Vec<Value> {
    let mut stored = Vec::new();
    for secret in secrets {
        let name = secret["metadata"]["name"].as_str().unwrap();
        let secret = namespace.get(&format!("secret/{name}")).await;
        let mut annotations = secret["metadata"]["annotations"].clone();
        annotations["hermit/write"] = annotations["hermit/write"].is_string().into();
        let (labels, data) = (&secret["metadata"]["labels"], secret.secret_data().await);
        stored.push(json!([secret["type"], labels, annotations, data]));
    }
    stored
}

/// The sample is never edited once its format is released. The database's sample has every state.
#[tokio::test]
async fn version_1_secrets_open_whole_and_are_what_is_written_now() {
    let (namespace, copy) = tokio::join!(Namespace::create(), Namespace::create());
    let sample: Value = serde_json::from_str(FORMAT_1).unwrap();
    let secrets = sample["secrets"].as_array().unwrap();
    join_all(secrets.iter().map(|secret| namespace.add(secret))).await;
    let (store, id) = (open(&namespace, "hermit").await, JobId::parse(&"3".repeat(32)).unwrap());

    let (job, _) = store.get(&id).await.unwrap().unwrap();
    let (journal, _) = store.journal().await.unwrap();
    let watched = store.watched("shop/api").await.unwrap().unwrap();

    assert_eq!(
        json!([job, journal, watched]),
        json!(["job", "journal", "repository"].map(|it| &sample[it]))
    );
    assert_eq!(store.of_pull(&pull(7)).await.unwrap(), std::slice::from_ref(&job));
    assert_eq!(store.unfinished().await.unwrap(), [id]);
    let writer = open(&copy, "hermit").await;
    assert!(writer.swap(&job, None).await.unwrap());
    assert!(writer.swap_journal(&journal, None).await.unwrap());
    writer.watch(&watched).await.unwrap();
    assert_eq!(stored(&copy, secrets).await, stored(&namespace, secrets).await);
}

#[tokio::test]
async fn the_secrets_of_a_later_format_are_refused_and_left_as_they_are() {
    let namespace = Namespace::create().await;
    let store = open(&namespace, "hermit").await;
    let job = job(&store, 1).with(State::Finished(Outcome::Reviewed));
    assert!(store.swap(&job, None).await.unwrap());
    assert!(store.swap_journal(&Journal::default(), None).await.unwrap());
    store.watch(&Watched { repo: "shop/api".into(), ..Watched::default() }).await.unwrap();
    namespace.kubectl(&["annotate", "secrets", "--all", "--overwrite", "hermit/format=2"]).await;

    store.forget_finished(u64::MAX).await.unwrap();

    for read in [
        store.get(&job.id).await.map(drop),
        store.of_pull(&job.pull).await.map(drop),
        store.journal().await.map(drop),
        store.watched("shop/api").await.map(drop),
        store.all_watched().await.map(drop),
    ] {
        assert_holds(
            &read.unwrap_err().to_string(),
            "later HERMIT; run that, or delete the Secret",
        );
    }
}

#[tokio::test]
async fn only_the_pod_of_a_later_format_is_not_taken_for_a_stray() {
    let namespace = Namespace::create().await;
    let store = open(&namespace, "hermit").await;
    let (later, stray) = (job(&store, 1), job(&store, 2));
    assert!(store.swap(&later, None).await.unwrap());
    namespace.kubectl(&["annotate", "secrets", "--all", "--overwrite", "hermit/format=2"]).await;
    let _runner = open_runner(&store, Vec::new()).await;

    for (name, job) in [("later", later), ("stray", stray)] {
        let labels = json!({
            "app.kubernetes.io/managed-by": "hermit",
            "app.kubernetes.io/instance": "hermit",
            "app.kubernetes.io/component": "reviewer",
            "hermit/job": job.id,
        });
        let restricted = json!({
            "runAsNonRoot": true,
            "allowPrivilegeEscalation": false,
            "capabilities": {"drop": ["ALL"]},
            "seccompProfile": {"type": "RuntimeDefault"},
        });
        let container = json!({"name": "reviewer", "image": "none", "securityContext": restricted});
        let spec = json!({"schedulerName": "none", "containers": [container]});
        let metadata = json!({"name": name, "labels": labels});
        namespace
            .add(&json!({"apiVersion": "v1", "kind": "Pod", "metadata": metadata, "spec": spec}))
            .await;
    }

    let left = namespace
        .reviewers
        .until("the stray to go", |pods| pods.iter().all(|it| it.name() != "stray"))
        .await;
    assert!(matches!(&left[..], [pod] if !pod.is_being_deleted()), "{left:?}");
}

/// As a deletion that timed out, or that of a master which took this one for dead, would find it.
#[tokio::test]
async fn a_lease_that_is_taken_again_is_not_at_the_version_that_a_late_deletion_names() {
    let namespace = Namespace::create().await;
    let store = open(&namespace, "hermit").await;
    let (first, wanted) = (store.lease(&pull(1)).await.unwrap(), pull(1));
    let leases = namespace.kubectl(&["get", "leases", "-oname"]).await;
    let name = leases.lines().find(|name| name.contains("hermit-pull-")).unwrap();
    let before = namespace.get(name).await;

    // It waits in line, so the Lease is handed over before it can be deleted.
    let (second, ()) = tokio::join!(biased; store.lease(&wanted), async { drop(first) });

    let (_held, after) = (second.unwrap(), namespace.get(name).await);
    assert_eq!(after.uid(), before.uid());
    assert_ne!(after["metadata"]["resourceVersion"], before["metadata"]["resourceVersion"]);
}
