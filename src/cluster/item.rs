//! One object of a list or a watch, decoded by itself.
//!
//! The API server stores objects that podmend cannot decode, such as one with a time at the end of the year 9999.
//! Whoever writes one must not break a list for everyone else.

use std::borrow::Cow;
use std::collections::BTreeMap;
use std::fmt;

use kube::Resource;
use kube::api::ObjectMeta;
use serde::de::DeserializeOwned;
use serde::{Deserialize, Deserializer};
use serde_json::value::{RawValue, to_raw_value};

use crate::pod::text;

/// What is known of an object that cannot be decoded.
#[derive(Debug, Clone)]
pub struct Undecodable {
    /// Its name, namespace, UID and resourceVersion.
    pub metadata: ObjectMeta,
    pub error: String,
}

impl Undecodable {
    pub fn namespace(&self) -> &str {
        self.metadata.namespace.as_deref().unwrap_or_default()
    }

    pub fn name(&self) -> &str {
        self.metadata.name.as_deref().unwrap_or_default()
    }
}

impl fmt::Display for Undecodable {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "{}, which cannot be decoded ({})", text::name(self.name()), self.error)
    }
}

#[derive(Debug, Clone)]
pub struct Item<K>(pub Result<K, Box<Undecodable>>);

/// An object's members, of which none is decoded.
type Members<'a> = BTreeMap<String, &'a RawValue>;

/// An object with only those members of its metadata that `keep` picks.
fn with_metadata(object: &RawValue, keep: impl Fn(&str) -> bool) -> serde_json::Result<Box<RawValue>> {
    let mut members: Members<'_> = serde_json::from_str(object.get())?;
    let mut metadata: Members<'_> =
        serde_json::from_str(members.get("metadata").map_or("{}", |metadata| metadata.get()))?;
    metadata.retain(|name, _| keep(name));
    let metadata = to_raw_value(&metadata)?;
    members.insert("metadata".to_owned(), &metadata);
    to_raw_value(&members)
}

fn decode<K: DeserializeOwned>(object: &RawValue) -> serde_json::Result<Item<K>> {
    #[derive(Deserialize)]
    struct Named {
        metadata: ObjectMeta,
    }
    // Anyone who may edit an object can write its managedFields, and podmend can do without them.
    let without_managers = |_| serde_json::from_str(with_metadata(object, |name| name != "managedFields")?.get());
    let error = match serde_json::from_str(object.get()).or_else(without_managers) {
        Ok(decoded) => return Ok(Item(Ok(decoded))),
        Err(error) => text::excerpt(&error.to_string(), 200),
    };
    let named = with_metadata(object, |name| matches!(name, "name" | "namespace" | "uid" | "resourceVersion"))?;
    let Named { metadata } = serde_json::from_str(named.get())?;
    Ok(Item(Err(Box::new(Undecodable { metadata, error }))))
}

impl<'de, K: DeserializeOwned> Deserialize<'de> for Item<K> {
    fn deserialize<D: Deserializer<'de>>(deserializer: D) -> Result<Self, D::Error> {
        decode(&Box::<RawValue>::deserialize(deserializer)?).map_err(serde::de::Error::custom)
    }
}

impl<K: Resource> Resource for Item<K> {
    type DynamicType = K::DynamicType;
    type Scope = K::Scope;

    fn kind(kind: &Self::DynamicType) -> Cow<'_, str> {
        K::kind(kind)
    }

    fn group(kind: &Self::DynamicType) -> Cow<'_, str> {
        K::group(kind)
    }

    fn version(kind: &Self::DynamicType) -> Cow<'_, str> {
        K::version(kind)
    }

    fn plural(kind: &Self::DynamicType) -> Cow<'_, str> {
        K::plural(kind)
    }

    fn metadata_api() -> bool {
        K::metadata_api()
    }

    fn meta(&self) -> &ObjectMeta {
        self.0.as_ref().map_or_else(|undecodable| &undecodable.metadata, K::meta)
    }

    fn meta_mut(&mut self) -> &mut ObjectMeta {
        self.0.as_mut().map_or_else(|undecodable| &mut undecodable.metadata, K::meta_mut)
    }
}
