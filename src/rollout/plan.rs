//! The plan of a rollout: which pods it replaces, workload by workload, and which it leaves.

use std::cmp::Reverse;

use anyhow::{Context, Result};
use kube::ResourceExt;
use serde_json::Value;

use super::obstacles::Obstacles;
use super::pods::ordinal;
use super::preflight::Replacement;
use super::{Left, Rollout};
use crate::assess::{Assessment, LivePod, Stale};
use crate::baseline::presets;
use crate::pod::{Owner, names};

/// The pods of one workload that are to be replaced.
pub struct Replace {
    pub workload: Owner,
    /// In order.
    pub pods: Vec<LivePod>,
    pub changes: Vec<String>,
    pub warnings: Vec<String>,
    /// Flags that would make it safer.
    pub advice: Vec<String>,
    /// The first of their replacements, as the owner would submit it.
    pub(super) submitted: Value,
}

pub enum Entry {
    Replace(Box<Replace>),
    Leave { names: Vec<String>, reason: Left },
}

#[derive(Default)]
pub struct Plan {
    /// The held owners that the baseline in force has not been tried on.
    pub lifts: Vec<String>,
    /// The pods that an interrupted `--surge` left outside their ReplicaSet.
    pub detached: Vec<String>,
    pub entries: Vec<Entry>,
    /// How many more pods need a restart.
    pub beyond_max_pods: usize,
}

fn add_new(list: &mut Vec<String>, items: impl IntoIterator<Item = String>) {
    for item in items {
        if !list.contains(&item) {
            list.push(item);
        }
    }
}

impl Plan {
    pub fn replacements(&self) -> impl Iterator<Item = &Replace> {
        self.entries.iter().filter_map(|entry| match entry {
            Entry::Replace(replace) => Some(&**replace),
            Entry::Leave { .. } => None,
        })
    }

    pub fn pods(&self) -> impl Iterator<Item = &LivePod> {
        self.replacements().flat_map(|replace| &replace.pods)
    }

    /// Whether carrying it out would change anything.
    pub fn has_work(&self) -> bool {
        self.pods().next().is_some() || !self.lifts.is_empty() || !self.detached.is_empty()
    }

    /// Whether a pod is left because something has to be put right first.
    pub fn leaves_a_problem(&self) -> bool {
        !self.detached.is_empty()
            || self.entries.iter().any(|entry| matches!(entry, Entry::Leave { reason: Left::Because(_), .. }))
    }

    fn leave(&mut self, name: &str, reason: Left) {
        match self.entries.last_mut() {
            Some(Entry::Leave { names, reason: same }) if *same == reason => names.push(name.to_owned()),
            _ => self.entries.push(Entry::Leave { names: vec![name.to_owned()], reason }),
        }
    }

    fn entry_for(&mut self, workload: Owner, submitted: Value) -> &mut Replace {
        let is_its = |entry: &Entry| matches!(entry, Entry::Replace(known) if known.workload.uid == workload.uid);
        let index = self.entries.iter().position(is_its).unwrap_or(self.entries.len());
        if index == self.entries.len() {
            let (pods, changes, warnings, advice) = Default::default();
            self.entries.push(Entry::Replace(Box::new(Replace {
                workload,
                pods,
                changes,
                warnings,
                advice,
                submitted,
            })));
        }
        match &mut self.entries[index] {
            Entry::Replace(replace) => replace,
            Entry::Leave { .. } => unreachable!("the entry at that index replaces"),
        }
    }
}

impl Rollout<'_> {
    pub(super) fn is_primary(&self, live: &LivePod) -> bool {
        presets::is_primary(&live.view(), self.namespace)
    }

    /// The pods that need a restart, owner by owner: those that are down first, then from the highest ordinal, and the
    /// primary last.
    fn stale_pods(&self, selected: Vec<LivePod>) -> Vec<(LivePod, Assessment)> {
        let running = selected.into_iter().filter(|live| !live.is_finished() && !live.is_terminating());
        let mut pods: Vec<_> =
            running.map(|live| (self.assess(&live), live)).map(|(assessment, live)| (live, assessment)).collect();
        pods.retain(|(live, assessment)| !assessment.stale.is_empty() && !live.labels().contains_key(names::DETACHED));
        pods.sort_by_cached_key(|(live, _)| {
            let (owner, name) = (Owner::of(&live.metadata).map(|owner| owner.name), live.name().to_owned());
            (self.top_owner(live), live.is_ready(), self.is_primary(live), owner, Reverse(ordinal(&name)), name)
        });
        pods
    }

    async fn examine(
        &mut self,
        live: &LivePod,
        assessment: &Assessment,
        obstacles: &Obstacles,
    ) -> Result<Result<Replacement, Left>> {
        tracing::info!("dry run for {}", live.name());
        Ok(self.preflight(live, assessment, true).await?.and_then(|replacement| {
            let budget = obstacles.in_budgets(live).filter(|_| !self.surges(live));
            let hint = if self.obstacle_to_surge(live).is_none() {
                "; with --surge, a new pod would be started first"
            } else {
                ""
            };
            let obstacle = budget
                .map(|reason| reason + hint)
                .or_else(|| obstacles.on_nodes(&assessment.pod, &replacement.admitted));
            obstacle.map_or(Ok(replacement), |reason| Err(Left::Because(reason)))
        }))
    }

    /// Finds the pods to replace among those with the labels of `selector`, and dry-runs each replacement.
    pub async fn plan(&mut self, selector: Option<&str>, max_pods: Option<usize>) -> Result<Plan> {
        let selected = self.list_pods(selector).await.context("cannot list the pods")?;
        self.pods = match selector {
            Some(_) => self.list_pods(None).await.context("cannot list the pods")?,
            None => selected.clone(),
        };
        let mut plan = Plan { lifts: self.holds_to_lift(), detached: self.detached_pods(), ..Plan::default() };
        let holds = self.policy().holds;
        let has_pod_of =
            |pods: &[LivePod], owner: &String| pods.iter().any(|live| holds.of(&live.view()).as_ref() == Some(owner));
        plan.lifts.retain(|owner| has_pod_of(&selected, owner) || !has_pod_of(&self.pods, owner));

        let stale = self.stale_pods(selected);
        let obstacles =
            if stale.is_empty() { Obstacles::default() } else { Obstacles::read(&self.client, self.namespace).await? };
        let may_hold = stale.is_empty() || self.may_hold().await;
        for (live, assessment) in stale {
            if max_pods.is_some_and(|most| plan.pods().count() >= most) {
                plan.beyond_max_pods += 1;
                continue;
            }
            match self.examine(&live, &assessment, &obstacles).await? {
                Err(reason) => plan.leave(live.name(), reason),
                Ok(Replacement { submitted, admitted }) => {
                    let entry = plan.entry_for(self.workload(&live).unwrap_or_default(), submitted);
                    add_new(&mut entry.changes, assessment.stale.iter().map(Stale::summary));
                    add_new(&mut entry.warnings, self.warnings(&live, &assessment, &admitted, may_hold));
                    add_new(&mut entry.advice, self.advice(&live, &assessment));
                    entry.pods.push(live);
                }
            }
        }
        Ok(plan)
    }
}
