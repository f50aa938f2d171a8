//! Reads baselines and manifests from files.

use std::fs::{self, File};
use std::io::{self, Read};
use std::path::{Path, PathBuf};

use anyhow::{Context, Result, bail, ensure};
use serde_json::Value;

use crate::baseline::{self, Baseline, Syntax};
use crate::pod::json;
use crate::workload::{Workload, WorkloadKind};
use crate::{document, text};

/// The largest manifest file.
const MAX_MANIFEST: usize = 128 << 20;

/// Reads one byte past the limit at most, so that a huge or endless file is refused quickly.
fn read_limited(path: &Path, limit: usize) -> Result<Vec<u8>> {
    let source: io::Result<Box<dyn Read>> = if path == Path::new("-") {
        Ok(Box::new(io::stdin()))
    } else {
        File::open(path).map(|file| Box::new(file) as _)
    };
    let size = fs::metadata(path).ok().filter(fs::Metadata::is_file).and_then(|file| usize::try_from(file.len()).ok());
    // Reserved at once, since a buffer that doubles would need three times the limit. Untouched pages cost nothing.
    let mut bytes = Vec::with_capacity(size.map_or(limit, |size| size.min(limit)) + 1);
    source
        .and_then(|source| source.take(limit as u64 + 1).read_to_end(&mut bytes))
        .with_context(|| format!("cannot read {}", shown(path)))?;
    ensure!(bytes.len() <= limit, "{} is larger than the limit of {} MiB", shown(path), limit >> 20);
    Ok(bytes)
}

/// A path, for a message.
pub fn shown(path: &Path) -> String {
    if path == Path::new("-") {
        "standard input".to_owned()
    } else {
        text::printable(&path.to_string_lossy()).into_owned()
    }
}

pub fn read_baseline_bytes(path: &Path) -> Result<Vec<u8>> {
    read_limited(path, baseline::MAX_BYTES)
}

pub fn parse_baseline(bytes: &[u8], path: &Path) -> Result<Baseline> {
    Baseline::parse(bytes, Syntax::of(path)).with_context(|| shown(path))
}

pub fn read_baseline(path: &Path) -> Result<Baseline> {
    parse_baseline(&read_baseline_bytes(path)?, path)
}

/// One object of a file.
#[derive(Debug)]
pub struct Manifest {
    pub file: String,
    pub object: Value,
    /// If it is or holds a pod.
    pub workload: Option<Workload>,
}

/// The manifest files in a folder and below it, in the order of their names. Links to folders are not followed.
fn files_in(folder: &Path, files: &mut Vec<PathBuf>) -> io::Result<()> {
    let mut entries = fs::read_dir(folder)?.collect::<io::Result<Vec<_>>>()?;
    entries.sort_by_key(fs::DirEntry::file_name);
    for entry in entries.iter().filter(|entry| !entry.file_name().to_string_lossy().starts_with('.')) {
        let path = entry.path();
        if entry.file_type()?.is_dir() {
            files_in(&path, files)?;
        } else if path
            .extension()
            .is_some_and(|extension| ["yaml", "yml", "json"].iter().any(|known| extension == *known))
        {
            files.push(path);
        }
    }
    Ok(())
}

/// Adds an object, or each item of a List.
fn collect(mut object: Value, file: &str, manifests: &mut Vec<Manifest>) -> Result<()> {
    ensure!(object.is_object(), "expected a Kubernetes object, found {}", text::clipped(&object.to_string(), 60));
    let string = |key: &str| match json::get(&object, &[key]).filter(|value| *value != "") {
        Some(Value::String(text)) => Ok(text.clone()),
        Some(other) => bail!("{key}: expected a string, found {}", text::clipped(&other.to_string(), 60)),
        None => bail!("the object has no `{key}`"),
    };
    let (kind, api_version) = (string("kind")?, string("apiVersion")?);
    if let Some(item_kind) = kind.strip_suffix("List").filter(|item| item.is_empty() || object["items"].is_array()) {
        let items = match object["items"].take() {
            Value::Array(items) => items,
            Value::Null => Vec::new(),
            _ => bail!("items: expected a list"),
        };
        for (index, mut item) in items.into_iter().enumerate() {
            // The items of a typed list, such as a PodList, may leave out their kind.
            if let Some(members) =
                item.as_object_mut().filter(|members| !item_kind.is_empty() && !members.contains_key("kind"))
            {
                members.insert("apiVersion".to_owned(), api_version.as_str().into());
                members.insert("kind".to_owned(), item_kind.into());
            }
            collect(item, file, manifests).with_context(|| format!("items[{index}]"))?;
        }
        return Ok(());
    }
    let named = || format!("{} {}", text::name(&kind), text::name(json::string(&object, &["metadata", "name"])));
    let workload = Workload::read(&object).with_context(named)?;
    if let Some(meant) = WorkloadKind::meant_by(&api_version, &kind).filter(|_| workload.is_none()) {
        bail!(
            "{}: there is no such kind in {}; did you mean {} of {}?",
            named(),
            text::name(&api_version),
            meant.kind,
            meant.api_version
        );
    }
    manifests.push(Manifest { file: file.to_owned(), object, workload });
    Ok(())
}

/// Every object in these files and folders, in order. `-` is standard input.
pub fn read_manifests(paths: &[PathBuf]) -> Result<Vec<Manifest>> {
    let (mut manifests, mut is_empty) = (Vec::new(), !paths.is_empty());
    for path in paths {
        let mut files = Vec::new();
        if path.is_dir() {
            files_in(path, &mut files).with_context(|| format!("cannot read {}", shown(path)))?;
            ensure!(!files.is_empty(), "{} holds no .yaml, .yml or .json file", shown(path));
        } else {
            files.push(path.clone());
        }
        for path in &files {
            let file = shown(path);
            let documents = document::read(&read_limited(path, MAX_MANIFEST)?).with_context(|| file.clone())?;
            is_empty &= documents.is_empty();
            for (index, document) in documents.into_iter().enumerate() {
                collect(document, &file, &mut manifests).with_context(|| format!("{file}: document {}", index + 1))?;
            }
        }
    }
    // This is what a failed `helm template` leaves in a pipe.
    ensure!(!is_empty, "there is no object in the input");
    Ok(manifests)
}
