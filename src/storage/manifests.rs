//! The PersistentVolumes among manifests, and the claims that would be bound to them.

use std::collections::HashMap;

use k8s_openapi::api::core::v1::PersistentVolumeSpec;
use serde::Deserialize;
use serde_json::Value;

use super::{Claim, FsGroupEffect};
use crate::pod::json;

#[derive(Default)]
pub struct Storage {
    /// Each with its name.
    volumes: Vec<(String, PersistentVolumeSpec)>,
    /// Each with the names of its volume and of its class, which may be empty.
    claims: Vec<(Claim, [String; 2])>,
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
                let wanted =
                    ["volumeName", "storageClassName"].map(|key| json::string(object, &["spec", key]).to_owned());
                self.claims.push(((namespace.to_owned(), name()), wanted));
            }
            _ => {}
        }
    }

    /// What an `fsGroup` does to each claim whose volume is known.
    pub fn effects(&self) -> HashMap<Claim, FsGroupEffect> {
        let mut effects = HashMap::new();
        for (name, volume) in &self.volumes {
            let reserved_for = volume.claim_ref.clone().and_then(|claim| claim.namespace.zip(claim.name));
            let is_open_to =
                |class: &String| reserved_for.is_none() && volume.storage_class_name.as_ref() == Some(class);
            let bound =
                self.claims.iter().filter(|(_, [own, class])| own == name || own.is_empty() && is_open_to(class));
            for claim in bound.map(|(claim, _)| claim).chain(&reserved_for) {
                effects.insert(claim.clone(), FsGroupEffect::on(volume, None));
            }
        }
        effects
    }
}
