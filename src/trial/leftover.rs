//! Tells the namespace of a trial that was killed from that of one which still runs.

use std::time::Duration;

use jiff::{SignedDuration, Timestamp};
use kube::{Resource, ResourceExt};

use crate::pod::names;

/// The start of the name of each namespace that a trial makes.
pub const PREFIX: &str = "podmend-trial-";
/// How often a running trial changes its namespaces.
pub const RENEWAL: Duration = Duration::from_secs(2);
/// How long one must stay unchanged to count as left over. That compares no two clocks.
pub const ABANDONED: Duration = Duration::from_secs(10);

/// Whether a namespace with the label of a trial is a trial's, and is not being deleted already.
pub fn is_of_trial(namespace: &impl Resource) -> bool {
    namespace.name_any().starts_with(PREFIX) && namespace.meta().deletion_timestamp.is_none()
}

/// Whether its last renewal is so old that no usual difference of clocks explains it.
pub fn is_long_abandoned(namespace: &impl Resource, now: Timestamp) -> bool {
    let renewed = namespace.annotations().get(names::TRIAL_RENEWED).and_then(|time| time.parse().ok());
    renewed.is_some_and(|renewed| now.duration_since(renewed) > SignedDuration::from_mins(5))
}

pub fn explain(name: &str) -> String {
    format!(
        "the namespace {name} is left over from a trial that was killed, and may hold copies of Secrets. Run `kubectl \
         delete namespace {name}`"
    )
}
