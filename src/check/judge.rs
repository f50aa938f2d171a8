//! Settles one workload's verdict from what its pods show and from the evidence.

use jiff::civil::Date;

use super::evidence::Evidence;
use super::levels::Levels;
use super::observed::{Containers, Feature, Name, NextPod, Observed, RunningPods, Scale};
use super::quota::Demand;
use super::remarks::Note;
use crate::baseline::{Acceptance, Baseline, accepting};
use crate::finding::{Finding, Id, Kind, Problem, Remedy, serious_ids};
use crate::image::Contents;
use crate::live::Verdict;
use crate::mend;
use crate::pod::{FieldPath, text};
use crate::sizing::WorkloadPods;
use crate::standards::Level;
use crate::trial::TrialResult;

#[derive(Debug, Default)]
pub struct WorkloadReport {
    pub name: Name,
    pub verdict: Verdict,
    /// The blockers, then the risks, then the others.
    pub findings: Vec<Finding>,
    pub notes: Vec<Note>,
    /// The exception that keeps it from failing `check`.
    pub accepted: Option<Acceptance>,
    /// The IDs that its exceptions name. Such a risk holds nothing back.
    accepted_ids: Vec<String>,
    pub trial: Option<TrialResult>,
    pub next: NextPod,
    pub running: RunningPods,
    pub containers: Containers,
    pub scale: Scale,
    pub demand: Demand,
    /// A container that would get another user or group for its claim, and why an inspection did not see those files.
    pub uninspected_claim: Option<(String, String)>,
    /// The containers that declare no user, and that the evidence shows to start as non-root all the same.
    known_non_root: Vec<String>,
}

/// What the evidence says about the start of a workload's containers.
#[derive(Default)]
struct Start {
    risks: Vec<Finding>,
    notes: Vec<String>,
    known_non_root: Vec<String>,
    uninspected_claim: Option<(String, String)>,
}

fn judge_start(containers: &Containers, evidence: &Evidence, accepted: &[String]) -> Start {
    let mut start = Start::default();
    for ((name, image), container) in containers {
        let contents = evidence.images.get(image);
        let mut needs = container.needs(image, contents);
        needs.forget_accepted_group(|id| accepted.iter().any(|name| name == id.name));
        let risks = needs.risks(container, image, accepted);
        // A claim that no running pod mounts is not one that a rollout would meet.
        let mut in_use = container.seen.claims.values().filter(|claim| claim.is_in_use());
        if needs.changes_access
            && !container.planned.runs_once()
            && let Some(why) = in_use.find_map(|claim| claim.volume.listing.as_ref()?.as_ref().err())
        {
            start.uninspected_claim = Some((name.clone(), why.clone()));
        }
        if risks.is_empty()
            && !needs.is_proved
            && let Some(why) = contents.and_then(Contents::unread)
        {
            let image = text::name(&image.name);
            start.notes.push(format!("the image {image} was not searched for file capabilities: {why}"));
        }
        if risks.is_empty() && (needs.is_proved || needs.identity.starts() == Some(true)) {
            start.known_non_root.push(name.clone());
        }
        start.risks.extend(risks);
    }
    start
}

/// What `--inspect` has seen in each container and in its volumes.
fn notes_on_inspections(containers: &Containers, index: usize, evidence: &Evidence) -> Vec<String> {
    let mut notes = Vec::new();
    for (key @ (name, _), container) in containers {
        let inspected = evidence.inspections.get(&(index, key.clone())).map(|inspected| match inspected {
            Ok(inspection) => inspection.describe(),
            Err(reason) => format!("was not inspected: {reason}"),
        });
        let parts: Vec<String> = inspected.into_iter().chain(container.seen.describe_volumes()).collect();
        if !parts.is_empty() {
            notes.push(format!("container {} {}", text::name(name), parts.join("; ")));
        }
    }
    notes
}

/// `index` is the workload's position among those that were read.
pub(super) fn judge(
    workload: Observed,
    index: usize,
    evidence: &Evidence,
    baseline: &Baseline,
    today: Date,
) -> WorkloadReport {
    let Observed { name, next, running, containers, scale, demand, mut remarks, doubt_about_volume, .. } = workload;
    let containers = evidence.completed(index, &name.namespace, containers);
    if containers.values().all(|container| container.seen.listings().next().is_none()) {
        remarks.note_all(doubt_about_volume);
    }
    remarks.note_all(notes_on_inspections(&containers, index, evidence));
    if let Some(usage) = &evidence.usage {
        remarks.note_all(usage.notes(&name.namespace, &running.requests));
    }

    let trial = evidence.trials.get(&index).map(|ending| ending.result());
    match trial.clone() {
        Some(TrialResult::Failed(description)) => {
            remarks.find(Finding::new(FieldPath::spec(), Problem::TrialFailed { description }, Remedy::FixTrialsError));
        }
        other => remarks.note_all(other.as_ref().map(ToString::to_string)),
    }

    let exceptions = next.exceptions.as_deref().unwrap_or_default();
    let in_force = exceptions.iter().filter(|exception| exception.last_day() >= today);
    let accepted_ids: Vec<String> = in_force.flat_map(|exception| exception.findings.clone()).collect();
    let Start { mut risks, notes, known_non_root, uninspected_claim } =
        judge_start(&containers, evidence, &accepted_ids);
    if let Some(sample) = next.samples.first() {
        mend::advise(&mut risks, &sample.pod, baseline);
    }
    remarks.find_all(risks);
    remarks.note_all(notes.into_iter().chain(running.note_on_restart()));

    let verdict = remarks.verdict();
    let has_failed_trial = matches!(trial, Some(TrialResult::Failed(_)));
    let is_podmends_fault = running.has_start_failure || next.is_refused_only_as_mended || has_failed_trial;
    let mut accepted = None;
    if verdict >= Verdict::AtRisk && !is_podmends_fault {
        accepted = accepting(exceptions, &serious_ids(remarks.findings())).cloned();
    }
    if let Some(expired) = accepted.take_if(|exception| exception.last_day() < today) {
        let last_day = expired.last_day();
        remarks.note(format!(
            "the exception (`accept`) in the rule {} has expired; its last day was {last_day}",
            expired.rule
        ));
    }

    let (findings, notes) = remarks.into_sorted();
    WorkloadReport {
        uninspected_claim,
        accepted_ids,
        name,
        verdict,
        findings,
        notes,
        accepted,
        trial,
        next,
        running,
        containers,
        scale,
        demand,
        known_non_root,
    }
}

impl WorkloadReport {
    /// Whether its verdict bears on enforcing. That of a pod for a feature which is off does not.
    pub fn counts(&self) -> bool {
        self.name.on_demand != Some(Feature::Off)
    }

    /// Whether enforcing would change a new pod, because something is held back until then.
    pub fn withholds(&self) -> bool {
        self.findings.iter().any(|finding| finding.kind() == Kind::Withheld)
    }

    /// Whether a field is withheld only because admission cannot see what the evidence shows: that it does no harm.
    pub fn is_withheld_from_non_root(&self, finding: &Finding) -> bool {
        let is_for_it = |name: &&String| finding.container.as_ref().is_none_or(|only| only == *name);
        let mut containers = self.containers.keys().map(|(name, _)| name).filter(is_for_it).peekable();
        finding.kind() == Kind::Withheld
            && !self.may_not_start(finding.container.as_deref())
            && containers.peek().is_some()
            && containers.all(|name| self.known_non_root.contains(name))
    }

    /// Whether a risk has been found for this container, or with `None` for any.
    pub fn may_not_start(&self, container: Option<&str>) -> bool {
        let is_for_it = |risk: &Finding| container.is_none() || risk.container.as_deref() == container;
        self.findings.iter().any(|finding| finding.kind() == Kind::Risk && is_for_it(finding))
    }

    /// Why its next pod may not run. A failure of a pod that was mended differently says nothing about that.
    pub fn risks_of_next_pod(&self, evidence: &Evidence) -> Vec<Finding> {
        if self.running.has_start_failure {
            let mut risks = judge_start(&self.containers, evidence, &self.accepted_ids).risks;
            risks.retain(|risk| !self.accepts(risk.id()));
            return risks;
        }
        self.open_risks().cloned().collect()
    }

    /// Whether an exception names a finding. None accepts what podmend has been seen to break.
    pub fn accepts(&self, id: Id) -> bool {
        ![Id::START_FAILED, Id::TRIAL_FAILED].contains(&id) && self.accepted_ids.iter().any(|named| named == id.name)
    }

    fn open_risks(&self) -> impl Iterator<Item = &Finding> {
        self.findings.iter().filter(|finding| finding.kind() == Kind::Risk && !self.accepts(finding.id()))
    }

    /// Whether it is `at-risk` for a reason that no exception accepts by its ID.
    pub fn has_open_risk(&self) -> bool {
        self.verdict == Verdict::AtRisk && (self.accepted_ids.is_empty() || self.open_risks().next().is_some())
    }

    /// The levels that its pods meet. One that may not start does not count as meeting `restricted`.
    pub(super) fn levels(&self) -> Levels {
        let most = Some(if self.has_open_risk() { Level::Baseline } else { Level::Restricted });
        self.next.levels.and(Levels { now: most, after_mending: most })
    }

    pub fn pods(&self) -> WorkloadPods<'_> {
        WorkloadPods { id: self.name.id(), running: &self.running.requests }
    }

    /// A DaemonSet does not say how many pods it will have.
    pub fn has_known_replicas(&self) -> bool {
        self.running.count > 0 || self.name.kind != "DaemonSet"
    }

    /// The pods that it has, or else those that it asks for.
    pub fn replicas(&self) -> i64 {
        i64::try_from(self.running.count).ok().filter(|pods| *pods > 0).or(self.scale.replicas).unwrap_or(0)
    }

    /// The pods that it has in a rolling update, once its autoscaler has added all that it may.
    pub fn most_pods(&self) -> i64 {
        self.scale.most_pods(self.replicas())
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::trial::progress::Failure;
    use crate::trial::{Search, TrialEnding};

    /// Judges an at-risk workload that has an exception until 2027-03-31.
    fn judged(day: &str, change: fn(&mut Observed, &mut Evidence)) -> WorkloadReport {
        let baseline = Baseline::from_yaml("rules: [{name: r, accept: {reason: a, until: 2027-03-31}}]");
        let mut workload = Observed::default();
        let mut evidence = Evidence::default();
        workload.remarks.find(Finding::for_test(Kind::Risk));
        workload.next.exceptions = Some(baseline.rules[0].accept.iter().cloned().collect());
        change(&mut workload, &mut evidence);
        judge(workload, 0, &evidence, &baseline, day.parse().unwrap())
    }

    fn fail_trial(_: &mut Observed, evidence: &mut Evidence) {
        let failure = Failure { reason: "crashed".to_owned(), ..Failure::default() };
        evidence.trials.insert(0, TrialEnding::Failed(Search::default(), failure));
    }

    #[test]
    fn an_exception_holds_on_its_last_day_and_never_for_what_podmend_breaks() {
        assert!(judged("2027-03-31", |_, _| {}).accepted.is_some());
        assert!(judged("2027-04-01", |_, _| {}).accepted.is_none());
        assert!(judged("2027-03-31", |workload, _| workload.running.has_start_failure = true).accepted.is_none());
        assert!(judged("2027-03-31", |workload, _| workload.next.is_refused_only_as_mended = true).accepted.is_none());
        assert!(judged("2027-03-31", fail_trial).accepted.is_none());
    }

    #[test]
    fn a_trials_failure_is_kept_beside_a_start_failed_event() {
        let report = judged("2027-01-01", |workload, evidence| {
            workload.add_start_failed_event("It crashed.");
            fail_trial(workload, evidence);
        });
        let ids: Vec<&str> = report.findings.iter().map(|finding| finding.id().name).collect();
        assert_eq!(ids, ["may-be-root", "start-failed", "trial-failed"]);
    }
}
