//! The wording of Events about a live pod.

use crate::live::drift::{Drift, MANAGER};
use crate::live::replacement::NotEvictable;
use crate::live::start::{StartFailure, Symptom};
use crate::live::{Assessment, LivePod, Stale};
use crate::namespace::labels::Policy;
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
            "first fix what the pod's Unreconciled Events report, since Pod Security would refuse a new pod".to_owned()
        }
        Some(reason) => reason.remedy("the pod"),
        None => format!("run `podmend rollout -n {}`", live.namespace()),
    };
    let remedy = format!(". Remedy: {remedy}.");
    let mut notes = events::listed(
        "The pod has to be replaced to get these changes: ",
        assessment.stale.iter().map(Stale::summary),
        &remedy,
    );
    let resized_by_podmend = (live.metadata.managed_fields.iter().flatten())
        .any(|entry| entry.manager.as_deref() == Some(MANAGER) && entry.subresource.as_deref() == Some("resize"));
    if resized_by_podmend && let Some(pending) = live.condition("PodResizePending") {
        let reason = pending.reason.as_deref().unwrap_or("Pending");
        notes.push(format!(
            "podmend resized the pod's requests in place, but the node has not applied them ({reason}). Remedy: \
             replace the pod, so that it is scheduled again."
        ));
    }
    with(Reason::RestartNeeded, notes)
}

pub(super) fn drifted(live: &LivePod, drifts: &[Drift]) -> impl Iterator<Item = Note> + use<> {
    let closing =
        ". podmend does not revert it. To silence this while debugging, annotate the pod with podmend.io/ignore=true.";
    with(Reason::Drifted, events::listed(&format!("In pod {}, ", live.name()), drifts.iter().map(Drift::line), closing))
}
