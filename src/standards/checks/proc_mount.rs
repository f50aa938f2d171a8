//! Both levels allow only the default `procMount`. From v1.35 `baseline` allows any in a user namespace.

use crate::pod::fields::PROC_MOUNT;
use crate::standards::check::{Check, SameIf};
use crate::standards::rule::Requirement::{self, IsOneOf};
use crate::standards::rule::When::{Restricted, Unless};
use crate::standards::rule::{OUTSIDE_USER_NAMESPACE, Rule};

const IS_DEFAULT: Requirement = IsOneOf(&PROC_MOUNT, &[("Default", 0)]);

pub static CHECK: Check = Check {
    id: "procMount",
    help: "Both levels allow only the default procMount.",
    rules: &[Rule(&[Restricted], IS_DEFAULT), Rule(&[Unless(&[Restricted]), OUTSIDE_USER_NAMESPACE], IS_DEFAULT)],
    demand: |_| "allows only Default".to_owned(),
    remedy: |_| "`override` it with Default",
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
