//! Two rollouts at once, while a seed scales the workload, makes pods unready and takes the webhook away.
//! With `--parallel`, the cluster has a second StatefulSet, and other workloads are replaced beside it.
//!
//! The API server is the judge: its audit log has each eviction and each change of a pod, in order.

use std::collections::{BTreeMap, BTreeSet};

use fastrand::Rng;
use serde_json::{Value, json};

use super::{mended, spawn_rollout, unmended_namespace};
use crate::MENDABLE;
use crate::kubelet::{is_ready, running};
use crate::support::install::{MUTATING, install};
use crate::support::plane::{Plane, path_of};
use crate::support::{pod, stateful_set, wait};

const AUDIT_POLICY: &str = r#"{"apiVersion": "audit.k8s.io/v1", "kind": "Policy", "omitStages": ["RequestReceived"], "rules": [
    {"level": "RequestResponse", "verbs": ["create", "patch", "update", "delete"],
     "resources": [{"group": "", "resources": ["pods", "pods/status", "pods/eviction"]}]}]}"#;

/// How long before an eviction a pod must have been down for the rollout to have seen it. No client can look and evict at once.
const LOOK: jiff::SignedDuration = jiff::SignedDuration::from_secs(1);

/// Fails if a member was evicted while another was down. Returns the number of evictions.
fn assert_one_down_at_a_time(audit_log: &str, namespace: &str) -> usize {
    let (mut unready, mut evicted, mut evictions) = (BTreeMap::<String, jiff::Timestamp>::new(), BTreeSet::new(), 0);
    for entry in audit_log.lines().filter_map(|line| serde_json::from_str::<Value>(line).ok()) {
        let is_dry_run = entry["requestURI"].as_str().unwrap().contains("dryRun");
        if entry["objectRef"]["namespace"] != namespace
            || !entry["objectRef"]["name"].as_str().is_some_and(|name| name.starts_with("db-"))
            || is_dry_run
            || entry["responseStatus"]["code"].as_u64() >= Some(300)
        {
            continue;
        }
        let (name, time) = (
            entry["objectRef"]["name"].as_str().unwrap().to_owned(),
            entry["stageTimestamp"].as_str().unwrap().parse().unwrap(),
        );
        if entry["objectRef"]["subresource"] == "eviction" {
            let asked: jiff::Timestamp = entry["requestReceivedTimestamp"].as_str().unwrap().parse().unwrap();
            let mut others = unready.iter().filter(|(other, _)| **other != name);
            assert_eq!(others.find(|(_, since)| asked.duration_since(**since) > LOOK), None, "{name} was evicted");
            // The last replica may be missing because the workload was scaled down.
            evicted.retain(|other| other != "db-3");
            assert!(evicted.is_empty(), "{name} was evicted while {evicted:?} had no Ready replacement");
            evicted.insert(name);
            evictions += 1;
        } else if entry["verb"] == "delete" || is_ready(&entry["responseObject"]) {
            unready.remove(&name);
            evicted.remove(&name);
        } else {
            unready.entry(name).or_insert(time);
        }
    }
    evictions
}

fn members(name: &str, replicas: u32) -> Value {
    let mut set = stateful_set(name, replicas, &pod("db", MENDABLE));
    let cluster =
        json!({"common.k8s.elastic.co/type": "elasticsearch", "elasticsearch.k8s.elastic.co/cluster-name": "events"});
    json_patch::merge(&mut set["spec"]["template"]["metadata"]["labels"], &cluster);
    set["spec"]["podManagementPolicy"] = "Parallel".into();
    set
}

#[test]
fn no_two_members_are_ever_down_through_a_rollouts_doing() {
    let flags = ["--audit-policy-file=audit.json", "--audit-log-path=audit.log"];
    let plane =
        Plane::start_with(&flags, true, |folder| std::fs::write(folder.join("audit.json"), AUDIT_POLICY).unwrap());
    let _podmend = install(&plane, "", "");
    let webhooks = plane.get(MUTATING)["webhooks"].take();
    let mut rng = Rng::with_seed(std::env::var("PODMEND_SEED").map_or(1, |seed| seed.parse().unwrap()));
    for parallel in [1, 4, 4] {
        let set = members("db", 4);
        let mut workloads = vec![set.clone()];
        if parallel > 1 {
            workloads.push(members("db-other-host", 1));
            workloads.extend(["a", "b", "e"].map(|name| stateful_set(name, 1, &pod(name, MENDABLE))));
        }
        let ns = unmended_namespace(&plane, &workloads, workloads.len() + 3);
        let spawn = |half: &str| {
            let flags = format!("--timeout 20s --no-undo --parallel {parallel} -l apps.kubernetes.io/pod-index{half}");
            spawn_rollout(&plane, &ns, &flags)
        };
        let mut rollouts = ["!=1", "!=3"].map(|half| (half, spawn(half)));
        let mut troubles = 8;
        wait("every pod is mended", || {
            let pods = plane.pods(&ns);
            // Pods take a while to become Ready, so that there is time to evict a second one.
            for pod in pods.iter().filter(|pod| !is_ready(pod) && rng.u8(..12) == 0) {
                plane.set_status(&ns, pod["metadata"]["name"].as_str().unwrap(), &running(pod));
            }
            if troubles > 0 && rng.u8(..10) == 0 {
                troubles -= 1;
                let unready = json!({"conditions": [{"type": "Ready", "status": "False"}]});
                match rng.u8(..4) {
                    _ if troubles == 0 => plane.patch(MUTATING, "merge", &json!({"webhooks": webhooks})),
                    0 => plane.patch(&path_of(&ns, &set), "merge", &json!({"spec": {"replicas": rng.u8(3..=4)}})),
                    1 => plane.patch(MUTATING, "merge", &json!({"webhooks": rng.bool().then_some(&webhooks)})),
                    _ => plane.set_status(&ns, &format!("db-{}", rng.u8(..3)), &unready),
                };
            }
            for (half, run) in &mut rollouts {
                if let Some(status) = run.exited() {
                    assert!(status.code() < Some(2), "{}", run.log());
                    *run = spawn(half);
                }
            }
            troubles == 0 && pods.len() >= workloads.len() + 2 && mended(&plane, &ns).len() == pods.len()
        });
        drop(rollouts);
        assert!(assert_one_down_at_a_time(&std::fs::read_to_string(plane.file("audit.log")).unwrap(), &ns) >= 2);
    }
}
