//! Conditions on a pod that is about to get a value. They are data, so that `policy` can compile the same ones to CEL.

use serde_json::Value;

use super::Definition;
use crate::pod::{Key, Place, Pod, json};

/// A condition is about the place that would get the value, which is the pod or one container.
pub enum Condition {
    All(&'static [Condition]),
    Any(&'static [Condition]),
    ByPlace {
        pod: &'static Condition,
        container: &'static Condition,
    },
    InAnyContainer(&'static Condition),
    /// In the container itself, or in one that would inherit the pod's value.
    InAffectedContainer(&'static Condition),
    /// The field that would get the value has one already.
    IsSet,
    /// A flag has this value, which a container may have inherited.
    Is(&'static Definition, bool),
    /// A list has this item.
    Lists(&'static Definition, &'static str),
    DeclaresRoot,
    RunsOnWindows,
    /// The pod has this namespace of its node, such as `hostPID`.
    Shares(&'static str),
    HasController,
    HasVolumeDevice,
    HasBidirectionalMount,
    LacksRoomForAnnotation,
    /// A legacy annotation names another profile than the value. For a container, its name follows this text.
    AnnotationContradicts(&'static str),
    AnnotationIsOneOf(&'static str, &'static [&'static str]),
}

/// The values of a legacy annotation that name this seccomp or AppArmor profile.
pub fn legacy_names(profile: &Value) -> Vec<String> {
    match json::string(profile, &["type"]) {
        "RuntimeDefault" => vec!["runtime/default".to_owned(), "docker/default".to_owned()],
        "Localhost" => vec![format!("localhost/{}", json::string(profile, &["localhostProfile"]))],
        _ => vec!["unconfined".to_owned()],
    }
}

impl Condition {
    pub fn holds(&self, pod: &Pod, place: Place, key: &Key, value: &Value) -> bool {
        let holds_at = |condition: &Self, place| condition.holds(pod, place, key, value);
        let containers = || pod.containers().map(|(place, _)| place);
        let container = pod.container(place);
        let annotation = |name: &str| match container {
            Some(container) => pod.annotation(&format!("{name}{}", container.name)),
            None => pod.annotation(name),
        };
        match *self {
            Self::All(conditions) => conditions.iter().all(|condition| holds_at(condition, place)),
            Self::Any(conditions) => conditions.iter().any(|condition| holds_at(condition, place)),
            Self::ByPlace { pod, container } => holds_at(if place == Place::Pod { pod } else { container }, place),
            Self::InAnyContainer(condition) => containers().any(|other| holds_at(condition, other)),
            Self::InAffectedContainer(condition) if place == Place::Pod => {
                containers().any(|other| pod.own(other, key.field()).is_none() && holds_at(condition, other))
            }
            Self::InAffectedContainer(condition) => holds_at(condition, place),
            Self::IsSet => pod.get(place, key).is_some(),
            Self::Is(field, flag) => pod.flag(place, field) == Some(flag),
            Self::Lists(field, item) => pod.own_items(place, field).iter().any(|listed| listed == item),
            Self::DeclaresRoot => pod.declares_root(place),
            Self::RunsOnWindows => pod.is_windows(),
            Self::Shares(namespace) => pod.spec.host_namespaces().any(|shared| shared == namespace),
            Self::HasController => pod.owner().is_some_and(|owner| owner.controller),
            Self::HasVolumeDevice => container.is_some_and(|container| !container.volume_devices.is_empty()),
            Self::HasBidirectionalMount => {
                let mut mounts = container.into_iter().flat_map(|container| &container.volume_mounts);
                mounts.any(|mount| mount.mount_propagation.as_deref() == Some("Bidirectional"))
            }
            Self::LacksRoomForAnnotation => key
                .name()
                .is_some_and(|name| name.len() + json::string(value, &[]).len() > pod.annotation_room(&[name])),
            Self::AnnotationContradicts(name) => {
                annotation(name).is_some_and(|legacy| legacy_names(value).iter().all(|same| same != legacy))
            }
            Self::AnnotationIsOneOf(name, values) => annotation(name).is_some_and(|legacy| values.contains(&legacy)),
        }
    }
}
