//! Counts what a text holds and keeps none of it, so that a text past a limit is refused in little memory.

use std::fmt;

use serde::de::{Deserialize, DeserializeSeed, Deserializer, Error, MapAccess, SeqAccess, Visitor};

/// The deepest nesting that is read.
pub(super) const MAX_DEPTH: usize = 100;
/// The most values in one file.
pub(super) const MAX_VALUES: usize = 5_000_000;

/// A limit that a text has passed.
#[derive(Debug, Clone, Copy, PartialEq, Eq, thiserror::Error)]
pub(super) enum Limit {
    #[error("the nesting is past the limit of {MAX_DEPTH} levels")]
    Depth,
    #[error("the file is past the limit of {MAX_VALUES} values")]
    Values,
    #[error("aliases expand past the limit of four times the file's size, plus 1 MB")]
    Expansion,
}

/// The size of a document, or of several.
#[derive(Debug, Default)]
pub struct Census {
    depth: usize,
    values: usize,
    /// Roughly, in bytes.
    weight: usize,
}

impl Census {
    /// The most that aliases may make of a text.
    pub(super) fn most_weight(text: &str) -> usize {
        4 * text.len() + 1_000_000
    }

    /// Takes in one more document of `text`, since a parser's own limits start afresh with each.
    pub(super) fn add(&mut self, document: &Self, text: &str) -> Result<(), Limit> {
        self.count(document.values, document.weight)?;
        if self.weight > Self::most_weight(text) { Err(Limit::Expansion) } else { Ok(()) }
    }

    fn count(&mut self, values: usize, weight: usize) -> Result<(), Limit> {
        self.values += values;
        self.weight += weight;
        if self.values > MAX_VALUES { Err(Limit::Values) } else { Ok(()) }
    }

    fn value<E: Error>(&mut self, bytes: usize) -> Result<(), E> {
        self.count(1, 1 + bytes).map_err(E::custom)
    }

    fn nest<E: Error>(&mut self, inner: impl FnOnce(&mut Self) -> Result<(), E>) -> Result<(), E> {
        if self.depth == MAX_DEPTH {
            return Err(E::custom(Limit::Depth));
        }
        self.depth += 1;
        inner(self)?;
        self.depth -= 1;
        self.value(0)
    }
}

impl<'de> Deserialize<'de> for Census {
    fn deserialize<D: Deserializer<'de>>(deserializer: D) -> Result<Self, D::Error> {
        let mut census = Self::default();
        deserializer.deserialize_any(&mut census).map(|()| census)
    }
}

impl<'de> DeserializeSeed<'de> for &mut Census {
    type Value = ();

    fn deserialize<D: Deserializer<'de>>(self, deserializer: D) -> Result<(), D::Error> {
        deserializer.deserialize_any(self)
    }
}

impl<'de> Visitor<'de> for &mut Census {
    type Value = ();

    fn expecting(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str("a value that JSON can hold")
    }

    fn visit_unit<E: Error>(self) -> Result<(), E> {
        self.value(0)
    }

    fn visit_none<E: Error>(self) -> Result<(), E> {
        self.value(0)
    }

    fn visit_bool<E: Error>(self, _: bool) -> Result<(), E> {
        self.value(0)
    }

    fn visit_i64<E: Error>(self, _: i64) -> Result<(), E> {
        self.value(0)
    }

    fn visit_u64<E: Error>(self, _: u64) -> Result<(), E> {
        self.value(0)
    }

    fn visit_f64<E: Error>(self, float: f64) -> Result<(), E> {
        // As JSON it would be null, which is an absent value.
        if float.is_finite() { self.value(0) } else { Err(E::custom(format!("{float} is not a finite number"))) }
    }

    fn visit_str<E: Error>(self, text: &str) -> Result<(), E> {
        self.value(text.len())
    }

    fn visit_seq<A: SeqAccess<'de>>(self, mut items: A) -> Result<(), A::Error> {
        self.nest(|census| {
            while items.next_element_seed(&mut *census)?.is_some() {}
            Ok(())
        })
    }

    fn visit_map<A: MapAccess<'de>>(self, mut members: A) -> Result<(), A::Error> {
        self.nest(|census| {
            while let Some(key) = members.next_key::<String>()? {
                census.weight += key.len();
                members.next_value_seed(&mut *census)?;
            }
            Ok(())
        })
    }
}
