//! The requests that a rollout makes in its namespace.

use std::fmt::Debug;

use anyhow::{Context, Result};
use k8s_openapi::NamespaceResourceScope;
use k8s_openapi::api::apps::v1::Deployment;
use k8s_openapi::api::core::v1::{Event, Namespace, Pod};
use kube::api::{
    Api, ApiResource, DeleteParams, DynamicObject, EvictParams, ListParams, Patch, PatchParams, PostParams,
    Preconditions,
};
use kube::{Resource, ResourceExt};
use serde::de::DeserializeOwned;
use serde_json::{Value, json};
use tokio::sync::Mutex;

use crate::cluster::installation::Cluster;
use crate::cluster::owners::Owners;
use crate::cluster::{self, Error, call, pods};
use crate::live::drift::MANAGER;
use crate::live::{LivePod, nodes};
use crate::namespace::hold::Holds;
use crate::pod::{Owner, json as tree, names};

#[derive(Clone, Copy, PartialEq, Eq)]
pub(super) enum Mode {
    DryRun,
    Real,
}

pub(super) struct Client<'a> {
    namespace: &'a str,
    client: kube::Client,
    /// It hands a disruption budget's 429 back at once, and never repeats a write after the Lease has run out.
    without_retries: kube::Client,
    owners: Mutex<Owners>,
}

/// The options for deleting or evicting this very pod, and not a later one of the same name.
fn only(live: &LivePod) -> DeleteParams {
    DeleteParams::default().preconditions(Preconditions { uid: Some(live.uid().to_owned()), resource_version: None })
}

/// Every object, or `None` if the user may not list them.
async fn list_if_allowed<K>(api: Api<K>, params: ListParams) -> Result<Option<Vec<K>>>
where
    K: Resource<DynamicType = ()> + Clone + Debug + DeserializeOwned,
{
    match cluster::list(api, params).await {
        Err(error) if error.is_forbidden() => Ok(None),
        other => other.map(Some).with_context(|| format!("cannot list {}", K::plural(&()))),
    }
}

impl<'a> Client<'a> {
    pub fn new(cluster: &Cluster, namespace: &'a str) -> Self {
        Self {
            namespace,
            client: cluster.client.clone(),
            without_retries: cluster.connection.client_without_retries(),
            owners: Mutex::new(Owners::new(cluster.client.clone())),
        }
    }

    fn api<K: Resource<Scope = NamespaceResourceScope, DynamicType = ()>>(&self) -> Api<K> {
        Api::namespaced(self.client.clone(), self.namespace)
    }

    pub async fn list_pods(&self, selector: Option<&str>) -> Result<Vec<LivePod>, Error> {
        let params = ListParams { label_selector: selector.map(str::to_owned), ..ListParams::default() };
        cluster::list_whole(self.api(), params).await
    }

    pub async fn list_if_allowed<K>(&self) -> Result<Option<Vec<K>>>
    where
        K: Resource<Scope = NamespaceResourceScope, DynamicType = ()> + Clone + Debug + DeserializeOwned,
    {
        list_if_allowed(self.api(), ListParams::default()).await
    }

    /// The pods of every namespace on one node.
    pub async fn pods_on(&self, node: &str) -> Result<Option<Vec<LivePod>>> {
        list_if_allowed(Api::all(self.client.clone()), ListParams::default().fields(&format!("spec.nodeName={node}")))
            .await
    }

    /// Whether a node is cordoned now. One that may not be read is not.
    pub async fn is_cordoned(&self, node: &str) -> Result<bool> {
        let params = ListParams::default().fields(&format!("metadata.name={node}"));
        let nodes = list_if_allowed(Api::all(self.client.clone()), params).await?;
        Ok(nodes.iter().flatten().any(nodes::is_cordoned))
    }

    pub async fn warnings(&self) -> Result<Vec<Event>, Error> {
        cluster::list(self.api(), ListParams::default().fields("type=Warning")).await
    }

    /// A pod with all of its fields.
    pub async fn whole_pod(&self, name: &str) -> Result<Option<Value>, Error> {
        pods::whole(&self.client, self.namespace, name).await
    }

    /// An owner as it is now, unless it is gone or may not be read.
    pub async fn owner(&self, owner: &Owner) -> Result<Option<Value>, Error> {
        self.owners.lock().await.get(self.namespace, owner).await
    }

    pub async fn owners_of_same_kind(&self, owner: &Owner, selector: &str) -> Result<Vec<Owner>, Error> {
        self.owners.lock().await.of_same_kind(self.namespace, owner, selector).await
    }

    pub async fn is_gone(&self, owner: &Owner) -> Result<bool, Error> {
        self.owners.lock().await.is_gone(self.namespace, owner).await
    }

    /// An object, unless it is gone or may not be read.
    pub async fn get_if_allowed<K>(&self, name: &str) -> Result<Option<K>, Error>
    where
        K: Resource<Scope = NamespaceResourceScope, DynamicType = ()> + Clone + Debug + DeserializeOwned,
    {
        match call(self.api().get_opt(name)).await {
            Err(error) if error.is_forbidden() => Ok(None),
            other => other,
        }
    }

    pub async fn dry_run(&self, pod: &Value) -> Result<LivePod, Error> {
        pods::dry_run(&self.client, self.namespace, pod).await
    }

    pub async fn log(&self, pod: &str, container: &str, part: pods::LogPart) -> Result<String, Error> {
        pods::log(&self.client, self.namespace, pod, container, part).await
    }

    pub async fn evict(&self, live: &LivePod, mode: Mode) -> Result<(), Error> {
        let api: Api<Pod> = Api::namespaced(self.without_retries.clone(), self.namespace);
        let post_options = PostParams { dry_run: mode == Mode::DryRun, field_manager: None };
        call(api.evict(live.name(), &EvictParams { delete_options: Some(only(live)), post_options })).await.map(drop)
    }

    /// Removes a pod that is not Ready. A disruption budget may protect even such a pod, so it is deleted if need be.
    pub async fn remove(&self, live: &LivePod) -> Result<(), Error> {
        if self.evict(live, Mode::Real).await.is_ok() {
            return Ok(());
        }
        match call(self.api::<Pod>().delete(live.name(), &only(live))).await {
            Err(error) if matches!(error.code(), Some(404 | 409)) => Ok(()),
            other => other.map(drop),
        }
    }

    /// Changes a Deployment, and returns it.
    async fn patch_deployment(&self, deployment: &Value, patch: Patch<Value>, mode: Mode) -> Result<Value, Error> {
        let resource = ApiResource::erase::<Deployment>(&());
        let api: Api<DynamicObject> = Api::namespaced_with(self.without_retries.clone(), self.namespace, &resource);
        // Flux takes back what a field manager named like kubectl has written.
        let params = PatchParams {
            dry_run: mode == Mode::DryRun,
            field_manager: Some(MANAGER.to_owned()),
            ..PatchParams::default()
        };
        let patched = call(api.patch(tree::string(deployment, &["metadata", "name"]), &params, &patch)).await?;
        Ok(cluster::to_json(patched, &resource))
    }

    /// Does what `kubectl rollout restart` does, unless the Deployment has changed since it was read.
    pub async fn restart(&self, deployment: &Value, at: &str, mode: Mode) -> Result<Value, Error> {
        let mut patch = json!({"spec": {"template": {"metadata": {"annotations": {names::RESTARTED_AT: at}}}}});
        if mode == Mode::Real {
            patch["metadata"]["resourceVersion"] = deployment["metadata"]["resourceVersion"].clone();
        }
        self.patch_deployment(deployment, Patch::Merge(patch), mode).await
    }

    /// Does what `kubectl rollout undo` does, unless the Deployment has changed since it was read.
    pub async fn restore_template(&self, deployment: &Value, replica_set: &Value) -> Result<()> {
        let mut template = replica_set["spec"]["template"].clone();
        tree::remove(&mut template, &["metadata", "labels", names::POD_TEMPLATE_HASH]);
        let patch = serde_json::from_value(json!([
            {"op": "replace", "path": "/metadata/resourceVersion", "value": deployment["metadata"]["resourceVersion"]},
            {"op": "replace", "path": "/spec/template", "value": template},
        ]))?;
        self.patch_deployment(deployment, Patch::Json(patch), Mode::Real).await?;
        Ok(())
    }

    fn namespaces(&self) -> Api<Namespace> {
        Api::all(self.client.clone())
    }

    /// Whether the user may annotate the namespace.
    pub async fn may_hold(&self) -> bool {
        let params = PatchParams::default().dry_run();
        let patched = call(self.namespaces().patch(self.namespace, &params, &Patch::Merge(json!({})))).await;
        !patched.is_err_and(|error| error.is_forbidden())
    }

    pub async fn change_holds(&self, change: impl Fn(&mut Holds)) -> Result<()> {
        let write = async || {
            let namespace = call(self.namespaces().get(self.namespace)).await?;
            let mut holds = Holds::read(namespace.annotations());
            change(&mut holds);
            let metadata = json!({"resourceVersion": namespace.resource_version(), "annotations": holds.annotations()});
            let patch = Patch::Merge(json!({"metadata": metadata}));
            call(self.namespaces().patch(self.namespace, &PatchParams::default(), &patch)).await
        };
        loop {
            match write().await {
                Err(error) if error.is_conflict() => {}
                other => return other.map(drop).context("cannot update the namespace annotation podmend.io/hold"),
            }
        }
    }
}
