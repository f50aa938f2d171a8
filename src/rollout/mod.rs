//! Replaces the pods that need a restart, one at a time. It reports its progress, and prints nothing.
//!
//! Which pods need a restart is read from the pods, so a second run carries on where the first stopped.

mod checkpoint;
mod evict;
mod execute;
mod next_pod;
mod obstacles;
mod plan;
mod pods;
mod preflight;
mod replace;
mod stop;
mod surge;
mod trial;
mod undo;
mod warnings;

use std::collections::HashSet;
use std::time::Duration;

use anyhow::{Result, bail};
use kube::Client;

pub use execute::{Ending, Progress};
pub use plan::{Entry, Plan, Replace};
pub use preflight::Left;
pub use stop::{Aftermath, Stop};

use crate::assess::namespace::{Policy, is_excluded};
use crate::assess::state::Overrides;
use crate::assess::{Assessment, LivePod};
use crate::baseline::Baseline;
use crate::cluster::installation::Cluster;
use crate::cluster::owners::Owners;
use crate::cluster::survey::Survey;
use crate::mend::Context;
use crate::pod::names;
use checkpoint::Checkpoint;

pub struct Options {
    /// How long a replacement must stay Ready.
    pub settle: Duration,
    /// How long to wait for each thing.
    pub timeout: Duration,
    /// Whether a Deployment is to start each new pod before the old one stops.
    pub surge: bool,
    /// Whether a workload is put back when its replacement does not start.
    pub undo: bool,
    /// Whether the pods are to be tried first.
    pub trial: bool,
}

/// A rollout in one namespace.
pub struct Rollout<'a> {
    options: Options,
    namespace: &'a str,
    cluster: &'a Cluster,
    client: Client,
    /// A client that hands a disruption budget's 429 back at once.
    evictor: Client,
    baseline: Baseline,
    survey: Survey<'a>,
    owners: Owners,
    checkpoint: Checkpoint,
    /// The namespace's pods, as last listed.
    pods: Vec<LivePod>,
    /// How long to wait before listing them again.
    pause: Duration,
    /// The UIDs of the replacements that this run has seen settle.
    settled: HashSet<String>,
}

impl<'a> Rollout<'a> {
    /// Reads the namespace, and fails if podmend would not mend a new pod there.
    pub async fn new(cluster: &'a Cluster, namespace: &'a str, baseline: Baseline, options: Options) -> Result<Self> {
        let survey = Survey::take(cluster, Some(namespace.to_owned()), &baseline).await?;
        if let Some(gap) = survey.gaps.first() {
            bail!("cannot read {} in {namespace}, so podmend cannot tell which pods are safe to evict", gap.resource);
        }
        if is_excluded(namespace, &cluster.own_namespace) {
            bail!("podmend never mends {namespace}: kube-system and podmend's own namespace are always excluded");
        }
        if !survey.policy(namespace).mends() {
            let label = format!("kubectl label --overwrite ns {namespace} {}=mend", names::MODE);
            bail!(
                "podmend does not mend {namespace}, so replacing its pods would not mend them. To opt the \
                 namespace in, run: {label}"
            );
        }
        Ok(Self {
            options,
            namespace,
            cluster,
            client: cluster.client.clone(),
            evictor: cluster.connection.client_without_retries(),
            baseline,
            survey,
            owners: Owners::new(cluster.client.clone()),
            checkpoint: Checkpoint::new(&cluster.client, namespace),
            pods: Vec::new(),
            pause: pods::POLL,
            settled: HashSet::new(),
        })
    }

    /// The namespace, as last read.
    fn policy(&self) -> Policy {
        self.survey.policy(self.namespace)
    }

    /// The hash of the baseline that the webhook uses, as far as that is known.
    fn hash_in_force(&self) -> &str {
        &self.cluster.installed.as_ref().unwrap_or(&self.baseline).hash
    }

    fn context<'p>(&self, live: &'p LivePod) -> Context<'p> {
        self.survey.state.context_for_live(&self.baseline, live, Overrides::default())
    }

    fn assess(&self, live: &LivePod) -> Assessment {
        Assessment::new(live, &self.baseline, &self.context(live))
    }
}
