//! The controller's memory and `check -A`'s time, with 20,000 pods: `cargo bench --bench scale`.
//!
//! The pods are the operators' of tests/corpus, five to a StatefulSet. None has been mended, which is
//! the worst case: each has findings to hold and to report.

#[path = "../tests/support/mod.rs"]
mod support;

use std::process::{Command, Stdio};
use std::time::Instant;

use serde_json::{Value, json};

use support::install::install;
use support::plane::{MEND, Plane};
use support::process::{podmend, program};
use support::{corpus, files_in, items, stateful_set, wait};

const NAMESPACES: usize = 20;
const SETS: usize = 200;
const REPLICAS: u32 = 5;

/// A corpus pod with the bulk that a real one has.
fn fleshed_out(mut pod: Value) -> Value {
    let env: Vec<Value> = (0..8).map(|index| json!({"name": format!("SETTING_{index}"), "value": format!("a value of a common length, number {index}")})).collect();
    let mounts: Vec<Value> = items(&pod["spec"]["volumes"])
        .iter()
        .map(|v| json!({"name": v["name"], "mountPath": format!("/mnt/{}", v["name"].as_str().unwrap())}))
        .collect();
    for container in pod["spec"]["containers"].as_array_mut().unwrap() {
        (container["env"], container["volumeMounts"]) = (json!(env), json!(mounts));
    }
    pod
}

fn status(pod: &Value) -> Value {
    let since = "2026-01-01T00:00:00Z";
    let running = |c: &Value| {
        let id = format!("{:032x}{:032x}", fastrand::u128(..), fastrand::u128(..));
        json!({"name": c["name"], "image": c["image"], "imageID": format!("sha256:{id}"), "containerID": format!("containerd://{id}"), "ready": true, "state": {"running": {"startedAt": since}}})
    };
    let conditions = ["PodScheduled", "Initialized", "ContainersReady", "Ready"]
        .map(|kind| json!({"type": kind, "status": "True", "lastTransitionTime": since}));
    json!({"phase": "Running", "startTime": since, "conditions": conditions, "containerStatuses": items(&pod["spec"]["containers"]).iter().map(running).collect::<Vec<_>>()})
}

fn fill(plane: &Plane, namespace: &str, shapes: &[Value]) {
    for (index, shape) in shapes.iter().cycle().take(SETS).enumerate() {
        let set = plane.create(namespace, &stateful_set(&format!("set-{index}"), REPLICAS, shape), "").ok();
        let owner = json!({"apiVersion": "apps/v1", "kind": "StatefulSet", "name": set["metadata"]["name"], "uid": set["metadata"]["uid"], "controller": true});
        for ordinal in 0..REPLICAS {
            let name = format!("set-{index}-{ordinal}");
            let metadata = json!({"name": name, "labels": set["spec"]["template"]["metadata"]["labels"], "ownerReferences": [owner]});
            plane
                .create(
                    namespace,
                    &json!({"apiVersion": "v1", "kind": "Pod", "metadata": metadata, "spec": shape["spec"]}),
                    "",
                )
                .ok();
            plane.set_status(namespace, &name, &status(shape)).ok();
        }
    }
}

fn seconds(plane: &Plane, command: &mut Command) -> f64 {
    let start = Instant::now();
    let status = command.env("KUBECONFIG", plane.kubeconfig("admin")).stdout(Stdio::null()).status().unwrap();
    assert!(matches!(status.code(), Some(0 | 1)), "{status}");
    start.elapsed().as_secs_f64()
}

fn main() {
    let plane = Plane::start(&[], false);
    let shapes: Vec<Value> = files_in("tests/corpus")
        .iter()
        .map(|name| fleshed_out(corpus(name)))
        .filter(|pod| pod["spec"]["restartPolicy"].is_null())
        .collect();
    let namespaces: Vec<String> = (0..NAMESPACES).map(|_| plane.namespace(&[MEND])).collect();
    let total = NAMESPACES * SETS * REPLICAS as usize;
    eprintln!("making {total} pods, which takes some minutes");
    std::thread::scope(|scope| {
        for share in namespaces.chunks(NAMESPACES / 4) {
            scope.spawn(|| share.iter().for_each(|namespace| fill(&plane, namespace, &shapes)));
        }
    });
    let sample = plane.pods(&namespaces[0]);
    println!("{total} pods of {} bytes of JSON on average", json!(sample).to_string().len() / sample.len());

    let start = Instant::now();
    let replica = install(&plane, "", "");
    wait("every pod is assessed", || replica.metric("pods") == total as f64);
    println!("first list: {:.0} s", start.elapsed().as_secs_f64());
    let (written, start) = (replica.metric("events_total"), Instant::now());
    wait("more Events are written", || replica.metric("events_total") >= written + 400.0);
    let rate = 400.0 / start.elapsed().as_secs_f64();
    let events = plane.get("/apis/events.k8s.io/v1/events");
    let on_pods = items(&events["items"]).iter().filter(|event| event["regarding"]["kind"] == "Pod").count();
    println!(
        "Events: {rate:.1} a second; {on_pods} of the first {} are on pods, and the rest on owners",
        items(&events["items"]).len()
    );
    println!("memory: peak {:.1} MiB, then {:.1} MiB", replica.daemon.memory("VmHWM"), replica.daemon.memory("VmRSS"));
    drop(replica);

    let kubectl = seconds(
        &plane,
        Command::new(program("kubectl"))
            .args(["get", "pods", "-A", "-o", "json", "--cache-dir"])
            .arg(plane.file("cache")),
    );
    let check = seconds(&plane, podmend().args(["check", "-A", "--offline"]));
    println!(
        "kubectl get pods -A -o json: {kubectl:.1} s; podmend check -A --offline: {check:.1} s; ratio {:.2}",
        check / kubectl
    );
}
