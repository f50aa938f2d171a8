//! What a container's pods, its volumes and its trial have shown.

use std::collections::{BTreeMap, BTreeSet};

use serde_json::Value;

use super::mounted::MountedFile;
use super::{ClaimId, Confinement, Fact, Inspection, Listing, Needs, PlannedContainer};
use crate::image::{Contents, Image};
use crate::live::LivePod;
use crate::pod::{Container, Pod, text};
use crate::storage::FsGroupEffect;

/// The most pods of one workload whose logs are read.
const MAX_LOGS: usize = 3;

/// A running container from which a volume can be listed.
#[derive(Debug, Clone, PartialEq, Eq)]
pub struct Mounter {
    pub pod: String,
    pub container: String,
    pub path: String,
}

/// What is known of the volume of one claim.
#[derive(Debug, Clone, Default)]
pub struct VolumeEvidence {
    /// Its files, or why an inspection has not seen them.
    pub listing: Option<Result<Listing, String>>,
    pub effect: Option<FsGroupEffect>,
    /// Whether several pods or workloads mount it.
    pub is_shared: bool,
    /// The claim's name, if it has a volume that no pod mounts because its workload has been scaled down.
    pub idle_claim: Option<String>,
}

impl VolumeEvidence {
    pub fn listing(&self) -> Option<&Listing> {
        self.listing.as_ref()?.as_ref().ok()
    }
}

/// One claim that the container mounts in some pod.
#[derive(Debug, Clone, Default)]
pub struct SeenClaim {
    /// The UID and the `fsGroup` with which it has run there.
    used_as: Option<(Option<i64>, Option<i64>)>,
    pub volume: VolumeEvidence,
}

impl SeenClaim {
    pub fn is_in_use(&self) -> bool {
        self.used_as.is_some()
    }

    /// Whether its pod has yet to get the planned user and `fsGroup`.
    pub fn is_to_change(&self, planned: &PlannedContainer) -> bool {
        self.used_as != Some((planned.mended.uid, planned.mended.fs_group))
    }
}

/// What a trial has shown of one container. Each error is a line about a copy's failure.
#[derive(Debug, Clone)]
pub enum Tried {
    Started {
        settings: Vec<Fact>,
        new_volume: Option<Result<(), String>>,
        /// Its restart on its own files, with the modes that an `fsGroup` gives them.
        wider_modes: Option<Result<(), String>>,
    },
    /// Neither copy started, and the mended one got as far as the other.
    AsFarAsControl {
        settings: Vec<Fact>,
        lacks_peers: bool,
    },
    Failed {
        failure: String,
        is_in_copier: bool,
    },
}

#[derive(Debug, Clone, Default)]
pub struct Observations {
    /// The UID and the GID that the runtime reports, where the pod gives none.
    pub reported: Option<(i64, i64)>,
    /// Whether it has started under `runAsNonRoot` with no UID.
    pub has_started: bool,
    /// The settings, the command and the arguments with which it works in a live pod.
    working: Vec<(Confinement, [Value; 2])>,
    /// A pod in which it is running.
    pub running_in: Option<String>,
    /// Some pods in which it is running as a user that podmend has given it.
    pub changed_in: Vec<String>,
    /// Each claim that it mounts in any pod, after its path.
    pub claims: BTreeMap<(String, ClaimId), SeenClaim>,
    /// Where a new replica would have a new volume.
    pub new_volumes: BTreeSet<String>,
    pub inspection: Option<Inspection>,
    /// A pod that is among `changed_in`, and a permission error in its log.
    pub permission_error: Option<(String, String)>,
    pub trial: Option<Tried>,
}

fn command_line(container: &Container) -> [Value; 2] {
    [container.command.clone(), container.args.clone()]
}

impl Observations {
    /// Takes in the claims of one more pod. An operator makes a claim for each new replica.
    pub fn add_claims(&mut self, planned: &PlannedContainer, is_of_operator: bool) {
        self.new_volumes.extend(planned.ephemeral_paths.iter().cloned());
        for mount in &planned.claim_mounts {
            if let Some(id) = &mount.claim {
                self.claims.entry((mount.path.clone(), id.clone())).or_default();
            }
            if !mount.is_read_only && (mount.is_from_template || is_of_operator && !planned.is_of_job) {
                self.new_volumes.insert(mount.path.clone());
            }
        }
    }

    /// Takes in a pod that is running or has succeeded, and its view.
    pub fn add_live(&mut self, planned: &PlannedContainer, live: &LivePod, pod: &Pod) {
        let name = &planned.container.name;
        let Some((place, container)) = pod.containers().find(|(_, container)| container.name == *name) else { return };
        if !pod.declares_user(place) {
            self.reported = live.reported_user(name).map(|user| (user.uid, user.gid)).or(self.reported);
            self.has_started |= pod.runs_as_non_root(place) && live.has_started(name);
        }
        let settings = Confinement::of(pod, place);
        let has_finished = live.has_finished(name) || live.has_succeeded();
        let is_running = live.is_container_running(name);
        if is_running || has_finished {
            for mount in &planned.claim_mounts {
                let seen = mount.claim.clone().and_then(|id| self.claims.get_mut(&(mount.path.clone(), id)));
                // Of the pods that share a claim, one that has yet to change counts.
                if let Some(seen) = seen.filter(|seen| seen.used_as.is_none() || !seen.is_to_change(planned)) {
                    seen.used_as = Some((settings.uid, settings.fs_group));
                }
            }
        }
        if is_running && settings.uid != planned.authored.uid && self.changed_in.len() < MAX_LOGS {
            self.changed_in.push(live.name().to_owned());
        }
        if is_running && (self.running_in.is_none() || live.is_ready()) {
            self.running_in = Some(live.name().to_owned());
        }
        let working = (settings, command_line(container));
        if (live.is_ready() || has_finished) && !self.working.contains(&working) {
            self.working.push(working);
        }
    }

    pub fn claims_at<'a>(&'a self, path: &'a str) -> impl Iterator<Item = &'a SeenClaim> {
        self.claims.iter().filter(move |((own, _), _)| own == path).map(|(_, claim)| claim)
    }

    /// Each listing, after the path of its mount.
    pub fn listings(&self) -> impl Iterator<Item = (&str, &Listing)> {
        self.claims.iter().filter_map(|((path, _), claim)| Some((path.as_str(), claim.volume.listing()?)))
    }

    /// Whether it already runs just as the plan would have it. One replica says nothing about the files of another.
    pub fn runs_as(&self, planned: &PlannedContainer) -> bool {
        let is_same = |(settings, line): &(Confinement, [Value; 2])| {
            *settings == planned.mended && *line == command_line(&planned.container)
        };
        let has_old_replica = self.claims.values().any(|claim| claim.is_in_use() && claim.is_to_change(planned));
        self.working.iter().any(is_same) && !has_old_replica
    }

    /// Who owns the files of each volume, for a note.
    pub fn describe_volumes(&self) -> Vec<String> {
        let mut owners: BTreeMap<&str, BTreeSet<i64>> = BTreeMap::new();
        for (path, listing) in self.listings() {
            owners.entry(path).or_default().extend(listing.files.iter().map(|file| file.uid));
        }
        let seen = owners.iter().map(|(path, uids)| {
            let uids: Vec<String> = uids.iter().map(i64::to_string).collect();
            format!("has files of UID {} in {}", text::excerpt(&uids.join(", "), 200), text::name(path))
        });
        let unseen = self.claims.iter().find_map(|((path, _), claim)| {
            let why = claim.volume.listing.as_ref()?.as_ref().err()?;
            Some(format!("has a volume at {} whose files were not seen, because {why}", text::name(path)))
        });
        seen.chain(unseen).collect()
    }
}

/// One container of a workload, with one image.
#[derive(Debug, Clone)]
pub struct ObservedContainer {
    /// From the last pod that was taken in, which is the template's if there is one.
    pub planned: PlannedContainer,
    pub seen: Observations,
}

impl ObservedContainer {
    /// Whether evidence could show a risk. A container can be Ready long before it opens a file, or gets a new volume.
    pub fn is_in_question(&self) -> bool {
        let Self { planned, seen } = self;
        let leaves_root = planned.may_be_root() && planned.mended.uid.is_some_and(|uid| uid != 0);
        let is_out_of_reach = |file: &MountedFile| file.runs_only_as_root() || planned.mended.fs_group.is_none();
        let may_lack_a_file = leaves_root && planned.mounted_files.iter().any(is_out_of_reach);
        let may_lack_a_volume = (leaves_root || planned.loses_root_helper) && !seen.new_volumes.is_empty();
        may_lack_a_file || may_lack_a_volume || !seen.runs_as(planned)
    }

    /// `contents` is what the image's registry gave, if it was asked.
    pub fn needs(&self, image: &Image, contents: Option<&Contents>) -> Needs {
        Needs::new(&self.planned, &self.seen, image, contents)
    }
}
