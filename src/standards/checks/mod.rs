//! The checks, one in each file. Each has the ID that Pod Security Admission gives it, and `capabilities`,
//! `seccompProfile` and `volumes` each cover both levels, for which it has two.

mod allow_privilege_escalation;
mod app_armor_profile;
mod capabilities;
mod host_namespaces;
mod host_ports;
mod host_probes_and_host_lifecycle;
mod privileged;
mod proc_mount;
mod profiles;
mod run_as_non_root;
mod run_as_user;
mod se_linux_options;
mod seccomp_profile;
mod sysctls;
mod volumes;
mod windows_host_process;

use super::check::Check;

/// Every check, in the order in which a pod's findings are listed.
pub static ALL: [&Check; 15] = [
    &run_as_user::CHECK,
    &run_as_non_root::CHECK,
    &privileged::CHECK,
    &allow_privilege_escalation::CHECK,
    &capabilities::CHECK,
    &proc_mount::CHECK,
    &seccomp_profile::CHECK,
    &app_armor_profile::CHECK,
    &se_linux_options::CHECK,
    &host_namespaces::CHECK,
    &windows_host_process::CHECK,
    &host_ports::CHECK,
    &host_probes_and_host_lifecycle::CHECK,
    &volumes::CHECK,
    &sysctls::CHECK,
];

/// A level, a minor version, keys to add to a hardened pod and to its container, and the findings that it then has.
#[cfg(test)]
type Case<'a> = (super::Level, u32, &'a str, &'a str, &'a [&'a str]);

/// Asserts the findings of one check. The key `annotations` among a pod's keys goes to its metadata.
#[cfg(test)]
fn assert_cases(check: &Check, cases: &[Case<'_>]) {
    use serde_json::{Value, json};

    let yaml = |keys: &str| serde_saphyr::from_str::<Value>(&format!("{{{keys}}}")).unwrap();
    for &(level, minor, pod_keys, container_keys, expected) in cases {
        let mut spec = yaml("securityContext: {runAsNonRoot: true, seccompProfile: {type: RuntimeDefault}}");
        let mut container =
            yaml("name: db, securityContext: {allowPrivilegeEscalation: false, capabilities: {drop: [ALL]}}");
        json_patch::merge(&mut spec, &yaml(pod_keys));
        json_patch::merge(&mut container, &yaml(container_keys));
        spec["containers"] = json!([container]);
        let manifest = json!({"metadata": {"annotations": spec["annotations"]}, "spec": spec});
        let findings = super::check(&crate::pod::Pod::from_manifest(&manifest).unwrap(), level, super::Version(minor));
        let own = findings.iter().filter(|finding| finding.check == check);
        let lines: Vec<String> = own.map(super::Violation::line).collect();
        assert_eq!(lines, expected, "{level} v1.{minor}: {pod_keys} {container_keys}");
    }
}
