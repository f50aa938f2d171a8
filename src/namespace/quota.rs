//! A ResourceQuota: which pods it counts, and what it demands of them.

use std::collections::BTreeMap;

use serde_json::Value;

use super::LimitRanges;
use crate::pod::resources::{Qos, qos};
use crate::pod::{List, Place, Pod, Quantity, json, text};

/// A side of `resources` and the name of a resource, such as `("requests", "cpu")`.
type Amount<'a> = (&'a str, &'a str);

/// A quota on one of these refuses a pod with a container that lacks it.
const REQUIRED: [Amount<'static>; 4] =
    [("requests", "cpu"), ("requests", "memory"), ("limits", "cpu"), ("limits", "memory")];

/// An item of `scopes` or of `scopeSelector`.
#[derive(Debug, Clone, PartialEq)]
struct Scope {
    name: String,
    operator: String,
    values: Vec<String>,
}

impl Scope {
    fn covers(&self, pod: &Pod, is_best_effort: bool) -> bool {
        let class = pod.spec.priority_class_name.as_ref().filter(|class| !class.is_empty());
        let is_listed = class.is_some_and(|class| self.values.contains(class));
        match (self.name.as_str(), self.operator.as_str()) {
            ("BestEffort", _) => is_best_effort,
            ("NotBestEffort", _) => !is_best_effort,
            ("Terminating", _) => pod.spec.active_deadline_seconds.is_some(),
            ("NotTerminating", _) => pod.spec.active_deadline_seconds.is_none(),
            ("CrossNamespacePodAffinity", _) => pod.spec.affinity.crosses_namespaces(),
            ("PriorityClass", "In") => is_listed,
            ("PriorityClass", "NotIn") => !is_listed,
            ("PriorityClass", "Exists") => class.is_some(),
            ("PriorityClass", "DoesNotExist") => class.is_none(),
            // The other scopes are for claims.
            _ => false,
        }
    }
}

#[derive(Debug, Clone, PartialEq)]
pub struct Quota {
    pub name: String,
    scopes: Vec<Scope>,
    pub hard: BTreeMap<String, Quantity>,
    /// Admission never looks at this, since a pod's requests must not depend on the moment of its creation.
    pub used: BTreeMap<String, Quantity>,
}

fn strings(list: &Value) -> Vec<String> {
    json::items(list, &[]).iter().filter_map(Value::as_str).map(str::to_owned).collect()
}

fn amounts(map: &Value) -> BTreeMap<String, Quantity> {
    json::members(map, &[]).filter_map(|(key, amount)| Some((key.clone(), Quantity::from_json(amount).ok()?))).collect()
}

impl Quota {
    /// Reads an object, if it is a ResourceQuota.
    pub fn read(object: &Value) -> Option<Self> {
        if object["apiVersion"] != "v1" || object["kind"] != "ResourceQuota" {
            return None;
        }
        let spec = &object["spec"];
        let plain = |name| Scope { name, operator: "Exists".to_owned(), values: Vec::new() };
        let selected = |expression: &Value| Scope {
            name: json::string(expression, &["scopeName"]).to_owned(),
            operator: json::string(expression, &["operator"]).to_owned(),
            values: strings(&expression["values"]),
        };
        let expressions = json::items(spec, &["scopeSelector", "matchExpressions"]);
        Some(Self {
            name: text::name(json::string(object, &["metadata", "name"])).into_owned(),
            scopes: strings(&spec["scopes"]).into_iter().map(plain).chain(expressions.iter().map(selected)).collect(),
            hard: amounts(&spec["hard"]),
            used: amounts(&object["status"]["used"]),
        })
    }

    /// What a key of `spec.hard` bounds, if it is about requests or limits. `cpu` alone means `requests.cpu`.
    pub fn amount_of(key: &str) -> Amount<'_> {
        key.split_once('.').unwrap_or(("requests", key))
    }

    pub fn bounds(&self, amount: Amount<'_>) -> bool {
        self.hard.keys().any(|key| Self::amount_of(key) == amount)
    }

    /// Whether it would count the pod in that class of quality of service.
    pub fn would_cover(&self, pod: &Pod, is_best_effort: bool) -> bool {
        self.scopes.iter().all(|scope| scope.covers(pod, is_best_effort))
    }

    pub fn covers(&self, pod: &Pod, ranges: &LimitRanges) -> bool {
        self.would_cover(pod, Self::is_best_effort(pod, ranges))
    }

    /// Whether a pod has no cpu or memory, not even from a LimitRange's defaults.
    pub fn is_best_effort(pod: &Pod, ranges: &LimitRanges) -> bool {
        let is_given_elsewhere = |(side, name): Amount<'_>| {
            ranges.default_amount(side, name).is_some() || json::get(&pod.spec.resources, &[side, name]).is_some()
        };
        qos(pod) == Qos::BestEffort && !REQUIRED.into_iter().any(is_given_elsewhere)
    }

    /// An amount for the lack of which it refuses the pod.
    pub fn missing_amount(&self, pod: &Pod, ranges: &LimitRanges) -> Option<Amount<'static>> {
        if !self.covers(pod, ranges) || !json::is_empty(&pod.spec.resources) {
            return None;
        }
        let lacks = |(side, name): Amount<'_>| {
            pod.containers().any(|(place, container)| {
                let is_counted = !container.is_removed && !matches!(place, Place::Container(List::Ephemeral, _));
                is_counted && ranges.defaulted(pod, place, side, name).is_none()
            })
        };
        REQUIRED.into_iter().find(|amount| self.bounds(*amount) && lacks(*amount))
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::pod::from_yaml;

    #[test]
    fn each_scope_covers_the_pods_that_kubernetes_counts() {
        let class = |rest: &str| format!("scopeSelector: {{matchExpressions: [{{scopeName: PriorityClass, {rest}}}]}}");
        let other_namespace = "affinity: {podAntiAffinity: {preferredDuringSchedulingIgnoredDuringExecution:
            [{podAffinityTerm: {namespaceSelector: {}}}]}},";
        for (quota, covered, left_out) in [
            ("scopes: [NotBestEffort]".to_owned(), "resources: {limits: {cpu: 1}},", ""),
            ("scopes: [BestEffort]".to_owned(), "", "initContainers: [{name: i, resources: {requests: {cpu: 1}}}],"),
            ("scopes: [Terminating]".to_owned(), "activeDeadlineSeconds: 5,", ""),
            ("scopes: [NotTerminating, BestEffort]".to_owned(), "", "activeDeadlineSeconds: 5,"),
            ("scopes: [CrossNamespacePodAffinity]".to_owned(), other_namespace, "affinity: {podAffinity: {}},"),
            (class("operator: In, values: [high]"), "priorityClassName: high,", "priorityClassName: low,"),
            (class("operator: NotIn, values: [high]"), "", "priorityClassName: high,"),
            (class("operator: Exists"), "priorityClassName: high,", ""),
            (class("operator: DoesNotExist"), "", "priorityClassName: high,"),
        ] {
            let object = format!("{{apiVersion: v1, kind: ResourceQuota, spec: {{{quota}}}}}");
            let read = Quota::read(&serde_saphyr::from_str(&object).unwrap()).unwrap();
            let covers = |spec| {
                read.covers(&from_yaml(&format!("{{spec: {{{spec} containers: [{{name: a}}]}}}}")), &Default::default())
            };
            assert!(covers(covered) && !covers(left_out), "{quota}");
        }
    }
}
