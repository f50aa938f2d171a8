//! Compares what a container can do with the files of its volumes, before and after its user or its groups change.

use std::fmt;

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

/// Harm to one volume that no rule prevents.
#[derive(Debug, Clone, PartialEq, Eq)]
pub enum Loss {
    /// It needs the `fsGroup` to write there, and `why` is why that may not work.
    FsGroupIgnored { path: String, uid: i64, gid: i64, why: String },
    /// The `fsGroup` would let the group read files that only their owner may read. `owner` is who must own them.
    FsGroupOpensFiles { path: String, gid: i64, owner: Option<i64>, is_top_private: bool },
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
            Self::FsGroupIgnored { path, uid, gid, .. } => {
                format!("run `chown -R {uid}:{gid} {}` in each replica", text::shell_word(path))
            }
            // PostgreSQL would refuse such a folder after the chmod, even without podmend.
            Self::FsGroupOpensFiles { path, owner, is_top_private: true, .. } => {
                let chown = |uid| format!(", and run `chown -R {uid} {}` in each replica", text::shell_word(path));
                format!("give it no fsGroup{}", owner.map(chown).unwrap_or_default())
            }
            Self::FsGroupOpensFiles { path, gid, owner, .. } => {
                let path = text::shell_word(path);
                let chown = owner.map(|uid| format!("chown -R {uid} {path} && ")).unwrap_or_default();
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
fn loss_at(path: &str, files: &[File], planned: &PlannedContainer, seen: &Observations, user: NewUser) -> Option<Loss> {
    let gid = user.fs_group?;
    let is_new_group = planned.authored.fs_group != Some(gid);
    // A suggested fsGroup always comes with `OnRootMismatch`.
    let may_skip = planned.skips_matching_volumes || planned.mended.fs_group.is_none();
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
    let path = path.to_owned();
    if let Some((uid, why)) = locked_out.zip(why_not) {
        return Some(Loss::FsGroupIgnored { path, uid, gid, why });
    }
    let is_ignored = effects().next().is_some() && effects().all(|effect| matches!(effect, FsGroupEffect::Ignored(_)));
    let is_private = |file: &File| file.mode & 0o077 == 0;
    let is_top_private = files.first().is_some_and(is_private);
    let has_private_file = is_top_private || files.iter().any(|file| file.is_regular && is_private(file));
    let opens_files = is_new_group && !is_skipped && !is_ignored && has_private_file;
    opens_files.then_some(Loss::FsGroupOpensFiles { path, gid, owner: locked_out, is_top_private })
}

pub(super) fn losses(planned: &PlannedContainer, seen: &Observations, user: NewUser) -> Vec<Loss> {
    let loss = |path: &String| {
        let files = seen.inspection.as_ref().and_then(|inspection| inspection.volumes.get(path));
        loss_at(path, files.map_or(&[], Vec::as_slice), planned, seen, user)
    };
    planned.data_paths.iter().filter_map(loss).collect()
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_private_top_folder_is_never_to_be_opened_and_a_path_is_one_word() {
        let remedy = |is_top_private| {
            Loss::FsGroupOpensFiles { path: "/a b".to_owned(), gid: 7, owner: None, is_top_private }.remedy()
        };
        assert!(remedy(false).starts_with("run `chgrp 7 '/a b' && chmod g+rwxs '/a b'` in each replica"));
        assert_eq!(remedy(true), "give it no fsGroup. Then check again with --inspect");
    }
}
