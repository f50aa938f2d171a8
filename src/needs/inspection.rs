//! What `check --inspect` sees in a running container.

use std::collections::{BTreeMap, BTreeSet};

use super::need::is_scratch;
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

/// Who owns a file, and whether anyone may write to it.
#[derive(Debug, Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
pub struct Ownership {
    pub uid: i64,
    pub is_open: bool,
}

/// A file or a folder of a volume.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub struct File {
    pub uid: i64,
    pub gid: i64,
    pub mode: u32,
    pub is_regular: bool,
}

impl File {
    pub fn is_open(&self) -> bool {
        self.mode & 0o002 != 0
    }
}

/// A folder outside the volumes to which the container has written.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub struct Written {
    pub ownership: Ownership,
    /// Whether the image has files there that the container may need.
    pub has_image_files: bool,
}

#[derive(Debug, Clone, Default, PartialEq, Eq)]
pub struct Inspection {
    pub processes: Vec<Process>,
    /// Each port that it listens on, with the UID that opened it.
    pub ports: BTreeSet<(u16, i64)>,
    /// For each volume, its top folder and then a sample of its files.
    pub volumes: BTreeMap<String, Vec<File>>,
    /// The same for each other replica that has claims of its own.
    pub volumes_of_other_replicas: Vec<BTreeMap<String, Vec<File>>>,
    pub written: BTreeMap<String, Written>,
    /// What was not seen.
    pub gap: Option<String>,
}

fn id(word: &str) -> Option<i64> {
    word.parse().ok().filter(is_id)
}

fn ownership(uid: &str, mode: &str) -> Option<Ownership> {
    Some(Ownership { uid: id(uid)?, is_open: u32::from_str_radix(mode, 8).ok()? & 0o002 != 0 })
}

fn parent_of(path: &str) -> &str {
    path.rsplit_once('/').map_or("", |(parent, _)| parent)
}

/// The lines of the output, before they are put together.
#[derive(Default)]
struct Lines<'a> {
    inspection: Inspection,
    processes: BTreeMap<u32, Process>,
    volume: &'a str,
    mounts: Vec<&'a str>,
    /// Each file that is newer than the pod, and its kind.
    newer: BTreeMap<&'a str, (&'a str, Ownership)>,
}

impl<'a> Lines<'a> {
    /// The container decides what is printed, so a line that makes no sense is passed over.
    fn take(&mut self, line: &'a str) -> Option<()> {
        let (kind, rest) = line.split_once(' ').unwrap_or((line, ""));
        match (kind, rest.splitn(if kind == "written" { 4 } else { 6 }, ' ').collect::<Vec<_>>().as_slice()) {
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
            ("volume", _) => self.volume = rest,
            ("owner", &[uid, mode, gid, kind, ..]) => {
                let mode = u32::from_str_radix(mode, 8).ok()?;
                let file = File { uid: id(uid)?, gid: id(gid)?, mode, is_regular: kind == "regular" };
                self.inspection.volumes.entry(self.volume.to_owned()).or_default().push(file);
            }
            ("mount", _) => self.mounts.push(rest),
            ("written", &[kind, uid, mode, path]) => self.newer.extend([(path, (kind, ownership(uid, mode)?))]),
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

    /// The highest folders that hold what was written.
    fn written_folders(&self) -> BTreeMap<String, Written> {
        // The runtime creates the mount points, which changes the folders above them too.
        let is_runtimes = |path: &str| self.mounts.iter().any(|mount| is_within(mount, path));
        let is_changed = |path: &str| self.newer.contains_key(path) && !is_runtimes(path);
        let mut folders: BTreeMap<String, Written> = BTreeMap::new();
        for (&path, &(kind, own)) in self.newer.iter().filter(|(path, _)| is_changed(path)) {
            let folder = if kind == "file" { parent_of(path) } else { path };
            let (kind, ownership) = self.newer.get(folder).copied().unwrap_or(("folder", own));
            if !folder.is_empty() && !folders.keys().any(|known| is_within(folder, known)) {
                folders.retain(|known, _| !is_within(known, folder));
                let has_image_files = kind == "folder" && !is_scratch(folder);
                folders.insert(folder.to_owned(), Written { ownership, has_image_files });
            }
        }
        folders
    }
}

impl Inspection {
    /// Reads what the script printed. Returns `None` if that shows no process.
    pub fn read(output: &str) -> Option<Self> {
        let mut lines = Lines::default();
        lines.inspection.gap = Some("the inspection reached its time limit or its output limit".to_owned());
        output.lines().for_each(|line| lines.take(line).unwrap_or_default());
        let processes = lines.own_processes();
        let written = lines.written_folders();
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

    /// A volume, and the one user besides root who owns files there.
    pub fn data_owner(&self) -> Option<(&str, i64)> {
        let owners = self.volumes.iter().flat_map(|(path, files)| files.iter().map(|file| (path.as_str(), file.uid)));
        let mut owners = owners.filter(|(_, uid)| *uid != 0);
        owners.next().filter(|(_, first)| owners.all(|(_, other)| other == *first))
    }

    /// A volume with files that only root may write to.
    pub fn volume_of_root(&self) -> Option<&str> {
        let is_roots = |file: &File| file.uid == 0 && !file.is_open();
        self.volumes.iter().find(|(_, files)| files.iter().any(is_roots)).map(|(path, _)| path.as_str())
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
        for (path, files) in &self.volumes {
            let owners = listed(files.iter().map(|file| file.uid.to_string()).collect());
            parts.push(format!("has files of UID {owners} in {}", text::name(path)));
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
volume /data\nowner 0 755 0 directory\nowner 101 600 101 regular file\nmount /\nmount /etc/hosts\nmount /run/secrets/token
written folder 0 755 /\nwritten folder 0 755 /etc\nwritten file 0 644 /etc/hosts\nwritten folder 0 755 /run
written new-folder 0 755 /run/secrets\nwritten file 0 644 /run/nginx.pid\nwritten folder 0 755 /etc/nginx/conf.d
written new-folder 0 755 /var/cache/nginx\nwritten new-folder 101 700 /var/cache/nginx/temp\nwritten file 0 644 /app/a b\nend",
        );
        let inspection = inspection.unwrap();
        assert_eq!(
            inspection.describe(),
            "runs nginx as UID 0, nginx as UID 101; listens on 80; has files of UID 0, 101 in /data; \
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
