//! Gives a trial's namespace the ConfigMaps and Secrets that its pods name.

use std::collections::{BTreeMap, BTreeSet};
use std::fmt::Debug;

use anyhow::{Context, Result};
use k8s_openapi::api::core::v1::{ConfigMap, Secret, ServiceAccount};
use k8s_openapi::{ByteString, NamespaceResourceScope};
use kube::api::{Api, ObjectMeta, PostParams};
use kube::{Client, Resource};
use serde::Serialize;
use serde::de::DeserializeOwned;

use crate::cluster::call;
use crate::trial::isolation::References;

/// Every value of a placeholder Secret.
const PLACEHOLDER: &str = "podmend-placeholder";

trait Object:
    Resource<Scope = NamespaceResourceScope, DynamicType = ()> + Clone + Debug + DeserializeOwned + Serialize
{
}
impl<K: Resource<Scope = NamespaceResourceScope, DynamicType = ()> + Clone + Debug + DeserializeOwned + Serialize>
    Object for K
{
}

fn named(name: &str) -> ObjectMeta {
    ObjectMeta { name: Some(name.to_owned()), ..ObjectMeta::default() }
}

/// An object, unless it is absent or may not be read. Whether a pod can do without it, the control will show.
async fn read<K: Object>(client: &Client, namespace: &str, name: &str) -> Option<K> {
    call(Api::<K>::namespaced(client.clone(), namespace).get_opt(name)).await.unwrap_or_else(|error| {
        tracing::warn!(
            "the trial continues without the {} {namespace}/{name}, which could not be read: {error}",
            K::kind(&())
        );
        None
    })
}

async fn create<K: Object>(client: &Client, namespace: &str, object: &K) -> Result<()> {
    match call(Api::<K>::namespaced(client.clone(), namespace).create(&PostParams::default(), object)).await {
        // Every namespace gets kube-root-ca.crt by itself.
        Err(error) if error.is_conflict() => Ok(()),
        other => other.map(drop).with_context(|| format!("cannot create a {} for the trial", K::kind(&()))),
    }
}

/// A Secret's own data if that is wanted, and otherwise a placeholder for each of its keys.
fn secret_data(real: Option<Secret>, named_keys: BTreeSet<String>, copy_secrets: bool) -> BTreeMap<String, ByteString> {
    let is_token =
        real.as_ref().is_some_and(|secret| secret.type_.as_deref() == Some("kubernetes.io/service-account-token"));
    match real.and_then(|secret| secret.data) {
        Some(data) if copy_secrets && !is_token => data,
        data => {
            let keys = data.into_iter().flat_map(BTreeMap::into_keys).chain(named_keys);
            keys.map(|key| (key, ByteString(PLACEHOLDER.into()))).collect()
        }
    }
}

/// What the pods of a trial have been given.
#[derive(Default)]
pub(super) struct Copied {
    /// The names that the pull Secrets have there.
    pub pull_secrets: Vec<String>,
    /// Each line of a real Secret's value that is long enough not to turn up by chance, the longest first.
    pub secret_texts: Vec<String>,
}

pub(super) async fn copy(
    client: &Client,
    source: &str,
    target: &str,
    mut references: References,
    copy_secrets: bool,
) -> Result<Copied> {
    let mut copied = Copied::default();
    for name in &references.config_maps {
        if let Some(config_map) = read::<ConfigMap>(client, source, name).await {
            create(client, target, &ConfigMap { metadata: named(name), ..config_map }).await?;
        }
    }
    for (name, keys) in references.secrets {
        let data = secret_data(read(client, source, &name).await, keys, copy_secrets);
        if copy_secrets {
            let lines = data.values().filter_map(|value| str::from_utf8(&value.0).ok()).flat_map(str::lines);
            copied.secret_texts.extend(lines.map(str::trim).filter(|line| line.len() >= 4).map(str::to_owned));
        }
        create(client, target, &Secret { metadata: named(&name), data: Some(data), ..Secret::default() }).await?;
    }
    for name in &references.service_accounts {
        let account: Option<ServiceAccount> = read(client, source, name).await;
        references.pull_secrets.extend(
            account.and_then(|account| account.image_pull_secrets).into_iter().flatten().map(|secret| secret.name),
        );
    }
    for name in &references.pull_secrets {
        if let Some(secret) = read::<Secret>(client, source, name).await {
            // Under another name, so that a pod which also mounts it gets the placeholder.
            let name = format!("podmend-pull-{}", copied.pull_secrets.len());
            create(client, target, &Secret { metadata: named(&name), ..secret }).await?;
            copied.pull_secrets.push(name);
        }
    }
    copied.secret_texts.sort_by_key(|text| std::cmp::Reverse(text.len()));
    Ok(copied)
}
