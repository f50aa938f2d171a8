//! The report for a person: a table of the workloads, what is wrong with them, and a conclusion.

use std::cmp::Reverse;

use super::page::{BOLD, Page, RED, YELLOW, colour_of, paint};
use super::{details, summary};
use crate::assess::Verdict;
use crate::audit::Audit;
use crate::audit::row::Row;
use crate::pod::text;

#[derive(Debug, Clone, Copy)]
pub struct Layout {
    /// Whether the rows are from a cluster, and so have pods.
    pub is_live: bool,
    /// Whether to show each workload's details, in place of the summary by cause.
    pub is_verbose: bool,
    /// Whether this run prints a suggested baseline too.
    pub has_suggested: bool,
}

fn table(rows: &[&Row], is_live: bool, page: &mut Page) {
    let cells = |row: &&Row| {
        let mut cells = [&row.namespace, &row.kind, &row.name].map(|cell| text::printable(cell).into_owned()).to_vec();
        cells.extend(is_live.then(|| row.pods.to_string()));
        cells
    };
    let heading = ["NAMESPACE", "KIND", "NAME", "PODS"][..3 + usize::from(is_live)]
        .iter()
        .map(|title| (*title).to_owned())
        .collect::<Vec<_>>();
    let body: Vec<Vec<String>> = rows.iter().map(cells).collect();
    let width = |column: usize| {
        body.iter().chain([&heading]).map(|cells| cells[column].chars().count()).max().unwrap_or(0).min(100)
    };
    let widths: Vec<usize> = (0..heading.len()).map(width).collect();
    let aligned = |cells: &[String]| {
        cells.iter().zip(&widths).map(|(cell, width)| format!("{cell:width$}  ")).collect::<String>()
    };
    page.line(BOLD, &format!("{}VERDICT", aligned(&heading)));
    for ((row, cells), is_namesake) in rows.iter().zip(&body).zip(details::namesakes(rows)) {
        let remark = match row.verdict {
            Verdict::Passes if row.depends_on_podmend => " (depends on podmend)",
            _ if row.accepted.is_some() => " (accepted)",
            _ => "",
        };
        let file = if is_namesake { details::in_file(row) } else { String::new() };
        page.0.extend([&aligned(cells), &paint(colour_of(row.verdict), row.verdict.as_str()), remark, &file, "\n"]);
    }
}

/// `closing` are sentences about the whole audit, which stand before the conclusion.
pub fn report(audit: &Audit, layout: Layout, closing: &[String], conclusion: &str) -> Page {
    let mut rows: Vec<&Row> = audit.rows.iter().collect();
    rows.sort_by_key(|row| Reverse((row.verdict >= Verdict::AtRisk && row.accepted.is_none(), row.verdict)));
    let (helm_tests, others): (Vec<&Row>, Vec<&Row>) = rows.iter().partition(|row| row.helm_test);

    let mut page = Page::default();
    for (heading, rows) in [(None, others), (Some("Helm's test hooks, which only `helm test` creates:"), helm_tests)] {
        if rows.is_empty() {
            continue;
        }
        heading.inspect(|heading| page.line(BOLD, heading));
        table(&rows, layout.is_live, &mut page);
        if layout.is_verbose {
            rows.iter().for_each(|row| details::write(row, &mut page));
        } else {
            summary::write(&rows, &mut page);
        }
        page.plain("");
    }
    if !layout.is_verbose {
        summary::of_requests(&rows, layout, audit.usage.is_some()).iter().for_each(|line| page.plain(line));
    }
    audit.gaps.iter().for_each(|gap| page.line(RED, &gap.to_string()));
    audit.not_judged.iter().for_each(|resource| page.line(YELLOW, &format!("Not judged: {resource}.")));
    audit.warnings.iter().for_each(|warning| page.line(YELLOW, &format!("Warning: {warning}.")));
    closing.iter().for_each(|line| page.plain(line));
    page.line(BOLD, conclusion);
    page
}
