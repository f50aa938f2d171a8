//! `restricted` requires `runAsNonRoot: true` on the pod or on each container, and allows `false` nowhere.

use crate::pod::List;
use crate::pod::fields::RUN_AS_NON_ROOT;
use crate::standards::Violation;
use crate::standards::check::{Check, SameIf};
use crate::standards::rule::Requirement::{EachContainerHas, IsNot};
use crate::standards::rule::When::{self, Restricted};
use crate::standards::rule::{OUTSIDE_USER_NAMESPACE, Rule};

const APPLIES: &[When] = &[Restricted, OUTSIDE_USER_NAMESPACE];

pub static CHECK: Check = Check {
    id: "runAsNonRoot",
    help: "The restricted level requires runAsNonRoot: true on the pod or on each container.",
    rules: &[Rule(APPLIES, IsNot(&RUN_AS_NON_ROOT, false)), Rule(APPLIES, EachContainerHas(&RUN_AS_NON_ROOT))],
    demand: |violation| if violation.value.is_null() { "requires true" } else { "does not allow false" }.to_owned(),
    remedy,
    same_if: SameIf::Value,
};

/// The remedy for a container whose author asked for root.
pub(super) fn other_user(violation: &Violation) -> &'static str {
    if violation.is_in(List::Init) {
        "give it a non-root user with a rule's `override`, or drop it with `removeInitContainers`"
    } else {
        "if the image can run as another user, give it one with a rule's `override`"
    }
}

fn remedy(violation: &Violation) -> &'static str {
    if !violation.value.is_null() {
        other_user(violation)
    } else if violation.is_container_administrator {
        "if the image can run as another user, `override` its `windowsOptions.runAsUserName`, for example with ContainerUser"
    } else {
        "give the container a non-root user and set it to true"
    }
}

#[test]
fn cases() {
    use crate::standards::Level::{Baseline, Restricted};

    super::assert_cases(
        &CHECK,
        &[
            (
                Restricted,
                0,
                "securityContext: {runAsNonRoot: null}",
                "",
                &["containers[db].securityContext.runAsNonRoot: restricted requires true"],
            ),
            (Baseline, 34, "securityContext: {runAsNonRoot: null}", "", &[]),
            (Restricted, 34, "securityContext: {runAsNonRoot: null}", "securityContext: {runAsNonRoot: true}", &[]),
            (
                Restricted,
                34,
                "",
                "securityContext: {runAsNonRoot: false}",
                &["containers[db].securityContext.runAsNonRoot: restricted does not allow false"],
            ),
            (Restricted, 35, "hostUsers: false, securityContext: {runAsNonRoot: null}", "", &[]),
        ],
    );
}
