//! The parts of a pod that podmend reads.
//!
//! Everything else is skipped while parsing, and is never written back: changes leave as a patch.
//! `securityContext` and `resources` stay JSON, so fields from a newer Kubernetes survive in them.

use std::collections::BTreeMap;

use serde::de::IgnoredAny;
use serde::{Deserialize, Deserializer, Serialize};
use serde_json::Value;
use serde_json::value::RawValue;

use super::downward::{Env, FileMode, Projection, ResourceRef};
use super::{Path, names};

/// Reads `null` as absent, as the API server does.
pub fn nullable<'de, D, T>(deserializer: D) -> Result<T, D::Error>
where
    D: Deserializer<'de>,
    T: Deserialize<'de> + Default,
{
    Ok(Option::deserialize(deserializer)?.unwrap_or_default())
}

/// A pod's name, labels, annotations and owners.
#[derive(Debug, Clone, Default, PartialEq, Deserialize)]
#[serde(default, rename_all = "camelCase")]
pub struct Metadata {
    pub name: Option<String>,
    pub uid: Option<String>,
    #[serde(deserialize_with = "nullable")]
    pub labels: BTreeMap<String, String>,
    #[serde(deserialize_with = "nullable")]
    pub annotations: BTreeMap<String, String>,
    #[serde(deserialize_with = "nullable")]
    pub owner_references: Vec<Owner>,
    /// Whether the pod came with a record from whoever creates it, as a copy of another pod does.
    #[serde(rename = "managedFields", deserialize_with = "own_record")]
    pub has_authors_record: bool,
}

/// The API server writes `managedFields` before admission, so they name only what the author has sent.
fn own_record<'de, D: Deserializer<'de>>(deserializer: D) -> Result<bool, D::Error> {
    Ok(Box::<RawValue>::deserialize(deserializer)?.get().contains(names::INJECTED))
}

/// An object that owns another.
#[derive(Debug, Clone, Default, PartialEq, Eq, Hash, PartialOrd, Ord, Deserialize, Serialize)]
#[serde(default, rename_all = "camelCase")]
pub struct Owner {
    pub kind: String,
    pub name: String,
    pub api_version: String,
    pub uid: String,
    #[serde(deserialize_with = "nullable")]
    pub controller: bool,
}

/// A pod's spec.
#[derive(Debug, Clone, Default, PartialEq, Deserialize)]
#[serde(default, rename_all = "camelCase")]
pub struct Spec {
    pub security_context: Value,
    pub resources: Value,
    #[serde(deserialize_with = "nullable")]
    pub init_containers: Vec<Container>,
    #[serde(deserialize_with = "nullable")]
    pub containers: Vec<Container>,
    #[serde(deserialize_with = "nullable")]
    pub ephemeral_containers: Vec<Container>,
    #[serde(deserialize_with = "nullable")]
    pub volumes: Vec<Volume>,
    pub host_network: Option<bool>,
    #[serde(rename = "hostPID")]
    pub host_pid: Option<bool>,
    #[serde(rename = "hostIPC")]
    pub host_ipc: Option<bool>,
    pub host_users: Option<bool>,
    pub restart_policy: Option<String>,
    pub active_deadline_seconds: Option<i64>,
    pub priority_class_name: Option<String>,
    pub runtime_class_name: Option<String>,
    pub os: Option<Named>,
    pub node_name: Option<String>,
    #[serde(deserialize_with = "nullable")]
    pub node_selector: BTreeMap<String, String>,
    #[serde(deserialize_with = "nullable")]
    pub affinity: Affinity,
}

impl Spec {
    /// Whether the pod does one piece of work, and is not meant to keep running.
    pub fn runs_once(&self) -> bool {
        self.restart_policy.as_deref().is_some_and(|policy| policy != "Always")
    }

    /// The namespaces that the pod shares with its node, by the names of their fields.
    pub fn host_namespaces(&self) -> impl Iterator<Item = &'static str> {
        let flags = [("hostNetwork", self.host_network), ("hostPID", self.host_pid), ("hostIPC", self.host_ipc)];
        flags.into_iter().filter(|(_, flag)| *flag == Some(true)).map(|(name, _)| name)
    }

    /// Whether any container can write to a volume.
    pub fn writes_to(&self, volume: &Volume) -> bool {
        let can_write = |container: &Container| {
            container.volume_mounts.iter().any(|mount| mount.name == volume.name && !mount.read_only)
                || container.volume_devices.iter().any(|device| device.name == volume.name)
        };
        volume.claim["readOnly"] != true && self.init_containers.iter().chain(&self.containers).any(can_write)
    }
}

/// A pod's affinity, of which it matters only whether it rules out any node and whether it looks at other namespaces.
#[derive(Debug, Clone, Default, PartialEq, Deserialize)]
#[serde(default, rename_all = "camelCase")]
pub struct Affinity {
    #[serde(deserialize_with = "nullable")]
    node_affinity: NodeAffinity,
    pod_affinity: Option<Box<PodAffinity>>,
    pod_anti_affinity: Option<Box<PodAffinity>>,
}

#[derive(Debug, Clone, Default, PartialEq, Deserialize)]
#[serde(default, rename_all = "camelCase")]
struct PodAffinity {
    required_during_scheduling_ignored_during_execution: Option<Vec<Term>>,
    preferred_during_scheduling_ignored_during_execution: Option<Vec<WeightedTerm>>,
}

#[derive(Debug, Clone, Default, PartialEq, Deserialize)]
#[serde(default, rename_all = "camelCase")]
struct WeightedTerm {
    pod_affinity_term: Term,
}

#[derive(Debug, Clone, Default, PartialEq, Deserialize)]
#[serde(default, rename_all = "camelCase")]
struct Term {
    #[serde(deserialize_with = "nullable")]
    namespaces: Vec<IgnoredAny>,
    namespace_selector: Option<IgnoredAny>,
}

#[derive(Debug, Clone, Default, PartialEq, Deserialize)]
#[serde(default, rename_all = "camelCase")]
struct NodeAffinity {
    required_during_scheduling_ignored_during_execution: Option<IgnoredAny>,
}

impl Affinity {
    pub fn requires_certain_nodes(&self) -> bool {
        self.node_affinity.required_during_scheduling_ignored_during_execution.is_some()
    }

    pub fn crosses_namespaces(&self) -> bool {
        let mut terms = self.pod_affinity.iter().chain(&self.pod_anti_affinity).flat_map(|affinity| {
            let required = affinity.required_during_scheduling_ignored_during_execution.iter().flatten();
            let preferred = affinity.preferred_during_scheduling_ignored_during_execution.iter().flatten();
            required.chain(preferred.map(|weighted| &weighted.pod_affinity_term))
        });
        terms.any(|term| !term.namespaces.is_empty() || term.namespace_selector.is_some())
    }
}

/// An object of which only the name matters.
#[derive(Debug, Clone, Default, PartialEq, Deserialize)]
#[serde(default)]
pub struct Named {
    pub name: String,
}

/// A container of any kind.
#[derive(Debug, Clone, Default, PartialEq, Deserialize)]
#[serde(default, rename_all = "camelCase")]
pub struct Container {
    pub name: String,
    #[serde(deserialize_with = "nullable")]
    pub image: String,
    pub image_pull_policy: Option<String>,
    pub command: Value,
    pub args: Value,
    pub env: Env,
    pub restart_policy: Option<String>,
    pub security_context: Value,
    pub resources: Value,
    #[serde(deserialize_with = "nullable")]
    pub resize_policy: Vec<ResizePolicy>,
    #[serde(deserialize_with = "nullable")]
    pub ports: Vec<Port>,
    #[serde(deserialize_with = "nullable")]
    pub volume_mounts: Vec<Mount>,
    #[serde(deserialize_with = "nullable")]
    pub volume_devices: Vec<Device>,
    pub liveness_probe: Option<Box<Handler>>,
    pub readiness_probe: Option<Box<Handler>>,
    pub startup_probe: Option<Box<Handler>>,
    pub lifecycle: Option<Box<Lifecycle>>,
    /// Set on the placeholder for an init container that podmend removed. The record keeps only its name.
    #[serde(skip)]
    pub is_removed: bool,
    /// On that placeholder, the rule or the preset that removed it, as the record names it.
    #[serde(skip)]
    pub removed_by: String,
}

impl Container {
    /// For an init container, whether it keeps running beside the others.
    pub fn is_sidecar(&self) -> bool {
        self.restart_policy.as_deref() == Some("Always")
    }

    /// Each port that a probe names by its number.
    pub fn probed_ports(&self) -> impl Iterator<Item = u16> {
        let probes = [&self.liveness_probe, &self.readiness_probe, &self.startup_probe].into_iter().flatten();
        let endpoints = probes.flat_map(|probe| [&probe.http_get, &probe.tcp_socket]).flatten();
        endpoints.filter_map(|endpoint| u16::try_from(endpoint.port.as_u64()?).ok())
    }

    /// Each host that a probe or a lifecycle hook names, after its path.
    pub fn hosts_in_probes_and_hooks(&self) -> impl Iterator<Item = (Path, &str)> {
        let lifecycle = self.lifecycle.as_deref();
        let handlers = [
            ("livenessProbe", self.liveness_probe.as_deref()),
            ("readinessProbe", self.readiness_probe.as_deref()),
            ("startupProbe", self.startup_probe.as_deref()),
            ("lifecycle.postStart", lifecycle.and_then(|hooks| hooks.post_start.as_ref())),
            ("lifecycle.preStop", lifecycle.and_then(|hooks| hooks.pre_stop.as_ref())),
        ];
        let present = handlers.into_iter().filter_map(|(name, handler)| Some((name, handler?)));
        present.flat_map(|(name, Handler { http_get, tcp_socket })| {
            [("httpGet", http_get), ("tcpSocket", tcp_socket)].into_iter().filter_map(move |(action, endpoint)| {
                let host = endpoint.as_ref()?.host.as_deref().filter(|host| !host.is_empty())?;
                Some((Path::new(name.split('.').chain([action, "host"])), host))
            })
        })
    }
}

/// What a change of one resource does to a running container.
#[derive(Debug, Clone, Default, PartialEq, Deserialize)]
#[serde(default, rename_all = "camelCase")]
pub struct ResizePolicy {
    pub resource_name: String,
    pub restart_policy: String,
}

/// A container's port.
#[derive(Debug, Clone, Default, PartialEq, Deserialize)]
#[serde(default, rename_all = "camelCase")]
pub struct Port {
    pub container_port: Value,
    pub host_port: Option<i32>,
}

/// A container's use of a volume.
#[derive(Debug, Clone, Default, PartialEq, Deserialize)]
#[serde(default, rename_all = "camelCase")]
pub struct Mount {
    pub name: String,
    #[serde(deserialize_with = "nullable")]
    pub mount_path: String,
    #[serde(deserialize_with = "nullable")]
    pub read_only: bool,
    pub mount_propagation: Option<String>,
    pub sub_path: Option<String>,
    pub sub_path_expr: Option<String>,
}

impl Mount {
    /// Its `subPath` or its `subPathExpr`, which is empty for the whole volume.
    pub fn sub_path(&self) -> &str {
        self.sub_path.iter().chain(&self.sub_path_expr).find(|path| !path.is_empty()).map_or("", String::as_str)
    }
}

/// A container's use of a block volume.
#[derive(Debug, Clone, Default, PartialEq, Deserialize)]
#[serde(default, rename_all = "camelCase")]
pub struct Device {
    pub name: String,
    pub device_path: String,
}

/// A probe or a lifecycle hook.
#[derive(Debug, Clone, Default, PartialEq, Deserialize)]
#[serde(default, rename_all = "camelCase")]
pub struct Handler {
    pub http_get: Option<Endpoint>,
    pub tcp_socket: Option<Endpoint>,
}

/// Where a probe or a hook connects.
#[derive(Debug, Clone, Default, PartialEq, Deserialize)]
#[serde(default)]
pub struct Endpoint {
    pub host: Option<String>,
    /// A number or a name.
    pub port: Value,
}

/// A container's hooks.
#[derive(Debug, Clone, Default, PartialEq, Deserialize)]
#[serde(default, rename_all = "camelCase")]
pub struct Lifecycle {
    pub post_start: Option<Handler>,
    pub pre_stop: Option<Handler>,
}

/// A volume, with the key of its source.
#[derive(Debug, Clone, PartialEq)]
pub struct Volume {
    pub name: String,
    /// Such as `hostPath`. A volume with no source is an `emptyDir`.
    pub source: String,
    /// The settings of an `emptyDir`.
    pub empty_dir: Value,
    /// The settings of a `persistentVolumeClaim`.
    pub claim: Value,
    /// The resources that it shows as files.
    pub resource_refs: Vec<ResourceRef>,
    /// The modes of the files that the kubelet writes there as root, where they are not the default.
    pub modes: Vec<FileMode>,
}

impl Volume {
    pub fn new(name: &str, source: &str) -> Self {
        Self {
            name: name.to_owned(),
            source: source.to_owned(),
            empty_dir: Value::Null,
            claim: Value::Null,
            resource_refs: Vec::new(),
            modes: Vec::new(),
        }
    }

    pub fn claim_name(&self) -> Option<&str> {
        self.claim["claimName"].as_str()
    }

    /// Whether the kubelet fills it, and no container can write to it.
    pub fn is_read_only(&self) -> bool {
        matches!(self.source.as_str(), "configMap" | "secret" | "projected" | "downwardAPI" | "image")
    }

    /// Whether it can hold data from before its pod.
    pub fn is_persistent(&self) -> bool {
        !self.is_read_only() && self.source != "emptyDir"
    }

    /// Whether the next pod finds what this one has written there.
    pub fn outlives_pod(&self) -> bool {
        self.is_persistent() && !matches!(self.source.as_str(), "ephemeral" | "gitRepo")
    }
}

impl<'de> Deserialize<'de> for Volume {
    fn deserialize<D: Deserializer<'de>>(deserializer: D) -> Result<Self, D::Error> {
        struct Visitor;
        impl<'de> serde::de::Visitor<'de> for Visitor {
            type Value = Volume;

            fn expecting(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
                f.write_str("a volume")
            }

            fn visit_map<A: serde::de::MapAccess<'de>>(self, mut map: A) -> Result<Volume, A::Error> {
                let mut name = String::new();
                let mut source = None;
                let mut empty_dir = Value::Null;
                let mut claim = Value::Null;
                let mut resource_refs = Vec::new();
                let mut modes = Vec::new();
                while let Some(key) = map.next_key::<String>()? {
                    if key == "name" {
                        name = map.next_value()?;
                    } else if key == "emptyDir" {
                        empty_dir = map.next_value()?;
                    } else if key == "persistentVolumeClaim" {
                        claim = map.next_value()?;
                        if !claim.is_null() {
                            source = Some(key);
                        }
                    } else if matches!(key.as_str(), "configMap" | "secret" | "downwardAPI" | "projected") {
                        if let Some(projection) = map.next_value::<Option<Projection>>()? {
                            modes = projection.modes(None);
                            resource_refs = projection.into_references();
                            source = Some(key);
                        }
                    } else if map.next_value::<Option<IgnoredAny>>()?.is_some() {
                        source = Some(key);
                    }
                }
                let source = source.unwrap_or_else(|| "emptyDir".to_owned());
                Ok(Volume { name, source, empty_dir, claim, resource_refs, modes })
            }
        }
        deserializer.deserialize_map(Visitor)
    }
}
