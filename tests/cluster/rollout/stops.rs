//! The ways that a rollout stops.

use serde_json::{Value, json};

use super::{budget, opt_in, rollout, start_pods, unmended_namespace};
use crate::kubelet::{await_ready, is_ready, refused, running, with_kubelet};
use crate::support::install::install;
use crate::support::plane::{Plane, path_of};
use crate::support::process::{self, Daemon};
use crate::support::{annotation, pod, stateful_set, wait};
use crate::{MENDABLE, UNDECLARED, assert_has, default_install, pool};

#[test]
fn it_stops_at_a_replacement_that_does_not_start_and_touches_no_other_member() {
    let plane = pool::plane();
    let _podmend = install(&plane, "assumeNonRoot: true", "");
    let ns = plane.namespace(&[]);
    plane.apply(&ns, &stateful_set("db", 3, &pod("db", UNDECLARED))).ok();
    let kubelet =
        |pod: &Value, _: &[Value]| if annotation(pod, "injected").is_empty() { running(pod) } else { refused("app") };
    with_kubelet(&plane, &ns, kubelet, || {
        await_ready(&plane, &ns, 3);
        let before = plane.pods(&ns);
        opt_in(&plane, &ns);
        let attempt = || rollout(&plane, &ns, "--yes --settle 0s --no-undo").expect(1).out;
        let log = attempt();
        for part in [
            "Stopped at db-2: its replacement db-2 does not start",
            "image will run as root",
            "To roll it back yourself:",
        ] {
            assert_has(&log, part);
        }
        assert_has(&attempt(), "Stopped at db-2: its replacement db-2 does not start");
        assert_eq!(plane.pods(&ns)[..2], before[..2]);
    });
}

#[test]
fn it_stops_at_a_replacement_that_is_ready_only_at_first() {
    let plane = default_install();
    let ns = plane.namespace(&[]);
    plane.apply(&ns, &stateful_set("db", 1, &pod("db", MENDABLE))).ok();
    with_kubelet(
        &plane,
        &ns,
        |pod, _| running(pod),
        || {
            await_ready(&plane, &ns, 1);
            opt_in(&plane, &ns);
            std::thread::scope(|scope| {
                let rollout = scope.spawn(|| {
                    plane.podmend("admin", &format!("rollout --offline -n {ns} --yes --settle 2m --no-undo"), "")
                });
                let mut restarts = 0;
                wait("the rollout notices the crashes", || {
                    for pod in
                        plane.pods(&ns).iter().filter(|pod| is_ready(pod) && !annotation(pod, "injected").is_empty())
                    {
                        let mut status = running(pod);
                        restarts += 1;
                        status["containerStatuses"][0]["restartCount"] = restarts.into();
                        plane.set_status(&ns, "db-0", &status).ok();
                    }
                    rollout.is_finished()
                });
                assert_has(&rollout.join().unwrap().expect(1).out, "its replacement did not stay Ready");
            });
        },
    );
}

/// Makes a pod that is never Ready, and returns a budget that needs one Ready pod of it and the StatefulSet `db`.
fn set_of_one_budget(plane: &Plane, namespace: &str) -> Value {
    let mut other = pod("other", MENDABLE);
    other["metadata"] = json!({"name": "other", "labels": {"set": "db"}, "annotations": {"podmend.io/skip": "true"}});
    plane.apply(namespace, &other).ok();
    plane.set_status(namespace, "other", &refused("db")).ok();
    let mut budget = budget("db", 0);
    budget["spec"] = json!({"minAvailable": 1, "selector": budget["spec"]["selector"]});
    budget
}

#[test]
fn it_stops_at_a_budget_that_is_used_up_and_names_it() {
    let plane = default_install();
    let ns = unmended_namespace(&plane, &[stateful_set("db", 1, &pod("db", MENDABLE))], 1);
    let budget = set_of_one_budget(&plane, &ns);
    plane.apply(&ns, &budget).ok();
    wait("the budget is known", || plane.get(&path_of(&ns, &budget))["status"]["currentHealthy"] == 1);
    let before = plane.pods(&ns);
    let log = rollout(&plane, &ns, "--yes --settle 0s --timeout 2s").expect(1).out;
    assert_has(
        &log,
        "the eviction was still refused: Cannot evict pod as it would violate the pod's disruption budget",
    );
    assert_has(&log, "The disruption budget db needs 1 healthy pods");
    assert_eq!(plane.pods(&ns), before);
}

#[test]
fn it_stops_while_another_workload_of_the_same_owner_has_a_pod_down() {
    let plane = default_install();
    let shards = ["shard-a", "shard-b"].map(|name| {
        let mut set = stateful_set(name, 1, &pod("db", MENDABLE));
        set["metadata"]["ownerReferences"] =
            json!([{"apiVersion": "example.com/v1", "kind": "Cluster", "name": "one", "uid": "1", "controller": true}]);
        set
    });
    let ns = unmended_namespace(&plane, &shards, 2);
    plane.set_status(&ns, "shard-b-0", &json!({"conditions": [{"type": "Ready", "status": "False"}]})).ok();
    let before = plane.pods(&ns);
    let log = rollout(&plane, &ns, "--yes --settle 0s --timeout 2s -l set=shard-a").expect(1).out;
    assert_has(&log, "shard-b-0 is not Ready");
    assert_eq!(plane.pods(&ns), before);
}

#[test]
fn a_template_that_changes_while_a_budget_holds_the_eviction_is_not_deployed() {
    let plane = default_install();
    let ns = plane.namespace(&[]);
    let mut set = stateful_set("db", 1, &pod("db", MENDABLE));
    set["spec"]["updateStrategy"] = json!({"type": "OnDelete"});
    plane.apply(&ns, &set).ok();
    plane.apply(&ns, &set_of_one_budget(&plane, &ns)).ok();
    start_pods(&plane, &ns, 1);
    opt_in(&plane, &ns);
    let mut command = process::podmend();
    command.env("KUBECONFIG", plane.kubeconfig("admin")).args(["rollout", "-n", &ns, "--offline", "--yes"]);
    let mut rollout = Daemon::spawn(&mut command, &plane.file("rollout.log"));
    wait("the plan is made", || rollout.log().contains("replace db-0"));
    set["spec"]["template"]["spec"]["containers"][0]["args"] = json!(["--upgrade"]);
    plane.apply(&ns, &set).ok();
    wait("the rollout ends", || rollout.exited().is_some());
    assert_has(&rollout.log(), "leave db-0: evicting it would also deploy a pending change");
}
