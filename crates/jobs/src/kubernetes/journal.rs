//! The journal of deliveries as a Secret. This is a stored format.

use k8s_openapi::api::core::v1::Secret;

use super::{api::Cluster, secret};
use crate::{Journal, StoreError};

const COMPONENT: &str = "journal";
const KEY: &str = "journal.json.gz";

pub fn name(cluster: &Cluster) -> String {
    format!("hermit-journal-{}", cluster.hash("", 6))
}

pub fn encode(cluster: &Cluster, journal: &Journal) -> Result<Secret, StoreError> {
    Ok(secret::new(cluster, name(cluster), COMPONENT, KEY, secret::pack(journal)?))
}

/// One that is damaged begins anew, since nothing depends on it.
pub fn decode(secret: &Secret) -> Result<Journal, StoreError> {
    secret::refuse_later(secret)?;
    Ok(secret::unpack(secret, KEY).unwrap_or_default())
}
