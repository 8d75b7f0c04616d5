//! One pod for each attempt at a job, owned by the job's Secret.

use std::{
    sync::Arc,
    time::{Duration, Instant},
};

use async_trait::async_trait;
use k8s_openapi::api::core::v1::{Pod, Secret};
use kube::{
    Resource, ResourceExt,
    api::{PostParams, Preconditions},
};
use tokio::{
    task::JoinSet,
    time::{sleep, timeout},
};

use super::{
    KubeStore, PodSettings,
    api::{Cluster, Error},
    diagnosis::{Condition, deleted, diagnose, is_scheduled},
    mirror::Mirror,
    pod, secret,
    store::Outline,
};
use crate::{Assignment, Fault, Job, Reviewer, Runner, StoreError};

/// The image's own user. An opencode image runs as root unless it is told otherwise.
const USER: u32 = 65532;
/// OpenShift assigns each namespace its user ids, and refuses any other.
const OPENSHIFT_GROUP: &str = "security.openshift.io";
/// How long a pod may wait for a ResourceQuota while no other reviewer is using it.
const TURN_PATIENCE: Duration = Duration::from_secs(15 * 60);
const TURN_PAUSE: Duration = Duration::from_secs(5);
/// A pod on a node that is down stays for much longer.
const REMOVAL_PATIENCE: Duration = Duration::from_secs(15);

/// How long a pod may take over each part of its life.
#[derive(Clone, Copy)]
pub struct Patience {
    pub schedule: Duration,
    pub start: Duration,
    pub review: Duration,
}

pub struct KubeRunner {
    pods: Pods,
    settings: PodSettings,
    _sweep: JoinSet<()>,
}

#[derive(Clone)]
struct Pods {
    cluster: Cluster,
    mirror: Mirror<Pod>,
    patience: Patience,
}

struct ReviewerPod {
    pods: Pods,
    name: String,
}

impl PodSettings {
    /// Where the operator named none.
    pub(super) async fn choose_user(&mut self, cluster: &Cluster) -> Result<(), Error> {
        if self.user.is_none() {
            let groups = cluster.call(cluster.client.list_api_groups()).await?.groups;
            self.user = groups.iter().all(|it| it.name != OPENSHIFT_GROUP).then_some(USER);
        }
        Ok(())
    }
}

impl KubeRunner {
    /// Fails if the settings make no valid pod.
    pub async fn open(
        store: &KubeStore,
        mut settings: PodSettings,
        patience: Patience,
    ) -> Result<Self, String> {
        let cluster = store.cluster.clone();
        settings.choose_user(&cluster).await.map_err(|error| error.to_string())?;
        let mirror = Mirror::start(&cluster, &cluster.selector(pod::COMPONENT), |_| {}).await;
        let pods = Pods { mirror: mirror.map_err(|error| error.to_string())?, cluster, patience };
        let mut sweep = JoinSet::new();
        sweep.spawn(pods.clone().sweep(store.unfinished.clone()));
        let runner = Self { pods, settings, _sweep: sweep };
        runner.rehearse().await?;
        Ok(runner)
    }

    /// Has Kubernetes judge a pod without making it, so that a mistake shows before any review.
    async fn rehearse(&self) -> Result<(), String> {
        let assignment = Assignment::blank();
        let dry_run = PostParams { dry_run: true, ..PostParams::default() };
        let cluster = &self.pods.cluster;
        match cluster.call(cluster.api().create(&dry_run, &self.pod(&assignment))).await {
            Err(error) if matches!(error.code(), Some(400 | 422)) => {
                return Err(format!("the HERMIT_POD_* settings make no valid pod. {error}"));
            }
            // What is missing may be about to be installed.
            Err(error) => {
                tracing::warn!("a reviewer's pod would be refused now. {error}");
            }
            Ok(_) => {}
        }
        Ok(())
    }

    fn pod(&self, assignment: &Assignment) -> Pod {
        let Patience { start, review, .. } = self.pods.patience;
        self.settings.pod(&self.pods.cluster, assignment, start + review)
    }

    /// Puts what the pod needs in the job's Secret. `None` if the job has moved on.
    async fn equip(&self, assignment: &Assignment) -> Result<Option<Secret>, Error> {
        let cluster = &self.pods.cluster;
        let (name, attempt) = (secret::name(cluster, &assignment.job), assignment.attempt());
        let is_wanted = |found: &Secret| secret::running_attempt(found) == Some(&attempt);
        let Some(mut found) = cluster.get(&name).await?.filter(is_wanted) else { return Ok(None) };
        found.data.get_or_insert_default().extend(self.settings.secret_data(assignment));
        let api = cluster.api::<Secret>();
        cluster.call(api.replace(&name, &PostParams::default(), &found)).await.map(Some)
    }

    /// Safe to repeat. Says whether there is a pod now.
    async fn create(&self, assignment: &Assignment, mut pod: Pod) -> Result<bool, Error> {
        let Some(owner) = self.equip(assignment).await? else { return Ok(false) };
        pod.owner_references_mut().extend(owner.controller_owner_ref(&()));
        let cluster = &self.pods.cluster;
        match cluster.call(cluster.api().create(&PostParams::default(), &pod)).await {
            Err(error) if !error.is_already_there() => Err(error),
            _ => Ok(true),
        }
    }
}

#[async_trait]
impl Runner for KubeRunner {
    async fn start(&self, assignment: &Assignment) -> Result<Box<dyn Reviewer>, Fault> {
        let (pod, mut since) = (self.pod(assignment), Instant::now());
        let mut has_said_so = false;
        loop {
            let error = match self.create(assignment, pod.clone()).await {
                Ok(true) => return Ok(self.pods.reviewer(pod.name_any())),
                Ok(false) => return Err(Fault::passing("its job has moved on")),
                Err(error) => error,
            };
            if self.pods.is_any_placed() {
                since = Instant::now();
            }
            let is_passing =
                error.is_over_quota() || matches!(error.code(), None | Some(409 | 429 | 500..));
            if !is_passing || since.elapsed() > TURN_PATIENCE {
                let reason = match error.is_over_quota() {
                    true => "a ResourceQuota leaves no room for its pod",
                    false => "Kubernetes refused its pod (the master's log says why)",
                };
                return Err(Fault::lasting(reason).because(error));
            }
            if !std::mem::replace(&mut has_said_so, true) {
                tracing::warn!("the reviewer's pod waits its turn. {error}");
            }
            sleep(TURN_PAUSE).await;
        }
    }

    fn outlives_master(&self) -> bool {
        true
    }

    async fn find(&self, job: &Job) -> Result<Option<Box<dyn Reviewer>>, StoreError> {
        let Some(attempt) = job.running_attempt() else { return Ok(None) };
        let name = pod::name(&self.pods.cluster, &job.id, attempt);
        Ok(self.pods.mirror.find(&name).await?.map(|_| self.pods.reviewer(name)))
    }
}

impl Pods {
    fn reviewer(&self, name: String) -> Box<dyn Reviewer> {
        Box::new(ReviewerPod { pods: self.clone(), name })
    }

    /// Reviewers are all alike, so the room of one that has a node will do for one that waits.
    fn is_any_placed(&self) -> bool {
        self.mirror
            .all()
            .iter()
            .any(|it| is_scheduled(it) && it.meta().deletion_timestamp.is_none())
    }

    async fn delete(&self, name: &str) -> Result<(), Error> {
        self.cluster.delete::<Pod>(name, Preconditions::default()).await
    }

    /// Deletes each pod whose job is not running that attempt, whoever started it.
    async fn sweep(mut self, mut jobs: Mirror<Outline>) {
        loop {
            for pod in self.mirror.all() {
                if let Err(error) = self.reclaim(&pod, &jobs).await {
                    tracing::warn!("cannot reclaim the pod {}: {error}", pod.name_any());
                    sleep(TURN_PAUSE).await;
                }
            }
            tokio::select! {
                () = self.mirror.tick() => {}
                () = jobs.tick() => {}
            }
        }
    }

    async fn reclaim(&self, pod: &Pod, jobs: &Mirror<Outline>) -> Result<(), Error> {
        let job = secret::job_id(pod).filter(|_| pod.meta().deletion_timestamp.is_none());
        let Some(job) = job else { return Ok(()) };
        let (name, owner) = (pod.name_any(), secret::name(&self.cluster, &job));
        let is_wanted = |owner: Option<Arc<Outline>>| {
            let is_its = |attempt| pod::name(&self.cluster, &job, attempt) == name;
            let owner = owner.as_deref();
            owner.is_some_and(secret::is_later)
                || owner.and_then(secret::running_attempt).is_some_and(is_its)
        };
        // The watch on pods may be ahead of that on jobs.
        if is_wanted(jobs.get(&owner)) || is_wanted(self.cluster.get(&owner).await?.map(Arc::new)) {
            return Ok(());
        }
        self.delete(&name).await
    }
}

impl ReviewerPod {
    async fn condition(&mut self) -> Condition {
        loop {
            match self.pods.mirror.find(&self.name).await {
                Ok(Some(pod)) => return diagnose(&pod),
                Ok(None) => return Condition::Ended(deleted()),
                Err(error) => tracing::warn!("cannot read the pod {}: {error}", self.name),
            }
            sleep(TURN_PAUSE).await;
        }
    }
}

#[async_trait]
impl Reviewer for ReviewerPod {
    async fn begun(&mut self) -> Result<(), Fault> {
        let Patience { schedule, start, .. } = self.pods.patience;
        let (mut unplaced_since, mut placed_at) = (Instant::now(), None);
        let mut has_said_so = false;
        loop {
            match self.condition().await {
                Condition::Running => return Ok(()),
                Condition::Ended(fault) => return Err(fault),
                Condition::Unscheduled(why) => {
                    let fault = Fault::passing("its pod could not be scheduled");
                    let fault = fault.because(why.as_deref().unwrap_or_default());
                    if why.is_some() && !std::mem::replace(&mut has_said_so, true) {
                        tracing::warn!("the reviewer waits, as {fault}");
                    }
                    if self.pods.is_any_placed() {
                        unplaced_since = Instant::now();
                    } else if unplaced_since.elapsed() > schedule {
                        return Err(fault);
                    }
                }
                Condition::Starting(why) => {
                    if placed_at.get_or_insert_with(Instant::now).elapsed() > start {
                        let seconds = start.as_secs();
                        let reason = format!(
                            "its pod did not start in {seconds} s (HERMIT_POD_START_SECONDS)"
                        );
                        let events = format!("see the events of the pod {}", self.name);
                        return Err(Fault::lasting(reason).because(why.unwrap_or(events)));
                    }
                }
            }
            self.pods.mirror.tick().await;
        }
    }

    async fn ended(&mut self) -> Fault {
        loop {
            if let Condition::Ended(fault) = self.condition().await {
                return fault;
            }
            self.pods.mirror.tick().await;
        }
    }

    /// Waits for the pod to go, since it counts against the limit until then.
    async fn remove(self: Box<Self>) {
        let removal = async {
            self.pods.delete(&self.name).await?;
            self.pods.mirror.until_absent(&self.name).await;
            Ok::<_, Error>(())
        };
        if let Ok(Err(error)) = timeout(REMOVAL_PATIENCE, removal).await {
            tracing::warn!("the pod {} is left to the sweep: {error}", self.name);
        }
    }
}
