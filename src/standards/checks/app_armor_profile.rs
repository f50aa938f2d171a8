//! Neither level allows an unconfined AppArmor profile, as a field or as a legacy annotation.

use super::profiles;
use crate::pod::fields::APP_ARMOR_PROFILE;
use crate::pod::names;
use crate::standards::check::{Check, SameIf};
use crate::standards::rule::Annotations::StartingWith;
use crate::standards::rule::Requirement::{NamesProfile, PartIsOneOf};
use crate::standards::rule::Rule;

pub static CHECK: Check = Check {
    id: "appArmorProfile",
    help: "Neither level allows an unconfined AppArmor profile.",
    rules: &[
        Rule(&[], PartIsOneOf(&APP_ARMOR_PROFILE, "type", profiles::CONFINING)),
        Rule(&[], NamesProfile(StartingWith(names::CONTAINER_APPARMOR), &["", "runtime/default"])),
    ],
    demand: profiles::demand,
    remedy: profiles::remedy,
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
