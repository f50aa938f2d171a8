//! What a stored Job says about its end, and about being made again.

use serde_json::Value;

use crate::pod::{json, names};

pub fn has_condition(object: &Value, name: &str) -> bool {
    let mut conditions = json::items(object, &["status", "conditions"]).iter();
    conditions.any(|condition| condition["type"] == name && condition["status"] == "True")
}

pub fn has_ended(job: &Value) -> bool {
    has_condition(job, "Complete") || has_condition(job, "Failed")
}

/// Whether Helm creates a Job again at an upgrade, or Argo CD at a sync.
pub fn is_hook_that_runs_again(job: &Value) -> bool {
    let annotation = |name| json::string(job, &["metadata", "annotations", name]);
    annotation(names::HELM_HOOK).contains("upgrade") || annotation("argocd.argoproj.io/hook").contains("Sync")
}
