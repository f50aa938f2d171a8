//! What a namespace means for its pods: its labels and holds, and the objects that react to a pod's requests.

mod autoscaler;
pub mod hold;
pub mod labels;
mod limit_range;
pub mod observed;
mod quota;

use std::collections::{BTreeMap, HashMap};
use std::sync::Arc;

pub use autoscaler::{Autoscaler, Selector, Target};
pub use limit_range::LimitRanges;
pub use quota::Quota;

/// The objects of one kind, by namespace and name.
#[derive(Debug)]
pub struct ByNamespace<T>(HashMap<String, BTreeMap<String, Arc<T>>>);

impl<T> Default for ByNamespace<T> {
    fn default() -> Self {
        Self(HashMap::new())
    }
}

impl<T: PartialEq> ByNamespace<T> {
    /// Stores an object, or with `None` removes it. Says whether that has changed anything.
    pub fn set(&mut self, namespace: &str, name: &str, object: Option<T>) -> bool {
        let objects = self.0.entry(namespace.to_owned()).or_default();
        let object = object.map(Arc::new);
        let before = match object.clone() {
            Some(object) => objects.insert(name.to_owned(), object),
            None => objects.remove(name),
        };
        if objects.is_empty() {
            self.0.remove(namespace);
        }
        before != object
    }

    pub fn get(&self, namespace: &str, name: &str) -> Option<&Arc<T>> {
        self.0.get(namespace)?.get(name)
    }

    pub fn of(&self, namespace: &str) -> impl Iterator<Item = &Arc<T>> + use<'_, T> {
        self.0.get(namespace).into_iter().flat_map(BTreeMap::values)
    }

    /// Each object, after its namespace and its name.
    pub fn all(&self) -> impl Iterator<Item = (&str, &str, &Arc<T>)> {
        self.0.iter().flat_map(|(namespace, objects)| {
            objects.iter().map(move |(name, object)| (namespace.as_str(), name.as_str(), object))
        })
    }
}
