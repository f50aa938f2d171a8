//! Whether one pod should be evicted: something must recreate it, with nothing else changed, and better.

use anyhow::Result;
use k8s_openapi::api::core::v1::Pod as StoredPod;
use kube::api::{Api, ApiResource, DynamicObject};
use serde_json::Value;

use super::Rollout;
use crate::assess::replacement::NotEvictable;
use crate::assess::{Assessment, LivePod, Stale, ignored, ratchet};
use crate::cluster::{self, call, survey};
use crate::pod::{Pod, json, text};
use crate::standards;
use crate::workload::{Workload, WorkloadKind, submit};

/// Why a pod that needs a restart is left.
#[derive(Debug)]
pub enum Left {
    /// Such a pod is never evicted.
    ByDesign(&'static str),
    /// Something has to be put right first.
    Because(String),
}

impl Left {
    pub fn reason(&self) -> &str {
        match self {
            Self::ByDesign(reason) => reason,
            Self::Because(reason) => reason,
        }
    }
}

/// Whether the owner would make the replacement from a template that this pod was not made from.
fn has_pending_change(owner: &Value, pod: &Pod, stored: &Value) -> bool {
    let label = |name| pod.metadata.labels.get(name).map(String::as_str);
    let differs = |have: Option<&str>, path: &[&str]| {
        have.zip(json::get(owner, path).and_then(Value::as_str)).is_some_and(|(a, b)| a != b)
    };
    let is_unobserved = owner["status"]["observedGeneration"]
        .as_i64()
        .is_some_and(|seen| Some(seen) < owner["metadata"]["generation"].as_i64());
    match json::string(owner, &["kind"]) {
        "StatefulSet" => is_unobserved || differs(label("controller-revision-hash"), &["status", "updateRevision"]),
        "DaemonSet" => differs(
            label("pod-template-generation"),
            &["metadata", "annotations", "deprecated.daemonset.template.generation"],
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
    /// The pod that would be submitted in this one's place.
    async fn next_pod(&mut self, live: &LivePod, assessment: &Assessment) -> Result<Result<Value, String>> {
        let resource = ApiResource::erase::<StoredPod>(&());
        let api: Api<DynamicObject> = Api::namespaced_with(self.client.clone(), self.namespace, &resource);
        let Some(stored) = call(api.get_opt(live.name())).await?.map(|pod| cluster::to_json(pod, &resource)) else {
            return Ok(Err("it is gone".to_owned()));
        };
        let Some(owner) = assessment.pod.owner() else {
            return Ok(Err("nothing would recreate it".to_owned()));
        };
        if WorkloadKind::of(owner).is_none() {
            if self.owners.is_gone(self.namespace, owner).await? {
                return Ok(Err(format!("its {} is gone, so nothing would recreate it", owner.kind)));
            }
            if assessment.stale.iter().any(|stale| matches!(stale, Stale::Withdrawn(line) if line.field.is_container()))
            {
                return Ok(Err(
                    "an init container that was removed would come back, and only its operator knows it".to_owned()
                ));
            }
            return Ok(
                submit::from_live(stored, &assessment.pod, &assessment.authored).map_err(|error| error.to_string())
            );
        }
        let object = self
            .owners
            .get(self.namespace, owner)
            .await?
            .filter(|object| object["metadata"]["deletionTimestamp"].is_null());
        Ok(match object.as_ref().and_then(|object| Some((Workload::read(object).ok()??, object))) {
            None => Err(format!("its {} is gone or cannot be read, so nothing is known to recreate it", owner.kind)),
            Some((_, object)) if has_pending_change(object, &assessment.pod, &stored) => {
                Err(format!("evicting it would also deploy a pending change of its {}'s template", owner.kind))
            }
            Some((workload, object)) => Ok(submit::from_template(&workload, object)),
        })
    }

    /// Why a pod is to be left, going by a dry run of its replacement on the API server.
    pub(super) async fn preflight(&mut self, live: &LivePod, assessment: &Assessment) -> Result<Option<Left>> {
        if let Some(reason) = NotEvictable::of(&assessment.pod) {
            return Ok(Some(Left::ByDesign(reason.reason())));
        }
        let left = |reason: String| Ok(Some(Left::Because(reason)));
        let submitted = match self.next_pod(live, assessment).await? {
            Ok(submitted) => submitted,
            Err(reason) => return left(reason),
        };
        let mut next = match survey::dry_run(&self.client, self.namespace, &submitted).await {
            Ok(next) => next,
            Err(error) if error.code().is_some() => {
                let refusal = survey::without_generated_name(&error);
                let is_full = refusal.contains("exceeded quota");
                let hint = if is_full { "; it counts beside the old pod, so leave room for one more" } else { "" };
                return left(format!("a dry run of its replacement was refused: {refusal}{hint}"));
            }
            Err(error) => return Err(error.into()),
        };
        next.status.phase.clone_from(&live.status.phase);
        let (old, new) = (&assessment.pod, self.assess(&next));
        let other_image = |(_, c): &(_, &crate::pod::Container)| {
            old.find(&c.name).and_then(|at| old.container(at)).is_some_and(|was| was.image != c.image)
        };
        if let Some((_, container)) = new.pod.containers().find(other_image) {
            return left(format!(
                "its replacement would also change the image of {} to {}",
                text::name(&container.name),
                text::name(&container.image)
            ));
        }
        let cx = self.context(live);
        let violations = |pod| standards::check(pod, cx.level, cx.version);
        if let Some(added) = ratchet::added(&violations(&new.pod), &violations(old)).first() {
            return left(format!("its replacement would be worse: {}", added.line()));
        }
        if new.stale.len() >= assessment.stale.len() {
            return left("its replacement would be no better; is podmend running, with this baseline?".to_owned());
        }
        Ok(None)
    }
}
