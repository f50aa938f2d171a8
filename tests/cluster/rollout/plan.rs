//! What the plan shows, and in which order it goes.

use serde_json::{Value, json};

use super::{mended, rollout, start_pods, unmended_namespace};
use crate::kubelet::{running, with_kubelet};
use crate::support::install::install;
use crate::support::plane::{Plane, path_of};
use crate::support::{pod, stateful_set, wait, yaml};
use crate::{MENDABLE, assert_has, default_install, pool};

#[test]
fn a_workload_has_one_entry_with_what_shrinks_and_its_primary_goes_last() {
    let plane = pool::plane();
    let _podmend =
        install(&plane, "rules: [{name: r, override: {container: {resources: {requests: {memory: 1Gi}}}}}]", "");
    let spec =
        "securityContext: {runAsUser: 5}, containers: [{name: db, image: db, resources: {requests: {memory: 4Gi}}}]";
    let ns = unmended_namespace(&plane, &[stateful_set("db", 3, &pod("db", spec))], 3);
    plane.kubectl(&format!("label pod db-1 mysql.oracle.com/cluster-role=PRIMARY -n {ns}"), "").expect(0);
    let plan = rollout(&plane, &ns, "--dry-run").expect(0).out;
    assert!(plan.starts_with("replace db-2, db-0, db-1 (StatefulSet db)\n"), "{plan}");
    assert_eq!(plan.matches("containers[db].resources.requests.memory shrinks from 4Gi to 1Gi").count(), 1, "{plan}");
}

#[test]
fn each_member_is_judged_by_the_revision_that_its_statefulset_would_make_it_from() {
    let plane = default_install();
    let mut set = stateful_set("db", 3, &pod("db", MENDABLE));
    set["spec"]["ordinals"] = json!({"start": 1});
    let ns = plane.namespace(&[]);
    plane.apply(&ns, &set).ok();
    start_pods(&plane, &ns, 3);
    let mut apply = |partition: u32| {
        set["spec"]["template"]["spec"]["containers"][0]["image"] = "db:2".into();
        set["spec"]["updateStrategy"] = json!({"rollingUpdate": {"partition": partition}});
        let generation = plane.apply(&ns, &set).ok()["metadata"]["generation"].take();
        wait("the change is seen", || plane.get(&path_of(&ns, &set))["status"]["observedGeneration"] == generation);
    };
    apply(2);
    let images = || plane.pods(&ns).iter().map(|pod| pod["spec"]["containers"][0]["image"].clone()).collect::<Vec<_>>();
    wait("the canary is made", || images() == ["db:1", "db:1", "db:2"]);
    start_pods(&plane, &ns, 3);
    apply(3);
    super::opt_in(&plane, &ns);
    let log =
        with_kubelet(&plane, &ns, |pod, _| running(pod), || rollout(&plane, &ns, "--yes --settle 0s").expect(1).out);
    assert_has(
        &log,
        "leave db-3: evicting it would also deploy a pending change of its StatefulSet's template, or roll one back",
    );
    assert_eq!(
        (mended(&plane, &ns), images()),
        (vec!["db-1".to_owned(), "db-2".to_owned()], vec![json!("db:1"), json!("db:1"), json!("db:2")])
    );
}

/// Makes the node `small`, and returns a DaemonSet for it. The test deletes both.
fn node_with_daemon_set(plane: &Plane) -> Value {
    let node =
        yaml("{apiVersion: v1, kind: Node, metadata: {name: small}, status: {allocatable: {cpu: '2', memory: 2Gi}}}");
    plane.kubectl("create -f -", &node.to_string()).expect(0);
    plane.patch("/api/v1/nodes/small", "merge", &json!({"spec": {"taints": null}})).ok();
    let mut agent = stateful_set("agent", 1, &pod("db", MENDABLE));
    agent["kind"] = "DaemonSet".into();
    agent["spec"] = json!({"selector": agent["spec"]["selector"], "template": agent["spec"]["template"]});
    agent
}

#[test]
fn a_daemon_sets_pod_is_up_to_date_again_once_a_change_has_been_undone() {
    let plane = pool::plane();
    let _podmend = install(&plane, "", "");
    let mut agent = node_with_daemon_set(&plane);
    agent["spec"]["updateStrategy"] = json!({"type": "OnDelete"});
    let ns = unmended_namespace(&plane, std::slice::from_ref(&agent), 1);
    let await_generation = |generation: u32| {
        wait("the change is seen", || plane.get(&path_of(&ns, &agent))["status"]["observedGeneration"] == generation);
    };
    plane.kubectl(&format!("set env daemonset/agent -n {ns} A=b"), "").expect(0);
    await_generation(2);
    super::assert_left(&plane, &ns, 1, "a pending change of its DaemonSet's template");
    plane.kubectl(&format!("rollout undo daemonset/agent -n {ns}"), "").expect(0);
    await_generation(3);
    assert_has(&super::run(&plane, &ns, "", 0), "Replaced 1 pod");
    plane.delete(&path_of(&ns, &agent)).ok();
    plane.delete("/api/v1/nodes/small").ok();
}

#[test]
fn a_daemon_sets_pod_is_replaced_unless_it_would_fit_no_node() {
    let plane = pool::plane();
    let rule =
        "{name: big, match: {labels: {set: big}}, defaults: {container: {resources: {requests: {memory: 4Gi}}}}}";
    let _podmend = install(&plane, &format!("rules: [{rule}]"), "");
    let agent = node_with_daemon_set(&plane);
    let ns = unmended_namespace(&plane, &[agent.clone(), stateful_set("big", 1, &pod("db", MENDABLE))], 2);

    let log =
        with_kubelet(&plane, &ns, |pod, _| running(pod), || rollout(&plane, &ns, "--yes --settle 0s").expect(1).out);
    assert_has(
        &log,
        "leave big-0: its replacement would not fit on any node: it requests 10m of cpu, where the largest node has 2, and 4Gi of memory",
    );
    let mended = mended(&plane, &ns);
    assert!(mended.len() == 1 && mended[0].starts_with("agent-"), "{log}");
    plane.delete(&path_of(&ns, &agent)).ok();
    plane.delete("/api/v1/nodes/small").ok();
}
