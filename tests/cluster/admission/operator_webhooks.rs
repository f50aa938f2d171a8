//! Stand-ins for the pod webhooks of Spark and OpenTelemetry, and the operators that rewrite a mended template.

use serde_json::{Value, json};

use crate::injector::Injector;
use crate::support::install::install;
use crate::support::plane::{ENFORCE, MEND, Plane};
use crate::support::{annotation, pod, stateful_set, yaml};
use crate::{MENDABLE, assert_has, pool};

/// The pod as it is admitted under `restricted`, with the other webhook before podmend and with it after.
fn on_both_sides(plane: &Plane, patch: &Value, pod: &Value) -> [Value; 2] {
    [Injector::install_before_podmend, Injector::install].map(|install| {
        let ns = plane.namespace(&[MEND, ENFORCE]);
        let _injector = install(plane, &ns, patch);
        plane.dry_run(&ns, pod).ok()
    })
}

#[test]
fn a_spark_driver_passes_though_its_webhook_replaces_both_security_contexts() {
    let plane = pool::plane();
    let _podmend = install(&plane, "presets: [spark]", "");
    let patch = json!([
        {"op": "add", "path": "/spec/securityContext", "value": {"fsGroup": 185}},
        {"op": "add", "path": "/spec/containers/0/securityContext", "value": {"readOnlyRootFilesystem": false}},
    ]);
    let mut driver = pod("driver", "containers: [{name: spark-kubernetes-driver, image: 'spark:4.0.1'}]");
    driver["metadata"]["labels"] =
        yaml("{sparkoperator.k8s.io/launched-by-spark-operator: 'true', spark-role: driver}");
    for admitted in on_both_sides(&plane, &patch, &driver) {
        assert_eq!(admitted["spec"]["securityContext"]["fsGroup"], 185);
        assert_eq!(admitted["spec"]["containers"][0]["securityContext"]["runAsUser"], 185);
    }
}

#[test]
fn opentelemetrys_root_init_container_gets_a_user_with_the_security_context_that_it_copies() {
    let plane = pool::plane();
    let _podmend = install(&plane, "presets: [opentelemetry]", "");
    let copier = yaml(
        "{name: opentelemetry-auto-instrumentation-java, image: 'otel/opentelemetry-operator/autoinstrumentation-java:2'}",
    );
    let patch = json!([
        {"op": "add", "path": "/spec/initContainers", "value": [copier]},
        {"op": "copy", "from": "/spec/containers/0/securityContext", "path": "/spec/initContainers/0/securityContext"},
    ]);
    let app = pod("app", "containers: [{name: app, image: app, securityContext: {runAsNonRoot: true}}]");
    for admitted in on_both_sides(&plane, &patch, &app) {
        assert_eq!(admitted["spec"]["initContainers"][0]["securityContext"]["runAsUser"], 65532);
    }
}

#[test]
fn a_template_that_its_operator_would_rewrite_is_left_and_check_says_why() {
    let plane = pool::plane();
    let _podmend = install(&plane, "rules: [{name: all, templates: true}]", "");
    let ns = plane.namespace(&[MEND]);
    let is_mended = |name: &str, labels: &str| {
        let mut set = stateful_set(name, 0, &pod(name, MENDABLE));
        json_patch::merge(&mut set["spec"]["template"]["metadata"]["labels"], &yaml(labels));
        !annotation(&plane.apply(&ns, &set).ok()["spec"]["template"], "injected").is_empty()
    };
    assert!(is_mended("own", "{application: own}"));
    assert!(!is_mended("orders", "{application: spilo, cluster-name: orders}"));
    let report = plane.podmend("admin", &format!("check -n {ns} --offline"), "").out;
    assert_has(&report, "orders: `templates: true` does not apply to it, since Zalando Postgres Operator would undo");
}
