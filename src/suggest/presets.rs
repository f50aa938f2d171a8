//! Which presets to offer, and how to keep a suggested rule from undoing what a preset gives.

use std::collections::{BTreeMap, BTreeSet};

use anyhow::Result;
use serde_json::{Value, json};

use super::scope::telling_label;
use super::{Entry, Suggester, samples};
use crate::baseline::presets::{self, Preset};
use crate::baseline::{Baseline, Origin, Rule, literal};
use crate::check::WorkloadReport;
use crate::check::observed::Sample;
use crate::mend::{Change, Plan, Selection};
use crate::pod::{Pod, fields, json as tree, text};

/// A preset that is off, and why it is worth turning on.
pub struct Offer {
    pub preset: &'static Preset,
    /// The workloads that it recognises.
    recognised: BTreeSet<String>,
    /// Those that it would change and leave blocked, so that they would run its risks for nothing.
    in_vain: BTreeSet<String>,
}

impl Offer {
    fn new(preset: &'static Preset) -> Self {
        Self { preset, recognised: BTreeSet::new(), in_vain: BTreeSet::new() }
    }

    /// A preset with sources applies edits that the operator has ignored until now, so only the user turns it on.
    pub fn is_active(&self) -> bool {
        self.in_vain.is_empty() && !self.preset.has_sources()
    }

    pub fn comments(&self) -> Vec<String> {
        let recognised = text::first_few(&self.recognised);
        let provenance = self.preset.provenance();
        let mut comments = vec![if self.preset.has_sources() {
            format!(
                "Your decision: the operator has ignored edits for {recognised}. The report lists them, and says \
                 which ones this preset would apply. {provenance}"
            )
        } else {
            format!("Evidence: this preset matches {recognised}. {provenance}")
        }];
        if !self.in_vain.is_empty() {
            comments.push(format!(
                "Your decision: this preset would change {}, which would still be blocked.",
                text::first_few(&self.in_vain)
            ));
        }
        comments.extend(self.preset.caveats.iter().map(|caveat| format!("Risk: {caveat}")));
        comments
    }
}

/// A pod that a preset with rules recognises.
struct PresetPod<'a> {
    report: &'a WorkloadReport,
    sample: &'a Sample,
    /// Its plan with every such preset on.
    plan: Plan,
}

impl PresetPod<'_> {
    fn given(&self) -> impl Iterator<Item = &Change> {
        self.plan.changes.iter().filter(|change| matches!(change.origin, Origin::Preset(_)))
    }

    /// Whether another plan for this pod takes something that a preset gives away from any container.
    fn is_undone_by(&self, other: &Plan) -> bool {
        let before = &self.plan.pod;
        let after = &other.pod;
        let is_shadowed = |change: &Change| {
            let field = change.field.key.field();
            let differs = |place| before.effective(place, field) != after.effective(place, field);
            change.field.key.is_inherited() && after.containers().any(|(place, _)| differs(place))
        };
        self.given().any(|change| !change.holds_in(after) || is_shadowed(change))
    }
}

/// The pods that presets recognise, whether those are on or not.
pub(super) struct PresetPods<'a> {
    suggester: &'a Suggester<'a>,
    /// The baseline with every preset on that has rules.
    all_on: Baseline,
    pods: Vec<PresetPod<'a>>,
}

impl<'a> PresetPods<'a> {
    pub fn new(suggester: &'a Suggester<'a>) -> Result<Self> {
        let baseline = &suggester.report.criteria.baseline;
        let off = presets::all().iter().filter(|preset| preset.has_rules() && !baseline.enables(preset));
        let all_on = baseline.with_presets(off.map(|preset| preset.name))?;
        let pods = samples(&suggester.report.workloads)
            .filter(|(_, sample)| presets::recognise(&sample.pod).any(Preset::has_rules))
            .map(|(report, sample)| PresetPod { report, sample, plan: suggester.plan(&all_on, report, sample) })
            .filter(|pod| !pod.plan.skipped)
            .collect();
        Ok(Self { suggester, all_on, pods })
    }

    /// The presets that are off and would help, in the order of their names.
    pub fn offers(&self) -> Vec<Offer> {
        let is_off = |preset: &&Preset| preset.has_rules() && !self.suggester.report.criteria.baseline.enables(preset);
        let mut offers: BTreeMap<&str, Offer> = BTreeMap::new();
        for pod in &self.pods {
            for preset in presets::recognise(&pod.sample.pod).filter(is_off) {
                let offer = offers.entry(preset.name).or_insert_with(|| Offer::new(preset));
                offer.recognised.insert(pod.report.name.title());
                let origin = Origin::Preset(preset.name.into());
                if pod.plan.is_blocked() && pod.given().any(|change| change.origin == origin) {
                    offer.in_vain.insert(pod.report.name.title());
                }
            }
        }
        for report in &self.suggester.report.workloads {
            for preset in presets::all().iter().filter(|preset| report.next.source_presets.contains(&preset.name)) {
                offers.entry(preset.name).or_insert_with(|| Offer::new(preset)).recognised.insert(report.name.title());
            }
        }
        offers.into_values().collect()
    }

    /// The UID that a preset gives a pod, which is the best guess for any rule about it.
    pub fn uid_for(&self, pod: &Pod, namespace: &str) -> Option<i64> {
        presets::recognise(pod).next()?;
        let rules = Selection::new(pod, &self.all_on, namespace).rules.into_iter();
        let mut settings =
            rules.filter(|rule| matches!(rule.origin, Origin::Preset(_))).flat_map(|rule| &rule.defaults.pod);
        settings.find(|setting| setting.key.is(&fields::RUN_AS_USER))?.value.as_i64()
    }

    /// The pods besides `targets` for which this rule would undo a preset.
    fn undone_by(&self, keys: &Value, targets: &[&Pod]) -> Vec<&PresetPod<'a>> {
        let namespaces = tree::items(keys, &["match", "namespaces"]);
        let is_bystander = |pod: &&PresetPod<'_>| {
            namespaces.contains(&literal(&pod.report.name.namespace).into())
                && !targets.iter().any(|target| std::ptr::eq(*target, &pod.sample.pod))
        };
        let mut bystanders: Vec<_> = self.pods.iter().filter(is_bystander).collect();
        if bystanders.is_empty() {
            return bystanders;
        }
        let mut rule = json!({"name": "suggested"});
        json_patch::merge(&mut rule, keys);
        // A rule that is not valid is found when the whole baseline is checked.
        let rules: Vec<Rule> = Baseline::from_tree(&json!({"rules": [rule]})).map(|b| b.rules).unwrap_or_default();
        bystanders.retain(|pod| rules.iter().any(|rule| rule.matches(&pod.sample.pod, &pod.report.name.namespace)));
        if !bystanders.is_empty() {
            let mut with_rule = self.all_on.clone();
            with_rule.rules.extend(rules);
            bystanders.retain(|pod| pod.is_undone_by(&self.suggester.plan(&with_rule, pod.report, pod.sample)));
        }
        bystanders
    }

    /// Narrows an entry's rule, which is meant for `targets`, so that it leaves other pods what their presets give.
    pub fn protect(&self, entry: &mut Entry, targets: &[&Pod]) {
        let Some(rule) = &mut entry.rule else { return };
        let mut excepted: BTreeMap<&str, BTreeSet<String>> = BTreeMap::new();
        for pod in self.undone_by(rule, targets) {
            match telling_label(&[&pod.sample.pod], targets) {
                Some((name, values)) => excepted.entry(name).or_default().extend(values),
                None => {
                    entry.is_active = false;
                    let title = pod.report.name.title();
                    entry.comments.push(format!(
                        "Your decision: narrow this rule's `match`, or it will override what a preset sets \
                         for {title}."
                    ));
                }
            }
        }
        if !excepted.is_empty() {
            rule["match"]["exceptLabels"] = json!(excepted);
            entry.comments.push("exceptLabels leaves out the pods for which a preset gives another value.".to_owned());
        }
    }
}
