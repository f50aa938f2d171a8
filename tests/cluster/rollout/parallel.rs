//! `rollout --parallel` and `rollout -A`.

use std::sync::atomic::{AtomicUsize, Ordering};

use serde_json::{Value, json};

use super::{expire_lease, hold, mended, rollout, spawn_rollout, spawn_with, unmended_namespace};
use crate::kubelet::{crashed, refused, running, with_kubelet};
use crate::support::install::install;
use crate::support::plane::Plane;
use crate::support::{pod, stateful_set, until, wait};
use crate::{MENDABLE, assert_has, pool};

fn part_of(application: &str, name: &str) -> Value {
    let mut set = stateful_set(name, 1, &pod(name, MENDABLE));
    set["spec"]["template"]["metadata"]["labels"]["app.kubernetes.io/instance"] = application.into();
    set
}

fn alone(name: &str) -> Value {
    part_of(name, name)
}

#[test]
fn the_first_workload_goes_alone() {
    let plane = pool::plane();
    let _podmend = install(&plane, "", "");
    let ns = unmended_namespace(&plane, &["a", "b"].map(alone), 2);
    rollout(&plane, &ns, "--yes --parallel 8 --settle 0s --timeout 3s --no-undo").expect(1);
    wait("only the first is replaced", || mended(&plane, &ns) == ["a-0"]);
}

#[test]
fn a_success_makes_room_for_an_unrelated_workload_and_a_failure_for_none() {
    let plane = pool::plane();
    let _podmend = install(&plane, "", "");
    let ns = unmended_namespace(&plane, &[alone("a"), part_of("shop", "b"), part_of("shop", "c"), alone("d")], 4);
    let start = |name: &str| plane.set_status(&ns, name, &running(&plane.pod(&ns, name))).ok();
    let mut run = spawn_rollout(&plane, &ns, "--parallel 8 --no-undo");
    wait("the first is replaced", || mended(&plane, &ns) == ["a-0"]);
    start("a-0");
    wait("two are being replaced", || mended(&plane, &ns) == ["a-0", "b-0", "d-0"]);
    plane.set_status(&ns, "d-0", &refused("db")).ok();
    wait("the failure is seen", || run.log().contains("the replacement of d-0 has failed"));
    start("b-0");
    assert_eq!(until("the rollout ends", || run.exited()).code(), Some(1));
    assert_has(&run.log(), "b-0 is Ready and has stayed Ready");
    assert_eq!(mended(&plane, &ns), ["a-0", "b-0", "d-0"]);
}

#[test]
fn every_namespace_that_has_opted_in_is_rolled_out_until_one_fails() {
    let plane = Plane::start(&[], true);
    let _podmend = install(&plane, "", "");
    let namespaces = [(); 3].map(|()| unmended_namespace(&plane, &[alone("a")], 1));
    let started = AtomicUsize::new(0);
    let second_fails = |pod: &Value, _: &[Value]| {
        if started.fetch_add(1, Ordering::Relaxed) == 1 { refused("db") } else { running(pod) }
    };
    let run = || {
        let [first, second, third] = &namespaces;
        let rollout = || plane.podmend("admin", "rollout -A --offline --yes --settle 0s --timeout 20s --no-undo", "");
        let with_third = || with_kubelet(&plane, third, second_fails, rollout);
        with_kubelet(&plane, first, second_fails, || with_kubelet(&plane, second, second_fails, with_third))
    };
    let count_mended = || namespaces.iter().flat_map(|ns| mended(&plane, ns)).count();
    let output = run().expect(1).out;
    assert_has(&output, ": a-0 is Ready and has stayed Ready");
    assert_eq!(count_mended(), 2);

    let failed =
        namespaces.iter().find(|ns| output.contains(&format!("{ns}: the replacement of a-0 has failed"))).unwrap();
    plane.set_status(failed, "a-0", &running(&plane.pod(failed, "a-0"))).ok();
    run().expect(0);
    assert_eq!(count_mended(), 3);
}

/// Namespaces with the one-pod workload `a`, in the order in which a rollout takes them.
fn namespaces<const N: usize>(plane: &Plane) -> [String; N] {
    let mut namespaces = [(); N].map(|()| unmended_namespace(plane, &[alone("a")], 1));
    namespaces.sort();
    namespaces
}

fn start_replacement(plane: &Plane, namespace: &str) {
    wait("the pod is replaced", || mended(plane, namespace) == ["a-0"]);
    plane.set_status(namespace, "a-0", &running(&plane.pod(namespace, "a-0"))).ok();
}

/// Starts a rollout, and kills it once the pod has a replacement.
fn kill_after_eviction(plane: &Plane, namespace: &str) {
    let killed = spawn_rollout(plane, namespace, "");
    wait("the pod is replaced", || mended(plane, namespace) == ["a-0"]);
    drop(killed);
    expire_lease(plane, namespace);
}

fn start_unmended(plane: &Plane, namespace: &str) {
    wait("the pod is back as it was", || plane.pods(namespace).len() == 1 && mended(plane, namespace).is_empty());
    plane.set_status(namespace, "a-0", &running(&plane.pod(namespace, "a-0"))).ok();
}

/// The namespaces whose pod has been replaced.
fn replaced<'a>(plane: &Plane, namespaces: &'a [String]) -> Vec<&'a String> {
    namespaces.iter().filter(|ns| !mended(plane, ns).is_empty()).collect()
}

#[test]
fn a_late_crash_in_a_namespace_that_is_done_is_undone_and_stops_the_others() {
    let plane = Plane::start(&[], true);
    let _podmend = install(&plane, "", "");
    let namespaces = namespaces::<3>(&plane);
    let mut run = spawn_with(&plane, "-A");
    let first = until("one pod is replaced", || replaced(&plane, &namespaces).pop());
    start_replacement(&plane, first);
    let second = until("another is", || replaced(&plane, &namespaces).into_iter().find(|ns| ns != &first));
    wait("the first namespace is done", || plane.get(&super::lease(first))["spec"]["holderIdentity"].is_null());

    plane.set_status(first, "a-0", &crashed("db", "00:00:01")).ok();
    start_unmended(&plane, first);
    start_replacement(&plane, second);
    assert_eq!(until("the rollout ends", || run.exited()).code(), Some(1));
    assert_has(&run.log(), "crashed after it had settled");
    assert_has(&hold(&plane, first), "StatefulSet/a");
    assert_eq!(replaced(&plane, &namespaces), [second]);
}

#[test]
fn an_unready_pod_in_one_namespace_does_not_hide_a_crash_in_another() {
    let plane = Plane::start(&[], true);
    let _podmend = install(&plane, "", "");
    let namespaces = namespaces::<3>(&plane);
    let mut run = spawn_with(&plane, "-A");
    let has_lease = |ns: &str| !plane.get(&super::lease(ns))["spec"]["holderIdentity"].is_null();
    let mut done: Vec<&String> = Vec::new();
    let next = |done: &[&String]| {
        until("a pod is replaced", || replaced(&plane, &namespaces).into_iter().find(|ns| !done.contains(ns)))
    };
    for _ in 0..2 {
        let ns = next(&done);
        start_replacement(&plane, ns);
        wait("the namespace is done", || !has_lease(ns));
        done.push(ns);
    }
    let last = next(&done);
    plane.set_status(done[0], "a-0", &json!({"conditions": [{"type": "Ready", "status": "False"}]})).ok();
    wait("the rollout is back in that namespace", || has_lease(done[0]));
    plane.set_status(done[1], "a-0", &crashed("db", "00:00:01")).ok();
    start_unmended(&plane, done[1]);
    start_replacement(&plane, done[0]);
    start_replacement(&plane, last);
    assert_eq!(until("the rollout ends", || run.exited()).code(), Some(1));
}

#[test]
fn a_namespace_that_only_had_an_earlier_run_to_finish_is_watched_too() {
    let plane = Plane::start(&[], true);
    let _podmend = install(&plane, "", "");
    let [resumed, other] = &namespaces(&plane);
    kill_after_eviction(&plane, resumed);
    start_replacement(&plane, resumed);
    let mut run = spawn_with(&plane, "-A");
    wait("the other pod is replaced", || mended(&plane, other) == ["a-0"]);
    plane.set_status(resumed, "a-0", &crashed("db", "00:00:01")).ok();
    start_unmended(&plane, resumed);
    start_replacement(&plane, other);
    assert_eq!(until("the rollout ends", || run.exited()).code(), Some(1));
}

#[test]
fn what_killed_runs_have_begun_is_undone_in_every_namespace() {
    let plane = Plane::start(&[], true);
    let _podmend = install(&plane, "", "");
    let namespaces = namespaces::<2>(&plane);
    for ns in &namespaces {
        kill_after_eviction(&plane, ns);
        plane.set_status(ns, "a-0", &crashed("db", "00:00:01")).ok();
    }
    let mut run = spawn_with(&plane, "-A");
    for ns in namespaces.iter().rev() {
        start_unmended(&plane, ns);
    }
    assert_eq!(until("the rollout ends", || run.exited()).code(), Some(1));
    assert_eq!(run.log().matches("back as it was").count(), 2, "{}", run.log());
}
