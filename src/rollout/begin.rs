//! Begins one step: prepares it, lifts its holds, and evicts the pod or restarts its Deployment.

use std::collections::BTreeMap;

use anyhow::{Context, Result};
use jiff::Timestamp;
use serde_json::Value;
use tokio::time::{Instant, sleep};

use super::client::Mode;
use super::decide::members::{self, Wait};
use super::decide::method::Method;
use super::decide::obstacles::Obstacles;
use super::decide::step::{Existing, Step};
use super::decide::warnings::lasting_change;
use super::decide::watch::is_mended;
use super::evidence::Evidence;
use super::examine::{examine, without_trial};
use super::follow::{Followed, Stage};
use super::next_pod::{NotReplaced, leave_if};
use super::{Depth, RETRY, Replace, Rollout, WEBHOOK_DELAY, logs};
use crate::cluster::{self, pods};
use crate::live::LivePod;
use crate::namespace::hold;
use crate::pod::{Owner, Pod};

/// A step that has not been seen to begin yet.
pub(super) struct Prepared {
    pub step: Step,
    /// The replacement as its owner would submit it. The Lease does not store it, since it can hold credentials.
    pub submitted: Option<Value>,
}

/// Why the other pods of a pod's owner cannot spare it now.
pub(super) fn reason_to_wait(
    rollout: &Rollout<'_>,
    evidence: &Evidence,
    live: &LivePod,
    followed: &[Followed],
) -> Option<Wait> {
    let snapshot = rollout.snapshot();
    let has_settled = |other: &LivePod| {
        followed.iter().any(|followed| followed.watch.has_settled(other))
            || members::has_been_ready_for(other, rollout.options.limits.settle, Timestamp::now())
    };
    let before = rollout.journal.members(&snapshot.workload(live));
    members::reason_to_wait(snapshot, live, before, |pod| evidence.is_already_down(pod), has_settled)
}

/// Leaves a pod whose node has been cordoned since the plan was made, if it may not run on another.
async fn require_node(rollout: &Rollout<'_>, old: &Pod) -> Result<(), NotReplaced> {
    let Some(node) = &old.spec.node_name else { return Ok(()) };
    if !rollout.client.is_cordoned(node).await? {
        return Ok(());
    }
    let nodes = cluster::nodes(&rollout.cluster.client).await?.unwrap_or_default();
    leave_if(Obstacles { nodes, ..Obstacles::default() }.on_cordoned_node(old))
}

/// Judges a pod anew, and leaves it if its replacement is no longer the one that was planned.
pub(super) async fn prepare(
    rollout: &Rollout<'_>,
    evidence: &Evidence,
    planned: &Replace,
    live: &LivePod,
    followed: &[Followed],
) -> Result<Prepared, NotReplaced> {
    let snapshot = rollout.snapshot();
    let old = snapshot.assess(live);
    let mut wishes = planned.wishes;
    wishes.surge &= planned.method == Method::RollingUpdate;
    let replacement = examine(rollout, evidence, live, &old, wishes).await?;
    let changes = &replacement.hold.changes;
    if replacement.method != planned.method || !planned.change_hashes.contains(changes) {
        return Err("its workload or the baseline file has changed since the plan was made".to_owned().into());
    }
    if planned.method != Method::RollingUpdate {
        require_node(rollout, &old.pod).await?;
    }
    let has_passed_trial = planned.has_passed_trial && planned.change_hashes.first() == Some(changes);
    if let Some(reason) = &replacement.needs_trial
        && !has_passed_trial
    {
        return Err(NotReplaced::Left(without_trial(reason)));
    }
    let workload = snapshot.workload(live);
    let running = followed.iter().filter(|followed| followed.stage != Stage::GivenUp);
    let earlier = running.map(|followed| &followed.watch.step).find(|step| step.workload.uid == workload.uid);
    let is_accepted = evidence.judgement(&workload).is_some_and(|judgement| judgement.accepts_permission_errors);
    let known_errors = if is_accepted { BTreeMap::new() } else { logs::known_errors(rollout, live, &old).await };
    let step = Step {
        pod: live.name().to_owned(),
        uid: live.uid().to_owned(),
        owner: Owner::of(&live.metadata).unwrap_or_default(),
        size: snapshot.replicas(&workload).iter().filter(|replica| !replica.is_terminating()).count(),
        existing: earlier.map_or_else(|| Existing::new(&snapshot.pods_of(&workload)), |step| step.existing.clone()),
        workload,
        lacked: old.stale.len(),
        restart: replacement.restart,
        lifted: replacement.lifts,
        hold_name: hold::name_for(&old.pod).unwrap_or_default(),
        hold: replacement.hold,
        unmended: replacement.unmended,
        lasting_change: lasting_change(&old.pod, &replacement.admitted),
        known_errors,
        failure: None,
    };
    Ok(Prepared { step, submitted: Some(replacement.submitted) })
}

/// Waits until the webhook has seen a change of a hold, so that it does or does not mend this pod.
///
/// Returns the API server's words if it still refuses the pod by then.
pub(super) async fn await_webhook(rollout: &mut Rollout<'_>, submitted: &Value, mends: bool) -> Result<Option<String>> {
    let deadline = Instant::now() + WEBHOOK_DELAY.min(rollout.options.limits.timeout);
    loop {
        let refusal = match rollout.client.dry_run(submitted).await {
            Ok(pod) if is_mended(&pod) != mends => None,
            Err(error) if pods::is_refused(&error) => Some(pods::without_generated_name(&error)),
            // Any other error tells nothing, and the real pod will.
            Ok(_) | Err(_) => return Ok(None),
        };
        if Instant::now() >= deadline {
            return Ok(refusal);
        }
        sleep(rollout.pause).await;
        rollout.journal.renew().await?;
    }
}

pub(super) async fn lift_holds(rollout: &mut Rollout<'_>, step: &Step, submitted: Option<&Value>) -> Result<()> {
    rollout.client.change_holds(|holds| holds.0.retain(|name, hold| step.lifted.0.get(name) != Some(hold))).await?;
    if let Some(submitted) = submitted {
        await_webhook(rollout, submitted, true).await?;
    }
    rollout.refresh(Depth::Everything).await
}

/// Turns a refusal that time can end into a reason to wait.
async fn wait_if_busy(sent: Result<(), cluster::Error>, doing: &'static str) -> Result<Option<Wait>> {
    let Err(error) = sent else { return Ok(None) };
    match error.code() {
        Some(404 | 409) => Ok(Some(Wait::Because(format!("the pod or its workload kept changing: {error}")))),
        Some(429) => {
            sleep(RETRY).await;
            Ok(Some(Wait::Because(format!("the eviction was still refused: {error}{}", error.details()))))
        }
        _ => Err(error).context(doing),
    }
}

/// Asks the pod's disruption budgets, unless a rolling update goes by the Deployment's own limits.
pub(super) async fn ask_budgets(rollout: &Rollout<'_>, live: &LivePod, method: Method) -> Result<Option<Wait>> {
    if method == Method::RollingUpdate {
        return Ok(None);
    }
    wait_if_busy(rollout.client.evict(live, Mode::DryRun).await, "cannot evict it").await
}

/// Evicts the pod, or restarts its Deployment. `Ok(None)` means that it has.
pub(super) async fn act(rollout: &Rollout<'_>, step: &Step, live: &LivePod) -> Result<Option<Wait>> {
    if !rollout.journal.is_held() {
        return Ok(Some(Wait::Because("the API server answers too slowly to be sure of the Lease".to_owned())));
    }
    let Some(restart) = &step.restart else {
        return wait_if_busy(rollout.client.evict(live, Mode::Real).await, "cannot evict it").await;
    };
    let Some((_, deployment)) = rollout.snapshot().object(&step.workload) else {
        return Ok(Some(Wait::Because("its Deployment is gone".to_owned())));
    };
    let restarted = rollout.client.restart(deployment, &restart.at, Mode::Real).await;
    wait_if_busy(restarted.map(drop), "cannot restart its Deployment").await
}
