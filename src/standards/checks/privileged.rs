//! Neither level allows a privileged container.

use crate::pod::fields::PRIVILEGED;
use crate::standards::check::{Check, SameIf};
use crate::standards::rule::Requirement::IsNot;
use crate::standards::rule::Rule;

pub static CHECK: Check = Check {
    id: "privileged",
    help: "Neither level allows a privileged container.",
    rules: &[Rule(&[], IsNot(&PRIVILEGED, true))],
    demand: |_| "allows no privileged container".to_owned(),
    remedy: |_| "run the workload in a namespace that allows it, or `override` it if the container can do without",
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
                "",
                "securityContext: {privileged: true}",
                &["containers[db].securityContext.privileged: baseline allows no privileged container"],
            ),
            (Restricted, 34, "", "securityContext: {privileged: false}", &[]),
        ],
    );
}
