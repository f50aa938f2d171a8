//! The pods that an operator makes on demand are judged before they exist.

use serde_json::{Value, json};

use crate::check::row;
use crate::sources::define;
use crate::support::plane::{Plane, path_of};
use crate::support::{pod, stateful_set, until, wait, yaml};
use crate::{BLOCKED, HARDENED, MENDABLE, add_host_path_volume, assert_has, pool};

fn check(plane: &Plane, ns: &str) -> Value {
    plane.podmend("admin", &format!("check -n {ns} --offline -o json"), "").json()
}

#[test]
fn a_backup_that_would_be_refused_makes_a_namespace_unsafe_until_a_real_job_shows_otherwise() {
    let plane = pool::plane();
    let definition = define(&plane, "acid.zalan.do", "postgresql");
    let ns = plane.namespace(&[]);
    let mut cluster = yaml("{apiVersion: acid.zalan.do/v1, kind: postgresql, metadata: {name: orders}, spec: {}}");
    plane.apply(&ns, &cluster).ok();
    let report = check(&plane, &ns);
    assert_eq!(row(&report, "orders/logical-backup")["verdict"], "blocked");
    assert_eq!(report["namespaces"][0]["safeToEnforce"], true);

    cluster["spec"]["enableLogicalBackup"] = true.into();
    plane.apply(&ns, &cluster).ok();
    assert_eq!(check(&plane, &ns)["namespaces"][0]["reason"], "1 workload is blocked");

    let labels = json!({"application": "spilo-logical-backup", "cluster-name": "orders"});
    let mut template =
        json!({"metadata": {"labels": labels}, "spec": pod("a", &format!("restartPolicy: Never, {HARDENED}"))["spec"]});
    template["spec"]["containers"][0]["name"] = "logical-backup".into();
    plane.apply(&ns, &json!({"apiVersion": "batch/v1", "kind": "Job", "metadata": {"name": "dump"}, "spec": {"template": template}})).ok();
    let name = until("there is a pod", || plane.pods(&ns).pop())["metadata"]["name"].take();
    plane.set_status(&ns, name.as_str().unwrap(), &json!({"phase": "Succeeded"})).ok();
    assert_eq!(row(&check(&plane, &ns), "orders/logical-backup")["verdict"], "passes");

    let rights = "apiVersion: rbac.authorization.k8s.io/v1, metadata: {name: guest}";
    let rules = "rules: [{apiGroups: ['', apps, batch], resources: ['*'], verbs: [get, list]}]";
    let binding = "roleRef: {apiGroup: rbac.authorization.k8s.io, kind: Role, name: guest}, subjects: [{kind: User, name: guest}]";
    plane.apply(&ns, &yaml(&format!("{{{rights}, kind: Role, {rules}}}"))).ok();
    plane.apply(&ns, &yaml(&format!("{{{rights}, kind: RoleBinding, {binding}}}"))).ok();
    let mut member = pod("orders-0", HARDENED);
    member["metadata"]["labels"] = json!({"application": "spilo", "cluster-name": "orders"});
    plane.create(&ns, &member, "").ok();
    wait("the resource that may not be read is named", || {
        let report = plane.podmend("guest", &format!("check -n {ns} --offline -o json"), "").expect(2).json();
        report["unreadable"] == json!([{"namespace": ns, "resource": "postgresqls"}])
    });

    plane.delete(&definition);
    wait("the kind is gone", || plane.call(reqwest::Method::GET, &definition, None).code == 404);
}

#[test]
fn the_conclusion_names_an_operator_whose_pods_on_demand_are_unknown() {
    let plane = pool::plane();
    let ns = plane.namespace(&[]);
    let group = format!("{ns}.example.com");
    let definition = define(&plane, &group, "Ledger");
    let ledger = plane
        .apply(&ns, &json!({"apiVersion": format!("{group}/v1"), "kind": "Ledger", "metadata": {"name": "a"}}))
        .ok();
    let mut set = stateful_set("a", 0, &pod("a", HARDENED));
    set["metadata"]["ownerReferences"] = json!([{"apiVersion": ledger["apiVersion"], "kind": "Ledger", "name": "a", "uid": ledger["metadata"]["uid"], "controller": true}]);
    plane.apply(&ns, &set).ok();
    let table = plane.podmend("admin", &format!("check -n {ns} --offline"), "").expect(0).out;
    assert_has(&table, "as for a backup or a restore, for these kinds: Ledger.");
    plane.delete(&definition);
}

#[test]
fn the_finished_pods_of_any_custom_resource_stand_for_its_next_ones() {
    let plane = pool::plane();
    let ns = plane.namespace(&[]);
    let group = format!("{ns}.example.com");
    let definition = define(&plane, &group, "Build");
    let finish = |name: &str, spec: &str| {
        let build = plane
            .apply(&ns, &json!({"apiVersion": format!("{group}/v1"), "kind": "Build", "metadata": {"name": name}}))
            .ok();
        let mut step = pod(name, &format!("restartPolicy: Never, {spec}"));
        step["metadata"]["ownerReferences"] = json!([{"apiVersion": build["apiVersion"], "kind": "Build", "name": name, "uid": build["metadata"]["uid"], "controller": true}]);
        plane.create(&ns, &step, "").ok();
        plane.set_status(&ns, name, &json!({"phase": "Succeeded"})).ok();
        check(&plane, &ns)
    };
    assert_eq!(finish("a", HARDENED)["namespaces"][0]["safeToEnforce"], true);
    let report = finish("b", MENDABLE);
    assert_eq!(row(&report, "b/finished")["verdict"], "mendable");
    assert_eq!(report["namespaces"][0]["safeToEnforce"], false);
    assert_has(&plane.podmend("admin", &format!("check -n {ns} --offline"), "").out, "for these kinds: Build.");
    assert_eq!(finish("c", BLOCKED)["namespaces"][0]["reason"], "1 workload is blocked");
    plane.delete(&definition);
}

fn safe_to_enforce(plane: &Plane, ns: &str) -> Value {
    check(plane, ns)["namespaces"][0]["safeToEnforce"].take()
}

#[test]
fn a_privilege_in_a_resource_or_a_hook_that_has_no_pod_now_makes_a_namespace_unsafe() {
    let plane = Plane::start(&[], false);
    define(&plane, "ray.io", "RayCluster");
    define(&plane, "actions.github.com", "AutoscalingRunnerSet");
    for (spec, is_safe) in [(HARDENED, true), (BLOCKED, false)] {
        let template = json!({"spec": pod("a", spec)["spec"]});
        let workers = json!({"workerGroupSpecs": [{"replicas": 0, "template": template}]});
        for (group, kind, spec) in [
            ("ray.io", "RayCluster", workers),
            ("actions.github.com", "AutoscalingRunnerSet", json!({"template": template})),
        ] {
            let ns = plane.namespace(&[]);
            let resource =
                json!({"apiVersion": format!("{group}/v1"), "kind": kind, "metadata": {"name": "a"}, "spec": spec});
            plane.apply(&ns, &resource).ok();
            assert_eq!(safe_to_enforce(&plane, &ns), is_safe, "{kind}");
        }
    }
    // Zalando's operator sets no owner reference by default.
    define(&plane, "acid.zalan.do", "postgresql");
    let ns = plane.namespace(&[]);
    let root = "spec: {initContainers: [{securityContext: {runAsUser: 0}}]}";
    plane
        .apply(
            &ns,
            &yaml(&format!("{{apiVersion: acid.zalan.do/v1, kind: postgresql, metadata: {{name: a}}, {root}}}")),
        )
        .ok();
    assert_eq!(safe_to_enforce(&plane, &ns), false);
    let mut member = pod("a-0", HARDENED);
    member["metadata"]["labels"] = json!({"application": "spilo", "cluster-name": "a"});
    plane.create(&ns, &member, "").ok();
    assert_eq!(safe_to_enforce(&plane, &ns), true);

    for (hook, is_safe) in [("pre-install", true), ("pre-install,pre-upgrade", false)] {
        let ns = plane.namespace(&[]);
        let mut job = crate::job("migrate", BLOCKED);
        job["metadata"]["annotations"] = json!({"helm.sh/hook": hook});
        plane.apply(&ns, &job).ok();
        let status = yaml(
            "status: {startTime: '2026-01-01T00:00:00Z', completionTime: '2026-01-01T00:01:00Z', succeeded: 1,
               conditions: [{type: SuccessCriteriaMet, status: 'True'}, {type: Complete, status: 'True'}]}",
        );
        plane.patch(&format!("{}/status", path_of(&ns, &job)), "merge", &status).ok();
        assert_eq!(safe_to_enforce(&plane, &ns), is_safe, "{hook}");
    }
}

#[test]
fn fix_leaves_a_live_resource_whose_pods_could_not_write_with_the_operators_settings() {
    let plane = Plane::start(&[], false);
    define(&plane, "operator.victoriametrics.com", "VMSingle");
    let ns = plane.namespace(&[]);
    let resource = yaml("{apiVersion: operator.victoriametrics.com/v1, kind: VMSingle, metadata: {name: a}, spec: {}}");
    let uid = plane.apply(&ns, &resource).ok()["metadata"]["uid"].take();
    let spec = "containers: [{name: db, image: 'victoriametrics/victoria-metrics:v1', volumeMounts: [{name: data, mountPath: /data}]}],
        volumes: [{name: data, persistentVolumeClaim: {claimName: data}}]";
    let mut set = stateful_set("a", 1, &pod("a", spec));
    set["metadata"]["ownerReferences"] = json!([{"apiVersion": resource["apiVersion"], "kind": "VMSingle", "name": "a", "uid": uid, "controller": true}]);
    plane.apply(&ns, &set).ok();
    let fix = || plane.podmend("admin", &format!("fix --offline -n {ns}"), "");
    assert_has(&fix().expect(0).out, "useStrictSecurity");
    add_host_path_volume(&plane, &ns, "data");
    assert_has(&fix().expect(1).err, "/a is left as it is: it is at-risk (securityContext.fsGroup");
}
