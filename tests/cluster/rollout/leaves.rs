//! The pods that a rollout names and does not evict.

use serde_json::json;

use super::{add_quota, assert_left, budget, mended, rollout, unmended_namespace};
use crate::injector::Injector;
use crate::kubelet::{running, with_kubelet};
use crate::support::install::{self, MUTATING, install};
use crate::support::plane::{ENFORCE, Plane, path_of};
use crate::support::{pod, stateful_set, wait, yaml};
use crate::{MENDABLE, assert_has, default_install, job, pool};

/// A namespace whose pod `db-0` needs a restart, in a cluster that has lost podmend's mutating webhooks.
fn namespace_without_webhooks(plane: &Plane) -> String {
    let ns = unmended_namespace(plane, &[stateful_set("db", 1, &pod("db", MENDABLE))], 1);
    let gone = plane.patch(MUTATING, "merge", &json!({"webhooks": []})).ok();
    assert!(gone["webhooks"].is_null());
    wait("nothing is mended", || !install::is_mending(plane));
    ns
}

#[test]
fn a_pod_with_no_owner_is_left() {
    let plane = default_install();
    let ns = unmended_namespace(&plane, &[pod("bare", MENDABLE)], 1);
    assert_left(&plane, &ns, 0, "leave bare: it has no controller, so nothing would recreate it");
}

#[test]
fn a_jobs_pod_is_left() {
    let plane = default_install();
    let ns = unmended_namespace(&plane, &[job("job", MENDABLE)], 1);
    assert_left(&plane, &ns, 0, ": it is a Job's pod");
}

#[test]
fn an_operators_pod_that_runs_once_is_left() {
    let plane = default_install();
    let mut restore = pod("restore", &format!("restartPolicy: Never, {MENDABLE}"));
    restore["metadata"]["ownerReferences"] =
        json!([{"apiVersion": "example.com/v1", "kind": "Cluster", "name": "one", "uid": "1", "controller": true}]);
    let ns = unmended_namespace(&plane, &[restore], 1);
    assert_left(&plane, &ns, 0, "leave restore: its restartPolicy is not Always");
}

#[test]
fn a_pod_that_is_annotated_to_be_ignored_is_left() {
    let plane = default_install();
    let ns = unmended_namespace(&plane, &[stateful_set("debugged", 1, &pod("db", MENDABLE))], 1);
    plane.kubectl(&format!("annotate pod debugged-0 podmend.io/ignore=true -n {ns}"), "").expect(0);
    assert_left(&plane, &ns, 0, "leave debugged-0: it is annotated");
}

#[test]
fn a_pod_whose_template_has_a_pending_change_is_left() {
    let plane = default_install();
    let mut set = stateful_set("pending", 1, &pod("db", MENDABLE));
    set["spec"]["updateStrategy"] = json!({"type": "OnDelete"});
    let ns = unmended_namespace(&plane, std::slice::from_ref(&set), 1);
    set["spec"]["template"]["spec"]["containers"][0]["args"] = json!(["--upgrade"]);
    plane.apply(&ns, &set).ok();
    assert_left(&plane, &ns, 1, "leave pending-0: evicting it would also deploy a pending change");
}

#[test]
fn a_pod_whose_replacement_would_not_be_mended_is_left() {
    let plane = pool::plane();
    let _podmend = install(&plane, "", "");
    let ns = namespace_without_webhooks(&plane);
    assert_left(&plane, &ns, 1, "leave db-0: its replacement would not be mended in a dry run");
}

#[test]
fn a_pod_whose_replacement_would_be_refused_is_left() {
    let plane = pool::plane();
    let _podmend = install(&plane, "", "");
    let ns = namespace_without_webhooks(&plane);
    plane.label(&ns, ENFORCE).ok();
    assert_left(&plane, &ns, 1, "leave db-0: a dry run of its replacement was refused: violates PodSecurity");
}

#[test]
fn a_pod_that_is_marked_not_to_be_evicted_is_left() {
    let plane = default_install();
    for (name, value) in
        [("cluster-autoscaler.kubernetes.io/safe-to-evict", "false"), ("karpenter.sh/do-not-disrupt", "true")]
    {
        let mut set = stateful_set("busy", 1, &pod("db", MENDABLE));
        set["spec"]["template"]["metadata"]["annotations"] = json!({name: value});
        assert_left(
            &plane,
            &unmended_namespace(&plane, &[set], 1),
            0,
            "leave busy-0: it has a cluster autoscaler or Karpenter annotation that forbids eviction",
        );
    }
}

#[test]
fn a_pod_that_its_budgets_can_never_release_is_left_and_the_others_are_replaced() {
    let plane = default_install();
    let sets = ["free", "strict", "twice"].map(|name| stateful_set(name, 1, &pod("db", MENDABLE)));
    let mut second = budget("twice", 1);
    second["metadata"]["name"] = "again".into();
    let ns = unmended_namespace(&plane, &[&sets[..], &[budget("strict", 0), budget("twice", 1), second]].concat(), 3);
    wait("the budget is known", || plane.get(&path_of(&ns, &budget("strict", 0)))["status"]["currentHealthy"] == 1);
    let log =
        with_kubelet(&plane, &ns, |pod, _| running(pod), || rollout(&plane, &ns, "--yes --settle 0s").expect(1).out);
    assert_has(&log, "leave strict-0: the PodDisruptionBudget strict needs 1 of its 1 pods");
    assert_has(
        &log,
        "leave twice-0: the API server refuses to evict a pod that has several PodDisruptionBudgets, and this one has again, twice",
    );
    assert_eq!(mended(&plane, &ns), ["free-0"]);
}

#[test]
fn a_pod_that_another_webhook_would_give_a_worse_replacement_or_another_image_is_left() {
    let plane = pool::plane();
    let _podmend = install(&plane, "", "");
    for (path, value, reason) in [
        ("/spec/hostNetwork", json!(true), "its replacement would have a new Pod Security violation: hostNetwork"),
        ("/spec/containers/0/image", json!("db:2"), "its replacement would also change the image of db to db:2"),
    ] {
        let ns = unmended_namespace(&plane, &[stateful_set("db", 1, &pod("db", MENDABLE))], 1);
        let _injector = Injector::install(&plane, &ns, &json!([{"op": "add", "path": path, "value": value}]));
        assert_left(&plane, &ns, 1, reason);
    }
}

#[test]
fn a_pod_whose_replacement_has_no_room_in_a_quota_is_left() {
    let plane = default_install();
    let ns = unmended_namespace(&plane, &[stateful_set("db", 1, &pod("db", MENDABLE))], 1);
    add_quota(&plane, &ns, "pods", "1", "1");
    wait("the quota is in force", || !plane.dry_run(&ns, &pod("probe", MENDABLE)).is_ok());
    assert_left(&plane, &ns, 1, "so raise the quota to fit one more pod");
}

#[test]
fn a_replacement_that_pod_security_refuses_is_seen_by_a_user_who_is_exempt() {
    let config = "{apiVersion: apiserver.config.k8s.io/v1, kind: AdmissionConfiguration, plugins: [{name: PodSecurity, configuration: {
        apiVersion: pod-security.admission.config.k8s.io/v1, kind: PodSecurityConfiguration, exemptions: {usernames: [admin]}}}]}";
    let write =
        |folder: &std::path::Path| std::fs::write(folder.join("admission.json"), yaml(config).to_string()).unwrap();
    let plane = Plane::start_with(&["--admission-control-config-file=admission.json"], true, write);
    let _podmend = install(&plane, "", "");
    let ns = unmended_namespace(&plane, &[stateful_set("db", 1, &pod("db", crate::BLOCKED))], 1);
    plane.label(&ns, ENFORCE).ok();
    assert_left(&plane, &ns, 1, "leave db-0: Pod Security would refuse its replacement: volumes[logs].hostPath");
}
