//! What a trial is about to create, for the person who has to agree.

use super::page::{BOLD, Page, YELLOW};
use crate::audit::trial::Candidate;
use crate::pod::text;

pub fn announcement(candidates: &[Candidate<'_>], copy_secrets: bool) -> Page {
    let mut page = Page::default();
    page.line(BOLD, &format!("A trial starts copies of the pods of {}:", text::count(candidates.len(), "workload")));
    candidates.iter().for_each(|candidate| {
        page.plain(&format!("  {} {}/{}", candidate.kind, candidate.namespace(), candidate.name))
    });
    page.plain("For each of their namespaces, it creates a temporary namespace named podmend-trial-*, which contains:");
    page.plain("  a NetworkPolicy that denies everything, and a ServiceAccount with no token");
    let secrets = if copy_secrets { "and their other Secrets" } else { "and placeholders for their other Secrets" };
    page.plain(&format!("  copies of their ConfigMaps and pull Secrets, {secrets}"));
    page.plain("  unmended and mended pods, a few at a time, with no DNS and an emptyDir in place of each PVC");
    page.line(
        YELLOW,
        "Not every network plugin enforces a NetworkPolicy. Without that, a copy can reach any IP address.",
    );
    page
}
