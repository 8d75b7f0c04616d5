//! A watched repository as a Secret. This is a stored format.

use k8s_openapi::{ByteString, api::core::v1::Secret};
use kube::{ResourceExt, api::PostParams};

use super::{
    api::{Cluster, pairs},
    secret,
};
use crate::{StoreError, Watched};

pub const COMPONENT: &str = "repository";
const KEY: &str = "repository.json";

pub fn name(cluster: &Cluster, repo: &str) -> String {
    format!("hermit-repository-{}", cluster.hash(repo, 32))
}

/// `None` for one that is damaged. Its repository is then seen anew, which reviews nothing.
pub fn decode(secret: &Secret) -> Result<Option<Watched>, StoreError> {
    secret::refuse_later(secret)?;
    let json = secret.data.as_ref().and_then(|data| data.get(KEY));
    Ok(json.and_then(|json| serde_json::from_slice(&json.0).ok()))
}

pub async fn write(cluster: &Cluster, watched: &Watched) -> Result<(), StoreError> {
    let json = serde_json::to_vec(watched).expect("numbers and text serialise");
    let name = name(cluster, &watched.repo);
    let mut secret = secret::new(cluster, name, COMPONENT, KEY, ByteString(json));
    secret.annotations_mut().extend(pairs([("hermit/repository", &watched.repo)]));
    let (api, options) = (cluster.api(), PostParams::default());
    let written = match cluster.call(api.replace(&secret.name_any(), &options, &secret)).await {
        Err(error) if error.code() == Some(404) => {
            cluster.call(api.create(&options, &secret)).await
        }
        replaced => replaced,
    };
    match written {
        // Another master has taken its first look at the same moment.
        Err(error) if error.is_already_there() => Ok(()),
        written => Ok(written.map(drop)?),
    }
}
