//! `podmend config`.

use std::path::PathBuf;

use anyhow::Result;

use super::{Global, Status, output};
use crate::baseline::{Baseline, presets};
use crate::input::{self, files};
use crate::pod::text;
use crate::report::page::{BOLD, Page};

#[derive(Debug, clap::Subcommand)]
pub enum Command {
    /// Check a baseline
    Validate { file: PathBuf },
    /// Print the baseline in force: the file of --config, laid over the built-in one
    Show,
    /// Print the JSON Schema of a baseline
    Schema,
    /// List the presets, with their caveats
    Presets,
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
            "Remedies only"
        };
        page.plain(&format!("  {gives}. {}", preset.provenance()));
        preset.caveats.iter().for_each(|caveat| page.plain(&format!("  - {caveat}")));
    }
    page
}

pub(super) fn run(command: &Command, global: &Global) -> Result<Status> {
    match command {
        Command::Validate { file } => {
            let baseline = super::load(file)?;
            let (rules, sources) =
                (text::count(baseline.rules.len(), "rule"), text::count(baseline.sources.len(), "source"));
            output::print(&format!("{} is valid: {rules}, {sources}, hash {}\n", files::shown(file), baseline.hash))
        }
        Command::Show => {
            let baseline = global.baseline_or_built_in()?;
            output::print(&format!("# hash {}\n{}", baseline.hash, input::to_yaml(&baseline.tree())?))
        }
        Command::Schema => output::print_json(&Baseline::schema()),
        Command::Presets => output::show(&list_presets()),
    }?;
    Ok(Status::Fine)
}
