//! Carries out an undo: sets the hold, and gets rid of the failed pods. Each call does what is still to be done.

use anyhow::{Context, Result};
use jiff::Timestamp;
use serde_json::Value;

use super::Rollout;
use super::begin::await_webhook;
use super::client::Mode;
use super::decide::method::{harm_of_eviction, has_recreate_strategy};
use super::decide::snapshot::Snapshot;
use super::decide::step::{Restart, Step, template_hash};
use super::follow::Followed;
use crate::assess::LivePod;
use crate::pod::Owner;

/// What an undo has to do next.
enum Action<'a> {
    SetHold,
    /// Under `Recreate`, the earlier ReplicaSet would not wait for a pod of its own.
    AwaitOldPod,
    RestoreTemplate(&'a Value),
    /// The way to replace failed pods that must not overlap with the next.
    Restart(&'a Value, Vec<&'a LivePod>),
    Remove(Vec<&'a LivePod>),
    GiveUp(&'static str),
}

fn next_action<'a>(followed: &Followed, snapshot: Snapshot<'a>) -> Option<Action<'a>> {
    let step = &followed.watch.step;
    let sets_hold = step.failure.as_ref()?.sets_hold;
    if sets_hold && !followed.has_set_hold {
        return Some(Action::SetHold);
    }
    let failing = if sets_hold { followed.watch.failing(snapshot, Timestamp::now()) } else { Vec::new() };
    if !failing.is_empty() && followed.watch.has_discarded_too_many() {
        return Some(Action::GiveUp("its new pods are still mended, although it is held"));
    }
    if let Some(restart @ Restart { may_overlap, .. }) = &step.restart
        && let Some((_, deployment)) = snapshot.object(&step.workload)
        && (restart.is_in(deployment) || !may_overlap && !failing.is_empty())
    {
        let is_old_pod_stopping = snapshot.pods.iter().any(|live| live.uid() == step.uid && live.is_terminating());
        return Some(if !may_overlap && !has_recreate_strategy(deployment) {
            Action::GiveUp("the Deployment no longer has the strategy Recreate, so two pods would run at once")
        } else if !may_overlap && is_old_pod_stopping {
            Action::AwaitOldPod
        } else if restart.is_in(deployment) {
            Action::RestoreTemplate(deployment)
        } else {
            Action::Restart(deployment, failing)
        });
    }
    let would_overlap = |live: &&LivePod| {
        Owner::of(&live.metadata).as_ref() != Some(&step.owner) && harm_of_eviction(snapshot, live, None).is_some()
    };
    if failing.iter().any(would_overlap) {
        return Some(Action::GiveUp("its workload has changed since, so that two pods could run at once"));
    }
    (!failing.is_empty()).then_some(Action::Remove(failing))
}

pub(super) fn has_work(followed: &Followed, snapshot: Snapshot<'_>) -> bool {
    next_action(followed, snapshot).is_some()
}

async fn restart(rollout: &Rollout<'_>, deployment: &Value) -> Result<()> {
    let restarted = rollout.client.restart(deployment, &Timestamp::now().to_string(), Mode::Real).await;
    restarted.map(drop).context("cannot restart the Deployment")
}

/// Gives a Deployment its earlier template. If someone else has changed the template since, their change stays.
async fn restore_template(rollout: &Rollout<'_>, step: &Step, deployment: &Value) -> Result<()> {
    let is_unchanged = step.restart.as_ref().is_some_and(|restart| restart.template_hash == template_hash(deployment));
    match rollout.client.owner(&step.owner).await.context("cannot read the earlier ReplicaSet")? {
        Some(earlier) if is_unchanged => {
            rollout.client.restore_template(deployment, &earlier).await.context("cannot restore the template")
        }
        _ => restart(rollout, deployment).await,
    }
}

/// Takes the next action of a workload's undo, if there is any.
pub(super) async fn act(followed: &mut Followed, rollout: &mut Rollout<'_>) -> Result<()> {
    let step = &followed.watch.step;
    let limits = rollout.options.limits;
    match next_action(followed, rollout.snapshot()) {
        None => {}
        Some(Action::SetHold) => {
            tracing::info!("rolling back the workload of {}", step.pod);
            // A person's hold stays theirs.
            let add = |holds: &mut crate::assess::hold::Holds| {
                holds.0.entry(step.hold_name.clone()).or_insert_with(|| step.hold.clone());
            };
            rollout.client.change_holds(add).await?;
            if let Some(submitted) = &followed.submitted {
                await_webhook(rollout, submitted, false).await?;
            }
            followed.has_set_hold = true;
        }
        Some(Action::AwaitOldPod) if followed.since.elapsed() < limits.timeout => {}
        Some(Action::AwaitOldPod) => {
            followed.give_up(rollout, limits.timed_out("the old pod is still terminating"), None)
        }
        Some(Action::RestoreTemplate(deployment)) => restore_template(rollout, step, deployment).await?,
        Some(Action::Restart(deployment, failing)) => {
            restart(rollout, deployment).await?;
            failing.into_iter().for_each(|live| followed.watch.discard(live));
        }
        Some(Action::Remove(failing)) => {
            for live in failing {
                rollout.client.remove(live).await.context("cannot delete the failed pod")?;
                followed.watch.discard(live);
            }
        }
        Some(Action::GiveUp(reason)) => followed.give_up(rollout, reason.to_owned(), None),
    }
    Ok(())
}
