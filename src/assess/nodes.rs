//! Which nodes a pod may run on, and what they can hold.

use k8s_openapi::api::core::v1::Node;
use kube::ResourceExt;

use crate::pod::{Pod, Quantity};

/// Whether a node has the labels of the pod's `nodeSelector`. Affinity and taints are not looked at.
pub fn is_selected(node: &Node, pod: &Pod) -> bool {
    pod.spec.node_selector.iter().all(|(key, value)| node.labels().get(key) == Some(value))
}

pub fn allocatable(node: &Node, resource: &str) -> Option<Quantity> {
    node.status.as_ref()?.allocatable.as_ref()?.get(resource)?.0.parse().ok()
}
