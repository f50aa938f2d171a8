//! What a rollout says when the world changes under it.

use serde_json::{Value, json};

use super::{mended, rollout, set_finalizer, spawn_rollout, unmended_namespace};
use crate::kubelet::{running, with_kubelet};
use crate::support::install::{self, MUTATING, install};
use crate::support::plane::{Plane, path_of};
use crate::support::{annotation, deployment, pod, stateful_set, until, wait};
use crate::{MENDABLE, assert_has, default_install, pool};

#[test]
fn an_old_pod_that_waits_for_a_finalizer_is_named_as_the_reason() {
    let plane = default_install();
    let ns = unmended_namespace(&plane, &[stateful_set("db", 1, &pod("db", MENDABLE))], 1);
    set_finalizer(&plane, &ns, "db-0", Some("example.com/member"));
    let log = rollout(&plane, &ns, "--yes --timeout 2s").expect(1).out;
    assert_has(&log, "the old pod is still terminating, and waits for the finalizers example.com/member");
    assert!(!log.contains("baseline"), "{log}");
}

#[test]
fn a_replacement_that_the_kubelet_rejects_whole_is_reported_without_a_timeout_and_undone() {
    let plane = default_install();
    for workload in [deployment("web", 1, &pod("db", MENDABLE)), stateful_set("db", 1, &pod("db", MENDABLE))] {
        let ns = unmended_namespace(&plane, &[workload], 1);
        let rejected =
            json!({"phase": "Failed", "reason": "OutOfcpu", "containerStatuses": [{"name": "db", "ready": false}]});
        let kubelet = |pod: &Value, _: &[Value]| {
            if annotation(pod, "injected").is_empty() { running(pod) } else { rejected.clone() }
        };
        let log = with_kubelet(&plane, &ns, kubelet, || rollout(&plane, &ns, "--yes --settle 0s").expect(1).out);
        assert_has(&log, "OutOfcpu");
        assert_has(&log, "The workload is back as it was");
    }
}

#[test]
fn a_credential_that_expires_ends_the_wait_at_once() {
    let plane = default_install();
    let ns = unmended_namespace(&plane, &[stateful_set("db", 1, &pod("db", MENDABLE))], 1);
    plane.kubectl(&format!("create serviceaccount admin -n {ns}"), "").expect(0);
    plane
        .kubectl(&format!("create clusterrolebinding {ns} --clusterrole=cluster-admin --serviceaccount={ns}:admin"), "")
        .expect(0);
    let token = plane.kubectl(&format!("create token admin -n {ns}"), "").expect(0).out;
    let mut run = spawn_rollout(&plane, &ns, &format!("--token {}", token.trim()));
    wait("the pod is evicted", || run.log().contains("evicted db-0"));
    plane.kubectl(&format!("delete serviceaccount admin -n {ns}"), "").expect(0);
    wait("the rollout ends", || run.exited().is_some());
    assert_has(&run.log(), "no longer accepts your credential");
    assert!(!run.log().contains("baseline"), "{}", run.log());
}

#[test]
fn a_scale_down_midway_stalls_nothing() {
    let plane = default_install();
    let set = stateful_set("db", 3, &pod("db", MENDABLE));
    let ns = unmended_namespace(&plane, std::slice::from_ref(&set), 3);
    set_finalizer(&plane, &ns, "db-2", Some("example.com/member"));
    let mut run = spawn_rollout(&plane, &ns, "");
    wait("the first pod is evicted", || run.log().contains("evicted db-2"));
    plane.patch(&path_of(&ns, &set), "merge", &json!({"spec": {"replicas": 2}})).ok();
    set_finalizer(&plane, &ns, "db-2", None);
    with_kubelet(&plane, &ns, |pod, _| running(pod), || wait("the rollout ends", || run.exited().is_some()));
    assert!(run.exited().unwrap().success(), "{}", run.log());
    assert_eq!(mended(&plane, &ns), ["db-0", "db-1"]);
}

#[test]
fn a_replacement_that_was_not_mended_is_no_success() {
    let plane = pool::plane();
    let _podmend = install(&plane, "", "");
    let ns = unmended_namespace(&plane, &[stateful_set("db", 1, &pod("db", MENDABLE))], 1);
    set_finalizer(&plane, &ns, "db-0", Some("example.com/member"));
    let mut run = spawn_rollout(&plane, &ns, "");
    wait("the pod is evicted", || run.log().contains("evicted db-0"));
    plane.patch(MUTATING, "merge", &json!({"webhooks": []})).ok();
    wait("nothing is mended", || !install::is_mending(&plane));
    set_finalizer(&plane, &ns, "db-0", None);
    with_kubelet(&plane, &ns, |pod, _| running(pod), || wait("the rollout ends", || run.exited().is_some()));
    assert_eq!(run.exited().unwrap().code(), Some(1));
    assert_has(&run.log(), "its replacement db-0 runs, but was not mended");
}

#[test]
fn a_pod_whose_node_is_cordoned_after_the_plan_is_left() {
    let plane = Plane::start(&[], true);
    let _podmend = install(&plane, "", "");
    let node = json!({"apiVersion": "v1", "kind": "Node", "metadata": {"name": "only"}});
    plane.kubectl("create -f -", &node.to_string()).expect(0);
    let on_node = stateful_set("b", 1, &pod("b", &format!("nodeName: only, {MENDABLE}")));
    let ns = unmended_namespace(&plane, &[stateful_set("a", 1, &pod("a", MENDABLE)), on_node], 2);
    let mut run = spawn_rollout(&plane, &ns, "");
    wait("the first pod is replaced", || mended(&plane, &ns) == ["a-0"]);
    plane.kubectl("cordon only", "").expect(0);
    plane.set_status(&ns, "a-0", &running(&plane.pod(&ns, "a-0"))).ok();
    assert_eq!(until("the rollout ends", || run.exited()).code(), Some(1));
    assert_has(&run.log(), "its node only is cordoned");
    assert!(plane.pod(&ns, "b-0")["metadata"]["deletionTimestamp"].is_null());
}
