//! Both levels allow only the containers' own SELinux types, and no SELinux user or role.

use crate::pod::fields::SE_LINUX_OPTIONS;
use crate::standards::check::{Check, SameIf};
use crate::standards::rule::Requirement::PartIsOneOf;
use crate::standards::rule::{Allowed, Rule};

const TYPES: Allowed =
    &[("", 0), ("container_t", 0), ("container_init_t", 0), ("container_kvm_t", 0), ("container_engine_t", 31)];

pub static CHECK: Check = Check {
    id: "seLinuxOptions",
    help: "Both levels allow only the SELinux types of containers, and no SELinux user or role.",
    rules: &[
        Rule(&[], PartIsOneOf(&SE_LINUX_OPTIONS, "type", TYPES)),
        Rule(&[], PartIsOneOf(&SE_LINUX_OPTIONS, "user", &[("", 0)])),
        Rule(&[], PartIsOneOf(&SE_LINUX_OPTIONS, "role", &[("", 0)])),
    ],
    demand: |violation| format!("does not allow {}", violation.shown_value()),
    remedy: |_| "`override` seLinuxOptions with the type container_t, and no user or role",
    same_if: SameIf::Value,
};

#[test]
fn cases() {
    use crate::standards::Level::{Baseline, Restricted};

    super::assert_cases(
        &CHECK,
        &[
            (
                Baseline,
                30,
                "",
                "securityContext: {seLinuxOptions: {type: container_engine_t}}",
                &["containers[db].securityContext.seLinuxOptions.type: baseline does not allow container_engine_t"],
            ),
            (Baseline, 31, "", "securityContext: {seLinuxOptions: {type: container_engine_t}}", &[]),
            (
                Restricted,
                34,
                "securityContext: {seLinuxOptions: {user: root, level: s0}}",
                "",
                &["securityContext.seLinuxOptions.user: restricted does not allow root"],
            ),
        ],
    );
}
