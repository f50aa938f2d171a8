//! A workload whose replacement does not start is put back, by a hold or by the pod that `--surge` kept.

use serde_json::{Value, json};

use super::{mended, rollout, spawn_rollout, start_pods, unmended_namespace};
use crate::kubelet::{is_ready, refused, running, with_kubelet};
use crate::support::install::{self, install};
use crate::support::plane::{ENFORCE, MEND, Plane};
use crate::support::{annotation, deployment, pod, stateful_set, wait};
use crate::{MENDABLE, UNDECLARED, assert_has, default_install, pool};

const WRONG: &str = "assumeNonRoot: true";
const RIGHT: &str = "defaults: {container: {securityContext: {runAsUser: 999}}}";

/// A kubelet for a root image, which starts only without `runAsNonRoot` or with a UID.
fn kubelet(pod: &Value, _: &[Value]) -> Value {
    let context = &pod["spec"]["containers"][0]["securityContext"];
    if context["runAsNonRoot"] == true && context["runAsUser"].is_null() { refused("app") } else { running(pod) }
}

fn hold(plane: &Plane, namespace: &str) -> String {
    annotation(&plane.get(&format!("/api/v1/namespaces/{namespace}")), "hold").to_owned()
}

fn run(plane: &Plane, namespace: &str, flags: &str, code: i32) -> String {
    with_kubelet(plane, namespace, kubelet, || {
        rollout(plane, namespace, &format!("--yes --settle 0s {flags}")).expect(code).out
    })
}

#[test]
fn a_failure_is_undone_and_held_until_the_baseline_changes() {
    let plane = pool::plane();
    let podmend = install(&plane, WRONG, "");
    let ns = unmended_namespace(&plane, &[stateful_set("db", 2, &pod("db", UNDECLARED))], 2);
    let log = run(&plane, &ns, "", 1);
    for part in ["It likely needs a runAsUser", "back as it was, and db-1 is Ready"] {
        assert_has(&log, part);
    }
    assert_eq!((hold(&plane, &ns).as_str(), mended(&plane, &ns).len()), ("StatefulSet/db", 0));
    assert!(plane.pods(&ns).iter().all(is_ready));
    plane.note(&ns, "Unreconciled", "StatefulSet/db", "StatefulSet/db is held");
    assert_has(&plane.podmend("admin", &format!("check --offline -n {ns}"), "").out, "yet: StatefulSet/db is held");
    assert_has(&run(&plane, &ns, "", 1), "leave db-1, db-0: StatefulSet/db is held");

    install::reload(&plane, &podmend, RIGHT);
    wait("the copy is in step", || rollout(&plane, &ns, "--dry-run").out.contains("lift the hold on StatefulSet/db"));
    assert_has(&run(&plane, &ns, "", 0), "Replaced 2 pods");
    assert_eq!((hold(&plane, &ns).as_str(), mended(&plane, &ns).len()), ("", 2));
}

#[test]
fn a_persons_hold_is_honoured_and_never_lifted() {
    let plane = default_install();
    let ns = unmended_namespace(&plane, &[stateful_set("db", 1, &pod("db", MENDABLE))], 1);
    plane.kubectl(&format!("annotate ns {ns} podmend.io/hold=StatefulSet/db"), "").expect(0);
    assert_has(&run(&plane, &ns, "", 1), "remove it from the annotation podmend.io/hold");
    plane.note(&ns, "Unreconciled", &format!("Namespace/{ns}"), "StatefulSet/db is held");
}

#[test]
fn where_the_namespace_enforces_the_plan_says_so_and_the_way_back_works() {
    let plane = pool::plane();
    let _podmend = install(&plane, "", "");
    let ns = unmended_namespace(&plane, &[stateful_set("db", 1, &pod("db", UNDECLARED))], 1);
    plane.label(&ns, ENFORCE).ok();
    let log = run(&plane, &ns, "", 1);
    assert_has(
        &log,
        "warning: a failed replacement will not be rolled back automatically, since the namespace enforces",
    );
    assert_has(&log, "advice: --trial");
    let steps: Vec<&str> = log.split_once("To roll it back yourself:\n").unwrap().1.lines().collect();
    assert_eq!(steps.len(), 3, "{log}");
    for step in steps {
        plane.kubectl(&step.trim().strip_prefix("kubectl ").unwrap().replace('\'', ""), "").expect(0);
    }
    with_kubelet(&plane, &ns, kubelet, || wait("the pod is back", || plane.pods(&ns).iter().any(is_ready)));
}

#[test]
fn a_pod_that_needed_an_earlier_baseline_has_no_undo_and_an_fs_group_never_has() {
    let plane = pool::plane();
    let podmend = install(&plane, RIGHT, "");
    let ns = plane.namespace(&[MEND]);
    let spec = format!("{UNDECLARED}, volumes: [{{name: data, persistentVolumeClaim: {{claimName: data}}}}]");
    plane.apply(&ns, &stateful_set("db", 1, &pod("db", &spec))).ok();
    start_pods(&plane, &ns, 1);
    let hash = annotation(&plane.pods(&ns)[0], "config-hash").to_owned();
    install::reload(&plane, &podmend, "{assumeNonRoot: true, defaults: {pod: {securityContext: {fsGroup: 5}}}}");
    let log = run(&plane, &ns, &format!("--config {}", install::baseline_file(&plane).display()), 1);
    assert_has(
        &log,
        "not be rolled back automatically, since the old pod has containers[app].securityContext.runAsUser=999 \
         from an earlier baseline",
    );
    assert_has(&log, "fsGroup 5 changes the group and the mode of the files in data");
    assert_has(
        &log,
        &format!("helm rollback podmend -n podmend-system  # go back to the baseline file with hash {hash}"),
    );
    assert_eq!(hold(&plane, &ns), "");
}

#[test]
fn with_surge_the_old_pod_serves_until_the_new_one_does_and_stays_if_that_fails() {
    let plane = pool::plane();
    let _podmend = install(&plane, WRONG, "");
    for (spec, code) in [(MENDABLE, 0), (UNDECLARED, 1)] {
        let ns = unmended_namespace(&plane, &[deployment("web", 1, &pod("web", spec))], 1);
        assert_has(&rollout(&plane, &ns, "--dry-run").out, "advice: --surge");
        let old = plane.pods(&ns).remove(0)["metadata"]["uid"].take();
        let kubelet = |pod: &Value, all: &[Value]| {
            assert!(all.iter().any(is_ready), "no pod was serving");
            if spec == MENDABLE { running(pod) } else { kubelet(pod, all) }
        };
        with_kubelet(&plane, &ns, kubelet, || rollout(&plane, &ns, "--yes --settle 0s --surge").expect(code));
        wait("one pod is left", || plane.pods(&ns).len() == 1);
        let left = plane.pods(&ns).remove(0);
        assert_eq!(left["metadata"]["uid"] == old, code == 1);
        assert!(is_ready(&left) && left["metadata"]["ownerReferences"][0]["kind"] == "ReplicaSet", "{left}");
    }
}

#[test]
fn a_surge_that_is_interrupted_gives_the_pod_back() {
    let plane = default_install();
    let ns = unmended_namespace(&plane, &[deployment("web", 1, &pod("web", MENDABLE))], 1);
    let labels = plane.pods(&ns)[0]["metadata"]["labels"].clone();
    let is_as_before =
        || json!(plane.pods(&ns).iter().map(|pod| &pod["metadata"]["labels"]).collect::<Vec<_>>()) == json!([labels]);
    let mut run = spawn_rollout(&plane, &ns, "--surge");
    wait("a second pod is made", || plane.pods(&ns).len() == 2);
    run.terminate();
    wait("the rollout ends", || run.exited().is_some());
    wait("the pod is back", is_as_before);

    let killed = spawn_rollout(&plane, &ns, "--surge");
    wait("a second pod is made again", || plane.pods(&ns).len() == 2);
    drop(killed);
    plane.kubectl(&format!("delete lease podmend-rollout -n {ns}"), "").expect(0);
    assert_has(
        &rollout(&plane, &ns, "--yes").expect(1).out,
        "to its ReplicaSet, from which an earlier --surge detached it",
    );
    wait("the pod is back again", is_as_before);
}
