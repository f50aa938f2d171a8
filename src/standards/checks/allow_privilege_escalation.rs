//! `restricted` requires `allowPrivilegeEscalation: false` on each Linux container, from v1.8.

use crate::pod::fields::ALLOW_PRIVILEGE_ESCALATION;
use crate::standards::check::{Check, Evaluation, SameIf};

pub static CHECK: Check = Check {
    id: "allowPrivilegeEscalation",
    help: "The restricted level requires allowPrivilegeEscalation: false on each Linux container.",
    run,
    demand: |_| "requires false".to_owned(),
    remedy: |_| "if the container runs no setuid program, set it to false with a rule's `override`",
    same_if: SameIf::Path,
};

fn run(evaluation: &mut Evaluation<'_>) {
    if !evaluation.restricted_since(8) || evaluation.exempts_windows() {
        return;
    }
    for (place, _) in evaluation.containers() {
        let value = evaluation.pod.own(place, &ALLOW_PRIVILEGE_ESCALATION);
        if value.is_none_or(|value| value != false) {
            evaluation.report(place, &ALLOW_PRIVILEGE_ESCALATION, value.cloned());
        }
    }
}

#[test]
fn cases() {
    use crate::standards::Level::{Baseline, Restricted};

    super::assert_cases(
        &CHECK,
        &[
            (Restricted, 7, "", "securityContext: {allowPrivilegeEscalation: null}", &[]),
            (
                Restricted,
                8,
                "",
                "securityContext: {allowPrivilegeEscalation: null}",
                &["containers[db].securityContext.allowPrivilegeEscalation: restricted requires false"],
            ),
            (Baseline, 34, "", "securityContext: {allowPrivilegeEscalation: null}", &[]),
            (
                Restricted,
                34,
                "",
                "securityContext: {allowPrivilegeEscalation: true}",
                &["containers[db].securityContext.allowPrivilegeEscalation: restricted requires false"],
            ),
            (
                Restricted,
                24,
                "os: {name: windows}",
                "securityContext: {allowPrivilegeEscalation: null}",
                &["containers[db].securityContext.allowPrivilegeEscalation: restricted requires false"],
            ),
            (Restricted, 25, "os: {name: windows}", "securityContext: {allowPrivilegeEscalation: null}", &[]),
        ],
    );
}
