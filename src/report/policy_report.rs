//! The report as PolicyReports, which Policy Reporter and other dashboards read.

use jiff::Timestamp;
use serde_json::{Value, json};

use crate::baseline::short_hash;
use crate::check::WorkloadReport;
use crate::finding::{Finding, Kind};
use crate::live::Verdict;
use crate::pod::json::strip_nulls;

/// A valid name that no other workload's report has.
fn name_of(workload: &WorkloadReport) -> String {
    let name = &workload.name;
    let words = format!("{}-{}", name.kind, name.name).to_lowercase();
    let plain: String = words.chars().map(|c| if c.is_ascii_alphanumeric() { c } else { '-' }).take(40).collect();
    let identity = format!("{} {} {}", name.kind, name.name, name.template.as_deref().unwrap_or_default());
    format!("podmend-{plain}-{}", short_hash(identity.as_bytes()))
}

/// The result and the severity of a finding that keeps a pod from being admitted or from running.
fn outcome(workload: &WorkloadReport, finding: &Finding) -> Option<(&'static str, &'static str)> {
    let (result, severity) = match finding.kind() {
        Kind::Blocker => ("fail", "high"),
        Kind::Risk => ("warn", "medium"),
        Kind::NotSet | Kind::Withheld => return None,
    };
    let is_skipped = workload.accepted.is_some() || workload.accepts(finding.id()) || !workload.counts();
    Some((if is_skipped { "skip" } else { result }, severity))
}

pub fn of_workload(workload: &WorkloadReport, policy: &str, time: Timestamp) -> Value {
    let result = |rule: &str, (result, severity): (&str, &str), message: String| {
        json!({
            "source": "podmend", "category": "Pod Security Standards", "policy": policy, "rule": rule,
            "result": result, "severity": severity, "scored": true, "message": message,
            "timestamp": {"seconds": time.as_second(), "nanos": 0}, "properties": {"verdict": workload.verdict},
        })
    };
    let of_finding = |it: &Finding| Some(result(it.id().name, outcome(workload, it)?, it.line_with_remedy()));
    let mut results: Vec<Value> = workload.findings.iter().filter_map(of_finding).collect();
    if results.is_empty() {
        let (outcome, message) = match workload.verdict {
            Verdict::Mendable => ("warn", "It meets the level once podmend has mended its pods."),
            _ => ("pass", "It meets the level."),
        };
        results.push(result("level", (outcome, "info"), message.to_owned()));
    }
    let count = |name: &str| (name.to_owned(), json!(results.iter().filter(|it| it["result"] == name).count()));
    let summary = Value::from_iter(["pass", "fail", "warn", "error", "skip"].map(count));
    let name = &workload.name;
    let scope =
        json!({"apiVersion": name.api_version, "kind": name.kind, "namespace": name.namespace, "name": name.name});
    let metadata = json!({"name": name_of(workload), "namespace": name.namespace, "labels": {"app.kubernetes.io/managed-by": "podmend"}});
    let mut report = json!({
        "apiVersion": "wgpolicyk8s.io/v1alpha2", "kind": "PolicyReport", "metadata": metadata,
        "scope": scope, "summary": summary, "results": results,
    });
    strip_nulls(&mut report);
    report
}
