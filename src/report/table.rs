//! The report for a person.

use super::page::{BOLD, DIM, Page, RED, YELLOW, colour_of, paint};
use crate::assess::Verdict;
use crate::audit::Audit;
use crate::audit::row::Row;
use crate::pod::text;
use crate::standards::{Finding, Kind};

fn table(rows: &[Row], live: bool, page: &mut Page) {
    let cells = |row: &Row| {
        let mut cells = [&row.namespace, &row.kind, &row.name].map(|cell| text::printable(cell).into_owned()).to_vec();
        cells.extend(live.then(|| row.pods.to_string()));
        cells
    };
    let heading = ["NAMESPACE", "KIND", "NAME", "PODS"][..3 + usize::from(live)]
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
    for (row, cells) in rows.iter().zip(&body) {
        let remark = match row.verdict {
            Verdict::Passes if row.depends_on_podmend => " (depends on podmend)",
            _ if row.accepted.is_some() => " (accepted)",
            _ => "",
        };
        page.0.extend([&aligned(cells), &paint(colour_of(row.verdict), row.verdict.as_str()), remark, "\n"]);
    }
}

fn details(row: &Row, page: &mut Page) {
    page.plain("");
    let file = row.file.as_ref().map(|file| format!(" in {file}")).unwrap_or_default();
    let template = row.template.as_ref().map(|path| format!(" ({path})")).unwrap_or_default();
    page.line(BOLD, &format!("{}{template}{file}", row.title()));
    if let Some(accepted) = &row.accepted {
        let until = accepted.until.map(|day| format!(" until {day}")).unwrap_or_default();
        page.plain(&format!("  accepted{until} by the rule {}: {}", accepted.rule, accepted.reason));
    }
    for alike in row.findings.chunk_by(|a: &Finding, b: &Finding| a.remedy() == b.remedy()) {
        for finding in alike {
            page.line(if finding.kind == Kind::Blocker { RED } else { YELLOW }, &format!("  {}", finding.line()));
        }
        page.plain(&format!("    remedy: {}", alike[0].remedy()));
    }
    row.notes.iter().for_each(|note| page.line(DIM, &format!("  note: {note}")));
}

pub fn report(audit: &Audit, live: bool, outages: &[String], conclusion: &str) -> Page {
    let Audit { rows, gaps, not_judged, warnings, .. } = audit;
    let mut page = Page::default();
    if !rows.is_empty() {
        table(rows, live, &mut page);
        rows.iter()
            .filter(|row| !row.findings.is_empty() || !row.notes.is_empty())
            .for_each(|row| details(row, &mut page));
        page.plain("");
    }
    for gap in gaps {
        page.line(RED, &format!("Could not read {} in {}.", gap.resource, gap.namespace));
    }
    not_judged.iter().for_each(|resource| page.line(YELLOW, &format!("Not judged: {resource}.")));
    warnings.iter().for_each(|warning| page.line(YELLOW, &format!("Warning: {warning}.")));
    outages.iter().for_each(|line| page.plain(line));
    page.line(BOLD, conclusion);
    page
}
