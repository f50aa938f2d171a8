//! What would keep a pod from leaving, or its replacement from being scheduled, however long a rollout waited.

use std::fmt::Debug;

use anyhow::{Context, Result};
use k8s_openapi::api::core::v1::Node;
use k8s_openapi::api::policy::v1::PodDisruptionBudget;
use kube::api::{Api, ListParams};
use kube::core::{Selector, SelectorExt};
use kube::{Client, Resource, ResourceExt};
use serde::de::DeserializeOwned;

use crate::assess::LivePod;
use crate::assess::nodes::{self, allocatable};
use crate::cluster;
use crate::pod::{LimitRanges, Pod, Quantity};

#[derive(Default)]
pub(super) struct Obstacles {
    nodes: Vec<Node>,
    budgets: Vec<PodDisruptionBudget>,
}

async fn optional<K>(api: Api<K>, consequence: &str) -> Result<Vec<K>>
where
    K: Resource<DynamicType = ()> + Clone + Debug + DeserializeOwned,
{
    match cluster::list(api, ListParams::default()).await {
        Err(error) if error.code() == Some(403) => {
            tracing::warn!("you lack the RBAC permission to list {}, so {consequence}", K::plural(&()));
            Ok(Vec::new())
        }
        other => other.with_context(|| format!("cannot list {}", K::plural(&()))),
    }
}

impl Obstacles {
    pub async fn read(client: &Client, namespace: &str) -> Result<Self> {
        Ok(Self {
            nodes: optional(Api::all(client.clone()), "podmend cannot check that a new pod fits on a node").await?,
            budgets: optional(
                Api::namespaced(client.clone(), namespace),
                "the plan cannot show which evictions a PodDisruptionBudget would block",
            )
            .await?,
        })
    }

    /// Why the pod's disruption budgets would refuse its eviction even with every pod Ready.
    pub fn in_budgets(&self, live: &LivePod) -> Option<String> {
        let selects = |budget: &&PodDisruptionBudget| {
            let selector = budget.spec.as_ref().and_then(|spec| Selector::try_from(spec.selector.clone()?).ok());
            selector.is_some_and(|selector| selector.matches(live.labels()))
        };
        // The API server evicts a pending pod without asking a budget.
        match self.budgets.iter().filter(selects).filter(|_| !live.is_pending()).collect::<Vec<_>>().as_slice() {
            [] => None,
            [budget] => {
                let status =
                    budget.status.as_ref().filter(|status| status.observed_generation == budget.metadata.generation)?;
                (live.is_ready() && status.expected_pods > 0 && status.desired_healthy >= status.expected_pods).then(|| {
                    let (name, needed, all) = (budget.name_any(), status.desired_healthy, status.expected_pods);
                    format!("the PodDisruptionBudget {name} needs {needed} of its {all} pods, so it never allows an eviction")
                })
            }
            several => {
                let names: Vec<String> = several.iter().map(|budget| budget.name_any()).collect();
                Some(format!(
                    "the API server refuses to evict a pod that has several PodDisruptionBudgets, and this one has {}",
                    names.join(", ")
                ))
            }
        }
    }

    /// Why no node could take the replacement, even with no other pod on it.
    pub fn on_nodes(&self, old: &Pod, new: &Pod) -> Option<String> {
        let own_node =
            old.spec.node_name.as_ref().filter(|_| old.owner().is_some_and(|owner| owner.kind == "DaemonSet"));
        let is_selected = |node: &&Node| match own_node {
            Some(name) => node.metadata.name.as_ref() == Some(name),
            None => nodes::is_selected(node, new),
        };
        let nodes: Vec<&Node> = self.nodes.iter().filter(is_selected).collect();
        let request = |resource| Some((resource, LimitRanges::default().pod_total(new, "requests", resource)?));
        let requests: Vec<_> = ["cpu", "memory", "ephemeral-storage"].into_iter().filter_map(request).collect();
        let fits = |node: &&Node| {
            requests.iter().all(|(resource, amount)| allocatable(node, resource).is_none_or(|most| *amount <= most))
        };
        if nodes.is_empty() || nodes.iter().any(fits) {
            return None;
        }
        let describe = |(resource, amount): &(&str, Quantity)| {
            let most = nodes.iter().filter_map(|node| allocatable(node, resource)).max().unwrap_or_default();
            format!("{amount} of {resource}, where the largest node has {most}")
        };
        Some(format!(
            "its replacement would not fit on any node: it requests {}",
            requests.iter().map(describe).collect::<Vec<_>>().join(", and ")
        ))
    }
}
