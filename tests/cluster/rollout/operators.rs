//! Pods that an operator's resource owns directly, with no workload between them.

use serde_json::{Value, json};
use sha2::{Digest, Sha256};

use super::{opt_in, rollout};
use crate::kubelet::running;
use crate::support::install::{self, Replica, install};
use crate::support::plane::Plane;
use crate::support::process::Ran;
use crate::support::{pod, wait};
use crate::{MENDABLE, assert_has, pool};

/// An operator's resource in a namespace that is not yet opted in. The test makes its pods.
struct Database<'a> {
    plane: &'a Plane,
    replica: Replica,
    ns: String,
    owner: Value,
    definition: String,
}

impl<'a> Database<'a> {
    /// Also installs podmend, with a rule that removes the pods' init container.
    fn new(plane: &'a Plane) -> Self {
        let ns = plane.namespace(&[]);
        // Each test has its own group, because the previous test's definition may still be terminating.
        let group = format!("{ns}.example.com");
        let definition = crate::sources::define(plane, &group, "Database");
        let replica = install(plane, "rules: [{name: r, removeInitContainers: [chown]}]", "");
        wait("podmend leads", || replica.sample("leader") == Some(1.0));
        let version = format!("{group}/v1");
        let stored =
            plane.apply(&ns, &json!({"apiVersion": version, "kind": "Database", "metadata": {"name": "main"}})).ok();
        let uid = &stored["metadata"]["uid"];
        let owner = json!({"apiVersion": version, "kind": "Database", "name": "main", "uid": uid, "controller": true});
        Self { plane, replica, ns, owner, definition }
    }

    /// With three members that need a restart, and a pod that runs once and so is no member.
    fn with_unmended_pods(plane: &'a Plane) -> Self {
        let database = Self::new(plane);
        for name in ["p-0", "p-1", "p-2"] {
            database.make_pod(name, "");
        }
        database.make_pod("restore", "restartPolicy: Never,");
        opt_in(plane, &database.ns);
        database
    }

    fn with_a_mended_pod(plane: &'a Plane) -> Self {
        let database = Self::new(plane);
        opt_in(plane, &database.ns);
        database.make_pod("p-0", "");
        database
    }

    fn make_pod(&self, name: &str, extra: &str) {
        let chown = "initContainers: [{name: chown, image: a, securityContext: {runAsUser: 0}}]";
        let mut member = pod(name, &format!("{extra} {chown}, {MENDABLE}"));
        member["metadata"]["ownerReferences"] = json!([self.owner]);
        let stored = self.plane.create(&self.ns, &member, "").ok();
        self.plane.set_status(&self.ns, name, &running(&stored)).ok();
    }

    /// The log of a rollout that stops.
    fn stopped_rollout(&self) -> String {
        rollout(self.plane, &self.ns, "--yes --settle 0s --timeout 1s").expect(1).out
    }

    fn check(&self, flags: &str) -> Ran {
        self.plane.podmend("admin", &format!("check -n {} --offline {flags}", self.ns), "")
    }
}

impl Drop for Database<'_> {
    fn drop(&mut self) {
        if !std::thread::panicking() {
            self.plane.delete(&self.definition).ok();
        }
    }
}

#[test]
fn no_further_member_is_evicted_until_the_operator_has_replaced_the_last_even_in_a_later_run() {
    let plane = pool::plane();
    let database = Database::with_unmended_pods(&plane);
    assert_has(&database.stopped_rollout(), "Stopped at p-2: after 1s, no replacement has appeared");
    assert_has(&database.stopped_rollout(), "no replacement has appeared, and its owner has 2 of the 3 pods");
    assert_eq!(plane.pods(&database.ns).len(), 3);
}

#[test]
fn no_further_member_is_evicted_while_another_has_failed() {
    let plane = pool::plane();
    let database = Database::with_unmended_pods(&plane);
    assert_has(&database.stopped_rollout(), "Stopped at p-2");
    database.make_pod("p-2", "");
    plane.set_status(&database.ns, "p-0", &json!({"phase": "Failed", "conditions": []})).ok();
    assert_has(&database.stopped_rollout(), "Stopped at p-1: after 1s, p-0 is not Ready");
}

#[test]
fn no_member_is_evicted_while_another_resource_of_its_cluster_lacks_a_pod() {
    let plane = pool::plane();
    let mut database = Database::new(&plane);
    let labels = json!({"app.kubernetes.io/managed-by": "strimzi-cluster-operator", "app.kubernetes.io/name": "kafka", "strimzi.io/cluster": "events"});
    for (pool, replicas) in [("a", 1), ("b", 2)] {
        let resource = json!({"apiVersion": database.owner["apiVersion"], "kind": "Database", "metadata": {"name": pool, "labels": labels}, "spec": {"replicas": replicas}});
        let uid = plane.apply(&database.ns, &resource).ok()["metadata"]["uid"].take();
        json_patch::merge(&mut database.owner, &json!({"name": pool, "uid": uid}));
        database.make_pod(pool, "");
        let path = format!("/api/v1/namespaces/{}/pods/{pool}", database.ns);
        plane.patch(&path, "merge", &json!({"metadata": {"labels": labels}})).ok();
    }
    opt_in(&plane, &database.ns);
    assert_has(&database.stopped_rollout(), "Database b has 1 of its 2 pods");
    assert_eq!(plane.pods(&database.ns).len(), 2);

    plane.kubectl(&format!("delete pod b -n {}", database.ns), "").expect(0);
    assert_has(&database.stopped_rollout(), "Database b has 0 of its 2 pods");
    assert_eq!(plane.pods(&database.ns).len(), 1);
}

#[test]
fn it_is_safe_to_enforce_only_while_a_rule_removes_the_init_container() {
    let plane = pool::plane();
    let database = Database::with_a_mended_pod(&plane);
    assert_has(&database.check("").expect(0).out, "It is safe to enforce");
    let no_rule = plane.file("no-rule.yaml");
    std::fs::write(&no_rule, "version: 1").unwrap();
    assert_has(
        &database.check(&format!("--config {}", no_rule.display())).expect(1).out,
        "initContainers[chown]: no rule removes it any more",
    );
}

#[test]
fn check_says_when_mended_pods_need_a_podmend_that_is_not_running() {
    let plane = pool::plane();
    let database = Database::with_a_mended_pod(&plane);
    database.replica.daemon.terminate();
    wait("the Lease is given up", || plane.get(install::LEASE)["spec"]["holderIdentity"].is_null());
    assert_has(&database.check("").out, "pods need podmend, which is not running");
}

#[test]
fn the_count_of_members_is_in_the_lease_and_a_file_of_format_1_is_moved_there() {
    let plane = pool::plane();
    let database = Database::with_unmended_pods(&plane);
    assert_has(&database.stopped_rollout(), "Stopped at p-2");
    assert!(!plane.file("state").join("podmend").exists());
    let stopped = database.stopped_rollout();
    let command = stopped.split_once("run `kubectl ").unwrap().1.split_once('`').unwrap().0;
    plane.kubectl(command, "").expect(0);
    // Format 1 had no record of the pod that was being replaced.
    plane.kubectl(&format!("annotate lease podmend-rollout -n {} podmend.io/replacing-", database.ns), "").expect(0);

    let digest = Sha256::digest(database.owner["uid"].as_str().unwrap());
    let name: String = digest[..6].iter().map(|byte| format!("{byte:02x}")).collect();
    let file = plane.file("state").join(format!("podmend/rollout-{name}"));
    std::fs::create_dir_all(file.parent().unwrap()).unwrap();
    std::fs::write(&file, "3").unwrap();
    for _ in ["from the file", "from the Lease"] {
        assert_has(&database.stopped_rollout(), "Stopped at p-1: after 1s, its owner has 2 of the 3 pods");
        assert!(!file.exists());
    }
}

#[test]
fn an_operator_that_already_lacks_a_pod_loses_no_other() {
    let plane = pool::plane();
    let database = Database::with_unmended_pods(&plane);
    let resource = json!({
        "apiVersion": database.owner["apiVersion"], "kind": "Database", "metadata": {"name": "main"}, "spec": {"instances": 4},
    });
    plane.apply(&database.ns, &resource).ok();
    super::assert_left(&plane, &database.ns, 1, "Database main has 3 of its 4 pods, so it cannot spare another");
}

#[test]
fn it_needs_the_lease_and_without_the_right_to_hold_it_takes_no_risk() {
    let plane = pool::plane();
    let database = Database::with_unmended_pods(&plane);
    let ns = &database.ns;
    let mut role = json!({"apiVersion": "rbac.authorization.k8s.io/v1", "kind": "Role", "metadata": {"name": "few"}, "rules": [
        {"apiGroups": ["", "apps", "batch", format!("{ns}.example.com")], "verbs": ["get", "list"], "resources": [
            "namespaces", "pods", "deployments", "statefulsets", "daemonsets", "replicasets", "replicationcontrollers", "jobs", "cronjobs", "databases"]},
        {"apiGroups": [""], "verbs": ["create"], "resources": ["pods", "pods/eviction"]},
    ]});
    plane.apply(ns, &role).ok();
    plane.kubectl(&format!("create rolebinding few --role=few --user=guest -n {ns}"), "").expect(0);
    let config = install::baseline_file(&plane);
    let as_guest = |flags: &str| {
        let args =
            format!("rollout --offline -n {ns} --yes --settle 0s --timeout 1s --config {} {flags}", config.display());
        plane.podmend("guest", &args, "")
    };
    wait("the role is in force", || {
        as_guest("").expect(2).err.contains("needs to get, create, patch and update the Lease")
    });

    role["rules"].as_array_mut().unwrap().push(json!({
        "apiGroups": ["coordination.k8s.io"], "resources": ["leases"], "resourceNames": ["podmend-rollout"],
        "verbs": ["get", "create", "patch", "update"],
    }));
    plane.apply(ns, &role).ok();
    wait("the Lease is granted", || as_guest("--dry-run").code == 1);
    assert_has(
        &as_guest("").expect(1).out,
        "could not be undone, since you lack the RBAC permission to patch the namespace",
    );
    assert_eq!(plane.pods(ns).len(), 4);
    assert_has(&as_guest("--allow-at-risk").expect(1).out, "evicted p-2");
}

#[test]
fn a_pod_with_match_label_keys_and_a_cluster_scoped_owner_can_be_replaced() {
    let plane = crate::default_install();
    let ns = plane.namespace(&[]);
    let uid = plane.get(&format!("/api/v1/namespaces/{ns}"))["metadata"]["uid"].take();
    let keys = "labelSelector: {matchLabels: {app: db}}, topologyKey: zone, matchLabelKeys: [revision]";
    let spec = format!(
        "{MENDABLE}, topologySpreadConstraints: [{{maxSkew: 1, whenUnsatisfiable: DoNotSchedule, {keys}}}],
         affinity: {{podAntiAffinity: {{requiredDuringSchedulingIgnoredDuringExecution: [{{{keys}, mismatchLabelKeys: [shard]}}]}}}}"
    );
    let mut member = pod("member", &spec);
    member["metadata"]["labels"] = json!({"app": "db", "revision": "1", "shard": "a"});
    member["metadata"]["ownerReferences"] =
        json!([{"apiVersion": "v1", "kind": "Namespace", "name": ns, "uid": uid, "controller": true}]);
    let stored = plane.create(&ns, &member, "").ok();
    plane.set_status(&ns, "member", &running(&stored)).ok();
    opt_in(&plane, &ns);
    assert_has(&rollout(&plane, &ns, "--dry-run").expect(0).out, "replace member");
}
