//! What makes `check` fail: the verdicts, less the exceptions that the baseline accepts.

use jiff::civil::Date;

use super::Audit;
use super::advice::Advice;
use super::row::Row;
use crate::assess::Verdict;
use crate::baseline::Baseline;

/// The least that gives status 1.
#[derive(Debug, Clone, Copy, PartialEq, Eq, clap::ValueEnum)]
pub enum FailOn {
    /// A workload that is blocked
    Blocked,
    /// A workload that is blocked or at risk
    AtRisk,
    /// A namespace in which it is not safe to enforce, whatever is accepted
    Unsafe,
}

impl FailOn {
    /// On a cluster, status 0 is taken as the signal to enforce.
    pub fn by_default(is_cluster: bool) -> Self {
        if is_cluster { Self::Unsafe } else { Self::AtRisk }
    }

    pub fn fails(self, row: &Row) -> bool {
        match self {
            Self::Blocked => row.verdict == Verdict::Blocked && row.accepted.is_none(),
            Self::AtRisk => row.verdict >= Verdict::AtRisk && row.accepted.is_none(),
            Self::Unsafe => row.verdict >= Verdict::AtRisk,
        }
    }

    /// For files there is no advice about namespaces. What could not be judged is then not safe either.
    pub fn fails_any(self, audit: &Audit, namespaces: &[Advice]) -> bool {
        let is_unsafe = namespaces.iter().any(|advice| !advice.safe_to_enforce) || !audit.not_judged.is_empty();
        audit.rows.iter().any(|row| self.fails(row)) || self == Self::Unsafe && is_unsafe
    }
}

impl Audit {
    /// Marks the accepted workloads, and names each exception that has expired or is of no use.
    ///
    /// If `only` one namespace was looked at, a rule for other namespaces is not named.
    pub fn accept_exceptions(&mut self, baseline: &Baseline, today: Date, only: Option<&str>) {
        // A pod that podmend's own changes keep from starting is never accepted.
        let is_podmends_fault = |row: &Row| row.has_start_failure || row.fails_only_as_mended;
        for row in self.rows.iter_mut().filter(|row| row.verdict >= Verdict::AtRisk && !is_podmends_fault(row)) {
            let longest = row.exceptions.iter().flatten().max_by_key(|exception| exception.last_day()).cloned();
            match longest {
                Some(exception) if exception.last_day() >= today => row.accepted = Some(exception),
                Some(exception) => row.note(format!(
                    "the exception (`accept`) in the rule {} has expired; its last day was {}",
                    exception.rule,
                    exception.last_day()
                )),
                None => {}
            }
        }
        let is_in_sight = |rule: &&crate::baseline::Rule| {
            only.zip(rule.matcher.namespaces.as_ref()).is_none_or(|(only, namespaces)| namespaces.matches(only))
        };
        for exception in baseline.rules.iter().filter(is_in_sight).filter_map(|rule| rule.accept.as_ref()) {
            let worst = self
                .rows
                .iter()
                .filter(|row| row.exceptions.iter().flatten().any(|other| other == exception))
                .map(|row| row.verdict)
                .max();
            let problem = match worst {
                None => "matches none of the workloads that were checked",
                Some(verdict) if verdict < Verdict::AtRisk => "matches only workloads that do not need an exception",
                Some(_) => continue,
            };
            self.warnings.push(format!("the `accept` of the rule {} {problem}", exception.rule));
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn an_exception_holds_on_its_last_day_and_never_for_what_podmend_breaks() {
        let baseline = Baseline::from_yaml("rules: [{name: r, accept: {reason: a, until: 2027-03-31}}]");
        let fails = |day: &str, change: fn(&mut Row)| {
            let mut row = Row::default();
            (row.verdict, row.exceptions) = (Verdict::AtRisk, Some(baseline.rules[0].accept.iter().cloned().collect()));
            change(&mut row);
            let mut audit = Audit { rows: vec![row], ..Audit::default() };
            audit.accept_exceptions(&baseline, day.parse().unwrap(), None);
            FailOn::AtRisk.fails_any(&audit, &[])
        };
        assert!(!fails("2027-03-31", |_| {}));
        assert!(fails("2027-04-01", |_| {}));
        assert!(fails("2027-03-31", |row| row.has_start_failure = true));
        assert!(fails("2027-03-31", |row| row.fails_only_as_mended = true));
    }
}
