//! Bad edits, lost leaders and a lost API server.

use crate::support::install::{self, HOME, LAST_GOOD, Replica, install};
use crate::support::plane::{MEND, Plane};
use crate::support::{annotation, pod, wait};
use crate::{BLOCKED, MENDABLE, assert_has, pool};

#[test]
fn a_bad_edit_keeps_the_last_good_baseline_even_through_a_restart() {
    let plane = pool::plane();
    let replica = install(&plane, "", "");
    let record = || annotation(&plane.dry_run("probe", &pod("db", MENDABLE)).ok(), "injected").to_owned();
    install::reload(&plane, &replica, "defaults: {container: {resources: {requests: {cpu: 77m}}}}");
    assert_has(&record(), "cpu=77m");
    wait("the copy is written", || plane.get(LAST_GOOD).to_string().contains("77m"));
    assert!(plane.events(HOME, "BaselineRejected", "").is_empty());

    install::write_baseline(&plane, "defualts: {}");
    plane.note(
        HOME,
        "BaselineRejected",
        "ConfigMap/podmend-last-good",
        "defualts: unknown key, set to {}; did you mean `defaults`?",
    );
    assert_eq!(
        (replica.sample("baseline_valid"), replica.daemon.log().matches("rejected the baseline").count()),
        (Some(0.0), 1)
    );
    assert_has(&record(), "cpu=77m");

    drop(replica);
    let replica = Replica::spawn(&plane, "podmend", "");
    install::route_to(&plane, &replica);
    assert_has(&record(), "cpu=77m");
    assert_eq!(replica.sample("baseline_valid"), Some(0.0));
    install::reload(&plane, &replica, "version: 1");
    assert_has(&record(), "cpu=10m");
    assert_eq!(replica.metric("baseline_valid"), 1.0);

    drop(replica);
    plane.patch(LAST_GOOD, "merge", &serde_json::json!({"data": {"baseline.yaml": "["}})).ok();
    assert_has(&plane.podmend("admin", "check -n probe --offline", "").expect(2).err, "is damaged");
    plane.podmend("admin", "check -n probe --offline --config config/baseline.yaml", "").expect(0);
    plane.delete(LAST_GOOD).ok();
    assert_has(
        &plane.podmend("podmend", &format!("serve -n {HOME} --config missing.yaml"), "").expect(2).err,
        "cannot read missing.yaml",
    );
}

#[test]
fn the_standby_admits_and_takes_over_when_the_leader_is_killed() {
    let plane = pool::plane();
    let leader = install(&plane, "", "");
    wait("the first replica leads", || leader.metric("leader") == 1.0);
    let standby = Replica::spawn(&plane, "podmend", "");
    install::route_to(&plane, &standby);
    let ns = plane.namespace(&[MEND]);
    plane.create(&ns, &pod("before", BLOCKED), "").ok();
    plane.note(&ns, "Unreconciled", "Pod/before", "hostPath");
    assert_eq!(["leader", "events_total", "pods"].map(|name| standby.sample(name)), [Some(0.0), None, None]);
    assert_eq!(plane.get(install::LEASE)["spec"]["leaseDurationSeconds"], 15);

    drop(leader);
    plane.create(&ns, &pod("after", BLOCKED), "").ok();
    plane.note(&ns, "Unreconciled", "Pod/after", "hostPath");
    wait("the old series is continued", || plane.events(&ns, "Unreconciled", "Pod/before")[0]["series"]["count"] == 2);
    assert_eq!((standby.metric("leader"), plane.events(&ns, "Unreconciled", "").len()), (1.0, 2));
}

#[test]
fn it_recovers_by_itself_when_the_api_server_is_killed_and_restarted() {
    // The controllers of a pooled plane would be slow to reconnect, in the next test.
    let mut plane = Plane::start(&[], false);
    let mut replica = install(&plane, "", "");
    wait("it leads", || replica.metric("leader") == 1.0);
    plane.kill_api_server();
    wait("it stops leading", || replica.sample("leader") == Some(0.0));
    assert!(replica.is_ready(), "it can still admit");
    plane.start_api_server();

    wait("it mends", || install::is_mending(&plane));
    let ns = plane.namespace(&[MEND]);
    plane.create(&ns, &pod("db", BLOCKED), "").ok();
    plane.note(&ns, "Unreconciled", "Pod/db", "hostPath");
    replica.daemon.assert_running();
    assert_eq!(replica.daemon.log().matches("failed using the Lease").count(), 1);
}
