//! The `match` of a rule for one container of one workload. Its size is right for no other workload.

use std::collections::HashMap;

use serde_json::{Value, json};

use crate::audit::row::Row;
use crate::audit::suggest::scope::{Use, every_tag, is_lasting};
use crate::audit::suggest::{literal, samples};
use crate::audit::usage::Resource;
use crate::baseline::official::split_tag;
use crate::pod::resources::request;

/// Labels that name a workload. A rule has them even if nothing needs them now, so that it leaves out later workloads.
const NAMING_LABELS: [&str; 6] = [
    "app.kubernetes.io/name",
    "app.kubernetes.io/instance",
    "app.kubernetes.io/component",
    "app",
    "release",
    "component",
];

/// The containers that lack a request, by their namespace and their name.
pub(super) struct Namesakes<'a>(HashMap<[&'a str; 2], Vec<(&'a Row, Use<'a>)>>);

/// Drops those that a further key of the match leaves out. Returns whether there were any.
fn narrow(others: &mut Vec<Use<'_>>, still_matches: impl Fn(&Use<'_>) -> bool) -> bool {
    let before = others.len();
    others.retain(still_matches);
    others.len() < before
}

fn has_label(label: &str, value: &String) -> impl Fn(&Use<'_>) -> bool {
    move |other| other.pod.metadata.labels.get(label) == Some(value)
}

impl<'a> Namesakes<'a> {
    pub fn new(rows: &'a [Row]) -> Self {
        let mut namesakes: HashMap<_, Vec<_>> = HashMap::new();
        for (row, sample) in samples(rows) {
            for (place, container) in sample.pod.containers() {
                if Resource::ALL.iter().any(|resource| request(&sample.pod, place, resource.name()).is_none()) {
                    let used = Use { namespace: &row.namespace, pod: &sample.pod, container };
                    namesakes.entry([used.namespace, &container.name]).or_default().push((row, used));
                }
            }
        }
        Self(namesakes)
    }

    /// The match, and whether it leaves out the containers of every other workload.
    pub fn matching(&self, row: &Row, target: Use<'_>) -> (Value, bool) {
        let name = target.container.name.as_str();
        let namesakes = self.0.get(&[target.namespace, name]).into_iter().flatten();
        let mut others: Vec<Use<'_>> =
            namesakes.filter(|(other, _)| other.id() != row.id()).map(|(_, used)| *used).collect();
        let mut matched = json!({"namespaces": [literal(target.namespace)], "containers": [literal(name)]});

        let lasting = row.common_labels.iter().filter(|(label, _)| is_lasting(label));
        let is_naming =
            |(label, value): &(&String, &String)| NAMING_LABELS.contains(&label.as_str()) || **value == row.name;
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
        if narrow(&mut others, |other| split_tag(&other.container.image).0 == split_tag(image).0) || naming.is_empty() {
            matched["images"] = every_tag(image);
        }
        // A running pod can have labels that it did not have at admission, such as its role in a database cluster.
        for (label, value) in further.into_iter().filter(|_| row.has_template()) {
            if narrow(&mut others, has_label(label, value)) || naming.is_empty() {
                matched["labels"][label] = literal(value).into();
            }
        }
        (matched, others.is_empty())
    }
}
