//! The controller: what every replica keeps in memory, and what the leader says about live pods.

mod fragments;
pub mod namespace_objects;
pub mod namespaces;
pub mod observed;
mod pod_counts;
mod pods;
mod prerequisites;
pub mod reload;
mod resize;
pub mod sources;
mod standby;
mod trials;

use std::sync::{Arc, Mutex, MutexGuard, PoisonError};

use kube::Client;
use tokio::sync::watch;

use super::cache::Cache;
use super::events::Events;
use super::metrics::Metrics;
use crate::cluster::lease::Election;
use pod_counts::PodCounts;

/// Which parts of the cache have been filled once.
#[derive(Debug, Clone, Copy, Default)]
pub struct Loaded {
    pub namespaces: bool,
    pub sources: bool,
    /// This and the next three are also set if they cannot be read, since podmend works without them.
    limit_ranges: bool,
    quotas: bool,
    autoscalers: bool,
    observed: bool,
    /// A source that a reload brought is being read for the first time.
    settling: bool,
}

impl Loaded {
    /// The first part that is still to be read.
    pub fn missing(&self) -> Option<&'static str> {
        let parts = [
            (self.namespaces, "the namespaces have not been read yet"),
            (self.limit_ranges, "the LimitRanges have not been read yet"),
            (self.quotas, "the ResourceQuotas have not been read yet"),
            (self.autoscalers, "the HorizontalPodAutoscalers have not been read yet"),
            (self.observed, "the ConfigMap podmend-observed has not been read yet"),
            (self.sources, "the sources have not been read yet"),
        ];
        parts.into_iter().find(|(is_loaded, _)| !is_loaded).map(|(_, message)| message)
    }
}

/// What the controller's tasks share.
#[derive(Clone)]
pub struct Shared {
    pub client: Client,
    /// The namespace that podmend is installed in.
    pub own_namespace: String,
    pub enforced_by_default: bool,
    /// The Service for which a standby policy is kept.
    pub standby: Option<String>,
    /// Filled on the leader only.
    pub pod_counts: Arc<Mutex<PodCounts>>,
    pub cache: Arc<Cache>,
    pub events: Arc<Events>,
    pub metrics: Arc<Metrics>,
    pub loaded: watch::Sender<Loaded>,
}

impl Shared {
    fn pod_counts(&self) -> MutexGuard<'_, PodCounts> {
        self.pod_counts.lock().unwrap_or_else(PoisonError::into_inner)
    }

    /// Waits until a plan made from the cache is the right one.
    async fn until_loaded(&self) {
        let _ = self.loaded.subscribe().wait_for(|loaded| loaded.missing().is_none() && !loaded.settling).await;
    }
}

/// Reports on live pods whenever this replica holds the Lease.
pub async fn lead_when_elected(shared: Shared, mut election: Election) {
    loop {
        election.win().await;
        tracing::info!("leading");
        shared.metrics.leader.set(1);
        // When these tasks are dropped their Events are no longer renewed here. The next leader renews them.
        tokio::select! {
            () = election.keep() => {}
            () = pods::run(&shared) => {}
            () = fragments::run(&shared) => {}
            () = prerequisites::run(&shared) => {}
            () = standby::run(&shared) => {}
            () = observed::find_exemptions(&shared) => {}
            () = trials::run(&shared) => {}
            () = namespaces::report_namespaces(&shared) => {}
        }
        tracing::warn!("this replica lost the leader Lease, and stops reporting on running pods");
        shared.metrics.leader.set(0);
        shared.metrics.standby_state.clear();
        *shared.pod_counts() = PodCounts::default();
        shared.metrics.pods.clear();
        shared.metrics.pods_not_starting.clear();
        shared.metrics.missing_prerequisites.set(0);
    }
}
