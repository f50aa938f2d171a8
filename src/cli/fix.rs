//! `podmend fix`.

use std::path::{Path, PathBuf};

use anyhow::{Context, Result, ensure};

use super::{Global, Status, evidence, output};
use crate::baseline::Baseline;
use crate::check::{self, Subject};
use crate::cluster::installation;
use crate::fix::files::{self, Changed};
use crate::fix::{Fixer, Remark, Tally, client, kustomize};
use crate::input::manifests::Manifests;
use crate::pod::text;
use crate::report::diff;

#[derive(Debug, Clone, Copy, PartialEq, Eq, clap::ValueEnum)]
enum Format {
    /// A unified diff of the files
    Diff,
    /// A kustomize Component with a patch for each object
    Kustomize,
}

#[derive(Debug, clap::Args)]
pub struct Args {
    /// The manifests to fix: files, folders, or - for standard input
    #[arg(short, long, value_name = "PATH", num_args = 1.., required_unless_present = "namespace")]
    filename: Vec<PathBuf>,
    /// The live namespace to fix, or with -f the namespace of objects that name none
    #[arg(short, long, value_name = "NS", value_parser = installation::namespace_name)]
    namespace: Option<String>,
    /// Change the files, and print no diff
    #[arg(long, requires = "filename", conflicts_with = "output")]
    write: bool,
    /// What to print [default: diff for files, kustomize for a namespace]
    #[arg(short, long, value_name = "FORMAT")]
    output: Option<Format>,
    #[command(flatten)]
    evidence: evidence::Args,
}

fn show_remarks(tally: &Tally) {
    for Remark::Left(remark) | Remark::Warning(remark) in &tally.remarks {
        output::warn(remark);
    }
}

fn conclude(tally: &Tally, verb: &str) -> Status {
    output::note(&format!("{} {verb}, and {} left", text::count(tally.changed, "object"), tally.left()));
    Status::trouble_if(tally.left() > 0)
}

fn write_files(fixer: &Fixer<'_>, manifests: &Manifests) -> Result<Status> {
    let (changed, tally) = files::edit(fixer, manifests)?;
    // These come first, since no later run would repeat those of the files that were written before an error.
    show_remarks(&tally);
    for (written, Changed { file, new, .. }) in changed.iter().enumerate() {
        let progress = || format!("stopped after {written} of {}", text::count(changed.len(), "file"));
        file.replace(new).with_context(progress)?;
    }
    Ok(conclude(&tally, "changed"))
}

fn print_diff(fixer: &Fixer<'_>, manifests: &Manifests) -> Result<Status> {
    let (changed, tally) = files::edit(fixer, manifests)?;
    for Changed { file, old, new } in &changed {
        output::print_diff(&diff::unified(&file.name, file.byte_order_mark(), old, new))?;
    }
    show_remarks(&tally);
    Ok(conclude(&tally, "to change"))
}

pub(super) async fn run(args: &Args, global: &Global) -> Result<Status> {
    let is_live = args.filename.is_empty();
    ensure!(!is_live || args.output != Some(Format::Diff), "a namespace has no files to make a diff of; give -f");
    ensure!(
        !args.write || args.filename.iter().all(|path| path != Path::new("-")),
        "--write cannot change standard input. For rendered manifests, -o kustomize prints the changes as patches"
    );
    let named = global.named_baseline()?;
    let registries = args.evidence.registries()?;
    let manifests = Manifests::read(&args.filename)?;
    let cluster = if is_live || args.evidence.server_dry_run { Some(global.connect().await?) } else { None };
    let baseline = match &cluster {
        Some(cluster) => cluster.baseline(named),
        None => named.unwrap_or_else(Baseline::built_in),
    };
    let namespace = args.namespace.as_deref().unwrap_or("default");
    let live = if is_live { cluster.as_ref() } else { None };
    let subject = match live {
        Some(cluster) => Subject::Cluster { cluster, namespace: Some(namespace) },
        None => Subject::Files { manifests: &manifests, namespace, cluster: cluster.as_ref() },
    };
    let report = args.evidence.check(&subject, baseline, &registries, check::Options::default()).await?;

    for resource in report.not_judged.iter().filter(|resource| !resource.is_operators()) {
        output::warn(&format!("not judged: {resource}"));
    }

    let fixer = Fixer::new(&report, namespace);
    let (patches, tally) = match (live, args.output) {
        (Some(cluster), _) => client::patches(&fixer, cluster).await?,
        (None, Some(Format::Kustomize)) => files::patches(&fixer, &manifests)?,
        (None, _) if args.write => return write_files(&fixer, &manifests),
        (None, _) => return print_diff(&fixer, &manifests),
    };
    if patches.is_empty() {
        output::warn("the Component has no patch. If an earlier one has fixed these workloads, keep that one");
    }
    output::print(&kustomize::component(patches)?)?;
    report.gaps.iter().for_each(|gap| output::warn(&gap.to_string()));
    show_remarks(&tally);
    let status = conclude(&tally, "to change");
    Ok(if report.gaps.is_empty() { status } else { Status::Incomplete })
}
