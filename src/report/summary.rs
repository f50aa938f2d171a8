//! What is wrong with some workloads, grouped so that each cause has one line and each remedy stands once.

use std::cmp::Reverse;
use std::collections::{BTreeMap, HashMap};

use anstyle::Style;

use super::details::{self, ASSUME_NON_ROOT};
use super::page::{BOLD, DIM, Page, RED, YELLOW};
use super::table::Layout;
use crate::audit::row::{Note, Row};
use crate::pod::text;
use crate::standards::{Finding, Kind};

/// The parts of the summary, the worst first.
#[derive(Debug, Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
enum Section {
    Blocked,
    AtRisk,
    NotSet,
    Withheld,
    KnownNonRoot,
}

impl Section {
    /// `None` for a field that is withheld because of a risk, which has its own line.
    fn of(finding: &Finding, row: &Row) -> Option<Self> {
        Some(match finding.kind {
            Kind::Blocker => Self::Blocked,
            Kind::Risk => Self::AtRisk,
            Kind::NotSet => Self::NotSet,
            Kind::Withheld if row.may_not_start(finding.container.as_deref()) => return None,
            Kind::Withheld if row.is_withheld_from_non_root(finding) => Self::KnownNonRoot,
            Kind::Withheld => Self::Withheld,
        })
    }

    fn heading_and_style(self) -> (&'static str, Style) {
        match self {
            Self::Blocked => ("These fields keep a pod from being admitted:", RED),
            Self::AtRisk => ("These containers may not start once they are mended:", YELLOW),
            Self::NotSet => ("podmend cannot set these fields:", YELLOW),
            Self::Withheld => ("podmend does not yet set fields such as runAsNonRoot on these containers:", YELLOW),
            Self::KnownNonRoot => ("These containers declare no user, and are known not to be root:", DIM),
        }
    }
}

/// What one workload's findings with the same message and the same remedy are about.
struct Cause {
    section: Section,
    message: String,
    remedy: String,
    /// Fields, or containers where the field does not matter.
    places: Vec<String>,
}

fn causes(row: &Row) -> Vec<Cause> {
    let mut causes: Vec<Cause> = Vec::new();
    for finding in &row.findings {
        let Some(section) = Section::of(finding, row) else { continue };
        let container = finding.container.as_ref().filter(|_| matches!(finding.kind, Kind::Risk | Kind::Withheld));
        let place = container.map_or_else(|| finding.field.clone(), |name| format!("container {}", text::name(name)));
        let (message, remedy) = match section {
            Section::KnownNonRoot => (String::new(), ASSUME_NON_ROOT.to_owned()),
            _ => (format!(": {}", finding.message()), finding.remedy()),
        };
        match causes.iter_mut().find(|cause| cause.message == message && cause.remedy == remedy) {
            Some(cause) if cause.places.contains(&place) => {}
            Some(cause) => cause.places.push(place),
            None => causes.push(Cause { section, message, remedy, places: vec![place] }),
        }
    }
    causes
}

/// Each row with a title that tells it from the others.
fn titled<'a>(rows: &[&'a Row]) -> Vec<(String, &'a Row)> {
    rows.iter()
        .zip(details::namesakes(rows))
        .map(|(&row, is_namesake)| (details::title(row, is_namesake), row))
        .collect()
}

fn write_causes(rows: &[(String, &Row)], page: &mut Page) {
    let mut sections: BTreeMap<Section, BTreeMap<String, Vec<String>>> = BTreeMap::new();
    for (title, row) in rows.iter().filter(|(_, row)| row.accepted.is_none()) {
        for Cause { section, message, remedy, places } in causes(row) {
            let line = format!("  {title}: {}{message}", places.join(", "));
            sections.entry(section).or_default().entry(remedy).or_default().push(line);
        }
    }
    for (section, by_remedy) in sections {
        let (heading, style) = section.heading_and_style();
        page.plain("");
        page.line(BOLD, heading);
        let mut by_remedy = Vec::from_iter(by_remedy);
        by_remedy.sort_by_key(|(_, lines)| Reverse(lines.len()));
        for (remedy, lines) in by_remedy {
            lines.iter().for_each(|line| page.line(style, line));
            let label = if section == Section::KnownNonRoot { "next" } else { "remedy" };
            let scope = if lines.len() > 1 { format!(" for these {} lines", lines.len()) } else { String::new() };
            page.plain(&format!("    {label}{scope}: {remedy}"));
        }
    }
}

fn write_list(heading: &str, lines: &[String], style: Style, page: &mut Page) {
    if !lines.is_empty() {
        page.plain("");
        page.line(BOLD, heading);
        lines.iter().for_each(|line| page.line(style, &format!("  {line}")));
    }
}

/// A note that several workloads have stands once.
fn notes(rows: &[(String, &Row)]) -> Vec<String> {
    let (mut notes, mut positions) = (Vec::<(&str, Vec<&str>)>::new(), HashMap::new());
    for (title, row) in rows {
        for note in &row.notes {
            let Note::Other(note) = note else { continue };
            let position = *positions.entry(note).or_insert(notes.len());
            match notes.get_mut(position) {
                Some((_, titles)) => titles.push(title),
                None => notes.push((note, vec![title])),
            }
        }
    }
    notes.into_iter().map(|(note, titles)| format!("{}: {note}", text::first_few(titles))).collect()
}

pub(super) fn write(rows: &[&Row], page: &mut Page) {
    let rows = titled(rows);
    write_causes(&rows, page);
    let accepted = |(title, row): &(String, &Row)| Some(format!("{title}: {}", details::acceptance(row)?));
    write_list("Accepted exceptions:", &rows.iter().filter_map(accepted).collect::<Vec<_>>(), Style::new(), page);
    write_list("Notes:", &notes(&rows), DIM, page);
}

/// One sentence for each of the notes about requests, which most workloads have.
pub(super) fn of_requests(rows: &[&Row], layout: Layout, has_usage: bool) -> Vec<String> {
    let count = |test: fn(&Note) -> bool| {
        let number = rows.iter().filter(|row| row.notes.iter().any(test)).count();
        (number > 0).then(|| text::count(number, "workload"))
    };
    let missing = count(|note| matches!(note, Note::NoRequest { .. })).map(|workloads| {
        format!("A CPU or a memory request is missing in {workloads}; --verbose names the containers.")
    });
    let source = if layout.is_live { "--usage or --prometheus URL" } else { "--prometheus URL" };
    let flags = match (layout.has_suggested, has_usage) {
        (true, true) => None,
        (true, false) => Some(source.to_owned()),
        (false, true) => Some("--suggest".to_owned()),
        (false, false) => Some(format!("--suggest, with {source}")),
    };
    let placeholders =
        count(|note| matches!(note, Note::PlaceholderRequests { .. })).zip(flags).map(|(workloads, flags)| {
            format!("podmend gives its placeholder requests to {workloads}. For rules with real sizes, add {flags}.")
        });
    missing.into_iter().chain(placeholders).collect()
}
