//! The report for a program. Keys may be added to it, and none is ever removed or changed.

use jiff::Timestamp;
use serde_json::{Value, json};

use crate::audit::Audit;
use crate::audit::advice::Advice;

pub fn report(audit: &Audit, namespaces: &[Advice], conclusion: &str, baseline_hash: &str, time: Timestamp) -> Value {
    json!({
        "workloads": audit.rows,
        "namespaces": namespaces,
        "unreadable": audit.gaps,
        "notJudged": audit.not_judged,
        "warnings": audit.warnings,
        "summary": conclusion,
        "time": time.strftime("%FT%TZ").to_string(),
        "version": env!("CARGO_PKG_VERSION"),
        "baselineHash": baseline_hash,
    })
}
