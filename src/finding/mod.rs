//! Something that stays wrong with a pod, and what to do about it.

mod id;
mod problem;
mod remedy;

use serde::Serialize;

pub use id::Id;
pub use problem::Problem;
pub use remedy::Remedy;

use crate::pod::FieldPath;
use crate::standards::Violation;

/// What a finding means for its pod.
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
#[derive(Debug, Clone, PartialEq, Eq)]
pub struct Finding {
    pub field: FieldPath,
    /// The container that is the cause, if one is.
    pub container: Option<String>,
    pub problem: Problem,
    remedy: Remedy,
    /// Why podmend did not correct the field, for each value that it had for it.
    pub not_set: Vec<Problem>,
    /// Whether podmend skips the pod, so that no rule has an effect until that ends.
    pub is_skipped: bool,
    /// What the pod's operator offers as a remedy.
    pub advice: Vec<String>,
}

/// The IDs of the blockers and the risks.
pub fn serious_ids(findings: &[Finding]) -> Vec<&'static str> {
    findings.iter().filter(|finding| finding.is_serious()).map(|finding| finding.id().name).collect()
}

impl From<Violation> for Finding {
    fn from(violation: Violation) -> Self {
        let field = violation.path.clone();
        let remedy = Remedy::MeetStandard(violation.remedy());
        Self::in_container(field, Problem::Violation(violation.into()), remedy)
    }
}

impl Finding {
    /// A finding that no one container causes.
    pub fn new(field: impl Into<FieldPath>, problem: Problem, remedy: Remedy) -> Self {
        let field = field.into();
        Self { field, container: None, problem, remedy, not_set: Vec::new(), is_skipped: false, advice: Vec::new() }
    }

    /// A finding that is caused by the container that holds the field, if one does.
    pub fn in_container(field: impl Into<FieldPath>, problem: Problem, remedy: Remedy) -> Self {
        let finding = Self::new(field, problem, remedy);
        Self { container: finding.field.container_name().map(str::to_owned), ..finding }
    }

    /// The same finding, caused by that container.
    #[must_use]
    pub fn caused_by(self, container: Option<&str>) -> Self {
        Self { container: container.map(str::to_owned), ..self }
    }

    /// The check, the field and the value, if this is a violation of the standards.
    pub fn violation(&self) -> Option<&Violation> {
        if let Problem::Violation(violation) = &self.problem { Some(violation) } else { None }
    }

    pub fn id(&self) -> Id {
        self.problem.id()
    }

    pub fn kind(&self) -> Kind {
        self.id().kind
    }

    /// Whether it is a blocker or a risk.
    pub fn is_serious(&self) -> bool {
        matches!(self.kind(), Kind::Blocker | Kind::Risk)
    }

    pub fn message(&self) -> String {
        self.not_set.iter().fold(self.problem.to_string(), |message, reason| format!("{message}; {reason}"))
    }

    pub fn remedy(&self) -> String {
        let own = format!("{}{}", if self.is_skipped { "podmend skips this pod; " } else { "" }, self.remedy);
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

    /// Some finding of this kind.
    #[cfg(test)]
    pub fn for_test(kind: Kind) -> Self {
        let problem = match kind {
            Kind::Blocker => Problem::MissingVolume { volume: "data".to_owned() },
            Kind::NotSet => Problem::DroppedByServer,
            Kind::Withheld => Problem::NoUser,
            Kind::Risk => Problem::RootWithoutCapabilities,
        };
        Self::new(FieldPath::spec(), problem, Remedy::RunTrial)
    }
}
