//! `podmend preview`.

use std::path::PathBuf;

use anyhow::{Context as _, Result};
use serde_json::json;

use super::output::{self, BOLD, DIM, GREEN, Page, RED, YELLOW};
use super::{Global, Status};
use crate::cluster::{installation, survey};
use crate::input::{self, files};
use crate::mend::Plan;
use crate::pod::text;
use crate::server::cache::Overrides;
use crate::standards::{Kind, Version};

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

fn describe(name: &str, plan: &Plan, page: &mut Page) {
    page.line(BOLD, name);
    for change in &plan.changes {
        let (style, sign) = match (&change.was, &change.value) {
            (_, None) => (RED, '-'),
            (Some(_), _) => (YELLOW, '~'),
            (None, _) => (GREEN, '+'),
        };
        page.line(style, &format!("  {sign} {change}"));
    }
    for finding in &plan.findings {
        page.line(if finding.kind == Kind::Blocker { RED } else { YELLOW }, &format!("  ! {}", finding.line()));
        page.line(DIM, &format!("    {}", finding.remedy()));
    }
    if plan.changes.is_empty() && plan.findings.is_empty() {
        page.line(DIM, if plan.skipped { "  skipped" } else { "  nothing to mend" });
    }
}

pub(super) fn run(args: &Args, global: &Global) -> Result<Status> {
    let baseline = global.baseline_or_built_in()?;
    let mut manifests = files::read_manifests(&args.paths)?;
    let state = survey::state_in_files(&manifests, &baseline.sources, &args.namespace);
    let overrides = Overrides { enforced: Some(!args.not_enforced), level: None, version: Some(args.psa_version) };
    let (mut page, mut blocked) = (Page::default(), false);
    for manifest in &mut manifests {
        if let Some(resource) = manifest.not_judged(&baseline, &args.namespace) {
            output::warn(&format!("not judged: {resource}"));
        }
        for workload in &manifest.workloads {
            let namespace = workload.namespace.as_deref().unwrap_or(&args.namespace);
            let cx = state.context_for_workload(&baseline, namespace, workload, overrides);
            let plan = workload.preview(&baseline, cx);
            blocked |= plan.is_blocked();

            let name = format!("{} {}", text::name(&workload.this.kind), text::name(&workload.this.name));
            let findings = plan.findings.iter().filter(|_| args.output != Format::Diff).map(|finding| finding.line());
            let cautions = plan.cautions.iter().cloned().chain(plan.start_warnings());
            for warning in findings.chain(cautions).chain(crate::baseline::typos::in_pod(&workload.pod)) {
                output::warn(&format!("{name}: {warning}"));
            }
            describe(&name, &plan, &mut page);
            // A custom resource's schema may not hold these fields, so its pods are left to admission.
            if workload.kind.is_none() {
                continue;
            }
            if !plan.changes.is_empty() {
                workload.drop_null_amounts(&mut manifest.object);
            }
            workload.write(&mut manifest.object, &plan.pod).with_context(|| format!("{}: {name}", manifest.file))?;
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
