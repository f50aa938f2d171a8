//! What `check --inspect` sees in a running container.

use std::collections::{BTreeMap, BTreeSet};

use super::listing::File;
use crate::image::is_id;
use crate::pod::text;
use crate::pod::writable::is_within;

/// The script whose output [`Inspection::read`] takes.
pub const SCRIPT: &str = include_str!("inspect.sh");

/// Programs that only wait for another, so that it does not matter who they run as.
const INIT_PROGRAMS: [&str; 5] = ["tini", "dumb-init", "catatonit", "docker-init", "tini-static"];

#[derive(Debug, Clone, PartialEq, Eq)]
pub struct Process {
    parent: u32,
    pub uid: i64,
    pub gid: i64,
    /// The mask of its effective capabilities.
    pub capabilities: u64,
    pub name: String,
}

/// A directory outside the volumes to which the container has written.
#[derive(Debug, Clone, PartialEq, Eq)]
pub struct Written {
    /// The directory, or the file in it that was written.
    pub owner: File,
    /// Whether the image has files there that the container may need.
    pub has_image_files: bool,
    /// The directories that it has created there, if it has done nothing else.
    pub only_created: Vec<String>,
}

#[derive(Debug, Clone, Default, PartialEq, Eq)]
pub struct Inspection {
    pub processes: Vec<Process>,
    /// Each port that it listens on, with the UID that opened it.
    pub ports: BTreeSet<(u16, i64)>,
    pub written: BTreeMap<String, Written>,
    /// What was not seen.
    pub gap: Option<String>,
}

fn id(word: &str) -> Option<i64> {
    word.parse().ok().filter(is_id)
}

fn parent_of(path: &str) -> &str {
    path.rsplit_once('/').map_or("", |(parent, _)| parent)
}

/// The lines of the output, before they are put together.
#[derive(Default)]
struct Lines<'a> {
    inspection: Inspection,
    processes: BTreeMap<u32, Process>,
    mounts: Vec<&'a str>,
    /// Each file that is newer than the pod, and its kind.
    newer: BTreeMap<&'a str, (&'a str, File)>,
}

impl<'a> Lines<'a> {
    /// The container decides what is printed, so a line that makes no sense is passed over.
    fn take(&mut self, line: &'a str) -> Option<()> {
        let (kind, rest) = line.split_once(' ').unwrap_or((line, ""));
        match (kind, rest.splitn(if kind == "written" { 5 } else { 6 }, ' ').collect::<Vec<_>>().as_slice()) {
            ("process", &[pid, parent, uid, gid, capabilities, name]) => {
                let capabilities = u64::from_str_radix(capabilities, 16).ok()?;
                let name = text::excerpt(name, 20);
                let process =
                    Process { parent: parent.parse().ok()?, uid: id(uid)?, gid: id(gid)?, capabilities, name };
                self.processes.insert(pid.parse().ok()?, process);
            }
            ("port", &[port, uid]) => {
                self.inspection.ports.insert((u16::from_str_radix(port, 16).ok()?, id(uid)?));
            }
            ("mount", _) => self.mounts.push(rest),
            ("written", &[kind, uid, gid, mode, path]) => {
                self.newer.insert(path, (kind, File::read(&[uid, gid, mode].join(" "))?));
            }
            ("lacks", _) => self.inspection.gap = Some(format!("its image has no `{}`", text::excerpt(rest, 20))),
            ("end", _) => self.inspection.gap = None,
            _ => {}
        }
        Some(())
    }

    /// The container's own processes. Those of an `exec`, such as this one or a probe, descend from a later first one.
    fn own_processes(&self) -> Vec<Process> {
        let first = self.processes.iter().find(|(_, process)| process.parent == 0).map(|(pid, _)| *pid);
        let is_from_exec = |pid: u32| {
            let ancestors = std::iter::successors(Some(pid), |pid| Some(self.processes.get(pid)?.parent)).take(100);
            ancestors
                .filter(|pid| Some(*pid) != first)
                .any(|pid| self.processes.get(&pid).is_some_and(|p| p.parent == 0))
        };
        let own = self.processes.iter().filter(|(pid, _)| !is_from_exec(**pid)).map(|(_, process)| process);
        own.filter(|process| !INIT_PROGRAMS.contains(&process.name.as_str())).cloned().collect()
    }

    /// The highest directories that hold what was written.
    fn written_directories(&self) -> BTreeMap<String, Written> {
        // The runtime creates the mount points, which changes the directories above them too.
        let is_runtimes = |path: &str| self.mounts.iter().any(|mount| is_within(mount, path));
        let is_mounted = |path: &str| self.mounts.iter().any(|mount| *mount != "/" && is_within(path, mount));
        let changed = || self.newer.iter().filter(|(path, _)| !is_runtimes(path) && !is_mounted(path));
        let mut directories: BTreeMap<String, Written> = BTreeMap::new();
        for (&path, &(kind, own)) in changed() {
            let directory = if kind == "file" { parent_of(path) } else { path };
            if directory.is_empty() || directories.keys().any(|known| is_within(directory, known)) {
                continue;
            }
            directories.retain(|known, _| !is_within(known, directory));
            let (kind, owner) = self.newer.get(directory).copied().unwrap_or(("directory", own));
            // A copy of /run would hold the token of the pod's service account.
            let is_runtime_state = ["/run", "/var/run"].iter().any(|run| is_within(directory, run));
            let has_image_files = kind == "directory" && !is_runtime_state;
            let is_new = |path: &str| self.newer.get(path).is_some_and(|(kind, _)| *kind == "new-directory");
            let inside =
                || changed().map(|(path, _)| *path).filter(|path| *path != directory && is_within(path, directory));
            let created: Vec<&str> = inside().filter(|path| parent_of(path) == directory && is_new(path)).collect();
            let is_all = has_image_files && inside().all(|path| created.iter().any(|new| is_within(path, new)));
            let only_created = if is_all { created.into_iter().map(str::to_owned).collect() } else { Vec::new() };
            directories.insert(directory.to_owned(), Written { owner, has_image_files, only_created });
        }
        directories
    }
}

impl Inspection {
    /// Reads what the script printed. Returns `None` if that shows no process.
    pub fn read(output: &str) -> Option<Self> {
        let mut lines = Lines::default();
        lines.inspection.gap = Some("the inspection reached its time limit or its output limit".to_owned());
        output.lines().for_each(|line| lines.take(line).unwrap_or_default());
        let processes = lines.own_processes();
        let written = lines.written_directories();
        // A pod's containers share their ports. Only root can open one and then go on as another user.
        lines.inspection.ports.retain(|(_, uid)| *uid == 0 || processes.iter().any(|process| process.uid == *uid));
        (!processes.is_empty()).then_some(Self { processes, written, ..lines.inspection })
    }

    /// The one user besides root that its processes run as, if there is just one.
    pub fn worker(&self) -> Option<&Process> {
        let mut workers = self.processes.iter().filter(|process| process.uid != 0);
        workers.next().filter(|first| workers.all(|other| other.uid == first.uid))
    }

    pub fn root_process(&self) -> Option<&Process> {
        self.processes.iter().find(|process| process.uid == 0)
    }

    /// What was seen, for a note.
    pub fn describe(&self) -> String {
        let listed = |items: BTreeSet<String>| text::excerpt(&Vec::from_iter(items).join(", "), 200);
        let process = |process: &Process| {
            let has_capabilities = process.uid != 0 && process.capabilities != 0;
            format!(
                "{} as UID {}{}",
                process.name,
                process.uid,
                if has_capabilities { " with capabilities" } else { "" }
            )
        };
        let mut parts = vec![format!("runs {}", listed(self.processes.iter().map(process).collect()))];
        if !self.ports.is_empty() {
            parts.push(format!("listens on {}", listed(self.ports.iter().map(|(port, _)| port.to_string()).collect())));
        }
        if !self.written.is_empty() {
            parts.push(format!("has written to {}", listed(self.written.keys().cloned().collect())));
        }
        parts.extend(self.gap.iter().map(|gap| format!("its files were not all seen, because {gap}")));
        parts.join("; ")
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn the_probes_own_processes_and_the_runtimes_own_files_are_left_out() {
        let inspection = Inspection::read(
            "process 1 0 0 0 a80425fb tini\nprocess 7 1 0 0 a80425fb nginx\nprocess 8 7 101 101 0 nginx
process 20 0 0 0 a80425fb sh\nprocess 21 20 0 0 a80425fb find\nport 0050 0\nport 1F90 5\nnonsense
mount /\nmount /etc/hosts\nmount /run/secrets/token\nmount /data
written directory 0 0 755 /\nwritten directory 0 0 755 /etc\nwritten file 0 0 644 /etc/hosts\nwritten directory 0 0 755 /run
written new-directory 0 0 755 /run/secrets\nwritten file 0 0 644 /run/nginx.pid\nwritten directory 0 0 755 /etc/nginx/conf.d
written new-directory 0 0 755 /var/cache/nginx\nwritten new-directory 101 0 700 /var/cache/nginx/temp
written file 0 0 644 /app/a b\nwritten file 0 0 644 /data/open\nend",
        );
        let inspection = inspection.unwrap();
        assert_eq!(
            inspection.describe(),
            "runs nginx as UID 0, nginx as UID 101; listens on 80; \
             has written to /app, /etc/nginx/conf.d, /run, /var/cache/nginx"
        );
        let copied = inspection.written.iter().filter(|(_, folder)| folder.has_image_files);
        assert_eq!(copied.map(|(path, _)| path).collect::<Vec<_>>(), ["/app", "/etc/nginx/conf.d"]);
    }

    #[test]
    fn output_that_ends_early_says_what_is_missing() {
        let gap = |output| Inspection::read(output).unwrap().gap.unwrap();
        assert_eq!(gap("process 1 0 5 5 0 db\nlacks find"), "its image has no `find`");
        assert_eq!(gap("process 1 0 5 5 0 db"), "the inspection reached its time limit or its output limit");
        assert_eq!(Inspection::read("sh: not found"), None);
    }
}
