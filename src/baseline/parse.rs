//! From a tree of keys to its typed form, laid over the built-in baseline.

use std::sync::LazyLock;

use figment::Figment;
use figment::error::Kind;
use figment::providers::Serialized;
use serde::de::DeserializeOwned;
use serde_json::Value;

use super::format::File;
use crate::pod::Key;
use crate::pod::json::{self, shown};
use crate::pod::text::{self, hint};

/// The built-in baseline, as a tree.
static BUILT_IN: LazyLock<Value> = LazyLock::new(|| {
    serde_yaml::from_str(include_str!("../../config/baseline.yaml")).expect("config/baseline.yaml is valid")
});

/// Whether this is a request of the built-in baseline, with its built-in value.
pub fn is_built_in_request(key: &Key, value: &Value) -> bool {
    key.request().is_some() && json::get(&BUILT_IN["defaults"]["container"], key.segments()) == Some(value)
}

/// Why a baseline cannot be used.
#[derive(Debug, Clone, PartialEq, Eq, thiserror::Error)]
#[error("{}{problem}", if key.is_empty() { String::new() } else { format!("{key}: ") })]
pub struct Invalid {
    pub key: String,
    pub problem: String,
}

impl Invalid {
    pub fn new(key: &str, problem: impl ToString) -> Self {
        let clean = |text: &str| text::excerpt(text, 600);
        Self { key: clean(key), problem: clean(&problem.to_string()) }
    }
}

/// A problem, followed by the value that has it.
pub(super) fn with_value(problem: &str, value: &Value) -> String {
    format!("{problem}{} {}", if problem.ends_with('?') { " Found" } else { ", found" }, shown(value))
}

/// Names the key and the value that figment stopped at.
fn explain(error: &figment::Error, tree: &Value) -> Invalid {
    let mut key = String::new();
    let mut value = Some(tree);
    for segment in &error.path {
        if let Some((items, index)) = value.and_then(Value::as_array).zip(segment.parse::<usize>().ok()) {
            key = format!("{key}[{index}]");
            value = items.get(index);
        } else {
            key = if key.is_empty() { segment.clone() } else { format!("{key}.{segment}") };
            value = value.and_then(|parent| parent.get(segment));
        }
    }
    let found = value.map_or_else(|| "nothing".to_owned(), shown);
    let problem = match &error.kind {
        Kind::UnknownField(name, known) => format!("unknown key, set to {found}; {}", hint(name, known)),
        Kind::UnknownVariant(name, known) => format!("unknown value {found}; {}", hint(name, known)),
        Kind::MissingField(name) => format!("`{name}` is missing"),
        Kind::InvalidType(_, wanted) | Kind::InvalidValue(_, wanted) => {
            let wanted = match wanted.as_str() {
                "a sequence" => "a list",
                "u32" => "a number",
                other if other.starts_with("struct ") => "a map of keys",
                other if other.starts_with("enum ") => "a name",
                other => other,
            };
            format!("expected {wanted}, found {found}")
        }
        other => format!("{other}, found {found}"),
    };
    Invalid::new(&key, problem)
}

/// Lays `tree` over `base` and gives the result its type.
pub(super) fn extract<T: DeserializeOwned>(base: &Value, tree: &Value) -> Result<T, Invalid> {
    let layered = |top: &Value| {
        Figment::from(Serialized::defaults(base)).merge(Serialized::defaults(top)).extract().map_err(Box::new)
    };
    let mut present = tree.clone();
    json::strip_nulls(&mut present);
    let typed = layered(&present).map_err(|error| explain(&error, tree))?;
    // A null is an absent value, but its key must still be one that podmend knows.
    if present != *tree
        && let Some(unknown) = unknown_null_key::<T>(tree, &layered)
    {
        return Err(explain(&unknown, tree));
    }
    Ok(typed)
}

fn null_pointers(value: &Value, at: &str, found: &mut Vec<(String, String)>) {
    let escaped = |key: &str| key.replace('~', "~0").replace('/', "~1");
    for (key, member) in json::members(value, &[]) {
        if member.is_null() {
            found.push((at.to_owned(), key.clone()));
        }
        null_pointers(member, &format!("{at}/{}", escaped(key)), found);
    }
    for (index, item) in json::items(value, &[]).iter().enumerate() {
        null_pointers(item, &format!("{at}/{index}"), found);
    }
}

/// Puts each kind of null back in turn, to see whether its key is refused.
fn unknown_null_key<T>(
    tree: &Value,
    layered: &impl Fn(&Value) -> Result<T, Box<figment::Error>>,
) -> Option<Box<figment::Error>> {
    let mut nulls = Vec::new();
    null_pointers(tree, "", &mut nulls);
    let mut seen = std::collections::HashSet::new();
    nulls.retain(|(parent, key)| seen.insert((parent.replace(char::is_numeric, ""), key.clone())));
    nulls.into_iter().take(200).find_map(|(parent, key)| {
        let mut probe = tree.clone();
        json::strip_nulls(&mut probe);
        probe.pointer_mut(&parent)?.as_object_mut()?.insert(key, Value::Null);
        layered(&probe).err().filter(|error| matches!(error.kind, Kind::UnknownField(..)))
    })
}

/// A user's tree over the built-in baseline.
pub(super) fn over_built_in(tree: &Value) -> Result<File, Invalid> {
    if let Some(version) = tree.get("version").filter(|version| !version.is_null() && **version != 1) {
        return Err(Invalid::new("version", format!("this podmend reads format 1, found {}", shown(version))));
    }
    // The types come first, since they bound the keys whose paths are spelled out below.
    let file = extract(&BUILT_IN, tree)?;
    let mut nulls = Vec::new();
    null_pointers(tree, "", &mut nulls);
    // Taken as absent, a list whose items are all commented out would widen its rule to every pod.
    let mut paths =
        nulls.iter().map(|(parent, key)| parent.split('/').skip(1).chain([key.as_str()]).collect::<Vec<_>>());
    if let Some([list @ ("rules" | "sources"), index, rest @ ..]) =
        paths.find(|path| path.get(2) == Some(&"match")).as_deref()
    {
        let key = format!("{list}[{index}].{}", rest.join(".").replace("~1", "/"));
        return Err(Invalid::new(&key, "expected a value, found null; leave the key out to match everything"));
    }
    Ok(file)
}
