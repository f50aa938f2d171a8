//! A view of a pod, with field paths and quantities.

mod downward;
mod field;
pub mod fields;
pub mod json;
mod key;
pub mod names;
mod path;
mod quantity;
mod read;
pub mod resources;
mod spec;
pub mod text;
pub mod writable;

use std::borrow::Cow;
use std::collections::BTreeMap;

use serde::Deserialize;
use serde_json::Value;

pub use downward::FileMode;
pub use field::{Field, FieldPath, List, Place};
use fields::{Definition, Section};
pub use key::{Key, WRITABLE_PATHS};
pub use path::Path;
pub use quantity::Quantity;
pub use read::BadField;
pub use spec::{Container, Metadata, Mount, Owner, Spec, Volume, nullable};

/// The most containers that podmend looks at in one pod.
pub const MAX_CONTAINERS: usize = 1000;

/// The API server's limit on all of an object's annotations, keys included, less 4 KiB for later plugins and webhooks.
pub const ANNOTATION_ROOM: usize = (256 - 4) << 10;

/// The user that the kubelet refuses under `runAsNonRoot` on Windows.
pub const WINDOWS_ROOT: &str = "ContainerAdministrator";

/// A pod, or the pod that a template would give.
#[derive(Debug, Clone, Default, PartialEq, Deserialize)]
#[serde(default)]
pub struct Pod {
    #[serde(deserialize_with = "nullable")]
    pub metadata: Metadata,
    #[serde(deserialize_with = "nullable")]
    pub spec: Spec,
}

fn set_below(root: &mut Value, key: &Key, value: Option<Value>) {
    match value {
        Some(value) => json::set(root, &key.segments()[1..], value),
        None => json::remove(root, &key.segments()[1..]),
    }
    if json::is_empty(root) {
        *root = Value::Null;
    }
}

fn set_entry(entries: &mut BTreeMap<String, String>, key: &Key, value: Option<Value>) {
    let name = key.name().unwrap_or_default();
    match value {
        Some(Value::String(text)) => entries.insert(name.to_owned(), text),
        _ => entries.remove(name),
    };
}

impl Pod {
    /// Whether it has the placeholder for an init container that podmend removed, of which only the name is known.
    pub fn has_removed_container(&self) -> bool {
        self.containers().any(|(_, container)| container.is_removed)
    }

    /// One of the lists of containers.
    pub fn list(&self, list: List) -> &[Container] {
        match list {
            List::Init => &self.spec.init_containers,
            List::Regular => &self.spec.containers,
            List::Ephemeral => &self.spec.ephemeral_containers,
        }
    }

    /// One of the lists of containers, to change.
    pub fn list_mut(&mut self, list: List) -> &mut Vec<Container> {
        match list {
            List::Init => &mut self.spec.init_containers,
            List::Regular => &mut self.spec.containers,
            List::Ephemeral => &mut self.spec.ephemeral_containers,
        }
    }

    /// Every container of every kind.
    pub fn containers(&self) -> impl Iterator<Item = (Place, &Container)> {
        List::ALL.into_iter().flat_map(|list| {
            let containers = self.list(list).iter().enumerate();
            containers.map(move |(index, container)| (Place::Container(list, index), container))
        })
    }

    /// The place of each container, and then the pod's.
    pub fn places(&self) -> impl Iterator<Item = Place> {
        self.containers().map(|(place, _)| place).chain([Place::Pod])
    }

    /// The container at a place.
    pub fn container(&self, place: Place) -> Option<&Container> {
        match place {
            Place::Pod => None,
            Place::Container(list, index) => self.list(list).get(index),
        }
    }

    /// The place of the container with that name.
    pub fn find(&self, name: &str) -> Option<Place> {
        self.containers().find(|(_, container)| container.name == name).map(|(place, _)| place)
    }

    /// Where a field is, if its container exists.
    pub fn place_of(&self, field: &Field) -> Option<Place> {
        let Some((list, name)) = &field.container else {
            return Some(Place::Pod);
        };
        let index = self.list(*list).iter().position(|container| container.name == *name)?;
        Some(Place::Container(*list, index))
    }

    /// The list and the name of the container at a place.
    pub fn container_id(&self, place: Place) -> Option<(List, String)> {
        match place {
            Place::Pod => None,
            Place::Container(list, index) => Some((list, self.list(list)[index].name.clone())),
        }
    }

    /// The field with that key at a place.
    pub fn field(&self, place: Place, key: &Key) -> Field {
        Field { container: self.container_id(place), key: key.clone() }
    }

    /// The path of any field at a place, for a finding.
    pub fn path(&self, place: Place, below: Path) -> FieldPath {
        FieldPath { container: self.container_id(place), below }
    }

    /// The `securityContext` at a place.
    pub fn security_context(&self, place: Place) -> &Value {
        self.container(place).map_or(&self.spec.security_context, |c| &c.security_context)
    }

    /// The `resources` at a place.
    pub fn resources(&self, place: Place) -> &Value {
        self.container(place).map_or(&self.spec.resources, |c| &c.resources)
    }

    /// A securityContext field that is set at this very place.
    pub fn own(&self, place: Place, field: &Definition) -> Option<&Value> {
        json::get(self.security_context(place), field.path)
    }

    /// The items of a securityContext list that is set at this very place.
    pub fn own_items(&self, place: Place, field: &Definition) -> &[Value] {
        json::items(self.security_context(place), field.path)
    }

    /// A securityContext field that is set at this place or inherited from the pod.
    pub fn effective(&self, place: Place, field: &Definition) -> Option<&Value> {
        self.own(place, field).or_else(|| self.own(Place::Pod, field))
    }

    /// The value of a flag that is set at this place or inherited from the pod.
    pub fn flag(&self, place: Place, field: &Definition) -> Option<bool> {
        if *field == fields::HOST_USERS { self.spec.host_users } else { self.effective(place, field)?.as_bool() }
    }

    /// The UID that the spec gives a container.
    pub fn uid(&self, place: Place) -> Option<i64> {
        self.effective(place, &fields::RUN_AS_USER)?.as_i64()
    }

    /// Whether the kubelet will refuse to start a container as root.
    pub fn runs_as_non_root(&self, place: Place) -> bool {
        self.flag(place, &fields::RUN_AS_NON_ROOT) == Some(true)
    }

    /// Whether the user that the spec gives a container is root, if it gives one. On Windows the user is a name.
    fn user_is_root(&self, place: Place) -> Option<bool> {
        let name = self.is_windows().then(|| self.effective(place, &fields::RUN_AS_USER_NAME)).flatten();
        match name.and_then(Value::as_str) {
            Some(name) => Some(name.eq_ignore_ascii_case(WINDOWS_ROOT)),
            None => self.uid(place).map(|uid| uid == 0),
        }
    }

    /// The field that gives a container its user.
    pub fn user_field(&self) -> &'static Definition {
        if self.is_windows() { &fields::RUN_AS_USER_NAME } else { &fields::RUN_AS_USER }
    }

    /// Whether the spec gives a container a user.
    pub fn declares_user(&self, place: Place) -> bool {
        self.user_is_root(place).is_some()
    }

    /// Whether the spec itself says that a container is root.
    pub fn declares_root(&self, place: Place) -> bool {
        self.user_is_root(place) == Some(true)
    }

    /// Whether the spec itself says that a container is not root.
    pub fn declares_non_root(&self, place: Place) -> bool {
        self.user_is_root(place).map_or_else(|| self.runs_as_non_root(place), |is_root| !is_root)
    }

    /// The value that is set at this very place.
    pub fn get(&self, place: Place, key: &Key) -> Option<Cow<'_, Value>> {
        let entry = |entries: &BTreeMap<String, String>| Some(Cow::Owned(entries.get(key.name()?)?.as_str().into()));
        let below = |root| json::get(root, &key.segments()[1..]).map(Cow::Borrowed);
        match key.field().section {
            Section::SecurityContext => below(self.security_context(place)),
            Section::Requests | Section::Limits => below(self.resources(place)),
            Section::Labels => entry(&self.metadata.labels),
            Section::Annotations => entry(&self.metadata.annotations),
            Section::Spec => self.spec.host_users.map(|flag| Cow::Owned(flag.into())),
            Section::Volumes => self.added_volume(key.name()?).map(Cow::Owned),
            Section::VolumeMounts => self.container(place)?.added_mount(key.name()?).map(Cow::Owned),
            Section::InitContainers => self.added_init_container(key.name()?).map(Cow::Owned),
            Section::Container => None,
        }
    }

    /// The `securityContext` and the `resources` at a place, to change.
    fn settings_mut(&mut self, place: Place) -> (&mut Value, &mut Value) {
        match place {
            Place::Pod => (&mut self.spec.security_context, &mut self.spec.resources),
            Place::Container(list, index) => {
                let container = &mut self.list_mut(list)[index];
                (&mut container.security_context, &mut container.resources)
            }
        }
    }

    /// Sets a value, or with `None` removes it.
    pub fn set(&mut self, place: Place, key: &Key, value: Option<Value>) {
        let name = || key.name().unwrap_or_default();
        match key.field().section {
            Section::SecurityContext => set_below(self.settings_mut(place).0, key, value),
            Section::Requests | Section::Limits => set_below(self.settings_mut(place).1, key, value),
            Section::Labels => set_entry(&mut self.metadata.labels, key, value),
            Section::Annotations => set_entry(&mut self.metadata.annotations, key, value),
            Section::Spec => self.spec.host_users = value.as_ref().and_then(Value::as_bool),
            Section::Volumes => self.set_added_volume(name(), value),
            Section::VolumeMounts => {
                if let Place::Container(list, index) = place {
                    self.list_mut(list)[index].set_added_mount(name(), value);
                }
            }
            Section::InitContainers => self.set_added_init_container(name(), value),
            Section::Container => {}
        }
    }

    /// Puts back the empty maps on the way to a field that `original` has, which go when the field is removed.
    pub fn restore_empty_parents(&mut self, place: Place, key: &Key, original: &Self) {
        let Some(there) = original.place_of(&self.field(place, key)) else { return };
        let (security_context, resources) = self.settings_mut(place);
        let (root, written) = match key.field().section {
            Section::SecurityContext => (security_context, original.security_context(there)),
            Section::Requests | Section::Limits => (resources, original.resources(there)),
            _ => return,
        };
        let path = &key.segments()[1..];
        for parent in (0..path.len()).map(|length| &path[..length]) {
            if json::get(written, parent).is_some_and(json::is_empty) && json::get(root, parent).is_none() {
                json::set(root, parent, Value::Object(serde_json::Map::new()));
            }
        }
    }

    /// An annotation's value.
    pub fn annotation(&self, name: &str) -> Option<&str> {
        self.metadata.annotations.get(name).map(String::as_str)
    }

    /// The bytes that podmend may add to the annotations, were those in `without` gone.
    pub fn annotation_room(&self, without: &[&str]) -> usize {
        let others = self.metadata.annotations.iter().filter(|(name, _)| !without.contains(&name.as_str()));
        ANNOTATION_ROOM.saturating_sub(others.map(|(name, value)| name.len() + value.len()).sum())
    }

    /// The controller that made the pod, or else its first owner.
    pub fn owner(&self) -> Option<&Owner> {
        let owners = &self.metadata.owner_references;
        owners.iter().find(|owner| owner.controller).or(owners.first())
    }

    /// Whether `spec.os.name` is this.
    pub fn os_is(&self, name: &str) -> bool {
        self.spec.os.as_ref().is_some_and(|os| os.name == name)
    }

    /// Whether the pod will run on Windows. The API server and the standards go by `spec.os` alone.
    pub fn is_windows(&self) -> bool {
        self.os_is("windows") || self.spec.node_selector.get("kubernetes.io/os").is_some_and(|os| os == "windows")
    }

    /// Whether the pod asks to be left out of findings, resizes and rollouts.
    pub fn is_ignored(&self) -> bool {
        self.annotation(names::IGNORE) == Some("true")
    }

    /// Whether the pod asks to be left alone, or only mirrors a static pod.
    pub fn is_exempt(&self, allow_skip_annotation: bool) -> bool {
        allow_skip_annotation && self.annotation(names::SKIP) == Some("true")
            || self.annotation(names::MIRROR).is_some()
    }
}

/// A pod from YAML, for tests.
#[cfg(test)]
pub fn from_yaml(yaml: &str) -> Pod {
    Pod::from_manifest(&serde_saphyr::from_str(yaml).unwrap()).unwrap()
}
