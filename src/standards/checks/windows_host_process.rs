//! Neither level allows a Windows host process.

use crate::pod::fields::HOST_PROCESS;
use crate::standards::check::{Check, Evaluation, SameIf};

pub static CHECK: Check = Check {
    id: "windowsHostProcess",
    help: "Neither level allows a Windows host process.",
    run,
    demand: |_| "allows no host process".to_owned(),
    remedy: super::host_namespaces::CHECK.remedy,
    same_if: SameIf::Path,
};

fn run(evaluation: &mut Evaluation<'_>) {
    for place in evaluation.places() {
        if evaluation.pod.own(place, &HOST_PROCESS).is_some_and(|value| value == true) {
            evaluation.report(place, &HOST_PROCESS, true);
        }
    }
}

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
