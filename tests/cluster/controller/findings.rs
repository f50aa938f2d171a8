//! `Unreconciled`: what podmend cannot mend, and which object is told.

use serde_json::json;

use super::{reported, start};
use crate::support::plane::MEND;
use crate::support::{deployment, pod, stateful_set, yaml};
use crate::{BLOCKED, default_install, job};

#[test]
fn a_finding_goes_on_the_pod_and_once_on_its_top_most_owner() {
    let plane = default_install();
    let ns = plane.namespace(&[MEND]);
    let mut set = stateful_set("db", 1, &pod("db", BLOCKED));
    set["metadata"]["ownerReferences"] =
        json!([{"apiVersion": "example.com/v1", "kind": "Database", "name": "mine", "uid": "1", "controller": true}]);
    plane.apply(&ns, &set).ok();
    plane.apply(&ns, &deployment("web", 2, &pod("web", BLOCKED))).ok();
    let spec = job("job", BLOCKED)["spec"]["template"]["spec"].take();
    plane.apply(&ns, &yaml(&format!("{{apiVersion: batch/v1, kind: CronJob, metadata: {{name: nightly}}, spec: {{schedule: '0 0 1 1 *', jobTemplate: {{spec: {{template: {{spec: {spec}}}}}}}}}}}"))).ok();
    plane.kubectl(&format!("create job now --from=cronjob/nightly -n {ns}"), "").expect(0);
    for about in ["Pod/db-0", "Database/mine", "Deployment/web", "CronJob/nightly"] {
        plane.note(
            &ns,
            "Unreconciled",
            about,
            "volumes[logs].hostPath: restricted allows no hostPath volume. Remedy: use a",
        );
    }
    assert_eq!(plane.events(&ns, "Unreconciled", "Deployment/web").len(), 1);
    assert!(
        plane
            .events(&ns, "Unreconciled", "")
            .iter()
            .all(|e| !["ReplicaSet", "StatefulSet", "Job"].contains(&e["regarding"]["kind"].as_str().unwrap()))
    );
}

#[test]
fn a_pod_is_judged_at_the_version_that_its_namespace_enforces() {
    let plane = default_install();
    // This sysctl has been allowed since 1.29.
    let tuned = pod(
        "tuned",
        "securityContext: {runAsUser: 5, sysctls: [{name: net.ipv4.tcp_fin_timeout, value: '9'}]}, containers: [{name: a, image: a}]",
    );
    let ns = plane.namespace(&[MEND]);
    start(&plane, &ns, &tuned);
    assert!(reported(&plane, &ns, "Unreconciled").is_empty());
    plane.label(&ns, ("pod-security.kubernetes.io/enforce-version", "v1.28")).ok();
    plane.note(&ns, "Unreconciled", "Pod/tuned", "net.ipv4.tcp_fin_timeout");
}

#[test]
fn a_misspelt_mode_is_reported_on_the_namespace() {
    let plane = default_install();
    let typo = plane.namespace(&[(MEND.0, "mned")]);
    plane.note(&typo, "Unreconciled", &format!("Namespace/{typo}"), "podmend.io/mode is \"mned\"");
}
