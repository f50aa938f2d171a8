//! Replaces the pods that need a restart, one of each cluster at a time. It reports its progress, and prints nothing.
//!
//! [`plan()`] finds the pods, and [`execute_all()`] replaces them. Their decisions are in `decide`.

mod begin;
mod client;
mod decide;
pub mod describe;
mod evidence;
mod examine;
mod execute;
mod follow;
mod journal;
mod logs;
mod next_pod;
mod pace;
mod patroni;
mod plan;
mod planner;
mod stop;
pub mod trial;
mod undo;
mod verify;

use std::time::Duration;

use anyhow::{Context, Result, bail};
use k8s_openapi::api::core::v1::{Namespace, PersistentVolumeClaim};
use kube::ResourceExt;
use kube::api::{Api, ListParams, PartialObjectMeta};
use tokio::time::Instant;

pub use decide::watch::Limits;
pub use execute::{Progress, execute_all, finish_all};
pub use pace::Pace;
pub use plan::{Entry, Left, Replace, RolloutPlan};
pub use planner::{Selection, plan};
pub use stop::{Ending, Stop, Undo};

use crate::baseline::Baseline;
use crate::cluster::installation::Cluster;
use crate::cluster::survey::Survey;
use crate::live::LivePod;
use crate::namespace::labels::is_excluded;
use crate::pod::names;
use client::Client;
use decide::snapshot::Snapshot;
use journal::Journal;

/// The name of the Lease that keeps two rollouts out of one namespace.
const LEASE: &str = "podmend-rollout";
/// How often the pods are listed, at most. A large namespace is listed less often.
const POLL: Duration = Duration::from_millis(300);
/// How long to wait after a refusal.
const RETRY: Duration = Duration::from_secs(1);
/// How long the webhook may take to see a change of a hold.
const WEBHOOK_DELAY: Duration = Duration::from_secs(10);

pub struct Options {
    pub pace: Pace,
    pub limits: Limits,
    /// Whether a Deployment is to be replaced by its own rolling update.
    pub surge: bool,
    /// Whether a workload is put back when its replacement does not start.
    pub undo: bool,
    /// Whether the pods are to be tried first.
    pub trial: bool,
    /// A shell command that tests whether a pod does its work.
    pub verify: Option<String>,
    pub allow_at_risk: bool,
    pub delete_emptydir_data: bool,
}

/// How much to read again.
#[derive(Clone, Copy, PartialEq, Eq)]
enum Depth {
    Pods,
    /// The namespace, the workloads and the claims too.
    Everything,
}

/// A rollout's view of one namespace.
pub struct Rollout<'a> {
    options: &'a Options,
    pub namespace: &'a str,
    cluster: &'a Cluster,
    client: Client<'a>,
    baseline: Baseline,
    survey: Survey<'a>,
    journal: Journal<'a>,
    /// The replacements that are stable, an earlier run's among them. They are watched as the rollout goes on.
    finished: Vec<follow::Followed>,
    pods: Vec<LivePod>,
    claims: Option<Vec<PersistentVolumeClaim>>,
    /// How long to wait before reading again.
    pause: Duration,
}

impl<'a> Rollout<'a> {
    /// Reads the namespace, and fails if podmend would not mend a new pod there.
    pub async fn new(
        cluster: &'a Cluster,
        namespace: &'a str,
        baseline: Baseline,
        options: &'a Options,
    ) -> Result<Self> {
        let mut survey = Survey::take(cluster, Some(namespace.to_owned()), &baseline).await?;
        require_whole(&mut survey)?;
        if is_excluded(namespace, &cluster.own_namespace) {
            bail!("podmend never mends {namespace}: kube-system and podmend's own namespace are always excluded");
        }
        let journal = Journal::read(&cluster.client, namespace).await?;
        // What an earlier run began is finished even if the label has been taken off since.
        if journal.steps().is_empty() {
            require_label(&survey, namespace)?;
        }
        Ok(Self {
            options,
            namespace,
            cluster,
            client: Client::new(cluster, namespace),
            baseline,
            survey,
            journal,
            finished: Vec::new(),
            pods: Vec::new(),
            claims: None,
            pause: POLL,
        })
    }

    /// The workloads whose replacement an earlier run has begun, and has not seen through.
    pub fn unfinished(&self) -> Vec<String> {
        let title = |step: &decide::step::Step| format!("{} ({} {})", step.pod, step.workload.kind, step.workload.name);
        self.journal.steps().iter().map(title).collect()
    }

    /// Whether it has seen any replacement through.
    pub fn has_replacements(&self) -> bool {
        !self.finished.is_empty()
    }

    fn snapshot(&self) -> Snapshot<'_> {
        Snapshot {
            namespace: self.namespace,
            baseline: &self.baseline,
            state: &self.survey.state,
            workloads: &self.survey.workloads,
            pods: &self.pods,
            claims: self.claims.as_deref(),
        }
    }

    /// Reads again. A watch is not used, since one that has silently stalled would show a pod that is down as Ready.
    async fn refresh(&mut self, depth: Depth) -> Result<()> {
        let start = Instant::now();
        self.journal.renew().await?;
        if depth == Depth::Everything {
            self.survey.read_owners().await?;
            require_whole(&mut self.survey)?;
            self.claims = self.client.list_if_allowed().await?;
        }
        self.pods = self.client.list_pods(None).await.context("cannot list the pods")?;
        self.pause = (4 * start.elapsed()).clamp(POLL, 4 * RETRY);
        Ok(())
    }
}

/// The namespaces in which podmend mends new pods, in the order of their names.
pub async fn opted_in_namespaces(cluster: &Cluster) -> Result<Vec<String>> {
    let api: Api<PartialObjectMeta<Namespace>> = Api::all(cluster.client.clone());
    let opted_in = ListParams::default().labels(&format!("{}=mend", names::MODE));
    let listed = crate::cluster::list(api, opted_in).await.context("cannot list the namespaces; name one with -n")?;
    let lasting = listed.iter().filter(|namespace| namespace.metadata.deletion_timestamp.is_none());
    Ok(lasting.map(ResourceExt::name_any).filter(|name| !is_excluded(name, &cluster.own_namespace)).collect())
}

/// A workload that could not be read would look like one that has been deleted.
fn require_whole(survey: &mut Survey<'_>) -> Result<()> {
    match std::mem::take(&mut survey.gaps).first() {
        Some(gap) => {
            bail!(
                "cannot read {} in {}, so podmend cannot tell which pods are safe to evict",
                gap.resource,
                gap.namespace
            )
        }
        None => Ok(()),
    }
}

fn require_label(survey: &Survey<'_>, namespace: &str) -> Result<()> {
    if !survey.policy(namespace).mends() {
        bail!(
            "podmend does not mend {namespace}, so replacing its pods would not mend them. To opt the namespace in, \
             run: kubectl label --overwrite ns {namespace} {}=mend",
            names::MODE
        );
    }
    Ok(())
}
