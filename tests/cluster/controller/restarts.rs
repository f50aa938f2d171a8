//! `RestartNeeded`: a pod that differs from what it would get now.

use serde_json::json;

use super::{catch_up, reported, start};
use crate::support::install::{self, Replica, install};
use crate::support::plane::{MEND, Plane};
use crate::support::{pod, wait, yaml};
use crate::{MENDABLE, assert_has, default_install, pool};

/// An opted-in namespace whose pods all came before the label. Of those, only `old` concerns podmend.
fn namespace_with_old_pods(plane: &Plane) -> String {
    let ns = plane.namespace(&[]);
    start(plane, &ns, &pod("old", MENDABLE));
    for (name, extra) in [
        ("skipped", "annotations: {podmend.io/skip: 'true'}"),
        ("ignored", "annotations: {podmend.io/ignore: 'true'}"),
        ("going", "finalizers: [example.com/hold]"),
        ("done", ""),
    ] {
        let mut pod = pod(name, MENDABLE);
        json_patch::merge(&mut pod["metadata"], &yaml(&format!("{{{extra}}}")));
        start(plane, &ns, &pod);
    }
    plane.delete(&format!("/api/v1/namespaces/{ns}/pods/going")).ok();
    plane.set_status(&ns, "done", &json!({"phase": "Succeeded"})).ok();
    catch_up(plane);
    plane.label(&ns, MEND).ok();
    plane.note(&ns, "RestartNeeded", "Pod/old", "");
    ns
}

fn pods_with_verdict(replica: &Replica, namespace: &str, verdict: &str) -> Option<f64> {
    replica.sample(&format!("pods{{namespace=\"{namespace}\",verdict=\"{verdict}\"}}"))
}

#[test]
fn a_pod_from_before_the_label_needs_a_restart_unless_it_is_exempt_or_ending() {
    let plane = default_install();
    let ns = namespace_with_old_pods(&plane);
    plane.note(&ns, "RestartNeeded", "Pod/old", "securityContext.seccompProfile.type=RuntimeDefault");
    assert_eq!(reported(&plane, &ns, "RestartNeeded"), ["old"]);
}

#[test]
fn a_changed_baseline_asks_for_a_restart_only_of_the_pods_that_it_affects_and_they_still_pass() {
    let plane = pool::plane();
    let replica = install(&plane, "", "");
    let ns = plane.namespace(&[MEND]);
    start(&plane, &ns, &pod("sized", MENDABLE));
    let other =
        "securityContext: {runAsUser: 5}, initContainers: [{name: db, image: i}], containers: [{name: web, image: w}]";
    start(&plane, &ns, &pod("unaffected", other));
    assert_eq!(reported(&plane, &ns, "RestartNeeded"), [""; 0]);
    install::reload(
        &plane,
        &replica,
        "rules: [{name: r, match: {containers: [db]}, defaults: {container: {resources: {requests: {memory: 1Gi}}}}}]",
    );
    assert_has(
        &plane.note(&ns, "RestartNeeded", "Pod/sized", ""),
        "these changes: containers[db].resources.requests.memory=1Gi. Remedy",
    );
    assert_eq!(reported(&plane, &ns, "RestartNeeded"), ["sized"]);
    assert_eq!(pods_with_verdict(&replica, &ns, "passes"), Some(2.0));
}

#[test]
fn pods_are_counted_by_verdict_until_their_namespace_is_opted_out() {
    let plane = default_install();
    let ns = namespace_with_old_pods(&plane);
    for name in ["new", "newer"] {
        start(&plane, &ns, &pod(name, MENDABLE));
    }
    catch_up(&plane);
    let counts = ["passes", "mendable"].map(|verdict| pods_with_verdict(plane.replica, &ns, verdict));
    assert_eq!(counts, [Some(2.0), Some(1.0)]);
    plane.label(&ns, (MEND.0, "")).ok();
    wait("the namespace is forgotten", || !plane.replica.metrics().contains(&format!("\"{ns}\"")));
}
