//! Finds the limits that a later webhook has derived from podmend's requests, as GKE Autopilot does.
//!
//! A limit of 32Mi would stop a database, and it would not exist without podmend.

use super::{Change, Record};
use crate::pod::resources::{limit, request};
use crate::pod::{Key, Place, Pod, Quantity, fields};

/// A limit of up to this many times the request is taken to be a multiple of it, or the request rounded up.
const LARGEST_MULTIPLE: i64 = 4;
/// A platform may also raise both to its minimum. The highest known one is 250m, for a request of 10m.
const LARGEST_RAISE: i64 = 25;

/// A request that podmend gave to a container with no limit, and the limit that the container has now.
#[derive(Debug)]
pub struct DerivedLimit {
    pub line: Change,
    pub request: Quantity,
    pub limit: Quantity,
    place: Place,
    is_clear: bool,
}

fn candidate(pod: &Pod, record: &Record, line: &Change) -> Option<DerivedLimit> {
    let resource = line.field.key.request()?;
    let place = pod.place_of(&line.field).filter(|place| *place != Place::Pod)?;
    let given = Quantity::from_json(line.value.as_ref()?).ok()?;
    let limit = limit(pod, place, resource).filter(|limit| (given..=given.times(LARGEST_RAISE)).contains(limit))?;
    let gives_limit = |other: &Change| {
        other.field.container == line.field.container && other.field.key.resource() == Some(("limits", resource))
    };
    if line.was.is_some() || line.in_template || record.0.iter().any(gives_limit) {
        return None;
    }
    let is_clear = limit <= given.times(LARGEST_MULTIPLE) || request(pod, place, resource) == Some(limit);
    Some(DerivedLimit { line: line.clone(), request: given, limit, place, is_clear })
}

/// The caller must know that the record is from this very admission, and not from the pod's author.
pub fn find(pod: &Pod) -> Vec<DerivedLimit> {
    let record = Record::claimed(pod);
    let found: Vec<DerivedLimit> = record.0.iter().filter_map(|line| candidate(pod, &record, line)).collect();
    if found.iter().any(|derived| derived.is_clear) { found } else { Vec::new() }
}

/// The pod without the blanket requests from which limits were derived and without those limits, if it has any.
pub fn take_back(pod: &Pod) -> Option<Pod> {
    let mut found = find(pod);
    found.retain(|derived| derived.line.is_blanket_request());
    if found.is_empty() {
        return None;
    }
    let mut pod = pod.clone();
    for DerivedLimit { line, place, .. } in found {
        let resource = line.field.key.request().unwrap_or_default();
        pod.set(place, &line.field.key, None);
        pod.set(place, &Key::named(&fields::LIMITS, resource), None);
    }
    Some(pod)
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::pod::from_yaml;

    fn resources_after(origin: &str, resources: &str) -> Option<String> {
        let record = format!("containers[db].resources.requests.memory=32Mi ({origin})");
        let pod = from_yaml(&format!(
            "{{metadata: {{annotations: {{podmend.io/config-hash: x, podmend.io/injected: '{record}'}}}},
              spec: {{containers: [{{name: db, resources: {{{resources}}}}}]}}}}"
        ));
        take_back(&pod).map(|pod| pod.spec.containers[0].resources.to_string())
    }

    #[test]
    fn a_limit_that_was_copied_multiplied_or_rounded_up_goes_with_its_request() {
        for (request, limit) in [("32Mi", "32Mi"), ("32Mi", "64Mi"), ("32Mi", "52Mi"), ("512Mi", "512Mi")] {
            let resources = format!("requests: {{memory: {request}}}, limits: {{memory: {limit}, cpu: 2}}");
            assert_eq!(resources_after("defaults", &resources).unwrap(), r#"{"limits":{"cpu":2}}"#);
        }
    }

    #[test]
    fn a_limit_of_the_other_webhooks_own_choice_stays_and_so_does_one_from_a_rule() {
        for (request, limit) in [("32Mi", "512Mi"), ("2Gi", "2Gi"), ("32Mi", "16Mi")] {
            let resources = format!("requests: {{memory: {request}}}, limits: {{memory: {limit}}}");
            assert_eq!(resources_after("defaults", &resources), None);
        }
        assert_eq!(resources_after("rule r", "requests: {memory: 32Mi}, limits: {memory: 32Mi}"), None);
    }
}
