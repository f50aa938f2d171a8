//! The manifest files that a command is given, and the objects in them.

use std::borrow::Cow;
use std::cell::Cell;
use std::collections::HashSet;
use std::fs;
use std::path::{Path, PathBuf};
use std::sync::Arc;

use anyhow::{Context, Result, ensure};
use encoding_rs::{Encoding, UTF_16BE, UTF_16LE};
use serde_json::Value;

use super::files::{read_limited, replace, shown};
use super::{Document, Unreadable, decode, documents, folders, kustomization, lines, read_ahead};
use crate::pod::json;
use crate::workload::manifest::{self, Manifest};

/// The largest manifest file.
const MAX_MANIFEST: usize = 128 << 20;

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

    /// Whether a kustomization lists it among its resources.
    pub fn is_in_base(&self) -> bool {
        kustomization::is_resource(&self.path)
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
        ensure!(is_pipe || stored == self.bytes, "{} has changed since it was read", self.name);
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

/// The bytes that the first lines of a text take.
fn length_of_lines(text: &str, count: usize) -> usize {
    text.split_inclusive('\n').take(count).map(str::len).sum()
}

enum Contents {
    Nothing,
    Objects,
    SomethingElse,
}

impl Document {
    fn into_manifests(self, file: &str) -> Result<Vec<Manifest>> {
        let mut manifests = Vec::new();
        match self.item {
            None => manifest::collect(self.value, file, self.line, "", &mut manifests),
            Some(index) => manifest::collect(self.value, file, self.line, &format!("/items/{index}"), &mut manifests)
                .with_context(|| format!("items[{index}]")),
        }?;
        Ok(manifests)
    }
}

impl ManifestFile {
    /// Hands over each object in the documents of this file's text.
    fn hand_over(
        &self,
        text: &str,
        documents: impl Iterator<Item = Result<Document, Unreadable>>,
        with_lines: bool,
        mut take: impl FnMut(Manifest) -> Result<()>,
    ) -> Result<Contents> {
        // The text from the start of the line with this number on. Documents come in the order of their lines.
        let mut rest = (1, text);
        let mut documents = documents.peekable();
        let mut contents = Contents::Nothing;
        let mut whole_documents = 0;
        while let Some(document) = documents.next() {
            let document = document.with_context(|| self.name.clone())?;
            let number = whole_documents + 1;
            whole_documents += usize::from(document.item.is_none());
            if is_helm_preamble(&document.value) {
                continue;
            }
            if self.is_in_folder && !is_meant_as_object(&document.value) && holds_no_object(text) {
                return Ok(Contents::SomethingElse);
            }
            contents = Contents::Objects;
            let line = document.line;
            let lines = with_lines.then(|| {
                let next = documents.peek().and_then(|next| next.as_ref().ok());
                rest = (line, &rest.1[length_of_lines(rest.1, line.saturating_sub(rest.0))..]);
                let end =
                    next.map_or(rest.1.len(), |next| length_of_lines(rest.1, next.line.saturating_sub(line).max(1)));
                Arc::new(lines::of_document(&rest.1[..end], line))
            });
            let manifests = document.into_manifests(&self.name);
            for mut manifest in manifests.with_context(|| format!("{}: document {number}", self.name))? {
                manifest.lines.clone_from(&lines);
                take(manifest)?;
            }
        }
        Ok(contents)
    }
}

impl Manifests {
    /// Reads files and folders, and each file once, however many names it has. `-` is standard input.
    pub fn read(paths: &[PathBuf]) -> Result<Self> {
        let mut files = Vec::new();
        let mut real_paths = HashSet::new();
        for path in paths {
            for found in &folders::manifest_files(path)? {
                if fs::canonicalize(found).is_ok_and(|real| !real_paths.insert(real)) {
                    continue;
                }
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
            read_ahead(&text, mentions, true, |documents| {
                for document in documents.map_while(Result::ok) {
                    document.into_manifests(name).into_iter().flatten().for_each(&mut take);
                }
            });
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
        for file in &self.files {
            let text = file.text()?;
            // The lines of a List's items are found in the whole List.
            match read_ahead(&text, |_| true, !with_lines, |all| file.hand_over(&text, all, with_lines, &mut take))? {
                Contents::Objects => is_empty = false,
                Contents::SomethingElse if is_first_pass => {
                    tracing::warn!("{} holds no Kubernetes object, and is skipped", file.name);
                }
                Contents::SomethingElse | Contents::Nothing => {}
            }
        }
        // This is what a failed `helm template` leaves in a pipe.
        ensure!(!is_empty, "there is no object in the input");
        Ok(())
    }
}
