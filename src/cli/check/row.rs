//! One workload's row: the worst of what its template and its live pods show. No I/O happens here.

use std::collections::{BTreeMap, HashMap};
use std::sync::{Arc, LazyLock};

use serde::Serialize;

use super::undeclared::{Undeclared, image_of};
use crate::assess::{Assessment, LivePod, Verdict};
use crate::baseline::{self, Baseline, Fragment, Origin};
use crate::finding::{Finding, Kind};
use crate::mend::{self, Context, Plan};
use crate::pod::resources::request;
use crate::pod::{Key, List, Owner, Place, Pod};
use crate::registry::{Image, User};
use crate::standards::{self, Level};
use crate::text;
use crate::workload::{WorkloadKind, missing_volumes};

/// The most different pods of one workload that are kept for `--suggest`.
const MOST_SPECIMENS: usize = 8;

/// A pod as its author wrote it.
#[derive(Debug)]
pub struct Specimen {
    pub pod: Pod,
    pub fragments: Vec<Arc<Fragment>>,
}

#[derive(Debug, Serialize)]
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
    /// Live pods that do not meet the level as they are.
    #[serde(skip)]
    pub failing_pods: usize,
    /// Whether `assumeNonRoot` vouches for an image that is seen to be root, or to have a named user.
    #[serde(skip)]
    pub has_false_assumption: bool,
    /// By the container's name and its image.
    #[serde(skip)]
    pub undeclared: BTreeMap<(String, Image), Undeclared>,
    #[serde(skip)]
    pub specimens: Vec<Specimen>,
    /// The resources of which podmend gives a request, with the container.
    #[serde(skip)]
    pub injected_requests: Vec<(String, String)>,
    #[serde(skip)]
    stale: Vec<String>,
}

/// What a pod is judged in.
pub struct Setting<'a> {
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
            verdict: Verdict::Passes,
            findings: Vec::new(),
            notes: Vec::new(),
            changes: Vec::new(),
            depends_on_podmend: false,
            pods: 0,
            pods_needing_restart: 0,
            file: None,
            failing_pods: 0,
            has_false_assumption: false,
            undeclared: BTreeMap::new(),
            specimens: Vec::new(),
            injected_requests: Vec::new(),
            stale: Vec::new(),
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
        static PLACEHOLDERS: LazyLock<Baseline> = LazyLock::new(Baseline::built_in);
        let mut on_placeholders = Vec::new();
        for change in plan.changes.iter().chain(&plan.kept.0) {
            let (Some(resource), Some((list, name))) = (change.field.key.request(), &change.field.container) else {
                continue;
            };
            let is_running = *list == List::Regular
                || plan.pod.find(name).and_then(|place| plan.pod.container(place)).is_some_and(|c| c.is_sidecar());
            let is_placeholder =
                |s: &baseline::Setting| s.key == change.field.key && Some(&s.value) == change.value.as_ref();
            if is_running {
                add(&mut self.injected_requests, (resource.to_owned(), name.clone()));
            }
            if is_running
                && change.origin == Origin::Defaults
                && PLACEHOLDERS.defaults.container.iter().any(is_placeholder)
            {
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

    /// Takes in a next pod, with its plan as if the level were enforced. Returns whether it passes by itself.
    fn take_next(
        &mut self,
        authored: &Pod,
        plan: &Plan,
        live: Option<(&LivePod, &Pod)>,
        setting: &Setting<'_>,
    ) -> bool {
        let cx = &setting.cx;
        let passes_alone =
            standards::check(authored, cx.level, cx.version).is_empty() && !authored.containers().any(|(_, c)| c.lost);
        self.depends_on_podmend |= !passes_alone && !plan.is_blocked();
        for (place, container) in plan.pod.containers().filter(|_| cx.level == Level::Restricted && !plan.skipped) {
            let assumed = plan
                .changes
                .iter()
                .any(|c| c.assumed && c.field.container_name().is_none_or(|name| name == container.name));
            let is_ephemeral = matches!(place, Place::Container(List::Ephemeral, _));
            if container.lost
                || is_ephemeral
                || plan.pod.uid(place).is_some()
                || plan.pod.runs_as_non_root(place) && !assumed
            {
                continue;
            }
            let unvouched = plan.unvouched.contains(&container.name);
            let field = plan.pod.path(place, "securityContext.runAsUser");
            let key = (container.name.clone(), image_of(authored, &container.image, setting.nodes));
            let entry = self.undeclared.entry(key).or_insert(Undeclared {
                field,
                unvouched,
                assumed: assumed && !unvouched,
                reported: None,
                reported_group: None,
                proven: false,
            });
            if let Some((live, pod)) = live
                && let Some(place) = pod.find(&container.name).filter(|place| pod.uid(*place).is_none())
            {
                if let Some(user) = live.reported_user(&container.name) {
                    (entry.reported, entry.reported_group) = (Some(user.uid), Some(user.gid));
                }
                entry.proven |= pod.runs_as_non_root(place) && live.has_started(&container.name);
            }
        }
        let is_known = |known: &Specimen| {
            known.pod.spec.containers == authored.spec.containers
                && known.pod.spec.init_containers == authored.spec.init_containers
        };
        if self.specimens.len() < MOST_SPECIMENS && !self.specimens.iter().any(is_known) {
            if self.specimens.is_empty() {
                self.changes = plan.changes.iter().map(ToString::to_string).collect();
            }
            plan.cautions.iter().cloned().chain(baseline::slips(authored)).for_each(|note| self.note(note));
            self.note_sizes(plan);
            self.specimens.push(Specimen { pod: authored.clone(), fragments: cx.fragments.to_vec() });
        }
        if plan.is_silent() {
            self.note(format!(
                "podmend {} it, which Pod Security does not",
                if plan.skipped { "skips" } else { "is told to ignore" }
            ));
        }
        passes_alone
    }

    /// Takes in what a template, a file or a dry run gives. Live pods must come first.
    pub fn add_next(&mut self, pod: &Pod, setting: &Setting<'_>) {
        let plan = mend::plan(pod, setting.baseline, &setting.cx.as_enforced());
        let passes_alone = self.take_next(pod, &plan, None, setting);
        plan.findings
            .iter()
            .filter(|f| f.kind != Kind::Withheld)
            .cloned()
            .chain(missing_volumes(&plan.pod))
            .for_each(|f| self.find(f));
        let mut is_mended_now = setting.mends;
        if !setting.cx.enforced && !plan.is_blocked() && setting.cx.level == Level::Restricted {
            for finding in mend::plan(pod, setting.baseline, &setting.cx).of_kind(Kind::Withheld) {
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
    }

    /// Takes in a live pod, and the pod that its owner would submit again.
    pub fn add_live(&mut self, live: &LivePod, setting: &Setting<'_>) {
        let cx = &setting.cx;
        let now = Assessment::new(live, setting.baseline, cx);
        let differs = cx.as_enforced().enforced != cx.enforced
            && now.next.of_kind(Kind::Withheld).next().is_some()
            && !now.next.is_blocked();
        let later = differs.then(|| Assessment::new(live, setting.baseline, &cx.as_enforced()));
        let enforced = later.as_ref().unwrap_or(&now);

        self.pods += 1;
        let passes_alone = self.take_next(&enforced.authored, &enforced.next, Some((live, &now.pod)), setting);
        let counts = |finding: &&Finding| finding.kind != Kind::Withheld || differs;
        now.findings.iter().chain(&now.next.findings).filter(counts).for_each(|finding| self.find(finding.clone()));
        let has_template = now.pod.owner().is_some_and(|owner| WorkloadKind::of(owner).is_some());
        for (place, _) in now.next.pod.containers().filter(|(_, container)| container.lost && !has_template) {
            self.verdict = self.verdict.max(Verdict::AtRisk);
            self.find(Finding::new(
                Kind::Risk,
                now.next.pod.field(place, &Key::default()),
                "no rule removes it any more, so it would come back, and only its operator knows what it holds",
                "keep the rule, or turn the container off in the operator and replace the pod",
            ));
        }
        let fails = enforced.verdict != Verdict::Passes;
        self.failing_pods += usize::from(fails);
        if fails || !passes_alone && (!setting.mends || differs) {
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
        let matters = move |known: &Undeclared| known.unvouched || known.assumed || for_suggestions;
        self.undeclared
            .iter()
            .filter(move |(_, known)| matters(known) && (known.reported.is_none() || known.assumed) && !known.proven)
            .map(|((_, image), _)| image)
    }

    /// Settles the verdict, now that the images' users are known.
    pub fn conclude(&mut self, users: &HashMap<Image, User>, baseline: &Baseline) {
        let mut risks = Vec::new();
        for ((name, image), known) in self.undeclared.clone() {
            let Some((message, remedy)) = known.risk(&image, users.get(&image)) else { continue };
            let is_certain =
                known.reported == Some(0) || matches!(users.get(&image), Some(User::Root | User::Name { .. }));
            if known.unvouched && self.verdict != Verdict::Blocked {
                risks.push(Finding::new(Kind::Risk, &known.field, message, remedy).caused_by(Some(&name)));
            } else if known.assumed && is_certain {
                self.has_false_assumption = true;
                self.note(format!("assumeNonRoot is wrong for {}, which {message}", text::name(&name)));
            }
        }
        if let Some(specimen) = self.specimens.first().filter(|_| !risks.is_empty()) {
            mend::advise(&mut risks, &specimen.pod, baseline, &self.namespace);
            self.verdict = self.verdict.max(Verdict::AtRisk);
        }
        risks.into_iter().for_each(|risk| self.find(risk));
        self.findings.sort_by_key(|finding| (finding.kind != Kind::Blocker, finding.kind != Kind::Risk));
        if self.pods_needing_restart > 0 {
            let more =
                self.stale.len().checked_sub(4).map_or_else(String::new, |more| format!(", and {} more", more + 1));
            let fields = self.stale.iter().take(3).cloned().collect::<Vec<_>>().join(", ");
            self.note(format!(
                "a restart would change {} of {}: {fields}{more}",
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
