//! Finds the rules of a baseline file that the webhook would apply to an operator's pods, given only its resource.

use serde_json::Value;

use crate::baseline::presets::{KnownPod, Preset};
use crate::baseline::{Baseline, Matcher, Origin, Patterns, Setting};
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
    /// Whether a rule's labels name these pods or their resource, and none of them rules the pods out.
    fn has_labels_of(&self, rule: &Matcher, known: &KnownPod) -> bool {
        let name = json::string(self.object, &["metadata", "name"]);
        let mut is_named = rule.labels.is_empty();
        for (key, globs) in &rule.labels {
            match known.label_values(key) {
                Some(values) if values.iter().any(|value| globs.matches(value)) => is_named = true,
                Some(_) => return false,
                None => is_named |= globs.matches(name),
            }
        }
        is_named
    }

    fn has_image_among(&self, globs: &Patterns) -> bool {
        self.images.iter().any(|image| globs.matches(image)) || self.preset.shares_image_with(globs)
    }

    fn may_match(&self, rule: &Matcher) -> bool {
        let kind = self.object["kind"].as_str();
        let mut own = self.preset.pods.iter().filter(|known| known.kind.as_deref() == kind);
        rule.namespaces.as_ref().is_none_or(|globs| globs.matches(self.namespace))
            && rule.images.as_ref().is_none_or(|globs| self.has_image_among(globs))
            && own.any(|known| self.has_labels_of(rule, known))
    }

    /// The values that the user has written into a baseline file, and that its pods may get.
    pub fn settings_in<'b>(&self, baseline: &'b Baseline) -> Vec<&'b Setting> {
        let own = baseline.rules.iter().filter(|rule| matches!(rule.origin, Origin::Rule(_)));
        let matching = own.filter(|rule| self.may_match(&rule.matcher));
        let lists = matching.flat_map(|rule| [&rule.overrides, &rule.defaults]);
        let mut settings: Vec<&Setting> = lists.flat_map(|list| list.pod.iter().chain(&list.container)).collect();
        // A preset's user comes before the top-level defaults, and so does an operator's.
        if self.preset.gives_user() && !baseline.presets.iter().any(|name| name == self.preset.name) {
            let defaults = baseline.defaults.pod.iter().chain(&baseline.defaults.container);
            settings.extend(defaults.filter(|setting| id_field(setting).is_some()));
        }
        settings
    }
}

/// The name of a setting's field, if that decides who owns the files of a pod.
pub fn id_field(setting: &Setting) -> Option<&'static str> {
    setting.key.field().segments().last().filter(|name| ["runAsUser", "runAsGroup", "fsGroup"].contains(name))
}
