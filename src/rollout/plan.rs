//! The plan of a rollout: which pods it replaces, workload by workload, and which it leaves.

use serde_json::Value;

use super::decide::method::{Method, Wishes};
use super::evidence::Evidence;
use crate::live::LivePod;
use crate::pod::Owner;

/// Why a pod that needs a restart is left.
#[derive(Debug, Clone, PartialEq, Eq)]
pub enum Left {
    /// Such a pod is never evicted.
    ByDesign(&'static str),
    /// Something has to be put right first.
    Because(String),
}

impl Left {
    pub fn reason(&self) -> &str {
        match self {
            Self::ByDesign(reason) => reason,
            Self::Because(reason) => reason,
        }
    }
}

/// The pods of one workload that are to be replaced.
pub struct Replace {
    pub workload: Owner,
    pub method: Method,
    /// In order.
    pub pods: Vec<LivePod>,
    /// The holds that are lifted just before the first of them goes.
    pub lifts: Vec<String>,
    /// The primaries among them, which switch over before they go.
    pub primaries: Vec<String>,
    pub changes: Vec<String>,
    pub warnings: Vec<String>,
    /// Flags that would make it safer.
    pub advice: Vec<String>,
    /// Why they are left unless their trial passes, if that is so.
    pub needs_trial: Option<String>,
    /// Whether that trial has to restart a copy with the modes that its `fsGroup` gives.
    pub(super) tries_wider_modes: bool,
    pub(super) wishes: Wishes,
    /// The first of their replacements, as the owner would submit it. A trial tries this one.
    pub(super) submitted: Value,
    /// The hash of the changes that each replacement got in its dry run.
    pub(super) change_hashes: Vec<Option<String>>,
    pub(super) has_passed_trial: bool,
}

pub enum Entry {
    Replace(Box<Replace>),
    Leave { names: Vec<String>, reason: Left },
}

#[derive(Default)]
pub struct RolloutPlan {
    pub entries: Vec<Entry>,
    /// How many more pods need a restart.
    pub beyond_max_pods: usize,
    /// Each hold of an earlier rollout that no replacement will lift, with the command that does.
    pub idle_holds: Vec<(String, String)>,
    pub(super) evidence: Evidence,
}

impl RolloutPlan {
    pub fn replacements(&self) -> impl Iterator<Item = &Replace> {
        self.entries.iter().filter_map(|entry| match entry {
            Entry::Replace(replace) => Some(&**replace),
            Entry::Leave { .. } => None,
        })
    }

    pub fn pods(&self) -> impl Iterator<Item = &LivePod> {
        self.replacements().flat_map(|replace| &replace.pods)
    }

    /// Whether a pod is left because something has to be put right first.
    pub fn leaves_a_problem(&self) -> bool {
        self.entries.iter().any(|entry| matches!(entry, Entry::Leave { reason: Left::Because(_), .. }))
    }

    pub(super) fn leave(&mut self, name: &str, reason: Left) {
        match self.entries.last_mut() {
            Some(Entry::Leave { names, reason: same }) if *same == reason => names.push(name.to_owned()),
            _ => self.entries.push(Entry::Leave { names: vec![name.to_owned()], reason }),
        }
    }

    /// Adds pods to the entry of their workload.
    pub(super) fn replace(&mut self, new: Replace) {
        let known = self.entries.iter_mut().find_map(|entry| match entry {
            Entry::Replace(known) if known.workload.uid == new.workload.uid => Some(known),
            _ => None,
        });
        let Some(known) = known else { return self.entries.push(Entry::Replace(Box::new(new))) };
        known.pods.extend(new.pods);
        known.change_hashes.extend(new.change_hashes);
        known.needs_trial = known.needs_trial.take().or(new.needs_trial);
        known.tries_wider_modes |= new.tries_wider_modes;
        for (list, items) in [
            (&mut known.lifts, new.lifts),
            (&mut known.primaries, new.primaries),
            (&mut known.changes, new.changes),
            (&mut known.warnings, new.warnings),
            (&mut known.advice, new.advice),
        ] {
            for item in items {
                if !list.contains(&item) {
                    list.push(item);
                }
            }
        }
    }
}
