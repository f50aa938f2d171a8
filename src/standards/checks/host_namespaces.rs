//! Neither level allows sharing the node's network, process or IPC namespace.

use crate::standards::check::{Check, SameIf};
use crate::standards::rule::Requirement::NoHostNamespace;
use crate::standards::rule::Rule;

pub static CHECK: Check = Check {
    id: "hostNamespaces",
    help: "Neither level allows sharing the node's network, process or IPC namespace.",
    rules: &[Rule(&[], NoHostNamespace)],
    demand: |_| "allows no host namespace".to_owned(),
    remedy: |_| "turn it off where the pod is defined, or run the workload in a namespace that allows it",
    same_if: SameIf::Path,
};

#[test]
fn cases() {
    use crate::standards::Level::{Baseline, Restricted};

    super::assert_cases(
        &CHECK,
        &[
            (
                Baseline,
                0,
                "hostNetwork: true, hostIPC: true",
                "",
                &["hostNetwork: baseline allows no host namespace", "hostIPC: baseline allows no host namespace"],
            ),
            (Restricted, 34, "hostPID: true", "", &["hostPID: restricted allows no host namespace"]),
            (Restricted, 34, "hostPID: false", "", &[]),
        ],
    );
}
