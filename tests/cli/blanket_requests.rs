//! Where the requests of the top-level `defaults` give way, in `preview` and in `check`.

use serde_json::{Value, json};

use crate::support::{deployment, items, pod, read, yaml};
use crate::{assert_has, file, podmend};

const TWO: &str = "securityContext: {runAsUser: 5}, containers: [{name: a, image: a}, {name: b, image: b}]";

/// The names of the resources that each container of the first workload requests after `preview`.
fn requested(input: &str) -> Vec<String> {
    let mended = podmend("preview -o json -", input).json();
    let spec = |object: &Value| object.pointer("/spec/template").unwrap_or(object)["spec"]["containers"].clone();
    let containers = items(&mended["items"]).iter().map(spec).find(Value::is_array).unwrap();
    let names = |container: &Value| {
        let requests = container["resources"]["requests"].as_object().cloned().unwrap_or_default();
        requests.keys().cloned().collect::<Vec<_>>().join("+")
    };
    items(&containers).iter().map(names).collect()
}

fn object(api_version: &str, kind: &str, spec: &str) -> String {
    json!({"apiVersion": api_version, "kind": kind, "metadata": {"name": "x"}, "spec": yaml(spec)}).to_string()
}

fn autoscaler(target: &str, metric: &str) -> String {
    let spec = format!("{{maxReplicas: 9, scaleTargetRef: {{kind: Deployment, name: {target}}}, metrics: [{metric}]}}");
    object("autoscaling/v2", "HorizontalPodAutoscaler", &spec)
}

fn row(flags: &str, input: &str, status: i32) -> Value {
    podmend(&format!("check --offline -o json {flags} -f -"), input).expect(status).json()["workloads"][0].take()
}

#[test]
fn only_the_request_that_an_autoscaler_measures_is_withheld() {
    let web = deployment("web", 1, &pod("a", TWO)).to_string();
    let on_cpu = "{resource: {name: cpu, target: {type: Utilization}}}";
    let keda = "{scaleTargetRef: {name: web}, triggers: [{type: memory, metricType: Utilization}]}";
    for (scaler, expected) in [
        (autoscaler("web", on_cpu), ["memory", "memory"]),
        (autoscaler("other", on_cpu), ["cpu+memory", "cpu+memory"]),
        (autoscaler("web", "{resource: {name: cpu, target: {type: AverageValue}}}"), ["cpu+memory", "cpu+memory"]),
        (
            autoscaler("web", "{containerResource: {name: cpu, container: b, target: {type: Utilization}}}"),
            ["cpu+memory", "memory"],
        ),
        (object("keda.sh/v1alpha1", "ScaledObject", keda), ["cpu", "cpu"]),
    ] {
        assert_eq!(requested(&format!("{web}{scaler}")), expected, "{scaler}");
    }
    let row = row("", &read("tests/faults/hpa.yaml"), 0);
    assert_has(&row["findings"][0].to_string(), "the autoscaler web-scaler would measure utilization against it");
    assert_has(&row["findings"][0]["remedy"].to_string(), "check --suggest");
}

#[test]
fn an_amount_in_a_rule_is_set_beside_an_autoscaler_and_noted() {
    let baseline = file(".yaml", "rules: [{name: r, defaults: {container: {resources: {requests: {cpu: 10m}}}}}]");
    let row = row(&format!("--config {}", baseline.display()), &read("tests/faults/hpa.yaml"), 0);
    assert_has(&row["changes"].to_string(), "requests.cpu=10m (rule r)");
    assert_has(&row["notes"].to_string(), "the autoscaler web-scaler measures cpu");
}

#[test]
fn a_blanket_request_brings_no_pod_under_a_quota_and_a_rule_that_does_is_judged() {
    let input = read("tests/faults/scoped-quota.yaml");
    assert_eq!(requested(&input), [""]);
    assert_eq!(row("--fail-on unsafe", &input, 0)["verdict"], "mendable");

    let baseline = file(".yaml", "rules: [{name: r, defaults: {container: {resources: {requests: {cpu: 1}}}}}]");
    let config = format!("--config {}", baseline.display());
    assert_has(&row(&config, &input, 1)["findings"][0].to_string(), "refuses a container with no limits.memory");
    let full = input.replace("limits.memory: 50Gi", "pods: 0");
    assert_has(&podmend(&format!("check --offline {config} -f -"), full).out, "would add 1 to pods in default");
}

#[test]
fn a_request_that_a_quota_requires_is_set_and_an_autoscaler_then_is_a_risk() {
    let quota = object("v1", "ResourceQuota", "{hard: {cpu: 10}}");
    let web = deployment("web", 1, &pod("a", TWO)).to_string() + &quota;
    assert_eq!(row("", &web, 0)["dependsOnPodmend"], true);
    let scaled = web + &autoscaler("web", "");
    assert_eq!(requested(&scaled), ["cpu+memory", "cpu+memory"]);
    let row = row("", &scaled, 1);
    assert_eq!(row["verdict"], "at-risk");
    assert_has(&row["findings"][0].to_string(), "the ResourceQuota x requires a request, but the autoscaler x");
}

#[test]
fn a_pod_with_pod_level_limits_keeps_its_class() {
    assert_eq!(requested(&read("tests/faults/pod-level-limits.yaml")), [""]);
}

#[test]
fn no_container_is_told_a_blanket_request() {
    let env = |reference: &str| {
        let variable = format!("{{name: HEAP, valueFrom: {{resourceFieldRef: {{{reference}}}}}}}");
        TWO.replace("image: a", &format!("image: a, env: [{{name: X, value: x}}, {variable}]"))
    };
    let files = "downwardAPI: {items: [{path: p, resourceFieldRef: {containerName: b, resource: requests.cpu}}]}";
    for (spec, expected) in [
        (env("resource: requests.memory"), ["cpu", "cpu+memory"]),
        (env("resource: requests.memory, containerName: b"), ["cpu+memory", "cpu"]),
        (env("resource: limits.memory"), ["cpu+memory", "cpu+memory"]),
        (format!("{TWO}, volumes: [{{name: v, {files}}}]"), ["cpu+memory", "memory"]),
        (format!("{TWO}, volumes: [{{name: v, projected: {{sources: [{{{files}}}]}}}}]"), ["cpu+memory", "memory"]),
    ] {
        assert_eq!(requested(&pod("p", &spec).to_string()), expected, "{spec}");
    }
}
