//! The JSON Patch between two views of one pod. It can touch only what the view holds.

use std::collections::BTreeMap;

use json_patch::jsonptr::Token;
use serde::Serialize;
use serde_json::{Value, json};

use crate::pod::{Container, List, Mount, Pod, Volume, json};

/// A JSON Patch as text, or no text if it has no operation.
///
/// It is written straight from the pod, since a `json_patch::Patch` needs a copy of every value.
#[derive(Debug, Default, PartialEq, Eq)]
pub struct Patch(Vec<u8>);

/// A patch cannot be applied to an object.
#[derive(Debug, thiserror::Error)]
pub enum Error {
    #[error("the patch cannot be read: {0}")]
    Read(serde_json::Error),
    #[error(transparent)]
    Apply(#[from] json_patch::PatchError),
}

impl Patch {
    /// The patch between two whole objects.
    pub fn between(old: &Value, new: &Value) -> Self {
        let operations = json_patch::diff(old, new);
        let mut text = Vec::new();
        if !operations.is_empty() {
            append(&mut text, &operations);
        }
        Self(text)
    }

    pub fn is_empty(&self) -> bool {
        self.0.is_empty()
    }

    pub fn as_bytes(&self) -> &[u8] {
        &self.0
    }

    /// Changes an object as the API server would.
    pub fn apply(&self, object: &mut Value) -> Result<(), Error> {
        if !self.is_empty() {
            let operations: json_patch::Patch = serde_json::from_slice(&self.0).map_err(Error::Read)?;
            json_patch::patch(object, &operations)?;
        }
        Ok(())
    }
}

struct Writer {
    path: String,
    text: Vec<u8>,
}

fn append(text: &mut Vec<u8>, value: &(impl Serialize + ?Sized)) {
    serde_json::to_writer(text, value).expect("strings and JSON values can be written to memory");
}

impl Writer {
    fn descend(&mut self, token: &str) {
        self.path.push('/');
        self.path.push_str(Token::from(token).encoded());
    }

    fn below(&mut self, token: &str, write: impl FnOnce(&mut Self)) {
        let parent = self.path.len();
        self.descend(token);
        write(self);
        self.path.truncate(parent);
    }

    /// Starts an operation on the current path.
    fn open(&mut self, start: &str) {
        self.text.push(if self.text.is_empty() { b'[' } else { b',' });
        self.text.extend_from_slice(start.as_bytes());
        append(&mut self.text, &self.path);
    }

    /// `add` also replaces an object's member, so it serves for both.
    fn add(&mut self, value: &impl Serialize) {
        self.open(r#"{"op":"add","path":"#);
        self.text.extend_from_slice(br#","value":"#);
        append(&mut self.text, value);
        self.text.push(b'}');
    }

    fn remove(&mut self) {
        self.open(r#"{"op":"remove","path":"#);
        self.text.push(b'}');
    }

    fn finish(mut self) -> Patch {
        if !self.text.is_empty() {
            self.text.push(b']');
        }
        Patch(self.text)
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
            _ => writer.add(new),
        });
    }

    fn map(&mut self, token: &str, old: &BTreeMap<String, String>, new: &BTreeMap<String, String>) {
        if old == new {
            return;
        }
        self.below(token, |writer| {
            if old.is_empty() {
                return writer.add(new);
            }
            for (key, value) in new.iter().filter(|(key, value)| old.get(*key) != Some(value)) {
                writer.below(key, |writer| writer.add(value));
            }
            for key in old.keys().filter(|key| !new.contains_key(*key)) {
                writer.below(key, Self::remove);
            }
        });
    }

    /// Removes the items at some old positions, and then inserts items at their new ones.
    fn splice(&mut self, old_length: usize, removed: Vec<usize>, added: Vec<(usize, Value)>) {
        if old_length == 0 && !added.is_empty() {
            return self.add(&added.into_iter().map(|(_, item)| item).collect::<Value>());
        }
        for index in removed.into_iter().rev() {
            self.below(&index.to_string(), Self::remove);
        }
        for (index, item) in added {
            self.below(&index.to_string(), |writer| writer.add(&item));
        }
    }

    /// For a list whose items are added and removed, and never changed. `manifest` is needed only for podmend's own.
    fn items<T: PartialEq>(&mut self, token: &str, old: &[T], new: &[T], manifest: fn(&T) -> Value) {
        if old == new {
            return;
        }
        let removed = (0..old.len()).filter(|&index| !new.contains(&old[index])).collect();
        let added = new.iter().enumerate().filter(|(_, item)| !old.contains(item));
        let added = added.map(|(index, item)| (index, manifest(item))).collect();
        self.below(token, |writer| writer.splice(old.len(), removed, added));
    }

    fn container(&mut self, before: &Container, after: &Container) {
        self.value("securityContext", &before.security_context, &after.security_context);
        self.value("resources", &before.resources, &after.resources);
        self.items("volumeMounts", &before.volume_mounts, &after.volume_mounts, mount_manifest);
        if after.copied_path().is_some() {
            self.value("image", &json!(before.image), &json!(after.image));
            self.value("imagePullPolicy", &json!(before.image_pull_policy), &json!(after.image_pull_policy));
            self.value("command", &before.command, &after.command);
        }
    }

    fn containers(&mut self, list: List, old: &Pod, new: &Pod) {
        let mut wanted = new.list(list).iter().filter(|container| !container.is_removed).enumerate().peekable();
        let mut removed = Vec::new();
        let mut added = Vec::new();
        let is_copier = |container: &Container| container.copied_path().is_some();
        for (index, before) in old.list(list).iter().enumerate() {
            while let Some(copier) = wanted.next_if(|(_, after)| after.name != before.name && is_copier(after)) {
                added.push(copier);
            }
            match wanted.next_if(|(_, after)| after.name == before.name) {
                Some((_, after)) => self.below(&index.to_string(), |writer| writer.container(before, after)),
                None => removed.push(index),
            }
        }
        added.extend(wanted.filter(|(_, after)| is_copier(after)));
        let added = added.into_iter().map(|(index, copier)| (index, copier_manifest(copier))).collect();
        self.splice(old.list(list).len(), removed, added);
    }
}

fn volume_manifest(volume: &Volume) -> Value {
    json!({"name": volume.name, "emptyDir": volume.empty_dir})
}

fn mount_manifest(mount: &Mount) -> Value {
    json!({"name": mount.name, "mountPath": mount.mount_path})
}

/// It has the fields that the API server would default, so that a template can be restored exactly.
fn copier_manifest(copier: &Container) -> Value {
    let mut manifest = json!({
        "name": copier.name,
        "image": copier.image,
        "imagePullPolicy": copier.image_pull_policy,
        "command": copier.command,
        "securityContext": copier.security_context,
        "resources": copier.resources,
        "volumeMounts": copier.volume_mounts.iter().take(1).map(mount_manifest).collect::<Value>(),
        "terminationMessagePath": "/dev/termination-log",
        "terminationMessagePolicy": "FallbackToLogsOnError",
    });
    json::strip_nulls(&mut manifest);
    manifest
}

/// The patch that makes `old` into `new`, for a pod or a template that is at `root` of its object.
///
/// `has_metadata` says whether that has a `metadata` to add to, which a template may lack.
pub fn patch(old: &Pod, new: &Pod, root: &[String], has_metadata: bool) -> Patch {
    let mut writer = Writer { path: String::with_capacity(128), text: Vec::with_capacity(4096) };
    root.iter().for_each(|token| writer.descend(token));
    writer.below("spec", |writer| {
        writer.value("securityContext", &old.spec.security_context, &new.spec.security_context);
        writer.value("resources", &old.spec.resources, &new.spec.resources);
        writer.value("hostUsers", &old.spec.host_users.into(), &new.spec.host_users.into());
        writer.items("volumes", &old.spec.volumes, &new.spec.volumes, volume_manifest);
        for list in List::ALL {
            writer.below(list.key(), |writer| writer.containers(list, old, new));
        }
    });
    writer.below("metadata", |writer| {
        let old = &old.metadata;
        let new = &new.metadata;
        if !has_metadata && (old.labels != new.labels || old.annotations != new.annotations) {
            writer.add(&Value::Object(serde_json::Map::new()));
        }
        writer.map("labels", &old.labels, &new.labels);
        writer.map("annotations", &old.annotations, &new.annotations);
    });
    writer.finish()
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::pod::from_yaml;

    #[test]
    fn paths_are_escaped_and_a_removal_comes_after_the_edits_beside_it() {
        let old = from_yaml(
            "{metadata: {labels: {a: b}}, spec: {initContainers: [{name: x}, {name: z}], containers: [{name: c}]}}",
        );
        let new = from_yaml(
            r#"{metadata: {labels: {a: b, 'c/~"': "d\n"}},
                spec: {initContainers: [{name: z, securityContext: {runAsUser: 1}}], containers: [{name: c}]}}"#,
        );
        assert_eq!(
            serde_json::from_slice::<Value>(patch(&old, &new, &["template".to_owned()], true).as_bytes()).unwrap(),
            serde_json::json!([
                {"op": "add", "path": "/template/spec/initContainers/1/securityContext", "value": {"runAsUser": 1}},
                {"op": "remove", "path": "/template/spec/initContainers/0"},
                {"op": "add", "path": "/template/metadata/labels/c~1~0\"", "value": "d\n"},
            ])
        );
        assert!(patch(&old, &old, &[], true).is_empty());
    }
}
