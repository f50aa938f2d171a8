//! `podmend check`: a verdict for each workload, and for each namespace whether it is safe to enforce.

pub mod advice;
mod client;
mod criteria;
mod evidence;
pub mod files;
pub mod gate;
mod idle_claims;
mod judge;
mod levels;
pub mod observed;
pub mod outage;
pub mod quota;
mod remarks;
mod trials;

use std::collections::BTreeSet;

use anyhow::Result;
use jiff::civil::Date;

pub use client::{Inspect, Options, Subject, Trials};
pub use criteria::Criteria;
pub use evidence::Evidence;
pub use judge::WorkloadReport;
pub use remarks::Note;

use crate::baseline::Baseline;
use crate::cluster::state::{ClusterState, Overrides};
use crate::cluster::survey::Gap;
use crate::storage::manifests::Storage;
use crate::workload::manifest::NotJudged;
use advice::Advice;
use observed::Observed;
use quota::Quotas;

/// What has been read from the manifests or the cluster.
#[derive(Default)]
pub struct Reading {
    pub workloads: Vec<Observed>,
    pub state: ClusterState,
    pub gaps: BTreeSet<Gap>,
    pub not_judged: Vec<NotJudged>,
    /// The namespaces that may need podmend for what no workload shows: a finished pod, or a quota that was not read.
    pub needed_podmend: BTreeSet<String>,
    /// The PersistentVolumes and the claims among the manifests.
    pub storage: Storage,
}

/// All that a check has found.
pub struct Report {
    pub criteria: Criteria,
    pub state: ClusterState,
    pub gaps: BTreeSet<Gap>,
    pub not_judged: Vec<NotJudged>,
    pub needed_podmend: BTreeSet<String>,
    pub evidence: Evidence,
    pub workloads: Vec<WorkloadReport>,
    pub quotas: Quotas,
    /// What concerns a whole namespace or the whole cluster.
    pub warnings: Vec<String>,
}

impl Report {
    /// Judges each workload. If `only` one namespace was read, exceptions for other namespaces draw no warning.
    pub fn new(criteria: Criteria, reading: Reading, evidence: Evidence, today: Date, only: Option<&str>) -> Self {
        let Reading { workloads, state, gaps, not_judged, needed_podmend, .. } = reading;
        let judge = |(index, workload)| judge::judge(workload, index, &evidence, &criteria.baseline, today);
        let workloads: Vec<WorkloadReport> = workloads.into_iter().enumerate().map(judge).collect();
        let quotas =
            Quotas::judge(&state, workloads.iter().map(|workload| (&*workload.name.namespace, &workload.demand)));
        let unused_exceptions = gate::unused_exceptions(&workloads, &criteria.baseline, only);
        let warnings = [&quotas.warnings[..], &evidence.warnings, &unused_exceptions].concat();
        Self { criteria, state, gaps, not_judged, needed_podmend, evidence, workloads, quotas, warnings }
    }
}

/// Reads the workloads, gathers the evidence about them, and judges each.
pub async fn run(
    subject: &Subject<'_>,
    baseline: Baseline,
    overrides: Overrides,
    options: &Options<'_>,
) -> Result<Report> {
    let criteria = client::criteria(subject, baseline, overrides).await?;
    let reading = client::read(subject, &criteria, options).await?;
    let evidence = client::gather(subject, &criteria, &reading, options).await?;
    Ok(Report::new(criteria, reading, evidence, crate::cluster::today(), subject.only_namespace()))
}

/// Says for each namespace whether it is safe to enforce, and what to do next. Manifests get no such advice.
pub async fn advise(subject: &Subject<'_>, report: &Report) -> Vec<Advice> {
    let Subject::Cluster { cluster, .. } = subject else { return Vec::new() };
    let installation = client::installation(cluster, &report.criteria.baseline).await;
    advice::for_namespaces(report, &installation)
}
