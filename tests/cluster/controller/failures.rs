//! `StartFailed`: a mended container that does not start, and the field that is blamed.

use serde_json::{Value, json};

use super::reported;
use crate::kubelet::{crashed, refused};
use crate::support::install::{self, install};
use crate::support::plane::{ENFORCE, MEND, Plane};
use crate::support::{annotation, pod, yaml};
use crate::{MENDABLE, UNDECLARED, assert_has, default_install, pool};

fn create_with_status(plane: &Plane, namespace: &str, pod: &Value, status: &Value) {
    plane.create(namespace, pod, "").ok();
    plane.set_status(namespace, pod["metadata"]["name"].as_str().unwrap(), status).ok();
}

#[test]
fn a_refusal_is_blamed_on_non_root_only_if_podmend_injected_it() {
    let plane = pool::plane();
    let _podmend = install(&plane, "assumeNonRoot: true", "");
    let ns = plane.namespace(&[MEND]);
    let own = "containers: [{name: app, image: app, securityContext: {runAsNonRoot: true}}]";
    create_with_status(&plane, &ns, &pod("root", UNDECLARED), &refused("app"));
    create_with_status(&plane, &ns, &pod("own-choice", own), &refused("app"));
    plane.note(&ns, "StartFailed", "Pod/root", "Cause (certain): containers[app].securityContext.runAsNonRoot=true");
    assert_eq!(reported(&plane, &ns, "StartFailed"), ["root"]);
}

#[test]
fn the_rule_in_the_note_takes_the_cause_away_from_the_next_pod() {
    let plane = pool::plane();
    let replica = install(&plane, "assumeNonRoot: true", "");
    let ns = plane.namespace(&[MEND]);
    create_with_status(&plane, &ns, &pod("root", UNDECLARED), &refused("app"));
    let note = plane.note(&ns, "StartFailed", "Pod/root", "runAsNonRoot=true");
    let next_non_root = || {
        plane.dry_run(&ns, &pod("next", UNDECLARED)).ok()["spec"]["containers"][0]["securityContext"]["runAsNonRoot"]
            .clone()
    };
    assert_eq!(next_non_root(), true);
    let rule = &note[note.find('{').unwrap()..];
    install::reload(&plane, &replica, &format!("{{assumeNonRoot: true, rules: [{rule}]}}"));
    assert_eq!(next_non_root(), Value::Null);
}

#[test]
fn a_crash_is_blamed_on_an_injected_field_only_if_the_container_never_ran_steadily() {
    let plane = pool::plane();
    let _podmend = install(&plane, "assumeNonRoot: true", "");
    let ns = plane.namespace(&[MEND]);
    create_with_status(&plane, &ns, &pod("crashing", UNDECLARED), &crashed("app", "00:00:03"));
    create_with_status(&plane, &ns, &pod("was-steady", UNDECLARED), &crashed("app", "09:00:00"));
    let cause = "Cause (possible): containers[app].securityContext.capabilities.drop=[ALL]";
    plane.note(&ns, "StartFailed", "Pod/crashing", cause);
    assert_eq!(reported(&plane, &ns, "StartFailed"), ["crashing"]);
}

#[test]
fn an_oom_kill_is_blamed_on_an_injected_memory_limit_and_on_no_other_field() {
    let plane = pool::plane();
    let _podmend = install(&plane, "defaults: {container: {resources: {limits: {memory: 64Mi}}}}", "");
    let ns = plane.namespace(&[MEND]);
    let mut killed = crashed("db", "00:00:03");
    let end = &mut killed["containerStatuses"][0]["lastState"]["terminated"];
    end["reason"] = "OOMKilled".into();
    end["exitCode"] = 137.into();
    let mut own_limit = pod("own-limit", MENDABLE);
    own_limit["spec"]["containers"][0]["resources"] = json!({"limits": {"memory": "1Gi"}});
    create_with_status(&plane, &ns, &own_limit, &killed);
    create_with_status(&plane, &ns, &pod("limited", MENDABLE), &killed);

    plane.note(&ns, "StartFailed", "Pod/limited", "Cause (likely): containers[db].resources.limits.memory=64Mi");
    // Any other crash would be blamed on this field.
    assert_has(annotation(&plane.pod(&ns, "own-limit"), "injected"), "capabilities.drop=[ALL]");
    assert_eq!(reported(&plane, &ns, "StartFailed"), ["limited"]);
}

#[test]
fn a_pod_that_was_ended_by_a_disruption_did_not_fail_to_start() {
    let plane = default_install();
    let ns = plane.namespace(&[MEND, ENFORCE]);
    let spec = format!("restartPolicy: Never, {MENDABLE}");
    let mut failed = yaml(
        "{phase: Failed, containerStatuses: [{name: db, ready: false, state: {terminated: {exitCode: 1,
            message: 'operation not permitted', startedAt: '2026-01-01T00:00:00Z', finishedAt: '2026-01-01T00:00:03Z'}}}]}",
    );
    create_with_status(&plane, &ns, &pod("failed", &spec), &failed);
    failed["conditions"] = json!([{"type": "DisruptionTarget", "status": "True", "reason": "PreemptionByScheduler"}]);
    create_with_status(&plane, &ns, &pod("preempted", &spec), &failed);

    plane.note(&ns, "StartFailed", "Pod/failed", "Cause (likely): containers[db].securityContext.capabilities.drop");
    assert_eq!(reported(&plane, &ns, "StartFailed"), ["failed"]);
}
