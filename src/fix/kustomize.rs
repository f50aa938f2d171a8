//! The changes as a kustomize Component, for manifests that the user does not own.

use anyhow::Result;
use serde_json::{Map, Value, json};

use crate::input::to_yaml;
use crate::pod::json as tree;
use crate::workload::{WorkloadKind, group};

/// What kustomize takes as the namespace of an object that has none, as before a kustomization has set it.
pub const NO_NAMESPACE: &str = "default";

/// The key by which Kubernetes merges the items of a pod's list.
fn merge_key(list: &str) -> Option<&'static str> {
    match list {
        "containers" | "initContainers" | "volumes" => Some("name"),
        "volumeMounts" => Some("mountPath"),
        _ => None,
    }
}

fn list_patch(old: &[Value], new: &[Value], key: &str) -> Value {
    let find = |list: &'_ [Value], item: &Value| list.iter().position(|other| other[key] == item[key]);
    // kustomize moves the items of a patch to the front, so each one is named to keep their order.
    let kept = new.iter().map(|item| {
        let mut patch = json!({key: item[key]});
        let earlier = find(old, item).map_or(&Value::Null, |index| &old[index]);
        patch.as_object_mut().into_iter().for_each(|patch| patch.extend(strategic(earlier, item)));
        patch
    });
    let removed = old.iter().filter(|item| find(new, item).is_none());
    kept.chain(removed.map(|item| json!({key: item[key], "$patch": "delete"}))).collect()
}

/// The strategic merge patch between two maps.
fn strategic(old: &Value, new: &Value) -> Map<String, Value> {
    let removed = tree::members(old, &[]).filter(|(name, _)| new.get(name).is_none());
    let mut patch = Map::new();
    for (name, _) in tree::members(new, &[]).chain(removed).filter(|(name, _)| old[name] != new[name]) {
        let change = match merge_key(name) {
            Some(key) => list_patch(tree::items(old, &[name]), tree::items(new, &[name]), key),
            None if old[name].is_object() && new[name].is_object() => strategic(&old[name], &new[name]).into(),
            None => new[name].clone(),
        };
        patch.insert(name.clone(), change);
    }
    patch
}

/// The lists in which Kubernetes allows one merge key twice, and those keys.
const LISTS_WITH_REPEATS: [(&str, &str); 5] = [
    ("env", "name"),
    ("hostAliases", "ip"),
    ("imagePullSecrets", "name"),
    ("ports", "containerPort"),
    ("topologySpreadConstraints", "topologyKey"),
];

/// Whether a list has one merge key twice, so that a strategic merge would drop an item.
fn has_duplicates(value: &Value) -> bool {
    let repeats = |(list, key): (&str, &str)| {
        let items = tree::items(value, &[list]);
        items.iter().enumerate().any(|(index, item)| items[..index].iter().any(|earlier| earlier[key] == item[key]))
    };
    let mut children = tree::members(value, &[]).map(|(_, member)| member).chain(tree::items(value, &[]));
    LISTS_WITH_REPEATS.into_iter().any(repeats) || children.any(has_duplicates)
}

/// The entry of `patches` that turns one object into the other, in any of these namespaces.
pub fn patch(old: &Value, new: &Value, namespaces: &[&str]) -> Result<Value> {
    let [api_version, kind, name] =
        [&["apiVersion"][..], &["kind"], &["metadata", "name"]].map(|path| tree::string(old, path));
    // kustomize knows how to merge the lists of built-in kinds alone.
    let patch = match WorkloadKind::find(api_version, kind) {
        Some(_) if !has_duplicates(old) => {
            let mut patch = json!({"apiVersion": api_version, "kind": kind, "metadata": {"name": name}});
            for (key, change) in strategic(old, new) {
                match patch.get_mut(&key) {
                    Some(metadata) => json_patch::merge(metadata, &change),
                    None => patch[key] = change,
                }
            }
            patch
        }
        _ => json!(json_patch::diff(old, new)),
    };
    // Each of these is a regular expression.
    let group = Some(group(api_version)).filter(|group| !group.is_empty());
    let mut namespaces = namespaces.to_vec();
    namespaces.dedup();
    let mut target =
        json!({"group": group, "kind": kind, "name": name.replace('.', "\\."), "namespace": namespaces.join("|")});
    tree::strip_nulls(&mut target);
    Ok(json!({"target": target, "patch": to_yaml(&patch)?}))
}

pub fn component(patches: Vec<Value>) -> Result<String> {
    let mut component = json!({"apiVersion": "kustomize.config.k8s.io/v1alpha1", "kind": "Component"});
    component["patches"] = patches.into();
    Ok(to_yaml(&component)?)
}
