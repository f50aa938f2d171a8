//! seccomp, AppArmor and SELinux.

use super::Audit;
use crate::pod::{Place, json, names, text};

const CONFINE: &str = "if the container works confined, set RuntimeDefault with a rule's `override`";

/// Reports each profile that is set and confines nothing.
fn profile_types(audit: &mut Audit<'_>, profile: &str) {
    for place in audit.places() {
        if audit.pod.own(place, &[profile]).is_none() {
            continue;
        }
        let kind = json::string(audit.pod.security_context(place), &[profile, "type"]);
        if !matches!(kind, "RuntimeDefault" | "Localhost") {
            let demand = format!("does not allow {}", text::name(kind));
            audit.report(place, &format!("securityContext.{profile}.type"), &demand, CONFINE);
        }
    }
}

fn legacy_annotation(audit: &mut Audit<'_>, name: &str, allowed: &[&str]) {
    let Some(profile) = audit.pod.annotation(name) else {
        return;
    };
    if !allowed.contains(&profile) && !profile.starts_with("localhost/") {
        audit.report(
            Place::Pod,
            &format!("metadata.annotations[{}]", text::name(name)),
            &format!("does not allow {}", text::name(profile)),
            "remove the annotation where the pod is defined",
        );
    }
}

pub(super) fn seccomp(audit: &mut Audit<'_>) {
    const PATH: &str = "securityContext.seccompProfile.type";
    if !audit.since(19) {
        let of_containers = audit.containers().map(|(_, c)| format!("{}{}", names::CONTAINER_SECCOMP, c.name));
        for name in of_containers.chain([names::POD_SECCOMP.to_owned()]) {
            legacy_annotation(audit, &name, &["runtime/default", "docker/default"]);
        }
        return;
    }
    let required = audit.restricted_since(19);
    if required && audit.excuses_windows() {
        return;
    }
    profile_types(audit, "seccompProfile");
    let pod = audit.pod;
    if required && audit.containers().any(|(place, _)| pod.effective(place, &["seccompProfile"]).is_none()) {
        audit.report(Place::Pod, PATH, "requires RuntimeDefault or Localhost", "let the baseline set RuntimeDefault");
    }
}

pub(super) fn app_armor(audit: &mut Audit<'_>) {
    profile_types(audit, "appArmorProfile");
    let annotations = audit.pod.metadata.annotations.keys();
    for name in annotations.filter(|name| name.starts_with(names::CONTAINER_APPARMOR)) {
        legacy_annotation(audit, name, &["", "runtime/default"]);
    }
}

pub(super) fn se_linux(audit: &mut Audit<'_>) {
    const TYPES: [(&str, u32); 5] =
        [("", 0), ("container_t", 0), ("container_init_t", 0), ("container_kvm_t", 0), ("container_engine_t", 31)];
    for place in audit.places() {
        let Some(options) = audit.pod.own(place, &["seLinuxOptions"]) else {
            continue;
        };
        for part in ["type", "user", "role"] {
            let value = json::string(options, &[part]);
            let known_type = TYPES.iter().any(|&(name, minor)| name == value && audit.since(minor));
            if !(value.is_empty() || part == "type" && known_type) {
                audit.report(
                    place,
                    &format!("securityContext.seLinuxOptions.{part}"),
                    &format!("does not allow {}", text::name(value)),
                    "`override` seLinuxOptions with the type container_t, and no user or role",
                );
            }
        }
    }
}

#[cfg(test)]
mod tests {
    use crate::standards::Level::{Baseline, Restricted};
    use crate::standards::tests::lines;

    #[test]
    fn a_container_cannot_opt_out_of_its_pods_profile() {
        assert_eq!(
            lines("", "securityContext: {seccompProfile: {type: Unconfined}}", Baseline, 34),
            ["containers[db].securityContext.seccompProfile.type: baseline does not allow Unconfined"]
        );
    }

    #[test]
    fn windows_needs_no_profile_from_1_25() {
        let windows = "os: {name: windows}, securityContext: {seccompProfile: null}";
        assert_eq!(lines(windows, "", Restricted, 24).len(), 1);
        assert!(lines(windows, "", Restricted, 25).is_empty());
    }
}
