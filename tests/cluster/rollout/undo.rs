//! A workload whose replacement does not start is put back by a hold.

use serde_json::{Value, json};

use super::{
    RIGHT, WRONG, add_quota, are_all_ready, expire_lease, hold, mended, rollout, root_kubelet, run, spawn_rollout,
    start_pods, unmended_namespace,
};
use crate::kubelet::{crashed, is_ready, refused, running, with_kubelet};
use crate::support::install::{self, install};
use crate::support::plane::{ENFORCE, MEND, Plane};
use crate::support::{annotation, deployment, pod, stateful_set, until, wait, yaml};
use crate::{MENDABLE, UNDECLARED, assert_has, default_install, pool};

#[test]
fn where_the_namespace_enforces_the_printed_commands_bring_the_workload_back() {
    let plane = pool::plane();
    let _podmend = install(&plane, "", "");
    let ns = unmended_namespace(&plane, &[stateful_set("db", 1, &pod("db", UNDECLARED))], 1);
    plane.label(&ns, ENFORCE).ok();
    let log = run(&plane, &ns, "--allow-at-risk", 1);
    assert_has(&log, "warning: podmend may be unable to roll a failed replacement back, since the namespace enforces");
    let after = log.split_once("To roll it back yourself:\n").unwrap().1;
    let commands: Vec<&str> = after.lines().filter_map(|line| line.strip_prefix("  kubectl ")).collect();
    assert_eq!(commands.len(), 3, "{log}");
    for command in commands {
        plane.kubectl(&command.replace('\'', ""), "").expect(0);
    }
    with_kubelet(&plane, &ns, root_kubelet, || wait("the pod is back", || plane.pods(&ns).iter().any(is_ready)));
}

#[test]
fn a_pod_that_an_earlier_rollout_hardened_is_undone_too() {
    const GUESS: &str =
        "{name: guess, match: {containers: [chown]}, defaults: {container: {securityContext: {runAsUser: 65532}}}}";
    const SIZED: &str = "{name: sized, defaults: {pod: {securityContext: {seccompProfile: {type: RuntimeDefault}}}, \
                         container: {resources: {requests: {memory: 64Mi}}}}}";
    let kubelet = |pod: &Value, _: &[Value]| match pod["spec"]["initContainers"][0]["securityContext"]["runAsUser"] {
        Value::Null => running(pod),
        _ => json!({
            "phase": "Pending",
            "initContainerStatuses": crashed("chown", "00:00:01")["containerStatuses"],
            "containerStatuses": [{"name": "app", "ready": false}],
        }),
    };
    let plane = pool::plane();
    let podmend = install(&plane, "rules: []", "");
    for earlier in ["", SIZED] {
        let reload = |rules: &str| {
            install::reload(&plane, &podmend, &format!("rules: [{rules}]"));
            format!("--yes --settle 0s --allow-at-risk --config {}", install::baseline_file(&plane).display())
        };
        let flags = if earlier.is_empty() { "--yes --settle 0s --allow-at-risk".to_owned() } else { reload(earlier) };
        let spec = format!("initContainers: [{{name: chown, image: busybox}}], {UNDECLARED}");
        let ns = unmended_namespace(&plane, &[stateful_set("db", 1, &pod("db", &spec))], 1);
        with_kubelet(&plane, &ns, kubelet, || rollout(&plane, &ns, &flags).expect(0));
        let flags = reload(&format!("{GUESS}, {earlier}"));
        let log = with_kubelet(&plane, &ns, kubelet, || rollout(&plane, &ns, &flags).expect(1).out);
        assert!(!log.contains("may be unable to roll"), "{log}");
        assert_has(
            &log,
            "The workload is up again, and db-0 is Ready.\nIts new pod lacks what an earlier baseline file gave",
        );
        assert!(are_all_ready(&plane, &ns, 1));
    }
}

#[test]
fn a_pod_that_needed_an_earlier_baseline_is_left_and_with_the_flag_it_does_not_stay_down() {
    let plane = pool::plane();
    let podmend = install(&plane, RIGHT, "");
    let spec = format!("{UNDECLARED}, volumes: [{{name: data, persistentVolumeClaim: {{claimName: data}}}}]");
    let ns = unmended_namespace(&plane, &[stateful_set("db", 1, &pod("db", &spec))], 1);
    run(&plane, &ns, "", 0);
    install::reload(&plane, &podmend, "{assumeNonRoot: true, defaults: {pod: {securityContext: {fsGroup: 5}}}}");
    let config = format!("--config {}", install::baseline_file(&plane).display());
    assert_has(
        &run(&plane, &ns, &config, 1),
        "could not be undone, since the old pod has containers[app].securityContext.runAsUser=999 from an earlier baseline",
    );
    let log = run(&plane, &ns, &format!("{config} --allow-at-risk"), 1);
    assert_has(&log, "fsGroup 5 changes the group and the mode of the files in data");
    assert_has(&log, "That includes containers[app].securityContext.runAsUser=999, so check who owns the files");
    assert!(are_all_ready(&plane, &ns, 1));
}

#[test]
fn a_pod_that_was_left_down_is_replaced_once_the_baseline_is_corrected() {
    let plane = pool::plane();
    let podmend = install(&plane, WRONG, "");
    let ns = unmended_namespace(&plane, &[stateful_set("db", 2, &pod("db", UNDECLARED))], 2);
    assert_has(&run(&plane, &ns, "--no-undo", 1), "The replacement of db-1 (StatefulSet db) is not known to run");
    install::reload(&plane, &podmend, RIGHT);
    let log = run(&plane, &ns, &format!("--config {}", install::baseline_file(&plane).display()), 0);
    assert_has(&log, "Replaced 2 pods");
    assert_eq!((hold(&plane, &ns).as_str(), mended(&plane, &ns).len()), ("", 2));
}

#[test]
fn a_crash_after_the_settle_time_stops_the_rollout_and_is_undone() {
    let plane = default_install();
    let workloads = ["a", "b", "c"].map(|name| deployment(name, 1, &pod("db", MENDABLE)));
    let ns = unmended_namespace(&plane, &workloads, 3);
    let mut run = spawn_rollout(&plane, &ns, "--settle 2s");
    // Each mended pod crashes only once the rollout has called it settled.
    let crash_settled_pods = |log: &str| {
        for pod in plane.pods(&ns).iter().filter(|pod| is_ready(pod) && !annotation(pod, "injected").is_empty()) {
            let name = pod["metadata"]["name"].as_str().unwrap();
            if log.contains(&format!("{name} is Ready and has stayed Ready")) {
                let mut status = crashed("db", "00:00:03");
                status["conditions"] = json!([{"type": "Ready", "status": "False"}]);
                plane.set_status(&ns, name, &status);
            }
        }
    };
    with_kubelet(&plane, &ns, root_kubelet, || {
        wait("the rollout ends", || {
            crash_settled_pods(&run.log());
            run.exited().is_some()
        });
    });
    assert_eq!(run.exited().unwrap().code(), Some(1), "{}", run.log());
    assert_has(&run.log(), "crashed after it had settled");
    assert!(!run.log().contains("evicted c-"), "{}", run.log());
    assert!(are_all_ready(&plane, &ns, 3) && mended(&plane, &ns).is_empty(), "{}", run.log());
}

#[test]
fn two_members_that_are_down_are_both_replaced_once_the_baseline_is_corrected() {
    let plane = pool::plane();
    let podmend = install(&plane, WRONG, "");
    let ns = plane.namespace(&[MEND]);
    plane.apply(&ns, &stateful_set("db", 2, &pod("db", UNDECLARED))).ok();
    start_pods(&plane, &ns, 2);
    for name in ["db-0", "db-1"] {
        let mut status = refused("app");
        status["containerStatuses"][0]["state"]["running"] = Value::Null;
        status["conditions"] = json!([{"type": "Ready", "status": "False"}]);
        plane.set_status(&ns, name, &status).ok();
    }
    install::reload(&plane, &podmend, RIGHT);
    let log = run(&plane, &ns, &format!("--config {}", install::baseline_file(&plane).display()), 0);
    assert_has(&log, "replace db-0, db-1");
    assert!(are_all_ready(&plane, &ns, 2));
}

#[test]
fn an_undo_that_failed_is_dropped_once_the_user_has_lifted_its_hold_or_deleted_its_workload() {
    let plane = pool::plane();
    let podmend = install(&plane, WRONG, "");
    let set = stateful_set("db", 1, &pod("db", UNDECLARED));
    let namespaces = [(); 2].map(|()| unmended_namespace(&plane, std::slice::from_ref(&set), 1));
    for ns in &namespaces {
        let log = with_kubelet(&plane, ns, |_, _| refused("app"), || rollout(&plane, ns, "--yes").expect(1).out);
        assert_has(&log, "even without podmend's changes");
    }
    install::reload(&plane, &podmend, RIGHT);
    let [lifted, deleted] = &namespaces;
    plane.kubectl(&format!("annotate ns {lifted} podmend.io/hold-"), "").expect(0);
    wait("the hold is gone", || {
        plane.kubectl(&format!("delete pod db-0 -n {lifted}"), "");
        !annotation(&plane.pod(lifted, "db-0"), "injected").is_empty()
    });
    plane.kubectl(&format!("delete statefulset/db pod/db-0 -n {deleted}"), "").expect(0);
    for ns in &namespaces {
        assert_has(
            &run(&plane, ns, &format!("--config {}", install::baseline_file(&plane).display()), 0),
            "No pod needs",
        );
    }
    assert_eq!(hold(&plane, lifted), "");
}

/// Runs a rollout whose replacement db-0 crashes once, and is Ready again. Checks that this pod stays.
fn assert_not_undone(plane: &Plane, ns: &str, flags: &str) -> String {
    let old = plane.pod(ns, "db-0")["metadata"]["uid"].take();
    let mut run = spawn_rollout(plane, ns, &format!("--settle 2s --timeout 5s {flags}"));
    let new = until("it is replaced", || Some(plane.pod(ns, "db-0")).filter(|pod| pod["metadata"]["uid"] != old));
    let mut status = running(&new);
    let mut restarts = 0;
    wait("the rollout ends", || {
        restarts += 1;
        status["containerStatuses"][0]["restartCount"] = restarts.into();
        plane.set_status(ns, "db-0", &status);
        run.exited().is_some()
    });
    assert_eq!(plane.pod(ns, "db-0")["metadata"]["uid"], new["metadata"]["uid"], "{}", run.log());
    assert_eq!(hold(plane, ns), "");
    run.log()
}

#[test]
fn an_undo_removes_no_pod_if_a_quota_would_refuse_the_unmended_one() {
    let plane = default_install();
    let ns = unmended_namespace(&plane, &[stateful_set("db", 1, &pod("db", MENDABLE))], 1);
    add_quota(&plane, &ns, "requests.cpu", "9", "0");
    assert_has(&run(&plane, &ns, "", 1), "that could not be undone, since a ResourceQuota");
    assert_has(&assert_not_undone(&plane, &ns, "--allow-at-risk"), "not rolled back, since a ResourceQuota");
}

#[test]
fn an_undo_lifts_its_hold_if_a_policy_refuses_the_unmended_pod() {
    let plane = default_install();
    let ns = unmended_namespace(&plane, &[stateful_set("db", 1, &pod("db", MENDABLE))], 1);
    let kind = "apiVersion: admissionregistration.k8s.io/v1, kind: ValidatingAdmissionPolicy";
    let policy = format!(
        "{{{kind}, metadata: {{name: {ns}}}, spec: {{
           matchConstraints: {{resourceRules: [{{apiGroups: [''], apiVersions: [v1], operations: [CREATE], resources: [pods]}}]}},
           validations: [{{expression: 'has(object.spec.securityContext.seccompProfile)', message: no profile}}]}}}}"
    );
    let binding = format!(
        "{{{kind}Binding, metadata: {{name: {ns}}}, spec: {{policyName: {ns}, validationActions: [Deny],
           matchResources: {{namespaceSelector: {{matchLabels: {{kubernetes.io/metadata.name: {ns}}}}}}}}}}}"
    );
    for object in [policy, binding] {
        plane.apply("", &yaml(&object)).ok();
    }
    let mut skipped = pod("probe", MENDABLE);
    skipped["metadata"]["annotations"] = json!({"podmend.io/skip": "true"});
    wait("the policy is in force", || !plane.dry_run(&ns, &skipped).is_ok());
    let log = assert_not_undone(&plane, &ns, "");
    assert_has(&log, "since the unmended pod would be refused");
    assert!(!log.contains("To roll it back yourself"), "{log}");
    // The pod no longer crashes, and the next run does not begin with the undo.
    run(&plane, &ns, "", 0);
}

#[test]
fn replacements_that_run_and_are_unready_are_replaced_once_the_baseline_is_corrected() {
    let with_group = |gid: u32| format!("defaults: {{pod: {{securityContext: {{runAsGroup: {gid}}}}}}}");
    let plane = pool::plane();
    let podmend = install(&plane, &with_group(5), "");
    let ns = unmended_namespace(&plane, &[stateful_set("db", 2, &pod("db", MENDABLE))], 2);
    let killed = spawn_rollout(&plane, &ns, "");
    wait("the first pod is replaced", || mended(&plane, &ns) == ["db-1"]);
    plane.set_status(&ns, "db-1", &running(&plane.pod(&ns, "db-1"))).ok();
    wait("the second is", || mended(&plane, &ns).len() == 2);
    drop(killed);
    expire_lease(&plane, &ns);
    let unready = yaml(
        "{phase: Running, conditions: [{type: Ready, status: 'False'}],
          containerStatuses: [{name: db, ready: false, state: {running: {}}}]}",
    );
    for name in ["db-0", "db-1"] {
        plane.set_status(&ns, name, &unready).ok();
    }
    install::reload(&plane, &podmend, &with_group(6));
    let flags = format!("--timeout 5s --config {}", install::baseline_file(&plane).display());
    assert_has(&run(&plane, &ns, &flags, 0), "Replaced 2 pods");
    assert!(plane.pods(&ns).iter().all(|pod| pod["spec"]["securityContext"]["runAsGroup"] == 6));
}

#[test]
fn a_client_is_not_blamed_for_exiting_while_the_rollout_restarts_its_database() {
    let plane = default_install();
    let workloads = [deployment("api", 1, &pod("db", MENDABLE)), stateful_set("db", 1, &pod("db", MENDABLE))];
    let ns = unmended_namespace(&plane, &workloads, 2);
    let mut run = spawn_rollout(&plane, &ns, "");
    let api = until("the client is replaced", || mended(&plane, &ns).pop());
    let start = |name: &str, restarts: u32| {
        let mut status = running(&plane.pod(&ns, name));
        status["containerStatuses"][0]["restartCount"] = restarts.into();
        plane.set_status(&ns, name, &status).ok();
    };
    start(&api, 0);
    wait("the database is replaced", || mended(&plane, &ns).len() == 2);
    start(&api, 1);
    let renewal = || plane.get(&super::lease(&ns))["spec"]["renewTime"].take();
    for _ in 0..2 {
        let seen = renewal();
        wait("the rollout has looked again", || renewal() != seen || run.exited().is_some());
    }
    start("db-0", 0);
    assert!(until("the rollout ends", || run.exited()).success(), "{}", run.log());
    assert_eq!(mended(&plane, &ns), [api.as_str(), "db-0"]);
}
