//! What a trial starts, and what its result means.

pub mod client;
mod ending;
pub mod isolation;
pub mod leftover;
pub mod probe;
pub mod progress;
mod search;
mod volumes;

use std::collections::BTreeMap;

use serde_json::{Value, json};

pub use ending::{TrialEnding, TrialResult};
pub use search::Search;

use crate::baseline::{Baseline, literal};
use crate::mend::patch::patch;
use crate::mend::{self, Context, Stage};
use crate::needs::{Confinement, Need};
use crate::pod::{Pod, text};
use crate::standards::{self, Level, Version};

/// A workload that is to be tried.
pub struct Candidate<'a> {
    /// Its position among the workloads of a check or of a rollout.
    pub index: usize,
    pub kind: &'a str,
    pub name: &'a str,
    /// Its next pod as its author wrote it.
    pub object: &'a Value,
    pub authored: Pod,
    /// The settings to begin with.
    pub search: Search,
    baseline: &'a Baseline,
    cx: Context<'a>,
}

impl<'a> Candidate<'a> {
    /// A workload whose pod is tried as the baseline mends it, with no further settings. The error says why it cannot be tried.
    pub fn new(
        index: usize,
        (kind, name): (&'a str, &'a str),
        object: &'a Value,
        baseline: &'a Baseline,
        cx: impl FnOnce(&Pod) -> Context<'a>,
    ) -> Result<Self, String> {
        let authored = Pod::from_manifest(object).map_err(|error| error.to_string())?;
        let cx = Context { stage: Stage::Authored, ..cx(&authored) };
        // This covers privileged containers, host namespaces, hostPath volumes, and probes and hooks that name a host.
        if let Some(violation) = standards::check(&authored, Level::Baseline, Version::LATEST).first() {
            return Err(format!(
                "no copy was started, since the unmended pod violates the `baseline` level, so a copy might \
                 reach its node ({})",
                violation.line()
            ));
        }
        if authored.containers().any(|(_, container)| !container.volume_devices.is_empty()) {
            return Err("no copy was started, since an emptyDir cannot stand in for a block device".to_owned());
        }
        Ok(Self { index, kind, name, object, authored, search: Search::default(), baseline, cx })
    }

    pub fn namespace(&self) -> &'a str {
        self.cx.namespace
    }

    /// Its next pod as podmend would mend it, with a rule for the settings of each container.
    pub fn mended(&self, search: &Search) -> Result<(Value, Pod), String> {
        let rule = |(index, (name, needs)): (usize, (&str, Vec<&Need>))| {
            let mut rule = Need::rule(name, needs);
            rule["name"] = format!("trial-{index}").into();
            rule["match"] = json!({"containers": [literal(name)]});
            rule
        };
        let rules: Vec<Value> = search.needs().enumerate().map(rule).collect();
        let mut baseline = self.baseline.clone();
        baseline.rules.extend(Baseline::from_tree(&json!({"rules": rules})).map_err(|error| error.to_string())?.rules);
        let pod = mend::plan(&self.authored, &baseline, &self.cx).pod;
        for (name, needs) in search.needs() {
            let container = pod.find(name).map(|place| Confinement::of(&pod, place));
            if let Some(need) = needs.iter().find(|need| container.as_ref().is_some_and(|has| !need.is_met_by(has))) {
                let name = text::name(name);
                return Err(format!(
                    "container {name} needs {need}, but a value in the pod's spec, or an `override` or \
                     `skipFields` in the baseline file, prevents that"
                ));
            }
        }
        let mut object = self.object.clone();
        patch(&self.authored, &pod, &[], true).apply(&mut object).map_err(|error| error.to_string())?;
        Ok((object, pod))
    }

    /// The volumes that a new replica gets anew, and whether anyone may write to each.
    pub fn new_volumes(&self) -> BTreeMap<String, bool> {
        let mut volumes = BTreeMap::new();
        for (_, container) in self.authored.containers() {
            let new = self.search.by_container.get(&container.name).into_iter().flat_map(|it| &it.new_volumes);
            volumes
                .extend(new.filter_map(|(path, is_open)| Some((container.mount_over(path)?.name.clone(), *is_open))));
        }
        volumes
    }

    /// The host name of its first pod, from which a StatefulSet's scripts take their ordinal.
    pub fn host_name(&self) -> Option<&str> {
        self.authored.metadata.labels.get("statefulset.kubernetes.io/pod-name").map(String::as_str)
    }
}
