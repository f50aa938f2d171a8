//! Decides where the requests of the top-level `defaults` give way.
//!
//! They are sized for no workload in particular, so they may change the order of eviction and nothing else.

use super::Context;
use crate::namespace::Quota;
use crate::pod::{List, Place, Pod, json, text};

/// What becomes of one blanket request.
#[derive(Debug, PartialEq, Eq)]
pub(super) enum Decision {
    Set,
    Withhold(String),
    /// A ResourceQuota refuses the pod without it. It is set even if it has this other effect.
    Required {
        quota: String,
        effect: Option<String>,
    },
}

/// The blanket requests of one pod.
pub(super) struct Blanket<'a> {
    pod: &'a Pod,
    cx: &'a Context<'a>,
    /// Whether the pod is BestEffort if it gets only the blanket requests that it cannot do without.
    is_best_effort: bool,
}

fn sets_class(resource: &str) -> bool {
    matches!(resource, "cpu" | "memory")
}

impl<'a> Blanket<'a> {
    /// `is_sized` says whether the pod is about to get cpu or memory from anything but a blanket request.
    pub fn new(pod: &'a Pod, cx: &'a Context<'a>, is_sized: bool) -> Self {
        let is_best_effort = !is_sized && !cx.quotas.is_empty() && Quota::is_best_effort(pod, &cx.limit_ranges);
        let mut blanket = Self { pod, cx, is_best_effort };
        blanket.is_best_effort &= ["cpu", "memory"].into_iter().all(|name| blanket.quota_on(name).is_none());
        blanket
    }

    /// A quota that counts the pod anyway, and bounds its requests for a resource.
    fn quota_on(&self, resource: &str) -> Option<&Quota> {
        let mut quotas = self.cx.quotas.iter().map(AsRef::as_ref);
        quotas.find(|quota| quota.bounds(("requests", resource)) && quota.would_cover(self.pod, self.is_best_effort))
    }

    /// A quota that would count the pod or this request only because of podmend.
    fn further_quota(&self, resource: &str) -> Option<&Quota> {
        if !sets_class(resource) {
            return self.quota_on(resource);
        }
        let mut quotas = self.cx.quotas.iter().map(AsRef::as_ref);
        quotas.find(|quota| quota.would_cover(self.pod, false) && !quota.would_cover(self.pod, self.is_best_effort))
    }

    /// What would act on the amount as if the container needed just that much.
    fn effect(&self, place: Place, resource: &str) -> Option<String> {
        let container = self.pod.container(place);
        let name = container.map(|container| container.name.as_str());
        let runs_once = matches!(place, Place::Container(List::Init, _)) && !container?.is_sidecar();
        let measuring = self.cx.autoscalers.iter().find(|autoscaler| autoscaler.measures(resource, name));
        if !runs_once && let Some(autoscaler) = measuring {
            return Some(format!(
                "the autoscaler {} would measure utilization against it, and add replicas",
                text::name(&autoscaler.name)
            ));
        }
        self.pod
            .reads_request(name?, resource)
            .then(|| "the pod reads this request through the downward API, and would size itself by it".to_owned())
    }

    pub fn decide(&self, place: Place, resource: &str) -> Decision {
        let has_pod_limits = json::members(&self.pod.spec.resources, &["limits"]).any(|(name, _)| sets_class(name));
        if sets_class(resource) && has_pod_limits {
            return Decision::Withhold(
                "the pod has pod-level limits, and Kubernetes derives its request and its QoS class from them"
                    .to_owned(),
            );
        }
        if self.cx.derives_limits {
            return Decision::Withhold(
                "another webhook in this namespace derives a container's limit from its request".to_owned(),
            );
        }
        let effect = self.effect(place, resource);
        let can_be_required = sets_class(resource) && json::is_empty(&self.pod.spec.resources);
        if can_be_required && let Some(quota) = self.quota_on(resource) {
            return Decision::Required { quota: quota.name.clone(), effect };
        }
        let quota =
            || Some(format!("it would bring the pod under the ResourceQuota {}", self.further_quota(resource)?.name));
        effect.or_else(quota).map_or(Decision::Set, Decision::Withhold)
    }
}
