//! Pods that another webhook changes after podmend has mended them.

use serde_json::json;

use crate::injector::Injector;
use crate::support::install::install;
use crate::support::plane::{ENFORCE, MEND};
use crate::support::{annotation, items, pod, yaml};
use crate::{MENDABLE, assert_has, pool};

#[test]
fn a_sidecar_from_a_later_webhook_is_mended_and_only_true_lines_are_kept() {
    let plane = pool::plane();
    let _podmend = install(&plane, "", "");
    let ns = plane.namespace(&[MEND, ENFORCE]);
    let patch = json!([
        {"op": "replace", "path": "/spec/containers/0/resources/requests/cpu", "value": "1"},
        {"op": "add", "path": "/spec/containers/0", "value": {"name": "proxy", "image": "proxy"}},
    ]);
    let _injector = Injector::install(&plane, &ns, &patch);
    let mended = plane.dry_run(&ns, &pod("db", MENDABLE)).ok();
    let record = annotation(&mended, "injected");
    assert_has(record, "containers[proxy].securityContext.capabilities.drop=[ALL] (defaults)");
    assert_has(record, "containers[db].resources.requests.memory=32Mi (defaults)");
    assert!(!record.contains("containers[db].resources.requests.cpu"), "{record}");
}

#[test]
fn injected_requests_leave_room_for_a_sidecar_from_a_later_webhook() {
    let plane = pool::plane();
    let _podmend = install(&plane, "", "");
    let ns = plane.namespace(&[MEND]);
    let proxy = yaml("{name: proxy, image: proxy, resources: {requests: {cpu: 100m}}}");
    let _injector =
        Injector::install(&plane, &ns, &json!([{"op": "add", "path": "/spec/containers/-", "value": proxy}]));
    for (resources, expected) in [
        ("{limits: {memory: 1Gi}}", [None, None]),
        ("{limits: {cpu: 100m}}", [None, None]),
        ("{requests: {cpu: 110m}}", [Some("10m"), None]),
        ("{requests: {cpu: 120m}}", [Some("10m"), Some("10m")]),
    ] {
        let mut pod =
            pod("db", &format!("resources: {resources}, containers: [{{name: a, image: a}}, {{name: b, image: b}}]"));
        let mended = plane.dry_run(&ns, &pod).ok();
        // Before 1.34 the API server drops pod-level resources.
        let expected = if plane.minor < 34 { [Some("10m"); 2] } else { expected };
        let containers = items(&mended["spec"]["containers"]);
        assert_eq!(containers.len(), 3, "the sidecar follows the pod's own two: {mended}");
        for (container, request) in containers.iter().zip(expected) {
            assert_eq!(container["resources"]["requests"]["cpu"].as_str(), request, "{resources}");
            let field = format!("containers[{}].resources.requests.cpu", container["name"].as_str().unwrap());
            let is_in = |name| annotation(&mended, name).contains(&field);
            assert_eq!(
                (is_in("injected"), is_in("unreconciled")),
                (request.is_some(), request.is_none()),
                "{resources}"
            );
        }
        pod["metadata"]["annotations"] = json!({"podmend.io/skip": "true"});
        plane.dry_run(&ns, &pod).ok();
    }
}

#[test]
fn a_field_that_a_later_webhook_makes_fatal_is_taken_back_and_reported() {
    let plane = pool::plane();
    let _podmend = install(&plane, "", "");
    let ns = plane.namespace(&[MEND]);
    let add = |path: &str, value: &str| json!({"op": "add", "path": format!("/spec/containers/0/{path}"), "value": yaml(value)});
    let patch = json!([
        add("resources/limits", "{memory: 16Mi}"),
        add("securityContext/privileged", "true"),
        add("securityContext/runAsUser", "0"),
    ]);
    let _injector = Injector::install(&plane, &ns, &patch);
    let reply = plane.dry_run(&ns, &pod("db", MENDABLE));
    assert_has(&reply.warnings.concat(), "podmend reverted containers[db].resources.requests.memory=32Mi");
    let mended = reply.ok();
    let container = &mended["spec"]["containers"][0];
    assert_eq!(container["resources"]["requests"], yaml("{cpu: 10m, memory: 16Mi}"));
    assert_eq!(container["securityContext"], yaml("{privileged: true, runAsUser: 0}"));
    for field in ["runAsNonRoot", "allowPrivilegeEscalation", "capabilities.drop"] {
        assert!(!annotation(&mended, "injected").contains(field), "{mended}");
        assert_has(annotation(&mended, "unreconciled"), field);
    }
}

#[test]
fn a_default_user_moves_off_the_pod_when_a_later_webhook_adds_a_privileged_container() {
    let plane = pool::plane();
    let _podmend = install(&plane, "defaults: {pod: {securityContext: {runAsUser: 5, runAsNonRoot: true}}}", "");
    let ns = plane.namespace(&[MEND]);
    let mesh = yaml("[{name: mesh, image: mesh, securityContext: {capabilities: {add: [NET_ADMIN]}}}]");
    let _injector =
        Injector::install(&plane, &ns, &json!([{"op": "add", "path": "/spec/initContainers", "value": mesh}]));
    let spec = plane.dry_run(&ns, &pod("app", crate::UNDECLARED)).ok()["spec"].take();
    assert_eq!(spec["securityContext"], yaml("seccompProfile: {type: RuntimeDefault}"));
    assert_eq!(spec["initContainers"][0]["securityContext"], mesh[0]["securityContext"]);
    assert_eq!(spec["containers"][0]["securityContext"]["runAsUser"], 5);
}

#[test]
fn a_writable_path_gives_way_to_a_later_webhooks_mount_at_the_same_path() {
    let plane = pool::plane();
    let _podmend = install(&plane, "defaults: {container: {writablePaths: [{path: /www, copy: true}]}}", "");
    let ns = plane.namespace(&[MEND, ENFORCE]);
    let patch = json!([
        {"op": "add", "path": "/spec/volumes/-", "value": {"name": "late", "emptyDir": {}}},
        {"op": "add", "path": "/spec/containers/0/volumeMounts/-", "value": {"name": "late", "mountPath": "/www"}},
    ]);
    let _injector = Injector::install(&plane, &ns, &patch);
    let reply = plane.dry_run(&ns, &pod("db", MENDABLE));
    assert_has(&reply.warnings.concat(), "volumeMounts[/www]=podmend-www, because the pod was changed");
    let mended = reply.ok();
    assert!(!mended.to_string().contains("podmend-www"), "{mended}");
}
