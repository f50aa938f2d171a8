//! Names one field of one pod: the container that holds it, and its key.

use std::fmt;

use super::{Key, Path, fields, text};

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
        self.key.is(&fields::CONTAINER)
    }

    /// Reads what `Display` wrote from the start of `text`, and returns it with the rest.
    pub fn take(text: &str) -> Option<(Self, &str)> {
        let in_list = |list: List| Some((list, text.strip_prefix(list.key())?.strip_prefix('[')?));
        let of_pod = || Key::take(text).map(|(key, rest)| (Self { container: None, key }, rest));
        let Some((list, rest)) = List::ALL.into_iter().find_map(in_list) else {
            return of_pod();
        };
        let (name, rest) = text::take_name(rest)?;
        let rest = rest.strip_prefix(']')?;
        let (key, rest) = match rest.strip_prefix('.') {
            Some(rest) => Key::take(rest)?,
            // An init container that has a value is one that podmend added.
            None if rest.starts_with('=') => return of_pod(),
            None => (Key::of(&fields::CONTAINER), rest),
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
        out.write_str(self.key.as_str())
    }
}

impl fmt::Display for Field {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        self.write_to(f)
    }
}

/// Any field of a pod's spec or of its metadata, whether podmend can set it or not.
#[derive(Debug, Clone, PartialEq, Eq, Hash)]
pub struct FieldPath {
    /// The container that holds the field, if the pod does not.
    pub container: Option<(List, String)>,
    /// Empty for the container or the pod's spec as a whole.
    pub below: Path,
}

impl FieldPath {
    /// The pod's spec as a whole.
    pub fn spec() -> Self {
        Self { container: None, below: Path::new([]) }
    }

    pub fn is_spec(&self) -> bool {
        self.container.is_none() && self.below.segments().is_empty()
    }

    pub fn container_name(&self) -> Option<&str> {
        self.container.as_ref().map(|(_, name)| name.as_str())
    }

    /// The keys and the names of items that lead from a pod or a pod template to the field.
    pub fn steps(&self) -> impl Iterator<Item = &str> {
        let below = self.below.segments().iter().map(String::as_str);
        let is_in_spec = !self.is_spec() && below.clone().next() != Some("metadata");
        let container = self.container.iter().flat_map(|(list, name)| [list.key(), name]);
        is_in_spec.then_some("spec").into_iter().chain(container).chain(below)
    }
}

impl From<&Field> for FieldPath {
    fn from(field: &Field) -> Self {
        Self { container: field.container.clone(), below: Path::clone(&field.key) }
    }
}

impl fmt::Display for FieldPath {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match (&self.container, self.below.as_str()) {
            (None, "") => f.write_str("spec"),
            (None, below) => f.write_str(below),
            (Some((list, name)), "") => write!(f, "{}[{}]", list.key(), text::name(name)),
            (Some((list, name)), below) => write!(f, "{}[{}].{below}", list.key(), text::name(name)),
        }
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
        assert_eq!(Field::take("securityContext.runAsUsr"), None);
        assert_eq!(Field::take("securityContext.runAsUser.part"), None);
        assert_eq!(Field::take("resources.claims.gpu"), None);
    }
}
