//! From a file's bytes to a tree of keys.

use std::path::Path;

use figment::providers::{Format as _, Toml};
use serde::Deserialize;
use serde::de::DeserializeOwned;
use serde_json::Value;

use super::parse::Invalid;
use crate::input::{self, Census};
use crate::pod::json::shown;

/// The largest baseline, which is also the most that a ConfigMap holds.
pub const MAX_BYTES: usize = 1 << 20;

/// The language of a baseline file.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum Syntax {
    Yaml,
    Toml,
}

impl Syntax {
    /// TOML for `.toml`, and otherwise YAML, which includes JSON.
    pub fn of(path: &Path) -> Self {
        if path.extension().is_some_and(|extension| extension.eq_ignore_ascii_case("toml")) {
            Self::Toml
        } else {
            Self::Yaml
        }
    }
}

fn unreadable(error: impl ToString) -> Invalid {
    Invalid::new("", error)
}

/// Resolves merge keys, the innermost first. serde_yaml leaves those of a merged map unresolved.
fn merge(value: &mut Value) -> Result<(), Invalid> {
    let Value::Object(members) = value else {
        return value.as_array_mut().into_iter().flatten().try_for_each(merge);
    };
    members.values_mut().try_for_each(merge)?;
    let maps = match members.shift_remove("<<") {
        Some(Value::Array(maps)) => maps,
        only => Vec::from_iter(only),
    };
    for map in maps {
        let Value::Object(map) = map else {
            return Err(Invalid::new("<<", format!("expected a map of keys, found {}", shown(&map))));
        };
        for (key, member) in map {
            members.entry(key).or_insert(member);
        }
    }
    Ok(())
}

fn read_yaml(text: &str) -> Result<Value, Invalid> {
    // serde_yaml's tree refuses a repeated key. Its parser has no limits, and refuses some of JSON's escapes.
    let documents: Vec<serde_yaml::Value> = if input::is_json(text).map_err(unreadable)? {
        serde_json::Deserializer::from_str(text).into_iter().collect::<Result<_, _>>().map_err(unreadable)?
    } else {
        // Only serde_yaml can tell a tab that indents a flow list, which kubectl allows, from one that indents a block.
        let untabbed = |error| input::vetted(&text.replace('\t', " ")).map(|_| text.to_owned()).or(Err(error));
        let text = input::vetted(text).or_else(untabbed).map_err(unreadable)?;
        let documents = serde_yaml::Deserializer::from_str(&text).map(serde_yaml::Value::deserialize);
        documents.collect::<Result<_, _>>().map_err(unreadable)?
    };
    let documents: Vec<_> = documents.iter().filter(|document| !document.is_null()).collect();
    let mut tree = match documents.as_slice() {
        [] => serde_json::json!({}),
        [only] => serde_json::to_value(only).map_err(unreadable)?,
        several => return Err(unreadable(format!("a baseline is one document, and this holds {}", several.len()))),
    };
    merge(&mut tree).map(|()| tree)
}

fn read_toml<T: DeserializeOwned>(text: &str) -> Result<T, Invalid> {
    Toml::from_str(text).map_err(|error| {
        let line = error.span().map_or(0, |span| text.bytes().take(span.start).filter(|b| *b == b'\n').count());
        unreadable(format!("not valid TOML at line {}: {}", line + 1, error.message().replace('\n', "; ")))
    })
}

/// The file as a tree.
pub(super) fn read(bytes: &[u8], syntax: Syntax) -> Result<Value, Invalid> {
    if bytes.len() > MAX_BYTES {
        return Err(unreadable("the file is larger than the limit of 1 MiB"));
    }
    let text = input::decode(bytes).map_err(unreadable)?;
    let tree = match syntax {
        Syntax::Yaml => read_yaml(&text)?,
        Syntax::Toml => read_toml::<Census>(&text).and_then(|_| read_toml(&text))?,
    };
    if !tree.is_object() {
        return Err(unreadable(format!("expected a map of keys, found {}", shown(&tree))));
    }
    Ok(tree)
}
