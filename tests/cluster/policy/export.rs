//! `podmend export`, in a cluster where no podmend runs.

use super::plane_with_policies;
use crate::kubelet::{running, with_kubelet};
use crate::rollout::start_pods;
use crate::support::install;
use crate::support::plane::{ENFORCE, MEND};
use crate::support::{annotation, pod, stateful_set, wait};
use crate::{UNDECLARED, assert_has};

#[test]
fn check_and_rollout_take_a_namespace_to_restricted_with_the_policy_alone() {
    let plane = plane_with_policies();
    let ns = plane.namespace(&[]);
    plane.apply(&ns, &stateful_set("db", 2, &pod("db", UNDECLARED))).ok();
    start_pods(&plane, &ns, 2);
    install::write_baseline(
        &plane,
        "{presets: [mysql-operator-sources], defaults: {container: {securityContext: {runAsUser: 999}}}}",
    );
    let config = format!("--config {}", install::baseline_file(&plane).display());
    let exported = plane.podmend("admin", &format!("export --api-version v1beta1 {config}"), "").expect(0);
    assert_has(&exported.err, "pods get nothing from");
    plane.kubectl("apply -f -", &exported.out).expect(0);
    plane.named_namespace("probe", &[MEND]);
    wait("the policy is in force", || install::is_mending(&plane));

    let check = |flags: &str| plane.podmend("admin", &format!("check --offline -n {ns} {flags}"), "");
    assert_has(&check("").out, "podmend does not mend it yet");
    plane.label(&ns, MEND).ok();
    assert_has(&check("").out, "rollout -n");
    let rollout = format!("rollout --offline -n {ns} --yes --settle 0s");
    let log = with_kubelet(&plane, &ns, |pod, _| running(pod), || plane.podmend("admin", &rollout, "").expect(0).out);
    assert_has(&log, "Replaced 2 pods");
    assert_eq!(annotation(&plane.pod(&ns, "db-0"), "mended-by"), "policy");
    assert_has(&check("").out, "It is safe to enforce");
    assert_eq!(check("-o json").json()["namespaces"][0]["outlivesOutage"], true);
    assert!(plane.label(&ns, ENFORCE).warnings.is_empty());

    install::write_baseline(&plane, "defaults: {container: {securityContext: {runAsUser: 998}}}");
    assert_has(&check(&config).out, "| kubectl apply -f -");
}
