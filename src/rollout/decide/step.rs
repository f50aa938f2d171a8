//! One replacement, with all that a later run needs to finish or undo it. The Lease stores it as JSON.

use std::collections::{BTreeMap, BTreeSet};

use jiff::Timestamp;
use serde::{Deserialize, Serialize};
use serde_json::Value;

use super::snapshot::Snapshot;
use super::undo::Unmended;
use crate::baseline::short_hash;
use crate::live::LivePod;
use crate::namespace::hold::{Hold, Holds};
use crate::needs::log::KnownErrors;
use crate::pod::{Owner, names};

/// Tells the pods that a workload had at one moment from later ones, without listing them all.
#[derive(Debug, Clone, Default, PartialEq, Eq, Serialize, Deserialize)]
pub struct Existing {
    /// When the newest was created. That is only exact to the second.
    newest: Option<Timestamp>,
    /// The UIDs of all that were created in that second.
    uids: BTreeSet<String>,
}

fn created(live: &LivePod) -> Option<Timestamp> {
    live.metadata.creation_timestamp.as_ref().map(|time| time.0)
}

impl Existing {
    pub fn new(pods: &[&LivePod]) -> Self {
        let newest = pods.iter().filter_map(|live| created(live)).max();
        let uids = pods.iter().filter(|live| created(live) == newest).map(|live| live.uid().to_owned()).collect();
        Self { newest, uids }
    }

    pub fn contains(&self, live: &LivePod) -> bool {
        created(live) < self.newest || self.uids.contains(live.uid())
    }
}

/// A restart of a Deployment through its template.
#[derive(Debug, Clone, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "camelCase")]
pub struct Restart {
    /// The value of the annotation, which the new pods get too.
    pub at: String,
    /// The hash of the template with that annotation. The template itself can hold credentials.
    pub template_hash: String,
    pub may_overlap: bool,
}

pub fn template_hash(deployment: &Value) -> String {
    short_hash(deployment["spec"]["template"].to_string().as_bytes())
}

impl Restart {
    pub fn is_in(&self, deployment: &Value) -> bool {
        deployment["spec"]["template"]["metadata"]["annotations"][names::RESTARTED_AT] == self.at
    }

    pub fn has_made(&self, live: &LivePod) -> bool {
        live.metadata.annotations.as_ref().and_then(|all| all.get(names::RESTARTED_AT)) == Some(&self.at)
    }
}

/// Why a step is being undone, and how.
#[derive(Debug, Clone, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "camelCase")]
pub struct Failure {
    pub reason: String,
    /// The UID of the replacement that has failed, unless it was refused.
    pub uid: Option<String>,
    /// Without a hold, only a Deployment's template is restored.
    pub sets_hold: bool,
    pub has_set_hold: bool,
}

#[derive(Debug, Clone, Default, PartialEq, Eq, Serialize, Deserialize)]
#[serde(default, rename_all = "camelCase")]
pub struct Step {
    /// The name of the old pod.
    pub pod: String,
    pub uid: String,
    /// Its direct owner.
    pub owner: Owner,
    pub workload: Owner,
    /// How many pods the workload had.
    pub size: usize,
    /// The pods that it had before the first of its steps. Any other is a replacement.
    pub existing: Existing,
    /// How many of the baseline's changes the old pod lacked.
    pub lacked: usize,
    /// `None` for an eviction.
    pub restart: Option<Restart>,
    /// The holds that are lifted for it, and are put back if it does not begin.
    pub lifted: Holds,
    /// The hold that undoes it.
    pub hold_name: String,
    pub hold: Hold,
    pub unmended: Unmended,
    /// What it does to the volumes that no undo takes back.
    pub lasting_change: Option<String>,
    /// The permission errors in the old pod's log, for each container whose user changes.
    #[serde(skip_serializing_if = "BTreeMap::is_empty")]
    pub known_errors: BTreeMap<String, KnownErrors>,
    /// Set once it is being undone.
    pub failure: Option<Failure>,
}

impl Step {
    pub fn is_rolling_update(&self) -> bool {
        self.restart.as_ref().is_some_and(|restart| restart.may_overlap)
    }

    /// Whether a pod is a replacement of this step, or of an earlier one of its workload.
    pub fn has_made(&self, snapshot: Snapshot<'_>, live: &LivePod) -> bool {
        snapshot.workload(live).uid == self.workload.uid && !self.existing.contains(live)
    }

    /// Whether the eviction or the restart has taken place.
    pub fn has_begun(&self, snapshot: Snapshot<'_>) -> bool {
        let deployment = snapshot.object(&self.workload).map(|(_, object)| object);
        let is_restarted = self.restart.as_ref().zip(deployment).is_some_and(|(restart, object)| restart.is_in(object));
        self.failure.is_some() || is_restarted || snapshot.pod(&self.uid).is_none()
    }
}
