//! Makes the plan: finds the pods that need a restart, and examines each.

use anyhow::{Context, Result};

use super::decide::method::{Method, Wishes};
use super::decide::{members, warnings};
use super::evidence::Evidence;
use super::examine::{Replacement, examine, without_trial};
use super::next_pod::NotReplaced;
use super::{Depth, Replace, Rollout, RolloutPlan, require_label};
use crate::image::client::Registries;
use crate::live::{Assessment, LivePod, Stale};

/// Which pods a run may replace.
#[derive(Clone, Copy)]
pub struct Selection<'a> {
    pub labels: Option<&'a str>,
    pub max_pods: Option<usize>,
}

/// What the flags allow for the workload of a pod, if `--max-pods` has `room` for that many more.
fn wishes(rollout: &Rollout<'_>, live: &LivePod, selected: &[LivePod], room: Option<usize>) -> Wishes {
    let snapshot = rollout.snapshot();
    let replicas = snapshot.replicas(&snapshot.workload(live));
    let is_selected = |replica: &&LivePod| selected.iter().any(|live| live.uid() == replica.uid());
    let only_some_pods = if room.is_some_and(|room| replicas.len() > room) {
        Some("the Deployment has more pods than --max-pods allows")
    } else if !replicas.iter().filter(|replica| !replica.is_terminating()).all(is_selected) {
        Some("the selector matches only some of the Deployment's pods")
    } else {
        None
    };
    Wishes { surge: rollout.options.surge, only_some_pods }
}

fn entry(
    rollout: &Rollout<'_>,
    evidence: &Evidence,
    (live, assessment): &(LivePod, Assessment),
    wishes: Wishes,
    replacement: Replacement,
) -> Replace {
    let snapshot = rollout.snapshot();
    let mut warnings = warnings::about_method(snapshot, live, replacement.method, wishes);
    warnings.extend(warnings::about_changes(live, assessment, &replacement.admitted));
    if !rollout.options.undo {
        warnings.push("a failed replacement will not be rolled back, since --no-undo was given".to_owned());
    } else if let Some(doubt) = replacement.unmended.doubt(snapshot, evidence.may_hold) {
        warnings.push(format!("podmend may be unable to roll a failed replacement back, since {doubt}"));
    }
    Replace {
        workload: snapshot.workload(live),
        method: replacement.method,
        pods: vec![live.clone()],
        lifts: replacement.lifts.0.into_keys().collect(),
        primaries: Vec::from_iter(replacement.switches_over.then(|| live.name().to_owned())),
        changes: assessment.stale.iter().map(Stale::summary).collect(),
        warnings,
        advice: warnings::advice(snapshot, live, assessment, wishes, rollout.options.trial),
        needs_trial: replacement.needs_trial,
        tries_wider_modes: replacement.tries_wider_modes,
        wishes,
        submitted: replacement.submitted,
        change_hashes: vec![replacement.hold.changes],
        has_passed_trial: false,
    }
}

/// The holds of earlier rollouts whose workloads have no pod that needs a restart, each with the command to lift it.
fn idle_holds(rollout: &Rollout<'_>) -> Vec<(String, String)> {
    let snapshot = rollout.snapshot();
    let holds = snapshot.policy().holds;
    let mut idle = holds.0.clone();
    idle.retain(|_, hold| hold.is_from_rollout());
    for live in snapshot.pods {
        let held = holds.on(&live.view());
        if !held.0.is_empty() && !snapshot.assess(live).stale.is_empty() {
            idle.retain(|name, _| !held.0.contains_key(name));
        }
    }
    idle.into_keys().map(|name| (name.clone(), holds.command_to_lift(&name, snapshot.namespace))).collect()
}

/// Finds the pods to replace, and dry-runs each replacement. Without `registries`, no image is read.
pub async fn plan(
    rollout: &mut Rollout<'_>,
    selection: Selection<'_>,
    registries: Option<&Registries>,
) -> Result<RolloutPlan> {
    rollout.refresh(Depth::Everything).await?;
    require_label(&rollout.survey, rollout.namespace)?;
    let selected = match selection.labels {
        Some(_) => rollout.client.list_pods(selection.labels).await.context("cannot list the pods")?,
        None => rollout.pods.clone(),
    };
    let snapshot = rollout.snapshot();
    let stale = members::stale_pods(snapshot, selected.clone());
    let mut plan = RolloutPlan { idle_holds: idle_holds(rollout), ..RolloutPlan::default() };
    if stale.is_empty() {
        return Ok(plan);
    }
    let evidence = Evidence::gather(rollout, &stale, registries).await?;
    let mut room = selection.max_pods;
    for pod @ (live, assessment) in &stale {
        let workload = snapshot.workload(live);
        let known = plan.replacements().find(|known| known.workload.uid == workload.uid);
        let is_counted = known.is_some_and(|known| known.method != Method::Evict);
        if room == Some(0) && !is_counted {
            plan.beyond_max_pods += 1;
            continue;
        }
        let wishes = known.map_or_else(|| wishes(rollout, live, &selected, room), |known| known.wishes);
        tracing::info!("dry run for {}", live.name());
        match examine(rollout, &evidence, live, assessment, wishes).await {
            Err(NotReplaced::Failed(error)) => return Err(error),
            Err(NotReplaced::Left(reason)) => plan.leave(live.name(), reason),
            Ok(Replacement { needs_trial: Some(reason), .. }) if !rollout.options.trial => {
                plan.leave(live.name(), without_trial(&reason));
            }
            Ok(replacement) => {
                // A restart through the template replaces all of the Deployment's pods.
                let count = match replacement.method {
                    Method::Evict => 1,
                    _ if is_counted => 0,
                    _ => snapshot.replicas(&workload).len(),
                };
                room = room.map(|room| room.saturating_sub(count));
                plan.replace(entry(rollout, &evidence, pod, wishes, replacement));
            }
        }
    }
    Ok(RolloutPlan { evidence, ..plan })
}
