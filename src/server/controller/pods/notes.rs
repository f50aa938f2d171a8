//! The wording of Events about a live pod.

use crate::assess::drift::{Drift, MANAGER};
use crate::assess::namespace::Policy;
use crate::assess::replacement::NotEvictable;
use crate::assess::start::{StartFailure, Symptom};
use crate::assess::{Assessment, LivePod, Stale};
use crate::server::events::{self, Reason};

type Note = (Reason, String);

fn with(reason: Reason, notes: Vec<String>) -> impl Iterator<Item = Note> {
    notes.into_iter().map(move |note| (reason, note))
}

pub(super) fn unreconciled(assessment: &Assessment) -> impl Iterator<Item = Note> + use<> {
    with(Reason::Unreconciled, events::notes(&assessment.findings))
}

/// A container that is running again gets no Event until it crashes again.
pub(super) fn start_failed(live: &LivePod, failures: &[StartFailure]) -> impl Iterator<Item = Note> + use<> {
    let current = failures.iter().filter(|failure| failure.symptom != Symptom::Restarted);
    with(Reason::StartFailed, current.map(|failure| failure.note(live)).collect())
}

pub(super) fn restart_needed(
    live: &LivePod,
    assessment: &Assessment,
    policy: &Policy,
) -> impl Iterator<Item = Note> + use<> {
    let remedy = match NotEvictable::of(&assessment.pod) {
        _ if policy.enforced && assessment.next.is_blocked() => {
            "resolve its Unreconciled Events first, since a new pod would be refused".to_owned()
        }
        Some(reason) => reason.remedy("the pod"),
        None => format!("`podmend rollout -n {}`", live.namespace()),
    };
    let remedy = format!(". Remedy: {remedy}.");
    let mut notes = events::listed("A new pod would differ: ", assessment.stale.iter().map(Stale::summary), &remedy);
    let resized_by_podmend = (live.metadata.managed_fields.iter().flatten())
        .any(|entry| entry.manager.as_deref() == Some(MANAGER) && entry.subresource.as_deref() == Some("resize"));
    if let Some(pending) = live.condition("PodResizePending").filter(|_| resized_by_podmend) {
        let reason = pending.reason.as_deref().unwrap_or("Pending");
        notes.push(format!("The node has not made room for the requests that podmend gave ({reason}). Remedy: replace the pod, so that it is scheduled anew."));
    }
    with(Reason::RestartNeeded, notes)
}

pub(super) fn drifted(live: &LivePod, drifts: &[Drift]) -> impl Iterator<Item = Note> + use<> {
    let closing =
        ". podmend does not revert it. To silence this while debugging, annotate the pod with podmend.io/ignore=true.";
    with(Reason::Drifted, events::listed(&format!("In pod {}, ", live.name()), drifts.iter().map(Drift::line), closing))
}
