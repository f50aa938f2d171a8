//! What a plan is based on besides the namespace's objects. It is gathered once.

use std::collections::{BTreeSet, HashMap};

use anyhow::Result;
use jiff::Timestamp;

use super::Rollout;
use super::decide::members::is_surely_working;
use super::decide::obstacles::Obstacles;
use super::decide::replacement::hold_for;
use super::decide::risk::{self, Judgement};
use super::decide::snapshot::operator_of;
use super::decide::watch::is_mended;
use super::next_pod::{self, NotReplaced};
use crate::check::{self, Inspect, Report, Subject, WorkloadReport};
use crate::cluster;
use crate::cluster::state::Overrides;
use crate::image::Image;
use crate::image::client::{Depth, Registries};
use crate::live::{Assessment, LivePod};
use crate::namespace::hold::Hold;
use crate::needs::data::{self, ImageVolumes};
use crate::pod::Owner;
use crate::storage;

#[derive(Default)]
pub(super) struct Evidence {
    /// By the workload's kind and name.
    judgements: HashMap<(String, String), Judgement>,
    pub image_volumes: ImageVolumes,
    pub obstacles: Obstacles,
    pub may_hold: bool,
    /// The holds whose pods would no longer get what they failed with.
    pub outdated_holds: BTreeSet<String>,
    /// The UIDs of the mended pods that an earlier run has made.
    earlier_replacements: BTreeSet<String>,
}

/// The hold that a failure of this pod's replacement would leave. It is `None` if there would be no replacement.
pub(super) async fn next_hold(rollout: &Rollout<'_>, live: &LivePod) -> Result<Option<Hold>> {
    let dry_run = async {
        let submitted = next_pod::submitted(rollout, live, &rollout.snapshot().assess(live)).await?;
        next_pod::admitted(rollout, &submitted, true).await
    };
    match dry_run.await {
        Ok(admitted) => Ok(Some(hold_for(&admitted.view()))),
        Err(NotReplaced::Left(_)) => Ok(None),
        Err(NotReplaced::Failed(error)) => Err(error),
    }
}

/// Asks the installed podmend, whose presets can differ from this program's.
async fn outdated_holds(rollout: &Rollout<'_>) -> Result<BTreeSet<String>> {
    let holds = rollout.snapshot().policy().holds;
    let mut outdated = BTreeSet::new();
    let mut current = BTreeSet::new();
    for live in rollout.pods.iter().filter(|live| !live.is_finished() && !live.is_terminating()) {
        for (name, hold) in holds.on(&live.view()).0.into_iter().filter(|(_, hold)| hold.is_from_rollout()) {
            // An operator's pods differ, and any of them can be the one that failed.
            if current.contains(&name) || outdated.contains(&name) && operator_of(live).is_none() {
                continue;
            }
            match next_hold(rollout, live).await? {
                Some(next) if hold.is_outdated_by(&next) => outdated.insert(name),
                Some(_) => current.insert(name),
                None => false,
            };
        }
    }
    Ok(&outdated - &current)
}

async fn obstacles(rollout: &Rollout<'_>) -> Result<Obstacles> {
    let nodes = cluster::nodes(&rollout.cluster.client).await?;
    if nodes.is_none() {
        tracing::warn!(
            "you lack the RBAC permission to list nodes, so podmend cannot check that a new pod fits on one"
        );
    }
    // A budget that cannot be read still refuses the eviction.
    let budgets = rollout.client.list_if_allowed().await?;
    let nodes = nodes.unwrap_or_default();
    let mut claims_on_any_node = BTreeSet::new();
    if nodes.len() > 1 && rollout.claims.as_ref().is_some_and(|claims| !claims.is_empty()) {
        for ((namespace, claim), volume) in storage::client::volumes(&rollout.cluster.client).await?.unwrap_or_default()
        {
            if namespace == rollout.namespace && volume.host_path.is_some() && volume.node_affinity.is_none() {
                claims_on_any_node.insert(claim);
            }
        }
    }
    Ok(Obstacles { nodes, budgets: budgets.unwrap_or_default(), claims_on_any_node })
}

impl Evidence {
    pub async fn gather(
        rollout: &Rollout<'_>,
        stale: &[(LivePod, Assessment)],
        registries: Option<&Registries>,
    ) -> Result<Self> {
        let subject = Subject::Cluster { cluster: rollout.cluster, namespace: Some(rollout.namespace) };
        let options = check::Options { registries, inspect: Inspect::WithClaims, ..check::Options::default() };
        let Report { criteria, workloads, evidence, .. } =
            check::run(&subject, rollout.baseline.clone(), Overrides::default(), &options).await?;
        let judge = |it: &WorkloadReport| ((it.name.kind.clone(), it.name.name.clone()), Judgement::new(it, &evidence));
        let judgements = workloads.iter().map(judge).collect();
        let mut images = evidence.images;
        if !rollout.options.delete_emptydir_data
            && let Some(registries) = registries
        {
            let mut unread = BTreeSet::new();
            for (_, Assessment { pod, .. }) in stale {
                unread.extend(
                    data::servers(&pod.spec).map(|container| Image::of(pod, &container.image, &criteria.nodes)),
                );
            }
            unread.retain(|image| !images.contains_key(image));
            images.extend(registries.contents(unread, Depth::Config).await);
        }
        let is_replacement = |live: &&LivePod| {
            is_mended(live) && rollout.journal.steps().iter().any(|step| step.has_made(rollout.snapshot(), live))
        };
        let earlier_replacements = rollout.pods.iter().filter(is_replacement).map(|live| live.uid().to_owned());
        Ok(Self {
            earlier_replacements: earlier_replacements.collect(),
            judgements,
            image_volumes: images.into_iter().map(|(image, contents)| (image.name, contents.known_volumes())).collect(),
            obstacles: obstacles(rollout).await?,
            may_hold: rollout.client.may_hold().await,
            outdated_holds: outdated_holds(rollout).await?,
        })
    }

    /// Whether podmend's earlier changes keep a pod from working, so that a replacement can only help.
    pub fn is_already_down(&self, live: &LivePod) -> bool {
        let was_left_down = self.earlier_replacements.contains(live.uid()) && !is_surely_working(live);
        was_left_down || risk::is_already_down(live, Timestamp::now())
    }

    pub fn judgement(&self, workload: &Owner) -> Option<&Judgement> {
        self.judgements.get(&(workload.kind.clone(), workload.name.clone()))
    }
}
