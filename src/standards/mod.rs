//! The Pod Security Standards, by level and version.

mod finding;
mod host;
mod privileges;
mod profiles;
mod user;
mod version;

use serde_json::Value;

pub use finding::{Finding, Kind};
pub use version::{Level, Version};

use crate::pod::{Container, Key, List, Place, Pod};

const CONTROLS: [fn(&mut Audit<'_>); 15] = [
    user::run_as_user,
    user::run_as_non_root,
    privileges::privileged,
    privileges::escalation,
    privileges::capabilities,
    privileges::proc_mount,
    profiles::seccomp,
    profiles::app_armor,
    profiles::se_linux,
    host::namespaces,
    host::process,
    host::ports,
    host::probes,
    host::volumes,
    host::sysctls,
];

/// One pod being held against the standards.
struct Audit<'a> {
    pod: &'a Pod,
    level: Level,
    version: Version,
    findings: Vec<Finding>,
}

impl<'a> Audit<'a> {
    fn since(&self, minor: u32) -> bool {
        self.version >= Version(minor)
    }

    fn restricted_since(&self, minor: u32) -> bool {
        self.level == Level::Restricted && self.since(minor)
    }

    /// Windows pods are excused from `restricted`'s Linux-only controls.
    fn excuses_windows(&self) -> bool {
        self.since(25) && self.pod.os_is("windows")
    }

    /// Root in a user namespace is not root on the host.
    fn excuses_root(&self) -> bool {
        self.since(35) && self.pod.spec.host_users == Some(false)
    }

    fn containers(&self) -> impl Iterator<Item = (Place, &'a Container)> + use<'a> {
        self.pod.containers().filter(|(_, container)| !container.lost)
    }

    /// The pod, then each container.
    fn places(&self) -> impl Iterator<Item = Place> + use<'a> {
        std::iter::once(Place::Pod).chain(self.containers().map(|(place, _)| place))
    }

    /// Reports a field. `demand` completes a sentence that starts with the level.
    fn report(&mut self, place: Place, path: &str, demand: &str, remedy: impl Into<String>) {
        let message = format!("{} {demand}", self.level);
        let finding = Finding::new(Kind::Blocker, self.pod.path(place, path), message, remedy);
        let container = self.pod.container(place).map(|container| container.name.as_str());
        self.findings.push(finding.caused_by(container));
    }
}

/// Every field that keeps a pod from a level.
pub fn check(pod: &Pod, level: Level, version: Version) -> Vec<Finding> {
    let mut audit = Audit { pod, level, version, findings: Vec::new() };
    for control in CONTROLS {
        control(&mut audit);
    }
    audit.findings
}

/// What a level has against one field with this value, or with none, in any pod.
pub fn objections(on_pod: bool, key: &Key, value: Option<&Value>, level: Level, version: Version) -> Vec<String> {
    let mut probe = Pod::default();
    probe.spec.containers.push(Container::default());
    let place = if on_pod { Place::Pod } else { Place::Container(List::Regular, 0) };
    probe.set(place, key, value.cloned());
    let path = probe.path(place, &key.to_string());
    let findings = check(&probe, level, version).into_iter();
    findings.filter(|finding| finding.field.starts_with(&path)).map(|finding| finding.message).collect()
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::pod::from_yaml;

    /// The findings on a hardened pod with these additions to its spec and its container.
    pub fn lines(spec: &str, container: &str, level: Level, minor: u32) -> Vec<String> {
        let mut manifest = serde_json::json!({"spec": {
            "securityContext": {"runAsNonRoot": true, "seccompProfile": {"type": "RuntimeDefault"}},
        }});
        let mut first = serde_json::json!({"name": "db", "securityContext": {
            "allowPrivilegeEscalation": false, "capabilities": {"drop": ["ALL"]},
        }});
        json_patch::merge(&mut first, &serde_saphyr::from_str(&format!("{{{container}}}")).unwrap());
        json_patch::merge(&mut manifest["spec"], &serde_saphyr::from_str(&format!("{{{spec}}}")).unwrap());
        manifest["spec"]["containers"] = serde_json::json!([first]);
        let pod = Pod::from_manifest(&manifest).unwrap();
        check(&pod, level, Version(minor)).iter().map(Finding::line).collect()
    }

    #[test]
    fn a_bare_pod_lacks_four_fields() {
        let pod = from_yaml("spec: {containers: [{name: db}]}");
        let lines: Vec<_> = check(&pod, Level::Restricted, Version::LATEST).iter().map(Finding::line).collect();
        assert_eq!(
            lines,
            [
                "containers[db].securityContext.runAsNonRoot: restricted requires true",
                "containers[db].securityContext.allowPrivilegeEscalation: restricted requires false",
                "containers[db].securityContext.capabilities.drop: restricted requires dropping ALL",
                "securityContext.seccompProfile.type: restricted requires RuntimeDefault or Localhost",
            ]
        );
        assert_eq!(check(&pod, Level::Baseline, Version::LATEST), []);
    }
}
