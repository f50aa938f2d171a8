//! `--surge` uses the Deployment's own rolling update.

use serde_json::{Value, json};

use super::{WRONG, are_all_ready, mended, rollout, root_kubelet, run, spawn_rollout, unmended_namespace};
use crate::kubelet::{is_ready, refused, with_kubelet};
use crate::support::install::install;
use crate::support::plane::path_of;
use crate::support::{deployment, items, pod, wait};
use crate::{MENDABLE, UNDECLARED, assert_has, default_install, pool};

#[test]
fn the_old_pod_serves_until_the_new_one_does_and_stays_if_that_fails() {
    let plane = pool::plane();
    let _podmend = install(&plane, WRONG, "");
    for (spec, code) in [(MENDABLE, 0), (UNDECLARED, 1)] {
        let ns = unmended_namespace(&plane, &[deployment("web", 1, &pod("web", spec))], 1);
        assert_has(&rollout(&plane, &ns, "--dry-run").out, "advice: --surge");
        let old = plane.pods(&ns).remove(0)["metadata"]["uid"].take();
        let kubelet = |pod: &Value, all: &[Value]| {
            assert!(all.iter().any(is_ready), "no pod was serving");
            assert!(all.iter().all(|pod| pod["metadata"]["ownerReferences"][0]["kind"] == "ReplicaSet"));
            root_kubelet(pod, all)
        };
        with_kubelet(&plane, &ns, kubelet, || rollout(&plane, &ns, "--yes --settle 0s --surge").expect(code));
        assert!(are_all_ready(&plane, &ns, 1));
        assert_eq!(plane.pods(&ns)[0]["metadata"]["uid"] == old, code == 1);
    }
}

#[test]
fn max_surge_of_zero_is_kept() {
    let plane = default_install();
    let mut web = deployment("web", 3, &pod("web", MENDABLE));
    web["spec"]["strategy"] = json!({"rollingUpdate": {"maxSurge": 0, "maxUnavailable": 1}});
    let ns = unmended_namespace(&plane, &[web], 3);
    let kubelet = |pod: &Value, all: &[Value]| {
        let sets = plane.get(&format!("/apis/apps/v1/namespaces/{ns}/replicasets"));
        assert!(items(&sets["items"]).iter().filter_map(|set| set["spec"]["replicas"].as_u64()).sum::<u64>() <= 3);
        root_kubelet(pod, all)
    };
    let log = with_kubelet(&plane, &ns, kubelet, || rollout(&plane, &ns, "--yes --settle 0s --surge").expect(0).out);
    assert_has(&log, "restarted Deployment/web");
    assert_has(&log, "Replaced 3 pods");
}

#[test]
fn a_deployment_that_may_not_be_restarted_whole_is_not() {
    let plane = default_install();
    let web = deployment("web", 2, &pod("web", MENDABLE));
    let ns = unmended_namespace(&plane, std::slice::from_ref(&web), 2);
    assert_has(&run(&plane, &ns, "--surge --max-pods 1", 0), "has more pods than --max-pods allows");
    assert_eq!(mended(&plane, &ns).len(), 1);
    plane.kubectl(&format!("rollout pause deployment/web -n {ns}"), "").expect(0);
    assert_has(&run(&plane, &ns, "--surge", 0), "--surge does not apply, since the Deployment is paused");
    assert!(plane.get(&path_of(&ns, &web))["spec"]["template"]["metadata"]["annotations"].is_null());
}

#[test]
fn an_undo_keeps_a_change_that_someone_else_has_made_to_the_template() {
    let plane = pool::plane();
    let _podmend = install(&plane, WRONG, "");
    let web = deployment("web", 1, &pod("web", UNDECLARED));
    let ns = unmended_namespace(&plane, std::slice::from_ref(&web), 1);
    let mut run = spawn_rollout(&plane, &ns, "--surge");
    wait("a second pod is made", || plane.pods(&ns).len() == 2);
    plane.kubectl(&format!("set image deployment/web app=app:2 -n {ns}"), "").expect(0);
    wait("its pod is made", || plane.pods(&ns).iter().any(|pod| pod["spec"]["containers"][0]["image"] == "app:2"));
    for name in mended(&plane, &ns) {
        plane.set_status(&ns, &name, &refused("app"));
    }
    with_kubelet(&plane, &ns, root_kubelet, || wait("the rollout ends", || run.exited().is_some()));
    assert!(are_all_ready(&plane, &ns, 1), "{}", run.log());
    assert_eq!(plane.pods(&ns)[0]["spec"]["containers"][0]["image"], "app:2");
}
