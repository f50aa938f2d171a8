//! Signals, a lost Lease and a restart of the API server. An interrupted run is finished by the next.

use serde_json::json;

use super::{
    WRONG, are_all_ready, lease, mended, rollout, root_kubelet, run, spawn_rollout, start_pods, unmended_namespace,
};
use crate::kubelet::with_kubelet;
use crate::support::install::install;
use crate::support::plane::Plane;
use crate::support::process::Daemon;
use crate::support::{pod, stateful_set, wait};
use crate::{MENDABLE, UNDECLARED, assert_has, default_install, pool};

/// A rollout of two pods that has evicted the first, whose replacement has no status yet.
fn half_way(plane: &Plane, spec: &str) -> (String, Daemon) {
    let ns = unmended_namespace(plane, &[stateful_set("db", 2, &pod("db", spec))], 2);
    let rollout = spawn_rollout(plane, &ns, "");
    wait("the first pod is replaced", || rollout.log().contains("evicted db-1") && mended(plane, &ns) == ["db-1"]);
    (ns, rollout)
}

fn await_end(plane: &Plane, namespace: &str, rollout: &mut Daemon) -> String {
    with_kubelet(plane, namespace, root_kubelet, || wait("the rollout ends", || rollout.exited().is_some()));
    assert_eq!(rollout.exited().unwrap().code(), Some(1), "{}", rollout.log());
    assert!(!rollout.log().contains("evicted db-0"), "{}", rollout.log());
    rollout.log()
}

fn interrupt(rollout: &Daemon) {
    rollout.terminate();
    wait("the signal is seen", || rollout.log().contains("interrupted: no further pod"));
}

#[test]
fn after_one_signal_the_current_pod_finishes_or_is_undone_and_no_other_goes() {
    let plane = pool::plane();
    let _podmend = install(&plane, WRONG, "");
    for (spec, outcome) in [(MENDABLE, "db-1 is Ready and has stayed Ready"), (UNDECLARED, "back as it was")] {
        let (ns, mut rollout) = half_way(&plane, spec);
        interrupt(&rollout);
        assert_has(&await_end(&plane, &ns, &mut rollout), outcome);
        assert!(are_all_ready(&plane, &ns, 2));
    }
}

#[test]
fn after_two_signals_or_a_kill_the_next_run_undoes_the_failure() {
    let plane = pool::plane();
    let _podmend = install(&plane, WRONG, "");
    for is_killed in [false, true] {
        let (ns, mut first) = half_way(&plane, UNDECLARED);
        if !is_killed {
            interrupt(&first);
            first.terminate();
            wait("the rollout ends", || first.exited().is_some());
            assert_has(&first.log(), "The replacement of db-1 (StatefulSet db) is not known to run");
        }
        drop(first);
        let plan = rollout(&plane, &ns, "--dry-run -l set=other").expect(1).out;
        assert!(plan.starts_with("finish the replacement of db-1") && !plan.contains("No pod"), "{plan}");
        assert_has(&run(&plane, &ns, "", 1), "back as it was, and db-1 is Ready");
        assert!(are_all_ready(&plane, &ns, 2));
    }
}

#[test]
fn a_run_that_has_lost_its_lease_evicts_nothing_more_even_if_the_lease_is_free_again() {
    let plane = default_install();
    let (ns, mut rollout) = half_way(&plane, MENDABLE);
    rollout.set_paused(true);
    for holder in [json!("another"), json!(null)] {
        plane.patch(&lease(&ns), "merge", &json!({"spec": {"holderIdentity": holder}})).ok();
    }
    start_pods(&plane, &ns, 2);
    rollout.set_paused(false);
    assert_has(&await_end(&plane, &ns, &mut rollout), "another rollout has taken the Lease");
}

#[test]
fn a_run_outlives_a_restart_of_the_api_server() {
    let mut plane = Plane::start(&[], true);
    let _podmend = install(&plane, WRONG, "");
    let (ns, mut rollout) = half_way(&plane, UNDECLARED);
    plane.kill_api_server();
    plane.start_api_server();
    assert_has(&await_end(&plane, &ns, &mut rollout), "back as it was");
    assert!(are_all_ready(&plane, &ns, 2));
}
