//! Neither level allows a Windows host process.

use crate::pod::fields::HOST_PROCESS;
use crate::standards::check::{Check, SameIf};
use crate::standards::rule::Requirement::IsNot;
use crate::standards::rule::Rule;

pub static CHECK: Check = Check {
    id: "windowsHostProcess",
    help: "Neither level allows a Windows host process.",
    rules: &[Rule(&[], IsNot(&HOST_PROCESS, true))],
    demand: |_| "allows no host process".to_owned(),
    remedy: super::host_namespaces::CHECK.remedy,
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
                "securityContext: {windowsOptions: {hostProcess: true}}",
                &["containers[db].securityContext.windowsOptions.hostProcess: baseline allows no host process"],
            ),
            (Restricted, 34, "securityContext: {windowsOptions: {hostProcess: false}}", "", &[]),
        ],
    );
}
