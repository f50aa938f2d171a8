//! `restricted` does not allow `runAsUser: 0`, from v1.23.

use crate::pod::fields::RUN_AS_USER;
use crate::standards::check::{Check, Evaluation, SameIf};

pub static CHECK: Check = Check {
    id: "runAsUser",
    help: "The restricted level does not allow runAsUser: 0.",
    run,
    demand: |_| "does not allow UID 0".to_owned(),
    remedy: super::run_as_non_root::other_user,
    same_if: SameIf::Path,
};

fn run(evaluation: &mut Evaluation<'_>) {
    if !evaluation.restricted_since(23) || evaluation.allows_root() {
        return;
    }
    for place in evaluation.places() {
        if evaluation.pod.own(place, &RUN_AS_USER).is_some_and(|uid| uid == 0) {
            evaluation.report(place, &RUN_AS_USER, 0);
        }
    }
}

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
