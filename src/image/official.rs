//! What podmend knows about Docker Official Images. All of it is data in `config/official-images.yaml`.

use std::collections::BTreeMap;
use std::sync::LazyLock;

use serde::Deserialize;

use crate::baseline::Patterns;
use crate::pod::{Container, json};

/// Publishers of other images under the same names.
const OTHER_PUBLISHERS: [&str; 12] = [
    "bitnami",
    "bitnamilegacy",
    "bitnamisecure",
    "canonical",
    "chainguard",
    "cimg",
    "circleci",
    "lts",
    "opstree",
    "percona",
    "sclorg",
    "ubuntu",
];
/// Registries that hold no copies of them, and may have other images of those names.
const OTHER_REGISTRIES: [&str; 5] = ["cgr.dev", "dhi.io", "k8s.gcr.io", "registry.k8s.io", "registry.redhat.io"];
/// Words in the name of a folder of a registry that holds copies of Docker Hub's images.
const MIRROR_WORDS: [&str; 9] =
    ["library", "hub", "docker", "dockerhub", "mirror", "proxy", "cache", "remote", "official"];

/// One repository.
#[derive(Debug, Deserialize)]
#[serde(deny_unknown_fields, rename_all = "camelCase")]
pub struct Preset {
    /// The source that it was written from.
    pub read_from: String,
    /// The server that it starts.
    pub program: String,
    /// Whether that keeps data, which another user could not go on with.
    #[serde(default)]
    pub keeps_data: bool,
    /// The first whose tags match is taken.
    #[serde(default)]
    pub data_directories: Vec<DataDirectory>,
    pub variants: Vec<Variant>,
}

/// Where some tags of a repository keep their data.
#[derive(Debug, Deserialize)]
#[serde(deny_unknown_fields)]
pub struct DataDirectory {
    pub tags: Vec<String>,
    pub path: String,
    /// The environment variable that names another directory.
    pub variable: Option<String>,
    /// The command-line option that does.
    pub option: Option<String>,
    /// Directories inside it, any of which holds all of the data if a volume is mounted there.
    #[serde(default)]
    pub subdirectories: Vec<String>,
    /// The default of `variable`, if the server changes that directory's mode, so that it is not enough to write there.
    #[serde(rename = "mustOwn")]
    pub must_own: Option<String>,
}

impl DataDirectory {
    /// Where a container keeps this data, if its environment or its command line says.
    pub fn moved_by<'c>(&self, container: &'c Container) -> Option<&'c str> {
        if let Some(name) = &self.variable {
            return container.env.path(name);
        }
        let option = self.option.as_ref()?;
        let line = [&container.command, &container.args].into_iter().flat_map(|list| json::items(list, &[]));
        let words = line.filter_map(|item| item.as_str()).flat_map(|item| item.split([' ', '=']));
        words.skip_while(|word| word != option).nth(1)
    }
}

/// The tags of a repository that need the same.
#[derive(Debug, Deserialize)]
#[serde(deny_unknown_fields, rename_all = "camelCase")]
pub struct Variant {
    pub tags: Vec<String>,
    pub user: Option<i64>,
    pub group: Option<i64>,
    /// Whether its server already runs as that user, so that starting as that user changes little.
    pub runs_as_user: bool,
    #[serde(default)]
    pub writable_paths: Vec<String>,
    #[serde(default)]
    pub ports: Vec<u16>,
    /// Why the tag does not settle the user.
    pub doubt: Option<String>,
}

/// The preset of one image.
#[derive(Debug)]
pub struct Found {
    pub name: &'static str,
    pub preset: &'static Preset,
    pub variant: &'static Variant,
    pub data_directory: Option<&'static DataDirectory>,
    /// Why the image may be another than the preset describes.
    pub doubts: Vec<String>,
}

/// Every preset, by the repository's name.
pub fn all() -> &'static BTreeMap<String, Preset> {
    static PRESETS: LazyLock<BTreeMap<String, Preset>> = LazyLock::new(|| {
        serde_yaml::from_str(include_str!("../../config/official-images.yaml"))
            .expect("config/official-images.yaml is valid")
    });
    &PRESETS
}

/// An image's name without its tag and its digest, and its tag if it has one.
pub fn split_tag(image: &str) -> (&str, Option<&str>) {
    let name = image.split('@').next().unwrap_or(image);
    name.rsplit_once(':').filter(|(_, tag)| !tag.contains('/')).map_or((name, None), |(name, tag)| (name, Some(tag)))
}

/// The preset of an image, under any registry or mirror prefix.
pub fn find(image: &str) -> Option<Found> {
    let (repository, tag) = split_tag(image);
    let mut folders: Vec<&str> = repository.split('/').collect();
    let (name, preset) = all().get_key_value(folders.pop()?)?;
    let has_host = folders.first().is_some_and(|first| first.contains(['.', ':']) || *first == "localhost");
    let is_on_hub = !has_host || matches!(folders[0], "docker.io" | "index.docker.io" | "registry-1.docker.io");
    let mut doubts = Vec::new();
    match folders[usize::from(has_host)..].last() {
        _ if has_host && OTHER_REGISTRIES.contains(&folders[0]) => return None,
        None | Some(&"library") => {}
        Some(folder) if is_on_hub || OTHER_PUBLISHERS.contains(folder) => return None,
        Some(folder) if folder.split(['-', '_', '.']).any(|word| MIRROR_WORDS.contains(&word)) => {}
        Some(_) => doubts.push(format!("only its name suggests that it is a copy of the official {name} image")),
    }
    if tag.is_none() && image.contains('@') {
        doubts.push("the image has a digest and no tag, so podmend cannot tell which variant it is".to_owned());
    }
    let fits = |tags: &Vec<String>| Patterns::compile(tags, "").is_ok_and(|tags| tags.matches(tag.unwrap_or("latest")));
    let variant = preset.variants.iter().find(|variant| fits(&variant.tags))?;
    doubts.extend(
        variant
            .doubt
            .iter()
            .map(|doubt| format!("the image's tag does not show which UID it uses. {}", doubt.trim_end_matches('.'))),
    );
    let data_directory = preset.data_directories.iter().find(|directory| fits(&directory.tags));
    Some(Found { name, preset, variant, data_directory, doubts })
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn an_image_is_known_under_any_mirror_and_not_under_another_publisher() {
        for (image, expected) in [
            ("postgres", Some((999, 0))),
            ("docker.io/library/postgres:15.1", Some((999, 0))),
            ("mirror.example:5000/postgres:15-alpine@sha256:00", Some((70, 0))),
            ("mirror.example/dockerhub/rabbitmq:4-management-alpine", Some((100, 0))),
            ("mirror.example/team/redis:7", Some((999, 1))),
            ("postgres@sha256:00", Some((999, 1))),
            ("mariadb:11", Some((999, 1))),
            ("code.example/github/postgres:15", Some((999, 1))),
            ("registry.k8s.io/redis:e2e", None),
            ("someone/redis:7", None),
            ("mirror.example/hub/bitnami/redis:7", None),
            ("mirror.example/postgres-exporter", None),
        ] {
            assert_eq!(find(image).map(|found| (found.variant.user.unwrap(), found.doubts.len())), expected, "{image}");
        }
    }

    #[test]
    fn every_preset_has_a_variant_for_any_tag() {
        for (name, preset) in all() {
            assert_eq!(preset.variants.last().unwrap().tags, ["*"], "{name}");
        }
    }
}
