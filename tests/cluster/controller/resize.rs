//! `resizeInPlace`: a changed request reaches a running pod, where Kubernetes allows it.

use super::{reported, start};
use crate::kubelet::running;
use crate::support::install::{self, Replica, install};
use crate::support::plane::{MEND, Plane};
use crate::support::{annotation, pod, wait, yaml};
use crate::{MENDABLE, pool};

fn baseline(cpu: &str) -> String {
    format!(
        "{{resizeInPlace: true, rules: [{{name: r, match: {{containers: [db]}}, override: {{container: {{resources: {{requests: {{cpu: {cpu}}}}}}}}}}}]}}"
    )
}

/// Installs podmend and then raises its CPU request from 10m to 50m. The namespace that it gives has
/// the mended pod `db`, and `best-effort` from before the label, which has no requests.
fn install_and_raise_request(plane: &Plane) -> (Replica, String) {
    let replica = install(plane, &baseline("10m"), "");
    let ns = plane.namespace(&[]);
    start(plane, &ns, &pod("best-effort", MENDABLE));
    plane.label(&ns, MEND).ok();
    wait("the label is in force", || {
        !annotation(&plane.dry_run(&ns, &pod("db", MENDABLE)).ok(), "injected").is_empty()
    });
    let stored = plane.create(&ns, &pod("db", MENDABLE), "").ok();
    // A kubelet shows that it can resize by reporting each container's resources.
    let mut status = running(&stored);
    status["containerStatuses"][0]["resources"] = stored["spec"]["containers"][0]["resources"].clone();
    plane.set_status(&ns, "db", &status).ok();
    install::reload(plane, &replica, &baseline("50m"));
    (replica, ns)
}

fn await_resize(plane: &Plane, namespace: &str) {
    plane.note(namespace, "Resized", "Pod/db", "containers[db].resources.requests.cpu=50m (rule r)");
    wait("the record has it", || {
        annotation(&plane.pod(namespace, "db"), "injected").contains("requests.cpu=50m (rule r)")
    });
}

#[test]
fn a_request_is_resized_in_place_where_it_can_be_and_otherwise_needs_a_restart() {
    let plane = pool::plane();
    let (_podmend, ns) = install_and_raise_request(&plane);
    plane.note(&ns, "RestartNeeded", "Pod/best-effort", "requests.cpu=50m");
    if plane.minor < 33 {
        plane.note(&ns, "RestartNeeded", "Pod/db", "requests.cpu=50m");
        assert_eq!(reported(&plane, &ns, "Resized"), [""; 0]);
    } else {
        await_resize(&plane, &ns);
        assert_eq!(reported(&plane, &ns, "RestartNeeded"), ["best-effort"]);
    }
}

#[test]
fn only_a_resize_by_someone_else_is_drift_and_it_is_not_undone() {
    let plane = pool::plane();
    let (_podmend, ns) = install_and_raise_request(&plane);
    if plane.minor < 33 {
        // Nobody can resize a pod here, and the changed baseline alone is not drift.
        return assert_eq!(reported(&plane, &ns, "Drifted"), [""; 0]);
    }
    await_resize(&plane, &ns);
    assert_eq!(reported(&plane, &ns, "Drifted"), [""; 0]);

    let theirs = yaml("spec: {containers: [{name: db, resources: {requests: {cpu: 70m}}}]}");
    plane
        .patch(&format!("/api/v1/namespaces/{ns}/pods/db/resize?fieldManager=autoscaler"), "strategic-merge", &theirs)
        .ok();
    plane.note(&ns, "Drifted", "Pod/db", "requests.cpu was changed to 70m by autoscaler (was 50m)");
    assert_eq!(reported(&plane, &ns, "Resized"), ["db"]);
    assert_eq!(plane.pod(&ns, "db")["spec"]["containers"][0]["resources"]["requests"]["cpu"], "70m");
}
