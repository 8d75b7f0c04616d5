//! A job as a Secret. This is a stored format.

use std::io::Read;

use flate2::{Compression, read::GzDecoder, read::GzEncoder};
use hermit_core::{PullId, random_hex};
use k8s_openapi::{ByteString, api::core::v1::Secret};
use kube::ResourceExt;
use serde::{Serialize, de::DeserializeOwned};

use super::api::{Cluster, pairs};
use crate::{Job, JobId, State, StoreError, pull_key};

/// Covers the name, labels, annotations and JSON of each kind of Secret.
const FORMAT_VERSION: &str = "1";
pub const COMPONENT: &str = "job";
pub const JOB: &str = "hermit/job";
pub const PULL: &str = "hermit/pull";
pub const STATE: &str = "hermit/state";
pub const FINISHED: &str = "finished";
const ATTEMPT: &str = "hermit/attempt";
const FORMAT: &str = "hermit/format";
const RECEIVED_AT: &str = "hermit/received-at";
/// Compressed, so that the report on 20,000 files fits.
const JOB_KEY: &str = "job.json.gz";
const MAX_BYTES: usize = 1 << 20;

pub fn name(cluster: &Cluster, id: &JobId) -> String {
    format!("hermit-{id}-{}", cluster.hash("", 6))
}

pub fn pull_label(cluster: &Cluster, pull: &PullId) -> String {
    cluster.hash(&pull_key(pull), 32)
}

/// Holds the job and nothing else, so writing it removes what a reviewer was given.
pub fn encode(cluster: &Cluster, job: &Job) -> Result<Secret, StoreError> {
    let mut secret = new(cluster, name(cluster, &job.id), COMPONENT, JOB_KEY, pack(job)?);
    let state = match job.state {
        State::Queued => "queued",
        State::Ready(_) => "ready",
        State::Running(_) => "running",
        State::Reported(..) => "reported",
        State::Finished(_) => FINISHED,
    };
    let pull = pull_label(cluster, &job.pull);
    secret.labels_mut().extend(pairs([(JOB, job.id.as_str()), (PULL, &pull), (STATE, state)]));
    secret.annotations_mut().extend(pairs([
        (RECEIVED_AT, &job.received_at.to_string()),
        ("hermit/pull-request", &job.pull.to_string()),
    ]));
    secret.annotations_mut().extend(job.running_attempt().map(|it| (ATTEMPT.into(), it.into())));
    Ok(secret)
}

pub fn decode(secret: &Secret) -> Result<Job, StoreError> {
    refuse_later(secret)?;
    unpack(secret, JOB_KEY).ok_or_else(|| wrong(secret, "holds no job; delete it"))
}

/// Of any kind that HERMIT stores.
pub fn new(cluster: &Cluster, name: String, kind: &str, key: &str, value: ByteString) -> Secret {
    let mut secret = Secret {
        metadata: cluster.metadata(name, kind),
        type_: Some(format!("hermit/{kind}")),
        data: Some([(key.to_owned(), value)].into()),
        ..Secret::default()
    };
    secret.annotations_mut().extend(pairs([
        (FORMAT, FORMAT_VERSION),
        // A write that changes nothing keeps its version, so two alike could both succeed.
        ("hermit/write", &random_hex::<8>()),
    ]));
    secret
}

/// Nothing else about such a Secret can be relied on, so it is neither changed nor deleted.
pub fn is_later(secret: &impl ResourceExt) -> bool {
    secret.annotations().get(FORMAT).is_some_and(|version| version != FORMAT_VERSION)
}

pub fn refuse_later(secret: &Secret) -> Result<(), StoreError> {
    let later = "was written by a later HERMIT; run that, or delete the Secret";
    if is_later(secret) { Err(wrong(secret, later)) } else { Ok(()) }
}

fn wrong(secret: &Secret, what: &str) -> StoreError {
    StoreError::Failed(format!("the Secret {} {what}", secret.name_any()))
}

pub fn pack(value: &impl Serialize) -> Result<ByteString, StoreError> {
    let json = serde_json::to_vec(value).expect("numbers and text serialise");
    let mut bytes = Vec::new();
    let mut encoder = GzEncoder::new(json.as_slice(), Compression::default());
    encoder.read_to_end(&mut bytes).expect("memory can be read");
    (bytes.len() <= MAX_BYTES).then_some(ByteString(bytes)).ok_or(StoreError::TooLarge)
}

pub fn unpack<T: DeserializeOwned>(secret: &Secret, key: &str) -> Option<T> {
    let bytes = secret.data.as_ref()?.get(key)?;
    serde_json::from_str(&std::io::read_to_string(GzDecoder::new(bytes.0.as_slice())).ok()?).ok()
}

/// Of a job's Secret, or of one of its pods.
pub fn job_id(object: &impl ResourceExt) -> Option<JobId> {
    JobId::parse(object.labels().get(JOB)?)
}

pub fn received_at(secret: &impl ResourceExt) -> u64 {
    secret.annotations().get(RECEIVED_AT).and_then(|it| it.parse().ok()).unwrap_or_default()
}

pub fn running_attempt(secret: &impl ResourceExt) -> Option<&str> {
    secret.annotations().get(ATTEMPT).map(String::as_str)
}
