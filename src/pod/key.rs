//! A path that is known to name a row of the table of fields.

use std::fmt;
use std::hash::{Hash, Hasher};
use std::ops::Deref;

use serde_json::{Value, json};

use super::fields::{self, Definition, Os, Scope, Section, Type};
use super::{Path, Place, Pod, Quantity};

/// A baseline's key for the volumes, mounts and init containers that podmend adds.
pub const WRITABLE_PATHS: &str = "writablePaths";

/// A field that podmend can set, such as `securityContext.runAsUser` or `resources.requests.cpu`.
#[derive(Debug, Clone, PartialEq, Eq)]
pub struct Key {
    field: &'static Definition,
    /// The row's path, followed by the name of an entry or a part if the row has those.
    path: Path,
}

impl Key {
    /// The key of a row.
    pub fn of(field: &'static Definition) -> Self {
        Self { field, path: Path::new(field.segments()) }
    }

    /// The key of one entry of a map, such as a label, or of one part of an object, such as a profile's type.
    pub fn named(field: &'static Definition, name: &str) -> Self {
        let mut segments: Vec<&str> = field.segments().collect();
        segments.push(name);
        Self { field, path: Path::new(segments) }
    }

    /// The key at a path, unless no row of the table has that path.
    pub fn find(path: &Path) -> Option<Self> {
        let is_row = |field: &&Definition| {
            let mut given = path.segments().iter();
            field.segments().all(|segment| given.next().is_some_and(|given| given == segment))
                && match given.len() {
                    0 => !field.section.is_map(),
                    1 => field.section.is_map() || field.value.has_parts(),
                    _ => false,
                }
        };
        fields::ALL.iter().copied().find(is_row).map(|field| Self { field, path: path.clone() })
    }

    /// Reads what `Display` wrote from the start of `text`, and returns it with the rest.
    pub fn take(text: &str) -> Option<(Self, &str)> {
        let (path, rest) = Path::take(text)?;
        Some((Self::find(&path)?, rest))
    }

    /// Its row of the table.
    pub fn field(&self) -> &'static Definition {
        self.field
    }

    pub fn is(&self, field: &Definition) -> bool {
        self.field == field
    }

    /// The name of the entry or the part, if the key has one.
    pub fn name(&self) -> Option<&str> {
        self.segments().get(self.field.section.path().len() + self.field.path.len()).map(String::as_str)
    }

    /// Orders the lines of a record about one pod or container: by the table of fields, and within a map by name.
    /// Volumes and mounts come last, and keep their order, as do the parts of one object.
    pub fn order_in_record(&self) -> (bool, Option<usize>, Option<&str>) {
        let is_item = self.field.value == Type::Item;
        let position = fields::ALL.iter().position(|field| self.is(field));
        let name = if self.field.section.is_map() && !is_item { self.name() } else { None };
        (is_item, position, name)
    }

    pub fn is_in_security_context(&self) -> bool {
        self.field.section == Section::SecurityContext
    }

    /// `requests` or `limits`, and the resource's name.
    pub fn resource(&self) -> Option<(&str, &str)> {
        let is_amount = matches!(self.field.section, Section::Requests | Section::Limits);
        is_amount.then(|| (self.segments()[1].as_str(), self.name().unwrap_or_default()))
    }

    /// The resource's name, if this is a request.
    pub fn request(&self) -> Option<&str> {
        self.is(&fields::REQUESTS).then(|| self.name()).flatten()
    }

    /// `labels` or `annotations`, and the entry's name.
    pub fn metadata(&self) -> Option<(&str, &str)> {
        let is_entry = matches!(self.field.section, Section::Labels | Section::Annotations);
        is_entry.then(|| (self.segments()[1].as_str(), self.name().unwrap_or_default()))
    }

    /// Whether a container takes this field from its pod when it has none of its own.
    pub fn is_inherited(&self) -> bool {
        self.field.scope == Scope::Inherited
    }

    /// Whether a value for it can stop a container whatever user its image has.
    pub fn can_stop_any_container(&self) -> bool {
        let risky =
            [&super::fields::RUN_AS_USER, &super::fields::RUN_AS_GROUP, &super::fields::READ_ONLY_ROOT_FILESYSTEM];
        risky.into_iter().any(|field| self.is(field))
    }

    /// The minor version of Kubernetes from which an API server keeps this field without a feature gate.
    pub fn since(&self, on_pod: bool) -> u32 {
        if on_pod { self.field.since.max(self.field.on_pod_since) } else { self.field.since }
    }

    /// The path that covers this field in `skipFields`.
    pub fn skip_path(&self) -> String {
        match self.field.section {
            Section::SecurityContext => self.segments()[..2].join("."),
            section if section.is_list() => WRITABLE_PATHS.to_owned(),
            _ => self.to_string(),
        }
    }

    /// The key that findings name. For a profile that is its type, which is what the record names too.
    #[must_use]
    pub fn as_reported(&self) -> Self {
        if self.field.value == Type::Profile { Self::named(self.field, "type") } else { self.clone() }
    }

    /// Whether a pod's value of this field means the same as a wanted one.
    pub fn same(&self, current: &Value, wanted: &Value) -> bool {
        let is_same_amount = || Quantity::from_json(current).is_ok_and(|a| Quantity::from_json(wanted) == Ok(a));
        // Some clusters have a policy that gives every emptyDir a sizeLimit.
        let is_any_empty_dir = || current["emptyDir"].is_object() && *wanted == json!({"emptyDir": {}});
        current == wanted
            || self.field.value == Type::Quantity && is_same_amount()
            || self.is(&fields::VOLUMES) && is_any_empty_dir()
    }

    /// Says why the API server would refuse a value of the right type in any pod.
    pub fn validate(&self, value: &Value) -> Result<(), String> {
        (self.field.validate)(self, value)
    }

    /// Why a valid value would get this pod refused, or keep it from starting.
    pub fn conflict(&self, pod: &Pod, place: Place, value: &Value) -> Option<&'static str> {
        match self.field.os {
            Os::Linux if pod.os_is("windows") => Some("a Windows pod cannot have it"),
            Os::Windows if pod.os_is("linux") => Some("a Linux pod cannot have it"),
            _ => {
                let possible = self.field.conflicts.iter().filter(|conflict| (conflict.with)(value));
                let mut found = possible.filter(|conflict| conflict.when.holds(pod, place, self, value));
                found.next().map(|conflict| conflict.reason)
            }
        }
    }
}

impl Deref for Key {
    type Target = Path;

    fn deref(&self) -> &Path {
        &self.path
    }
}

impl Hash for Key {
    fn hash<H: Hasher>(&self, state: &mut H) {
        self.as_str().hash(state);
    }
}

impl fmt::Display for Key {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        self.path.fmt(f)
    }
}
