//! Finds the data that would go with a pod, as far as its spec and its images show.

use std::collections::HashMap;
use std::path::Path;

use super::is_scratch;
use crate::baseline::presets;
use crate::image::official;
use crate::pod::writable::NAME_PREFIX;
use crate::pod::{Container, Mount, Pod, Spec, Volume, text};
use crate::workload::WorkloadKind;

/// The `VOLUME` directories of each image that was looked up, or why it could not be read, by its name.
pub type ImageVolumes = HashMap<String, Result<Vec<String>, String>>;

/// The containers that keep running, and so can be servers.
pub fn servers(spec: &Spec) -> impl Iterator<Item = &Container> {
    spec.containers.iter().chain(spec.init_containers.iter().filter(|container| container.is_sidecar()))
}

/// Whether a volume's name says that it holds data, as it does where a chart or an operator has persistence turned off.
fn is_named_for_data(volume: &Volume) -> bool {
    let has_any = |words: &[&str]| volume.name.split('-').any(|word| words.contains(&word));
    has_any(&["data", "database", "datadir", "db", "storage"]) && !has_any(&["cache", "scratch", "temp", "tmp"])
}

/// Why a volume's data ends with the pod, if it does and may matter.
fn loss_of_volume(pod: &Pod, volume: &Volume) -> Option<String> {
    let name = text::name(&volume.name);
    if volume.source == "ephemeral" {
        return Some(format!("the generic ephemeral volume {name}"));
    }
    let is_on_disk = volume.source == "emptyDir" && volume.empty_dir["medium"].as_str().is_none_or(str::is_empty);
    let has_claim = pod.spec.volumes.iter().any(|volume| volume.source == "persistentVolumeClaim");
    let is_stateful = pod.owner().is_some_and(|owner| owner.kind == "StatefulSet" || WorkloadKind::of(owner).is_none());
    let holds_data = is_on_disk
        && (is_stateful || is_named_for_data(volume))
        && !has_claim
        && !volume.name.starts_with(NAME_PREFIX)
        && !presets::is_scratch(pod, &volume.name);
    holds_data.then(|| format!("the emptyDir {name}"))
}

/// What is known of a directory in which an official image, or one that is built on it, keeps its data.
fn well_known(path: &str) -> Option<&'static official::DataDirectory> {
    official::all().values().flat_map(|preset| &preset.data_directories).find(|directory| directory.path == path)
}

/// Whether a volume surely keeps its data. Most drivers delete an inline CSI volume with its pod.
pub fn keeps_data(volume: &Volume) -> bool {
    volume.outlives_pod() && volume.source != "csi"
}

/// Whether a volume that outlives the pod, or one with configuration, holds what a container has in a directory.
fn is_covered(directory: &str, container: &Container, spec: &Spec, image_volumes: &[String]) -> bool {
    let volume = |mount: &Mount| spec.volumes.iter().find(|volume| volume.name == mount.name);
    let place = |mount: &Mount| Path::new("/").join(&mount.mount_path);
    let is_covered_from_above = container.mount_over(directory).is_some_and(|mount| {
        // containerd gives a VOLUME a directory of its own, which hides a mount further up and goes with the container.
        let hides_it = |path: &String| Path::new(directory).starts_with(path) && !place(mount).starts_with(path);
        volume(mount).is_some_and(|volume| keeps_data(volume) || volume.is_read_only())
            && !image_volumes.iter().any(hides_it)
    });
    let inner = well_known(directory).map_or(&[][..], |known| &known.subdirectories);
    let is_covered_inside = |mount: &Mount| {
        inner.iter().any(|name| place(mount) == Path::new(directory).join(name))
            && volume(mount).is_some_and(keeps_data)
    };
    is_covered_from_above || container.volume_mounts.iter().any(is_covered_inside)
}

/// Where a container keeps data, unless its environment or its command line says otherwise.
struct Directories {
    data: Vec<String>,
    image_volumes: Vec<String>,
}

impl Directories {
    fn of(container: &Container, pod: &Pod, images: &ImageVolumes) -> Self {
        let is_first = pod.spec.containers.first().is_some_and(|first| first.name == container.name);
        let of_preset = if is_first { presets::data_directories(pod) } else { None };
        let official = official::find(&container.image).and_then(|found| found.data_directory);
        let known = Vec::from_iter(official.map(|directory| directory.path.clone()));
        let image_volumes = images.get(&container.image).and_then(|read| read.as_ref().ok()).unwrap_or(&known);
        let is_for_logs = |path: &str| path.split('/').any(|part| matches!(part, "log" | "logs"));
        let data = of_preset
            .unwrap_or(if known.is_empty() { image_volumes } else { &known })
            .iter()
            .map(|path| path.trim_end_matches('/'))
            .filter(|path| !is_scratch(path) && !is_for_logs(path));
        Self { data: data.map(str::to_owned).collect(), image_volumes: image_volumes.clone() }
    }
}

/// The environment variable that can move a container's data directory.
pub fn directory_variable(container: &Container, pod: &Pod, images: &ImageVolumes) -> Option<&'static str> {
    Directories::of(container, pod, images).data.iter().find_map(|path| well_known(path)?.variable.as_deref())
}

/// The data directories of a container that nothing covers.
fn uncovered_directories(container: &Container, pod: &Pod, images: &ImageVolumes) -> Vec<String> {
    let Directories { data, image_volumes } = Directories::of(container, pod, images);
    data.iter()
        .map(|path| well_known(path).and_then(|known| known.moved_by(container)).unwrap_or(path))
        .filter(|path| !is_covered(path, container, &pod.spec, &image_volumes))
        .map(str::to_owned)
        .collect()
}

/// Each place with data that would go with a pod.
pub fn lost_with(pod: &Pod, images: &ImageVolumes) -> Vec<String> {
    let spec = &pod.spec;
    let mut losses: Vec<String> = spec.volumes.iter().filter_map(|volume| loss_of_volume(pod, volume)).collect();
    let uncovered = |container| uncovered_directories(container, pod, images);
    for container in servers(spec) {
        // Beside a server that keeps its data, the same image with a command of its own is a client or an exporter.
        let is_server = |other: &'_ Container| {
            other.image == container.image && uncovered_directories(other, pod, images).is_empty()
        };
        if !container.command.is_null() && servers(spec).any(is_server) {
            continue;
        }
        for directory in uncovered(container) {
            let name = text::name(&container.name);
            losses.push(format!("the data directory {} of {name}, which no claim covers", text::name(&directory)));
        }
    }
    losses
}
