//! Notes the autoscalers that an injected request would affect. No I/O happens here.
//!
//! An autoscaler on utilisation is idle while a request is missing, and a small injected one makes it scale up.

use std::collections::HashMap;

use serde_json::Value;

use super::row::Row;
use crate::pod::json;
use crate::workload::group;

/// A HorizontalPodAutoscaler, or KEDA's ScaledObject, which makes one.
pub struct Autoscaler {
    name: String,
    /// The namespace, the kind and the name of what it scales.
    target: [String; 3],
    /// Each resource whose utilisation it measures, and the container if it measures only one.
    resources: Vec<(String, Option<String>)>,
}

/// The resources of a HorizontalPodAutoscaler of any version.
fn measured(spec: &Value) -> Vec<(String, Option<String>)> {
    let metrics = json::items(spec, &["metrics"]);
    if metrics.is_empty() {
        return vec![("cpu".to_owned(), None)];
    }
    let sources = metrics.iter().flat_map(|metric| [&metric["resource"], &metric["containerResource"]]);
    sources
        .filter(|source| source["target"]["type"] == "Utilization")
        .map(|source| (json::string(source, &["name"]).to_owned(), source["container"].as_str().map(str::to_owned)))
        .collect()
}

fn triggered(spec: &Value) -> Vec<(String, Option<String>)> {
    let is_utilisation =
        |trigger: &&Value| [&trigger["metricType"], &trigger["metadata"]["type"]].contains(&&"Utilization".into());
    let container = |trigger: &Value| trigger["metadata"]["containerName"].as_str().map(str::to_owned);
    let triggers = json::items(spec, &["triggers"]).iter().filter(is_utilisation);
    triggers.map(|trigger| (json::string(trigger, &["type"]).to_owned(), container(trigger))).collect()
}

impl Autoscaler {
    /// Reads an object, if it is an autoscaler. `namespace` is for one that names none.
    pub fn read(object: &Value, namespace: &str) -> Option<Self> {
        let spec = &object["spec"];
        let resources = match (group(json::string(object, &["apiVersion"])), json::string(object, &["kind"])) {
            ("autoscaling", "HorizontalPodAutoscaler") => measured(spec),
            ("keda.sh", "ScaledObject") => triggered(spec),
            _ => return None,
        };
        let target = [
            object["metadata"]["namespace"].as_str().unwrap_or(namespace),
            spec["scaleTargetRef"]["kind"].as_str().unwrap_or("Deployment"),
            json::string(spec, &["scaleTargetRef", "name"]),
        ];
        Some(Self {
            name: json::string(object, &["metadata", "name"]).to_owned(),
            target: target.map(str::to_owned),
            resources,
        })
    }

    fn note_on(&self, row: &mut Row) {
        for (resource, container) in &self.resources {
            let is_measured = |(injected, name): &(String, String)| {
                injected == resource && container.as_ref().is_none_or(|only| only == name)
            };
            if row.injected_requests.iter().any(is_measured) {
                row.note(format!(
                    "the autoscaler {} measures {resource} against a request that podmend gives; a small one makes it scale up",
                    self.name
                ));
            }
        }
    }
}

/// Notes each autoscaler on the rows that it scales, directly or through their owner.
pub fn note(autoscalers: &[Autoscaler], rows: &mut [Row]) {
    let mut by_target: HashMap<&[String; 3], Vec<&Autoscaler>> = HashMap::new();
    autoscalers.iter().for_each(|autoscaler| by_target.entry(&autoscaler.target).or_default().push(autoscaler));
    for row in rows {
        let subjects =
            [(&row.kind, &row.name)].into_iter().chain(row.owner.iter().map(|owner| (&owner.kind, &owner.name)));
        let targets: Vec<_> = subjects.map(|(kind, name)| [&row.namespace, kind, name].map(String::clone)).collect();
        targets
            .iter()
            .filter_map(|target| by_target.get(target))
            .flatten()
            .for_each(|autoscaler| autoscaler.note_on(row));
    }
}
