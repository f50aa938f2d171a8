//! What a workload's live pods show.

use jiff::Timestamp;

use super::{Environment, Observed, is_helm_test, requests};
use crate::baseline::presets::Member;
use crate::finding::{Finding, Kind, Problem, Remedy};
use crate::live::replacement::NotEvictable;
use crate::live::start::{self, StartFailure};
use crate::live::status::{Stuck, stuck};
use crate::live::{Assessment, LivePod, Verdict};
use crate::mend::Record;
use crate::pod::{FieldPath, Key, Owner, Pod, fields, names, text};
use crate::sizing::GivenRequests;
use crate::workload::WorkloadKind;

/// How to replace a pod that `podmend rollout` would not.
#[derive(Debug, Clone, PartialEq, Eq)]
pub enum ManualStep {
    NotEvictable {
        pod: String,
        reason: NotEvictable,
    },
    /// Deleting it could put two pods on its storage.
    RestartWorkload {
        pod: String,
    },
    DeletePod {
        pod: String,
    },
    /// It is a primary, and this is its operator's command.
    Handover {
        command: String,
    },
}

#[derive(Debug, Default)]
pub struct RunningPods {
    pub count: usize,
    pub needing_restart: usize,
    /// What a restart would change in those.
    stale: Vec<String>,
    /// Whether podmend mends new pods in their namespace.
    is_opted_in: bool,
    /// How many do not meet the level as they are.
    pub failing: usize,
    /// How many of those would come back mended.
    pub for_rollout: usize,
    /// Each that is in an operator's cluster, and whether it is one of those.
    pub members: Vec<(Member, bool)>,
    pub manual_step: Option<ManualStep>,
    /// Whether a mended pod has been seen not to start.
    pub has_start_failure: bool,
    /// Whether a mended pod has a container that does not run, for no known fault of podmend's.
    pub has_stuck_container: bool,
    pub requests: Vec<GivenRequests>,
}

/// Whether deleting a pod could put two pods on its storage, since a ReplicaSet starts the next one at once.
fn could_overlap(live: &LivePod) -> bool {
    Owner::of(&live.metadata).is_some_and(|owner| owner.kind.starts_with("Replica"))
        && live.spec.volumes.iter().any(|volume| volume.outlives_pod() && live.spec.writes_to(volume))
}

impl RunningPods {
    /// Adds a pod that fails the level.
    fn add_failing(&mut self, live: &LivePod, assessment: &Assessment) {
        self.failing += 1;
        let pod = live.name().to_owned();
        match NotEvictable::of(&assessment.pod) {
            Some(reason) => self.manual_step = Some(ManualStep::NotEvictable { pod, reason }),
            None if !assessment.stale.is_empty() => self.for_rollout += 1,
            None if could_overlap(live) => self.manual_step = Some(ManualStep::RestartWorkload { pod }),
            None => self.manual_step = Some(ManualStep::DeletePod { pod }),
        }
    }

    fn add_stale(&mut self, assessment: &Assessment) {
        self.needing_restart += 1;
        for stale in &assessment.stale {
            let line = format!("{} ({})", stale.summary(), stale.change().origin);
            if !self.stale.contains(&line) {
                self.stale.push(line);
            }
        }
    }

    /// What a restart would change, if anything.
    pub fn note_on_restart(&self) -> Option<String> {
        if self.needing_restart == 0 {
            return None;
        }
        let (shown, others) = self.stale.split_at(self.stale.len().min(3));
        let more = if others.is_empty() { String::new() } else { format!(", and {} more", others.len()) };
        Some(format!(
            "{}a restart would change {} of {}: {}{more}",
            if self.is_opted_in { "" } else { "once podmend mends the namespace, " },
            self.needing_restart,
            text::count(self.count, "pod"),
            shown.join(", ")
        ))
    }
}

/// The init containers that the record names as removed, where only an operator knows what they were.
fn unknown_init_containers(assessment: &Assessment) -> Vec<Finding> {
    let next = &assessment.next.pod;
    if next.owner().is_some_and(|owner| WorkloadKind::of(owner).is_some()) {
        return Vec::new();
    }
    let removed = next.containers().filter(|(_, container)| container.is_removed);
    let fields = removed.map(|(place, _)| next.field(place, &Key::of(&fields::CONTAINER)));
    fields.map(|field| Finding::new(&field, Problem::UnknownInitContainer, Remedy::KeepRemovingContainer)).collect()
}

impl Observed {
    fn add_start_failures(&mut self, live: &LivePod, failures: &[StartFailure]) {
        self.running.has_start_failure |= !failures.is_empty();
        self.remarks.find_all(failures.iter().map(|failure| failure.finding(live)));
    }

    /// Adds the workload's latest pod, which has failed. Returns whether podmend may be the cause.
    pub fn add_failed(
        &mut self,
        live: &LivePod,
        environment: &Environment<'_>,
        only_if_clear: bool,
        now: Timestamp,
    ) -> bool {
        let Assessment { pod, next, .. } = Assessment::new(live, &environment.criteria.baseline, &environment.cx);
        let mut failures = start::failures(live, &pod, &Record::of(&pod), &[], now);
        // A pod that runs once fails for many reasons of its own.
        let only_if_clear = only_if_clear || pod.spec.runs_once();
        failures.retain(|failure| failure.would_recur(&next) && !(only_if_clear && failure.is_only_possible()));
        self.add_start_failures(live, &failures);
        !failures.is_empty()
    }

    /// Adds the workload's latest pod, which has succeeded. That shows its containers to work as they were mended.
    pub fn add_succeeded(&mut self, live: &LivePod) {
        let pod = live.view();
        for ((name, image), container) in &mut self.containers {
            if pod.containers().any(|(_, own)| own.name == *name && own.image == image.name) {
                container.seen.add_live(&container.planned, live, &pod);
            }
        }
    }

    /// Adds a CronJob's last Job, which was mended and has failed.
    pub fn add_failed_job(&mut self, job: &str) {
        if !self.running.has_start_failure {
            let problem = Problem::JobFailed { job: text::name(job).into_owned() };
            self.remarks.find(Finding::new(FieldPath::spec(), problem, Remedy::RunJobAgain));
        }
    }

    /// Adds a `StartFailed` Event about a pod that has since been replaced by one that has not started either.
    pub fn add_start_failed_event(&mut self, note: &str) {
        if !self.running.has_start_failure {
            self.running.has_start_failure = true;
            let problem = Problem::EarlierStartFailed { note: text::printable(note).into_owned() };
            self.remarks.find(Finding::new(FieldPath::spec(), problem, Remedy::FollowEvent));
        }
    }

    /// A pod that does not start is a risk if podmend may be the cause. Otherwise it gets a note.
    fn add_container_statuses(&mut self, live: &LivePod, pod: &Pod, now: Timestamp) {
        let record = Record::of(pod);
        let failures = start::failures(live, pod, &record, &[], now);
        if !failures.is_empty() {
            return self.add_start_failures(live, &failures);
        }
        for status in live.statuses() {
            if let Some(Stuck { reason, .. }) = stuck(status) {
                let name = text::name(&status.name);
                self.running.has_stuck_container |= !record.0.is_empty();
                self.remarks
                    .note(format!("container {name} does not run ({reason}); `kubectl describe pod` has the details"));
            }
        }
    }

    /// Adds a live pod, and the pod that its owner would submit again.
    pub fn add_live(&mut self, live: &LivePod, environment: &Environment<'_>, time: Timestamp) {
        let Environment { criteria, cx, mends, .. } = environment;
        let now = Assessment::new(live, &criteria.baseline, cx);
        let enforcing_changes_it = cx.as_enforced().enforced != cx.enforced
            && now.next.of_kind(Kind::Withheld).next().is_some()
            && !now.next.is_blocked();
        let later = enforcing_changes_it.then(|| Assessment::new(live, &criteria.baseline, &cx.as_enforced()));
        let enforced = later.as_ref().unwrap_or(&now);
        let fails = enforced.verdict != Verdict::Passes;

        self.name.is_helm_test |= self.name.kind == "Pod" && is_helm_test(now.pod.annotation(names::HELM_HOOK));
        self.running.count += 1;
        self.running.is_opted_in = *mends;
        self.running.requests.push(GivenRequests::of(live.name(), &now.pod));
        self.running.members.extend(Member::of(&now.pod).map(|member| (member, fails && !now.stale.is_empty())));
        if fails {
            self.running.add_failing(live, &now);
        }
        if !now.stale.is_empty() && !now.next.is_silent() {
            self.running.add_stale(&now);
        }
        self.demand.add(&now.pod, &enforced.next.pod, None, cx);

        self.add_container_statuses(live, &now.pod, time);
        let passes_alone = self.add_plan(&enforced.authored, &enforced.next, Some((live, &now.pod)), environment);
        let counts = |finding: &&Finding| finding.kind() != Kind::Withheld || enforcing_changes_it;
        self.remarks.find_all(now.findings.iter().chain(&now.next.findings).filter(counts).cloned());
        self.remarks.find_all(unknown_init_containers(&now));
        self.remarks.needs_mending |= fails || !passes_alone && (!mends || enforcing_changes_it);
        if !live.spec.ephemeral_containers.is_empty() && fails && now.stale.is_empty() {
            self.remarks.note(format!(
                "the pod {} violates the Pod Security level until it is deleted, because an ephemeral (debug) \
                 container cannot be removed",
                live.name()
            ));
        }
        self.remarks.note_all(requests::about_missing(&now.pod, true));
    }
}
