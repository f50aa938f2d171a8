//! Which violations an update adds, so that a workload that is already blocked can still be changed.

use std::collections::HashSet;

use crate::finding::Finding;
use crate::standards::{Identity, Violation};

/// The parts of a finding. They do not change when another part goes, or when a list is reordered.
fn parts(finding: &Finding) -> Vec<Identity<'_>> {
    finding.violation().map_or_else(|| vec![Identity::of_path(&finding.field)], Violation::identities)
}

/// The findings of `new` that `old` did not have.
pub fn added<'a>(new: &'a [Finding], old: &[Finding]) -> Vec<&'a Finding> {
    let known: HashSet<Identity<'_>> = old.iter().flat_map(parts).collect();
    new.iter().filter(|finding| parts(finding).iter().any(|part| !known.contains(part))).collect()
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::pod::from_yaml;
    use crate::standards::{Level, Version, check};

    fn adds(old: &str, new: &str) -> usize {
        let findings = |container| {
            check(
                &from_yaml(&format!("spec: {{containers: [{{name: a, {container}}}]}}")),
                Level::Baseline,
                Version::LATEST,
            )
            .into_iter()
            .map(Finding::from)
            .collect::<Vec<_>>()
        };
        added(&findings(new), &findings(old)).len()
    }

    #[test]
    fn giving_up_one_capability_is_progress_and_taking_another_is_not() {
        let one = "securityContext: {capabilities: {add: [BPF]}}";
        let two = "securityContext: {capabilities: {add: [BPF, NET_ADMIN]}}";
        assert_eq!((adds(two, one), adds(one, two)), (0, 1));
    }

    #[test]
    fn a_host_port_that_moves_down_its_list_is_not_new() {
        assert_eq!(adds("ports: [{hostPort: 1}]", "ports: [{}, {hostPort: 1}]"), 0);
    }
}
