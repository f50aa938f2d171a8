//! Which pods form one cluster of an operator, and how its primary hands over to another member.

use serde::Deserialize;

use super::{Pods, Preset, all};
use crate::pod::{Pod, text};

#[derive(Debug, Deserialize)]
#[serde(deny_unknown_fields, rename_all = "camelCase")]
pub(super) struct Cluster {
    r#match: Pods,
    /// The labels that all members of one cluster share. The first has the cluster's name.
    labels: Vec<String>,
    /// What has to be true of a replacement before the next member may go, and its Ready condition does not show.
    ready_does_not_show: Option<String>,
}

/// The member that takes the writes. Its commands have placeholders such as `{cluster}`.
#[derive(Debug, Deserialize)]
#[serde(deny_unknown_fields, rename_all = "camelCase")]
pub(super) struct Primary {
    r#match: Pods,
    /// The operator's own command that makes another member the primary.
    switchover: Option<String>,
    /// Its command that replaces the pod of a cluster's only member, whose eviction it forbids.
    restart: Option<String>,
    /// The container in which `patronictl` switches over.
    patroni_container: Option<String>,
}

/// One pod of a cluster.
#[derive(Debug, Clone)]
pub struct Member {
    preset: &'static Preset,
    cluster: &'static Cluster,
    /// The values of the cluster's labels.
    values: Vec<String>,
    pub name: String,
    pub is_primary: bool,
}

/// What has to happen before a primary's pod can be replaced.
#[derive(Debug, Clone, PartialEq, Eq)]
pub enum Handover {
    /// A rollout switches over in this container. The command is for a person, if it cannot.
    Patroni { container: &'static str, command: String },
    /// The user has to switch over with this command.
    Switchover(String),
    /// There is no other member. This command replaces the pod, whatever its budget says.
    Restart(String),
}

impl Preset {
    /// Whether a pod is a member of one of its operator's clusters.
    pub fn has_cluster_with(&self, pod: &Pod) -> bool {
        self.clusters.iter().any(|cluster| cluster.r#match.include(pod))
    }

    pub(super) fn is_primary(&self, pod: &Pod) -> bool {
        self.primary.as_ref().is_some_and(|primary| primary.r#match.include(pod))
    }
}

impl Cluster {
    /// The values of the cluster's labels, if the pod is a member of one.
    fn of(&self, pod: &Pod) -> Option<Vec<String>> {
        if !self.r#match.include(pod) {
            return None;
        }
        self.labels.iter().map(|label| pod.metadata.labels.get(label).cloned()).collect()
    }
}

impl Member {
    pub fn of(pod: &Pod) -> Option<Self> {
        all().iter().find_map(|preset| {
            let (cluster, values) = preset.clusters.iter().find_map(|cluster| Some((cluster, cluster.of(pod)?)))?;
            let name = pod.metadata.name.clone()?;
            Some(Self { preset, cluster, values, name, is_primary: preset.is_primary(pod) })
        })
    }

    /// Whether a pod of the same namespace, or a template, is of this one's cluster.
    pub fn shares_cluster_with(&self, pod: &Pod) -> bool {
        self.cluster.of(pod).as_ref() == Some(&self.values)
    }

    /// The label selector for the objects of its cluster.
    pub fn selector(&self) -> String {
        let labels = self.cluster.labels.iter().zip(&self.values);
        labels.map(|(name, value)| format!("{name}={value}")).collect::<Vec<_>>().join(",")
    }

    /// A clause that starts with "that", if Ready does not show that such a member is back.
    pub fn ready_does_not_show(&self) -> Option<&'static str> {
        self.cluster.ready_does_not_show.as_deref()
    }

    /// The container that has `patronictl`, if a rollout can ask Patroni about the cluster.
    pub fn patroni_container(&self) -> Option<&'static str> {
        self.preset.primary.as_ref()?.patroni_container.as_deref()
    }

    /// What tells its cluster from the others in the namespace.
    pub fn cluster_id(&self) -> String {
        format!("{} {}", self.preset.name, self.selector())
    }

    /// Whether another pod of the same namespace is in this one's cluster.
    pub fn is_peer_of(&self, other: &Self) -> bool {
        std::ptr::eq(self.cluster, other.cluster) && self.values == other.values && self.name != other.name
    }

    fn fill_in(&self, command: &str, namespace: &str, candidate: &str) -> String {
        let ordinal: u32 = candidate.rsplit('-').next().and_then(|number| number.parse().ok()).unwrap_or(0);
        let values = [
            ("{namespace}", namespace),
            ("{cluster}", self.values.first().map_or("", String::as_str)),
            ("{primary}", &self.name),
            ("{candidate}", candidate),
            ("{ordinal}", &ordinal.to_string()),
        ];
        values.iter().fold(command.to_owned(), |command, (name, value)| command.replace(name, &text::shell_word(value)))
    }

    /// What this pod needs as a primary, if anything. `candidate` is the best of the other members.
    pub fn handover(&self, namespace: &str, candidate: Option<&str>) -> Option<Handover> {
        if !self.is_primary {
            return None;
        }
        let primary = self.preset.primary.as_ref()?;
        let Some(candidate) = candidate else {
            return Some(Handover::Restart(self.fill_in(primary.restart.as_ref()?, namespace, "")));
        };
        let command = self.fill_in(primary.switchover.as_ref()?, namespace, candidate);
        Some(match self.patroni_container() {
            Some(container) => Handover::Patroni { container, command },
            None => Handover::Switchover(command),
        })
    }
}
