//! `check --suggest`: a baseline that unblocks what the evidence allows.

mod blockers;
mod exempt;
pub mod presets;
pub mod requests;
mod scope;
mod settings;

use anyhow::Result;
use serde_json::{Value, json};

use crate::baseline::Baseline;
use crate::check::Report;
use crate::check::WorkloadReport;
use crate::check::observed::Sample;
use crate::mend::{self, Context, Plan};
use presets::{Offer, PresetPods};

/// A rule to write, with what to say above it.
pub struct Entry {
    /// The rule's name, before a number is added to make it unique.
    pub stem: String,
    /// What the rule is for, and why.
    pub comments: Vec<String>,
    /// The rule's keys besides its name. `None` where no rule can help.
    pub rule: Option<Value>,
    /// Rules that differ too little from this one for it to be offered, if one of them has been offered before.
    pub equivalents: Vec<Value>,
    /// Whether the evidence is enough. Otherwise the rule is commented out.
    pub is_active: bool,
    /// The one comment that stands for `comments` where the baseline would otherwise be too large.
    pub summary: &'static str,
}

fn samples(reports: &[WorkloadReport]) -> impl Iterator<Item = (&WorkloadReport, &Sample)> {
    reports.iter().flat_map(|report| report.next.samples.iter().map(move |sample| (report, sample)))
}

struct Suggester<'a> {
    report: &'a Report,
}

impl Suggester<'_> {
    /// The plan for a pod under some baseline, once its namespace enforces the level.
    fn plan(&self, baseline: &Baseline, report: &WorkloadReport, sample: &Sample) -> Plan {
        mend::plan(&sample.pod, baseline, &self.context(baseline, report, sample))
    }

    fn context<'r>(&self, baseline: &Baseline, report: &'r WorkloadReport, sample: &Sample) -> Context<'r> {
        let cx = self.report.state.context(
            baseline,
            &report.name.namespace,
            &sample.pod,
            report.name.owner.as_ref(),
            self.report.criteria.overrides,
        );
        Context { fragments: sample.fragments.clone(), stage: sample.stage, ..cx.as_enforced() }
    }
}

/// What to add to the user's baseline.
pub struct Suggestion {
    /// The user's baseline as a tree of keys, with the level that was audited.
    pub base: Value,
    /// The same as the user wrote it, if it is a YAML file.
    pub text: Option<String>,
    pub offers: Vec<Offer>,
    /// The active ones come first.
    pub entries: Vec<Entry>,
    /// What to report about the requests, if usage was read.
    pub sizing: Option<requests::Sizing>,
}

impl Suggestion {
    /// Whether all that it adds is commented out.
    pub fn changes_nothing(&self) -> bool {
        !self.offers.iter().any(Offer::is_active) && !self.entries.iter().any(|entry| entry.is_active)
    }
}

pub fn suggest(report: &Report) -> Result<Suggestion> {
    let suggester = Suggester { report };
    let preset_pods = PresetPods::new(&suggester)?;
    let offers = preset_pods.offers();
    let active = offers.iter().filter(|offer| offer.is_active()).map(|offer| offer.preset.name);
    let with_presets = report.criteria.baseline.with_presets(active)?;

    let mut entries = settings::entries(&suggester, &with_presets, &preset_pods);
    entries.extend(exempt::entries(&suggester, &with_presets));
    let sized = report.evidence.usage.as_ref().map(|usage| requests::entries(&suggester, &with_presets, usage));
    let (sized, sizing) = sized.transpose()?.unzip();
    entries.extend(sized.into_iter().flatten());
    entries.sort_by_key(|entry| !entry.is_active);
    entries.extend(blockers::entries(&suggester, &with_presets, &preset_pods));

    let mut base = report.criteria.baseline.tree();
    base["level"] = json!(report.criteria.level());
    Ok(Suggestion { base, text: report.criteria.baseline.text.clone(), offers, entries, sizing })
}
