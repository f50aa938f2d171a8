//! Finds the fields of a fragment that an operator did not pass on.

use serde_json::Value;

use crate::pod::{Quantity, json, text};

fn is_zero(value: &Value) -> bool {
    match value {
        Value::Object(members) => members.values().all(is_zero),
        Value::Array(items) => items.is_empty(),
        other => other.is_null() || *other == false || *other == 0 || *other == "",
    }
}

/// Whether `actual` has all of `wanted`, allowing for defaults and for the API server's spelling.
fn has(actual: &Value, wanted: &Value) -> bool {
    match (actual, wanted) {
        (Value::Null, _) => is_zero(wanted),
        (_, Value::Object(members)) => members.iter().all(|(key, member)| has(&actual[key.as_str()], member)),
        (Value::Array(present), Value::Array(items)) => {
            items.iter().all(|item| present.iter().any(|one| has(one, item)))
        }
        _ => actual == wanted || *wanted == "",
    }
}

/// Respells the quantities in a spec, so that equal amounts are equal text.
fn respelled(value: &Value, is_quantity: bool) -> Value {
    match value {
        Value::Object(members) => {
            let holds_quantities =
                |key: &str| is_quantity || matches!(key, "sizeLimit" | "divisor" | "requests" | "limits" | "overhead");
            members.iter().map(|(key, member)| (key.clone(), respelled(member, holds_quantities(key)))).collect()
        }
        Value::Array(items) => items.iter().map(|item| respelled(item, is_quantity)).collect(),
        _ if is_quantity => {
            Quantity::from_json(value).map_or_else(|_| value.clone(), |amount| amount.to_string().into())
        }
        _ => value.clone(),
    }
}

fn walk(wanted: &Value, actuals: &[&Value], path: &str, missing: &mut Vec<String>) {
    if actuals.iter().any(|actual| has(actual, wanted)) {
        return;
    }
    let named = wanted.as_array().filter(|items| items.iter().all(|item| item["name"].is_string()));
    if let Some(items) = named {
        for item in items {
            let same_named =
                actuals.iter().flat_map(|actual| json::items(actual, &[])).filter(|one| one["name"] == item["name"]);
            let same_named = same_named.collect::<Vec<_>>();
            let path = format!("{path}[{}]", text::name(json::string(item, &["name"])));
            if same_named.is_empty() { missing.push(path) } else { walk(item, &same_named, &path, missing) }
        }
    } else if wanted.is_object() && actuals.iter().any(|actual| actual.is_object()) {
        for (key, member) in json::members(wanted, &[]) {
            let below: Vec<&Value> = actuals.iter().map(|actual| &actual[key.as_str()]).collect();
            walk(member, &below, &format!("{path}.{}", text::name(key)), missing);
        }
    } else {
        missing.push(path.to_owned());
    }
}

/// The fragment without the fields that podmend applies itself.
pub fn left_to_operator(fragment: &Value) -> Value {
    let strip = |holder: &mut Value| {
        for path in [&["securityContext"][..], &["resources", "requests"], &["resources", "limits"]] {
            json::remove(holder, path);
        }
    };
    let mut rest = respelled(fragment, false);
    strip(&mut rest);
    for list in ["initContainers", "containers"] {
        rest.get_mut(list).and_then(Value::as_array_mut).into_iter().flatten().for_each(strip);
    }
    rest
}

/// The paths, below `root`, of what no pod and no template has. If even one has it, a rollout is under way.
pub fn paths(left_to_operator: &Value, specs: &[Value], root: &str) -> Vec<String> {
    let specs: Vec<Value> = specs.iter().map(|spec| respelled(spec, false)).collect();
    let mut missing = Vec::new();
    walk(left_to_operator, &specs.iter().collect::<Vec<_>>(), root, &mut missing);
    missing
}

fn walk_removed(old: &Value, new: &Value, actuals: &[&Value], path: &str, kept: &mut Vec<String>) {
    let named = old.as_array().filter(|items| items.iter().all(|item| item["name"].is_string()));
    if let Some(items) = named {
        let is_container_list = path.ends_with(".containers") || path.ends_with(".initContainers");
        for item in items {
            let actuals: Vec<&Value> = actuals.iter().map(|actual| same_named_item(actual, item)).collect();
            let path = format!("{path}[{}]", text::name(json::string(item, &["name"])));
            // A container for which the fragment gave no image is the operator's own, and stays.
            let is_operators = is_container_list && item["image"].is_null();
            if same_named_item(new, item).is_null() && !is_operators {
                kept.extend(actuals.iter().all(|actual| has(actual, item)).then_some(path));
            } else {
                walk_removed(item, same_named_item(new, item), &actuals, &path, kept);
            }
        }
    } else if old.is_object() {
        for (key, member) in json::members(old, &[]).filter(|(key, _)| *key != "name") {
            let below: Vec<&Value> = actuals.iter().map(|actual| &actual[key.as_str()]).collect();
            walk_removed(member, &new[key.as_str()], &below, &format!("{path}.{}", text::name(key)), kept);
        }
    } else if let Some(items) = old.as_array() {
        let is_in = |list: &Value, item: &Value| json::items(list, &[]).iter().any(|one| has(one, item));
        if items.iter().any(|item| !is_in(new, item) && actuals.iter().all(|actual| is_in(actual, item))) {
            kept.push(path.to_owned());
        }
    } else if new.is_null() && !is_zero(old) && actuals.iter().all(|actual| *actual == old) {
        kept.push(path.to_owned());
    }
}

/// The item of a list that has the same name as `item`, or null.
fn same_named_item<'a>(list: &'a Value, item: &Value) -> &'a Value {
    json::items(list, &[]).iter().find(|one| one["name"] == item["name"]).unwrap_or(&Value::Null)
}

/// The paths of what an earlier version of a fragment had, the current one has not, and every pod and template still has.
pub fn removed_paths(earlier: &[Value], current: &Value, specs: &[Value], root: &str) -> Vec<String> {
    let current = respelled(current, false);
    let specs = specs.iter().map(|spec| respelled(spec, false)).collect::<Vec<_>>();
    let mut kept = Vec::new();
    for old in earlier {
        walk_removed(&respelled(old, false), &current, &specs.iter().collect::<Vec<_>>(), root, &mut kept);
    }
    kept.sort();
    kept.dedup();
    kept
}

#[cfg(test)]
mod tests {
    use super::*;

    fn ignored(fragment: &str, specs: &[&str]) -> Vec<String> {
        let read = |yaml: &str| serde_saphyr::from_str::<Value>(yaml).unwrap();
        paths(&left_to_operator(&read(fragment)), &specs.iter().map(|spec| read(spec)).collect::<Vec<_>>(), "spec")
    }

    #[test]
    fn what_reached_nothing_is_named_by_its_path() {
        let fragment = "{nodeSelector: {disk: ssd}, securityContext: {fsGroup: 1}, tolerations: [{key: db}],
            containers: [{name: db, env: [{name: A, value: '1.0'}, {name: B, value: b}]}, {name: sidekar, resources: {requests: {cpu: 1}}}]}";
        let spec = "{tolerations: [{key: other}], containers: [{name: db, env: [{name: A, value: '1'}, {name: B, value: b}]}]}";
        assert_eq!(
            ignored(fragment, &[spec]),
            ["spec.nodeSelector", "spec.tolerations", "spec.containers[db].env[A].value", "spec.containers[sidekar]"]
        );
    }

    #[test]
    fn a_respelled_or_defaulted_value_has_arrived() {
        let fragment = "{hostNetwork: false, volumes: [{name: v, emptyDir: {sizeLimit: 1024Mi}}], tolerations: [{key: db, effect: ''}]}";
        let spec =
            "{volumes: [{name: v, emptyDir: {sizeLimit: 1Gi}}], tolerations: [{key: x}, {key: db, operator: Equal}]}";
        assert!(ignored(fragment, &[spec]).is_empty());
    }

    #[test]
    fn what_was_removed_and_is_still_on_every_spec_is_named() {
        let read = |yaml: &str| serde_saphyr::from_str::<Value>(yaml).unwrap();
        let db = "name: db, env: [{name: A, value: a}], resources: {limits: {cpu: 1}}";
        let old = read(&format!(
            "{{nodeSelector: {{disk: ssd, zone: a}}, tolerations: [{{key: x}}], containers: [{{{db}}}, {{name: extra, image: e}}]}}"
        ));
        let new = read("{nodeSelector: {zone: b}}");
        assert_eq!(
            removed_paths(std::slice::from_ref(&old), &new, std::slice::from_ref(&old), "spec"),
            [
                "spec.containers[db].env[A]",
                "spec.containers[db].resources.limits.cpu",
                "spec.containers[extra]",
                "spec.nodeSelector.disk",
                "spec.tolerations"
            ]
        );
        let followed = read("{containers: [{name: db}]}");
        assert_eq!(removed_paths(std::slice::from_ref(&old), &new, &[old.clone(), followed], "spec"), [""; 0]);
    }

    #[test]
    fn one_pod_or_template_with_the_value_is_enough() {
        assert!(ignored("{priorityClassName: high}", &["{}", "{priorityClassName: high}"]).is_empty());
    }
}
