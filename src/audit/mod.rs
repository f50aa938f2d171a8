//! Verdicts, advice and suggestions for workloads and namespaces. No I/O happens here.

pub mod advice;
mod auditor;
pub mod evidence;
pub mod files;
pub mod gate;
pub mod image;
pub mod outage;
pub mod preview;
pub mod quota;
pub mod row;
pub mod sources;
pub mod suggest;
pub mod trial;
pub mod usage;

use std::collections::{BTreeSet, HashMap};
use std::fmt;

use k8s_openapi::api::core::v1::Node;

pub use auditor::Auditor;

use crate::assess::state::ClusterState;
use crate::baseline::Baseline;
use crate::workload::manifest::NotJudged;
use image::{Contents, Image};
use row::Row;
use usage::Usage;

/// Something that the user may not read.
#[derive(Debug, Clone, PartialEq, Eq, PartialOrd, Ord, serde::Serialize)]
pub struct Gap {
    pub namespace: String,
    pub resource: String,
}

impl fmt::Display for Gap {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "Could not read {} in {}.", self.resource, self.namespace)
    }
}

/// The rows, and what they were made from.
#[derive(Default)]
pub struct Audit {
    pub rows: Vec<Row>,
    pub gaps: BTreeSet<Gap>,
    pub not_judged: Vec<NotJudged>,
    /// What concerns a whole namespace or the whole cluster.
    pub warnings: Vec<String>,
    /// The namespaces where a ResourceQuota would refuse mended pods.
    pub over_quota: BTreeSet<String>,
    /// What the ResourceQuotas of each namespace would have left once its pods are mended.
    pub quota_room: HashMap<String, Vec<quota::Room>>,
    pub state: ClusterState,
    /// What the registries said.
    pub images: HashMap<Image, Contents>,
    pub usage: Option<Usage>,
    /// Read only to size requests.
    pub nodes: Vec<Node>,
}

impl Audit {
    /// The images whose registries could add to what is known.
    pub fn images_to_ask(&self) -> BTreeSet<Image> {
        self.rows.iter().flat_map(Row::images_to_ask).cloned().collect()
    }

    /// Settles each verdict, now that all of the evidence is in.
    pub fn conclude(&mut self, baseline: &Baseline) {
        self.rows.iter_mut().for_each(|row| row.conclude(&self.images, baseline));
    }

    pub fn take_usage(&mut self, usage: Usage) {
        self.rows.iter_mut().for_each(|row| usage.note_on(row));
        let mixed: BTreeSet<String> =
            usage.by_container(&self.rows).values().filter_map(usage::Replicas::mixed_clusters).collect();
        self.warnings.extend(mixed.iter().map(|problem| format!("some requests get no active rule: {problem}")));
        self.usage = Some(usage);
    }

    /// Holds the rows against the ResourceQuotas of their namespaces.
    pub fn judge_quotas(&mut self) {
        let mut by_namespace: HashMap<&str, Vec<&Row>> = HashMap::new();
        self.rows.iter().for_each(|row| by_namespace.entry(&row.namespace).or_default().push(row));
        let mut quotas: Vec<_> = self.state.quotas.all().collect();
        quotas.sort_by_key(|(namespace, name, _)| (*namespace, *name));
        for (namespace, _, quota) in quotas {
            let rows = by_namespace.get(namespace).map_or(&[][..], Vec::as_slice);
            self.quota_room.entry(namespace.to_owned()).or_default().extend(quota::room(quota, rows));
            let warnings = quota::warnings(namespace, quota, rows);
            if !warnings.is_empty() {
                self.over_quota.insert(namespace.to_owned());
            }
            self.warnings.extend(warnings);
        }
    }
}
