//! Paths of the fields that podmend sets.

use std::fmt;
use std::sync::Arc;

use serde_json::Value;

use super::Quantity;
use crate::pod::text;

/// One of a pod's three lists of containers.
#[derive(Debug, Clone, Copy, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub enum List {
    /// `initContainers`, native sidecars included.
    Init,
    /// `containers`.
    Regular,
    /// `ephemeralContainers`.
    Ephemeral,
}

impl List {
    /// Every list, in the order that their containers start.
    pub const ALL: [Self; 3] = [Self::Init, Self::Regular, Self::Ephemeral];

    /// The list's key in a pod's spec.
    pub fn key(self) -> &'static str {
        match self {
            Self::Init => "initContainers",
            Self::Regular => "containers",
            Self::Ephemeral => "ephemeralContainers",
        }
    }
}

/// The pod itself, or one of its containers, by position. The pod sorts first, and containers as they start.
#[derive(Debug, Clone, Copy, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub enum Place {
    /// The pod.
    Pod,
    /// A container.
    Container(List, usize),
}

/// A path within a pod or a container, such as `resources.requests.cpu`.
#[derive(Debug, Clone, Default, PartialEq, Eq, Hash)]
pub struct Key(Arc<Path>);

#[derive(Debug, Default, PartialEq, Eq, Hash)]
struct Path {
    /// As the record spells it. A baseline's keys are made once, and are written for every container of every pod.
    text: String,
    segments: Vec<String>,
}

impl Key {
    /// The key with these segments.
    pub fn new(segments: &[&str]) -> Self {
        Self::from_segments(segments.iter().map(|&segment| segment.to_owned()).collect())
    }

    fn from_segments(segments: Vec<String>) -> Self {
        // Only the last segment can come from outside podmend.
        let text = match segments.as_slice() {
            [] => String::new(),
            [root, map, name] if root == "metadata" => format!("metadata.{map}[{}]", text::name(name)),
            [parents @ .., last] => {
                parents.iter().flat_map(|parent| [parent, "."]).chain([&*text::name(last)]).collect()
            }
        };
        Self(Arc::new(Path { text, segments }))
    }

    /// The key one level below this one.
    #[must_use]
    pub fn child(&self, segment: &str) -> Self {
        Self::from_segments(self.segments().iter().cloned().chain([segment.to_owned()]).collect())
    }

    /// The segments, outermost first.
    pub fn segments(&self) -> &[String] {
        &self.0.segments
    }

    /// Whether `group` is this key or one of its ancestors.
    pub fn is_within(&self, group: &Self) -> bool {
        self.segments().starts_with(group.segments())
    }

    /// The path below `securityContext`, or nothing for any other key.
    pub fn security(&self) -> &[String] {
        match self.segments() {
            [root, rest @ ..] if root == "securityContext" => rest,
            _ => &[],
        }
    }

    /// Whether this is the securityContext field with that path.
    pub fn is_security(&self, path: &[&str]) -> bool {
        self.security() == path
    }

    /// `requests` or `limits`, and the resource's name.
    pub fn resource(&self) -> Option<(&str, &str)> {
        match self.segments() {
            [root, side, name] if root == "resources" => Some((side, name)),
            _ => None,
        }
    }

    /// The resource's name, if this is a request.
    pub fn request(&self) -> Option<&str> {
        self.resource().filter(|(side, _)| *side == "requests").map(|(_, name)| name)
    }

    /// `labels` or `annotations`, and the entry's name.
    pub fn metadata(&self) -> Option<(&str, &str)> {
        match self.segments() {
            [root, map, name] if root == "metadata" => Some((map, name)),
            _ => None,
        }
    }

    /// Whether a container takes this field from its pod when it has none of its own.
    pub fn is_inherited(&self) -> bool {
        const INHERITED: [&str; 7] = [
            "runAsUser",
            "runAsGroup",
            "runAsNonRoot",
            "seccompProfile",
            "appArmorProfile",
            "seLinuxOptions",
            "windowsOptions",
        ];
        self.security().first().is_some_and(|name| INHERITED.contains(&name.as_str()))
    }

    /// The minor version of Kubernetes from which an API server keeps this field without a feature gate.
    pub fn since(&self, on_pod: bool) -> u32 {
        match self.security().first().map(String::as_str) {
            Some("appArmorProfile") => 30,
            Some("supplementalGroupsPolicy" | "seLinuxChangePolicy") => 33,
            None if on_pod && self.resource().is_some() => 34,
            _ => 0,
        }
    }

    /// The path that covers this field in `skipFields`.
    pub fn skip_path(&self) -> String {
        self.security().first().map_or_else(|| self.to_string(), |name| format!("securityContext.{name}"))
    }

    /// Whether two values of this field mean the same.
    pub fn same(&self, a: &Value, b: &Value) -> bool {
        a == b || self.resource().is_some() && Quantity::from_json(a).is_ok_and(|a| Quantity::from_json(b) == Ok(a))
    }

    /// Reads what `Display` wrote from the start of `text`, and returns it with the rest.
    pub fn take(text: &str) -> Option<(Self, &str)> {
        let (path, rest) = text::take_name(text)?;
        if let Some(map @ ("labels" | "annotations")) = path.strip_prefix("metadata.") {
            let Some(rest) = rest.strip_prefix('[') else {
                return Some((Self::new(&["metadata", map]), rest));
            };
            let (name, rest) = text::take_name(rest)?;
            return Some((Self::new(&["metadata", map, &name]), rest.strip_prefix(']')?));
        }
        // Only the last segment, a resource's name, can hold a dot.
        let segments: Vec<&str> = path.splitn(3, '.').collect();
        let known = matches!(segments[0], "securityContext" | "resources") || path == "metadata";
        let plain = !text.starts_with('"') && !segments.contains(&"");
        (known && plain).then(|| (Self::new(&segments), rest))
    }
}

impl fmt::Display for Key {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(&self.0.text)
    }
}

/// A field of a pod, with containers named so that it stays true when they move.
#[derive(Debug, Clone, PartialEq, Eq, Hash)]
pub struct Field {
    /// The container that holds the field, if the pod does not.
    pub container: Option<(List, String)>,
    /// Empty for the container as a whole.
    pub key: Key,
}

impl Field {
    /// The name of the container that holds the field.
    pub fn container_name(&self) -> Option<&str> {
        self.container.as_ref().map(|(_, name)| name.as_str())
    }

    /// Whether this is a container as a whole.
    pub fn is_container(&self) -> bool {
        self.key.segments().is_empty()
    }

    /// Reads what `Display` wrote from the start of `text`, and returns it with the rest.
    pub fn take(text: &str) -> Option<(Self, &str)> {
        let in_list = |list: List| Some((list, text.strip_prefix(list.key())?.strip_prefix('[')?));
        let Some((list, rest)) = List::ALL.into_iter().find_map(in_list) else {
            let (key, rest) = Key::take(text)?;
            return Some((Self { container: None, key }, rest));
        };
        let (name, rest) = text::take_name(rest)?;
        let rest = rest.strip_prefix(']')?;
        let (key, rest) = match rest.strip_prefix('.') {
            Some(rest) => Key::take(rest)?,
            None => (Key::default(), rest),
        };
        Some((Self { container: Some((list, name)), key }, rest))
    }

    /// What `Display` writes, with no formatter in between.
    pub fn write_to(&self, out: &mut impl fmt::Write) -> fmt::Result {
        if let Some((list, name)) = &self.container {
            out.write_str(list.key())?;
            out.write_char('[')?;
            out.write_str(&text::name(name))?;
            out.write_char(']')?;
            if !self.is_container() {
                out.write_char('.')?;
            }
        }
        out.write_str(&self.key.0.text)
    }
}

impl fmt::Display for Field {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        self.write_to(f)
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_path_is_written_as_it_was_read() {
        for path in [
            "securityContext.seccompProfile.type",
            "containers[db].resources.limits.nvidia.com/gpu",
            "initContainers[fixdatadir]",
            "metadata.labels[app.kubernetes.io/name]",
            r#"containers["a]b"].securityContext.runAsUser"#,
        ] {
            let (field, rest) = Field::take(path).unwrap();
            assert_eq!((field.to_string().as_str(), rest), (path, ""));
        }
    }

    #[test]
    fn a_resource_name_keeps_its_dots() {
        let (key, _) = Key::take("resources.limits.nvidia.com/gpu").unwrap();
        assert_eq!(key.resource(), Some(("limits", "nvidia.com/gpu")));
    }

    #[test]
    fn fields_that_podmend_never_sets_are_not_read() {
        assert_eq!(Field::take("containers[db].image"), None);
        assert_eq!(Field::take("hostNetwork"), None);
    }
}
