//! What a running container, its volumes, its image and a preset each say. What has been seen comes first.

use super::listing::WRITE;
use super::log::need_in;
use super::need::BIND_MASK;
use super::observations::SeenClaim;
use super::{Fact, Identity, Inspection, Need, Observations, PlannedContainer, Source};
use crate::image::files::Entry;
use crate::image::{Contents, Start, official};
use crate::pod::text;
use crate::pod::writable::is_within;

const PRESET_NOT_RUN: &str =
    "according to podmend's list of official images, which was not tested against the image itself";

/// A user that a container could run as.
pub(super) struct Candidate {
    pub uid: i64,
    pub gid: Option<i64>,
    pub reason: String,
    pub source: Source,
    pub doubts: Vec<String>,
    /// Whether its program already does its work as this user.
    pub is_current: bool,
    /// Whether its data is this user's, so that another user could not go on with it.
    pub owns_data: bool,
}

impl Candidate {
    fn current(uid: i64, gid: Option<i64>, reason: String) -> Self {
        Self { uid, gid, reason, source: Source::Image, doubts: Vec::new(), is_current: true, owns_data: false }
    }

    fn owner(uid: i64, gid: Option<i64>, reason: String) -> Self {
        let doubts = vec!["nothing shows that its program can start as that user".to_owned()];
        Self { uid, gid, reason, source: Source::Image, doubts, is_current: false, owns_data: true }
    }

    /// Takes in that the pod has a command of its own, which may never switch to the image's user.
    fn doubt_for_own_command(&mut self) {
        self.is_current = false;
        self.doubts.push("the pod overrides the image's command, and that command may need root".to_owned());
    }
}

/// Everything that is known about one container.
pub(super) struct Inputs<'a> {
    pub planned: &'a PlannedContainer,
    pub seen: &'a Observations,
    pub identity: &'a Identity,
    pub inspection: Option<&'a Inspection>,
    pub contents: Option<&'a Contents>,
    pub start: Start,
    pub preset: Option<official::Found>,
}

impl Inputs<'_> {
    pub fn may_start_as_root(&self) -> bool {
        let by_image = matches!(
            self.identity,
            Identity::ReportedRoot | Identity::ImageRoot | Identity::Official(_) | Identity::Unknown(_)
        );
        self.planned.may_be_root() && by_image
    }

    fn user_of_processes(&self) -> Option<Candidate> {
        let inspection = self.inspection?;
        let worker = inspection.worker()?;
        let mut user = Candidate::current(
            worker.uid,
            Some(worker.gid),
            format!("its process {} runs as UID {}", worker.name, worker.uid),
        );
        user.doubts.extend(inspection.root_process().map(|root| format!("its process {} runs as root", root.name)));
        Some(user)
    }

    fn user_of_entry_point(&self) -> Option<Candidate> {
        if !self.may_start_as_root() {
            return None;
        }
        let switch = self.start.switch.as_ref()?;
        let reason =
            format!("its entry point switches to the user {}, which is UID {}", text::name(&switch.name), switch.uid);
        let mut user = Candidate { owns_data: true, ..Candidate::current(switch.uid, switch.gid, reason) };
        if !self.start.is_default {
            user.doubt_for_own_command();
        }
        Some(user)
    }

    fn user_of_preset(&self) -> Option<Candidate> {
        let official::Found { name, preset, variant, doubts, .. } = self.preset.as_ref()?;
        let reason = format!("the official {name} image works as UID {}, {PRESET_NOT_RUN}", variant.user?);
        let owns_data = variant.runs_as_user && preset.keeps_data;
        let mut user =
            Candidate { owns_data, doubts: doubts.clone(), ..Candidate::current(variant.user?, variant.group, reason) };
        if !variant.runs_as_user {
            user.doubts.push("its first process runs as root".to_owned());
        }
        if !self.start.is_default {
            user.doubt_for_own_command();
        }
        Some(user)
    }

    /// The one user besides root who owns files in its volumes.
    pub fn owner_of_data(&self) -> Option<Candidate> {
        let files = self.seen.listings().flat_map(|(path, listing)| listing.files.iter().map(move |file| (path, file)));
        let mut files = files.filter(|(_, file)| file.uid != 0);
        let (path, first) = files.next().filter(|(_, first)| files.all(|(_, other)| other.uid == first.uid))?;
        let reason = format!("the files in {} belong to UID {}", text::name(path), first.uid);
        // Without root, `chown` works only for a group that its user is in.
        let gid = self.planned.runs_once().then_some(first.gid);
        Some(Candidate { source: Source::Workload, ..Candidate::owner(first.uid, gid, reason) })
    }

    /// The user to whom an init container hands its volumes, if it does nothing else.
    pub fn user_of_chown(&self) -> Option<Candidate> {
        let chown = self.planned.chown?;
        let Some(uid) = chown.uid else { return self.owner_of_data() };
        let reason = format!("all that it does is give files to UID {uid}");
        Some(Candidate { source: Source::Workload, ..Candidate::owner(uid, chown.gid, reason) })
    }

    /// Whether the container may meet a file that this user does not own, so that its `chown` needs root.
    pub fn would_chown_fail(&self, uid: i64) -> bool {
        let has_other_owner = |claim: &SeenClaim| match claim.volume.listing() {
            Some(listing) => listing.has_lost_and_found || listing.files.iter().any(|file| file.uid != uid),
            None => self.planned.mended.uid != Some(uid),
        };
        !self.planned.empty_dirs.is_empty()
            || !self.seen.new_volumes.is_empty()
            || self.seen.claims.values().any(has_other_owner)
    }

    /// A directory that the program must own. PostgreSQL has one, in every image that is built on the official one.
    pub fn directory_to_own(&self) -> Option<&str> {
        if !self.start.runs_own_program {
            return None;
        }
        let of_preset = self.preset.as_ref().and_then(|found| found.data_directory);
        let mut known = official::all().values().flat_map(|preset| &preset.data_directories);
        known.find_map(|directory| {
            let variable = directory.must_own.as_ref().and(directory.variable.as_ref())?;
            let of_image = self.contents.and_then(|contents| contents.variable(variable));
            let default = of_image.or_else(|| of_preset?.must_own.as_deref())?;
            Some(directory.moved_by(&self.planned.container).unwrap_or(default).trim_end_matches('/'))
        })
    }

    /// A data directory that the pod has moved to where neither a volume nor the image has one.
    pub fn directory_to_create(&self) -> Option<&str> {
        let found = self.preset.as_ref()?;
        let path = found.data_directory?.moved_by(&self.planned.container)?;
        let of_image = found.preset.data_directories.iter().map(|directory| directory.path.as_str());
        let is_open = of_image.chain(["/tmp", "/dev/shm"]).any(|folder| is_within(path, folder));
        let is_mounted = self.planned.container.mount_over(path).is_some()
            || self.planned.mended.writable_paths.iter().any(|folder| is_within(path, folder));
        (self.start.runs_own_program && path.starts_with('/') && !is_open && !is_mounted).then_some(path)
    }

    fn owner_of_volume_folder(&self) -> Option<Candidate> {
        let contents = self.contents?;
        contents.volumes.iter().find_map(|path| match contents.files.find(path)? {
            &Entry::Folder { uid: uid @ 1.., gid } => Some(Candidate::owner(
                uid,
                Some(gid),
                format!("its image's VOLUME {} belongs to UID {uid}", text::name(path)),
            )),
            _ => None,
        })
    }

    /// The users that it could run as, the best first.
    pub fn candidates(&self) -> Vec<Candidate> {
        let own = self.identity.user().or(self.identity.uid().map(|uid| (uid, None)));
        let all = [
            own.map(|(uid, gid)| Candidate::current(uid, gid, self.identity.describe())),
            self.user_of_chown(),
            self.user_of_processes(),
            self.user_of_entry_point(),
            self.user_of_preset(),
            self.owner_of_data(),
            self.owner_of_volume_folder(),
        ];
        all.into_iter().flatten().collect()
    }

    /// The best user, with what the other evidence adds to it or holds against it.
    pub fn best_user(&self) -> Option<Candidate> {
        let mut candidates = self.candidates().into_iter();
        let mut best = candidates.next()?;
        if let Some(owner) = candidates.find(|other| other.uid == best.uid && other.owns_data && !best.owns_data) {
            (best.owns_data, best.reason) = (true, format!("{}, and {}", best.reason, owner.reason));
        }
        if self.may_start_as_root() {
            let is_seen = self.inspection.and_then(Inspection::worker).is_some();
            let root = if !is_seen { self.inspection.and_then(Inspection::root_process) } else { None };
            best.is_current &= root.is_none();
            best.doubts.extend(root.map(|root| format!("its process {} runs as root", root.name)));
            best.doubts.extend(self.owner_of_data().filter(|owner| owner.uid != best.uid).map(|owner| owner.reason));
            if self.start.switch.as_ref().is_some_and(|switch| !switch.is_only_for_root) {
                best.doubts.push(
                    "its entry point seems to switch users even when it is not started as root, which would fail"
                        .to_owned(),
                );
            }
        }
        Some(best)
    }

    /// A group with which it can still use the files that the kubelet mounts as root's.
    pub fn group_for_mounted_files(&self, gid: i64) -> Option<Fact> {
        let file = self.planned.mounted_files.iter().find(|file| !file.runs_only_as_root())?;
        Some(Fact::new(Need::FsGroup(gid), format!("it mounts {file}"), Source::MountedFile))
    }

    /// The directories that it writes to and could not write to as mended. `loses_root` says whether a process does.
    pub fn writable_paths(&self, uid: Option<i64>, loses_root: bool) -> Vec<Fact> {
        let becomes_read_only = self.planned.mended.is_read_only && !self.planned.authored.is_read_only;
        let mut facts: Vec<Fact> = Vec::new();
        let mut add = |path: &str, copy: bool, reason: String, source: Source| {
            let need =
                Need::writable_path(path, copy).filter(|need| facts.iter().all(|fact| fact.need.key() != need.key()));
            if self.planned.container.mount_over(path).is_none() {
                facts.extend(need.map(|need| Fact::new(need, reason, source)));
            }
        };
        for (path, written) in self.inspection.iter().flat_map(|inspection| &inspection.written) {
            let is_denied = loses_root && !written.owner.allows(WRITE, uid, None);
            // A program may refuse a directory that it has not made itself. Without root, a trial has to show that.
            if is_denied && !written.only_created.is_empty() {
                for new in &written.only_created {
                    add(new, false, format!("it has created {}", text::name(new)), Source::Workload);
                }
            } else if is_denied || becomes_read_only {
                add(path, written.has_image_files, format!("it has written to {}", text::name(path)), Source::Workload);
            }
        }
        if self.start.runs_own_program
            && (loses_root || becomes_read_only)
            && let Some(preset) = &self.preset
        {
            for path in &preset.variant.writable_paths {
                let reason = format!("the official {} image writes to {path}, {PRESET_NOT_RUN}", preset.name);
                add(path, false, reason, Source::Image);
            }
        }
        facts
    }

    /// What a permission error in its log asks for. The line itself is left out, since a rule goes into Git.
    pub fn need_in_log(&self) -> Option<Fact> {
        let (pod, line) = self.seen.permission_error.as_ref()?;
        let reason = format!("the log of the pod {} shows that it was denied that", text::name(pod));
        Some(Fact::new(need_in(line, &self.planned.container)?, reason, Source::Log))
    }

    /// A port below 1024 that it needs.
    pub fn low_port(&self) -> Option<Fact> {
        let fact = |port: u16, what: &str| Fact::new(Need::LowPort(port), format!("{what} {port}"), Source::Image);
        let is_low = |port: &u16| (1..1024).contains(port);
        let seen = || self.inspection.iter().flat_map(|inspection| &inspection.ports).filter(|(port, _)| is_low(port));
        if self.may_start_as_root()
            && let Some((port, _)) = seen().find(|(_, uid)| *uid == 0)
        {
            return Some(fact(*port, "it listens on port"));
        }
        // A user other than root has opened one, or may by a file capability, so the runtime allows it.
        let has_file_capability = self.start.capabilities.iter().any(|(_, mask)| mask & BIND_MASK != 0);
        if seen().any(|(_, uid)| *uid != 0) || has_file_capability {
            return None;
        }
        let declared = &self.planned.container.ports;
        let numbers = declared.iter().filter_map(|port| u16::try_from(port.container_port.as_u64()?).ok());
        if let Some(port) = numbers.filter(is_low).min() {
            return Some(fact(port, "it has the containerPort"));
        }
        if let Some(port) = self.planned.container.probed_ports().filter(is_low).min() {
            return Some(fact(port, "it has a probe on port"));
        }
        if !declared.is_empty() || !self.start.runs_own_program || self.planned.runs_once() {
            return None;
        }
        let exposed =
            self.contents.map(|contents| &contents.ports).or(self.preset.as_ref().map(|preset| &preset.variant.ports));
        exposed?.iter().copied().filter(is_low).min().map(|port| fact(port, "its image exposes port"))
    }

    /// Each capability mask that its programs or its processes have without being root, and what shows it.
    pub fn capabilities(&self) -> Vec<(u64, String)> {
        let of_files = self.start.capabilities.iter();
        let of_files = of_files
            .map(|(program, mask)| (*mask, format!("its program {} has a file capability", text::name(program))));
        let processes = self.inspection.iter().flat_map(|inspection| &inspection.processes);
        let of_processes = processes.filter(|process| process.uid != 0 && process.capabilities != 0);
        let of_processes = of_processes
            .map(|process| (process.capabilities, format!("its process {} has a capability", process.name)));
        if self.planned.authored.drops_all {
            return Vec::new();
        }
        of_files.chain(of_processes).collect()
    }
}
