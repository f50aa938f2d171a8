//! Reads what containers have used, from the metrics API or from Prometheus.

mod metrics_api;
mod prometheus;

use std::collections::{BTreeSet, HashMap};

use anyhow::{Context, Result};
use k8s_openapi::api::core::v1::Node;
use kube::Client;
use kube::api::{Api, ListParams};

use crate::audit::Audit;
use crate::audit::usage::{Measurements, Usage};
use crate::cluster;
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
    Prometheus(Prometheus),
}

impl Source {
    /// `None` if no usage was asked for.
    pub fn new(options: Options, cluster: Option<&Client>) -> Result<Option<Self>> {
        let metrics_api = cluster.filter(|_| options.usage).cloned().map(Self::MetricsApi);
        Ok(Prometheus::new(options.prometheus)?.map(Self::Prometheus).or(metrics_api))
    }

    /// Adds the usage of every namespace that has a workload.
    pub(super) async fn add_to(&self, audit: &mut Audit) -> Result<()> {
        let namespaces: BTreeSet<&str> = audit.rows.iter().map(|row| row.namespace.as_str()).collect();
        let (mut by_namespace, mut warnings) = (HashMap::new(), BTreeSet::new());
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
        audit.warnings.extend(warnings);
        audit.take_usage(Usage { source, by_namespace });
        Ok(())
    }
}

/// The nodes that a sized pod has to fit on. There are none if the user may not list them.
pub(super) async fn nodes(client: &Client) -> Result<Vec<Node>> {
    match cluster::list(Api::all(client.clone()), ListParams::default()).await {
        Err(error) if error.code() == Some(403) => Ok(Vec::new()),
        other => other.context("cannot list nodes"),
    }
}
