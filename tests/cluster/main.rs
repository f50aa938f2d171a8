//! podmend against a real API server.

#[path = "../support/mod.rs"]
mod support;

mod admission;
mod certificates;
mod check;
mod connect;
mod controller;
mod dry_run;
mod injector;
mod kubelet;
mod limits;
mod pool;
mod property;
mod real;
mod recovery;
mod rollout;
mod server;
mod sources;
mod starts;
mod templates;
mod workloads;

/// A pod's spec that `restricted` refuses, and that podmend can mend with no gamble.
const MENDABLE: &str = "securityContext: {runAsUser: 1000}, containers: [{name: db, image: 'db:1'}]";
/// One that nothing can mend.
const BLOCKED: &str = "securityContext: {runAsUser: 1000}, containers: [{name: db, image: 'db:1'}], volumes: [{name: logs, hostPath: {path: /var/log}}]";
/// One whose user only its image knows.
const UNDECLARED: &str = "containers: [{name: app, image: 'app:1'}]";

#[track_caller]
fn assert_has(text: &str, part: &str) {
    assert!(text.contains(part), "{part:?} is not in:\n{text}");
}
