//! Tells the fields of a stored template that its author sent from those that only podmend's webhook wrote.
//!
//! The API server settles field ownership before admission, so no field manager owns what a webhook has added.

use serde_json::Value;

use super::Workload;
use crate::mend::Change;
use crate::pod::{json, names};

const LAST_APPLIED: &str = "kubectl.kubernetes.io/last-applied-configuration";

fn managers(object: &Value) -> &[Value] {
    json::items(object, &["metadata", "managedFields"])
}

/// Whether a field manager owns a path below the template. The path is spelled as in `fieldsV1`.
fn owns(manager: &Value, workload: &Workload, path: &[String]) -> bool {
    let root: Vec<String> = workload.root.iter().map(|key| format!("f:{key}")).collect();
    json::get(&manager["fieldsV1"], &root).and_then(|template| json::get(template, path)).is_some()
}

/// Whether a writer sent the record itself, as with a manifest from `podmend preview` or `kubectl rollout undo`.
pub(super) fn has_sent_record(workload: &Workload, object: &Value) -> bool {
    let path = ["metadata", "annotations", names::INJECTED].map(|key| format!("f:{key}"));
    managers(object).iter().any(|manager| owns(manager, workload, &path))
}

/// Whether the manifest of the last client-side `kubectl apply` holds the value.
fn is_last_applied(line: &Change, object: &Value) -> bool {
    let manifest = serde_json::from_str(json::string(object, &["metadata", "annotations", LAST_APPLIED]));
    let applied = manifest.ok().and_then(|manifest: Value| Workload::read(&manifest).ok()?);
    applied.is_some_and(|applied| line.holds_in(&applied.pod))
}

/// Whether the author has since written the value that podmend once gave, which makes it the author's own.
pub(super) fn has_adopted(line: &Change, workload: &Workload, object: &Value, old: Option<&Value>) -> bool {
    let mut path = Vec::new();
    if line.field.key.metadata().is_none() {
        path.push("f:spec".to_owned());
    }
    if let Some((list, name)) = &line.field.container {
        path.extend([format!("f:{}", list.key()), format!("k:{{\"name\":{}}}", Value::from(name.as_str()))]);
    }
    path.extend(line.field.key.segments().iter().map(|key| format!("f:{key}")));
    // A field manager still owns a field whose value podmend replaced. So it has sent the present value only if this
    // request is its own apply.
    let is_applying =
        |manager: &Value| manager["operation"] == "Apply" && old.is_some_and(|old| !managers(old).contains(manager));
    let has_sent = |manager: &Value| owns(manager, workload, &path) && (line.was.is_none() || is_applying(manager));
    line.value.is_some() && (managers(object).iter().any(has_sent) || is_last_applied(line, object))
}
