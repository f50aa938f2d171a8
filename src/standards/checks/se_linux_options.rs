//! Both levels allow only the containers' own SELinux types, and no SELinux user or role.

use crate::pod::Path;
use crate::pod::fields::SE_LINUX_OPTIONS;
use crate::pod::{Key, json};
use crate::standards::check::{Check, Evaluation, SameIf};

/// Each type, with the first version that allows it.
pub const SE_LINUX_TYPES: [(&str, u32); 4] =
    [("container_t", 0), ("container_init_t", 0), ("container_kvm_t", 0), ("container_engine_t", 31)];

pub static CHECK: Check = Check {
    id: "seLinuxOptions",
    help: "Both levels allow only the SELinux types of containers, and no SELinux user or role.",
    run,
    demand: |violation| format!("does not allow {}", violation.shown_value()),
    remedy: |_| "`override` seLinuxOptions with the type container_t, and no user or role",
    same_if: SameIf::Value,
};

fn run(evaluation: &mut Evaluation<'_>) {
    for place in evaluation.places() {
        let Some(options) = evaluation.pod.own(place, &SE_LINUX_OPTIONS) else { continue };
        for part in ["type", "user", "role"] {
            let value = json::string(options, &[part]);
            let is_allowed_type =
                part == "type" && SE_LINUX_TYPES.iter().any(|&(name, minor)| name == value && evaluation.since(minor));
            if !value.is_empty() && !is_allowed_type {
                evaluation.report_at(
                    place,
                    Some(&SE_LINUX_OPTIONS),
                    Path::clone(&Key::named(&SE_LINUX_OPTIONS, part)),
                    value,
                );
            }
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
