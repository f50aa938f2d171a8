//! Whether one pod can be replaced without harm, and how. It is asked for the plan, and again at the pod's turn.

use jiff::Timestamp;
use serde_json::Value;

use super::client::Mode;
use super::decide::method::{self, Method, Wishes};
use super::decide::step::{Restart, template_hash};
use super::decide::undo::Unmended;
use super::decide::{data, members, obstacles, replacement, risk};
use super::evidence::Evidence;
use super::next_pod::{self, NotReplaced, leave_if};
use super::{Left, Rollout};
use crate::baseline::presets::Handover;
use crate::live::replacement::NotEvictable;
use crate::live::{Assessment, LivePod};
use crate::namespace::hold::{Hold, Holds};
use crate::needs;
use crate::pod::Pod;
use crate::workload::WorkloadKind;

/// The pod that would take another's place.
pub(super) struct Replacement {
    /// As its owner would submit it.
    pub submitted: Value,
    /// As the API server would store it.
    pub admitted: Pod,
    pub method: Method,
    pub restart: Option<Restart>,
    /// Whether it is a primary that has to switch over first.
    pub switches_over: bool,
    /// The holds that have to be lifted first.
    pub lifts: Holds,
    /// The hold that its failure would leave.
    pub hold: Hold,
    pub unmended: Unmended,
    /// Why the pod is left unless a trial has passed, if that is so.
    pub needs_trial: Option<String>,
    /// Whether that trial has to restart a copy with the modes that its `fsGroup` gives.
    pub tries_wider_modes: bool,
}

async fn choose_method(rollout: &Rollout<'_>, live: &LivePod, wishes: Wishes) -> Result<Method, NotReplaced> {
    let snapshot = rollout.snapshot();
    let workload = snapshot.workload(live);
    let is_replica_set = WorkloadKind::of(&workload).is_some_and(|kind| kind.kind.starts_with("Replica"));
    let controller = match snapshot.state.owners.get(&workload.uid) {
        Some(owner) if is_replica_set => rollout.client.owner(owner).await?,
        _ => None,
    };
    Ok(method::choose(snapshot, live, controller.as_ref(), wishes)?)
}

/// Tries a restart through the template as a dry run.
async fn plan_restart(rollout: &Rollout<'_>, live: &LivePod, method: Method) -> Result<Option<Restart>, NotReplaced> {
    let snapshot = rollout.snapshot();
    let deployment = match snapshot.object(&snapshot.workload(live)) {
        Some((_, deployment)) if method != Method::Evict => deployment,
        _ => return Ok(None),
    };
    let at = Timestamp::now().to_string();
    let restarted = match rollout.client.restart(deployment, &at, Mode::DryRun).await {
        Err(error) if error.is_refusal_of_object() || error.code() == Some(404) => {
            return Err(format!("a dry run of the restart of its Deployment was refused: {error}").into());
        }
        other => other?,
    };
    Ok(Some(Restart { at, template_hash: template_hash(&restarted), may_overlap: method == Method::RollingUpdate }))
}

/// Why a pod needs a trial, if podmend could not undo a failure. A lack of room leaves it, since no trial shows that.
async fn require_undo(
    rollout: &Rollout<'_>,
    evidence: &Evidence,
    old: &Assessment,
    admitted: &Pod,
    unmended: &Unmended,
) -> Result<Option<String>, NotReplaced> {
    let Some(doubt) = unmended.doubt(rollout.snapshot(), evidence.may_hold) else { return Ok(None) };
    let explain =
        |change: &str| format!("it might not start with {change}, and that could not be undone, since {doubt}");
    if let Some(node) = &old.pod.spec.node_name
        && obstacles::grows(&old.pod, admitted)
        && let Some(neighbours) = rollout.client.pods_on(node).await?
        && let Some(request) = evidence.obstacles.lack_of_room(&old.pod, admitted, &neighbours)
    {
        return Err(format!("{}. To replace it all the same, give --allow-at-risk", explain(&request)).into());
    }
    Ok(risk::change_that_can_stop(old).map(|stale| explain(&stale.summary())))
}

pub(super) async fn examine(
    rollout: &Rollout<'_>,
    evidence: &Evidence,
    live: &LivePod,
    old: &Assessment,
    wishes: Wishes,
) -> Result<Replacement, NotReplaced> {
    let snapshot = rollout.snapshot();
    let options = &rollout.options;
    if let Some(reason) = NotEvictable::of(&old.pod) {
        return Err(NotReplaced::Left(Left::ByDesign(reason.reason())));
    }
    let lifts = snapshot.policy().holds.on(&old.pod);
    let explain_hold = |name: &String| lifts.explain(name, snapshot.namespace);
    leave_if(lifts.0.keys().find(|name| !evidence.outdated_holds.contains(*name)).map(explain_hold))?;

    let submitted = next_pod::submitted(rollout, live, old).await?;
    let mut next = next_pod::admitted(rollout, &submitted, !lifts.0.is_empty()).await?;
    next.status.phase.clone_from(&live.status.phase);
    let new = snapshot.assess(&next);
    leave_if(replacement::fault(snapshot, live, old, &new))?;
    let hold = replacement::hold_for(&new.pod);
    // Another rollout may have held the workload anew since the evidence was gathered.
    leave_if(lifts.0.iter().find(|(_, held)| !held.is_outdated_by(&hold)).map(|(name, _)| explain_hold(name)))?;

    let is_already_down = evidence.is_already_down(live);
    let mut risk_of_wider_modes = None;
    if !is_already_down {
        let judgement = evidence.judgement(&snapshot.workload(live));
        let judgement = judgement.ok_or_else(|| "its workload changed while it was being checked".to_owned())?;
        leave_if(judgement.reason_to_leave(old, options.allow_at_risk))?;
        if !options.allow_at_risk {
            risk_of_wider_modes.clone_from(&judgement.needs_trial);
        }
        if !options.allow_at_risk && options.verify.is_none() {
            leave_if(members::need_of_test(snapshot, live))?;
        }
    }
    if !options.delete_emptydir_data {
        let resolved = with_data_variables(rollout, evidence, live, &submitted).await?;
        leave_if(data::reason_to_leave(snapshot, live, &resolved, &evidence.image_volumes))?;
        leave_if(evidence.obstacles.to_finding_data(&old.pod, &submitted))?;
    }
    let method = choose_method(rollout, live, wishes).await?;
    leave_if(evidence.obstacles.on_nodes(&old.pod, &new.pod))?;
    let handover = members::handover(snapshot, live);
    if method != Method::RollingUpdate {
        leave_if(evidence.obstacles.on_cordoned_node(&old.pod))?;
        let can_surge = method::obstacle_to_surge(snapshot, live, wishes).is_none();
        let hint = if can_surge { "; --surge would use the Deployment's rolling update instead" } else { "" };
        let budget = evidence.obstacles.in_budgets(live).map(|reason| reason + hint);
        leave_if(members::obstacle_to_eviction(handover.as_ref(), budget))?;
    }

    let unmended = Unmended::new(snapshot, live, old);
    let is_accepted = is_already_down || options.allow_at_risk || !options.undo;
    let needs_trial =
        if is_accepted { None } else { require_undo(rollout, evidence, old, &new.pod, &unmended).await? };
    let tries_wider_modes = risk_of_wider_modes.is_some();
    let needs_trial = risk_of_wider_modes.or(needs_trial);
    let restart = plan_restart(rollout, live, method).await?;
    Ok(Replacement {
        submitted,
        admitted: new.pod,
        method,
        restart,
        switches_over: matches!(handover, Some(Handover::Patroni { .. })),
        lifts,
        hold,
        unmended,
        needs_trial,
        tries_wider_modes,
    })
}

/// A pod's view, with the variables that say where its data is as its running containers have them.
async fn with_data_variables(
    rollout: &Rollout<'_>,
    evidence: &Evidence,
    live: &LivePod,
    submitted: &Value,
) -> Result<Pod, NotReplaced> {
    let mut pod = live.view();
    for (name, variable) in data::variables_to_read(live, submitted, &evidence.image_volumes) {
        let value = needs::client::variable(&rollout.cluster.client, rollout.namespace, live.name(), name, variable);
        let value = value.await.map_err(|why| data::unread_variable(name, variable, &why))?;
        let mut containers = pod.spec.containers.iter_mut().chain(&mut pod.spec.init_containers);
        if let Some(container) = containers.find(|container| container.name == name) {
            container.env.resolve(variable, &value);
        }
    }
    Ok(pod)
}

/// Why a pod that needs a trial is left without one.
pub(super) fn without_trial(reason: &str) -> Left {
    Left::Because(format!("{reason}. To replace it, give --trial, which has to pass, or --allow-at-risk"))
}
