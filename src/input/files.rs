//! Reads baselines and manifests from files.

use std::fmt;
use std::fs::{self, File};
use std::io::{self, Read};
use std::path::{Path, PathBuf};

use anyhow::{Context, Result, bail, ensure};
use serde::Serialize;
use serde_json::Value;

use crate::baseline::{self, Baseline, Syntax};
use crate::input::{self, folders};
use crate::pod::{json, text};
use crate::workload::custom::{self, Contents};
use crate::workload::{Workload, WorkloadKind};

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
    /// The pod that it is, or one for each pod template that it holds.
    pub workloads: Vec<Workload>,
    /// Why some or all of the pods that it makes cannot be judged from it.
    hidden_pods: Option<String>,
}

/// A resource that makes pods which podmend cannot see.
#[derive(Debug, Serialize)]
pub struct NotJudged {
    namespace: String,
    kind: String,
    name: String,
    #[serde(skip_serializing_if = "Option::is_none")]
    file: Option<String>,
    reason: String,
}

impl NotJudged {
    pub fn new(object: &Value, default_namespace: &str, file: Option<&str>, reason: String) -> Self {
        Self {
            namespace: object["metadata"]["namespace"].as_str().unwrap_or(default_namespace).to_owned(),
            kind: json::string(object, &["kind"]).to_owned(),
            name: json::string(object, &["metadata", "name"]).to_owned(),
            file: file.map(str::to_owned),
            reason,
        }
    }
}

impl fmt::Display for NotJudged {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let file = self.file.as_ref().map(|file| format!(" in {file}")).unwrap_or_default();
        write!(f, "{} {}/{}{file}: {}", self.kind, self.namespace, self.name, self.reason)
    }
}

impl Manifest {
    /// Says so if this makes pods that cannot be judged from it, as the resource of a baseline's source does.
    pub fn not_judged(&self, baseline: &Baseline, default_namespace: &str) -> Option<NotJudged> {
        let is_source =
            self.workloads.is_empty() && baseline.sources.iter().any(|source| source.is_kind_of(&self.object));
        let reason = self.hidden_pods.clone().or_else(|| is_source.then(|| custom::NOT_SHOWN.to_owned()))?;
        Some(NotJudged::new(&self.object, default_namespace, Some(&self.file), reason))
    }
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
    let Contents { workloads, not_judged } = match workload {
        Some(workload) => Contents { workloads: vec![workload], not_judged: None },
        None => custom::read(&object),
    };
    manifests.push(Manifest { file: file.to_owned(), object, workloads, hidden_pods: not_judged });
    Ok(())
}

/// Every object in these files and folders, in order. `-` is standard input.
pub fn read_manifests(paths: &[PathBuf]) -> Result<Vec<Manifest>> {
    let (mut manifests, mut is_empty) = (Vec::new(), !paths.is_empty());
    for path in paths {
        for path in &folders::manifest_files(path)? {
            let file = shown(path);
            let documents = input::read(&read_limited(path, MAX_MANIFEST)?).with_context(|| file.clone())?;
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
