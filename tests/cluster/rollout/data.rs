//! A pod whose data would go with it is left.

use serde_json::{Value, json};

use super::{assert_left, mended, run, unmended_namespace};
use crate::support::install::install;
use crate::support::plane::{Plane, path_of};
use crate::support::{corpus, deployment, pod, stateful_set, yaml};
use crate::{MENDABLE, add_host_path_volume, assert_has, default_install, pool};

const CLAIM_SPEC: &str = "spec: {accessModes: [ReadWriteOnce], resources: {requests: {storage: 1Gi}}}";

#[test]
fn each_kind_of_data_leaves_its_pod_unless_the_flag_is_given() {
    let plane = default_install();
    let with_volume = |source: &str| pod("db", &format!("{MENDABLE}, volumes: [{{name: data, {source}}}]"));
    let postgres = pod("db", "securityContext: {runAsUser: 999}, containers: [{name: db, image: 'postgres:16'}]");
    for (workload, place) in [
        (stateful_set("db", 1, &with_volume("emptyDir: {}")), "the emptyDir data"),
        (deployment("db", 1, &with_volume("emptyDir: {}")), "the emptyDir data"),
        (
            deployment("db", 1, &with_volume(&format!("ephemeral: {{volumeClaimTemplate: {{{CLAIM_SPEC}}}}}"))),
            "the generic ephemeral volume data",
        ),
        (deployment("db", 1, &postgres), "the data directory /var/lib/postgresql/data of db, which no claim covers"),
    ] {
        let ns = unmended_namespace(&plane, &[workload], 1);
        assert_left(&plane, &ns, 1, &format!("({place}). To replace it all the same, give --delete-emptydir-data"));
        assert_has(&run(&plane, &ns, "--delete-emptydir-data", 0), "Replaced 1 pod");
    }
}

#[test]
fn a_pod_that_keeps_a_deleted_claim_in_existence_is_left() {
    let plane = default_install();
    let claim =
        yaml(&format!("{{apiVersion: v1, kind: PersistentVolumeClaim, metadata: {{name: data}}, {CLAIM_SPEC}}}"));
    let spec = format!("{MENDABLE}, volumes: [{{name: data, persistentVolumeClaim: {{claimName: data}}}}]");
    let ns = unmended_namespace(&plane, &[claim.clone(), stateful_set("db", 1, &pod("db", &spec))], 1);
    plane.delete(&path_of(&ns, &claim)).ok();
    assert_left(&plane, &ns, 1, "the claim data, which has been deleted and exists only while the pod uses it");
}

#[test]
fn a_server_whose_data_directory_a_config_map_may_move_is_left_if_its_environment_cannot_be_read() {
    let plane = default_install();
    let spec = "securityContext: {runAsUser: 999}, volumes: [{name: data, persistentVolumeClaim: {claimName: data}}],
        containers: [{name: db, image: 'postgres:16', envFrom: [{configMapRef: {name: settings}}],
          volumeMounts: [{name: data, mountPath: /var/lib/postgresql/data}]}]";
    let ns = unmended_namespace(&plane, &[stateful_set("db", 1, &pod("db", spec))], 1);
    assert_left(&plane, &ns, 1, "cannot tell where its container db keeps its data, since it could not read PGDATA");
}

#[test]
fn mysqls_servers_and_routers_need_no_flag() {
    let plane = pool::plane();
    let _podmend = install(&plane, "presets: [mysql-operator]", "");
    let workloads =
        [stateful_set("mycluster", 1, &corpus("mysql-server")), deployment("router", 1, &corpus("mysql-router"))];
    let ns = unmended_namespace(&plane, &workloads, 2);
    run(&plane, &ns, "", 0);
    assert_eq!(mended(&plane, &ns).len(), 2);
}

/// The StatefulSet `db`, whose one pod has these keys in its spec and the claim `data-db-0`.
fn with_claim_template(keys: &str) -> Value {
    let container = "{name: db, image: 'db:1', volumeMounts: [{name: data, mountPath: /data}]}";
    let mut set = stateful_set("db", 1, &pod("db", &format!("containers: [{container}], {keys}")));
    set["spec"]["volumeClaimTemplates"] = json!([yaml(&format!("{{metadata: {{name: data}}, {CLAIM_SPEC}}}"))]);
    set
}

#[test]
fn a_pod_is_left_if_its_replacement_could_start_on_another_node_than_its_host_path_volume() {
    let plane = Plane::start(&[], true);
    let _podmend = install(&plane, "", "");
    let ns = unmended_namespace(&plane, &[with_claim_template("securityContext: {runAsUser: 5}")], 1);
    add_host_path_volume(&plane, &ns, "data-db-0");
    for name in ["a", "b"] {
        plane.apply("", &json!({"apiVersion": "v1", "kind": "Node", "metadata": {"name": name}})).ok();
    }
    let binding = yaml("{apiVersion: v1, kind: Binding, metadata: {name: db-0}, target: {name: a}}");
    plane.create(&ns, &binding, "").ok();
    assert_left(&plane, &ns, 1, "its claim data-db-0 is a hostPath volume with no nodeAffinity");
}

#[test]
fn the_claim_of_a_replica_that_is_scaled_down_puts_a_new_user_at_risk() {
    let plane = pool::plane();
    let _podmend = install(&plane, "defaults: {pod: {securityContext: {runAsUser: 5, fsGroup: 5}}}", "");
    let mut set = with_claim_template("");
    set["spec"]["replicas"] = 0.into();
    let ns = unmended_namespace(&plane, &[set], 0);
    let report = || plane.podmend("admin", &format!("check --offline -o json -n {ns}"), "").out;
    add_host_path_volume(&plane, &ns, "data-db-other-1");
    assert!(!report().contains("volume-not-seen"));
    add_host_path_volume(&plane, &ns, "data-db-1");
    assert_has(&report(), "the files of the claim data-db-1 have not been seen");
}
