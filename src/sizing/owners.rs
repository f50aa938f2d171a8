//! Finds the workload of each measured pod. Most of the pods in a history are gone, and only their names are left.

use std::collections::{HashMap, HashSet};

use super::{Replicas, Usage, WorkloadPods};

/// The characters of the suffixes and hashes that Kubernetes generates. They include no vowel, and so spell no word.
const GENERATED: &str = "bcdfghjklmnpqrstvwxz2456789";

/// The namespace, kind and name of a workload, and the name of a container.
type ContainerId<'a> = [&'a str; 4];

/// The name without its last part, if that part passes the test.
fn without_suffix(name: &str, test: impl Fn(&str) -> bool) -> Option<&str> {
    name.rsplit_once('-').filter(|(_, suffix)| test(suffix)).map(|(stem, _)| stem)
}

fn is_generated(suffix: &str) -> bool {
    suffix.chars().all(|c| GENERATED.contains(c))
}

fn is_number(suffix: &str) -> bool {
    !suffix.is_empty() && suffix.bytes().all(|byte| byte.is_ascii_digit())
}

/// The kind and the name of each workload whose controller could have given a pod this name.
fn possible_owners(pod: &str) -> impl Iterator<Item = (&'static str, &str)> {
    let direct = without_suffix(pod, |suffix| suffix.len() == 5 && is_generated(suffix));
    let hashed =
        direct.and_then(|set| without_suffix(set, |hash| (6..=10).contains(&hash.len()) && is_generated(hash)));
    // A CronJob adds the minutes since 1970 to the name of its Job, and an indexed Job adds the index.
    let scheduled = direct.and_then(|job| without_suffix(job, |minutes| minutes.len() == 8 && is_number(minutes)));
    let indexed = direct.and_then(|job| without_suffix(job, |index| index.len() < 6 && is_number(index)));
    let names = [
        ("Pod", Some(pod)),
        ("StatefulSet", without_suffix(pod, is_number)),
        ("DaemonSet", direct),
        ("ReplicaSet", direct),
        ("ReplicationController", direct),
        ("Job", direct),
        ("CronJob", scheduled),
        ("Job", indexed),
        ("Deployment", hashed),
        ("Rollout", hashed),
    ];
    names.into_iter().filter_map(|(kind, name)| Some((kind, name?)))
}

impl Usage {
    /// The measurements of each container of these workloads.
    pub fn by_container<'a>(&'a self, all: &[WorkloadPods<'a>]) -> HashMap<ContainerId<'a>, Replicas<'a>> {
        let workloads: HashSet<[&str; 3]> = all.iter().map(|workload| workload.id).collect();
        let pods_of =
            |&WorkloadPods { id, running }: &WorkloadPods<'a>| running.iter().map(move |pod| ([id[0], &pod.name], id));
        let live: HashMap<[&str; 2], [&str; 3]> = all.iter().flat_map(pods_of).collect();
        let mut containers: HashMap<ContainerId<'a>, Replicas<'a>> = HashMap::new();
        for (namespace, measurements) in &self.by_namespace {
            for ((pod, container), measurement) in measurements {
                let by_name = || {
                    possible_owners(pod).map(|(kind, name)| [namespace, kind, name]).find(|id| workloads.contains(id))
                };
                if let Some([namespace, kind, name]) = live.get(&[&**namespace, pod]).copied().or_else(by_name) {
                    containers.entry([namespace, kind, name, container]).or_default().0.push(measurement);
                }
            }
        }
        containers
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_pod_is_not_given_to_a_workload_whose_name_only_starts_alike() {
        for (pod, kind, name, expected) in [
            ("web-7d4b9c8f6d-x2x9z", "Deployment", "web", true),
            ("web-api-7d4b9c8f6d-x2x9z", "Deployment", "web", false),
            ("web-worker-x2x9z", "Deployment", "web", false),
            ("db-12", "StatefulSet", "db", true),
            ("db-replica-0", "StatefulSet", "db", false),
            ("agent-x2x9z", "DaemonSet", "agent", true),
            ("agent-proxy", "DaemonSet", "agent", false),
            ("backup-29970720-x2x9z", "CronJob", "backup", true),
            ("backup-29970720-x2x9z", "Job", "backup", false),
            ("shards-3-x2x9z", "Job", "shards", true),
        ] {
            assert_eq!(possible_owners(pod).any(|owner| owner == (kind, name)), expected, "{pod} of {kind} {name}");
        }
    }
}
