//! Requests and limits as the API server counts them.

use super::{Container, List, Place, Pod, Quantity, json};

fn amount(resources: &serde_json::Value, side: &str, name: &str) -> Option<Quantity> {
    Quantity::from_json(json::get(resources, &[side, name])?).ok()
}

fn container_request(container: &Container, name: &str) -> Option<Quantity> {
    amount(&container.resources, "requests", name).or_else(|| amount(&container.resources, "limits", name))
}

/// A limit.
pub fn limit(pod: &Pod, place: Place, name: &str) -> Option<Quantity> {
    amount(pod.resources(place), "limits", name)
}

/// A request. A container with only a limit requests as much.
pub fn request(pod: &Pod, place: Place, name: &str) -> Option<Quantity> {
    match pod.container(place) {
        Some(container) => container_request(container, name),
        None => amount(&pod.spec.resources, "requests", name),
    }
}

/// The most that the containers have of an amount at any one time, if any of them has it.
pub fn total(pod: &Pod, amount: impl Fn(Place) -> Option<Quantity>) -> Option<Quantity> {
    pod.containers().find_map(|(place, _)| amount(place))?;
    let of = |list, index| amount(Place::Container(list, index)).unwrap_or_default();
    let mut running = Quantity::default();
    let mut peak = Quantity::default();
    for (index, container) in pod.spec.init_containers.iter().enumerate() {
        peak = peak.max(running.plus(of(List::Init, index)));
        if container.is_sidecar() {
            running = running.plus(of(List::Init, index));
        }
    }
    let regular = (0..pod.spec.containers.len()).map(|index| of(List::Regular, index));
    Some(peak.max(regular.fold(running, Quantity::plus)))
}

/// The most that the containers request at any one time, if any of them has a request.
pub fn total_request(pod: &Pod, name: &str) -> Option<Quantity> {
    total(pod, |place| request(pod, place, name))
}

/// A pod's quality of service, which a resize may not change.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum Qos {
    BestEffort,
    Burstable,
    Guaranteed,
}

/// The class that the containers' requests and limits give.
pub fn qos(pod: &Pod) -> Qos {
    let positive = |amount: Option<Quantity>| amount.filter(|amount| *amount > Quantity::default());
    let mut pairs = Vec::new();
    for (place, _) in pod.containers().filter(|(p, _)| !matches!(p, Place::Container(List::Ephemeral, _))) {
        for name in ["cpu", "memory"] {
            pairs.push((positive(request(pod, place, name)), positive(limit(pod, place, name))));
        }
    }
    if pairs.iter().all(|pair| *pair == (None, None)) {
        Qos::BestEffort
    } else if pairs.iter().all(|(request, limit)| limit.is_some() && request == limit) {
        Qos::Guaranteed
    } else {
        Qos::Burstable
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::pod::from_yaml;

    #[test]
    fn an_init_container_counts_with_the_sidecars_before_it() {
        let pod = from_yaml(
            "spec:
  initContainers:
  - {name: a, restartPolicy: Always, resources: {requests: {cpu: 100m}}}
  - {name: b, resources: {limits: {cpu: 1}}}
  - {name: c, restartPolicy: Always, resources: {requests: {cpu: 200m}}}
  containers: [{name: d, resources: {requests: {cpu: 300m}}}]",
        );
        assert_eq!(total_request(&pod, "cpu"), "1100m".parse().ok());
        assert_eq!(total_request(&pod, "memory"), None);
    }
}
