//! What is known about a cluster, from which every plan gets its context.

use std::collections::HashMap;
use std::sync::Arc;

use serde_json::Value;

use crate::baseline::{Baseline, Catalog, Fragment, Source};
use crate::live::LivePod;
use crate::mend::{Context, Stage};
use crate::namespace::labels::{Policy, is_excluded};
use crate::namespace::observed::Observed;
use crate::namespace::{Autoscaler, ByNamespace, LimitRanges, Quota};
use crate::pod::{Owner, Pod, json};
use crate::standards::{Level, Version};
use crate::workload::{Workload, WorkloadKind};

/// The longest chain of owners that is followed. Owner references can form a cycle.
pub const MAX_OWNERS: usize = 8;

/// The kinds that [`ClusterState::add_namespace_object`] takes in.
pub const NAMESPACE_KINDS: [&str; 4] = ["LimitRange", "ResourceQuota", "HorizontalPodAutoscaler", "ScaledObject"];

/// What a caller knows better than the cluster's state: the webhook's route, or the command line.
#[derive(Debug, Clone, Copy, Default)]
pub struct Overrides {
    pub enforced: Option<bool>,
    pub level: Option<Level>,
    pub version: Option<Version>,
}

/// What is known besides the baseline.
#[derive(Debug)]
pub struct ClusterState {
    pub server: Version,
    /// The namespaces that have a mode.
    pub namespaces: HashMap<String, Policy>,
    /// The owner of each workload that has one, by the workload's UID. Kept only for sources.
    pub owners: HashMap<String, Owner>,
    pub catalog: Catalog,
    /// By namespace.
    pub limit_ranges: HashMap<String, LimitRanges>,
    pub quotas: ByNamespace<Quota>,
    pub autoscalers: ByNamespace<Autoscaler>,
    pub observed: Observed,
}

impl Default for ClusterState {
    fn default() -> Self {
        Self {
            server: Version::LATEST,
            namespaces: HashMap::new(),
            owners: HashMap::new(),
            catalog: Catalog::default(),
            limit_ranges: HashMap::new(),
            quotas: ByNamespace::default(),
            autoscalers: ByNamespace::default(),
            observed: Observed::default(),
        }
    }
}

impl ClusterState {
    /// Takes in an object from a file, if the plans of pods depend on it.
    pub fn add_from_file(&mut self, object: &Value, sources: &[Source], default_namespace: &str) {
        let namespace = object["metadata"]["namespace"].as_str().unwrap_or(default_namespace);
        self.add_namespace_object(namespace, object);
        for source in sources.iter().filter(|source| source.is_kind_of(object)) {
            self.catalog.insert(namespace, Fragment::read(source, object));
        }
    }

    /// Stores a LimitRange, or with a null `spec` removes it. Says whether that has changed anything.
    pub fn set_limit_range(&mut self, namespace: &str, name: &str, spec: &Value) -> bool {
        let ranges = self.limit_ranges.entry(namespace.to_owned()).or_default();
        let before = ranges.clone();
        ranges.set(name, spec);
        let has_changed = *ranges != before;
        if ranges.is_empty() {
            self.limit_ranges.remove(namespace);
        }
        has_changed
    }

    /// Takes in an object, if it is a LimitRange, a ResourceQuota or an autoscaler. Says whether it is news.
    pub fn add_namespace_object(&mut self, namespace: &str, object: &Value) -> bool {
        let name = json::string(object, &["metadata", "name"]);
        if object["apiVersion"] == "v1" && object["kind"] == "LimitRange" {
            self.set_limit_range(namespace, name, &object["spec"])
        } else if let Some(quota) = Quota::read(object) {
            self.quotas.set(namespace, name, Some(quota))
        } else if let Some(autoscaler) = Autoscaler::read(object) {
            // KEDA gives this name to the HorizontalPodAutoscaler that it makes.
            let prefix = if object["kind"] == "ScaledObject" { "keda-hpa-" } else { "" };
            self.autoscalers.set(namespace, &format!("{prefix}{name}"), Some(autoscaler))
        } else {
            false
        }
    }

    /// The autoscalers whose pods only their target's `scale` subresource tells, each after its namespace.
    pub fn autoscalers_of_custom_resources(&self) -> Vec<(String, Arc<Autoscaler>)> {
        let custom = self.autoscalers.all().filter(|(_, _, autoscaler)| autoscaler.target.is_custom());
        custom.map(|(namespace, _, autoscaler)| (namespace.to_owned(), autoscaler.clone())).collect()
    }

    /// The policy of a namespace that the controller looks into. `own_namespace` is podmend's own.
    pub fn covered(&self, namespace: &str, own_namespace: &str) -> Option<&Policy> {
        self.namespaces.get(namespace).filter(|policy| policy.is_opted_in() && !is_excluded(namespace, own_namespace))
    }

    /// A pod's owner, then its owner, and so on.
    pub fn chain<'s>(&'s self, first: Option<&'s Owner>) -> impl Iterator<Item = &'s Owner> {
        std::iter::successors(first, |owner| self.owners.get(&owner.uid)).take(MAX_OWNERS)
    }

    /// The highest built-in workload above a pod, or else its direct owner.
    pub fn workload_above<'s>(&'s self, first: Option<&'s Owner>) -> Option<&'s Owner> {
        self.chain(first).take_while(|owner| WorkloadKind::of(owner).is_some()).last().or(first)
    }

    /// The fragments for a pod. For a template, `above` is its workload's owner.
    pub fn fragments(
        &self,
        sources: &[Source],
        pod: &Pod,
        namespace: &str,
        above: Option<&Owner>,
    ) -> Vec<Arc<Fragment>> {
        if sources.is_empty() {
            return Vec::new();
        }
        let first = above.or_else(|| self.owners.get(&pod.owner()?.uid));
        let chain: Vec<Owner> = pod.owner().into_iter().chain(self.chain(first)).cloned().collect();
        self.catalog.for_pod(sources, pod, namespace, first.map(|_| chain.as_slice()))
    }

    /// The names that a pod's resource could have: the value of a source's label, or the name of one of its owners.
    pub fn resource_names<'a>(&'a self, sources: &'a [Source], live: &'a LivePod) -> impl Iterator<Item = &'a str> {
        let by_label =
            sources.iter().filter_map(|source| live.metadata.labels.as_ref()?.get(source.name_label.as_ref()?));
        let owners = live.metadata.owner_references.iter().flatten();
        let by_owner = owners.take(if sources.is_empty() { 0 } else { MAX_OWNERS }).flat_map(|owner| {
            let above = std::iter::successors(self.owners.get(&owner.uid), |owner| self.owners.get(&owner.uid));
            above.take(MAX_OWNERS).map(|owner| &owner.name).chain([&owner.name])
        });
        by_label.chain(by_owner).map(String::as_str)
    }

    /// The context of a pod. Every plan gets its context from here. For a template, `above` is its workload's owner.
    pub fn context<'a>(
        &self,
        baseline: &Baseline,
        namespace: &'a str,
        pod: &Pod,
        above: Option<&Owner>,
        overrides: Overrides,
    ) -> Context<'a> {
        let policy = self.namespaces.get(namespace);
        let is_exempt = pod
            .spec
            .runtime_class_name
            .as_ref()
            .is_some_and(|class| self.observed.exempt_runtime_classes.contains(class));
        let enforced = overrides.enforced.unwrap_or(policy.is_some_and(|policy| policy.enforced))
            && overrides.level != Some(Level::Baseline)
            && !is_exempt;
        let scales_pod = |autoscaler: &&Arc<Autoscaler>| autoscaler.scales(pod, self.chain(above.or(pod.owner())));
        Context {
            namespace,
            enforced,
            is_exempt,
            // A namespace that enforces sets the level, whatever the baseline's.
            level: if enforced { Level::Restricted } else { overrides.level.unwrap_or(baseline.level) },
            version: overrides.version.unwrap_or(policy.map_or(self.server, |policy| policy.version_on(self.server))),
            server: self.server,
            limit_ranges: self.limit_ranges.get(namespace).cloned().unwrap_or_default(),
            quotas: self.quotas.of(namespace).cloned().collect(),
            autoscalers: self.autoscalers.of(namespace).filter(scales_pod).cloned().collect(),
            derives_limits: self.observed.derived_limits.contains(namespace),
            opted_in_at: policy.and_then(|policy| policy.opted_in_at),
            fragments: self.fragments(&baseline.sources, pod, namespace, above),
            selector: &[],
            stage: Stage::Admitted,
        }
    }

    /// The context of the pod that a manifest or a template gives.
    pub fn context_for_workload<'a>(
        &self,
        baseline: &Baseline,
        namespace: &'a str,
        workload: &Workload,
        overrides: Overrides,
    ) -> Context<'a> {
        let cx = self.context(baseline, namespace, &workload.pod, workload.owner.as_ref(), overrides);
        Context { stage: Stage::Authored, ..cx }
    }

    /// The context of a stored pod.
    pub fn context_for_live<'a>(&self, baseline: &Baseline, live: &'a LivePod, overrides: Overrides) -> Context<'a> {
        // The view is a copy, so it is made only if something will look at it.
        let is_needed = !baseline.sources.is_empty()
            || live.spec.runtime_class_name.is_some()
            || self.autoscalers.of(live.namespace()).next().is_some();
        let pod = if is_needed { live.view() } else { Pod::default() };
        self.context(baseline, live.namespace(), &pod, None, overrides)
    }
}
