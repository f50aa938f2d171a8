//! A HorizontalPodAutoscaler: which pods it scales, and by which of their requests.
//!
//! An autoscaler on utilization is idle while a request is missing, and a small injected one makes it scale up.

use serde_json::Value;

use crate::pod::{Owner, Pod, json, names};

/// A HorizontalPodAutoscaler's target if it names none.
const DEFAULT_PERCENT: f64 = 80.0;
/// A ScaledObject's most replicas if it names none.
const KEDA_MAX_REPLICAS: i64 = 100;

/// A HorizontalPodAutoscaler, or KEDA's ScaledObject, which makes one.
#[derive(Debug, Clone, PartialEq)]
pub struct Autoscaler {
    pub name: String,
    pub target: Target,
    /// The pods of a target that is a custom resource, if its `scale` subresource has been read.
    pub selector: Option<Selector>,
    pub max_replicas: i64,
    utilisations: Vec<Utilisation>,
}

/// A `scaleTargetRef`.
#[derive(Debug, Clone, PartialEq, Eq)]
pub struct Target {
    pub api_version: String,
    pub kind: String,
    pub name: String,
}

impl Target {
    /// Whether the names of a pod's owner do not tell for sure that the pod is the target's.
    pub fn is_custom(&self) -> bool {
        self.api_version.split_once('/').is_some_and(|(group, _)| group.contains('.'))
    }

    fn is(&self, owner: &Owner) -> bool {
        owner.kind == self.kind && owner.name == self.name
    }

    /// Whether it has made the pod's ReplicaSet, as a Deployment or an Argo Rollout does.
    fn owns_replica_set_of(&self, pod: &Pod) -> bool {
        let set = pod.owner().filter(|owner| owner.kind == "ReplicaSet" && self.kind != "StatefulSet");
        let Some(rest) = set.and_then(|set| set.name.strip_prefix(&self.name)) else { return false };
        let mut hashes = pod.metadata.labels.iter().filter(|(label, _)| label.ends_with(names::POD_TEMPLATE_HASH));
        // The pod of a template has a ReplicaSet with its workload's own name.
        rest.is_empty() || hashes.any(|(_, hash)| rest.strip_prefix('-') == Some(hash))
    }

    /// Operators name or label what they make after their resource.
    fn lends_name_to(&self, pod: &Pod) -> bool {
        pod.owner().is_some_and(|owner| owner.name.contains(&self.name))
            || pod.metadata.labels.values().any(|value| *value == self.name)
    }
}

/// The `label=value` terms of a label selector. Leaving out its other terms can only select more pods.
#[derive(Debug, Clone, PartialEq, Eq)]
pub struct Selector(Vec<(String, String)>);

impl Selector {
    pub fn parse(text: &str) -> Option<Self> {
        let terms = text.split(',').filter_map(|term| term.split_once('=')).filter(|(label, _)| !label.ends_with('!'));
        let owned = |(label, value): (&str, &str)| (label.trim().into(), value.trim_start_matches('=').trim().into());
        Some(Self(terms.map(owned).collect())).filter(|selector| !selector.0.is_empty())
    }

    fn matches(&self, pod: &Pod) -> bool {
        self.0.iter().all(|(label, value)| pod.metadata.labels.get(label) == Some(value))
    }
}

/// The share of their requests at which an autoscaler keeps pods.
#[derive(Debug, Clone, PartialEq)]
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
    /// Reads an object, if it is an autoscaler.
    pub fn read(object: &Value) -> Option<Self> {
        let spec = &object["spec"];
        let group = json::string(object, &["apiVersion"]).split('/').next();
        let (utilisations, max_replicas) = match (group?, json::string(object, &["kind"])) {
            ("autoscaling", "HorizontalPodAutoscaler") => (measured(spec), spec["maxReplicas"].as_i64().unwrap_or(1)),
            ("keda.sh", "ScaledObject") => {
                (triggered(spec), spec["maxReplicaCount"].as_i64().unwrap_or(KEDA_MAX_REPLICAS))
            }
            _ => return None,
        };
        let reference = &spec["scaleTargetRef"];
        let target = Target {
            api_version: json::string(reference, &["apiVersion"]).to_owned(),
            kind: reference["kind"].as_str().unwrap_or("Deployment").to_owned(),
            name: reference["name"].as_str()?.to_owned(),
        };
        let name = json::string(object, &["metadata", "name"]).to_owned();
        Some(Self { name, target, selector: None, max_replicas, utilisations })
    }

    #[must_use]
    pub fn with_selector(&self, selector: Option<Selector>) -> Self {
        Self { selector, ..self.clone() }
    }

    /// Whether a pod is one of its replicas. `owners` are those above the pod, as far as they are known.
    pub fn scales<'a>(&self, pod: &'a Pod, owners: impl Iterator<Item = &'a Owner>) -> bool {
        let target = &self.target;
        if pod.owner().into_iter().chain(owners).any(|owner| target.is(owner)) || target.owns_replica_set_of(pod) {
            return true;
        }
        match &self.selector {
            Some(selector) => selector.matches(pod),
            None => target.is_custom() && target.kind != "Rollout" && target.lends_name_to(pod),
        }
    }

    /// Whether it goes by a container's request for a resource, or with `None` by the pod's own.
    pub fn measures(&self, resource: &str, container: Option<&str>) -> bool {
        self.target_percent(resource, container.unwrap_or_default()).is_some()
    }

    /// The percentage of a container's request at which this adds replicas.
    pub fn target_percent(&self, resource: &str, container: &str) -> Option<f64> {
        let targets = self.utilisations.iter().filter(|target| target.measures(resource, container));
        targets.map(|target| target.percent).reduce(f64::min)
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::pod::from_yaml;

    fn scales(target: &str, selector: &str, owner: &str, labels: &str) -> bool {
        let object = format!(
            "{{apiVersion: autoscaling/v1, kind: HorizontalPodAutoscaler, spec: {{scaleTargetRef: {{name: web, {target}}}}}}}"
        );
        let mut autoscaler = Autoscaler::read(&serde_saphyr::from_str(&object).unwrap()).unwrap();
        autoscaler.selector = Selector::parse(selector);
        let (kind, name) = owner.split_once('/').unwrap();
        let pod = from_yaml(&format!(
            "{{metadata: {{labels: {{{labels}}}, ownerReferences: [{{kind: {kind}, name: {name}}}]}},
              spec: {{containers: [{{name: a}}]}}}}"
        ));
        autoscaler.scales(&pod, std::iter::empty())
    }

    #[test]
    fn a_built_in_target_has_only_its_own_pods() {
        let deployment = "apiVersion: apps/v1, kind: Deployment";
        assert!(scales(deployment, "", "ReplicaSet/web-5d", "pod-template-hash: 5d"));
        assert!(!scales(deployment, "", "ReplicaSet/web-api-5d", "pod-template-hash: 5d, app: web"));
        assert!(!scales(deployment, "", "StatefulSet/web", ""));
        assert!(scales("apiVersion: apps/v1, kind: StatefulSet", "", "StatefulSet/web", ""));
    }

    #[test]
    fn a_custom_target_has_the_pods_of_its_selector_and_without_one_those_that_bear_its_name() {
        let custom = "apiVersion: example.com/v1, kind: Fleet";
        assert!(scales(custom, "a=b,c in (d,e),f!=g", "StatefulSet/other", "a: b"));
        assert!(!scales(custom, "a=b", "StatefulSet/fleet-web", ""));
        assert!(scales(custom, "", "StatefulSet/fleet-web", ""));
        assert!(scales(custom, "", "StatefulSet/other", "fleet: web"));
        assert!(!scales(custom, "", "StatefulSet/other", ""));
        let rollout = "apiVersion: argoproj.io/v1alpha1, kind: Rollout";
        assert!(scales(rollout, "", "ReplicaSet/web-5d", "rollouts-pod-template-hash: 5d"));
    }
}
