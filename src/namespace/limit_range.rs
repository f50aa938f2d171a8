//! A namespace's LimitRanges: the defaults that they give, and the amounts that they forbid.

use std::collections::BTreeMap;
use std::sync::Arc;

use serde_json::Value;

use crate::pod::resources::{limit, request, total};
use crate::pod::{Place, Pod, Quantity, json, text};

type Amounts = BTreeMap<String, Quantity>;

/// One item of a LimitRange's `spec.limits`, of the type `Container` or `Pod`.
#[derive(Debug, Clone, PartialEq)]
struct Item {
    /// The name of its LimitRange.
    name: String,
    is_for_pod: bool,
    min: Amounts,
    max: Amounts,
    max_ratio: Amounts,
    default_limit: Amounts,
    default_request: Amounts,
}

impl Item {
    fn read(name: &str, item: &Value) -> Option<Self> {
        let is_for_pod = match json::string(item, &["type"]) {
            "Pod" => true,
            "Container" => false,
            _ => return None,
        };
        // The last key to give a resource wins, which is how the API server fills in a LimitRange's own defaults.
        let amounts = |keys: &[&str]| -> Amounts {
            let members = keys.iter().flat_map(|key| json::members(item, &[key]));
            members.filter_map(|(name, amount)| Some((name.clone(), Quantity::from_json(amount).ok()?))).collect()
        };
        let defaults = |keys| if is_for_pod { Amounts::new() } else { amounts(keys) };
        Some(Self {
            name: name.to_owned(),
            is_for_pod,
            min: amounts(&["min"]),
            max: amounts(&["max"]),
            max_ratio: amounts(&["maxLimitRequestRatio"]),
            default_limit: defaults(&["max", "default"]),
            default_request: defaults(&["min", "max", "default", "defaultRequest"]),
        })
    }

    /// Why this item refuses a request and a limit. That it refuses a missing one is not podmend's doing.
    fn violation(&self, resource: &str, request: Option<Quantity>, limit: Option<Quantity>) -> Option<String> {
        let name = text::name(&self.name);
        let whole = if self.is_for_pod { "a pod" } else { "a container" };
        let amounts = || request.into_iter().chain(limit);
        if let Some(min) = self.min.get(resource).filter(|min| amounts().any(|amount| amount < **min)) {
            return Some(format!("the LimitRange {name} requires at least {min} for {whole}"));
        }
        if let Some(max) = self.max.get(resource).filter(|max| amounts().any(|amount| amount > **max)) {
            return Some(format!("the LimitRange {name} allows at most {max} for {whole}"));
        }
        let ratio = self.max_ratio.get(resource)?;
        let request = request?;
        let limit = limit?;
        (limit.in_millis().saturating_mul(1000) > request.in_millis().saturating_mul(ratio.in_millis())).then(|| {
            let ratio = ratio.in_millis() as f64 / 1000.0;
            format!(
                "the LimitRange {name} allows a limit of at most {ratio} times the request, and the limit is {limit}"
            )
        })
    }
}

/// The LimitRanges of one namespace. A copy is cheap.
#[derive(Debug, Clone, Default, PartialEq)]
pub struct LimitRanges(Option<Arc<[Item]>>);

impl LimitRanges {
    fn items(&self) -> &[Item] {
        self.0.as_deref().unwrap_or_default()
    }

    pub fn is_empty(&self) -> bool {
        self.items().is_empty()
    }

    /// Adds or replaces the LimitRange of that name. A `spec` that is null removes it.
    pub fn set(&mut self, name: &str, spec: &Value) {
        let mut items: Vec<Item> = self.items().iter().filter(|item| item.name != name).cloned().collect();
        items.extend(json::items(spec, &["limits"]).iter().filter_map(|item| Item::read(name, item)));
        items.sort_by(|a, b| a.name.cmp(&b.name));
        self.0 = (!items.is_empty()).then(|| items.into());
    }

    /// What the API server gives a container that lacks this resource in its `requests` or its `limits`.
    pub fn default_amount(&self, side: &str, resource: &str) -> Option<Quantity> {
        self.items().iter().find_map(|item| {
            if side == "requests" { &item.default_request } else { &item.default_limit }.get(resource).copied()
        })
    }

    /// A container's request or limit, once the API server has applied the defaults.
    pub fn defaulted(&self, pod: &Pod, place: Place, side: &str, resource: &str) -> Option<Quantity> {
        let own = if side == "requests" { request(pod, place, resource) } else { limit(pod, place, resource) };
        own.or_else(|| self.default_amount(side, resource))
    }

    /// Why the API server would refuse a container's amounts of one resource.
    pub fn container_violation(&self, pod: &Pod, place: Place, resource: &str) -> Option<String> {
        if place == Place::Pod || self.is_empty() {
            return None;
        }
        let [request, limit] = ["requests", "limits"].map(|side| self.defaulted(pod, place, side, resource));
        if let Some((request, limit)) = request.zip(limit).filter(|(request, limit)| request > limit) {
            return Some(format!("the request of {request} would be above a LimitRange's default limit of {limit}"));
        }
        self.items().iter().filter(|item| !item.is_for_pod).find_map(|item| item.violation(resource, request, limit))
    }

    /// Why the API server would refuse the sum of a pod's amounts of one resource.
    pub fn pod_violation(&self, pod: &Pod, resource: &str) -> Option<String> {
        self.items().iter().filter(|item| item.is_for_pod).find_map(|item| {
            let [request, limit] = ["requests", "limits"].map(|side| self.pod_total(pod, side, resource));
            item.violation(resource, request, limit)
        })
    }

    /// Whether the API server would accept a pod's amounts of one resource. A minimum or a ratio needs a request.
    pub fn allows_pod(&self, pod: &Pod, resource: &str) -> bool {
        let needs_request =
            |item: &Item| item.is_for_pod && (item.min.contains_key(resource) || item.max_ratio.contains_key(resource));
        let lacks_request =
            self.items().iter().any(needs_request) && self.pod_total(pod, "requests", resource).is_none();
        !lacks_request && self.pod_violation(pod, resource).is_none()
    }

    /// A whole pod's request or limit, as a LimitRange and a ResourceQuota count it.
    pub fn pod_total(&self, pod: &Pod, side: &str, resource: &str) -> Option<Quantity> {
        let own = json::get(&pod.spec.resources, &[side, resource]).and_then(|amount| Quantity::from_json(amount).ok());
        own.or_else(|| total(pod, |place| self.defaulted(pod, place, side, resource)))
    }
}
