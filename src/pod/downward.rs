//! The requests that a pod reads through the downward API.

use serde::{Deserialize, Deserializer};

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

/// The `valueFrom` of an environment variable, or a file of a `downwardAPI` volume.
#[derive(Default, Deserialize)]
#[serde(default, rename_all = "camelCase")]
struct ValueSource {
    resource_field_ref: Option<ResourceRef>,
}

#[derive(Default, Deserialize)]
#[serde(default, rename_all = "camelCase")]
struct Variable {
    value_from: Option<ValueSource>,
}

/// Reads a container's `env`, and keeps only its references to resources.
pub(super) fn in_env<'de, D: Deserializer<'de>>(deserializer: D) -> Result<Vec<ResourceRef>, D::Error> {
    let variables: Vec<Option<Variable>> = nullable(deserializer)?;
    Ok(variables.into_iter().filter_map(|variable| variable?.value_from?.resource_field_ref).collect())
}

/// A `downwardAPI` volume, a `projected` volume or one of its sources.
#[derive(Default, Deserialize)]
#[serde(default)]
pub(super) struct Projection {
    items: Option<Vec<ValueSource>>,
    sources: Option<Vec<Self>>,
    #[serde(rename = "downwardAPI")]
    downward_api: Option<Box<Self>>,
}

impl Projection {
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
        self.containers().any(|(_, holder)| holder.resource_refs.iter().any(|reference| is_it(reference, &holder.name)))
            || self.spec.volumes.iter().flat_map(|volume| &volume.resource_refs).any(|reference| is_it(reference, ""))
    }
}
