//! Notes about missing requests, and about those that podmend gives.

use std::sync::Arc;

use crate::baseline::is_built_in_request;
use crate::check::remarks::Note;
use crate::mend::Plan;
use crate::namespace::Autoscaler;
use crate::pod::resources::request;
use crate::pod::{Container, List, Place, Pod, text};

/// Names the autoscalers that go by a rule's request, and the containers that get the built-in requests.
pub(super) fn about_given(plan: &Plan, autoscalers: &[Arc<Autoscaler>]) -> Vec<Note> {
    let mut notes = Vec::new();
    let mut on_placeholders = Vec::new();
    for change in plan.changes.iter().chain(&plan.kept.0) {
        let Some(resource) = change.field.key.request() else { continue };
        let Some((list, name)) = &change.field.container else { continue };
        let container = plan.pod.find(name).and_then(|place| plan.pod.container(place));
        let keeps_running = *list == List::Regular || container.is_some_and(Container::is_sidecar);
        if change.is_blanket_request() {
            let is_built_in = change.value.as_ref().is_some_and(|value| is_built_in_request(&change.field.key, value));
            if is_built_in && !on_placeholders.contains(&text::name(name)) {
                on_placeholders.push(text::name(name));
            }
        } else if keeps_running
            && let Some(autoscaler) = autoscalers.iter().find(|it| it.measures(resource, Some(name)))
        {
            notes.push(Note::Other(format!(
                "the autoscaler {} measures {resource} utilization against a request that podmend sets; if that \
                 request is too small, the autoscaler will add replicas",
                text::name(&autoscaler.name)
            )));
        }
    }
    if !on_placeholders.is_empty() {
        notes.push(Note::PlaceholderRequests { containers: on_placeholders.join(", ") });
    }
    notes
}

pub(super) fn about_missing(pod: &Pod, is_running: bool) -> impl Iterator<Item = Note> {
    ["cpu", "memory"].into_iter().filter_map(move |resource| {
        let lacks = |(place, _): &(Place, _)| {
            !matches!(place, Place::Container(List::Ephemeral, _)) && request(pod, *place, resource).is_none()
        };
        let names: Vec<_> = pod.containers().filter(lacks).map(|(_, container)| text::name(&container.name)).collect();
        let is_missing = !names.is_empty() && request(pod, Place::Pod, resource).is_none();
        is_missing.then(|| Note::NoRequest { resource, containers: names.join(", "), is_running })
    })
}
