//! What the kustomizations around a file say about it.

use std::fs;
use std::path::{Path, PathBuf};

use serde_json::Value;

use super::{decode, documents};
use crate::pod::json;

pub const FILE_NAMES: [&str; 3] = ["kustomization.yaml", "kustomization.yml", "Kustomization"];

fn read(path: &Path) -> Option<Value> {
    let bytes = fs::read(Some(path).filter(|path| path.is_file())?).ok()?;
    Some(documents(&decode(&bytes).ok()?).ok()?.next()?.ok()?.value)
}

/// The files that the kustomization of a folder lists under any of these keys.
fn listed(folder: &Path, keys: &[&str]) -> Vec<PathBuf> {
    let Some(kustomization) = FILE_NAMES.iter().find_map(|name| read(&folder.join(name))) else { return Vec::new() };
    let entries = keys.iter().flat_map(|key| json::items(&kustomization, &[key]));
    let paths = entries.filter_map(|entry| entry.as_str().or(entry["path"].as_str()));
    paths.filter_map(|path| fs::canonicalize(folder.join(path)).ok()).collect()
}

fn is_listed(file: &Path, keys: &[&str]) -> bool {
    let Ok(file) = fs::canonicalize(file) else { return false };
    file.ancestors().skip(1).any(|folder| listed(folder, keys).contains(&file))
}

/// Whether a file is a patch, and so holds only a part of each object.
pub fn is_patch(file: &Path) -> bool {
    is_listed(file, &["patches", "patchesStrategicMerge"])
}

pub fn is_resource(file: &Path) -> bool {
    is_listed(file, &["resources"])
}
