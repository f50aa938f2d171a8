//! Reads and writes YAML and JSON as kubectl does.
//!
//! serde_yaml is not used here: it reads `yes` and `0644` as strings, leaves merge keys unmerged,
//! and writes the string "on" so that kubectl reads a boolean.

use std::borrow::Cow;

use encoding_rs::{Encoding, UTF_8};
use serde_json::Value;
use serde_saphyr::{DuplicateKeyPolicy, MergeKeyPolicy, Options};

use crate::text;

/// The deepest nesting that is read.
const MAX_DEPTH: usize = 100;
/// The most values that aliases may add to one document.
const MAX_ALIASED: usize = 250_000;
/// The most values in one YAML document.
const MAX_NODES: usize = 5_000_000;

/// The bytes are not YAML or JSON, or are past a limit.
#[derive(Debug, thiserror::Error)]
#[error("{0}")]
pub struct Unreadable(String);

impl Unreadable {
    fn new(error: impl ToString) -> Self {
        Self(text::excerpt(&error.to_string(), 400))
    }
}

/// UTF-8, or UTF-16 with a byte order mark.
pub fn decode(bytes: &[u8]) -> Result<Cow<'_, str>, Unreadable> {
    let (encoding, mark) = Encoding::for_bom(bytes).unwrap_or((UTF_8, 0));
    encoding
        .decode_without_bom_handling_and_without_replacement(&bytes[mark..])
        .ok_or_else(|| Unreadable(format!("the text is not valid {}", encoding.name())))
}

fn options(max_text: usize) -> Options {
    serde_saphyr::options! {
        budget: serde_saphyr::budget! {
            max_reader_input_bytes: None,
            max_events: 2 * MAX_NODES,
            max_nodes: MAX_NODES,
            max_depth: MAX_DEPTH,
            max_documents: usize::MAX,
            max_aliases: MAX_ALIASED,
            max_anchors: MAX_ALIASED,
            max_merge_keys: MAX_ALIASED,
            max_total_scalar_bytes: max_text,
            enforce_alias_anchor_ratio: false,
        },
        alias_limits: serde_saphyr::alias_limits! { max_total_replayed_events: MAX_ALIASED },
        duplicate_keys: DuplicateKeyPolicy::LastWins,
        merge_keys: MergeKeyPolicy::AsOrdinary,
        legacy_octal_numbers: true,
        with_snippet: false,
    }
}

/// kubectl sends `1.0` and `1e3` as integers.
fn make_whole(value: &mut Value) {
    match value {
        Value::Number(number) if number.is_f64() => {
            if let Some(whole) = number.as_f64().filter(|float| float.fract() == 0.0 && float.abs() < 9e15) {
                *value = Value::from(whole as i64);
            }
        }
        Value::Array(items) => items.iter_mut().for_each(make_whole),
        Value::Object(members) => members.values_mut().for_each(make_whole),
        _ => {}
    }
}

/// Resolves merge keys as kubectl does: in their place, so one beats the keys that come before it.
fn merge(value: &mut Value) {
    let Value::Object(members) = value else {
        return value.as_array_mut().into_iter().flatten().for_each(merge);
    };
    members.values_mut().for_each(merge);
    if !members.contains_key("<<") {
        return;
    }
    for (key, member) in std::mem::take(members) {
        match member {
            Value::Object(merged) if key == "<<" => members.extend(merged),
            Value::Array(maps) if key == "<<" && maps.iter().all(Value::is_object) => {
                members.extend(maps.iter().rev().flat_map(Value::as_object).flat_map(Clone::clone));
            }
            // kubectl refuses a bare `<<` with any other value, so this one was quoted.
            _ => drop(members.insert(key, member)),
        }
    }
}

/// Roughly the bytes that a value holds.
fn weight(value: &Value) -> usize {
    match value {
        Value::String(text) => 1 + text.len(),
        Value::Array(items) => 1 + items.iter().map(weight).sum::<usize>(),
        Value::Object(members) => 1 + members.iter().map(|(key, member)| key.len() + weight(member)).sum::<usize>(),
        _ => 1,
    }
}

const TOO_EXPANDED: &str = "aliases expand past the limit of four times the file's size, plus 1 MB";

/// Says in words which limit was passed. The parser names only its own counter.
fn explain(error: &serde_saphyr::Error) -> Unreadable {
    let message = error.to_string();
    let Some((_, counter)) = message.split_once("budget breached: ") else {
        return Unreadable::new(message);
    };
    Unreadable::new(match counter.split([' ', '{']).next() {
        Some("Depth") => format!("the nesting is past the limit of {MAX_DEPTH} levels"),
        Some("ScalarBytes") => TOO_EXPANDED.to_owned(),
        Some("Nodes" | "Events") => format!("a document is past the limit of {MAX_NODES} values"),
        _ => format!("a document is past the limit of {MAX_ALIASED} anchors, aliases or merge keys"),
    })
}

/// Quotes a word such as the commit hash `123e4567`, which is too large a float and so a string to kubectl.
fn quote_overflow(text: &mut String, error: &serde_saphyr::Error) -> Option<()> {
    let serde_saphyr::Error::NonFiniteFloat { value, location } = error else {
        return None;
    };
    let line = text
        .split_inclusive('\n')
        .take(usize::try_from(location.line()).ok()?.checked_sub(1)?)
        .map(str::len)
        .sum::<usize>();
    let start = line + text[line..].char_indices().nth(usize::try_from(location.column()).ok()?.checked_sub(1)?)?.0;
    let is_overflow = value.contains(|c: char| c.is_ascii_digit()) && text[start..].starts_with(value.as_str());
    is_overflow.then(|| text.replace_range(start..start + value.len(), &format!("\"{value}\"")))
}

/// The outer error is the parser's.
fn parse_yaml(text: &str) -> Result<Result<Vec<Value>, Unreadable>, Box<serde_saphyr::Error>> {
    // The parser's limits start afresh with each document, so many small bombs need a limit of their own.
    let mut allowance = 4 * text.len() + 4 * MAX_ALIASED;
    let mut documents = Vec::new();
    for document in serde_saphyr::read_with_options(&mut text.as_bytes(), options(allowance)) {
        let mut document: Value = document?;
        let Some(left) = allowance.checked_sub(weight(&document)) else {
            return Ok(Err(Unreadable::new(TOO_EXPANDED)));
        };
        allowance = left;
        merge(&mut document);
        documents.push(document);
    }
    Ok(Ok(documents))
}

fn read_yaml(text: &str) -> Result<Vec<Value>, Unreadable> {
    // Files that were joined keep their byte order marks.
    let mut text = text.replace("\n\u{feff}", "\n");
    // Each word that is quoted costs another pass.
    let mut passes = (16 << 20) / (text.len() + 1024) + 1;
    loop {
        match parse_yaml(&text) {
            Ok(documents) => return documents,
            Err(error) if passes > 0 && quote_overflow(&mut text, &error).is_some() => passes -= 1,
            Err(error) => return Err(explain(&error)),
        }
    }
}

/// Every document that is not empty.
pub fn read(bytes: &[u8]) -> Result<Vec<Value>, Unreadable> {
    let text = decode(bytes)?;
    let json = text.trim_start().starts_with('{').then(|| serde_json::Deserializer::from_str(&text).into_iter());
    let mut documents = match json.map(Iterator::collect::<Result<Vec<Value>, _>>) {
        Some(Ok(documents)) => documents,
        _ => read_yaml(&text)?,
    };
    documents.retain(|document| !document.is_null());
    documents.iter_mut().for_each(make_whole);
    Ok(documents)
}

/// Whether kubectl would take a tab in a string for indentation, were the string written as a block.
fn has_leading_tab(value: &Value) -> bool {
    match value {
        Value::String(text) => text.trim_start_matches(['\n', ' ']).starts_with('\t'),
        Value::Array(items) => items.iter().any(has_leading_tab),
        Value::Object(members) => members.values().any(has_leading_tab),
        _ => false,
    }
}

/// YAML that means the same to kubectl.
pub fn to_yaml(value: &Value) -> Result<String, Unreadable> {
    let options = serde_saphyr::ser_options! { prefer_block_scalars: !has_leading_tab(value) };
    serde_saphyr::to_string_with_options(value, options).map_err(Unreadable::new)
}

#[cfg(test)]
mod tests {
    use serde_json::json;

    use super::*;

    #[test]
    fn scalars_and_merges_are_read_as_kubectl_reads_them() {
        let yaml = "---\n# empty\n---\nbase: &b {mode: 0644, up: yes}\nuse: {<<: *b, size: 1e3}\n---\n";
        let expected = json!({"base": {"mode": 420, "up": true}, "use": {"mode": 420, "up": true, "size": 1000}});
        assert_eq!(read(yaml.as_bytes()).unwrap(), [expected]);
    }

    #[test]
    fn a_merge_beats_the_keys_before_it_and_the_first_of_a_list_wins() {
        let yaml = "- &a {k: a}\n- &b {k: b, other: b}\n- {k: own, <<: *a}\n- {<<: *a, k: own}\n- {<<: [*a, *b]}\n- {'<<': text}";
        let expected = [json!({"k": "a"}), json!({"k": "own"}), json!({"k": "a", "other": "b"}), json!({"<<": "text"})];
        assert_eq!(read(yaml.as_bytes()).unwrap()[0].as_array().unwrap()[2..], expected);
    }

    #[test]
    fn a_hash_that_looks_like_a_huge_float_is_a_string() {
        let yaml = "é: 123e4567\r\n---\n\u{feff}b: [é, 9e999]\n";
        assert_eq!(read(yaml.as_bytes()).unwrap(), [json!({"é": "123e4567"}), json!({"b": ["é", "9e999"]})]);
    }

    #[test]
    fn the_encoding_makes_no_difference() {
        let text = "\u{feff}name: é\r\n";
        let little: Vec<u8> = text.encode_utf16().flat_map(u16::to_le_bytes).collect();
        let big: Vec<u8> = text.encode_utf16().flat_map(u16::to_be_bytes).collect();
        for bytes in [text.as_bytes(), &little, &big] {
            assert_eq!(read(bytes).unwrap(), [json!({"name": "é"})]);
        }
        assert_eq!(read(b"a: \xff").unwrap_err().to_string(), "the text is not valid UTF-8");
    }

    #[test]
    fn json_may_be_a_stream_and_a_brace_may_open_yaml() {
        assert_eq!(read(b"{\"a\": 1}\n{\"a\": 2}").unwrap(), [json!({"a": 1}), json!({"a": 2})]);
        assert_eq!(read(b"{a: 1}").unwrap(), [json!({"a": 1})]);
    }

    #[test]
    fn honest_files_may_use_an_anchor_often() {
        let yaml = format!("a: &a {{x: 1}}\nb: [{}]", "*a,".repeat(2000));
        assert_eq!(read(yaml.as_bytes()).unwrap()[0]["b"][1999], json!({"x": 1}));
    }

    #[test]
    fn many_small_bombs_are_refused_like_a_large_one() {
        let bomb = format!("---\na: &a [{}]\nb: [{}]\n", "x,".repeat(300), "*a,".repeat(300));
        assert_eq!(read(bomb.as_bytes()).unwrap().len(), 1);
        assert!(read(bomb.repeat(50).as_bytes()).unwrap_err().to_string().contains("aliases expand"));
    }
}
