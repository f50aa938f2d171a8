//! What is wrong with some workloads, grouped so that each cause has one line and each remedy stands once.

use std::cmp::Reverse;
use std::collections::{BTreeMap, HashMap};

use anstyle::Style;

use super::Conclusion;
use super::details::{self, ASSUME_NON_ROOT};
use super::page::{BOLD, DIM, Page, RED, YELLOW};
use crate::check::{Note, WorkloadReport};
use crate::finding::{Finding, Kind};
use crate::pod::text;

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
    fn of(finding: &Finding, workload: &WorkloadReport) -> Option<Self> {
        Some(match finding.kind() {
            Kind::Blocker => Self::Blocked,
            Kind::Risk => Self::AtRisk,
            Kind::NotSet => Self::NotSet,
            Kind::Withheld if workload.may_not_start(finding.container.as_deref()) => return None,
            Kind::Withheld if workload.is_withheld_from_non_root(finding) => Self::KnownNonRoot,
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

fn causes(workload: &WorkloadReport) -> Vec<Cause> {
    let mut causes: Vec<Cause> = Vec::new();
    for finding in &workload.findings {
        let Some(section) = Section::of(finding, workload) else { continue };
        let container =
            if matches!(finding.kind(), Kind::Risk | Kind::Withheld) { finding.container.as_ref() } else { None };
        let place =
            container.map_or_else(|| finding.field.to_string(), |name| format!("container {}", text::name(name)));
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

/// Each workload with a title that tells it from the others.
fn titled<'a>(workloads: &[&'a WorkloadReport]) -> Vec<(String, &'a WorkloadReport)> {
    workloads
        .iter()
        .zip(details::same_named(workloads))
        .map(|(&workload, shares_name)| (details::title(workload, shares_name), workload))
        .collect()
}

fn write_causes(workloads: &[(String, &WorkloadReport)], page: &mut Page) {
    let mut sections: BTreeMap<Section, BTreeMap<String, Vec<String>>> = BTreeMap::new();
    for (title, workload) in workloads.iter().filter(|(_, workload)| workload.accepted.is_none()) {
        for Cause { section, message, remedy, places } in causes(workload) {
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
fn notes(workloads: &[(String, &WorkloadReport)]) -> Vec<String> {
    let mut notes = Vec::<(&str, Vec<&str>)>::new();
    let mut positions = HashMap::new();
    for (title, workload) in workloads {
        for note in &workload.notes {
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

pub(super) fn write(workloads: &[&WorkloadReport], page: &mut Page) {
    let workloads = titled(workloads);
    write_causes(&workloads, page);
    let accepted =
        |(title, workload): &(String, &WorkloadReport)| Some(format!("{title}: {}", details::acceptance(workload)?));
    write_list("Accepted exceptions:", &workloads.iter().filter_map(accepted).collect::<Vec<_>>(), Style::new(), page);
    write_list("Notes:", &notes(&workloads), DIM, page);
}

/// One sentence for each of the notes about requests, which most workloads have.
pub(super) fn of_requests(workloads: &[&WorkloadReport], conclusion: &Conclusion, has_usage: bool) -> Vec<String> {
    let count = |test: fn(&Note) -> bool| {
        let number = workloads.iter().filter(|workload| workload.notes.iter().any(test)).count();
        (number > 0).then(|| text::count(number, "workload"))
    };
    let missing = count(|note| matches!(note, Note::NoRequest { .. })).map(|workloads| {
        format!("A CPU or a memory request is missing in {workloads}; --verbose names the containers.")
    });
    let source = if conclusion.presence.is_some() { "--usage or --prometheus URL" } else { "--prometheus URL" };
    let flags = match (conclusion.invocation.has_suggested, has_usage) {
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
