//! Reasons that one value, valid by itself, would get this pod refused or keep it from starting.

use serde_json::Value;

use super::annotate;
use crate::pod::{Key, Place, Pod, WINDOWS_ROOT, json, names};

fn adds_sys_admin(pod: &Pod, place: Place) -> bool {
    json::items(pod.security_context(place), &["capabilities", "add"]).iter().any(|added| added == "CAP_SYS_ADMIN")
}

fn is_true(value: Option<&Value>) -> bool {
    value == Some(&Value::Bool(true))
}

/// The containers on which a value at `place` would take effect.
fn affected<'a>(pod: &'a Pod, place: Place, name: &'a str) -> impl Iterator<Item = Place> + 'a {
    let places = pod.containers().map(|(place, _)| place);
    let inheriting = (place == Place::Pod).then(|| places.filter(move |other| pod.own(*other, &[name]).is_none()));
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

fn of_container<'a>(pod: &'a Pod, place: Place, prefix: &str) -> Option<&'a str> {
    pod.annotation(&format!("{prefix}{}", pod.container(place)?.name))
}

/// Why a value cannot be set at a place, if it cannot.
pub(super) fn objection(pod: &Pod, place: Place, key: &Key, value: &Value) -> Option<&'static str> {
    if let Some(("annotations", name)) = key.metadata() {
        let fits = name.len() + value.as_str().map_or(0, str::len) <= annotate::room(pod, &[name]);
        return (!fits).then_some("the pod's annotations have no room for it");
    }
    if let Some(("labels", name)) = key.metadata() {
        // An owner that loses sight of a pod makes another, for ever.
        let may_be_selected =
            pod.metadata.labels.contains_key(name) && pod.owner().is_some_and(|owner| owner.controller);
        return may_be_selected.then_some("its owner may find the pod by this label");
    }
    let name = key.security().first()?.as_str();
    if pod.os_is("windows") && !matches!(name, "runAsNonRoot" | "windowsOptions") {
        return Some("a Windows pod cannot have it");
    }
    let (objects, reason) = match name {
        "windowsOptions" if pod.os_is("linux") => (true, "a Linux pod cannot have it"),
        "windowsOptions" if key.is_security(&["windowsOptions", "runAsUserName"]) => (
            value.as_str().is_some_and(|user| user.eq_ignore_ascii_case(WINDOWS_ROOT))
                && pod
                    .containers()
                    .any(|(other, _)| (place == Place::Pod || place == other) && pod.runs_as_non_root(other)),
            "the kubelet would refuse ContainerAdministrator under runAsNonRoot",
        ),
        "windowsOptions" => (
            key.is_security(&["windowsOptions", "hostProcess"])
                && pod.containers().any(|(other, _)| is_true(pod.effective(other, &["windowsOptions", "hostProcess"]))),
            "a pod's containers must all be host processes, or none",
        ),
        "allowPrivilegeEscalation" => (
            value == false && (is_true(pod.own(place, &["privileged"])) || adds_sys_admin(pod, place)),
            "the container is privileged or adds CAP_SYS_ADMIN",
        ),
        "privileged" => (
            pod.container(place)?.volume_mounts.iter().any(|m| m.mount_propagation.as_deref() == Some("Bidirectional")),
            "a Bidirectional mount needs a privileged container",
        ),
        "runAsNonRoot" => (
            value == true && affected(pod, place, name).any(|container| pod.declares_root(container)),
            if pod.is_windows() {
                "the kubelet would refuse ContainerAdministrator"
            } else {
                "the kubelet would refuse a container with UID 0"
            },
        ),
        "runAsUser" => (
            value == 0 && affected(pod, place, name).any(|container| pod.runs_as_non_root(container)),
            "the kubelet would refuse UID 0 under runAsNonRoot",
        ),
        "seccompProfile" => {
            let legacy = match place {
                Place::Pod => pod.annotation(names::POD_SECCOMP),
                Place::Container(..) => of_container(pod, place, names::CONTAINER_SECCOMP),
            };
            (contradicts(legacy, value), "a legacy seccomp annotation names another profile")
        }
        "appArmorProfile" => (
            affected(pod, place, name).any(|other| {
                // The API server gives a container the profile that its annotation names, which shields it from the pod's.
                let legacy = of_container(pod, other, names::CONTAINER_APPARMOR);
                contradicts(
                    legacy.filter(|profile| place != Place::Pod || matches!(*profile, "" | "localhost/")),
                    value,
                )
            }),
            "a legacy AppArmor annotation names another profile",
        ),
        "sysctls" => {
            let shared = |sysctl: &Value| {
                let namespace = if json::string(sysctl, &["name"]).starts_with("net") {
                    pod.spec.host_network
                } else {
                    pod.spec.host_ipc
                };
                namespace == Some(true)
            };
            (json::items(value, &[]).iter().any(shared), "the pod shares that namespace with its node")
        }
        _ => return None,
    };
    objects.then_some(reason)
}
