//! A pod as the API server stores it, without the bulk that podmend does not read.

use k8s_openapi::api::core::v1::{ContainerStatus, LinuxContainerUser, PodCondition, PodStatus};
use k8s_openapi::apimachinery::pkg::apis::meta::v1::{ObjectMeta, OwnerReference};
use serde::Deserialize;

use super::status::{end, has_succeeded, is_running};
use crate::pod::{Metadata, Owner, Pod, Spec, nullable};

/// A stored pod.
#[derive(Debug, Clone, Default, Deserialize, kube::Resource)]
#[resource(inherit = k8s_openapi::api::core::v1::Pod)]
#[serde(default)]
pub struct LivePod {
    pub metadata: ObjectMeta,
    #[serde(deserialize_with = "nullable")]
    pub spec: Spec,
    #[serde(deserialize_with = "nullable")]
    pub status: PodStatus,
}

impl From<&OwnerReference> for Owner {
    fn from(owner: &OwnerReference) -> Self {
        Self {
            kind: owner.kind.clone(),
            name: owner.name.clone(),
            api_version: owner.api_version.clone(),
            uid: owner.uid.clone(),
            controller: owner.controller.unwrap_or(false),
        }
    }
}

impl Owner {
    /// The controller of an object, or else its first owner.
    pub fn of(metadata: &ObjectMeta) -> Option<Self> {
        let owners = metadata.owner_references.as_deref()?;
        owners.iter().find(|owner| owner.controller == Some(true)).or(owners.first()).map(Self::from)
    }
}

impl LivePod {
    pub fn name(&self) -> &str {
        self.metadata.name.as_deref().unwrap_or_default()
    }

    pub fn namespace(&self) -> &str {
        self.metadata.namespace.as_deref().unwrap_or_default()
    }

    pub fn uid(&self) -> &str {
        self.metadata.uid.as_deref().unwrap_or_default()
    }

    /// The pod as something that an Event or a row is about.
    pub fn reference(&self) -> Owner {
        let kind = "Pod".to_owned();
        let api_version = "v1".to_owned();
        Owner { kind, api_version, name: self.name().to_owned(), uid: self.uid().to_owned(), controller: false }
    }

    /// The view that plans are made from.
    pub fn view(&self) -> Pod {
        let metadata = Metadata {
            name: self.metadata.name.clone(),
            uid: self.metadata.uid.clone(),
            labels: self.metadata.labels.clone().unwrap_or_default(),
            annotations: self.metadata.annotations.clone().unwrap_or_default(),
            owner_references: self.metadata.owner_references.iter().flatten().map(Owner::from).collect(),
            has_authors_record: false,
        };
        Pod { metadata, spec: self.spec.clone() }
    }

    pub fn is_pending(&self) -> bool {
        self.status.phase.as_deref() == Some("Pending")
    }

    pub fn is_running(&self) -> bool {
        self.status.phase.as_deref() == Some("Running")
    }

    pub fn is_finished(&self) -> bool {
        matches!(self.status.phase.as_deref(), Some("Succeeded" | "Failed"))
    }

    pub fn has_failed(&self) -> bool {
        self.status.phase.as_deref() == Some("Failed")
    }

    pub fn has_succeeded(&self) -> bool {
        self.status.phase.as_deref() == Some("Succeeded")
    }

    /// Whether it is ending because of an eviction, a preemption or a lost node.
    pub fn is_disrupted(&self) -> bool {
        self.condition("DisruptionTarget").is_some()
    }

    pub fn is_terminating(&self) -> bool {
        self.metadata.deletion_timestamp.is_some()
    }

    /// The condition of that type, if it is true.
    pub fn condition(&self, kind: &str) -> Option<&PodCondition> {
        self.status.conditions.iter().flatten().find(|condition| condition.type_ == kind && condition.status == "True")
    }

    pub fn is_ready(&self) -> bool {
        self.condition("Ready").is_some() && !self.is_terminating()
    }

    /// The statuses of init and regular containers.
    pub fn statuses(&self) -> impl Iterator<Item = &ContainerStatus> {
        self.status.init_container_statuses.iter().chain(&self.status.container_statuses).flatten()
    }

    fn status_of(&self, container: &str) -> Option<&ContainerStatus> {
        self.statuses().find(|status| status.name == container)
    }

    /// The user that the runtime reports for a container.
    pub fn reported_user(&self, container: &str) -> Option<&LinuxContainerUser> {
        self.status_of(container)?.user.as_ref()?.linux.as_ref()
    }

    /// Whether the kubelet has let a container start.
    pub fn has_started(&self, container: &str) -> bool {
        self.is_ready() || self.status_of(container).is_some_and(|status| is_running(status) || end(status).is_some())
    }

    pub fn is_container_running(&self, container: &str) -> bool {
        self.status_of(container).is_some_and(is_running)
    }

    /// Whether this is an init container whose work is done.
    pub fn has_finished(&self, container: &str) -> bool {
        self.spec.init_containers.iter().any(|init| init.name == container && !init.is_sidecar())
            && (self.is_running() || self.status_of(container).is_some_and(has_succeeded))
    }

    /// Why the scheduler has found no node for it.
    pub fn why_unscheduled(&self) -> Option<&str> {
        let mut conditions = self.status.conditions.iter().flatten();
        conditions
            .find(|condition| condition.type_ == "PodScheduled" && condition.status == "False")?
            .message
            .as_deref()
    }
}

#[cfg(test)]
impl LivePod {
    pub fn from_yaml(yaml: &str) -> Self {
        serde_json::from_value(serde_saphyr::from_str(yaml).unwrap()).unwrap()
    }
}
