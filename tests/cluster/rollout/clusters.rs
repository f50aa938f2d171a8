//! Pods that a preset knows to form one cluster, and their primary.

use serde_json::{Value, json};

use super::{assert_left, mended, rollout, run, spawn_rollout, start_pods, unmended_namespace};
use crate::kubelet::running;
use crate::support::install::install;
use crate::support::plane::Plane;
use crate::support::{deployment, pod, stateful_set, until, wait, yaml};
use crate::{MENDABLE, assert_has, pool};

fn labelled(mut workload: Value, labels: &str) -> Value {
    json_patch::merge(&mut workload["spec"]["template"]["metadata"]["labels"], &yaml(labels));
    workload
}

fn members(name: &str, replicas: u32, labels: &str) -> Value {
    labelled(stateful_set(name, replicas, &pod(name, MENDABLE)), labels)
}

fn label_pod(plane: &Plane, ns: &str, name: &str, labels: &str) {
    let patch = json!({"metadata": {"labels": yaml(labels)}});
    plane.patch(&format!("/api/v1/namespaces/{ns}/pods/{name}"), "merge", &patch).ok();
}

#[test]
fn a_primary_is_left_with_its_operators_command_and_check_gives_the_same() {
    let plane = pool::plane();
    let replica = install(&plane, "", "");
    wait("podmend leads", || replica.metric("leader") == 1.0);
    let ns = unmended_namespace(&plane, &[members("pg", 2, "{cnpg.io/cluster: orders, cnpg.io/podRole: instance}")], 2);
    label_pod(&plane, &ns, "pg-1", "{cnpg.io/instanceRole: primary}");
    let next = || {
        plane.podmend("admin", &format!("check -n {ns} --offline -o json"), "").json()["namespaces"][0]["next"].take()
    };
    assert_eq!(next(), format!("podmend rollout -n {ns}"));

    let command = format!("kubectl cnpg promote -n {ns} orders pg-0");
    assert_has(&run(&plane, &ns, "", 1), &command);
    assert_eq!(mended(&plane, &ns), ["pg-0"]);
    assert_eq!(next(), command);

    label_pod(&plane, &ns, "pg-1", "{cnpg.io/instanceRole: replica}");
    assert_has(&run(&plane, &ns, "", 0), "Replaced 1 pod");
}

#[test]
fn patronis_primary_is_left_if_it_is_alone_or_patroni_cannot_be_asked() {
    let plane = pool::plane();
    let _podmend = install(&plane, "", "");
    let budget = yaml(
        "{apiVersion: policy/v1, kind: PodDisruptionBudget, metadata: {name: primary},
          spec: {minAvailable: 1, selector: {matchLabels: {spilo-role: master}}}}",
    );
    let cluster = |replicas| members("orders", replicas, "{application: spilo, cluster-name: orders}");
    let ns = unmended_namespace(&plane, &[cluster(1), budget], 1);
    label_pod(&plane, &ns, "orders-0", "{spilo-role: master}");
    let budget = format!("/apis/policy/v1/namespaces/{ns}/poddisruptionbudgets/primary");
    wait("the budget counts the primary", || plane.get(&budget)["status"]["expectedPods"] == 1);
    assert_left(&plane, &ns, 1, &format!("kubectl annotate pod -n {ns} orders-0 zalando-postgres-operator-rolling"));

    plane.apply(&ns, &cluster(2)).ok();
    start_pods(&plane, &ns, 2);
    let output = run(&plane, &ns, "", 1);
    assert_has(&output, "before the primary orders-0 goes, run `patronictl switchover`");
    assert_has(&output, "podmend could not ask Patroni");
    assert_has(&output, "patronictl switchover orders --candidate orders-1");
    assert_eq!(mended(&plane, &ns), ["orders-1"]);
}

#[test]
fn members_of_one_cluster_wait_for_each_other_whatever_their_owners() {
    let plane = pool::plane();
    let _podmend = install(&plane, "", "");
    let host = |name, cluster| {
        members(name, 1, &format!("{{clickhouse.altinity.com/app: chop, clickhouse.altinity.com/chi: {cluster}}}"))
    };
    let ns = unmended_namespace(&plane, &[host("a", "events"), host("b", "events"), host("c", "other")], 3);
    plane.set_status(&ns, "b-0", &yaml("{phase: Running, conditions: [{type: Ready, status: 'False'}]}")).ok();
    let waited = rollout(&plane, &ns, "--yes --settle 0s --timeout 1s -l set=a").expect(1).out;
    assert_has(&waited, "b-0 is not Ready");
    assert_eq!(mended(&plane, &ns), [""; 0]);

    let mut other = spawn_rollout(&plane, &ns, "-l set=c");
    wait("the other cluster's pod is replaced", || mended(&plane, &ns) == ["c-0"]);
    plane.set_status(&ns, "c-0", &running(&plane.pod(&ns, "c-0"))).ok();
    assert!(until("the rollout ends", || other.exited()).success());
}

#[test]
fn a_pod_whose_work_would_be_lost_is_never_evicted() {
    let plane = pool::plane();
    let _podmend = install(&plane, "", "");
    let scheduler = labelled(
        deployment("sums", 1, &pod("a", MENDABLE)),
        "{dask.org/cluster-name: a, dask.org/component: scheduler}",
    );
    let ns = unmended_namespace(&plane, &[scheduler], 1);
    assert_left(&plane, &ns, 0, "its operator would lose the work");
}
