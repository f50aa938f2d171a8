//! The report as SARIF 2.1.0, which code scanning shows beside the lines of a manifest.

use percent_encoding::{AsciiSet, NON_ALPHANUMERIC, utf8_percent_encode};
use serde::{Serialize, Serializer};
use serde_json::{Value, json};

use crate::check::{Report, WorkloadReport};
use crate::finding::{Finding, Id, Kind};
use crate::input::manifests::Manifests;
use crate::standards;

const SCHEMA: &str = "https://docs.oasis-open.org/sarif/sarif/v2.1.0/errata01/os/schemas/sarif-schema-2.1.0.json";
const STANDARDS: &str = "https://kubernetes.io/docs/concepts/security/pod-security-standards/";
/// What cannot stand as it is in the path of a URI.
const ESCAPED: &AsciiSet = &NON_ALPHANUMERIC.remove(b'/').remove(b'.').remove(b'-').remove(b'_');

fn rule(Id { name, help, .. }: Id) -> Value {
    let mut rule = json!({"id": name, "shortDescription": {"text": help}, "help": {"text": help}});
    if standards::CHECKS.iter().any(|check| check.id == name) {
        rule["helpUri"] = STANDARDS.into();
    }
    rule
}

fn result(workload: &WorkloadReport, finding: &Finding, line: Option<usize>) -> Value {
    let mut location = json!({"logicalLocations": [{"fullyQualifiedName": format!("{}/{}/{}/{}", workload.name.namespace, workload.name.kind, workload.name.name, finding.field)}]});
    if let Some((file, line)) = workload.name.file.as_ref().zip(line.or(workload.name.line)) {
        let scheme = if file.starts_with('/') { "file://" } else { "" };
        let uri = format!("{scheme}{}", utf8_percent_encode(file.trim_start_matches("./"), ESCAPED));
        location["physicalLocation"] = json!({"artifactLocation": {"uri": uri}, "region": {"startLine": line}});
    }
    let level = match finding.kind() {
        Kind::Blocker => "error",
        Kind::Risk => "warning",
        Kind::Withheld | Kind::NotSet => "note",
    };
    // In a message, SARIF takes `[text](target)` for a link and `{0}` for a placeholder.
    let text = format!("{}: {}.", workload.name.title(), finding.line_with_remedy());
    let text = text.replace("](", "\\](").replace('{', "{{").replace('}', "}}");
    json!({"ruleId": finding.id().name, "level": level, "message": {"text": text}, "locations": [location]})
}

/// The line of each finding, in order. The manifests are parsed again, since the findings come only after the evidence.
pub fn lines_of_findings(report: &Report, manifests: &Manifests) -> anyhow::Result<Vec<usize>> {
    let mut workloads = report.workloads.iter();
    let mut lines = Vec::new();
    manifests.for_each_with_lines(|manifest| {
        for (written, workload) in manifest.workloads.iter().zip(&mut workloads) {
            lines.extend(workload.findings.iter().map(|finding| manifest.line_of(written, &finding.field)));
        }
        Ok(())
    })?;
    Ok(lines)
}

/// Each result is made only as it is written, since all of them would take more memory than the report.
struct Results<'a> {
    report: &'a Report,
    lines: &'a [usize],
}

impl Serialize for Results<'_> {
    fn serialize<S: Serializer>(&self, serializer: S) -> Result<S::Ok, S::Error> {
        let workloads = self.report.workloads.iter();
        let findings = workloads.flat_map(|workload| workload.findings.iter().map(move |finding| (workload, finding)));
        // GitHub ignores `suppressions`, so an accepted finding would open an alert.
        let open = findings.enumerate().filter(|(_, (workload, _))| workload.accepted.is_none() && workload.counts());
        serializer.collect_seq(open.map(|(index, (workload, it))| result(workload, it, self.lines.get(index).copied())))
    }
}

#[derive(Serialize)]
struct Run<'a> {
    tool: Value,
    invocations: Value,
    results: Results<'a>,
}

#[derive(Serialize)]
pub struct Log<'a> {
    #[serde(rename = "$schema")]
    schema: &'static str,
    version: &'static str,
    runs: [Run<'a>; 1],
}

/// `lines` has the line of each finding, in order. There are none for a cluster.
pub fn report<'a>(report: &'a Report, lines: &'a [usize]) -> Log<'a> {
    let notice = |level: &str, text: String| json!({"level": level, "message": {"text": text}});
    let notices: Vec<Value> = (report.gaps.iter().map(|gap| notice("error", gap.to_string())))
        .chain(report.not_judged.iter().map(|resource| notice("warning", format!("Not judged: {resource}."))))
        .chain(report.warnings.iter().map(|warning| notice("warning", warning.clone())))
        .collect();
    let rules: Value = Id::all().map(rule).collect();
    let run = Run {
        tool: json!({"driver": {"name": "podmend", "version": env!("CARGO_PKG_VERSION"), "rules": rules}}),
        invocations: json!([{"executionSuccessful": report.gaps.is_empty(), "toolExecutionNotifications": notices}]),
        results: Results { report, lines },
    };
    Log { schema: SCHEMA, version: "2.1.0", runs: [run] }
}
