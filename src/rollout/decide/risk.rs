//! Whether a replacement might not run: by the verdict of `check`, and by what it changes.

use jiff::Timestamp;

use crate::check::Evidence;
use crate::check::WorkloadReport;
use crate::finding::{Finding, Id, Kind};
use crate::live::{Assessment, LivePod, Stale, Verdict, start};
use crate::mend::Record;
use crate::pod::{fields, text};

/// What `check` says of a workload, as far as it bears on replacing its pods.
#[derive(Debug, Clone, Default)]
pub struct Judgement {
    /// What keeps it from the level. It is `None` if a rule accepts that.
    blocker: Option<Finding>,
    risk: Option<Finding>,
    is_at_risk: bool,
    pub accepts_permission_errors: bool,
    /// Set if it has no other risk than an `fsGroup` that a trial can show to do no harm.
    pub needs_trial: Option<String>,
    /// A container that would get another user or group for its claim, and why it was not inspected.
    uninspected: Option<(String, String)>,
}

fn explain(risk: &Finding) -> String {
    format!("it is at risk of not starting ({})", risk.line_with_remedy())
}

impl Judgement {
    pub fn new(report: &WorkloadReport, evidence: &Evidence) -> Self {
        let (for_trial, others): (Vec<_>, Vec<_>) =
            report.risks_of_next_pod(evidence).into_iter().partition(|risk| risk.problem.can_be_tried());
        let risk = others.into_iter().next();
        let mut blocker = report.findings.iter().find(|finding| finding.kind() == Kind::Blocker).cloned();
        if report.accepted.is_some() {
            blocker = None;
        }
        Self {
            blocker,
            is_at_risk: report.verdict == Verdict::AtRisk && risk.is_some(),
            risk,
            accepts_permission_errors: report.accepts(Id::PERMISSION_DENIED),
            needs_trial: for_trial.first().map(explain),
            uninspected: report.uninspected_claim.clone(),
        }
    }

    /// Why a pod of the workload is left.
    pub fn reason_to_leave(&self, assessment: &Assessment, allow_at_risk: bool) -> Option<String> {
        if let Some(blocker) = &self.blocker {
            return Some(format!(
                "it is blocked, so it would need a second restart once that is fixed ({}). Fix that first, or accept \
                 it with `accept` in a rule",
                blocker.line()
            ));
        }
        // The risks of a blocked workload include those of defaults that it does not get yet.
        let is_exposed = self.is_at_risk || change_that_can_stop(assessment).is_some();
        if allow_at_risk || !is_exposed {
            return None;
        }
        let reason = match (&self.risk, &self.uninspected) {
            (Some(risk), _) => explain(risk),
            (None, Some((container, why))) => format!(
                "container {} would get another user or fsGroup, and podmend could not see who owns the files of \
                 its claim: {why}",
                text::name(container)
            ),
            (None, None) => return None,
        };
        Some(format!("{reason}. To replace it all the same, give --allow-at-risk"))
    }
}

/// Whether a difference could keep a container from running that runs without it.
pub fn can_stop_container(stale: &Stale, assessment: &Assessment) -> bool {
    let field = &stale.change().field;
    let key = &field.key;
    if key.is(&fields::RUN_AS_NON_ROOT) {
        // The kubelet looks only at the user, and a UID in the spec satisfies it.
        let next = &assessment.next.pod;
        let mut concerned = next.containers().filter(|(_, c)| field.container_name().is_none_or(|only| only == c.name));
        return matches!(stale, Stale::Lacks(_)) && concerned.any(|(place, _)| !next.declares_user(place));
    }
    let only_slows = key.resource() == Some(("limits", "cpu")) || key.is(&fields::FS_GROUP_CHANGE_POLICY);
    !only_slows && key.request().is_none() && key.metadata().is_none()
}

pub fn change_that_can_stop(assessment: &Assessment) -> Option<&Stale> {
    assessment.stale.iter().find(|stale| can_stop_container(stale, assessment))
}

/// Whether earlier changes of podmend's already keep a pod from running, so that a replacement can only help.
pub fn is_already_down(live: &LivePod, now: Timestamp) -> bool {
    if live.is_ready() || live.is_terminating() {
        return false;
    }
    let pod = live.view();
    !start::failures(live, &pod, &Record::of(&pod), &[], now).is_empty()
}

#[cfg(test)]
mod tests {
    use super::super::fixture::Fixture;
    use super::*;
    use crate::baseline::Baseline;

    /// A pod that has all of the built-in security defaults but `runAsNonRoot`.
    const HARDENED: &str = "securityContext: {runAsUser: 5, seccompProfile: {type: RuntimeDefault}}, containers: [
        {name: db, securityContext: {allowPrivilegeEscalation: false, capabilities: {drop: [ALL]}}}]";

    fn assessed(container_defaults: &str) -> Assessment {
        let mut fixture = Fixture::workload("StatefulSet", "", HARDENED, 1);
        fixture.baseline = Baseline::from_yaml(&format!("defaults: {{container: {{{container_defaults}}}}}"));
        fixture.snapshot().assess(&fixture.pods[0])
    }

    #[test]
    fn requests_and_a_check_that_the_spec_passes_cannot_stop_a_container() {
        for (defaults, can_stop) in [
            ("", false),
            ("resources: {requests: {memory: 1Gi}, limits: {cpu: 1}}", false),
            ("resources: {limits: {memory: 1Gi}}", true),
            ("securityContext: {readOnlyRootFilesystem: true}", true),
            ("securityContext: {runAsGroup: 7}", true),
            ("writablePaths: [/run]", true),
        ] {
            let assessment = assessed(defaults);
            assert!(!assessment.stale.is_empty());
            assert_eq!(change_that_can_stop(&assessment).is_some(), can_stop, "{defaults}");
        }
    }

    #[test]
    fn the_flag_accepts_a_risk_and_only_a_rule_accepts_a_blocker() {
        let leaves = |kinds: &[Kind], is_accepted: bool, defaults: &str, allow_at_risk: bool| {
            let mut report = WorkloadReport::default();
            report.findings = kinds.iter().map(|kind| Finding::for_test(*kind)).collect();
            if kinds == [Kind::Risk] {
                report.verdict = Verdict::AtRisk;
            }
            if is_accepted {
                report.accepted =
                    Baseline::from_yaml("rules: [{name: r, accept: {reason: a}}]").rules[0].accept.clone();
            }
            Judgement::new(&report, &Evidence::default()).reason_to_leave(&assessed(defaults), allow_at_risk).is_some()
        };
        assert!(!leaves(&[], false, "", false));
        assert!(leaves(&[Kind::Risk], true, "", false));
        assert!(!leaves(&[Kind::Risk], false, "", true));
        assert!(leaves(&[Kind::Blocker], false, "", true));
        assert!(!leaves(&[Kind::Blocker, Kind::Risk], true, "", false));
        assert!(leaves(&[Kind::Blocker, Kind::Risk], true, "securityContext: {runAsGroup: 7}", false));
    }
}
