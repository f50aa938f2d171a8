//! Compares a live pod with what its replacement would be.

use super::{LivePod, Verdict, replacement};
use crate::baseline::Baseline;
use crate::finding::{Finding, Id, Kind, Problem, Remedy};
use crate::mend::{self, Change, Context, Plan, Record, annotate, show};
use crate::pod::resources::{Qos, qos};
use crate::pod::{Field, FieldPath, Place, Pod, names};

/// A difference that a restart would end.
#[derive(Debug, Clone, PartialEq)]
pub enum Stale {
    /// The replacement would get this change.
    Lacks(Change),
    /// The replacement would not get this change.
    Withdrawn(Change),
}

impl Stale {
    pub fn change(&self) -> &Change {
        let (Self::Lacks(change) | Self::Withdrawn(change)) = self;
        change
    }

    /// The field, and what it would become.
    pub fn summary(&self) -> String {
        match self {
            Self::Lacks(change) => change.summary(),
            Self::Withdrawn(change) => format!("{} would no longer be set", change.summary()),
        }
    }
}

/// What is known about one live pod.
#[derive(Debug)]
pub struct Assessment {
    /// The live pod, without debug containers.
    pub pod: Pod,
    /// The pod that its owner would submit again.
    pub authored: Pod,
    /// The plan for that pod.
    pub next: Plan,
    /// What a restart would not change.
    pub findings: Vec<Finding>,
    pub stale: Vec<Stale>,
    pub verdict: Verdict,
}

fn undone(pod: &Pod, record: &Record) -> Pod {
    let mut pod = record.undone(pod).into_owned();
    annotate::strip(&mut pod);
    pod
}

/// Whether a field has another effect in two pods. A value may move between a pod and its containers.
fn takes_other_effect(field: &Field, a: &Pod, b: &Pod) -> bool {
    if !field.key.is_inherited() {
        return true;
    }
    let row = field.key.field();
    let concerned =
        a.containers().filter(|(_, container)| field.container_name().is_none_or(|only| only == container.name));
    concerned.into_iter().any(|(place, container)| {
        b.find(&container.name).is_some_and(|there| a.effective(place, row) != b.effective(there, row))
    })
}

/// The changes of `plan` that `pod` lacks, and the lines of `record` that `plan` would not make.
fn differences(pod: &Pod, record: &Record, plan: &Plan) -> Vec<Stale> {
    let lacking = plan.changes.iter().filter(|change| !change.holds_in(pod)).cloned().map(Stale::Lacks);
    // If the next pod would lack a field only because it is blocked or the field is withheld, a restart would take
    // hardening away. That is no reason to restart.
    let is_withdrawn = |line: &&Change| {
        let field = FieldPath::from(&line.field);
        let is_reported =
            |finding: &Finding| finding.field == field || line.assumed && finding.kind() == Kind::Withheld;
        let does_harm = |finding: &Finding| finding.field == field && finding.id() == Id::BLANKET_REQUEST_WITHHELD;
        (plan.findings.iter().any(does_harm) || !plan.is_blocked() && !plan.findings.iter().any(is_reported))
            && !plan.changes.iter().any(|change| change.field == line.field)
            && !line.holds_in(&plan.pod)
    };
    let withdrawn = record.0.iter().filter(is_withdrawn).cloned().map(Stale::Withdrawn);
    lacking.chain(withdrawn).filter(|stale| takes_other_effect(&stale.change().field, pod, &plan.pod)).collect()
}

/// Values that podmend wrote into the template and that the baseline no longer gives. A restart would not change them.
fn stale_in_template(
    next: &Plan,
    templated: &Record,
    baseline: &Baseline,
    cx: &Context<'_>,
    authored: &Pod,
) -> Vec<Finding> {
    if templated.0.is_empty() {
        return Vec::new();
    }
    let fresh = mend::plan(&undone(authored, templated), baseline, cx);
    let stale = differences(&next.pod, templated, &fresh).into_iter();
    let finding = |stale: Stale| {
        let held = templated.0.iter().find(|line| line.field == stale.change().field)?;
        let value = |change: &Change| {
            change.value.as_ref().map_or("nothing".into(), |value| show(&change.field.key, value).into_owned())
        };
        let wanted = if let Stale::Lacks(change) = &stale { value(change) } else { "nothing".to_owned() };
        let is_lost = held.field.is_container() && authored.annotation(names::REMOVED_INIT_CONTAINERS).is_none();
        let problem = match held.field.is_container() {
            true => Problem::OutdatedRemovalFromTemplate,
            false => Problem::OutdatedValueInTemplate { written: value(held), wanted },
        };
        let remedy = match is_lost {
            true => Remedy::ApplyManifestAgain,
            false => Remedy::ChangeTemplate { step: replacement::change_template_of(authored, cx.namespace) },
        };
        Some(Finding::new(&held.field, problem, remedy))
    };
    stale.filter_map(finding).collect()
}

/// Takes out the fields that podmend gave this pod and that the API server did not keep, as with a feature gate off.
fn dropped_by_server(pod: &Pod, stale: &mut Vec<Stale>) -> Vec<Finding> {
    let is_recent_field = |change: &Change| change.field.key.since(change.field.container.is_none()) > 0;
    if !stale.iter().any(|stale| is_recent_field(stale.change())) {
        return Vec::new();
    }
    let claimed = Record::claimed(pod);
    let was_given =
        |change: &Change| claimed.0.iter().any(|line| line.field == change.field && line.value == change.value);
    let dropped = stale.extract_if(.., |stale| matches!(stale, Stale::Lacks(c) if is_recent_field(c) && was_given(c)));
    let finding = |stale: Stale| {
        let field = &stale.change().field;
        Finding::new(field, Problem::DroppedByServer, Remedy::TurnOnFeatureGate { skip_path: field.key.skip_path() })
    };
    dropped.map(finding).collect()
}

/// Whether a pod was admitted while the webhook did not answer, by a policy or by nothing of podmend's.
fn is_from_outage(live: &LivePod, pod: &Pod, cx: &Context<'_>) -> bool {
    let created = live.metadata.creation_timestamp.as_ref().map(|created| created.0);
    let is_after_opt_in = cx.opted_in_at.is_some() && created > cx.opted_in_at;
    pod.annotation(names::MENDED_BY).is_some() || is_after_opt_in && pod.annotation(names::CONFIG_HASH).is_none()
}

impl Assessment {
    pub fn new(live: &LivePod, baseline: &Baseline, cx: &Context<'_>) -> Self {
        let mut pod = live.view();
        let passes = cx.admits(&pod);
        pod.spec.ephemeral_containers.clear();

        let (templated, admitted): (Vec<_>, Vec<_>) = Record::of(&pod).0.into_iter().partition(|line| line.in_template);
        let templated = Record(templated);
        let admitted = Record(admitted);
        let mut authored = undone(&pod, &admitted);
        annotate::extend(&mut authored, templated.clone(), &[], None, &[]);
        let next = mend::plan(&authored, baseline, cx);
        let own = (!admitted.0.is_empty()).then(|| mend::plan(&pod, baseline, cx));
        let now = own.as_ref().unwrap_or(&next);

        // Both the live pod and its replacement must meet the level. The record can be forged, so undoing it must not
        // hide a violation that the live pod has.
        let mut findings: Vec<Finding> = Vec::new();
        let candidates = (now.of_kind(Kind::Blocker).chain(next.of_kind(Kind::Blocker)))
            .chain(next.of_kind(Kind::NotSet))
            .chain(next.of_kind(Kind::Risk))
            .chain(now.of_kind(Kind::Withheld));
        for finding in candidates {
            if !findings.iter().any(|known| known.field == finding.field) {
                findings.push(finding.clone());
            }
        }
        let mut stale = Vec::new();
        if !next.skipped {
            findings.extend(stale_in_template(&next, &templated, baseline, cx, &authored));
            stale = differences(&pod, &admitted, &next);
        }
        let dropped = dropped_by_server(&pod, &mut stale);
        findings.extend(dropped);
        stale.retain(|stale| {
            let field = &stale.change().field;
            field.key.resource().is_none() || !field.container_name().is_some_and(|name| live.has_finished(name))
        });
        let lacks_blanket = |stale: &Stale| matches!(stale, Stale::Lacks(change) if change.is_blanket_request());
        let can_be_resized = baseline.resize_in_place && qos(&pod) != Qos::BestEffort;
        if is_from_outage(live, &pod, cx) && !can_be_resized && stale.iter().all(lacks_blanket) {
            stale.clear();
        }

        let verdict = if now.is_blocked() || next.is_blocked() {
            Verdict::Blocked
        } else if passes {
            Verdict::Passes
        } else if !now.unverified.is_empty() || now.of_kind(Kind::Withheld).next().is_some() {
            Verdict::AtRisk
        } else {
            Verdict::Mendable
        };
        Self { pod, authored, next, findings, stale, verdict }
    }

    /// The containers whose UID a restart would change, with the new one.
    pub fn changed_uids(&self) -> Vec<(&str, Option<i64>)> {
        let changed = |(place, container): (Place, &'_ crate::pod::Container)| {
            let next = self.next.pod.uid(self.next.pod.find(&container.name)?);
            (next != self.pod.uid(place)).then_some((place, next))
        };
        let named = |(place, uid)| Some((self.pod.container(place)?.name.as_str(), uid));
        self.pod.containers().filter_map(changed).filter_map(named).collect()
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::pod::from_yaml;

    const POD: &str =
        "spec: {securityContext: {runAsUser: 5}, initContainers: [{name: init}], containers: [{name: db}]}";

    fn running(pod: Pod) -> LivePod {
        let mut live = LivePod::from_yaml("status: {phase: Running}");
        live.metadata.annotations = Some(pod.metadata.annotations);
        live.spec = pod.spec;
        live
    }

    /// Admits `POD` under one baseline and assesses it under another.
    fn after_edit(before: &str, after: &str, template: bool) -> Assessment {
        let before = Baseline::from_yaml(before);
        let after = Baseline::from_yaml(after);
        let cx = Context::for_test(true, &before);
        let mut plan = mend::plan(&from_yaml(POD), &before, &cx);
        if template {
            plan.annotate_template()
        } else {
            plan.annotate(&before.hash)
        }
        Assessment::new(&running(plan.pod), &after, &cx)
    }

    fn summaries(assessment: &Assessment) -> Vec<String> {
        assessment.stale.iter().map(Stale::summary).collect()
    }

    const MORE_CPU: &str = "defaults: {container: {resources: {requests: {cpu: 20m}}}}";

    #[test]
    fn a_changed_value_is_stale_except_on_a_finished_init_container() {
        assert_eq!(summaries(&after_edit("", MORE_CPU, false)), ["containers[db].resources.requests.cpu=20m"]);
    }

    #[test]
    fn a_value_that_is_no_longer_given_is_stale() {
        let group = "defaults: {pod: {securityContext: {fsGroup: 5}}}";
        assert_eq!(summaries(&after_edit(group, "", false)), ["securityContext.fsGroup=5 would no longer be set"]);
    }

    #[test]
    fn an_edit_with_no_effect_on_the_pod_is_no_reason() {
        for edit in [
            "rules: [{name: r, match: {namespaces: [other]}, skipPod: true}]",
            "rules: [{name: r, defaults: {container: {resources: {requests: {cpu: 0.01}}}}}]",
            "defaults: {pod: {securityContext: {runAsNonRoot: true}}}",
        ] {
            let assessment = after_edit("", edit, false);
            assert_eq!((summaries(&assessment), assessment.verdict), (vec![], Verdict::Passes), "{edit}");
        }
    }

    #[test]
    fn a_stale_value_in_a_template_is_a_finding_and_no_reason_to_restart() {
        let assessment = after_edit("", MORE_CPU, true);
        assert!(assessment.stale.is_empty());
        assert_eq!(
            assessment.findings[1].line(),
            "containers[db].resources.requests.cpu: podmend wrote 10m into the workload's pod template, but the \
             baseline file now gives 20m"
        );
    }

    #[test]
    fn a_field_that_the_server_dropped_is_a_finding_and_no_reason_to_restart() {
        let baseline = Baseline::from_yaml("defaults: {pod: {securityContext: {supplementalGroupsPolicy: Strict}}}");
        let cx = Context::for_test(true, &baseline);
        let mut plan = mend::plan(&from_yaml(POD), &baseline, &cx);
        plan.annotate(&baseline.hash);
        crate::pod::json::remove(&mut plan.pod.spec.security_context, &["supplementalGroupsPolicy"]);
        let assessment = Assessment::new(&running(plan.pod), &baseline, &cx);
        assert!(assessment.stale.is_empty());
        assert_eq!(
            assessment.findings[0].line(),
            "securityContext.supplementalGroupsPolicy: podmend set this field, but the API server dropped it"
        );
    }

    #[test]
    fn a_record_cannot_talk_a_pod_out_of_being_blocked() {
        let pod = from_yaml(
            "{metadata: {annotations: {podmend.io/config-hash: x, podmend.io/injected: 'containers[db].securityContext.privileged=true (defaults)'}},
              spec: {containers: [{name: db, securityContext: {privileged: true}}]}}",
        );
        let baseline = Baseline::built_in();
        let cx = Context::for_test(true, &baseline);
        assert_eq!(Assessment::new(&running(pod), &baseline, &cx).verdict, Verdict::Blocked);
    }
}
