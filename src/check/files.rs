//! Takes in manifests one at a time, and keeps only what a report needs of them.

use std::collections::HashSet;
use std::sync::Arc;

use super::observed::Observed;
use super::{Criteria, Reading};
use crate::baseline::presets;
use crate::cluster::state::{ClusterState, NAMESPACE_KINDS};
use crate::operators::sources::{Sources, Specs};
use crate::standards::Version;
use crate::workload::manifest::Manifest;

/// It gives one workload for each pod and each pod template, in their order.
pub struct FileReader<'a> {
    criteria: &'a Criteria,
    /// For the objects that name none.
    namespace: &'a str,
    /// Whether every workload keeps its pod, which takes more memory than the rest of it.
    keeps_pods: bool,
    sources: Sources<'a>,
    reading: Reading,
    /// They come after the others, which stay in step with the manifests.
    on_demand: Vec<Observed>,
    specs: Specs,
    /// Every line of the workloads' changes. Most are the same in many workloads, which share them.
    changes: HashSet<Arc<str>>,
}

impl<'a> FileReader<'a> {
    pub fn new(criteria: &'a Criteria, namespace: &'a str, server: Version, keeps_pods: bool) -> Self {
        let sources = Sources::new(&criteria.baseline, criteria.overrides);
        let reading = Reading { state: ClusterState { server, ..ClusterState::default() }, ..Reading::default() };
        Self {
            criteria,
            namespace,
            keeps_pods,
            sources,
            reading,
            on_demand: Vec::new(),
            specs: Specs::new(),
            changes: HashSet::new(),
        }
    }

    /// A manifest on which the plans of pods depend, such as a LimitRange, has one of these words.
    pub fn words_of_context(&self) -> Vec<String> {
        let groups = self.sources.all.iter().map(|source| source.group.as_str());
        NAMESPACE_KINDS.into_iter().chain(groups).map(str::to_owned).collect()
    }

    /// Takes in such a manifest. All of them must come before any is added.
    pub fn add_context(&mut self, manifest: &Manifest) {
        self.reading.state.add_from_file(&manifest.object, &self.sources.all, self.namespace);
    }

    pub fn add(&mut self, manifest: &Manifest) {
        let state = &self.reading.state;
        for workload in &manifest.workloads {
            let namespace = workload.namespace.as_deref().unwrap_or(self.namespace);
            let mut observed = Observed::new(namespace, &workload.this);
            observed.name.file = Some(manifest.file.clone());
            observed.name.line = Some(manifest.line);
            observed.name.template = (manifest.workloads.len() > 1).then(|| workload.root.join("."));
            observed.add_workload(workload, &manifest.object, self.criteria, state);
            let fragments = state.fragments(&self.sources.all, &workload.pod, namespace, workload.owner.as_ref());
            for fragment in &fragments {
                let made = self.specs.entry((namespace.to_owned(), fragment.id())).or_default();
                made.push(workload.template(&manifest.object)["spec"].clone());
            }
            // An operator's pod is needed later, for the notes about its resource and for its preset's advice.
            let is_from_operator = || !fragments.is_empty() || presets::recognise(&workload.pod).next().is_some();
            if !self.keeps_pods && !is_from_operator() {
                observed.drop_pods();
            }
            for line in &mut observed.next.changes {
                self.changes.insert(Arc::clone(line));
                *line = Arc::clone(self.changes.get(line).unwrap_or(line));
            }
            self.reading.workloads.push(observed);
        }
        let namespace = manifest.object["metadata"]["namespace"].as_str().unwrap_or(self.namespace);
        self.reading.storage.add(&manifest.object, namespace);
        for mut observed in Observed::on_demand(&manifest.object, namespace, &[], self.criteria, state) {
            observed.name.file = Some(manifest.file.clone());
            observed.name.line = Some(manifest.line);
            self.on_demand.push(observed);
        }
        self.reading.not_judged.extend(manifest.not_judged(&self.criteria.baseline, self.namespace));
    }

    pub fn finish(mut self) -> Reading {
        for workload in &mut self.reading.workloads {
            workload.add_ignored_edits(&self.sources, &self.specs, &self.reading.state);
        }
        self.reading.workloads.append(&mut self.on_demand);
        self.reading
    }
}
