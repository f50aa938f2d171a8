//! The report for a person: a table of the workloads, what is wrong with them, and a conclusion.

use std::cmp::Reverse;

use super::page::{BOLD, Page, RED, YELLOW, colour_of, paint};
use super::{Conclusion, details, summary};
use crate::check::Report;
use crate::check::WorkloadReport;
use crate::check::observed::Feature;
use crate::live::Verdict;
use crate::pod::text;

const ON_DEMAND: &str = "The pods that an operator makes on demand:";
const FEATURE_OFF: &str = "The pods that an operator would make for a feature that is off, which do not count:";
const HELM_TESTS: &str = "Helm's test hooks, which only `helm test` creates:";

fn heading_of(row: &WorkloadReport) -> Option<&'static str> {
    match row.name.on_demand {
        Some(Feature::On) => Some(ON_DEMAND),
        Some(Feature::Off) => Some(FEATURE_OFF),
        None => row.name.is_helm_test.then_some(HELM_TESTS),
    }
}

/// Each row as a line in which the columns are padded, the last one too.
pub(super) fn aligned(rows: &[Vec<String>]) -> Vec<String> {
    let width = |column: usize| rows.iter().map(|cells| cells[column].chars().count()).max().unwrap_or(0).min(100);
    let widths: Vec<usize> = (0..rows.first().map_or(0, Vec::len)).map(width).collect();
    let line =
        |cells: &Vec<String>| cells.iter().zip(&widths).map(|(cell, width)| format!("{cell:width$}  ")).collect();
    rows.iter().map(line).collect()
}

/// What has not been read or judged, and the warnings.
pub(super) fn remarks(report: &Report, conclusion: &Conclusion, page: &mut Page) {
    report.gaps.iter().for_each(|gap| page.line(RED, &gap.to_string()));
    report.not_judged.iter().for_each(|resource| page.line(YELLOW, &format!("Not judged: {resource}.")));
    report.warnings.iter().for_each(|warning| page.line(YELLOW, &format!("Warning: {warning}.")));
    conclusion.about_operators().iter().chain(&conclusion.about_uninstalling()).for_each(|line| page.plain(line));
}

fn table(rows: &[&WorkloadReport], is_live: bool, page: &mut Page) {
    let cells = |row: &&WorkloadReport| {
        let mut cells = [&row.name.namespace, &row.name.kind, &row.name.name]
            .map(|cell| text::printable(cell).into_owned())
            .to_vec();
        cells.extend(is_live.then(|| row.running.count.to_string()));
        cells
    };
    let heading = ["NAMESPACE", "KIND", "NAME", "PODS"][..3 + usize::from(is_live)]
        .iter()
        .map(|title| (*title).to_owned())
        .collect::<Vec<_>>();
    let mut lines = aligned(&[heading].into_iter().chain(rows.iter().map(cells)).collect::<Vec<_>>()).into_iter();
    page.line(BOLD, &format!("{}VERDICT", lines.next().unwrap_or_default()));
    for ((row, line), shares_name) in rows.iter().zip(lines).zip(details::same_named(rows)) {
        let remark = match row.verdict {
            Verdict::Passes if row.next.depends_on_podmend => " (depends on podmend)",
            _ if row.accepted.is_some() => " (accepted)",
            _ => "",
        };
        let file = if shares_name { details::in_file(row) } else { String::new() };
        page.0.extend([&line, &paint(colour_of(row.verdict), row.verdict.as_str()), remark, &file, "\n"]);
    }
}

/// If it `is_verbose`, each workload's details take the place of the summary by cause. `sizing` is what to say about
/// suggested requests.
pub fn report(report: &Report, conclusion: &Conclusion, is_verbose: bool, sizing: &[String]) -> Page {
    let mut rows: Vec<&WorkloadReport> = report.workloads.iter().collect();
    rows.sort_by_key(|row| Reverse((row.verdict >= Verdict::AtRisk && row.accepted.is_none(), row.verdict)));

    let mut page = Page::default();
    for heading in [None, Some(ON_DEMAND), Some(FEATURE_OFF), Some(HELM_TESTS)] {
        let rows: Vec<&WorkloadReport> = rows.iter().copied().filter(|row| heading_of(row) == heading).collect();
        if rows.is_empty() {
            continue;
        }
        heading.inspect(|heading| page.line(BOLD, heading));
        table(&rows, conclusion.presence.is_some(), &mut page);
        if is_verbose {
            rows.iter().for_each(|row| details::write(row, &mut page));
        } else {
            summary::write(&rows, &mut page);
        }
        page.plain("");
    }
    if !is_verbose {
        summary::of_requests(&rows, conclusion, report.evidence.usage.is_some())
            .iter()
            .for_each(|line| page.plain(line));
    }
    remarks(report, conclusion, &mut page);
    conclusion.about_outages().iter().chain(&conclusion.about_holds()).chain(sizing).for_each(|line| page.plain(line));
    page.line(BOLD, &conclusion.last_line(report));
    page
}
