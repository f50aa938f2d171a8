//! `podmend preview`.

use std::path::PathBuf;

use anyhow::Result;
use serde_json::json;

use super::{Global, Status, output};
use crate::assess::state::{ClusterState, Overrides};
use crate::audit::preview::{Preview, Previewed};
use crate::cluster::{installation, today};
use crate::input::{self, files};
use crate::report::diff;
use crate::report::page::Page;
use crate::standards::Version;

#[derive(Debug, Clone, Copy, PartialEq, Eq, clap::ValueEnum)]
enum Format {
    /// The changed fields
    Diff,
    /// Every object, ready for kubectl
    Yaml,
    /// Every object, in one List
    Json,
}

#[derive(Debug, clap::Args)]
pub struct Args {
    /// Manifests: files, folders, or - for standard input
    #[arg(required = true, value_name = "PATH")]
    paths: Vec<PathBuf>,
    /// The namespace of objects that name none
    #[arg(short, long, value_name = "NS", default_value = "default", value_parser = installation::namespace_name)]
    namespace: String,
    /// Mend as in a namespace that does not enforce `restricted` yet
    #[arg(long)]
    not_enforced: bool,
    /// The version of the Pod Security Standards
    #[arg(long, value_name = "VERSION", default_value = "latest")]
    psa_version: Version,
    /// What to print
    #[arg(short, long, value_name = "FORMAT", default_value = "diff")]
    output: Format,
}

pub(super) fn run(args: &Args, global: &Global) -> Result<Status> {
    let baseline = global.baseline_or_built_in()?;
    let mut manifests = files::read_manifests(&args.paths, false)?;
    let preview = Preview {
        baseline: &baseline,
        state: ClusterState::in_files(&manifests, &baseline.sources, &args.namespace),
        namespace: &args.namespace,
        overrides: Overrides { enforced: Some(!args.not_enforced), level: None, version: Some(args.psa_version) },
    };
    let (mut page, mut blocked) = (Page::default(), false);
    for manifest in &mut manifests {
        if let Some(resource) = manifest.not_judged(&baseline, &args.namespace) {
            output::warn(&format!("not judged: {resource}"));
        }
        for Previewed { name, plan, warnings } in preview.mend(manifest)? {
            blocked |= plan.is_blocked() && plan.accepted_until(today).is_none();
            let findings = plan.findings.iter().filter(|_| args.output != Format::Diff).map(|finding| finding.line());
            findings.chain(warnings).for_each(|warning| output::warn(&format!("{name}: {warning}")));
            diff::describe(&name, &plan, &mut page);
        }
    }

    let objects = manifests.iter().map(|manifest| &manifest.object);
    match args.output {
        Format::Diff if page.0.is_empty() => output::note("there is no pod and no pod template in the input"),
        Format::Diff => output::show(&page)?,
        Format::Yaml => output::print(&objects.map(input::to_yaml).collect::<Result<Vec<_>, _>>()?.join("---\n"))?,
        Format::Json => {
            output::print_json(&json!({"apiVersion": "v1", "kind": "List", "items": objects.collect::<Vec<_>>()}))?
        }
    }
    Ok(Status::trouble_if(blocked))
}
