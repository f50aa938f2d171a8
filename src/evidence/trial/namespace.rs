//! The namespaces of a trial: making them, sealing them off, and deleting them, even after a crash.

use std::convert::Infallible;
use std::time::Duration;

use anyhow::{Context, Result};
use futures::future;
use k8s_openapi::api::core::v1::{Namespace, ServiceAccount};
use k8s_openapi::api::networking::v1::NetworkPolicy;
use kube::api::{Api, DeleteParams, ListParams, Patch, PatchParams, PostParams, Preconditions};
use kube::{Client, ResourceExt};
use serde_json::{from_value, json};

use crate::audit::trial::isolation::SERVICE_ACCOUNT;
use crate::cluster::interrupts::Interrupts;
use crate::cluster::{self, call};
use crate::pod::names;

const PREFIX: &str = "podmend-trial-";
/// How often a running trial changes its namespace, and how long one must stay unchanged to count as left over.
const RENEWAL: Duration = Duration::from_secs(2);
const ABANDONED: Duration = Duration::from_secs(10);
/// How long to wait for a deleted namespace to go.
const DELETION: Duration = Duration::from_secs(60);

fn api(client: &Client) -> Api<Namespace> {
    Api::all(client.clone())
}

/// Makes a namespace, and returns its name.
pub(super) async fn create(client: &Client) -> Result<String> {
    // With the level `baseline`, the API server too refuses a pod that could reach its node.
    let labels = json!({names::TRIAL: "true", names::ENFORCE: "baseline"});
    let namespace = from_value(json!({"metadata": {"generateName": PREFIX, "labels": labels}}))?;
    let created = call(api(client).create(&PostParams::default(), &namespace)).await;
    Ok(created.context("cannot create a namespace for the trial")?.name_any())
}

/// Denies all traffic, and makes the service account. No pod may be started before this has succeeded.
pub(super) async fn seal(client: &Client, namespace: &str) -> Result<()> {
    let spec = json!({"podSelector": {}, "policyTypes": ["Ingress", "Egress"]});
    let policy: NetworkPolicy = from_value(json!({"metadata": {"name": "deny-all"}, "spec": spec}))?;
    call(Api::namespaced(client.clone(), namespace).create(&PostParams::default(), &policy))
        .await
        .context("cannot create the NetworkPolicy of the trial")?;
    let account: ServiceAccount =
        from_value(json!({"metadata": {"name": SERVICE_ACCOUNT}, "automountServiceAccountToken": false}))?;
    call(Api::namespaced(client.clone(), namespace).create(&PostParams::default(), &account))
        .await
        .context("cannot create the ServiceAccount of the trial")?;
    Ok(())
}

pub(super) async fn keep_renewing(client: &Client, namespaces: &[&str]) -> Infallible {
    loop {
        let patch = Patch::Merge(json!({"metadata": {"annotations": {names::TRIAL_RENEWED: jiff::Timestamp::now()}}}));
        // If this fails, another run may delete the namespace, and this trial then ends as inconclusive.
        future::join_all(
            namespaces.iter().map(async |name| call(api(client).patch(name, &PatchParams::default(), &patch)).await),
        )
        .await;
        tokio::time::sleep(RENEWAL).await;
    }
}

/// Deletes the namespaces of trials that have crashed. They are those that do not change for a while, by anyone's clock.
pub(super) async fn delete_leftovers(client: &Client, own: &[&str]) {
    let mut others = match cluster::list(api(client), ListParams::default().labels(names::TRIAL)).await {
        Ok(namespaces) => namespaces,
        Err(error) => return tracing::warn!("cannot look for the namespaces of earlier trials: {error}"),
    };
    others.retain(|other| {
        let name = other.name_any();
        name.starts_with(PREFIX) && !own.contains(&name.as_str()) && other.metadata.deletion_timestamp.is_none()
    });
    if !others.is_empty() {
        tokio::time::sleep(ABANDONED).await;
    }
    for other in others {
        let unchanged = Preconditions { resource_version: other.resource_version(), uid: other.uid() };
        match call(api(client).delete(&other.name_any(), &DeleteParams::default().preconditions(unchanged))).await {
            Ok(_) => tracing::warn!("deleted the namespace {}, which an earlier trial left", other.name_any()),
            Err(error) if matches!(error.code(), Some(404 | 409)) => {}
            Err(error) => {
                tracing::warn!("cannot delete the namespace {} of an earlier trial: {error}", other.name_any())
            }
        }
    }
}

/// Deletes namespaces, and waits until they are gone. A further signal ends only the waiting.
pub(super) async fn delete(client: &Client, namespaces: impl Iterator<Item = &str>, interrupts: &mut Interrupts) {
    let mut deleted = Vec::new();
    for name in namespaces {
        tracing::info!("deleting the namespace {name}");
        match call(api(client).delete(name, &DeleteParams::default())).await {
            Err(error) if error.code() != Some(404) => {
                tracing::warn!("cannot delete the trial's namespace: {error}. Run `kubectl delete namespace {name}`");
            }
            _ => deleted.push(name),
        }
    }
    let wait = async {
        while let Some(name) = deleted.last() {
            match call(api(client).get_opt(name)).await {
                Ok(None) => drop(deleted.pop()),
                _ => tokio::time::sleep(Duration::from_millis(500)).await,
            }
        }
    };
    tokio::select! {
        _ = tokio::time::timeout(DELETION, wait) => {}
        () = interrupts.next() => {}
    }
    if !deleted.is_empty() {
        tracing::warn!("Kubernetes is still deleting these namespaces: {}", deleted.join(", "));
    }
}
