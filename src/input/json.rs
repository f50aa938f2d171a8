//! Reads a stream of JSON objects.

use serde::Deserialize;
use serde::de::DeserializeSeed;
use serde_json::value::RawValue;
use serde_json::{Deserializer, Value, json};

use super::limits::Counter;
use super::tree::Builder;
use super::{Document, TakeItem, Unreadable, scalar};

/// Whether the text is JSON objects, which are then known to be within the limits. YAML can open with a brace too.
pub(super) fn is_json(text: &str) -> Result<bool, Unreadable> {
    if !text.trim_start().starts_with('{') {
        return Ok(false);
    }
    let mut counter = Counter::for_file_of(text.len());
    let mut stream = Deserializer::from_str(text);
    while stream.end().is_err() {
        match (Builder { counter: &mut counter, keeps: false }).deserialize(&mut stream) {
            Ok(_) => {}
            Err(error) if error.is_data() => return Err(Unreadable::new(error)),
            Err(_) => return Ok(false),
        }
    }
    Ok(true)
}

fn make_numbers_whole(value: &mut Value) {
    match value {
        Value::Number(number) if number.is_f64() => *value = scalar::float(number.as_f64().unwrap_or_default()),
        Value::Array(items) => items.iter_mut().for_each(make_numbers_whole),
        Value::Object(members) => members.values_mut().for_each(make_numbers_whole),
        _ => {}
    }
}

#[derive(Deserialize)]
struct List<'a> {
    kind: &'a str,
    #[serde(rename = "apiVersion")]
    api_version: Value,
    #[serde(borrow)]
    items: Vec<&'a RawValue>,
}

fn value_of(raw: &RawValue) -> serde_json::Result<Value> {
    let mut value = serde_json::from_str(raw.get())?;
    make_numbers_whole(&mut value);
    Ok(value)
}

fn document(raw: &RawValue, line: usize, take_item: TakeItem<'_>) -> serde_json::Result<Document> {
    if let Some(take_item) = take_item
        && let Ok(List { kind: "List", api_version, items }) = serde_json::from_str(raw.get())
    {
        for (index, item) in items.into_iter().enumerate() {
            take_item(Document { line, value: value_of(item)?, item: Some(index) });
        }
        return Ok(Document { line, value: json!({"apiVersion": api_version, "kind": "List"}), item: None });
    }
    Ok(Document { line, value: value_of(raw)?, item: None })
}

pub(super) fn documents(text: &str, take_item: TakeItem<'_>) -> impl Iterator<Item = Result<Document, Unreadable>> {
    let mut values = Deserializer::from_str(text).into_iter::<&RawValue>();
    let mut line = 1;
    let mut counted = 0;
    std::iter::from_fn(move || {
        let start = text.len() - text[values.byte_offset()..].trim_start().len();
        line += text[std::mem::replace(&mut counted, start)..start].matches('\n').count();
        Some(values.next()?.and_then(|raw| document(raw, line, take_item)).map_err(Unreadable::new))
    })
}
