//! Replaces the pods that need a restart, one at a time. It reports its progress, and prints nothing.
//!
//! Which pods need a restart is read from the pods, so a second run carries on where the first stopped.

mod checkpoint;
mod evict;
mod preflight;
mod replace;
mod steps;

use std::collections::HashSet;
use std::time::Duration;

use anyhow::{Context as _, Result, bail};
use kube::Client;
use kube::api::{Api, ListParams};

pub use preflight::Left;

use crate::assess::namespace::is_excluded;
use crate::assess::state::Overrides;
use crate::assess::{Assessment, LivePod};
use crate::baseline::Baseline;
use crate::cluster;
use crate::cluster::installation::Cluster;
use crate::cluster::owners::Owners;
use crate::cluster::survey::Survey;
use crate::mend::Context;
use crate::pod::names;
use evict::Eviction;
use steps::Step;

pub struct Options {
    /// How long a replacement must stay Ready.
    pub settle: Duration,
    /// How long to wait for each thing.
    pub timeout: Duration,
}

/// What is to become of one pod that needs a restart.
pub enum Entry {
    Replace { step: Box<Step>, warnings: Vec<String> },
    Leave { name: String, reason: Left },
}

/// The pods that need a restart, in the order in which they would be replaced.
#[derive(Default)]
pub struct Plan {
    pub entries: Vec<Entry>,
    /// How many more there are.
    pub beyond_max_pods: usize,
}

impl Plan {
    pub fn steps(&self) -> impl Iterator<Item = &Step> {
        self.entries.iter().filter_map(|entry| match entry {
            Entry::Replace { step, .. } => Some(&**step),
            Entry::Leave { .. } => None,
        })
    }

    /// Whether a pod is left because something has to be put right first.
    pub fn leaves_a_problem(&self) -> bool {
        self.entries.iter().any(|entry| matches!(entry, Entry::Leave { reason: Left::Because(_), .. }))
    }
}

/// What has just happened to one pod.
#[derive(Clone, Copy)]
pub enum Progress<'a> {
    /// It has gone, or no longer needs a restart.
    UpToDate,
    Left(&'a Left),
    Evicted,
    Replaced {
        by: &'a str,
    },
}

/// How a rollout ended.
pub enum Ending {
    Finished { replaced: usize, leaves_a_problem: bool },
    Stopped { name: String, reason: String, was_evicted: bool },
}

impl Ending {
    pub fn is_success(&self) -> bool {
        matches!(self, Self::Finished { leaves_a_problem: false, .. })
    }
}

/// A rollout in one namespace.
pub struct Rollout<'a> {
    options: Options,
    namespace: &'a str,
    client: Client,
    /// A client that hands a disruption budget's 429 back at once.
    evictor: Client,
    baseline: Baseline,
    survey: Survey<'a>,
    owners: Owners,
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
            bail!("cannot read {} in {namespace}, so it is not known what is safe to evict", gap.resource);
        }
        if is_excluded(namespace, &cluster.own_namespace) {
            bail!("podmend never mends {namespace}");
        }
        if !survey.policy(namespace).mends() {
            let label = format!("kubectl label --overwrite ns {namespace} {}=mend", names::MODE);
            bail!("podmend does not mend {namespace}, so a new pod would be no better; run: {label}");
        }
        Ok(Self {
            options,
            namespace,
            client: cluster.client.clone(),
            evictor: cluster.connection.client_without_retries(),
            baseline,
            survey,
            owners: Owners::new(cluster.client.clone()),
            pods: Vec::new(),
            pause: replace::POLL,
            settled: HashSet::new(),
        })
    }

    /// Whether the namespace enforces `restricted`.
    pub fn is_enforced(&self) -> bool {
        self.survey.policy(self.namespace).enforced
    }

    fn context<'p>(&self, live: &'p LivePod) -> Context<'p> {
        self.survey.state.context_for_live(&self.baseline, live, Overrides::default())
    }

    fn assess(&self, live: &LivePod) -> Assessment {
        Assessment::new(live, &self.baseline, &self.context(live))
    }

    async fn list_pods(&self, selector: Option<&str>) -> Result<Vec<LivePod>, cluster::Error> {
        let params = ListParams { label_selector: selector.map(str::to_owned), ..ListParams::default() };
        cluster::list(Api::namespaced(self.client.clone(), self.namespace), params).await
    }

    /// Finds the pods to replace among those with the labels of `selector`, and dry-runs each replacement.
    pub async fn plan(&mut self, selector: Option<&str>, max_pods: Option<usize>) -> Result<Plan> {
        let selected = self.list_pods(selector).await.context("cannot list the pods")?;
        self.pods = match selector {
            Some(_) => self.list_pods(None).await.context("cannot list the pods")?,
            None => selected.clone(),
        };
        let (mut plan, mut count) = (Plan::default(), 0);
        for step in self.steps(&selected) {
            if max_pods.is_some_and(|most| count >= most) {
                plan.beyond_max_pods += 1;
                continue;
            }
            tracing::info!("dry run for {}", step.live.name());
            plan.entries.push(match self.preflight(&step.live, &step.assessment).await? {
                Some(reason) => Entry::Leave { name: step.live.name().to_owned(), reason },
                None => {
                    count += 1;
                    Entry::Replace { warnings: self.warnings(&step), step: Box::new(step) }
                }
            });
        }
        Ok(plan)
    }

    /// Carries out a plan. `report` hears what happens to each pod, with its name.
    pub async fn execute(&mut self, plan: &Plan, report: impl Fn(&str, Progress<'_>) -> Result<()>) -> Result<Ending> {
        let (mut replaced, mut leaves_a_problem) = (0, plan.leaves_a_problem());
        for Step { live, .. } in plan.steps() {
            let name = live.name();
            let stopped = |reason, was_evicted| Ok(Ending::Stopped { name: name.to_owned(), reason, was_evicted });
            match self.evict(live.uid()).await? {
                Eviction::Stopped(reason) => return stopped(reason, false),
                Eviction::Needless => report(name, Progress::UpToDate)?,
                Eviction::Left(left) => {
                    leaves_a_problem |= matches!(left, Left::Because(_));
                    report(name, Progress::Left(&left))?;
                }
                Eviction::Done(evicted) => {
                    report(name, Progress::Evicted)?;
                    match self.await_replacement(&evicted).await {
                        Ok(new) => report(name, Progress::Replaced { by: &new })?,
                        Err(reason) => return stopped(reason, true),
                    }
                    replaced += 1;
                }
            }
        }
        Ok(Ending::Finished { replaced, leaves_a_problem })
    }
}
