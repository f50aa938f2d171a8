//! Rules that keep the non-root defaults from pods that Pod Security Admission exempts.
//!
//! The webhook finds an exemption by itself. A policy from `podmend export`, `preview` and `check -f` cannot.

use serde_json::json;

use super::scope::{Use, matching};
use super::{Entry, Suggester, samples};
use crate::baseline::Baseline;
use crate::mend::{self, Context};
use crate::pod::{Key, fields};

pub(super) fn entries(suggester: &Suggester<'_>, baseline: &Baseline) -> Vec<Entry> {
    let rows = &suggester.audit.rows;
    let non_root_defaults = fields::ALL.iter().filter(|field| field.stops_root.is_some());
    let skipped: Vec<String> = non_root_defaults.map(|field| Key::of(field).skip_path()).collect();
    let mut entries = Vec::new();
    for (row, sample) in samples(rows).filter(|(row, _)| row.is_exempt) {
        let cx = Context { is_exempt: false, ..suggester.context(baseline, row, sample) };
        let unverified = mend::plan(&sample.pod, baseline, &cx.as_enforced()).unverified;
        let neighbours = samples(rows).filter(|(other, _)| !other.is_exempt && other.namespace == row.namespace);
        let others: Vec<Use<'_>> = neighbours
            .flat_map(|(_, other)| {
                other.pod.containers().map(|(_, container)| Use {
                    namespace: &row.namespace,
                    pod: &other.pod,
                    container,
                })
            })
            .collect();
        for (_, container) in sample.pod.containers().filter(|(_, container)| unverified.contains(&container.name)) {
            let target = Use { namespace: &row.namespace, pod: &sample.pod, container };
            let alike: Vec<&Use<'_>> = others.iter().filter(|other| other.container.image == container.image).collect();
            let (matched, is_exact) = matching(&[target], &alike, false);
            entries.push(Entry {
                stem: format!("exempt-{}", container.name),
                comments: vec![format!(
                    "Pod Security Admission exempts the RuntimeClass of {}, so its container may stay root.",
                    row.title()
                )],
                rule: Some(json!({"match": matched, "skipFields": skipped})),
                equivalents: Vec::new(),
                is_active: is_exact,
                summary: "These rules are for pods that Pod Security Admission exempts.",
            });
        }
    }
    entries
}
