//! Neither level allows an unconfined AppArmor profile, as a field or as a legacy annotation.

use super::profiles;
use crate::pod::fields::APP_ARMOR_PROFILE;
use crate::pod::names;
use crate::standards::check::{Check, Evaluation, SameIf};

pub static CHECK: Check = Check {
    id: "appArmorProfile",
    help: "Neither level allows an unconfined AppArmor profile.",
    run,
    demand: profiles::demand,
    remedy: profiles::remedy,
    same_if: SameIf::Value,
};

fn run(evaluation: &mut Evaluation<'_>) {
    profiles::check_types(evaluation, &APP_ARMOR_PROFILE);
    let annotations = evaluation.pod.metadata.annotations.keys();
    for name in annotations.filter(|name| name.starts_with(names::CONTAINER_APPARMOR)) {
        profiles::check_annotation(evaluation, name, &["", "runtime/default"]);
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
                "securityContext: {appArmorProfile: {type: Unconfined}}",
                &["containers[db].securityContext.appArmorProfile.type: baseline does not allow Unconfined"],
            ),
            (Restricted, 34, "annotations: {container.apparmor.security.beta.kubernetes.io/db: localhost/db}", "", &[]),
            (
                Baseline,
                34,
                "annotations: {container.apparmor.security.beta.kubernetes.io/db: unconfined}",
                "",
                &[
                    "metadata.annotations[container.apparmor.security.beta.kubernetes.io/db]: baseline does not allow unconfined",
                ],
            ),
        ],
    );
}
