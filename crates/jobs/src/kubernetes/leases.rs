//! Who is alive, and who may publish.
//!
//! Each master renews one Lease. Any other deletes it once it has stood still for too long, by its
//! own clock, so clocks need not agree. A pull request's Lease is never renewed: it holds for as
//! long as its holder's does.

use std::{collections::HashMap, sync::Arc, time::Duration};

use k8s_openapi::{
    api::coordination::v1::{Lease, LeaseSpec},
    apimachinery::pkg::apis::meta::v1::MicroTime,
    jiff::Timestamp,
};
use kube::{
    ResourceExt,
    api::{PostParams, Preconditions},
};
use tokio::{
    sync::{Notify, OwnedMutexGuard, watch},
    task::JoinSet,
    time::{Instant, sleep, sleep_until, timeout},
};

use super::{
    api::{Cluster, Error, host_name, pairs},
    mirror::Mirror,
};
use crate::{MasterId, store::Locks};

const COMPONENT: &str = "lease";
const MASTER_PREFIX: &str = "hermit-master-";
const RENEW_EVERY: Duration = Duration::from_secs(4);
/// A master stops publishing this long after it sent its last renewal that got through.
const TRUSTED_FOR: Duration = Duration::from_secs(15);
/// The margin over [`TRUSTED_FOR`] lets a post that was under way land first.
const DEAD_AFTER: Duration = Duration::from_secs(20);
const RETRY_PAUSE: Duration = Duration::from_secs(1);

pub(super) struct Leases {
    shared: Arc<Shared>,
    /// Ended when it is dropped.
    upkeep: tokio::sync::Mutex<JoinSet<()>>,
}

struct Shared {
    cluster: Cluster,
    master: MasterId,
    mirror: Mirror<Lease>,
    /// A pull request's Lease is taken, and given up, only under its lock.
    locks: Locks,
    released: Notify,
    trusted_until: watch::Sender<Instant>,
}

/// The Lease is deleted afterwards, in the background, since that may take several tries.
pub(super) struct Held {
    shared: Arc<Shared>,
    _lock: OwnedMutexGuard<()>,
}

impl Drop for Held {
    fn drop(&mut self) {
        self.shared.released.notify_one();
    }
}

impl Leases {
    /// Makes this master known to the others.
    pub async fn join(cluster: &Cluster, master: MasterId) -> Result<Self, Error> {
        let shared = Arc::new(Shared {
            mirror: Mirror::start(cluster, &cluster.selector(COMPONENT), |_| {}).await?,
            cluster: cluster.clone(),
            master,
            locks: Locks::default(),
            released: Notify::new(),
            trusted_until: watch::Sender::new(Instant::now()),
        });
        let presence = shared.renew(None).await?;
        let mut upkeep = JoinSet::new();
        upkeep.spawn(Arc::clone(&shared).keep_renewing(presence));
        upkeep.spawn(Arc::clone(&shared).keep_clearing());
        Ok(Self { shared, upkeep: upkeep.into() })
    }

    pub async fn take(&self, kind: &str, key: &str) -> Result<Held, Error> {
        let Shared { cluster, mirror, locks, .. } = &*self.shared;
        let name = format!("hermit-{kind}-{}", cluster.hash(key, 32));
        let held =
            Held { _lock: locks.named(&name).lock_owned().await, shared: Arc::clone(&self.shared) };
        let (api, wanted) = (cluster.api::<Lease>(), self.shared.lease(name.clone()));
        let mut mirror = mirror.clone();
        loop {
            match cluster.call(api.create(&PostParams::default(), &wanted)).await {
                Err(error) if error.code() == Some(409) => {}
                created => return created.map(|_| held),
            }
            let Some(found) = cluster.get::<Lease>(&name).await? else { continue };
            if holder(&found) == self.shared.master.as_str() {
                // A deletion may be on its way: one that timed out, or that of a master which took
                // this one for dead. It names the version that it read, so a write makes it fail.
                let renewed = Lease { metadata: found.metadata, ..self.shared.lease(name.clone()) };
                match cluster.call(api.replace(&name, &PostParams::default(), &renewed)).await {
                    Err(error) if matches!(error.code(), Some(404 | 409)) => continue,
                    replaced => return replaced.map(|_| held),
                }
            }
            mirror.tick().await;
            while mirror.get(&name).is_some_and(|lease| lease.uid() == found.uid()) {
                mirror.tick().await;
            }
        }
    }

    pub fn masters(&self) -> usize {
        let leases = self.shared.mirror.all();
        leases.iter().filter(|it| it.name_any().starts_with(MASTER_PREFIX)).count().max(1)
    }

    pub async fn until_gone(&self, master: &MasterId) {
        self.shared.mirror.until_absent(&presence_name(master.as_str())).await;
    }

    pub async fn until_roll_called(&self) {
        let mut mirror = self.shared.mirror.clone();
        let own = presence_name(self.shared.master.as_str());
        for lease in mirror.all() {
            let (name, version) = (lease.name_any(), lease.resource_version());
            while name.starts_with(MASTER_PREFIX)
                && name != own
                && mirror.get(&name).is_some_and(|now| now.resource_version() == version)
            {
                mirror.tick().await;
            }
        }
    }

    pub async fn until_cut_off(&self) {
        let trusted_until = || *self.shared.trusted_until.borrow();
        while Instant::now() < trusted_until() {
            sleep_until(trusted_until()).await;
        }
    }

    pub async fn resign(&self) -> Result<(), Error> {
        let Shared { cluster, master, trusted_until, .. } = &*self.shared;
        self.upkeep.lock().await.shutdown().await;
        trusted_until.send_replace(Instant::now());
        cluster.delete::<Lease>(&presence_name(master.as_str()), Preconditions::default()).await
    }
}

impl Shared {
    fn lease(&self, name: String) -> Lease {
        let mut metadata = self.cluster.metadata(name, COMPONENT);
        metadata.annotations = Some(pairs([("hermit/host", &host_name())]));
        let spec = LeaseSpec {
            holder_identity: Some(self.master.as_str().to_owned()),
            lease_duration_seconds: Some(DEAD_AFTER.as_secs() as i32),
            renew_time: Some(MicroTime(Timestamp::now())),
            ..LeaseSpec::default()
        };
        Lease { metadata, spec: Some(spec) }
    }

    /// Does not queue behind other calls: a busy master is not a dead one.
    async fn renew(&self, last: Option<Lease>) -> Result<Lease, Error> {
        let (api, options) = (self.cluster.api::<Lease>(), PostParams::default());
        let (name, sent) = (presence_name(self.master.as_str()), Instant::now());
        let write = async {
            let mut lease = self.lease(name.clone());
            let current = if last.is_some() { last } else { api.get_opt(&name).await? };
            let Some(current) = current else { return api.create(&options, &lease).await };
            lease.metadata = current.metadata;
            api.replace(&name, &options, &lease).await
        };
        let silence = |_| Error::Unreachable("it did not answer in time".into());
        let lease = timeout(TRUSTED_FOR / 2, write).await.map_err(silence)??;
        self.trusted_until.send_replace(sent + TRUSTED_FOR);
        Ok(lease)
    }

    async fn keep_renewing(self: Arc<Self>, first: Lease) {
        let mut last = Some(first);
        loop {
            sleep(if last.is_some() { RENEW_EVERY } else { RETRY_PAUSE }).await;
            let renewed = self.renew(last).await;
            last = renewed
                .inspect_err(|error| tracing::warn!("cannot renew this master's Lease: {error}"))
                .ok();
        }
    }

    async fn keep_clearing(self: Arc<Self>) {
        let (mut mirror, mut first_seen) = (self.mirror.clone(), HashMap::new());
        loop {
            tokio::select! {
                () = mirror.tick() => {}
                () = self.released.notified() => {}
            }
            let earlier = std::mem::take(&mut first_seen);
            for lease in mirror.all() {
                let version = (lease.name_any(), lease.resource_version());
                let since = earlier.get(&version).copied().unwrap_or_else(Instant::now);
                first_seen.insert(version, since);
                if let Err(error) = self.clear_if_spent(&lease, since.elapsed()).await {
                    tracing::warn!("cannot delete the Lease {}: {error}", lease.name_any());
                    sleep(RENEW_EVERY).await;
                }
            }
        }
    }

    async fn clear_if_spent(&self, lease: &Lease, unchanged_for: Duration) -> Result<(), Error> {
        let (name, is_own) = (lease.name_any(), holder(lease) == self.master.as_str());
        let mut lock = None;
        let is_spent = if name.starts_with(MASTER_PREFIX) {
            !is_own && unchanged_for > DEAD_AFTER
        } else if is_own {
            lock = self.locks.named(&name).try_lock_owned().ok();
            lock.is_some()
        } else {
            self.mirror.find(&presence_name(holder(lease))).await?.is_none()
        };
        if is_spent {
            self.cluster.delete_unchanged(lease).await?;
        }
        drop(lock);
        Ok(())
    }
}

fn presence_name(master: &str) -> String {
    format!("{MASTER_PREFIX}{master}")
}

fn holder(lease: &Lease) -> &str {
    lease.spec.as_ref().and_then(|spec| spec.holder_identity.as_deref()).unwrap_or_default()
}
