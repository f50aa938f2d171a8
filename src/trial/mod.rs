//! What a trial starts, and what its result means.

pub mod client;
pub mod isolation;
pub mod leftover;
pub mod probe;
pub mod progress;
mod search;

use std::fmt;

use serde_json::{Value, json};

pub use search::{Search, need_in};

use crate::baseline::{Baseline, literal};
use crate::image::Image;
use crate::mend::patch::patch;
use crate::mend::{self, Context, Stage};
use crate::needs::{Confinement, Fact, Need, phrase};
use crate::pod::{Pod, Volume, text};
use crate::standards::{self, Level, Version};
use progress::Failure;

/// How a workload's trial ended, as the report has it.
#[derive(Debug, Clone, PartialEq, Eq)]
pub enum TrialResult {
    Proved(String),
    Failed(String),
    Inconclusive(String),
}

impl fmt::Display for TrialResult {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Self::Proved(message) => write!(f, "trial started: {message}. It did no real work, on no real volume"),
            Self::Failed(message) => write!(f, "trial failed: {message}"),
            Self::Inconclusive(message) => write!(f, "trial inconclusive: {message}"),
        }
    }
}

/// How a trial ended.
pub enum TrialEnding {
    /// With the settings that started the copy.
    Proved(Search),
    /// With the last settings that were tried.
    Failed(Search, Failure),
    Inconclusive(String),
}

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
        let rule = |(index, (name, needs)): (usize, (&str, Vec<&Need>))| json!({"name": format!("trial-{index}"), "match": {"containers": [literal(name)]}, "defaults": Need::defaults(needs)});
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

    /// Why a copy's failure says nothing about the real pod, if it is about a volume that an emptyDir stands in for.
    pub fn artefact_in(&self, failure: &Failure) -> Option<String> {
        let container = self.authored.container(self.authored.find(failure.container.as_ref()?)?)?;
        let mut mounts = container.volume_mounts.iter();
        let is_about =
            |path: &str| failure.log.lines().any(|line| line.contains(path) && line.contains("not permitted"));
        let mount = mounts.find(|mount| {
            self.authored.volume(&mount.name).is_some_and(Volume::is_persistent) && is_about(&mount.mount_path)
        })?;
        Some(format!(
            "the container must own {}, but the emptyDir that replaces its volume in the trial belongs to root: {}",
            text::name(&mount.mount_path),
            failure.line()
        ))
    }

    /// The host name of its first pod, from which a StatefulSet's scripts take their ordinal.
    pub fn host_name(&self) -> Option<&str> {
        self.authored.metadata.labels.get("statefulset.kubernetes.io/pod-name").map(String::as_str)
    }
}

fn with_settings(search: &Search) -> String {
    let given = search.by_container.iter().filter(|(_, settings)| !settings.facts.is_empty());
    let phrases: Vec<String> =
        given.map(|(name, settings)| format!("{} for {}", phrase(&settings.facts), text::name(name))).collect();
    if phrases.is_empty() { "as the baseline mends it".to_owned() } else { format!("with {}", phrases.join(", and ")) }
}

impl TrialEnding {
    pub fn result(&self) -> TrialResult {
        match self {
            Self::Proved(search) => {
                TrialResult::Proved(format!("an isolated copy starts and keeps running {}", with_settings(search)))
            }
            Self::Failed(search, failure) => TrialResult::Failed(format!(
                "a copy of the pod runs unmended, but fails {}: {}",
                with_settings(search),
                failure.line()
            )),
            Self::Inconclusive(reason) => TrialResult::Inconclusive(reason.clone()),
        }
    }

    /// The settings with which a copy of this container has started.
    pub fn proved_settings(&self, (name, image): &(String, Image)) -> Option<Vec<Fact>> {
        let Self::Proved(search) = self else { return None };
        let tried = search.by_container.get(name).filter(|tried| tried.image == *image)?;
        Some(tried.facts.iter().cloned().map(Fact::proved).collect())
    }

    /// Why no settings have been seen to start this container.
    pub fn failure_of(&self, (name, image): &(String, Image)) -> Option<String> {
        let Self::Failed(search, failure) = self else { return None };
        search.by_container.get(name).filter(|tried| tried.image == *image)?;
        // If a container that was not searched has failed, such as one that copies files, it may be for any of them.
        let failed = failure.container.as_ref().filter(|name| search.by_container.contains_key(*name));
        failed.is_none_or(|failed| failed == name).then(|| failure.line())
    }
}
