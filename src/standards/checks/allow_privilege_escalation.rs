//! `restricted` requires `allowPrivilegeEscalation: false` on each Linux container, from v1.8.

use crate::pod::fields::ALLOW_PRIVILEGE_ESCALATION;
use crate::standards::check::{Check, SameIf};
use crate::standards::rule::Requirement::{EachContainerHas, IsNot};
use crate::standards::rule::When::{self, Restricted, Since};
use crate::standards::rule::{ON_LINUX, Rule};

const APPLIES: &[When] = &[Restricted, Since(8), ON_LINUX];

pub static CHECK: Check = Check {
    id: "allowPrivilegeEscalation",
    help: "The restricted level requires allowPrivilegeEscalation: false on each Linux container.",
    rules: &[
        Rule(APPLIES, IsNot(&ALLOW_PRIVILEGE_ESCALATION, true)),
        Rule(APPLIES, EachContainerHas(&ALLOW_PRIVILEGE_ESCALATION)),
    ],
    demand: |_| "requires false".to_owned(),
    remedy: |_| "if the container runs no setuid program, set it to false with a rule's `override`",
    same_if: SameIf::Path,
};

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
