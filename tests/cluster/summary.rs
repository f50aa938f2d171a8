//! `check -A --summary`, and whether podmend can be uninstalled.

use serde_json::json;

use crate::support::install::install;
use crate::support::plane::{ENFORCE, MEND, Plane};
use crate::support::{pod, stateful_set, wait};
use crate::{BLOCKED, HARDENED, MENDABLE, assert_has};

#[test]
fn the_label_commands_of_a_summary_draw_no_warning_from_pod_security() {
    let plane = Plane::start(&[], false);
    for (name, spec) in [("agents", BLOCKED), ("hardened", HARDENED), ("shop", MENDABLE)] {
        plane.named_namespace(name, &[]);
        plane.create(name, &pod("a", spec), "").ok();
    }
    let summary = plane.podmend("admin", "check -A --offline --summary", "").expect(1).out;
    let levels = |name: &str| {
        let line = summary.lines().find(|line| line.starts_with(name)).unwrap();
        Vec::from_iter(line.split_whitespace().skip(1).take(3))
    };
    assert_eq!(levels("agents"), ["privileged", "privileged", "privileged"]);
    assert_eq!(levels("hardened"), ["privileged", "restricted", "restricted"]);
    assert_eq!(levels("shop"), ["privileged", "baseline", "restricted"]);

    let (_, commands) = summary.split_once("These are safe today:\n").unwrap();
    assert_has(commands, "ns shop pod-security.kubernetes.io/enforce=baseline");
    assert!(!commands.contains("kube-system") && !summary.contains("ns kube-system"));
    for command in commands.lines() {
        assert_eq!(plane.kubectl(command.strip_prefix("kubectl ").unwrap(), "").expect(0).err, "");
    }
    assert_eq!(plane.get("/api/v1/namespaces/hardened")["metadata"]["labels"][ENFORCE.0], "restricted");
    let again = plane.podmend("admin", "check -A --offline --summary", "").out;
    assert_has(&again, "No namespace can enforce a stricter level today.");

    // Only a podmend that is not there would remove the privileged init container.
    let mut set = stateful_set("db", 0, &pod("db", MENDABLE));
    set["spec"]["template"]["spec"]["initContainers"] =
        json!([{"name": "tune", "image": "a", "securityContext": {"privileged": true}}]);
    plane.named_namespace("tuned", &[MEND]);
    plane.apply("tuned", &set).ok();
    let baseline = plane.file("tuned.yaml");
    std::fs::write(&baseline, "rules: [{name: r, removeInitContainers: [tune]}]").unwrap();
    let absent =
        || plane.podmend("admin", &format!("check -A --offline --summary --config {}", baseline.display()), "");
    assert_has(&absent().out, "No namespace can enforce a stricter level today.");
    set["spec"]["template"]["spec"]["containers"][0]["securityContext"] = json!({"runAsUser": 0});
    plane.apply("tuned", &set).ok();
    assert_has(&absent().out, "No namespace can enforce a stricter level today.");
}

#[test]
fn a_held_workload_gets_no_level_from_podmend_and_a_mended_template_still_needs_it() {
    let plane = Plane::start(&[], false);
    let replica = install(
        &plane,
        "rules: [{name: r, removeInitContainers: [tune]}, {name: t, match: {labels: {set: web}}, templates: true}]",
        "",
    );
    wait("podmend leads", || replica.metric("leader") == 1.0);
    let ns = plane.namespace(&[MEND]);
    let check = |flags: &str| plane.podmend("admin", &format!("check -A --offline {flags}"), "").out;
    let mut tuned = stateful_set("db", 0, &pod("db", MENDABLE));
    tuned["spec"]["template"]["spec"]["initContainers"] =
        json!([{"name": "tune", "image": "a", "securityContext": {"privileged": true}}]);
    plane.apply(&ns, &tuned).ok();
    let is_safe_today =
        || check("--summary").split_once("These are safe today:").is_some_and(|(_, safe)| safe.contains(&ns));
    assert!(is_safe_today(), "{}", check("--summary"));
    plane.kubectl(&format!("annotate namespace {ns} podmend.io/hold=StatefulSet/db"), "").expect(0);
    assert!(!is_safe_today());

    plane.kubectl(&format!("delete statefulset db -n {ns}"), "").expect(0);
    assert!(check("").contains("can be uninstalled"));
    wait("a template is mended", || {
        let _ = plane.kubectl(&format!("delete statefulset web -n {ns}"), "");
        let stored = plane.apply(&ns, &stateful_set("web", 0, &pod("web", MENDABLE))).ok();
        !stored["spec"]["template"]["metadata"]["annotations"]["podmend.io/injected"].is_null()
    });
    assert!(!check("").contains("can be uninstalled"));
}

#[test]
fn podmend_can_be_uninstalled_once_the_component_is_applied_and_no_finished_pod_has_needed_it() {
    let plane = Plane::start(&[], false);
    let replica = install(&plane, "", "");
    wait("podmend leads", || replica.metric("leader") == 1.0);
    let ns = plane.namespace(&[ENFORCE, MEND]);
    let set = stateful_set("db", 0, &pod("db", MENDABLE));
    plane.apply(&ns, &set).ok();
    let can_be_uninstalled = || plane.podmend("admin", "check -A --offline", "").out.contains("can be uninstalled");
    assert!(!can_be_uninstalled());

    let component = plane.podmend("admin", &format!("fix --offline -n {ns}"), "").expect(0).out;
    let folder = plane.file("shop");
    std::fs::create_dir_all(folder.join("fixes")).unwrap();
    std::fs::write(folder.join("fixes/kustomization.yaml"), component).unwrap();
    std::fs::write(folder.join("set.json"), set.to_string()).unwrap();
    std::fs::write(folder.join("kustomization.yaml"), "{resources: [set.json], components: [fixes]}").unwrap();
    let applied = plane.kubectl(&format!("apply --server-side --force-conflicts -n {ns} -k {}", folder.display()), "");
    assert_eq!(applied.expect(0).err, "", "Pod Security warns of it");
    assert!(can_be_uninstalled());
    let other = plane.file("other.yaml");
    std::fs::write(&other, "level: baseline").unwrap();
    let by_other = plane.podmend("admin", &format!("check -A --offline --config {}", other.display()), "").out;
    assert!(!by_other.contains("can be uninstalled"), "{by_other}");

    wait("a task runs", || plane.create(&ns, &pod("task", MENDABLE), "").is_ok());
    plane.set_status(&ns, "task", &json!({"phase": "Succeeded"})).ok();
    assert!(!can_be_uninstalled());
}
