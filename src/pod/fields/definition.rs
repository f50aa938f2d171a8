//! The columns of the table of fields.

use std::fmt;

use serde_json::Value;

use super::Conflict;
use crate::pod::Key;

/// The part of a pod or a container that holds a field.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum Section {
    SecurityContext,
    Requests,
    Limits,
    Labels,
    Annotations,
    /// The top of the pod's spec.
    Spec,
    Volumes,
    VolumeMounts,
    /// The init containers that podmend adds.
    InitContainers,
    /// The container itself.
    Container,
}

impl Section {
    pub fn path(self) -> &'static [&'static str] {
        match self {
            Self::SecurityContext => &["securityContext"],
            Self::Requests => &["resources", "requests"],
            Self::Limits => &["resources", "limits"],
            Self::Labels => &["metadata", "labels"],
            Self::Annotations => &["metadata", "annotations"],
            Self::Volumes => &["volumes"],
            Self::VolumeMounts => &["volumeMounts"],
            Self::InitContainers => &["initContainers"],
            Self::Spec | Self::Container => &[],
        }
    }

    /// Whether users choose the names of its entries. One row then stands for all of them.
    pub fn is_map(self) -> bool {
        matches!(self, Self::Requests | Self::Limits | Self::Labels | Self::Annotations) || self.is_list()
    }

    /// Whether it is a list to which podmend adds items for `writablePaths`.
    pub fn is_list(self) -> bool {
        matches!(self, Self::Volumes | Self::VolumeMounts | Self::InitContainers)
    }
}

/// Whether the pod, its containers or both have a field.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum Scope {
    Pod,
    Container,
    /// Both, and a container that has no value of its own takes the pod's.
    Inherited,
    /// Both, and each has its own value.
    Each,
}

impl Scope {
    /// Whether the pod has the field, or else whether a container has.
    pub fn includes(self, pod: bool) -> bool {
        self != if pod { Self::Container } else { Self::Pod }
    }
}

/// The type of a field's value.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum Type {
    Flag,
    /// A user or group ID.
    Id,
    Ids,
    String,
    Strings,
    OneOf(&'static [&'static str]),
    Quantity,
    /// A seccomp or AppArmor profile.
    Profile,
    SeLinuxOptions,
    Sysctls,
    /// An item of a list that podmend adds, as the record describes it.
    Item,
    Container,
}

impl Type {
    /// Whether the value is an object that is set as a whole, and recorded part by part.
    pub fn has_parts(self) -> bool {
        matches!(self, Self::Profile | Self::SeLinuxOptions)
    }
}

/// How a default combines with a value that the pod already has. An `override` always replaces it.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum Merge {
    /// A default leaves the pod's value.
    Value,
    /// A default's items that the pod lacks are appended. The item `ALL` stands for every other.
    Set,
    /// A default's items are appended, unless the pod has an item with the same value for this key.
    ListByKey(&'static str),
}

impl Merge {
    /// Whether a list already has an item, or one that takes its place.
    pub fn has(self, list: &[Value], item: &Value) -> bool {
        match self {
            Self::Value => true,
            Self::Set => list.iter().any(|present| present == item || present == "ALL"),
            Self::ListByKey(key) => {
                // A sysctl's name may be written with slashes.
                let name = |item: &Value| item[key].as_str().map(|name| name.replace('/', "."));
                list.iter().any(|present| name(present) == name(item))
            }
        }
    }
}

/// The `spec.os` with which the API server accepts a field.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum Os {
    Any,
    Linux,
    Windows,
}

/// Describes a value that stops an image which runs as root, and that `restricted` requires.
#[derive(Clone, Copy)]
pub struct StopsRoot {
    /// Whether a value is such a one.
    pub with: fn(&Value) -> bool,
    /// The minor version of the Pod Security Standards from which `restricted` requires it.
    pub required_since: u32,
    /// Whether a pod with `hostUsers: false` need not have it, in the versions that know user namespaces.
    pub waived_in_user_namespace: bool,
}

/// One row of the table.
pub struct Definition {
    pub section: Section,
    /// The path below the section.
    pub path: &'static [&'static str],
    pub scope: Scope,
    pub value: Type,
    pub merge: Merge,
    /// Whether a source's value merges as a default does. Otherwise it replaces the pod's.
    pub merges_sources: bool,
    pub os: Os,
    /// The minor version of Kubernetes from which an API server keeps the field without a feature gate.
    pub since: u32,
    /// The same for the pod's own value, if that came later than the containers'.
    pub on_pod_since: u32,
    /// Says why the API server would refuse a value of the right type in any pod.
    pub validate: fn(&Key, &Value) -> Result<(), String>,
    /// When a valid value would get a particular pod refused, or keep it from starting.
    pub conflicts: &'static [Conflict],
    pub stops_root: Option<StopsRoot>,
    /// Whether a rule gives it so that a container can start under the non-root defaults.
    pub helps_start: bool,
    /// Lower-case words in the message of a failed start that point to this field, and their rank. If a message has
    /// the words of several fields, the lowest rank is blamed.
    pub clue: Option<(u8, &'static str)>,
    /// Set if the field can crash a container. If a crash gives no clue, the lowest rank is blamed.
    pub suspect: Option<u8>,
}

impl Definition {
    /// A field that every supported version has, that accepts any value of its type, and that stops no container.
    pub(super) const fn new(section: Section, scope: Scope, path: &'static [&'static str], value: Type) -> Self {
        Self {
            section,
            path,
            scope,
            value,
            merge: Merge::Value,
            merges_sources: false,
            os: Os::Any,
            since: 0,
            on_pod_since: 0,
            validate: |_, _| Ok(()),
            conflicts: &[],
            stops_root: None,
            helps_start: false,
            clue: None,
            suspect: None,
        }
    }

    /// The whole path within a pod or a container.
    pub fn segments(&self) -> impl Iterator<Item = &'static str> + Clone + use<> {
        self.section.path().iter().chain(self.path).copied()
    }
}

/// Each row exists once, as a static.
impl PartialEq for Definition {
    fn eq(&self, other: &Self) -> bool {
        std::ptr::eq(self, other)
    }
}

impl Eq for Definition {}

impl fmt::Debug for Definition {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(&self.segments().collect::<Vec<_>>().join("."))
    }
}
