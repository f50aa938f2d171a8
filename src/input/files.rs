//! Reads baselines and manifests from files.

use std::fs::{self, File};
use std::io::{self, Read};
use std::path::{Path, PathBuf};
use std::sync::Arc;

use anyhow::{Context, Result, ensure};

use super::baseline::{self, Syntax};
use super::{Document, decode, documents, folders, lines};
use crate::baseline::{Baseline, MAX_BYTES};
use crate::pod::text;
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

/// The bytes of every manifest file that some paths stand for.
///
/// Parsed objects take over twenty times the memory of their text, so they are handed over one at a time and not kept.
/// The bytes are kept, since standard input cannot be read twice.
#[derive(Default)]
pub struct Manifests(Vec<(String, Vec<u8>)>);

impl Manifests {
    /// Reads files and folders. `-` is standard input.
    pub fn read(paths: &[PathBuf]) -> Result<Self> {
        let mut files = Vec::new();
        for path in paths {
            for path in &folders::manifest_files(path)? {
                files.push((shown(path), read_limited(path, MAX_MANIFEST)?));
            }
        }
        Ok(Self(files))
    }

    pub fn from_bytes(bytes: &[u8]) -> Self {
        Self(vec![(shown(Path::new("-")), bytes.to_vec())])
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
        let mut is_empty = !self.0.is_empty();
        for (file, bytes) in &self.0 {
            let text = decode(bytes).with_context(|| file.clone())?;
            let text_lines: Vec<&str> = if with_lines { text.split_inclusive('\n').collect() } else { Vec::new() };
            let mut documents = documents(&text).with_context(|| file.clone())?.zip(1..).peekable();
            while let Some((document, number)) = documents.next() {
                let Document { line, value } = document.with_context(|| file.clone())?;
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
