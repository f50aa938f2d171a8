//! The reasons that a value, valid by itself, would get a particular pod refused or keep it from starting.

use serde_json::Value;

use super::{ALLOW_PRIVILEGE_ESCALATION, CAPABILITIES_ADD, HOST_PROCESS, PRIVILEGED};
use crate::pod::{Key, Place, Pod, WINDOWS_ROOT, json, names};

type Reason = Option<&'static str>;

fn is_true(value: Option<&Value>) -> bool {
    value == Some(&Value::Bool(true))
}

/// The containers on which a value at `place` would take effect.
fn affected<'a>(pod: &'a Pod, place: Place, key: &'a Key) -> impl Iterator<Item = Place> + 'a {
    let places = pod.containers().map(|(place, _)| place);
    let inheriting = (place == Place::Pod).then(|| places.filter(move |other| pod.own(*other, key.field()).is_none()));
    inheriting.into_iter().flatten().chain((place != Place::Pod).then_some(place))
}

/// Whether a legacy annotation names another profile than this one.
fn contradicts(annotation: Option<&str>, profile: &Value) -> bool {
    annotation.is_some_and(|legacy| match json::string(profile, &["type"]) {
        "RuntimeDefault" => !matches!(legacy, "runtime/default" | "docker/default"),
        "Localhost" => legacy.strip_prefix("localhost/") != Some(json::string(profile, &["localhostProfile"])),
        _ => legacy != "unconfined",
    })
}

fn container_annotation<'a>(pod: &'a Pod, place: Place, prefix: &str) -> Option<&'a str> {
    pod.annotation(&format!("{prefix}{}", pod.container(place)?.name))
}

pub(super) fn annotation(pod: &Pod, _: Place, key: &Key, value: &Value) -> Reason {
    let name = key.name()?;
    let fits = name.len() + value.as_str().map_or(0, str::len) <= pod.annotation_room(&[name]);
    (!fits).then_some("the pod's annotations have no room for it")
}

/// A controller whose selector no longer matches its pod creates another, and never stops doing so.
pub(super) fn label(pod: &Pod, _: Place, key: &Key, _: &Value) -> Reason {
    let has_controller = pod.owner().is_some_and(|owner| owner.controller);
    (has_controller && pod.metadata.labels.contains_key(key.name()?))
        .then_some("its owner may find the pod by this label")
}

pub(super) fn run_as_user(pod: &Pod, place: Place, key: &Key, value: &Value) -> Reason {
    (value == 0 && affected(pod, place, key).any(|container| pod.runs_as_non_root(container)))
        .then_some("the kubelet would refuse UID 0 under runAsNonRoot")
}

pub(super) fn run_as_non_root(pod: &Pod, place: Place, key: &Key, value: &Value) -> Reason {
    (value == true && affected(pod, place, key).any(|container| pod.declares_root(container))).then(|| {
        if pod.is_windows() {
            "the kubelet would refuse ContainerAdministrator"
        } else {
            "the kubelet would refuse a container with UID 0"
        }
    })
}

pub(super) fn run_as_user_name(pod: &Pod, place: Place, _: &Key, value: &Value) -> Reason {
    let is_administrator = value.as_str().is_some_and(|user| user.eq_ignore_ascii_case(WINDOWS_ROOT));
    let mut containers =
        pod.containers().map(|(other, _)| other).filter(|other| place == Place::Pod || place == *other);
    (is_administrator && containers.any(|container| pod.runs_as_non_root(container)))
        .then_some("the kubelet would refuse ContainerAdministrator under runAsNonRoot")
}

pub(super) fn host_process(pod: &Pod, _: Place, _: &Key, _: &Value) -> Reason {
    pod.containers()
        .any(|(container, _)| is_true(pod.effective(container, &HOST_PROCESS)))
        .then_some("a pod's containers must all be host processes, or none")
}

pub(super) fn allow_privilege_escalation(pod: &Pod, place: Place, _: &Key, value: &Value) -> Reason {
    let adds_sys_admin = || pod.own_items(place, &CAPABILITIES_ADD).iter().any(|added| added == "CAP_SYS_ADMIN");
    (value == false && (is_true(pod.own(place, &PRIVILEGED)) || adds_sys_admin()))
        .then_some("the container is privileged or adds CAP_SYS_ADMIN")
}

pub(super) fn capabilities_add(pod: &Pod, place: Place, _: &Key, value: &Value) -> Reason {
    let adds_sys_admin = json::items(value, &[]).iter().any(|added| added == "CAP_SYS_ADMIN");
    (adds_sys_admin && pod.own(place, &ALLOW_PRIVILEGE_ESCALATION) == Some(&Value::Bool(false)))
        .then_some("CAP_SYS_ADMIN cannot go with allowPrivilegeEscalation: false")
}

pub(super) fn host_users(pod: &Pod, _: Place, _: &Key, value: &Value) -> Reason {
    let spec = &pod.spec;
    if value == true {
        (spec.host_users == Some(false)).then_some("the pod may be admitted only because of its user namespace")
    } else if [spec.host_network, spec.host_pid, spec.host_ipc].contains(&Some(true)) {
        Some("a pod with a user namespace can share no namespace with its node")
    } else {
        let has_device = pod.containers().any(|(_, container)| !container.volume_devices.is_empty());
        has_device.then_some("a pod with a user namespace can have no volumeDevices")
    }
}

pub(super) fn privileged(pod: &Pod, place: Place, _: &Key, _: &Value) -> Reason {
    let mut mounts = pod.container(place)?.volume_mounts.iter();
    mounts
        .any(|mount| mount.mount_propagation.as_deref() == Some("Bidirectional"))
        .then_some("a Bidirectional mount needs a privileged container")
}

pub(super) fn seccomp_profile(pod: &Pod, place: Place, _: &Key, value: &Value) -> Reason {
    let legacy = match place {
        Place::Pod => pod.annotation(names::POD_SECCOMP),
        Place::Container(..) => container_annotation(pod, place, names::CONTAINER_SECCOMP),
    };
    contradicts(legacy, value).then_some("a legacy seccomp annotation names another profile")
}

pub(super) fn app_armor_profile(pod: &Pod, place: Place, key: &Key, value: &Value) -> Reason {
    // The API server copies a valid annotation into its container's own field, so the pod's profile does not reach it.
    let is_compared = |profile: &&str| place != Place::Pod || matches!(*profile, "" | "localhost/");
    let legacy = |container| container_annotation(pod, container, names::CONTAINER_APPARMOR).filter(is_compared);
    affected(pod, place, key)
        .any(|container| contradicts(legacy(container), value))
        .then_some("a legacy AppArmor annotation names another profile")
}

pub(super) fn sysctls(pod: &Pod, _: Place, _: &Key, value: &Value) -> Reason {
    let is_in_host_namespace = |sysctl: &Value| {
        let is_network = json::string(sysctl, &["name"]).starts_with("net");
        Some(true) == if is_network { pod.spec.host_network } else { pod.spec.host_ipc }
    };
    json::items(value, &[]).iter().any(is_in_host_namespace).then_some("the pod shares that namespace with its node")
}
