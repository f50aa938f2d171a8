//! `check --summary`: one line for each namespace.

use super::Conclusion;
use super::page::{BOLD, Page};
use super::table::aligned;
use crate::check::Report;
use crate::check::advice::{Advice, NextStep};
use crate::pod::names;
use crate::standards::Level;

/// Pod Security's name for a level, or for meeting neither.
pub fn level_name(level: Option<Level>) -> String {
    level.map_or("privileged".to_owned(), |level| level.to_string())
}

pub fn summary(report: &Report, conclusion: &Conclusion) -> Page {
    let cells = |advice: &Advice| {
        let levels = [advice.enforced, advice.levels.now, advice.levels.after_mending].map(level_name);
        [&[advice.name.clone()][..], &levels].concat()
    };
    let heading = ["NAMESPACE", "ENFORCES", "MEETS NOW", "WITH PODMEND"].map(str::to_owned).to_vec();
    let rows: Vec<Vec<String>> = [heading].into_iter().chain(conclusion.namespaces.iter().map(cells)).collect();
    let mut lines = aligned(&rows).into_iter();
    let mut page = Page::default();
    page.line(BOLD, &format!("{}NEXT", lines.next().unwrap_or_default()));
    for (line, Advice { name, next, safe_to_raise_to, .. }) in lines.zip(&conclusion.namespaces) {
        let step = next.as_ref().filter(|step| **step != NextStep::Enforce || safe_to_raise_to.is_some());
        let next = step.map_or("nothing".to_owned(), |step| conclusion.invocation.describe(step, name));
        page.plain(&format!("{line}{next}"));
    }
    page.plain("");
    super::table::remarks(report, conclusion, &mut page);
    let mut commands = Vec::new();
    for level in [Level::Baseline, Level::Restricted] {
        let safe = conclusion.namespaces.iter().filter(|advice| advice.safe_to_raise_to == Some(level));
        let names: Vec<&str> = safe.map(|advice| advice.name.as_str()).collect();
        if !names.is_empty() {
            commands.push(format!("kubectl label --overwrite ns {} {}={level}", names.join(" "), names::ENFORCE));
        }
    }
    page.line(
        BOLD,
        if commands.is_empty() { "No namespace can enforce a stricter level today." } else { "These are safe today:" },
    );
    commands.iter().for_each(|command| page.plain(command));
    page
}
