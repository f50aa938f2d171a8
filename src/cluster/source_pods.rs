//! Reads the specs that an operator has made from a source's resource: those of its pods and of their templates.

use std::collections::{BTreeMap, BTreeSet, HashMap};
use std::pin::pin;
use std::sync::Arc;

use futures::TryStreamExt;
use k8s_openapi::api::core::v1::Pod as StoredPod;
use kube::Client;
use kube::api::{Api, ApiResource, DynamicObject, ListParams};
use serde_json::Value;

use super::owners::Owners;
use super::{Error, pages, to_json};
use crate::baseline::{Fragment, FragmentId};
use crate::pod::{Owner, Pod, json};
use crate::workload::WorkloadKind;

/// How many of a resource's pods are kept. A change shows first in the newest.
const MAX_PODS: usize = 10;

/// The pods of one resource.
#[derive(Default)]
pub struct SourcePods {
    /// Specs, by the time of their creation and their name.
    newest: BTreeMap<(String, String), Value>,
    owners: BTreeSet<Owner>,
}

impl SourcePods {
    /// The pods of each resource in a namespace, from one list.
    pub async fn list(
        client: &Client,
        namespace: &str,
        fragments_of: impl Fn(&Pod) -> Vec<Arc<Fragment>>,
    ) -> Result<HashMap<FragmentId, Self>, Error> {
        let resource = ApiResource::erase::<StoredPod>(&());
        let api: Api<DynamicObject> = Api::namespaced_with(client.clone(), namespace, &resource);
        let mut by_fragment: HashMap<FragmentId, Self> = HashMap::new();
        let mut pages = pin!(pages(api, ListParams::default(), 100));
        while let Some(page) = pages.try_next().await? {
            for object in page.into_iter().filter_map(|item| item.0.ok()).map(|object| to_json(object, &resource)) {
                let Ok(pod) = Pod::from_manifest(&object) else { continue };
                for fragment in fragments_of(&pod) {
                    by_fragment.entry(fragment.id()).or_default().add(&pod, &object);
                }
            }
        }
        Ok(by_fragment)
    }

    fn add(&mut self, pod: &Pod, object: &Value) {
        let [created, name] =
            ["creationTimestamp", "name"].map(|key| json::string(object, &["metadata", key]).to_owned());
        self.owners.extend(pod.owner().cloned());
        self.newest.insert((created, name), object["spec"].clone());
        if self.newest.len() > MAX_PODS {
            self.newest.pop_first();
        }
    }

    /// The specs of the pods, and of the templates that they come from.
    pub async fn specs(self, owners: &mut Owners, namespace: &str) -> Result<Vec<Value>, Error> {
        let mut specs: Vec<Value> = self.newest.into_values().collect();
        for owner in &self.owners {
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
}
