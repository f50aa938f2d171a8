//! Finds the manifest files that a path stands for.

use std::fs;
use std::io;
use std::path::{Path, PathBuf};

use anyhow::{Context, Result, bail, ensure};

use crate::input::files::shown;
use crate::input::kustomization::FILE_NAMES as KUSTOMIZATIONS;
use crate::pod::text;

const CHART: &str = "Chart.yaml";
/// The most commands that one error lists.
const MAX_COMMANDS: usize = 5;

/// The command that renders a folder, if it is a chart or a kustomization. Its files alone do not say what is applied.
fn render_command(folder: &Path) -> Option<String> {
    let folder = if folder.as_os_str().is_empty() { Path::new(".") } else { folder };
    let program = if folder.join(CHART).is_file() {
        "helm template"
    } else if KUSTOMIZATIONS.iter().any(|name| folder.join(name).is_file()) {
        "kubectl kustomize"
    } else {
        return None;
    };
    let path = folder.to_string_lossy();
    Some(format!(
        "`{program} {}`",
        text::shell_word(&format!("{}{path}", if path.starts_with('-') { "./" } else { "" }))
    ))
}

/// The same for a path that is a part of one: its own file, or something among a chart's templates.
fn render_command_above(path: &Path) -> Option<String> {
    let is_named = |path: &Path, names: &[&str]| path.file_name().is_some_and(|name| names.iter().any(|n| name == *n));
    if is_named(path, &KUSTOMIZATIONS) || is_named(path, &[CHART]) {
        return render_command(path.parent()?);
    }
    let charts = path.ancestors().filter(|folder| is_named(folder, &["templates"])).filter_map(Path::parent);
    charts.filter(|chart| path.is_dir() && chart.join(CHART).is_file()).find_map(render_command)
}

#[derive(Default)]
struct Scan {
    files: Vec<PathBuf>,
    render_commands: Vec<String>,
}

impl Scan {
    /// Adds what is in a folder and below it, in the order of the names.
    fn add(&mut self, folder: &Path) -> io::Result<()> {
        if let Some(command) = render_command(folder) {
            self.render_commands.push(command);
            return Ok(());
        }
        let mut entries = fs::read_dir(folder)?.collect::<io::Result<Vec<_>>>()?;
        entries.sort_by_key(fs::DirEntry::file_name);
        for entry in entries.iter().filter(|entry| !entry.file_name().to_string_lossy().starts_with('.')) {
            let path = entry.path();
            let is_manifest = path.extension().is_some_and(|found| ["yaml", "yml", "json"].iter().any(|e| found == *e));
            if entry.file_type()?.is_dir() {
                self.add(&path)?;
            } else if path.is_dir() {
                tracing::warn!("{} is a link to a folder, and is not read", shown(&path));
            } else if is_manifest && path.exists() && !path.is_file() {
                // Opening a FIFO would wait for a writer, for ever.
                tracing::warn!("{} is not a regular file, and is not read", shown(&path));
            } else if is_manifest {
                self.files.push(path);
            }
        }
        Ok(())
    }
}

/// The path itself, or for a folder each manifest file in it and below it.
pub fn manifest_files(path: &Path) -> Result<Vec<PathBuf>> {
    let mut scan = Scan::default();
    if let Some(command) = render_command_above(path) {
        scan.render_commands.push(command);
    } else if path.is_dir() {
        scan.add(path).with_context(|| format!("cannot read {}", shown(path)))?;
    } else {
        scan.files.push(path.to_owned());
    }
    if !scan.render_commands.is_empty() {
        let more = scan.render_commands.len().saturating_sub(MAX_COMMANDS);
        scan.render_commands.truncate(MAX_COMMANDS);
        scan.render_commands.extend((more > 0).then(|| format!("one of {more} more")));
        bail!(
            "{} has to be rendered first, since its files are not what would be applied. Pipe the output of {} into \
             podmend, with `-` as the path",
            shown(path),
            scan.render_commands.join(" or ")
        );
    }
    ensure!(!scan.files.is_empty(), "{} holds no .yaml, .yml or .json file", shown(path));
    Ok(scan.files)
}
