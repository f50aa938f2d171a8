//! `podmend serve --standby`.

use reqwest::Method;
use serde_json::json;

use super::plane_with_policies;
use crate::controller::reported;
use crate::kubelet::running;
use crate::rollout::start_pods;
use crate::support::install::{self, HOME, MUTATING, Replica, STANDBY};
use crate::support::plane::{ENFORCE, MEND, Plane, Reply};
use crate::support::{annotation, items, pod, stateful_set, until, wait, yaml};
use crate::{MENDABLE, assert_has, pool};

fn await_state(replica: &Replica, state: &str) {
    wait(&format!("the standby is {state}"), || replica.metric(&format!("standby_state{{state=\"{state}\"}}")) == 1.0);
}

fn outage(plane: &Plane, namespace: &str) -> (serde_json::Value, String) {
    let check = format!("check --offline -n {namespace}");
    let outlives =
        plane.podmend("admin", &format!("{check} -o json"), "").json()["namespaces"][0]["outlivesOutage"].take();
    (outlives, plane.podmend("admin", &check, "").out)
}

/// The chart's default, where the tests' own is Fail.
fn fail_open(plane: &Plane) {
    let webhooks = plane.get(MUTATING)["webhooks"].take();
    let entries: Vec<_> =
        items(&webhooks).iter().map(|entry| json!({"name": entry["name"], "failurePolicy": "Ignore"})).collect();
    plane.patch(MUTATING, "strategic-merge", &json!({"webhooks": entries})).ok();
}

#[test]
fn the_standby_follows_the_baseline_and_acts_only_while_no_replica_is_ready() {
    let plane = plane_with_policies();
    let replica = install::install_with_standby(&plane);
    await_state(&replica, "ready");
    let ns = plane.namespace(&[MEND, ENFORCE]);
    plane.apply(&ns, &stateful_set("db", 2, &pod("db", MENDABLE))).ok();
    start_pods(&plane, &ns, 2);
    assert_eq!(annotation(&plane.pod(&ns, "db-0"), "mended-by"), "");
    assert_eq!(plane.get(STANDBY)["metadata"]["ownerReferences"][0]["name"], "podmend-standby");
    assert_has(&outage(&plane, &ns).1, "every new pod would be refused, since its webhooks have failurePolicy: Fail");
    fail_open(&plane);
    assert_eq!(outage(&plane, &ns).0, true);

    let hash = || annotation(&plane.get(STANDBY), "config-hash").to_owned();
    let first = hash();
    install::reload(&plane, &replica, "rules: [{name: r, defaults: {container: {resources: {requests: {cpu: 77m}}}}}]");
    wait("the policy follows", || hash() != first);

    drop(replica);
    install::set_endpoints(&plane, "podmend-a", Some(false));
    let record = || annotation(&plane.dry_run(&ns, &pod("p", MENDABLE)).body, "injected").to_owned();
    wait("the policy takes over", || record().contains("cpu=77m"));
    let old = plane.delete(&format!("/api/v1/namespaces/{ns}/pods/db-1")).ok();
    wait("the member is back", || plane.pod(&ns, "db-1")["metadata"]["uid"] != old["metadata"]["uid"]);
    let member = plane.pod(&ns, "db-1");
    assert_eq!(annotation(&member, "mended-by"), "policy");
    assert_eq!(member["spec"]["containers"][0]["resources"], json!({"requests": {"cpu": "77m"}}));
    plane.set_status(&ns, "db-1", &running(&member)).ok();

    // db-0 is from the first baseline, and db-1 lacks only a blanket request.
    plane.delete(install::LEASE).ok();
    let replica = Replica::spawn(&plane, "podmend", "--standby podmend");
    install::route_to(&plane, &replica);
    plane.note(&ns, "RestartNeeded", "Pod/db-0", "cpu=77m");
    reported(&plane, &ns, "RestartNeeded");
    // The first replica may have reported the earlier pod of that name.
    let events = plane.events(&ns, "RestartNeeded", "Pod/db-1");
    assert!(events.iter().all(|event| event["regarding"]["uid"] == old["metadata"]["uid"]), "{events:?}");

    let rules: Vec<_> = (0..501).map(|number| json!({"name": number.to_string(), "assumeNonRoot": true})).collect();
    install::reload(&plane, &replica, &json!({"rules": rules}).to_string());
    await_state(&replica, "too-large");
    plane.note(HOME, "Unreconciled", "", "it has 501 rules, and the limit is 500");
    assert_eq!(plane.call(Method::GET, STANDBY, None).code, 404);
    fail_open(&plane);
    assert_has(&outage(&plane, &ns).1, "since podmend has no standby policy");
}

#[test]
fn the_standby_acts_after_it_was_removed_and_an_empty_slice_beside_a_ready_one_is_harmless() {
    let plane = plane_with_policies();
    let ns = plane.namespace(&[MEND, ENFORCE]);
    let admit = || plane.dry_run(&ns, &pod("p", MENDABLE));
    for _ in ["installed", "installed again"] {
        let replica = install::install_with_standby(&plane);
        await_state(&replica, "ready");
        fail_open(&plane);
        drop(replica);
        install::set_endpoints(&plane, "podmend-a", None);
        wait("the policy takes over", || annotation(&admit().body, "mended-by") == "policy");
        plane.kubectl("delete mutatingadmissionpolicybindings,mutatingadmissionpolicies --all", "").expect(0);
        wait("the policy is gone", || !admit().is_ok());
        plane.kubectl(&format!("delete endpointslices,leases --all -n {HOME}"), "").expect(0);
    }

    let replica = install::install_with_standby(&plane);
    let first = until("the policy is there", || Some(plane.call(Method::GET, STANDBY, None)).filter(Reply::is_ok)).body;
    install::reload(&plane, &replica, "rules: [{name: r, defaults: {container: {resources: {requests: {cpu: 2}}}}}]");
    wait("the policy follows", || annotation(&plane.get(STANDBY), "config-hash") != annotation(&first, "config-hash"));
    let range = "{apiVersion: v1, kind: LimitRange, metadata: {name: r}, spec: {limits: [{type: Pod, max: {cpu: 1}}]}}";
    plane.apply(&ns, &yaml(range)).ok();
    install::set_endpoints(&plane, "podmend-b", None);
    // This namespace is for the policy alone, and so shows when it acts.
    let unwatched = plane.namespace(&[MEND, ("engine", "policy")]);
    let mut webhooks = plane.get(MUTATING)["webhooks"].take();
    for entry in webhooks.as_array_mut().unwrap() {
        let others = json!({"key": "engine", "operator": "DoesNotExist"});
        entry["namespaceSelector"]["matchExpressions"].as_array_mut().unwrap().push(others);
    }
    plane.patch(MUTATING, "merge", &json!({"webhooks": webhooks})).ok();
    wait("the policy acts", || {
        let admitted = plane.dry_run(&unwatched, &pod("p", MENDABLE)).body;
        annotation(&admitted, "mended-by") == "policy" && annotation(&admitted, "injected").contains("cpu=2")
    });
    let limited = MENDABLE.replace("}]", "}, {name: b, image: b, resources: {limits: {cpu: 100m}}}]");
    let mended = until("the webhook knows the LimitRange", || {
        Some(plane.dry_run(&ns, &pod("p", &limited))).filter(Reply::is_ok)
    });
    assert_eq!(mended.body["spec"]["containers"][0]["resources"], json!({"requests": {"memory": "32Mi"}}));
    assert_eq!(annotation(&mended.body, "mended-by"), "");
    plane.create(&ns, &pod("p", &limited), "").ok();
    fail_open(&plane);
    let (outlives, report) = outage(&plane, &ns);
    assert_eq!(outlives, false);
    assert_has(&report, "a LimitRange would refuse new pods");
}

#[test]
fn a_cluster_without_the_api_is_a_state_and_check_says_what_that_means() {
    let plane = pool::plane();
    let replica = install::install(&plane, "", "--standby podmend");
    await_state(&replica, "unsupported");
    assert_has(&replica.daemon.log(), "the cluster does not serve MutatingAdmissionPolicy");
    fail_open(&plane);
    let ns = plane.namespace(&[MEND, ENFORCE]);
    assert_eq!(outage(&plane, &ns).0, true);
    plane.apply(&ns, &stateful_set("db", 1, &pod("db", MENDABLE))).ok();
    start_pods(&plane, &ns, 1);
    let (outlives, report) = outage(&plane, &ns);
    assert_eq!(outlives, false);
    assert_has(&report, "this cluster does not serve the MutatingAdmissionPolicy API");
}
