//! Writes an operator's own settings into its resource.

use std::collections::BTreeSet;

use serde_json::Value;

use super::Fix;
use crate::baseline::presets::{self, KnownPod};
use crate::pod::{json, text};
use crate::workload::group;

/// Each value of a key, at any depth.
fn values_of<'a>(key: &str, value: &'a Value) -> Vec<&'a Value> {
    let children = json::members(value, &[]).map(|(_, member)| member).chain(json::items(value, &[]));
    json::get(value, &[key]).into_iter().chain(children.flat_map(|child| values_of(key, child))).collect()
}

/// Why the settings could stop the resource's pods.
fn obstacle(resource: &Value, preset: &presets::Preset, has_whole_pods: bool) -> Option<String> {
    let has = |key, value: Value| values_of(key, &resource["spec"]).contains(&&value);
    if has("runAsUser", 0.into()) || has("runAsNonRoot", false.into()) || has("privileged", true.into()) {
        return Some("it asks for root or for a privileged container".to_owned());
    }
    let images = values_of("image", &resource["spec"]).into_iter().filter_map(Value::as_str);
    let mut unknown = images.filter(|image| !preset.has_rule_for_image(image));
    let image = unknown.next().filter(|_| preset.goes_by_image() || has_whole_pods)?;
    Some(format!("the user that its settings give may be wrong for the image {}", text::name(image)))
}

/// `None` if it is not an operator's resource.
pub fn fix(resource: &Value) -> Option<Fix> {
    let kind = json::string(resource, &["kind"]);
    let (known_kind, preset) = presets::of_kind(group(json::string(resource, &["apiVersion"])), kind)?;
    let entries: Vec<&KnownPod> = preset.pods.iter().filter(|known| known.is_for(resource)).collect();
    let mut fixed = resource.clone();
    for (path, value) in entries.iter().flat_map(|known| &known.settings) {
        path.fill(&mut fixed, value);
    }
    let mut fix = Fix::default();
    let operator = &preset.operator;
    if fixed != *resource {
        if let Some(reason) = obstacle(resource, preset, known_kind.has_whole_pods) {
            return Some(Fix::left(resource, &format!("{reason}. `podmend check` on its pods names the settings")));
        }
        let warning = match entries.iter().any(|known| known.only_at_creation) {
            true => format!("{operator} ignores these settings on a running cluster, whose pods still need podmend"),
            false if preset.has_pods_with_work() => format!("{operator} may restart its pods, which loses their work"),
            false => format!("{operator} replaces its pods, and data goes with each that has no claim"),
        };
        fix.warn(resource, &warning);
        fix.object = Some(fixed);
    }
    let mut lacks = BTreeSet::new();
    for known in preset.pods.iter().filter(|known| known.kind.is_none() || known.is_for(resource)) {
        lacks.extend(known.no_setting_for.as_ref().map(|what| format!("{operator} has no setting for {what}")));
        let elsewhere =
            known.operator_setting.as_ref().filter(|_| known.settings.is_empty() && known.is_for_whole_pod());
        lacks.extend(elsewhere.map(|setting| format!("you have to {setting}")));
    }
    if !lacks.is_empty() {
        fix.warn(resource, &format!("its pods may still need podmend, since {}", Vec::from_iter(lacks).join(", and ")));
    }
    Some(fix)
}
