//! The holds of a namespace: owners whose new pods podmend leaves as they are written.

use std::collections::BTreeMap;

use serde_json::{Value, json};

use crate::pod::{Owner, Pod, names, text};

/// Each held owner as `Kind/name`, with the hash of the baseline under which `rollout` held it. A person's hold has none.
#[derive(Debug, Clone, Default, PartialEq, Eq)]
pub struct Holds(pub BTreeMap<String, Option<String>>);

/// An owner as the annotation names it.
pub fn name_of(owner: &Owner) -> String {
    format!("{}/{}", owner.kind, owner.name)
}

impl Holds {
    /// Reads a namespace's annotations.
    pub fn read(annotations: &BTreeMap<String, String>) -> Self {
        let items = |name| annotations.get(name).into_iter().flat_map(|list| list.split(',')).map(str::trim);
        let hashes: BTreeMap<&str, &str> =
            items(names::HELD_BASELINES).filter_map(|item| item.split_once('=')).collect();
        let hold = |owner: &str| (owner.to_owned(), hashes.get(owner).map(|hash| (*hash).to_owned()));
        Self(items(names::HOLD).filter(|owner| !owner.is_empty()).map(hold).collect())
    }

    /// The same annotations for a merge patch, in which an empty one is null.
    pub fn annotations(&self) -> Value {
        let listed = |items: Vec<String>| (!items.is_empty()).then(|| items.join(","));
        let hashes = self.0.iter().filter_map(|(owner, hash)| Some(format!("{owner}={}", hash.as_ref()?)));
        json!({names::HOLD: listed(self.0.keys().cloned().collect()), names::HELD_BASELINES: listed(hashes.collect())})
    }

    /// The name of a pod's direct owner, if that is held.
    pub fn of(&self, pod: &Pod) -> Option<String> {
        pod.owner().filter(|_| !self.0.is_empty()).map(name_of).filter(|owner| self.0.contains_key(owner))
    }

    /// What a hold means, and how it ends.
    pub fn explain(&self, owner: &str, namespace: &str) -> String {
        let remedy = match self.0.get(owner) {
            Some(Some(_)) => format!(
                "correct the baseline file, then run `podmend rollout -n {}`, which lifts the hold",
                text::shell_word(namespace)
            ),
            _ => format!("remove it from the annotation {}", names::HOLD),
        };
        format!(
            "{} is held, so its new pods are not mended (the namespace annotation podmend.io/hold lists it). \
             Remedy: {remedy}",
            text::excerpt(owner, 300)
        )
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_persons_hold_is_kept_beside_a_rollouts() {
        let annotations =
            [(names::HOLD, " StatefulSet/db, ReplicaSet/web,"), (names::HELD_BASELINES, "ReplicaSet/web=1f,Gone/x=2")];
        let holds = Holds::read(&annotations.map(|(name, value)| (name.to_owned(), value.to_owned())).into());
        assert_eq!(
            holds.annotations(),
            json!({names::HOLD: "ReplicaSet/web,StatefulSet/db", names::HELD_BASELINES: "ReplicaSet/web=1f"})
        );
        assert_eq!(Holds::default().annotations(), json!({names::HOLD: null, names::HELD_BASELINES: null}));
    }
}
