//! Finds the rules of a baseline file that the webhook would apply to an operator's pods, given only its resource.

use serde_json::Value;

use crate::baseline::presets::{KnownPod, Preset};
use crate::baseline::{Baseline, Matcher, Origin, Patterns, Rule, Setting, Settings};
use crate::operators::resource::values_of;
use crate::pod::json;

/// An operator's resource, and what is known of the pods that it stands for.
pub struct Resource<'a> {
    pub object: &'a Value,
    pub namespace: &'a str,
    pub preset: &'a Preset,
    /// The images that it names.
    pub images: Vec<String>,
}

impl Resource<'_> {
    /// Whether some globs match a text that the resource has under a key, at any depth.
    fn has_value(&self, key: &str, globs: &Patterns) -> bool {
        values_of(key, &self.object["spec"]).iter().filter_map(|value| value.as_str()).any(|value| globs.matches(value))
    }

    /// Whether a rule's labels name these pods or their resource, and none of them rules the pods out.
    fn has_labels_of(&self, rule: &Matcher, known: &KnownPod) -> bool {
        let name = json::string(self.object, &["metadata", "name"]);
        let mut is_named = rule.labels.is_empty();
        for (key, globs) in &rule.labels {
            match known.label_values(key) {
                Some(values) if values.iter().any(|value| globs.matches(value)) => is_named = true,
                Some(_) => return false,
                None => is_named |= globs.matches(name) || globs.has_word(name) || self.has_value(key, globs),
            }
        }
        let is_excepted = |(key, globs): &(String, Patterns)| match known.label_values(key) {
            Some(values) => values.iter().all(|value| globs.matches(value)),
            None => self.has_value(key, globs),
        };
        is_named && !rule.except_labels.iter().any(is_excepted)
    }

    fn has_image_among(&self, globs: &Patterns) -> bool {
        self.images.iter().any(|image| globs.matches(image)) || self.preset.shares_image_with(globs)
    }

    /// Whether a rule that names neither labels nor images names one of its containers or owners, if it names any.
    fn has_names_of(&self, rule: &Matcher) -> bool {
        let kind = json::string(self.object, &["kind"]);
        let has_container = |globs: &Patterns| globs.matches(&kind.to_lowercase()) || self.has_value("name", globs);
        let has_owner = |globs: &Patterns| [kind, "StatefulSet", "ReplicaSet"].iter().any(|it| globs.matches(it));
        rule.containers.as_ref().is_none_or(has_container) && rule.owner_kinds.as_ref().is_none_or(has_owner)
    }

    fn may_match(&self, rule: &Matcher) -> bool {
        let kind = self.object["kind"].as_str();
        let mut own = self.preset.pods.iter().filter(|known| known.kind.as_deref() == kind);
        let has_image = match (&rule.images, &rule.except_images) {
            (Some(globs), _) => self.has_image_among(globs),
            (None, Some(globs)) => !self.has_image_among(globs),
            (None, None) => true,
        };
        rule.namespaces.as_ref().is_none_or(|globs| globs.matches(self.namespace))
            && has_image
            && (!rule.labels.is_empty() || rule.images.is_some() || self.has_names_of(rule))
            && own.any(|known| self.has_labels_of(rule, known))
    }

    /// The values that the user has written into a baseline file, and that its pods may get.
    pub fn settings_in<'b>(&self, baseline: &'b Baseline) -> Vec<&'b Setting> {
        let all = |list: &'b Settings| list.pod.iter().chain(&list.container);
        let own = baseline.rules.iter().filter(|rule| matches!(rule.origin, Origin::Rule(_)));
        let rules: Vec<&Rule> = own.filter(|rule| self.may_match(&rule.matcher)).collect();
        let mut settings: Vec<&Setting> = rules.iter().flat_map(|rule| all(&rule.defaults)).collect();
        // A preset's user comes before the top-level defaults, and so does an operator's.
        if self.preset.gives_user() && !baseline.has_preset(self.preset) {
            settings.extend(all(&baseline.defaults).filter(|setting| id_field(setting).is_some()));
        }
        // A default gives way to the resource's own value.
        settings.retain(|setting| id_field(setting).is_none_or(|field| values_of(field, self.object).is_empty()));
        settings.extend(rules.iter().flat_map(|rule| all(&rule.overrides)));
        settings
    }
}

/// The name of a setting's field, if that decides who owns the files of a pod.
pub fn id_field(setting: &Setting) -> Option<&'static str> {
    setting.key.field().segments().last().filter(|name| ["runAsUser", "runAsGroup", "fsGroup"].contains(name))
}
