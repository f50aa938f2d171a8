//! What a plan depends on besides the pod and the baseline.

use std::sync::Arc;

use crate::baseline::Fragment;
use crate::namespace::{Autoscaler, LimitRanges, Quota};
use crate::pod::Pod;
use crate::standards::{self, Level, Version};

/// How far a pod has come on its way into the cluster.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum Stage {
    /// A pod at admission or after it. The API server has already given it the defaults of the LimitRanges.
    Admitted,
    /// A manifest or a template. Its pod will get those defaults before podmend sees it.
    Authored,
    /// A template that `templates: true` is to change in the cluster. What is written there comes before them.
    StoredTemplate,
}

/// The namespace and the cluster that a pod is planned for.
#[derive(Debug, Clone)]
pub struct Context<'a> {
    pub namespace: &'a str,
    /// Whether the namespace enforces `restricted`.
    pub enforced: bool,
    /// Whether Pod Security Admission exempts the pod's RuntimeClass. Nothing is then enforced for it.
    pub is_exempt: bool,
    /// The level that the pod has to reach.
    pub level: Level,
    /// The version of the Pod Security Standards.
    pub version: Version,
    /// The version of the API server, which drops the fields that it does not have.
    pub server: Version,
    pub limit_ranges: LimitRanges,
    pub quotas: Vec<Arc<Quota>>,
    /// Those that scale this pod's workload.
    pub autoscalers: Vec<Arc<Autoscaler>>,
    /// Whether a later webhook has been seen to derive limits from requests in the namespace.
    pub derives_limits: bool,
    /// When the namespace got its mode label, or a later time.
    pub opted_in_at: Option<jiff::Timestamp>,
    /// What operators' resources ask for this pod.
    pub fragments: Vec<Arc<Fragment>>,
    /// For a template that is to be written, the labels that its workload selects on. They are never changed.
    pub selector: &'a [String],
    pub stage: Stage,
}

impl<'a> Context<'a> {
    /// The same, once the namespace enforces the level.
    #[must_use]
    pub fn as_enforced(&self) -> Self {
        Self { enforced: self.level == Level::Restricted && !self.is_exempt, ..self.clone() }
    }

    /// Whether Pod Security Admission would let the pod in at the level.
    pub fn admits(&self, pod: &Pod) -> bool {
        self.is_exempt || standards::check(pod, self.level, self.version).is_empty()
    }

    /// The same, for changing a stored template. Sources reach only pods.
    #[must_use]
    pub fn for_stored_template(&self, selector: &'a [String]) -> Self {
        Self { selector, stage: Stage::StoredTemplate, fragments: Vec::new(), ..self.clone() }
    }

    /// The namespace `db` of a current cluster with no LimitRange and no source.
    #[cfg(test)]
    pub fn for_test(enforced: bool, baseline: &crate::baseline::Baseline) -> Self {
        Self {
            namespace: "db",
            enforced,
            level: if enforced { Level::Restricted } else { baseline.level },
            version: Version::LATEST,
            server: Version::LATEST,
            is_exempt: false,
            limit_ranges: LimitRanges::default(),
            quotas: Vec::new(),
            autoscalers: Vec::new(),
            derives_limits: false,
            opted_in_at: None,
            fragments: Vec::new(),
            selector: &[],
            stage: Stage::Admitted,
        }
    }
}
