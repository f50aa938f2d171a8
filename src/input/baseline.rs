//! Reads a baseline, in YAML, JSON or TOML.

use std::path::Path;

use figment::providers::{Format as _, Toml};
use serde::de::{Deserialize, DeserializeSeed, Deserializer};
use serde_json::Value;

use super::limits::{Counter, Limit};
use super::split::sections;
use super::tree::Builder;
use super::{decode, json};
use crate::baseline::{Baseline, Invalid, MAX_BYTES};
use crate::finding::Id;
use crate::pod::json::{is_empty, items, shown};
use crate::pod::text;

/// The language of a baseline file.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum Syntax {
    Yaml,
    Toml,
}

impl Syntax {
    /// TOML for `.toml`, and otherwise YAML, which includes JSON.
    pub fn of(path: &Path) -> Self {
        let is_toml = path.extension().is_some_and(|extension| extension.eq_ignore_ascii_case("toml"));
        if is_toml { Self::Toml } else { Self::Yaml }
    }
}

/// A whole document, for the parsers that take a type and no seed.
struct Tree(Value);

impl<'de> Deserialize<'de> for Tree {
    fn deserialize<D: Deserializer<'de>>(deserializer: D) -> Result<Self, D::Error> {
        Builder { counter: &mut Counter::for_file_of(MAX_BYTES), keeps: true }.deserialize(deserializer).map(Self)
    }
}

fn unreadable(error: impl ToString) -> Invalid {
    Invalid::new("", error)
}

fn only<T>(mut documents: Vec<T>) -> Result<Option<T>, Invalid> {
    match documents.len() {
        0 | 1 => Ok(documents.pop()),
        several => Err(unreadable(format!("a baseline file must be one YAML document, but this has {several}"))),
    }
}

/// serde_yaml parses a whole document before any limit can apply, in a time that is the square of its nesting.
fn check_brackets(text: &str) -> Result<(), Limit> {
    let depths = text.bytes().scan(0_usize, |depth, byte| {
        *depth = (*depth + usize::from(b"[{".contains(&byte))).saturating_sub(usize::from(b"]}".contains(&byte)));
        Some(*depth)
    });
    // Far above the limit itself, since this also counts the brackets in strings.
    if depths.max() > Some(2000) { Err(Limit::Depth) } else { Ok(()) }
}

fn read_yaml(text: &str) -> Result<Option<Value>, Invalid> {
    check_brackets(text).map_err(unreadable)?;
    let text: String = sections(text).map(|section| section.text).collect();
    let mut counter = Counter::for_file_of(text.len());
    let documents = serde_yaml::Deserializer::from_str(&text)
        .map(|parser| Builder { counter: &mut counter, keeps: true }.deserialize(parser));
    let mut documents: Vec<Value> = documents.collect::<Result<_, _>>().map_err(|error| match error.to_string() {
        message if message.contains("repetition limit") => {
            unreadable(format!("{}, or nests them too deeply", Limit::Aliases))
        }
        message => unreadable(message),
    })?;
    documents.retain(|document| !document.is_null());
    only(documents)
}

/// serde_yaml refuses some of JSON's escapes, and the last good baseline is stored as JSON.
fn read_json(text: &str) -> Result<Option<Value>, Invalid> {
    let documents = serde_json::Deserializer::from_str(text).into_iter().map(|tree| tree.map(|Tree(value)| value));
    only(documents.collect::<Result<_, _>>().map_err(unreadable)?)
}

fn read_toml(text: &str) -> Result<Option<Value>, Invalid> {
    Toml::from_str(text).map(|Tree(value)| Some(value).filter(|tree| !is_empty(tree))).map_err(|error| {
        let line = error.span().map_or(0, |span| text.bytes().take(span.start).filter(|b| *b == b'\n').count());
        unreadable(format!("not valid TOML at line {}: {}", line + 1, error.message().replace('\n', "; ")))
    })
}

/// Refuses an exception for a finding that does not exist.
fn check_ids(tree: &Value) -> Result<(), Invalid> {
    let known: Vec<&str> = Id::all().map(|id| id.name).collect();
    for (index, rule) in items(tree, &["rules"]).iter().enumerate() {
        let mut named = items(rule, &["accept", "findings"]).iter().filter_map(Value::as_str);
        if let Some(id) = named.find(|id| !known.contains(id)) {
            let problem = format!("unknown finding {}; {}", text::quoted(id), text::hint(id, &known));
            return Err(Invalid::new(&format!("rules[{index}].accept.findings"), problem));
        }
    }
    Ok(())
}

/// Reads a user's file, and lays it over the built-in baseline.
pub fn parse(bytes: &[u8], syntax: Syntax) -> Result<Baseline, Invalid> {
    if bytes.len() > MAX_BYTES {
        return Err(unreadable("the file is larger than the limit of 1 MiB"));
    }
    let text = decode(bytes).map_err(unreadable)?;
    let tree = match syntax {
        Syntax::Toml => read_toml(&text),
        Syntax::Yaml if json::is_json(&text).map_err(unreadable)? => read_json(&text),
        Syntax::Yaml => read_yaml(&text),
    };
    match tree?.filter(|tree| !tree.is_null()) {
        // This is what a redirection leaves after a failed command, and it would take every rule away.
        None => Err(unreadable("the baseline file is empty; for the built-in defaults, write `version: 1` in it")),
        Some(tree) if tree.is_object() => {
            Baseline::from_tree(&tree).and_then(|baseline| check_ids(&tree).map(|()| baseline))
        }
        Some(other) => Err(unreadable(format!("expected a map of keys, found {}", shown(&other)))),
    }
}
