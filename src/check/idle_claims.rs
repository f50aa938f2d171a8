//! Finds the claims that hold the data of replicas which have been scaled down.

use std::collections::{HashMap, HashSet};

use super::evidence::ContainerKey;
use super::observed::Observed;
use crate::needs::{ClaimId, ClaimMount};
use crate::storage::{Effects, FsGroupEffect};

pub struct IdleClaim {
    /// Where the container would mount it.
    pub path: String,
    pub id: ClaimId,
    pub effect: FsGroupEffect,
}

/// The claims with a volume that a workload's pods would have at one mount, with any number of replicas.
fn claims_at(mount: &ClaimMount, workload: &Observed, effects: &Effects) -> Vec<(ClaimId, FsGroupEffect)> {
    let namespace = &workload.name.namespace;
    if !mount.is_from_template {
        let effect = |id: &ClaimId| effects.get(&(namespace.clone(), id.name.clone())).cloned();
        return Vec::from_iter(mount.claim.as_ref().and_then(|id| Some((id.clone(), effect(id)?))));
    }
    let prefix = format!("{}-{}-", mount.volume, workload.name.name);
    effects
        .range((namespace.clone(), prefix.clone())..)
        .take_while(|((own, name), _)| own == namespace && name.starts_with(&prefix))
        .filter(|((_, name), _)| name[prefix.len()..].parse::<u32>().is_ok())
        .map(|((_, name), effect)| (ClaimId::whole(name.clone()), effect.clone()))
        .collect()
}

/// `effects` has each claim that has a volume.
pub fn find(workloads: &[Observed], effects: &Effects) -> HashMap<ContainerKey, Vec<IdleClaim>> {
    let mut in_use = HashSet::new();
    for workload in workloads.iter().filter(|workload| workload.running.count > 0) {
        in_use.extend(workload.claims.keys().map(|claim| (workload.name.namespace.clone(), claim.name.clone())));
    }
    let mut idle: HashMap<ContainerKey, Vec<IdleClaim>> = HashMap::new();
    for (index, workload) in workloads.iter().enumerate() {
        // A Job has no pod most of the time, and is not scaled.
        for (key, container) in workload.containers_in_question().filter(|(_, it)| !it.planned.is_of_job) {
            for mount in &container.planned.claim_mounts {
                for (id, effect) in claims_at(mount, workload, effects) {
                    if !in_use.contains(&(workload.name.namespace.clone(), id.name.clone())) {
                        let claim = IdleClaim { path: mount.path.clone(), id, effect };
                        idle.entry((index, key.clone())).or_default().push(claim);
                    }
                }
            }
        }
    }
    idle
}
