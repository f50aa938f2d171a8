//! What `podmend preview` would change, for a person.

use super::page::{BOLD, DIM, GREEN, Page, RED, YELLOW};
use crate::finding::Kind;
use crate::mend::Plan;

pub fn describe(name: &str, plan: &Plan) -> Page {
    let mut page = Page::default();
    page.line(BOLD, name);
    for change in &plan.changes {
        let (style, sign) = match (&change.was, &change.value) {
            (_, None) => (RED, '-'),
            (Some(_), _) => (YELLOW, '~'),
            (None, _) => (GREEN, '+'),
        };
        page.line(style, &format!("  {sign} {change}"));
    }
    for finding in &plan.findings {
        page.line(if finding.kind() == Kind::Blocker { RED } else { YELLOW }, &format!("  ! {}", finding.line()));
        page.line(DIM, &format!("    {}", finding.remedy()));
    }
    if plan.changes.is_empty() && plan.findings.is_empty() {
        page.line(DIM, if plan.skipped { "  skipped" } else { "  nothing to mend" });
    }
    page
}
