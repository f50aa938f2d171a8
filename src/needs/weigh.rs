//! Weighs what a running container, its image and a preset say. What has been seen comes before what has been read.

use super::need::BIND_MASK;
use super::volumes::{self, NewUser};
use super::{Basis, Fact, Identity, Inspection, Need, Needs, Observations, PlannedContainer, SOME_UID};
use crate::image::files::Entry;
use crate::image::{Contents, Image, Start, User, official};
use crate::pod::text;

const PRESET_NOT_RUN: &str =
    "according to podmend's list of official images, which was not tested against the image itself";

/// A user that a container could run as.
struct Candidate {
    uid: i64,
    gid: Option<i64>,
    reason: String,
    doubts: Vec<String>,
    /// Whether its program already does its work as this user.
    is_current: bool,
    /// Whether its data is this user's, so that another user could not go on with it.
    owns_data: bool,
}

impl Candidate {
    fn current(uid: i64, gid: Option<i64>, reason: String) -> Self {
        Self { uid, gid, reason, doubts: Vec::new(), is_current: true, owns_data: false }
    }

    fn owner(uid: i64, gid: Option<i64>, reason: String) -> Self {
        let doubts = vec!["nothing shows that its program can start as that user".to_owned()];
        Self { uid, gid, reason, doubts, is_current: false, owns_data: true }
    }
}

/// Everything that is known about one container.
struct Inputs<'a> {
    planned: &'a PlannedContainer,
    identity: &'a Identity,
    inspection: Option<&'a Inspection>,
    contents: Option<&'a Contents>,
    start: Start,
    preset: Option<official::Found>,
}

impl Inputs<'_> {
    fn may_start_as_root(&self) -> bool {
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
            user.doubts.push("the pod overrides the image's command, and that command may need root".to_owned());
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
            user.doubts.push("the pod overrides the image's command, and that command may need root".to_owned());
        }
        Some(user)
    }

    fn owner_of_data(&self) -> Option<Candidate> {
        let (path, uid) = self.inspection?.data_owner()?;
        Some(Candidate::owner(uid, None, format!("the files in {} belong to UID {uid}", text::name(path))))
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
    fn candidates(&self) -> Vec<Candidate> {
        let own = self.identity.user().or(if let Identity::ImageUid(uid) = self.identity {
            Some((*uid, None))
        } else {
            None
        });
        let all = [
            own.map(|(uid, gid)| Candidate::current(uid, gid, self.identity.describe())),
            self.user_of_processes(),
            self.user_of_entry_point(),
            self.user_of_preset(),
            self.owner_of_data(),
            self.owner_of_volume_folder(),
        ];
        all.into_iter().flatten().collect()
    }

    /// The best user, with what the other evidence adds to it or holds against it.
    fn best_user(&self) -> Option<Candidate> {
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
            let owned = self.preset.as_ref().and_then(|found| found.preset.must_own.as_ref());
            best.doubts.extend(owned.filter(|path| self.planned.empty_dirs.contains(path)).map(|path| {
                format!(
                    "the emptyDir at {path} belongs to root, but the program must own its data folder; keep the \
                     data in a subfolder of the mount"
                )
            }));
            if self.start.switch.as_ref().is_some_and(|switch| !switch.is_only_for_root) {
                best.doubts.push(
                    "its entry point seems to switch users even when it is not started as root, which would fail"
                        .to_owned(),
                );
            }
        }
        Some(best)
    }

    /// A group for its volumes, if it has done its work as root.
    fn fs_group(&self, gid: i64) -> Option<Fact> {
        let need = Need::FsGroup(gid);
        match self.inspection.filter(|inspection| !inspection.volumes.is_empty()) {
            Some(inspection) => Some(Fact::new(
                need,
                format!("the files in {} belong to root", text::name(inspection.volume_of_root()?)),
            )),
            None => {
                let reason = format!(
                    "what it has written to {} may belong to root",
                    text::name(self.planned.data_paths.first()?)
                );
                // A Job has no running pod to inspect, so nothing would ever correct a guess that it needs none.
                Some(Fact { is_guess: !self.planned.is_of_job, ..Fact::new(need, reason) })
            }
        }
    }

    /// A group with which it can still read the files that the kubelet mounts as root's.
    fn group_for_mounted_files(&self, gid: i64) -> Option<Fact> {
        let (path, mode) = self.planned.private_mount.as_ref()?;
        let reason =
            format!("it mounts a file at {} that belongs to root and has the mode {mode:04o}", text::name(path));
        Some(Fact::new(Need::FsGroup(gid), reason))
    }

    /// The folders that it writes to and could not write to as mended. `loses_root` says whether a process does.
    fn writable_paths(&self, uid: Option<i64>, loses_root: bool) -> Vec<Fact> {
        let becomes_read_only = self.planned.mended.is_read_only && !self.planned.authored.is_read_only;
        let mut paths = Vec::new();
        for (path, written) in self.inspection.iter().flat_map(|inspection| &inspection.written) {
            let can_write = written.ownership.is_open || Some(written.ownership.uid) == uid;
            if becomes_read_only || loses_root && !can_write {
                paths.push((path, written.has_image_files, format!("it has written to {}", text::name(path))));
            }
        }
        if self.start.runs_own_program
            && (loses_root || becomes_read_only)
            && let Some(preset) = &self.preset
        {
            for path in preset.variant.writable_paths.iter() {
                if paths.iter().all(|(known, ..)| *known != path) {
                    paths.push((
                        path,
                        false,
                        format!("the official {} image writes to {path}, {PRESET_NOT_RUN}", preset.name),
                    ));
                }
            }
        }
        let unmounted = paths.into_iter().filter(|(path, ..)| self.planned.container.mount_over(path).is_none());
        unmounted.filter_map(|(path, copy, reason)| Some(Fact::new(Need::writable_path(path, copy)?, reason))).collect()
    }

    /// A port below 1024 that it needs.
    fn low_port(&self) -> Option<Fact> {
        let fact = |port: u16, what: &str| Fact::new(Need::LowPort(port), format!("{what} {port}"));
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
        if !declared.is_empty() || !self.start.runs_own_program || self.planned.runs_once() {
            return None;
        }
        let exposed =
            self.contents.map(|contents| &contents.ports).or(self.preset.as_ref().map(|preset| &preset.variant.ports));
        exposed?.iter().copied().filter(is_low).min().map(|port| fact(port, "its image exposes port"))
    }

    /// Each capability mask that its programs or its processes have without being root, and what shows it.
    fn capabilities(&self) -> Vec<(u64, String)> {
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

impl Needs {
    /// `contents` is what the image's registry gave, if it was asked.
    pub fn new(planned: &PlannedContainer, seen: &Observations, image: &Image, contents: Option<&Contents>) -> Self {
        let mut identity = Identity::new(seen, image, contents.map(|contents| &contents.user));
        let contents = contents.filter(|contents| !matches!(contents.user, User::Unknown(_)));
        // No official image has a numeric USER, so one that has is another image of the same name.
        let is_other = contents.is_some_and(|contents| matches!(contents.user, User::Number(_))) || seen.has_started;
        let lacks_user = |found: &official::Found| {
            contents.zip(found.variant.user).is_some_and(|(contents, uid)| contents.files.lacks_uid(uid))
        };
        let preset = official::find(&image.name).filter(|found| !is_other && !image.is_windows() && !lacks_user(found));
        if let (Identity::Unknown(_), Some(preset)) = (&identity, &preset) {
            identity = Identity::Official(preset.name);
        }
        let mut needs = Self {
            identity: identity.clone(),
            unmet: Vec::new(),
            other_users: Vec::new(),
            doubts: Vec::new(),
            obstacle: None,
            losses: Vec::new(),
            works_as_root: false,
            changes_access: false,
            is_proved: seen.works_as(planned),
            has_failed_trial: seen.failure.is_some(),
        };
        if needs.is_proved || image.is_windows() {
            return needs;
        }
        let container = &planned.container;
        let without_image = || Start::new(container, preset.as_ref().map(|found| &found.preset.program));
        let start = contents.map_or_else(without_image, |contents| contents.start(container));
        needs.weigh(&Inputs {
            planned,
            identity: &identity,
            inspection: seen.inspection.as_ref(),
            contents,
            start,
            preset,
        });
        needs.take_in_trial(planned, seen);
        needs.losses = volumes::losses(planned, seen, needs.new_user(planned));
        needs
    }

    fn new_user(&self, planned: &PlannedContainer) -> NewUser {
        let mut user =
            NewUser { uid: planned.mended.uid, fs_group: planned.mended.fs_group, worked_as_root: self.works_as_root };
        for fact in &self.unmet {
            match fact.need {
                Need::User { uid, .. } => user.uid = Some(uid),
                Need::FsGroup(gid) => user.fs_group = Some(gid),
                _ => {}
            }
        }
        user
    }

    fn weigh(&mut self, inputs: &Inputs<'_>) {
        let PlannedContainer { authored, mended, basis, .. } = inputs.planned;
        // Root may stay root in a user namespace, and then keeps its files and its ports' owner.
        let loses_root = inputs.may_start_as_root() && (mended.is_non_root || mended.uid.is_some());
        let best = if authored.uid.is_none_or(|uid| uid == 0) { inputs.best_user() } else { None };
        let lacks_user = mended.is_non_root
            && match basis {
                Some(Basis::Enforcement) => self.identity.starts() != Some(true),
                Some(Basis::Assumption) => self.identity.starts() == Some(false),
                None => false,
            };
        let is_contradicted = |best: &Candidate| best.owns_data && mended.uid.is_some_and(|uid| uid != best.uid);
        let mut uid = mended.uid;
        match &best {
            Some(best) if lacks_user || is_contradicted(best) => {
                uid = Some(best.uid);
                self.unmet.push(Fact::new(Need::User { uid: best.uid, gid: best.gid }, &best.reason));
                self.doubts.clone_from(&best.doubts);
            }
            None if lacks_user => {
                uid = Some(SOME_UID);
                let guess = Fact::new(Need::User { uid: SOME_UID, gid: None }, self.identity.describe());
                self.unmet.push(Fact { is_guess: true, ..guess });
                self.doubts.push("nothing shows which user it can run as".to_owned());
            }
            _ => {}
        }
        if !best.as_ref().is_some_and(|best| best.owns_data) && self.user().is_some() {
            self.other_users = inputs.candidates().iter().map(|other| other.uid).chain([SOME_UID]).collect();
            self.other_users.retain(|other| Some(*other) != uid);
            self.other_users.dedup();
        }

        let works_as_root = loses_root && !best.as_ref().is_some_and(|best| best.is_current);
        let has_root_process = works_as_root || best.as_ref().is_some_and(|best| loses_root && !best.doubts.is_empty());
        let fs_group = if works_as_root { uid.and_then(|gid| inputs.fs_group(gid)) } else { None };
        let fs_group = fs_group.filter(|fact| (!fact.is_guess || lacks_user) && !fact.need.is_met_by(mended));
        let leaves_root = loses_root && mended.fs_group.is_none();
        let for_mounts = uid.filter(|uid| leaves_root && *uid != 0).and_then(|gid| inputs.group_for_mounted_files(gid));
        let fs_group = fs_group.or(for_mounts);
        if fs_group.is_some() && self.doubts.is_empty() && !inputs.planned.data_paths.is_empty() {
            self.doubts.push("no trial has shown that it starts with that fsGroup".to_owned());
        }
        self.works_as_root = works_as_root;
        let own_uid = match self.identity {
            Identity::ImageUid(uid) => Some(uid),
            _ => self.identity.user().map(|(uid, _)| uid),
        };
        let old_uid = authored.uid.or(own_uid);
        let has_other_uid = old_uid.zip(mended.uid).is_some_and(|(old, new)| old != new);
        self.changes_access =
            loses_root && mended.uid.is_some() || has_other_uid || authored.fs_group != mended.fs_group;
        self.unmet.extend(fs_group);
        self.unmet.extend(inputs.writable_paths(uid, has_root_process));
        if loses_root || mended.drops_all && !authored.drops_all {
            self.unmet.extend(inputs.low_port());
        }
        let capabilities = inputs.capabilities();
        match capabilities.iter().find(|(mask, _)| mended.drops_all && *mask != BIND_MASK) {
            Some((_, reason)) => self.obstacle = Some(format!("{reason} that the `restricted` level does not allow")),
            None => self.unmet.extend(capabilities.first().map(|(_, reason)| Fact::new(Need::BindCapability, reason))),
        }
        self.unmet.retain(|fact| !fact.need.is_met_by(mended));
    }

    fn take_in_trial(&mut self, planned: &PlannedContainer, seen: &Observations) {
        if let Some(failure) = &seen.failure {
            self.doubts =
                vec![format!("it did not start in a trial with any of the settings that were tried: {failure}")];
        }
        let Some(proved) = &seen.proved else { return };
        let user_in = |facts: &[Fact]| {
            facts.iter().find_map(|fact| if let Need::User { uid, .. } = fact.need { Some(uid) } else { None })
        };
        let owner = seen.inspection.as_ref().and_then(Inspection::data_owner).map(|(_, uid)| uid);
        let files = || seen.inspection.iter().flat_map(|inspection| inspection.volumes.values().flatten());
        let has_fs_group =
            planned.mended.fs_group.is_some() || proved.iter().any(|fact| matches!(fact.need, Need::FsGroup(_)));
        let is_known = |uid| {
            self.user().is_some_and(|user| !user.is_guess)
                && user_in(&self.unmet) == Some(uid)
                && owner.is_none_or(|owner| owner == uid)
        };
        let is_open_to = |uid| {
            files().next().is_some()
                && files().all(|file| file.uid == uid || file.is_open() || file.uid == 0 && has_fs_group)
        };
        let is_presumed = files().next().is_none() && proved.iter().any(|fact| matches!(fact.need, Need::FsGroup(_)));
        let can_use_data = planned.data_paths.is_empty()
            || !is_presumed && user_in(proved).is_none_or(|uid| is_known(uid) || is_open_to(uid));
        let doubt = "the trial used an emptyDir in place of the real volume, and `--inspect` has not shown that this \
            user can access the real one";
        self.doubts = Vec::from_iter((!can_use_data).then(|| doubt.to_owned()));
        self.unmet = proved.iter().filter(|fact| !fact.need.is_met_by(&planned.mended)).cloned().collect();
        (self.obstacle, self.is_proved) = (None, true);
    }
}
