//! Something that stays wrong with a pod, and what to do about it.

use serde::Serialize;

/// Why a finding was made.
#[derive(Debug, Clone, Copy, PartialEq, Eq, PartialOrd, Ord, Hash, Serialize)]
#[serde(rename_all = "kebab-case")]
pub enum Kind {
    /// The field keeps the pod from its level, or from being created at all.
    Blocker,
    /// A wanted value could not be set.
    NotSet,
    /// A wanted value was held back, because it might stop the container for no gain.
    Withheld,
    /// The pod would be admitted, and may not start.
    Risk,
}

/// One field that is wrong.
#[derive(Debug, Clone, PartialEq, Eq, Serialize)]
pub struct Finding {
    /// The path under `spec`, with containers and volumes by name.
    pub field: String,
    pub message: String,
    pub remedy: String,
    pub kind: Kind,
    /// The container that is the cause, if one is.
    #[serde(skip)]
    pub container: Option<String>,
}

impl Finding {
    /// A finding that no one container causes.
    pub fn new(kind: Kind, field: impl ToString, message: impl Into<String>, remedy: impl Into<String>) -> Self {
        Self { field: field.to_string(), message: message.into(), remedy: remedy.into(), kind, container: None }
    }

    /// The same finding, caused by that container.
    #[must_use]
    pub fn caused_by(self, container: Option<&str>) -> Self {
        Self { container: container.map(str::to_owned), ..self }
    }

    /// The field and what is wrong with it.
    pub fn line(&self) -> String {
        format!("{}: {}", self.field, self.message)
    }
}
