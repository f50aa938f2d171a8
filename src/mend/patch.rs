//! The JSON Patch between two views of one pod. It can touch only what the view holds.

use std::collections::BTreeMap;

use json_patch::jsonptr::PointerBuf;
use json_patch::{AddOperation, Patch, PatchOperation, RemoveOperation};
use serde_json::Value;

use crate::pod::{List, Pod, json};

struct Writer {
    path: PointerBuf,
    operations: Vec<PatchOperation>,
}

impl Writer {
    fn below(&mut self, token: &str, write: impl FnOnce(&mut Self)) {
        self.path.push_back(token);
        write(self);
        self.path.pop_back();
    }

    /// `add` also replaces an object's member, so it serves for both.
    fn add(&mut self, value: Value) {
        self.operations.push(PatchOperation::Add(AddOperation { path: self.path.clone(), value }));
    }

    fn remove(&mut self) {
        self.operations.push(PatchOperation::Remove(RemoveOperation { path: self.path.clone() }));
    }

    /// Adds at the highest parent that is absent or empty: an `add` below an absent one is an error,
    /// and each operation costs the API server time.
    fn value(&mut self, token: &str, old: &Value, new: &Value) {
        if old == new || json::is_empty(old) && json::is_empty(new) {
            return;
        }
        self.below(token, |writer| match (old, new) {
            (_, Value::Null) => writer.remove(),
            (Value::Object(before), Value::Object(after)) if !before.is_empty() => {
                for (key, member) in after {
                    writer.value(key, before.get(key).unwrap_or(&Value::Null), member);
                }
                for (key, member) in before.iter().filter(|(key, _)| !after.contains_key(*key)) {
                    writer.value(key, member, &Value::Null);
                }
            }
            _ => writer.add(new.clone()),
        });
    }

    fn map(&mut self, token: &str, old: &BTreeMap<String, String>, new: &BTreeMap<String, String>) {
        if old == new {
            return;
        }
        self.below(token, |writer| {
            if old.is_empty() {
                return writer.add(new.iter().map(|(key, value)| (key.as_str(), value.as_str())).collect());
            }
            for (key, value) in new.iter().filter(|(key, value)| old.get(*key) != Some(value)) {
                writer.below(key, |writer| writer.add(value.as_str().into()));
            }
            for key in old.keys().filter(|key| !new.contains_key(*key)) {
                writer.below(key, Self::remove);
            }
        });
    }

    fn containers(&mut self, list: List, old: &Pod, new: &Pod) {
        let mut kept = new.list(list).iter().filter(|container| !container.lost).peekable();
        let mut removed = Vec::new();
        for (index, before) in old.list(list).iter().enumerate() {
            let Some(after) = kept.next_if(|after| after.name == before.name) else {
                removed.push(index);
                continue;
            };
            self.below(&index.to_string(), |writer| {
                writer.value("securityContext", &before.security_context, &after.security_context);
                writer.value("resources", &before.resources, &after.resources);
            });
        }
        for index in removed.into_iter().rev() {
            self.below(&index.to_string(), Self::remove);
        }
    }
}

/// The patch that makes `old` into `new`, for a pod or a template that is at `root` of its object.
///
/// `has_metadata` says whether that has a `metadata` to add to, which a template may lack.
pub fn patch(old: &Pod, new: &Pod, root: &[&str], has_metadata: bool) -> Patch {
    let mut writer = Writer { path: PointerBuf::from_tokens(root.iter().copied()), operations: Vec::with_capacity(16) };
    writer.below("spec", |writer| {
        writer.value("securityContext", &old.spec.security_context, &new.spec.security_context);
        writer.value("resources", &old.spec.resources, &new.spec.resources);
        for list in List::ALL {
            writer.below(list.key(), |writer| writer.containers(list, old, new));
        }
    });
    writer.below("metadata", |writer| {
        let (old, new) = (&old.metadata, &new.metadata);
        if !has_metadata && (old.labels != new.labels || old.annotations != new.annotations) {
            writer.add(Value::Object(serde_json::Map::new()));
        }
        writer.map("labels", &old.labels, &new.labels);
        writer.map("annotations", &old.annotations, &new.annotations);
    });
    Patch(writer.operations)
}
