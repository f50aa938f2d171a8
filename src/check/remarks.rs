//! The findings and the notes of one workload, each of which stands once.

use std::fmt;

use crate::finding::{Finding, Id, Kind};
use crate::live::Verdict;

#[derive(Debug, Default)]
pub struct Remarks {
    findings: Vec<Finding>,
    notes: Vec<Note>,
    /// Whether it is `mendable` at best, though nothing is wrong that a finding would name.
    pub needs_mending: bool,
}

impl Remarks {
    /// Adds a finding, unless one about the same field says as much. Risks are accepted one by one, so each stands.
    pub fn find(&mut self, finding: Finding) {
        let covers = |known: &Finding| match finding.field.is_spec() {
            true => *known == finding,
            false if known.field != finding.field => false,
            false if finding.kind() == Kind::Risk => {
                known.kind() == Kind::Blocker || [finding.id(), Id::START_FAILED].contains(&known.id())
            }
            false => [finding.kind(), Kind::Blocker].contains(&known.kind()),
        };
        if !self.findings.iter().any(covers) {
            self.findings.push(finding);
        }
    }

    pub fn find_all(&mut self, findings: impl IntoIterator<Item = Finding>) {
        findings.into_iter().for_each(|finding| self.find(finding));
    }

    pub fn note(&mut self, note: impl Into<Note>) {
        let note = note.into();
        if !self.notes.contains(&note) {
            self.notes.push(note);
        }
    }

    pub fn note_all(&mut self, notes: impl IntoIterator<Item = impl Into<Note>>) {
        notes.into_iter().for_each(|note| self.note(note));
    }

    pub fn findings(&self) -> &[Finding] {
        &self.findings
    }

    pub fn verdict(&self) -> Verdict {
        let of_findings = self.findings.iter().map(|finding| match finding.kind() {
            Kind::Blocker => Verdict::Blocked,
            Kind::Risk => Verdict::AtRisk,
            Kind::NotSet | Kind::Withheld => Verdict::Passes,
        });
        of_findings.fold(if self.needs_mending { Verdict::Mendable } else { Verdict::Passes }, Verdict::max)
    }

    pub fn shrink_to_fit(&mut self) {
        self.findings.shrink_to_fit();
        self.notes.shrink_to_fit();
    }

    /// The findings, with the blockers first and the risks second, and the notes.
    pub fn into_sorted(mut self) -> (Vec<Finding>, Vec<Note>) {
        self.findings.sort_by_key(|finding| (finding.kind() != Kind::Blocker, finding.kind() != Kind::Risk));
        self.shrink_to_fit();
        (self.findings, self.notes)
    }
}

/// A remark that does not change the verdict.
///
/// The notes that most workloads have are told apart, so that a report can count them and leave out their text.
#[derive(Debug, Clone, PartialEq, Eq)]
pub enum Note {
    /// These containers get the requests of the built-in baseline.
    PlaceholderRequests {
        containers: String,
    },
    /// These containers have no request, in a pod that is running or else in the template.
    NoRequest {
        resource: &'static str,
        containers: String,
        is_running: bool,
    },
    Other(String),
}

impl fmt::Display for Note {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Self::PlaceholderRequests { containers } => write!(
                f,
                "these containers get podmend's placeholder requests: {containers}; `check --suggest` with \
                 `--usage` or `--prometheus URL` writes a rule with requests from measured usage"
            ),
            Self::NoRequest { resource, containers, is_running } => {
                let whose = if *is_running { "a running pod has" } else { "as written it has" };
                write!(f, "{whose} no {resource} request for: {containers}")
            }
            Self::Other(text) => f.write_str(text),
        }
    }
}

impl From<String> for Note {
    fn from(text: String) -> Self {
        Self::Other(text)
    }
}
