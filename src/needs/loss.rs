//! Harm to one volume that the suggested settings do not prevent, and what to do about it.

use std::fmt;

use super::mounted::MountedFile;
use crate::finding::{Id, Problem};
use crate::pod::text;

/// Whether root's files in a volume have to get a new owner.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum NewOwner {
    NotNeeded,
    /// They have been seen to belong to root or to this UID, so the running program keeps its access.
    Uid(i64),
    /// They have not been seen, or another user owns some.
    Unknown,
}

#[derive(Debug, Clone, PartialEq, Eq)]
pub enum Loss {
    /// It needs the `fsGroup` to write there, and `why` is why that may not work.
    FsGroupIgnored { path: String, gid: i64, why: String, owner: NewOwner },
    /// The `fsGroup` would let the group read files that only their owner may read.
    FsGroupOpensFiles {
        path: String,
        gid: i64,
        owner: NewOwner,
        /// Whether the kubelet can be made to leave the volume alone.
        can_be_skipped: bool,
        /// Whether a trial on the container's own files would show that this does no harm.
        can_be_tried: bool,
        failed_trial: Option<String>,
    },
    /// The same for a file of a Secret or a ConfigMap.
    FsGroupOpensMountedFile { file: MountedFile, gid: i64 },
    /// Only root may run this file.
    NotExecutable(MountedFile),
    /// Its data directory is in no volume, and only root can make it.
    NoDataDirectory { path: String },
    /// A new replica could not use its new volume, for this reason.
    NewVolume { path: String, uid: Option<i64>, why: String },
    /// The program must own a directory at which an emptyDir is mounted.
    EmptyDirOfRoot { path: String },
    /// It mounts a claim only for reading, and a file there is this other user's.
    Unreadable { path: String, owner: i64 },
    /// It is a Job's, and nothing is known of the files of its claim.
    NotSeen { path: String },
    /// Root may own the files of this claim, whose replica has been scaled down, and no `fsGroup` reaches them.
    IdleClaim { path: String, claim: String },
    /// The `fsGroup` may open up private files of such a claim.
    FsGroupOpensIdleClaim { path: String, claim: String, gid: i64, can_be_tried: bool },
}

impl fmt::Display for Loss {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let path = text::name(self.path());
        match self {
            Self::FsGroupIgnored { why, .. } => {
                write!(f, "its new user needs an fsGroup to write to what root has left in {path}, but {why}")
            }
            Self::FsGroupOpensFiles { gid, failed_trial, .. } => {
                write!(
                    f,
                    "the fsGroup {gid} would let the group read and write files in {path} that only their owner may read today, and "
                )?;
                match failed_trial {
                    Some(failure) => write!(f, "a copy did not restart with those modes: {failure}"),
                    None => f.write_str("some programs then refuse to start"),
                }
            }
            Self::FsGroupOpensMountedFile { file, gid } => write!(
                f,
                "it mounts {file}. The fsGroup {gid} would let the group read that, and some programs then refuse to start"
            ),
            Self::NotExecutable(file) if file.is_readable_by_all() => {
                write!(f, "it mounts {file}, which its new user could not run")
            }
            Self::NotExecutable(file) => {
                write!(f, "it mounts {file}, which its new user could not run, or read without an fsGroup")
            }
            Self::NoDataDirectory { .. } => {
                write!(f, "its data directory {path} is in no volume, and its new user may be unable to create it")
            }
            Self::NewVolume { why, .. } => {
                write!(f, "the volume of a new replica at {path} would belong to root, and {why}")
            }
            Self::EmptyDirOfRoot { .. } => {
                write!(f, "the emptyDir at {path} belongs to root, but the program must own its data directory")
            }
            Self::Unreadable { owner, .. } => write!(f, "its new user could not read files of UID {owner} in {path}"),
            Self::NotSeen { .. } => write!(f, "its user changes, and the files in {path} have not been seen"),
            Self::FsGroupOpensIdleClaim { claim, gid, .. } => write!(
                f,
                "the fsGroup {gid} may open up private files of the claim {}, which have not been seen, since the \
                 replica that mounts it at {path} is scaled down",
                text::name(claim)
            ),
            Self::IdleClaim { claim, .. } => write!(
                f,
                "its user changes, and the files of the claim {} have not been seen, since the replica \
                 that mounts it at {path} is scaled down",
                text::name(claim)
            ),
        }
    }
}

fn chown(path: &str, uid: i64) -> String {
    format!("find {} -xdev -user 0 -exec chown -h {uid} {{}} +", text::shell_word(path))
}

impl Loss {
    pub fn path(&self) -> &str {
        let (Self::FsGroupIgnored { path, .. }
        | Self::FsGroupOpensFiles { path, .. }
        | Self::FsGroupOpensMountedFile { file: MountedFile { path, .. }, .. }
        | Self::NotExecutable(MountedFile { path, .. })
        | Self::NoDataDirectory { path }
        | Self::NewVolume { path, .. }
        | Self::EmptyDirOfRoot { path }
        | Self::Unreadable { path, .. }
        | Self::IdleClaim { path, .. }
        | Self::FsGroupOpensIdleClaim { path, .. }
        | Self::NotSeen { path }) = self;
        path
    }

    pub fn problem(&self) -> Problem {
        let id = match self {
            Self::FsGroupOpensFiles { can_be_tried, .. } | Self::FsGroupOpensIdleClaim { can_be_tried, .. } => {
                return Problem::FsGroupOpensFiles { evidence: self.to_string(), can_be_tried: *can_be_tried };
            }
            Self::FsGroupIgnored { .. } => Id::FS_GROUP_IGNORED,
            Self::NewVolume { .. } => Id::NEW_VOLUME,
            Self::FsGroupOpensMountedFile { .. } => Id::FS_GROUP_OPENS_MOUNTED_FILE,
            Self::Unreadable { .. }
            | Self::EmptyDirOfRoot { .. }
            | Self::NotExecutable(_)
            | Self::NoDataDirectory { .. } => Id::UNMET_NEED,
            Self::NotSeen { .. } | Self::IdleClaim { .. } => Id::VOLUME_NOT_SEEN,
        };
        Problem::ShownByEvidence { id, evidence: self.to_string() }
    }

    /// What to do about it. A command is for the running container.
    pub fn remedy(&self) -> String {
        let path = self.path();
        let steps = match self {
            Self::NewVolume { uid, .. } => {
                let user = uid.map_or("the container's user".to_owned(), |uid| format!("UID {uid}"));
                return format!(
                    "give each new volume to {user} with `chown` before its replica starts, and accept this with \
                     `accept: {{findings: [new-volume], reason: ...}}` in a rule"
                );
            }
            Self::FsGroupOpensMountedFile { .. } => {
                return "run `podmend check --suggest --trial`, which starts a copy with that mode. If the program refuses \
                    the file, have an init container copy it into an emptyDir"
                    .to_owned();
            }
            Self::NotExecutable(_) => {
                return "give the file the mode 0555, or take away its owner's right to run it if it is no program"
                    .to_owned();
            }
            Self::NoDataDirectory { .. } => return "mount a volume above that directory".to_owned(),
            // An emptyDir has no data that could be left behind.
            Self::EmptyDirOfRoot { .. } => return "set PGDATA to a subdirectory of the emptyDir".to_owned(),
            Self::NotSeen { .. } => return "check again with --inspect while some pod mounts the claim".to_owned(),
            Self::IdleClaim { .. } | Self::FsGroupOpensIdleClaim { .. } => {
                return format!(
                    "scale the workload up, and check again with --inspect. If that claim is empty or no longer needed, \
                     accept the finding with `accept: {{findings: [{}], reason: ...}}` in a rule",
                    self.problem().id().name
                );
            }
            Self::Unreadable { owner: 0, .. } => "let others read those files".to_owned(),
            Self::Unreadable { owner, .. } => format!("give it `runAsUser: {owner}` in a rule"),
            Self::FsGroupIgnored { owner: NewOwner::Uid(uid), .. } => {
                format!(
                    "run `{}` as root in each replica or in a Job on its claim, once it has stopped adding files",
                    chown(path, *uid)
                )
            }
            Self::FsGroupIgnored { .. } | Self::FsGroupOpensFiles { owner: NewOwner::Unknown, .. } => {
                "find out who owns the files, as `check --inspect` does, and give it that user".to_owned()
            }
            Self::FsGroupOpensFiles { owner: NewOwner::Uid(uid), can_be_skipped: false, .. } => {
                format!("give it no fsGroup, and run `{}` in each replica", chown(path, *uid))
            }
            Self::FsGroupOpensFiles { can_be_skipped: false, .. } => "give it no fsGroup".to_owned(),
            Self::FsGroupOpensFiles { gid, owner, .. } => {
                let first = if let NewOwner::Uid(uid) = owner { chown(path, *uid) + " && " } else { String::new() };
                let path = text::shell_word(path);
                format!(
                    "run `{first}chgrp {gid} {path} && chmod g+rwxs {path}` in each replica, so that the kubelet \
                     leaves the volume alone under `fsGroupChangePolicy: OnRootMismatch`"
                )
            }
        };
        let trial = match self {
            Self::FsGroupOpensFiles { can_be_tried: true, failed_trial: None, .. } => {
                ". Or add --trial, which restarts a copy with those modes"
            }
            _ => "",
        };
        format!("{steps}. Then check again with --inspect{trial}")
    }
}
