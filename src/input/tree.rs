//! Builds a document's tree, and resolves its merge keys as kubectl does.

use std::fmt;

use serde::de::{Deserialize, Deserializer, MapAccess, SeqAccess, Visitor};
use serde_json::{Map, Value};

/// A value whose maps have been merged. A finished [`Value`] would have kept only the last `<<` of each.
pub(super) struct Tree(pub Value);

impl<'de> Deserialize<'de> for Tree {
    fn deserialize<D: Deserializer<'de>>(deserializer: D) -> Result<Self, D::Error> {
        deserializer.deserialize_any(Builder).map(Self)
    }
}

/// A merge takes effect in its place, so it beats the keys that come before it.
fn insert(members: &mut Map<String, Value>, key: String, member: Value) {
    match member {
        Value::Object(merged) if key == "<<" => members.extend(merged),
        Value::Array(maps) if key == "<<" && maps.iter().all(Value::is_object) => {
            members.extend(maps.iter().rev().flat_map(Value::as_object).flat_map(Clone::clone));
        }
        // kubectl refuses a bare `<<` with any other value, so this one was quoted.
        _ => drop(members.insert(key, member)),
    }
}

struct Builder;

impl<'de> Visitor<'de> for Builder {
    type Value = Value;

    fn expecting(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str("a value that JSON can hold")
    }

    fn visit_unit<E>(self) -> Result<Value, E> {
        Ok(Value::Null)
    }

    fn visit_none<E>(self) -> Result<Value, E> {
        Ok(Value::Null)
    }

    fn visit_bool<E>(self, flag: bool) -> Result<Value, E> {
        Ok(flag.into())
    }

    fn visit_i64<E>(self, number: i64) -> Result<Value, E> {
        Ok(number.into())
    }

    fn visit_u64<E>(self, number: u64) -> Result<Value, E> {
        Ok(number.into())
    }

    fn visit_f64<E>(self, number: f64) -> Result<Value, E> {
        Ok(number.into())
    }

    fn visit_str<E>(self, text: &str) -> Result<Value, E> {
        Ok(text.into())
    }

    fn visit_seq<A: SeqAccess<'de>>(self, mut items: A) -> Result<Value, A::Error> {
        std::iter::from_fn(|| items.next_element().transpose()).map(|item| item.map(|Tree(value)| value)).collect()
    }

    fn visit_map<A: MapAccess<'de>>(self, mut entries: A) -> Result<Value, A::Error> {
        let mut members = Map::new();
        while let Some((key, Tree(member))) = entries.next_entry()? {
            insert(&mut members, key, member);
        }
        Ok(Value::Object(members))
    }
}
