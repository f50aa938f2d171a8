//! How a namespace's labels and a pod's annotations decide what admission does.

use serde_json::{Value, json};

use crate::support::install::{HOME, install};
use crate::support::plane::{DRY_RUN, ENFORCE, MEND, Plane, Reply};
use crate::support::{annotation, pod};
use crate::{MENDABLE, UNDECLARED, assert_has, default_install, pool};

fn app() -> Value {
    pod("app", UNDECLARED)
}

/// The app's spec as the API server stores it where podmend is not called.
fn untouched_spec(plane: &Plane) -> Value {
    plane.dry_run("default", &app()).ok()["spec"].take()
}

/// Submits the app with one annotation, in a namespace that is opted in.
fn admit_annotated(plane: &Plane, key: &str) -> Reply {
    let mut annotated = app();
    annotated["metadata"]["annotations"] = json!({key: "true"});
    // The API server refuses a mirror pod that has no node.
    annotated["spec"]["nodeName"] = "node".into();
    plane.dry_run(&plane.namespace(&[MEND]), &annotated)
}

#[test]
fn in_a_dry_run_namespace_a_pod_is_only_told_what_it_would_get() {
    let plane = default_install();
    let dry = plane.dry_run(&plane.namespace(&[DRY_RUN]), &app()).ok();
    assert_eq!((&dry["spec"], annotation(&dry, "injected")), (&untouched_spec(&plane), ""));
    assert_has(annotation(&dry, "would-inject"), "containers[app].resources.requests.cpu=10m (defaults)");
}

#[test]
fn where_restricted_is_not_enforced_non_root_is_withheld_from_a_pod_with_no_user() {
    let plane = default_install();
    let reply = plane.dry_run(&plane.namespace(&[MEND]), &app());
    assert_has(&reply.warnings.concat(), "containers[app].securityContext.runAsNonRoot: withheld");
    assert_has(annotation(&reply.body, "unreconciled"), "containers[app].securityContext.runAsNonRoot: withheld");
    assert!(reply.ok()["spec"]["containers"][0]["securityContext"].is_null());
}

#[test]
fn an_ignored_pod_is_mended_without_a_warning() {
    let plane = default_install();
    let reply = admit_annotated(&plane, "podmend.io/ignore");
    assert_eq!(reply.warnings, [""; 0]);
    assert_ne!(annotation(&reply.ok(), "injected"), "");
}

#[test]
fn a_skipped_pod_and_a_mirror_pod_are_not_mended() {
    let plane = default_install();
    for key in ["podmend.io/skip", "kubernetes.io/config.mirror"] {
        assert_eq!(admit_annotated(&plane, key).ok()["metadata"]["annotations"], json!({key: "true"}));
    }
}

#[test]
fn kube_system_and_podmends_own_namespace_are_never_mended_and_are_told_so() {
    let plane = pool::plane();
    let _podmend = install(&plane, "", "");
    for off_limits in ["kube-system", HOME] {
        plane.label(off_limits, MEND).ok();
        plane.note(off_limits, "Unreconciled", &format!("Namespace/{off_limits}"), "never mends");
        assert_eq!(plane.dry_run(off_limits, &app()).ok()["spec"], untouched_spec(&plane));
    }
}

#[test]
fn a_pod_with_no_room_for_the_record_is_still_mended() {
    let plane = default_install();
    let mut crowded = pod("crowded", MENDABLE);
    crowded["metadata"]["annotations"] = json!({"a": "x".repeat((256 << 10) - 20)});
    let reply = plane.dry_run(&plane.namespace(&[MEND, ENFORCE]), &crowded);
    assert_has(&reply.warnings.concat(), "would exceed the size limit");
    assert_eq!(reply.ok()["spec"]["securityContext"]["seccompProfile"]["type"], "RuntimeDefault");
}
