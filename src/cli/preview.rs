//! `podmend preview`.

use std::path::PathBuf;

use anyhow::Result;
use serde_json::Value;

use super::{Global, Status, output};
use crate::assess::state::{ClusterState, Overrides};
use crate::audit::preview::{Preview, Previewed};
use crate::cluster::{installation, today};
use crate::input::{self, files::Manifests};
use crate::report::diff;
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

/// The text of a List before its items and after them. They are printed one at a time, so as not to keep them all.
const LIST: (&str, &str) = ("{\n  \"apiVersion\": \"v1\",\n  \"kind\": \"List\",\n  \"items\": [", "\n  ]\n}\n");

fn print_object(object: &Value, format: Format, is_first: bool) -> Result<()> {
    match format {
        Format::Diff => Ok(()),
        Format::Yaml => output::print(&format!("{}{}", if is_first { "" } else { "---\n" }, input::to_yaml(object)?)),
        Format::Json => {
            output::print(if is_first { "\n" } else { ",\n" })?;
            output::print_json_part(object, "    ")
        }
    }
}

pub(super) fn run(args: &Args, global: &Global) -> Result<Status> {
    let (baseline, manifests) = (global.baseline_or_built_in()?, Manifests::read(&args.paths)?);
    // This first pass also finds every error in the input, so that kubectl is never given a part of it.
    let mut state = ClusterState::default();
    manifests.for_each(|manifest| {
        state.add_from_file(&manifest.object, &baseline.sources, &args.namespace);
        Ok(())
    })?;
    let preview = Preview {
        baseline: &baseline,
        state,
        namespace: &args.namespace,
        overrides: Overrides { enforced: Some(!args.not_enforced), level: None, version: Some(args.psa_version) },
    };

    if args.output == Format::Json {
        output::print(LIST.0)?;
    }
    let (mut is_first, mut has_pods, mut blocked) = (true, false, false);
    manifests.for_each(|mut manifest| {
        if let Some(resource) = manifest.not_judged(&baseline, &args.namespace) {
            output::warn(&format!("not judged: {resource}"));
        }
        for Previewed { name, plan, warnings } in preview.mend(&mut manifest)? {
            has_pods = true;
            blocked |= plan.is_blocked() && plan.accepted_until(today).is_none();
            let findings = plan.findings.iter().filter(|_| args.output != Format::Diff).map(|finding| finding.line());
            findings.chain(warnings).for_each(|warning| output::warn(&format!("{name}: {warning}")));
            if args.output == Format::Diff {
                output::show(&diff::describe(&name, &plan))?;
            }
        }
        print_object(&manifest.object, args.output, std::mem::take(&mut is_first))
    })?;
    match args.output {
        Format::Diff if !has_pods => output::note("there is no pod and no pod template in the input"),
        Format::Json => output::print(LIST.1)?,
        Format::Diff | Format::Yaml => {}
    }
    Ok(Status::trouble_if(blocked))
}
