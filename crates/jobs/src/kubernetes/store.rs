//! Jobs kept in Secrets, which any number of masters change by compare-and-swap.

use std::time::Duration;

use async_trait::async_trait;
use futures_util::FutureExt;
use hermit_core::PullId;
use k8s_openapi::api::core::v1::Secret;
use kube::{
    ResourceExt,
    api::{ListParams, PartialObjectMeta, PostParams, Preconditions},
};
use tokio::sync::{Mutex, mpsc};

use super::{
    api::{Cluster, Kind},
    journal,
    leases::Leases,
    mirror::Mirror,
    secret::{self, COMPONENT, FINISHED, PULL, STATE},
    watched,
};
use crate::{
    Gist, Job, JobId, Journal, Lease, MasterId, Revision, Store, StoreError, Watched, pull_key,
};

const PAGE: u32 = 500;
/// Together within the 10 s that forges wait for an answer.
const CREATE_TRIES: usize = 16;
const QUOTA_LAG: Duration = Duration::from_millis(500);

/// A Secret without its data.
pub(super) type Outline = PartialObjectMeta<Secret>;

pub struct KubeStore {
    pub(super) cluster: Cluster,
    pub(super) unfinished: Mirror<Outline>,
    master: MasterId,
    leases: Leases,
    changes: Mutex<mpsc::UnboundedReceiver<JobId>>,
}

impl KubeStore {
    pub async fn open(cluster: Cluster) -> Result<Self, StoreError> {
        let (sender, changes) = mpsc::unbounded_channel();
        let touched = move |job: &Outline| {
            // Fails once the store is dropped.
            let _ = secret::job_id(job).map(|id| sender.send(id));
        };
        let unfinished = Mirror::start(&cluster, &unfinished(&cluster), touched).await?;
        let master = MasterId::generate();
        let leases = Leases::join(&cluster, master.clone()).await?;
        Ok(Self { cluster, unfinished, master, leases, changes: changes.into() })
    }

    /// Where a quota counts Secrets, the oldest finished jobs make room.
    async fn create(&self, secret: &Secret) -> Result<bool, StoreError> {
        let (cluster, mut tries) = (&self.cluster, 0);
        loop {
            let error =
                match cluster.call(cluster.api().create(&PostParams::default(), secret)).await {
                    Ok(_) => return Ok(true),
                    Err(error) if error.is_already_there() => return Ok(false),
                    Err(error) => error,
                };
            tries += 1;
            // Writers of a quota's account conflict with each other.
            if tries == CREATE_TRIES || !(error.is_over_quota() || error.code() == Some(409)) {
                return Err(error.into());
            }
            if error.is_over_quota()
                && let Some(oldest) =
                    self.finished().await?.iter().min_by_key(|it| secret::received_at(*it))
            {
                cluster.delete_unchanged(oldest).await?;
            }
            tokio::time::sleep(QUOTA_LAG).await;
        }
    }

    async fn finished(&self) -> Result<Vec<Outline>, StoreError> {
        let selector = format!("{},{STATE}={FINISHED}", self.cluster.selector(COMPONENT));
        let mut jobs = self.list::<Outline>(&selector).await?;
        jobs.retain(|job| !secret::is_later(job));
        Ok(jobs)
    }

    async fn list<K: Kind>(&self, selector: &str) -> Result<Vec<K>, StoreError> {
        let mut all = Vec::new();
        self.visit(selector, |object| all.push(object)).await?;
        Ok(all)
    }

    async fn visit<K: Kind>(
        &self,
        selector: &str,
        mut visit: impl FnMut(K),
    ) -> Result<(), StoreError> {
        let mut options = ListParams::default().labels(selector).limit(PAGE);
        loop {
            let page = self.cluster.call(self.cluster.api::<K>().list(&options)).await?;
            page.items.into_iter().for_each(&mut visit);
            options.continue_token = page.metadata.continue_.filter(|token| !token.is_empty());
            if options.continue_token.is_none() {
                return Ok(());
            }
        }
    }

    /// `false` if it is gone, or is not at the version that it names.
    async fn replace(&self, secret: &Secret) -> Result<bool, StoreError> {
        let (api, options) = (self.cluster.api(), PostParams::default());
        match self.cluster.call(api.replace(&secret.name_any(), &options, secret)).await {
            Err(error) if matches!(error.code(), Some(404 | 409)) => Ok(false),
            replaced => Ok(replaced.map(|_| true)?),
        }
    }
}

#[async_trait]
impl Store for KubeStore {
    fn master(&self) -> &MasterId {
        &self.master
    }

    async fn get(&self, id: &JobId) -> Result<Option<(Job, Revision)>, StoreError> {
        let found = self.cluster.get::<Secret>(&secret::name(&self.cluster, id)).await?;
        let Some(found) = found else { return Ok(None) };
        Ok(Some((secret::decode(&found)?, Revision(found.resource_version().unwrap_or_default()))))
    }

    async fn swap(&self, job: &Job, expected: Option<Revision>) -> Result<bool, StoreError> {
        let cluster = &self.cluster;
        let mut secret = secret::encode(cluster, job)?;
        let name = secret.name_any();
        let Some(Revision(version)) = expected else { return self.create(&secret).await };
        secret.metadata.resource_version = Some(version);
        // When a job only changes masters, its pod may have yet to read what it was given.
        let attempt = job.running_attempt();
        let is_under_way = |found: &Secret| secret::running_attempt(found) == attempt;
        if attempt.is_some()
            && let Some(found) = cluster.get(&name).await?.filter(is_under_way)
        {
            let mut data = found.data.unwrap_or_default();
            data.extend(secret.data.unwrap_or_default());
            secret.data = Some(data);
        }
        self.replace(&secret).await
    }

    async fn of_pull(&self, pull: &PullId) -> Result<Vec<Job>, StoreError> {
        let label = secret::pull_label(&self.cluster, pull);
        let selector = format!("{},{PULL}={label}", self.cluster.selector(COMPONENT));
        self.list(&selector).await?.iter().map(secret::decode).collect()
    }

    async fn unfinished(&self) -> Result<Vec<JobId>, StoreError> {
        let mut jobs = self.list::<Outline>(&unfinished(&self.cluster)).await?;
        jobs.sort_by_key(secret::received_at);
        Ok(jobs.iter().filter_map(secret::job_id).collect())
    }

    async fn each(&self, visit: &mut (dyn FnMut(Gist) + Send)) -> Result<(), StoreError> {
        let read =
            |found: Secret| secret::decode(&found).iter().map(Gist::of).for_each(&mut *visit);
        self.visit(&self.cluster.selector(COMPONENT), read).await
    }

    async fn journal(&self) -> Result<(Journal, Option<Revision>), StoreError> {
        let found = self.cluster.get::<Secret>(&journal::name(&self.cluster)).await?;
        let Some(found) = found else { return Ok(Default::default()) };
        Ok((journal::decode(&found)?, found.resource_version().map(Revision)))
    }

    async fn swap_journal(
        &self,
        journal: &Journal,
        expected: Option<Revision>,
    ) -> Result<bool, StoreError> {
        let mut secret = journal::encode(&self.cluster, journal)?;
        let Some(Revision(version)) = expected else { return self.create(&secret).await };
        secret.metadata.resource_version = Some(version);
        self.replace(&secret).await
    }

    /// Renewing the Lease is a write every few seconds, so a probe needs no call of its own.
    async fn check(&self) -> Result<(), StoreError> {
        let cut_off = self.leases.until_cut_off().now_or_never();
        cut_off.map_or(Ok(()), |()| Err(StoreError::Failed("the Lease is not renewed".into())))
    }

    async fn forget_finished(&self, time: u64) -> Result<(), StoreError> {
        for job in self.finished().await? {
            if secret::received_at(&job) < time {
                self.cluster.delete_unchanged(&job).await?;
            }
        }
        Ok(())
    }

    async fn lease(&self, pull: &PullId) -> Result<Lease, StoreError> {
        Ok(Box::new(self.leases.take("pull", &pull_key(pull)).await?))
    }

    fn leases_outlive_master(&self) -> bool {
        true
    }

    async fn watched(&self, repo: &str) -> Result<Option<Watched>, StoreError> {
        let found = self.cluster.get(&watched::name(&self.cluster, repo)).await?;
        found.as_ref().map_or(Ok(None), watched::decode)
    }

    async fn all_watched(&self) -> Result<Vec<Watched>, StoreError> {
        let all = self.list(&self.cluster.selector(watched::COMPONENT)).await?;
        all.iter().filter_map(|it| watched::decode(it).transpose()).collect()
    }

    async fn watch(&self, watched: &Watched) -> Result<(), StoreError> {
        watched::write(&self.cluster, watched).await
    }

    async fn unwatch(&self, repo: &str) -> Result<(), StoreError> {
        let name = watched::name(&self.cluster, repo);
        Ok(self.cluster.delete::<Secret>(&name, Preconditions::default()).await?)
    }

    async fn watch_lease(&self) -> Result<Lease, StoreError> {
        Ok(Box::new(self.leases.take("watch", "").await?))
    }

    fn masters(&self) -> usize {
        self.leases.masters()
    }

    async fn next_change(&self) -> JobId {
        match self.changes.lock().await.recv().await {
            Some(id) => id,
            None => std::future::pending().await,
        }
    }

    async fn until_gone(&self, master: &MasterId) {
        self.leases.until_gone(master).await;
    }

    async fn until_roll_called(&self) {
        self.leases.until_roll_called().await;
    }

    async fn until_cut_off(&self) {
        self.leases.until_cut_off().await;
    }

    async fn resign(&self) {
        if let Err(error) = self.leases.resign().await {
            tracing::warn!("this master's jobs wait until its Lease runs out: {error}");
        }
    }
}

fn unfinished(cluster: &Cluster) -> String {
    format!("{},{STATE}!={FINISHED}", cluster.selector(COMPONENT))
}
