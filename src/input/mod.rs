//! Reads baselines and manifests, and writes manifests.
//!
//! Manifests are read as kubectl reads them. Its parser is a port of libyaml, so podmend takes the events of another
//! port and gives them kubectl's types. serde_yaml reads the baseline alone: it takes `yes` and `0644` for strings.

pub mod baseline;
mod events;
pub mod files;
mod folders;
mod json;
mod kustomization;
mod limits;
mod lines;
pub mod manifests;
mod scalar;
pub mod spans;
mod split;
mod tree;
mod yaml;

use std::borrow::Cow;
use std::sync::mpsc;
use std::thread;

use serde_json::Value;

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

/// One YAML document or JSON object of a file.
#[derive(Debug)]
pub struct Document {
    /// The line on which it starts, counted from 1.
    pub line: usize,
    pub value: Value,
    /// Its position, if it is an item of the List that starts on that line.
    pub item: Option<usize>,
}

/// Takes each item of a List as soon as it has been parsed. The List then follows with no items.
type TakeItem<'a> = Option<&'a dyn Fn(Document)>;

/// How many documents may wait between the thread that parses them and the one that uses them.
const READ_AHEAD: usize = 128;

/// UTF-8, or UTF-16 with a byte order mark.
fn decode(bytes: &[u8]) -> Result<Cow<'_, str>, Unreadable> {
    let (text, encoding, is_malformed) = encoding_rs::UTF_8.decode(bytes);
    if is_malformed { Err(Unreadable(format!("the text is not valid {}", encoding.name()))) } else { Ok(text) }
}

/// Each document that is not empty, one at a time.
fn documents(text: &str) -> Result<impl Iterator<Item = Result<Document, Unreadable>>, Unreadable> {
    documents_where(text, |_| true, None)
}

/// The same, without parsing the sections of YAML whose text fails a test.
fn documents_where<'a>(
    text: &'a str,
    test: impl Fn(&str) -> bool + 'a,
    take_item: TakeItem<'a>,
) -> Result<impl Iterator<Item = Result<Document, Unreadable>>, Unreadable> {
    let documents: Box<dyn Iterator<Item = _>> = if json::is_json(text)? {
        Box::new(json::documents(text, take_item))
    } else {
        yaml::check_size(text)?;
        Box::new(yaml::documents(text, test, take_item))
    };
    Ok(documents.filter(|document: &Result<Document, _>| !document.as_ref().is_ok_and(|found| found.value.is_null())))
}

/// The same, on a thread of its own, since parsing takes as long as all that is done with the result.
fn read_ahead<T>(
    text: &str,
    test: impl Fn(&str) -> bool + Send,
    splits_lists: bool,
    consume: impl FnOnce(mpsc::IntoIter<Result<Document, Unreadable>>) -> T,
) -> T {
    let (sender, receiver) = mpsc::sync_channel(READ_AHEAD);
    thread::scope(|scope| {
        scope.spawn(move || {
            // Sending fails only once `consume` has ended.
            let take_item = |item| drop(sender.send(Ok(item)));
            let _ = match documents_where(text, test, splits_lists.then_some(&take_item)) {
                Ok(mut documents) => documents.try_for_each(|document| sender.send(document)),
                Err(error) => sender.send(Err(error)),
            };
        });
        consume(receiver.into_iter())
    })
}

/// Every document that is not empty.
#[cfg(test)]
pub fn read(bytes: &[u8]) -> Result<Vec<Value>, Unreadable> {
    documents(&decode(bytes)?)?.map(|document| Ok(document?.value)).collect()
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
        assert_eq!(read("a: 1\n# note\u{2028}hostPID: true".as_bytes()).unwrap(), [json!({"a": 1, "hostPID": true})]);
        for text in ["# note\rhostPID: true\r", "# note\u{2028}hostPID: true"] {
            assert_eq!(read(text.as_bytes()).unwrap(), [json!({"hostPID": true})]);
        }
        assert_eq!(read("a: 'w#x\u{2028}y'".as_bytes()).unwrap(), [json!({"a": "w#x\u{2028}y"})]);
    }

    #[test]
    fn only_the_parser_says_that_a_section_is_empty() {
        for text in
            ["---\r# note\rhostPID: true\r", "--- # note\u{85}hostPID: true", "%YAML 1.1\n# a\n---\nhostPID: true"]
        {
            assert_eq!(read(text.as_bytes()).unwrap(), [json!({"hostPID": true})], "{text:?}");
        }
        assert_eq!(read(b"# a\n---\n...\n---\n~\n---\t\nnull\n---# b\n").unwrap(), [] as [Value; 0]);
    }

    #[test]
    fn a_hash_that_looks_like_a_huge_float_is_a_string() {
        let yaml = "é: 123e4567\r\n---\n\u{feff}b: [é, 9e999]\n";
        assert_eq!(read(yaml.as_bytes()).unwrap(), [json!({"é": "123e4567"}), json!({"b": ["é", "9e999"]})]);
    }

    #[test]
    fn documents_and_errors_have_their_line_in_the_file() {
        let lines = |text| documents(text).unwrap().map(|document| document.unwrap().line).collect::<Vec<_>>();
        assert_eq!(lines("# one\na: 1\n---\n---\n\nb: 2\n--- {c: 3}"), [2, 6, 7]);
        assert_eq!(lines("{}\n\n{\n}{}"), [1, 3, 4]);
        for (yaml, expected) in [
            ("a: 1\n---\nb: c: d", "line 3, column 5: mapping values are not allowed in this context"),
            ("a: 1\n---\nb: *c", "line 3: an alias has no anchor; if this is a text that starts with `*`, quote it"),
            ("a: 1\n---\nb: [!!str, c]", "line 3: what follows is not valid YAML"),
        ] {
            assert_eq!(read(yaml.as_bytes()).unwrap_err().to_string(), expected);
        }
    }

    #[test]
    fn a_tab_may_indent_a_flow_list_and_a_block_scalar_may_end_the_file() {
        assert_eq!(read(b"a: [\n\tb\n]\nc: |\n  d").unwrap(), [json!({"a": ["b"], "c": "d\n"})]);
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
        assert!(read(bomb.repeat(50).as_bytes()).unwrap_err().to_string().contains("the YAML aliases"));
    }
}
