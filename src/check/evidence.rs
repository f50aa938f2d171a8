//! What is known about the workloads besides their objects.

use std::collections::{BTreeMap, HashMap};

use k8s_openapi::api::core::v1::Node;

use super::Reading;
use super::idle_claims::IdleClaim;
use super::observed::Containers;
use crate::image::{Contents, Image};
use crate::needs::{ClaimId, Inspection, VolumeEvidence};
use crate::sizing::Usage;
use crate::trial::TrialEnding;

/// A workload's position, and the name and the image of one of its containers.
pub type ContainerKey = (usize, (String, Image));
/// By namespace and claim.
pub type Volumes = HashMap<(String, ClaimId), VolumeEvidence>;

/// A workload is known here by its position among those that were read.
#[derive(Default)]
pub struct Evidence {
    /// What the registries said.
    pub images: HashMap<Image, Contents>,
    /// What `--inspect` has seen in a container, or why it has not.
    pub inspections: BTreeMap<ContainerKey, Result<Inspection, String>>,
    /// A pod, and a permission error in that container's log.
    pub permission_errors: HashMap<ContainerKey, (String, String)>,
    pub trials: HashMap<usize, TrialEnding>,
    pub volumes: Volumes,
    pub idle_claims: HashMap<ContainerKey, Vec<IdleClaim>>,
    pub usage: Option<Usage>,
    /// Read only to size requests.
    pub nodes: Vec<Node>,
    pub warnings: Vec<String>,
}

/// What the PersistentVolumes among the manifests show of the workloads' claims.
pub fn volumes_in_files(reading: &Reading) -> Volumes {
    let effects = reading.storage.effects();
    let mut volumes = Volumes::new();
    for workload in &reading.workloads {
        let namespace = &workload.name.namespace;
        for (_, claim) in workload.containers.values().flat_map(|container| container.seen.claims.keys()) {
            if let Some(effect) = effects.get(&(namespace.clone(), claim.name.clone())) {
                let volume = VolumeEvidence { effect: Some(effect.clone()), ..VolumeEvidence::default() };
                volumes.insert((namespace.clone(), claim.clone()), volume);
            }
        }
    }
    volumes
}

impl Evidence {
    /// A workload's containers, with what the evidence adds to what their pods have shown.
    pub fn completed(&self, workload: usize, namespace: &str, mut containers: Containers) -> Containers {
        for (name_and_image, container) in &mut containers {
            let key = (workload, name_and_image.clone());
            let seen = &mut container.seen;
            seen.inspection = self.inspections.get(&key).and_then(|inspection| inspection.clone().ok());
            seen.permission_error = self.permission_errors.get(&key).cloned();
            for ((_, id), claim) in &mut seen.claims {
                claim.volume = self.volumes.get(&(namespace.to_owned(), id.clone())).cloned().unwrap_or_default();
            }
            for IdleClaim { path, id, effect } in self.idle_claims.get(&key).into_iter().flatten() {
                let volume = &mut seen.claims.entry((path.clone(), id.clone())).or_default().volume;
                volume.effect = Some(effect.clone());
                volume.idle_claim = Some(id.name.clone());
            }
            let trial = self.trials.get(&workload);
            seen.trial = trial.and_then(|ending| ending.of_container(&container.planned, &name_and_image.1));
        }
        containers
    }
}
