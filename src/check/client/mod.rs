//! Reads the workloads from manifests or a cluster, and gathers the evidence about them.

mod cluster;
mod dry_run;
mod events;
mod files;
mod inspect;
mod on_demand;

use std::collections::BTreeSet;

use anyhow::Result;
use futures::future::LocalBoxFuture;
use kube::{Client, ResourceExt};

pub use inspect::Inspect;

use super::advice::Installation;
use super::evidence::{Evidence, volumes_in_files};
use super::observed::Observed;
use super::{Criteria, Reading, idle_claims, trials};
use crate::baseline::Baseline;
use crate::cluster::installation::Cluster;
use crate::cluster::interrupts::Interrupts;
use crate::cluster::state::Overrides;
use crate::image::client::{Depth, Registries};
use crate::input::manifests::Manifests;
use crate::namespace::labels::excluded_namespaces;
use crate::sizing::{self, WorkloadPods};
use crate::storage;
use crate::trial::client::{NotIsolated, leftovers};
use crate::trial::{self, Candidate, TrialEnding, leftover};

/// What to check.
pub enum Subject<'a> {
    /// Manifests, and the namespace of those that name none. The cluster is for dry runs.
    Files { manifests: &'a Manifests, namespace: &'a str, cluster: Option<&'a Cluster> },
    /// One namespace, or with `None` all of them.
    Cluster { cluster: &'a Cluster, namespace: Option<&'a str> },
}

impl Subject<'_> {
    pub(super) fn only_namespace(&self) -> Option<&str> {
        if let Self::Cluster { namespace, .. } = self { *namespace } else { None }
    }
}

pub struct Trials<'a> {
    pub options: &'a trial::client::Options,
    /// Tells the user which workloads are to be tried, and fails unless they agree.
    pub confirm: &'a dyn Fn(&[Candidate<'_>]) -> LocalBoxFuture<'a, Result<()>>,
}

/// Which evidence to gather besides the objects themselves.
#[derive(Default)]
pub struct Options<'a> {
    /// `None` to ask no registry.
    pub registries: Option<&'a Registries>,
    pub usage: Option<&'a sizing::client::Source>,
    pub server_dry_run: bool,
    pub inspect: Inspect,
    pub trials: Option<Trials<'a>>,
    /// Whether a baseline is to be suggested from the report.
    pub for_suggestions: bool,
    /// Whether to look for the namespaces of trials that were killed.
    pub finds_leftovers: bool,
}

pub(super) async fn criteria(subject: &Subject<'_>, baseline: Baseline, overrides: Overrides) -> Result<Criteria> {
    let Subject::Cluster { cluster, .. } = subject else {
        return Ok(Criteria { overrides, ..Criteria::new(baseline) });
    };
    let excluded = excluded_namespaces(&cluster.own_namespace).map(str::to_owned);
    // Without the right to list nodes, the pods' selectors have to tell their architecture.
    let nodes = crate::cluster::nodes(&cluster.client).await.ok().flatten().unwrap_or_default();
    let architectures =
        nodes.iter().filter_map(|node| Some((node.name_any(), node.labels().get("kubernetes.io/arch")?.clone())));
    Ok(Criteria { baseline: baseline.skipping_namespaces(&excluded)?, overrides, nodes: architectures.collect() })
}

pub(super) async fn read(subject: &Subject<'_>, criteria: &Criteria, options: &Options<'_>) -> Result<Reading> {
    match *subject {
        Subject::Files { manifests, namespace, cluster } => {
            files::read(manifests, namespace, cluster, criteria, options).await
        }
        Subject::Cluster { cluster, namespace } => cluster::read(cluster, namespace, criteria, options).await,
    }
}

async fn run_trials(
    client: &Client,
    candidates: &[Candidate<'_>],
    trials: &Trials<'_>,
) -> Result<Vec<(usize, TrialEnding)>> {
    (trials.confirm)(candidates).await?;
    trial::client::run(client, candidates, trials.options, &Interrupts::new()?).await.or_else(|error| {
        let reason = error.downcast::<NotIsolated>()?.to_string();
        tracing::warn!("{reason}");
        Ok(candidates.iter().map(|candidate| (candidate.index, TrialEnding::Inconclusive(reason.clone()))).collect())
    })
}

pub(super) async fn gather(
    subject: &Subject<'_>,
    criteria: &Criteria,
    reading: &Reading,
    options: &Options<'_>,
) -> Result<Evidence> {
    let workloads = &reading.workloads;
    let (live, any_cluster) = match *subject {
        Subject::Files { cluster, .. } => (None, cluster),
        Subject::Cluster { cluster, .. } => (Some(cluster), Some(cluster)),
    };
    let containers_in_question = || workloads.iter().flat_map(Observed::containers_in_question);
    let mut evidence = Evidence::default();
    if let Some(cluster) = live {
        evidence.warnings.extend(cluster.edited.as_ref().map(|edited| edited.warning.clone()));
        evidence.inspections = inspect::containers(&cluster.client, workloads, options.inspect).await;
        if containers_in_question().any(|(_, container)| !container.planned.claim_mounts.is_empty()) {
            let effects = storage::client::effects(&cluster.client).await?;
            let lists_files = options.inspect != Inspect::None;
            evidence.volumes = inspect::volumes(&cluster.client, workloads, effects.as_ref(), lists_files).await;
            evidence.idle_claims = idle_claims::find(workloads, &effects.unwrap_or_default());
        }
        if options.inspect == Inspect::All {
            evidence.permission_errors = inspect::permission_errors(&cluster.client, workloads).await;
        }
    } else {
        evidence.volumes = volumes_in_files(reading);
    }
    if let Some(source) = options.usage {
        let pods = workloads.iter().map(|it| WorkloadPods { id: it.name.id(), running: &it.running.requests });
        let (usage, warnings) = source.read(&pods.collect::<Vec<_>>()).await?;
        evidence.usage = Some(usage);
        evidence.warnings.extend(warnings);
        if options.for_suggestions
            && let Some(cluster) = any_cluster
        {
            evidence.nodes = crate::cluster::nodes(&cluster.client).await?.unwrap_or_default();
        }
    }
    if let Some(registries) = options.registries {
        let images: BTreeSet<_> = containers_in_question().map(|((_, image), _)| image.clone()).collect();
        evidence.images = registries.contents(images, Depth::Layers).await;
    }
    if let Some((cluster, trials)) = live.zip(options.trials.as_ref()) {
        let (candidates, untried) = trials::candidates(criteria, reading, &evidence);
        evidence.trials = run_trials(&cluster.client, &candidates, trials).await?.into_iter().chain(untried).collect();
    }
    if options.finds_leftovers
        && let Some(cluster) = live
    {
        evidence.warnings.extend(leftovers::find(&cluster.client).await.iter().map(|name| leftover::explain(name)));
    }
    Ok(evidence)
}

/// How podmend is installed in a cluster, and whether `baseline` is the one in force there.
pub(super) async fn installation(cluster: &Cluster, baseline: &Baseline) -> Installation {
    Installation {
        presence: cluster.presence,
        is_running: cluster.is_podmend_running().await,
        is_in_force: cluster.installed.as_ref().is_some_and(|installed| installed.hash == baseline.hash),
        is_reloading: cluster.edited.as_ref().is_some_and(|edited| edited.is_valid),
        fallback: cluster.fallback(baseline).await,
    }
}
