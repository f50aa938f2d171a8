//! The next pod as its owner would submit it, for a dry run on the API server.

use serde_json::{Value, json};

use super::Workload;
use crate::mend::patch::{self, patch};
use crate::pod::{Owner, Pod, json as tree};

/// Stands in for an owner that exists only in a file.
const NO_UID: &str = "00000000-0000-0000-0000-000000000000";

/// A pod with no name of its own, since a dry run under a live pod's name is a conflict.
fn nameless(labels: Value, annotations: &Value, owner: Option<&Owner>, spec: Value) -> Value {
    let reference = |owner: &Owner| {
        let name = if owner.name.is_empty() { "unnamed" } else { &owner.name };
        let uid = if owner.uid.is_empty() { NO_UID } else { &owner.uid };
        json!([{"apiVersion": owner.api_version, "kind": owner.kind, "name": name, "uid": uid, "controller": true}])
    };
    let metadata = json!({"generateName": "podmend-", "labels": labels, "annotations": annotations, "ownerReferences": owner.map(reference)});
    let mut pod = json!({"apiVersion": "v1", "kind": "Pod", "metadata": metadata, "spec": spec});
    tree::strip_nulls(&mut pod);
    pod
}

/// The pod that a workload's template gives.
pub fn from_template(workload: &Workload, object: &Value) -> Value {
    let template = workload.template(object);
    let mut spec = template["spec"].clone();
    let claims = tree::items(object, &["spec", "volumeClaimTemplates"])
        .iter()
        .map(|claim| tree::string(claim, &["metadata", "name"]));
    let mut volumes: Vec<Value> =
        claims.map(|name| json!({"name": name, "persistentVolumeClaim": {"claimName": name}})).collect();
    if !volumes.is_empty() {
        let own: Vec<Value> = tree::items(&spec, &["volumes"])
            .iter()
            .filter(|v| volumes.iter().all(|claim| claim["name"] != v["name"]))
            .cloned()
            .collect();
        volumes.extend(own);
        tree::set(&mut spec, &["volumes"], volumes.into());
    }
    nameless(json!(workload.pod.metadata.labels), &template["metadata"]["annotations"], workload.pod.owner(), spec)
}

/// Takes out of each selector what the API server has merged in from `matchLabelKeys` and `mismatchLabelKeys`.
///
/// It does that to affinity terms and to topology spread constraints, and refuses a new pod that has a key in both.
fn unmerge_label_keys(value: &mut Value) {
    let keys = ["matchLabelKeys", "mismatchLabelKeys"].map(|list| tree::items(value, &[list])).concat();
    if let Some(Value::Array(expressions)) = value.pointer_mut("/labelSelector/matchExpressions") {
        expressions.retain(|expression| !keys.contains(&expression["key"]));
    }
    match value {
        Value::Object(members) => members.values_mut().for_each(unmerge_label_keys),
        Value::Array(items) => items.iter_mut().for_each(unmerge_label_keys),
        _ => {}
    }
}

/// The pod that an operator would make again: a stored one, without podmend's changes and without its placement.
pub fn from_live(mut stored: Value, view: &Pod, authored: &Pod) -> Result<Value, patch::Error> {
    patch(view, authored, &[], true).apply(&mut stored)?;
    for added in ["nodeName", "ephemeralContainers", "priority", "preemptionPolicy", "overhead"] {
        tree::remove(&mut stored["spec"], &[added]);
    }
    for part in ["affinity", "topologySpreadConstraints"] {
        stored["spec"].get_mut(part).into_iter().for_each(unmerge_label_keys);
    }
    let labels = stored["metadata"]["labels"].take();
    let spec = stored["spec"].take();
    Ok(nameless(labels, &stored["metadata"]["annotations"], view.owner(), spec))
}
