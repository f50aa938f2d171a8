//! Whether it is safe to enforce in a namespace, and what to do next.

use std::collections::{BTreeMap, BTreeSet};

use super::levels::Levels;
use super::observed::ManualStep;
use super::outage::Outage;
use super::{Report, WorkloadReport};
use crate::baseline::presets::{self, Handover, Member};
use crate::cluster::installation::{Fallback, Presence};
use crate::live::Verdict;
use crate::namespace::hold::Holds;
use crate::namespace::labels::Policy;
use crate::standards::Level;

/// podmend's installation in a cluster.
pub struct Installation {
    pub presence: Presence,
    /// `None` if the user cannot see that.
    pub is_running: Option<bool>,
    /// Whether the baseline that was judged is the one in force.
    pub is_in_force: bool,
    /// Whether podmend's ConfigMap holds a valid baseline that is not yet in force.
    pub is_reloading: bool,
    pub fallback: Fallback,
}

/// Why it is not safe to enforce. A number counts workloads, unless the name says otherwise.
#[derive(Debug, Clone, PartialEq, Eq)]
pub enum Obstacle {
    Unreadable { resources: Vec<String> },
    Blocked(usize),
    NotStarting(usize),
    Held { workload: String },
    AtRisk(usize),
    NotRunning(usize),
    OverQuota,
    Withheld(usize),
    PodmendAbsent,
    PodmendDown,
    PodmendUnseen,
    PodmendReloading,
    OtherExportedBaseline,
    OtherInstalledBaseline,
    NotOptedIn,
    FailingPods(usize),
    UnjudgedResources(usize),
}

#[derive(Debug, Clone, PartialEq, Eq)]
pub enum NextStep {
    ListPermissions,
    Suggest { with_trial: bool },
    FollowRemedies,
    ChangeHolds { from: Holds, to: Holds },
    CorrectBaselineAndRollOut,
    ListPods,
    RaiseQuota,
    Install,
    ListPodmendsPods,
    ReadInstallation,
    WaitForReload,
    Export,
    Upgrade,
    OptIn,
    RollOut,
    ByHand(ManualStep),
    CreatePods,
    Enforce,
}

/// The conclusion for one namespace.
#[derive(Debug)]
pub struct Advice {
    pub name: String,
    /// The level that it enforces.
    pub enforced: Option<Level>,
    pub levels: Levels,
    /// The strictest level that it could enforce today, if that is more than it does.
    pub safe_to_raise_to: Option<Level>,
    /// Whether any of its pods gets more than a blanket request from podmend. `None` if podmend does not mend it.
    pub needs_podmend: Option<bool>,
    /// `None` if it is safe to enforce.
    pub obstacle: Option<Obstacle>,
    pub next: Option<NextStep>,
    /// The step that holds the at-risk workloads, if any is still to be held.
    pub hold: Option<NextStep>,
    pub outage: Outage,
    /// The kinds of the operators' resources whose pods on demand have not been judged.
    pub unseen_operators: BTreeSet<String>,
}

impl Advice {
    /// Whether it enforces `restricted`.
    pub fn is_enforced(&self) -> bool {
        self.enforced == Some(Level::Restricted)
    }
}

/// One namespace, as the check found it.
struct Namespace<'a> {
    name: &'a str,
    policy: Policy,
    workloads: Vec<&'a WorkloadReport>,
    report: &'a Report,
    podmend: &'a Installation,
}

impl Namespace<'_> {
    /// How many workloads pass the test, if any does.
    fn count(&self, test: impl Fn(&WorkloadReport) -> bool) -> Option<usize> {
        Some(self.workloads.iter().filter(|workload| test(workload)).count()).filter(|count| *count > 0)
    }

    /// The step that keeps a drain from mending the at-risk workloads.
    ///
    /// A hold is of no use to a bare pod, to one that has been mended already, or where the unmended pod is refused.
    fn hold(&self) -> Option<NextStep> {
        let mut holds = self.policy.holds.clone();
        for workload @ WorkloadReport { name, next, running, .. } in &self.workloads {
            let is_refused_unmended = self.policy.enforced || next.needs_webhook.for_blanket_request;
            let can_be_held = name.kind != "Pod" && name.on_demand.is_none();
            if workload.has_open_risk() && can_be_held && !running.has_start_failure && !is_refused_unmended {
                holds.0.entry(name.for_hold()).or_default();
            }
        }
        (holds != self.policy.holds).then(|| NextStep::ChangeHolds { from: self.policy.holds.clone(), to: holds })
    }

    /// What has to be put right before anything else.
    fn in_workloads(&self) -> Option<(Obstacle, NextStep)> {
        let gaps = self.report.gaps.iter().filter(|gap| gap.namespace == self.name);
        let resources: Vec<String> = gaps.map(|gap| gap.resource.clone()).collect();
        if !resources.is_empty() {
            return Some((Obstacle::Unreadable { resources }, NextStep::ListPermissions));
        }
        if let Some(count) = self.count(|workload| workload.verdict == Verdict::Blocked) {
            return Some((Obstacle::Blocked(count), NextStep::Suggest { with_trial: false }));
        }
        Some((
            Obstacle::NotStarting(self.count(|workload| workload.running.has_start_failure)?),
            NextStep::FollowRemedies,
        ))
    }

    fn is_in_force(&self) -> bool {
        self.podmend.is_in_force && !self.podmend.is_reloading
    }

    /// A hold, unless it is a person's that still protects an at-risk workload.
    fn in_holds(&self) -> Option<(Obstacle, NextStep)> {
        let holds = &self.policy.holds;
        let is_at_risk = |name: &str| self.count(|it| it.has_open_risk() && it.name.for_hold() == name).is_some();
        let (name, hold) = holds.0.iter().find(|(name, hold)| hold.is_from_rollout() || !is_at_risk(name))?;
        // A hold is lifted only once the baseline that was judged is in force, or the earlier one would mend its pods.
        if !self.is_in_force()
            && let Some(first) = self.in_installation()
        {
            return Some(first);
        }
        let mut others = holds.clone();
        others.0.remove(name);
        let next = match hold.is_from_rollout() {
            true => NextStep::CorrectBaselineAndRollOut,
            false => NextStep::ChangeHolds { from: holds.clone(), to: others },
        };
        Some((Obstacle::Held { workload: name.clone() }, next))
    }

    /// The at-risk workloads. Once podmend is ready, the others can go ahead while those are held.
    fn in_risks(&self) -> Option<(Obstacle, NextStep)> {
        let count = self.count(WorkloadReport::has_open_risk)?;
        let is_held = |workload: &WorkloadReport| self.policy.holds.0.contains_key(&workload.name.for_hold());
        let has_others = self.count(|workload| workload.verdict == Verdict::Mendable && !is_held(workload)).is_some();
        let is_ready = self.podmend.is_running == Some(true) && self.is_in_force();
        let next = if is_ready && has_others && !self.policy.mends() && !self.report.quotas.exceeded.contains(self.name)
        {
            self.hold().unwrap_or(NextStep::OptIn)
        } else {
            NextStep::Suggest { with_trial: true }
        };
        Some((Obstacle::AtRisk(count), next))
    }

    /// What else would stand in the way even with podmend installed and every pod replaced.
    fn in_mending(&self) -> Option<(Obstacle, NextStep)> {
        if let Some(count) = self.count(|workload| workload.running.has_stuck_container) {
            return Some((Obstacle::NotRunning(count), NextStep::ListPods));
        }
        if self.report.quotas.exceeded.contains(self.name) {
            return Some((Obstacle::OverQuota, NextStep::RaiseQuota));
        }
        Some((Obstacle::Withheld(self.count(WorkloadReport::withholds)?), NextStep::Suggest { with_trial: false }))
    }

    /// What keeps podmend from mending the new pods that need it.
    fn in_installation(&self) -> Option<(Obstacle, NextStep)> {
        self.count(|workload| workload.next.depends_on_podmend || workload.running.failing > 0)?;
        self.fault_of_installation()
    }

    /// Whether the level that its next pods meet may be owed to changes that they would not get.
    fn counts_on_mending_in_vain(&self) -> bool {
        let is_mended = |it: &WorkloadReport| it.next.needs_podmend() || it.running.failing > 0;
        let is_in_doubt = !self.policy.holds.0.is_empty() || self.fault_of_installation().is_some();
        self.policy.mends() && is_in_doubt && self.count(is_mended).is_some()
    }

    fn fault_of_installation(&self) -> Option<(Obstacle, NextStep)> {
        Some(match self.podmend {
            Installation { presence: Presence::Absent, .. } => (Obstacle::PodmendAbsent, NextStep::Install),
            Installation { is_running: Some(false), .. } => (Obstacle::PodmendDown, NextStep::ListPodmendsPods),
            Installation { is_running: None, .. } => (Obstacle::PodmendUnseen, NextStep::ReadInstallation),
            Installation { is_reloading: true, .. } => (Obstacle::PodmendReloading, NextStep::WaitForReload),
            Installation { is_in_force: false, presence: Presence::Exported, .. } => {
                (Obstacle::OtherExportedBaseline, NextStep::Export)
            }
            Installation { is_in_force: false, .. } => (Obstacle::OtherInstalledBaseline, NextStep::Upgrade),
            _ if !self.policy.mends() => (Obstacle::NotOptedIn, NextStep::OptIn),
            _ => return None,
        })
    }

    /// The running pods that do not meet the level, and the resources that will make pods which nothing shows yet.
    fn in_pods(&self) -> Option<(Obstacle, NextStep)> {
        let failing = self.workloads.iter().map(|workload| workload.running.failing).sum();
        if failing > 0 {
            return Some((Obstacle::FailingPods(failing), self.step_for_failing_pods()));
        }
        let resources = self.report.not_judged.iter().filter(|resource| resource.namespace == self.name).count();
        (resources > 0).then_some((Obstacle::UnjudgedResources(resources), NextStep::CreatePods))
    }

    fn is_wholly_judged(&self) -> bool {
        self.report.gaps.iter().all(|gap| gap.namespace != self.name)
            && self.report.not_judged.iter().all(|resource| resource.namespace != self.name)
    }

    fn may_need_podmend(&self) -> bool {
        let needs_it = |workload: &WorkloadReport| workload.next.needs_podmend();
        let is_known = self.is_wholly_judged() && self.is_in_force();
        !is_known || self.count(needs_it).is_some() || self.report.needed_podmend.contains(self.name)
    }

    fn unseen_operators(&self) -> BTreeSet<String> {
        let all = self.report.workloads.iter().map(|workload| &workload.name);
        let judged: BTreeSet<&str> = all
            .filter(|name| name.on_demand.is_some() && name.namespace == self.name)
            .map(|name| &*name.kind)
            .filter(|kind| presets::on_demand_models().any(|model| model.kind == *kind))
            .collect();
        let kinds = self.workloads.iter().filter_map(|workload| workload.next.operator_kind.as_deref());
        kinds.filter(|kind| !judged.contains(kind)).map(str::to_owned).collect()
    }

    /// The operator's own command for a primary that a rollout would leave.
    fn handover(&self, primary: &Member, members: &[&(Member, bool)]) -> Option<String> {
        let peers = || members.iter().filter(|(member, _)| member.is_peer_of(primary));
        let candidate = peers().min_by_key(|(_, fails)| *fails).map(|(member, _)| member.name.as_str());
        match primary.handover(self.name, candidate)? {
            Handover::Patroni { .. } => None,
            Handover::Switchover(command) | Handover::Restart(command) => Some(command),
        }
    }

    /// How to replace the running pods that do not meet the level.
    fn step_for_failing_pods(&self) -> NextStep {
        let running = || self.workloads.iter().map(|workload| &workload.running);
        let members: Vec<&(Member, bool)> = running().flat_map(|pods| &pods.members).collect();
        let failing = members.iter().filter(|(_, fails)| *fails);
        let handovers: Vec<String> = failing.filter_map(|(member, _)| self.handover(member, &members)).collect();
        let for_rollout: usize = running().map(|pods| pods.for_rollout).sum();
        let handover = handovers.first().map(|command| ManualStep::Handover { command: command.clone() });
        match handover.or_else(|| running().find_map(|pods| pods.manual_step.clone())) {
            Some(step) if for_rollout <= handovers.len() => NextStep::ByHand(step),
            _ => NextStep::RollOut,
        }
    }

    fn advice(&self) -> Advice {
        let places = [
            Self::in_workloads,
            Self::in_holds,
            Self::in_risks,
            Self::in_mending,
            Self::in_installation,
            Self::in_pods,
        ];
        let (obstacle, next) = places.into_iter().find_map(|look| look(self)).unzip();
        let levels = self.workloads.iter().map(|workload| workload.levels()).fold(Levels::default(), Levels::and);
        let safe_level = match obstacle {
            // An upgrade of the cluster can add privileged pods to it.
            _ if self.name == "kube-system" => None,
            None => Some(self.report.criteria.level()),
            Some(_) if self.counts_on_mending_in_vain() => None,
            Some(_) if self.is_wholly_judged() => levels.now.min(Some(Level::Baseline)),
            Some(_) => None,
        };
        Advice {
            name: self.name.to_owned(),
            enforced: self.policy.enforced_level(),
            levels,
            safe_to_raise_to: safe_level.filter(|level| Some(*level) > self.policy.enforced_level()),
            needs_podmend: self.policy.mends().then(|| self.may_need_podmend()),
            obstacle,
            next: next.or((!self.policy.enforced).then_some(NextStep::Enforce)),
            hold: self.hold(),
            unseen_operators: self.unseen_operators(),
            outage: Outage::of(&self.workloads, self.policy.mends(), self.podmend.fallback),
        }
    }
}

/// The advice for each namespace, in the order of their names.
pub(super) fn for_namespaces(report: &Report, podmend: &Installation) -> Vec<Advice> {
    let policies = &report.state.namespaces;
    let mut by_namespace: BTreeMap<&str, Vec<_>> = policies.keys().map(|name| (&**name, Vec::new())).collect();
    for workload in report.workloads.iter().filter(|workload| workload.counts()) {
        by_namespace.entry(&workload.name.namespace).or_default().push(workload);
    }
    let advice = |(name, workloads): (&str, _)| {
        Namespace { name, policy: policies.get(name).cloned().unwrap_or_default(), workloads, report, podmend }.advice()
    };
    by_namespace.into_iter().map(advice).collect()
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::baseline::Baseline;
    use crate::check::{Criteria, Evidence, Reading};
    use crate::cluster::survey::Gap;
    use crate::finding::{Finding, Kind};
    use crate::namespace::labels::Mode;
    use crate::workload::manifest::NotJudged;

    fn workload(name: &str, verdict: Verdict) -> WorkloadReport {
        let mut workload = WorkloadReport::default();
        workload.name.namespace = "db".to_owned();
        workload.name.kind = "Deployment".to_owned();
        workload.name.name = name.to_owned();
        workload.next.depends_on_podmend = true;
        workload.verdict = verdict;
        workload
    }

    fn holds(names: &[&str]) -> Holds {
        Holds(names.iter().map(|name| (name.to_string(), Default::default())).collect())
    }

    /// The advice for a namespace whose one workload depends on a running podmend, after a change to that.
    fn advice(change: impl FnOnce(&mut Report, &mut Installation)) -> Advice {
        let criteria = Criteria::new(Baseline::built_in());
        let mut report = Report::new(criteria, Reading::default(), Evidence::default(), jiff::civil::Date::MIN, None);
        report.workloads.push(workload("app", Verdict::Mendable));
        report.state.namespaces.insert("db".to_owned(), Policy { mode: Some(Mode::Mend), ..Policy::default() });
        let mut podmend = Installation {
            presence: Presence::Installed,
            is_running: Some(true),
            is_in_force: true,
            is_reloading: false,
            fallback: Fallback::Policy,
        };
        change(&mut report, &mut podmend);
        for_namespaces(&report, &podmend).remove(0)
    }

    #[test]
    fn with_no_obstacle_it_is_safe_and_the_next_step_is_the_label() {
        let advice = advice(|_, _| {});
        assert_eq!((advice.obstacle, advice.next), (None, Some(NextStep::Enforce)));
    }

    #[test]
    fn each_obstacle_alone_makes_it_unsafe_and_has_its_next_step() {
        use {NextStep as Next, Obstacle::*};
        type Change = fn(&mut Report, &mut Installation);
        let suggest = |with_trial| Next::Suggest { with_trial };
        let cases: [(Change, Obstacle, NextStep); 15] = [
            (
                |r, _| r.gaps.extend([Gap { namespace: "db".into(), resource: "pods".into() }]),
                Unreadable { resources: vec!["pods".into()] },
                Next::ListPermissions,
            ),
            (|r, _| r.workloads[0].verdict = Verdict::Blocked, Blocked(1), suggest(false)),
            (|r, _| r.workloads[0].verdict = Verdict::AtRisk, AtRisk(1), suggest(true)),
            (|r, _| r.workloads[0].running.has_start_failure = true, NotStarting(1), Next::FollowRemedies),
            (|r, _| r.workloads[0].running.has_stuck_container = true, NotRunning(1), Next::ListPods),
            (|r, _| r.quotas.exceeded.extend(["db".into()]), OverQuota, Next::RaiseQuota),
            (|r, _| r.workloads[0].findings.push(Finding::for_test(Kind::Withheld)), Withheld(1), suggest(false)),
            (|_, p| p.presence = Presence::Absent, PodmendAbsent, Next::Install),
            (|_, p| p.is_running = Some(false), PodmendDown, Next::ListPodmendsPods),
            (|_, p| p.is_running = None, PodmendUnseen, Next::ReadInstallation),
            (|_, p| p.is_reloading = true, PodmendReloading, Next::WaitForReload),
            (|_, p| p.is_in_force = false, OtherInstalledBaseline, Next::Upgrade),
            (|r, _| r.state.namespaces.clear(), NotOptedIn, Next::OptIn),
            (|r, _| r.workloads[0].running.failing = 2, FailingPods(2), Next::RollOut),
            (
                |r, _| r.not_judged.push(NotJudged::new(&serde_json::json!({}), "db", None, String::new())),
                UnjudgedResources(1),
                Next::CreatePods,
            ),
        ];
        for (change, obstacle, next) in cases {
            let advice = advice(change);
            assert_eq!((advice.obstacle, advice.next), (Some(obstacle), Some(next)));
        }
    }

    #[test]
    fn a_pod_that_no_rollout_replaces_has_a_step_of_its_own() {
        let step = ManualStep::DeletePod { pod: "a".to_owned() };
        let advice = advice(|report, _| {
            report.workloads[0].running.failing = 1;
            report.workloads[0].running.manual_step = Some(step.clone());
        });
        assert_eq!(advice.next, Some(NextStep::ByHand(step)));
    }

    #[test]
    fn an_at_risk_workload_is_held_before_the_namespace_opts_in_and_released_once_it_is_fixed() {
        let next = |verdict, held: &[&str], is_in_force| {
            let advice = advice(|report, podmend| {
                report.workloads.push(workload("web", verdict));
                report.state.namespaces.insert("db".to_owned(), Policy { holds: holds(held), ..Policy::default() });
                podmend.is_in_force = is_in_force;
            });
            advice.next.unwrap()
        };
        const WEB: &[&str] = &["Deployment/web"];
        assert_eq!(next(Verdict::AtRisk, &[], true), NextStep::ChangeHolds { from: holds(&[]), to: holds(WEB) });
        assert_eq!(next(Verdict::AtRisk, WEB, true), NextStep::OptIn);
        assert_eq!(next(Verdict::Mendable, WEB, false), NextStep::Upgrade);
        assert_eq!(next(Verdict::Mendable, WEB, true), NextStep::ChangeHolds { from: holds(WEB), to: holds(&[]) });
    }

    #[test]
    fn podmend_need_not_be_installed_where_no_pod_needs_it() {
        let advice = advice(|report, podmend| {
            report.workloads[0].next.depends_on_podmend = false;
            podmend.presence = Presence::Absent;
        });
        assert_eq!(advice.obstacle, None);
    }
}
