//! Audits manifests one at a time, and keeps only their rows. No I/O happens here.

use std::collections::HashSet;
use std::sync::Arc;

use super::row::Row;
use super::sources::{Sources, Specs};
use super::{Audit, Auditor};
use crate::assess::state::ClusterState;
use crate::baseline::presets;
use crate::standards::Version;
use crate::workload::manifest::{Manifest, NotJudged};

/// What the manifests that have been judged have given.
#[derive(Default)]
struct Judged {
    rows: Vec<Row>,
    not_judged: Vec<NotJudged>,
    specs: Specs,
    /// Every line of the rows' changes. Most are the same in many rows, which share them.
    changes: HashSet<Arc<str>>,
}

/// An audit of files that is under way. It has one row for each pod and each pod template, in their order.
pub struct FileAudit<'a> {
    auditor: &'a Auditor,
    /// For the objects that name none.
    namespace: &'a str,
    /// Whether every row keeps its pod, which takes more memory than the rest of it.
    keeps_pods: bool,
    sources: Sources,
    state: ClusterState,
    judged: Judged,
}

impl<'a> FileAudit<'a> {
    pub fn new(auditor: &'a Auditor, namespace: &'a str, server: Version, keeps_pods: bool) -> Self {
        let (sources, state) = (Sources::new(&auditor.baseline), ClusterState { server, ..ClusterState::default() });
        Self { auditor, namespace, keeps_pods, sources, state, judged: Judged::default() }
    }

    /// Takes in a manifest on which the plans of other pods depend, such as a LimitRange.
    ///
    /// Returns whether it has come too late for some of them. Every manifest must then be judged again.
    #[must_use]
    pub fn add_context(&mut self, manifest: &Manifest) -> bool {
        let is_late = self.state.add_from_file(&manifest.object, &self.sources.all, self.namespace)
            && !self.judged.rows.is_empty();
        if is_late {
            self.judged = Judged::default();
        }
        is_late
    }

    pub fn judge(&mut self, manifest: &Manifest) {
        let (Manifest { file, line, object, workloads, .. }, judged) = (manifest, &mut self.judged);
        for workload in workloads {
            let mut row = Row::new(workload.namespace.as_deref().unwrap_or(self.namespace), &workload.this);
            (row.file, row.line) = (Some(file.clone()), Some(*line));
            row.template = (workloads.len() > 1).then(|| workload.root.join("."));
            self.auditor.add_workload(&mut row, (workload, object), &self.state);
            let fragments =
                self.state.fragments(&self.sources.all, &workload.pod, &row.namespace, workload.owner.as_ref());
            for fragment in &fragments {
                let made = judged.specs.entry((row.namespace.clone(), fragment.id())).or_default();
                made.push(workload.template(object)["spec"].clone());
            }
            // An operator's pod is needed later, for the notes about its resource and for its preset's advice.
            let is_from_operator =
                || !fragments.is_empty() || presets::recognise(&workload.pod, &row.namespace).next().is_some();
            if !self.keeps_pods && !is_from_operator() {
                row.drop_pods();
            }
            for line in &mut row.changes {
                judged.changes.insert(Arc::clone(line));
                *line = Arc::clone(judged.changes.get(line).unwrap_or(line));
            }
            judged.rows.push(row);
        }
        judged.not_judged.extend(manifest.not_judged(&self.auditor.baseline, self.namespace));
    }

    pub fn finish(self) -> Audit {
        let Judged { mut rows, not_judged, specs, .. } = self.judged;
        rows.iter_mut().for_each(|row| self.sources.note_on(row, &specs, self.auditor, &self.state));
        let mut audit = Audit { rows, not_judged, state: self.state, ..Audit::default() };
        audit.judge_quotas();
        audit
    }
}
