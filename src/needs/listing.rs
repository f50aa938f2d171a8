//! The owners and the modes of the files in one volume.

use std::collections::BTreeSet;

use crate::image::is_id;
use crate::pod::text;

/// The script whose output [`Listing::read`] takes.
pub const SCRIPT: &str = include_str!("list.sh");

pub const READ: u32 = 0o4;
pub const WRITE: u32 = 0o2;

/// A file or a directory.
#[derive(Debug, Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
pub struct File {
    pub uid: i64,
    pub gid: i64,
    pub mode: u32,
    pub is_regular: bool,
}

fn is_private(mode: u32) -> bool {
    mode & 0o077 == 0
}

impl File {
    /// Reads what `stat -c '%u %g %a %F'` prints.
    pub fn read(line: &str) -> Option<Self> {
        let mut words = line.split(' ');
        let mut id = || words.next()?.parse().ok().filter(is_id);
        let [uid, gid] = [id()?, id()?];
        let mode = u32::from_str_radix(words.next()?, 8).ok()?;
        Some(Self { uid, gid, mode, is_regular: words.next() == Some("regular") })
    }

    /// Whether a user may [`READ`] or [`WRITE`] it. `group` is one that the user is in.
    pub fn allows(&self, access: u32, uid: Option<i64>, group: Option<i64>) -> bool {
        Some(self.uid) == uid || self.mode & access != 0 || Some(self.gid) == group && self.mode & (access << 3) != 0
    }

    /// Whether anyone may write to it.
    pub fn is_open(&self) -> bool {
        self.allows(WRITE, None, None)
    }

    /// Whether only its owner may read it.
    pub fn is_private(&self) -> bool {
        is_private(self.mode)
    }
}

#[derive(Debug, Clone, PartialEq, Eq)]
pub struct Listing {
    pub top: File,
    /// One of each kind that there is, including the top.
    pub files: BTreeSet<File>,
    /// That directory is root's, and is left out of the files.
    pub has_lost_and_found: bool,
    /// Whether a file is named like a private key, and only its owner may read it.
    pub has_private_key: bool,
}

impl Listing {
    /// Reads what the script printed. The error says why that shows no file.
    pub fn read(output: &str) -> Result<Self, String> {
        let after = |word: &'static str| output.lines().filter_map(move |line| line.strip_prefix(word));
        if let Some(program) = after("lacks ").next() {
            return Err(format!("its image has no `{}`", text::excerpt(program, 20)));
        }
        if output.lines().any(|line| line.ends_with("Permission denied")) {
            return Err("its user may not list every directory of the volume".to_owned());
        }
        let files = || after("file ").filter_map(File::read);
        Ok(Self {
            top: files().next().ok_or("its shell could not list the volume")?,
            files: files().collect(),
            has_lost_and_found: after("lost+found").next().is_some(),
            has_private_key: after("key ").any(|mode| u32::from_str_radix(mode, 8).is_ok_and(is_private)),
        })
    }

    /// Whether an `fsGroup` would open up what only its owner may read.
    pub fn has_private_file(&self) -> bool {
        self.top.is_private() || self.files.iter().any(|file| file.is_regular && file.is_private())
    }
}
