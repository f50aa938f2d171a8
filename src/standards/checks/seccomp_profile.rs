//! Neither level allows an unconfined seccomp profile, and from v1.19 `restricted` requires a profile.
//!
//! Before v1.19 a profile was an annotation.

use super::profiles;
use crate::pod::fields::SECCOMP_PROFILE;
use crate::pod::names;
use crate::standards::check::{Check, SameIf};
use crate::standards::rule::Annotations::{Named, OfContainers};
use crate::standards::rule::Requirement::{NamesProfile, PartIsOneOf, PodCoversContainers};
use crate::standards::rule::When::{self, Restricted, Since, Unless, Windows};
use crate::standards::rule::{ON_LINUX, Rule};

const BEFORE_THE_FIELD: &[When] = &[Unless(&[Since(19)])];
const DEFAULT_PROFILE: &[&str] = &["runtime/default", "docker/default"];

pub static CHECK: Check = Check {
    id: "seccompProfile",
    help: "Neither level allows an unconfined seccomp profile, and the restricted level requires a profile.",
    rules: &[
        Rule(BEFORE_THE_FIELD, NamesProfile(OfContainers(names::CONTAINER_SECCOMP), DEFAULT_PROFILE)),
        Rule(BEFORE_THE_FIELD, NamesProfile(Named(names::POD_SECCOMP), DEFAULT_PROFILE)),
        Rule(
            &[Since(19), Unless(&[Restricted, Since(25), Windows])],
            PartIsOneOf(&SECCOMP_PROFILE, "type", profiles::CONFINING),
        ),
        Rule(&[Restricted, Since(19), ON_LINUX], PodCoversContainers(&SECCOMP_PROFILE)),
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
                "securityContext: {seccompProfile: {type: Unconfined}}",
                &["containers[db].securityContext.seccompProfile.type: baseline does not allow Unconfined"],
            ),
            (Baseline, 34, "securityContext: {seccompProfile: null}", "", &[]),
            (
                Restricted,
                24,
                "os: {name: windows}, securityContext: {seccompProfile: null}",
                "",
                &["securityContext.seccompProfile.type: restricted requires RuntimeDefault or Localhost"],
            ),
            (Restricted, 25, "os: {name: windows}, securityContext: {seccompProfile: null}", "", &[]),
            (
                Baseline,
                18,
                "annotations: {seccomp.security.alpha.kubernetes.io/pod: unconfined}",
                "",
                &["metadata.annotations[seccomp.security.alpha.kubernetes.io/pod]: baseline does not allow unconfined"],
            ),
        ],
    );
}
