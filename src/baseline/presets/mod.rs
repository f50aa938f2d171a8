//! What podmend knows about operators. All of it is data in `config/presets`, with one file for each.

mod cluster;
mod on_demand;
mod path;
mod pods;
#[cfg(test)]
mod tests;

use std::sync::LazyLock;

use serde::Deserialize;

pub use cluster::{Handover, Member};
pub use on_demand::OnDemand;
pub use path::Groups;
pub use pods::KnownPod;

use super::Patterns;
use super::format;
use super::matching::Matcher;
use super::parse::Invalid;
use crate::pod::Pod;

const FILES: &[(&str, &str)] = include!(concat!(env!("OUT_DIR"), "/presets.rs"));

/// One operator's file.
#[derive(Debug, Deserialize)]
#[serde(deny_unknown_fields, rename_all = "camelCase")]
pub struct Preset {
    #[serde(skip)]
    pub name: &'static str,
    pub operator: String,
    /// The version of the operator's source that the preset was written from.
    read_from: String,
    /// How the preset has been run with the operator itself, as a phrase that follows "run".
    run: Option<String>,
    pub caveats: Vec<String>,
    #[serde(default)]
    pub kinds: Vec<ResourceKind>,
    /// The RBAC permissions that the controller needs besides those for `sources`.
    #[serde(default)]
    #[cfg_attr(not(test), expect(dead_code, reason = "a test generates the chart's permissions from them"))]
    rights: Vec<serde_json::Value>,
    /// Whether the operator undoes a change to the pod template of its workload.
    #[serde(default)]
    pub rewrites_templates: bool,
    #[serde(default)]
    pub pods: Vec<KnownPod>,
    /// Stock images for which it has no rule, and which the settings of `pods` suit or do not concern.
    #[serde(default)]
    other_images: Vec<String>,
    #[serde(default)]
    clusters: Vec<cluster::Cluster>,
    primary: Option<cluster::Primary>,
    /// The pods whose work would be lost with them.
    #[serde(default)]
    never_evict: Vec<Pods>,
    #[serde(default)]
    scratch: Vec<Scratch>,
    #[serde(default)]
    data: Vec<Data>,
    #[serde(default)]
    pub on_demand: Vec<OnDemand>,
    #[serde(default)]
    pub(super) rules: Vec<format::Rule>,
    #[serde(default)]
    pub(super) sources: Vec<format::Source>,
}

/// A custom resource whose controller makes pods.
#[derive(Debug, Deserialize)]
#[serde(deny_unknown_fields, rename_all = "camelCase")]
pub struct ResourceKind {
    pub group: String,
    pub kind: String,
    pub plural: String,
    /// Whether it makes pods only now and then, with no built-in workload in between.
    #[serde(default)]
    pub is_scheduled: bool,
    /// Whether it is one run or the template of one, and so does not start pods again by itself.
    #[serde(default)]
    pub is_one_run: bool,
    /// Whether it holds whole pod specs, which can be judged as they are.
    #[serde(default)]
    pub has_whole_pods: bool,
}

/// A `match` in a preset, which holds in any namespace.
#[derive(Debug, Deserialize)]
#[serde(try_from = "format::Match")]
struct Pods(Matcher);

impl TryFrom<format::Match> for Pods {
    type Error = Invalid;

    fn try_from(spec: format::Match) -> Result<Self, Invalid> {
        Matcher::compile(Some(&spec), "").map(Self)
    }
}

impl Pods {
    fn include(&self, pod: &Pod) -> bool {
        self.0.matches(pod, "")
    }
}

/// The emptyDir volumes of some of its pods that hold nothing that has to outlive the pod.
#[derive(Debug, Deserialize)]
#[serde(deny_unknown_fields)]
struct Scratch {
    r#match: Pods,
    volumes: Vec<String>,
}

/// Where the first container of some of its pods keeps data, whatever its image says.
#[derive(Debug, Deserialize)]
#[serde(deny_unknown_fields)]
struct Data {
    r#match: Pods,
    directories: Vec<String>,
}

/// Every preset, by name.
pub fn all() -> &'static [Preset] {
    static PRESETS: LazyLock<Vec<Preset>> = LazyLock::new(|| {
        let load = |&(name, yaml): &(&'static str, &str)| match serde_yaml::from_str(yaml) {
            Ok(preset) => Preset { name, ..preset },
            Err(error) => panic!("config/presets/{name}.yaml: {error}"),
        };
        FILES.iter().map(load).collect()
    });
    &PRESETS
}

/// The preset of the operator that made a pod.
pub fn recognise(pod: &Pod) -> impl Iterator<Item = &'static Preset> {
    all().iter().filter(move |preset| preset.pods.iter().any(|known| known.includes(pod)))
}

/// Whether an operator has made a whole pod, and not only added a container to it.
pub fn is_operators(pod: &Pod) -> bool {
    all().iter().flat_map(|preset| &preset.pods).any(|known| known.is_for_whole_pod() && known.includes(pod))
}

/// A kind of custom resource, and the preset of its operator.
pub fn of_kind(group: &str, kind: &str) -> Option<(&'static ResourceKind, &'static Preset)> {
    // Only a built-in group has no dot, and most manifests need no preset to be loaded.
    if !group.contains('.') {
        return None;
    }
    let mut kinds = all().iter().flat_map(|preset| preset.kinds.iter().map(move |known| (known, preset)));
    kinds.find(|(known, _)| known.group == group && known.kind == kind)
}

/// Whether a pod has the label with which an operator marks its primary.
pub fn is_primary(pod: &Pod) -> bool {
    all().iter().any(|preset| preset.is_primary(pod))
}

/// Whether a preset says that a pod's work would be lost with it.
pub fn is_never_evicted(pod: &Pod) -> bool {
    all().iter().flat_map(|preset| &preset.never_evict).any(|pods| pods.include(pod))
}

/// Whether a preset lists a pod's emptyDir as scratch space.
pub fn is_scratch(pod: &Pod, volume: &str) -> bool {
    let mut lists = all().iter().flat_map(|preset| &preset.scratch);
    lists.any(|scratch| scratch.volumes.iter().any(|name| name == volume) && scratch.r#match.include(pod))
}

/// The models of all pods that operators make on demand.
pub fn on_demand_models() -> impl Iterator<Item = &'static OnDemand> {
    all().iter().flat_map(|preset| &preset.on_demand)
}

/// The directories in which a pod's first container keeps data, if a preset names them.
pub fn data_directories(pod: &Pod) -> Option<&'static [String]> {
    let data = all().iter().flat_map(|preset| &preset.data).find(|data| data.r#match.include(pod))?;
    Some(&data.directories)
}

impl Preset {
    /// What it was written from, and whether it has been tried.
    pub fn provenance(&self) -> String {
        let tried = match &self.run {
            Some(how) => format!("run {how}"),
            None => format!("not tested against the images of {}", self.operator),
        };
        format!("Written from the source of {}, and {tried}.", self.read_from)
    }

    /// Whether turning it on changes pods by rules.
    pub fn has_rules(&self) -> bool {
        !self.rules.is_empty()
    }

    fn image_matchers(&self) -> impl Iterator<Item = Matcher> {
        let matchers = self.rules.iter().filter_map(|rule| Matcher::compile(rule.r#match.as_ref(), "").ok());
        matchers.filter(Matcher::goes_by_image)
    }

    /// Whether what it gives depends on the image.
    pub fn goes_by_image(&self) -> bool {
        self.image_matchers().next().is_some() || !self.other_images.is_empty()
    }

    /// Whether an image is one of the operator's stock images.
    pub fn knows_image(&self, image: &str) -> bool {
        self.image_matchers().any(|matcher| matcher.selects_image(image))
            || Patterns::compile(&self.other_images, "").is_ok_and(|globs| globs.matches(image))
    }

    /// Whether some globs are for one of the stock images, as far as the globs themselves show.
    pub fn shares_image_with(&self, globs: &Patterns) -> bool {
        let mut own =
            self.image_matchers().flat_map(|matcher| matcher.images).flat_map(|it| Vec::from_iter(it.texts()));
        globs.texts().any(|glob| self.knows_image(&glob)) || own.any(|glob| globs.matches(&glob))
    }

    /// Whether its rules give a user to pods that have none.
    pub fn gives_user(&self) -> bool {
        let gives = |values: &format::Values| {
            let values = serde_json::json!(values);
            ["pod", "container"].iter().any(|part| !values[part]["securityContext"]["runAsUser"].is_null())
        };
        self.rules.iter().flat_map(|rule| rule.defaults.iter().chain(&rule.r#override)).any(gives)
    }

    /// Whether some of the operator's pods would lose their work in a restart.
    pub fn has_pods_with_work(&self) -> bool {
        !self.never_evict.is_empty()
    }

    /// Whether turning it on brings an operator's resource to bear.
    pub fn has_sources(&self) -> bool {
        !self.sources.is_empty()
    }
}
