//! The pods that an operator's resource would make on demand, each as a workload of its own.

use serde_json::Value;

use super::Observed;
use crate::baseline::presets;
use crate::check::Criteria;
use crate::cluster::state::ClusterState;
use crate::pod::{Owner, Pod, json, text};
use crate::workload::group;

/// Whether the resource turns on the feature for which such a pod is made.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum Feature {
    On,
    Off,
}

/// Whether a pod's name or one of its labels names a resource.
pub fn belongs_to(pod: &Pod, resource: &str) -> bool {
    pod.metadata.labels.values().any(|value| value == resource)
        || pod.metadata.name.as_ref().is_some_and(|name| name.starts_with(&format!("{resource}-")))
}

impl Observed {
    /// Adds models of its next pods. One that has a name is a real pod that has ended.
    fn add_on_demand(&mut self, pods: &[Pod], criteria: &Criteria, state: &ClusterState) {
        let namespace = self.name.namespace.clone();
        for pod in pods {
            self.add_next(pod, &criteria.environment(state, criteria.context(state, &namespace, pod, None)));
        }
        // The next pod's labels name a backup or a restore that does not exist yet.
        self.next.common_labels.clear();
        let names: Vec<&String> = pods.iter().filter_map(|pod| pod.metadata.name.as_ref()).collect();
        match names.as_slice() {
            [] => {}
            [name] => self.remarks.note(format!("it is judged by the finished pod {name}")),
            _ => self.remarks.note(format!("it is judged by the finished pods {}", text::first_few(names))),
        }
    }

    /// The next pods of one kind of custom resource, of which only some that have ended are known. `owner` is one's.
    pub fn of_finished(
        namespace: &str,
        owner: &Owner,
        pods: &[Pod],
        criteria: &Criteria,
        state: &ClusterState,
    ) -> Self {
        let mut workload = Self::new(namespace, &Owner { name: format!("{}/finished", owner.name), ..owner.clone() });
        workload.name.on_demand = Some(Feature::On);
        workload.add_on_demand(pods, criteria, state);
        workload
    }

    /// `finished` has pods of the namespace that have ended, as their authors wrote them, and the newest first.
    pub fn on_demand(
        resource: &Value,
        namespace: &str,
        finished: &[Pod],
        criteria: &Criteria,
        state: &ClusterState,
    ) -> Vec<Self> {
        let [api_version, kind] = ["apiVersion", "kind"].map(|key| json::string(resource, &[key]).to_owned());
        let Some((_, preset)) = presets::of_kind(group(&api_version), &kind) else { return Vec::new() };
        let name = json::string(resource, &["metadata", "name"]);
        let owner = Owner { kind, name: name.to_owned(), api_version, ..Owner::default() };
        let mut workloads = Vec::new();
        for model in preset.on_demand.iter().filter(|model| model.kind == owner.kind) {
            let earlier = finished
                .iter()
                .find(|pod| model.is_model_of(pod) && belongs_to(pod, name) && !pod.has_removed_container());
            let mut workload = Self::new(namespace, &Owner { name: format!("{name}/{}", model.name), ..owner.clone() });
            workload.name.on_demand = Some(if model.is_on_in(resource) { Feature::On } else { Feature::Off });
            workload.add_on_demand(&model.pods_for(resource, earlier), criteria, state);
            workloads.push(workload);
        }
        workloads
    }
}
