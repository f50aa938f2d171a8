//! Format 1 of a baseline file. The comments on fields become the JSON Schema's descriptions.

use std::collections::BTreeMap;

use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

use super::scalars::{Alternatives, Amount, Flag, Text};
use super::security::{ContainerSecurity, PodSecurity};
use super::writable::WritablePath;
use crate::standards::Level;

fn is_off(flag: &Flag) -> bool {
    !flag.0
}

/// For a key that is on by default, and that must leave the hash of a baseline without it as it is.
#[expect(clippy::ref_option, reason = "serde passes a reference to the field")]
fn is_not_off(flag: &Option<Flag>) -> bool {
    flag.is_none_or(|flag| flag.0)
}

/// What podmend gives to pods. A file is laid over the built-in baseline.
#[derive(Debug, Clone, Serialize, Deserialize, JsonSchema)]
#[serde(deny_unknown_fields, rename_all = "camelCase")]
#[schemars(title = "podmend baseline")]
pub struct File {
    /// The version of this format.
    #[schemars(extend("const" = 1), with = "Option<u32>")]
    pub version: u32,
    /// The level of the Pod Security Standards that pods should reach.
    #[schemars(with = "Option<Level>")]
    pub level: Level,
    /// Set where a pod leaves them unset.
    pub defaults: Option<Values>,
    /// Rules or sources that ship for known operators. They apply before `rules`.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub presets: Vec<String>,
    /// Trust that images run as a numeric, non-root user.
    #[serde(default)]
    pub assume_non_root: Flag,
    /// Let the controller give requests to running pods.
    #[serde(default)]
    pub resize_in_place: Flag,
    /// Refuse a workload whose pods would be blocked, instead of warning.
    #[serde(default)]
    pub reject_workloads: Flag,
    /// Whether a pod can keep podmend away with the annotation `podmend.io/skip`. It can, if this is left out.
    #[serde(default, skip_serializing_if = "is_not_off")]
    pub allow_skip_annotation: Option<Flag>,
    /// Exceptions, in order. For one field the last matching rule wins.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub rules: Vec<Rule>,
    /// Operators' resources whose pod settings should reach their pods.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub sources: Vec<Source>,
}

/// Values for a pod and for its containers.
#[derive(Debug, Clone, Default, Serialize, Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
pub struct Values {
    /// For the pod.
    pub pod: Option<PodValues>,
    /// For every container, init containers too.
    pub container: Option<ContainerValues>,
}

/// Values for a pod.
#[derive(Debug, Clone, Default, Serialize, Deserialize, JsonSchema)]
#[serde(deny_unknown_fields, rename_all = "camelCase")]
pub struct PodValues {
    pub security_context: Option<PodSecurity>,
    pub labels: Option<BTreeMap<String, Text>>,
    pub annotations: Option<BTreeMap<String, Text>>,
    /// `false` gives the pod a user namespace.
    pub host_users: Option<Flag>,
}

/// Values for a container.
#[derive(Debug, Clone, Default, Serialize, Deserialize, JsonSchema)]
#[serde(deny_unknown_fields, rename_all = "camelCase")]
pub struct ContainerValues {
    pub security_context: Option<ContainerSecurity>,
    pub resources: Option<Resources>,
    /// Folders that get an emptyDir each, unless a mount already covers them.
    pub writable_paths: Option<Vec<WritablePath>>,
}

/// Requests and limits, by the resource's name.
#[derive(Debug, Clone, Default, Serialize, Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
pub struct Resources {
    requests: Option<BTreeMap<String, Amount>>,
    limits: Option<BTreeMap<String, Amount>>,
}

/// An exception for some pods.
#[derive(Debug, Clone, Serialize, Deserialize, JsonSchema)]
#[serde(deny_unknown_fields, rename_all = "camelCase")]
pub struct Rule {
    /// Shown in the record beside each field that the rule gives.
    pub name: String,
    /// The pods that the rule is for. Every pod, if left out.
    pub r#match: Option<Match>,
    /// Set where a pod leaves them unset.
    pub defaults: Option<Values>,
    /// Replace set values, and lists as a whole.
    pub r#override: Option<Values>,
    /// Init containers to remove, by name or glob.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub remove_init_containers: Vec<String>,
    /// Trust, or do not trust, that these images run as a numeric, non-root user.
    pub assume_non_root: Option<Flag>,
    /// Fields, or groups of fields, that podmend does not touch.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub skip_fields: Vec<String>,
    /// Leave the pod alone altogether.
    #[serde(default, skip_serializing_if = "is_off")]
    pub skip_pod: Flag,
    /// Mend the workload's template too.
    pub templates: Option<Flag>,
    /// Accept that these workloads do not meet the level, so that they do not fail `podmend check`.
    pub accept: Option<Accept>,
}

/// Why workloads need not meet the level, and for how long.
#[derive(Debug, Clone, Serialize, Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
pub struct Accept {
    /// Shown beside each workload.
    pub reason: String,
    /// The last day in UTC, such as 2027-03-31.
    pub until: Option<String>,
    /// The IDs of the only findings that are accepted. Such a risk no longer holds back a rollout or enforcement.
    pub findings: Option<Vec<String>>,
}

/// Every key must hold. Lists are alternatives, and take globs.
#[derive(Debug, Clone, Default, Serialize, Deserialize, JsonSchema)]
#[serde(deny_unknown_fields, rename_all = "camelCase")]
pub struct Match {
    pub namespaces: Option<Vec<String>>,
    pub labels: Option<BTreeMap<String, Alternatives>>,
    /// Leaves out a pod that has any of these labels with such a value.
    pub except_labels: Option<BTreeMap<String, Alternatives>>,
    /// The kind of the pod's direct owner.
    pub owner_kinds: Option<Vec<String>>,
    /// Also narrows the containers that a rule touches.
    pub containers: Option<Vec<String>>,
    /// Also narrows the containers that a rule touches.
    pub images: Option<Vec<String>>,
    /// Leaves out a container with one of these images.
    pub except_images: Option<Vec<String>>,
    /// Whether the pod's author set `securityContext.fsGroup`.
    pub has_fs_group: Option<Flag>,
}

/// An operator's resource that holds a fragment of a pod's spec.
#[derive(Debug, Clone, Serialize, Deserialize, JsonSchema)]
#[serde(deny_unknown_fields, rename_all = "camelCase")]
pub struct Source {
    /// Shown in the record beside each field that the source gives.
    pub name: String,
    /// The plural and the group, such as `innodbclusters.mysql.oracle.com`.
    pub resource: String,
    /// The path of the fragment, such as `spec.podSpec`.
    pub pod_spec: String,
    /// The pods that the fragment is for.
    pub r#match: Option<Match>,
    /// The pod label that holds the resource's name. Without it the pod's owners are followed.
    pub name_label: Option<String>,
}
