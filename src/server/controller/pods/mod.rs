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

use super::Shared;
use crate::assess::LivePod;
use crate::cluster::{self, Error, Outage};
use crate::server::cache::Affected;
use tracker::Ledger;

/// Small, since a page of pods is the largest thing that the controller ever holds.
const PAGE: u32 = 100;
/// Changes that come this close together share one look.
const GATHER: Duration = Duration::from_millis(100);

/// Lists a namespace's pods again. The digests are too small to plan from.
async fn revisit(shared: &Shared, ledger: &mut Ledger<'_>, namespace: &str) -> Result<(), Error> {
    if ledger.policy(namespace).is_none() {
        ledger.retain(|digest| *digest.namespace != *namespace);
        return Ok(());
    }
    let api: Api<LivePod> = Api::namespaced(shared.client.clone(), namespace);
    let mut pages = pin!(cluster::pages(api, ListParams::default(), PAGE));
    while let Some(page) = pages.try_next().await? {
        for pod in page {
            ledger.observe(pod, false).await;
        }
    }
    Ok(())
}

pub(super) async fn run(shared: &Shared) {
    shared.until_loaded().await;
    let mut changes = shared.memory.changes();
    let mut events =
        pin!(cluster::watch(Api::<LivePod>::all(shared.client.clone()), Config::default().page_size(PAGE), "pods"));
    let (mut ledger, mut outage) = (Ledger::new(shared), Outage::new("listing pods"));
    let (mut pending, mut due) = (BTreeSet::new(), Instant::now());
    loop {
        let resume = ledger.resizer.postponed.as_ref().map(|(at, _)| *at);
        let recheck = ledger.rechecks.values().min().copied();
        tokio::select! {
            () = sleep_until(recheck.unwrap_or(due)), if recheck.is_some() => {
                pending.extend(ledger.rechecks.extract_if(|_, at| Some(*at) <= recheck).map(|(namespace, _)| namespace));
            }
            () = sleep_until(resume.unwrap_or(due)), if resume.is_some() => {
                pending.extend(ledger.resizer.postponed.take().into_iter().flat_map(|(_, namespaces)| namespaces));
            }
            event = events.next() => match event {
                Some(Event::Init) => ledger.listing += 1,
                Some(Event::InitApply(pod)) => ledger.observe(pod, false).await,
                Some(Event::InitDone) => {
                    let listing = ledger.listing;
                    ledger.retain(|digest| digest.listing == listing);
                }
                Some(Event::Apply(pod)) => ledger.observe(pod, true).await,
                Some(Event::Delete(pod)) => ledger.depart(&pod).await,
                None => return,
            },
            change = changes.recv() => {
                if pending.is_empty() {
                    due = Instant::now() + GATHER;
                }
                match change {
                    Ok(Affected::Namespace(namespace)) => pending.extend([namespace]),
                    Ok(Affected::All) | Err(_) => pending.extend(ledger.namespaces()),
                }
            }
            () = sleep_until(due), if !pending.is_empty() => {
                shared.until_loaded().await;
                let Some(namespace) = pending.pop_first() else { continue };
                let result = revisit(shared, &mut ledger, &namespace).await;
                due = Instant::now() + outage.pace(&result, Duration::ZERO);
                pending.extend(result.err().map(|_| namespace));
            }
        }
    }
}
