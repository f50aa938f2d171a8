//! A real control plane on loopback, and podmend installed in it. The tests, the demo and the benchmarks share this.

// Each of those uses a different part.
#![allow(dead_code)]

pub mod forward;
pub mod install;
pub mod plane;
pub mod process;
pub mod tls;

use std::time::{Duration, Instant};

use serde_json::Value;

pub const ROOT: &str = env!("CARGO_MANIFEST_DIR");

/// Waits for a condition, and returns what it gave.
#[track_caller]
pub fn until<T>(what: &str, mut probe: impl FnMut() -> Option<T>) -> T {
    let deadline = Instant::now() + Duration::from_secs(150);
    loop {
        if let Some(found) = probe() {
            return found;
        }
        assert!(Instant::now() < deadline, "gave up waiting until {what}");
        std::thread::sleep(Duration::from_millis(100));
    }
}

#[track_caller]
pub fn wait(what: &str, mut holds: impl FnMut() -> bool) {
    until(what, || holds().then_some(()));
}

#[track_caller]
pub fn yaml(text: &str) -> Value {
    serde_saphyr::from_str(text).unwrap_or_else(|error| panic!("{error}"))
}

pub fn read(path: &str) -> String {
    std::fs::read_to_string(format!("{ROOT}/{path}")).unwrap_or_else(|error| panic!("{path}: {error}"))
}

/// The documents of a YAML file in the repository.
pub fn documents(path: &str) -> Vec<Value> {
    serde_saphyr::from_multiple(&read(path)).unwrap_or_else(|error| panic!("{path}: {error}"))
}

/// The names of the files in a folder of the repository.
pub fn files_in(folder: &str) -> Vec<String> {
    let entries = std::fs::read_dir(format!("{ROOT}/{folder}")).unwrap();
    let mut names: Vec<String> = entries.map(|entry| entry.unwrap().file_name().into_string().unwrap()).collect();
    names.sort();
    names
}

/// One of the operators' pods.
pub fn corpus(name: &str) -> Value {
    yaml(&read(&format!("tests/corpus/{}.yaml", name.trim_end_matches(".yaml"))))
}

/// The items of a list, or none.
pub fn items(list: &Value) -> &[Value] {
    list.as_array().map_or(&[], Vec::as_slice)
}

/// One of podmend's annotations, or an empty text.
pub fn annotation<'a>(pod: &'a Value, name: &str) -> &'a str {
    pod["metadata"]["annotations"][format!("podmend.io/{name}")].as_str().unwrap_or_default()
}

/// A StatefulSet whose template is this pod.
pub fn stateful_set(name: &str, replicas: u32, pod: &Value) -> Value {
    let mut labels = pod["metadata"]["labels"].clone();
    labels["set"] = name.into();
    serde_json::json!({
        "apiVersion": "apps/v1",
        "kind": "StatefulSet",
        "metadata": {"name": name},
        "spec": {
            "replicas": replicas,
            "serviceName": name,
            "selector": {"matchLabels": {"set": name}},
            "template": {"metadata": {"labels": labels}, "spec": pod["spec"]},
        },
    })
}

/// A Deployment whose template is this pod.
pub fn deployment(name: &str, replicas: u32, pod: &Value) -> Value {
    let mut object = stateful_set(name, replicas, pod);
    object["kind"] = "Deployment".into();
    object["spec"].as_object_mut().unwrap().shift_remove("serviceName");
    object
}

/// A pod with these keys in its spec.
#[track_caller]
pub fn pod(name: &str, spec: &str) -> Value {
    yaml(&format!("{{apiVersion: v1, kind: Pod, metadata: {{name: {name}}}, spec: {{{spec}}}}}"))
}

/// Applies a manifest on the server's side twice, as a GitOps tool would, and fails on a conflict.
#[track_caller]
pub fn kubectl_apply_twice(plane: &plane::Plane, namespace: &str, object: &Value) {
    for _ in 0..2 {
        plane
            .kubectl(&format!("apply --server-side --validate=false -n {namespace} -f -"), &object.to_string())
            .expect(0);
    }
}
