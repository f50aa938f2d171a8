//! The controller's memory and `check -A`'s time, with many pods: `cargo bench --bench scale`.
//!
//! `PODMEND_THOUSANDS` says how many thousand pods there are. The default is 20.
//!
//! The pods are the operators' of tests/corpus, five to a StatefulSet. None has been mended, which is
//! the worst case: each has findings to hold and to report.

#[path = "../tests/support/mod.rs"]
mod support;

use std::process::{Command, Stdio};
use std::time::Instant;

use base64::Engine;
use base64::engine::general_purpose::STANDARD;
use serde_json::{Value, json};

use support::install::install;
use support::plane::{MEND, Plane, collection};
use support::process::podmend;
use support::{corpus, files_in, items, stateful_set, wait};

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

/// Writes copies of objects straight to etcd, since creating them through the API server would take half an hour.
fn copy_to(plane: &Plane, namespace: &str, plural: &str, objects: &[Value]) {
    let own_uid = |uid: &mut Value| *uid = format!("{namespace}-{}", uid.as_str().unwrap()).into();
    let put = |object: &Value| {
        let mut copy = object.clone();
        let metadata = &mut copy["metadata"];
        metadata["namespace"] = namespace.into();
        own_uid(&mut metadata["uid"]);
        metadata.pointer_mut("/ownerReferences/0/uid").into_iter().for_each(own_uid);
        let key = format!("/registry/{plural}/{namespace}/{}", metadata["name"].as_str().unwrap());
        json!({"requestPut": {"key": STANDARD.encode(key), "value": STANDARD.encode(copy.to_string())}})
    };
    for some in objects.chunks(50) {
        let transaction = json!({"success": Vec::from_iter(some.iter().map(put))});
        let request = plane.http.post(format!("{}/v3/kv/txn", plane.etcd_url)).json(&transaction);
        request.send().unwrap().error_for_status().unwrap();
    }
}

/// The seconds that it takes to download what `check` has to read, in pages of the same size, and to discard it.
fn download(plane: &Plane) -> f64 {
    let start = Instant::now();
    for path in ["api/v1/pods", "apis/apps/v1/statefulsets"] {
        let mut token = String::new();
        loop {
            let request = plane.http.get(format!("{}/{path}", plane.url)).bearer_auth("admin");
            let page = request.query(&[("limit", "500"), ("continue", &token)]).send().unwrap().bytes().unwrap();
            let head = String::from_utf8_lossy(&page[..page.len().min(1000)]);
            let Some((_, rest)) = head.split_once(r#""continue":""#) else { break };
            rest.split('"').next().unwrap().clone_into(&mut token);
        }
    }
    start.elapsed().as_secs_f64()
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
    let thousands: usize = std::env::var("PODMEND_THOUSANDS").map_or(20, |number| number.parse().unwrap());
    let namespaces: Vec<String> = (0..thousands).map(|_| plane.namespace(&[MEND])).collect();
    let total = thousands * SETS * REPLICAS as usize;
    fill(&plane, &namespaces[0], &shapes);
    let listed = |api_version: &str, kind: &str| {
        let mut list = plane.get(&collection(api_version, kind, &namespaces[0]));
        let mut objects: Vec<Value> = serde_json::from_value(list["items"].take()).unwrap();
        objects
            .iter_mut()
            .for_each(|object| json_patch::merge(object, &json!({"apiVersion": api_version, "kind": kind})));
        objects
    };
    let sets = listed("apps/v1", "StatefulSet");
    let sample = listed("v1", "Pod");
    for namespace in &namespaces[1..] {
        copy_to(&plane, namespace, "statefulsets", &sets);
        copy_to(&plane, namespace, "pods", &sample);
        let last = format!("/api/v1/namespaces/{namespace}/pods/set-99-4?resourceVersion=0");
        wait("the API server's cache has caught up", || plane.call(reqwest::Method::GET, &last, None).is_ok());
    }
    println!("{total} pods of {} bytes of JSON on average", json!(sample).to_string().len() / sample.len());

    let start = Instant::now();
    let replica = install(&plane, "", "");
    for part in 1..=thousands {
        wait("more pods are assessed", || replica.metric("pods") >= (total * part / thousands) as f64);
    }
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

    for _ in 0..3 {
        let download = download(&plane);
        let check = seconds(&plane, podmend().args(["check", "-A", "--offline"]));
        println!("downloading: {download:.1} s; check -A --offline: {check:.1} s; ratio {:.2}", check / download);
    }
}
