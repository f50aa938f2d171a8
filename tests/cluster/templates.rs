//! The way back from `templates: true`.

use serde_json::{Value, json};

use crate::support::install::{self, Replica, install};
use crate::support::plane::{MEND, Plane, path_of};
use crate::support::{annotation, read, wait, yaml};
use crate::{assert_has, pool};

fn stateful_set() -> Value {
    yaml(&read("tests/faults/template-statefulset.yaml"))
}

fn mends_templates(plane: &Plane, namespace: &str) -> bool {
    let mut probe = stateful_set();
    probe["metadata"]["name"] = "probe".into();
    !annotation(&plane.dry_run(namespace, &probe).body["spec"]["template"], "injected").is_empty()
}

fn install_and_await(plane: &Plane, namespace: &str) -> Replica {
    let replica = install(plane, &read("tests/faults/template-baseline.yaml"), "");
    plane.named_namespace(namespace, &[MEND]);
    wait("templates are mended", || mends_templates(plane, namespace));
    replica
}

/// As `helm upgrade` would, which also takes away the webhooks that mend templates.
fn remove_the_rule(plane: &Plane, replica: &Replica) {
    install::reload(plane, replica, "version: 1");
    install::route_to(plane, replica);
    assert!(!plane.get(install::MUTATING).to_string().contains("\"templates.podmend.io\""));
}

#[test]
fn the_command_that_the_event_names_gives_the_template_back_as_it_was_written() {
    let plane = pool::plane();
    let (ns, path) = ("f1-removed", path_of("f1-removed", &stateful_set()));
    let replica = install_and_await(&plane, ns);
    let written = plane.dry_run("default", &stateful_set()).ok()["spec"]["template"].take();
    let mended = plane.create(ns, &stateful_set(), "").ok()["spec"]["template"].take();
    assert!(
        mended["spec"]["initContainers"].is_null()
            && mended["spec"]["containers"][0]["resources"]["limits"]["memory"] == "2Gi"
    );

    remove_the_rule(&plane, &replica);
    plane.note(
        ns,
        "Unreconciled",
        "StatefulSet/s",
        "initContainers[fixdatadir]: podmend removed this init container from the workload's pod template",
    );
    let note = plane.note(ns, "Unreconciled", "StatefulSet/s", "podmend wrote 2Gi into");
    plane.patch(&path, "merge", &json!({"spec": {"replicas": 2}})).ok();
    assert_eq!(plane.get(&path)["spec"]["template"], mended, "podmend starts no rollout");

    let command = note.split("run `kubectl ").nth(1).unwrap().split('`').next().unwrap();
    plane.kubectl(command, "").expect(0);
    let restored = plane.get(&path)["spec"]["template"].take();
    assert_eq!(restored["spec"], written["spec"]);
    assert!(!restored["metadata"].to_string().contains("podmend.io"), "{restored}");
}

#[test]
fn a_container_that_an_earlier_release_did_not_save_comes_back_with_its_manifest() {
    let plane = pool::plane();
    let (ns, path) = ("f1-earlier", path_of("f1-earlier", &stateful_set()));
    let replica = install_and_await(&plane, ns);
    plane.kubectl(&format!("apply -n {ns} -f -"), &stateful_set().to_string()).expect(0);
    plane.label(ns, (MEND.0, "")).ok();
    wait("templates are no longer mended", || !mends_templates(&plane, ns));
    let unsaved = json!({"spec": {"template": {"metadata": {"annotations": {"podmend.io/removed-init-containers": null, "podmend.io/mended-template": null}}}}});
    plane.patch(&path, "merge", &unsaved).ok();
    remove_the_rule(&plane, &replica);
    plane.label(ns, MEND).ok();
    plane.delete(&format!("/api/v1/namespaces/{ns}/pods/s-0"));
    plane.note(ns, "Unreconciled", "StatefulSet/s", "apply the workload's original manifest again");

    plane.kubectl(&format!("apply -n {ns} -f -"), &stateful_set().to_string()).expect(0);
    let written = plane.dry_run("default", &stateful_set()).ok();
    assert_eq!(plane.get(&path)["spec"]["template"], written["spec"]["template"]);
}

#[test]
fn a_template_from_preview_is_its_authors_and_keeps_its_fields() {
    let plane = pool::plane();
    let _podmend = install(&plane, "", "");
    let ns = plane.namespace(&[MEND]);
    let previewed = plane.podmend("admin", "preview -o yaml tests/faults/template-statefulset.yaml", "").out;
    plane.kubectl(&format!("apply -n {ns} -f -"), &previewed).expect(0);
    let spec = || plane.get(&path_of(&ns, &stateful_set()))["spec"]["template"]["spec"].take();
    let before = spec();
    plane.kubectl(&format!("rollout restart statefulset/s -n {ns}"), "").expect(0);
    assert_eq!((&before["securityContext"]["seccompProfile"]["type"], &spec()), (&json!("RuntimeDefault"), &before));
}

#[test]
fn check_lists_a_template_until_it_is_mended() {
    let plane = pool::plane();
    let ns = "f1-pending";
    plane.named_namespace(ns, &[]);
    plane.create(ns, &stateful_set(), "").ok();
    let _podmend = install_and_await(&plane, ns);
    let check = || plane.podmend("admin", &format!("check -n {ns} --offline"), "").out;
    let command = format!("rollout restart statefulset/s -n {ns}");
    assert_has(
        &check(),
        &format!(
            "its template is still to be mended, which happens when it next changes; to do it now, run `kubectl {command}`"
        ),
    );
    plane.kubectl(&command, "").expect(0);
    assert!(!check().contains("still to be mended"));
}

#[test]
fn a_value_that_the_author_has_since_written_stays() {
    let plane = pool::plane();
    for (ns, flag) in [("f1-client", ""), ("f1-server", "--server-side")] {
        let replica = install_and_await(&plane, ns);
        let apply =
            |object: &Value| plane.kubectl(&format!("apply {flag} -n {ns} -f -"), &object.to_string()).expect(0);
        apply(&stateful_set());
        remove_the_rule(&plane, &replica);

        let mut edited = stateful_set();
        let container = &mut edited["spec"]["template"]["spec"]["containers"][0];
        container["image"] = "newer:1".into();
        container["resources"] = yaml("limits: {memory: 2Gi}");
        let warnings = apply(&edited).err;
        let stored = plane.get(&path_of(ns, &edited))["spec"]["template"].take();
        assert_eq!(stored, plane.dry_run("default", &edited).ok()["spec"]["template"], "{flag}");
        assert_has(&warnings, "securityContext.seccompProfile.type=RuntimeDefault");
        assert!(!warnings.contains("2Gi"), "{warnings}");
    }
}

#[test]
fn the_way_back_still_works_after_a_rollback_to_a_mended_template() {
    let plane = pool::plane();
    let (ns, path) = ("f1-rollback", path_of("f1-rollback", &stateful_set()));
    let replica = install_and_await(&plane, ns);
    let mended = plane.create(ns, &stateful_set(), "").ok()["spec"]["template"].take();
    remove_the_rule(&plane, &replica);
    plane.kubectl(&format!("rollout restart statefulset/s -n {ns}"), "").expect(0);
    plane.patch(&path, "merge", &json!({"spec": {"template": mended}})).ok();
    assert_eq!(
        plane.get(&path)["spec"]["template"]["spec"],
        plane.dry_run("default", &stateful_set()).ok()["spec"]["template"]["spec"]
    );
}
