//! `Drifted`: an image that was changed after admission.

use serde_json::json;

use super::{catch_up, reported, start};
use crate::injector::Injector;
use crate::support::install::{self, Replica, install};
use crate::support::plane::{MEND, Plane};
use crate::support::{pod, stateful_set};
use crate::{MENDABLE, default_install, pool};

fn set_image(plane: &Plane, namespace: &str, name: &str) {
    plane.kubectl(&format!("set image pod/{name} db=db:2 -n {namespace}"), "").expect(0);
}

/// An opted-in namespace where the image of `seen` has changed, and two other pods have changes that are not drift.
fn namespace_with_changed_pods(plane: &Plane) -> String {
    let ns = plane.namespace(&[MEND]);
    for name in ["seen", "debugged", "relabelled"] {
        start(plane, &ns, &pod(name, MENDABLE));
    }
    plane.kubectl(&format!("annotate pod debugged podmend.io/ignore=true -n {ns}"), "").expect(0);
    plane.kubectl(&format!("label pod relabelled a=b -n {ns}"), "").expect(0);
    catch_up(plane);
    set_image(plane, &ns, "debugged");
    set_image(plane, &ns, "seen");
    ns
}

#[test]
fn a_changed_image_is_reported_and_not_reverted_unless_the_pod_is_ignored() {
    let plane = default_install();
    let ns = namespace_with_changed_pods(&plane);
    plane.note(&ns, "Drifted", "Pod/seen", "containers[db].image was changed to db:2 by kubectl-set (was db:1)");
    assert_eq!(reported(&plane, &ns, "Drifted"), ["seen"]);
    assert_eq!(plane.pod(&ns, "seen")["spec"]["containers"][0]["image"], "db:2");
}

#[test]
fn an_image_that_changed_while_podmend_was_down_is_drift() {
    let plane = pool::plane();
    let replica = install(&plane, "", "");
    let ns = namespace_with_changed_pods(&plane);
    plane.apply(&ns, &stateful_set("owned", 1, &pod("db", MENDABLE))).ok();
    start(&plane, &ns, &pod("unseen", MENDABLE));
    plane.pod(&ns, "owned-0");
    plane.note(&ns, "Drifted", "Pod/seen", "");

    drop(replica);
    plane.delete(install::LEASE).ok();
    set_image(&plane, &ns, "unseen");
    set_image(&plane, &ns, "owned-0");
    let replica = Replica::spawn(&plane, "podmend", "");
    install::route_to(&plane, &replica);
    plane.note(&ns, "Drifted", "Pod/unseen", "changed to db:2 by kubectl-set (was unknown)");
    plane.note(&ns, "Drifted", "StatefulSet/owned", "changed to db:2 by kubectl-set (was db:1)");
    assert_eq!(reported(&plane, &ns, "Drifted"), ["owned", "owned-0", "seen", "unseen"]);
}

#[test]
fn an_image_that_another_webhook_rewrites_at_admission_is_not_drift() {
    let plane = pool::plane();
    let _podmend = install(&plane, "", "");
    let ns = plane.namespace(&[MEND]);
    let patch = json!([{"op": "replace", "path": "/spec/containers/0/image", "value": "mirror/db:1"}]);
    let _mirror = Injector::install(&plane, &ns, &patch);
    start(&plane, &ns, &pod("mirrored", MENDABLE));
    assert_eq!(plane.pod(&ns, "mirrored")["spec"]["containers"][0]["image"], "mirror/db:1");
    assert_eq!(reported(&plane, &ns, "Drifted"), [""; 0]);
}
