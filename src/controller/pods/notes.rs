//! The wording of Events about a live pod.

use crate::assess::drift::{Drift, MANAGER};
use crate::assess::{Assessment, LivePod, Stale};
use crate::events::{self, Reason};

type Note = (Reason, String);

fn with(reason: Reason, notes: Vec<String>) -> impl Iterator<Item = Note> {
    notes.into_iter().map(move |note| (reason, note))
}

pub(super) fn unreconciled(assessment: &Assessment) -> impl Iterator<Item = Note> + use<> {
    with(Reason::Unreconciled, events::notes(&assessment.findings))
}

pub(super) fn restart_needed(live: &LivePod, assessment: &Assessment) -> impl Iterator<Item = Note> + use<> {
    let remedy = match assessment.pod.owner() {
        Some(_) => format!(". Remedy: `podmend rollout -n {}`.", live.namespace()),
        None => ". Remedy: create the pod again; nothing else would.".to_owned(),
    };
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
