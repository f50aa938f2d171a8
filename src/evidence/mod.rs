//! Gathers what an audit needs to know: from manifests or a cluster, from dry runs, from registries, from
//! running containers and from trials.

mod dry_run;
mod events;
mod inspect;
pub mod registry;
pub mod trial;
mod workloads;

use std::collections::HashMap;

use anyhow::{Result, anyhow};

use crate::assess::namespace::excluded_namespaces;
use crate::assess::state::Overrides;
use crate::audit::advice::Installation;
use crate::audit::{Audit, Auditor};
use crate::baseline::Baseline;
use crate::cluster::installation::{Cluster, namespace_name};
use crate::standards::Version;
use crate::workload::manifest::Manifest;
use crate::workload::submit;
use dry_run::{DryRun, Submission};
use registry::Registries;

/// What to audit.
pub enum Subject<'a> {
    /// Manifests, and the namespace of those that name none. The cluster is for dry runs.
    Files { manifests: &'a [Manifest], namespace: &'a str, cluster: Option<&'a Cluster> },
    /// One namespace, or with `None` all of them.
    Cluster { cluster: &'a Cluster, namespace: Option<&'a str> },
}

/// Which evidence to gather besides the objects themselves.
pub struct Options<'a> {
    /// `None` to ask no registry.
    pub registries: Option<&'a Registries>,
    pub server_dry_run: bool,
    pub inspect: bool,
    /// Whether each row is to keep its next pod, from which a trial makes its copies.
    pub for_trials: bool,
}

/// Adds to each row what the API server makes of its pod.
async fn dry_run_files(auditor: &Auditor, audit: &mut Audit, manifests: &[Manifest], cluster: &Cluster) -> Result<()> {
    let dry_run = DryRun { client: &cluster.client, auditor, state: &audit.state };
    let workloads = manifests.iter().flat_map(|manifest| manifest.workloads.iter().map(move |each| (each, manifest)));
    for (row, (workload, manifest)) in audit.rows.iter_mut().zip(workloads) {
        namespace_name(&row.namespace)
            .map_err(|problem| anyhow!("{}: metadata.namespace: {problem}", manifest.file))?;
        let pod = Submission { object: submit::from_template(workload, &manifest.object), is_from_template: true };
        audit.gaps.extend(dry_run.judge(row, &pod).await?);
    }
    Ok(())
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
            audit = auditor.files(manifests, namespace, cluster.map_or(Version::LATEST, |cluster| cluster.version));
            if let Some(cluster) = cluster.filter(|_| options.server_dry_run) {
                dry_run_files(&auditor, &mut audit, manifests, cluster).await?;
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
    if let Some(registries) = options.registries {
        audit.images = registries.contents(audit.images_to_ask()).await;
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
