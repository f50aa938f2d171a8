//! Requests respect a namespace's LimitRanges and ResourceQuotas.

use serde_json::json;

use crate::injector::Injector;
use crate::support::install::{self, HOME, Replica, install};
use crate::support::plane::MEND;
use crate::support::{annotation, documents, pod, until, wait, yaml};
use crate::{MENDABLE, assert_has, pool};

#[test]
fn an_earlier_webhooks_sidecar_gets_the_limit_ranges_default_and_no_value_that_it_forbids() {
    let plane = pool::plane();
    let replica = install(&plane, "", "");
    let ns = plane.namespace(&[]);
    let sidecar = json!([{"op": "add", "path": "/spec/containers/-", "value": {"name": "proxy", "image": "proxy"}}]);
    let _injector = Injector::install_before_podmend(&plane, &ns, &sidecar);
    plane.apply(&ns, &documents("tests/faults/limitrange.yaml")[0]).ok();
    plane.label(&ns, MEND).ok();
    let admit = |part: &str| {
        until("the pod is admitted", || {
            Some(plane.dry_run(&ns, &pod("db", MENDABLE)).body).filter(|pod| annotation(pod, "injected").contains(part))
        })
    };
    let mended = until("podmend knows the LimitRange", || {
        Some(admit("containers[proxy]")).filter(|pod| !annotation(pod, "injected").contains("resources"))
    });
    assert_eq!(mended["spec"]["containers"][1]["resources"]["requests"], yaml("{cpu: 100m, memory: 128Mi}"));

    install::reload(
        &plane,
        &replica,
        "rules: [{name: r, defaults: {container: {resources: {requests: {cpu: 20m, memory: 1Gi}}}}}]",
    );
    let reply = plane.dry_run(&ns, &pod("db", MENDABLE));
    assert_has(&reply.warnings.concat(), "not set to 20m (rule r): the LimitRange floor requires at least 50m");
    let mended = reply.ok();
    assert_eq!(mended["spec"]["containers"][1]["resources"]["requests"], yaml("{cpu: 100m, memory: 1Gi}"));

    plane.kubectl(&format!("delete limitrange floor -n {ns}"), "").expect(0);
    admit("containers[proxy].resources.requests.cpu=20m");
}

#[test]
fn without_the_right_to_read_limit_ranges_it_admits_as_before_and_says_so() {
    let plane = pool::plane();
    install::write_baseline(&plane, "version: 1");
    install::grant_rights(&plane);
    let path = "/apis/rbac.authorization.k8s.io/v1/clusterroles/podmend";
    let mut rules = plane.get(path)["rules"].take();
    rules.as_array_mut().unwrap().retain(|rule| rule["resources"][0] != "limitranges");
    plane.patch(path, "merge", &json!({"rules": rules})).ok();
    wait("the right is gone", || {
        plane.call_as("podmend", reqwest::Method::GET, "/api/v1/limitranges", "", None).code == 403
    });

    let replica = Replica::spawn(&plane, "podmend", "");
    install::route_to(&plane, &replica);
    assert_has(annotation(&plane.dry_run("probe", &pod("db", MENDABLE)).ok(), "injected"), "requests.cpu=10m");
    plane.note(HOME, "Unreconciled", "", "respecting LimitRanges needs the RBAC permission to watch limitranges");
}

#[test]
fn check_warns_where_injected_requests_would_pass_a_quota() {
    let plane = pool::plane();
    let ns = plane.namespace(&[]);
    for name in ["a", "b"] {
        plane.create(&ns, &pod(name, MENDABLE), "").ok();
    }
    let quota = yaml(
        "{apiVersion: v1, kind: ResourceQuota, metadata: {name: q}, spec: {hard: {requests.cpu: 1, requests.memory: 1Gi}}}",
    );
    plane.apply(&ns, &quota).ok();
    let status = json!({"status": {"hard": quota["spec"]["hard"], "used": {"requests.cpu": "990m", "requests.memory": "960Mi"}}});
    plane.patch(&format!("/api/v1/namespaces/{ns}/resourcequotas/q/status"), "merge", &status).ok();
    let report = plane.podmend("admin", &format!("check -n {ns} --offline"), "").expect(1).out;
    assert_has(
        &report,
        &format!(
            "Warning: podmend would add 20m to requests.cpu in {ns}, where 990m is already counted. That \
             would exceed the hard limit of 1 in"
        ),
    );
    assert_has(&report, "yet: the injected requests or limits would exceed a ResourceQuota. Next: raise the quota");
    assert!(!report.contains("to requests.memory"), "{report}");
}
