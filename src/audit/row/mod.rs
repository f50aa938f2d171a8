//! One workload's row: the worst of what its template and its live pods show. No I/O happens here.

mod containers;
mod live;
mod note;
mod requests;
mod scale;

use std::collections::{BTreeMap, HashMap};
use std::sync::Arc;

use serde::Serialize;
use serde_json::Value;

pub use containers::Mended;
pub use note::Note;
use requests::GivenRequests;
use scale::Scale;

use super::image::{Contents, Image};
use super::quota::{self, Demand};
use super::trial::Outcome;
use crate::assess::{LivePod, Verdict, replacement};
use crate::baseline::{self, Acceptance, Baseline, Fragment};
use crate::mend::{self, Context, Plan, Stage};
use crate::pod::{Container, Owner, Place, Pod, text};
use crate::standards::{Finding, Kind, Level};
use crate::workload::{Workload, missing_volumes};

/// The most different pods of one workload that are kept for `--suggest`.
const MAX_SAMPLES: usize = 8;

/// A pod as its author wrote it.
#[derive(Debug)]
pub struct Sample {
    pub pod: Pod,
    pub fragments: Vec<Arc<Fragment>>,
    pub stage: Stage,
}

#[derive(Debug, Default, Serialize)]
#[serde(rename_all = "camelCase")]
pub struct Row {
    pub namespace: String,
    pub kind: String,
    pub name: String,
    pub verdict: Verdict,
    pub findings: Vec<Finding>,
    pub notes: Vec<Note>,
    /// What admission would do to its next pod, as lines of the record.
    pub changes: Vec<Arc<str>>,
    /// Whether its next pod meets the level only if podmend mends it.
    pub depends_on_podmend: bool,
    pub pods: usize,
    pub pods_needing_restart: usize,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub file: Option<String>,
    /// The line of that file on which its document starts.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub line: Option<usize>,
    /// Where its pod template is, if the object has several.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub template: Option<String>,
    /// How its trial ended, if it had one.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub trial: Option<Outcome>,
    /// The exception that keeps it from failing `check`.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub accepted: Option<Acceptance>,
    /// Whether it is a Helm hook that only `helm test` creates.
    #[serde(skip_serializing_if = "std::ops::Not::not")]
    pub helm_test: bool,
    /// The exceptions that match every one of its pods, once any pod has been taken in.
    #[serde(skip)]
    pub exceptions: Option<Vec<Acceptance>>,
    /// Whether a ResourceQuota refuses its pods without a blanket request, which only the webhook gives.
    #[serde(skip)]
    pub needs_blanket_request: bool,
    /// Whether a rule has an amount for its pods that a LimitRange forbids. The webhook leaves it out, and a policy sets it.
    #[serde(skip)]
    pub policy_breaks_limit_range: bool,
    /// Whether Pod Security Admission exempts its RuntimeClass.
    #[serde(skip)]
    pub is_exempt: bool,
    /// Live pods that do not meet the level as they are.
    #[serde(skip)]
    pub failing_pods: usize,
    /// Whether `podmend rollout` would replace one of them.
    #[serde(skip)]
    pub needs_rollout: bool,
    /// What to do about one that it would not.
    #[serde(skip)]
    pub manual_step: Option<String>,
    /// Whether a mended pod has been seen not to start.
    #[serde(skip)]
    pub has_start_failure: bool,
    /// Whether a trial or a dry run has shown that its pod works as written, and not as mended.
    #[serde(skip)]
    pub fails_only_as_mended: bool,
    /// Whether a mended pod has a container that does not run, for no known fault of podmend's.
    #[serde(skip)]
    pub has_stuck_container: bool,
    /// The workload's own owner, such as an operator's resource.
    #[serde(skip)]
    pub owner: Option<Owner>,
    /// The presets with sources that are off, where the operator has ignored an edit.
    #[serde(skip)]
    pub source_presets: Vec<&'static str>,
    #[serde(skip)]
    pub demand: Demand,
    /// Those that podmend's changes could stop, by the container's name and its image.
    #[serde(skip)]
    pub containers: BTreeMap<(String, Image), Box<Mended>>,
    /// The containers that declare no user, and that the evidence shows to start as non-root all the same.
    #[serde(skip)]
    known_non_root: Vec<String>,
    /// The pod that its owner would submit, if a trial is to be made.
    #[serde(skip)]
    pub next_pod: Option<Value>,
    #[serde(skip)]
    pub samples: Vec<Sample>,
    #[serde(skip)]
    pub live_pods: Vec<GivenRequests>,
    /// The labels that its template and all of its pods have.
    #[serde(skip)]
    pub common_labels: BTreeMap<String, String>,
    #[serde(skip)]
    pub scale: Scale,
    #[serde(skip)]
    stale: Vec<String>,
    /// Whether podmend mends new pods in its namespace.
    #[serde(skip)]
    is_opted_in: bool,
}

/// What a pod is judged in.
pub struct Environment<'a> {
    pub baseline: &'a Baseline,
    /// The namespace as it is now.
    pub cx: Context<'a>,
    /// Whether podmend mends new pods there.
    pub mends: bool,
    /// The architecture of each node.
    pub nodes: &'a HashMap<String, String>,
}

/// What tells a container from its like in another replica. Names of mounts and arguments can differ in each.
fn essentials((_, container): (Place, &Container)) -> impl PartialEq {
    (&container.name, &container.image, &container.security_context, &container.resources)
}

fn add<T: PartialEq>(list: &mut Vec<T>, item: T) {
    if !list.contains(&item) {
        list.push(item);
    }
}

impl Row {
    pub fn new(namespace: &str, subject: &Owner) -> Self {
        Self {
            namespace: namespace.to_owned(),
            kind: subject.kind.clone(),
            name: subject.name.clone(),
            ..Self::default()
        }
    }

    /// Its namespace, kind and name.
    pub fn id(&self) -> [&str; 3] {
        [&self.namespace, &self.kind, &self.name]
    }

    /// Its name in the annotation `podmend.io/hold`.
    pub fn hold_name(&self) -> String {
        format!("{}/{}", self.kind, self.name)
    }

    pub fn title(&self) -> String {
        format!("{} {}/{}", self.kind, self.namespace, self.name)
    }

    pub fn note(&mut self, note: String) {
        add(&mut self.notes, Note::Other(note));
    }

    /// Takes in the value of Helm's hook annotation, if the workload has one.
    pub fn take_helm_hook(&mut self, hooks: Option<&str>) {
        // Helm 2 called it `test-success`, which Helm still accepts.
        self.helm_test |= hooks.is_some_and(|hooks| hooks.split(',').all(|hook| hook.trim().starts_with("test")));
    }

    /// Frees the pods that were kept for `--suggest`, and the parts of their containers that no evidence is about.
    pub fn drop_pods(&mut self) {
        (self.samples, self.common_labels) = Default::default();
        self.findings.shrink_to_fit();
        self.notes.shrink_to_fit();
        for Mended { mending, .. } in self.containers.values_mut().map(Box::as_mut) {
            (mending.container.security_context, mending.container.resources) = Default::default();
        }
    }

    pub fn find(&mut self, finding: Finding) {
        if finding.kind == Kind::Blocker {
            self.verdict = Verdict::Blocked;
        } else if finding.kind == Kind::Risk {
            self.verdict = self.verdict.max(Verdict::AtRisk);
        }
        // Findings about the pod as a whole have nothing in common but their field.
        let is_about_same =
            |known: &Finding| known.field == finding.field && (known.field != "spec" || *known == finding);
        let covers =
            |known: &Finding| is_about_same(known) && (known.kind == finding.kind || known.kind == Kind::Blocker);
        if !self.findings.iter().any(covers) {
            self.findings.push(finding);
        }
    }

    /// Takes in a next pod, with its plan as if the level were enforced. Returns whether it passes by itself.
    fn take_next(
        &mut self,
        authored: &Pod,
        plan: &Plan,
        live: Option<(&LivePod, &Pod)>,
        environment: &Environment<'_>,
    ) -> bool {
        let cx = &environment.cx;
        let passes_alone = cx.admits(authored) && !authored.containers().any(|(_, c)| c.is_removed);
        self.exceptions
            .get_or_insert_with(|| plan.exceptions.clone())
            .retain(|exception| plan.exceptions.contains(exception));
        self.depends_on_podmend |= (!passes_alone || plan.needs_blanket_request) && !plan.is_blocked();
        self.needs_blanket_request |= plan.needs_blanket_request;
        self.policy_breaks_limit_range |= plan.exceeds_limit_range;
        self.is_exempt |= cx.is_exempt;
        cx.autoscalers.iter().for_each(|autoscaler| add(&mut self.scale.autoscalers, autoscaler.clone()));
        quota::refusal(authored, &plan.pod, cx).into_iter().for_each(|finding| self.find(finding));
        if cx.level == Level::Restricted && !plan.skipped {
            self.take_containers(authored, plan, live, environment);
        }
        if self.samples.is_empty() {
            self.common_labels.clone_from(&authored.metadata.labels);
        }
        self.common_labels.retain(|name, value| authored.metadata.labels.get(name) == Some(value));
        let is_known =
            |known: &Sample| known.pod.containers().map(essentials).eq(authored.containers().map(essentials));
        if self.samples.len() < MAX_SAMPLES && !self.samples.iter().any(is_known) {
            if self.samples.is_empty() {
                self.changes = plan.changes.iter().map(|change| change.to_string().into()).collect();
            }
            plan.cautions.iter().cloned().chain(baseline::typos::in_pod(authored)).for_each(|note| self.note(note));
            self.note_sizes(plan);
            self.samples.push(Sample { pod: authored.clone(), fragments: cx.fragments.clone(), stage: cx.stage });
        }
        if let Some(class) = authored.spec.runtime_class_name.as_ref().filter(|_| cx.is_exempt) {
            self.note(format!("Pod Security Admission exempts its RuntimeClass {}", text::name(class)));
        } else if plan.is_silent() {
            self.note(format!(
                "podmend {} it, but Pod Security Admission still checks its pods",
                if plan.skipped { "skips" } else { "is told to ignore" }
            ));
        }
        passes_alone
    }

    /// Takes in a workload's template, or a pod from a file. Live pods must come first.
    pub fn add_workload(&mut self, workload: &Workload, environment: &Environment<'_>) {
        self.owner.clone_from(&workload.owner);
        let plan = self.add_next(&workload.pod, environment);
        // A custom resource's controller may add volumes of its own.
        missing_volumes(&plan.pod)
            .into_iter()
            .filter(|_| workload.kind.is_some())
            .for_each(|finding| self.find(finding));
        if self.pods == 0 {
            self.demand.add(&workload.pod, &plan.pod, Some(workload.replicas), &environment.cx);
        }
    }

    pub fn note_pending_template(&mut self) {
        let step = replacement::change_template(&self.kind, &self.name, &self.namespace);
        self.note(format!(
            "its template is still to be mended, which happens when it next changes; to do it now, {step}"
        ));
    }

    /// Takes in a pod that is yet to be made. Returns its plan, as if the level were enforced.
    pub fn add_next(&mut self, pod: &Pod, environment: &Environment<'_>) -> Plan {
        let plan = mend::plan(pod, environment.baseline, &environment.cx.as_enforced());
        let passes_alone = self.take_next(pod, &plan, None, environment);
        plan.findings.iter().filter(|f| f.kind != Kind::Withheld).cloned().for_each(|f| self.find(f));
        let mut is_mended_now = environment.mends;
        if !environment.cx.enforced && !plan.is_blocked() && environment.cx.level == Level::Restricted {
            for finding in mend::plan(pod, environment.baseline, &environment.cx).of_kind(Kind::Withheld) {
                is_mended_now = false;
                self.find(finding.clone());
            }
        }
        if !passes_alone && (self.pods == 0 || !is_mended_now) {
            self.verdict = self.verdict.max(Verdict::Mendable);
        }
        if self.pods == 0 {
            self.note_missing_requests(pod, false);
        }
        plan
    }

    /// Settles the verdict, now that all of the evidence is in.
    pub fn conclude(&mut self, images: &HashMap<Image, Contents>, baseline: &Baseline) {
        self.find_start_risks(images, baseline);
        self.findings.sort_by_key(|finding| (finding.kind != Kind::Blocker, finding.kind != Kind::Risk));
        self.findings.shrink_to_fit();
        if self.pods_needing_restart > 0 {
            let more =
                self.stale.len().checked_sub(4).map_or_else(String::new, |more| format!(", and {} more", more + 1));
            let fields = self.stale.iter().take(3).cloned().collect::<Vec<_>>().join(", ");
            self.note(format!(
                "{}a restart would change {} of {}: {fields}{more}",
                if self.is_opted_in { "" } else { "once podmend mends the namespace, " },
                self.pods_needing_restart,
                text::count(self.pods, "pod")
            ));
        }
    }

    /// Whether enforcing would change a new pod, because something is held back until then.
    pub fn withholds(&self) -> bool {
        self.findings.iter().any(|finding| finding.kind == Kind::Withheld)
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_trials_failure_is_kept_beside_a_start_failed_event() {
        let mut row = Row::default();
        row.add_start_failed_event("It crashed.");
        for _ in 0..2 {
            row.find(Finding::new(Kind::Risk, "spec", "trial failed", ""));
        }
        assert_eq!(row.findings.len(), 2);
    }
}
