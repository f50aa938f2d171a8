//! Gives pods the status that a kubelet would, while a test does something else.

use std::sync::atomic::{AtomicBool, Ordering};

use serde_json::{Value, json};

use crate::support::plane::Plane;
use crate::support::{items, wait, yaml};

/// Running and Ready, with each container under UID 1001.
pub fn running(pod: &Value) -> Value {
    let now = jiff::Timestamp::now().strftime("%FT%TZ").to_string();
    let status = |container: &Value| {
        let user = json!({"linux": {"uid": 1001, "gid": 1001}});
        json!({"name": container["name"], "image": container["image"], "ready": true, "state": {"running": {"startedAt": now}}, "user": user})
    };
    let statuses: Vec<Value> = items(&pod["spec"]["containers"]).iter().map(status).collect();
    json!({"phase": "Running", "conditions": [{"type": "Ready", "status": "True", "lastTransitionTime": now}], "containerStatuses": statuses})
}

/// What the kubelet says of a root image under `runAsNonRoot`.
pub fn refused(container: &str) -> Value {
    yaml(&format!(
        "{{phase: Pending, containerStatuses: [{{name: {container}, ready: false, state: {{waiting: {{reason: CreateContainerConfigError,
            message: 'container has runAsNonRoot and image will run as root (pod: \"x\", container: {container})'}}}}}}]}}"
    ))
}

/// A container that started at midnight, crashed at this time, and waits to be restarted.
pub fn crashed(container: &str, until: &str) -> Value {
    yaml(&format!(
        "{{phase: Running, containerStatuses: [{{name: {container}, ready: false, restartCount: 1, state: {{waiting: {{reason: CrashLoopBackOff}}}},
           lastState: {{terminated: {{exitCode: 1, startedAt: '2026-01-01T00:00:00Z', finishedAt: '2026-01-01T{until}Z'}}}}}}]}}"
    ))
}

pub fn is_ready(pod: &Value) -> bool {
    items(&pod["status"]["conditions"])
        .iter()
        .any(|condition| condition["type"] == "Ready" && condition["status"] == "True")
}

pub fn await_ready(plane: &Plane, namespace: &str, count: usize) {
    wait(&format!("{count} pods are Ready"), || {
        plane.pods(namespace).iter().filter(|pod| is_ready(pod)).count() == count
    });
}

/// Runs `test`, while each pod with no status gets the one that `start` gives it, seeing all pods.
pub fn with_kubelet<T>(
    plane: &Plane,
    namespace: &str,
    start: impl Fn(&Value, &[Value]) -> Value + Sync,
    test: impl FnOnce() -> T,
) -> T {
    struct Stop<'a>(&'a AtomicBool);
    impl Drop for Stop<'_> {
        fn drop(&mut self) {
            self.0.store(true, Ordering::Relaxed);
        }
    }
    let stopped = AtomicBool::new(false);
    std::thread::scope(|scope| {
        scope.spawn(|| {
            wait("the test is over", || {
                let pods = plane.pods(namespace);
                for pod in pods.iter().filter(|pod| pod["status"]["containerStatuses"].is_null()) {
                    plane.set_status(namespace, pod["metadata"]["name"].as_str().unwrap(), &start(pod, &pods));
                }
                stopped.load(Ordering::Relaxed)
            });
        });
        let _stop = Stop(&stopped);
        test()
    })
}
