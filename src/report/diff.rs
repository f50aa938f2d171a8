//! What `podmend preview` and `podmend fix` would change.

use similar::{Algorithm, TextDiff};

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

/// The diff of one file, as `git apply` and `patch -p1` take it.
pub fn unified(file: &str, byte_order_mark: &str, old: &str, new: &str) -> String {
    let [old, new] = [old, new].map(|text| [byte_order_mark, text].concat());
    let path = file.trim_start_matches("./").trim_start_matches('/');
    let diff = TextDiff::configure().algorithm(Algorithm::Patience).diff_lines(&old, &new);
    diff.unified_diff().header(&format!("a/{path}"), &format!("b/{path}")).to_string()
}
