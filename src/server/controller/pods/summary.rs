//! What the leader remembers of one pod. There can be tens of thousands, so it is small.

use std::collections::HashSet;
use std::sync::Arc;

use crate::live::Verdict;
use crate::live::churn::Replacement;
use crate::live::drift::Drift;
use crate::pod::Pod;
use crate::server::events::{Held, Subject};

#[derive(Debug, Default)]
pub(super) struct Summary {
    pub namespace: Arc<str>,
    /// The resourceVersion that was assessed. A list can run ahead of the watch.
    pub version: u64,
    /// The number of the list that last saw it.
    pub listing: u32,
    /// `None` while the pod is ignored.
    pub verdict: Option<Verdict>,
    /// Whether a rule accepts its verdict.
    pub is_accepted: bool,
    pub is_not_starting: bool,
    pub images: Images,
    /// Its direct owner, if it was mended and its deletion could be part of a loop of replacements.
    pub churning: Option<Arc<Subject>>,
    /// Its Events, which are renewed for as long as this holds them.
    pub _held: Box<[Held]>,
    pub history: Option<Box<History>>,
}

/// The parts of a summary that most pods do not need, boxed so that they cost those pods no memory.
#[derive(Debug, Default, Clone)]
pub(super) struct History {
    pub drift: Vec<Drift>,
    /// Resizes that were tried, as their lines.
    pub tried: Vec<String>,
    /// Containers that have crashed after running steadily.
    pub steady: Vec<String>,
    /// Set if it replaced another pod.
    pub replacement: Option<Replacement>,
}

impl History {
    pub fn boxed(self) -> Option<Box<Self>> {
        let is_empty =
            self.drift.is_empty() && self.tried.is_empty() && self.steady.is_empty() && self.replacement.is_none();
        (!is_empty).then(|| Box::new(self))
    }
}

/// Each container's name and image, in one string that replicas share.
#[derive(Debug, Default)]
pub(super) struct Images(Arc<str>);

impl Images {
    pub fn of(pod: &Pod, strings: &mut Strings) -> Self {
        let pairs = pod.containers().flat_map(|(_, container)| [container.name.as_str(), "\0", &container.image, "\0"]);
        Self(strings.share(&pairs.collect::<String>()))
    }

    pub fn get(&self, container: &str) -> Option<&str> {
        let parts = self.0.split('\0');
        parts.clone().zip(parts.skip(1)).step_by(2).find(|(name, _)| *name == container).map(|(_, image)| image)
    }
}

/// Keeps one copy of each string that is in use.
#[derive(Debug, Default)]
pub(super) struct Strings(HashSet<Arc<str>>);

impl Strings {
    pub fn share(&mut self, text: &str) -> Arc<str> {
        if let Some(shared) = self.0.get(text) {
            return shared.clone();
        }
        if self.0.len() == self.0.capacity() {
            self.0.retain(|shared| Arc::strong_count(shared) > 1);
            self.0.reserve(self.0.len());
        }
        let shared: Arc<str> = text.into();
        self.0.insert(shared.clone());
        shared
    }
}
