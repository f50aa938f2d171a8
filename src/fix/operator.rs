//! Writes an operator's own settings into its resource.

use std::collections::BTreeSet;

use serde_json::{Value, json};

use super::rules::{Resource, id_field};
use super::{Fix, restart};
use crate::baseline::presets::{Groups, KnownPod, Preset, ResourceKind};
use crate::baseline::{Baseline, Setting};
use crate::needs::needs_group_or_root;
use crate::operators::resource::{privilege, values_of};
use crate::pod::{json, names, text};

const SEE_CHECK: &str = "`podmend check` on its pods names the settings";
/// The usual keys with which a resource asks for a claim.
const STORAGE_KEYS: [&str; 5] =
    ["storage", "volume", "volumeClaimTemplate", "volumeClaimTemplates", "persistentVolumeClaim"];

/// The images that a resource names, in any of the usual ways.
fn images(value: &Value) -> Vec<String> {
    let with_tag = |name: &str, tag: Option<&str>| format!("{name}:{}", tag.unwrap_or("latest"));
    let mut found: Vec<String> = json::items(value, &[]).iter().flat_map(images).collect();
    for (key, member) in json::members(value, &[]) {
        let is_image = key == "image" || key.ends_with("Image") || key.ends_with(".image");
        match (member.as_str(), member["repository"].as_str()) {
            (Some(name), _) if key == "baseImage" => found.push(with_tag(name, None)),
            (Some(image), _) if is_image => found.push(image.to_owned()),
            (_, Some(name)) if is_image => found.push(with_tag(name, member["tag"].as_str())),
            _ if key.to_lowercase().ends_with("labels") => {}
            _ => found.extend(images(member)),
        }
    }
    found
}

/// Whether the settings would give a user to pods whose author has chosen another, or has chosen to give none.
fn overrules_user(resource: &Value, fixed: &Value, entries: &[&KnownPod]) -> bool {
    let own = values_of("runAsUser", resource);
    let all = values_of("runAsUser", fixed);
    let gives_another = !own.is_empty() && all.len() > own.len() && all.iter().any(|user| *user != all[0]);
    let mut settings = entries.iter().flat_map(|known| &known.settings);
    gives_another
        || settings.any(|(path, value)| value.get("runAsUser").is_some() && path.find(resource) == Some(&json!({})))
}

/// Whether one of the settings is a switch, such as `useStrictSecurity`, with which the operator writes the fields.
fn has_switch(entries: &[&KnownPod]) -> bool {
    entries.iter().flat_map(|known| known.settings.values()).any(Value::is_boolean)
}

/// Whether the settings give a user to pods that may run as root today.
fn changes_user(resource: &Value, fixed: &Value, entries: &[&KnownPod], preset: &Preset) -> bool {
    let users = |value| values_of("runAsUser", value).len();
    preset.gives_user() && (has_switch(entries) || users(fixed) > users(resource))
}

/// What a resource has that may work only for root.
fn need_of_root(spec: &Value) -> Option<&'static str> {
    let number = |value: &Value| value.as_u64().or_else(|| value.as_str()?.parse().ok());
    let mut ports = values_of("containerPort", spec).into_iter().chain([&spec["port"]]).filter_map(number);
    let mut modes = ["defaultMode", "mode"].into_iter().flat_map(|key| values_of(key, spec)).filter_map(Value::as_u64);
    let mut init_containers = values_of("initContainers", spec).into_iter().flat_map(|list| json::items(list, &[]));
    if ports.any(|port| (1..1024).contains(&port)) {
        Some("a port below 1024")
    } else if modes.any(needs_group_or_root) {
        Some("a mounted file that not every user may read or run")
    } else {
        let has_no_user = |it: &Value| !it["command"].is_null() && it["securityContext"]["runAsUser"].is_null();
        init_containers.any(has_no_user).then_some("an init container of its own")
    }
}

/// Why the settings could stop the resource's pods.
fn obstacle(
    resource: &Value,
    fixed: &Value,
    entries: &[&KnownPod],
    kind: &ResourceKind,
    preset: &Preset,
) -> Option<String> {
    if overrules_user(resource, fixed, entries) {
        return Some("it chooses its pods' user, and the operator's settings would give them another".to_owned());
    }
    if changes_user(resource, fixed, entries, preset)
        && let Some(need) = need_of_root(&resource["spec"])
    {
        return Some(format!("the operator's settings would give its pods another user, and it has {need}"));
    }
    if has_switch(entries) && !values_of("securityContext", resource).is_empty() {
        return Some("it has a securityContext, which would replace all that the operator's setting gives".to_owned());
    }
    if !preset.goes_by_image() && !kind.has_whole_pods {
        return None;
    }
    let image = images(&resource["spec"]).into_iter().find(|image| !preset.knows_image(image))?;
    Some(format!("the user that its settings give may be wrong for the image {}", text::name(&image)))
}

/// Why the pods would have another user or group with the operator's settings than the webhook gives them.
fn conflict_with_baseline(fixed: &Value, settings: &[&Setting]) -> Option<String> {
    settings.iter().find_map(|setting| {
        let field = id_field(setting).filter(|field| !values_of(field, fixed).contains(&&setting.value))?;
        Some(format!(
            "its pods may get `{field}: {}` from the baseline file ({}), and the operator's settings would not give \
             them that. Write into the resource what its running pods have, or narrow the rule",
            setting.value, setting.origin
        ))
    })
}

/// What the resource's author has written for single containers, and that the settings have not made complete.
fn gaps_of_own(spec: &Value) -> Vec<String> {
    let is_complete = |context: &Value| {
        let drops_all = json::items(context, &["capabilities", "drop"]).contains(&json!("ALL"));
        drops_all && context["allowPrivilegeEscalation"] == false
    };
    let lists = ["containers", "initContainers", "sidecars", "sidecarContainers", "extraContainers"];
    let containers = lists.into_iter().flat_map(|key| values_of(key, spec)).flat_map(|list| json::items(list, &[]));
    // One with no image is a patch for a container of the operator's.
    let own =
        containers.filter(|container| container["image"].is_string() && !is_complete(&container["securityContext"]));
    let mut parts: Vec<String> =
        own.map(|it| format!("container {}", text::name(json::string(it, &["name"])))).collect();
    if !values_of("containerSecurityContext", spec).into_iter().all(is_complete) {
        parts.push("containerSecurityContext".to_owned());
    }
    parts
        .iter()
        .map(|part| format!("its {part} does not both drop all capabilities and forbid privilege escalation"))
        .collect()
}

/// Says what the resource lacks, if all of the operator's settings for its pods depend on that.
fn unmet_condition(resource: &Value, preset: &Preset) -> Option<String> {
    let is_own = |known: &&KnownPod| {
        known.kind.as_deref() == resource["kind"].as_str() && known.is_for_whole_pod() && !known.settings.is_empty()
    };
    let conditions = preset.pods.iter().filter(is_own).map(|known| known.only_if.as_ref());
    let unmet: Option<Vec<_>> = conditions.map(|path| path.filter(|path| path.find(resource).is_none())).collect();
    Some(format!("the operator's settings need {}, which it does not have", unmet?.first()?))
}

/// What stays in the way of the resource's pods, although it has the settings of these entries.
fn gaps(fixed: &Value, entries: &[&KnownPod], preset: &Preset) -> BTreeSet<String> {
    let is_general = |known: &&KnownPod| known.kind.is_none() && known.is_for_whole_pod();
    let in_general = if entries.is_empty() { preset.pods.iter().filter(is_general).collect() } else { Vec::new() };
    let mut gaps = BTreeSet::from_iter(unmet_condition(fixed, preset));
    if !has_switch(entries) {
        gaps.extend(gaps_of_own(&fixed["spec"]));
    }
    for known in entries.iter().copied().chain(in_general) {
        gaps.extend(known.no_setting_for.as_ref().map(|what| format!("{} has no setting for {what}", preset.operator)));
        let mut paths = known.settings.keys();
        match paths.clone().next() {
            Some(first) if paths.all(|path| path.find(fixed).is_none()) => {
                let problem = if has_switch(&[known]) { "it turns off" } else { "it has nothing in which to set" };
                gaps.insert(format!("{problem} {first}"));
            }
            None if known.is_for_whole_pod() => {
                gaps.extend(known.operator_setting.as_ref().map(|setting| format!("you have to {setting}")));
            }
            _ => {}
        }
    }
    gaps
}

/// `None` if the resource holds whole pods for which the operator has no settings.
pub fn fix(
    resource: &Value,
    namespace: &str,
    kind: &ResourceKind,
    preset: &Preset,
    baseline: &Baseline,
) -> Option<Fix> {
    let entries: Vec<&KnownPod> = preset.pods.iter().filter(|known| known.is_for(resource)).collect();
    if entries.is_empty() && kind.has_whole_pods {
        return None;
    }
    let mut fix = Fix::default();
    if values_of(names::SKIP, resource).contains(&&json!("true")) {
        return Some(fix);
    }
    if let Some(privilege) = privilege(&resource["spec"]) {
        return Some(Fix::left(resource, &format!("it asks for {privilege}. {SEE_CHECK}")));
    }
    let is_mended_by_preset = preset.has_rules() && baseline.has_preset(preset);
    let groups = if is_mended_by_preset { Groups::Always } else { Groups::OnlyWithUser };
    let mut fixed = resource.clone();
    for (path, value) in entries.iter().flat_map(|known| &known.settings) {
        path.fill(&mut fixed, value, groups);
    }
    let of_user = Resource { object: resource, namespace, preset, images: images(&resource["spec"]) };
    let of_user = of_user.settings_in(baseline);
    if let Some(reason) = conflict_with_baseline(&fixed, &of_user) {
        return Some(Fix::left(resource, &reason));
    }
    let mut gaps = gaps(&fixed, &entries, preset);
    let unwritten = of_user.iter().filter(|setting| id_field(setting).is_none());
    gaps.extend(unwritten.map(|setting| format!("the values of the {} are not written into it", setting.origin)));
    if fixed != *resource {
        if let Some(reason) = obstacle(resource, &fixed, &entries, kind, preset) {
            return Some(Fix::left(resource, &format!("{reason}. {SEE_CHECK}")));
        }
        let operator = &preset.operator;
        let warning = match entries.iter().any(|known| known.only_at_creation) {
            true => format!("{operator} ignores these settings on a running cluster, whose pods still need podmend"),
            false if preset.has_pods_with_work() => format!("{operator} may restart its pods, which loses their work"),
            false => format!("{operator} replaces its pods, and data goes with each that has no claim"),
        };
        fix.warn(resource, &warning);
        let has_storage = |key| !values_of(key, resource).is_empty();
        if changes_user(resource, &fixed, &entries, preset) && STORAGE_KEYS.into_iter().any(has_storage) {
            fix.warn(resource, restart::UNSEEN_FILES);
        }
        fix.object = Some(fixed);
    }
    if !gaps.is_empty() {
        fix.warn(resource, &format!("its pods may still need podmend, since {}", Vec::from_iter(gaps).join(", and ")));
    }
    Some(fix)
}
