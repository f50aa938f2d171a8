//! Notes on a row about missing requests, and about those that podmend gives.

use super::{Note, Row, add};
use crate::baseline::{self, Origin};
use crate::mend::{Change, Plan, Record};
use crate::pod::resources::request;
use crate::pod::{List, Place, Pod, Quantity, text};

/// A live pod, with the memory request that podmend gave to each of its containers.
#[derive(Debug)]
pub struct GivenRequests {
    pub name: String,
    pub node: Option<String>,
    pub given_memory: Vec<(String, Quantity)>,
}

impl Row {
    pub(super) fn take_given_requests(&mut self, name: &str, pod: &Pod) {
        let memory = |line: &Change| {
            let amount = line.value.as_ref().filter(|_| line.field.key.request() == Some("memory"))?;
            Some((line.field.container_name()?.to_owned(), Quantity::from_json(amount).ok()?))
        };
        let given_memory = Record::of(pod).0.iter().filter_map(memory).collect();
        self.live_pods.push(GivenRequests { name: name.to_owned(), node: pod.spec.node_name.clone(), given_memory });
    }

    pub(super) fn note_sizes(&mut self, plan: &Plan) {
        let mut on_placeholders = Vec::new();
        for change in plan.changes.iter().chain(&plan.kept.0) {
            let (Some(resource), Some((list, name))) = (change.field.key.request(), &change.field.container) else {
                continue;
            };
            let is_running = *list == List::Regular
                || plan.pod.find(name).and_then(|place| plan.pod.container(place)).is_some_and(|c| c.is_sidecar());
            let is_built_in =
                change.value.as_ref().is_some_and(|value| baseline::is_built_in_request(&change.field.key, value));
            let measuring = self.scale.autoscalers.iter().find(|autoscaler| autoscaler.measures(resource, Some(name)));
            if let Some(autoscaler) = measuring.filter(|_| is_running && !change.is_blanket_request()) {
                self.note(format!(
                    "the autoscaler {} measures {resource} utilization against a request that podmend sets; if that \
                     request is too small, the autoscaler will add replicas",
                    text::name(&autoscaler.name)
                ));
            }
            if change.origin == Origin::Defaults && is_built_in {
                add(&mut on_placeholders, text::name(name));
            }
        }
        if !on_placeholders.is_empty() {
            add(&mut self.notes, Note::PlaceholderRequests { containers: on_placeholders.join(", ") });
        }
    }

    pub(super) fn note_missing_requests(&mut self, pod: &Pod, is_running: bool) {
        for resource in ["cpu", "memory"] {
            let lacks = |(place, _): &(Place, _)| {
                !matches!(place, Place::Container(List::Ephemeral, _)) && request(pod, *place, resource).is_none()
            };
            let names: Vec<_> =
                pod.containers().filter(lacks).map(|(_, container)| text::name(&container.name)).collect();
            if !names.is_empty() && request(pod, Place::Pod, resource).is_none() {
                add(&mut self.notes, Note::NoRequest { resource, containers: names.join(", "), is_running });
            }
        }
    }
}
