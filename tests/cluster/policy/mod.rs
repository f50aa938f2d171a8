//! The baseline as a MutatingAdmissionPolicy.

mod agreement;
mod export;
mod standby;

use std::process::Command;

use crate::support::plane::{POLICY_FLAGS, Plane};
use crate::support::process::{self, program};

/// Whether the Kubernetes under test can serve the API.
pub fn has_policies() -> bool {
    let version = process::run(Command::new(program("kube-apiserver")).arg("--version"), "").out;
    version.split('.').nth(1).unwrap().parse::<u32>().unwrap() >= 34
}

/// A control plane that has the API.
fn plane_with_policies() -> Plane {
    assert!(has_policies(), "this test needs Kubernetes 1.34 or later: add `--skip policy::`");
    Plane::start(&POLICY_FLAGS, true)
}
