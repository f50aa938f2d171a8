//! What an Event says, and about what.

use std::sync::Arc;

use crate::finding::{Finding, Kind};
use crate::pod::{Owner, text};

/// The API server's limit on a note.
const MAX_NOTE: usize = 1024;
/// The most Events that one pod's findings are spread over.
const MAX_NOTES: usize = 8;

/// An Event's reason.
#[derive(Debug, Clone, Copy, PartialEq, Eq, Hash)]
pub enum Reason {
    Unreconciled,
    RestartNeeded,
    Resized,
    Drifted,
    StartFailed,
    RecreateLoop,
    PodSpecIgnored,
    BaselineRejected,
    Injected,
}

impl Reason {
    pub fn as_str(self) -> &'static str {
        match self {
            Self::Unreconciled => "Unreconciled",
            Self::RestartNeeded => "RestartNeeded",
            Self::Resized => "Resized",
            Self::Drifted => "Drifted",
            Self::StartFailed => "StartFailed",
            Self::RecreateLoop => "RecreateLoop",
            Self::PodSpecIgnored => "PodSpecIgnored",
            Self::BaselineRejected => "BaselineRejected",
            Self::Injected => "Injected",
        }
    }

    pub fn is_warning(self) -> bool {
        !matches!(self, Self::Resized | Self::Injected)
    }
}

/// What an Event is about.
#[derive(Debug, PartialEq, Eq, Hash)]
pub struct Subject {
    pub namespace: String,
    pub object: Owner,
}

impl Subject {
    pub fn new(namespace: &str, object: Owner) -> Arc<Self> {
        Arc::new(Self { namespace: namespace.to_owned(), object })
    }

    /// A core object, such as a Namespace or a ConfigMap.
    pub fn core(namespace: &str, kind: &str, name: &str, uid: &str) -> Arc<Self> {
        let [kind, name, uid, api_version] = [kind, name, uid, "v1"].map(str::to_owned);
        Self::new(namespace, Owner { kind, name, api_version, uid, controller: false })
    }
}

/// One Event series. If its subject is a workload, it goes on that workload's top-most owner.
#[derive(Debug, Clone, PartialEq, Eq, Hash)]
pub struct Report {
    pub subject: Arc<Subject>,
    pub reason: Reason,
    pub note: Arc<str>,
    /// Whether it says why a pod is refused or does not start. Those are written first.
    pub stops_pod: bool,
}

impl Report {
    pub fn new(subject: &Arc<Subject>, reason: Reason, note: &str) -> Self {
        let note = text::clipped(&text::printable(note), MAX_NOTE).into();
        Self { subject: subject.clone(), reason, note, stops_pod: reason == Reason::StartFailed }
    }

    /// Lower goes first: what stops a pod, then other news, then what stands on owners, then its copies on each pod.
    pub(super) fn rank(&self) -> u8 {
        match self.reason {
            _ if self.stops_pod => 0,
            Reason::Unreconciled | Reason::RestartNeeded => 2 + u8::from(self.subject.object.kind == "Pod"),
            _ => 1,
        }
    }
}

/// Joins items into as few pieces as fit `room`.
fn pack(items: impl IntoIterator<Item = String>, separator: &str, room: usize) -> Vec<String> {
    let mut pieces: Vec<String> = Vec::new();
    for item in items {
        match pieces.last_mut().filter(|last| last.len() + separator.len() + item.len() <= room) {
            Some(last) => last.extend([separator, &item]),
            None => pieces.push(item),
        }
    }
    pieces
}

fn capped(mut notes: Vec<String>) -> Vec<String> {
    if notes.len() > MAX_NOTES {
        notes.truncate(MAX_NOTES - 1);
        notes.push("There are more findings than fit in Events. Run `podmend check` to see them all.".to_owned());
    }
    notes
}

/// Notes that list items between an opening and a closing.
pub fn listed(opening: &str, items: impl IntoIterator<Item = String>, closing: &str) -> Vec<String> {
    let pieces = pack(items, ", ", MAX_NOTE.saturating_sub(opening.len() + closing.len()));
    capped(pieces.into_iter().map(|piece| format!("{opening}{piece}{closing}")).collect())
}

/// Notes for findings. They name no pod, so all replicas of a workload share one series.
pub fn notes(findings: &[Finding]) -> Vec<String> {
    // The fields that have the same message and the same remedy share one sentence.
    let mut groups: Vec<(String, Vec<String>)> = Vec::new();
    for finding in findings.iter().take(200) {
        let help = if finding.kind() == Kind::Withheld {
            " `podmend check --suggest` proposes a rule for the baseline file."
        } else {
            ""
        };
        let closing = format!(": {}. Remedy: {}.{help}", finding.message(), finding.remedy());
        match groups.iter_mut().find(|(known, _)| *known == closing) {
            Some((_, fields)) => fields.push(finding.field.to_string()),
            None => groups.push((closing, vec![finding.field.to_string()])),
        }
    }
    let sentences = |(closing, fields): (String, _)| listed("", fields, &closing);
    capped(pack(groups.into_iter().flat_map(sentences), " ", MAX_NOTE))
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn many_findings_are_spread_over_notes_and_none_is_cut() {
        let finding = |index| {
            let mut finding = Finding::for_test(Kind::Blocker);
            finding.field.below = crate::pod::Path::new(["volumeMounts", &format!("number-{index}")]);
            finding
        };
        let findings: Vec<_> = (0..100).map(finding).collect();
        let notes = notes(&findings);
        assert_eq!(notes.len(), 3);
        let remedy = format!("Remedy: {}.", findings[0].remedy());
        assert!(notes.iter().all(|note| note.len() <= MAX_NOTE && note.ends_with(&remedy)), "{notes:?}");
        assert!(findings.iter().all(|finding| notes.concat().contains(&finding.field.to_string())));
    }
}
