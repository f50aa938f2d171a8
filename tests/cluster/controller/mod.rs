//! What the leader says about live pods. Each topic also has a case that must give no Event.

mod drift;
mod failures;
mod findings;
mod loops;
mod resize;
mod restarts;
mod signals;

use serde_json::Value;

use crate::BLOCKED;
use crate::kubelet::running;
use crate::support::plane::{DRY_RUN, Plane};
use crate::support::pod;

/// Waits until all that came before has been seen and written, by waiting for an Event of the lowest rank that comes after.
pub fn catch_up(plane: &Plane) {
    let ns = plane.namespace(&[]);
    plane.create(&ns, &pod("listed", BLOCKED), "").ok();
    plane.label(&ns, DRY_RUN).ok();
    plane.note(&ns, "Unreconciled", "Pod/listed", "hostPath");
    plane.create(&ns, &pod("watched", BLOCKED), "").ok();
    plane.note(&ns, "Unreconciled", "Pod/watched", "hostPath");
}

/// The names of what has Events with this reason, once the controller has caught up.
pub fn reported(plane: &Plane, namespace: &str, reason: &str) -> Vec<String> {
    catch_up(plane);
    let mut names: Vec<String> = plane
        .events(namespace, reason, "")
        .iter()
        .map(|e| e["regarding"]["name"].as_str().unwrap().to_owned())
        .collect();
    names.sort();
    names.dedup();
    names
}

/// Creates a pod, and makes it Ready.
fn start(plane: &Plane, namespace: &str, pod: &Value) {
    let stored = plane.create(namespace, pod, "").ok();
    plane.set_status(namespace, pod["metadata"]["name"].as_str().unwrap(), &running(&stored)).ok();
}
