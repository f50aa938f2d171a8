//! A container that podmend's changes could stop, and what its plan does to it.

use serde_json::Value;

use super::Chown;
use super::mounted::MountedFile;
use super::need::{BIND_CAPABILITY, LOW_PORTS};
use crate::mend::{Change, Plan};
use crate::pod::writable::NAME_PREFIX;
use crate::pod::{Container, Field, Key, List, Mount, Place, Pod, Volume, fields, json};

/// The settings of a container that decide whether its program can run.
#[derive(Debug, Clone, PartialEq, Eq)]
pub struct Confinement {
    pub uid: Option<i64>,
    pub is_non_root: bool,
    pub drops_all: bool,
    pub has_bind_capability: bool,
    /// The lowest port that any user may open, if the pod says.
    pub first_open_port: Option<u16>,
    pub is_read_only: bool,
    pub has_user_namespace: bool,
    pub fs_group: Option<i64>,
    /// Where podmend has mounted an emptyDir.
    pub writable_paths: Vec<String>,
}

impl Confinement {
    pub fn of(pod: &Pod, place: Place) -> Self {
        let has_item = |field, wanted: &str| pod.own_items(place, field).iter().any(|item| item == wanted);
        let is_for_ports = |sysctl: &&Value| json::string(sysctl, &["name"]).replace('/', ".") == LOW_PORTS;
        let sysctl = pod.own_items(Place::Pod, &fields::SYSCTLS).iter().find(is_for_ports);
        let mounts = pod.container(place).into_iter().flat_map(|container| &container.volume_mounts);
        Self {
            uid: pod.uid(place),
            is_non_root: pod.runs_as_non_root(place),
            drops_all: has_item(&fields::CAPABILITIES_DROP, "ALL"),
            has_bind_capability: has_item(&fields::CAPABILITIES_ADD, BIND_CAPABILITY),
            first_open_port: sysctl.and_then(|sysctl| json::string(sysctl, &["value"]).parse().ok()),
            is_read_only: pod.own(place, &fields::READ_ONLY_ROOT_FILESYSTEM) == Some(&Value::Bool(true)),
            has_user_namespace: pod.spec.host_users == Some(false),
            fs_group: pod.own(Place::Pod, &fields::FS_GROUP).and_then(Value::as_i64),
            writable_paths: mounts.filter(|m| m.name.starts_with(NAME_PREFIX)).map(|m| m.mount_path.clone()).collect(),
        }
    }
}

/// Why podmend would treat a container that declares no user as non-root.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum Basis {
    /// The namespace enforces `restricted`, and would refuse the pod otherwise.
    Enforcement,
    /// `assumeNonRoot` holds for it.
    Assumption,
}

/// The part of a PersistentVolumeClaim that a mount shows.
#[derive(Debug, Clone, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub struct ClaimId {
    pub name: String,
    sub_path: String,
}

impl ClaimId {
    pub fn whole(name: String) -> Self {
        Self { name, sub_path: String::new() }
    }

    pub fn of(mount: &Mount, pod: &Pod) -> Option<Self> {
        let name = pod.volume(&mount.name)?.claim_name()?.to_owned();
        Some(Self { name, sub_path: mount.sub_path().to_owned() })
    }
}

/// Where a container mounts a PersistentVolumeClaim.
#[derive(Debug, Clone)]
pub struct ClaimMount {
    pub path: String,
    /// The name of the pod's volume.
    pub volume: String,
    /// `None` in a StatefulSet's template, for one of its `volumeClaimTemplates`.
    pub claim: Option<ClaimId>,
    /// Whether it is from one of those, in the template or in a pod.
    pub is_from_template: bool,
    pub has_sub_path: bool,
    pub is_read_only: bool,
}

impl ClaimMount {
    fn of(mount: &Mount, pod: &Pod) -> Option<Self> {
        let volume = pod.volume(&mount.name).filter(|volume| volume.source == "persistentVolumeClaim")?;
        let of_replica = pod.metadata.name.as_ref().map(|name| format!("{}-{name}", volume.name));
        Some(Self {
            path: path_of(mount),
            volume: mount.name.clone(),
            claim: ClaimId::of(mount, pod),
            is_from_template: volume.claim_name().is_none_or(|name| Some(name) == of_replica.as_deref()),
            has_sub_path: !mount.sub_path().is_empty(),
            is_read_only: mount.read_only || volume.claim["readOnly"] == true,
        })
    }
}

pub(super) fn path_of(mount: &Mount) -> String {
    mount.mount_path.trim_end_matches('/').to_owned()
}

/// Whether the plan removes an init container that may have prepared one of this container's claims as root.
fn loses_root_helper(container: &Container, authored: &Pod, plan: &Plan) -> bool {
    let is_claim = |mount: &&Mount| ClaimMount::of(mount, authored).is_some();
    let claims = || container.volume_mounts.iter().filter(is_claim);
    authored.containers().any(|(place, helper)| {
        // The record keeps nothing but the name of a container that is gone already.
        let shares = |own: &Mount| helper.is_removed || helper.volume_mounts.iter().any(|mount| mount.name == own.name);
        let may_be_root = helper.is_removed || !authored.declares_non_root(place);
        let is_gone =
            plan.pod.find(&helper.name).and_then(|place| plan.pod.container(place)).is_none_or(|it| it.is_removed);
        is_gone && may_be_root && claims().any(shares)
    })
}

/// What the plan does to a container once `restricted` is enforced.
#[derive(Debug, Clone)]
pub struct PlannedContainer {
    /// As its author wrote it.
    pub container: Container,
    pub list: List,
    pub authored: Confinement,
    /// For a blocked pod, with the non-root defaults that it gets once nothing blocks it.
    pub mended: Confinement,
    /// `None` if its author or a rule says who it runs as.
    pub basis: Option<Basis>,
    /// The field that would give it a user.
    pub user_field: Field,
    /// Where it mounts a volume for writing that can hold data from before.
    pub data_paths: Vec<String>,
    /// Where it mounts an emptyDir of its own.
    pub empty_dirs: Vec<String>,
    /// Where it mounts a generic ephemeral volume for writing, which is new in every pod.
    pub ephemeral_paths: Vec<String>,
    pub claim_mounts: Vec<ClaimMount>,
    /// Whether its pod has a volume with data that it does not mount itself. An `fsGroup` changes that one too.
    pub has_other_data: bool,
    /// The files of Secrets and ConfigMaps that only root may use in full.
    pub mounted_files: Vec<MountedFile>,
    /// Whether the mended pod's `fsGroupChangePolicy` is `OnRootMismatch`.
    pub skips_matching_volumes: bool,
    /// Whether its pod does one piece of work, as a Job's does.
    pub is_of_job: bool,
    /// Whether an init container is removed that has prepared one of its claims as root.
    pub loses_root_helper: bool,
    /// Set if it is an init container that only changes the owners of files.
    pub chown: Option<Chown>,
}

impl PlannedContainer {
    /// Each container of a plan whose start the plan puts in question. `submitted` is the pod that it was made for.
    pub fn all(submitted: &Pod, plan: &Plan) -> Vec<Self> {
        let authored = plan.kept.undone(submitted);
        if plan.skipped {
            return Vec::new();
        }
        let places = plan.pod.containers().map(|(place, _)| place);
        places.filter_map(|place| Self::new(&authored, plan, place)).collect()
    }

    fn new(authored: &Pod, plan: &Plan, place: Place) -> Option<Self> {
        let (list, name) = plan.pod.container_id(place).filter(|(list, _)| *list != List::Ephemeral)?;
        let own_place = authored.find(&name)?;
        let container = authored.container(own_place).filter(|container| !container.is_removed)?;
        let is_for_it = |change: &&Change| change.field.container_name().is_none_or(|only| only == name);
        let is_assumed = plan.changes.iter().filter(is_for_it).any(|change| change.assumed);
        let is_declared = plan.pod.declares_user(place) || plan.pod.runs_as_non_root(place) && !is_assumed;
        let is_vouched_for = is_assumed && !plan.unverified.contains(&name);
        let basis = (!is_declared).then_some(if is_vouched_for { Basis::Assumption } else { Basis::Enforcement });

        let before = Confinement::of(authored, own_place);
        let mut mended = Confinement::of(&plan.pod, place);
        if plan.is_blocked() && !plan.pod.declares_root(place) {
            (mended.is_non_root, mended.drops_all) = (true, !plan.pod.is_windows());
        }
        // With a UID of its own, a container starts under runAsNonRoot as it did without.
        let is_non_root = before.is_non_root || basis.is_some() && mended.is_non_root;
        let loses_root_helper = loses_root_helper(container, authored, plan);
        if before == (Confinement { is_non_root, ..mended.clone() }) && !loses_root_helper {
            return None;
        }
        let paths_of = |test: fn(&Volume) -> bool| {
            let is_it = |mount: &&Mount| !mount.read_only && authored.volume(&mount.name).is_some_and(test);
            container.volume_mounts.iter().filter(is_it).map(path_of).collect()
        };
        let is_other_data = |other: &Mount| {
            authored.volume(&other.name).is_some_and(Volume::outlives_pod)
                && container.volume_mounts.iter().all(|own| own.name != other.name)
        };
        // The kubelet applies the author's fsGroup at every start, so a `chmod` may be there to undo that.
        let is_only_chown = |chown: &Chown| !(chown.sets_modes && before.fs_group.is_some());
        let is_init = list == List::Init && !container.is_sidecar();
        let change_policy = plan.pod.own(Place::Pod, &fields::FS_GROUP_CHANGE_POLICY);
        Some(Self {
            claim_mounts: container.volume_mounts.iter().filter_map(|mount| ClaimMount::of(mount, authored)).collect(),
            loses_root_helper,
            chown: if is_init { Chown::of(container).filter(is_only_chown) } else { None },
            mounted_files: MountedFile::all(container, authored),
            skips_matching_volumes: change_policy.is_some_and(|policy| policy == "OnRootMismatch"),
            is_of_job: authored.spec.runs_once(),
            container: container.clone(),
            list,
            authored: before,
            mended,
            basis,
            user_field: plan.pod.field(place, &Key::of(plan.pod.user_field())),
            data_paths: paths_of(Volume::outlives_pod),
            empty_dirs: paths_of(|volume| volume.source == "emptyDir"),
            ephemeral_paths: paths_of(|volume| volume.source == "ephemeral"),
            has_other_data: authored.containers().any(|(_, other)| other.volume_mounts.iter().any(is_other_data)),
        })
    }

    /// A field of the container, or of its pod if only a pod has it.
    pub fn field(&self, key: Key) -> Field {
        let container = key.field().scope.includes(false).then(|| (self.list, self.container.name.clone()));
        Field { container, key }
    }

    /// Whether its author has left it free to start as root.
    pub fn may_be_root(&self) -> bool {
        self.authored.uid.map_or(!self.authored.is_non_root, |uid| uid == 0)
    }

    /// Whether it is an init container that ends before the others start.
    pub fn runs_once(&self) -> bool {
        self.list == List::Init && !self.container.is_sidecar()
    }
}
