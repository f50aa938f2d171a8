//! What one workload's template and its live pods show by themselves.

mod live;
mod next;
mod on_demand;
mod requests;
mod scale;

use std::collections::BTreeMap;

use litemap::LiteMap;
use serde_json::Value;

pub use live::{ManualStep, RunningPods};
pub use next::{NextPod, Sample};
pub use on_demand::{Feature, belongs_to};
pub use scale::Scale;

use super::criteria::{Criteria, Environment};
use super::levels::{Levels, met_by};
use super::quota::{self, Demand};
use super::remarks::Remarks;
use crate::baseline::typos;
use crate::cluster::state::ClusterState;
use crate::finding::Kind;
use crate::image::Image;
use crate::live::{LivePod, replacement};
use crate::mend::{self, Change, Plan};
use crate::needs::{ClaimId, Mounter, ObservedContainer, PlannedContainer};
use crate::operators::sources::{IgnoredEdits, Sources, Specs};
use crate::pod::{Owner, Pod, names, text};
use crate::standards::Level;
use crate::workload::{Workload, WorkloadKind, job, missing_volumes, template};

/// The most containers of one workload that are asked for the files of a claim. Not every image has a shell.
const MAX_MOUNTERS: usize = 3;

/// The owners that are no built-in workload, and make no other pods than those that are seen.
pub(super) const NOT_OPERATORS: [&str; 4] = ["Node", "Rollout", "DeploymentConfig", "ScaledJob"];

/// Which workload it is, and where it is written.
#[derive(Debug, Default)]
pub struct Name {
    pub namespace: String,
    pub api_version: String,
    pub kind: String,
    pub name: String,
    /// The workload's own owner, such as an operator's resource.
    pub owner: Option<Owner>,
    pub file: Option<String>,
    /// The line of that file on which its document starts.
    pub line: Option<usize>,
    /// Where its pod template is, if the object has several.
    pub template: Option<String>,
    /// Whether it is a Helm hook that only `helm test` creates.
    pub is_helm_test: bool,
    /// Set if it stands for a pod that an operator makes on demand. Its kind is then that of the operator's resource.
    pub on_demand: Option<Feature>,
}

impl Name {
    pub fn id(&self) -> [&str; 3] {
        [&self.namespace, &self.kind, &self.name]
    }

    /// Its name in the annotation `podmend.io/hold`.
    pub fn for_hold(&self) -> String {
        format!("{}/{}", self.kind, self.name)
    }

    /// Whether a custom resource of its namespace is the workload itself, or its owner.
    pub fn is_of(&self, resource: &Value) -> bool {
        let is_it = |kind: &str, name: &str| resource["kind"] == kind && resource["metadata"]["name"] == name;
        is_it(&self.kind, &self.name) || self.owner.as_ref().is_some_and(|owner| is_it(&owner.kind, &owner.name))
    }

    pub fn title(&self) -> String {
        format!("{} {}/{}", self.kind, self.namespace, self.name)
    }
}

/// The containers that podmend's changes could stop, by their name and their image.
///
/// Most workloads have one, for which a `BTreeMap` would take room for eleven.
pub type Containers = LiteMap<(String, Image), Box<ObservedContainer>>;

/// The worst of what a workload's pods show. It is complete once each of them has been added.
#[derive(Debug, Default)]
pub struct Observed {
    pub name: Name,
    pub next: NextPod,
    pub running: RunningPods,
    pub containers: Containers,
    /// Each claim that any of its pods mounts, with some containers that are running with it.
    pub claims: BTreeMap<ClaimId, Vec<Mounter>>,
    pub scale: Scale,
    pub demand: Demand,
    pub remarks: Remarks,
    /// A note that holds only until the files of its claims have been seen.
    pub doubt_about_volume: Option<String>,
}

/// Whether Helm's hook annotation names only tests. Helm 2 called that hook `test-success`, which Helm still accepts.
fn is_helm_test(hooks: Option<&str>) -> bool {
    hooks.is_some_and(|hooks| hooks.split(',').all(|hook| hook.trim().starts_with("test")))
}

impl Observed {
    pub fn new(namespace: &str, workload: &Owner) -> Self {
        let Owner { api_version, kind, name, .. } = workload.clone();
        Self {
            name: Name { namespace: namespace.to_owned(), api_version, kind, name, ..Name::default() },
            ..Self::default()
        }
    }

    /// Frees the pods that were kept for `--suggest`, and the parts of their containers that no evidence is about.
    pub fn drop_pods(&mut self) {
        self.next.samples = Vec::new();
        self.next.common_labels.clear();
        self.remarks.shrink_to_fit();
        for (_, container) in &mut self.containers {
            container.planned.container.security_context = Value::Null;
            container.planned.container.resources = Value::Null;
        }
    }

    /// The custom resource that controls a pod or its workload.
    fn custom_owner<'a>(&'a self, pod: &'a Pod) -> Option<&'a Owner> {
        let mut owners = pod.owner().into_iter().chain(&self.name.owner);
        owners.find(|owner| owner.controller && WorkloadKind::of(owner).is_none())
    }

    fn add_containers(&mut self, authored: &Pod, plan: &Plan, live: Option<(&LivePod, &Pod)>, criteria: &Criteria) {
        let is_of_operator = self.custom_owner(authored).is_some();
        for planned in PlannedContainer::all(authored, plan) {
            let key = (planned.container.name.clone(), Image::of(authored, &planned.container.image, &criteria.nodes));
            let mut seen = self.containers.remove(&key).map(|known| known.seen).unwrap_or_default();
            seen.add_claims(&planned, is_of_operator);
            if let Some((live, pod)) = live {
                seen.add_live(&planned, live, pod);
            }
            self.containers.insert(key, Box::new(ObservedContainer { planned, seen }));
        }
    }

    fn add_claims(&mut self, pod: &Pod, live: Option<&LivePod>) {
        for (_, container) in pod.containers() {
            let running = live.filter(|live| live.is_container_running(&container.name));
            for (mount, claim) in container.volume_mounts.iter().filter_map(|it| Some((it, ClaimId::of(it, pod)?))) {
                let mounters = self.claims.entry(claim).or_default();
                if let Some(live) = running
                    && mounters.len() < MAX_MOUNTERS
                {
                    let [pod, container, path] = [live.name(), &container.name, &mount.mount_path].map(str::to_owned);
                    mounters.push(Mounter { pod, container, path });
                }
            }
        }
    }

    /// Adds a next pod, with its plan as if the level were enforced. Returns whether it passes by itself.
    fn add_plan(
        &mut self,
        authored: &Pod,
        plan: &Plan,
        live: Option<(&LivePod, &Pod)>,
        environment: &Environment<'_>,
    ) -> bool {
        let cx = &environment.cx;
        let passes_alone = cx.admits(authored) && !authored.has_removed_container();
        let is_new_sample = self.next.add(authored, plan, passes_alone, cx);
        let operator = self.custom_owner(authored).filter(|owner| !NOT_OPERATORS.contains(&owner.kind.as_str()));
        self.next.operator_kind = operator.map(|owner| owner.kind.clone());
        self.scale.add_autoscalers(&cx.autoscalers);
        if environment.is_live {
            let after_mending = met_by(&plan.pod, cx);
            let as_admitted = if environment.mends { after_mending } else { met_by(authored, cx) };
            let now = live.map_or(as_admitted, |(_, running)| as_admitted.min(met_by(running, cx)));
            self.next.levels = self.next.levels.and(Levels { now, after_mending });
        }
        self.add_claims(authored, live.map(|(live, _)| live));
        self.remarks.find_all(quota::refusal(authored, &plan.pod, cx));
        if cx.level == Level::Restricted && !plan.skipped {
            self.add_containers(authored, plan, live, environment.criteria);
        }
        if is_new_sample {
            let about_volume = mend::about_volume(plan);
            let cautions = plan.cautions.iter().filter(|caution| Some(*caution) != about_volume.as_ref());
            self.remarks.note_all(cautions.cloned().chain(typos::in_pod(authored)));
            self.doubt_about_volume = about_volume.or(self.doubt_about_volume.take());
            self.remarks.note_all(requests::about_given(plan, &cx.autoscalers));
        }
        if cx.is_exempt {
            let class = text::name(authored.spec.runtime_class_name.as_deref().unwrap_or_default());
            self.remarks.note(format!("Pod Security Admission exempts its RuntimeClass {class}"));
        } else if plan.is_silent() {
            let verb = if plan.skipped { "skips" } else { "is told to ignore" };
            self.remarks.note(format!("podmend {verb} it, but Pod Security Admission still checks its pods"));
        }
        passes_alone
    }

    /// Adds a pod that is yet to be made. Returns its plan, as if the level were enforced.
    pub fn add_next(&mut self, pod: &Pod, environment: &Environment<'_>) -> Plan {
        let Environment { criteria: Criteria { baseline, .. }, cx, mends, .. } = environment;
        let plan = mend::plan(pod, baseline, &cx.as_enforced());
        let passes_alone = self.add_plan(pod, &plan, None, environment);
        self.remarks.find_all(plan.findings.iter().filter(|finding| finding.kind() != Kind::Withheld).cloned());
        let mut withheld = Vec::new();
        if !cx.enforced && !plan.is_blocked() && cx.level == Level::Restricted {
            withheld.extend(mend::plan(pod, baseline, cx).of_kind(Kind::Withheld).cloned());
        }
        self.remarks.needs_mending |= !passes_alone && (self.running.count == 0 || !mends || !withheld.is_empty());
        self.remarks.find_all(withheld);
        if self.running.count == 0 {
            self.remarks.note_all(requests::about_missing(pod, false));
        }
        plan
    }

    /// Adds a workload's template, or a pod from a file. Live pods must come first.
    pub fn add_workload(&mut self, workload: &Workload, object: &Value, criteria: &Criteria, state: &ClusterState) {
        let namespace = self.name.namespace.clone();
        let cx = state.context_for_workload(&criteria.baseline, &namespace, workload, criteria.overrides);
        let environment = criteria.environment(state, cx);
        self.name.owner.clone_from(&workload.owner);
        self.name.is_helm_test |= is_helm_test(object["metadata"]["annotations"][names::HELM_HOOK].as_str());
        self.scale.add_workload(workload, object);
        let plan = self.add_next(&workload.pod, &environment);
        // Its author's next write takes those values out again.
        let has_kept_values = !plan.kept.0.iter().all(Change::is_blanket_request);
        self.next.gets_own_values |=
            environment.is_live && has_kept_values && template::is_record_from_webhook(workload, object);
        // A custom resource's controller may add volumes of its own.
        if workload.kind.is_some() {
            self.remarks.find_all(missing_volumes(&plan.pod));
        }
        if environment.is_live && self.name.kind == "Job" && job::has_ended(object) {
            self.remarks
                .note("it has ended, and counts as a hook that runs again. Delete it if it will not".to_owned());
        } else if self.running.count == 0 {
            self.demand.add(&workload.pod, &plan.pod, Some(workload.replicas), &environment.cx);
        }
        if let Some(operator) = template::asked_for_in_vain(workload, &criteria.baseline, &namespace) {
            self.remarks.note(format!(
                "`templates: true` does not apply to it, since {operator} would undo each change to its template"
            ));
        }
        if environment.mends && template::is_pending(workload, object, &criteria.baseline, &environment.cx) {
            let step = replacement::change_template(&self.name.kind, &self.name.name, &namespace);
            self.remarks.note(format!(
                "its template is still to be mended, which happens when it next changes; to do it now, {step}"
            ));
        }
    }

    /// Adds the edits of its operator's resource that have not reached its pods.
    pub fn add_ignored_edits(&mut self, sources: &Sources<'_>, specs: &Specs, state: &ClusterState) {
        let Some(Sample { pod, stage, .. }) = self.next.samples.first() else { return };
        let IgnoredEdits { notes, presets } =
            sources.ignored_edits(pod, *stage, &self.name.namespace, self.name.owner.as_ref(), specs, state);
        self.remarks.note_all(notes);
        self.next.source_presets = presets;
    }

    /// The containers of which evidence could show a risk.
    pub fn containers_in_question(&self) -> impl Iterator<Item = (&(String, Image), &ObservedContainer)> {
        let all = self.containers.iter().map(|(key, container)| (key, container.as_ref()));
        all.filter(|(_, container)| container.is_in_question())
    }
}
