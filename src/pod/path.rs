//! A path within a pod or a container, as a record and `skipFields` spell it.

use std::fmt;
use std::sync::Arc;

use super::text;

/// The lists whose items a path names in brackets.
const LISTS: [&str; 3] = ["volumes", "volumeMounts", "initContainers"];

/// Such as `resources.requests.cpu`, or a group of fields such as `resources`. It need not name a known field.
#[derive(Debug, Clone, PartialEq, Eq, Hash)]
pub struct Path(Arc<Parts>);

#[derive(Debug, PartialEq, Eq, Hash)]
struct Parts {
    /// Kept beside the segments, since a baseline's paths are made once and written for every container of every pod.
    text: String,
    segments: Vec<String>,
}

impl Path {
    pub fn new<'a>(segments: impl IntoIterator<Item = &'a str>) -> Self {
        let segments: Vec<String> = segments.into_iter().map(str::to_owned).collect();
        // Only the last segment can come from outside podmend, so only that one may need quotes.
        let text = match segments.as_slice() {
            [] => String::new(),
            [root, map, name] if root == "metadata" => format!("metadata.{map}[{}]", text::name(name)),
            [list, name] if LISTS.contains(&list.as_str()) => format!("{list}[{}]", text::name(name)),
            [parents @ .., last] => {
                parents.iter().flat_map(|parent| [parent, "."]).chain([&*text::name(last)]).collect()
            }
        };
        Self(Arc::new(Parts { text, segments }))
    }

    fn extended(&self, segment: &str, text: String) -> Self {
        let segments = self.segments().iter().cloned().chain([segment.to_owned()]).collect();
        Self(Arc::new(Parts { text, segments }))
    }

    /// The path of an item of this list, by its name or its position.
    #[must_use]
    pub fn item(&self, name: &str) -> Self {
        self.extended(name, format!("{self}[{}]", text::name(name)))
    }

    /// The path of a member of this map.
    #[must_use]
    pub fn member(&self, key: &str) -> Self {
        self.extended(key, format!("{self}.{}", text::name(key)))
    }

    /// The segments, outermost first.
    pub fn segments(&self) -> &[String] {
        &self.0.segments
    }

    pub fn as_str(&self) -> &str {
        &self.0.text
    }

    /// Whether `group` is this path or one of its ancestors.
    pub fn is_within(&self, group: &Self) -> bool {
        self.segments().starts_with(group.segments())
    }

    /// Reads what `Display` wrote from the start of `text`, and returns it with the rest.
    pub fn take(text: &str) -> Option<(Self, &str)> {
        if text.starts_with('"') {
            return None;
        }
        let (path, rest) = text::take_name(text)?;
        if let (Some(map), Some(rest)) = (path.strip_prefix("metadata."), rest.strip_prefix('[')) {
            let (name, rest) = text::take_name(rest)?;
            return Some((Self::new(["metadata", map, &name]), rest.strip_prefix(']')?));
        }
        if LISTS.contains(&path.as_str())
            && let Some(rest) = rest.strip_prefix('[')
        {
            let (name, rest) = text::take_name(rest)?;
            return Some((Self::new([path.as_str(), &name]), rest.strip_prefix(']')?));
        }
        // Only the last segment, a resource's name, can hold a dot.
        let segments = path.splitn(3, '.');
        (!segments.clone().any(str::is_empty)).then(|| (Self::new(segments), rest))
    }
}

impl fmt::Display for Path {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(self.as_str())
    }
}
