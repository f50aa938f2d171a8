//! Reports the fields of operators' resources that reach no pod.

use std::collections::{BTreeSet, HashMap};
use std::pin::pin;
use std::sync::Arc;
use std::time::Duration;

use futures::TryStreamExt;
use k8s_openapi::api::core::v1::Pod as StoredPod;
use kube::api::{Api, ApiResource, DynamicObject, ListParams};
use serde_json::Value;
use tokio::time::Instant;

use super::Shared;
use crate::assess::ignored;
use crate::baseline::Fragment;
use crate::cluster::owners::Owners;
use crate::cluster::{self, Error, Outage};
use crate::events::{self, Held, Reason, Report, Subject};
use crate::namespace::{Policy, is_off_limits};
use crate::pod::{Pod, json};
use crate::workload::WorkloadKind;

/// How long an operator has to act on an edit, and how often an ignored one is looked at again.
const PATIENCE: Duration = Duration::from_secs(60);
/// How often to look again at a resource whose fields have all arrived.
const RECHECK: Duration = Duration::from_secs(600);
const TICK: Duration = Duration::from_secs(1);
/// Pods of one resource are alike, so this many tell all there is.
const MOST_PODS: usize = 200;

struct Watched {
    left_to_operator: Value,
    due: Instant,
    held: Vec<Held>,
}

/// The specs of a fragment's pods, and of the templates that they come from.
async fn specs(
    shared: &Shared,
    owners: &mut Owners,
    namespace: &str,
    fragment: &Arc<Fragment>,
) -> Result<Vec<Value>, Error> {
    let resource = ApiResource::erase::<StoredPod>(&());
    let api: Api<DynamicObject> = Api::namespaced_with(shared.client.clone(), namespace, &resource);
    let (mut specs, mut direct) = (Vec::new(), BTreeSet::new());
    let mut pages = pin!(cluster::pages(api, ListParams::default(), 100));
    while let Some(page) = pages.try_next().await? {
        let (baseline, facts) = (shared.memory.baseline(), shared.memory.facts());
        for mut object in page.into_iter().map(|object| cluster::to_json(object, &resource)) {
            let Ok(pod) = Pod::from_manifest(&object) else { continue };
            let is_its = |other: &Arc<Fragment>| other.source == fragment.source && other.holder == fragment.holder;
            if specs.len() < MOST_PODS && facts.fragments(&baseline, &pod, namespace, None).iter().any(is_its) {
                direct.extend(pod.owner().cloned());
                specs.push(object["spec"].take());
            }
        }
    }
    for owner in &direct {
        for workload in owners.chain(namespace, owner).await? {
            if let Some(kind) = WorkloadKind::of(&workload)
                && let Some(object) = owners.get(namespace, &workload).await?
            {
                specs.extend(json::get(&object, kind.root).map(|template| template["spec"].clone()));
            }
        }
    }
    Ok(specs)
}

async fn examine(
    shared: &Shared,
    owners: &mut Owners,
    namespace: &str,
    fragment: &Arc<Fragment>,
    watched: &mut Watched,
) -> Result<(), Error> {
    let baseline = shared.memory.baseline();
    let Some(source) = baseline.sources.iter().find(|source| source.name == fragment.source) else {
        return Ok(());
    };
    let specs = specs(shared, owners, namespace, fragment).await?;
    let paths = if specs.is_empty() {
        Vec::new()
    } else {
        ignored::paths(&watched.left_to_operator, &specs, &source.path.join("."))
    };
    watched.due = Instant::now() + if paths.is_empty() && !specs.is_empty() { RECHECK } else { PATIENCE };
    let notes = events::listed(
        "The operator has not passed on ",
        paths,
        " to the pods or their template, and podmend applies only securityContext and resources, to containers that exist. \
         Remedy: correct or remove the field, or set it in a way that the operator supports.",
    );
    let subject = Subject::new(namespace, fragment.holder.clone());
    watched.held =
        notes.iter().map(|note| shared.events.hold(Report::new(&subject, Reason::PodSpecIgnored, note))).collect();
    Ok(())
}

pub(super) async fn run(shared: &Shared) {
    shared.until_loaded().await;
    let (mut owners, mut outage) =
        (Owners::new(shared.client.clone()), Outage::new("comparing sources with their pods"));
    let mut watched: HashMap<(Arc<str>, String), (Arc<Fragment>, Watched)> = HashMap::new();
    loop {
        let current: Vec<(String, Arc<Fragment>)> = {
            let facts = shared.memory.facts();
            let is_covered = |namespace| {
                !is_off_limits(namespace, &shared.home)
                    && facts.namespaces.get(namespace).is_some_and(Policy::is_opted_in)
            };
            facts
                .catalog
                .all()
                .filter(|(namespace, _)| is_covered(namespace))
                .map(|(n, f)| (n.to_owned(), f.clone()))
                .collect()
        };
        let mut previous = std::mem::take(&mut watched);
        let mut result = Ok(());
        for (namespace, fragment) in current {
            let key = (fragment.source.clone(), fragment.holder.uid.clone());
            let mut entry = match previous.remove(&key) {
                Some((known, entry)) if Arc::ptr_eq(&known, &fragment) => entry,
                known => {
                    let left_to_operator = ignored::left_to_operator(&fragment.spec);
                    let unchanged =
                        known.map(|(_, entry)| entry).filter(|entry| entry.left_to_operator == left_to_operator);
                    unchanged.unwrap_or(Watched { left_to_operator, due: Instant::now() + PATIENCE, held: Vec::new() })
                }
            };
            if result.is_ok() && entry.due <= Instant::now() && !json::is_empty(&entry.left_to_operator) {
                result = examine(shared, &mut owners, &namespace, &fragment, &mut entry).await;
            }
            watched.insert(key, (fragment, entry));
        }
        tokio::time::sleep(outage.pace(&result, TICK)).await;
    }
}
