//! What the kubelet hands to a container: its variables, its requests through the downward API, and mounted files.

use std::borrow::Cow;

use serde::de::IgnoredAny;
use serde::{Deserialize, Deserializer};
use serde_json::Value;

use super::{Pod, nullable};

/// A `resourceFieldRef`.
#[derive(Debug, Clone, Default, PartialEq, Deserialize)]
#[serde(default, rename_all = "camelCase")]
pub struct ResourceRef {
    /// Empty for the container that has the environment variable.
    #[serde(deserialize_with = "nullable")]
    container_name: String,
    resource: String,
}

/// The `valueFrom` of an environment variable, or a file of a volume.
#[derive(Default, Deserialize)]
#[serde(default, rename_all = "camelCase")]
struct ValueSource {
    resource_field_ref: Option<ResourceRef>,
    mode: Value,
    path: Value,
}

/// A mode that the author of a volume has given to its files.
#[derive(Debug, Clone, PartialEq)]
pub struct FileMode {
    /// The file's path in the volume, unless the mode is for all.
    pub path: Option<String>,
    pub mode: u64,
}

/// A string that is not copied, or a value of another type, which only a manifest can have.
#[derive(Deserialize)]
#[serde(untagged)]
enum Text<'a> {
    String(#[serde(borrow)] Cow<'a, str>),
    Other(IgnoredAny),
}

#[derive(Default, Deserialize)]
#[serde(default, rename_all = "camelCase")]
struct Variable<'a> {
    #[serde(borrow)]
    name: Option<Text<'a>>,
    #[serde(borrow)]
    value: Option<Text<'a>>,
    value_from: Option<ValueSource>,
}

/// What podmend keeps of a container's `env`.
#[derive(Debug, Clone, Default, PartialEq)]
pub struct Env {
    resource_refs: Vec<ResourceRef>,
    /// The name and the value of each variable that may hold an absolute path.
    paths: Vec<(String, String)>,
}

impl Env {
    pub fn path(&self, name: &str) -> Option<&str> {
        self.paths.iter().rfind(|(own, _)| own == name).map(|(_, path)| path.as_str())
    }

    /// Takes in the value that a variable has in the running container, where an empty one is as good as none.
    pub fn resolve(&mut self, name: &str, path: &str) {
        self.paths.retain(|(own, _)| own != name);
        if !path.is_empty() {
            self.paths.push((name.to_owned(), path.to_owned()));
        }
    }
}

impl<'de> Deserialize<'de> for Env {
    fn deserialize<D: Deserializer<'de>>(deserializer: D) -> Result<Self, D::Error> {
        let variables: Vec<Option<Variable<'de>>> = nullable(deserializer)?;
        let mut env = Self::default();
        for Variable { name, value, value_from } in variables.into_iter().flatten() {
            env.resource_refs.extend(value_from.and_then(|source| source.resource_field_ref));
            if let (Some(Text::String(name)), Some(Text::String(value))) = (name, value)
                && value.starts_with(['/', '$'])
            {
                env.paths.push((name.into_owned(), value.into_owned()));
            }
        }
        Ok(env)
    }
}

/// A `configMap`, `secret`, `downwardAPI` or `projected` volume, or one of the sources of the last.
#[derive(Default, Deserialize)]
#[serde(default, rename_all = "camelCase")]
pub(super) struct Projection {
    default_mode: Value,
    secret: Option<Box<Self>>,
    config_map: Option<Box<Self>>,
    items: Option<Vec<ValueSource>>,
    sources: Option<Vec<Self>>,
    #[serde(rename = "downwardAPI")]
    downward_api: Option<Box<Self>>,
}

impl Projection {
    pub fn modes(&self, inherited: Option<u64>) -> Vec<FileMode> {
        let default = self.default_mode.as_u64().or(inherited);
        let of_item = |item: &ValueSource| {
            let mode = item.mode.as_u64().or(default)?;
            Some(FileMode { path: item.path.as_str().map(str::to_owned), mode })
        };
        let inner = [&self.secret, &self.config_map, &self.downward_api].into_iter().flatten().map(Box::as_ref);
        let mut inner = inner.chain(self.sources.iter().flatten()).peekable();
        match self.items.as_deref() {
            _ if inner.peek().is_some() => inner.flat_map(|source| source.modes(default)).collect(),
            Some(items @ [_, ..]) => items.iter().filter_map(of_item).collect(),
            _ => Vec::from_iter(default.map(|mode| FileMode { path: None, mode })),
        }
    }

    pub fn into_references(self) -> Vec<ResourceRef> {
        let own = self.items.into_iter().flatten().filter_map(|item| item.resource_field_ref);
        let inner = self.sources.into_iter().flatten().chain(self.downward_api.map(|source| *source));
        own.chain(inner.flat_map(Self::into_references)).collect()
    }
}

impl Pod {
    /// Whether any container is told this container's request for a resource.
    pub fn reads_request(&self, container: &str, resource: &str) -> bool {
        let is_it = |reference: &ResourceRef, holder: &str| {
            let named = if reference.container_name.is_empty() { holder } else { &reference.container_name };
            named == container && reference.resource.strip_prefix("requests.") == Some(resource)
        };
        self.containers()
            .any(|(_, holder)| holder.env.resource_refs.iter().any(|reference| is_it(reference, &holder.name)))
            || self.spec.volumes.iter().flat_map(|volume| &volume.resource_refs).any(|reference| is_it(reference, ""))
    }
}
