//! Notes the edits of operators' resources that the operator has ignored. No I/O happens here.

use std::collections::HashMap;

use serde_json::Value;

use super::row::Row;
use crate::assess::ignored;
use crate::assess::state::ClusterState;
use crate::audit::Auditor;
use crate::baseline::{Baseline, Fragment, FragmentId, Origin, Source};
use crate::mend::{self, Context};
use crate::pod::text;

/// The specs of the pods and templates that were made from each fragment, by its namespace and ID.
pub type Specs = HashMap<(String, FragmentId), Vec<Value>>;

/// The baseline's sources, and those of the presets that are off.
pub struct Sources {
    pub all: Vec<Source>,
    /// Each preset with sources that is off, and the baseline with it on.
    off: Vec<(&'static str, Baseline)>,
}

fn has_source(baseline: &Baseline, name: &str) -> bool {
    baseline.sources.iter().any(|source| *source.name == *name)
}

impl Sources {
    pub fn new(baseline: &Baseline) -> Self {
        let off: Vec<_> = baseline.with_each_disabled_source_preset().collect();
        let added = off.iter().flat_map(|(_, on)| &on.sources).filter(|source| !has_source(baseline, &source.name));
        Self { all: baseline.sources.iter().chain(added).cloned().collect(), off }
    }

    /// What the preset of a fragment's source would apply to a row's next pod, were it on.
    fn note_preset(
        &self,
        row: &mut Row,
        fragment: &Fragment,
        has_ignored_fields: bool,
        auditor: &Auditor,
        state: &ClusterState,
    ) {
        let is_its = |(_, on): &&(_, Baseline)| {
            has_source(on, &fragment.source) && !has_source(&auditor.baseline, &fragment.source)
        };
        let (Some((preset, on)), Some(sample)) = (self.off.iter().find(is_its), row.samples.first()) else {
            return;
        };
        let cx = state.context(on, &row.namespace, &sample.pod, row.owner.as_ref(), auditor.overrides);
        let plan = mend::plan(&sample.pod, on, &Context { stage: sample.stage, ..cx });
        let origin = Origin::Source(fragment.source.clone());
        let edits: Vec<String> =
            plan.changes.iter().filter(|c| c.origin == origin).map(mend::Change::summary).collect();
        if !edits.is_empty() {
            row.note(format!("the preset {preset} would apply what the operator has ignored: {}", edits.join(", ")));
        }
        if !edits.is_empty() || has_ignored_fields {
            row.source_presets.push(preset);
        }
    }

    /// Notes on a row the fields of its operator's resource that have not reached its pods.
    pub fn note_on(&self, row: &mut Row, specs: &Specs, auditor: &Auditor, state: &ClusterState) {
        let Some(sample) = row.samples.first() else { return };
        for fragment in state.fragments(&self.all, &sample.pod, &row.namespace, row.owner.as_ref()) {
            let made = specs.get(&(row.namespace.clone(), fragment.id())).filter(|made| !made.is_empty());
            let paths =
                made.map(|made| ignored::paths(&ignored::left_to_operator(&fragment.spec), made, &fragment.path));
            let paths = paths.unwrap_or_default();
            if !paths.is_empty() {
                row.note(format!(
                    "the operator has not applied {} of {} {} to the pods, and podmend can apply only \
                     securityContext and resources in its place",
                    paths.join(", "),
                    fragment.holder.kind,
                    text::name(&fragment.holder.name)
                ));
            }
            self.note_preset(row, &fragment, !paths.is_empty(), auditor, state);
        }
    }
}
