//! `check --trial`: starts isolated copies of pods, to find a cure and to prove it.

mod attempt;
mod inputs;
mod namespace;

use std::collections::BTreeMap;
use std::time::Duration;

use anyhow::{Result, anyhow};
use futures::{StreamExt, future, stream};
use kube::Client;

use crate::audit::trial::isolation::References;
use crate::audit::trial::progress::Failure;
use crate::audit::trial::{Candidate, Ending, Search};
use crate::cluster::interrupts::Interrupts;
use attempt::Launcher;

/// How many workloads are tried at once.
const CONCURRENCY: usize = 4;
/// The most copies that are started for one workload, besides the control.
const MAX_ATTEMPTS: usize = 10;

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
}

/// Starts a copy with these cures. The outer error says why that shows nothing.
async fn try_cures(
    launcher: &Launcher,
    candidate: &Candidate<'_>,
    search: &mut Search,
    limit: Duration,
) -> Result<Option<(Failure, bool)>, String> {
    let (object, pod) = candidate.mended(search)?;
    let failure = launcher.run(candidate, &object, "copy", limit).await?.err();
    Ok(failure.map(|failure| {
        let has_next = search.adapt(&failure, &pod);
        (failure, has_next)
    }))
}

async fn search(launcher: &Launcher, candidate: &Candidate<'_>, options: &Options) -> Result<Ending, String> {
    let (mut search, mut tried) = (candidate.search.clone(), candidate.search.clone());
    let control = async {
        launcher.run(candidate, candidate.object, "control", options.trial_timeout).await?.map_err(|failure| {
            let hint = launcher
                .has_placeholders_for(candidate)
                .then_some("; its Secrets held placeholder values, so try --copy-secrets to use the real ones");
            format!(
                "an isolated copy does not run even without podmend's changes: {}{}",
                failure.line(),
                hint.unwrap_or_default()
            )
        })
    };
    let (start_time, mut result) =
        future::try_join(control, try_cures(launcher, candidate, &mut search, options.trial_timeout)).await?;
    // The images are pulled by now, and the control has shown how long a start takes.
    let limit = options.trial_timeout.min(start_time * 3 + Duration::from_secs(30));
    let mut attempts = 1..MAX_ATTEMPTS;
    while let Some((failure, has_next)) = result {
        if let Some(reason) = candidate.artefact_in(&failure) {
            return Err(reason);
        }
        let next = search.clone();
        if !has_next || attempts.next().is_none() {
            return Ok(Ending::Failed(tried, failure));
        }
        // The failure stands if the next cure cannot be tried.
        let Ok(next_result) = try_cures(launcher, candidate, &mut search, limit).await else {
            return Ok(Ending::Failed(tried, failure));
        };
        (tried, result) = (next, next_result);
    }
    while let Some(smaller) = attempts.next().and_then(|_| search.without_next_addition()) {
        if let Ok(None) = try_cures(launcher, candidate, &mut smaller.clone(), limit).await {
            search = smaller;
        }
    }
    Ok(Ending::Proved(search))
}

/// Copies what the pods need into the trial's namespaces, and tries every workload.
async fn try_all(
    client: &Client,
    candidates: &[Candidate<'_>],
    namespaces: &BTreeMap<&str, String>,
    options: &Options,
) -> Result<Vec<(usize, Ending)>> {
    let mut launchers = BTreeMap::new();
    for (&source, target) in namespaces {
        let mut references = References::default();
        candidates
            .iter()
            .filter(|candidate| candidate.namespace() == source)
            .for_each(|candidate| references.add(candidate.object));
        namespace::seal(client, target).await?;
        let copied = inputs::copy(client, source, target, references, options.copy_secrets).await?;
        launchers.insert(source, Launcher::new(client, target, copied, !options.copy_secrets));
    }
    let try_one = async |candidate: &Candidate<'_>| {
        let ending = search(&launchers[candidate.namespace()], candidate, options).await;
        (candidate.index, ending.unwrap_or_else(Ending::Inconclusive))
    };
    tracing::info!("trials: 0 of {} have ended", candidates.len());
    let endings = stream::iter(candidates).map(try_one).buffer_unordered(CONCURRENCY).enumerate();
    let endings =
        endings.inspect(|(index, _)| tracing::info!("trials: {} of {} have ended", index + 1, candidates.len()));
    Ok(endings.map(|(_, ending)| ending).collect().await)
}

/// Runs the trials, and deletes what it has made however they end. Returns each ending with its row's position.
pub async fn run(client: &Client, candidates: &[Candidate<'_>], options: &Options) -> Result<Vec<(usize, Ending)>> {
    // From here on a signal waits until it is asked for, so none can come between making a namespace and noting it.
    let mut interrupts = Interrupts::new()?;
    let mut namespaces = BTreeMap::new();
    let endings = async {
        for source in candidates.iter().map(Candidate::namespace) {
            if !namespaces.contains_key(source) {
                namespaces.insert(source, namespace::create(client).await?);
            }
        }
        let own: Vec<&str> = namespaces.values().map(String::as_str).collect();
        let work =
            future::join(try_all(client, candidates, &namespaces, options), namespace::delete_leftovers(client, &own));
        tokio::select! {
            (endings, ()) = work => endings,
            never = namespace::keep_renewing(client, &own) => match never {},
            () = interrupts.next() => Err(anyhow!("the trial was interrupted")),
        }
    }
    .await;
    namespace::delete(client, namespaces.values().map(String::as_str), &mut interrupts).await;
    endings
}
