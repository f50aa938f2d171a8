//! Something that stays wrong with a pod, and what to do about it.

use serde::{Serialize, Serializer};
use serde_json::json;

use super::Violation;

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

/// What is wrong with a field.
#[derive(Debug, Clone, PartialEq, Eq)]
enum Problem {
    Violation(Box<Violation>),
    /// Something that podmend itself has found, which no other code needs to take apart.
    Other {
        message: String,
        remedy: String,
    },
}

/// One field that is wrong.
#[derive(Debug, Clone, PartialEq, Eq)]
pub struct Finding {
    /// The path under `spec`, with containers and volumes by name.
    pub field: String,
    pub kind: Kind,
    /// The container that is the cause, if one is.
    pub container: Option<String>,
    problem: Problem,
    /// Why podmend did not correct the field, for each value that it had for it.
    pub not_set: Vec<String>,
    /// Whether podmend skips the pod, so that no rule has an effect until that ends.
    pub is_skipped: bool,
    /// What the pod's operator offers as a remedy.
    pub advice: Vec<String>,
}

impl From<Violation> for Finding {
    fn from(violation: Violation) -> Self {
        let container = violation.container.as_ref().map(|(_, name)| name.clone());
        Self {
            container,
            ..Self::with_problem(Kind::Blocker, violation.path.clone(), Problem::Violation(violation.into()))
        }
    }
}

impl Finding {
    fn with_problem(kind: Kind, field: String, problem: Problem) -> Self {
        Self { field, kind, container: None, problem, not_set: Vec::new(), is_skipped: false, advice: Vec::new() }
    }

    /// A finding that is no violation of the standards, and that no one container causes.
    pub fn new(kind: Kind, field: impl ToString, message: impl Into<String>, remedy: impl Into<String>) -> Self {
        Self::with_problem(kind, field.to_string(), Problem::Other { message: message.into(), remedy: remedy.into() })
    }

    /// The same finding, caused by that container.
    #[must_use]
    pub fn caused_by(self, container: Option<&str>) -> Self {
        Self { container: container.map(str::to_owned), ..self }
    }

    /// The check, the field and the value, if this is a violation of the standards.
    pub fn violation(&self) -> Option<&Violation> {
        match &self.problem {
            Problem::Violation(violation) => Some(violation),
            Problem::Other { .. } => None,
        }
    }

    pub fn message(&self) -> String {
        let own = match &self.problem {
            Problem::Violation(violation) => violation.message(),
            Problem::Other { message, .. } => message.clone(),
        };
        self.not_set.iter().fold(own, |message, reason| format!("{message}; {reason}"))
    }

    pub fn remedy(&self) -> String {
        let own = match &self.problem {
            Problem::Violation(violation) => violation.remedy(),
            Problem::Other { remedy, .. } => remedy,
        };
        let own = if self.is_skipped { format!("podmend skips this pod; {own}") } else { own.to_owned() };
        self.advice.iter().fold(own, |remedy, advice| format!("{remedy}. {advice}"))
    }

    /// The field and what is wrong with it.
    pub fn line(&self) -> String {
        format!("{}: {}", self.field, self.message())
    }

    /// The same, followed by what to do about it.
    pub fn line_with_remedy(&self) -> String {
        format!("{}. Remedy: {}", self.line(), self.remedy())
    }
}

impl Serialize for Finding {
    fn serialize<S: Serializer>(&self, serializer: S) -> Result<S::Ok, S::Error> {
        json!({"field": self.field, "message": self.message(), "remedy": self.remedy(), "kind": self.kind})
            .serialize(serializer)
    }
}
