//! What every pod is judged by.

use std::collections::HashMap;

use crate::baseline::Baseline;
use crate::cluster::state::{ClusterState, Overrides};
use crate::live::LivePod;
use crate::mend::Context;
use crate::namespace::labels::Policy;
use crate::pod::{Owner, Pod};
use crate::standards::Level;

pub struct Criteria {
    pub baseline: Baseline,
    /// The level and the version from the command line.
    pub overrides: Overrides,
    /// The architecture of each node.
    pub nodes: HashMap<String, String>,
}

/// What one pod is judged in.
pub struct Environment<'a> {
    pub criteria: &'a Criteria,
    /// The namespace as it is now.
    pub cx: Context<'a>,
    /// Whether podmend mends new pods there.
    pub mends: bool,
    /// Whether it is a namespace of a cluster, and not one that files name.
    pub is_live: bool,
}

impl Criteria {
    /// For manifests, with nothing given on the command line.
    pub fn new(baseline: Baseline) -> Self {
        Self { baseline, overrides: Overrides::default(), nodes: HashMap::new() }
    }

    /// The level that workloads have to reach.
    pub fn level(&self) -> Level {
        self.overrides.level.unwrap_or(self.baseline.level)
    }

    /// The context of a pod whose workload has this owner.
    pub fn context<'a>(
        &self,
        state: &ClusterState,
        namespace: &'a str,
        pod: &Pod,
        owner: Option<&Owner>,
    ) -> Context<'a> {
        state.context(&self.baseline, namespace, pod, owner, self.overrides)
    }

    /// A namespace that `state` does not know, as for a file, is taken to enforce.
    pub fn environment<'a>(&'a self, state: &ClusterState, cx: Context<'a>) -> Environment<'a> {
        let policy = state.namespaces.get(cx.namespace);
        let cx = if policy.is_some() { cx } else { cx.as_enforced() };
        Environment { criteria: self, cx, mends: policy.is_some_and(Policy::mends), is_live: policy.is_some() }
    }

    pub fn environment_for_live<'a>(&'a self, state: &ClusterState, live: &'a LivePod) -> Environment<'a> {
        self.environment(state, state.context_for_live(&self.baseline, live, self.overrides))
    }
}
