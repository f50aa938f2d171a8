//! What makes `check` fail: the verdicts, less the exceptions that the baseline accepts.

use super::advice::Advice;
use super::{Report, WorkloadReport};
use crate::baseline::{Baseline, Origin, Rule};
use crate::live::Verdict;

/// The least that gives status 1.
#[derive(Debug, Clone, Copy, PartialEq, Eq, clap::ValueEnum)]
pub enum FailOn {
    /// A workload that is blocked
    Blocked,
    /// A workload that is blocked or at risk
    AtRisk,
    /// A namespace in which it is not safe to enforce. Only a risk that a rule accepts by its ID does not count
    Unsafe,
}

impl FailOn {
    /// On a cluster, status 0 is taken as the signal to enforce. A suggestion succeeds whatever it has found.
    pub fn by_default(is_cluster: bool, suggests: bool) -> Option<Self> {
        (!suggests).then_some(if is_cluster { Self::Unsafe } else { Self::AtRisk })
    }

    pub fn fails(self, workload: &WorkloadReport) -> bool {
        match self {
            _ if !workload.counts() => false,
            Self::Blocked => workload.verdict == Verdict::Blocked && workload.accepted.is_none(),
            Self::AtRisk => workload.verdict >= Verdict::AtRisk && workload.accepted.is_none(),
            Self::Unsafe => workload.verdict == Verdict::Blocked || workload.has_open_risk(),
        }
    }

    /// For files there is no advice about namespaces. What could not be judged is then not safe either.
    pub fn fails_any(self, report: &Report, namespaces: &[Advice]) -> bool {
        let is_unsafe = namespaces.iter().any(|advice| advice.obstacle.is_some()) || !report.not_judged.is_empty();
        report.workloads.iter().any(|workload| self.fails(workload)) || self == Self::Unsafe && is_unsafe
    }
}

/// A warning for each exception that is of no use. If `only` one namespace was read, one for others gets none.
pub(super) fn unused_exceptions(workloads: &[WorkloadReport], baseline: &Baseline, only: Option<&str>) -> Vec<String> {
    let is_in_sight = |rule: &&Rule| {
        only.zip(rule.matcher.namespaces.as_ref()).is_none_or(|(only, namespaces)| namespaces.matches(only))
    };
    let own_rules = baseline.rules.iter().filter(|rule| !matches!(rule.origin, Origin::Preset(_)));
    let mut warnings = Vec::new();
    for exception in own_rules.filter(is_in_sight).filter_map(|rule| rule.accept.as_ref()) {
        let has_it =
            |workload: &&WorkloadReport| workload.next.exceptions.iter().flatten().any(|other| other == exception);
        let problem = match workloads.iter().filter(has_it).map(|workload| workload.verdict).max() {
            None => "matches none of the workloads that were checked",
            // Whether such a finding shows can depend on --inspect.
            Some(_) if !exception.findings.is_empty() => continue,
            Some(Verdict::Passes | Verdict::Mendable) => "matches only workloads that do not need an exception",
            Some(Verdict::AtRisk | Verdict::Blocked) => continue,
        };
        warnings.push(format!("the `accept` of the rule {} {problem}", exception.rule));
    }
    warnings
}
