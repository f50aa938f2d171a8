//! One wanted value, which is the unit that rules, defaults and sources are made of.

use std::fmt;
use std::sync::Arc;

use serde_json::Value;

use super::format::Values;
use super::parse::{self, Invalid, with_value};
use super::validity;
use crate::pod::{Key, json};
use crate::standards::{self, Level, Version};

/// Where a value came from.
#[derive(Debug, Clone, PartialEq, Eq)]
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
    pub contested: bool,
    /// Whether it can stop an image that runs as root.
    pub gamble: bool,
    /// Whether it is one of the built-in requests, which only keep a pod out of the BestEffort class.
    pub is_placeholder: bool,
}

impl Setting {
    /// A setting for a pod, or else for a container.
    pub fn new(on_pod: bool, key: Key, value: Value, origin: Origin) -> Self {
        let forbids =
            |version| !standards::objections(on_pod, &key, Some(&value), Level::Restricted, version).is_empty();
        let contested = !key.security().is_empty() && [Version(0), Version::LATEST].into_iter().any(forbids);
        let gamble = key.is_security(&["runAsNonRoot"]) && value == true
            || key.is_security(&["allowPrivilegeEscalation"]) && value == false
            || key.is_security(&["capabilities", "drop"]) && json::items(&value, &[]).iter().any(|item| item == "ALL");
        let is_placeholder = origin == Origin::Defaults && parse::is_built_in_request(&key, &value);
        Self { key, value, origin, contested, gamble, is_placeholder }
    }
}

/// Each field of a `securityContext`, `resources`, `labels` and `annotations` in `holder`.
pub(super) fn fields(holder: &Value) -> Vec<(Key, Value)> {
    let mut fields = Vec::new();
    let mut members_of = |path: &[&str], key: &[&str], except: &[&str]| {
        let members =
            json::members(holder, path).filter(|(name, value)| !value.is_null() && !except.contains(&name.as_str()));
        fields.extend(members.map(|(name, value)| (Key::new(key).child(name), value.clone())));
    };
    let groups = ["capabilities", "windowsOptions"];
    members_of(&["securityContext"], &["securityContext"], &groups);
    for path in [
        ["securityContext", groups[0]],
        ["securityContext", groups[1]],
        ["resources", "requests"],
        ["resources", "limits"],
    ] {
        members_of(&path, &path, &[]);
    }
    for map in ["labels", "annotations"] {
        members_of(&[map], &["metadata", map], &[]);
    }
    fields.retain(|(_, value)| !json::is_empty(value));
    fields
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
            let settings = fields(&tree[scope]).into_iter().map(|(key, value)| {
                let path = format!("{parent}.{scope}.{}", key.to_string().trim_start_matches("metadata."));
                let refuse = |problem: String| Invalid::new(&path, with_value(&problem, &value));
                validity::check(&key, &value).map_err(refuse)?;
                validity::check_against_limit(&key, &value, &tree[scope]).map_err(refuse)?;
                let on_pod = scope == "pod";
                if let Some(objection) =
                    standards::objections(on_pod, &key, Some(&value), self.level, Version::LATEST).pop()
                {
                    return Err(refuse(objection));
                }
                self.warnings.extend(validity::slip(&key, &value).map(|slip| format!("{path}: {slip}")));
                Ok(Setting::new(on_pod, key, value, origin.clone()))
            });
            settings.collect::<Result<Vec<_>, _>>()
        };
        Ok(Settings { pod: compile("pod")?, container: compile("container")? })
    }
}
