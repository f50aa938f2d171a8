//! One workload's row: the worst of what its template and its live pods show. No I/O happens here.

use std::collections::{BTreeMap, HashMap};
use std::sync::Arc;

use jiff::Timestamp;
use serde::Serialize;

use super::evidence::{Basis, Evidence, Undeclared, image_of};
use super::quota::Demand;
use crate::assess::replacement::{self, NotEvictable};
use crate::assess::{Assessment, LivePod, Verdict, start};
use crate::baseline::{self, Baseline, Fragment, Origin};
use crate::evidence::registry::{Image, User};
use crate::mend::{self, Context, Plan, Record, Stage};
use crate::pod::resources::request;
use crate::pod::{Key, List, Owner, Place, Pod, fields, text};
use crate::standards::{self, Finding, Kind, Level};
use crate::workload::{Workload, WorkloadKind, missing_volumes};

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
    pub notes: Vec<String>,
    /// What admission would do to its next pod, as lines of the record.
    pub changes: Vec<String>,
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
    /// By the container's name and its image.
    #[serde(skip)]
    pub undeclared: BTreeMap<(String, Image), Undeclared>,
    #[serde(skip)]
    pub samples: Vec<Sample>,
    /// The resources of which podmend gives a request, with the container.
    #[serde(skip)]
    pub injected_requests: Vec<(String, String)>,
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

    pub fn title(&self) -> String {
        format!("{} {}/{}", self.kind, self.namespace, self.name)
    }

    pub fn note(&mut self, note: String) {
        add(&mut self.notes, note);
    }

    pub fn find(&mut self, finding: Finding) {
        if finding.kind == Kind::Blocker {
            self.verdict = Verdict::Blocked;
        } else if finding.kind == Kind::Risk {
            self.verdict = self.verdict.max(Verdict::AtRisk);
        }
        if !self
            .findings
            .iter()
            .any(|known| known.field == finding.field && (known.kind == finding.kind || known.kind == Kind::Blocker))
        {
            self.findings.push(finding);
        }
    }

    fn note_sizes(&mut self, plan: &Plan) {
        let mut on_placeholders = Vec::new();
        for change in plan.changes.iter().chain(&plan.kept.0) {
            let (Some(resource), Some((list, name))) = (change.field.key.request(), &change.field.container) else {
                continue;
            };
            let is_running = *list == List::Regular
                || plan.pod.find(name).and_then(|place| plan.pod.container(place)).is_some_and(|c| c.is_sidecar());
            let is_built_in =
                change.value.as_ref().is_some_and(|value| baseline::is_built_in_request(&change.field.key, value));
            if is_running {
                add(&mut self.injected_requests, (resource.to_owned(), name.clone()));
            }
            if is_running && change.origin == Origin::Defaults && is_built_in {
                add(&mut on_placeholders, text::name(name));
            }
        }
        if !on_placeholders.is_empty() {
            self.note(format!(
                "on the built-in placeholder requests: {}; size them with a rule",
                on_placeholders.join(", ")
            ));
        }
    }

    fn note_missing_requests(&mut self, pod: &Pod, whose: &str) {
        for resource in ["cpu", "memory"] {
            let lacks = |(place, _): &(Place, _)| {
                !matches!(place, Place::Container(List::Ephemeral, _)) && request(pod, *place, resource).is_none()
            };
            let names: Vec<_> =
                pod.containers().filter(lacks).map(|(_, container)| text::name(&container.name)).collect();
            if !names.is_empty() && request(pod, Place::Pod, resource).is_none() {
                self.note(format!("{whose} no {resource} request for: {}", names.join(", ")));
            }
        }
    }

    /// Takes in the containers that declare no user, with what their live pod shows.
    fn take_undeclared(
        &mut self,
        authored: &Pod,
        plan: &Plan,
        live: Option<(&LivePod, &Pod)>,
        environment: &Environment<'_>,
    ) {
        for (place, container) in plan.pod.containers() {
            let is_for_it =
                |change: &&mend::Change| change.field.container_name().is_none_or(|name| name == container.name);
            let is_assumed = plan.changes.iter().filter(is_for_it).any(|change| change.assumed);
            let is_declared = plan.pod.declares_user(place) || plan.pod.runs_as_non_root(place) && !is_assumed;
            if container.lost || matches!(place, Place::Container(List::Ephemeral, _)) || is_declared {
                continue;
            }
            let basis = match (plan.unverified.contains(&container.name), is_assumed) {
                (true, _) => Basis::Enforcement,
                (false, true) => Basis::Assumption,
                (false, false) => Basis::None,
            };
            let field = plan.pod.field(place, &Key::of(plan.pod.user_field())).to_string();
            let key = (container.name.clone(), image_of(authored, &container.image, environment.nodes));
            let entry =
                self.undeclared.entry(key).or_insert(Undeclared { field, basis, reported: None, has_started: false });
            if let Some((live, pod)) = live
                && let Some(place) = pod.find(&container.name).filter(|place| !pod.declares_user(*place))
            {
                entry.reported =
                    live.reported_user(&container.name).map(|user| (user.uid, user.gid)).or(entry.reported);
                entry.has_started |= pod.runs_as_non_root(place) && live.has_started(&container.name);
            }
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
        let passes_alone =
            standards::check(authored, cx.level, cx.version).is_empty() && !authored.containers().any(|(_, c)| c.lost);
        self.depends_on_podmend |= !passes_alone && !plan.is_blocked();
        if cx.level == Level::Restricted && !plan.skipped {
            self.take_undeclared(authored, plan, live, environment);
        }
        let is_known = |known: &Sample| {
            known.pod.spec.containers == authored.spec.containers
                && known.pod.spec.init_containers == authored.spec.init_containers
        };
        if self.samples.len() < MAX_SAMPLES && !self.samples.iter().any(is_known) {
            if self.samples.is_empty() {
                self.changes = plan.changes.iter().map(ToString::to_string).collect();
            }
            plan.cautions.iter().cloned().chain(baseline::typos::in_pod(authored)).for_each(|note| self.note(note));
            self.note_sizes(plan);
            self.samples.push(Sample { pod: authored.clone(), fragments: cx.fragments.clone(), stage: cx.stage });
        }
        if plan.is_silent() {
            self.note(format!(
                "podmend {} it, which Pod Security does not",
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
            self.demand.add(&workload.pod, &plan.pod, Some(workload.replicas), &environment.cx.limit_ranges);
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
            self.note_missing_requests(pod, "as written it has");
        }
        plan
    }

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

    /// A pod that does not start is a risk if podmend may be the cause, and is named in any case.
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
        self.is_opted_in = environment.mends;
        self.take_start_failures(live, &now.pod, time);
        self.demand.add(&now.pod, &enforced.next.pod, None, &cx.limit_ranges);
        let passes_alone = self.take_next(&enforced.authored, &enforced.next, Some((live, &now.pod)), environment);
        let counts = |finding: &&Finding| finding.kind != Kind::Withheld || differs;
        now.findings.iter().chain(&now.next.findings).filter(counts).for_each(|finding| self.find(finding.clone()));
        let has_template = now.pod.owner().is_some_and(|owner| WorkloadKind::of(owner).is_some());
        for (place, _) in now.next.pod.containers().filter(|(_, container)| container.lost && !has_template) {
            self.find(Finding::new(
                Kind::Risk,
                now.next.pod.field(place, &Key::of(&fields::CONTAINER)),
                "no rule removes it any more, so it would come back, and only its operator knows what it holds",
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
                "a debug container keeps the pod {} from the level until the pod is deleted",
                live.name()
            ));
        }
        self.note_missing_requests(&now.pod, "a running pod has");
    }

    /// The images whose user is still to be found.
    pub fn images_to_ask(&self, for_suggestions: bool) -> impl Iterator<Item = &Image> {
        let matters = move |container: &Undeclared| container.basis != Basis::None || for_suggestions;
        let asked = self.undeclared.iter().filter(move |(_, container)| matters(container) && container.needs_image());
        asked.map(|((_, image), _)| image)
    }

    /// Settles the verdict, now that the images' users are known.
    pub fn conclude(&mut self, users: &HashMap<Image, User>, baseline: &Baseline) {
        let mut risks = Vec::new();
        for ((name, image), container) in self.undeclared.iter().filter(|_| self.verdict != Verdict::Blocked) {
            let evidence = Evidence::new(Some(container), image, users.get(image));
            let message = match (container.basis, evidence.starts()) {
                (Basis::Enforcement, None | Some(false)) => evidence.risk(image),
                (Basis::Assumption, Some(false)) => {
                    format!("assumeNonRoot is wrong for {}, which {}", text::name(name), evidence.risk(image))
                }
                _ => continue,
            };
            risks.push(
                Finding::new(Kind::Risk, &container.field, message, evidence.remedy(image)).caused_by(Some(name)),
            );
        }
        if let Some(sample) = self.samples.first() {
            mend::advise(&mut risks, &sample.pod, baseline, &self.namespace);
        }
        risks.into_iter().for_each(|risk| self.find(risk));
        self.findings.sort_by_key(|finding| (finding.kind != Kind::Blocker, finding.kind != Kind::Risk));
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
