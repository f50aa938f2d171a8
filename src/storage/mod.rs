//! Whether the kubelet applies a pod's `fsGroup` to a PersistentVolume.

pub mod client;
pub mod manifests;

use std::collections::BTreeMap;

use k8s_openapi::api::core::v1::PersistentVolumeSpec;
use k8s_openapi::api::storage::v1::CSIDriver;

use crate::pod::text;

/// A claim's namespace and name.
pub type Claim = (String, String);

pub type Effects = BTreeMap<Claim, FsGroupEffect>;

/// What an `fsGroup` does to the volume of one claim. Each reason is a clause about that volume.
#[derive(Debug, Clone, PartialEq, Eq)]
pub enum FsGroupEffect {
    Applied,
    /// The kubelet applies it only for the first of the pods that mount the volume at one time.
    AppliedForFirstPod,
    Ignored(String),
    Unknown(String),
}

impl FsGroupEffect {
    /// `drivers` is `None` if the CSIDrivers may not be listed.
    pub fn on(volume: &PersistentVolumeSpec, drivers: Option<&[CSIDriver]>) -> Self {
        let unmanaged = [
            ("a hostPath", volume.host_path.is_some()),
            ("an NFS", volume.nfs.is_some()),
            ("a CephFS", volume.cephfs.is_some()),
            ("a GlusterFS", volume.glusterfs.is_some()),
        ];
        if let Some((kind, _)) = unmanaged.iter().find(|(_, is_it)| *is_it) {
            return Self::Ignored(format!("it is {kind} volume"));
        }
        if volume.local.is_some() {
            return Self::AppliedForFirstPod;
        }
        let Some(csi) = &volume.csi else { return Self::Applied };
        let Some(drivers) = drivers else {
            return Self::Unknown("you lack the RBAC permission to list CSIDrivers".to_owned());
        };
        let driver = drivers.iter().find(|driver| driver.metadata.name.as_ref() == Some(&csi.driver));
        let policy = driver.and_then(|driver| driver.spec.fs_group_policy.as_deref());
        let has_file_system = csi.fs_type.as_ref().is_some_and(|name| !name.is_empty());
        let has_one_writer = volume.access_modes.iter().flatten().any(|mode| mode.starts_with("ReadWriteOnce"));
        match policy.unwrap_or("ReadWriteOnceWithFSType") {
            "File" => Self::Applied,
            "ReadWriteOnceWithFSType" if has_file_system && has_one_writer => Self::Applied,
            policy => Self::Ignored(format!(
                "the fsGroupPolicy of its CSI driver {} is {}",
                text::name(&csi.driver),
                text::name(policy)
            )),
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn the_volumes_type_and_its_drivers_policy_decide() {
        let drivers: Vec<CSIDriver> = serde_saphyr::from_str(
            "[{metadata: {name: file}, spec: {fsGroupPolicy: File}}, {metadata: {name: none}, spec: {fsGroupPolicy: None}}]",
        )
        .unwrap();
        let volume = |keys: &str| serde_saphyr::from_str::<PersistentVolumeSpec>(&format!("{{{keys}}}")).unwrap();
        for (keys, is_applied) in [
            ("iscsi: {iqn: a, lun: 0, targetPortal: a}", true),
            ("hostPath: {path: /a}", false),
            ("nfs: {server: a, path: /a}", false),
            ("csi: {driver: file, volumeHandle: a}, accessModes: [ReadWriteMany]", true),
            ("csi: {driver: none, volumeHandle: a, fsType: ext4}, accessModes: [ReadWriteOnce]", false),
            ("csi: {driver: other, volumeHandle: a, fsType: ext4}, accessModes: [ReadWriteOncePod]", true),
            ("csi: {driver: other, volumeHandle: a, fsType: ext4}, accessModes: [ReadWriteMany]", false),
            ("csi: {driver: other, volumeHandle: a}, accessModes: [ReadWriteOnce]", false),
        ] {
            assert_eq!(
                FsGroupEffect::on(&volume(keys), Some(&drivers)) == FsGroupEffect::Applied,
                is_applied,
                "{keys}"
            );
        }
        assert_eq!(FsGroupEffect::on(&volume("local: {path: /a}"), None), FsGroupEffect::AppliedForFirstPod);
        let unread = FsGroupEffect::on(&volume("csi: {driver: file, volumeHandle: a}"), None);
        assert!(matches!(unread, FsGroupEffect::Unknown(_)));
    }
}
