//! What another user can do with the files of a Secret or a ConfigMap, which the kubelet writes as root.

use std::fmt;
use std::path::Path;

use super::container::path_of;
use crate::pod::{Container, FileMode, Pod, text};

/// Whether any other user could not read a file with this mode, or could not run it though root can.
pub fn needs_group_or_root(mode: u64) -> bool {
    mode & 0o004 == 0 || mode & 0o110 != 0 && mode & 0o001 == 0
}

/// Whether a mount with this `subPath` or `subPathExpr` may show the file at a path of its volume.
fn may_show(sub_path: &str, file: &str) -> bool {
    sub_path.contains("$(") || Path::new("/").join(file).starts_with(Path::new("/").join(sub_path))
}

#[derive(Debug, Clone, PartialEq, Eq)]
pub struct MountedFile {
    /// Where its volume is mounted.
    pub path: String,
    mode: u64,
}

impl MountedFile {
    /// Those of a container that another user could not read or could not run.
    pub fn all(container: &Container, pod: &Pod) -> Vec<Self> {
        let mut files = Vec::new();
        for mount in &container.volume_mounts {
            let is_shown = |file: &&FileMode| file.path.as_ref().is_none_or(|path| may_show(mount.sub_path(), path));
            let modes = pod.volume(&mount.name).into_iter().flat_map(|volume| &volume.modes).filter(is_shown);
            files.extend(modes.map(|file| Self { path: path_of(mount), mode: file.mode }));
        }
        files.retain(|file| needs_group_or_root(file.mode));
        files.dedup();
        files
    }

    pub fn is_readable_by_all(&self) -> bool {
        self.mode & 0o004 != 0
    }

    /// Whether only its owner may run it. An `fsGroup` lets the group read it, and no more.
    pub fn runs_only_as_root(&self) -> bool {
        self.mode & 0o111 == 0o100
    }

    /// Whether an `fsGroup` changes its mode, so that a program which checks that may refuse it.
    pub fn is_opened_by_fs_group(&self) -> bool {
        self.mode & 0o077 == 0
    }
}

impl fmt::Display for MountedFile {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "a file at {} that belongs to root and has the mode {:04o}", text::name(&self.path), self.mode)
    }
}
