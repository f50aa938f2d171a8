//! `podmend check`.

use std::path::{Path, PathBuf};

use anyhow::{Context, Result, ensure};

use super::{Global, Status, output, program};
use crate::assess::state::Overrides;
use crate::audit::advice::{self, Invocation, Presence};
use crate::audit::gate::FailOn;
use crate::audit::trial::{Ending, leftover};
use crate::audit::{Audit, Auditor, suggest, trial};
use crate::baseline::Baseline;
use crate::cluster::installation::{self, Cluster};
use crate::cluster::interrupts::Interrupts;
use crate::evidence::registry::{self, Registries};
use crate::evidence::trial::{NotIsolated, leftovers};
use crate::evidence::{self, Subject, usage};
use crate::input::baseline::{Syntax, parse};
use crate::input::files::{self, Manifests};
use crate::report::{self, conclusion, json, junit, sarif, sizing, suggestion, table};
use crate::standards::{Level, Version};

#[derive(Debug, Clone, Copy, PartialEq, Eq, clap::ValueEnum)]
enum Format {
    Table,
    Json,
    /// For code scanning, with the line of each field
    Sarif,
    /// One test case for each workload
    Junit,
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
    /// The Pod Security level to check against [default: `level` in the baseline file]
    #[arg(long)]
    level: Option<Level>,
    /// The version of the Pod Security Standards [default: the namespace's, else the server's, else latest]
    #[arg(long, value_name = "VERSION")]
    psa_version: Option<Version>,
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
    /// Look into one running pod of each workload, through pods/exec; nothing there is changed
    #[arg(long, conflicts_with = "filename")]
    inspect: bool,
    /// Start isolated copies of the pods, to find and test the settings that let the mended pods run
    #[arg(long, conflicts_with = "filename")]
    trial: bool,
    /// Start the trial without asking
    #[arg(short, long, requires = "trial")]
    yes: bool,
    /// Ask no registry about an image
    #[arg(long)]
    offline: bool,
    /// Create each workload's pod as a server-side dry run, both unmended and mended, and check the results
    #[arg(long)]
    server_dry_run: bool,
    #[command(flatten)]
    trials: evidence::trial::Options,
    #[command(flatten)]
    registries: registry::Options,
    #[command(flatten)]
    usage: usage::Options,
}

/// Says what the trials will create, asks unless `yes`, and adds their endings to the audit.
async fn run_trials(
    cluster: &Cluster,
    auditor: &Auditor,
    audit: &mut Audit,
    options: &evidence::trial::Options,
    yes: bool,
) -> Result<()> {
    let (candidates, mut endings) = trial::candidates(auditor, audit);
    if candidates.is_empty() {
        output::note("there is no workload to try");
    } else {
        output::aside(&report::trial::announcement(&candidates, options.copy_secrets, options.probe()));
        ensure!(yes || output::confirm("Start the trial?").await?, "nothing was created; answer y, or give --yes");
        match evidence::trial::run(&cluster.client, &candidates, options, &Interrupts::new()?).await {
            Ok(ended) => endings.extend(ended),
            Err(error) => {
                let reason = error.downcast::<NotIsolated>()?.to_string();
                output::warn(&reason);
                endings
                    .extend(candidates.iter().map(|candidate| (candidate.index, Ending::Inconclusive(reason.clone()))));
            }
        }
    }
    endings.into_iter().for_each(|(index, ending)| audit.rows[index].take_trial(ending));
    Ok(())
}

/// Parses the manifests again, since the findings are known only once the registries have answered.
fn lines_of_findings(audit: &Audit, manifests: &Manifests) -> Result<Vec<usize>> {
    let (mut rows, mut lines) = (audit.rows.iter(), Vec::new());
    manifests.for_each_with_lines(|manifest| {
        lines.extend(sarif::lines_of(&manifest, &mut rows));
        Ok(())
    })?;
    Ok(lines)
}

pub(super) async fn run(args: Args, global: &Global) -> Result<Status> {
    ensure!(
        !args.suggest || args.output == Format::Table,
        "--suggest prints a baseline file, so it cannot be used with -o json, -o sarif or -o junit"
    );
    ensure!(
        args.write.as_deref().is_none_or(|path| Syntax::of(path) == Syntax::Yaml),
        "the suggested baseline file is YAML, so --write cannot name a .toml file"
    );
    let (named, registries) = (global.named_baseline()?, Registries::new(args.registries)?);
    let mut manifests = Manifests::read(&args.filename)?;
    let is_live = args.filename.is_empty();
    let cluster = if is_live || args.server_dry_run { Some(global.connect().await?) } else { None };
    let baseline = match &cluster {
        Some(cluster) => cluster.baseline(named),
        None => named.unwrap_or_else(Baseline::built_in),
    };
    let default_namespace = cluster.as_ref().map_or("default", |cluster| cluster.client.default_namespace());
    let namespace = args.namespace.as_deref().unwrap_or(default_namespace);
    let live = cluster.as_ref().filter(|_| is_live);
    let subject = match live {
        Some(cluster) => Subject::Cluster { cluster, namespace: (!args.all_namespaces).then_some(namespace) },
        None => Subject::Files { manifests: &manifests, namespace, cluster: cluster.as_ref() },
    };
    let usage = usage::Source::new(args.usage, live.map(|cluster| &cluster.client))?;
    let options = evidence::Options {
        usage: usage.as_ref(),
        registries: (!args.offline).then_some(&registries),
        server_dry_run: args.server_dry_run,
        inspect: args.inspect,
        for_trials: args.trial,
        for_suggestions: args.suggest,
    };
    let overrides = Overrides { enforced: None, level: args.level, version: args.psa_version };
    let (auditor, mut audit) = evidence::audit(&subject, baseline, overrides, &options).await?;
    // Only SARIF needs the files again, and the rest of the report can use their memory.
    if args.output != Format::Sarif {
        manifests = Manifests::default();
    }
    if let Some(cluster) = live.filter(|_| args.trial) {
        run_trials(cluster, &auditor, &mut audit, &args.trials, args.yes).await?;
    }
    if let Some(cluster) = live {
        audit.warnings.extend(leftovers::find(&cluster.client).await.iter().map(|name| leftover::explain(name)));
    }
    audit.conclude(&auditor.baseline);
    let (now, only) = (jiff::Timestamp::now(), (is_live && !args.all_namespaces).then_some(namespace));
    audit.accept_exceptions(&auditor.baseline, crate::cluster::today(), only);

    let file = global.config_path().map(Path::to_string_lossy);
    let written = args.write.as_deref().map(Path::to_string_lossy);
    let invocation = Invocation {
        program: program(),
        level: auditor.level(),
        file: file.as_deref(),
        new_file: &advice::file_names().find(|name| !Path::new(name).exists()).unwrap_or_default(),
        has_suggested: args.suggest,
        written: written.as_deref(),
    };
    let (namespaces, conclusion) = match live {
        Some(cluster) => {
            let podmend = evidence::installation(cluster, &auditor.baseline).await;
            let namespaces = advice::for_namespaces(&audit, &podmend, &invocation);
            let conclusion = conclusion::for_cluster(&namespaces, invocation.level);
            (namespaces, conclusion)
        }
        None => (Vec::new(), conclusion::for_files(&audit, &invocation)),
    };
    let mut closing = if live.is_some_and(|cluster| cluster.presence == Presence::Installed) {
        conclusion::about_outages(&namespaces)
    } else {
        Vec::new()
    };
    closing.extend(conclusion::about_holds(&namespaces));
    let layout = table::Layout { is_live, is_verbose: args.verbose, has_suggested: args.suggest };
    let fail_on = args.fail_on.unwrap_or(FailOn::by_default(is_live));
    if args.suggest {
        let suggested = suggest::suggest(&auditor, &audit)?;
        closing.extend(suggested.sizing.iter().flat_map(sizing::lines));
        output::aside(&table::report(&audit, layout, &closing, &conclusion));
        let suggested = suggestion::write(suggested, |text| parse(text.as_bytes(), Syntax::Yaml));
        let suggested = suggested.context("the suggested baseline is not valid")?;
        match &args.write {
            Some(path) => files::replace(path, &suggested)?,
            None => output::print(&suggested)?,
        }
    } else {
        match args.output {
            Format::Table => output::show(&table::report(&audit, layout, &closing, &conclusion)),
            Format::Json => {
                output::print_json(&json::Report::new(&audit, &namespaces, &conclusion, &auditor.baseline.hash, now))
            }
            Format::Sarif => output::print_json(&sarif::report(&audit, &lines_of_findings(&audit, &manifests)?)),
            Format::Junit => output::print(&junit::report(&audit, &namespaces, fail_on)),
        }?;
    }
    let is_gate = args.fail_on.is_some() || !args.suggest;
    Ok(if audit.gaps.is_empty() {
        Status::trouble_if(is_gate && fail_on.fails_any(&audit, &namespaces))
    } else {
        Status::Incomplete
    })
}
