//! An obstacle as a reason, and a next step as a command.

use std::fmt;

use crate::check::advice::{NextStep, Obstacle};
use crate::check::observed::ManualStep;
use crate::pod::{names, text};
use crate::standards::Level;

/// The file that a first suggestion goes to.
const DRAFT: &str = "baseline.yaml";

/// Names for a suggested baseline, the best first.
pub fn file_names() -> impl Iterator<Item = String> {
    std::iter::once(DRAFT.to_owned()).chain((2..).map(|number| format!("baseline-{number}.yaml")))
}

/// How `check` was called, for the commands that it tells the user to run next.
pub struct Invocation {
    pub program: &'static str,
    pub level: Level,
    /// The namespace that podmend is installed in, or would be.
    pub own_namespace: String,
    /// The file that the baseline came from.
    pub file: Option<String>,
    /// The first of [`file_names`] that does not exist, since `--write` would replace one that does.
    pub new_file: String,
    /// Whether the report has only one line for each namespace, and no remedies.
    pub is_summary: bool,
    /// Whether this run suggests a baseline.
    pub has_suggested: bool,
    /// Whether that baseline has no active rule or preset that the one before lacked.
    pub has_found_nothing: bool,
    /// Whether this run inspects containers and tries copies.
    pub has_tried: bool,
    /// The file that it writes that baseline to.
    pub written: Option<String>,
}

impl fmt::Display for Obstacle {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let workloads_are =
            |count: &usize| format!("{} {}", text::count(*count, "workload"), if *count == 1 { "is" } else { "are" });
        let text = match self {
            Self::Unreadable { resources } => &format!("could not read {}", resources.join(", ")),
            Self::Blocked(count) => &format!("{} blocked", workloads_are(count)),
            Self::NotStarting(count) => &format!("{} not starting since being mended", workloads_are(count)),
            Self::Held { workload } => {
                &format!("{} is held, so its new pods are not mended", text::excerpt(workload, 300))
            }
            Self::AtRisk(count) => &format!("{} at risk of not starting", workloads_are(count)),
            Self::NotRunning(count) => &format!("{} mended and not running", workloads_are(count)),
            Self::OverQuota => "the injected requests or limits would exceed a ResourceQuota",
            Self::Withheld(count) => {
                &format!("{} not fully mended until a rule says that the containers are not root", workloads_are(count))
            }
            Self::PodmendAbsent => "pods need podmend, which is not installed",
            Self::PodmendDown => "pods need podmend, which is not running",
            Self::PodmendUnseen => {
                "pods need podmend, and its webhooks or its Lease could not be read to see that it is running"
            }
            Self::PodmendReloading => "podmend has not yet loaded the edited baseline file from its ConfigMap",
            Self::OtherExportedBaseline => {
                "pods need podmend, but its MutatingAdmissionPolicy was exported from a different baseline file"
            }
            Self::OtherInstalledBaseline => {
                "pods need podmend, but the installed podmend may not be using this baseline file"
            }
            Self::NotOptedIn => "podmend does not mend it yet",
            Self::FailingPods(count) => {
                &format!("{} would violate that level until replaced", text::count(*count, "running pod"))
            }
            Self::UnjudgedResources(count) => {
                &format!("the pods of {} could not be judged", text::count(*count, "resource"))
            }
        };
        f.write_str(text)
    }
}

impl Invocation {
    fn follow_remedies(&self, namespace: &str) -> String {
        match self.is_summary {
            true => format!("follow the remedies of {} check -n {namespace}", self.program),
            false => "follow the remedies above".to_owned(),
        }
    }

    /// The next step towards a baseline that unblocks a namespace.
    fn towards_baseline(&self, namespace: &str, flags: &str) -> String {
        let check = format!("{} check -n {namespace}", self.program);
        let remedies = self.follow_remedies(namespace);
        let can_find_more = !flags.is_empty() && !self.has_tried;
        let written = self.written.as_deref().map(text::shell_word);
        match (&written, self.has_found_nothing) {
            (_, true) if !can_find_more => {
                let file = written.unwrap_or("the suggested file".into());
                return format!("{remedies}, or decide on the rules that are commented out in {file}");
            }
            (Some(written), false) => return format!("review {written}, then run {check} --config {written}"),
            (None, false) if self.has_suggested => {
                return format!("save and review the suggested file, then run {check} --config FILE");
            }
            _ => {}
        }
        match self.written.as_ref().or(self.file.as_ref()) {
            Some(file) => {
                let is_yaml = file.ends_with(".yaml") || file.ends_with(".yml");
                let target = text::shell_word(if is_yaml { file } else { &self.new_file });
                let file = text::shell_word(file);
                format!("{remedies}, or {check} --config {file} --suggest{flags} --write {target}")
            }
            None if self.new_file != DRAFT => format!("{check} --config {DRAFT}"),
            None => format!("{check} --suggest{flags} --write {DRAFT}"),
        }
    }

    /// A flag that ends in the baseline file's name, if there is such a file.
    fn flag_for_file(&self, start: &str) -> String {
        self.file.as_ref().map(|file| format!(" {start}{}", text::shell_word(file))).unwrap_or_default()
    }

    /// The command for a step in a namespace, or else what to do in words.
    pub fn describe(&self, step: &NextStep, namespace: &str) -> String {
        let Self { program, level, own_namespace, .. } = self;
        // Without --reset-then-reuse-values, Helm would reset every other value of an installation.
        let upgrade = format!(
            "helm upgrade --install podmend deploy/chart -n {own_namespace} --reset-then-reuse-values{}",
            self.flag_for_file("--set-file baseline=")
        );
        match step {
            NextStep::ListPermissions => format!("kubectl auth can-i --list -n {namespace}"),
            NextStep::Suggest { with_trial: false } => self.towards_baseline(namespace, ""),
            NextStep::Suggest { with_trial: true } => self.towards_baseline(namespace, " --inspect --trial"),
            NextStep::FollowRemedies => self.follow_remedies(namespace),
            NextStep::ChangeHolds { from, to } => from.command(to, namespace),
            NextStep::CorrectBaselineAndRollOut => {
                format!("correct the baseline file, then run {program} rollout -n {namespace}")
            }
            NextStep::ListPods => format!("kubectl get pods -n {namespace}"),
            NextStep::RaiseQuota => {
                format!(
                    "raise the quota, or set smaller amounts in a rule; kubectl describe resourcequota -n {namespace}"
                )
            }
            NextStep::Install => format!("kubectl apply -f deploy/namespace.yaml && {upgrade}"),
            NextStep::ListPodmendsPods => format!("kubectl get pods -n {own_namespace}"),
            NextStep::ReadInstallation => {
                format!("kubectl get mutatingwebhookconfiguration/podmend lease/podmend -n {own_namespace}")
            }
            NextStep::WaitForReload => {
                "wait for the kubelet to update podmend's copy, which can take two minutes".to_owned()
            }
            NextStep::Export => format!("{program} export{} | kubectl apply -f -", self.flag_for_file("--config ")),
            NextStep::Upgrade => upgrade,
            NextStep::OptIn => format!("kubectl label --overwrite ns {namespace} {}=mend", names::MODE),
            NextStep::RollOut => format!("{program} rollout -n {namespace}"),
            NextStep::ByHand(ManualStep::NotEvictable { pod, reason }) => reason.remedy(&format!("the pod {pod}")),
            NextStep::ByHand(ManualStep::RestartWorkload { pod }) => format!(
                "restart the workload of the pod {pod} so that the pod stops before the next one starts, as `kubectl \
                 rollout restart` does under the strategy Recreate"
            ),
            NextStep::ByHand(ManualStep::DeletePod { pod }) => format!("kubectl delete pod {pod} -n {namespace}"),
            NextStep::ByHand(ManualStep::Handover { command }) => command.clone(),
            NextStep::CreatePods => format!(
                "have each of them create its pods, and see in `kubectl events -n {namespace}` that podmend reports \
                 none as Unreconciled"
            ),
            NextStep::Enforce => format!("kubectl label --overwrite ns {namespace} {}={level}", names::ENFORCE),
        }
    }
}
