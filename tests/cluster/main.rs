//! podmend against a real API server.

#[path = "../support/mod.rs"]
mod support;

mod admission;
mod blanket_requests;
mod certificates;
mod check;
mod connect;
mod controller;
mod dry_run;
mod exemptions;
mod injector;
mod kubelet;
mod limits;
mod on_demand;
mod policy;
mod pool;
mod property;
mod real;
mod recovery;
mod rollout;
mod server;
mod sources;
mod starts;
mod summary;
mod templates;
mod tenants;
mod usage;
mod workloads;

use std::ops::Deref;
use std::sync::OnceLock;

use serde_json::{Value, json};

use support::install::{Replica, install};
use support::plane::Plane;

/// A pod's spec that `restricted` refuses, and that podmend can mend with no risk.
const MENDABLE: &str = "securityContext: {runAsUser: 1000}, containers: [{name: db, image: 'db:1'}]";
/// One that passes by itself.
const HARDENED: &str = "securityContext: {runAsUser: 5, runAsNonRoot: true, seccompProfile: {type: RuntimeDefault}},
    containers: [{name: db, image: a, securityContext: {allowPrivilegeEscalation: false, capabilities: {drop: [ALL]}}}]";
/// One that nothing can mend.
const BLOCKED: &str = "securityContext: {runAsUser: 1000}, containers: [{name: db, image: 'db:1'}], volumes: [{name: logs, hostPath: {path: /var/log}}]";
/// One whose user only its image knows.
const UNDECLARED: &str = "containers: [{name: app, image: 'app:1'}]";

#[track_caller]
fn assert_has(text: &str, part: &str) {
    assert!(text.contains(part), "{part:?} is not in:\n{text}");
}

/// A Job whose pod has these keys in its spec.
fn job(name: &str, spec: &str) -> Value {
    let spec = support::pod("job", &format!("restartPolicy: Never, {spec}"))["spec"].take();
    json!({"apiVersion": "batch/v1", "kind": "Job", "metadata": {"name": name}, "spec": {"template": {"spec": spec}}})
}

fn add_host_path_volume(plane: &Plane, namespace: &str, claim: &str) {
    let volume = format!(
        "{{apiVersion: v1, kind: PersistentVolume, metadata: {{name: {namespace}-{claim}}}, spec: {{hostPath: {{path: /a}},
           capacity: {{storage: 1Gi}}, accessModes: [ReadWriteOnce], claimRef: {{namespace: {namespace}, name: {claim}}}}}}}"
    );
    plane.apply("", &support::yaml(&volume)).ok();
}

/// A control plane where podmend is already running.
struct Installed {
    plane: &'static Plane,
    replica: &'static Replica,
}

/// podmend with the default baseline. It is installed once, and tests use it at the same time, each in its own namespaces.
///
/// A test that changes the baseline, a webhook or the process, or that reads a total, takes `pool::plane()` instead.
fn default_install() -> Installed {
    static SHARED: OnceLock<(pool::Borrowed, Replica)> = OnceLock::new();
    let (plane, replica) = SHARED.get_or_init(|| {
        let plane = pool::plane();
        let replica = install(&plane, "", "");
        support::wait("podmend leads", || replica.sample("leader") == Some(1.0));
        (plane, replica)
    });
    Installed { plane, replica }
}

impl Deref for Installed {
    type Target = Plane;

    fn deref(&self) -> &Plane {
        self.plane
    }
}

impl Drop for Installed {
    fn drop(&mut self) {
        if std::thread::panicking() {
            eprintln!("podmend's log:\n{}", self.replica.daemon.log());
        }
    }
}
