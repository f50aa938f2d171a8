//! Whether it is safe to enforce, and what to run next. No I/O happens here.

use std::collections::BTreeMap;

use serde::Serialize;

use super::outage::{Cover, Outage};
use super::row::Row;
use super::{Audit, Gap};
use crate::assess::Verdict;
use crate::assess::namespace::Policy;
use crate::pod::{names, text};
use crate::standards::Level;
use crate::workload::manifest::NotJudged;

/// The file that a first suggestion goes to.
const DRAFT: &str = "baseline.yaml";

/// Names for a suggested baseline, the best first.
pub fn file_names() -> impl Iterator<Item = String> {
    std::iter::once(DRAFT.to_owned()).chain((2..).map(|number| format!("baseline-{number}.yaml")))
}

/// Whether podmend's webhooks are there.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum Presence {
    Installed,
    /// They are not, and the policy that `podmend export` prints is.
    Exported,
    Absent,
    /// The user may not look.
    Unknown,
}

/// podmend's installation in a cluster.
pub struct Installation {
    pub presence: Presence,
    /// `None` if the user cannot see that.
    pub is_running: Option<bool>,
    /// Whether the baseline that was judged is the one in force.
    pub is_in_force: bool,
    /// Whether podmend's ConfigMap holds a valid baseline that is not yet in force.
    pub is_reloading: bool,
    pub namespace: String,
    pub cover: Cover,
}

/// How `check` was called, for the commands that it tells the user to run next.
pub struct Invocation<'a> {
    pub program: &'a str,
    pub level: Level,
    /// The file that the baseline came from.
    pub file: Option<&'a str>,
    /// The first of [`file_names`] that does not exist, since `--write` would replace one that does.
    pub new_file: &'a str,
    /// Whether this run prints a suggested baseline.
    pub has_suggested: bool,
    /// The file that it writes that baseline to.
    pub written: Option<&'a str>,
}

/// The conclusion for one namespace.
#[derive(Debug, Serialize)]
#[serde(rename_all = "camelCase")]
pub struct Advice {
    pub name: String,
    pub safe_to_enforce: bool,
    pub enforced: bool,
    /// Why it is not safe.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub reason: Option<String>,
    pub next: Option<String>,
    /// The command that holds the at-risk workloads, if any is still to be held.
    #[serde(skip)]
    pub hold: Option<String>,
    #[serde(flatten)]
    pub outage: Outage,
}

/// Why it is not safe to enforce, and what to do about that.
type Obstacle = (String, String);

/// One namespace, as the audit found it.
struct Namespace<'a> {
    name: &'a str,
    policy: Policy,
    rows: Vec<&'a Row>,
    gaps: Vec<&'a Gap>,
    not_judged: Vec<&'a NotJudged>,
    /// Whether a ResourceQuota would refuse mended pods.
    is_over_quota: bool,
}

impl Invocation<'_> {
    /// The next step towards a baseline that unblocks a namespace.
    fn towards_baseline(&self, namespace: &str, flags: &str) -> String {
        let check = format!("{} check -n {namespace}", self.program);
        if let Some(written) = self.written.map(text::shell_word) {
            return format!("review {written}, then run {check} --config {written}");
        }
        match self.file {
            _ if self.has_suggested => format!("save and review the suggested file, then run {check} --config FILE"),
            Some(file) => {
                let is_yaml = file.ends_with(".yaml") || file.ends_with(".yml");
                let target = text::shell_word(if is_yaml { file } else { self.new_file });
                let file = text::shell_word(file);
                format!("follow the remedies above, or {check} --config {file} --suggest{flags} --write {target}")
            }
            None if self.new_file != DRAFT => format!("{check} --config {DRAFT}"),
            None => format!("{check} --suggest{flags} --write {DRAFT}"),
        }
    }

    fn install_command(&self, namespace: &str) -> String {
        let baseline = self.file.map(|file| format!(" --set-file baseline={}", text::shell_word(file)));
        // Without --reset-then-reuse-values, Helm would reset every other value of an installation.
        format!(
            "helm upgrade --install podmend deploy/chart -n {namespace} --reset-then-reuse-values{}",
            baseline.unwrap_or_default()
        )
    }
}

impl Namespace<'_> {
    /// Such as `2 workloads are`, if any row passes the test.
    fn workloads_that(&self, test: impl Fn(&Row) -> bool) -> Option<String> {
        let count = self.rows.iter().filter(|row| test(row)).count();
        (count > 0).then(|| format!("{} {}", text::count(count, "workload"), if count == 1 { "is" } else { "are" }))
    }

    fn is_held(&self, row: &Row) -> bool {
        self.policy.holds.0.contains_key(&row.hold_name())
    }

    /// The command that keeps a drain from mending the at-risk workloads.
    ///
    /// A hold is of no use to a bare pod, to one that has been mended already, or where the unmended pod is refused.
    fn hold_command(&self) -> Option<String> {
        let needs_hold = |row: &&&Row| {
            let is_refused_unmended = self.policy.enforced || row.needs_blanket_request;
            row.verdict == Verdict::AtRisk && row.kind != "Pod" && !row.has_start_failure && !is_refused_unmended
        };
        self.policy.holds.command_to_add(self.rows.iter().filter(needs_hold).map(|row| row.hold_name()), self.name)
    }

    /// What has to be put right before anything else.
    fn obstacle_in_workloads(&self, invocation: &Invocation<'_>) -> Option<Obstacle> {
        let name = self.name;
        if !self.gaps.is_empty() {
            let unread: Vec<&str> = self.gaps.iter().map(|gap| gap.resource.as_str()).collect();
            return Some((
                format!("could not read {}", unread.join(", ")),
                format!("kubectl auth can-i --list -n {name}"),
            ));
        }
        if let Some(workloads) = self.workloads_that(|row| row.verdict == Verdict::Blocked) {
            return Some((format!("{workloads} blocked"), invocation.towards_baseline(name, "")));
        }
        let workloads = self.workloads_that(|row| row.has_start_failure)?;
        Some((format!("{workloads} not starting since being mended"), "follow the remedies above".to_owned()))
    }

    /// The at-risk workloads. Once podmend is ready, the others can go ahead while those are held.
    fn obstacle_in_risks(&self, podmend: &Installation, invocation: &Invocation<'_>) -> Option<Obstacle> {
        let name = self.name;
        let workloads = self.workloads_that(|row| row.verdict == Verdict::AtRisk)?;
        let has_others = self.rows.iter().any(|row| row.verdict == Verdict::Mendable && !self.is_held(row));
        let is_ready = podmend.is_running == Some(true) && podmend.is_in_force && !podmend.is_reloading;
        let next = if is_ready && has_others && !self.policy.mends() && !self.is_over_quota {
            self.hold_command().unwrap_or_else(|| self.opt_in_command())
        } else {
            invocation.towards_baseline(name, " --inspect --trial")
        };
        Some((format!("{workloads} at risk of not starting"), next))
    }

    fn opt_in_command(&self) -> String {
        format!("kubectl label --overwrite ns {} {}=mend", self.name, names::MODE)
    }

    /// A hold, unless it is a person's that still protects an at-risk workload.
    fn obstacle_in_holds(&self, program: &str) -> Option<Obstacle> {
        let holds = &self.policy.holds;
        let is_at_risk =
            |name: &str| self.rows.iter().any(|row| row.verdict == Verdict::AtRisk && row.hold_name() == name);
        let (name, hold) = holds.0.iter().find(|(name, hold)| hold.is_from_rollout() || !is_at_risk(name))?;
        let next = match hold.is_from_rollout() {
            true => format!("correct the baseline file, then run {program} rollout -n {}", self.name),
            false => holds.command_to_lift(name, self.name),
        };
        Some((format!("{} is held, so its new pods are not mended", text::excerpt(name, 300)), next))
    }

    /// A hold is lifted only once the baseline that was judged is in force, or the earlier one would mend its pods.
    fn obstacle_in_lifting(&self, podmend: &Installation, invocation: &Invocation<'_>) -> Option<Obstacle> {
        let hold = self.obstacle_in_holds(invocation.program)?;
        let is_in_force = podmend.is_in_force && !podmend.is_reloading;
        if is_in_force { Some(hold) } else { self.obstacle_in_installation(podmend, invocation).or(Some(hold)) }
    }

    /// What else would stand in the way even with podmend installed and every pod replaced.
    fn obstacle_in_mending(&self, invocation: &Invocation<'_>) -> Option<Obstacle> {
        let name = self.name;
        if let Some(workloads) = self.workloads_that(|row| row.has_stuck_container) {
            return Some((format!("{workloads} mended and not running"), format!("kubectl get pods -n {name}")));
        }
        if self.is_over_quota {
            let next =
                format!("raise the quota, or set smaller amounts in a rule; kubectl describe resourcequota -n {name}");
            return Some(("the injected requests or limits would exceed a ResourceQuota".to_owned(), next));
        }
        let workloads = self.workloads_that(Row::withholds)?;
        let reason = format!("{workloads} not fully mended until a rule says that the containers are not root");
        Some((reason, invocation.towards_baseline(name, "")))
    }

    /// What keeps podmend from mending the new pods that need it.
    fn obstacle_in_installation(&self, podmend: &Installation, invocation: &Invocation<'_>) -> Option<Obstacle> {
        if !self.rows.iter().any(|row| row.depends_on_podmend || row.failing_pods > 0) {
            return None;
        }
        let (own_namespace, install) = (&podmend.namespace, invocation.install_command(&podmend.namespace));
        let (reason, next) = if podmend.presence == Presence::Absent {
            (
                "pods need podmend, which is not installed",
                format!("kubectl apply -f deploy/namespace.yaml && {install}"),
            )
        } else if podmend.is_running == Some(false) {
            ("pods need podmend, which is not running", format!("kubectl get pods -n {own_namespace}"))
        } else if podmend.is_running.is_none() {
            (
                "pods need podmend, and its webhooks or its Lease could not be read to see that it is running",
                format!("kubectl get mutatingwebhookconfiguration/podmend lease/podmend -n {own_namespace}"),
            )
        } else if podmend.is_reloading {
            (
                "podmend has not yet loaded the edited baseline file from its ConfigMap",
                "wait for the kubelet to update podmend's copy, which can take two minutes".to_owned(),
            )
        } else if !podmend.is_in_force && podmend.presence == Presence::Exported {
            let config =
                invocation.file.map(|file| format!(" --config {}", text::shell_word(file))).unwrap_or_default();
            (
                "pods need podmend, but its MutatingAdmissionPolicy was exported from a different baseline file",
                format!("{} export{config} | kubectl apply -f -", invocation.program),
            )
        } else if !podmend.is_in_force {
            ("pods need podmend, but the installed podmend may not be using this baseline file", install)
        } else if !self.policy.mends() {
            ("podmend does not mend it yet", self.opt_in_command())
        } else {
            return None;
        };
        Some((reason.to_owned(), next))
    }

    /// The running pods that do not meet the level.
    fn obstacle_in_pods(&self, program: &str) -> Option<Obstacle> {
        let failing = Some(self.rows.iter().map(|row| row.failing_pods).sum()).filter(|count| *count > 0)?;
        let needs_rollout = self.rows.iter().any(|row| row.needs_rollout);
        let by_hand = self.rows.iter().find_map(|row| row.manual_step.clone()).filter(|_| !needs_rollout);
        Some((
            format!("{} would violate that level until replaced", text::count(failing, "running pod")),
            by_hand.unwrap_or_else(|| format!("{program} rollout -n {}", self.name)),
        ))
    }

    /// The resources that will make pods which nothing shows yet.
    fn obstacle_in_unseen_pods(&self) -> Option<Obstacle> {
        let resources = Some(self.not_judged.len()).filter(|count| *count > 0)?;
        Some((
            format!("the pods of {} could not be judged", text::count(resources, "resource")),
            format!(
                "have each of them create its pods, and see in `kubectl events -n {}` that podmend reports none as Unreconciled",
                self.name
            ),
        ))
    }

    fn advice(&self, podmend: &Installation, invocation: &Invocation<'_>) -> Advice {
        let obstacle = self
            .obstacle_in_workloads(invocation)
            .or_else(|| self.obstacle_in_lifting(podmend, invocation))
            .or_else(|| self.obstacle_in_risks(podmend, invocation))
            .or_else(|| self.obstacle_in_mending(invocation))
            .or_else(|| self.obstacle_in_installation(podmend, invocation))
            .or_else(|| self.obstacle_in_pods(invocation.program))
            .or_else(|| self.obstacle_in_unseen_pods());
        let (reason, next) = obstacle.unzip();
        let enforce = (!self.policy.enforced)
            .then(|| format!("kubectl label --overwrite ns {} {}={}", self.name, names::ENFORCE, invocation.level));
        Advice {
            name: self.name.to_owned(),
            safe_to_enforce: reason.is_none(),
            enforced: self.policy.enforced,
            reason,
            next: next.or(enforce),
            hold: self.hold_command(),
            outage: Outage::of(&self.rows, self.policy.mends(), podmend.cover),
        }
    }
}

/// The advice for each namespace of an audit, in the order of their names.
pub fn for_namespaces(audit: &Audit, podmend: &Installation, invocation: &Invocation<'_>) -> Vec<Advice> {
    let mut by_namespace: BTreeMap<&str, Vec<&Row>> =
        audit.state.namespaces.keys().map(|name| (name.as_str(), Vec::new())).collect();
    audit.rows.iter().for_each(|row| by_namespace.entry(&row.namespace).or_default().push(row));
    let namespaces = by_namespace.into_iter().map(|(name, rows)| Namespace {
        name,
        policy: audit.state.namespaces.get(name).cloned().unwrap_or_default(),
        rows,
        gaps: audit.gaps.iter().filter(|gap| gap.namespace == name).collect(),
        not_judged: audit.not_judged.iter().filter(|resource| resource.namespace == name).collect(),
        is_over_quota: audit.over_quota.contains(name),
    });
    namespaces.map(|namespace| namespace.advice(podmend, invocation)).collect()
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::assess::hold::Holds;
    use crate::assess::namespace::Mode;
    use crate::pod::Owner;
    use crate::standards::{Finding, Kind};

    /// The advice for a namespace whose one workload depends on a running podmend, after a change to that.
    fn advice(change: impl FnOnce(&mut Audit, &mut Installation)) -> Advice {
        let (mut audit, mut row) = (Audit::default(), Row::default());
        (row.namespace, row.depends_on_podmend) = ("db".to_owned(), true);
        audit.rows.push(row);
        audit.state.namespaces.insert("db".to_owned(), Policy { mode: Some(Mode::Mend), ..Policy::default() });
        let mut podmend = Installation {
            presence: Presence::Installed,
            is_running: Some(true),
            is_in_force: true,
            is_reloading: false,
            cover: Cover::Policy,
            namespace: "podmend-system".to_owned(),
        };
        change(&mut audit, &mut podmend);
        let invocation = Invocation {
            program: "podmend",
            level: Level::Restricted,
            file: None,
            new_file: DRAFT,
            has_suggested: false,
            written: None,
        };
        for_namespaces(&audit, &podmend, &invocation).remove(0)
    }

    #[test]
    fn with_no_obstacle_it_is_safe_and_the_next_step_is_the_label() {
        let advice = advice(|_, _| {});
        assert!(advice.safe_to_enforce);
        assert_eq!(
            advice.next.unwrap(),
            "kubectl label --overwrite ns db pod-security.kubernetes.io/enforce=restricted"
        );
    }

    #[test]
    fn each_obstacle_alone_makes_it_unsafe_and_is_named_with_its_next_step() {
        type Change = fn(&mut Audit, &mut Installation);
        let cases: [(Change, &str, &str); 17] = [
            (
                |a, _| a.not_judged.push(NotJudged::new(&serde_json::json!({}), "db", None, String::new())),
                "1 resource could not be judged",
                "kubectl events",
            ),
            (|a, _| a.gaps.extend([Gap { namespace: "db".into(), resource: "pods".into() }]), "read pods", "can-i"),
            (|a, _| a.rows[0].verdict = Verdict::Blocked, "1 workload is blocked", "--suggest --write baseline.yaml"),
            (|a, _| a.rows[0].verdict = Verdict::AtRisk, "at risk", "--suggest"),
            (|a, _| a.rows[0].has_start_failure = true, "not starting", "remedies"),
            (|a, _| a.rows[0].has_stuck_container = true, "not running", "kubectl get pods -n db"),
            (
                |a, _| {
                    a.state
                        .namespaces
                        .values_mut()
                        .for_each(|p| p.holds.0.extend([("Job/a".into(), Default::default())]))
                },
                "Job/a is held",
                "podmend.io/hold",
            ),
            (|a, _| a.over_quota.extend(["db".into()]), "ResourceQuota", "raise the quota"),
            (|a, _| a.rows[0].find(Finding::new(Kind::Withheld, "f", "m", "r")), "not fully mended", "--suggest"),
            (|_, p| p.presence = Presence::Absent, "not installed", "helm upgrade --install"),
            (|_, p| p.is_running = Some(false), "is not running", "kubectl get pods -n podmend-system"),
            (|_, p| p.is_running = None, "could not be read", "lease/podmend"),
            (|_, p| p.is_reloading = true, "not yet loaded", "wait"),
            (|_, p| p.is_in_force = false, "may not be using", "helm upgrade"),
            (|a, _| a.state.namespaces.clear(), "does not mend it yet", "podmend.io/mode=mend"),
            (|a, _| a.rows[0].failing_pods = 2, "2 running pods would violate", "podmend rollout -n db"),
            (
                |a, _| (a.rows[0].failing_pods, a.rows[0].manual_step) = (1, Some("by hand".into())),
                "1 running",
                "by hand",
            ),
        ];
        for (change, reason, next) in cases {
            let advice = advice(change);
            assert!(!advice.safe_to_enforce, "{reason}");
            assert!(advice.reason.as_ref().unwrap().contains(reason), "{advice:?}");
            assert!(advice.next.as_ref().unwrap().contains(next), "{advice:?}");
        }
    }

    #[test]
    fn an_at_risk_workload_is_held_before_the_namespace_opts_in_and_released_once_it_is_fixed() {
        let next = |verdict, held: &[&str], is_in_force| {
            let advice = advice(|audit, podmend| {
                audit.rows[0].verdict = Verdict::Mendable;
                let mut web =
                    Row::new("db", &Owner { kind: "Deployment".into(), name: "web".into(), ..Owner::default() });
                web.verdict = verdict;
                audit.rows.push(web);
                let holds = Holds(held.iter().map(|name| (name.to_string(), Default::default())).collect());
                audit.state.namespaces.insert("db".to_owned(), Policy { holds, ..Policy::default() });
                podmend.is_in_force = is_in_force;
            });
            advice.next.unwrap()
        };
        const HELD: &[&str] = &["Deployment/web"];
        assert_eq!(
            next(Verdict::AtRisk, &[], true),
            "kubectl annotate --overwrite ns db 'podmend.io/hold=Deployment/web'"
        );
        assert_eq!(next(Verdict::AtRisk, HELD, true), "kubectl label --overwrite ns db podmend.io/mode=mend");
        assert!(next(Verdict::Mendable, HELD, false).starts_with("helm upgrade"));
        assert_eq!(next(Verdict::Mendable, HELD, true), "kubectl annotate --overwrite ns db podmend.io/hold-");
    }

    #[test]
    fn podmend_need_not_be_installed_where_no_pod_needs_it() {
        let advice =
            advice(|audit, podmend| (audit.rows[0].depends_on_podmend, podmend.presence) = (false, Presence::Absent));
        assert!(advice.safe_to_enforce);
    }
}
