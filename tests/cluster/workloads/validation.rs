//! A workload whose pods would be blocked draws a warning, or is refused under `rejectWorkloads`.

use serde_json::{Value, json};

use crate::support::install::{self, Replica, install};
use crate::support::plane::{DRY_RUN, MEND, Plane, Reply, path_of};
use crate::support::{deployment, kubectl_apply_twice, pod, stateful_set, yaml};
use crate::{BLOCKED, MENDABLE, assert_has, default_install, job, pool};

fn blocked_set(name: &str) -> Value {
    stateful_set(name, 0, &pod("db", BLOCKED))
}

/// Installs podmend with `rejectWorkloads`, and gives an opted-in namespace whose StatefulSet `old` was blocked before that.
fn install_rejecting(plane: &Plane) -> (Replica, String) {
    let replica = install(plane, "", "");
    let ns = plane.namespace(&[MEND]);
    plane.apply(&ns, &blocked_set("old")).ok();
    install::reload(plane, &replica, "rejectWorkloads: true");
    (replica, ns)
}

#[track_caller]
fn assert_accepted_silently(reply: &Reply) {
    assert!(reply.is_ok() && reply.warnings.is_empty(), "{reply:?}");
}

#[test]
fn a_blocked_workload_draws_a_warning_and_is_stored_unchanged() {
    let plane = default_install();
    let ns = plane.namespace(&[MEND]);
    kubectl_apply_twice(&plane, &ns, &blocked_set("applied"));
    let set = blocked_set("db");
    let warned = plane.apply(&ns, &set);
    assert_has(&warned.warnings.concat(), "podmend: its pods would be blocked: volumes[logs].hostPath");
    assert_eq!(warned.ok()["spec"]["template"], plane.dry_run("default", &set).ok()["spec"]["template"]);
}

#[test]
fn a_mendable_workload_draws_no_warning() {
    let plane = default_install();
    assert_accepted_silently(&plane.apply(&plane.namespace(&[MEND]), &deployment("fine", 0, &pod("db", MENDABLE))));
}

#[test]
fn a_new_blocked_workload_is_refused_unless_a_cron_job_made_it_or_the_namespace_is_a_dry_run() {
    let plane = pool::plane();
    let (_podmend, ns) = install_rejecting(&plane);
    assert_has(
        plane.apply(&ns, &deployment("new", 0, &pod("db", BLOCKED))).message(),
        "its pods would be blocked: volumes[logs].hostPath",
    );
    assert_has(plane.apply(&ns, &job("direct", BLOCKED)).message(), "denied the request");

    let mut scheduled = job("scheduled", BLOCKED);
    scheduled["metadata"]["ownerReferences"] =
        json!([{"apiVersion": "batch/v1", "kind": "CronJob", "name": "nightly", "uid": "1", "controller": true}]);
    plane.dry_run(&ns, &scheduled).ok();
    let trial = plane.apply(&plane.namespace(&[DRY_RUN]), &blocked_set("trial"));
    assert!(trial.is_ok() && trial.warnings.len() == 1, "{trial:?}");
}

#[test]
fn an_update_is_refused_only_for_the_violations_that_it_adds() {
    let plane = pool::plane();
    let (_podmend, ns) = install_rejecting(&plane);
    plane.apply(&ns, &deployment("fine", 0, &pod("db", MENDABLE))).ok();
    assert_has(plane.apply(&ns, &deployment("fine", 0, &pod("db", BLOCKED))).message(), "denied the request");

    let mut old = blocked_set("old");
    old["spec"]["replicas"] = 1.into();
    old["spec"]["template"]["spec"]["containers"][0]["image"] = "db:2".into();
    plane.apply(&ns, &old).ok();
    old["spec"]["template"]["spec"]["hostPID"] = true.into();
    let refusal = plane.apply(&ns, &old);
    assert!(refusal.message().contains("hostPID") && !refusal.message().contains("hostPath"), "{refusal:?}");
    plane.delete(&path_of(&ns, &old)).ok();
}

#[test]
fn a_violation_that_was_put_right_cannot_come_back() {
    let plane = pool::plane();
    let (_podmend, ns) = install_rejecting(&plane);
    assert_accepted_silently(&plane.apply(&ns, &stateful_set("old", 0, &pod("db", MENDABLE))));
    assert_eq!(plane.apply(&ns, &blocked_set("old")).code, 403);
}

#[test]
fn a_claim_template_replaces_the_volume_of_its_name_and_a_mount_of_neither_is_refused() {
    let plane = pool::plane();
    let (_podmend, ns) = install_rejecting(&plane);
    let mut claimed = blocked_set("claimed");
    claimed["spec"]["volumeClaimTemplates"] =
        yaml("[{metadata: {name: logs}, spec: {accessModes: [ReadWriteOnce], resources: {requests: {storage: 1Gi}}}}]");
    claimed["spec"]["template"]["spec"]["containers"][0]["volumeMounts"] =
        json!([{"name": "logs", "mountPath": "/logs"}]);
    plane.dry_run(&ns, &claimed).ok();
    // From 1.34 the API server refuses this itself.
    claimed["spec"]["template"]["spec"]["containers"][0]["volumeMounts"][0]["name"] = "lgos".into();
    assert_has(
        plane.dry_run(&ns, &claimed).message(),
        if plane.minor < 34 { "no volume is named lgos" } else { "lgos" },
    );
}

#[test]
fn an_update_that_loses_the_rule_for_its_user_draws_a_warning() {
    let plane = pool::plane();
    let rule = "{name: db, match: {images: ['db:15']}, defaults: {container: {securityContext: {runAsUser: 999}}}}";
    let _podmend = install(&plane, &format!("rules: [{rule}]"), "");
    let ns = plane.namespace(&[MEND]);
    let set = |tag: &str, replicas| {
        stateful_set("db", replicas, &pod("db", &format!("containers: [{{name: db, image: 'db:{tag}'}}]")))
    };
    assert_accepted_silently(&plane.apply(&ns, &set("15", 0)));
    assert_accepted_silently(&plane.apply(&ns, &set("15", 1)));
    assert_has(
        &plane.apply(&ns, &set("15.1", 1)).warnings.concat(),
        "its pods may not start: rule db no longer matches them, so they lose containers[db].securityContext.runAsUser=999",
    );
}

#[test]
fn a_container_that_may_not_start_draws_a_warning_when_its_workload_is_applied() {
    let plane = pool::plane();
    let rule =
        "{name: pg, match: {images: ['postgres:*']}, defaults: {container: {securityContext: {runAsUser: 999}}}}";
    let _podmend = install(&plane, &format!("rules: [{rule}]"), "");
    let lenient = plane.namespace(&[MEND]);
    let enforcing = plane.namespace(&[MEND, crate::support::plane::ENFORCE]);
    let warnings = |namespace: &str, image: &str| {
        let pod = pod("p", &format!("containers: [{{name: app, image: '{image}'}}]"));
        let reply = plane.create(namespace, &crate::support::deployment("web", 1, &pod), "?dryRun=All");
        reply.warnings.iter().filter(|warning| warning.contains("podmend:")).cloned().collect::<String>()
    };
    crate::support::wait("the warning comes", || warnings(&enforcing, "app:1").contains("container app may not start"));
    assert_eq!(warnings(&lenient, "app:1"), "");
    assert_has(
        &warnings(&lenient, "postgres:16-alpine"),
        "rule pg gives it the UID 999, but the server of postgres:16-alpine and its data have the UID 70",
    );
    assert_eq!(warnings(&enforcing, "postgres:16"), "");
}
