//! `podmend check`.

use std::path::{Path, PathBuf};

use anyhow::{Context, Result, ensure};
use clap::ValueEnum;
use jiff::Timestamp;

use super::{Global, Status, evidence, output, program};
use crate::baseline::Baseline;
use crate::check::gate::FailOn;
use crate::check::{self, Report, Subject};
use crate::cluster::installation::{self, DEFAULT_NAMESPACE};
use crate::input::baseline::{Syntax, parse};
use crate::input::files;
use crate::input::manifests::Manifests;
use crate::report::advice::{Invocation, file_names};
use crate::report::{self, Conclusion, json, junit, namespaces, policy_report, sarif, suggestion, table};
use crate::suggest::Suggestion;
use crate::{input, sizing, suggest};

#[derive(Debug, Clone, Copy, PartialEq, Eq, ValueEnum)]
enum Format {
    Table,
    Json,
    /// For code scanning, with the line of each field
    Sarif,
    /// One test case for each workload
    Junit,
    /// One PolicyReport for each workload
    Policyreport,
}

#[derive(Debug, clap::Args)]
pub struct Args {
    /// The namespace to check, or with -f the namespace of objects that name none [default: the kubeconfig's]
    #[arg(short, long, value_name = "NS", value_parser = installation::namespace_name)]
    namespace: Option<String>,
    /// Check every namespace
    #[arg(short = 'A', long, conflicts_with_all = ["namespace", "filename"])]
    all_namespaces: bool,
    /// Check manifests and no cluster: files, folders, or - for standard input
    #[arg(short, long, value_name = "PATH", num_args = 1..)]
    filename: Vec<PathBuf>,
    /// What to print
    #[arg(short, long, value_name = "FORMAT", default_value = "table")]
    output: Format,
    /// Show every finding and every note of each workload, where the table otherwise groups them by cause
    #[arg(short, long)]
    verbose: bool,
    /// What gives exit status 1 [default: unsafe for a cluster, at-risk for files, nothing with --suggest]
    #[arg(long, value_name = "WHAT")]
    fail_on: Option<FailOn>,
    /// Print a baseline file with suggested rules; the report then goes to standard error
    #[arg(long)]
    suggest: bool,
    /// Replace this file with the suggested one, once that is whole and valid; it may be the --config file
    #[arg(long, value_name = "FILE", requires = "suggest")]
    write: Option<PathBuf>,
    /// Print one line for each namespace of the cluster, and the label commands that are safe today
    #[arg(long, conflicts_with_all = ["filename", "output", "verbose", "suggest"])]
    summary: bool,
    #[command(flatten)]
    evidence: evidence::Args,
    #[command(flatten)]
    usage: sizing::client::Options,
}

fn print_policy_reports(report: &Report) -> Result<()> {
    let policy = report.criteria.level().to_string();
    let time = Timestamp::now();
    report.workloads.iter().try_for_each(|workload| {
        output::print(&format!("---\n{}", input::to_yaml(&policy_report::of_workload(workload, &policy, time))?))
    })
}

fn print_suggestion(suggested: Suggestion, report: &Report, conclusion: &Conclusion, args: &Args) -> Result<()> {
    let sizing = suggested.sizing.as_ref().map(report::sizing::lines).unwrap_or_default();
    output::aside(&table::report(report, conclusion, args.verbose, &sizing));
    let text = suggestion::write(suggested, |text| parse(text.as_bytes(), Syntax::Yaml));
    let text = text.context("the suggested baseline is not valid")?;
    match &args.write {
        Some(path) => files::replace(path, text.as_bytes()),
        None => output::print(&text),
    }
}

pub(super) async fn run(args: Args, global: &Global) -> Result<Status> {
    ensure!(
        !args.suggest || args.output == Format::Table,
        "--suggest prints a baseline file, so it cannot be used with -o json or any other format"
    );
    ensure!(
        args.write.as_deref().is_none_or(|path| Syntax::of(path) == Syntax::Yaml),
        "the suggested baseline file is YAML, so --write cannot name a .toml file"
    );
    let named = global.named_baseline()?;
    let registries = args.evidence.registries()?;
    let mut manifests = Manifests::read(&args.filename)?;
    let is_live = args.filename.is_empty();
    let cluster = if is_live || args.evidence.server_dry_run { Some(global.connect().await?) } else { None };
    let baseline = match &cluster {
        Some(cluster) => cluster.baseline(named),
        None => named.unwrap_or_else(Baseline::built_in),
    };
    let default_namespace = cluster.as_ref().map_or("default", |cluster| cluster.client.default_namespace());
    let namespace = args.namespace.as_deref().unwrap_or(default_namespace);
    let live = if is_live { cluster.as_ref() } else { None };
    let subject = match live {
        Some(cluster) => Subject::Cluster { cluster, namespace: (!args.all_namespaces).then_some(namespace) },
        None => Subject::Files { manifests: &manifests, namespace, cluster: cluster.as_ref() },
    };
    let usage = sizing::client::Source::new(args.usage.clone(), live.map(|cluster| &cluster.client))?;
    let options = check::Options {
        usage: usage.as_ref(),
        for_suggestions: args.suggest,
        finds_leftovers: true,
        ..check::Options::default()
    };

    let report = args.evidence.check(&subject, baseline, &registries, options).await?;
    let namespaces = check::advise(&subject, &report).await;

    // Only SARIF needs the files again, and the rest of the output can use their memory.
    if args.output != Format::Sarif {
        manifests = Manifests::default();
    }
    let suggested = args.suggest.then(|| suggest::suggest(&report)).transpose()?;
    let as_text = |path: &Path| path.to_string_lossy().into_owned();
    let invocation = Invocation {
        program: program(),
        level: report.criteria.level(),
        own_namespace: live.map_or(DEFAULT_NAMESPACE, |cluster| &cluster.own_namespace).to_owned(),
        file: global.config_path().map(as_text),
        new_file: file_names().find(|name| !Path::new(name).exists()).unwrap_or_default(),
        is_summary: args.summary,
        has_suggested: args.suggest,
        has_found_nothing: suggested.as_ref().is_some_and(Suggestion::changes_nothing),
        has_tried: args.evidence.inspect && args.evidence.trial,
        written: args.write.as_deref().map(as_text),
    };
    let conclusion = Conclusion { namespaces, invocation, presence: live.map(|cluster| cluster.presence) };
    let fail_on = args.fail_on.or(FailOn::by_default(is_live, args.suggest));
    match (suggested, args.output) {
        (Some(suggested), _) => print_suggestion(suggested, &report, &conclusion, &args),
        (None, Format::Table) if args.summary => output::show(&namespaces::summary(&report, &conclusion)),
        (None, Format::Policyreport) => print_policy_reports(&report),
        (None, Format::Table) => output::show(&table::report(&report, &conclusion, args.verbose, &[])),
        (None, Format::Json) => output::print_json(&json::Report::new(&report, &conclusion, Timestamp::now())),
        (None, Format::Sarif) => {
            output::print_json(&sarif::report(&report, &sarif::lines_of_findings(&report, &manifests)?))
        }
        (None, Format::Junit) => output::print(&junit::report(&report, &conclusion.namespaces, fail_on)?),
    }?;
    if !report.gaps.is_empty() {
        return Ok(Status::Incomplete);
    }
    Ok(Status::trouble_if(fail_on.is_some_and(|fail_on| fail_on.fails_any(&report, &conclusion.namespaces))))
}
