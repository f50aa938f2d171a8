//! The `match` of a suggested rule: as wide as later tags need, and narrow enough to leave other containers alone.

use std::collections::BTreeSet;

use serde_json::{Value, json};

use super::presets::STABLE_LABELS;
use crate::baseline::literal;
use crate::image::official::split_tag;
use crate::pod::{Container, Pod};

/// Labels that Kubernetes' controllers set, and that change with a revision or a replica.
const CHANGING_LABELS: [&str; 8] = ["hash", "revision", "generation", "uid", "job-name", "pod-", "version", "chart"];

/// Labels that name a workload. A rule has them even if nothing needs them now, so that it leaves out later workloads.
pub(super) const NAMING_LABELS: [&str; 6] = [
    "app.kubernetes.io/name",
    "app.kubernetes.io/instance",
    "app.kubernetes.io/component",
    "app",
    "release",
    "component",
];

pub(super) fn is_lasting(label: &str) -> bool {
    !CHANGING_LABELS.iter().any(|word| label.contains(word))
}

/// The globs for an image's repository, with any tag or digest.
pub(super) fn every_tag(image: &str) -> Value {
    json!(["", ":*", "@*"].map(|suffix| literal(split_tag(image).0) + suffix))
}

/// One container of one pod.
#[derive(Clone, Copy)]
pub(super) struct Use<'a> {
    pub namespace: &'a str,
    pub pod: &'a Pod,
    pub container: &'a Container,
}

/// A label that all of the targets have, with values that none of the others has.
fn telling_label<'a>(targets: &[Use<'a>], others: &[&Use<'_>]) -> Option<(&'a str, BTreeSet<String>)> {
    let own = targets.first()?.pod.metadata.labels.keys().map(String::as_str);
    let lasting = own.filter(|name| is_lasting(name));
    STABLE_LABELS.into_iter().chain(lasting).find_map(|name| {
        let values: BTreeSet<&String> =
            targets.iter().map(|target| target.pod.metadata.labels.get(name)).collect::<Option<_>>()?;
        let is_shared =
            others.iter().any(|other| other.pod.metadata.labels.get(name).is_some_and(|value| values.contains(value)));
        (!is_shared).then(|| (name, values.into_iter().map(|value| literal(value)).collect()))
    })
}

/// The keys besides `images` that tell the targets from the others, if any do.
fn narrowing(targets: &[Use<'_>], others: &[&Use<'_>]) -> Option<Value> {
    let names: BTreeSet<&str> = targets.iter().map(|target| target.container.name.as_str()).collect();
    let same_named: Vec<&Use<'_>> =
        others.iter().copied().filter(|other| names.contains(other.container.name.as_str())).collect();
    let mut keys = json!({});
    if same_named.len() < others.len() {
        keys["containers"] = names.into_iter().map(literal).collect();
    }
    if !same_named.is_empty() {
        let (name, values) = telling_label(targets, &same_named)?;
        keys["labels"] = json!({name: values});
    }
    Some(keys)
}

/// Narrows a match to the labels that name the targets' workloads, so that it leaves out one that is added later.
pub(super) fn add_workload_labels(matched: &mut Value, targets: &[Use<'_>]) {
    for name in NAMING_LABELS {
        let value = |target: &Use<'_>| Some(literal(target.pod.metadata.labels.get(name)?));
        if let Some(values) = targets.iter().map(value).collect::<Option<BTreeSet<String>>>() {
            matched["labels"][name] = json!(values);
        }
    }
}

/// The match for containers with one image, and whether it leaves out all of the `others` of their repository.
///
/// Under enforcement a new tag that no rule covers would not start, so with `any_tag` it covers every tag if it can.
pub(super) fn matching(targets: &[Use<'_>], others: &[&Use<'_>], any_tag: bool) -> (Value, bool) {
    let image = targets.first().map_or("", |target| target.container.image.as_str());
    let same_tag: Vec<&Use<'_>> = others.iter().copied().filter(|other| other.container.image == image).collect();
    let wide = any_tag.then(|| narrowing(targets, others)).flatten().map(|keys| (every_tag(image), keys));
    let found = wide.or_else(|| Some((json!([literal(image)]), narrowing(targets, &same_tag)?)));
    let is_exact = found.is_some();
    let (images, keys) = found.unwrap_or_else(|| (json!([literal(image)]), json!({})));
    let namespaces: BTreeSet<String> = targets.iter().map(|target| literal(target.namespace)).collect();
    let mut matched = json!({"namespaces": namespaces, "images": images});
    json_patch::merge(&mut matched, &keys);
    (matched, is_exact)
}
