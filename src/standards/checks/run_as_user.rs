//! `restricted` does not allow `runAsUser: 0`, from v1.23.

use crate::pod::fields::RUN_AS_USER;
use crate::standards::check::{Check, SameIf};
use crate::standards::rule::Requirement::IsNotZero;
use crate::standards::rule::When::{Restricted, Since};
use crate::standards::rule::{OUTSIDE_USER_NAMESPACE, Rule};

pub static CHECK: Check = Check {
    id: "runAsUser",
    help: "The restricted level does not allow runAsUser: 0.",
    rules: &[Rule(&[Restricted, Since(23), OUTSIDE_USER_NAMESPACE], IsNotZero(&RUN_AS_USER))],
    demand: |_| "does not allow UID 0".to_owned(),
    remedy: super::run_as_non_root::other_user,
    same_if: SameIf::Path,
};

#[test]
fn cases() {
    use crate::standards::Level::{Baseline, Restricted};

    super::assert_cases(
        &CHECK,
        &[
            (Restricted, 22, "", "securityContext: {runAsUser: 0}", &[]),
            (
                Restricted,
                23,
                "",
                "securityContext: {runAsUser: 0}",
                &["containers[db].securityContext.runAsUser: restricted does not allow UID 0"],
            ),
            (Baseline, 34, "", "securityContext: {runAsUser: 0}", &[]),
            (
                Restricted,
                34,
                "securityContext: {runAsUser: 0}",
                "",
                &["securityContext.runAsUser: restricted does not allow UID 0"],
            ),
            (
                Restricted,
                34,
                "hostUsers: false",
                "securityContext: {runAsUser: 0}",
                &["containers[db].securityContext.runAsUser: restricted does not allow UID 0"],
            ),
            (Restricted, 35, "hostUsers: false", "securityContext: {runAsUser: 0}", &[]),
        ],
    );
}
