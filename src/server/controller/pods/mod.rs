//! Watches pods, and looks at them again when the baseline, a label or a source changes.

mod loops;
mod notes;
mod summary;
mod tracker;

use std::collections::BTreeSet;
use std::pin::pin;
use std::time::Duration;

use futures::{StreamExt, TryStreamExt};
use kube::api::{Api, ListParams};
use kube::runtime::watcher::{Config, Event};
use tokio::time::{Instant, sleep_until};
use tracing::Instrument;

use super::Shared;
use super::pod_counts::PodCounts;
use crate::cluster::{self, Backoff, Error, Item, watch};
use crate::live::LivePod;
use crate::server::cache::Affected;
use tracker::Tracker;

/// Small, since a page of pods is the largest thing that the controller ever holds.
const PAGE: u32 = 100;
/// Changes that come this close together cause only one new list.
const GATHER: Duration = Duration::from_millis(100);

/// Lists pods again, since the summaries do not hold enough to make a new plan.
async fn list_again(tracker: &mut Tracker<'_>, api: Api<LivePod>) -> Result<(), Error> {
    let mut pages = pin!(cluster::pages(api, ListParams::default(), PAGE));
    while let Some(page) = pages.try_next().await? {
        for pod in page {
            tracker.observe(pod, false).await;
        }
    }
    Ok(())
}

/// Looks again at the pods of one pending namespace, or of all of them if one list of the cluster is less work.
async fn revisit(shared: &Shared, tracker: &mut Tracker<'_>, pending: &mut BTreeSet<String>) -> Result<(), Error> {
    let left: BTreeSet<String> = pending.extract_if(.., |namespace| tracker.policy(namespace).is_none()).collect();
    if !left.is_empty() {
        tracker.retain(|summary| !left.contains(&*summary.namespace));
    }
    let pages = |pods: usize| pods.div_ceil(PAGE as usize);
    let (one_by_one, at_once) = {
        let pod_counts = shared.pod_counts();
        pending.retain(|namespace| pod_counts.count_in(namespace) > 0);
        (
            pending.iter().map(|namespace| pages(pod_counts.count_in(namespace))).sum::<usize>(),
            pages(pod_counts.count()),
        )
    };
    if at_once < one_by_one {
        list_again(tracker, Api::all(shared.client.clone())).await?;
        pending.clear();
    } else if let Some(namespace) = pending.first() {
        list_again(tracker, Api::namespaced(shared.client.clone(), namespace)).await?;
        pending.pop_first();
    }
    Ok(())
}

pub(super) async fn run(shared: &Shared) {
    track(shared).instrument(watch::span("pods")).await;
}

async fn track(shared: &Shared) {
    shared.until_loaded().await;
    let mut changes = shared.cache.changes();
    let mut events = pin!(watch::events(
        Api::<Item<LivePod>>::all(shared.client.clone()),
        Config::default().page_size(PAGE),
        "pods"
    ));
    let mut tracker = Tracker::new(shared);
    let mut backoff = Backoff::new("listing pods");
    let mut pending = BTreeSet::new();
    let mut due = Instant::now();
    loop {
        let resume = tracker.resizer.postponed.as_ref().map(|(at, _)| *at);
        let recheck = tracker.rechecks.values().min().copied();
        tokio::select! {
            () = sleep_until(recheck.unwrap_or(due)), if recheck.is_some() => {
                pending.extend(tracker.rechecks.extract_if(|_, at| Some(*at) <= recheck).map(|(namespace, _)| namespace));
            }
            () = sleep_until(resume.unwrap_or(due)), if resume.is_some() => {
                pending.extend(tracker.resizer.postponed.take().into_iter().flat_map(|(_, namespaces)| namespaces));
            }
            event = events.next() => match event {
                Some(Event::Init) => {
                    tracker.listing += 1;
                    *shared.pod_counts() = PodCounts::default();
                }
                Some(Event::InitApply(pod)) => tracker.observe(pod, false).await,
                Some(Event::InitDone) => {
                    let listing = tracker.listing;
                    tracker.retain(|summary| summary.listing == listing);
                }
                Some(Event::Apply(pod)) => tracker.observe(pod, true).await,
                Some(Event::Delete(pod)) => tracker.forget(pod).await,
                None => return,
            },
            change = changes.recv() => {
                if pending.is_empty() {
                    due = Instant::now() + GATHER;
                }
                match change {
                    Ok(Affected::Namespace(namespace)) => pending.extend([namespace]),
                    Ok(Affected::Resource { namespace, name }) => {
                        pending.extend(shared.pod_counts().has_pods_of(&namespace, &name).then_some(namespace));
                    }
                    Ok(Affected::All) | Err(_) => pending.extend(tracker.namespaces()),
                }
            }
            () = sleep_until(due), if !pending.is_empty() => {
                shared.until_loaded().await;
                let result = revisit(shared, &mut tracker, &mut pending).await;
                due = Instant::now() + backoff.pace(&result, Duration::ZERO);
            }
        }
    }
}
