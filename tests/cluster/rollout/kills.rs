//! Kills a rollout after each of its writes in turn. A second run must end with the workload up.

use std::sync::Arc;
use std::sync::atomic::{AtomicUsize, Ordering};

use serde_json::{Value, json};

use super::{
    WRONG, are_all_ready, expire_lease, hold, lease, mended, on_claim, rollout, root_kubelet, spawn_rollout,
    unmended_namespace,
};
use crate::kubelet::with_kubelet;
use crate::support::forward::{self, Response};
use crate::support::install::install;
use crate::support::plane::Plane;
use crate::support::{annotation, deployment, pod, stateful_set, wait};
use crate::{MENDABLE, UNDECLARED, pool};

/// A server that passes requests on until it has passed this many writes. Returns its flag, and the writes left.
fn fuse(plane: &Plane, writes: usize) -> (String, Arc<AtomicUsize>) {
    let left = Arc::new(AtomicUsize::new(writes));
    let (counter, http, url) = (left.clone(), plane.http.clone(), plane.url.clone());
    let address = forward::serve(move |request| {
        if counter.load(Ordering::SeqCst) == 0 {
            return Response::new(500, "", "");
        }
        let mut request = request.clone();
        request.headers.push(("authorization".to_owned(), "Bearer admin".to_owned()));
        let response = request.pass_on(&http, &url);
        if request.method != "GET" && !request.target.contains("dryRun") {
            counter.fetch_sub(1, Ordering::SeqCst);
        }
        response
    });
    (format!("--server http://{address} --kubeconfig /dev/null"), left)
}

struct Scenario {
    workload: Value,
    flags: &'static str,
    starts: bool,
    /// Whether it has a hold that the rollout lifts.
    is_held: bool,
}

impl Scenario {
    /// Says whether the first run got as far as that write.
    fn kill_after(&self, plane: &Plane, writes: usize) -> bool {
        let replicas = self.workload["spec"]["replicas"].as_u64().unwrap() as usize;
        let name = format!("{}/pg", self.workload["kind"].as_str().unwrap());
        let ns = unmended_namespace(plane, std::slice::from_ref(&self.workload), replicas);
        if self.is_held {
            let annotations = json!({"podmend.io/hold": name, "podmend.io/held-baselines": format!("{name}=0")});
            plane
                .patch(&format!("/api/v1/namespaces/{ns}"), "merge", &json!({"metadata": {"annotations": annotations}}))
                .ok();
        }
        let is_exclusive = self.workload["spec"]["strategy"]["type"] == "Recreate";
        let kubelet = |pod: &Value, all: &[Value]| {
            assert!(!is_exclusive || all.len() == 1, "two pods overlap in {ns}");
            root_kubelet(pod, all)
        };
        with_kubelet(plane, &ns, kubelet, || {
            let (server, left) = fuse(plane, writes);
            let mut first = spawn_rollout(plane, &ns, &format!("{} {server}", self.flags));
            wait("the write is made", || left.load(Ordering::SeqCst) == 0 || first.exited().is_some());
            let log = first.log();
            drop(first);
            expire_lease(plane, &ns);
            let second = rollout(plane, &ns, &format!("--yes --settle 0s {}", self.flags));
            let story = format!("killed after {writes} writes:\n{log}\nthen:\n{}{}", second.out, second.err);
            assert!(are_all_ready(plane, &ns, replicas), "{story}");
            let expected = if self.starts { (0, replicas, String::new()) } else { (1, 0, name) };
            assert_eq!((second.code, mended(plane, &ns).len(), hold(plane, &ns)), expected, "{story}");
            assert_eq!(annotation(&plane.get(&lease(&ns)), "replacing"), "", "{story}");
            left.load(Ordering::SeqCst) == 0
        })
    }
}

fn kill_at_every_write(workload: impl Fn(&str) -> Value, flags: &'static str, is_held: bool) {
    let plane = pool::plane();
    let _podmend = install(&plane, WRONG, "");
    std::thread::scope(|scope| {
        for (spec, starts) in [(MENDABLE, true), (UNDECLARED, false)] {
            let scenario = Scenario { workload: workload(spec), flags, starts, is_held };
            let plane = &*plane;
            scope.spawn(move || assert!((1..).take_while(|writes| scenario.kill_after(plane, *writes)).count() >= 5));
        }
    });
}

#[test]
fn a_stateful_set_with_a_hold_to_lift_ends_up() {
    kill_at_every_write(|spec| stateful_set("pg", 2, &pod("pg", spec)), "", true);
}

#[test]
fn a_deployment_whose_pod_is_evicted_ends_up() {
    kill_at_every_write(|spec| deployment("pg", 1, &pod("pg", spec)), "", false);
}

#[test]
fn a_deployment_under_recreate_ends_up() {
    kill_at_every_write(|spec| on_claim(spec, "Recreate"), "", false);
}

#[test]
fn a_deployment_with_a_rolling_update_ends_up() {
    kill_at_every_write(|spec| deployment("pg", 2, &pod("pg", spec)), "--surge", false);
}
