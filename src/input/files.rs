//! Reads baselines and manifests from files.

use std::borrow::Cow;
use std::cell::Cell;
use std::fs::{self, File};
use std::io::{self, Read, Write};
use std::path::{Path, PathBuf};
use std::sync::Arc;

use anyhow::{Context, Result, ensure};
use encoding_rs::{Encoding, UTF_16BE, UTF_16LE};
use serde_json::Value;

use super::baseline::{self, Syntax};
use super::{Document, decode, documents, documents_where, folders, kustomization, lines};
use crate::baseline::{Baseline, MAX_BYTES};
use crate::pod::{json, text};
use crate::workload::manifest::{self, Manifest};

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
    read_limited(path, MAX_BYTES)
}

pub fn parse_baseline(bytes: &[u8], path: &Path) -> Result<Baseline> {
    baseline::parse(bytes, Syntax::of(path)).with_context(|| shown(path))
}

pub fn read_baseline(path: &Path) -> Result<Baseline> {
    let bytes = read_baseline_bytes(path)?;
    let mut baseline = parse_baseline(&bytes, path)?;
    if Syntax::of(path) == Syntax::Yaml {
        baseline.text = Some(decode(&bytes)?.into_owned());
    }
    Ok(baseline)
}

fn copy_access(old: &fs::Metadata, new: &File) -> io::Result<()> {
    #[cfg(unix)]
    {
        use std::os::unix::fs::{MetadataExt, fchown};
        // Only root may give a file away. Anyone else becomes its owner, as with any editor.
        let _ = fchown(new, Some(old.uid()), Some(old.gid()));
    }
    new.set_permissions(old.permissions())
}

/// Replaces a file, or the one that it links to, so that a reader or a crash never meets a part of the new text.
pub fn replace(path: &Path, bytes: &[u8]) -> Result<()> {
    let write = || -> io::Result<()> {
        let target = fs::canonicalize(path).or_else(|_| std::path::absolute(path))?;
        let folder = target.parent().unwrap_or(&target);
        // A file made by `tempfile` itself would be for its owner alone.
        let mut new = tempfile::Builder::new().make_in(folder, |path| File::create_new(path))?;
        match fs::metadata(&target) {
            Ok(old) if old.is_file() => copy_access(&old, new.as_file())?,
            Ok(_) => return Err(io::Error::other("it is not a regular file")),
            Err(_) => {}
        }
        new.write_all(bytes)?;
        new.as_file().sync_all()?;
        Ok(new.persist(&target).map(drop)?)
    };
    write().with_context(|| format!("cannot write {}", shown(path)))
}

/// The bytes of every manifest file that some paths stand for.
///
/// Parsed objects take over twenty times the memory of their text, so they are handed over one at a time and not kept.
/// The bytes are kept, since standard input cannot be read twice.
#[derive(Default)]
pub struct Manifests {
    pub files: Vec<ManifestFile>,
    /// Whether the files that hold no object have been named, which is done once.
    has_been_parsed: Cell<bool>,
}

pub struct ManifestFile {
    pub name: String,
    path: PathBuf,
    bytes: Vec<u8>,
    /// Whether it was only found in a folder, where it may be anything, such as a chart's values.
    is_in_folder: bool,
}

impl ManifestFile {
    /// Without its byte order mark.
    pub fn text(&self) -> Result<Cow<'_, str>> {
        decode(&self.bytes).with_context(|| self.name.clone())
    }

    /// Whether a kustomization applies it as a patch.
    pub fn is_patch(&self) -> bool {
        kustomization::is_patch(&self.path)
    }

    pub fn byte_order_mark(&self) -> &'static str {
        if Encoding::for_bom(&self.bytes).is_some() { "\u{feff}" } else { "" }
    }

    /// Gives the file another text in its own encoding, unless someone has changed it since it was read.
    pub fn replace(&self, text: &str) -> Result<()> {
        let text = [self.byte_order_mark(), text].concat();
        let bytes = match Encoding::for_bom(&self.bytes) {
            Some((encoding, _)) if encoding == UTF_16LE => text.encode_utf16().flat_map(u16::to_le_bytes).collect(),
            Some((encoding, _)) if encoding == UTF_16BE => text.encode_utf16().flat_map(u16::to_be_bytes).collect(),
            _ => text.into_bytes(),
        };
        let is_pipe = !self.path.is_file();
        let stored = if is_pipe { Vec::new() } else { read_limited(&self.path, MAX_MANIFEST)? };
        // A file that was named twice has its new text already.
        ensure!(is_pipe || stored == self.bytes || stored == bytes, "{} has changed since it was read", self.name);
        replace(&self.path, &bytes)
    }
}

/// Whether a document is meant as a Kubernetes object, even if it lacks its `kind` or its `apiVersion`.
fn is_meant_as_object(document: &Value) -> bool {
    ["apiVersion", "kind", "metadata", "spec"].into_iter().filter(|key| document.get(key).is_some()).count() >= 2
}

/// Whether a document is what `helm template` prints before a chart from an OCI registry (helm#32215).
fn is_helm_preamble(document: &Value) -> bool {
    document.get("Pulled").is_some() && json::members(document, &[]).all(|(key, _)| key == "Pulled" || key == "Digest")
}

/// Whether every document of a file can be read, and none is meant as a Kubernetes object.
fn holds_no_object(text: &str) -> bool {
    documents(text).is_ok_and(|mut all| all.all(|found| found.is_ok_and(|found| !is_meant_as_object(&found.value))))
}

impl Manifests {
    /// Reads files and folders. `-` is standard input.
    pub fn read(paths: &[PathBuf]) -> Result<Self> {
        let mut files = Vec::new();
        for path in paths {
            for found in &folders::manifest_files(path)? {
                let bytes = read_limited(found, MAX_MANIFEST)?;
                files.push(ManifestFile {
                    name: shown(found),
                    path: found.clone(),
                    bytes,
                    is_in_folder: found != path,
                });
            }
        }
        Ok(Self { files, ..Self::default() })
    }

    pub fn from_bytes(bytes: &[u8]) -> Self {
        let file =
            ManifestFile { name: shown(Path::new("-")), path: "-".into(), bytes: bytes.to_vec(), is_in_folder: false };
        Self { files: vec![file], ..Self::default() }
    }

    /// Hands over the objects in the documents whose text has one of these words, and parses no other.
    ///
    /// Errors are passed over, since a full pass reports them.
    pub fn for_each_mentioning(&self, words: &[String], mut take: impl FnMut(Manifest)) {
        let mentions = |text: &str| words.iter().any(|word| text.contains(word));
        for ManifestFile { name, bytes, .. } in &self.files {
            let Some(text) = decode(bytes).ok().filter(|text| mentions(text)) else { continue };
            for Document { line, value } in documents_where(&text, mentions).into_iter().flatten().map_while(Result::ok)
            {
                let mut manifests = Vec::new();
                let _ = manifest::collect(value, name, line, "", &mut manifests);
                manifests.into_iter().for_each(&mut take);
            }
        }
    }

    /// Hands over each object, in order.
    pub fn for_each(&self, take: impl FnMut(Manifest) -> Result<()>) -> Result<()> {
        self.parse(false, take)
    }

    /// The same, with the line of each value.
    pub fn for_each_with_lines(&self, take: impl FnMut(Manifest) -> Result<()>) -> Result<()> {
        self.parse(true, take)
    }

    fn parse(&self, with_lines: bool, mut take: impl FnMut(Manifest) -> Result<()>) -> Result<()> {
        let mut is_empty = !self.files.is_empty();
        let is_first_pass = !self.has_been_parsed.replace(true);
        for ManifestFile { name: file, bytes, is_in_folder, .. } in &self.files {
            let text = decode(bytes).with_context(|| file.clone())?;
            let text_lines: Vec<&str> = if with_lines { text.split_inclusive('\n').collect() } else { Vec::new() };
            let mut documents = documents(&text).with_context(|| file.clone())?.zip(1..).peekable();
            while let Some((document, number)) = documents.next() {
                let Document { line, value } = document.with_context(|| file.clone())?;
                if is_helm_preamble(&value) {
                    continue;
                }
                if *is_in_folder && !is_meant_as_object(&value) && holds_no_object(&text) {
                    if is_first_pass {
                        tracing::warn!("{file} holds no Kubernetes object, and is skipped");
                    }
                    break;
                }
                is_empty = false;
                let lines = with_lines.then(|| {
                    let next = documents.peek().and_then(|(next, _)| next.as_ref().ok());
                    let end = next.map_or(text_lines.len(), |next| line.max(next.line - 1));
                    Arc::new(lines::of_document(text_lines.get(line - 1..end).unwrap_or_default().concat(), line))
                });
                let mut manifests = Vec::new();
                manifest::collect(value, file, line, "", &mut manifests)
                    .with_context(|| format!("{file}: document {number}"))?;
                for mut manifest in manifests {
                    manifest.lines.clone_from(&lines);
                    take(manifest)?;
                }
            }
        }
        // This is what a failed `helm template` leaves in a pipe.
        ensure!(!is_empty, "there is no object in the input");
        Ok(())
    }
}
