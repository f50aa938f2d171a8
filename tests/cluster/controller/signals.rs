//! How Events are written, and what the log and the metrics hold.

use serde_json::json;

use super::{catch_up, start};
use crate::support::install::install;
use crate::support::plane::{MEND, Plane};
use crate::support::{pod, read, wait};
use crate::{BLOCKED, MENDABLE, assert_has, default_install, pool};

/// Starts a sound pod and a blocked one, each named `db`, and returns their two namespaces.
fn sound_and_unsound(plane: &Plane) -> (String, String) {
    let (sound, unsound) = (plane.namespace(&[MEND]), plane.namespace(&[MEND]));
    start(plane, &sound, &pod("db", MENDABLE));
    start(plane, &unsound, &pod("db", BLOCKED));
    (sound, unsound)
}

#[test]
fn renewal_keeps_a_standing_finding_in_one_series_and_writes_nothing_for_a_sound_pod() {
    let plane = pool::plane();
    let _podmend = install(&plane, "", "--event-renewal 1s");
    let (sound, unsound) = sound_and_unsound(&plane);
    let before = plane.pod(&sound, "db");
    wait("the series is renewed", || {
        plane.events(&unsound, "Unreconciled", "").iter().any(|event| event["series"]["count"].as_i64() > Some(3))
    });
    assert_eq!(plane.events(&unsound, "Unreconciled", "").len(), 1);
    assert_eq!(plane.pod(&sound, "db"), before);
    assert_eq!(plane.get(&format!("/api/v1/namespaces/{sound}/events"))["items"], json!([]));
}

#[test]
fn kubectl_can_select_podmends_events() {
    let plane = default_install();
    let (_, unsound) = sound_and_unsound(&plane);
    plane.note(&unsound, "Unreconciled", "Pod/db", "hostPath");
    let selected = plane.kubectl(&format!("get events -n {unsound} --field-selector reportingComponent=podmend"), "");
    assert_has(&selected.expect(0).out, "Unreconciled");
}

#[test]
fn a_pods_environment_never_reaches_the_log() {
    let plane = default_install();
    let mut secretive = pod("db", MENDABLE);
    secretive["spec"]["containers"][0]["env"] = json!([{"name": "PASSWORD", "value": "hunter2"}]);
    start(&plane, &plane.namespace(&[MEND]), &secretive);
    catch_up(&plane);
    let log = plane.replica.daemon.log();
    assert_has(&log, "serving");
    assert!(!log.contains("hunter2"), "{log}");
}

#[test]
fn every_metric_is_documented() {
    let plane = default_install();
    // A metric with labels may be left out until it has a sample.
    catch_up(&plane);
    let (reference, metrics) = (read("docs/signals.md"), plane.replica.metrics());
    let declared: Vec<_> = metrics.lines().filter_map(|line| line.strip_prefix("# TYPE ")?.split_once(' ')).collect();
    assert!(!declared.is_empty(), "{metrics}");
    for (name, kind) in declared {
        assert_has(&reference, &format!("| `{name}{}` |", if kind == "counter" { "_total" } else { "" }));
    }
}

#[test]
fn every_admission_is_timed_and_injected_fields_are_counted() {
    let plane = pool::plane();
    let replica = install(&plane, "", "");
    sound_and_unsound(&plane);
    assert!(replica.sample(r#"injected_fields_total{field="securityContext.seccompProfile.type"}"#) >= Some(2.0));
    let admissions = replica.sample("admissions_total");
    assert!(admissions >= Some(2.0), "{admissions:?}");
    assert_eq!(replica.sample("admission_duration_seconds_count"), admissions);
}

#[test]
fn an_emptied_baseline_file_takes_no_rule_away() {
    let plane = crate::pool::plane();
    let replica = install(&plane, "rules: [{name: r, defaults: {pod: {securityContext: {runAsUser: 27}}}}]", "");
    crate::support::install::write_baseline(&plane, "");
    plane.note(crate::support::install::HOME, "BaselineRejected", "", "the baseline file is empty");
    assert_eq!(replica.metric("baseline_valid"), 0.0);
    let mended = plane.dry_run("probe", &pod("db", crate::UNDECLARED)).ok();
    assert_eq!(mended["spec"]["securityContext"]["runAsUser"], 27);
}

#[test]
fn a_namespace_that_a_killed_trial_has_left_gets_an_event() {
    let plane = crate::pool::plane();
    let ns = "podmend-trial-killed";
    plane.named_namespace(ns, &[("podmend.io/trial", "true")]);
    let _podmend = install(&plane, "", "");
    plane.note(ns, "Unreconciled", "", "is left over");
    plane.label(ns, ("podmend.io/trial", "")).ok();
}
