//! The report as SARIF 2.1.0, which code scanning shows beside the lines of a manifest.

use percent_encoding::{AsciiSet, NON_ALPHANUMERIC, utf8_percent_encode};
use serde_json::{Value, json};

use crate::audit::Audit;
use crate::audit::row::Row;
use crate::standards::{self, Finding, Kind};
use crate::workload::manifest::Manifest;

const STANDARDS: &str = "https://kubernetes.io/docs/concepts/security/pod-security-standards/";
/// What cannot stand as it is in the path of a URI.
const ESCAPED: &AsciiSet = &NON_ALPHANUMERIC.remove(b'/').remove(b'.').remove(b'-').remove(b'_');

/// The rules for findings that are no violation of the standards.
const OWN_RULES: [(Kind, &str, &str); 4] = [
    (Kind::Blocker, "cannotBeCreated", "The pod cannot be created, whatever podmend injects."),
    (Kind::Risk, "mayNotStart", "The pod would be admitted, and a container may not start as podmend mends it."),
    (
        Kind::Withheld,
        "withheld",
        "podmend does not set a field until the namespace enforces `restricted`, since it could stop the container.",
    ),
    (Kind::NotSet, "notSet", "podmend cannot set a value that the baseline file gives."),
];

fn rule_of(finding: &Finding) -> &'static str {
    let own = || OWN_RULES.iter().find(|(kind, ..)| *kind == finding.kind).map_or("", |(_, id, _)| id);
    finding.violation().map_or_else(own, |violation| violation.check.id)
}

fn rules() -> Vec<Value> {
    let rule = |id: &str, help: &str| json!({"id": id, "shortDescription": {"text": help}, "help": {"text": help}});
    let of_check = |check: &&standards::Check| {
        let mut rule = rule(check.id, check.help);
        rule["helpUri"] = STANDARDS.into();
        rule
    };
    standards::CHECKS.iter().map(of_check).chain(OWN_RULES.iter().map(|(_, id, help)| rule(id, help))).collect()
}

fn result(row: &Row, finding: &Finding, line: Option<usize>) -> Value {
    let mut location = json!({"logicalLocations": [{"fullyQualifiedName": format!("{}/{}/{}/{}", row.namespace, row.kind, row.name, finding.field)}]});
    if let Some((file, line)) = row.file.as_ref().zip(line) {
        let scheme = if file.starts_with('/') { "file://" } else { "" };
        let uri = format!("{scheme}{}", utf8_percent_encode(file.trim_start_matches("./"), ESCAPED));
        location["physicalLocation"] = json!({"artifactLocation": {"uri": uri}, "region": {"startLine": line}});
    }
    let level = match finding.kind {
        Kind::Blocker => "error",
        Kind::Risk => "warning",
        Kind::Withheld | Kind::NotSet => "note",
    };
    // In a message, SARIF takes `[text](target)` for a link and `{0}` for a placeholder.
    let text = format!("{}: {}.", row.title(), finding.line_with_remedy());
    let text = text.replace("](", "\\](").replace('{', "{{").replace('}', "}}");
    json!({"ruleId": rule_of(finding), "level": level, "message": {"text": text}, "locations": [location]})
}

/// The line of each finding of the rows that were made from a manifest, which are the next of `rows`.
pub fn lines_of<'a>(manifest: &Manifest, rows: &mut impl Iterator<Item = &'a Row>) -> Vec<usize> {
    let of_row = |(workload, row): (_, &'a Row)| {
        row.findings.iter().map(move |finding| manifest.line_of(workload, &finding.field))
    };
    manifest.workloads.iter().zip(rows).flat_map(of_row).collect()
}

/// `lines` has the line of each finding, in order. There are none for a cluster.
pub fn report(audit: &Audit, lines: &[usize]) -> Value {
    let findings = audit.rows.iter().flat_map(|row| row.findings.iter().map(move |finding| (row, finding)));
    // GitHub ignores `suppressions`, so an accepted finding would open an alert.
    let open = findings.enumerate().filter(|(_, (row, _))| row.accepted.is_none());
    let results: Value = open.map(|(index, (row, finding))| result(row, finding, lines.get(index).copied())).collect();
    let notice = |level: &str, text: String| json!({"level": level, "message": {"text": text}});
    let notices: Vec<Value> = (audit.gaps.iter().map(|gap| notice("error", gap.to_string())))
        .chain(audit.not_judged.iter().map(|resource| notice("warning", format!("Not judged: {resource}."))))
        .chain(audit.warnings.iter().map(|warning| notice("warning", warning.clone())))
        .collect();
    let mut report = json!({
        "$schema": "https://docs.oasis-open.org/sarif/sarif/v2.1.0/errata01/os/schemas/sarif-schema-2.1.0.json",
        "version": "2.1.0",
        "runs": [{
            "tool": {"driver": {"name": "podmend", "version": env!("CARGO_PKG_VERSION"), "rules": rules()}},
            "invocations": [{"executionSuccessful": audit.gaps.is_empty(), "toolExecutionNotifications": notices}],
        }],
    });
    // `json!` would copy them.
    report["runs"][0]["results"] = results;
    report
}
