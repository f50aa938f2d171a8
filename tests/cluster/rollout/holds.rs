//! A hold lasts until its cause is gone.

use serde_json::json;

use super::{RIGHT, WRONG, are_all_ready, budget, hold, mended, rollout, run, start_pods, unmended_namespace};
use crate::support::install::{self, install};
use crate::support::plane::{Plane, path_of};
use crate::support::{annotation, deployment, pod, stateful_set, wait};
use crate::{MENDABLE, UNDECLARED, assert_has, default_install, pool};

fn config(plane: &Plane) -> String {
    format!("--config {}", install::baseline_file(plane).display())
}

#[test]
fn a_failure_is_undone_and_held_until_its_pod_gets_something_else() {
    let plane = pool::plane();
    let podmend = install(&plane, WRONG, "");
    let ns = unmended_namespace(&plane, &[stateful_set("db", 2, &pod("db", UNDECLARED))], 2);
    let log = run(&plane, &ns, "", 1);
    for part in ["It likely needs a runAsUser", "back as it was, and db-1 is Ready"] {
        assert_has(&log, part);
    }
    assert_eq!((hold(&plane, &ns).as_str(), mended(&plane, &ns).len()), ("StatefulSet/db", 0));
    assert!(are_all_ready(&plane, &ns, 2));
    plane.note(&ns, "Unreconciled", "StatefulSet/db", "StatefulSet/db is held");
    assert_has(&plane.podmend("admin", &format!("check --offline -n {ns}"), "").out, "yet: StatefulSet/db is held");

    // Neither an edit for other pods, nor a file that only this command has, is a reason to lift it.
    install::reload(&plane, &podmend, &format!("{WRONG}\npresets: [mysql-operator]"));
    std::fs::write(plane.file("uninstalled.yaml"), RIGHT).unwrap();
    for flags in [config(&plane), format!("--config {}", plane.file("uninstalled.yaml").display())] {
        assert_has(&run(&plane, &ns, &flags, 1), "leave db-1, db-0: StatefulSet/db is held");
    }

    install::reload(&plane, &podmend, RIGHT);
    assert_has(&rollout(&plane, &ns, &format!("--dry-run {}", config(&plane))).out, "lift the hold on StatefulSet/db");
    assert_has(&run(&plane, &ns, &config(&plane), 0), "Replaced 2 pods");
    assert_eq!((hold(&plane, &ns).as_str(), mended(&plane, &ns).len()), ("", 2));
}

#[test]
fn a_hold_stays_if_the_run_does_not_get_as_far_as_its_pod() {
    let plane = pool::plane();
    let podmend = install(&plane, WRONG, "");
    let sets = [stateful_set("cache", 1, &pod("db", MENDABLE)), stateful_set("db", 1, &pod("db", UNDECLARED))];
    let ns = unmended_namespace(&plane, &sets, 2);
    run(&plane, &ns, "-l set=db", 1);
    install::reload(&plane, &podmend, RIGHT);
    run(&plane, &ns, &format!("{} --max-pods 1", config(&plane)), 0);
    assert_eq!((hold(&plane, &ns).as_str(), mended(&plane, &ns)), ("StatefulSet/db", vec!["cache-0".to_owned()]));

    plane.apply(&ns, &budget("db", 0)).ok();
    run(&plane, &ns, &format!("{} --timeout 2s", config(&plane)), 1);
    assert_eq!(hold(&plane, &ns), "StatefulSet/db");
}

#[test]
fn a_hold_of_format_1_is_lifted_under_another_baseline() {
    let plane = default_install();
    let ns = unmended_namespace(&plane, &[deployment("web", 1, &pod("db", MENDABLE))], 1);
    let set = format!("ReplicaSet/{}", plane.pods(&ns)[0]["metadata"]["ownerReferences"][0]["name"].as_str().unwrap());
    let in_force = annotation(&plane.dry_run(&ns, &pod("probe", MENDABLE)).ok(), "config-hash").to_owned();
    for (hash, code, left) in [(in_force.as_str(), 1, set.as_str()), ("0123456789ab", 0, "")] {
        let annotations = json!({"podmend.io/hold": set, "podmend.io/held-baselines": format!("{set}={hash}")});
        plane
            .patch(&format!("/api/v1/namespaces/{ns}"), "merge", &json!({"metadata": {"annotations": annotations}}))
            .ok();
        run(&plane, &ns, "", code);
        assert_eq!(hold(&plane, &ns), left);
    }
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
fn a_deployments_hold_outlives_a_restart_even_where_templates_are_mended() {
    let plane = pool::plane();
    let _podmend = install(
        &plane,
        &format!("{WRONG}\nrules: [{{name: t, match: {{labels: {{set: both}}}}, templates: true}}]"),
        "",
    );
    for (name, flags) in [("web", ""), ("both", "--surge")] {
        let web = deployment(name, 1, &pod("web", UNDECLARED));
        let ns = unmended_namespace(&plane, std::slice::from_ref(&web), 1);
        assert_has(&run(&plane, &ns, flags, 1), "back as it was");
        assert_eq!(hold(&plane, &ns), format!("Deployment/{name}"));
        plane.kubectl(&format!("rollout restart deployment/{name} -n {ns}"), "").expect(0);
        wait("the next ReplicaSet has a pod", || plane.pods(&ns).len() == 2);
        assert_eq!(mended(&plane, &ns), [""; 0]);
        start_pods(&plane, &ns, 1);
        assert_eq!(annotation(&plane.get(&path_of(&ns, &web))["spec"]["template"], "injected"), "");
    }
}
