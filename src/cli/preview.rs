//! `podmend preview`.

use std::path::PathBuf;

use anyhow::{Result, ensure};

use super::{Global, Status, output};
use crate::cluster::state::{ClusterState, Overrides};
use crate::cluster::{installation, today};
use crate::input;
use crate::input::manifests::Manifests;
use crate::pod::text;
use crate::preview::{Preview, Previewed};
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
    /// Run as Helm's post-renderer, which hides standard error: print warnings as comments, and a failure as a text
    /// that Helm refuses and shows
    #[arg(long, conflicts_with = "output")]
    post_renderer: bool,
}

/// The text of a List before its items and after them. They are printed one at a time, so as not to keep them all.
const LIST: (&str, &str) = ("{\n  \"apiVersion\": \"v1\",\n  \"kind\": \"List\",\n  \"items\": [", "\n  ]\n}\n");

fn print(previewed: &Previewed<'_>, format: Format, is_first: bool) -> Result<()> {
    let object = previewed.object;
    match format {
        Format::Diff => {
            previewed.workloads.iter().try_for_each(|one| output::show(&diff::describe(&one.name, &one.plan)))
        }
        Format::Yaml => output::print(&format!("{}{}", if is_first { "" } else { "---\n" }, input::to_yaml(object)?)),
        Format::Json => {
            output::print(if is_first { LIST.0 } else { "," })?;
            output::print("\n")?;
            output::print_json_part(object, "    ")
        }
    }
}

fn mend(args: &Args, global: &Global, mut take: impl FnMut(Previewed<'_>) -> Result<()>) -> Result<()> {
    let baseline = global.baseline_or_built_in()?;
    let manifests = Manifests::read(&args.paths)?;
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
    manifests.for_each(|mut manifest| take(preview.mend(&mut manifest)?))
}

/// The mended objects, each after its warnings.
fn post_render(args: &Args, global: &Global) -> Result<String> {
    let mut documents = String::new();
    let mut blockers = Vec::new();
    mend(args, global, |previewed| {
        blockers.extend(previewed.blockers(today));
        documents.push_str("---\n");
        for warning in previewed.warnings(true) {
            documents.extend(["# podmend: ", &text::printable(&warning), "\n"]);
        }
        documents.push_str(&input::to_yaml(previewed.object)?);
        Ok(())
    })?;
    ensure!(blockers.is_empty(), "Pod Security would refuse these pods. {}", blockers.join(". "));
    Ok(documents)
}

pub(super) fn run(args: &Args, global: &Global) -> Result<Status> {
    if args.post_renderer {
        // Helm shows nothing of a post-renderer that fails, and all of a document that is not a map.
        let failure = |error: anyhow::Error| text::quoted(&format!("podmend: {error:#}")) + "\n";
        return output::print(&post_render(args, global).unwrap_or_else(failure)).map(|()| Status::Fine);
    }
    let mut objects = 0;
    let mut has_pods = false;
    let mut is_blocked = false;
    mend(args, global, |previewed| {
        has_pods |= !previewed.workloads.is_empty();
        is_blocked |= !previewed.blockers(today).is_empty();
        previewed.warnings(args.output != Format::Diff).iter().for_each(|warning| output::warn(warning));
        objects += 1;
        print(&previewed, args.output, objects == 1)
    })?;
    match args.output {
        Format::Diff if !has_pods => output::note("there is no pod and no pod template in the input"),
        Format::Json if objects == 0 => output::print(&[LIST.0, LIST.1].concat())?,
        Format::Json => output::print(LIST.1)?,
        Format::Diff | Format::Yaml => {}
    }
    Ok(Status::trouble_if(is_blocked))
}
