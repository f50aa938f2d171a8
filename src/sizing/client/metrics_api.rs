//! Reads the one sample of each container that `kubectl top pods` shows.

use anyhow::{Context, Result, bail};
use kube::Client;
use kube::api::{Api, ApiResource, DynamicObject, GroupVersionKind, ListParams};

use crate::cluster;
use crate::sizing::{self, Measurements};

pub(super) async fn read(client: &Client, namespace: &str) -> Result<Measurements> {
    let kind = GroupVersionKind::gvk("metrics.k8s.io", "v1beta1", "PodMetrics");
    let resource = ApiResource::from_gvk_with_plural(&kind, "pods");
    let api: Api<DynamicObject> = Api::namespaced_with(client.clone(), namespace, &resource);
    let pods = match cluster::list(api, ListParams::default()).await {
        Err(error) if error.code() == Some(404) => bail!(
            "the cluster has no metrics API (metrics.k8s.io), which --usage reads; install metrics-server, or give \
             --prometheus URL"
        ),
        other => other.with_context(|| format!("cannot read the metrics API (metrics.k8s.io) in {namespace}"))?,
    };
    let pods: Vec<_> = pods.into_iter().map(|pod| cluster::to_json(pod, &resource)).collect();
    Ok(pods.iter().flat_map(sizing::of_pod_metrics).collect())
}
