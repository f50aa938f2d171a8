//! A rollout goes by the verdicts of `check`, and takes no risk that it could not undo.

use super::{assert_left, hold, mended, rollout, run, start_pods, unmended_namespace};
use crate::support::install::{self, install};
use crate::support::plane::ENFORCE;
use crate::support::{annotation, deployment, pod, stateful_set, wait, yaml};
use crate::{BLOCKED, MENDABLE, UNDECLARED, assert_has, default_install, pool};

#[test]
fn an_at_risk_workload_is_left_unless_the_flag_is_given() {
    let plane = default_install();
    let ns = unmended_namespace(&plane, &[stateful_set("db", 1, &pod("db", UNDECLARED))], 1);
    assert_left(&plane, &ns, 1, "leave db-0: it is at risk of not starting");
    assert_has(&run(&plane, &ns, "--allow-at-risk", 0), "Replaced 1 pod");
}

#[test]
fn a_blocked_workload_is_left_until_a_rule_accepts_it() {
    let plane = pool::plane();
    let podmend = install(&plane, "", "");
    let ns = unmended_namespace(&plane, &[stateful_set("db", 1, &pod("db", BLOCKED))], 1);
    assert_has(&run(&plane, &ns, "--allow-at-risk", 1), "leave db-0: it is blocked, so it would need a second restart");
    install::reload(&plane, &podmend, "rules: [{name: logs, accept: {reason: it reads the node's logs}}]");
    assert_has(
        &run(&plane, &ns, &format!("--config {}", install::baseline_file(&plane).display()), 0),
        "Replaced 1 pod",
    );
}

#[test]
fn with_no_undo_only_a_change_that_cannot_stop_a_container_goes_ahead() {
    let plane = default_install();
    let hardened =
        "securityContext: {runAsUser: 5, runAsNonRoot: true, seccompProfile: {type: RuntimeDefault}}, containers: [
        {name: db, image: db, securityContext: {allowPrivilegeEscalation: false, capabilities: {drop: [ALL]}}}]";
    let sets = [stateful_set("hardened", 1, &pod("db", hardened)), stateful_set("plain", 1, &pod("db", MENDABLE))];
    let ns = unmended_namespace(&plane, &sets, 2);
    plane.label(&ns, ENFORCE).ok();
    let log = run(&plane, &ns, "", 1);
    assert_has(
        &log,
        "could not be undone, since the namespace enforces a Pod Security level that refuses the unmended pod",
    );
    assert_has(&log, "give --trial, which has to pass, or --allow-at-risk");
    assert_eq!(mended(&plane, &ns), ["hardened-0"]);
    assert_has(&rollout(&plane, &ns, "--dry-run --trial").expect(0).out, "only if its trial passes");
}

#[test]
fn a_root_pod_that_pod_security_exempts_is_not_evicted() {
    let config = "{apiVersion: apiserver.config.k8s.io/v1, kind: AdmissionConfiguration, plugins: [{name: PodSecurity, configuration: {
        apiVersion: pod-security.admission.config.k8s.io/v1, kind: PodSecurityConfiguration, exemptions: {runtimeClasses: [kata]}}}]}";
    let write =
        |folder: &std::path::Path| std::fs::write(folder.join("admission.json"), yaml(config).to_string()).unwrap();
    let plane =
        crate::support::plane::Plane::start_with(&["--admission-control-config-file=admission.json"], true, write);
    let _podmend = install(&plane, "", "");
    let class = "{apiVersion: node.k8s.io/v1, kind: RuntimeClass, metadata: {name: kata}, handler: kata}";
    plane.kubectl("create -f -", &yaml(class).to_string()).expect(0);
    let set = stateful_set("db", 1, &pod("db", &format!("runtimeClassName: kata, {UNDECLARED}")));
    let ns = unmended_namespace(&plane, &[set], 1);
    plane.label(&ns, ENFORCE).ok();
    assert_left(&plane, &ns, 1, "leave db-0: ");
}

#[test]
fn check_advises_a_hold_for_each_at_risk_workload_before_the_label() {
    let plane = default_install();
    let ns = plane.namespace(&[]);
    plane.apply(&ns, &deployment("web", 1, &pod("web", UNDECLARED))).ok();
    plane.apply(&ns, &stateful_set("queue", 1, &pod("queue", UNDECLARED))).ok();
    plane.apply(&ns, &stateful_set("db", 1, &pod("db", MENDABLE))).ok();
    start_pods(&plane, &ns, 3);
    for _ in ["the hold", "the label"] {
        let report = plane.podmend("admin", &format!("check --offline -n {ns} -o json"), "").expect(1).json();
        let next = report["namespaces"][0]["next"].as_str().unwrap().replace('\'', "");
        plane.kubectl(next.strip_prefix("kubectl ").unwrap(), "").expect(0);
        assert_eq!(hold(&plane, &ns), "Deployment/web,StatefulSet/queue");
    }
    wait("the label is in force", || {
        !annotation(&plane.dry_run(&ns, &pod("probe", MENDABLE)).ok(), "injected").is_empty()
    });
    plane.kubectl(&format!("delete pods --all -n {ns}"), "").expect(0);
    start_pods(&plane, &ns, 3);
    assert_eq!(mended(&plane, &ns), ["db-0"]);
}

#[test]
fn a_container_with_a_claim_gets_no_other_user_unless_it_could_be_inspected() {
    let plane = pool::plane();
    let _podmend = install(&plane, super::RIGHT, "");
    let claim = yaml(
        "{apiVersion: v1, kind: PersistentVolumeClaim, metadata: {name: pg},
          spec: {accessModes: [ReadWriteOnce], resources: {requests: {storage: 1Gi}}}}",
    );
    let ns = unmended_namespace(&plane, &[claim, super::on_claim(UNDECLARED, "Recreate")], 1);
    assert_left(&plane, &ns, 1, "podmend could not see who owns the files of its claim");
    assert_has(&run(&plane, &ns, "--allow-at-risk", 0), "Replaced 1 pod");
}
