//! `--verify`: the user's own test of each pod.

use super::{are_all_ready, hold, mended, root_kubelet, unmended_namespace};
use crate::kubelet::with_kubelet;
use crate::support::plane::Plane;
use crate::support::{pod, process, stateful_set};
use crate::{MENDABLE, assert_has, default_install};

/// Runs a rollout of two pods. `test` can read `$calls`, the number of times that it has been called.
/// Returns the namespace, the rollout's output, and the pods that the test was called for.
fn verified(plane: &Plane, test: &str, timeout: &str, code: i32) -> (String, String, String) {
    let ns = unmended_namespace(plane, &[stateful_set("db", 2, &pod("db", MENDABLE))], 2);
    let calls = plane.file(&format!("calls-{ns}"));
    let script = format!(r#"echo "$PODMEND_NAMESPACE/$PODMEND_POD" >>"$CALLS"; calls=$(wc -l <"$CALLS"); {test}"#);
    let run = || {
        let mut command = process::podmend();
        command.env("KUBECONFIG", plane.kubeconfig("admin")).env("CALLS", &calls);
        command.args([
            "rollout",
            "-n",
            &ns,
            "--offline",
            "--yes",
            "--settle=0s",
            "--timeout",
            timeout,
            "--verify",
            &script,
        ]);
        process::run(&mut command, "")
    };
    let log = with_kubelet(plane, &ns, root_kubelet, run).expect(code).out;
    let pods = std::fs::read_to_string(&calls).unwrap().replace(&format!("{ns}/"), "");
    (ns, log, pods)
}

#[test]
fn the_test_runs_before_the_first_eviction_and_after_each_replacement() {
    let plane = default_install();
    let (ns, _, pods) = verified(&plane, "true", "10m", 0);
    assert_eq!(pods, "db-1\ndb-1\ndb-0\n");
    assert_eq!(mended(&plane, &ns), ["db-0", "db-1"]);
}

#[test]
fn a_test_that_fails_already_evicts_nothing() {
    let plane = default_install();
    let (ns, log, _) = verified(&plane, "exit 3", "10m", 1);
    assert_has(&log, "fails the test of --verify before podmend has changed it (exit status: 3)");
    assert!(!log.contains("evicted db") && mended(&plane, &ns).is_empty() && hold(&plane, &ns).is_empty(), "{log}");
}

#[test]
fn a_ready_replacement_that_fails_the_test_is_undone() {
    let plane = default_install();
    let (ns, log, pods) = verified(&plane, "[ $calls = 1 ]", "10m", 1);
    assert_has(&log, "the replacement db-1 is Ready, but fails the test of --verify");
    assert_eq!(pods, "db-1\ndb-1\n");
    assert_has(&hold(&plane, &ns), "StatefulSet/db");
    assert!(mended(&plane, &ns).is_empty() && are_all_ready(&plane, &ns, 2), "{log}");
}

#[test]
fn a_test_that_does_not_end_is_killed_with_all_of_its_processes() {
    let plane = default_install();
    // They hold the rollout's standard error open, so its output ends only once they are gone.
    let (_, log, _) = verified(&plane, "tail -f /dev/null | cat", "2s", 1);
    assert_has(&log, "after 2s, it had not ended");
}
