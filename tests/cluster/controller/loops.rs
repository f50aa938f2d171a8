//! `RecreateLoop`: an owner whose mended pods are replaced again and again.

use serde_json::{Value, json};

use super::{catch_up, reported};
use crate::support::install::{self, install};
use crate::support::plane::{ENFORCE, MEND, Plane, Reply, path_of};
use crate::support::{pod, stateful_set, until, wait};
use crate::{MENDABLE, assert_has, default_install, pool};

/// The pod of that name, once it is no longer `old`.
fn successor(plane: &Plane, namespace: &str, name: &str, old: &Value) -> Value {
    until("the pod is replaced", || {
        Some(plane.pod(namespace, name)).filter(|new| new["metadata"]["uid"] != old["metadata"]["uid"])
    })
}

/// Removes a StatefulSet's pod often enough to make a loop, and returns the last replacement.
fn replace_repeatedly(plane: &Plane, namespace: &str, name: &str, remove: impl Fn(&str) -> Reply) -> Value {
    let mut current = plane.pod(namespace, name);
    for _ in 0..4 {
        catch_up(plane);
        remove(&format!("/api/v1/namespaces/{namespace}/pods/{name}")).ok();
        current = successor(plane, namespace, name, &current);
    }
    current
}

#[test]
fn replacing_mended_pods_again_and_again_is_a_loop_and_rolling_or_scaling_is_not() {
    let plane = default_install();
    let ns = plane.namespace(&[MEND, ENFORCE]);
    let fresh = |name: &str, old: &Value| successor(&plane, &ns, name, old);
    let mut rolling = stateful_set("rolling", 1, &pod("db", MENDABLE));
    rolling["spec"]["updateStrategy"] = json!({"type": "OnDelete"});
    let scaling = |replicas| plane.apply(&ns, &stateful_set("scaling", replicas, &pod("db", MENDABLE))).ok();
    plane.apply(&ns, &stateful_set("looping", 1, &pod("db", MENDABLE))).ok();
    let (mut looped, mut rolled, mut scaled) = (Value::Null, Value::Null, Value::Null);
    for turn in 0..5 {
        rolling["spec"]["template"]["metadata"]["labels"]["turn"] = turn.to_string().into();
        plane.apply(&ns, &rolling).ok();
        scaling(0);
        for old in [&looped, &rolled].into_iter().filter(|old| !old.is_null()) {
            plane.delete(&path_of(&ns, old)).ok();
        }
        wait("it is scaled down", || !plane.pods(&ns).iter().any(|pod| pod["metadata"]["name"] == "scaling-0"));
        scaling(1);
        (looped, rolled, scaled) =
            (fresh("looping-0", &looped), fresh("rolling-0", &rolled), fresh("scaling-0", &scaled));
        catch_up(&plane);
    }
    plane.note(&ns, "RecreateLoop", "StatefulSet/looping", "skipPod");
    assert_eq!(reported(&plane, &ns, "RecreateLoop"), ["looping"]);
}

#[test]
fn the_rule_in_the_note_stops_the_owners_pods_from_being_mended() {
    let plane = pool::plane();
    let replica = install(&plane, "", "");
    let ns = plane.namespace(&[MEND, ENFORCE]);
    plane.apply(&ns, &stateful_set("looping", 1, &pod("db", MENDABLE))).ok();
    let looped = replace_repeatedly(&plane, &ns, "looping-0", |path| plane.delete(path));
    let note = plane.note(&ns, "RecreateLoop", "StatefulSet/looping", "skipPod");
    let rule = &note[note.find('{').unwrap()..=note.rfind('}').unwrap()];
    install::reload(&plane, &replica, &format!("rules: [{rule}]"));
    let mut next = pod("next", MENDABLE);
    next["metadata"]["ownerReferences"] = looped["metadata"]["ownerReferences"].clone();
    assert_has(plane.dry_run(&ns, &next).message(), "violates PodSecurity");
}

#[test]
fn repeated_evictions_are_not_a_loop_where_as_many_deletions_are() {
    let plane = default_install();
    let ns = plane.namespace(&[MEND]);
    for name in ["evicted", "deleted"] {
        plane.apply(&ns, &stateful_set(name, 1, &pod("db", MENDABLE))).ok();
    }
    // The API server gives an evicted pod the condition DisruptionTarget before it deletes it.
    let eviction = json!({"apiVersion": "policy/v1", "kind": "Eviction", "metadata": {"name": "evicted-0"}});
    let evict = |path: &str| plane.call(reqwest::Method::POST, &format!("{path}/eviction"), Some(&eviction));
    replace_repeatedly(&plane, &ns, "evicted-0", evict);
    replace_repeatedly(&plane, &ns, "deleted-0", |path| plane.delete(path));
    plane.note(&ns, "RecreateLoop", "StatefulSet/deleted", "keeps replacing mended pods");
    assert_eq!(reported(&plane, &ns, "RecreateLoop"), ["deleted"]);
}
