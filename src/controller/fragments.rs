//! Reports the fields of operators' resources that reach no pod.

use std::collections::{BTreeMap, BTreeSet, HashMap};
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
use crate::pod::{Owner, Pod, json};
use crate::workload::WorkloadKind;

/// How long an operator has to act on an edit, and how often an ignored one is looked at again.
const PATIENCE: Duration = Duration::from_secs(60);
/// How often to look again at a resource whose fields have all arrived.
const RECHECK: Duration = Duration::from_secs(600);
const TICK: Duration = Duration::from_secs(1);
/// How many of a resource's pods are compared. A change shows first in the newest.
const MOST_PODS: usize = 10;

/// A source's name, and a resource's UID.
type Id = (Arc<str>, String);

fn id(fragment: &Fragment) -> Id {
    (fragment.source.clone(), fragment.holder.uid.clone())
}

struct Watched {
    left_to_operator: Value,
    due: Instant,
    held: Vec<Held>,
}

/// One resource's pods.
#[derive(Default)]
struct Offspring {
    /// Specs, by the time of their creation.
    newest: BTreeMap<(String, String), Value>,
    owners: BTreeSet<Owner>,
}

/// The pods of each resource in a namespace, from one list.
async fn census(shared: &Shared, namespace: &str) -> Result<HashMap<Id, Offspring>, Error> {
    let resource = ApiResource::erase::<StoredPod>(&());
    let api: Api<DynamicObject> = Api::namespaced_with(shared.client.clone(), namespace, &resource);
    let mut census: HashMap<Id, Offspring> = HashMap::new();
    let mut pages = pin!(cluster::pages(api, ListParams::default(), 100));
    while let Some(page) = pages.try_next().await? {
        let (baseline, facts) = (shared.memory.baseline(), shared.memory.facts());
        for object in page.into_iter().map(|object| cluster::to_json(object, &resource)) {
            let Ok(pod) = Pod::from_manifest(&object) else { continue };
            for fragment in facts.fragments(&baseline, &pod, namespace, None) {
                let offspring = census.entry(id(&fragment)).or_default();
                let [created, name] =
                    ["creationTimestamp", "name"].map(|key| json::string(&object, &["metadata", key]).to_owned());
                offspring.owners.extend(pod.owner().cloned());
                offspring.newest.insert((created, name), object["spec"].clone());
                if offspring.newest.len() > MOST_PODS {
                    offspring.newest.pop_first();
                }
            }
        }
    }
    Ok(census)
}

/// One round of comparisons.
struct Pass<'a> {
    shared: &'a Shared,
    owners: &'a mut Owners,
    start: Instant,
    /// The last namespace that was listed.
    listed: Option<(String, HashMap<Id, Offspring>)>,
}

impl Pass<'_> {
    /// The specs of a fragment's pods, and of the templates that they come from.
    async fn specs(&mut self, namespace: &str, fragment: &Fragment) -> Result<Vec<Value>, Error> {
        if self.listed.as_ref().is_none_or(|(listed, _)| listed != namespace) {
            self.listed = Some((namespace.to_owned(), census(self.shared, namespace).await?));
        }
        let offspring = self.listed.as_mut().and_then(|(_, census)| census.remove(&id(fragment))).unwrap_or_default();
        let mut specs: Vec<Value> = offspring.newest.into_values().collect();
        for owner in &offspring.owners {
            for workload in self.owners.chain(namespace, owner).await? {
                if let Some(kind) = WorkloadKind::of(&workload)
                    && let Some(object) = self.owners.get(namespace, &workload).await?
                {
                    specs.extend(json::get(&object, kind.root).map(|template| template["spec"].clone()));
                }
            }
        }
        Ok(specs)
    }

    async fn examine(&mut self, namespace: &str, fragment: &Fragment, watched: &mut Watched) -> Result<(), Error> {
        let baseline = self.shared.memory.baseline();
        let Some(source) = baseline.sources.iter().find(|source| source.name == fragment.source) else {
            return Ok(());
        };
        let specs = self.specs(namespace, fragment).await?;
        let paths = if specs.is_empty() {
            Vec::new()
        } else {
            ignored::paths(&watched.left_to_operator, &specs, &source.path.join("."))
        };
        watched.due = self.start + if paths.is_empty() && !specs.is_empty() { RECHECK } else { PATIENCE };
        let notes = events::listed(
            "The operator has not passed on ",
            paths,
            " to the pods or their template, and podmend applies only securityContext and resources, to containers that exist. \
             Remedy: correct or remove the field, or set it in a way that the operator supports.",
        );
        let subject = Subject::new(namespace, fragment.holder.clone());
        watched.held = notes
            .iter()
            .map(|note| self.shared.events.hold(Report::new(&subject, Reason::PodSpecIgnored, note)))
            .collect();
        Ok(())
    }
}

pub(super) async fn run(shared: &Shared) {
    shared.until_loaded().await;
    let (mut owners, mut outage) =
        (Owners::new(shared.client.clone()), Outage::new("comparing sources with their pods"));
    let mut watched: HashMap<Id, (Arc<Fragment>, Watched)> = HashMap::new();
    loop {
        let mut current: Vec<(String, Arc<Fragment>)> = {
            let facts = shared.memory.facts();

            facts
                .catalog
                .all()
                .filter(|(namespace, _)| facts.covered(namespace, &shared.home).is_some())
                .map(|(n, f)| (n.to_owned(), f.clone()))
                .collect()
        };
        current.sort_by(|a, b| a.0.cmp(&b.0));
        let mut pass = Pass { shared, owners: &mut owners, start: Instant::now(), listed: None };
        let mut previous = std::mem::take(&mut watched);
        let mut result = Ok(());
        for (namespace, fragment) in current {
            let key = id(&fragment);
            let mut entry = match previous.remove(&key) {
                Some((known, entry)) if Arc::ptr_eq(&known, &fragment) => entry,
                known => {
                    let left_to_operator = ignored::left_to_operator(&fragment.spec);
                    let unchanged =
                        known.map(|(_, entry)| entry).filter(|entry| entry.left_to_operator == left_to_operator);
                    unchanged.unwrap_or(Watched { left_to_operator, due: pass.start + PATIENCE, held: Vec::new() })
                }
            };
            if result.is_ok() && entry.due <= pass.start && !json::is_empty(&entry.left_to_operator) {
                result = pass.examine(&namespace, &fragment, &mut entry).await;
            }
            watched.insert(key, (fragment, entry));
        }
        drop(pass);
        tokio::time::sleep(outage.pace(&result, TICK)).await;
    }
}
