//! Every finding and every note of one workload, for `check --verbose`.

use std::collections::HashMap;

use super::page::{BOLD, DIM, Page, RED, YELLOW};
use crate::check::WorkloadReport;
use crate::finding::{Finding, Kind};

/// What to do for a container that declares no user and is known not to be root.
pub(super) const ASSUME_NON_ROOT: &str = "`check --suggest` writes a rule with `assumeNonRoot`, so that podmend \
    sets runAsNonRoot, allowPrivilegeEscalation and capabilities.drop even before the namespace enforces \
    `restricted`";

/// For each workload, whether another has the same title. Workloads in different files can have the same name.
pub(super) fn same_named(workloads: &[&WorkloadReport]) -> Vec<bool> {
    let mut counts = HashMap::<_, usize>::new();
    workloads
        .iter()
        .for_each(|workload| *counts.entry((workload.name.id(), &workload.name.template)).or_default() += 1);
    workloads.iter().map(|workload| counts[&(workload.name.id(), &workload.name.template)] > 1).collect()
}

/// The words that follow a workload's name to say where it is written, if it is from a file.
pub(super) fn in_file(workload: &WorkloadReport) -> String {
    workload
        .name
        .file
        .as_ref()
        .zip(workload.name.line)
        .map(|(file, line)| format!(" in {file}:{line}"))
        .unwrap_or_default()
}

/// A workload, with its pod template if it has several, and with its file if that is wanted.
pub(super) fn title(workload: &WorkloadReport, with_file: bool) -> String {
    let template = workload.name.template.as_ref().map(|path| format!(" ({path})")).unwrap_or_default();
    format!("{}{template}{}", workload.name.title(), if with_file { in_file(workload) } else { String::new() })
}

pub(super) fn acceptance(workload: &WorkloadReport) -> Option<String> {
    let accepted = workload.accepted.as_ref()?;
    let until = accepted.until.map(|day| format!(" until {day}")).unwrap_or_default();
    Some(format!("accepted{until} by the rule {}: {}", accepted.rule, accepted.reason))
}

pub(super) fn write(workload: &WorkloadReport, page: &mut Page) {
    if workload.findings.is_empty() && workload.notes.is_empty() {
        return;
    }
    page.plain("");
    page.line(BOLD, &title(workload, true));
    acceptance(workload).inspect(|line| page.plain(&format!("  {line}")));
    let (harmless, problems): (Vec<&Finding>, Vec<&Finding>) =
        workload.findings.iter().partition(|finding| workload.is_withheld_from_non_root(finding));
    for alike in problems.chunk_by(|a, b| a.remedy() == b.remedy()) {
        for finding in alike {
            page.line(if finding.kind() == Kind::Blocker { RED } else { YELLOW }, &format!("  {}", finding.line()));
        }
        page.plain(&format!("    remedy: {}", alike[0].remedy()));
    }
    for Finding { field, .. } in &harmless {
        page.line(DIM, &format!("  note: {field} is not set yet, though the container is known not to be root"));
    }
    if !harmless.is_empty() {
        page.line(DIM, &format!("  note: {ASSUME_NON_ROOT}"));
    }
    workload.notes.iter().for_each(|note| page.line(DIM, &format!("  note: {note}")));
}
