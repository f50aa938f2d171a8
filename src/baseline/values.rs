//! Reads a value of each type in the table of fields, and gives the type's JSON Schema.

use schemars::{JsonSchema, Schema, SchemaGenerator, json_schema};
use serde::de::{DeserializeOwned, Error};
use serde::{Deserialize, Deserializer, Serialize};
use serde_json::{Value, json};

use super::scalars::{Amount, Flag, Id, Text};
use crate::pod::fields::Type;

#[derive(Serialize, Deserialize, JsonSchema)]
#[serde(deny_unknown_fields, rename_all = "camelCase")]
struct Profile {
    r#type: ProfileType,
    localhost_profile: Option<String>,
}

#[derive(Serialize, Deserialize, JsonSchema)]
enum ProfileType {
    RuntimeDefault,
    Localhost,
    Unconfined,
}

#[derive(Serialize, Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
struct SeLinuxOptions {
    user: Option<String>,
    role: Option<String>,
    r#type: Option<String>,
    level: Option<String>,
}

#[derive(Serialize, Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
struct Sysctl {
    name: String,
    value: Text,
}

fn read_as<'de, T: DeserializeOwned + Serialize, D: Deserializer<'de>>(deserializer: D) -> Result<Value, D::Error> {
    T::deserialize(deserializer).map(|typed| json!(typed))
}

/// A value of that type, spelled as the API server stores it.
pub(super) fn read<'de, D: Deserializer<'de>>(of: Type, deserializer: D) -> Result<Value, D::Error> {
    match of {
        Type::Flag => read_as::<Flag, D>(deserializer),
        Type::Id => read_as::<Id, D>(deserializer),
        Type::Ids => read_as::<Vec<Id>, D>(deserializer),
        Type::String => read_as::<String, D>(deserializer),
        Type::Strings => read_as::<Vec<String>, D>(deserializer),
        Type::Quantity => read_as::<Amount, D>(deserializer),
        Type::Profile => read_as::<Profile, D>(deserializer),
        Type::SeLinuxOptions => read_as::<SeLinuxOptions, D>(deserializer),
        Type::Sysctls => read_as::<Vec<Sysctl>, D>(deserializer),
        Type::OneOf(names) => match Value::deserialize(deserializer)? {
            Value::String(name) if names.contains(&name.as_str()) => Ok(name.into()),
            Value::String(name) => Err(D::Error::unknown_variant(&name, names)),
            _ => Err(D::Error::custom("expected a name")),
        },
        Type::Item | Type::Container => Err(D::Error::custom("a baseline file cannot set this field")),
    }
}

pub(super) fn schema(of: Type, generator: &mut SchemaGenerator) -> Schema {
    match of {
        Type::Flag => generator.subschema_for::<Flag>(),
        Type::Id => generator.subschema_for::<Id>(),
        Type::Ids => generator.subschema_for::<Vec<Id>>(),
        Type::String => generator.subschema_for::<String>(),
        Type::Strings => generator.subschema_for::<Vec<String>>(),
        Type::Quantity => generator.subschema_for::<Amount>(),
        Type::Profile => generator.subschema_for::<Profile>(),
        Type::SeLinuxOptions => generator.subschema_for::<SeLinuxOptions>(),
        Type::Sysctls => generator.subschema_for::<Vec<Sysctl>>(),
        Type::OneOf(names) => json_schema!({"type": "string", "enum": names}),
        Type::Item | Type::Container => false.into(),
    }
}
