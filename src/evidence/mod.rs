//! Gathers what an audit needs to know: from manifests or a cluster, from dry runs, from registries, from
//! running containers, from trials and from measurements of usage.

mod dry_run;
mod events;
mod files;
mod http;
mod inspect;
pub mod registry;
pub mod trial;
pub mod usage;
mod workloads;

use std::collections::HashMap;

use anyhow::Result;

use crate::assess::namespace::excluded_namespaces;
use crate::assess::state::Overrides;
use crate::audit::advice::Installation;
use crate::audit::files::FileAudit;
use crate::audit::{Audit, Auditor};
use crate::baseline::Baseline;
use crate::cluster::installation::Cluster;
use crate::input::files::Manifests;
use crate::standards::Version;
use registry::Registries;

/// What to audit.
pub enum Subject<'a> {
    /// Manifests, and the namespace of those that name none. The cluster is for dry runs.
    Files { manifests: &'a Manifests, namespace: &'a str, cluster: Option<&'a Cluster> },
    /// One namespace, or with `None` all of them.
    Cluster { cluster: &'a Cluster, namespace: Option<&'a str> },
}

impl Subject<'_> {
    fn cluster(&self) -> Option<&Cluster> {
        match *self {
            Self::Files { cluster, .. } => cluster,
            Self::Cluster { cluster, .. } => Some(cluster),
        }
    }
}

/// Which evidence to gather besides the objects themselves.
#[derive(Default)]
pub struct Options<'a> {
    /// `None` to ask no registry.
    pub registries: Option<&'a Registries>,
    pub usage: Option<&'a usage::Source>,
    pub server_dry_run: bool,
    pub inspect: bool,
    /// Whether each row is to keep its next pod, from which a trial makes its copies.
    pub for_trials: bool,
    /// Whether a baseline is to be suggested from the audit.
    pub for_suggestions: bool,
}

/// Reads every workload of the subject. A trial may add to the evidence, so the caller concludes the audit.
pub async fn audit(
    subject: &Subject<'_>,
    baseline: Baseline,
    overrides: Overrides,
    options: &Options<'_>,
) -> Result<(Auditor, Audit)> {
    let mut auditor = Auditor { baseline, overrides, nodes: HashMap::new() };
    let mut audit;
    match *subject {
        Subject::Files { manifests, namespace, cluster } => {
            let server = cluster.map_or(Version::LATEST, |cluster| cluster.version);
            let keeps_pods = options.for_suggestions || options.server_dry_run;
            audit = files::audit(FileAudit::new(&auditor, namespace, server, keeps_pods), manifests)?;
            if let Some(cluster) = cluster.filter(|_| options.server_dry_run) {
                files::dry_run(&auditor, &mut audit, manifests, cluster).await?;
            }
        }
        Subject::Cluster { cluster, namespace } => {
            let excluded = excluded_namespaces(&cluster.own_namespace).map(str::to_owned);
            auditor.baseline = auditor.baseline.skipping_namespaces(&excluded)?;
            auditor.nodes = workloads::node_architectures(&cluster.client).await;
            let reader = workloads::Reader { auditor: &auditor };
            audit = reader.cluster(cluster, namespace.map(str::to_owned), options).await?;
            if options.inspect {
                inspect::rows(&cluster.client, &mut audit.rows).await;
            }
            audit.warnings.extend(cluster.edited.as_ref().map(|edited| edited.warning.clone()));
        }
    }
    if let Some(source) = options.usage {
        source.add_to(&mut audit).await?;
        if let Some(cluster) = subject.cluster().filter(|_| options.for_suggestions) {
            audit.nodes = usage::nodes(&cluster.client).await?;
        }
    }
    if let Some(registries) = options.registries {
        audit.images = registries.contents(audit.images_to_ask(), registry::Depth::Layers).await;
    }
    Ok((auditor, audit))
}

/// How podmend is installed in a cluster, and whether `baseline` is the one in force there.
pub async fn installation(cluster: &Cluster, baseline: &Baseline) -> Installation {
    Installation {
        presence: cluster.presence,
        is_running: cluster.is_podmend_running().await,
        is_in_force: cluster.installed.as_ref().is_some_and(|installed| installed.hash == baseline.hash),
        is_reloading: cluster.edited.as_ref().is_some_and(|edited| edited.is_valid),
        namespace: cluster.own_namespace.clone(),
        cover: cluster.cover(baseline).await,
    }
}
