//! Reads the PersistentVolumes of claims.

use std::collections::HashMap;

use anyhow::{Context, Result};
use k8s_openapi::api::core::v1::{PersistentVolume, PersistentVolumeSpec};
use k8s_openapi::api::storage::v1::CSIDriver;
use kube::Client;
use kube::api::{Api, ListParams};

use super::{Claim, Effects, FsGroupEffect};
use crate::cluster::{list, unless_forbidden};

/// The claim that a volume is bound to. A released volume still names its deleted claim, whose name a new one may have.
fn claim_of(volume: &PersistentVolume) -> Option<Claim> {
    let phase = volume.status.as_ref().and_then(|status| status.phase.as_deref());
    let reference = volume.spec.as_ref()?.claim_ref.clone()?;
    if phase == Some("Released") { None } else { reference.namespace.zip(reference.name) }
}

/// The volume of each claim that has one. It is `None` if the PersistentVolumes may not be listed.
pub async fn volumes(client: &Client) -> Result<Option<HashMap<Claim, PersistentVolumeSpec>>> {
    let volumes = list(Api::<PersistentVolume>::all(client.clone()), ListParams::default()).await;
    let volumes = unless_forbidden(volumes).context("cannot list PersistentVolumes")?;
    Ok(volumes.map(|volumes| volumes.into_iter().filter_map(|volume| claim_of(&volume).zip(volume.spec)).collect()))
}

/// What an `fsGroup` does to each claim that has a volume. It is `None` if the PersistentVolumes may not be listed.
pub async fn effects(client: &Client) -> Result<Option<Effects>> {
    let Some(volumes) = volumes(client).await? else { return Ok(None) };
    let drivers = list(Api::<CSIDriver>::all(client.clone()), ListParams::default()).await;
    let drivers = unless_forbidden(drivers).context("cannot list CSIDrivers")?;
    Ok(Some(volumes.into_iter().map(|(claim, spec)| (claim, FsGroupEffect::on(&spec, drivers.as_deref()))).collect()))
}
