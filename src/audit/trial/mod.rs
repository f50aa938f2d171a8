//! What a trial starts, and what its result means. `evidence::trial` runs it.

pub mod isolation;
pub mod leftover;
pub mod probe;
pub mod progress;
mod search;

use std::fmt;

use serde::Serialize;
use serde_json::{Value, json};

pub use search::{Search, need_in};

use super::evidence::{Confinement, Need, phrase};
use super::row::Row;
use super::suggest::literal;
use super::{Audit, Auditor};
use crate::assess::Verdict;
use crate::baseline::Baseline;
use crate::mend::patch::patch;
use crate::mend::{self, Context, Stage};
use crate::pod::{Pod, Volume, text};
use crate::standards::{self, Finding, Kind, Level, Version};
use progress::Failure;

/// How a workload's trial ended, as the report has it.
#[derive(Debug, Clone, PartialEq, Eq, Serialize)]
#[serde(tag = "result", content = "message", rename_all = "lowercase")]
pub enum Outcome {
    Proved(String),
    Failed(String),
    Inconclusive(String),
}

impl fmt::Display for Outcome {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Self::Proved(message) => write!(f, "trial proved: {message}"),
            Self::Failed(message) => write!(f, "trial failed: {message}"),
            Self::Inconclusive(message) => write!(f, "trial inconclusive: {message}"),
        }
    }
}

/// How a trial ended.
pub enum Ending {
    /// With the cures that started the copy.
    Proved(Search),
    /// With the last cures that were tried.
    Failed(Search, Failure),
    Inconclusive(String),
}

/// A workload that is to be tried.
pub struct Candidate<'a> {
    /// Its position among the audit's rows, or among a rollout's workloads.
    pub index: usize,
    pub kind: &'a str,
    pub name: &'a str,
    /// Its next pod as its author wrote it.
    pub object: &'a Value,
    pub authored: Pod,
    /// The cures to begin with.
    pub search: Search,
    baseline: &'a Baseline,
    cx: Context<'a>,
}

impl<'a> Candidate<'a> {
    /// A workload whose pod is tried as the baseline mends it, with no cure. The error says why it cannot be tried.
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

    /// A row of an audit, as under enforcement, and with the cures that its evidence asks for.
    fn of_row(index: usize, auditor: &'a Auditor, audit: &'a Audit) -> Result<Self, String> {
        let (row, baseline) = (&audit.rows[index], &auditor.baseline);
        if row.verdict == Verdict::Blocked {
            return Err("no copy was started, since the workload is blocked".to_owned());
        }
        let object = row.next_pod.as_ref().ok_or("podmend cannot tell which pod the workload would create next")?;
        let cx = |pod: &Pod| {
            audit.state.context(baseline, &row.namespace, pod, row.owner.as_ref(), auditor.overrides).as_enforced()
        };
        let mut candidate = Self::new(index, (&row.kind, &row.name), object, baseline, cx)?;
        for ((name, image), container) in &row.containers {
            if candidate.authored.containers().any(|(_, own)| own.name == *name && own.image == image.name) {
                candidate.search.add(name, image, container.evidence(image, &audit.images));
            }
        }
        Ok(candidate)
    }

    pub fn namespace(&self) -> &'a str {
        self.cx.namespace
    }

    /// Its next pod as podmend would mend it, with a rule for each cure.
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

/// The workloads with a container that podmend could stop, and that does not yet run as mended.
///
/// Those that cannot be tried come second, each with its position and the reason.
pub fn candidates<'a>(auditor: &'a Auditor, audit: &'a Audit) -> (Vec<Candidate<'a>>, Vec<(usize, Ending)>) {
    let (mut candidates, mut left) = (Vec::new(), Vec::new());
    for (index, _) in audit.rows.iter().enumerate().filter(|(_, row)| row.images_to_ask().next().is_some()) {
        match Candidate::of_row(index, auditor, audit) {
            Ok(candidate) => candidates.push(candidate),
            Err(reason) => left.push((index, Ending::Inconclusive(reason))),
        }
    }
    (candidates, left)
}

fn with_cures(search: &Search) -> String {
    let cures = search.cures.iter().filter(|(_, cure)| !cure.facts.is_empty());
    let cures: Vec<String> =
        cures.map(|(name, cure)| format!("{} for {}", phrase(&cure.facts), text::name(name))).collect();
    if cures.is_empty() { "as the baseline mends it".to_owned() } else { format!("with {}", cures.join(", and ")) }
}

impl Row {
    /// Takes in how its trial ended.
    pub fn take_trial(&mut self, ending: Ending) {
        let outcome = match ending {
            Ending::Proved(search) => {
                let message = format!("an isolated copy starts and keeps running {}", with_cures(&search));
                for (name, cure) in search.cures {
                    let facts = cure.facts.into_iter().map(|fact| fact.proved()).collect();
                    self.containers
                        .entry((name, cure.image))
                        .and_modify(|container| container.seen.proved = Some(facts));
                }
                Outcome::Proved(message)
            }
            Ending::Failed(search, failure) => {
                // If another container has failed, such as one that copies files, no cure has been seen to work.
                let failed = failure.container.as_ref().filter(|name| search.cures.contains_key(*name));
                for (name, cure) in search.cures.iter().filter(|(name, _)| failed.is_none_or(|failed| failed == *name))
                {
                    let key = (name.clone(), cure.image.clone());
                    self.containers.entry(key).and_modify(|container| container.seen.failure = Some(failure.line()));
                }
                Outcome::Failed(format!(
                    "a copy of the pod runs unmended, but fails {}: {}",
                    with_cures(&search),
                    failure.line()
                ))
            }
            Ending::Inconclusive(reason) => Outcome::Inconclusive(reason),
        };
        if let Outcome::Failed(_) = outcome {
            self.fails_only_as_mended = true;
            let remedy =
                "fix the error that the trial reports, or keep the workload in a namespace at the `baseline` level";
            self.find(Finding::new(Kind::Risk, "spec", outcome.to_string(), remedy));
        } else {
            self.note(outcome.to_string());
        }
        self.trial = Some(outcome);
    }
}
