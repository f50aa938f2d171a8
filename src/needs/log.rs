//! What a container's log says that it was not allowed to do.

use std::collections::BTreeSet;

use serde::{Deserialize, Serialize};

use super::{Need, is_scratch};
use crate::baseline::short_hash;
use crate::pod::{Container, text};

pub fn has_any(line: &str, words: &[&str]) -> bool {
    let line = line.to_lowercase();
    words.iter().any(|word| line.contains(word))
}

/// The last absolute path in a line. One at its very start is the name of the program that complains.
pub fn path_in(line: &str) -> Option<&str> {
    let words = line.split(|c: char| c.is_whitespace() || "\"'`‘’(),:;\\".contains(c));
    let is_path = |word: &&str| word.starts_with('/') && !word.starts_with("//");
    words.skip(1).filter(is_path).last().map(|path| path.trim_end_matches(['/', '.']))
}

/// A line without its times, addresses and other numbers, so that it is the same in every run.
pub fn gist(line: &str) -> String {
    let words = line.split(|c: char| !c.is_alphanumeric());
    words.filter(|word| word.len() > 3 && word.chars().all(char::is_alphabetic)).collect::<Vec<_>>().join(" ")
}

/// Whether the kernel has refused something. A server that refuses its client uses the same words in other ways.
pub fn is_permission_error(line: &str) -> bool {
    if has_any(line, &["permission denied for", "permission denied to", "permission denied (public", "denied, please"])
    {
        return false;
    }
    let is_certain = ["Permission denied", "Read-only file system", "file.AccessDeniedException"];
    // In a path or a query, as an access log has them, such a word is a client's.
    let has_error_code =
        line.split([' ', '(', ')', ':', '\'', '"', ',']).any(|word| ["EACCES", "EROFS"].contains(&word));
    // Go writes the same messages in lower case, after the path or the system call.
    let is_from_go = [": permission denied", ": read-only file system"].iter().any(|words| line.contains(words));
    is_from_go && (path_in(line).is_some() || line.contains("bind: "))
        || has_error_code
        || is_certain.iter().any(|words| line.contains(words))
}

/// A permission error without the rest of its line, which can hold a password.
pub fn describe_error(line: &str) -> String {
    let path = path_in(line).map(|path| format!(" for {}", text::name(&text::clipped(path, 200))));
    format!("permission error{}", path.unwrap_or_default())
}

/// The permission errors that a container had before podmend changed it. Only a hash of each is kept, since a line of a
/// log can hold a password.
#[derive(Debug, Clone, Default, PartialEq, Eq, Serialize, Deserialize)]
pub struct KnownErrors(BTreeSet<String>);

fn hash_of(line: &str) -> String {
    short_hash(gist(line).as_bytes())
}

impl KnownErrors {
    pub fn add(&mut self, log: &str) {
        self.0.extend(log.lines().filter(|line| is_permission_error(line)).map(hash_of));
    }

    pub fn count(&self) -> usize {
        self.0.len()
    }

    /// The last permission error in a log that is not one of these.
    pub fn other_in<'l>(&self, log: &'l str) -> Option<&'l str> {
        log.lines().rfind(|line| is_permission_error(line) && !self.0.contains(&hash_of(line))).map(str::trim)
    }
}

/// Whether a program refuses a file because others may read it.
pub fn is_about_wide_mode(line: &str) -> bool {
    has_any(line, &["by owner only", "group or world access", "are too open", "has invalid permissions"])
}

/// The narrowest writable path that would have let a write to this path succeed.
fn directory_for(line: &str, path: &str) -> Option<Need> {
    let parent = path.rsplit_once('/')?.0;
    if has_any(line, &["mkdir", "create directory"]) && !is_scratch(parent) {
        return Need::writable_path(path, false);
    }
    Need::writable_path(parent, !is_scratch(parent))
}

/// What one line of a failed container's log or status asks for.
pub fn need_in(line: &str, container: &Container) -> Option<Need> {
    if has_any(line, &["operation not permitted"]) && has_any(line, &["exec"]) {
        return Some(Need::BindCapability);
    }
    if !has_any(line, &["permission denied", "eacces", "read-only file system", "erofs"]) {
        return None;
    }
    match path_in(line) {
        Some(path) if container.mount_over(path).is_some() => None,
        Some(path) => directory_for(line, path),
        None => has_any(line, &["bind", "listen", "socket"]).then_some(Need::LowPort(1023)),
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn only_what_the_kernel_refuses_is_a_permission_error() {
        for line in [
            "Failed opening the temp RDB file temp-1.rdb (in server root dir /data) for saving: Permission denied",
            r#"{"level":"error","msg":"open /var/lib/app/x: permission denied"}"#,
            "Error: EACCES: permission denied, open 'cache.json'",
            "java.nio.file.AccessDeniedException: /opt/app/logs",
            "listen tcp :80: bind: permission denied",
        ] {
            assert!(is_permission_error(line), "{line}");
        }
        for line in [
            "GET /EACCES?code=EROFS 404",
            "ERROR:  permission denied for table orders",
            "info: can not modify /etc/nginx/conf.d/default.conf (read-only file system?)",
            "git@example.com: Permission denied (publickey).",
            "rpc error: code = PermissionDenied desc = etcdserver: permission denied",
            "GET https://vault.example/v1: permission denied",
            "chmod: changing permissions of '/var/run/postgresql': Operation not permitted",
        ] {
            assert!(!is_permission_error(line), "{line}");
        }
    }

    #[test]
    fn only_the_path_of_an_error_is_repeated() {
        assert_eq!(describe_error("rsync://a:secret@host/x: Permission denied"), "permission error");
        assert_eq!(describe_error("token=secret: open /srv/a: permission denied"), "permission error for /srv/a");
    }

    #[test]
    fn an_error_that_the_old_pod_had_is_not_new_whatever_its_time() {
        let mut known = KnownErrors::default();
        known.add("Mon Jan 4 10:00:01 [17] open /proc/sys/net: Permission denied");
        assert_eq!(known.other_in("Tue Feb 2 11:30:00 [9] open /proc/sys/net: Permission denied\nready"), None);
        assert!(known.other_in("open /srv/report: Permission denied\nready").is_some());
    }
}
