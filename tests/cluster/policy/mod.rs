//! The baseline as a MutatingAdmissionPolicy.

mod agreement;
mod export;
mod standby;

use std::process::Command;

use crate::support::plane::{POLICY_FLAGS, Plane};
use crate::support::process::{self, program};

/// A control plane that has the API, unless its Kubernetes is too old for that.
fn plane_with_policies() -> Option<Plane> {
    let version = process::run(Command::new(program("kube-apiserver")).arg("--version"), "").out;
    let minor: u32 = version.split('.').nth(1).unwrap().parse().unwrap();
    (minor >= 34).then(|| Plane::start(&POLICY_FLAGS, true))
}
