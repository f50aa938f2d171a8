//! The steps that take a running namespace to `restricted`.

use std::sync::atomic::{AtomicUsize, Ordering};

use serde_json::{Value, json};

use super::{budget, mended, opt_in, rollout, start_pods, unmended_namespace};
use crate::check::row;
use crate::kubelet::{is_ready, running, with_kubelet};
use crate::support::install::{Replica, install};
use crate::support::plane::{ENFORCE, MEND, Plane};
use crate::support::process::Ran;
use crate::support::{corpus, deployment, pod, stateful_set};
use crate::{MENDABLE, UNDECLARED, assert_has, default_install, pool};

/// A namespace that is not opted in, with five Ready pods: one at risk, three mendable under a budget, and one blocked.
fn running_namespace(plane: &Plane) -> String {
    let ns = plane.namespace(&[]);
    plane.apply(&ns, &deployment("web", 1, &pod("web", UNDECLARED))).ok();
    plane.apply(&ns, &stateful_set("db", 3, &pod("db", MENDABLE))).ok();
    plane.apply(&ns, &stateful_set("mycluster", 1, &corpus("mysql-server"))).ok();
    plane.apply(&ns, &budget("db", 1)).ok();
    start_pods(plane, &ns, 5);
    ns
}

fn check(plane: &Plane, namespace: &str, flags: &str) -> Ran {
    plane.podmend("admin", &format!("check --offline -n {namespace} {flags}"), "")
}

/// The last line of a report, whose exit status must agree with it.
fn next_step(plane: &Plane, namespace: &str) -> String {
    let ran = check(plane, namespace, "");
    let last = ran.out.lines().last().unwrap().to_owned();
    ran.expect(i32::from(!last.starts_with("It is safe")));
    last
}

/// Installs podmend with the baseline that `check` suggests for a namespace.
fn install_suggested(plane: &Plane, namespace: &str) -> Replica {
    let mut baseline = check(plane, namespace, "--suggest").expect(0).out;
    if plane.minor < 33 {
        // The server drops the reported UID, so the rule is the user's to turn on.
        baseline = baseline
            .replace("  # - ", "  - ")
            .replace("  #   match", "    match")
            .replace("  #   defaults", "    defaults");
    }
    install(plane, &baseline, "")
}

fn evictions_of_db(log: &str) -> Vec<&str> {
    log.lines().filter(|line| line.starts_with("evicted db")).collect()
}

#[test]
fn check_gives_each_running_workload_a_verdict_before_podmend_is_installed() {
    let plane = pool::plane();
    let ns = running_namespace(&plane);
    let report = check(&plane, &ns, "-o json").expect(1).json();
    assert_eq!(
        ["web", "db", "mycluster"].map(|name| row(&report, name)["verdict"].as_str().unwrap()),
        ["at-risk", "mendable", "blocked"]
    );
    let enforce = json!({"metadata": {"labels": {ENFORCE.0: ENFORCE.1}}});
    let trial = plane.patch(&format!("/api/v1/namespaces/{ns}?dryRun=All"), "merge", &enforce);
    assert!(!trial.warnings.is_empty(), "the API server also finds pods that fail restricted");
}

#[test]
fn the_suggested_baseline_has_the_operators_preset_and_the_evidence_for_a_user() {
    let plane = pool::plane();
    let baseline = check(&plane, &running_namespace(&plane), "--suggest").expect(0).out;
    assert_has(&baseline, "\n  - mysql-operator\n");
    if plane.minor >= 33 {
        assert_has(&baseline, "# Evidence for `runAsUser: 1001`: the runtime reports that it is running as UID 1001.");
    } else {
        assert_has(&baseline, "# Your decision");
    }
}

#[test]
fn check_asks_for_the_label_and_then_for_a_rollout() {
    let plane = pool::plane();
    let ns = running_namespace(&plane);
    let _podmend = install_suggested(&plane, &ns);
    assert_has(&next_step(&plane, &ns), &format!("Next: kubectl label --overwrite ns {ns} podmend.io/mode=mend"));
    plane.label(&ns, MEND).ok();
    assert_has(
        &next_step(&plane, &ns),
        &format!("5 running pods would violate that level until replaced. Next: podmend rollout -n {ns}"),
    );
}

#[test]
fn it_refuses_a_namespace_that_is_not_opted_in() {
    let plane = default_install();
    assert_has(&rollout(&plane, &plane.namespace(&[]), "--yes").expect(2).err, "podmend does not mend");
}

#[test]
fn a_dry_run_warns_of_downtime_and_evicts_nothing() {
    let plane = pool::plane();
    let ns = running_namespace(&plane);
    let _podmend = install_suggested(&plane, &ns);
    opt_in(&plane, &ns);
    let plan = rollout(&plane, &ns, "--dry-run").expect(0).out;
    assert_has(&plan, "the workload has a single replica");
    assert_eq!((plane.pods(&ns).len(), mended(&plane, &ns).len()), (5, 0));
}

#[test]
fn nothing_is_evicted_without_a_yes() {
    let plane = default_install();
    let ns = unmended_namespace(&plane, &[stateful_set("db", 1, &pod("db", MENDABLE))], 1);
    let before = plane.pods(&ns);
    assert_has(&rollout(&plane, &ns, "").expect(1).err, "nothing was evicted");
    assert_eq!(plane.pods(&ns), before);
}

#[test]
fn a_selector_and_max_pods_limit_a_run_and_the_next_run_carries_on() {
    let plane = default_install();
    let sets = [stateful_set("cache", 1, &pod("db", MENDABLE)), stateful_set("db", 3, &pod("db", MENDABLE))];
    let ns = unmended_namespace(&plane, &sets, 4);
    with_kubelet(
        &plane,
        &ns,
        |pod, _| running(pod),
        || {
            plane
                .podmend("admin", &format!("rollout -n {ns} --offline -l set=db --max-pods 1 --settle 0s"), "y\n")
                .expect(0);
            assert_eq!(mended(&plane, &ns), ["db-2"]);
            let log = rollout(&plane, &ns, "--yes --settle 0s").expect(0).out;
            assert_eq!(evictions_of_db(&log), ["evicted db-1", "evicted db-0"]);
        },
    );
}

#[test]
fn a_running_namespace_is_taken_to_restricted_with_never_two_members_down() {
    let plane = pool::plane();
    let ns = running_namespace(&plane);
    let _podmend = install_suggested(&plane, &ns);
    opt_in(&plane, &ns);
    let fewest_up = AtomicUsize::new(3);
    let kubelet = |pod: &Value, all: &[Value]| {
        let up = all.iter().filter(|pod| pod["metadata"]["labels"]["set"] == "db" && is_ready(pod)).count();
        fewest_up.fetch_min(up, Ordering::Relaxed);
        running(pod)
    };
    let log = with_kubelet(&plane, &ns, kubelet, || rollout(&plane, &ns, "--yes --settle 1s").expect(0).out);
    assert_eq!(evictions_of_db(&log), ["evicted db-2", "evicted db-1", "evicted db-0"]);
    assert_eq!(fewest_up.into_inner(), 2);

    assert_has(&next_step(&plane, &ns), "It is safe to enforce restricted");
    assert_eq!(rollout(&plane, &ns, "").expect(0).out, "No pod needs a restart.\n");
    let enforced = plane.label(&ns, ENFORCE);
    assert_eq!((enforced.code, enforced.warnings), (200, vec![]));
}
