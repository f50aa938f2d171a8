//! `podmend rollout`: the move to `restricted`, the pods that it leaves, and the ways that it stops.

mod chaos;
mod leaves;
mod migration;
mod operators;
mod plan;
mod stops;
mod undo;
mod waits;

use serde_json::Value;

use crate::MENDABLE;
use crate::kubelet::{await_ready, running, with_kubelet};
use crate::support::plane::{MEND, Plane};
use crate::support::process::{self, Daemon, Ran};
use crate::support::{annotation, pod, wait, yaml};

fn budget(set: &str, unavailable: u32) -> Value {
    yaml(&format!(
        "{{apiVersion: policy/v1, kind: PodDisruptionBudget, metadata: {{name: {set}}}, spec: {{maxUnavailable: {unavailable}, selector: {{matchLabels: {{set: {set}}}}}}}}}"
    ))
}

/// The names of the pods that podmend has changed.
fn mended(plane: &Plane, namespace: &str) -> Vec<String> {
    let pods = plane.pods(namespace).into_iter().filter(|pod| !annotation(pod, "injected").is_empty());
    pods.map(|pod| pod["metadata"]["name"].as_str().unwrap().to_owned()).collect()
}

/// Waits for this many pods, and makes them Ready.
pub fn start_pods(plane: &Plane, namespace: &str, count: usize) {
    with_kubelet(plane, namespace, |pod, _| running(pod), || await_ready(plane, namespace, count));
}

/// Opts a namespace in, and waits until its new pods are mended.
fn opt_in(plane: &Plane, namespace: &str) {
    plane.label(namespace, MEND).ok();
    wait("the label is in force", || {
        !annotation(&plane.dry_run(namespace, &pod("probe", MENDABLE)).ok(), "injected").is_empty()
    });
}

/// An opted-in namespace with these objects, whose `pods` pods were Ready before it was opted in.
fn unmended_namespace(plane: &Plane, objects: &[Value], pods: usize) -> String {
    let ns = plane.namespace(&[]);
    for object in objects {
        plane.apply(&ns, object).ok();
    }
    start_pods(plane, &ns, pods);
    opt_in(plane, &ns);
    ns
}

fn rollout(plane: &Plane, namespace: &str, flags: &str) -> Ran {
    plane.podmend("admin", &format!("rollout -n {namespace} {flags}"), "")
}

/// Starts a rollout that does not ask, and whose replacements need not settle.
fn spawn_rollout(plane: &Plane, namespace: &str, flags: &str) -> Daemon {
    let mut command = process::podmend();
    command.env("KUBECONFIG", plane.kubeconfig("admin")).env("XDG_STATE_HOME", plane.file("state"));
    command.args(["rollout", "-n", namespace, "--yes", "--settle=0s"]).args(flags.split_whitespace());
    Daemon::spawn(&mut command, &plane.file(&format!("rollout-{}.log", fastrand::u64(..))))
}
