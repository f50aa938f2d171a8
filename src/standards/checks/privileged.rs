//! Neither level allows a privileged container.

use crate::pod::fields::PRIVILEGED;
use crate::standards::check::{Check, Evaluation, SameIf};

pub static CHECK: Check = Check {
    id: "privileged",
    help: "Neither level allows a privileged container.",
    run,
    demand: |_| "allows no privileged container".to_owned(),
    remedy: |_| "run the workload in a namespace that allows it, or `override` it if the container can do without",
    same_if: SameIf::Path,
};

fn run(evaluation: &mut Evaluation<'_>) {
    for (place, _) in evaluation.containers() {
        if evaluation.pod.own(place, &PRIVILEGED).is_some_and(|value| value == true) {
            evaluation.report(place, &PRIVILEGED, true);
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
                "securityContext: {privileged: true}",
                &["containers[db].securityContext.privileged: baseline allows no privileged container"],
            ),
            (Restricted, 34, "", "securityContext: {privileged: false}", &[]),
        ],
    );
}
