//! Applies `writablePaths`: an emptyDir for each, and an init container for each that is to be filled first.

use std::collections::{BTreeMap, HashSet};

use serde_json::{Value, json};

use super::desired::{Desired, DesiredPod};
use super::draft::Draft;
use super::{Change, Record};
use crate::baseline::Setting;
use crate::pod::writable::NAME_PREFIX;
use crate::pod::{Container, Key, MAX_CONTAINERS, Place, Pod, fields, json, text};

/// The bytes of a securityContext up to which the init containers of an earlier call are brought up to date.
const MAX_COPIED: usize = 4 << 10;

/// A DNS label that recalls a path, such as `podmend-var-cache`.
pub fn name_for_path(path: &str) -> String {
    let words: Vec<&str> = path.split(|c: char| !c.is_ascii_alphanumeric()).filter(|word| !word.is_empty()).collect();
    let joined = if words.is_empty() { "path".to_owned() } else { words.join("-").to_lowercase() };
    format!("{NAME_PREFIX}{}", joined[..joined.len().min(48)].trim_end_matches('-'))
}

/// The names of a pod's volumes and containers, from which new ones must differ.
struct Names(HashSet<String>);

impl Names {
    fn of(pod: &Pod) -> Self {
        let mounts = pod.containers().flat_map(|(_, container)| &container.volume_mounts).map(|mount| &mount.name);
        let containers = pod.containers().map(|(_, container)| &container.name);
        Self(pod.spec.volumes.iter().map(|volume| &volume.name).chain(containers).chain(mounts).cloned().collect())
    }

    /// The path's name, with a number after it if that is taken.
    fn unused(&mut self, path: &str) -> String {
        let stem = name_for_path(path);
        let mut names = (1..).map(|number| if number == 1 { stem.clone() } else { format!("{stem}-{number}") });
        names.find(|name| self.0.insert(name.clone())).unwrap_or_default()
    }
}

/// The init containers that an earlier call added, with their positions.
///
/// They are out of the pod while it is planned, because each only follows the container that it copies for.
pub(super) struct EarlierCopiers(Vec<(usize, Container)>);

impl EarlierCopiers {
    pub fn take(pod: &mut Pod, kept: &Record) -> Self {
        let keys = kept.0.iter().map(|line| &line.field.key).filter(|key| key.is(&fields::INIT_CONTAINERS));
        let has_target = |name: &&str| pod.copied_for(name).is_some_and(|target| target.copied_path().is_none());
        let mut names: HashSet<&str> = keys.filter_map(Key::name).filter(has_target).collect();
        // Each gets a copy of its container's securityContext, which a forged record must not be able to multiply.
        let is_huge = |(_, container): (_, &Container)| container.security_context.to_string().len() > MAX_COPIED;
        if !names.is_empty() && pod.containers().any(is_huge) {
            names.clear();
        }
        let containers = pod.spec.init_containers.iter().enumerate();
        let taken = containers.filter(|(_, c)| names.contains(c.name.as_str())).map(|(i, c)| (i, c.clone())).collect();
        pod.spec.init_containers.retain(|container| !names.contains(container.name.as_str()));
        Self(taken)
    }

    /// Puts them back, with the image, the securityContext and the resources that their containers have now.
    pub fn put_back(self, pod: &mut Pod) {
        for (index, earlier) in self.0 {
            if let Some((target, path)) = pod.copied_for(&earlier.name).zip(earlier.copied_path()) {
                let mut copier = target.copier(&earlier.name, path);
                copier.command.clone_from(&earlier.command);
                copier.volume_mounts.clone_from(&earlier.volume_mounts);
                // The API server derives this from a legacy annotation, which names one container only.
                if json::get(&earlier.security_context, fields::APP_ARMOR_PROFILE.path).is_none() {
                    json::remove(&mut copier.security_context, fields::APP_ARMOR_PROFILE.path);
                    copier.security_context =
                        Some(copier.security_context).filter(|own| !json::is_empty(own)).unwrap_or_default();
                }
                pod.spec.init_containers.insert(index.min(pod.spec.init_containers.len()), copier);
            }
        }
    }
}

impl Draft<'_> {
    /// The writable paths that a container lacks. Those that it cannot have are reported.
    fn lacking_paths<'a>(&mut self, wanted: &Desired<'a>) -> Vec<(&'a str, &'a Setting)> {
        let settings = wanted.defaults.iter().chain(&wanted.forced).map(|entry| entry.setting);
        let mounts = settings.filter(|setting| setting.key.is(&fields::VOLUME_MOUNTS));
        let by_path: BTreeMap<&str, &Setting> =
            mounts.filter_map(|setting| Some((setting.key.name()?, setting))).collect();
        let mut lacking = Vec::new();
        for (path, setting) in by_path {
            let refusal = match self.pod.container(wanted.place).and_then(|container| container.mount_over(path)) {
                Some(mount) if self.pod.is_writable(mount) => continue,
                Some(mount) => format!("the read-only volume {} is mounted over it", text::name(&mount.name)),
                None if self
                    .pod
                    .container(wanted.place)
                    .is_some_and(|c| c.volume_devices.iter().any(|d| d.device_path == path)) =>
                {
                    "a block device has that path".to_owned()
                }
                None if self.pod.is_windows() => "the pod runs on Windows".to_owned(),
                None => {
                    lacking.push((path, setting));
                    continue;
                }
            };
            self.not_set(wanted.place, setting, &refusal);
        }
        lacking
    }

    /// Adds the volumes and the mounts. Returns the init containers to add, once every other change has been made.
    pub(super) fn add_writable_paths(&mut self, desired: &DesiredPod<'_>) -> Vec<Change> {
        let mut names = None;
        let mut copiers = Vec::new();
        for wanted in &desired.containers {
            // One that `podmend fix` has written into a manifest is in no record.
            if self.pod.container(wanted.place).is_some_and(|container| container.copied_path().is_some()) {
                continue;
            }
            for (path, setting @ Setting { key, value, origin, .. }) in self.lacking_paths(wanted) {
                let is_copied = value["copy"] == true;
                if is_copied && desired.containers.len() + copiers.len() >= MAX_CONTAINERS {
                    self.not_set(wanted.place, setting, "the pod has too many containers for one more");
                    continue;
                }
                let name = names.get_or_insert_with(|| Names::of(self.original)).unused(path);
                let empty_dir = value.get("sizeLimit").map_or_else(|| json!({}), |limit| json!({"sizeLimit": limit}));
                self.write(
                    Place::Pod,
                    &Key::named(&fields::VOLUMES, &name),
                    Some(json!({"emptyDir": empty_dir})),
                    origin,
                );
                self.write(wanted.place, key, Some(Value::from(name.as_str())), origin);
                if is_copied {
                    let field = self.pod.field(Place::Pod, &Key::named(&fields::INIT_CONTAINERS, &name));
                    copiers.push(Change::new(field, Some(json!({"copies": path})), None, origin.clone()));
                }
            }
        }
        copiers
    }
}
