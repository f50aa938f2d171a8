//! Reads the `securityContext` of a baseline by the table of fields. Unlike k8s-openapi, this refuses unknown keys.

use std::borrow::Cow;
use std::fmt;
use std::sync::LazyLock;

use schemars::{JsonSchema, Schema, SchemaGenerator, json_schema};
use serde::de::{DeserializeSeed, Error, MapAccess, Visitor};
use serde::{Deserialize, Deserializer, Serialize};
use serde_json::{Map, Value, json};

use super::values;
use crate::pod::fields::{self, Definition};

/// A pod's `securityContext`.
pub type PodSecurity = SecurityContext<true>;
/// A container's `securityContext`.
pub type ContainerSecurity = SecurityContext<false>;

/// The fields in the table's order, with each value spelled as the API server stores it.
#[derive(Debug, Clone, Serialize)]
pub struct SecurityContext<const ON_POD: bool>(Value);

/// The keys of a `securityContext`, or of a group in it such as `capabilities`.
#[derive(Default)]
struct Group {
    names: Vec<&'static str>,
    members: Vec<Member>,
}

enum Member {
    Field(&'static Definition),
    Group(Group),
}

impl Group {
    fn of(on_pod: bool) -> &'static Self {
        static GROUPS: LazyLock<[Group; 2]> = LazyLock::new(|| {
            [false, true].map(|on_pod| {
                let rows: Vec<_> = fields::of_security_context().filter(|field| field.scope.includes(on_pod)).collect();
                Group::new(&rows, 0)
            })
        });
        &GROUPS[usize::from(on_pod)]
    }

    /// Groups rows by the segment of their paths at `depth`.
    fn new(rows: &[&'static Definition], depth: usize) -> Self {
        let mut group = Self::default();
        for row in rows {
            let name = row.path[depth];
            if !group.names.contains(&name) {
                let below: Vec<_> = rows.iter().copied().filter(|other| other.path[depth] == name).collect();
                let is_leaf = row.path.len() == depth + 1;
                group.names.push(name);
                group.members.push(if is_leaf {
                    Member::Field(row)
                } else {
                    Member::Group(Self::new(&below, depth + 1))
                });
            }
        }
        group
    }

    fn schema(&self, generator: &mut SchemaGenerator) -> Schema {
        let mut properties = Map::new();
        for (name, member) in self.names.iter().zip(&self.members) {
            let schema = match member {
                Member::Field(field) => values::schema(field.value, generator),
                Member::Group(group) => group.schema(generator),
            };
            properties.insert((*name).to_owned(), json!({"anyOf": [schema, {"type": "null"}]}));
        }
        json_schema!({"type": "object", "additionalProperties": false, "properties": properties})
    }
}

/// Reads a key, and gives its position among the known ones.
struct KnownKey(&'static [&'static str]);

impl<'de> DeserializeSeed<'de> for KnownKey {
    type Value = usize;

    fn deserialize<D: Deserializer<'de>>(self, deserializer: D) -> Result<usize, D::Error> {
        let key = String::deserialize(deserializer)?;
        self.0.iter().position(|known| *known == key).ok_or_else(|| D::Error::unknown_field(&key, self.0))
    }
}

impl<'de> DeserializeSeed<'de> for &'static Member {
    type Value = Value;

    fn deserialize<D: Deserializer<'de>>(self, deserializer: D) -> Result<Value, D::Error> {
        match self {
            Member::Field(field) => values::read(field.value, deserializer),
            Member::Group(group) => deserializer.deserialize_map(group),
        }
    }
}

impl<'de> Visitor<'de> for &'static Group {
    type Value = Value;

    fn expecting(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str("a map of keys")
    }

    fn visit_map<A: MapAccess<'de>>(self, mut map: A) -> Result<Value, A::Error> {
        let mut values = vec![None; self.names.len()];
        while let Some(index) = map.next_key_seed(KnownKey(&self.names))? {
            values[index] = Some(map.next_value_seed(&self.members[index])?);
        }
        Ok(self.names.iter().zip(values).filter_map(|(name, value)| Some((*name, value?))).collect())
    }
}

impl<'de, const ON_POD: bool> Deserialize<'de> for SecurityContext<ON_POD> {
    fn deserialize<D: Deserializer<'de>>(deserializer: D) -> Result<Self, D::Error> {
        deserializer.deserialize_map(Group::of(ON_POD)).map(Self)
    }
}

impl<const ON_POD: bool> JsonSchema for SecurityContext<ON_POD> {
    fn schema_name() -> Cow<'static, str> {
        if ON_POD { "PodSecurity" } else { "ContainerSecurity" }.into()
    }

    fn json_schema(generator: &mut SchemaGenerator) -> Schema {
        Group::of(ON_POD).schema(generator)
    }
}
