//! Takes a document from a serde parser, within the limits.

use std::fmt;

use serde::de::{DeserializeSeed, Deserializer, Error, IgnoredAny, MapAccess, SeqAccess, Visitor};
use serde_json::{Map, Value};

use super::limits::Counter;
use crate::pod::json::shown;

/// Unlike serde_json's own, it refuses a repeated key and an infinite number.
pub(super) struct Builder<'a> {
    pub counter: &'a mut Counter,
    /// Otherwise it only counts, so that too many values are refused before they take any memory.
    pub keeps: bool,
}

impl Builder<'_> {
    fn inner(&mut self) -> Builder<'_> {
        Builder { counter: self.counter, keeps: self.keeps }
    }

    fn scalar<E: Error>(self, bytes: usize, value: impl Into<Value>) -> Result<Value, E> {
        self.counter.add_value(bytes).map_err(E::custom)?;
        Ok(if self.keeps { value.into() } else { Value::Null })
    }
}

impl<'de> DeserializeSeed<'de> for Builder<'_> {
    type Value = Value;

    fn deserialize<D: Deserializer<'de>>(self, deserializer: D) -> Result<Value, D::Error> {
        deserializer.deserialize_any(self)
    }
}

impl<'de> Visitor<'de> for Builder<'_> {
    type Value = Value;

    fn expecting(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str("a value that JSON can hold")
    }

    fn visit_unit<E: Error>(self) -> Result<Value, E> {
        self.scalar(0, ())
    }

    fn visit_none<E: Error>(self) -> Result<Value, E> {
        self.scalar(0, ())
    }

    fn visit_bool<E: Error>(self, flag: bool) -> Result<Value, E> {
        self.scalar(0, flag)
    }

    fn visit_i64<E: Error>(self, number: i64) -> Result<Value, E> {
        self.scalar(0, number)
    }

    fn visit_u64<E: Error>(self, number: u64) -> Result<Value, E> {
        self.scalar(0, number)
    }

    fn visit_f64<E: Error>(self, number: f64) -> Result<Value, E> {
        // As JSON it would be null, which is an absent value.
        let name = if number.is_nan() { "NaN" } else { ".inf" };
        if number.is_finite() {
            self.scalar(0, number)
        } else {
            Err(E::custom(format!("{name} is not a finite number")))
        }
    }

    fn visit_str<E: Error>(self, text: &str) -> Result<Value, E> {
        self.scalar(text.len(), text)
    }

    fn visit_seq<A: SeqAccess<'de>>(mut self, mut items: A) -> Result<Value, A::Error> {
        self.counter.enter().map_err(Error::custom)?;
        let mut list = Vec::new();
        while let Some(item) = items.next_element_seed(self.inner())? {
            list.extend(self.keeps.then_some(item));
        }
        self.counter.leave();
        Ok(list.into())
    }

    fn visit_map<A: MapAccess<'de>>(mut self, mut entries: A) -> Result<Value, A::Error> {
        self.counter.enter().map_err(Error::custom)?;
        let mut members = Map::new();
        while !self.keeps && entries.next_key::<IgnoredAny>()?.is_some() {
            entries.next_value_seed(self.inner())?;
        }
        while self.keeps
            && let Some(key) = entries.next_key_seed(self.inner())?
        {
            let key = match key {
                Value::String(text) => text,
                Value::Bool(_) | Value::Number(_) => key.to_string(),
                _ => return Err(Error::custom(format!("expected a string as a key, found {}", shown(&key)))),
            };
            if members.contains_key(&key) {
                return Err(Error::custom(format!("duplicate key {}", shown(&key.into()))));
            }
            members.insert(key, entries.next_value_seed(self.inner())?);
        }
        self.counter.leave();
        // The toml crate hands over a date, such as a rule's `accept.until`, as a map with this one key.
        if let Some(date) = members.shift_remove("$__toml_private_datetime") {
            return Ok(date);
        }
        merge(&mut members).map(|()| Value::Object(members))
    }
}

/// Resolves a merge key. In a baseline a map's own key wins wherever it stands, and then the first map of a list.
fn merge<E: Error>(members: &mut Map<String, Value>) -> Result<(), E> {
    let maps = match members.shift_remove("<<") {
        Some(Value::Array(maps)) => maps,
        only => Vec::from_iter(only),
    };
    for map in maps {
        let Value::Object(map) = map else {
            return Err(E::custom(format!("<<: expected a map of keys, found {}", shown(&map))));
        };
        for (key, member) in map {
            members.entry(key).or_insert(member);
        }
    }
    Ok(())
}
