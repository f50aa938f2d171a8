//! The Events that admission leaves, where there is no pod or no annotation to hold a record.

use std::collections::HashSet;

use serde_json::{Value, json};

use crate::support::install::{self, install};
use crate::support::plane::{ENFORCE, MEND, Plane, path_of};
use crate::support::{corpus, pod, stateful_set, until, wait, yaml};
use crate::{BLOCKED, UNDECLARED, assert_has, default_install, pool};

/// Applies a StatefulSet whose pod is refused for its init container. Returns it, and the note that says so.
fn refused_set(plane: &Plane, namespace: &str) -> (Value, String) {
    let set = plane.apply(namespace, &stateful_set("mycluster", 1, &corpus("mysql-server"))).ok();
    let field = "initContainers[fixdatadir].securityContext.runAsUser";
    (set, plane.note(namespace, "Unreconciled", "StatefulSet/mycluster", field))
}

/// The note of each Event, once each has counted several retries.
fn repeated_notes(plane: &Plane, namespace: &str) -> Vec<Value> {
    let is_repeated = |event: &Value| event["series"]["count"].as_i64() > Some(3);
    let events = until("the retries are counted", || {
        Some(plane.events(namespace, "Unreconciled", ""))
            .filter(|events| !events.is_empty() && events.iter().all(is_repeated))
    });
    events.iter().map(|event| event["note"].clone()).collect()
}

/// Makes the StatefulSet controller try again now, without waiting for its backoff.
fn retry_now(plane: &Plane, namespace: &str, set: &Value) {
    plane.patch(&path_of(namespace, set), "merge", &json!({"metadata": {"labels": {"retry": "now"}}})).ok();
}

#[test]
fn a_refused_stateful_set_is_told_why_and_which_preset_helps() {
    let plane = default_install();
    let ns = plane.namespace(&[MEND, ENFORCE]);
    let (_, note) = refused_set(&plane, &ns);
    assert_has(&note, "MySQL Operator: turn on the preset mysql-operator");
    assert_has(&plane.kubectl(&format!("describe statefulset mycluster -n {ns}"), "").expect(0).out, "fixdatadir");
}

#[test]
fn repeated_refusals_are_one_series_until_the_finding_changes() {
    let plane = pool::plane();
    let replica = install(&plane, "", "");
    let ns = plane.namespace(&[MEND, ENFORCE]);
    let (set, _) = refused_set(&plane, &ns);
    let notes = repeated_notes(&plane, &ns);
    assert_eq!(notes.iter().map(Value::to_string).collect::<HashSet<_>>().len(), notes.len(), "{notes:?}");

    install::reload(
        &plane,
        &replica,
        "rules: [{name: r, match: {containers: [fixdatadir]}, override: {container: {securityContext: {runAsUser: 27, runAsNonRoot: true}}}}]",
    );
    retry_now(&plane, &ns, &set);
    wait("the changed finding has an Event", || {
        plane.events(&ns, "Unreconciled", "").iter().any(|event| !notes.contains(&event["note"]))
    });
}

#[test]
fn a_refused_stateful_set_runs_once_a_rule_allows_and_keeps_its_template() {
    let plane = pool::plane();
    let replica = install(&plane, "", "");
    let ns = plane.namespace(&[MEND, ENFORCE]);
    let (set, _) = refused_set(&plane, &ns);
    install::reload(&plane, &replica, "rules: [{name: no-chown, removeInitContainers: [fixdatadir]}]");
    retry_now(&plane, &ns, &set);
    plane.pod(&ns, "mycluster-0");
    let described = plane.kubectl(&format!("describe pod mycluster-0 -n {ns}"), "").expect(0).out;
    assert_has(&described, "initContainers[fixdatadir] removed (rule no-chown)");
    assert_has(&described, "securityContext.seccompProfile.type=RuntimeDefault (defaults)");
    assert_eq!(plane.get(&path_of(&ns, &set))["spec"]["template"], set["spec"]["template"]);
}

#[test]
fn a_dry_run_gets_a_warning_and_leaves_no_event() {
    let plane = default_install();
    let ns = plane.namespace(&[MEND, ENFORCE]);
    let owned_by = |owner: &str| {
        let mut pod = pod("db", BLOCKED);
        pod["metadata"]["ownerReferences"] =
            json!([{"apiVersion": "example.com/v1", "kind": "Db", "name": owner, "uid": owner}]);
        pod
    };
    let refused = plane.dry_run(&ns, &owned_by("tried"));
    assert_has(&refused.warnings.concat(), "podmend: volumes[logs].hostPath: restricted allows no hostPath volume");
    assert_has(plane.create(&ns, &owned_by("made"), "").message(), "violates PodSecurity");
    plane.note(&ns, "Unreconciled", "Db/made", "volumes[logs].hostPath");
    assert_eq!(plane.events(&ns, "Unreconciled", "Db/tried"), [] as [Value; 0]);
}

#[test]
fn kubectl_debug_works_under_restricted_and_an_event_is_its_record() {
    let plane = default_install();
    let ns = plane.namespace(&[MEND, ENFORCE]);
    plane.create(&ns, &pod("app", UNDECLARED), "").ok();
    for name in ["first", "second"] {
        plane.kubectl(&format!("debug app -n {ns} --image=busybox --profile=baseline -c {name}"), "").expect(0);
        plane.note(&ns, "Injected", "Pod/app", &format!("ephemeralContainers[{name}].securityContext.runAsUser=65532"));
    }
    let expected =
        yaml("{runAsNonRoot: true, runAsUser: 65532, allowPrivilegeEscalation: false, capabilities: {drop: [ALL]}}");
    assert_eq!(plane.pod(&ns, "app")["spec"]["ephemeralContainers"][1]["securityContext"], expected);
}
