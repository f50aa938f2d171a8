//! One wanted value, which is the unit that rules, defaults and sources are made of.

use std::fmt;
use std::sync::Arc;

use serde_json::Value;

use super::format::Values;
use super::parse::{self, Invalid, with_value};
use super::typos;
use crate::pod::fields::{self, Definition, Section};
use crate::pod::{Key, Path, Quantity, WRITABLE_PATHS, json};
use crate::standards::{self, Level, Version};

/// Where a value came from.
#[derive(Debug, Clone, PartialEq, Eq, Hash)]
pub enum Origin {
    Defaults,
    Rule(Arc<str>),
    Preset(Arc<str>),
    Source(Arc<str>),
}

impl Origin {
    /// Reads what `Display` wrote.
    pub fn parse(text: &str) -> Option<Self> {
        match text.split_once(' ') {
            None if text == "defaults" => Some(Self::Defaults),
            Some(("rule", name)) => Some(Self::Rule(name.into())),
            Some(("preset", name)) => Some(Self::Preset(name.into())),
            Some(("source", name)) => Some(Self::Source(name.into())),
            _ => None,
        }
    }

    /// What `Display` writes, with no formatter in between.
    pub fn write_to(&self, out: &mut impl fmt::Write) -> fmt::Result {
        let (kind, name) = match self {
            Self::Defaults => return out.write_str("defaults"),
            Self::Rule(name) => ("rule ", name),
            Self::Preset(name) => ("preset ", name),
            Self::Source(name) => ("source ", name),
        };
        out.write_str(kind)?;
        out.write_str(name)
    }
}

impl fmt::Display for Origin {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        self.write_to(f)
    }
}

/// A value for one field. A profile, whose parts make sense only together, is one field.
#[derive(Debug, Clone, PartialEq)]
pub struct Setting {
    pub key: Key,
    pub value: Value,
    pub origin: Origin,
    /// Whether some level or version forbids it, so that each use needs a closer look.
    pub may_violate: bool,
    /// Whether it can stop an image that runs as root.
    pub stops_root: bool,
    /// Whether it is one of the built-in requests, which only keep a pod out of the BestEffort class.
    pub is_placeholder: bool,
}

impl Setting {
    /// A setting for a pod, or else for a container.
    pub fn new(on_pod: bool, key: Key, value: Value, origin: Origin) -> Self {
        let forbids =
            |version| !standards::check_field(on_pod, &key, Some(&value), Level::Restricted, version).is_empty();
        let may_violate = key.is_in_security_context() && [Version(0), Version::LATEST].into_iter().any(forbids);
        let stops_root = key.field().stops_root.is_some_and(|stops| (stops.with)(&value));
        let is_placeholder = origin == Origin::Defaults && parse::is_built_in_request(&key, &value);
        Self { key, value, origin, may_violate, stops_root, is_placeholder }
    }
}

/// Each value in the `securityContext`, `resources`, `labels` and `annotations` of `holder`, known to podmend or not.
pub(super) fn values_in(holder: &Value) -> Vec<(Path, Value)> {
    let is_group =
        |name: &str| fields::of_security_context().any(|field| matches!(field.path, [group, _] if *group == name));
    // Each map of values, by its path in a pod. A baseline has labels and annotations with no `metadata` around them.
    let mut maps: Vec<Vec<&str>> = vec![Section::SecurityContext.path().to_vec()];
    let is_in_map = |field: &&&Definition| field.section.is_map() && !field.section.is_list() || field.path.len() > 1;
    for field in fields::ALL.iter().filter(is_in_map) {
        maps.push(field.segments().take(2).collect());
    }
    maps.dedup();
    let mut values = Vec::new();
    for map in maps {
        let members = json::members(holder, map.strip_prefix(&["metadata"]).unwrap_or(&map));
        for (name, value) in
            members.filter(|(name, value)| !json::is_empty(value) && (map.len() > 1 || !is_group(name)))
        {
            values.push((Path::new(map.iter().copied().chain([name.as_str()])), value.clone()));
        }
    }
    values
}

/// The values that a baseline can give and a source cannot. A writable path's value has its options.
fn baseline_only_values_in(holder: &Value) -> Vec<(Path, Value)> {
    let host_users = json::get(holder, fields::HOST_USERS.path).map(|value| (Key::of(&fields::HOST_USERS), value));
    let mount = |item| (Key::named(&fields::VOLUME_MOUNTS, json::string(item, &["path"])), item);
    let values = host_users.into_iter().chain(json::items(holder, &[WRITABLE_PATHS]).iter().map(mount));
    values.map(|(key, value)| (Path::clone(&key), value.clone())).collect()
}

/// Refuses a request above the limit that is written beside it.
fn check_against_limit(key: &Key, value: &Value, holder: &Value) -> Result<(), String> {
    let limit = key.request().and_then(|name| json::get(holder, &["resources", "limits", name]));
    match limit {
        Some(limit) if Quantity::from_json(value).ok() > Quantity::from_json(limit).ok() => {
            Err(format!("this request (podmend's built-in one, if you gave none) cannot be above its limit of {limit}"))
        }
        _ => Ok(()),
    }
}

/// Settings for a pod and for its containers.
#[derive(Debug, Clone, Default)]
pub struct Settings {
    pub pod: Vec<Setting>,
    pub container: Vec<Setting>,
}

/// What compiling a baseline needs throughout, and the warnings that it gathers.
pub(super) struct Compiler {
    pub level: Level,
    pub warnings: Vec<String>,
}

impl Compiler {
    /// Checks each value of the `defaults` or `override` at `parent`.
    pub fn settings(&mut self, values: Option<&Values>, origin: &Origin, parent: &str) -> Result<Settings, Invalid> {
        let mut tree = serde_json::to_value(values).map_err(|error| Invalid::new(parent, error))?;
        json::strip_nulls(&mut tree);
        let mut compile = |scope: &str| {
            let values = values_in(&tree[scope]).into_iter().chain(baseline_only_values_in(&tree[scope]));
            let settings = values.map(|(field, value)| {
                let written = field.as_str().trim_start_matches("metadata.");
                let written = if written.starts_with("volumeMounts[") { WRITABLE_PATHS } else { written };
                let path = format!("{parent}.{scope}.{written}");
                let refuse =
                    |problem: String| Invalid::new(&path, with_value(&problem, value.get("path").unwrap_or(&value)));
                let key = Key::find(&field).ok_or_else(|| refuse("unknown field".to_owned()))?;
                key.validate(&value).map_err(refuse)?;
                check_against_limit(&key, &value, &tree[scope]).map_err(refuse)?;
                let on_pod = scope == "pod";
                if let Some(violation) =
                    standards::check_field(on_pod, &key, Some(&value), self.level, Version::LATEST).pop()
                {
                    return Err(refuse(violation.message()));
                }
                self.warnings.extend(typos::in_amount(&key, &value).map(|typo| format!("{path}: {typo}")));
                Ok(Setting::new(on_pod, key, value, origin.clone()))
            });
            settings.collect::<Result<Vec<_>, _>>()
        };
        Ok(Settings { pod: compile("pod")?, container: compile("container")? })
    }
}
