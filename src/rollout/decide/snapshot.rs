//! The namespace as it was last read, and which of its pods belong together.

use k8s_openapi::api::core::v1::PersistentVolumeClaim;
use serde_json::Value;

use crate::baseline::Baseline;
use crate::baseline::presets::{self, Member};
use crate::cluster::state::{ClusterState, Overrides};
use crate::live::{Assessment, LivePod};
use crate::mend::Context;
use crate::namespace::labels::Policy;
use crate::pod::{Owner, Volume};
use crate::workload::{Workload, WorkloadKind};

#[derive(Clone, Copy)]
pub struct Snapshot<'a> {
    pub namespace: &'a str,
    pub baseline: &'a Baseline,
    pub state: &'a ClusterState,
    pub workloads: &'a [(Workload, Value)],
    pub pods: &'a [LivePod],
    /// `None` if the user may not list them.
    pub claims: Option<&'a [PersistentVolumeClaim]>,
}

pub fn ordinal(name: &str) -> Option<u64> {
    name.rsplit_once('-')?.1.parse().ok()
}

/// The ordinal of a StatefulSet's first pod.
pub fn first_ordinal(set: &Value) -> u64 {
    set["spec"]["ordinals"]["start"].as_u64().unwrap_or(0)
}

/// How many pods a built-in workload asks for.
pub fn wanted_pods(object: &Value) -> Option<u64> {
    object["spec"]["replicas"].as_u64().or(object["status"]["desiredNumberScheduled"].as_u64())
}

/// Whether an object's controller has yet to act on its latest spec.
pub fn is_unobserved(object: &Value) -> bool {
    let observed = object["status"]["observedGeneration"].as_i64();
    observed.is_some() && observed < object["metadata"]["generation"].as_i64()
}

/// Whether a Deployment has pods of an earlier template, or lacks pods of its current one.
pub fn is_rolling_out(deployment: &Value) -> bool {
    let count = |name: &str| deployment["status"][name].as_u64().unwrap_or(0);
    let updated = count("updatedReplicas");
    is_unobserved(deployment) || updated < count("replicas") || Some(updated) < wanted_pods(deployment)
}

/// A pod's direct owner, if that is an operator's resource and not a built-in workload.
pub fn operator_of(live: &LivePod) -> Option<Owner> {
    Owner::of(&live.metadata).filter(|owner| WorkloadKind::of(owner).is_none())
}

/// Whether a pod is meant to keep running.
fn is_member(live: &LivePod) -> bool {
    // A built-in workload replaces a failed pod and may leave it lying. Under an operator it is a member that is down.
    let is_replaced = live.is_finished() && operator_of(live).is_none();
    !live.spec.runs_once() && !is_replaced
}

impl<'a> Snapshot<'a> {
    pub fn policy(self) -> Policy {
        self.state.namespaces.get(self.namespace).cloned().unwrap_or_default()
    }

    pub fn context(self, live: &LivePod) -> Context<'_> {
        self.state.context_for_live(self.baseline, live, Overrides::default())
    }

    pub fn assess(self, live: &LivePod) -> Assessment {
        Assessment::new(live, self.baseline, &self.context(live))
    }

    pub fn is_primary(self, live: &LivePod) -> bool {
        presets::is_primary(&live.view())
    }

    /// The pod with this UID, unless it has gone or is going.
    pub fn pod(self, uid: &str) -> Option<&'a LivePod> {
        self.pods.iter().find(|live| live.uid() == uid && !live.is_terminating())
    }

    pub fn claim(self, volume: &Volume) -> Option<&'a PersistentVolumeClaim> {
        let name = volume.claim_name()?;
        self.claims?.iter().find(|claim| claim.metadata.name.as_deref() == Some(name))
    }

    /// The top-most known owner. Its pods may form one cluster, so only one of them may be down at a time.
    pub fn top_owner(self, live: &LivePod) -> Owner {
        self.state.chain(Owner::of(&live.metadata).as_ref()).last().cloned().unwrap_or_default()
    }

    /// The highest built-in workload above a pod, or else its direct owner.
    pub fn workload(self, live: &LivePod) -> Owner {
        self.state.workload_above(Owner::of(&live.metadata).as_ref()).cloned().unwrap_or_default()
    }

    /// A workload as last read, if it is a built-in one and still exists.
    pub fn object(self, workload: &Owner) -> Option<&'a (Workload, Value)> {
        self.workloads.iter().find(|(known, _)| known.this.uid == workload.uid)
    }

    /// Every pod of a workload, even one that has ended.
    pub fn pods_of(self, workload: &Owner) -> Vec<&'a LivePod> {
        self.pods.iter().filter(|live| !live.spec.runs_once() && self.workload(live).uid == workload.uid).collect()
    }

    /// The pods of a workload that are meant to keep running.
    pub fn replicas(self, workload: &Owner) -> Vec<&'a LivePod> {
        self.pods_of(workload).into_iter().filter(|live| is_member(live)).collect()
    }

    /// The pods under a top owner that are meant to keep running.
    pub fn members(self, top_owner: &Owner) -> Vec<&'a LivePod> {
        self.pods.iter().filter(|live| is_member(live) && self.top_owner(live).uid == top_owner.uid).collect()
    }

    /// The other pods of the cluster that a preset puts a pod in, whatever their owners.
    pub fn peers(self, live: &LivePod) -> Vec<&'a LivePod> {
        let Some(member) = Member::of(&live.view()) else { return Vec::new() };
        let is_peer = |other: &LivePod| Member::of(&other.view()).is_some_and(|other| other.is_peer_of(&member));
        self.pods.iter().filter(|other| is_member(other) && is_peer(other)).collect()
    }
}
