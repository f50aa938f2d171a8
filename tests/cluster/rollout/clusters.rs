//! Pods that a preset knows to form one cluster, and their primary.

use serde_json::{Value, json};

use super::{assert_left, hold, mended, rollout, run, spawn_rollout, start_pods, unmended_namespace};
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
fn a_standby_with_no_readiness_probe_is_left_unless_patroni_can_be_asked() {
    let plane = pool::plane();
    let _podmend = install(&plane, "", "");
    let ns = unmended_namespace(&plane, &[members("orders", 2, "{application: spilo, cluster-name: orders}")], 2);
    let waited = run(&plane, &ns, "--timeout 1s --allow-at-risk", 1);
    assert_has(&waited, "no member of its cluster has the primary's label");
    label_pod(&plane, &ns, "orders-0", "{spilo-role: master}");
    assert_has(&run(&plane, &ns, "", 1), "it has no readiness probe, and podmend could not ask Patroni");
    assert_eq!(mended(&plane, &ns), [""; 0]);
    run(&plane, &ns, "--allow-at-risk", 1);
    assert_eq!(mended(&plane, &ns), ["orders-1"]);
}

/// A member of a cluster that has a StatefulSet for each.
fn host(name: &str, cluster: &str) -> Value {
    let labels =
        format!("{{common.k8s.elastic.co/type: elasticsearch, elasticsearch.k8s.elastic.co/cluster-name: {cluster}}}");
    members(name, 1, &labels)
}

#[test]
fn a_member_waits_for_a_workload_of_its_cluster_that_has_no_pod_at_all() {
    let plane = pool::plane();
    let _podmend = install(&plane, "", "");
    let mut refused = host("b", "events");
    refused["spec"]["template"]["spec"]["priorityClassName"] = "missing".into();
    let ns = unmended_namespace(&plane, &[host("a", "events"), refused], 1);
    assert_has(&run(&plane, &ns, "--timeout 1s", 1), "StatefulSet b has 0 of its 1 pods");
    assert_eq!(mended(&plane, &ns), [""; 0]);
}

#[test]
fn the_undos_of_two_members_take_turns() {
    let plane = pool::plane();
    let _podmend = install(&plane, "", "");
    let ns = unmended_namespace(&plane, &["a", "b", "c"].map(|name| host(name, "events")), 3);
    let start = |name: &str, restarts: u32| {
        let mut status = running(&plane.pod(&ns, name));
        status["containerStatuses"][0]["restartCount"] = restarts.into();
        plane.set_status(&ns, name, &status).ok();
    };
    let mut run = spawn_rollout(&plane, &ns, "");
    for name in ["a-0", "b-0"] {
        wait("the pod is replaced", || mended(&plane, &ns).contains(&name.to_owned()));
        start(name, 0);
    }
    wait("the last is replaced", || mended(&plane, &ns).len() == 3);
    start("a-0", 1);
    start("b-0", 1);
    wait("both are held", || ["StatefulSet/a", "StatefulSet/b"].iter().all(|name| hold(&plane, &ns).contains(name)));
    start("c-0", 0);

    let is_undone = |name: &str| plane.pods(&ns).len() == 3 && !mended(&plane, &ns).contains(&name.to_owned());
    let turns = until("one is undone", || [["a-0", "b-0"], ["b-0", "a-0"]].into_iter().find(|it| is_undone(it[0])));
    let renewal = || plane.get(&super::lease(&ns))["spec"]["renewTime"].take();
    let seen = renewal();
    wait("the rollout has looked again", || renewal() != seen);
    assert_eq!(mended(&plane, &ns), [turns[1], "c-0"]);
    start(turns[0], 0);
    wait("the other is undone", || is_undone(turns[1]));
    start(turns[1], 0);
    assert_eq!(until("the rollout ends", || run.exited()).code(), Some(1));
}

#[test]
fn members_of_one_cluster_wait_for_each_other_whatever_their_owners() {
    let plane = pool::plane();
    let _podmend = install(&plane, "", "");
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

#[test]
fn members_whose_readiness_shows_too_little_go_only_with_the_users_own_test() {
    let plane = pool::plane();
    let _podmend = install(&plane, "", "");
    for (labels, unshown) in [
        ("{v1.min.io/tenant: a, v1.min.io/pool: a}", "its drives are back"),
        ("{redis_setup_type: replication, app: a}", "it is linked to the primary"),
        (
            "{app.kubernetes.io/managed-by: percona-server-mongodb-operator, app.kubernetes.io/component: mongod,
              app.kubernetes.io/instance: a}",
            "it is a secondary again",
        ),
    ] {
        let ns = unmended_namespace(&plane, &[members("db", 2, labels)], 2);
        assert_left(&plane, &ns, 1, &format!("Ready does not show that {unshown}"));
        assert_has(&run(&plane, &ns, "--verify true --delete-emptydir-data", 0), "Replaced 2 pods");
    }
}

#[test]
fn keepers_wait_for_each_other_and_not_for_a_server_of_the_same_name() {
    let plane = pool::plane();
    let _podmend = install(&plane, "", "");
    let member = |name, group: &str, key: &str| {
        members(name, 1, &format!("{{{group}.altinity.com/app: chop, {group}.altinity.com/{key}: events}}"))
    };
    let keeper = |name| member(name, "clickhouse-keeper", "chk");
    let ns = unmended_namespace(&plane, &[keeper("a"), keeper("b"), member("c", "clickhouse", "chi")], 3);
    plane.set_status(&ns, "b-0", &yaml("{phase: Running, conditions: [{type: Ready, status: 'False'}]}")).ok();
    assert_has(&run(&plane, &ns, "--delete-emptydir-data --timeout 1s -l set=a", 1), "b-0 is not Ready");
    assert_has(&run(&plane, &ns, "--delete-emptydir-data -l set=c", 0), "Replaced 1 pod");
}
