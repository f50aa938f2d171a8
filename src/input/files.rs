//! Reads and replaces files.

use std::fs::{self, File};
use std::io::{self, Read, Write};
use std::path::Path;

use anyhow::{Context, Result, ensure};

use super::baseline::{self, Syntax};
use super::decode;
use crate::baseline::{Baseline, MAX_BYTES};
use crate::pod::text;

/// Reads one byte past the limit at most, so that a huge or endless file is refused quickly.
pub(super) fn read_limited(path: &Path, limit: usize) -> Result<Vec<u8>> {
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
