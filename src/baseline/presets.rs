//! What podmend knows about operators. All of it is data in `config/presets`.

use std::sync::LazyLock;

use serde::Deserialize;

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
    pub read_from: String,
    pub run_against_images: bool,
    pub caveats: Vec<String>,
    #[serde(default)]
    pods: Vec<KnownPod>,
    /// The labels of the member that takes the writes.
    primary: Option<format::Match>,
    #[serde(skip)]
    primary_matcher: Option<Matcher>,
    #[serde(default)]
    scratch: Vec<Scratch>,
    #[serde(default)]
    pub(super) rules: Vec<format::Rule>,
    #[serde(default)]
    pub(super) sources: Vec<format::Source>,
}

/// A kind of pod that the operator makes.
#[derive(Debug, Deserialize)]
#[serde(deny_unknown_fields)]
struct KnownPod {
    r#match: format::Match,
    /// The operator's own way to change it.
    switch: Option<String>,
    #[serde(skip)]
    matcher: Matcher,
}

/// The emptyDir volumes of some of its pods that hold nothing that has to outlive the pod.
#[derive(Debug, Deserialize)]
#[serde(deny_unknown_fields)]
struct Scratch {
    r#match: format::Match,
    volumes: Vec<String>,
    #[serde(skip)]
    matcher: Matcher,
}

fn load(name: &'static str, yaml: &str) -> Result<Preset, Invalid> {
    let mut preset: Preset = serde_yaml::from_str(yaml).map_err(|error| Invalid::new("", error))?;
    preset.name = name;
    for pod in &mut preset.pods {
        pod.matcher = Matcher::compile(Some(&pod.r#match), "pods")?;
    }
    for scratch in &mut preset.scratch {
        scratch.matcher = Matcher::compile(Some(&scratch.r#match), "scratch")?;
    }
    preset.primary_matcher = preset.primary.as_ref().map(|spec| Matcher::compile(Some(spec), "primary")).transpose()?;
    Ok(preset)
}

/// Every preset, by name.
pub fn all() -> &'static [Preset] {
    static PRESETS: LazyLock<Vec<Preset>> = LazyLock::new(|| {
        let load =
            |&(name, yaml)| load(name, yaml).unwrap_or_else(|error| panic!("config/presets/{name}.yaml: {error}"));
        FILES.iter().map(load).collect()
    });
    &PRESETS
}

/// The preset of the operator that made a pod.
pub fn recognise(pod: &Pod, namespace: &str) -> impl Iterator<Item = &'static Preset> {
    all().iter().filter(move |preset| preset.pods.iter().any(|known| known.matcher.matches(pod, namespace)))
}

/// Whether a pod has the label with which an operator marks its primary.
pub fn is_primary(pod: &Pod, namespace: &str) -> bool {
    all().iter().filter_map(|preset| preset.primary_matcher.as_ref()).any(|matcher| matcher.matches(pod, namespace))
}

/// Whether a preset lists a pod's emptyDir as scratch space.
pub fn is_scratch(pod: &Pod, namespace: &str, volume: &str) -> bool {
    let mut lists = all().iter().flat_map(|preset| &preset.scratch);
    lists.any(|scratch| scratch.volumes.iter().any(|name| name == volume) && scratch.matcher.matches(pod, namespace))
}

impl Preset {
    /// What it was written from, and whether it has been tried.
    pub fn provenance(&self) -> String {
        let tried = if self.run_against_images { "and tested" } else { "and not tested" };
        format!("Written from the source of {}, {tried} against the images of {}.", self.read_from, self.operator)
    }

    /// Whether turning it on changes pods by rules.
    pub fn has_rules(&self) -> bool {
        !self.rules.is_empty()
    }

    /// Whether turning it on brings an operator's resource to bear.
    pub fn has_sources(&self) -> bool {
        !self.sources.is_empty()
    }

    /// What to add to the remedy of a finding about a pod that it recognises.
    pub fn advice(&self, pod: &Pod, namespace: &str, container: Option<&str>, enabled: bool) -> Option<String> {
        let container = container.and_then(|name| pod.container(pod.find(name)?));
        let known = || self.pods.iter().filter(|known| known.matcher.matches(pod, namespace));
        let specific =
            known().find(|k| k.matcher.names_containers() && container.is_some_and(|c| k.matcher.selects(c)));
        let known = specific.or_else(|| known().find(|known| !known.matcher.names_containers()))?;
        let mut ways: Vec<String> = known.switch.iter().cloned().collect();
        if self.has_rules() {
            let state = if enabled { "see the caveats of" } else { "turn on" };
            ways.push(format!("{state} the preset {}", self.name));
        }
        if ways.is_empty() {
            ways.push("the operator has no setting for this".to_owned());
        }
        Some(format!("{}: {}", self.operator, ways.join(", or ")))
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::baseline::Baseline;
    use crate::pod::fields::{FS_GROUP, FS_GROUP_CHANGE_POLICY};

    #[test]
    fn every_preset_is_a_valid_part_of_a_baseline() {
        let names: Vec<_> = all().iter().map(|preset| preset.name).collect();
        let baseline = Baseline::from_yaml(&format!("presets: {names:?}"));
        assert_eq!(baseline.warnings, [""; 0]);
        for rule in &baseline.rules {
            let gives = |field| rule.defaults.pod.iter().any(|setting| setting.key.is(field));
            assert_eq!(gives(&FS_GROUP), gives(&FS_GROUP_CHANGE_POLICY), "{}", rule.origin);
        }
    }

    #[test]
    fn no_preset_matches_on_a_registrys_host() {
        for preset in all() {
            let of_rules = preset.rules.iter().filter_map(|rule| rule.r#match.as_ref());
            for spec in of_rules.chain(preset.pods.iter().map(|pod| &pod.r#match)) {
                assert!(spec.images.iter().flatten().all(|glob| glob.starts_with('*')), "{}", preset.name);
            }
        }
    }
}
