//! The holds of a namespace: workloads whose new pods podmend leaves as they are written.

use std::collections::BTreeMap;

use serde::{Deserialize, Serialize};
use serde_json::{Value, json};

use crate::pod::{Owner, Pod, json as tree, names, text};

/// The longest name of an object. A Deployment shortens its own name to make its ReplicaSet's fit.
pub const MAX_NAME: usize = 253;
/// A CronJob names a Job after itself and the minutes since 1970, which have at least this many digits.
pub const MIN_SCHEDULE_DIGITS: usize = 8;

/// Why a workload is held. A person's hold has neither value.
#[derive(Debug, Clone, Default, PartialEq, Eq, Serialize, Deserialize)]
pub struct Hold {
    /// The hash of the baseline under which a replacement failed.
    pub baseline: Option<String>,
    /// The hash of the changes that the replacement got. A hold of format 1 has none.
    pub changes: Option<String>,
}

impl Hold {
    pub fn is_from_rollout(&self) -> bool {
        self.baseline.is_some()
    }

    /// Whether a pod that gets what `other` describes would be spared the failure that caused this hold.
    pub fn is_outdated_by(&self, other: &Self) -> bool {
        match &self.changes {
            Some(_) => self.changes != other.changes,
            None => self.is_from_rollout() && self.baseline != other.baseline,
        }
    }
}

/// Each hold, by the `Kind/name` of its workload.
#[derive(Debug, Clone, Default, PartialEq, Eq, Serialize, Deserialize)]
pub struct Holds(pub BTreeMap<String, Hold>);

/// An owner as the annotation names it.
pub fn name_of(owner: &Owner) -> String {
    format!("{}/{}", owner.kind, owner.name)
}

/// The Deployment or the CronJob above a pod. Admission does no I/O, so this goes by the name of the pod's owner.
fn name_above(pod: &Pod) -> Option<String> {
    let owner = pod.owner()?;
    let (stem, suffix) = owner.name.rsplit_once('-')?;
    let is_template_hash = pod.metadata.labels.get(names::POD_TEMPLATE_HASH).is_some_and(|hash| hash == suffix);
    let is_schedule = suffix.len() >= MIN_SCHEDULE_DIGITS && suffix.bytes().all(|byte| byte.is_ascii_digit());
    match owner.kind.as_str() {
        "ReplicaSet" if is_template_hash => Some(format!("Deployment/{stem}")),
        "Job" if is_schedule => Some(format!("CronJob/{stem}")),
        _ => None,
    }
}

/// The name that holds a pod and every later pod of its workload.
pub fn name_for(pod: &Pod) -> Option<String> {
    name_above(pod).or_else(|| pod.owner().map(name_of))
}

impl Holds {
    /// Reads a namespace's annotations.
    pub fn read(annotations: &BTreeMap<String, String>) -> Self {
        let items = |name| annotations.get(name).into_iter().flat_map(|list| list.split(',')).map(str::trim);
        let hashes = |name| items(name).filter_map(|item| item.split_once('=')).collect::<BTreeMap<_, _>>();
        let baselines = hashes(names::HELD_BASELINES);
        let changes = hashes(names::HELD_CHANGES);
        let hold = |name: &str| Hold {
            baseline: baselines.get(name).map(ToString::to_string),
            changes: changes.get(name).map(ToString::to_string),
        };
        Self(items(names::HOLD).filter(|name| !name.is_empty()).map(|name| (name.to_owned(), hold(name))).collect())
    }

    /// The same annotations for a merge patch, in which an empty one is null.
    pub fn annotations(&self) -> Value {
        let listed = |items: Vec<String>| (!items.is_empty()).then(|| items.join(","));
        let hashes = |of: fn(&Hold) -> Option<&String>| {
            listed(self.0.iter().filter_map(|(name, hold)| Some(format!("{name}={}", of(hold)?))).collect())
        };
        json!({
            names::HOLD: listed(self.0.keys().cloned().collect()),
            names::HELD_BASELINES: hashes(|hold| hold.baseline.as_ref()),
            names::HELD_CHANGES: hashes(|hold| hold.changes.as_ref()),
        })
    }

    /// The holds that apply to a pod.
    pub fn on(&self, pod: &Pod) -> Self {
        let Some(owner) = pod.owner() else { return Self::default() };
        if self.0.is_empty() || pod.annotation(names::IGNORE_HOLD).is_some() {
            return Self::default();
        }
        let direct = name_of(owner);
        let above = name_above(pod);
        let applies = |name: &str| {
            let is_above = |above: &str| name == above || owner.name.len() == MAX_NAME && name.starts_with(above);
            name == direct || above.as_deref().is_some_and(is_above)
        };
        Self(self.0.iter().filter(|(name, _)| applies(name)).map(|(name, hold)| (name.clone(), hold.clone())).collect())
    }

    /// The name of one hold that applies to a pod.
    pub fn of(&self, pod: &Pod) -> Option<String> {
        self.on(pod).0.into_keys().next()
    }

    /// The command that changes the namespace's annotations from these holds to others.
    pub fn command(&self, after: &Self, namespace: &str) -> String {
        let before = self.annotations();
        let mut command = format!("kubectl annotate --overwrite ns {}", text::shell_word(namespace));
        for (name, value) in tree::members(&after.annotations(), &[]).filter(|(name, value)| before[name] != **value) {
            let change = value.as_str().map_or_else(|| format!("{name}-"), |value| format!("{name}={value}"));
            command.extend([" ", &text::shell_word(&change)]);
        }
        command
    }

    /// The command that holds one more workload, unless it is held already.
    pub fn command_to_add(&self, name: String, namespace: &str) -> Option<String> {
        let mut after = self.clone();
        after.0.entry(name).or_default();
        (after != *self).then(|| self.command(&after, namespace))
    }

    /// The command that lifts one hold, and keeps the others.
    pub fn command_to_lift(&self, name: &str, namespace: &str) -> String {
        let mut after = self.clone();
        after.0.remove(name);
        self.command(&after, namespace)
    }

    /// What a hold means, and how it ends.
    pub fn explain(&self, name: &str, namespace: &str) -> String {
        let remedy = if self.0.get(name).is_some_and(Hold::is_from_rollout) {
            format!(
                "correct what the baseline file gives its pods, then run `podmend rollout -n {}`, which lifts the hold",
                text::shell_word(namespace)
            )
        } else {
            format!("remove it from the annotation {}", names::HOLD)
        };
        format!(
            "{} is held, so its new pods are not mended (the namespace annotation podmend.io/hold lists it). \
             Remedy: {remedy}",
            text::excerpt(name, 300)
        )
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::pod::from_yaml;

    fn holds(annotations: &[(&str, &str)]) -> Holds {
        Holds::read(&annotations.iter().map(|&(name, value)| (name.to_owned(), value.to_owned())).collect())
    }

    #[test]
    fn a_persons_hold_is_kept_beside_a_rollouts() {
        let holds = holds(&[
            (names::HOLD, " StatefulSet/db, Deployment/web,"),
            (names::HELD_BASELINES, "Deployment/web=1f,Gone/x=2"),
            (names::HELD_CHANGES, "Deployment/web=3c"),
        ]);
        assert_eq!(
            holds.annotations(),
            json!({
                names::HOLD: "Deployment/web,StatefulSet/db",
                names::HELD_BASELINES: "Deployment/web=1f",
                names::HELD_CHANGES: "Deployment/web=3c",
            })
        );
        assert_eq!(
            holds.command_to_lift("Deployment/web", "db"),
            "kubectl annotate --overwrite ns db 'podmend.io/hold=StatefulSet/db' podmend.io/held-baselines- \
             podmend.io/held-changes-"
        );
        assert!(Holds::default().annotations().as_object().unwrap().values().all(Value::is_null));
    }

    #[test]
    fn a_hold_reaches_every_replica_set_or_job_of_its_workload_and_no_other() {
        let long = "a".repeat(250);
        let shortened = format!("{}-5d8f", &long[..248]);
        for (held, kind, owner, is_held) in [
            ("Deployment/web", "ReplicaSet", "web-5d8f", true),
            ("ReplicaSet/web-5d8f", "ReplicaSet", "web-5d8f", true),
            ("Deployment/web", "ReplicaSet", "web-api-5d8f", false),
            ("Deployment/web-api", "ReplicaSet", "web-5d8f", false),
            ("Deployment/web", "ReplicaSet", "web-api", false),
            (&format!("Deployment/{long}"), "ReplicaSet", &shortened, true),
            ("CronJob/dump", "Job", "dump-29970000", true),
            ("CronJob/dump", "Job", "dump-2", false),
        ] {
            let pod = from_yaml(&format!(
                "{{metadata: {{labels: {{pod-template-hash: 5d8f}}, ownerReferences: [{{kind: {kind}, name: {owner}}}]}},
                   spec: {{containers: [{{name: a}}]}}}}"
            ));
            assert_eq!(holds(&[(names::HOLD, held)]).of(&pod).is_some(), is_held, "{held} and {owner}");
        }
    }

    #[test]
    fn only_other_changes_outdate_a_hold_and_for_format_1_another_baseline() {
        let hold = |baseline: &str, changes: Option<&str>| Hold {
            baseline: Some(baseline.to_owned()),
            changes: changes.map(str::to_owned),
        };
        assert!(!hold("a", Some("x")).is_outdated_by(&hold("b", Some("x"))));
        assert!(hold("a", Some("x")).is_outdated_by(&hold("a", Some("y"))));
        assert!(hold("a", None).is_outdated_by(&hold("b", Some("x"))));
        assert!(!hold("a", None).is_outdated_by(&hold("a", Some("x"))));
        assert!(!Hold::default().is_outdated_by(&hold("b", Some("x"))));
    }
}
