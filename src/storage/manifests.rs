//! The PersistentVolumes among manifests, and the claims that would be bound to them.

use std::collections::HashMap;

use k8s_openapi::api::core::v1::{PersistentVolumeClaimSpec, PersistentVolumeSpec};
use serde::Deserialize;
use serde_json::Value;

use super::{Claim, FsGroupEffect};
use crate::pod::json;

#[derive(Default)]
pub struct Storage {
    /// Each with its name.
    volumes: Vec<(String, PersistentVolumeSpec)>,
    claims: Vec<(Claim, PersistentVolumeClaimSpec)>,
}

impl Storage {
    /// `namespace` is the object's own, if it is of a kind that has one.
    pub fn add(&mut self, object: &Value, namespace: &str) {
        let name = || json::string(object, &["metadata", "name"]).to_owned();
        match object["kind"].as_str() {
            Some("PersistentVolume") => {
                // What a CSI driver does with an fsGroup is seldom in the files.
                let spec = PersistentVolumeSpec::deserialize(&object["spec"]).ok().filter(|spec| spec.csi.is_none());
                self.volumes.extend(spec.map(|spec| (name(), spec)));
            }
            Some("PersistentVolumeClaim") => {
                let spec = PersistentVolumeClaimSpec::deserialize(&object["spec"]).ok();
                self.claims.extend(spec.map(|spec| ((namespace.to_owned(), name()), spec)));
            }
            _ => {}
        }
    }

    /// What an `fsGroup` does to each claim whose volume is known.
    pub fn effects(&self) -> HashMap<Claim, FsGroupEffect> {
        let mut effects = HashMap::new();
        for (name, volume) in &self.volumes {
            let claims_where = |test: &dyn Fn(&PersistentVolumeClaimSpec) -> bool| {
                self.claims.iter().filter(|(_, spec)| test(spec)).map(|(claim, _)| claim.clone()).collect::<Vec<_>>()
            };
            let mut bound = claims_where(&|claim| claim.volume_name.as_ref() == Some(name));
            bound.extend(volume.claim_ref.clone().and_then(|claim| claim.namespace.zip(claim.name)));
            if bound.is_empty() {
                // A claim that names no class gets the cluster's default.
                let class = Some(volume.storage_class_name.clone().unwrap_or_default());
                bound = claims_where(&|claim| claim.volume_name.is_none() && claim.storage_class_name == class);
            }
            effects.extend(bound.into_iter().map(|claim| (claim, FsGroupEffect::on(volume, None))));
        }
        effects
    }
}
