//! Operators that accept an edit and ignore it. The stand-in operator makes its workload once, and never again.

use serde_json::{Value, json};

use crate::controller::reported;
use crate::support::install::{self, Replica, install};
use crate::support::plane::{ENFORCE, MEND, Plane, collection, path_of};
use crate::support::{annotation, corpus, kubectl_apply_twice, read, stateful_set, until, wait, yaml};
use crate::{assert_has, kubelet, pool};

/// Installs a kind whose spec takes anything, at two versions.
pub fn define(plane: &Plane, group: &str, kind: &str) -> String {
    let plural = collection("v1", kind, "").rsplit('/').next().unwrap().to_owned();
    let version = |name, storage| json!({"name": name, "served": true, "storage": storage, "schema": {"openAPIV3Schema": {"type": "object", "x-kubernetes-preserve-unknown-fields": true}}});
    let definition = json!({
        "apiVersion": "apiextensions.k8s.io/v1",
        "kind": "CustomResourceDefinition",
        "metadata": {"name": format!("{plural}.{group}")},
        "spec": {"group": group, "scope": "Namespaced", "names": {"kind": kind, "plural": plural}, "versions": [version("v1", true), version("v2", false)]},
    });
    plane.apply("", &definition).ok();
    wait("the kind is served", || {
        plane.call(reqwest::Method::GET, &collection(&format!("{group}/v1"), kind, ""), None).is_ok()
    });
    path_of("", &definition)
}

/// Makes a resource, and the StatefulSet that its operator would.
fn operate(plane: &Plane, namespace: &str, resource: &Value, set_name: &str, pod: &Value) {
    kubectl_apply_twice(plane, namespace, resource);
    let stored = plane.get(&path_of(namespace, resource));
    let mut set = stateful_set(set_name, 1, pod);
    let owner = json!({"apiVersion": stored["apiVersion"], "kind": stored["kind"], "name": stored["metadata"]["name"], "uid": stored["metadata"]["uid"], "controller": true});
    set["metadata"]["ownerReferences"] = json!([owner]);
    kubectl_apply_twice(plane, namespace, &set);
    let name = format!("{set_name}-0");
    plane.set_status(namespace, &name, &kubelet::running(&plane.pod(namespace, &name))).ok();
}

pub fn await_state(replica: &Replica, source: &str, state: &str) {
    wait(&format!("{source} is {state}"), || {
        replica.metric(&format!("source_state{{source=\"{source}\",state=\"{state}\"}}")) == 1.0
    });
}

fn next_pod(plane: &Plane, namespace: &str, name: &str) -> Value {
    let old = plane.delete(&format!("/api/v1/namespaces/{namespace}/pods/{name}")).ok();
    until("the pod is replaced", || {
        Some(plane.pod(namespace, name)).filter(|new| new["metadata"]["uid"] != old["metadata"]["uid"])
    })
}

#[test]
fn an_edit_of_an_innodb_cluster_reaches_the_next_pod_and_the_rest_is_named() {
    let plane = pool::plane();
    let replica = install(&plane, "presets: [mysql-operator, mysql-operator-sources]", "");
    await_state(&replica, "mysql-server", "absent");
    let definition = define(&plane, "mysql.oracle.com", "InnoDBCluster");
    await_state(&replica, "mysql-server", "watching");
    let (ns, obedient) = (plane.namespace(&[MEND, ENFORCE]), plane.namespace(&[MEND, ENFORCE]));
    let mut cluster = yaml(
        "{apiVersion: mysql.oracle.com/v1, kind: InnoDBCluster, metadata: {name: mycluster}, spec: {instances: 1}}",
    );
    operate(&plane, &ns, &cluster, "mycluster", &corpus("mysql-server"));

    // Here a field is removed from the resource, and the operator leaves it in its template.
    let (forgetful, mut selective, mut placed) = (plane.namespace(&[MEND]), cluster.clone(), corpus("mysql-server"));
    placed["spec"]["nodeSelector"] = json!({"disk": "ssd"});
    selective["spec"]["podSpec"] = json!({"nodeSelector": {"disk": "ssd"}});
    operate(&plane, &forgetful, &selective, "mycluster", &placed);

    // Here the operator has put the edit into its template, and has not replaced the pod yet.
    let mut followed = cluster.clone();
    operate(&plane, &obedient, &followed, "mycluster", &corpus("mysql-server"));
    followed["spec"]["podSpec"] =
        yaml("{nodeSelector: {disk: ssd}, volumes: [{name: extra, emptyDir: {sizeLimit: 1024Mi}}]}");
    let change = json!({"spec": {"updateStrategy": {"type": "OnDelete", "rollingUpdate": null}, "template": {"spec": followed["spec"]["podSpec"]}}});
    plane
        .patch(&format!("/apis/apps/v1/namespaces/{obedient}/statefulsets/mycluster"), "strategic-merge", &change)
        .ok();
    kubectl_apply_twice(&plane, &obedient, &followed);

    cluster["spec"]["podSpec"] = yaml(
        "{securityContext: {seccompProfile: {type: Localhost, localhostProfile: mysql.json}}, nodeSelector: {disk: ssd},
          containers: [{name: sidecar, resources: {requests: {memory: 0.25Gi}}, securityContext: {privileged: true}}, {name: sidekar}]}",
    );
    kubectl_apply_twice(&plane, &ns, &cluster);
    plane.note(&ns, "RestartNeeded", "InnoDBCluster/mycluster", "containers[sidecar].resources.requests.memory=256Mi");
    plane.note(&ns, "Unreconciled", "InnoDBCluster/mycluster", "privileged: not set to true (source mysql-server)");
    assert_has(
        &plane.podmend("admin", &format!("rollout --offline -n {ns} --dry-run --allow-at-risk"), "").expect(0).out,
        "  containers[sidecar].resources.requests.memory=256Mi",
    );
    std::fs::write(plane.file("off.yaml"), "presets: [mysql-operator]").unwrap();
    let dormant = plane
        .podmend("admin", &format!("check -n {ns} --offline --config {}", plane.file("off.yaml").display()), "")
        .out;
    assert_has(
        &dormant,
        "the preset mysql-operator-sources would apply what the operator has ignored: securityContext.seccompProfile.type=Localhost",
    );

    selective["spec"].as_object_mut().unwrap().shift_remove("podSpec");
    kubectl_apply_twice(&plane, &forgetful, &selective);

    let record = annotation(&next_pod(&plane, &ns, "mycluster-0"), "injected").to_owned();
    assert_has(&record, "securityContext.seccompProfile.localhostProfile=mysql.json (source mysql-server)");
    assert_has(&record, "containers[sidecar].resources.requests.memory=256Mi (source mysql-server)");
    plane.note(
        &ns,
        "PodSpecIgnored",
        "InnoDBCluster/mycluster",
        "not applied spec.podSpec.containers[sidekar], spec.podSpec.nodeSelector to",
    );
    let listed = plane.podmend("admin", &format!("check -n {ns} --offline"), "").out;
    assert_has(&listed, "not applied spec.podSpec.containers[sidekar], spec.podSpec.nodeSelector of InnoDBCluster");
    plane.note(
        &forgetful,
        "PodSpecIgnored",
        "InnoDBCluster/mycluster",
        "still have spec.podSpec.nodeSelector.disk, which",
    );
    assert!(reported(&plane, &obedient, "PodSpecIgnored").is_empty());

    plane.delete(&definition).ok();
    await_state(&replica, "mysql-server", "absent");
    assert!(!annotation(&next_pod(&plane, &ns, "mycluster-0"), "injected").contains("(source "));
    assert!(replica.daemon.log().matches(r#""source":"mysql-server""#).count() <= 4, "each state is logged once");
}

#[test]
fn a_nested_edit_of_a_mongodb_resource_is_found_through_the_owners() {
    let plane = pool::plane();
    let definition = define(&plane, "mongodbcommunity.mongodb.com", "MongoDBCommunity");
    let replica = install(&plane, "resizeInPlace: true", "");
    install::reload(&plane, &replica, "{resizeInPlace: true, presets: [mongodb-community-sources]}");
    await_state(&replica, "mongodb-community", "forbidden");
    install::grant_rights(&plane);
    await_state(&replica, "mongodb-community", "watching");

    let ns = plane.namespace(&[MEND, ENFORCE]);
    let mut resource = yaml(
        "{apiVersion: mongodbcommunity.mongodb.com/v1, kind: MongoDBCommunity, metadata: {name: example}, spec: {members: 1}}",
    );
    operate(&plane, &ns, &resource, "example-arb", &corpus("mongodb-community"));
    let mut status = kubelet::running(&plane.pod(&ns, "example-arb-0"));
    status["containerStatuses"][0]["resources"] = json!({"requests": {"cpu": "500m"}});
    plane.set_status(&ns, "example-arb-0", &status).ok();
    resource["spec"]["statefulSet"] = yaml(
        "spec: {template: {spec: {containers: [{name: mongod, resources: {requests: {cpu: 0.75}, limits: {memory: 2G}}}]}}}",
    );
    kubectl_apply_twice(&plane, &ns, &resource);

    plane.note(
        &ns,
        if plane.minor >= 33 { "Resized" } else { "RestartNeeded" },
        "Pod/example-arb-0",
        "containers[mongod].resources.requests.cpu=750m",
    );
    plane.note(&ns, "RestartNeeded", "MongoDBCommunity/example", "containers[mongod].resources.limits.memory=2G");
    assert_has(
        annotation(&next_pod(&plane, &ns, "example-arb-0"), "injected"),
        "requests.cpu=750m (source mongodb-community, was 500m)",
    );

    // A replica that cannot read the source must not take the pod back to what it would be without.
    drop(replica);
    plane.delete(install::LEASE).ok();
    plane.set_status(&ns, "example-arb-0", &status).ok();
    let baseline = std::fs::read_to_string(install::baseline_file(&plane)).unwrap();
    install::write_baseline(&plane, "resizeInPlace: true");
    install::grant_rights(&plane);
    let resources = collection("mongodbcommunity.mongodb.com/v1", "MongoDBCommunity", "");
    wait("the right is gone", || plane.call_as("podmend", reqwest::Method::GET, &resources, "", None).code == 403);
    install::write_baseline(&plane, &baseline);
    let blind = Replica::spawn(&plane, "podmend", "");
    install::route_to(&plane, &blind);
    reported(&plane, &ns, "RestartNeeded");
    assert!(!json!(plane.events(&ns, "RestartNeeded", "")).to_string().contains("would no longer be set"));
    assert_has(
        &plane.dry_run(&ns, &corpus("mongodb-community")).warnings.concat(),
        "the source mongodb-community could not be read",
    );
    plane.delete(&definition).ok();
}

#[test]
fn clickhouse_pods_get_labels_that_their_resource_has_no_place_for() {
    let plane = pool::plane();
    let definition = define(&plane, "clickhouse.altinity.com", "ClickHouseInstallation");
    let replica = install(&plane, "presets: [clickhouse]", "");
    let ns = plane.namespace(&[MEND, ENFORCE]);
    let resource = yaml(
        "{apiVersion: clickhouse.altinity.com/v1, kind: ClickHouseInstallation, metadata: {name: demo}, spec: {}}",
    );
    operate(&plane, &ns, &resource, "chi-demo-main-0-0", &corpus("clickhouse"));

    let example = read("config/examples/clickhouse-labels.yaml");
    install::reload(&plane, &replica, &example);
    plane.note(&ns, "RestartNeeded", "ClickHouseInstallation/demo", "metadata.labels[");
    let (wanted, next) =
        (yaml(&example)["rules"][0]["defaults"]["pod"].take(), next_pod(&plane, &ns, "chi-demo-main-0-0-0"));
    for map in ["labels", "annotations"] {
        assert!(
            wanted[map].as_object().unwrap().iter().all(|(key, value)| next["metadata"][map][key] == *value),
            "{}",
            next["metadata"]
        );
    }
    kubectl_apply_twice(&plane, &ns, &resource);
    plane.delete(&definition).ok();
}
