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

/// A control plane that has the API, unless its Kubernetes is too old for that.
fn plane_with_policies() -> Option<Plane> {
    has_policies().then(|| Plane::start(&POLICY_FLAGS, true))
}
