//! The pod that an owner would submit in place of an evicted one.

use anyhow::Result;
use k8s_openapi::api::apps::v1::ControllerRevision;
use k8s_openapi::api::core::v1::Pod as StoredPod;
use kube::api::{Api, ApiResource, DynamicObject};
use serde_json::Value;

use super::Rollout;
use super::pods::ordinal;
use crate::assess::{Assessment, LivePod, Stale, ignored};
use crate::cluster::{self, call};
use crate::pod::{Pod, json};
use crate::workload::{Workload, WorkloadKind, submit};

/// The revision from which the StatefulSet controller would make the pod of that name.
fn revision_for<'s>(set: &'s Value, pod: &str) -> &'s Value {
    let (strategy, status) = (&set["spec"]["updateStrategy"], &set["status"]);
    let kept = match &strategy["rollingUpdate"] {
        Value::Null if strategy["type"] == "RollingUpdate" => &status["currentReplicas"],
        settings => &settings["partition"],
    };
    let first_updated = set["spec"]["ordinals"]["start"].as_u64().unwrap_or(0) + kept.as_u64().unwrap_or(0);
    &status
        [if ordinal(pod).is_some_and(|ordinal| ordinal < first_updated) { "currentRevision" } else { "updateRevision" }]
}

/// Whether the owner would make the replacement from a template that this pod was not made from.
fn has_pending_change(owner: &Value, pod: &Pod, stored: &Value) -> bool {
    let differs =
        |label, wanted: &Value| pod.metadata.labels.get(label).zip(wanted.as_str()).is_some_and(|(a, b)| a != b);
    let is_unobserved = owner["status"]["observedGeneration"]
        .as_i64()
        .is_some_and(|seen| Some(seen) < owner["metadata"]["generation"].as_i64());
    match json::string(owner, &["kind"]) {
        "StatefulSet" => {
            is_unobserved
                || differs("controller-revision-hash", revision_for(owner, json::string(stored, &["metadata", "name"])))
        }
        "DaemonSet" => differs(
            "pod-template-generation",
            &owner["metadata"]["annotations"]["deprecated.daemonset.template.generation"],
        ),
        // A Deployment never changes a ReplicaSet's template.
        _ if crate::workload::owner_of(owner).is_some_and(|above| WorkloadKind::of(&above).is_some()) => false,
        _ => {
            let mut wanted = ignored::left_to_operator(&owner["spec"]["template"]["spec"]);
            json::remove(&mut wanted, &["initContainers"]);
            !ignored::paths(&wanted, std::slice::from_ref(&stored["spec"]), "").is_empty()
        }
    }
}

impl Rollout<'_> {
    /// The pod that would be submitted in this one's place, or why that is not known to be the same pod.
    pub(super) async fn next_pod(&mut self, live: &LivePod, assessment: &Assessment) -> Result<Result<Value, String>> {
        let resource = ApiResource::erase::<StoredPod>(&());
        let api: Api<DynamicObject> = Api::namespaced_with(self.client.clone(), self.namespace, &resource);
        let Some(stored) = call(api.get_opt(live.name())).await?.map(|pod| cluster::to_json(pod, &resource)) else {
            return Ok(Err("it no longer exists".to_owned()));
        };
        let Some(owner) = assessment.pod.owner() else {
            return Ok(Err("it has no controller, so nothing would recreate it".to_owned()));
        };
        if WorkloadKind::of(owner).is_none() {
            if self.owners.is_gone(self.namespace, owner).await? {
                return Ok(Err(format!("its {} is gone, so nothing would recreate it", owner.kind)));
            }
            if assessment.stale.iter().any(|stale| matches!(stale, Stale::Withdrawn(line) if line.field.is_container()))
            {
                return Ok(Err(
                    "an init container that podmend removed would come back, and podmend cannot check it, \
                     because only the operator has its spec"
                        .to_owned(),
                ));
            }
            return Ok(
                submit::from_live(stored, &assessment.pod, &assessment.authored).map_err(|error| error.to_string())
            );
        }
        let object = self.owners.get(self.namespace, owner).await?;
        let Some(mut object) = object.filter(|object| object["metadata"]["deletionTimestamp"].is_null()) else {
            return Ok(Err(format!(
                "its {} is gone or cannot be read, so podmend cannot be sure that the pod would be recreated",
                owner.kind
            )));
        };
        if has_pending_change(&object, &assessment.pod, &stored) {
            return Ok(Err(format!(
                "evicting it would also deploy a pending change of its {}'s template, or roll one back",
                owner.kind
            )));
        }
        let revision = revision_for(&object, live.name());
        if let Some(name) = revision.as_str().filter(|_| *revision != object["status"]["updateRevision"]) {
            match self.template_of_revision(name).await? {
                Some(template) => object["spec"]["template"] = template,
                None => return Ok(Err(format!("it is made from the ControllerRevision {name}, which cannot be read"))),
            }
        }
        let workload = Workload::read(&object).ok().flatten();
        Ok(workload
            .map(|workload| submit::from_template(&workload, &object))
            .ok_or_else(|| format!("its {}'s template cannot be read", owner.kind)))
    }

    async fn template_of_revision(&self, name: &str) -> Result<Option<Value>> {
        let api: Api<ControllerRevision> = Api::namespaced(self.client.clone(), self.namespace);
        let revision = match call(api.get(name)).await {
            Err(error) if matches!(error.code(), Some(403 | 404)) => return Ok(None),
            other => other?,
        };
        Ok(revision.data.and_then(|data| json::get(&data.0, &["spec", "template"]).cloned()))
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn the_partition_counts_from_the_first_ordinal() {
        let revisions = |spec: &str| {
            let set = format!(
                "{{spec: {{{spec}}}, status: {{currentRevision: old, updateRevision: new, currentReplicas: 1}}}}"
            );
            let set: Value = serde_saphyr::from_str(&set).unwrap();
            ["db-5", "db-6", "db-7"].map(|pod| revision_for(&set, pod).as_str().unwrap().to_owned()).join(" ")
        };
        assert_eq!(revisions("ordinals: {start: 5}, updateStrategy: {rollingUpdate: {partition: 2}}"), "old old new");
        assert_eq!(revisions("ordinals: {start: 5}, updateStrategy: {type: RollingUpdate}"), "old new new");
        assert_eq!(revisions("ordinals: {start: 5}, updateStrategy: {type: OnDelete}"), "new new new");
    }
}
