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

/// Gives the objects of one file the lines of their documents.
fn add_lines(manifests: &mut [Manifest], text: &str) {
    let all: Vec<&str> = text.split_inclusive('\n').collect();
    let mut end = all.len();
    for of_document in manifests.chunk_by_mut(|a, b| a.line == b.line).rev() {
        let first = of_document[0].line;
        let found = Arc::new(lines::of_document(all.get(first - 1..end).unwrap_or_default().concat(), first));
        of_document.iter_mut().for_each(|manifest| manifest.lines = Some(found.clone()));
        end = first - 1;
    }
}

/// Every object in these files and folders, in order. `-` is standard input.
///
/// `with_lines` also keeps the line of each value, which takes as much memory again.
pub fn read_manifests(paths: &[PathBuf], with_lines: bool) -> Result<Vec<Manifest>> {
    let (mut manifests, mut is_empty) = (Vec::new(), !paths.is_empty());
    for path in paths {
        for path in &folders::manifest_files(path)? {
            let file = shown(path);
            let bytes = read_limited(path, MAX_MANIFEST)?;
            let text = decode(&bytes).with_context(|| file.clone())?;
            let first = manifests.len();
            for (document, number) in documents(&text).with_context(|| file.clone())?.zip(1..) {
                let Document { line, value } = document.with_context(|| file.clone())?;
                is_empty = false;
                manifest::collect(value, &file, line, "", &mut manifests)
                    .with_context(|| format!("{file}: document {number}"))?;
            }
            if with_lines {
                add_lines(&mut manifests[first..], &text);
            }
        }
    }
    // This is what a failed `helm template` leaves in a pipe.
    ensure!(!is_empty, "there is no object in the input");
    Ok(manifests)
}
