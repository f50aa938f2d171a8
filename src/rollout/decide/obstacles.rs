//! What would keep a pod from leaving, or its replacement from being scheduled, however long a rollout waited.

use std::collections::BTreeSet;

use k8s_openapi::api::core::v1::Node;
use k8s_openapi::api::policy::v1::PodDisruptionBudget;
use kube::ResourceExt;
use kube::core::{Selector, SelectorExt};
use serde_json::Value;

use crate::live::LivePod;
use crate::live::nodes::{self, allocatable};
use crate::namespace::LimitRanges;
use crate::pod::{Pod, Quantity, Volume, text};

const RESOURCES: [&str; 3] = ["cpu", "memory", "ephemeral-storage"];

#[derive(Default)]
pub struct Obstacles {
    pub nodes: Vec<Node>,
    pub budgets: Vec<PodDisruptionBudget>,
    /// The claims whose PersistentVolume is a hostPath that does not say on which node it is.
    pub claims_on_any_node: BTreeSet<String>,
}

fn request(pod: &Pod, resource: &str) -> Option<Quantity> {
    LimitRanges::default().pod_total(pod, "requests", resource)
}

fn is_daemon(pod: &Pod) -> bool {
    pod.owner().is_some_and(|owner| owner.kind == "DaemonSet")
}

/// Whether a replacement needs more room on its node than the old pod.
pub fn grows(old: &Pod, new: &Pod) -> bool {
    RESOURCES.into_iter().any(|resource| request(new, resource) > request(old, resource))
}

impl Obstacles {
    fn node_of(&self, pod: &Pod) -> Option<&Node> {
        self.nodes.iter().find(|node| node.metadata.name.is_some() && node.metadata.name == pod.spec.node_name)
    }

    /// Why the replacement of a pod on a cordoned node may have nowhere to go. A DaemonSet's pod tolerates a cordon.
    pub fn on_cordoned_node(&self, old: &Pod) -> Option<String> {
        let node = self.node_of(old).filter(|node| nodes::is_cordoned(node))?;
        let is_open = |node: &Node| !nodes::is_cordoned(node) && nodes::is_selected(node, old);
        let may_be_bound =
            old.spec.volumes.iter().any(Volume::outlives_pod) || old.spec.affinity.requires_certain_nodes();
        let can_move = !may_be_bound && self.nodes.iter().any(is_open);
        let name = text::name(node.metadata.name.as_ref()?);
        (!can_move && !is_daemon(old)).then(|| {
            format!(
                "its node {name} is cordoned, and its replacement may not run on another. Uncordon or drain the node"
            )
        })
    }

    /// Why the replacement may start on another node than that of its data, where it would find an empty directory.
    ///
    /// `submitted` is the replacement with all of its fields.
    pub fn to_finding_data(&self, old: &Pod, submitted: &Value) -> Option<String> {
        let mut written = old.spec.volumes.iter().filter(|volume| old.spec.writes_to(volume));
        let claim = written.find_map(|volume| self.claims_on_any_node.get(volume.claim_name()?))?;
        let own = self.node_of(old)?;
        let spec = &submitted["spec"];
        let is_pinned = is_daemon(old) || spec["nodeName"].is_string();
        let is_other = |node: &Node| {
            // The pod tolerates the taints of its own node.
            let is_open = nodes::taints(node).is_subset(&nodes::taints(own));
            let is_allowed = nodes::is_selected(node, old) && nodes::meets_affinity(node, &spec["affinity"]);
            node.metadata.name != old.spec.node_name && is_open && is_allowed && !nodes::is_cordoned(node)
        };
        (!is_pinned && self.nodes.iter().any(is_other)).then(|| {
            format!(
                "its claim {} is a hostPath volume with no nodeAffinity, so its replacement could start on another \
                 node, without its data. Give the PersistentVolume a nodeAffinity, or give --delete-emptydir-data if \
                 all nodes share that directory",
                text::name(claim)
            )
        })
    }

    /// What the replacement requests more of than its node would have free. `neighbours` are the node's pods.
    pub fn lack_of_room(&self, old: &Pod, new: &Pod, neighbours: &[LivePod]) -> Option<String> {
        let node = self.node_of(old)?;
        let is_other = |live: &&LivePod| !live.is_finished() && live.metadata.uid != old.metadata.uid;
        let others: Vec<Pod> = neighbours.iter().filter(is_other).map(LivePod::view).collect();
        RESOURCES.into_iter().find_map(|resource| {
            let wanted = request(new, resource)?;
            let total = others.iter().filter_map(|pod| request(pod, resource)).fold(wanted, Quantity::plus);
            (total > allocatable(node, resource)?)
                .then(|| format!("its request of {wanted} of {resource}, for which its node has no room"))
        })
    }

    /// Why the pod's disruption budgets would refuse its eviction even with every pod Ready.
    pub fn in_budgets(&self, live: &LivePod) -> Option<String> {
        let selects = |budget: &&PodDisruptionBudget| {
            let selector = budget.spec.as_ref().and_then(|spec| Selector::try_from(spec.selector.clone()?).ok());
            selector.is_some_and(|selector| selector.matches(live.labels()))
        };
        // The API server evicts a pending pod without asking a budget.
        let budgets = if live.is_pending() { Vec::new() } else { self.budgets.iter().filter(selects).collect() };
        match budgets.as_slice() {
            [] => None,
            [budget] => {
                let status =
                    budget.status.as_ref().filter(|status| status.observed_generation == budget.metadata.generation)?;
                (live.is_ready() && status.expected_pods > 0 && status.desired_healthy >= status.expected_pods).then(
                    || {
                        format!(
                            "the PodDisruptionBudget {} needs {} of its {} pods, so it never allows an eviction",
                            budget.name_any(),
                            status.desired_healthy,
                            status.expected_pods
                        )
                    },
                )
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
        let own_node = if is_daemon(old) { old.spec.node_name.as_ref() } else { None };
        let is_selected = |node: &&Node| match own_node {
            Some(name) => node.metadata.name.as_ref() == Some(name),
            None => nodes::is_selected(node, new),
        };
        let nodes: Vec<&Node> = self.nodes.iter().filter(is_selected).collect();
        let requests: Vec<_> =
            RESOURCES.into_iter().filter_map(|resource| Some((resource, request(new, resource)?))).collect();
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

#[cfg(test)]
mod tests {
    use super::super::fixture::{Fixture, yaml};
    use super::*;

    fn with_nodes(nodes: &str) -> Obstacles {
        Obstacles { nodes: serde_json::from_value(yaml(nodes)).unwrap(), ..Obstacles::default() }
    }

    #[test]
    fn a_pod_stays_on_a_cordoned_node_unless_it_can_surely_move() {
        const CORDONED: &str = "{metadata: {name: a}, spec: {unschedulable: true}}";
        let stays = |kind: &str, spec: &str, others: &str| {
            let pod = Fixture::workload(kind, "", &format!("nodeName: a, {spec}"), 1).pods[0].view();
            with_nodes(&format!("[{CORDONED}, {others}]")).on_cordoned_node(&pod).is_some()
        };
        assert!(stays("Deployment", "", ""));
        assert!(!stays("DaemonSet", "", ""));
        assert!(!stays("Deployment", "", "{metadata: {name: b}}"));
        assert!(stays("StatefulSet", "volumes: [{name: a, persistentVolumeClaim: {}}]", "{metadata: {name: b}}"));
    }

    #[test]
    fn a_pod_on_a_host_path_volume_stays_if_another_node_could_take_it() {
        const TAINTED: &str = "spec: {taints: [{key: database, effect: NoSchedule}]}";
        let stays = |keys: &str, own: &str, other: &str| {
            let spec = format!(
                "nodeName: a, volumes: [{{name: data, persistentVolumeClaim: {{claimName: pg}}}}],
                 containers: [{{name: db, volumeMounts: [{{name: data, mountPath: /data}}]}}], {keys}"
            );
            let old = Fixture::workload("StatefulSet", "", &spec, 1).pods[0].view();
            let mut obstacles = with_nodes(&format!(
                "[{{metadata: {{name: a}}, {own}}}, {{metadata: {{name: b, labels: {{host: b}}}}, {other}}}]"
            ));
            obstacles.claims_on_any_node.insert("pg".to_owned());
            obstacles.to_finding_data(&old, &yaml(&format!("{{spec: {{{keys}}}}}"))).is_some()
        };
        let among = |values: &str| {
            let terms =
                format!("nodeSelectorTerms: [{{matchExpressions: [{{key: host, operator: In, values: [{values}]}}]}}]");
            format!("affinity: {{nodeAffinity: {{requiredDuringSchedulingIgnoredDuringExecution: {{{terms}}}}}}}")
        };
        assert!(stays("", "", ""));
        assert!(!stays("", "", TAINTED));
        assert!(stays("", TAINTED, TAINTED));
        assert!(!stays("nodeSelector: {disk: a}", "", ""));
        assert_eq!(["a, b", "a"].map(|values| stays(&among(values), "", "")), [true, false]);
    }

    #[test]
    fn the_old_pods_own_room_is_free_for_its_replacement() {
        let requesting = |memory: &str| {
            let spec =
                format!("nodeName: a, containers: [{{name: db, resources: {{requests: {{memory: {memory}}}}}}}]");
            Fixture::workload("StatefulSet", "", &spec, 2).pods
        };
        let obstacles = with_nodes("[{metadata: {name: a}, status: {allocatable: {memory: 4Gi}}}]");
        let pods = requesting("1Gi");
        let lack = |memory| obstacles.lack_of_room(&pods[0].view(), &requesting(memory)[0].view(), &pods);
        assert_eq!(lack("3Gi"), None);
        assert_eq!(lack("3073Mi").unwrap(), "its request of 3073Mi of memory, for which its node has no room");
    }
}
