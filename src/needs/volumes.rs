//! Compares what a container can do with its volumes, before and after its user or its groups change.

use std::collections::BTreeSet;

use super::container::ClaimMount;
use super::listing::{Listing, READ, WRITE};
use super::loss::{Loss, NewOwner};
use super::mounted::MountedFile;
use super::{Fact, Need, Observations, PlannedContainer, Source, Tried, VolumeEvidence};
use crate::finding::Id;
use crate::pod::text;
use crate::storage::FsGroupEffect;

/// The bits that the kubelet looks for on a volume's top directory, under `fsGroupChangePolicy: OnRootMismatch`.
const ALREADY_SET: u32 = 0o2770;

static UNKNOWN: VolumeEvidence = VolumeEvidence { listing: None, effect: None, is_shared: false, idle_claim: None };

/// How much of the evidence to go by.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
pub(super) enum Depth {
    Objects,
    Inspection,
    Trial,
}

/// A container once it has the settings that it needs.
#[derive(Clone, Copy)]
pub(super) struct Access<'a> {
    pub planned: &'a PlannedContainer,
    pub seen: &'a Observations,
    pub uid: Option<i64>,
    pub fs_group: Option<i64>,
    /// Whether it starts as root today, and would start as another user.
    pub loses_root: bool,
    /// Whether root prepares its volumes today, and would no longer.
    pub starts_as_root: bool,
    /// Whether it also does its work as root today.
    pub works_as_root: bool,
    /// Whether every replica already runs as it would be mended.
    pub is_running: bool,
    /// A directory whose mode the program changes, so that being able to write there is not enough.
    pub directory_to_own: Option<&'a str>,
    /// A data directory that root makes today, in no volume.
    pub directory_to_create: Option<&'a str>,
    pub depth: Depth,
}

fn why_no_effect(volume: &VolumeEvidence) -> Option<String> {
    match volume.effect.as_ref()? {
        FsGroupEffect::Applied => None,
        FsGroupEffect::AppliedForFirstPod => volume.is_shared.then(|| {
            "an fsGroup has no effect on a local volume while another pod mounts it, as one may here".to_owned()
        }),
        FsGroupEffect::Ignored(why) => Some(format!("an fsGroup has no effect there, since {why}")),
        FsGroupEffect::Unknown(why) => {
            Some(format!("it is not known whether an fsGroup has any effect there, since {why}"))
        }
    }
}

impl<'a> Access<'a> {
    fn listing(&self, volume: &'a VolumeEvidence) -> Option<&'a Listing> {
        if self.depth >= Depth::Inspection { volume.listing() } else { None }
    }

    /// The results on a new volume, and with wider modes.
    fn trial(&self) -> [Option<&'a Result<(), String>>; 2] {
        match &self.seen.trial {
            Some(Tried::Started { new_volume, wider_modes, .. }) if self.depth == Depth::Trial => {
                [new_volume.as_ref(), wider_modes.as_ref()]
            }
            _ => [None, None],
        }
    }

    /// Each volume with data whose pod has yet to change. A mount of which no claim is known has an unknown one.
    fn old_volumes(&self) -> Vec<(&'a ClaimMount, &'a VolumeEvidence)> {
        let mut volumes = Vec::new();
        for mount in if self.is_running { &[][..] } else { &self.planned.claim_mounts } {
            let claims = || self.seen.claims_at(&mount.path);
            let mended = &self.planned.mended;
            let needs_more = self.fs_group != mended.fs_group || self.works_as_root && self.uid != mended.uid;
            let pending = claims().filter(|claim| needs_more || claim.is_to_change(self.planned));
            volumes.extend(pending.map(|claim| (mount, &claim.volume)));
            volumes.extend(claims().next().is_none().then_some((mount, &UNKNOWN)));
        }
        volumes
    }

    /// The owner of a file that the container could use as root, and no longer can.
    fn other_owner(&self, listing: &Listing, access: u32) -> Option<i64> {
        listing.files.iter().find(|file| !file.allows(access, self.uid, self.fs_group)).map(|file| file.uid)
    }

    fn group_for_old_volume(&self, mount: &ClaimMount, volume: &'a VolumeEvidence, gid: i64) -> Option<Fact> {
        let path = text::name(&mount.path);
        let Some(listing) = self.listing(volume) else {
            let reason = format!("what it has written to {path} may belong to root");
            return Some(Fact::new(Need::FsGroup(gid), reason, Source::UnseenVolume));
        };
        let reason = match self.other_owner(listing, WRITE)? {
            0 => format!("the files in {path} belong to root"),
            other => format!("files in {path} belong to UID {other}"),
        };
        Some(Fact::new(Need::FsGroup(gid), reason, Source::Workload))
    }

    /// Where a new replica has a new volume that root has prepared so far.
    pub fn new_volumes(&self) -> impl Iterator<Item = &'a str> + use<'a> {
        let paths = self.starts_as_root.then_some(&self.seen.new_volumes);
        paths.into_iter().flatten().map(String::as_str)
    }

    fn listings_at(&self, path: &'a str) -> Vec<&'a Listing> {
        self.seen.claims_at(path).filter_map(|claim| self.listing(&claim.volume)).collect()
    }

    /// Whether the volumes there are made so that anyone may write to them, as those of kind are.
    pub fn is_made_open(&self, path: &'a str) -> bool {
        let listings = self.listings_at(path);
        !listings.is_empty() && listings.iter().all(|listing| listing.top.is_open())
    }

    /// Why an `fsGroup` would not let a new replica start, as far as that is certain.
    fn obstacle_on_new_volume(&self, path: &'a str) -> Option<String> {
        let listings = self.listings_at(path);
        // A variable from a ConfigMap can move the data, and only the files show that.
        let keeps_data_at_top = listings.is_empty() || listings.iter().any(|listing| listing.top.mode & 0o007 == 0);
        // One such as `$(VOLUME)/pgdata` is below the top, wherever that is.
        let is_unknown =
            |directory: &str| self.planned.container.mount_over(directory).is_none() && !directory.contains(")/");
        let has_unknown_directory = self.directory_to_own.is_some_and(is_unknown);
        match self.trial()[0] {
            Some(Err(failure)) => Some(format!("a copy did not start on such a volume: {failure}")),
            None if self.directory_to_own == Some(path) && keeps_data_at_top => {
                Some("the program must own its data directory, which is at the top of it".to_owned())
            }
            None if has_unknown_directory && keeps_data_at_top => {
                Some("the program must own its data directory, which may be at the top of it".to_owned())
            }
            _ if self.is_made_open(path) => None,
            _ => self.seen.claims_at(path).find_map(|claim| why_no_effect(&claim.volume)),
        }
    }

    /// The same, or that the program has closed the top of its volumes, which only their owner can do.
    fn loss_of_new_volume(&self, path: &'a str) -> Option<Loss> {
        let has_closed_top = |listing: &&Listing| listing.top.is_private() && listing.top.uid != 0;
        let why = self.obstacle_on_new_volume(path).or_else(|| {
            let is_closed = self.trial()[0].is_none() && self.listings_at(path).iter().any(has_closed_top);
            is_closed.then(|| "the program seems to need to own it, which `--trial` would show".to_owned())
        })?;
        Some(Loss::NewVolume { path: path.to_owned(), uid: self.uid, why })
    }

    fn group_for_new_volume(&self, path: &'a str, gid: i64) -> Option<Fact> {
        let reason = format!("the volume of a new replica at {} would belong to root", text::name(path));
        let helps = !self.is_made_open(path) && self.obstacle_on_new_volume(path).is_none();
        helps.then(|| Fact::new(Need::FsGroup(gid), reason, Source::NewVolume))
    }

    /// Each reason to give the pod this `fsGroup`, unless it has one.
    pub fn reasons_for_group(&self, gid: i64) -> Vec<Fact> {
        let mut facts = Vec::new();
        if self.fs_group.is_some() {
            return facts;
        }
        if self.works_as_root {
            let mut written = self.old_volumes();
            written.retain(|(mount, volume)| !mount.is_read_only && volume.idle_claim.is_none());
            facts.extend(
                written.into_iter().filter_map(|(mount, volume)| self.group_for_old_volume(mount, volume, gid)),
            );
        }
        facts.extend(self.new_volumes().filter_map(|path| self.group_for_new_volume(path, gid)));
        facts
    }

    fn loss_of_reading(&self, mount: &ClaimMount, volume: &'a VolumeEvidence) -> Option<Loss> {
        let path = mount.path.clone();
        match self.listing(volume) {
            _ if !self.works_as_root => None,
            Some(listing) if mount.is_read_only => {
                Some(Loss::Unreadable { path, owner: self.other_owner(listing, READ)? })
            }
            Some(_) => None,
            // No rollout inspects a Job, whose fsGroup could open up the files of a server that shares the claim.
            None => {
                let has_new_group = self.planned.mended.fs_group != self.planned.authored.fs_group;
                (self.planned.is_of_job && (mount.is_read_only || has_new_group)).then_some(Loss::NotSeen { path })
            }
        }
    }

    fn new_owner(&self, mount: &ClaimMount, listing: Option<&Listing>) -> NewOwner {
        let Some(uid) = self.uid else { return NewOwner::NotNeeded };
        match listing {
            _ if !self.works_as_root || mount.is_read_only => NewOwner::NotNeeded,
            Some(listing) if self.other_owner(listing, WRITE).is_none() => NewOwner::NotNeeded,
            Some(listing) if listing.files.iter().all(|file| [0, uid].contains(&file.uid)) => NewOwner::Uid(uid),
            _ => NewOwner::Unknown,
        }
    }

    /// Whether the kubelet takes the volume to have the group already. It looks at the top, which a subPath hides.
    fn is_skipped(&self, mount: &ClaimMount, listing: &Listing) -> bool {
        // A suggested fsGroup always comes with `OnRootMismatch`.
        let has_policy = self.planned.skips_matching_volumes || self.planned.mended.fs_group.is_none();
        let is_set = Some(listing.top.gid) == self.fs_group && listing.top.mode & ALREADY_SET == ALREADY_SET;
        has_policy && !mount.has_sub_path && is_set
    }

    fn new_group(&self) -> Option<i64> {
        self.fs_group.filter(|gid| self.planned.authored.fs_group != Some(*gid))
    }

    fn loss_by_ignored_group(&self, mount: &ClaimMount, volume: &'a VolumeEvidence) -> Option<Loss> {
        let listing = self.listing(volume);
        let is_skipped = self.new_group().is_some() && listing.is_some_and(|listing| self.is_skipped(mount, listing));
        let skipped = "the kubelet leaves that volume alone, since its top directory has the group already";
        let why = why_no_effect(volume).or(is_skipped.then(|| skipped.to_owned()))?;
        let owner = Some(self.new_owner(mount, listing)).filter(|owner| *owner != NewOwner::NotNeeded)?;
        Some(Loss::FsGroupIgnored { path: mount.path.clone(), gid: self.fs_group?, why, owner })
    }

    fn loss_by_wider_modes(&self, mount: &ClaimMount, volume: &'a VolumeEvidence) -> Option<Loss> {
        let gid = self.new_group()?;
        let listing = self.listing(volume).filter(|listing| listing.has_private_file())?;
        // A copy makes neither the files of another workload nor a key that a person has put there.
        let can_be_tried = !volume.is_shared && !listing.has_private_key && !self.planned.is_of_job;
        let [_, tried] = self.trial();
        let is_ignored = matches!(volume.effect, Some(FsGroupEffect::Ignored(_)));
        if is_ignored || self.is_skipped(mount, listing) || can_be_tried && tried == Some(&Ok(())) {
            return None;
        }
        Some(Loss::FsGroupOpensFiles {
            path: mount.path.clone(),
            gid,
            owner: self.new_owner(mount, Some(listing)),
            // PostgreSQL allows the modes 0700 and 0750, and would refuse its directory after the chmod.
            can_be_skipped: !mount.has_sub_path && listing.top.mode & 0o027 != 0,
            can_be_tried,
            failed_trial: tried.and_then(|result| result.clone().err()),
        })
    }

    /// The claim of a replica that is scaled down. No rollout inspects it, and no command for the running ones reaches it.
    fn loss_of_idle_volume(&self, mount: &'a ClaimMount, volume: &VolumeEvidence) -> Option<Loss> {
        let claim = volume.idle_claim.clone()?;
        let is_group_applied = self.fs_group.is_some() && why_no_effect(volume).is_none();
        let path = mount.path.clone();
        if !is_group_applied {
            return self.works_as_root.then_some(Loss::IdleClaim { path, claim });
        }
        let gid = self.new_group()?;
        // It is taken to hold such files as the volumes of the other replicas do.
        let others = self.listings_at(&mount.path);
        let can_be_tried = !others.is_empty() && others.iter().all(|listing| !listing.has_private_key);
        let has_private_files = others.is_empty() || others.iter().any(|listing| listing.has_private_file());
        let is_cleared = can_be_tried && self.trial()[1] == Some(&Ok(()));
        (has_private_files && !is_cleared).then_some(Loss::FsGroupOpensIdleClaim { path, claim, gid, can_be_tried })
    }

    /// Whether a copy has come as far as one can without the workload's peers.
    fn has_passed_trial(&self) -> bool {
        let has_passed =
            matches!(self.seen.trial, Some(Tried::Started { .. } | Tried::AsFarAsControl { lacks_peers: true, .. }));
        has_passed && self.depth == Depth::Trial
    }

    fn loss_of_mounted_file(&self, file: &MountedFile) -> Option<Loss> {
        if file.runs_only_as_root() {
            return Some(Loss::NotExecutable(file.clone()));
        }
        let gid = self.new_group()?;
        let is_in_doubt = file.is_opened_by_fs_group() && !self.is_running && !self.has_passed_trial();
        is_in_doubt.then(|| Loss::FsGroupOpensMountedFile { file: file.clone(), gid })
    }

    pub fn losses(&self) -> Vec<Loss> {
        let mut losses = Vec::new();
        if self.loses_root {
            losses.extend(self.planned.mounted_files.iter().filter_map(|file| self.loss_of_mounted_file(file)));
        }
        for (mount, volume) in self.old_volumes() {
            if volume.idle_claim.is_some() {
                losses.extend(self.loss_of_idle_volume(mount, volume));
                continue;
            }
            losses.extend(self.loss_of_reading(mount, volume));
            losses
                .extend(self.loss_by_ignored_group(mount, volume).or_else(|| self.loss_by_wider_modes(mount, volume)));
        }
        losses.extend(self.new_volumes().filter_map(|path| self.loss_of_new_volume(path)));
        let is_empty_dir = |path: &&str| self.planned.empty_dirs.iter().any(|own| own == path);
        if self.starts_as_root && !self.is_running && !matches!(self.seen.trial, Some(Tried::Started { .. })) {
            let path = self.directory_to_own.filter(is_empty_dir);
            losses.extend(path.map(|path| Loss::EmptyDirOfRoot { path: path.to_owned() }));
            losses.extend(self.directory_to_create.map(|path| Loss::NoDataDirectory { path: path.to_owned() }));
        }
        // Each replica can have the same loss.
        losses.dedup();
        losses
    }

    fn findings(&self) -> BTreeSet<&'static str> {
        let facts = self.reasons_for_group(0).into_iter();
        let of_losses = self.losses().into_iter().map(|loss| loss.problem().id());
        facts.map(|fact| fact.source.finding()).chain(of_losses).map(|id| id.name).collect()
    }

    /// The findings that a later check would have without an inspection or a trial, and that these have ruled out.
    pub fn ruled_out(&self) -> Vec<Id> {
        let [by_objects, by_inspection, by_all] =
            [Depth::Objects, Depth::Inspection, Depth::Trial].map(|depth| Self { depth, ..*self }.findings());
        let is_ruled_out =
            |id: &Id| (by_objects.contains(id.name) || by_inspection.contains(id.name)) && !by_all.contains(id.name);
        [Id::FS_GROUP_OPENS_FILES, Id::FS_GROUP_OPENS_MOUNTED_FILE, Id::NEW_VOLUME, Id::VOLUME_NOT_SEEN]
            .into_iter()
            .filter(is_ruled_out)
            .collect()
    }
}
