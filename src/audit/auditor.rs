//! Judges workloads by one baseline.

use std::collections::HashMap;

use serde_json::Value;

use super::row::{Environment, Row};
use crate::assess::LivePod;
use crate::assess::namespace::Policy;
use crate::assess::state::{ClusterState, Overrides};
use crate::baseline::Baseline;
use crate::mend::Context;
use crate::pod::names;
use crate::standards::Level;
use crate::workload::{Workload, template};

/// What every pod is judged by.
pub struct Auditor {
    pub baseline: Baseline,
    /// The level and the version from the command line.
    pub overrides: Overrides,
    /// The architecture of each node.
    pub nodes: HashMap<String, String>,
}

impl Auditor {
    /// The level that workloads have to reach.
    pub fn level(&self) -> Level {
        self.overrides.level.unwrap_or(self.baseline.level)
    }

    /// What a pod is judged in. A namespace that `state` does not know, as for a file, is taken to enforce.
    pub fn environment<'a>(&'a self, state: &ClusterState, cx: Context<'a>) -> Environment<'a> {
        let policy = state.namespaces.get(cx.namespace);
        let cx = if policy.is_some() { cx } else { cx.as_enforced() };
        Environment { baseline: &self.baseline, cx, mends: policy.is_some_and(Policy::mends), nodes: &self.nodes }
    }

    pub fn environment_for_live<'a>(&'a self, state: &ClusterState, live: &'a LivePod) -> Environment<'a> {
        self.environment(state, state.context_for_live(&self.baseline, live, self.overrides))
    }

    pub fn add_workload(&self, row: &mut Row, (workload, object): (&Workload, &Value), state: &ClusterState) {
        let namespace = row.namespace.clone();
        let environment =
            self.environment(state, state.context_for_workload(&self.baseline, &namespace, workload, self.overrides));
        row.add_workload(workload, &environment);
        row.scale.take_workload(workload, object);
        row.take_helm_hook(object["metadata"]["annotations"][names::HELM_HOOK].as_str());
        if environment.mends && template::is_pending(workload, object, &self.baseline, &environment.cx) {
            row.note_pending_template();
        }
    }
}
