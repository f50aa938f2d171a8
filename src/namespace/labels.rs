//! What a namespace's labels and annotations ask for.

use kube::ResourceExt;

use super::hold::Holds;
use crate::pod::{json, names};
use crate::standards::{Level, Version};

/// The value of `podmend.io/mode`.
#[derive(Debug, Clone, PartialEq, Eq)]
pub enum Mode {
    Mend,
    DryRun,
    Unknown(String),
}

/// What matters of a namespace to podmend.
#[derive(Debug, Clone, Default, PartialEq, Eq)]
pub struct Policy {
    /// The namespace's own, for Events about it.
    pub uid: String,
    pub mode: Option<Mode>,
    /// When the writer of the mode label last wrote to the namespace.
    pub opted_in_at: Option<jiff::Timestamp>,
    /// Whether it enforces `restricted`.
    pub enforced: bool,
    /// Whether it enforces the level `baseline`.
    pub enforces_baseline: bool,
    pub version: Option<Version>,
    pub holds: Holds,
}

impl Policy {
    /// `enforced_by_default` is for a cluster that enforces `restricted` where there is no label.
    pub fn new(namespace: &impl ResourceExt, enforced_by_default: bool) -> Self {
        let labels = namespace.labels();
        let mode = |value: &String| match value.as_str() {
            "mend" => Mode::Mend,
            "dry-run" => Mode::DryRun,
            _ => Mode::Unknown(value.clone()),
        };
        let mode_path = ["f:metadata", "f:labels", &format!("f:{}", names::MODE)];
        let writers = namespace.managed_fields().iter().filter(|writer| {
            writer.fields_v1.as_ref().is_some_and(|fields| json::get(&fields.0, &mode_path).is_some())
        });
        Self {
            opted_in_at: writers.filter_map(|writer| Some(writer.time.as_ref()?.0)).min(),
            uid: namespace.uid().unwrap_or_default(),
            holds: Holds::read(namespace.annotations()),
            enforces_baseline: labels.get(names::ENFORCE).is_some_and(|level| level == "baseline"),
            mode: labels.get(names::MODE).map(mode),
            enforced: labels.get(names::ENFORCE).map_or(enforced_by_default, |level| level == "restricted"),
            version: labels.get(names::ENFORCE_VERSION).and_then(|version| version.parse().ok()),
        }
    }

    /// The level that Pod Security Admission holds its pods to.
    pub fn enforced_level(&self) -> Option<Level> {
        if self.enforced { Some(Level::Restricted) } else { self.enforces_baseline.then_some(Level::Baseline) }
    }

    pub fn mends(&self) -> bool {
        self.mode == Some(Mode::Mend)
    }

    pub fn is_opted_in(&self) -> bool {
        matches!(self.mode, Some(Mode::Mend | Mode::DryRun))
    }

    /// The version that a server will judge by. It knows none newer than itself.
    pub fn version_on(&self, server: Version) -> Version {
        self.version.map_or(server, |pinned| pinned.min(server))
    }
}

/// Whether podmend keeps out of a namespace whatever its labels, since its own recovery depends on it.
pub fn is_excluded(namespace: &str, own_namespace: &str) -> bool {
    excluded_namespaces(own_namespace).contains(&namespace)
}

/// The namespaces that podmend never mends. `own_namespace` is its own.
pub fn excluded_namespaces(own_namespace: &str) -> [&str; 2] {
    ["kube-system", own_namespace]
}
