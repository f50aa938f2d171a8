//! Where the webhook withholds the requests of the top-level `defaults`.

use serde_json::{Value, json};

use crate::injector::Injector;
use crate::kubelet::{running, with_kubelet};
use crate::rollout::{rollout, start_pods};
use crate::support::install::{self, OBSERVED, Replica, install};
use crate::support::plane::{MEND, Plane};
use crate::support::{annotation, documents, pod, until, wait, yaml};
use crate::{MENDABLE, assert_has, default_install, pool};

fn requests(pod: &Value) -> &Value {
    &pod["spec"]["containers"][0]["resources"]["requests"]
}

/// Waits until the webhook gives a pod these requests, and returns that pod.
fn await_requests(plane: &Plane, namespace: &str, pod: &Value, expected: &str) -> Value {
    until(&format!("the requests are {expected}"), || {
        let reply = plane.dry_run(namespace, pod);
        (reply.is_ok() && *requests(&reply.body) == yaml(expected)).then_some(reply.body)
    })
}

#[test]
fn an_autoscaler_that_comes_after_its_deployment_has_the_request_taken_away_by_a_rollout() {
    let plane = default_install();
    let ns = plane.namespace(&[MEND]);
    let [web, autoscaler] = documents("tests/faults/hpa.yaml").try_into().unwrap();
    plane.apply(&ns, &web).ok();
    start_pods(&plane, &ns, 1);
    assert_eq!(requests(&plane.pods(&ns)[0])["cpu"], "10m");

    plane.kubectl(&format!("apply -n {ns} -f -"), &autoscaler.to_string()).expect(0);
    plane.note(&ns, "RestartNeeded", "", "requests.cpu=10m would no longer be set");
    assert_has(&plane.note(&ns, "Unreconciled", "Deployment/web", "the autoscaler web-scaler"), "check --suggest");
    with_kubelet(&plane, &ns, |pod, _| running(pod), || drop(rollout(&plane, &ns, "--yes --settle 0s").expect(0)));
    let pods = plane.pods(&ns);
    assert_eq!(pods.iter().map(requests).collect::<Vec<_>>(), [&yaml("{memory: 32Mi}")]);
    let report = plane.podmend("admin", &format!("check --offline -o json -n {ns}"), "").json();
    assert_eq!(report["workloads"][0]["podsNeedingRestart"], 0);
}

#[test]
fn the_pods_of_a_custom_scale_target_are_found_by_its_selector() {
    let plane = default_install();
    let ns = plane.namespace(&[MEND]);
    let definition = "{apiVersion: apiextensions.k8s.io/v1, kind: CustomResourceDefinition,
        metadata: {name: fleets.scale.example.com},
        spec: {group: scale.example.com, scope: Namespaced, names: {kind: Fleet, plural: fleets}, versions: [{
          name: v1, served: true, storage: true,
          schema: {openAPIV3Schema: {type: object, x-kubernetes-preserve-unknown-fields: true}},
          subresources: {scale: {specReplicasPath: .spec.size, statusReplicasPath: .status.size, labelSelectorPath: .spec.pods}}}]}}";
    plane.kubectl("apply -f -", &yaml(definition).to_string()).expect(0);
    let fleet =
        yaml("{apiVersion: scale.example.com/v1, kind: Fleet, metadata: {name: f}, spec: {size: 1, pods: a=b}}");
    wait("the resource is served", || plane.apply(&ns, &fleet).is_ok());
    let mut autoscaler = documents("tests/faults/hpa.yaml").remove(1);
    autoscaler["spec"]["scaleTargetRef"] = yaml("{apiVersion: scale.example.com/v1, kind: Fleet, name: f}");
    plane.kubectl(&format!("apply -n {ns} -f -"), &autoscaler.to_string()).expect(0);

    let mut member = pod("member", MENDABLE);
    member["metadata"]["labels"] = json!({"a": "b"});
    await_requests(&plane, &ns, &member, "{memory: 32Mi}");
    await_requests(&plane, &ns, &pod("other", MENDABLE), "{cpu: 10m, memory: 32Mi}");
    plane.create(&ns, &member, "").ok();
    let report = plane.podmend("admin", &format!("check --offline -o json -n {ns}"), "").json();
    assert_eq!(report["workloads"][0]["podsNeedingRestart"], 0);
}

#[test]
fn a_pod_stays_out_of_a_scoped_quota_and_gets_the_request_that_a_quota_requires() {
    let plane = default_install();
    let ns = plane.namespace(&[MEND]);
    let set_quota = |spec: &Value| {
        let quota = json!({"apiVersion": "v1", "kind": "ResourceQuota", "metadata": {"name": "q"}, "spec": spec});
        plane.apply(&ns, &quota).ok();
        let used = json!({"limits.memory": "0", "requests.cpu": "0"});
        let status = json!({"status": {"hard": spec["hard"], "used": used}});
        plane.patch(&format!("/api/v1/namespaces/{ns}/resourcequotas/q/status"), "merge", &status).ok();
    };
    let [quota, best_effort] = documents("tests/faults/scoped-quota.yaml").try_into().unwrap();
    set_quota(&quota["spec"]);
    let admitted = await_requests(&plane, &ns, &best_effort, "null");
    assert_has(annotation(&admitted, "unreconciled"), "it would bring the pod under the ResourceQuota q");

    plane.delete(&format!("/api/v1/namespaces/{ns}/resourcequotas/q")).ok();
    set_quota(&yaml("{hard: {requests.cpu: 1}}"));
    await_requests(&plane, &ns, &best_effort, "{cpu: 10m, memory: 32Mi}");
}

#[test]
fn a_derived_limit_is_taken_back_and_its_namespace_gets_no_blanket_request_even_after_a_restart() {
    let plane = pool::plane();
    let replica = install(&plane, "", "");
    let ns = plane.namespace(&[MEND]);
    let mut copy = plane.dry_run(&ns, &pod("copy", MENDABLE)).ok();
    copy["metadata"] = json!({"name": "copy", "annotations": copy["metadata"]["annotations"]});
    copy["spec"]["containers"][0]["resources"]["limits"] = json!({"memory": "64Mi"});
    assert_eq!(plane.create(&ns, &copy, "").ok()["spec"]["containers"][0]["resources"]["limits"]["memory"], "64Mi");

    let rounded = yaml("{requests: {cpu: 50m, memory: 52Mi}, limits: {cpu: 50m, memory: 52Mi}}");
    let patch = json!([{"op": "add", "path": "/spec/containers/0/resources", "value": rounded}]);
    let injector = Injector::install(&plane, &ns, &patch);
    let first = plane.create(&ns, &pod("db", MENDABLE), "").ok();
    assert_eq!(first["spec"]["containers"][0]["resources"], json!({}));
    assert!(!annotation(&first, "injected").contains("resources"), "{first}");
    drop(injector);

    wait("it is stored", || plane.call(reqwest::Method::GET, OBSERVED, None).body["data"].to_string().contains(&ns));
    drop(replica);
    let replica = Replica::spawn(&plane, "podmend", "");
    install::route_to(&plane, &replica);
    let later = await_requests(&plane, &ns, &pod("later", MENDABLE), "null");
    assert_has(annotation(&later, "unreconciled"), "derives a container's limit from its request");
    let report = plane.podmend("admin", &format!("check --offline -v -n {ns}"), "").out;
    assert_has(&report, "derives a container's limit from its request");
    await_requests(&plane, "probe", &pod("elsewhere", MENDABLE), "{cpu: 10m, memory: 32Mi}");

    plane.delete(OBSERVED).ok();
    await_requests(&plane, &ns, &pod("later", MENDABLE), "{cpu: 10m, memory: 32Mi}");
}
