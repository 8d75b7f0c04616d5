//! Three masters from the chart, with a pod for each review.

use std::collections::{BTreeMap, BTreeSet};

use hermit_jobs::Job;
use hermit_testkit::cluster::{Namespace, Object, Release};
use hermit_testkit::master::Signal;
use serde_json::{Value, json};

use crate::storm::{Installation, PLACES, World};

const MASTERS: usize = 3;
const STATE: &str = "hermit/state";

pub struct Cluster<'a> {
    world: &'a World,
    namespace: &'a Namespace,
}

impl<'a> Cluster<'a> {
    pub async fn install(world: &'a World, namespace: &'a Namespace) -> Self {
        let mut settings = BTreeMap::from(world.settings());
        let mut take = |name| settings.remove(name).unwrap();
        let keys = json!({"webhook": take("HERMIT_WEBHOOK_SECRET"), "app": world.app_key.pkcs1()});
        let config = json!({
            "gitProvider": take("HERMIT_GIT_PROVIDER"),
            "gitHostUrl": take("HERMIT_GIT_HOST_URL"),
            "githubAppId": take("HERMIT_GITHUB_APP_ID"),
            "vllmEndpoint": take("HERMIT_VLLM_ENDPOINT"),
            "model": take("HERMIT_MODEL"),
            "commitStatus": take("HERMIT_COMMIT_STATUS") == "true",
            "maxConcurrentJobs": PLACES / MASTERS,
        });
        let metadata = json!({"name": "keys"});
        let secret =
            json!({"apiVersion": "v1", "kind": "Secret", "metadata": metadata, "stringData": keys});
        namespace.add(&secret).await;
        let requests = json!({"requests": {"cpu": "10m", "memory": "32Mi"}});
        let values = json!({
            "replicaCount": MASTERS,
            "image": {"repository": "localhost/hermit", "tag": "test"},
            "config": config,
            "settings": settings,
            "secrets": {
                "githubAppKey": {"name": "keys", "key": "app"},
                "webhookSecret": {"name": "keys", "key": "webhook"},
            },
            "reviewer": {"resources": requests},
        });
        world.direct_to(Release::install(namespace, &[values]).await.url());
        Self { world, namespace }
    }

    async fn jobs_in(&self, state: &str) -> Vec<Job> {
        let mut jobs = Vec::new();
        for secret in self.namespace.jobs.now().iter().filter(|it| it.label(STATE) == Some(state)) {
            jobs.push(serde_json::from_str(&secret.secret_data().await["job.json.gz"]).unwrap());
        }
        jobs
    }

    /// Each Lease's name, its holder, and that master's pod.
    async fn leases(&self) -> Vec<[String; 3]> {
        let list = self.namespace.kubectl(&["get", "leases", "--output=json"]).await;
        let list: Value = serde_json::from_str(&list).unwrap();
        let fields =
            ["/metadata/name", "/spec/holderIdentity", "/metadata/annotations/hermit~1host"];
        let read =
            |it: &Value| fields.map(|at| it.pointer(at).unwrap().as_str().unwrap().to_owned());
        list["items"].as_array().unwrap().iter().map(read).collect()
    }

    /// The pods of the masters that have a job in `state`.
    async fn owners(&self, state: &str) -> BTreeSet<String> {
        let jobs = self.jobs_in(state).await;
        let leases = if jobs.is_empty() { Vec::new() } else { self.leases().await };
        let has_one = |master: &str| jobs.iter().any(|job| job.master.as_str() == master);
        leases.into_iter().filter(|[_, master, _]| has_one(master)).map(|[.., pod]| pod).collect()
    }
}

impl Installation for Cluster<'_> {
    async fn states(&self) -> Vec<String> {
        let jobs = self.namespace.jobs.now();
        let states = jobs.iter().filter_map(|job| job.label(STATE));
        states.filter(|state| *state != "finished").map(str::to_owned).collect()
    }

    async fn finished_jobs(&self) -> Vec<Job> {
        self.jobs_in("finished").await
    }

    async fn kill_masters(&self, state: Option<&str>) -> usize {
        let pods = match state {
            Some(state) => self.owners(state).await,
            None => [self.namespace.masters.now()[0].name().to_owned()].into(),
        };
        let (masters, mut killed) = (self.world.processes("serve"), Vec::new());
        for pod in &pods {
            let host = format!("HOSTNAME={pod}");
            if let Some(master) = masters.iter().find(|it| it.lists("environ", &host)) {
                master.signal(Signal::KILL);
                killed.push(pod.as_str());
            }
        }
        if !killed.is_empty() {
            // A new pod starts at once, where the kubelet would wait longer after each crash.
            self.namespace
                .kubectl(&[&["delete", "pods", "--wait=false"], &killed[..]].concat())
                .await;
            let serves = |pod: &Object| pod.is_ready() && !killed.contains(&pod.name());
            let is_whole = |pods: &[Object]| pods.len() == MASTERS && pods.iter().all(serves);
            self.namespace.masters.until("new masters", is_whole).await;
        }
        killed.len()
    }

    /// The masters lose the right to write Secrets. A full etcd would stop the cluster as well.
    async fn set_storage_full(&self, is_full: bool) {
        let verbs = ["get", "list", "watch", "delete", "create", "update"];
        let verbs = if is_full { &verbs[..4] } else { &verbs };
        let patch = json!([
            {"op": "test", "path": "/rules/0/resources", "value": ["secrets"]},
            {"op": "replace", "path": "/rules/0/verbs", "value": verbs},
        ]);
        let (role, patch) = (Release::FULL_NAME, patch.to_string());
        self.namespace.kubectl(&["patch", "role", role, "--type=json", "--patch", &patch]).await;
    }

    async fn log(&self) -> String {
        self.namespace.logs()
    }

    async fn remains(&self) -> Vec<String> {
        let pods = self.namespace.reviewers.now();
        let mut remains = Vec::from_iter(pods.iter().map(|pod| format!("the pod {}", pod.name())));
        remains.extend(self.world.processes("reviewer").iter().map(|it| format!("{it:?}")));
        for secret in self.namespace.jobs.now() {
            let keys = secret["data"].as_object().unwrap().keys();
            let keys = keys.filter(|key| *key != "job.json.gz");
            remains.extend(keys.map(|key| format!("{key} in the Secret {}", secret.name())));
        }
        let masters = self.namespace.masters.now();
        for [name, _, pod] in self.leases().await {
            let is_held = masters.iter().any(|master| master.name() == pod);
            if !is_held || name.starts_with("hermit-pull-") {
                remains.push(format!("the Lease {name}"));
            }
        }
        remains
    }
}
