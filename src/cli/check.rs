//! `podmend check`.

use std::collections::{BTreeMap, BTreeSet, HashMap};
use std::path::{Path, PathBuf};

use anyhow::{Context, Result};
use serde_json::json;

use super::{Global, Status, output, program};
use crate::assess::Verdict;
use crate::assess::namespace::excluded_namespaces;
use crate::audit::advice::{self, Advice, Circumstances};
use crate::audit::row::Row;
use crate::audit::suggest;
use crate::baseline::Baseline;
use crate::cluster::installation::{self, Cluster};
use crate::evidence::gather::{Audit, Auditor};
use crate::evidence::registry::{self, Image, Registries, User};
use crate::input::files;
use crate::report::table;
use crate::server::cache::Overrides;
use crate::standards::{Level, Version};

#[derive(Debug, Clone, Copy, PartialEq, Eq, clap::ValueEnum)]
enum Format {
    Table,
    Json,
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
    /// The level to reach [default: the baseline's]
    #[arg(long)]
    level: Option<Level>,
    /// The version of the Pod Security Standards [default: the namespace's, else the server's, else latest]
    #[arg(long, value_name = "VERSION")]
    psa_version: Option<Version>,
    /// What to print
    #[arg(short, long, value_name = "FORMAT", default_value = "table")]
    output: Format,
    /// Print a baseline that unblocks what the evidence allows; the report goes to standard error
    #[arg(long)]
    suggest: bool,
    /// Ask no registry who an image runs as
    #[arg(long)]
    offline: bool,
    /// Submit each next pod as a dry run, as written and as mended, and judge what comes back
    #[arg(long)]
    server_dry_run: bool,
    #[command(flatten)]
    registries: registry::Options,
}

async fn image_users(args: &Args, registries: &Registries, rows: &[Row]) -> HashMap<Image, User> {
    let images: BTreeSet<Image> =
        rows.iter().filter(|_| !args.offline).flat_map(|row| row.images_to_ask(args.suggest)).cloned().collect();
    let total = images.len();
    registries.users(images, |done| output::progress(&format!("reading images: {done} of {total}"))).await
}

fn advise(audit: &Audit, circumstances: &Circumstances<'_>) -> Vec<Advice> {
    let mut by_namespace: BTreeMap<&str, Vec<&Row>> =
        audit.state.namespaces.keys().map(|name| (name.as_str(), Vec::new())).collect();
    audit.rows.iter().for_each(|row| by_namespace.entry(&row.namespace).or_default().push(row));
    let advise = |(name, rows): (&str, Vec<&Row>)| {
        let gaps: Vec<_> = audit.gaps.iter().filter(|gap| gap.namespace == name).collect();
        Advice::new(name, &audit.state.namespaces.get(name).cloned().unwrap_or_default(), &rows, &gaps, circumstances)
    };
    by_namespace.into_iter().map(advise).collect()
}

pub(super) async fn run(args: Args, global: &Global) -> Result<Status> {
    let (named, registries) = (global.named_baseline()?, Registries::new(args.registries.clone())?);
    let manifests = files::read_manifests(&args.filename)?;
    let is_live = args.filename.is_empty();
    let cluster = if is_live || args.server_dry_run { Some(Cluster::connect(global).await?) } else { None };
    let baseline = match &cluster {
        Some(cluster) => cluster.baseline(named),
        None => named.unwrap_or_else(Baseline::built_in),
    };
    let overrides = Overrides { enforced: None, level: args.level, version: args.psa_version };
    let mut auditor = Auditor { baseline: baseline.clone(), overrides, nodes: HashMap::new() };
    let namespace = args
        .namespace
        .as_deref()
        .or(cluster.as_ref().map(|cluster| cluster.client.default_namespace()))
        .unwrap_or("default");

    let live = cluster.as_ref().filter(|_| is_live);
    let mut audit = match live {
        Some(cluster) => {
            auditor.baseline = auditor
                .baseline
                .skipping_namespaces(&excluded_namespaces(&cluster.own_namespace).map(str::to_owned))?;
            auditor.read_nodes(&cluster.client).await;
            auditor.cluster(cluster, (!args.all_namespaces).then(|| namespace.to_owned()), args.server_dry_run).await?
        }
        None => auditor.files(&manifests, namespace, cluster.as_ref()).await?,
    };
    let edited = live.and_then(|cluster| cluster.edited.as_ref());
    audit.warnings.extend(edited.map(|edited| edited.warning.clone()));
    let users = image_users(&args, &registries, &audit.rows).await;
    audit.rows.iter_mut().for_each(|row| row.conclude(&users, &auditor.baseline));
    output::progress("");

    let (level, file) = (args.level.unwrap_or(baseline.level), global.config_path().map(|path| path.to_string_lossy()));
    let is_running = match live {
        Some(cluster) => cluster.is_podmend_running().await,
        None => None,
    };
    let advice = live.map(|cluster| {
        let is_in_force = cluster.installed.as_ref().is_some_and(|installed| installed.hash == baseline.hash);
        advise(
            &audit,
            &Circumstances {
                program: program(),
                level,
                presence: cluster.presence,
                is_running,
                is_in_force,
                file: file.as_deref(),
                new_file: &advice::file_names().find(|name| !Path::new(name).exists()).unwrap_or_default(),
                own_namespace: &cluster.own_namespace,
                has_suggested: args.suggest,
                is_reloading: edited.is_some_and(|edited| edited.is_valid),
                over_quota: &audit.over_quota,
            },
        )
    });
    let Audit { rows, gaps, not_judged, warnings, .. } = &audit;
    let conclusion = advice.as_ref().map_or_else(
        || advice::tally(rows, not_judged.len(), program(), args.suggest),
        |advice| advice::conclusion(advice, level),
    );
    if args.suggest {
        output::aside(&table::report(&audit, is_live, &conclusion));
        let suggested = suggest::baseline(&baseline, &auditor, &audit, &users)?;
        crate::input::baseline::parse(suggested.as_bytes(), crate::input::baseline::Syntax::Yaml)
            .context("the suggested baseline is not valid")?;
        output::print(&suggested)?;
    } else if args.output == Format::Json {
        output::print_json(
            &json!({"workloads": rows, "namespaces": advice.unwrap_or_default(), "unreadable": gaps, "notJudged": not_judged, "warnings": warnings, "summary": conclusion}),
        )?;
    } else {
        output::show(&table::report(&audit, is_live, &conclusion))?;
    }
    Ok(if gaps.is_empty() {
        Status::trouble_if(rows.iter().any(|row| row.verdict >= Verdict::AtRisk))
    } else {
        Status::Incomplete
    })
}
