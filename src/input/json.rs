//! Reads a stream of JSON objects.

use serde::de::DeserializeSeed;
use serde_json::{Deserializer, Value};

use super::limits::Counter;
use super::tree::Builder;
use super::{Document, Unreadable, scalar};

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

pub(super) fn documents(text: &str) -> impl Iterator<Item = Result<Document, Unreadable>> {
    let mut values = Deserializer::from_str(text).into_iter::<Value>();
    let mut line = 1;
    let mut counted = 0;
    std::iter::from_fn(move || {
        let start = text.len() - text[values.byte_offset()..].trim_start().len();
        line += text[std::mem::replace(&mut counted, start)..start].matches('\n').count();
        Some(values.next()?.map_err(Unreadable::new).map(|mut value| {
            make_numbers_whole(&mut value);
            Document { line, value }
        }))
    })
}
