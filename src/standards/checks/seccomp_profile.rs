//! Neither level allows an unconfined seccomp profile, and from v1.19 `restricted` requires a profile.
//!
//! Before v1.19 a profile was an annotation.

use serde_json::Value;

use super::profiles;
use crate::pod::fields::SECCOMP_PROFILE;
use crate::pod::{Place, names};
use crate::standards::check::{Check, Evaluation, SameIf};

pub static CHECK: Check = Check {
    id: "seccompProfile",
    help: "Neither level allows an unconfined seccomp profile, and the restricted level requires a profile.",
    run,
    demand: profiles::demand,
    remedy: profiles::remedy,
    same_if: SameIf::Value,
};

fn run(evaluation: &mut Evaluation<'_>) {
    if !evaluation.since(19) {
        let of_containers =
            evaluation.containers().map(|(_, container)| format!("{}{}", names::CONTAINER_SECCOMP, container.name));
        for name in of_containers.chain([names::POD_SECCOMP.to_owned()]) {
            profiles::check_annotation(evaluation, &name, &["runtime/default", "docker/default"]);
        }
        return;
    }
    let is_required = evaluation.restricted_since(19);
    if is_required && evaluation.exempts_windows() {
        return;
    }
    profiles::check_types(evaluation, &SECCOMP_PROFILE);
    let pod = evaluation.pod;
    if is_required && evaluation.containers().any(|(place, _)| pod.effective(place, &SECCOMP_PROFILE).is_none()) {
        evaluation.report(Place::Pod, &SECCOMP_PROFILE, Value::Null);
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
