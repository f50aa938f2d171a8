//! What the server knows about the cluster. Watches write it, and admission only reads it.

use std::collections::BTreeSet;
use std::sync::{Arc, PoisonError, RwLock, RwLockReadGuard, RwLockWriteGuard};

use tokio::sync::{broadcast, watch};

use crate::baseline::Baseline;
use crate::cluster::state::ClusterState;

/// Pods whose plan may have changed.
#[derive(Debug, Clone, PartialEq, Eq)]
pub enum Affected {
    Namespace(String),
    /// Those that have an owner or a source's resource of this name.
    Resource {
        namespace: String,
        name: String,
    },
    All,
}

/// The baseline in force, and the cluster's state.
#[derive(Debug)]
pub struct Cache {
    baseline: watch::Sender<Arc<Baseline>>,
    state: RwLock<ClusterState>,
    changes: broadcast::Sender<Affected>,
    /// The namespaces in which the webhook has seen derived limits, and that are yet to be stored.
    derived_limits: watch::Sender<BTreeSet<String>>,
}

impl Cache {
    pub fn new(baseline: Baseline) -> Self {
        Self {
            baseline: watch::Sender::new(Arc::new(baseline)),
            state: RwLock::default(),
            changes: broadcast::Sender::new(1024),
            derived_limits: watch::Sender::default(),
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

    pub fn state(&self) -> RwLockReadGuard<'_, ClusterState> {
        self.state.read().unwrap_or_else(PoisonError::into_inner)
    }

    pub fn state_mut(&self) -> RwLockWriteGuard<'_, ClusterState> {
        self.state.write().unwrap_or_else(PoisonError::into_inner)
    }

    /// From now on no pod in the namespace gets a blanket request.
    pub fn note_derived_limits(&self, namespace: String) {
        self.state_mut().observed.derived_limits.insert(namespace.clone());
        self.derived_limits.send_modify(|unsaved| unsaved.extend([namespace]));
    }

    /// Waits for namespaces that have been noted since the last call.
    pub async fn take_derived_limits(&self) -> BTreeSet<String> {
        let _ = self.derived_limits.subscribe().wait_for(|unsaved| !unsaved.is_empty()).await;
        self.derived_limits.send_replace(BTreeSet::new())
    }

    /// Tells the controller to look at pods again. A replica that does not lead has no listener.
    pub fn announce(&self, affected: Affected) {
        let _ = self.changes.send(affected);
    }

    pub fn changes(&self) -> broadcast::Receiver<Affected> {
        self.changes.subscribe()
    }
}
