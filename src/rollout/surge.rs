//! `rollout --surge`: a Deployment starts the new pod before the old one stops.
//!
//! The old pod is detached from its ReplicaSet, by taking the label `pod-template-hash` off it. Its Services still select
//! it, and the ReplicaSet makes another. A change of `replicas` or of the template would be undone by an autoscaler or
//! by GitOps, and this changes neither.

use kube::ResourceExt;
use kube::api::{Api, Patch, PatchParams};
use serde_json::json;

use super::Rollout;
use crate::assess::LivePod;
use crate::cluster::{Error, call};
use crate::pod::{Volume, names};

const HASH: &str = "pod-template-hash";

impl Rollout<'_> {
    /// Why two pods of this one's workload should not run side by side.
    pub(super) fn obstacle_to_surge(&self, live: &LivePod) -> Option<&'static str> {
        let Some((workload, object)) =
            self.workload_object(live).filter(|(workload, _)| workload.this.kind == "Deployment")
        else {
            return Some("it is not a Deployment");
        };
        let is_claim =
            |volume: &Volume| volume.is_persistent() && !matches!(volume.source.as_str(), "ephemeral" | "csi");
        let mut ports = live.spec.containers.iter().flat_map(|container| &container.ports);
        let all = [
            (workload.owner.is_some(), "an operator owns it"),
            (object["spec"]["strategy"]["type"] == "Recreate", "its strategy is Recreate"),
            (live.spec.volumes.iter().any(is_claim), "the old and the new pod would use the same persistent volume"),
            (ports.any(|port| port.host_port > Some(0)), "the old and the new pod may need the same host port"),
            (!live.is_ready() || !live.labels().contains_key(HASH), "its pod is not Ready"),
        ];
        all.into_iter().find(|(applies, _)| *applies).map(|(_, reason)| reason)
    }

    pub(super) fn surges(&self, live: &LivePod) -> bool {
        self.options.surge && self.obstacle_to_surge(live).is_none()
    }

    pub(super) fn detached_pods(&self) -> Vec<String> {
        let detached =
            self.pods.iter().filter(|live| live.labels().contains_key(names::DETACHED) && !live.is_terminating());
        detached.map(|live| live.name().to_owned()).collect()
    }

    async fn rename_label(&self, live: &LivePod, from: &str, to: &str) -> Result<(), Error> {
        let patch = json!({"metadata": {"uid": live.uid(), "labels": {from: null, to: live.labels().get(from)}}});
        let api: Api<LivePod> = Api::namespaced(self.client.clone(), self.namespace);
        call(api.patch(live.name(), &PatchParams::default(), &Patch::Merge(patch))).await.map(drop)
    }

    pub(super) async fn detach(&self, live: &LivePod) -> Result<(), Error> {
        self.rename_label(live, HASH, names::DETACHED).await
    }

    /// Gives every detached pod back. Its ReplicaSet then has one too many, and deletes the one that is not Ready, or the newer.
    pub(super) async fn reattach_all(&self) -> Result<(), Error> {
        for live in self.list_pods(Some(names::DETACHED)).await?.iter().filter(|live| !live.is_terminating()) {
            self.rename_label(live, names::DETACHED, HASH).await?;
        }
        Ok(())
    }
}
