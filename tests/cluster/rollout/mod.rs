//! `podmend rollout`: the move to `restricted`, the pods that it leaves, and the ways that it stops.

mod chaos;
mod clusters;
mod data;
mod holds;
mod kills;
mod leaves;
mod migration;
mod operators;
mod overlap;
mod parallel;
mod plan;
mod resume;
mod stops;
mod surge;
mod undo;
mod verdicts;
mod verify;
mod waits;

use serde_json::{Value, json};

use crate::MENDABLE;
use crate::kubelet::{await_ready, is_ready, refused, running, with_kubelet};
use crate::support::plane::{MEND, Plane, path_of};
use crate::support::process::{self, Daemon, Ran};
use crate::support::{annotation, deployment, pod, wait, yaml};

/// Baseline files with which the root image of `UNDECLARED` does not start, and does.
const WRONG: &str = "assumeNonRoot: true";
const RIGHT: &str = "defaults: {container: {securityContext: {runAsUser: 999}}}";

/// A kubelet for root images, which start only without `runAsNonRoot` or with a UID.
fn root_kubelet(pod: &Value, _: &[Value]) -> Value {
    let context = &pod["spec"]["containers"][0]["securityContext"];
    let has_user = !context["runAsUser"].is_null() || !pod["spec"]["securityContext"]["runAsUser"].is_null();
    if context["runAsNonRoot"] == true && !has_user { refused("app") } else { running(pod) }
}

/// Runs a rollout with that kubelet, and returns its output.
#[track_caller]
fn run(plane: &Plane, namespace: &str, flags: &str, code: i32) -> String {
    let flags = format!("--yes --settle 0s {flags}");
    with_kubelet(plane, namespace, root_kubelet, || rollout(plane, namespace, &flags)).expect(code).out
}

/// Checks that a dry run and a real one both give this reason and this exit code, and change no pod.
#[track_caller]
fn assert_left(plane: &Plane, namespace: &str, code: i32, reason: &str) {
    let before = plane.pods(namespace);
    for flags in ["--dry-run", "--yes --settle 0s --timeout 2s"] {
        crate::assert_has(&rollout(plane, namespace, flags).expect(code).out, reason);
    }
    assert_eq!(plane.pods(namespace), before);
}

fn hold(plane: &Plane, namespace: &str) -> String {
    annotation(&plane.get(&format!("/api/v1/namespaces/{namespace}")), "hold").to_owned()
}

fn lease(namespace: &str) -> String {
    format!("/apis/coordination.k8s.io/v1/namespaces/{namespace}/leases/podmend-rollout")
}

/// Spares a test the wait for the Lease of a rollout that it has killed.
fn expire_lease(plane: &Plane, namespace: &str) {
    plane.patch(&lease(namespace), "merge", &json!({"spec": {"holderIdentity": null}}));
}

fn are_all_ready(plane: &Plane, namespace: &str, count: usize) -> bool {
    let pods = plane.pods(namespace);
    pods.len() == count && pods.iter().all(is_ready)
}

/// Keeps a pod from going once it is evicted, or with `None` lets it go.
fn set_finalizer(plane: &Plane, namespace: &str, name: &str, finalizer: Option<&str>) {
    let patch = json!({"metadata": {"finalizers": Vec::from_iter(finalizer)}});
    plane.patch(&format!("/api/v1/namespaces/{namespace}/pods/{name}"), "merge", &patch).ok();
}

/// The Deployment `pg`, whose one pod has these keys in its spec and writes to a claim.
fn on_claim(spec: &str, strategy: &str) -> Value {
    let mut pod = pod("pg", &format!("{spec}, volumes: [{{name: data, persistentVolumeClaim: {{claimName: pg}}}}]"));
    pod["spec"]["containers"][0]["volumeMounts"] = json!([{"name": "data", "mountPath": "/data"}]);
    let mut object = deployment("pg", 1, &pod);
    object["spec"]["strategy"] = json!({"type": strategy});
    object
}

/// Adds a ResourceQuota with one entry, and the status that its controller would give it.
fn add_quota(plane: &Plane, namespace: &str, key: &str, hard: &str, used: &str) {
    let quota =
        json!({"apiVersion": "v1", "kind": "ResourceQuota", "metadata": {"name": "q"}, "spec": {"hard": {key: hard}}});
    plane.apply(namespace, &quota).ok();
    let status = json!({"status": {"hard": {key: hard}, "used": {key: used}}});
    plane.patch(&format!("{}/status", path_of(namespace, &quota)), "merge", &status).ok();
}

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
    for object in objects.iter().filter(|object| object["kind"] == "Deployment") {
        let is_available =
            || plane.get(&path_of(&ns, object))["status"]["availableReplicas"] == object["spec"]["replicas"];
        wait("the Deployment is available", is_available);
    }
    opt_in(plane, &ns);
    ns
}

pub fn rollout(plane: &Plane, namespace: &str, flags: &str) -> Ran {
    plane.podmend("admin", &format!("rollout --offline -n {namespace} {flags}"), "")
}

/// Starts a rollout that does not ask, and whose replacements need not settle.
fn spawn_rollout(plane: &Plane, namespace: &str, flags: &str) -> Daemon {
    spawn_with(plane, &format!("-n {namespace} {flags}"))
}

fn spawn_with(plane: &Plane, flags: &str) -> Daemon {
    let mut command = process::podmend();
    command.env("KUBECONFIG", plane.kubeconfig("admin")).env("XDG_STATE_HOME", plane.file("state"));
    command.args(["rollout", "--offline", "--yes"]).args(flags.split_whitespace());
    if !flags.contains("--settle") {
        command.arg("--settle=0s");
    }
    Daemon::spawn(&mut command, &plane.file(&format!("rollout-{}.log", fastrand::u64(..))))
}
