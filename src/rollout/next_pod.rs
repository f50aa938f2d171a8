//! The pod that an owner would submit in place of a running one, and what the API server makes of it.

use std::collections::BTreeSet;

use k8s_openapi::api::apps::v1::ControllerRevision;
use serde_json::Value;

use super::decide::snapshot::operator_of;
use super::decide::{members, revision};
use super::{Left, Rollout};
use crate::baseline::presets::Member;
use crate::cluster::{self, pods};
use crate::live::{Assessment, LivePod, Stale};
use crate::pod::{Owner, json, names};
use crate::workload::{Workload, WorkloadKind, submit};

/// Why a pod is not replaced now.
pub(super) enum NotReplaced {
    Left(Left),
    Failed(anyhow::Error),
}

impl From<String> for NotReplaced {
    fn from(reason: String) -> Self {
        Self::Left(Left::Because(reason))
    }
}

impl From<anyhow::Error> for NotReplaced {
    fn from(error: anyhow::Error) -> Self {
        Self::Failed(error)
    }
}

impl From<cluster::Error> for NotReplaced {
    fn from(error: cluster::Error) -> Self {
        Self::Failed(anyhow::Error::new(error).context("cannot dry-run a replacement"))
    }
}

/// Leaves the pod if there is a reason to.
pub(super) fn leave_if(reason: Option<String>) -> Result<(), NotReplaced> {
    reason.map_or(Ok(()), |reason| Err(reason.into()))
}

async fn from_operator(
    rollout: &Rollout<'_>,
    live: &LivePod,
    owner: &Owner,
    stored: Value,
    assessment: &Assessment,
) -> Result<Value, NotReplaced> {
    if rollout.client.is_gone(owner).await? {
        return Err(format!("its {} is gone, so nothing would recreate it", owner.kind).into());
    }
    let of_peers = rollout.snapshot().peers(live).into_iter().filter_map(operator_of);
    let mut owners: BTreeSet<Owner> = of_peers.chain([owner.clone()]).collect();
    // A resource that has no pod at all is known only by its labels.
    if let Some(member) = Member::of(&assessment.pod) {
        owners.extend(rollout.client.owners_of_same_kind(owner, &member.selector()).await?);
    }
    for owner in owners {
        if let Some(resource) = rollout.client.owner(&owner).await? {
            leave_if(members::obstacle_in_operator(rollout.snapshot(), &owner, &resource))?;
        }
    }
    if assessment.stale.iter().any(|stale| matches!(stale, Stale::Withdrawn(line) if line.field.is_container())) {
        let reason = "an init container that podmend removed would come back, and podmend cannot check it, because \
                      only the operator has its spec";
        return Err(reason.to_owned().into());
    }
    Ok(submit::from_live(stored, &assessment.pod, &assessment.authored).map_err(|error| error.to_string())?)
}

async fn from_template(
    rollout: &Rollout<'_>,
    owner: &Owner,
    stored: &Value,
    assessment: &Assessment,
) -> Result<Value, NotReplaced> {
    let kind = &owner.kind;
    let object = rollout.client.owner(owner).await?.filter(|object| object["metadata"]["deletionTimestamp"].is_null());
    let mut object = object.ok_or_else(|| {
        format!("its {kind} is gone or cannot be read, so podmend cannot be sure that the pod would be recreated")
    })?;
    let revisions = match kind.as_str() {
        "DaemonSet" => rollout.client.list_if_allowed().await?.unwrap_or_default(),
        _ => Vec::new(),
    };
    if revision::has_pending_change(&object, &assessment.pod, stored, &revisions) {
        let reason =
            format!("evicting it would also deploy a pending change of its {kind}'s template, or roll one back");
        return Err(reason.into());
    }
    let revision = revision::revision_for(&object, json::string(stored, &["metadata", "name"]));
    if let Some(name) = revision.as_str()
        && *revision != object["status"]["updateRevision"]
    {
        let earlier: Option<ControllerRevision> = rollout.client.get_if_allowed(name).await?;
        let template = earlier.and_then(|earlier| json::get(&earlier.data?.0, &["spec", "template"]).cloned());
        object["spec"]["template"] =
            template.ok_or_else(|| format!("it is made from the ControllerRevision {name}, which cannot be read"))?;
    }
    let workload = Workload::read(&object).ok().flatten();
    let workload = workload.ok_or_else(|| format!("its {kind}'s template cannot be read"))?;
    Ok(submit::from_template(&workload, &object))
}

/// The pod that would be submitted in this one's place, unless that is not known to be the same pod.
pub(super) async fn submitted(
    rollout: &Rollout<'_>,
    live: &LivePod,
    assessment: &Assessment,
) -> Result<Value, NotReplaced> {
    let stored = rollout.client.whole_pod(live.name()).await?.ok_or_else(|| "it no longer exists".to_owned())?;
    let owner =
        assessment.pod.owner().ok_or_else(|| "it has no controller, so nothing would recreate it".to_owned())?;
    match WorkloadKind::of(owner) {
        Some(_) => from_template(rollout, owner, &stored, assessment).await,
        None => from_operator(rollout, live, owner, stored, assessment).await,
    }
}

/// What the API server makes of a pod. With `ignores_hold`, it is mended as if its workload were not held.
pub(super) async fn admitted(
    rollout: &Rollout<'_>,
    submitted: &Value,
    ignores_hold: bool,
) -> Result<LivePod, NotReplaced> {
    let mut sent = submitted.clone();
    if ignores_hold {
        json::set(&mut sent, &["metadata", "annotations", names::IGNORE_HOLD], "true".into());
    }
    match rollout.client.dry_run(&sent).await {
        Err(error) if error.code().is_some_and(|code| code != 401) => {
            let mut refusal = pods::without_generated_name(&error);
            if refusal.contains("exceeded quota") {
                refusal += "; the dry run counts against the quota in addition to the old pod, so raise the quota to \
                            fit one more pod";
            }
            Err(format!("a dry run of its replacement was refused: {refusal}").into())
        }
        other => Ok(other?),
    }
}
