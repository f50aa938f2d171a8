//! The `match` of a suggested rule: as wide as later tags need, and narrow enough to leave other containers alone.

use std::collections::{BTreeSet, HashMap};

use serde_json::{Value, json};

use super::samples;
use crate::baseline::literal;
use crate::check::WorkloadReport;
use crate::image::official::split_tag;
use crate::pod::{Container, Place, Pod};

/// Labels that are the same on all pods of one kind of workload, the most telling first.
const STABLE_LABELS: [&str; 5] =
    ["app.kubernetes.io/name", "app.kubernetes.io/component", "component", "app", "app.kubernetes.io/managed-by"];

/// Words of a tag that name a build with other users, as Alpine's PostgreSQL has 70 where Debian's has 999.
const VARIANTS: [&str; 5] = ["alpine", "distroless", "nonroot", "rootless", "ubi"];

/// Labels that Kubernetes' controllers set, and that change with a revision or a replica.
const CHANGING_LABELS: [&str; 8] = ["hash", "revision", "generation", "uid", "job-name", "pod-", "version", "chart"];

/// Labels that name a workload. A rule has them even if nothing needs them now, so that it leaves out later workloads.
const NAMING_LABELS: [&str; 6] = [
    "app.kubernetes.io/name",
    "app.kubernetes.io/instance",
    "app.kubernetes.io/component",
    "app",
    "release",
    "component",
];

fn is_lasting(label: &str) -> bool {
    !CHANGING_LABELS.iter().any(|word| label.contains(word))
}

/// The keys for an image's repository, with any tag or digest.
fn every_tag(image: &str) -> Value {
    json!({"images": (["", ":*", "@*"].map(|suffix| literal(split_tag(image).0) + suffix))})
}

fn variant_of(image: &str) -> Option<&'static str> {
    let tag = split_tag(image).1?;
    VARIANTS.into_iter().find(|variant| tag.contains(variant))
}

/// The same, for the tags of the image's own variant.
fn every_tag_of_variant(image: &str) -> Value {
    let repository = literal(split_tag(image).0);
    let mut keys = every_tag(image);
    match variant_of(image) {
        Some(variant) => keys["images"] = json!([format!("{repository}:*{variant}*")]),
        None => {
            // The colon before a registry's port would let `*` take a word of the repository for one of the tag.
            let is_ambiguous = VARIANTS.iter().any(|variant| repository.contains(variant));
            let prefix = if is_ambiguous { &repository } else { "*" };
            keys["exceptImages"] = json!([format!("{prefix}:*{{{}}}*", VARIANTS.join(","))]);
        }
    }
    keys
}

/// One container of one pod.
#[derive(Clone, Copy)]
pub(super) struct Use<'a> {
    pub namespace: &'a str,
    pub pod: &'a Pod,
    pub container: &'a Container,
}

/// A label that all of the targets have, with values that none of the others has.
pub(super) fn telling_label<'a>(targets: &[&'a Pod], others: &[&Pod]) -> Option<(&'a str, BTreeSet<String>)> {
    let own = targets.first()?.metadata.labels.keys().map(String::as_str);
    STABLE_LABELS.into_iter().chain(own.filter(|name| is_lasting(name))).find_map(|name| {
        let values: BTreeSet<&String> =
            targets.iter().map(|pod| pod.metadata.labels.get(name)).collect::<Option<_>>()?;
        let is_shared =
            others.iter().any(|pod| pod.metadata.labels.get(name).is_some_and(|value| values.contains(value)));
        (!is_shared).then(|| (name, values.into_iter().map(|value| literal(value)).collect()))
    })
}

/// The keys besides `images` that tell the targets from the others, if any do.
fn narrowing(targets: &[Use<'_>], others: &[&Use<'_>]) -> Option<Value> {
    let names: BTreeSet<&str> = targets.iter().map(|target| target.container.name.as_str()).collect();
    let same_named: Vec<&Pod> =
        others.iter().filter(|other| names.contains(other.container.name.as_str())).map(|other| other.pod).collect();
    let mut keys = json!({});
    if same_named.len() < others.len() {
        keys["containers"] = names.into_iter().map(literal).collect();
    }
    if !same_named.is_empty() {
        let (name, values) = telling_label(&Vec::from_iter(targets.iter().map(|target| target.pod)), &same_named)?;
        keys["labels"] = json!({name: values});
    }
    Some(keys)
}

/// The match for containers with one image, and whether it leaves out all of the `others` of their repository.
///
/// Under enforcement a new tag that no rule covers would not start, so with `any_tag` it covers more if it can.
pub(super) fn for_image(targets: &[Use<'_>], others: &[&Use<'_>], any_tag: bool) -> (Value, bool) {
    let image = targets.first().map_or("", |target| target.container.image.as_str());
    let narrowed = |images: Value, covers: &dyn Fn(&str) -> bool| {
        let covered: Vec<&Use<'_>> = others.iter().copied().filter(|other| covers(&other.container.image)).collect();
        Some([images, narrowing(targets, &covered)?])
    };
    let own_tag = json!({"images": [literal(image)]});
    let wide = if any_tag {
        narrowed(every_tag_of_variant(image), &|other| variant_of(other) == variant_of(image))
    } else {
        None
    };
    let found = wide.or_else(|| narrowed(own_tag.clone(), &|other| other == image));
    let namespaces: BTreeSet<String> = targets.iter().map(|target| literal(target.namespace)).collect();
    let mut matched = json!({"namespaces": namespaces});
    found.as_ref().map_or(&[own_tag][..], |keys| keys).iter().for_each(|keys| json_patch::merge(&mut matched, keys));
    (matched, found.is_some())
}

/// Drops those that a further key of the match leaves out. Returns whether there were any.
fn narrow(others: &mut Vec<Use<'_>>, still_matches: impl Fn(&Use<'_>) -> bool) -> bool {
    let before = others.len();
    others.retain(still_matches);
    others.len() < before
}

fn has_label(label: &str, value: &String) -> impl Fn(&Use<'_>) -> bool {
    move |other| other.pod.metadata.labels.get(label) == Some(value)
}

/// Containers by their namespace and their name.
pub(super) struct SameNamed<'a>(HashMap<[&'a str; 2], Vec<(&'a WorkloadReport, Use<'a>)>>);

impl<'a> SameNamed<'a> {
    /// Takes those containers on which a rule would have an effect.
    pub fn new(reports: &'a [WorkloadReport], is_affected: impl Fn(&Pod, Place) -> bool) -> Self {
        let mut same_named: HashMap<_, Vec<_>> = HashMap::new();
        for (report, sample) in samples(reports) {
            for (_, container) in sample.pod.containers().filter(|(place, _)| is_affected(&sample.pod, *place)) {
                let used = Use { namespace: &report.name.namespace, pod: &sample.pod, container };
                same_named.entry([used.namespace, &container.name]).or_default().push((report, used));
            }
        }
        Self(same_named)
    }

    /// The match for one container of one workload, and whether it leaves out those of every other workload.
    ///
    /// A rule that `gives_user` of the image is for that variant of the image alone. It may also match the containers
    /// that get the `same` rule.
    pub fn for_workload(
        &self,
        report: &WorkloadReport,
        target: Use<'_>,
        gives_user: bool,
        same: &[Use<'_>],
    ) -> (Value, bool) {
        let name = target.container.name.as_str();
        let same_named = self.0.get(&[target.namespace, name]).into_iter().flatten();
        let mut others: Vec<Use<'_>> =
            same_named.filter(|(other, _)| other.name.id() != report.name.id()).map(|(_, used)| *used).collect();
        others.retain(|other| same.iter().all(|same| !std::ptr::eq(same.container, other.container)));
        let mut matched = json!({"namespaces": [literal(target.namespace)], "containers": [literal(name)]});

        let lasting = report.next.common_labels.iter().filter(|(label, _)| is_lasting(label));
        let is_naming = |(label, value): &(&String, &String)| {
            NAMING_LABELS.contains(&label.as_str()) || **value == report.name.name
        };
        let (naming, further): (Vec<_>, Vec<_>) = lasting.partition(is_naming);
        for &(label, value) in &naming {
            narrow(&mut others, has_label(label, value));
            matched["labels"][label] = literal(value).into();
        }
        if let Some(owner) = target.pod.owner()
            && narrow(&mut others, |other| other.pod.owner().is_some_and(|other| other.kind == owner.kind))
        {
            matched["ownerKinds"] = json!([literal(&owner.kind)]);
        }
        let image = &target.container.image;
        let is_told_by_image = narrow(&mut others, |other| split_tag(&other.container.image).0 == split_tag(image).0);
        if gives_user {
            narrow(&mut others, |other| variant_of(&other.container.image) == variant_of(image));
            json_patch::merge(&mut matched, &every_tag_of_variant(image));
        } else if is_told_by_image || naming.is_empty() {
            json_patch::merge(&mut matched, &every_tag(image));
        }
        // A running pod can have labels that it did not have at admission, such as its role in a database cluster.
        if report.scale.has_template() {
            for (label, value) in further {
                if narrow(&mut others, has_label(label, value)) || naming.is_empty() {
                    matched["labels"][label] = literal(value).into();
                }
            }
        }
        (matched, others.is_empty())
    }
}
