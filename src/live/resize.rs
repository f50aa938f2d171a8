//! Which stale requests can be given to a running pod.

use serde_json::{Value, json};

use super::{Assessment, LivePod, Stale};
use crate::baseline::Origin;
use crate::mend::{Change, Record};
use crate::pod::resources::{limit, qos, request};
use crate::pod::{List, json as tree};

/// The changes that need no restart and keep the pod's class, leaving out those that `tried` knows.
pub fn candidates(live: &LivePod, assessment: &Assessment, tried: impl Fn(&Change) -> bool) -> Vec<Change> {
    let pod = &assessment.pod;
    if !live.is_running() || pod.os_is("windows") || !tree::is_empty(&pod.spec.resources) {
        return Vec::new();
    }
    let claimed = Record::claimed(pod);
    let mut resized = pod.clone();
    let mut changes = Vec::new();
    for stale in &assessment.stale {
        let (Stale::Lacks(change), Some(name @ ("cpu" | "memory"))) = (stale, stale.change().field.key.request())
        else {
            continue;
        };
        let Some((place, container)) =
            pod.place_of(&change.field).and_then(|place| Some((place, pod.container(place)?)))
        else {
            continue;
        };
        let runs = container.is_sidecar() || matches!(change.field.container, Some((List::Regular, _)));
        let restarts =
            container.resize_policy.iter().any(|p| p.resource_name == name && p.restart_policy != "NotRequired");
        // If the record has this very value and the pod does not, another writer has taken it away.
        let was_reverted = claimed.0.iter().any(|line| line.field == change.field && line.value == change.value);
        // If the value came from a source that is now missing, a running database must not be shrunk to a default.
        let is_source = |change: &Change| matches!(change.origin, Origin::Source(_));
        let loses_source =
            !is_source(change) && claimed.0.iter().any(|line| line.field == change.field && is_source(line));
        if !runs || restarts || was_reverted || loses_source || tried(change) {
            continue;
        }
        let before = resized.get(place, &change.field.key).map(std::borrow::Cow::into_owned);
        resized.set(place, &change.field.key, change.value.clone());
        if qos(&resized) == qos(pod)
            && limit(&resized, place, name).is_none_or(|most| request(&resized, place, name) <= Some(most))
        {
            changes.push(change.clone());
        } else {
            resized.set(place, &change.field.key, before);
        }
    }
    changes
}

/// The strategic merge patch for `pods/resize`. It holds only for the version of the pod that was assessed.
pub fn patch(live: &LivePod, changes: &[Change]) -> Value {
    let mut spec = json!({});
    for list in [List::Init, List::Regular] {
        let mut containers: Vec<Value> = Vec::new();
        for change in changes {
            let Some((_, name)) = change.field.container.as_ref().filter(|(of, _)| *of == list) else {
                continue;
            };
            if containers.last().is_none_or(|last| last["name"] != name.as_str()) {
                containers.push(json!({"name": name}));
            }
            if let Some(container) = containers.last_mut() {
                tree::set(container, change.field.key.segments(), change.value.clone().unwrap_or_default());
            }
        }
        if !containers.is_empty() {
            spec[list.key()] = containers.into();
        }
    }
    json!({"metadata": {"resourceVersion": live.metadata.resource_version}, "spec": spec})
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::baseline::Baseline;
    use crate::mend::Context;

    fn resizable(containers: &str) -> Vec<String> {
        let live = LivePod::from_yaml(&format!("{{spec: {{containers: [{containers}]}}, status: {{phase: Running}}}}"));
        let baseline = Baseline::built_in();
        let assessment = Assessment::new(&live, &baseline, &Context::for_test(false, &baseline));
        candidates(&live, &assessment, |_| false).iter().map(Change::summary).collect()
    }

    #[test]
    fn a_best_effort_pod_cannot_be_resized() {
        assert!(resizable("{name: a}").is_empty());
    }

    #[test]
    fn a_resource_whose_policy_is_to_restart_is_left() {
        let containers = "{name: a, resources: {limits: {cpu: 1, memory: 1Gi}}},
            {name: b, resizePolicy: [{resourceName: memory, restartPolicy: RestartContainer}]}";
        assert_eq!(resizable(containers), ["containers[b].resources.requests.cpu=10m"]);
    }
}
