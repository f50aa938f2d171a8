//! The baseline's scalars, which accept the spellings that kubectl accepts in a pod.

use std::borrow::Cow;

use schemars::{JsonSchema, Schema, SchemaGenerator, json_schema};
use serde::de::Error;
use serde::{Deserialize, Deserializer, Serialize};
use serde_json::Value;

use crate::pod::Quantity;

/// Gives a scalar its reader, from a function of the raw value, and its schema.
macro_rules! scalar {
    ($name:ident, $schema:tt, $read:expr) => {
        impl<'de> Deserialize<'de> for $name {
            fn deserialize<D: Deserializer<'de>>(deserializer: D) -> Result<Self, D::Error> {
                let read: fn(Value) -> Result<Self, &'static str> = $read;
                read(Value::deserialize(deserializer)?).map_err(|wanted| D::Error::custom(format!("expected {wanted}")))
            }
        }

        impl JsonSchema for $name {
            fn inline_schema() -> bool {
                true
            }

            fn schema_name() -> Cow<'static, str> {
                stringify!($name).into()
            }

            fn json_schema(_: &mut SchemaGenerator) -> Schema {
                json_schema!($schema)
            }
        }
    };
}

/// A boolean, also as YAML 1.1 spells it.
#[derive(Debug, Clone, Copy, Default, PartialEq, Eq, Serialize)]
pub struct Flag(pub bool);

scalar!(Flag, {"type": "boolean"}, |value| match value {
    Value::Bool(flag) => Ok(Flag(flag)),
    Value::String(word) if ["y", "yes", "on"].contains(&word.to_lowercase().as_str()) => Ok(Flag(true)),
    Value::String(word) if ["n", "no", "off"].contains(&word.to_lowercase().as_str()) => Ok(Flag(false)),
    _ => Err("true or false"),
});

/// A user or group ID.
#[derive(Debug, Clone, Copy, PartialEq, Eq, Serialize)]
pub struct Id(i32);

scalar!(Id, {"type": "integer", "minimum": 0, "maximum": 2_147_483_647}, |value| {
    let id = match &value {
        Value::Number(number) => number.as_f64().filter(|id| id.fract() == 0.0).map(|id| id as i64),
        // serde_yaml leaves these spellings of a number as strings.
        Value::String(text) if text.len() > 1 && text.starts_with('0') => i64::from_str_radix(text, 8).or_else(|_| text.parse()).ok(),
        Value::String(text) if text.contains('_') => text.replace('_', "").parse().ok(),
        _ => None,
    };
    id.and_then(|id| i32::try_from(id).ok()).filter(|id| *id >= 0).map(Id).ok_or("a number from 0 to 2147483647")
});

/// A quantity, spelled as the API server will store it.
#[derive(Debug, Clone, PartialEq, Eq, Serialize)]
pub struct Amount(String);

scalar!(Amount, {"type": ["string", "number"]}, |value| {
    // serde_yaml leaves these spellings of a number as strings, and `010` is 8 bare and 10 in quotes.
    let digits = value.as_str().filter(|text| text.bytes().all(|byte| byte.is_ascii_digit() || byte == b'_'));
    if digits.is_some_and(|digits| digits.len() > 1 && digits.starts_with('0')) {
        return Err("a quantity with no leading zero");
    }
    let value = digits.map_or_else(|| value.clone(), |digits| digits.replace('_', "").into());
    let quantity = Quantity::from_json(&value).map_err(|_| "a quantity, such as 250m, 1.5 or 64Mi")?;
    if quantity < Quantity::default() || !quantity.is_stored_exactly() {
        return Err("a quantity from 0 to 8Ei, in steps of 1m or more");
    }
    Ok(Amount(quantity.spelled(value.as_str().is_some_and(|text| text.trim_end().ends_with('i')))))
});

/// A string, which may be written bare even if it looks like a boolean or an integer.
#[derive(Debug, Clone, PartialEq, Eq, Serialize)]
pub struct Text(pub String);

fn text(value: Value) -> Option<String> {
    match value {
        Value::String(text) => Some(text),
        Value::Bool(_) => Some(value.to_string()),
        // `1.10` would come back as `1.1`.
        Value::Number(number) if !number.is_f64() => Some(number.to_string()),
        _ => None,
    }
}

scalar!(Text, {"type": ["string", "integer", "boolean"]}, |value| text(value).map(Text).ok_or("a quoted string"));

/// One glob, or a list of alternatives.
#[derive(Debug, Clone, PartialEq, Eq)]
pub struct Alternatives(pub Vec<String>);

impl Serialize for Alternatives {
    fn serialize<S: serde::Serializer>(&self, serializer: S) -> Result<S::Ok, S::Error> {
        match self.0.as_slice() {
            [only] => only.serialize(serializer),
            several => several.serialize(serializer),
        }
    }
}

scalar!(Alternatives, {"type": ["string", "integer", "boolean", "array"], "items": {"type": "string"}}, |value| {
    let items = match value {
        Value::Array(items) => items,
        only => vec![only],
    };
    items.into_iter().map(text).collect::<Option<_>>().map(Alternatives).ok_or("a quoted string, or a list of them")
});
