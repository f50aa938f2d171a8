//! The table of `check`, and the order in which files are read.

use serde_json::json;

use crate::support::{items, pod, yaml};
use crate::{assert_has, podmend};

fn workloads() -> String {
    let host_path = |name| {
        let volumes = "volumes: [{name: a, hostPath: {path: /a}}, {name: b, hostPath: {path: /b}}]";
        pod(name, &format!("securityContext: {{runAsUser: 5}}, containers: [{{name: c, image: c}}], {volumes}"))
    };
    let mut hook = pod("connection", "containers: [{name: wget, image: busybox}]");
    hook["metadata"]["annotations"] = json!({"helm.sh/hook": "test"});
    let fine = pod("fine", "securityContext: {runAsUser: 5}, containers: [{name: c, image: c}]");
    let unknown = pod("unknown", "containers: [{name: c, image: c}]");
    [hook, fine, unknown, host_path("logs"), host_path("metrics")].map(|pod| pod.to_string()).concat()
}

#[test]
fn the_worst_comes_first_each_remedy_stands_once_and_helms_tests_stand_apart() {
    let report = podmend("check --offline -f -", workloads()).expect(1).out;
    let in_order =
        [" logs ", " metrics ", " unknown ", " fine ", "remedy for these 2", "Helm's test hooks", " connection "];
    assert!(in_order.map(|part| report.find(part).unwrap()).is_sorted(), "{report}");
    assert_has(
        &report,
        "Pod default/logs: volumes[a].hostPath, volumes[b].hostPath: restricted allows no hostPath volume\n",
    );
    assert_eq!(report.matches("use a PersistentVolumeClaim").count(), 1, "{report}");
    assert_eq!(report.matches("placeholder requests").count(), 1, "{report}");

    let verbose = podmend("check --offline --verbose -f -", workloads()).expect(1).out;
    assert_eq!(verbose.matches("restricted allows no hostPath volume").count(), 4, "{verbose}");
    assert_eq!(verbose.matches("placeholder requests").count(), 5, "{verbose}");
    let rows = podmend("check --offline -o json -f -", workloads()).json()["workloads"].take();
    assert_eq!((&rows[0]["helmTest"], &rows[1]["helmTest"]), (&json!(true), &json!(null)));
}

#[test]
fn a_limit_range_counts_for_the_pods_before_it() {
    let range = yaml(
        "{apiVersion: v1, kind: LimitRange, metadata: {name: r}, spec: {limits: [{type: Container, defaultRequest: {memory: 1Gi}}]}}",
    );
    let input = workloads() + &range.to_string();
    let rows = podmend("check --offline -o json -f -", &input).json()["workloads"].take();
    assert_eq!(rows.as_array().unwrap().len(), 5);
    for output in [rows.to_string(), podmend("preview -", &input).out] {
        assert!(output.contains("requests.cpu") && !output.contains("requests.memory"), "{output}");
    }
}

#[test]
fn preview_prints_nothing_if_a_later_object_is_not_valid() {
    for format in ["yaml", "json"] {
        let ran = podmend(&format!("preview -o {format} -"), workloads() + &pod("bad", "containers: []").to_string());
        assert_eq!(ran.expect(2).out, "");
    }
}

#[test]
fn workloads_of_one_name_are_told_apart_by_their_lines() {
    let named = |name| pod(name, "securityContext: {runAsUser: 5}, containers: [{name: c, image: c}]").to_string();
    let report = podmend("check --offline -f -", ["a", "a", "b"].map(named).join("\n")).expect(0).out;
    let verdicts: Vec<_> =
        report.lines().skip(1).take(3).filter_map(|row| Some(row.split_once("mendable")?.1)).collect();
    assert_eq!(verdicts, [" in standard input:1", " in standard input:2", ""]);
    assert_has(&report, "add --suggest, with --prometheus URL.");
}

#[test]
fn a_policy_report_has_a_result_for_each_finding_and_counts_them() {
    let logs = pod("Logs.v2", "containers: [{name: a, image: a}], volumes: [{name: logs, hostPath: {path: /var/log}}]");
    let report = yaml(&podmend("check --offline -n db -o policyreport -f -", logs.to_string()).expect(1).out);
    assert_eq!(report["scope"], json!({"apiVersion": "v1", "kind": "Pod", "namespace": "db", "name": "Logs.v2"}));
    assert!(report["metadata"]["name"].as_str().unwrap().starts_with("podmend-pod-logs-v2-"));
    let failed = Vec::from_iter(items(&report["results"]).iter().filter(|result| result["result"] == "fail"));
    assert!(failed.iter().any(|result| result["rule"] == "volumes" && result["policy"] == "restricted"));
    assert_eq!(report["summary"]["fail"], failed.len());
}
