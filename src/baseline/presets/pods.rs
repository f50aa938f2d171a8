//! The pods that an operator makes, and the operator's own way to make them meet `restricted`.

use std::collections::BTreeMap;

use serde::Deserialize;
use serde_json::Value;

use super::path::ResourcePath;
use super::{Pods, Preset};
use crate::baseline::Patterns;
use crate::pod::Pod;

/// A kind of pod that the operator makes.
#[derive(Debug, Deserialize)]
#[serde(deny_unknown_fields, rename_all = "camelCase")]
pub struct KnownPod {
    r#match: Pods,
    /// The kind of the resource that holds the settings.
    pub kind: Option<String>,
    /// Each path in that resource, and its complete value.
    #[serde(default)]
    pub settings: BTreeMap<ResourcePath, Value>,
    /// The settings are for a resource in which this path is set.
    pub only_if: Option<ResourcePath>,
    /// They are not for one in which any of these is.
    #[serde(default)]
    unless: Vec<ResourcePath>,
    /// They are for one in which any of these paths matches any of its globs.
    #[serde(default)]
    only_if_matches: BTreeMap<ResourcePath, Vec<String>>,
    /// Whether the operator ignores an edit of them on a running cluster.
    #[serde(default)]
    pub only_at_creation: bool,
    /// A setting that is in no resource, as an imperative phrase.
    pub operator_setting: Option<String>,
    /// What stays in the way with all of those.
    pub no_setting_for: Option<String>,
    /// Whether it meets `restricted` by default.
    #[serde(default)]
    passes: bool,
}

impl KnownPod {
    pub(super) fn includes(&self, pod: &Pod) -> bool {
        self.r#match.include(pod)
    }

    /// Whether its settings are for a resource.
    pub fn is_for(&self, resource: &Value) -> bool {
        let matches = |(path, globs): (&ResourcePath, &Vec<String>)| {
            let text = path.find(resource).and_then(Value::as_str);
            text.is_some_and(|text| Patterns::compile(globs, "").is_ok_and(|globs| globs.matches(text)))
        };
        self.kind.as_deref() == resource["kind"].as_str()
            && self.only_if.as_ref().is_none_or(|path| path.find(resource).is_some())
            && self.unless.iter().all(|path| path.find(resource).is_none())
            && (self.only_if_matches.is_empty() || self.only_if_matches.iter().any(matches))
    }

    /// The values that one of its labels can have, if the preset names them.
    pub fn label_values(&self, key: &str) -> Option<Vec<&str>> {
        self.r#match.0.labels.iter().find(|(own, _)| own == key)?.1.names()
    }

    pub fn is_for_whole_pod(&self) -> bool {
        !self.r#match.0.names_containers()
    }

    /// How to set the settings in the resource, if there are any.
    fn in_resource(&self) -> Option<String> {
        if self.settings.is_empty() {
            return None;
        }
        let kind = self.kind.as_ref()?;
        let settings: Vec<String> = self.settings.iter().map(|(path, value)| format!("`{path}: {value}`")).collect();
        let place = if self.only_at_creation { "when you create" } else { "in" };
        Some(format!("set {} {place} the {kind}", settings.join(" and ")))
    }
}

impl Preset {
    /// The entry for one container of a pod if there is one, and otherwise that for the whole pod.
    fn entry(&self, pod: &Pod, container: Option<&str>) -> Option<&KnownPod> {
        let container = container.and_then(|name| pod.container(pod.find(name)?));
        let known = || self.pods.iter().filter(|known| known.includes(pod));
        let is_for_it =
            |Pods(matcher): &Pods| matcher.names_containers() && container.is_some_and(|it| matcher.selects(it));
        let specific = known().find(|known| is_for_it(&known.r#match));
        specific.or_else(|| known().find(|known| known.is_for_whole_pod()))
    }

    /// What to add to the remedy of a finding about a pod that it recognises.
    pub fn advice(&self, pod: &Pod, container: Option<&str>, enabled: bool) -> Option<String> {
        let known = self.entry(pod, container)?;
        let own: Vec<String> = known.in_resource().into_iter().chain(known.operator_setting.clone()).collect();
        let mut sentences = Vec::new();
        if self.has_rules() {
            sentences.push(format!(
                "{} the preset {}",
                if enabled { "see the caveats of" } else { "turn on" },
                self.name
            ));
        }
        sentences.extend((!own.is_empty()).then(|| own.join(", and ")));
        let lack = match &known.no_setting_for {
            Some(what) => Some(format!("the operator has no setting for {what}")),
            None if !own.is_empty() => None,
            None if known.passes => {
                Some("its default pod passes, so look for an override in its resource, or upgrade it".to_owned())
            }
            None => Some("the operator has no setting for this".to_owned()),
        };
        let ways = (!sentences.is_empty()).then(|| sentences.join(", or "));
        let parts: Vec<String> = ways.into_iter().chain(lack).collect();
        Some(format!("{}: {}", self.operator, parts.join("; ")))
    }
}
