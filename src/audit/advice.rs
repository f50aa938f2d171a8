//! Whether it is safe to enforce, and what to run next. No I/O happens here.

use std::collections::BTreeSet;

use serde::Serialize;

use super::row::Row;
use crate::assess::Verdict;
use crate::assess::namespace::Policy;
use crate::cluster::installation::Presence;
use crate::cluster::survey::Gap;
use crate::pod::{names, text};
use crate::standards::Level;

/// The file that a first suggestion goes to.
const DRAFT: &str = "baseline.yaml";

/// Names for a suggested baseline, the best first.
pub fn file_names() -> impl Iterator<Item = String> {
    std::iter::once(DRAFT.to_owned()).chain((2..).map(|number| format!("baseline-{number}.yaml")))
}

/// What holds for the whole cluster.
pub struct Circumstances<'a> {
    pub program: &'a str,
    pub level: Level,
    pub presence: Presence,
    /// `None` if the user cannot see that.
    pub is_running: Option<bool>,
    /// Whether the baseline that was judged is the one in force.
    pub is_in_force: bool,
    /// The file that the baseline came from.
    pub file: Option<&'a str>,
    /// The first of [`file_names`] that does not exist, since a redirection would destroy one that does.
    pub new_file: &'a str,
    pub own_namespace: &'a str,
    /// Whether this run has printed a suggested baseline.
    pub has_suggested: bool,
    /// Whether podmend's ConfigMap holds a valid baseline that is not yet in force.
    pub is_reloading: bool,
    /// The namespaces where a ResourceQuota would refuse mended pods.
    pub over_quota: &'a BTreeSet<String>,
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
}

/// The first thing that stands in the way, and the command for it.
fn obstacle(
    name: &str,
    policy: &Policy,
    rows: &[&Row],
    gaps: &[&Gap],
    c: &Circumstances<'_>,
) -> Option<(String, String)> {
    let how_many =
        |test: &dyn Fn(&Row) -> bool| Some(rows.iter().filter(|row| test(row)).count()).filter(|count| *count > 0);
    let workloads = |count| format!("{} {}", text::count(count, "workload"), if count == 1 { "is" } else { "are" });
    let program = c.program;
    let suggest = match c.file.map(text::shell_word) {
        _ if c.has_suggested => {
            format!("save and review the suggested baseline, then {program} check -n {name} --config FILE")
        }
        Some(file) => format!(
            "follow the remedies above, or {program} check -n {name} --config {file} --suggest > {}",
            c.new_file
        ),
        None if c.new_file != DRAFT => format!("{program} check -n {name} --config {DRAFT}"),
        None => format!("{program} check -n {name} --suggest > {DRAFT}"),
    };
    if !gaps.is_empty() {
        let unread: Vec<&str> = gaps.iter().map(|gap| gap.resource.as_str()).collect();
        return Some((format!("could not read {}", unread.join(", ")), format!("kubectl auth can-i --list -n {name}")));
    }
    if let Some(count) = how_many(&|row| row.verdict == Verdict::Blocked) {
        return Some((format!("{} blocked", workloads(count)), suggest));
    }
    if let Some(count) = how_many(&|row| row.has_start_failure) {
        return Some((
            format!("{} not starting since being mended", workloads(count)),
            "follow the remedies above".to_owned(),
        ));
    }
    if let Some(count) = how_many(&|row| row.verdict == Verdict::AtRisk) {
        return Some((format!("{} at risk of not starting", workloads(count)), suggest));
    }
    if let Some(count) = how_many(&|row| row.has_stuck_container) {
        return Some((format!("{} mended and not running", workloads(count)), format!("kubectl get pods -n {name}")));
    }
    if c.over_quota.contains(name) {
        let reason = "podmend's amounts would pass a ResourceQuota".to_owned();
        return Some((
            reason,
            format!("raise the quota, or give less in a rule; kubectl describe resourcequota -n {name}"),
        ));
    }
    if let Some(count) = how_many(&Row::withholds) {
        return Some((format!("{} having fields withheld, so enforcing would change pods", workloads(count)), suggest));
    }
    let needs_podmend = rows.iter().any(|row| row.depends_on_podmend || row.failing_pods > 0);
    let baseline = c.file.map(|file| format!(" --set-file baseline={}", text::shell_word(file))).unwrap_or_default();
    // Without that flag, Helm would reset every other value of an installation.
    let install = format!(
        "helm upgrade --install podmend deploy/chart -n {} --reset-then-reuse-values{baseline}",
        c.own_namespace
    );
    let failing: usize = rows.iter().map(|row| row.failing_pods).sum();
    match c.presence {
        _ if !needs_podmend => None,
        Presence::Absent => Some((
            "pods need podmend, which is not installed".to_owned(),
            format!("kubectl apply -f deploy/namespace.yaml && {install}"),
        )),
        _ if c.is_running == Some(false) => Some((
            "pods need podmend, which is not running".to_owned(),
            format!("kubectl get pods -n {}", c.own_namespace),
        )),
        _ if c.is_running.is_none() => Some((
            "pods need podmend, and its webhooks or its Lease could not be read to see that it is running".to_owned(),
            format!("kubectl get mutatingwebhookconfiguration/podmend lease/podmend -n {}", c.own_namespace),
        )),
        _ if c.is_reloading => Some((
            "podmend has not yet taken up the baseline in its ConfigMap".to_owned(),
            "wait for the kubelet to update podmend's copy, which can take two minutes".to_owned(),
        )),
        _ if !c.is_in_force => {
            Some(("pods need podmend, and this baseline is not known to be the one in force".to_owned(), install))
        }
        _ if !policy.mends() => Some((
            "podmend does not mend it yet".to_owned(),
            format!("kubectl label --overwrite ns {name} {}=mend", names::MODE),
        )),
        _ if failing > 0 => {
            let by_hand = rows.iter().find_map(|row| row.manual_step.clone());
            let by_hand = by_hand.filter(|_| !rows.iter().any(|row| row.needs_rollout));
            Some((
                format!("{} would fail it until replaced", text::count(failing, "running pod")),
                by_hand.unwrap_or_else(|| format!("{program} rollout -n {name}")),
            ))
        }
        _ => None,
    }
}

impl Advice {
    pub fn new(name: &str, policy: &Policy, rows: &[&Row], gaps: &[&Gap], c: &Circumstances<'_>) -> Self {
        let (reason, next) = obstacle(name, policy, rows, gaps, c).unzip();
        let enforce =
            (!policy.enforced).then(|| format!("kubectl label --overwrite ns {name} {}={}", names::ENFORCE, c.level));
        Self {
            name: name.to_owned(),
            safe_to_enforce: reason.is_none(),
            enforced: policy.enforced,
            reason,
            next: next.or(enforce),
        }
    }
}

/// The last line of the report on a cluster.
pub fn conclusion(advice: &[Advice], level: Level) -> String {
    let unsafe_ones: Vec<&Advice> = advice.iter().filter(|advice| !advice.safe_to_enforce).collect();
    let first = unsafe_ones.first().copied().or_else(|| advice.iter().find(|advice| advice.next.is_some()));
    let next = first
        .and_then(|first| first.next.as_ref())
        .map_or_else(|| "It is enforced already.".to_owned(), |next| format!("Next: {next}"));
    let Some(Advice { name, reason: Some(reason), enforced, .. }) = first else {
        let scope = if let [only] = advice { only.name.clone() } else { format!("all {} namespaces", advice.len()) };
        return format!("It is safe to enforce {level} in {scope}. {next}");
    };
    let others: Vec<&str> = unsafe_ones[1..].iter().map(|advice| advice.name.as_str()).collect();
    let others =
        if others.is_empty() { String::new() } else { format!(" Nor in {}.", text::clipped(&others.join(", "), 300)) };
    if *enforced && others.is_empty() {
        return format!("{name} enforces restricted, and {reason}. {next}");
    }
    format!("Do not enforce {level} in {name} yet: {reason}.{others} {next}")
}

/// The last line of the report on files.
pub fn tally(rows: &[Row], not_judged: usize, program: &str, has_suggested: bool) -> String {
    let not_judged =
        if not_judged == 0 { String::new() } else { format!(" Not judged: {}.", text::count(not_judged, "resource")) };
    let count = |verdict| rows.iter().filter(|row| row.verdict == verdict).count();
    let parts: Vec<String> =
        Verdict::ALL.into_iter().filter(|v| count(*v) > 0).map(|v| format!("{} {v}", count(v))).collect();
    let next = match rows.iter().map(|row| row.verdict).max() {
        None => return format!("There is no pod and no pod template in the input.{not_judged}"),
        Some(Verdict::Passes) => String::new(),
        Some(Verdict::Mendable) => format!(" Next: {program} preview shows what would change."),
        Some(_) if has_suggested => " Next: review the suggested baseline, and give it as --config.".to_owned(),
        Some(_) => " Next: add --suggest for a baseline.".to_owned(),
    };
    format!("{}: {}.{not_judged}{next}", text::count(rows.len(), "workload"), parts.join(", "))
}
