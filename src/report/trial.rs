//! What a trial is about to create, for the person who has to agree.

use super::page::{BOLD, Page, YELLOW};
use crate::pod::text;
use crate::trial::Candidate;

/// `probe_image` is `None` if the network is not to be tested.
pub fn announcement(candidates: &[Candidate<'_>], copy_secrets: bool, probe_image: Option<&str>) -> Page {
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
    page.plain(
        "  in a mended pod with a PVC, BusyBox containers that run as root to set that emptyDir's owner and modes",
    );
    page.plain("Each namespace also gets a PriorityClass, so that its pods give way to all others.");
    match probe_image {
        Some(image) => page.plain(&format!("First, two pods with the image {image} test that the policy is enforced.")),
        None => page.line(
            YELLOW,
            "With --allow-unisolated, nothing tests that the policy is enforced. If it is not, a copy can reach any IP \
             address.",
        ),
    }
    page
}
