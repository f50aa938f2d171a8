//! Rules that keep the non-root defaults from pods that Pod Security Admission exempts.
//!
//! The webhook finds an exemption by itself. A policy from `podmend export`, `preview` and `check -f` cannot.

use serde_json::json;

use super::scope::{Use, for_image};
use super::{Entry, Suggester, samples};
use crate::baseline::Baseline;
use crate::mend::{self, Context};
use crate::pod::{Key, fields};

pub(super) fn entries(suggester: &Suggester<'_>, baseline: &Baseline) -> Vec<Entry> {
    let workloads = &suggester.report.workloads;
    let non_root_defaults = fields::ALL.iter().filter(|field| field.stops_root.is_some());
    let skipped: Vec<String> = non_root_defaults.map(|field| Key::of(field).skip_path()).collect();
    let mut entries = Vec::new();
    for (workload, sample) in samples(workloads).filter(|(workload, _)| workload.next.is_exempt) {
        let cx = Context { is_exempt: false, ..suggester.context(baseline, workload, sample) };
        let unverified = mend::plan(&sample.pod, baseline, &cx.as_enforced()).unverified;
        let neighbours = samples(workloads)
            .filter(|(other, _)| !other.next.is_exempt && other.name.namespace == workload.name.namespace);
        let others: Vec<Use<'_>> = neighbours
            .flat_map(|(_, other)| {
                other.pod.containers().map(|(_, container)| Use {
                    namespace: &workload.name.namespace,
                    pod: &other.pod,
                    container,
                })
            })
            .collect();
        for (_, container) in sample.pod.containers().filter(|(_, container)| unverified.contains(&container.name)) {
            let target = Use { namespace: &workload.name.namespace, pod: &sample.pod, container };
            let alike: Vec<&Use<'_>> = others.iter().filter(|other| other.container.image == container.image).collect();
            let (matched, is_exact) = for_image(&[target], &alike, false);
            entries.push(Entry {
                stem: format!("exempt-{}", container.name),
                comments: vec![format!(
                    "Pod Security Admission exempts the RuntimeClass of {}, so its container may stay root.",
                    workload.name.title()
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
