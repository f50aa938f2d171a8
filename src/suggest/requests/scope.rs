//! The `match` of a rule for one container of one workload. Its size is right for no other workload.

use std::collections::HashMap;

use serde_json::{Value, json};

use crate::baseline::literal;
use crate::check::WorkloadReport;
use crate::image::official::split_tag;
use crate::pod::resources::request;
use crate::sizing::Resource;
use crate::suggest::samples;
use crate::suggest::scope::{NAMING_LABELS, Use, every_tag, is_lasting};

/// The containers that lack a request, by their namespace and their name.
pub(super) struct SameNamed<'a>(HashMap<[&'a str; 2], Vec<(&'a WorkloadReport, Use<'a>)>>);

/// Drops those that a further key of the match leaves out. Returns whether there were any.
fn narrow(others: &mut Vec<Use<'_>>, still_matches: impl Fn(&Use<'_>) -> bool) -> bool {
    let before = others.len();
    others.retain(still_matches);
    others.len() < before
}

fn has_label(label: &str, value: &String) -> impl Fn(&Use<'_>) -> bool {
    move |other| other.pod.metadata.labels.get(label) == Some(value)
}

impl<'a> SameNamed<'a> {
    pub fn new(reports: &'a [WorkloadReport]) -> Self {
        let mut same_named: HashMap<_, Vec<_>> = HashMap::new();
        for (report, sample) in samples(reports) {
            for (place, container) in sample.pod.containers() {
                if Resource::ALL.iter().any(|resource| request(&sample.pod, place, resource.name()).is_none()) {
                    let used = Use { namespace: &report.name.namespace, pod: &sample.pod, container };
                    same_named.entry([used.namespace, &container.name]).or_default().push((report, used));
                }
            }
        }
        Self(same_named)
    }

    /// The match, and whether it leaves out the containers of every other workload.
    pub fn matching(&self, report: &WorkloadReport, target: Use<'_>) -> (Value, bool) {
        let name = target.container.name.as_str();
        let same_named = self.0.get(&[target.namespace, name]).into_iter().flatten();
        let mut others: Vec<Use<'_>> =
            same_named.filter(|(other, _)| other.name.id() != report.name.id()).map(|(_, used)| *used).collect();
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
        if narrow(&mut others, |other| split_tag(&other.container.image).0 == split_tag(image).0) || naming.is_empty() {
            matched["images"] = every_tag(image);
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
