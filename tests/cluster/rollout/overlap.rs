//! Two pods never run at once under `Recreate`, or on a claim that one pod writes to alone.

use serde_json::{Value, json};

use super::{
    WRONG, are_all_ready, assert_left, budget, hold, mended, on_claim, rollout, root_kubelet, run, set_finalizer,
    spawn_rollout, unmended_namespace,
};
use crate::kubelet::with_kubelet;
use crate::support::install::install;
use crate::support::plane::path_of;
use crate::support::{items, wait, yaml};
use crate::{MENDABLE, UNDECLARED, assert_has, default_install, pool};

fn owned_by(mut object: Value, api_version: &str, kind: &str) -> Value {
    object["metadata"]["ownerReferences"] =
        json!([{"apiVersion": api_version, "kind": kind, "name": "pg", "uid": "1", "controller": true}]);
    object
}

#[test]
fn under_recreate_each_pod_is_gone_before_the_next_exists_even_in_an_undo() {
    let plane = pool::plane();
    let _podmend = install(&plane, WRONG, "");
    for (spec, code, generation) in [(MENDABLE, 0, 2), (UNDECLARED, 1, 3)] {
        let mut pg = on_claim(spec, "Recreate");
        // Each pod stops only when the test lets it.
        pg["spec"]["template"]["metadata"]["finalizers"] = json!(["example.com/slow-stop"]);
        let ns = unmended_namespace(&plane, std::slice::from_ref(&pg), 1);
        let before = plane.get(&path_of(&ns, &pg));
        let mut run = spawn_rollout(&plane, &ns, "");
        let mut looks = 0;
        with_kubelet(&plane, &ns, root_kubelet, || {
            wait("the rollout ends", || {
                let pods = plane.pods(&ns);
                assert!(pods.len() <= 1, "{}", run.log());
                if let Some(stopping) = pods.iter().find(|pod| !pod["metadata"]["deletionTimestamp"].is_null()) {
                    looks += 1;
                    if looks % 20 == 0 {
                        set_finalizer(&plane, &ns, stopping["metadata"]["name"].as_str().unwrap(), None);
                    }
                }
                run.exited().is_some()
            });
        });
        assert_eq!(run.exited().unwrap().code(), Some(code), "{}", run.log());
        assert!(are_all_ready(&plane, &ns, 1));
        let after = plane.get(&path_of(&ns, &pg));
        assert_eq!(after["metadata"]["generation"], generation);
        assert_eq!(after["spec"] == before["spec"], code == 1);
        assert_eq!(hold(&plane, &ns), if code == 1 { "Deployment/pg" } else { "" });
    }
}

#[test]
fn a_restart_writes_only_its_annotation_and_under_podmends_name() {
    let plane = default_install();
    let pg = on_claim(MENDABLE, "Recreate");
    let ns = unmended_namespace(&plane, std::slice::from_ref(&pg), 1);
    assert_has(&run(&plane, &ns, "", 0), "restarted Deployment/pg");
    let stored = plane.get(&path_of(&ns, &pg));
    let ours = items(&stored["metadata"]["managedFields"]).iter().find(|entry| entry["manager"] == "podmend").unwrap();
    let annotations = json!({".": {}, "f:kubectl.kubernetes.io/restartedAt": {}});
    assert_eq!(ours["fieldsV1"], json!({"f:spec": {"f:template": {"f:metadata": {"f:annotations": annotations}}}}));
}

#[test]
fn a_restart_under_recreate_respects_a_budget() {
    let plane = default_install();
    let ns = unmended_namespace(&plane, &[on_claim(MENDABLE, "Recreate"), budget("pg", 0)], 1);
    wait("the budget is known", || plane.get(&path_of(&ns, &budget("pg", 0)))["status"]["currentHealthy"] == 1);
    assert_left(&plane, &ns, 1, "the PodDisruptionBudget pg needs 1 of its 1 pods");
}

#[test]
fn a_rolling_deployment_on_a_claim_is_left_until_the_printed_patch_is_applied() {
    let plane = default_install();
    let pg = on_claim(MENDABLE, "RollingUpdate");
    let ns = unmended_namespace(&plane, std::slice::from_ref(&pg), 1);
    assert_left(&plane, &ns, 1, "while this pod is still stopping, and both would write to the claim pg");
    let plan = rollout(&plane, &ns, "--dry-run --surge --allow-at-risk --delete-emptydir-data").expect(1).out;
    plane.kubectl(&plan.split_once("run: kubectl ").unwrap().1.replace('\'', ""), "").expect(0);
    wait("the change is seen", || plane.get(&path_of(&ns, &pg))["status"]["observedGeneration"] == 2);
    assert_has(&run(&plane, &ns, "", 0), "Replaced 1 pod");
}

#[test]
fn an_operators_deployment_and_an_argo_rollout_are_left() {
    let plane = default_install();
    let of_operator = owned_by(on_claim(MENDABLE, "Recreate"), "example.com/v1", "Database");
    let mut of_argo = owned_by(on_claim(MENDABLE, "Recreate"), "argoproj.io/v1alpha1", "Rollout");
    of_argo["kind"] = "ReplicaSet".into();
    of_argo["spec"].as_object_mut().unwrap().shift_remove("strategy");
    for (object, scaled) in [(of_operator, "deployment/pg"), (of_argo, "rollout.argoproj.io/pg")] {
        let ns = unmended_namespace(&plane, &[object], 1);
        assert_left(
            &plane,
            &ns,
            1,
            &format!("kubectl scale {scaled} -n {ns} --replicas=0 && kubectl wait --for=delete"),
        );
    }
}

#[test]
fn a_claim_that_replicas_share_or_that_the_scheduler_guards_is_no_obstacle() {
    let plane = default_install();
    for (replicas, mode) in [(2, "ReadWriteMany"), (1, "ReadWriteOncePod")] {
        let claim = yaml(&format!(
            "{{apiVersion: v1, kind: PersistentVolumeClaim, metadata: {{name: pg}},
               spec: {{accessModes: [{mode}], resources: {{requests: {{storage: 1Gi}}}}}}}}"
        ));
        let mut pg = on_claim(MENDABLE, "RollingUpdate");
        pg["spec"]["replicas"] = replicas.into();
        let ns = unmended_namespace(&plane, &[claim, pg], replicas);
        assert_has(&run(&plane, &ns, "", 0), "evicted pg-");
        assert_eq!(mended(&plane, &ns).len(), replicas);
    }
}
