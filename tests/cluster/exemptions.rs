//! Pods whose RuntimeClass Pod Security Admission exempts.

use serde_json::{Value, json};

use crate::support::install::{self, HOME, STANDBY, install};
use crate::support::plane::{ENFORCE, MEND, POLICY_FLAGS, Plane};
use crate::support::{annotation, pod, stateful_set, until, wait, yaml};
use crate::{UNDECLARED, assert_has};

const CONFIGURATION: &str = "{apiVersion: apiserver.config.k8s.io/v1, kind: AdmissionConfiguration, plugins: [{
    name: PodSecurity, configuration: {apiVersion: pod-security.admission.config.k8s.io/v1,
      kind: PodSecurityConfiguration, exemptions: {runtimeClasses: [kata]}}}]}";

fn in_class(class: &str) -> Value {
    pod("p", &format!("runtimeClassName: {class}, {UNDECLARED}"))
}

#[test]
fn an_exempt_pod_stays_root_for_check_the_webhook_and_the_standby() {
    let has_policies = crate::policy::has_policies();
    let file = tempfile::NamedTempFile::new().unwrap();
    std::fs::write(&file, yaml(CONFIGURATION).to_string()).unwrap();
    let flag = format!("--admission-control-config-file={}", file.path().display());
    let mut flags = vec![flag.as_str()];
    if has_policies {
        flags.extend(POLICY_FLAGS);
    }
    let plane = Plane::start(&flags, true);
    for name in ["kata", "runc"] {
        let class = json!({"apiVersion": "node.k8s.io/v1", "kind": "RuntimeClass", "metadata": {"name": name}, "handler": name});
        plane.kubectl("apply -f -", &class.to_string()).expect(0);
    }
    let ns = plane.namespace(&[ENFORCE]);
    plane.apply(&ns, &stateful_set("vm", 0, &in_class("kata"))).ok();
    let check = |flags: &str| plane.podmend("admin", &format!("check --offline -n {ns} {flags}"), "");
    assert_eq!(check("-o json").json()["workloads"][0]["verdict"], "at-risk");
    assert_eq!(check("-o json --server-dry-run").json()["workloads"][0]["verdict"], "passes");
    let suggested = check("--suggest --server-dry-run").expect(0).out;
    assert_has(&suggested, "\n  - name: exempt-app");
    std::fs::write(&file, suggested).unwrap();
    let preview = format!("preview -o yaml -n {ns} --config {} -", file.path().display());
    assert!(!plane.podmend("admin", &preview, &in_class("kata").to_string()).out.contains("runAsNonRoot: true"));

    let replica = if has_policies { install::install_with_standby(&plane) } else { install(&plane, "", "") };
    plane.label(HOME, ("pod-security.kubernetes.io/warn", "restricted")).ok();
    plane.kubectl("label runtimeclass kata changed=true", "").expect(0);
    plane.label(&ns, MEND).ok();
    let record = |class| annotation(&plane.dry_run(&ns, &in_class(class)).body, "injected").to_owned();
    let exempt = until("the exemption is known", || {
        Some(record("kata")).filter(|record| record.contains("seccomp") && !record.contains("runAsNonRoot"))
    });
    assert!(!exempt.contains("capabilities"), "{exempt}");
    assert_has(&record("runc"), "runAsNonRoot=true");
    assert_eq!(check("-o json").json()["workloads"][0]["verdict"], "passes");
    let pods = format!("/api/v1/namespaces/{HOME}/pods?dryRun=All");
    assert_eq!(
        plane.call_as("podmend", reqwest::Method::POST, &pods, "application/json", Some(&in_class("kata"))).code,
        403
    );

    if has_policies {
        wait("the standby knows it", || {
            plane.call(reqwest::Method::GET, STANDBY, None).body.to_string().contains("kata")
        });
        drop(replica);
        plane.delete(install::MUTATING).ok();
        install::set_endpoints(&plane, "podmend-a", None);
        wait("the standby acts", || record("runc").contains("runAsNonRoot=true"));
        wait("it leaves the exempt pod root", || {
            record("kata").contains("seccomp") && !record("kata").contains("runAsNonRoot")
        });
    }
}
