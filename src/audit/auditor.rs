//! Judges workloads by one baseline.

use std::collections::HashMap;

use serde_json::Value;

use super::Audit;
use super::autoscalers::{self, Autoscaler};
use super::row::{Environment, Row};
use super::sources::{Sources, Specs};
use crate::assess::LivePod;
use crate::assess::namespace::Policy;
use crate::assess::state::{ClusterState, Overrides};
use crate::baseline::Baseline;
use crate::mend::Context;
use crate::standards::{Level, Version};
use crate::workload::manifest::Manifest;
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
        if environment.mends && template::is_pending(workload, object, &self.baseline, &environment.cx) {
            row.note_pending_template();
        }
    }

    /// One row for each pod and each pod template in the files, in their order. `namespace` is for those that name none.
    pub fn files(&self, manifests: &[Manifest], namespace: &str, server: Version) -> Audit {
        let sources = Sources::new(&self.baseline);
        let state = ClusterState { server, ..ClusterState::in_files(manifests, &sources.all, namespace) };
        let (mut audit, mut specs) = (Audit::default(), Specs::new());
        for Manifest { file, line, object, workloads, .. } in manifests {
            for workload in workloads {
                let mut row = Row::new(workload.namespace.as_deref().unwrap_or(namespace), &workload.this);
                (row.file, row.line) = (Some(file.clone()), Some(*line));
                row.template = (workloads.len() > 1).then(|| workload.root.join("."));
                self.add_workload(&mut row, (workload, object), &state);
                for fragment in state.fragments(&sources.all, &workload.pod, &row.namespace, workload.owner.as_ref()) {
                    let made = specs.entry((row.namespace.clone(), fragment.id())).or_default();
                    made.push(workload.template(object)["spec"].clone());
                }
                audit.rows.push(row);
            }
        }
        audit.rows.iter_mut().for_each(|row| sources.note_on(row, &specs, self, &state));
        let objects = || manifests.iter().map(|manifest| &manifest.object);
        let autoscalers: Vec<_> = objects().filter_map(|object| Autoscaler::read(object, namespace)).collect();
        autoscalers::note(&autoscalers, &mut audit.rows);
        let quotas: Vec<_> =
            objects().filter(|object| object["apiVersion"] == "v1" && object["kind"] == "ResourceQuota").collect();
        audit.warn_of_quotas(&quotas, namespace);
        audit.not_judged =
            manifests.iter().filter_map(|manifest| manifest.not_judged(&self.baseline, namespace)).collect();
        Audit { state, ..audit }
    }
}
