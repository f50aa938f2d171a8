//! Finds the edits of operators' resources that the operator has ignored.

use std::collections::HashMap;

use serde_json::Value;

use super::ignored;
use crate::baseline::{Baseline, Fragment, FragmentId, Origin, Source};
use crate::cluster::state::{ClusterState, Overrides};
use crate::mend::{self, Change, Context, Stage};
use crate::pod::{Owner, Pod, text};

/// The specs of the pods and templates that were made from each fragment, by its namespace and ID.
pub type Specs = HashMap<(String, FragmentId), Vec<Value>>;

/// The baseline's sources, and those of the presets that are off.
pub struct Sources<'a> {
    pub all: Vec<Source>,
    baseline: &'a Baseline,
    overrides: Overrides,
    /// Each preset with sources that is off, and the baseline with it on.
    off: Vec<(&'static str, Baseline)>,
}

#[derive(Default)]
pub struct IgnoredEdits {
    pub notes: Vec<String>,
    /// The presets that are off, and that would apply or report those edits.
    pub presets: Vec<&'static str>,
}

fn has_source(baseline: &Baseline, name: &str) -> bool {
    baseline.sources.iter().any(|source| *source.name == *name)
}

/// The fields of a fragment that only the operator could apply, and that none of its pods has.
fn ignored_fields(fragment: &Fragment, namespace: &str, specs: &Specs) -> Vec<String> {
    match specs.get(&(namespace.to_owned(), fragment.id())) {
        Some(made) if !made.is_empty() => {
            ignored::paths(&ignored::left_to_operator(&fragment.spec), made, &fragment.path)
        }
        _ => Vec::new(),
    }
}

impl<'a> Sources<'a> {
    pub fn new(baseline: &'a Baseline, overrides: Overrides) -> Self {
        let off: Vec<_> = baseline.with_each_disabled_source_preset().collect();
        let added = off.iter().flat_map(|(_, on)| &on.sources).filter(|source| !has_source(baseline, &source.name));
        Self { all: baseline.sources.iter().chain(added).cloned().collect(), baseline, overrides, off }
    }

    /// What has not reached a pod from its operator's resource. `owner` is that of the pod's workload.
    pub fn ignored_edits(
        &self,
        pod: &Pod,
        stage: Stage,
        namespace: &str,
        owner: Option<&Owner>,
        specs: &Specs,
        state: &ClusterState,
    ) -> IgnoredEdits {
        let mut found = IgnoredEdits::default();
        for fragment in state.fragments(&self.all, pod, namespace, owner) {
            let fields = ignored_fields(&fragment, namespace, specs);
            if !fields.is_empty() {
                found.notes.push(format!(
                    "the operator has not applied {} of {} {} to the pods, and podmend can apply only \
                     securityContext and resources in its place",
                    fields.join(", "),
                    fragment.holder.kind,
                    text::name(&fragment.holder.name)
                ));
            }
            let adds_it =
                |on: &Baseline| has_source(on, &fragment.source) && !has_source(self.baseline, &fragment.source);
            let Some((preset, on)) = self.off.iter().find(|(_, on)| adds_it(on)) else { continue };
            let cx = Context { stage, ..state.context(on, namespace, pod, owner, self.overrides) };
            let mut changes = mend::plan(pod, on, &cx).changes;
            changes.retain(|change| change.origin == Origin::Source(fragment.source.clone()));
            if !changes.is_empty() {
                let edits: Vec<String> = changes.iter().map(Change::summary).collect();
                found.notes.push(format!(
                    "the preset {preset} would apply what the operator has ignored: {}",
                    edits.join(", ")
                ));
            }
            if !changes.is_empty() || !fields.is_empty() {
                found.presets.push(preset);
            }
        }
        found
    }
}
