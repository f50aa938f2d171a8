//! What the server knows about the cluster. Watches write it, and admission only reads it.

use std::collections::HashMap;
use std::sync::{Arc, PoisonError, RwLock, RwLockReadGuard, RwLockWriteGuard};

use tokio::sync::{broadcast, watch};

use crate::baseline::{Baseline, Catalog, Fragment};
use crate::namespace::{Policy, is_off_limits};
use crate::pod::{Owner, Pod};
use crate::standards::Version;

/// The longest chain of owners that is followed. Owner references can form a cycle.
pub const MAX_OWNERS: usize = 8;

/// What is known besides the baseline.
#[derive(Debug)]
pub struct Facts {
    pub server: Version,
    /// The namespaces that have a mode.
    pub namespaces: HashMap<String, Policy>,
    /// The owner of each workload that has one, by the workload's UID. Kept only for sources.
    pub owners: HashMap<String, Owner>,
    pub catalog: Catalog,
}

impl Default for Facts {
    fn default() -> Self {
        Self {
            server: Version::LATEST,
            namespaces: HashMap::new(),
            owners: HashMap::new(),
            catalog: Catalog::default(),
        }
    }
}

impl Facts {
    /// The version of the standards that holds in a namespace.
    pub fn version(&self, namespace: &str) -> Version {
        self.namespaces.get(namespace).map_or(self.server, |policy| policy.version_on(self.server))
    }

    /// The policy of a namespace that the controller looks into. `home` is podmend's own.
    pub fn covered(&self, namespace: &str, home: &str) -> Option<&Policy> {
        self.namespaces.get(namespace).filter(|policy| policy.is_opted_in() && !is_off_limits(namespace, home))
    }

    /// The fragments for a pod. For a template, `above` is its workload's owner.
    pub fn fragments(
        &self,
        baseline: &Baseline,
        pod: &Pod,
        namespace: &str,
        above: Option<&Owner>,
    ) -> Vec<Arc<Fragment>> {
        if baseline.sources.is_empty() {
            return Vec::new();
        }
        let first = above.or_else(|| self.owners.get(&pod.owner()?.uid));
        let chain = std::iter::successors(first, |owner| self.owners.get(&owner.uid)).take(MAX_OWNERS);
        let chain: Vec<Owner> = pod.owner().into_iter().chain(chain).cloned().collect();
        self.catalog.for_pod(&baseline.sources, pod, namespace, first.map(|_| chain.as_slice()))
    }
}

/// Pods whose plan may have changed.
#[derive(Debug, Clone, PartialEq, Eq)]
pub enum Affected {
    Namespace(String),
    All,
}

/// The baseline and the facts.
#[derive(Debug)]
pub struct Memory {
    baseline: watch::Sender<Arc<Baseline>>,
    facts: RwLock<Facts>,
    changes: broadcast::Sender<Affected>,
}

impl Memory {
    pub fn new(baseline: Baseline) -> Self {
        Self {
            baseline: watch::Sender::new(Arc::new(baseline)),
            facts: RwLock::default(),
            changes: broadcast::Sender::new(1024),
        }
    }

    pub fn baseline(&self) -> Arc<Baseline> {
        self.baseline.borrow().clone()
    }

    /// The baseline, now and after each change.
    pub fn baselines(&self) -> watch::Receiver<Arc<Baseline>> {
        self.baseline.subscribe()
    }

    pub fn set_baseline(&self, baseline: Baseline) {
        self.baseline.send_replace(Arc::new(baseline));
        self.announce(Affected::All);
    }

    pub fn facts(&self) -> RwLockReadGuard<'_, Facts> {
        self.facts.read().unwrap_or_else(PoisonError::into_inner)
    }

    pub fn facts_mut(&self) -> RwLockWriteGuard<'_, Facts> {
        self.facts.write().unwrap_or_else(PoisonError::into_inner)
    }

    /// Tells the controller to look at pods again. A replica that does not lead has no listener.
    pub fn announce(&self, affected: Affected) {
        let _ = self.changes.send(affected);
    }

    pub fn changes(&self) -> broadcast::Receiver<Affected> {
        self.changes.subscribe()
    }
}
