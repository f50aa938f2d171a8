//! The namespaces of a trial: making them, sealing them off, and deleting them.

use std::cell::RefCell;
use std::collections::BTreeSet;
use std::convert::Infallible;
use std::hash::{BuildHasher, RandomState};
use std::time::Duration;

use anyhow::{Context, Result};
use futures::future;
use k8s_openapi::api::core::v1::{Namespace, ServiceAccount};
use k8s_openapi::api::networking::v1::NetworkPolicy;
use k8s_openapi::api::scheduling::v1::PriorityClass;
use kube::api::{Api, DeleteParams, ListParams, Patch, PatchParams, PostParams};
use kube::{Client, ResourceExt};
use serde_json::{from_value, json};
use tokio::time::{sleep, timeout};

use super::POLL;
use crate::cluster::{self, call};
use crate::live::LivePod;
use crate::pod::names;
use crate::trial::isolation::SERVICE_ACCOUNT;
use crate::trial::leftover::{PREFIX, RENEWAL};

/// How long to wait for deleted pods to go, and then for their namespace.
const DELETION: Duration = Duration::from_secs(60);

pub(super) fn api(client: &Client) -> Api<Namespace> {
    Api::all(client.clone())
}

/// The namespaces that one run has made and not yet deleted.
pub(super) struct Namespaces<'a> {
    client: &'a Client,
    names: RefCell<BTreeSet<String>>,
}

impl<'a> Namespaces<'a> {
    pub fn new(client: &'a Client) -> Self {
        Self { client, names: RefCell::default() }
    }

    pub fn names(&self) -> Vec<String> {
        self.names.borrow().iter().cloned().collect()
    }

    /// Makes a namespace, its ServiceAccount and a PriorityClass of the same name. Returns that name.
    pub async fn create(&self) -> Result<String> {
        let name = format!("{PREFIX}{:010x}", RandomState::new().hash_one(0) >> 24);
        // It is noted first, so that it is deleted even if a signal comes before the answer.
        self.names.borrow_mut().insert(name.clone());
        // With the level `baseline`, the API server too refuses a pod that could reach its node.
        let labels = json!({names::TRIAL: "true", names::ENFORCE: "baseline"});
        let namespace = from_value(json!({"metadata": {"name": name, "labels": labels}}))?;
        let created = call(api(self.client).create(&PostParams::default(), &namespace)).await;
        if created.as_ref().is_err_and(|error| error.code().is_some_and(|code| code < 500)) {
            self.names.borrow_mut().remove(&name);
        }
        let uid = created.context("cannot create a namespace for the trial")?.uid();

        let class: PriorityClass = from_value(json!({
            "metadata": {"name": name, "ownerReferences": [{"apiVersion": "v1", "kind": "Namespace", "name": name, "uid": uid}]},
            "description": "The pods of a podmend trial, which give way to every other pod.",
            "value": i32::MIN,
            "preemptionPolicy": "Never",
        }))?;
        call(Api::all(self.client.clone()).create(&PostParams::default(), &class))
            .await
            .context("cannot create the PriorityClass that keeps a trial's pods from preempting others")?;
        let account: ServiceAccount =
            from_value(json!({"metadata": {"name": SERVICE_ACCOUNT}, "automountServiceAccountToken": false}))?;
        call(Api::namespaced(self.client.clone(), &name).create(&PostParams::default(), &account))
            .await
            .context("cannot create the ServiceAccount of the trial")?;
        Ok(name)
    }

    /// Shows other runs that these namespaces are in use. If that fails, one of them may delete a namespace.
    pub async fn keep_renewing(&self) -> Infallible {
        loop {
            sleep(RENEWAL).await;
            let patch =
                Patch::Merge(json!({"metadata": {"annotations": {names::TRIAL_RENEWED: jiff::Timestamp::now()}}}));
            let renew = async |name: String| call(api(self.client).patch(&name, &PatchParams::default(), &patch)).await;
            future::join_all(self.names().into_iter().map(renew)).await;
        }
    }

    /// Deletes a namespace, and waits until it is gone.
    pub async fn delete(&self, name: &str) {
        if let Err(error) = delete(self.client, name).await {
            tracing::warn!("cannot delete the trial's namespace: {error}. Run `kubectl delete namespace {name}`");
        } else if timeout(DELETION, await_absence(self.client, name)).await.is_err() {
            tracing::warn!("Kubernetes is still deleting the namespace {name}");
        }
        self.names.borrow_mut().remove(name);
    }

    pub async fn delete_all(&self) {
        future::join_all(self.names().iter().map(|name| self.delete(name))).await;
    }
}

/// Denies all traffic. No copy may be started before this has succeeded.
pub(super) async fn seal(client: &Client, namespace: &str) -> Result<()> {
    let spec = json!({"podSelector": {}, "policyTypes": ["Ingress", "Egress"]});
    let policy: NetworkPolicy = from_value(json!({"metadata": {"name": "deny-all"}, "spec": spec}))?;
    let created = call(Api::namespaced(client.clone(), namespace).create(&PostParams::default(), &policy)).await;
    created.map(drop).context("cannot create the NetworkPolicy of the trial")
}

async fn await_absence(client: &Client, name: &str) {
    while !matches!(call(api(client).get_opt(name)).await, Ok(None)) {
        sleep(POLL).await;
    }
}

async fn delete_pods(client: &Client, namespace: &str) -> Result<(), cluster::Error> {
    let pods: Api<LivePod> = Api::namespaced(client.clone(), namespace);
    loop {
        let mut running = cluster::list(pods.clone(), ListParams::default()).await?;
        running.retain(|live| !live.is_finished());
        if running.is_empty() {
            return Ok(());
        }
        for live in running.iter().filter(|live| !live.is_terminating()) {
            // The next list shows whether this has worked.
            let _ = call(pods.delete(live.name(), &DeleteParams::default())).await;
        }
        sleep(POLL).await;
    }
}

/// Deletes the pods first, since Kubernetes may delete a namespace's NetworkPolicy while they still run.
pub(super) async fn delete(client: &Client, name: &str) -> Result<(), cluster::Error> {
    tracing::info!("deleting the namespace {name}");
    if let Ok(Err(error)) = timeout(DELETION, delete_pods(client, name)).await {
        tracing::warn!("cannot wait for the pods in {name} to end: {error}");
    }
    // Otherwise it goes with the namespace, which owns it.
    let _ = call(Api::<PriorityClass>::all(client.clone()).delete(name, &DeleteParams::default())).await;
    match call(api(client).delete(name, &DeleteParams::default())).await {
        Err(error) if matches!(error.code(), Some(404 | 409)) => Ok(()),
        other => other.map(drop),
    }
}
