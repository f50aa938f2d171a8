//! Carries out an undo: sets the hold, and gets rid of the failed pods. Each call does what is still to be done.

use anyhow::{Context, Result};
use jiff::Timestamp;
use serde_json::Value;

use super::Rollout;
use super::begin::await_webhook;
use super::client::Mode;
use super::decide::patroni::Obstacle;
use super::decide::rollback::{Action, next_action};
use super::decide::step::{Step, template_hash};
use super::follow::Followed;
use super::patroni::{self, Purpose};
use crate::live::LivePod;
use crate::namespace::hold::Holds;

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

/// Sets the hold, and takes it away again if the unmended pod would be refused, which would leave the workload no pod.
async fn set_hold(followed: &mut Followed, rollout: &mut Rollout<'_>) -> Result<()> {
    let step = &followed.watch.step;
    tracing::info!("rolling back the workload of {}", step.pod);
    // A person's hold stays theirs.
    let add = |holds: &mut Holds| {
        holds.0.entry(step.hold_name.clone()).or_insert_with(|| step.hold.clone());
    };
    rollout.client.change_holds(add).await?;
    let refusal = match followed.next_pod(rollout.snapshot()) {
        Some(submitted) => await_webhook(rollout, &submitted, false).await?,
        None => None,
    };
    let Some(refusal) = refusal else {
        followed.watch.step.failure.iter_mut().for_each(|failure| failure.has_set_hold = true);
        return Ok(());
    };
    let remove = |holds: &mut Holds| holds.0.retain(|name, hold| *name != step.hold_name || *hold != step.hold);
    rollout.client.change_holds(remove).await?;
    if step.is_rolling_update() {
        followed.watch.step.failure.iter_mut().for_each(|failure| failure.sets_hold = false);
        return Ok(());
    }
    // The next run then judges the replacement anew, and does not begin with the undo.
    let failure = followed.watch.step.failure.take();
    let failed = failure.and_then(|failure| rollout.snapshot().pod(&failure.uid?)).map(LivePod::name);
    followed.is_unmended_refused = true;
    followed.give_up(rollout, format!("the unmended pod would be refused: {refusal}"), failed);
    Ok(())
}

/// Evicts a failed pod that is Ready, once Patroni and its disruption budgets allow that. Says whether it has.
async fn evict(followed: &mut Followed, rollout: &mut Rollout<'_>, live: &LivePod) -> Result<bool> {
    let refusal = match patroni::obstacle(rollout, live, Purpose::Undo).await? {
        Some(Obstacle::Passing(reason) | Obstacle::Lasting(reason)) => reason,
        None => match rollout.client.evict(live, Mode::Real).await {
            Err(error) if matches!(error.code(), Some(404 | 409)) => return Ok(false),
            Err(error) if error.code() == Some(429) => error.to_string(),
            evicted => {
                evicted.context("cannot evict the pod that has crashed")?;
                followed.watch.discard(live);
                return Ok(true);
            }
        },
    };
    let limits = rollout.options.limits;
    if followed.since.elapsed() >= limits.timeout {
        let reason = limits.timed_out(&format!("the eviction of {} was still refused: {refusal}", live.name()));
        followed.give_up(rollout, reason, Some(live.name()));
    }
    rollout.options.pace.show_wait(&refusal);
    Ok(false)
}

/// Takes the next action of a workload's undo, if there is any. Says whether the pods may have changed since they were
/// listed.
pub(super) async fn act(followed: &mut Followed, rollout: &mut Rollout<'_>) -> Result<bool> {
    let step = &followed.watch.step;
    let limits = rollout.options.limits;
    match next_action(&followed.watch, rollout.snapshot(), limits.settle, Timestamp::now()) {
        None => return Ok(false),
        Some(Action::SetHold) => set_hold(followed, rollout).await?,
        Some(Action::AwaitOldPod) if followed.since.elapsed() < limits.timeout => return Ok(false),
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
        Some(Action::Evict(live)) => {
            let live = live.clone();
            return evict(followed, rollout, &live).await;
        }
        Some(Action::GiveUp(reason)) => followed.give_up(rollout, reason.to_owned(), None),
    }
    Ok(true)
}
