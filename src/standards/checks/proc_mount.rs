//! Both levels allow only the default `procMount`. From v1.35 `baseline` allows any in a user namespace.

use crate::pod::fields::PROC_MOUNT;
use crate::standards::Level;
use crate::standards::check::{Check, Evaluation, SameIf};

pub static CHECK: Check = Check {
    id: "procMount",
    help: "Both levels allow only the default procMount.",
    run,
    demand: |_| "allows only Default".to_owned(),
    remedy: |_| "`override` it with Default",
    same_if: SameIf::Path,
};

fn run(evaluation: &mut Evaluation<'_>) {
    if evaluation.level == Level::Baseline && evaluation.allows_root() {
        return;
    }
    for (place, _) in evaluation.containers() {
        if let Some(kind) = evaluation.pod.own(place, &PROC_MOUNT).filter(|kind| *kind != "Default") {
            evaluation.report(place, &PROC_MOUNT, kind.clone());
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
                34,
                "",
                "securityContext: {procMount: Unmasked}",
                &["containers[db].securityContext.procMount: baseline allows only Default"],
            ),
            (Baseline, 34, "", "securityContext: {procMount: Default}", &[]),
            (Baseline, 35, "hostUsers: false", "securityContext: {procMount: Unmasked}", &[]),
            (
                Restricted,
                35,
                "hostUsers: false",
                "securityContext: {procMount: Unmasked}",
                &["containers[db].securityContext.procMount: restricted allows only Default"],
            ),
        ],
    );
}
