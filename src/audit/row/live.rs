//! What a workload's live pods add to its row.

use jiff::Timestamp;

use super::{Environment, Row, add};
use crate::assess::replacement::NotEvictable;
use crate::assess::{Assessment, LivePod, Verdict, start};
use crate::mend::Record;
use crate::pod::{Key, Owner, Pod, fields, names, text};
use crate::standards::{Finding, Kind};
use crate::workload::WorkloadKind;

/// Whether deleting a pod could put two pods on its storage, since a ReplicaSet starts the next one at once.
fn could_overlap(live: &LivePod) -> bool {
    Owner::of(&live.metadata).is_some_and(|owner| owner.kind.starts_with("Replica"))
        && live.spec.volumes.iter().any(|volume| volume.outlives_pod() && live.spec.writes_to(volume))
}

impl Row {
    /// Takes in the workload's latest pod, which has failed. Returns whether podmend may be the cause.
    pub fn add_failed(
        &mut self,
        live: &LivePod,
        environment: &Environment<'_>,
        only_if_clear: bool,
        now: Timestamp,
    ) -> bool {
        let Assessment { pod, next, .. } = Assessment::new(live, environment.baseline, &environment.cx);
        let mut failures = start::failures(live, &pod, &Record::of(&pod), &[], now);
        // A pod that runs once fails for many reasons of its own.
        let only_if_clear = only_if_clear || pod.spec.runs_once();
        failures.retain(|failure| failure.would_recur(&next) && !(only_if_clear && failure.is_only_possible()));
        self.has_start_failure |= !failures.is_empty();
        failures.iter().for_each(|failure| self.find(failure.finding(live)));
        !failures.is_empty()
    }

    /// Takes in a `StartFailed` Event about a pod that has since been replaced by one that has not started either.
    pub fn add_start_failed_event(&mut self, note: &str) {
        if !std::mem::replace(&mut self.has_start_failure, true) {
            let message =
                format!("its new pod has not started, and the one before it failed. {}", text::printable(note));
            self.find(Finding::new(Kind::Risk, "spec", message, "follow that Event, which `kubectl events` shows"));
        }
    }

    /// A pod that does not start makes the row at-risk if podmend may be the cause. Otherwise it gets a note.
    fn take_start_failures(&mut self, live: &LivePod, pod: &Pod, now: Timestamp) {
        let failures = start::failures(live, pod, &Record::of(pod), &[], now);
        self.has_start_failure |= !failures.is_empty();
        failures.iter().for_each(|failure| self.find(failure.finding(live)));
        for status in live.statuses().filter(|_| failures.is_empty()) {
            if let Some(reason) = start::stuck(status) {
                let container = text::name(&status.name);
                self.has_stuck_container |= !Record::of(pod).0.is_empty();
                self.note(format!(
                    "container {container} does not run ({reason}); `kubectl describe pod` has the details"
                ));
            }
        }
    }

    /// Works out what would replace a live pod that fails the level.
    fn take_failing(&mut self, live: &LivePod, assessment: &Assessment) {
        self.failing_pods += 1;
        let pod = format!("the pod {}", live.name());
        match NotEvictable::of(&assessment.pod) {
            Some(reason) => self.manual_step = Some(reason.remedy(&pod)),
            None if assessment.stale.is_empty() && could_overlap(live) => {
                self.manual_step = Some(format!(
                    "restart the workload of {pod} so that the pod stops before the next one starts, as `kubectl \
                     rollout restart` does under the strategy Recreate"
                ));
            }
            None if assessment.stale.is_empty() => {
                self.manual_step = Some(format!("kubectl delete pod {} -n {}", live.name(), self.namespace));
            }
            None => self.needs_rollout = true,
        }
    }

    /// Takes in a live pod, and the pod that its owner would submit again.
    pub fn add_live(&mut self, live: &LivePod, environment: &Environment<'_>, time: Timestamp) {
        let cx = &environment.cx;
        let now = Assessment::new(live, environment.baseline, cx);
        let differs = cx.as_enforced().enforced != cx.enforced
            && now.next.of_kind(Kind::Withheld).next().is_some()
            && !now.next.is_blocked();
        let later = differs.then(|| Assessment::new(live, environment.baseline, &cx.as_enforced()));
        let enforced = later.as_ref().unwrap_or(&now);

        self.pods += 1;
        self.take_helm_hook(now.pod.annotation(names::HELM_HOOK).filter(|_| self.kind == "Pod"));
        self.is_opted_in = environment.mends;
        self.take_start_failures(live, &now.pod, time);
        self.demand.add(&now.pod, &enforced.next.pod, None, cx);
        let passes_alone = self.take_next(&enforced.authored, &enforced.next, Some((live, &now.pod)), environment);
        let counts = |finding: &&Finding| finding.kind != Kind::Withheld || differs;
        now.findings.iter().chain(&now.next.findings).filter(counts).for_each(|finding| self.find(finding.clone()));
        let has_template = now.pod.owner().is_some_and(|owner| WorkloadKind::of(owner).is_some());
        for (place, _) in now.next.pod.containers().filter(|(_, container)| container.is_removed && !has_template) {
            self.find(Finding::new(
                Kind::Risk,
                now.next.pod.field(place, &Key::of(&fields::CONTAINER)),
                "no rule removes it any more, so a new pod would have this init container again, and podmend cannot \
                 check it, because only the operator has its spec",
                "keep the rule, or turn the container off in the operator and replace the pod",
            ));
        }
        let fails = enforced.verdict != Verdict::Passes;
        if fails {
            self.take_failing(live, &now);
        }
        if fails || !passes_alone && (!environment.mends || differs) {
            self.verdict = self.verdict.max(Verdict::Mendable);
        }
        if !now.stale.is_empty() && !now.next.is_silent() {
            self.pods_needing_restart += 1;
            now.stale
                .iter()
                .for_each(|stale| add(&mut self.stale, format!("{} ({})", stale.summary(), stale.change().origin)));
        }
        if !live.spec.ephemeral_containers.is_empty() && fails && now.stale.is_empty() {
            self.note(format!(
                "the pod {} violates the Pod Security level until it is deleted, because an ephemeral (debug) \
                 container cannot be removed",
                live.name()
            ));
        }
        self.note_missing_requests(&now.pod, true);
        self.take_given_requests(live.name(), &now.pod);
    }
}
