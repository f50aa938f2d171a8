//! Notes the autoscalers that an injected request would affect. No I/O happens here.
//!
//! An autoscaler on utilisation is idle while a request is missing, and a small injected one makes it scale up.

use std::collections::HashMap;

use serde_json::Value;

use super::row::Row;
use crate::pod::json;
use crate::workload::group;

/// A HorizontalPodAutoscaler's target if it names none.
const DEFAULT_PERCENT: f64 = 80.0;
/// A ScaledObject's most replicas if it names none.
const KEDA_MAX_REPLICAS: i64 = 100;

/// A HorizontalPodAutoscaler, or KEDA's ScaledObject, which makes one.
#[derive(Debug, Clone)]
pub struct Autoscaler {
    pub name: String,
    /// The namespace, the kind and the name of what it scales.
    target: [String; 3],
    pub max_replicas: i64,
    utilisations: Vec<Utilisation>,
}

/// The share of their requests at which an autoscaler keeps pods.
#[derive(Debug, Clone)]
struct Utilisation {
    resource: String,
    /// `None` if it measures all containers.
    container: Option<String>,
    percent: f64,
}

impl Utilisation {
    fn new(resource: &str, container: &Value, percent: &Value) -> Self {
        // KEDA has the percentage as a string.
        let percent = percent.as_f64().or_else(|| percent.as_str()?.parse().ok()).filter(|percent| *percent >= 1.0);
        let container = container.as_str().map(str::to_owned);
        Self { resource: resource.to_owned(), container, percent: percent.unwrap_or(DEFAULT_PERCENT) }
    }

    fn measures(&self, resource: &str, container: &str) -> bool {
        self.resource == resource && self.container.as_ref().is_none_or(|only| only == container)
    }
}

/// The targets of a HorizontalPodAutoscaler of any version.
fn measured(spec: &Value) -> Vec<Utilisation> {
    let metrics = json::items(spec, &["metrics"]);
    if metrics.is_empty() {
        return vec![Utilisation::new("cpu", &Value::Null, &spec["targetCPUUtilizationPercentage"])];
    }
    let sources = metrics.iter().flat_map(|metric| [&metric["resource"], &metric["containerResource"]]);
    let read = |source: &Value| {
        Utilisation::new(json::string(source, &["name"]), &source["container"], &source["target"]["averageUtilization"])
    };
    sources.filter(|source| source["target"]["type"] == "Utilization").map(read).collect()
}

fn triggered(spec: &Value) -> Vec<Utilisation> {
    let is_utilisation =
        |trigger: &&Value| [&trigger["metricType"], &trigger["metadata"]["type"]].contains(&&"Utilization".into());
    let read = |trigger: &Value| {
        let metadata = &trigger["metadata"];
        Utilisation::new(json::string(trigger, &["type"]), &metadata["containerName"], &metadata["value"])
    };
    json::items(spec, &["triggers"]).iter().filter(is_utilisation).map(read).collect()
}

impl Autoscaler {
    /// Reads an object, if it is an autoscaler. `namespace` is for one that names none.
    pub fn read(object: &Value, namespace: &str) -> Option<Self> {
        let spec = &object["spec"];
        let (utilisations, max_replicas) =
            match (group(json::string(object, &["apiVersion"])), json::string(object, &["kind"])) {
                ("autoscaling", "HorizontalPodAutoscaler") => {
                    (measured(spec), spec["maxReplicas"].as_i64().unwrap_or(1))
                }
                ("keda.sh", "ScaledObject") => {
                    (triggered(spec), spec["maxReplicaCount"].as_i64().unwrap_or(KEDA_MAX_REPLICAS))
                }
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
            max_replicas,
            utilisations,
        })
    }

    /// The percentage of a container's request at which this adds replicas.
    pub fn target_percent(&self, resource: &str, container: &str) -> Option<f64> {
        let targets = self.utilisations.iter().filter(|target| target.measures(resource, container));
        targets.map(|target| target.percent).reduce(f64::min)
    }

    fn note_on(&self, row: &mut Row) {
        for target in &self.utilisations {
            if row.injected_requests.iter().any(|(resource, container)| target.measures(resource, container)) {
                row.note(format!(
                    "the autoscaler {} measures {} utilization against a request that podmend sets; if \
                     that request is too small, the autoscaler will add replicas",
                    self.name, target.resource
                ));
            }
        }
        row.scale.autoscalers.push(self.clone());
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
