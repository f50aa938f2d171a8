//! Which nodes a pod may run on, and what they can hold.

use std::collections::{BTreeMap, BTreeSet};

use k8s_openapi::api::core::v1::{Node, Taint};
use k8s_openapi::apimachinery::pkg::apis::meta::v1::LabelSelector;
use kube::ResourceExt;
use kube::core::{Selector, SelectorExt};
use serde::Deserialize;
use serde_json::{Value, json};

use crate::pod::{Pod, Quantity, json};

/// Whether a node has the labels of the pod's `nodeSelector`. Affinity and taints are not looked at.
pub fn is_selected(node: &Node, pod: &Pod) -> bool {
    pod.spec.node_selector.iter().all(|(key, value)| node.labels().get(key) == Some(value))
}

/// Whether a node meets the required node affinity in a pod's `affinity`. A term with `Gt` or `Lt` counts as met.
pub fn meets_affinity(node: &Node, affinity: &Value) -> bool {
    let path = ["nodeAffinity", "requiredDuringSchedulingIgnoredDuringExecution", "nodeSelectorTerms"];
    let terms = json::items(affinity, &path);
    let fields = BTreeMap::from([("metadata.name".to_owned(), node.name_any())]);
    let meets = |expressions: &Value, labels| {
        let selector = LabelSelector::deserialize(&json!({"matchExpressions": expressions})).ok();
        selector.and_then(|selector| Selector::try_from(selector).ok()).is_none_or(|it| it.matches(labels))
    };
    terms.is_empty()
        || terms
            .iter()
            .any(|term| meets(&term["matchExpressions"], node.labels()) && meets(&term["matchFields"], &fields))
}

/// The keys of the taints that keep pods off a node. A taint for one of its conditions, which passes, does not count.
pub fn taints(node: &Node) -> BTreeSet<&str> {
    let keeps_off =
        |taint: &&Taint| taint.effect != "PreferNoSchedule" && !taint.key.starts_with("node.kubernetes.io/");
    let all = node.spec.iter().flat_map(|spec| spec.taints.iter().flatten());
    all.filter(keeps_off).map(|taint| taint.key.as_str()).collect()
}

/// Whether a node takes pods that have no tolerations.
pub fn is_open_to_all(node: &Node) -> bool {
    taints(node).is_empty()
}

pub fn is_cordoned(node: &Node) -> bool {
    node.spec.as_ref().and_then(|spec| spec.unschedulable) == Some(true)
}

pub fn allocatable(node: &Node, resource: &str) -> Option<Quantity> {
    node.status.as_ref()?.allocatable.as_ref()?.get(resource)?.0.parse().ok()
}
