//! Finds and deletes the namespaces of trials that were killed.

use k8s_openapi::api::core::v1::Namespace;
use kube::api::ListParams;
use kube::{Client, ResourceExt};
use tokio::time::{Instant, sleep};

use super::{POLL, namespace};
use crate::cluster;
use crate::pod::names;
use crate::trial::leftover::{ABANDONED, is_long_abandoned, is_of_trial};

async fn list(client: &Client) -> Result<Vec<Namespace>, cluster::Error> {
    let mut namespaces = cluster::list(namespace::api(client), ListParams::default().labels(names::TRIAL)).await?;
    namespaces.retain(is_of_trial);
    Ok(namespaces)
}

/// The names of those namespaces that do not change for a while.
async fn unchanged(client: &Client, mut namespaces: Vec<Namespace>) -> Result<Vec<String>, cluster::Error> {
    let deadline = Instant::now() + ABANDONED;
    while !namespaces.is_empty() && Instant::now() < deadline {
        sleep(2 * POLL).await;
        let now = list(client).await?;
        namespaces.retain(|before| now.contains(before));
    }
    Ok(namespaces.iter().map(ResourceExt::name_any).collect())
}

/// The names of the leftovers, as far as the user may list namespaces.
pub async fn find(client: &Client) -> Vec<String> {
    let namespaces = list(client).await.unwrap_or_default().into_iter();
    let (old, recent): (Vec<_>, Vec<_>) = namespaces.partition(|each| is_long_abandoned(each, jiff::Timestamp::now()));
    old.iter().map(ResourceExt::name_any).chain(unchanged(client, recent).await.unwrap_or_default()).collect()
}

/// Deletes the leftovers. It trusts no clock, and this run's own namespaces are safe since they keep changing.
pub(super) async fn delete(client: &Client) {
    let leftovers = async { unchanged(client, list(client).await?).await };
    let names = leftovers.await.unwrap_or_else(|error| {
        tracing::warn!("cannot look for the namespaces of earlier trials: {error}");
        Vec::new()
    });
    for name in names {
        match namespace::delete(client, &name).await {
            Ok(()) => tracing::warn!("deleted the namespace {name}, which an earlier trial left"),
            Err(error) => tracing::warn!("cannot delete the namespace {name} of an earlier trial: {error}"),
        }
    }
}
