//! Paths into JSON, where `null` means absent.

use serde_json::{Map, Value};

use crate::pod::text;

/// The value at a path.
pub fn get<'a>(root: &'a Value, path: &[impl AsRef<str>]) -> Option<&'a Value> {
    // These objects have a handful of keys, so a scan is quicker than a hash.
    let member = |value: &'a Value, key: &str| {
        value.as_object()?.iter().find(|(name, _)| *name == key).map(|(_, member)| member)
    };
    path.iter().try_fold(root, |value, key| member(value, key.as_ref())).filter(|value| !value.is_null())
}

/// Sets the value at a path, making its parents.
pub fn set(root: &mut Value, path: &[impl AsRef<str>], value: Value) {
    let mut slot = root;
    for key in path {
        if !slot.is_object() {
            *slot = Value::Object(Map::new());
        }
        slot = &mut slot[key.as_ref()];
    }
    *slot = value;
}

/// Removes the value at a path, and the parents that this leaves empty.
pub fn remove(root: &mut Value, path: &[impl AsRef<str>]) {
    let (Some(object), [key, rest @ ..]) = (root.as_object_mut(), path) else {
        return;
    };
    if let Some(child) = object.get_mut(key.as_ref()) {
        remove(child, rest);
        if rest.is_empty() || is_empty(child) {
            object.shift_remove(key.as_ref());
        }
    }
}

/// Whether a value is `null` or `{}`.
pub fn is_empty(value: &Value) -> bool {
    value.is_null() || value.as_object().is_some_and(Map::is_empty)
}

/// The items of the list at a path.
pub fn items<'a>(root: &'a Value, path: &[&str]) -> &'a [Value] {
    get(root, path).and_then(Value::as_array).map_or(&[], Vec::as_slice)
}

/// The members of the object at a path.
pub fn members<'a>(root: &'a Value, path: &[&str]) -> impl Iterator<Item = (&'a String, &'a Value)> + use<'a> {
    get(root, path).and_then(Value::as_object).into_iter().flatten()
}

/// The string at a path, or an empty one.
pub fn string<'a>(root: &'a Value, path: &[&str]) -> &'a str {
    get(root, path).and_then(Value::as_str).unwrap_or_default()
}

/// The start of a value, to quote in a message.
pub fn shown(value: &Value) -> String {
    text::excerpt(&value.to_string(), 80)
}

/// Removes every member that is `null`, at any depth.
pub fn strip_nulls(value: &mut Value) {
    match value {
        Value::Object(object) => {
            object.retain(|_, member| !member.is_null());
            object.values_mut().for_each(strip_nulls);
        }
        Value::Array(items) => items.iter_mut().for_each(strip_nulls),
        _ => {}
    }
}
