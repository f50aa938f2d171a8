//! Reads and writes YAML and JSON as kubectl does.
//!
//! serde_yaml is not used here: it reads `yes` and `0644` as strings, leaves merge keys unmerged,
//! and writes the string "on" so that kubectl reads a boolean.

mod census;
pub mod files;
pub mod folders;
mod tree;
mod yaml;

use std::borrow::Cow;

use encoding_rs::{Encoding, UTF_8};
use serde_json::Value;

pub use census::Census;
pub use yaml::vetted;

use crate::pod::text;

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

/// Whether the text is JSON objects. YAML can open with a brace too.
pub fn is_json(text: &str) -> Result<bool, Unreadable> {
    if !text.trim_start().starts_with('{') {
        return Ok(false);
    }
    let mut total = Census::default();
    for document in serde_json::Deserializer::from_str(text).into_iter() {
        match document {
            Ok(census) => total.add(&census, text).map_err(Unreadable::new)?,
            Err(error) if error.is_data() => return Err(Unreadable::new(error)),
            Err(_) => return Ok(false),
        }
    }
    Ok(true)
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

/// Every document that is not empty.
pub fn read(bytes: &[u8]) -> Result<Vec<Value>, Unreadable> {
    let text = decode(bytes)?;
    let mut documents: Vec<Value> = if is_json(&text)? {
        serde_json::Deserializer::from_str(&text).into_iter().collect::<Result<_, _>>().map_err(Unreadable::new)?
    } else {
        yaml::read(&text)?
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
    fn each_of_several_merge_keys_counts() {
        let yaml = "<<: {privileged: true, user: 0}\n<<: {user: 5}\nname: a\nname: b";
        assert_eq!(read(yaml.as_bytes()).unwrap(), [json!({"privileged": true, "user": 5, "name": "b"})]);
    }

    #[test]
    fn what_only_kubectl_allows_is_read_as_it_would() {
        let yaml = "a: [tar, -, -]\n---# Source: b.yaml\nb: 'é'# note\nc: [-]# note";
        assert_eq!(read(yaml.as_bytes()).unwrap(), [json!({"a": ["tar", "-", "-"]}), json!({"b": "é", "c": ["-"]})]);
    }

    #[test]
    fn a_line_break_that_only_kubectl_sees_hides_no_field() {
        for yaml in ["a: 1\n# note\u{2028}hostPID: true", "a: 1\nb: x\u{85}", "a: 1\nb: 'x \u{2029} y'"] {
            let error = read(yaml.as_bytes()).unwrap_err().to_string();
            assert!(error.starts_with("line 2 holds U+"), "{error}");
        }
        assert_eq!(read("a: 'w#x\u{2028}y'".as_bytes()).unwrap(), [json!({"a": "w#x\u{2028}y"})]);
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
