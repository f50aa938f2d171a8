//! The plan: what to change in one pod, and what stays wrong with it.
//!
//! The webhook, the controller and every command call [`plan`], so they cannot disagree.

pub mod annotate;
mod blanket;
mod context;
pub mod derived_limits;
mod desired;
mod draft;
mod ephemeral;
mod fill;
mod forgery;
mod non_root;
pub mod patch;
mod privileged;
mod record;
mod reinvocation;
mod size;
#[cfg(test)]
mod tests;
mod warnings;
mod writable;

use std::borrow::Cow;
use std::collections::HashMap;

use jiff::civil::Date;

pub use context::{Context, Stage};
pub use ephemeral::plan_ephemeral;
pub use record::{Change, Record, show};
pub use size::OVERCOMMITTABLE;
pub use warnings::{about_volume, may_not_start};
pub use writable::name_for_path;

use crate::baseline::{Acceptance, Baseline, Rule, accepting, presets};
use crate::finding::{self, Finding, Kind, Problem, Remedy};
use crate::pod::{Field, Key, List, Place, Pod, fields, names};
use crate::standards;
use desired::DesiredPod;
use draft::Draft;
use writable::EarlierCopiers;

/// The changes and findings for one pod.
#[derive(Debug, Clone)]
pub struct Plan {
    /// The pod with the changes made.
    pub pod: Pod,
    pub changes: Vec<Change>,
    /// The lines of an earlier record that are still true.
    pub kept: Record,
    pub findings: Vec<Finding>,
    /// Warnings about changes that were made.
    pub cautions: Vec<String>,
    /// Containers that get the non-root defaults only because the namespace enforces. They may not start.
    pub unverified: Vec<String>,
    /// Whether a ResourceQuota would refuse the pod without a blanket request.
    pub needs_blanket_request: bool,
    /// Whether an amount of a rule or a preset was not set because a LimitRange forbids it.
    pub exceeds_limit_range: bool,
    /// podmend leaves this pod alone. The findings say only how it fares by itself.
    pub skipped: bool,
    /// The `accept` of each rule that matches, expired or not.
    pub exceptions: Vec<Acceptance>,
}

impl Plan {
    /// The plan that changes nothing.
    pub fn unchanged(pod: Pod) -> Self {
        Self {
            pod,
            changes: Vec::new(),
            kept: Record::default(),
            findings: Vec::new(),
            cautions: Vec::new(),
            unverified: Vec::new(),
            needs_blanket_request: false,
            exceeds_limit_range: false,
            skipped: false,
            exceptions: Vec::new(),
        }
    }

    fn skipped(pod: &Pod, cx: &Context<'_>) -> Self {
        let violations = if cx.is_exempt { Vec::new() } else { standards::check(pod, cx.level, cx.version) };
        let mut findings: Vec<Finding> = violations.into_iter().map(Finding::from).collect();
        findings.iter_mut().for_each(|finding| finding.is_skipped = true);
        Self { findings, skipped: true, ..Self::unchanged(pod.clone()) }
    }

    /// The findings of one kind.
    pub fn of_kind(&self, kind: Kind) -> impl Iterator<Item = &Finding> {
        self.findings.iter().filter(move |finding| finding.kind() == kind)
    }

    /// Whether the pod fails its level whatever podmend injects.
    pub fn is_blocked(&self) -> bool {
        self.of_kind(Kind::Blocker).next().is_some()
    }

    /// The last day on which the pod's findings are accepted, unless that is before `today`.
    pub fn accepted_until(&self, today: impl FnOnce() -> Date) -> Option<Date> {
        if self.exceptions.is_empty() {
            return None;
        }
        let last_day = accepting(&self.exceptions, &finding::serious_ids(&self.findings))?.last_day();
        (last_day >= today()).then_some(last_day)
    }

    /// Whether podmend is to say nothing about this pod in the cluster.
    pub fn is_silent(&self) -> bool {
        self.skipped || self.pod.is_ignored()
    }
}

/// The rules for one pod.
///
/// They are matched on the pod as its author wrote it, so that what one call injects or removes
/// does not change which rules the next call sees.
pub struct Selection<'a> {
    /// The lines of its record whose values the pod really has.
    pub kept: Record,
    pub authored: Cow<'a, Pod>,
    pub rules: Vec<&'a Rule>,
    allow_skip_annotation: bool,
}

impl<'a> Selection<'a> {
    pub fn new(pod: &'a Pod, baseline: &'a Baseline, namespace: &str) -> Self {
        let kept = Record::of(pod);
        // Rules match on labels, so a line about one counts only if this baseline could have written it.
        let is_label = |line: &Change| line.field.key.is(&fields::LABELS);
        let authored = if kept.0.iter().any(is_label) {
            let authors = forgery::Authors::new(baseline, baseline.rules.iter());
            Record(kept.0.iter().filter(|line| !is_label(line) || authors.could_write(line)).cloned().collect())
                .undone(pod)
        } else {
            kept.undone(pod)
        };
        let rules = baseline.rules.iter().filter(|rule| rule.matches(&authored, namespace)).collect();
        Self { kept, authored, rules, allow_skip_annotation: baseline.allow_skip_annotation }
    }

    fn skips(&self, pod: &Pod) -> bool {
        pod.is_exempt(self.allow_skip_annotation) || self.rules.iter().any(|rule| rule.skip_pod)
    }

    /// Whether the last rule to say so wants the workload's template mended.
    pub fn wants_template(&self, pod: &Pod) -> bool {
        !self.skips(pod) && self.rules.iter().rev().find_map(|rule| rule.templates).unwrap_or(false)
    }
}

/// Removes init containers, and the legacy annotations that would be invalid without them.
fn remove_init_containers(draft: &mut Draft<'_>, rules: &[&Rule]) -> Vec<Change> {
    let mut removals = Vec::new();
    draft.pod.spec.init_containers.retain(|container| {
        let rule = rules.iter().rev().find(|rule| rule.removes(container));
        removals.extend(rule.map(|rule| {
            let field =
                Field { container: Some((List::Init, container.name.clone())), key: Key::of(&fields::CONTAINER) };
            Change::new(field, None, None, rule.origin.clone())
        }));
        rule.is_none()
    });
    for removal in &removals {
        for prefix in [names::CONTAINER_APPARMOR, names::CONTAINER_SECCOMP] {
            let name = format!("{prefix}{}", removal.field.container_name().unwrap_or_default());
            if draft.pod.annotation(&name).is_some() {
                draft.write(Place::Pod, &Key::named(&fields::ANNOTATIONS, &name), None, &removal.origin);
            }
        }
    }
    removals
}

/// Reports the values in sources that no pod could hold.
fn report_invalid_sources(draft: &mut Draft<'_>, desired: &DesiredPod<'_>) {
    for fragment in &draft.cx.fragments {
        for wanted in desired.all() {
            let name = draft.pod.container(wanted.place).map(|container| container.name.as_str());
            let of_containers = fragment.containers.iter().filter(|(asked_for, _)| Some(asked_for.as_str()) == name);
            let asked: Vec<_> =
                of_containers.map(|(_, asked)| asked).chain(name.is_none().then_some(&fragment.pod)).collect();
            for (path, problem) in asked.iter().flat_map(|asked| &asked.invalid).filter(|(path, _)| !wanted.skips(path))
            {
                let problem = Problem::InvalidInSource { source: fragment.source.to_string(), reason: problem.clone() };
                let field = draft.pod.path(wanted.place, path.clone());
                draft.findings.push(Finding::in_container(field, problem, Remedy::ChangeSource));
            }
        }
    }
}

/// The blockers, then the other findings. Where both name a field, the blocker says why it was not set.
fn merge(mut blockers: Vec<Finding>, others: Vec<Finding>) -> Vec<Finding> {
    let positions: HashMap<_, _> = blockers.iter().enumerate().map(|(i, b)| (b.field.clone(), i)).collect();
    for other in others {
        match positions.get(&other.field) {
            Some(&index) if other.kind() == Kind::NotSet => blockers[index].not_set.push(other.problem),
            Some(_) => {}
            None => blockers.push(other),
        }
    }
    blockers
}

/// Adds the operator's own setting, and its preset, to each remedy.
pub fn advise(findings: &mut [Finding], authored: &Pod, baseline: &Baseline) {
    if findings.is_empty() {
        return;
    }
    for preset in presets::recognise(authored) {
        let enabled = baseline.enables(preset);
        for finding in findings.iter_mut().filter(|finding| finding.kind() != Kind::NotSet) {
            finding.advice.extend(preset.advice(authored, finding.container.as_deref(), enabled));
        }
    }
}

/// Works out what to change in a pod.
pub fn plan(pod: &Pod, baseline: &Baseline, cx: &Context<'_>) -> Plan {
    let mut selection = Selection::new(pod, baseline, cx.namespace);
    let exceptions = selection.rules.iter().filter_map(|rule| rule.accept.clone()).collect();
    if selection.skips(pod) {
        return Plan { exceptions, ..Plan::skipped(pod, cx) };
    }
    let (viable, taken_back) = reinvocation::undo_fatal_changes(pod, &mut selection.kept, &selection.rules, cx);
    let mut draft = Draft::new(&viable, cx);
    let earlier_copiers = EarlierCopiers::take(&mut draft.pod, &selection.kept);
    let removals = remove_init_containers(&mut draft, &selection.rules);
    let desired = DesiredPod::gather(&draft.pod, baseline, &selection.rules, cx, |list, c| {
        list != List::Ephemeral && !c.is_removed
    });
    report_invalid_sources(&mut draft, &desired);
    draft.force(&desired);
    draft.fill_plain_defaults(&desired, &selection.rules);
    let non_root = draft.apply_non_root_defaults(&desired, &selection.kept);
    draft.size(&desired);
    let copiers = Record(draft.add_writable_paths(&desired));
    earlier_copiers.put_back(&mut draft.pod);
    copiers.replay(&mut draft.pod);

    let mut findings = merge(non_root.blockers, draft.findings);
    if cx.is_exempt {
        findings.retain(|finding| !matches!(finding.kind(), Kind::Blocker | Kind::Withheld));
    }
    advise(&mut findings, &selection.authored, baseline);
    let mut changes = Draft::changes(draft.log);
    changes.extend(removals.into_iter().chain(copiers.0));
    let mut plan = Plan {
        changes,
        kept: selection.kept,
        findings,
        unverified: non_root.unverified,
        needs_blanket_request: draft.needs_blanket_request,
        exceeds_limit_range: draft.exceeds_limit_range,
        exceptions,
        ..Plan::unchanged(draft.pod)
    };
    // The lines about the fields of a container that is now removed no longer apply.
    plan.kept.0.retain(|line| {
        let is_copier = line.field.key.is(&fields::INIT_CONTAINERS);
        line.field.is_container()
            || plan.pod.place_of(&line.field).is_some() && (!is_copier || line.holds_in(&plan.pod))
    });
    plan.cautions.extend(warnings::about_volume(&plan));
    let lost = taken_back.0.iter().filter(|line| !line.holds_in(&plan.pod));
    plan.cautions.extend(lost.map(|line| {
        format!(
            "podmend reverted {}, because the pod was changed after it was mended and could not run with \
             that value",
            line.summary()
        )
    }));
    plan
}
