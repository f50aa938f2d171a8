//! Reads what containers have used, from the metrics API or from Prometheus.

mod metrics_api;
mod prometheus;

use std::collections::{BTreeSet, HashMap};

use anyhow::Result;
use kube::Client;

use super::{Measurements, Replicas, Usage, WorkloadPods};
use prometheus::Prometheus;

/// Where to read usage from.
#[derive(Debug, Clone, clap::Args)]
#[command(next_help_heading = "Sizing requests")]
#[group(id = "sizing")]
pub struct Options {
    /// Read each container's present usage from the metrics API, to size its requests
    #[arg(long, conflicts_with_all = ["filename", "prometheus"])]
    usage: bool,
    #[command(flatten)]
    prometheus: prometheus::Options,
}

pub enum Source {
    MetricsApi(Client),
    Prometheus(Box<Prometheus>),
}

impl Source {
    /// `None` if no usage was asked for.
    pub fn new(options: Options, cluster: Option<&Client>) -> Result<Option<Self>> {
        let metrics_api = if options.usage { cluster.cloned().map(Self::MetricsApi) } else { None };
        Ok(Prometheus::new(options.prometheus)?.map(Box::new).map(Self::Prometheus).or(metrics_api))
    }

    /// The usage in the namespaces of these workloads, and the warnings about it.
    pub async fn read(&self, workloads: &[WorkloadPods<'_>]) -> Result<(Usage, BTreeSet<String>)> {
        let namespaces: BTreeSet<&str> = workloads.iter().map(|workload| workload.id[0]).collect();
        let mut by_namespace = HashMap::new();
        let mut warnings = BTreeSet::new();
        for (namespace, number) in namespaces.iter().zip(1..) {
            tracing::info!("reading usage: namespace {number} of {}", namespaces.len());
            let measurements = match self {
                Self::MetricsApi(client) => metrics_api::read(client, namespace).await?,
                Self::Prometheus(prometheus) => prometheus.read(namespace, &mut warnings).await?,
            };
            by_namespace.insert((*namespace).to_owned(), measurements);
        }
        let (source, if_empty) = match self {
            Self::MetricsApi(_) => {
                ("the metrics API", "the metrics API has no figures for these namespaces".to_owned())
            }
            Self::Prometheus(prometheus) => ("Prometheus", prometheus.why_no_data()),
        };
        if !by_namespace.is_empty() && by_namespace.values().all(Measurements::is_empty) {
            warnings.insert(if_empty);
        }
        let usage = Usage { source, by_namespace };
        let mixed = usage.by_container(workloads).values().filter_map(Replicas::mixed_clusters).collect::<Vec<_>>();
        warnings.extend(mixed.iter().map(|problem| format!("some requests get no active rule: {problem}")));
        Ok((usage, warnings))
    }
}
