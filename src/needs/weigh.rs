//! Weighs the evidence about one container, and settles what it needs.

use super::inputs::{Candidate, Inputs};
use super::listing::{READ, WRITE};
use super::need::BIND_MASK;
use super::volumes::{Access, Depth};
use super::{Basis, Fact, Identity, Need, Needs, Observations, PlannedContainer, SOME_UID, Source, Tried};
use crate::image::{Contents, Image, Start, User, official};

/// What the container's users are, before and after.
struct Users {
    /// Whether it starts as root today, and would no longer.
    loses_root: bool,
    /// Whether it also does its work as root.
    works_as_root: bool,
    /// The UID that it would have, with what it needs.
    uid: Option<i64>,
}

fn uid_in(facts: &[Fact]) -> Option<i64> {
    facts.iter().find_map(|fact| if let Need::User { uid, .. } = fact.need { Some(uid) } else { None })
}

fn fs_group_in(facts: &[Fact]) -> Option<i64> {
    facts.iter().find_map(|fact| if let Need::FsGroup(gid) = fact.need { Some(gid) } else { None })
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
            ruled_out: Vec::new(),
            new_volumes: Vec::new(),
            changes_access: false,
            is_proved: seen.runs_as(planned),
        };
        if !image.is_windows() {
            let container = &planned.container;
            let without_image = || Start::new(container, preset.as_ref().map(|found| &found.preset.program));
            let start = contents.map_or_else(without_image, |contents| contents.start(container));
            let inspection = seen.inspection.as_ref();
            needs.weigh(&Inputs { planned, seen, identity: &identity, inspection, contents, start, preset });
        }
        needs
    }

    fn weigh(&mut self, inputs: &Inputs<'_>) {
        let is_running = self.is_proved;
        let mut users = self.weigh_user(inputs);
        if !self.is_to_be_removed() {
            self.weigh_start(inputs, &users);
        }
        self.unmet.extend(inputs.need_in_log());
        self.unmet.retain(|fact| !fact.need.is_met_by(&inputs.planned.mended));
        if is_running {
            self.unmet.retain(|fact| fact.source.shows_later());
            self.doubts.clear();
            self.obstacle = None;
            self.changes_access = false;
            users.uid = inputs.planned.mended.uid;
        }
        self.weigh_trial(inputs);
        users.uid = uid_in(&self.unmet).or(users.uid);
        self.weigh_volumes(inputs, &users, is_running);
    }

    fn weigh_user(&mut self, inputs: &Inputs<'_>) -> Users {
        let PlannedContainer { authored, mended, basis, .. } = inputs.planned;
        // Root may stay root in a user namespace, and then keeps its files and its ports' owner.
        let has_other_user = mended.uid.map_or(mended.is_non_root, |uid| uid != 0);
        let best = if authored.uid.is_none_or(|uid| uid == 0) { inputs.best_user() } else { None };
        let is_lacking = mended.is_non_root
            && match basis {
                Some(Basis::Enforcement) => self.identity.starts() != Some(true),
                Some(Basis::Assumption) => self.identity.starts() == Some(false),
                None => false,
            };
        let is_assumed = mended.uid.is_none() && !is_lacking;
        let loses_root = inputs.may_start_as_root() && has_other_user && !is_assumed;
        let works_as_root = loses_root && !best.as_ref().is_some_and(|best| best.is_current);
        let is_contradicted = |best: &Candidate| best.owns_data && mended.uid.is_some_and(|uid| uid != best.uid);
        let mut uid = mended.uid;
        match (inputs.user_of_chown(), &best) {
            (Some(server), _) if loses_root && inputs.would_chown_fail(server.uid) => {
                uid = Some(server.uid);
                let source = if inputs.seen.new_volumes.is_empty() { Source::Workload } else { Source::NewVolume };
                self.unmet.push(Fact::new(Need::Removal, format!("{}, which takes root", server.reason), source));
                self.doubts.push("no trial has shown that the pod starts without it".to_owned());
            }
            (_, Some(best)) if is_lacking || is_contradicted(best) => {
                uid = Some(best.uid);
                self.unmet.push(Fact::new(Need::User { uid: best.uid, gid: best.gid }, &best.reason, best.source));
                self.doubts.clone_from(&best.doubts);
            }
            (_, None) if is_lacking => {
                uid = Some(SOME_UID);
                let guess = Fact::new(Need::User { uid: SOME_UID, gid: None }, self.identity.describe(), Source::Image);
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

        let has_other_uid = authored.uid.or(self.identity.uid()).zip(mended.uid).is_some_and(|(old, new)| old != new);
        self.changes_access =
            loses_root && mended.uid.is_some() || has_other_uid || authored.fs_group != mended.fs_group;
        let has_root_process = works_as_root || loses_root && best.is_some_and(|best| !best.doubts.is_empty());
        if !self.is_to_be_removed() {
            self.unmet.extend(inputs.writable_paths(uid, has_root_process));
        }
        Users { loses_root, works_as_root, uid }
    }

    /// Adds what it needs in order to open its ports and to run its programs.
    fn weigh_start(&mut self, inputs: &Inputs<'_>, users: &Users) {
        let PlannedContainer { authored, mended, .. } = inputs.planned;
        if users.loses_root || mended.drops_all && !authored.drops_all {
            self.unmet.extend(inputs.low_port());
        }
        let capabilities = inputs.capabilities();
        match capabilities.iter().find(|(mask, _)| mended.drops_all && *mask != BIND_MASK) {
            Some((_, reason)) => self.obstacle = Some(format!("{reason} that the `restricted` level does not allow")),
            None => {
                let first = capabilities.first();
                self.unmet.extend(first.map(|(_, reason)| Fact::new(Need::BindCapability, reason, Source::Image)));
            }
        }
    }

    fn weigh_trial(&mut self, inputs: &Inputs<'_>) {
        let Inputs { planned, seen, .. } = inputs;
        let settings = match &seen.trial {
            None => return,
            Some(Tried::Failed { failure, .. }) => {
                self.doubts =
                    vec![format!("it did not start in a trial with any of the settings that were tried: {failure}")];
                return;
            }
            Some(Tried::Started { settings, .. }) => settings,
            // What it does once it has its peers is known only from the real pod. A Job never has one to inspect.
            Some(Tried::AsFarAsControl { settings, lacks_peers }) => {
                if seen.inspection.is_none() && !(planned.is_of_job && *lacks_peers) {
                    return;
                }
                settings
            }
        };
        let has_fs_group = planned.mended.fs_group.or(fs_group_in(settings)).is_some();
        let is_known = |uid| {
            self.user().is_some_and(|user| !user.is_guess)
                && uid_in(&self.unmet) == Some(uid)
                && inputs.owner_of_data().is_none_or(|owner| owner.uid == uid)
        };
        let is_open_to = |uid| {
            let mut files = seen.listings().flat_map(|(_, listing)| &listing.files).peekable();
            let access = if planned.data_paths.is_empty() { READ } else { WRITE };
            files.peek().is_some()
                && files.all(|file| file.allows(access, Some(uid), None) || file.uid == 0 && has_fs_group)
        };
        let has_data = !planned.data_paths.is_empty() || !planned.claim_mounts.is_empty();
        let can_use_data = !has_data || uid_in(settings).is_none_or(|uid| is_known(uid) || is_open_to(uid));
        let doubt = "the trial used an emptyDir in place of the real volume, and `--inspect` has not shown that this \
            user can access the real one";
        self.doubts = Vec::from_iter((!can_use_data).then(|| doubt.to_owned()));
        // Its fsGroup is weighed again, with the user that the trial has settled on.
        self.unmet = settings.clone();
        self.unmet.retain(|fact| !fact.need.is_met_by(&planned.mended) && !matches!(fact.need, Need::FsGroup(_)));
        self.obstacle = None;
        self.is_proved = true;
    }

    fn weigh_volumes(&mut self, inputs: &Inputs<'_>, users: &Users, is_running: bool) {
        let Inputs { planned, seen, .. } = *inputs;
        let uid = users.uid.or(self.identity.uid());
        let mut access = Access {
            planned,
            seen,
            uid,
            fs_group: planned.mended.fs_group,
            loses_root: users.loses_root && !self.is_to_be_removed(),
            starts_as_root: users.loses_root || planned.loses_root_helper,
            works_as_root: users.works_as_root,
            is_running,
            directory_to_own: inputs.directory_to_own(),
            directory_to_create: inputs.directory_to_create(),
            depth: Depth::Trial,
        };
        let gid = uid.unwrap_or(SOME_UID);
        let mut reasons = access.reasons_for_group(gid);
        if access.loses_root && access.fs_group.is_none() {
            reasons.extend(inputs.group_for_mounted_files(gid));
        }
        // The finding of a reason that can be accepted must not hide one that cannot.
        let weight = |fact: &Fact| match fact.source {
            Source::UnseenVolume => 2,
            Source::NewVolume => 1,
            _ => 0,
        };
        if let Some(fact) = reasons.into_iter().min_by_key(weight) {
            access.fs_group = Some(gid);
            self.unmet.insert(usize::from(self.user().is_some() || self.is_to_be_removed()), fact);
            let is_seen = |path: &String| {
                let mut claims = seen.claims_at(path).filter(|claim| claim.volume.idle_claim.is_none()).peekable();
                claims.peek().is_some() && claims.all(|claim| claim.volume.listing().is_some())
            };
            if planned.has_other_data || !planned.data_paths.iter().all(is_seen) {
                let doubt = "an fsGroup can open up files that must stay private, and `--inspect` has not shown the \
                    files of all the pod's volumes";
                self.doubts.push(doubt.to_owned());
            }
        }
        // A pod that runs without the fsGroup says nothing about its files with one.
        if access.fs_group != planned.mended.fs_group {
            access.is_running = false;
            access.works_as_root &= !is_running;
        }
        self.losses = access.losses();
        self.ruled_out = access.ruled_out();
        self.new_volumes = access.new_volumes().map(|path| (path.to_owned(), access.is_made_open(path))).collect();
    }
}
