//! Reports the edits of operators' resources that reach no pod.

use std::collections::HashMap;
use std::sync::Arc;
use std::time::Duration;

use serde_json::Value;
use tokio::time::Instant;

use super::Shared;
use crate::baseline::{Fragment, FragmentId};
use crate::cluster::owners::Owners;
use crate::cluster::source_pods::SourcePods;
use crate::cluster::{Backoff, Error};
use crate::operators::ignored;
use crate::pod::{Pod, json};
use crate::server::events::{self, Held, Reason, Report, Subject};

/// How long an operator has to act on an edit, and how often an ignored one is looked at again.
const GRACE_PERIOD: Duration = Duration::from_secs(60);
/// How often to look again at a resource whose fields have all arrived.
const RECHECK: Duration = Duration::from_secs(600);
const TICK: Duration = Duration::from_secs(1);
/// How many earlier versions of a fragment are kept, to find what has been removed from it.
const MAX_VERSIONS: usize = 8;

/// One resource's fragment, and what has been reported about it.
struct Watched {
    fragment: Arc<Fragment>,
    left_to_operator: Value,
    /// Versions that this leader has seen, oldest first, for as long as the pods may have something of them.
    earlier: Vec<Value>,
    due: Instant,
    held: Vec<Held>,
}

impl Watched {
    fn new(fragment: Arc<Fragment>, now: Instant) -> Self {
        let left_to_operator = ignored::left_to_operator(&fragment.spec);
        Self { fragment, left_to_operator, earlier: Vec::new(), due: now + GRACE_PERIOD, held: Vec::new() }
    }

    /// The same resource after an edit, which the operator is given time to act on.
    fn edited(mut self, fragment: Arc<Fragment>, now: Instant) -> Self {
        // The first version stays, since the operator most likely made its pods from that one.
        if self.earlier.len() == MAX_VERSIONS {
            self.earlier.remove(1);
        }
        self.earlier.push(self.fragment.spec.clone());
        let next = Self::new(fragment, now);
        let held = if next.left_to_operator == self.left_to_operator { self.held } else { Vec::new() };
        Self { earlier: self.earlier, held, ..next }
    }

    fn is_due(&self, now: Instant) -> bool {
        self.due <= now && !(json::is_empty(&self.left_to_operator) && self.earlier.is_empty())
    }

    /// The notes for what the operator has ignored, going by the specs that it has made.
    fn notes(&mut self, specs: &[Value]) -> Vec<String> {
        let Fragment { path, spec, .. } = &*self.fragment;
        let removed = ignored::removed_paths(&self.earlier, spec, specs, path);
        if removed.is_empty() {
            self.earlier.clear();
        }
        let mut notes = events::listed(
            "The operator has not applied ",
            ignored::paths(&self.left_to_operator, specs, path),
            " to the pods or their template. podmend can apply only securityContext and resources in its place, \
             and only to containers that exist. Remedy: correct or remove the field, or set it in a way that the \
             operator supports.",
        );
        notes.extend(events::listed(
            "The pods and their template still have ",
            removed,
            ", which was removed from this resource. podmend does not remove fields that an operator sets. \
             Remedy: unless that is the operator's own default, remove it from the workload's template too.",
        ));
        notes
    }
}

/// One round of comparisons.
struct Pass<'a> {
    shared: &'a Shared,
    owners: &'a mut Owners,
    start: Instant,
    /// The last namespace that was listed.
    listed: Option<(String, HashMap<FragmentId, SourcePods>)>,
}

impl Pass<'_> {
    /// The specs of a fragment's pods, and of the templates that they come from.
    async fn specs(&mut self, namespace: &str, fragment: &Fragment) -> Result<Vec<Value>, Error> {
        if !self.shared.pod_counts().has_pods_of(namespace, &fragment.holder.name) {
            return Ok(Vec::new());
        }
        if self.listed.as_ref().is_none_or(|(listed, _)| listed != namespace) {
            let cache = &self.shared.cache;
            let baseline = self.shared.cache.baseline();
            let fragments_of = |pod: &Pod| cache.state().fragments(&baseline.sources, pod, namespace, None);
            self.listed =
                Some((namespace.to_owned(), SourcePods::list(&self.shared.client, namespace, fragments_of).await?));
        }
        let pods = self.listed.as_mut().and_then(|(_, pods)| pods.remove(&fragment.id())).unwrap_or_default();
        pods.specs(self.owners, namespace).await
    }

    async fn examine(&mut self, namespace: &str, watched: &mut Watched) -> Result<(), Error> {
        let specs = self.specs(namespace, &watched.fragment).await?;
        let notes = if specs.is_empty() { Vec::new() } else { watched.notes(&specs) };
        watched.due = self.start + if notes.is_empty() && !specs.is_empty() { RECHECK } else { GRACE_PERIOD };
        let subject = Subject::new(namespace, watched.fragment.holder.clone());
        let hold = |note: &String| self.shared.events.hold(Report::new(&subject, Reason::PodSpecIgnored, note));
        watched.held = notes.iter().map(hold).collect();
        Ok(())
    }
}

pub(super) async fn run(shared: &Shared) {
    shared.until_loaded().await;
    let mut owners = Owners::new(shared.client.clone());
    let mut backoff = Backoff::new("comparing operators' resources with their pods");
    let mut watched: HashMap<FragmentId, Watched> = HashMap::new();
    loop {
        let mut current: Vec<(String, Arc<Fragment>)> = {
            let state = shared.cache.state();

            state
                .catalog
                .all()
                .filter(|(namespace, _)| state.covered(namespace, &shared.own_namespace).is_some())
                .map(|(n, f)| (n.to_owned(), f.clone()))
                .collect()
        };
        current.sort_by(|a, b| a.0.cmp(&b.0));
        let mut pass = Pass { shared, owners: &mut owners, start: Instant::now(), listed: None };
        let mut previous = std::mem::take(&mut watched);
        let mut result = Ok(());
        for (namespace, fragment) in current {
            let id = fragment.id();
            let mut entry = match previous.remove(&id) {
                Some(entry) if Arc::ptr_eq(&entry.fragment, &fragment) => entry,
                Some(entry) => entry.edited(fragment, pass.start),
                None => Watched::new(fragment, pass.start),
            };
            if result.is_ok() && entry.is_due(pass.start) {
                result = pass.examine(&namespace, &mut entry).await;
            }
            watched.insert(id, entry);
        }
        drop(pass);
        tokio::time::sleep(backoff.pace(&result, TICK)).await;
    }
}
