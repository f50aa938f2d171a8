//! Reads the PersistentVolumes of claims.

use std::collections::{BTreeSet, HashMap};

use anyhow::{Context, Result};
use k8s_openapi::api::core::v1::PersistentVolume;
use k8s_openapi::api::storage::v1::CSIDriver;
use kube::Client;
use kube::api::{Api, ListParams};

use super::{Claim, FsGroupEffect};
use crate::cluster::{list, unless_forbidden};

/// What an `fsGroup` does to each of these claims that has a volume.
pub async fn effects(client: &Client, claims: BTreeSet<Claim>) -> Result<HashMap<Claim, FsGroupEffect>> {
    if claims.is_empty() {
        return Ok(HashMap::new());
    }
    let volumes = list(Api::<PersistentVolume>::all(client.clone()), ListParams::default()).await;
    let Some(volumes) = unless_forbidden(volumes).context("cannot list PersistentVolumes")? else {
        let unknown = FsGroupEffect::Unknown("you lack the RBAC permission to list PersistentVolumes".to_owned());
        return Ok(claims.into_iter().map(|claim| (claim, unknown.clone())).collect());
    };
    let drivers = list(Api::<CSIDriver>::all(client.clone()), ListParams::default()).await;
    let drivers = unless_forbidden(drivers).context("cannot list CSIDrivers")?;
    let effect = |volume: PersistentVolume| {
        // A released volume still names its deleted claim, whose name a new claim may have.
        if volume.status.and_then(|status| status.phase).is_some_and(|phase| phase == "Released") {
            return None;
        }
        let spec = volume.spec?;
        let reference = spec.claim_ref.clone()?;
        let claim = (reference.namespace?, reference.name?);
        claims.contains(&claim).then(|| (claim, FsGroupEffect::on(&spec, drivers.as_deref())))
    };
    Ok(volumes.into_iter().filter_map(effect).collect())
}
