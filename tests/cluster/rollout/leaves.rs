//! The pods that a rollout names and does not evict.

use serde_json::json;

use super::{rollout, unmended_namespace};
use crate::support::install::{self, MUTATING, install};
use crate::support::plane::{ENFORCE, Plane};
use crate::support::{pod, stateful_set, wait};
use crate::{MENDABLE, assert_has, default_install, job, pool};

/// Checks that a dry run and a real one both give this reason and this exit code, and change no pod.
#[track_caller]
fn assert_left(plane: &Plane, namespace: &str, code: i32, reason: &str) {
    let before = plane.pods(namespace);
    for flags in ["--dry-run", "--yes --settle 0s --timeout 2s"] {
        assert_has(&rollout(plane, namespace, flags).expect(code).out, reason);
    }
    assert_eq!(plane.pods(namespace), before);
}

/// A namespace whose pod `db-0` needs a restart, in a cluster that has lost podmend's mutating webhooks.
fn namespace_without_webhooks(plane: &Plane) -> String {
    let ns = unmended_namespace(plane, &[stateful_set("db", 1, &pod("db", MENDABLE))], 1);
    let gone = plane.patch(MUTATING, "merge", &json!({"webhooks": []})).ok();
    assert!(gone["webhooks"].is_null());
    wait("nothing is mended", || !install::is_mending(plane));
    ns
}

#[test]
fn a_pod_with_no_owner_is_left() {
    let plane = default_install();
    let ns = unmended_namespace(&plane, &[pod("bare", MENDABLE)], 1);
    assert_left(&plane, &ns, 0, "leave bare: nothing would recreate it");
}

#[test]
fn a_jobs_pod_is_left() {
    let plane = default_install();
    let ns = unmended_namespace(&plane, &[job("job", MENDABLE)], 1);
    assert_left(&plane, &ns, 0, ": it is a Job's pod");
}

#[test]
fn an_operators_pod_that_runs_once_is_left() {
    let plane = default_install();
    let mut restore = pod("restore", &format!("restartPolicy: Never, {MENDABLE}"));
    restore["metadata"]["ownerReferences"] =
        json!([{"apiVersion": "example.com/v1", "kind": "Cluster", "name": "one", "uid": "1", "controller": true}]);
    let ns = unmended_namespace(&plane, &[restore], 1);
    assert_left(&plane, &ns, 0, "leave restore: it runs once");
}

#[test]
fn a_pod_that_is_annotated_to_be_ignored_is_left() {
    let plane = default_install();
    let ns = unmended_namespace(&plane, &[stateful_set("debugged", 1, &pod("db", MENDABLE))], 1);
    plane.kubectl(&format!("annotate pod debugged-0 podmend.io/ignore=true -n {ns}"), "").expect(0);
    assert_left(&plane, &ns, 0, "leave debugged-0: it is annotated");
}

#[test]
fn a_pod_whose_template_has_a_pending_change_is_left() {
    let plane = default_install();
    let mut set = stateful_set("pending", 1, &pod("db", MENDABLE));
    set["spec"]["updateStrategy"] = json!({"type": "OnDelete"});
    let ns = unmended_namespace(&plane, std::slice::from_ref(&set), 1);
    set["spec"]["template"]["spec"]["containers"][0]["args"] = json!(["--upgrade"]);
    plane.apply(&ns, &set).ok();
    assert_left(&plane, &ns, 1, "leave pending-0: evicting it would also deploy a pending change");
}

#[test]
fn a_pod_whose_replacement_would_not_be_mended_is_left() {
    let plane = pool::plane();
    let _podmend = install(&plane, "", "");
    let ns = namespace_without_webhooks(&plane);
    assert_left(&plane, &ns, 1, "leave db-0: its replacement would be no better");
}

#[test]
fn a_pod_whose_replacement_would_be_refused_is_left() {
    let plane = pool::plane();
    let _podmend = install(&plane, "", "");
    let ns = namespace_without_webhooks(&plane);
    plane.label(&ns, ENFORCE).ok();
    assert_left(&plane, &ns, 1, "leave db-0: a dry run of its replacement was refused: violates PodSecurity");
}
