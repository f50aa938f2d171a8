//! The report for a program. Keys may be added to it, and none is ever removed or changed.

use std::collections::BTreeSet;

use jiff::Timestamp;
use serde::Serialize;

use crate::audit::advice::Advice;
use crate::audit::row::Row;
use crate::audit::{Audit, Gap};
use crate::workload::manifest::NotJudged;

#[derive(Serialize)]
#[serde(rename_all = "camelCase")]
pub struct Report<'a> {
    workloads: &'a [Row],
    namespaces: &'a [Advice],
    unreadable: &'a BTreeSet<Gap>,
    not_judged: &'a [NotJudged],
    warnings: &'a [String],
    summary: &'a str,
    time: String,
    version: &'static str,
    baseline_hash: &'a str,
}

impl<'a> Report<'a> {
    pub fn new(
        audit: &'a Audit,
        namespaces: &'a [Advice],
        summary: &'a str,
        baseline_hash: &'a str,
        time: Timestamp,
    ) -> Self {
        Self {
            workloads: &audit.rows,
            namespaces,
            unreadable: &audit.gaps,
            not_judged: &audit.not_judged,
            warnings: &audit.warnings,
            summary,
            time: time.strftime("%FT%TZ").to_string(),
            version: env!("CARGO_PKG_VERSION"),
            baseline_hash,
        }
    }
}
