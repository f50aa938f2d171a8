//! `check --trial`: starts isolated copies of pods, to find the settings that they need and to prove them.

mod attempt;
mod inputs;
mod isolation;
pub mod leftovers;
mod namespace;
mod workload;

use std::cell::Cell;
use std::collections::BTreeMap;
use std::time::Duration;

use anyhow::{Result, bail};
use futures::{StreamExt, TryStreamExt, future, stream};
use kube::Client;
use tokio::sync::Semaphore;

pub use isolation::NotIsolated;

use super::isolation::References;
use super::{Candidate, TrialEnding, probe};
use crate::cluster::interrupts::Interrupts;
use attempt::Launcher;
use isolation::Isolation;
use namespace::Namespaces;

const POLL: Duration = Duration::from_millis(500);
/// How many workloads are tried at once.
const CONCURRENCY: usize = 4;

/// How to run trials.
#[derive(Debug, Clone, clap::Args)]
#[command(next_help_heading = "Trials")]
#[group(id = "trials")]
pub struct Options {
    /// Give the trial's pods copies of the real Secrets instead of placeholder values
    #[arg(long, requires = "trial")]
    pub copy_secrets: bool,
    /// How long a trial's pod may take to become Ready
    #[arg(long, value_name = "DURATION", default_value = "2m", value_parser = humantime::parse_duration)]
    trial_timeout: Duration,
    /// Start the copies without testing that the cluster closes their network
    #[arg(long, requires = "trial")]
    allow_unisolated: bool,
    /// The BusyBox image that tests whether the network is closed, and prepares the copies' volumes
    #[arg(long, value_name = "IMAGE", default_value = probe::DEFAULT_IMAGE, hide_default_value = true)]
    probe_image: String,
}

impl Options {
    /// The probe's image, unless there is to be no probe.
    pub fn probe(&self) -> Option<&str> {
        (!self.allow_unisolated).then_some(&self.probe_image)
    }
}

/// What the trials of all namespaces share.
struct Trials<'a> {
    client: &'a Client,
    namespaces: &'a Namespaces<'a>,
    options: &'a Options,
    isolation: Option<Isolation>,
    turns: Semaphore,
    ended: Cell<usize>,
    total: usize,
}

impl Trials<'_> {
    /// Tries the workloads of one namespace, in a namespace that exists only meanwhile.
    async fn try_namespace(&self, source: &str, candidates: Vec<&Candidate<'_>>) -> Result<Vec<(usize, TrialEnding)>> {
        let Self { client, options, .. } = *self;
        drop(self.turns.acquire().await);
        let namespace = self.namespaces.create().await?;
        namespace::seal(client, &namespace).await?;
        let mut references = References::default();
        candidates.iter().for_each(|candidate| references.add(candidate.object));
        let launcher = Launcher {
            client,
            namespace: &namespace,
            copied: inputs::copy(client, source, &namespace, references, options.copy_secrets).await?,
            has_placeholders: !options.copy_secrets,
            isolation: self.isolation.as_ref(),
            helper_image: &options.probe_image,
        };
        let try_one = async |candidate: &Candidate<'_>| {
            let _turn = self.turns.acquire().await;
            let ending = workload::try_one(&launcher, candidate, options.trial_timeout).await;
            self.ended.update(|ended| ended + 1);
            tracing::info!("trials: {} of {} have ended", self.ended.get(), self.total);
            (candidate.index, ending.unwrap_or_else(TrialEnding::Inconclusive))
        };
        let endings = future::join_all(candidates.into_iter().map(try_one)).await;
        // The last are deleted together with the listener's.
        if self.ended.get() < self.total {
            self.namespaces.delete(&namespace).await;
        }
        Ok(endings)
    }
}

async fn try_all(
    client: &Client,
    namespaces: &Namespaces<'_>,
    candidates: &[Candidate<'_>],
    options: &Options,
) -> Result<Vec<(usize, TrialEnding)>> {
    let (isolation, probe_namespace) = match options.probe() {
        Some(image) => Some(Isolation::show(client, namespaces, image, options.trial_timeout).await?).unzip(),
        None => (None, None),
    };
    let turns = Semaphore::new(CONCURRENCY);
    let trials = Trials { client, namespaces, options, isolation, turns, ended: Cell::new(0), total: candidates.len() };
    let mut by_namespace: BTreeMap<&str, Vec<&Candidate<'_>>> = BTreeMap::new();
    candidates.iter().for_each(|candidate| by_namespace.entry(candidate.namespace()).or_default().push(candidate));
    tracing::info!("trials: 0 of {} have ended", candidates.len());
    let each = stream::iter(by_namespace).map(|(source, candidates)| trials.try_namespace(source, candidates));
    let clean_up = future::join_all(probe_namespace.iter().map(|name| namespaces.delete(name)));
    future::join(each.buffer_unordered(CONCURRENCY).try_concat(), clean_up).await.0
}

/// Runs the trials, and deletes what it has made however they end. Returns each ending with its workload's position.
///
/// It fails with [`NotIsolated`] if no copy may be started, and after any signal.
pub async fn run(
    client: &Client,
    candidates: &[Candidate<'_>],
    options: &Options,
    interrupts: &Interrupts,
) -> Result<Vec<(usize, TrialEnding)>> {
    if candidates.is_empty() {
        return Ok(Vec::new());
    }
    let namespaces = Namespaces::new(client);
    let work = async {
        let trials = future::join(try_all(client, &namespaces, candidates, options), leftovers::delete(client));
        let ended = interrupts.until(1, trials).await;
        if interrupts.until(2, namespaces.delete_all()).await.is_err() {
            tracing::warn!("these namespaces may be left, so delete them yourself: {}", namespaces.names().join(" "));
        }
        ended
    };
    let ended = tokio::select! {
        ended = work => ended,
        never = namespaces.keep_renewing() => match never {},
    };
    match ended {
        Ok((endings, ())) if interrupts.count() == 0 => endings,
        _ => bail!("the trial was interrupted"),
    }
}
