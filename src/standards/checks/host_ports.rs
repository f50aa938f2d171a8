//! Neither level allows a `hostPort`.

use crate::standards::check::{Check, SameIf};
use crate::standards::rule::Requirement::NoHostPort;
use crate::standards::rule::Rule;

pub static CHECK: Check = Check {
    id: "hostPorts",
    help: "Neither level allows a hostPort.",
    rules: &[Rule(&[], NoHostPort)],
    demand: |_| "allows no host port".to_owned(),
    remedy: |_| "expose the port through a Service",
    same_if: SameIf::Container,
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
                "",
                "ports: [{}, {hostPort: 80}]",
                &["containers[db].ports[1].hostPort: baseline allows no host port"],
            ),
            (Restricted, 34, "", "ports: [{hostPort: 0}]", &[]),
        ],
    );
}
