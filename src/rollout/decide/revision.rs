//! Which template an owner would make a replacement from, and whether that is the one of the old pod.

use k8s_openapi::api::apps::v1::ControllerRevision;
use kube::ResourceExt;
use serde_json::Value;

use super::snapshot::{is_unobserved, ordinal};
use crate::operators::ignored;
use crate::pod::{Owner, Pod, json, names};
use crate::workload::{WorkloadKind, owner_of};

/// The revision from which the StatefulSet controller would make the pod of that name.
pub fn revision_for<'s>(set: &'s Value, pod: &str) -> &'s Value {
    let strategy = &set["spec"]["updateStrategy"];
    let status = &set["status"];
    let kept = match &strategy["rollingUpdate"] {
        Value::Null if strategy["type"] == "RollingUpdate" => &status["currentReplicas"],
        settings => &settings["partition"],
    };
    let first_updated = set["spec"]["ordinals"]["start"].as_u64().unwrap_or(0) + kept.as_u64().unwrap_or(0);
    let is_kept = ordinal(pod).is_some_and(|ordinal| ordinal < first_updated);
    &status[if is_kept { "currentRevision" } else { "updateRevision" }]
}

/// Whether a DaemonSet's pod is of its current template. As in Kubernetes, either label can show that.
fn is_up_to_date(set: &Value, pod: &Pod, revisions: &[ControllerRevision]) -> bool {
    let is_its = |revision: &&ControllerRevision| {
        Owner::of(&revision.metadata).is_some_and(|owner| set["metadata"]["uid"] == owner.uid)
    };
    // `kubectl rollout undo` gives an earlier revision the highest number.
    let current = revisions.iter().filter(is_its).max_by_key(|revision| revision.revision);
    let hash = current.and_then(|revision| revision.labels().get(names::REVISION_HASH));
    let generation = set["metadata"]["annotations"]["deprecated.daemonset.template.generation"].as_str();
    let labels = &pod.metadata.labels;
    hash.is_some_and(|hash| labels.get(names::REVISION_HASH) == Some(hash))
        || labels.get("pod-template-generation").map(String::as_str) == generation
}

/// Whether the owner would make the replacement from a template that this pod was not made from.
pub fn has_pending_change(owner: &Value, pod: &Pod, stored: &Value, revisions: &[ControllerRevision]) -> bool {
    match json::string(owner, &["kind"]) {
        "StatefulSet" => {
            let next = revision_for(owner, json::string(stored, &["metadata", "name"])).as_str();
            let own = pod.metadata.labels.get(names::REVISION_HASH);
            is_unobserved(owner) || own.zip(next).is_some_and(|(own, next)| own != next)
        }
        "DaemonSet" => is_unobserved(owner) || !is_up_to_date(owner, pod, revisions),
        // A Deployment never changes a ReplicaSet's template.
        _ if owner_of(owner).is_some_and(|above| WorkloadKind::of(&above).is_some()) => false,
        _ => {
            let mut wanted = ignored::left_to_operator(&owner["spec"]["template"]["spec"]);
            json::remove(&mut wanted, &["initContainers"]);
            !ignored::paths(&wanted, std::slice::from_ref(&stored["spec"]), "").is_empty()
        }
    }
}

#[cfg(test)]
mod tests {
    use super::super::fixture::yaml;
    use super::*;

    #[test]
    fn the_partition_counts_from_the_first_ordinal() {
        let revisions = |spec: &str| {
            let set = yaml(&format!(
                "{{spec: {{{spec}}}, status: {{currentRevision: old, updateRevision: new, currentReplicas: 1}}}}"
            ));
            ["db-5", "db-6", "db-7"].map(|pod| revision_for(&set, pod).as_str().unwrap().to_owned()).join(" ")
        };
        assert_eq!(revisions("ordinals: {start: 5}, updateStrategy: {rollingUpdate: {partition: 2}}"), "old old new");
        assert_eq!(revisions("ordinals: {start: 5}, updateStrategy: {type: RollingUpdate}"), "old new new");
        assert_eq!(revisions("ordinals: {start: 5}, updateStrategy: {type: OnDelete}"), "new new new");
    }
}
