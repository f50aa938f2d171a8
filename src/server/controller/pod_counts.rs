//! Where the cluster's pods are, so that the leader lists pods again only where a change can matter.

use std::collections::HashMap;
use std::hash::{BuildHasher, RandomState};

/// The pods of every namespace, opted in or not. Names and UIDs are kept as hashes, which are small.
#[derive(Debug, Default)]
pub struct PodCounts {
    /// By namespace and UID, the names that the pod's resource of a source could have.
    pods: HashMap<String, HashMap<u64, Box<[u64]>>>,
    hasher: RandomState,
}

impl PodCounts {
    pub fn insert<'n>(&mut self, namespace: &str, uid: &str, resource_names: impl Iterator<Item = &'n str>) {
        let names = resource_names.map(|name| self.hasher.hash_one(name)).collect();
        self.pods.entry(namespace.to_owned()).or_default().insert(self.hasher.hash_one(uid), names);
    }

    pub fn remove(&mut self, namespace: &str, uid: &str) {
        if let Some(pods) = self.pods.get_mut(namespace) {
            pods.remove(&self.hasher.hash_one(uid));
            if pods.is_empty() {
                self.pods.remove(namespace);
            }
        }
    }

    pub fn count_in(&self, namespace: &str) -> usize {
        self.pods.get(namespace).map_or(0, HashMap::len)
    }

    pub fn count(&self) -> usize {
        self.pods.values().map(HashMap::len).sum()
    }

    /// Whether any pod could belong to a source's resource of this name.
    pub fn has_pods_of(&self, namespace: &str, resource: &str) -> bool {
        let name = self.hasher.hash_one(resource);
        self.pods.get(namespace).is_some_and(|pods| pods.values().any(|names| names.contains(&name)))
    }
}
