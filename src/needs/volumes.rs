//! Compares what a container can do with the files of its volumes, before and after its user or its groups change.

use std::fmt;

use super::container::ClaimMount;
use super::inspection::File;
use super::{Observations, PlannedContainer};
use crate::pod::text;
use crate::storage::FsGroupEffect;

/// The bits that the kubelet looks for on a volume's top folder, under `fsGroupChangePolicy: OnRootMismatch`.
const ALREADY_SET: u32 = 0o2770;

/// Who the container is once it has all that it needs.
#[derive(Clone, Copy)]
pub(super) struct NewUser {
    pub uid: Option<i64>,
    pub fs_group: Option<i64>,
    /// Whether it does its work as root today.
    pub worked_as_root: bool,
}

/// Whether the files of a volume have to get a new owner.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum Chown {
    NotNeeded,
    /// They have been seen to belong to root or to this UID, so the running program keeps its access.
    To(i64),
    /// They have not been seen, or another user owns some and would lose them at once.
    NotSafe,
}

/// Harm to one volume that no rule prevents.
#[derive(Debug, Clone, PartialEq, Eq)]
pub enum Loss {
    /// It needs the `fsGroup` to write there, and `why` is why that may not work.
    FsGroupIgnored { path: String, uid: i64, gid: i64, why: String, chown: Chown },
    /// The `fsGroup` would let the group read files that only their owner may read.
    FsGroupOpensFiles { path: String, gid: i64, chown: Chown, can_be_skipped: bool },
}

impl fmt::Display for Loss {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Self::FsGroupIgnored { path, uid, why, .. } => {
                write!(
                    f,
                    "UID {uid} needs an fsGroup to write to what root has left in {}, but {why}",
                    text::name(path)
                )
            }
            Self::FsGroupOpensFiles { path, gid, .. } => write!(
                f,
                "the fsGroup {gid} would let the group read and write files in {} that only their owner may read \
                 today, and some programs then refuse to start",
                text::name(path)
            ),
        }
    }
}

impl Loss {
    /// What to do about it. A command is for the running container.
    pub fn remedy(&self) -> String {
        let steps = match self {
            Self::FsGroupIgnored { chown: Chown::NotSafe, .. }
            | Self::FsGroupOpensFiles { chown: Chown::NotSafe, .. } => {
                "find out who owns the files, as `check --inspect` does, and give it that user".to_owned()
            }
            Self::FsGroupIgnored { path, uid, gid, .. } => {
                format!("run `chown -R {uid}:{gid} {}` in each replica", text::shell_word(path))
            }
            Self::FsGroupOpensFiles { path, chown: Chown::To(uid), can_be_skipped: false, .. } => {
                format!("give it no fsGroup, and run `chown -R {uid} {}` in each replica", text::shell_word(path))
            }
            Self::FsGroupOpensFiles { can_be_skipped: false, .. } => "give it no fsGroup".to_owned(),
            Self::FsGroupOpensFiles { path, gid, chown, .. } => {
                let path = text::shell_word(path);
                let chown =
                    if let Chown::To(uid) = chown { format!("chown -R {uid} {path} && ") } else { String::new() };
                format!(
                    "run `{chown}chgrp {gid} {path} && chmod g+rwxs {path}` in each replica, so that the kubelet \
                     leaves the volume alone under `fsGroupChangePolicy: OnRootMismatch`"
                )
            }
        };
        format!("{steps}. Then check again with --inspect")
    }
}

fn can_write(file: &File, uid: i64, gid: i64) -> bool {
    file.uid == uid || file.is_open() || file.gid == gid && file.mode & 0o020 != 0
}

/// `files` are those that were seen, with the top folder first.
fn loss_at(
    mount: &ClaimMount,
    files: &[File],
    planned: &PlannedContainer,
    seen: &Observations,
    user: NewUser,
) -> Option<Loss> {
    let gid = user.fs_group?;
    let path = &mount.path;
    let is_new_group = planned.authored.fs_group != Some(gid);
    // A suggested fsGroup always comes with `OnRootMismatch`.
    let has_policy = planned.skips_matching_volumes || planned.mended.fs_group.is_none();
    // The kubelet looks at the top of the volume, which a subPath hides.
    let may_skip = has_policy && !mount.has_sub_path;
    let is_skipped =
        may_skip && files.first().is_some_and(|top| top.gid == gid && top.mode & ALREADY_SET == ALREADY_SET);
    let effects = || seen.storage.iter().filter(|(own, _)| own == path).map(|(_, effect)| effect);
    let why_not = effects().find_map(|effect| match effect {
        FsGroupEffect::Applied => None,
        FsGroupEffect::Ignored(why) => Some(format!("an fsGroup has no effect there, since {why}")),
        FsGroupEffect::Unknown(why) => {
            Some(format!("it is not known whether an fsGroup has any effect there, since {why}"))
        }
    });
    let skipped = || "the kubelet leaves that volume alone, since its top folder has the group already".to_owned();
    let why_not = why_not.or_else(|| (is_skipped && is_new_group).then(skipped));

    let cannot_write = |uid: &i64| files.is_empty() || files.iter().any(|file| !can_write(file, *uid, gid));
    let locked_out = if user.worked_as_root { user.uid.filter(cannot_write) } else { None };
    let is_safe_to_chown = |uid| !files.is_empty() && files.iter().all(|file| file.uid == 0 || file.uid == uid);
    let chown = match locked_out {
        None => Chown::NotNeeded,
        Some(uid) if is_safe_to_chown(uid) => Chown::To(uid),
        Some(_) => Chown::NotSafe,
    };
    let path = path.clone();
    if let Some((uid, why)) = locked_out.zip(why_not) {
        return Some(Loss::FsGroupIgnored { path, uid, gid, why, chown });
    }
    let is_ignored = effects().next().is_some() && effects().all(|effect| matches!(effect, FsGroupEffect::Ignored(_)));
    let is_private = |file: &File| file.mode & 0o077 == 0;
    let is_top_private = files.first().is_some_and(is_private);
    let has_private_file = is_top_private || files.iter().any(|file| file.is_regular && is_private(file));
    let opens_files = is_new_group && !is_skipped && !is_ignored && has_private_file;
    // PostgreSQL allows the modes 0700 and 0750, and would refuse its folder after the chmod, even without podmend.
    let can_be_skipped = !mount.has_sub_path && files.first().is_some_and(|top| top.mode & 0o027 != 0);
    opens_files.then_some(Loss::FsGroupOpensFiles { path, gid, chown, can_be_skipped })
}

pub(super) fn losses(planned: &PlannedContainer, seen: &Observations, user: NewUser) -> Vec<Loss> {
    let loss = |mount: &ClaimMount| {
        let Some(inspection) = &seen.inspection else { return loss_at(mount, &[], planned, seen, user) };
        let mut replicas = std::iter::once(&inspection.volumes).chain(&inspection.volumes_of_other_replicas);
        replicas.find_map(|volumes| {
            loss_at(mount, volumes.get(&mount.path).map_or(&[], Vec::as_slice), planned, seen, user)
        })
    };
    planned.claim_mounts.iter().filter_map(loss).collect()
}
