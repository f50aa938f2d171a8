//! `podmend config`.

use std::path::PathBuf;

use anyhow::Result;

use super::{Global, Status, output};
use crate::baseline::{Baseline, presets};
use crate::image::official;
use crate::input::{self, files};
use crate::pod::text;
use crate::report::page::{BOLD, Page};

#[derive(Debug, clap::Subcommand)]
pub enum Command {
    /// Check a baseline file for errors
    Validate { file: PathBuf },
    /// Print the baseline file of --config merged with the built-in defaults
    Show,
    /// Print the JSON Schema of the baseline file
    Schema,
    /// List the presets, with their caveats
    Presets,
    /// List the official images whose user is known without asking a registry
    Images,
}

fn list_presets() -> Page {
    let mut page = Page::default();
    for preset in presets::all() {
        page.line(BOLD, preset.name);
        let gives = if preset.has_rules() {
            "Rules"
        } else if preset.has_sources() {
            "Sources"
        } else {
            "Advice only"
        };
        page.plain(&format!("  {gives}. {}", preset.provenance()));
        preset.caveats.iter().for_each(|caveat| page.plain(&format!("  - {caveat}")));
    }
    page
}

fn list_images() -> Page {
    let mut page = Page::default();
    for (name, preset) in official::all() {
        page.line(BOLD, name);
        page.plain(&format!("  Written from {}, and not tested against the image itself.", preset.read_from));
        for variant in &preset.variants {
            let user = variant.user.map(|uid| format!("UID {uid}"));
            let paths = variant.writable_paths.iter().map(|path| format!("writes to {path}"));
            let ports = variant.ports.iter().map(|port| format!("port {port}"));
            let facts: Vec<String> = user.into_iter().chain(paths).chain(ports).chain(variant.doubt.clone()).collect();
            page.plain(&format!("  - {}: {}", variant.tags.join(" "), facts.join("; ")));
        }
    }
    page
}

pub(super) fn run(command: &Command, global: &Global) -> Result<Status> {
    match command {
        Command::Validate { file } => {
            let baseline = super::load(file)?;
            let rules = text::count(baseline.rules.len(), "rule");
            let sources = text::count(baseline.sources.len(), "source");
            output::print(&format!("{} is valid: {rules}, {sources}, hash {}\n", files::shown(file), baseline.hash))
        }
        Command::Show => {
            let baseline = global.baseline_or_built_in()?;
            output::print(&format!("# hash {}\n{}", baseline.hash, input::to_yaml(&baseline.tree())?))
        }
        Command::Schema => output::print_json(&Baseline::schema()),
        Command::Images => output::show(&list_images()),
        Command::Presets => output::show(&list_presets()),
    }?;
    Ok(Status::Fine)
}
