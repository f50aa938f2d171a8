//! The report for a program. Keys may be added to it, and none is ever removed or changed.

use std::collections::BTreeSet;
use std::sync::Arc;

use jiff::Timestamp;
use serde::{Serialize, Serializer};

use super::Conclusion;
use super::advice::Invocation;
use super::namespaces::level_name;
use crate::baseline::Acceptance;
use crate::check::advice::Advice;
use crate::check::{self, WorkloadReport};
use crate::cluster::survey::Gap;
use crate::finding::{self, Kind};
use crate::live::Verdict;
use crate::trial::TrialResult;
use crate::workload::manifest::NotJudged;

#[derive(Serialize)]
#[serde(rename_all = "camelCase")]
pub struct Report<'a> {
    #[serde(serialize_with = "one_at_a_time")]
    workloads: &'a [WorkloadReport],
    namespaces: Vec<Namespace<'a>>,
    unreadable: &'a BTreeSet<Gap>,
    not_judged: &'a [NotJudged],
    warnings: &'a [String],
    summary: String,
    time: String,
    version: &'static str,
    baseline_hash: &'a str,
}

#[derive(Serialize)]
#[serde(rename_all = "camelCase")]
struct Workload<'a> {
    namespace: &'a str,
    kind: &'a str,
    name: &'a str,
    verdict: Verdict,
    findings: Vec<Finding>,
    notes: Vec<String>,
    changes: &'a [Arc<str>],
    depends_on_podmend: bool,
    pods: usize,
    pods_needing_restart: usize,
    #[serde(skip_serializing_if = "Option::is_none")]
    file: Option<&'a str>,
    #[serde(skip_serializing_if = "Option::is_none")]
    line: Option<usize>,
    #[serde(skip_serializing_if = "Option::is_none")]
    template: Option<&'a str>,
    #[serde(skip_serializing_if = "Option::is_none")]
    trial: Option<Trial<'a>>,
    #[serde(skip_serializing_if = "Option::is_none")]
    accepted: Option<&'a Acceptance>,
    #[serde(skip_serializing_if = "std::ops::Not::not")]
    helm_test: bool,
    #[serde(skip_serializing_if = "std::ops::Not::not")]
    on_demand: bool,
    #[serde(skip_serializing_if = "std::ops::Not::not")]
    feature_off: bool,
}

#[derive(Serialize)]
struct Finding {
    id: &'static str,
    field: String,
    message: String,
    remedy: String,
    kind: Kind,
}

#[derive(Serialize)]
struct Trial<'a> {
    result: &'static str,
    message: &'a str,
}

#[derive(Serialize)]
#[serde(rename_all = "camelCase")]
struct Namespace<'a> {
    name: &'a str,
    safe_to_enforce: bool,
    enforced: bool,
    level: String,
    level_after_mending: String,
    #[serde(skip_serializing_if = "Option::is_none")]
    reason: Option<String>,
    next: Option<String>,
    outlives_outage: Option<bool>,
    #[serde(skip_serializing_if = "Option::is_none")]
    outage: Option<&'static str>,
    #[serde(skip_serializing_if = "BTreeSet::is_empty")]
    on_demand_not_seen: &'a BTreeSet<String>,
}

fn finding(finding: &finding::Finding) -> Finding {
    Finding {
        id: finding.id().name,
        field: finding.field.to_string(),
        message: finding.message(),
        remedy: finding.remedy(),
        kind: finding.kind(),
    }
}

fn trial(trial: &TrialResult) -> Trial<'_> {
    match trial {
        TrialResult::Proved(message) => Trial { result: "proved", message },
        TrialResult::Failed(message) => Trial { result: "failed", message },
        TrialResult::Inconclusive(message) => Trial { result: "inconclusive", message },
    }
}

fn workload(report: &WorkloadReport) -> Workload<'_> {
    let WorkloadReport { name, next, running, .. } = report;
    Workload {
        namespace: &name.namespace,
        kind: &name.kind,
        name: &name.name,
        verdict: report.verdict,
        findings: report.findings.iter().map(finding).collect(),
        notes: report.notes.iter().map(ToString::to_string).collect(),
        changes: &next.changes,
        depends_on_podmend: next.depends_on_podmend,
        pods: running.count,
        pods_needing_restart: running.needing_restart,
        file: name.file.as_deref(),
        line: name.line,
        template: name.template.as_deref(),
        trial: report.trial.as_ref().map(trial),
        accepted: report.accepted.as_ref(),
        helm_test: name.is_helm_test,
        on_demand: name.on_demand.is_some(),
        feature_off: !report.counts(),
    }
}

/// The texts of all workloads together would take more memory than the check itself.
fn one_at_a_time<S: Serializer>(workloads: &[WorkloadReport], serializer: S) -> Result<S::Ok, S::Error> {
    serializer.collect_seq(workloads.iter().map(workload))
}

fn namespace<'a>(advice: &'a Advice, invocation: &Invocation) -> Namespace<'a> {
    Namespace {
        name: &advice.name,
        safe_to_enforce: advice.obstacle.is_none(),
        enforced: advice.is_enforced(),
        level: level_name(advice.levels.now),
        level_after_mending: level_name(advice.levels.after_mending),
        reason: advice.obstacle.as_ref().map(ToString::to_string),
        next: advice.next.as_ref().map(|step| invocation.describe(step, &advice.name)),
        outlives_outage: advice.outage.is_outlived,
        outage: advice.outage.explanation,
        on_demand_not_seen: &advice.unseen_operators,
    }
}

impl<'a> Report<'a> {
    pub fn new(report: &'a check::Report, conclusion: &'a Conclusion, time: Timestamp) -> Self {
        Self {
            workloads: &report.workloads,
            namespaces: conclusion.namespaces.iter().map(|advice| namespace(advice, &conclusion.invocation)).collect(),
            unreadable: &report.gaps,
            not_judged: &report.not_judged,
            warnings: &report.warnings,
            summary: conclusion.last_line(report),
            time: time.strftime("%FT%TZ").to_string(),
            version: env!("CARGO_PKG_VERSION"),
            baseline_hash: &report.criteria.baseline.hash,
        }
    }
}
