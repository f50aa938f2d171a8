//! A container that podmend's changes could stop: what its plan does to it, and what its pods have shown.

use std::collections::{BTreeMap, BTreeSet};

use serde_json::Value;

use super::need::{BIND_CAPABILITY, LOW_PORTS};
use super::{Fact, Inspection, Needs};
use crate::image::{Contents, Image};
use crate::live::LivePod;
use crate::mend::{Change, Plan};
use crate::pod::writable::NAME_PREFIX;
use crate::pod::{Container, Field, Key, List, Mount, Place, Pod, Volume, fields, json};
use crate::storage::FsGroupEffect;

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

/// Where a container writes to a PersistentVolumeClaim.
#[derive(Debug, Clone)]
pub struct ClaimMount {
    pub path: String,
    /// `None` for one of a StatefulSet's `volumeClaimTemplates`.
    pub claim: Option<String>,
    pub has_sub_path: bool,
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
    /// Those of the `data_paths` that are on a PersistentVolumeClaim.
    pub claim_mounts: Vec<ClaimMount>,
    /// Where it mounts a file of a Secret or a ConfigMap that not everyone may read, and that file's mode.
    pub private_mount: Option<(String, u64)>,
    /// Whether the mended pod's `fsGroupChangePolicy` is `OnRootMismatch`.
    pub skips_matching_volumes: bool,
    /// Whether its pod does one piece of work, as a Job's does.
    pub is_of_job: bool,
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
        if before
            == (Confinement {
                is_non_root: before.is_non_root || basis.is_some() && mended.is_non_root,
                ..mended.clone()
            })
        {
            return None;
        }
        let holds_data =
            |mount: &&Mount| !mount.read_only && authored.volume(&mount.name).is_some_and(Volume::is_persistent);
        let is_empty_dir =
            |mount: &&Mount| authored.volume(&mount.name).is_some_and(|volume| volume.source == "emptyDir");
        let path = |mount: &Mount| mount.mount_path.trim_end_matches('/').to_owned();
        let claim = |mount: &Mount| {
            let volume = authored.volume(&mount.name).filter(|volume| volume.source == "persistentVolumeClaim")?;
            let has_sub_path = mount.sub_path.iter().chain(&mount.sub_path_expr).any(|path| !path.is_empty());
            Some(ClaimMount { path: path(mount), claim: volume.claim_name().map(str::to_owned), has_sub_path })
        };
        let private = |mount: &Mount| Some((path(mount), authored.volume(&mount.name)?.private_mode?));
        let change_policy = plan.pod.own(Place::Pod, &fields::FS_GROUP_CHANGE_POLICY);
        Some(Self {
            claim_mounts: container.volume_mounts.iter().filter(holds_data).filter_map(claim).collect(),
            private_mount: container.volume_mounts.iter().find_map(private),
            skips_matching_volumes: change_policy.is_some_and(|policy| policy == "OnRootMismatch"),
            is_of_job: authored.spec.runs_once(),
            container: container.clone(),
            list,
            authored: before,
            mended,
            basis,
            user_field: plan.pod.field(place, &Key::of(plan.pod.user_field())),
            data_paths: container.volume_mounts.iter().filter(holds_data).map(path).collect(),
            empty_dirs: container.volume_mounts.iter().filter(is_empty_dir).map(path).collect(),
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

/// What running a container has shown.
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
    pub inspection: Option<Inspection>,
    /// Each claim that it writes to in any pod, after its path.
    pub claims: BTreeSet<(String, String)>,
    /// For each set of claims, a pod in which it is running with them, and its settings there.
    replicas: BTreeMap<Vec<String>, (String, Confinement)>,
    /// What an `fsGroup` does to the claims, after their paths.
    pub storage: Vec<(String, FsGroupEffect)>,
    /// The settings with which a trial started it.
    pub proved: Option<Vec<Fact>>,
    /// What a trial said when no settings started it.
    pub failure: Option<String>,
}

fn command_line(container: &Container) -> [Value; 2] {
    [container.command.clone(), container.args.clone()]
}

impl Observations {
    /// Takes in a live pod, and its view.
    pub fn take_in(&mut self, name: &str, live: &LivePod, pod: &Pod) {
        let Some((place, container)) = pod.containers().find(|(_, container)| container.name == name) else { return };
        if !pod.declares_user(place) {
            self.reported = live.reported_user(name).map(|user| (user.uid, user.gid)).or(self.reported);
            self.has_started |= pod.runs_as_non_root(place) && live.has_started(name);
        }
        let working = (Confinement::of(pod, place), command_line(container));
        if (live.is_ready() || live.has_finished(name)) && !self.working.contains(&working) {
            self.working.push(working);
        }
        let written = container.volume_mounts.iter().filter(|mount| !mount.read_only);
        let claims: Vec<String> =
            written.filter_map(|mount| pod.volume(&mount.name)?.claim_name().map(str::to_owned)).collect();
        if live.is_container_running(name) && !claims.is_empty() {
            self.replicas.insert(claims, (live.name().to_owned(), Confinement::of(pod, place)));
        }
        if live.is_container_running(name) && (self.running_in.is_none() || live.is_ready()) {
            self.running_in = Some(live.name().to_owned());
        }
    }

    /// The running pods with claims of their own that have yet to get the planned user and `fsGroup`.
    pub fn replicas_to_change(&self, planned: &PlannedContainer) -> impl Iterator<Item = &str> {
        let planned = (planned.mended.uid, planned.mended.fs_group);
        let pending = self.replicas.values().filter(move |(_, settings)| (settings.uid, settings.fs_group) != planned);
        pending.map(|(pod, _)| pod.as_str())
    }

    /// Whether it already works just as the plan would have it.
    pub fn works_as(&self, planned: &PlannedContainer) -> bool {
        // It can be Ready long before it opens such a file.
        let may_lack_a_file = planned.private_mount.is_some()
            && planned.may_be_root()
            && planned.mended.uid.is_some_and(|uid| uid != 0)
            && planned.mended.fs_group.is_none();
        // One replica says nothing about the files of another.
        if may_lack_a_file || self.replicas_to_change(planned).next().is_some() {
            return false;
        }
        self.working
            .iter()
            .any(|(settings, line)| *settings == planned.mended && *line == command_line(&planned.container))
    }
}

/// One container of a workload, with one image.
#[derive(Debug)]
pub struct ObservedContainer {
    /// From the last pod that was taken in, which is the template's if there is one.
    pub planned: PlannedContainer,
    pub seen: Observations,
}

impl ObservedContainer {
    /// `contents` is what the image's registry gave, if it was asked.
    pub fn needs(&self, image: &Image, contents: Option<&Contents>) -> Needs {
        Needs::new(&self.planned, &self.seen, image, contents)
    }
}
