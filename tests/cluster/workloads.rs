//! Workloads are judged when they are applied, and their templates are mended only on request.

use std::process::Command;

use serde_json::{Value, json};

use crate::controller::reported;
use crate::support::install::{self, install};
use crate::support::plane::{DRY_RUN, ENFORCE, MEND, path_of};
use crate::support::process::{program, run};
use crate::support::{
    annotation, corpus, deployment, items, kubectl_apply_twice, pod, read, stateful_set, until, wait, yaml,
};
use crate::{BLOCKED, MENDABLE, assert_has, pool};

fn job(name: &str, spec: &str) -> Value {
    let spec = pod("job", &format!("restartPolicy: Never, {spec}"))["spec"].take();
    json!({"apiVersion": "batch/v1", "kind": "Job", "metadata": {"name": name}, "spec": {"template": {"spec": spec}}})
}

#[test]
fn a_blocked_workload_draws_a_warning_and_is_refused_only_for_what_an_update_adds() {
    let plane = pool::plane();
    let replica = install(&plane, "", "");
    let ns = plane.namespace(&[MEND]);
    let mut old = stateful_set("old", 0, &pod("db", BLOCKED));
    kubectl_apply_twice(&plane, &ns, &stateful_set("applied", 0, &pod("db", BLOCKED)));
    let warned = plane.apply(&ns, &old);
    assert_has(&warned.warnings.concat(), "podmend: its pods would be blocked: volumes[logs].hostPath");
    assert_eq!(warned.ok()["spec"]["template"], plane.dry_run("default", &old).ok()["spec"]["template"]);
    assert!(plane.apply(&ns, &deployment("fine", 0, &pod("db", MENDABLE))).warnings.is_empty());

    install::reload(&plane, &replica, "rejectWorkloads: true");
    assert_has(
        plane.apply(&ns, &deployment("new", 0, &pod("db", BLOCKED))).message(),
        "its pods would be blocked: volumes[logs].hostPath",
    );
    assert_has(plane.apply(&ns, &deployment("fine", 0, &pod("db", BLOCKED))).message(), "denied the request");
    assert_has(plane.apply(&ns, &job("direct", BLOCKED)).message(), "denied the request");
    let mut scheduled = job("scheduled", BLOCKED);
    scheduled["metadata"]["ownerReferences"] =
        json!([{"apiVersion": "batch/v1", "kind": "CronJob", "name": "nightly", "uid": "1", "controller": true}]);
    plane.dry_run(&ns, &scheduled).ok();
    let trial = plane.apply(&plane.namespace(&[DRY_RUN]), &old);
    assert!(trial.is_ok() && trial.warnings.len() == 1);

    old["spec"]["replicas"] = 1.into();
    old["spec"]["template"]["spec"]["containers"][0]["image"] = "db:2".into();
    plane.apply(&ns, &old).ok();
    let mut worse = old.clone();
    worse["spec"]["template"]["spec"]["hostPID"] = true.into();
    let refusal = plane.apply(&ns, &worse);
    assert!(refusal.message().contains("hostPID") && !refusal.message().contains("hostPath"), "{refusal:?}");
    assert!(plane.apply(&ns, &stateful_set("old", 1, &pod("db", MENDABLE))).warnings.is_empty());
    assert_eq!(plane.apply(&ns, &old).code, 403, "what was put right cannot come back");
    plane.delete(&path_of(&ns, &old)).ok();

    let mut claimed = stateful_set("claimed", 0, &pod("db", BLOCKED));
    claimed["spec"]["volumeClaimTemplates"] =
        yaml("[{metadata: {name: logs}, spec: {accessModes: [ReadWriteOnce], resources: {requests: {storage: 1Gi}}}}]");
    claimed["spec"]["template"]["spec"]["containers"][0]["volumeMounts"] =
        json!([{"name": "logs", "mountPath": "/logs"}]);
    plane.dry_run(&ns, &claimed).ok();
    // From 1.34 the API server refuses this itself.
    claimed["spec"]["template"]["spec"]["containers"][0]["volumeMounts"][0]["name"] = "lgos".into();
    assert_has(
        plane.dry_run(&ns, &claimed).message(),
        if plane.minor < 34 { "no volume is named lgos" } else { "lgos" },
    );
}

const TEMPLATES: &str = "{name: t, match: {containers: [db]}, templates: true, defaults: {container: {resources: {requests: {memory: 64Mi}}}}}";

#[test]
fn a_mended_template_rolls_only_when_its_writer_changes_it() {
    let plane = pool::plane();
    let replica = install(&plane, &format!("rules: [{TEMPLATES}]"), "");
    let ns = plane.namespace(&[MEND, ENFORCE]);
    let mut web = deployment("web", 1, &pod("db", MENDABLE));
    wait("templates are mended", || {
        !annotation(&plane.dry_run(&ns, &web).body["spec"]["template"], "injected").is_empty()
    });
    kubectl_apply_twice(&plane, &ns, &web);
    let path = path_of(&ns, &web);
    let template = || plane.get(&path)["spec"]["template"].take();
    let first = template();
    assert_eq!(first["spec"]["containers"][0]["resources"], json!({"requests": {"memory": "64Mi"}}));
    assert_has(annotation(&first, "injected"), "securityContext.seccompProfile.type=RuntimeDefault (defaults)");
    assert_eq!(annotation(&first, "config-hash"), "");
    let live = until("there is a pod", || plane.pods(&ns).pop());
    assert_has(
        annotation(&live, "injected"),
        "memory=64Mi (rule t, in template)\ncontainers[db].resources.requests.cpu=10m (defaults)",
    );

    let rewrite = |object: &Value| plane.call(reqwest::Method::PUT, &path, Some(object)).ok();
    install::reload(
        &plane,
        &replica,
        &format!("rules: [{TEMPLATES}, {{name: other, match: {{containers: [other]}}, skipPod: true}}]"),
    );
    rewrite(&web);
    assert_eq!(template(), first);
    assert!(reported(&plane, &ns, "Unreconciled").is_empty() && reported(&plane, &ns, "RecreateLoop").is_empty());

    install::reload(&plane, &replica, &format!("rules: [{}]", TEMPLATES.replace("64Mi", "96Mi")));
    plane.note(
        &ns,
        "Unreconciled",
        "Deployment/web",
        "the workload's template holds 64Mi, and the baseline now gives 96Mi",
    );
    plane.patch(&path, "merge", &json!({"metadata": {"labels": {"a": "b"}}})).ok();
    (0..5).for_each(|_| drop(rewrite(&web)));
    plane.note(&ns, "RecreateLoop", "Deployment/web", r#""templates":false"#);
    assert_eq!(template(), first);
    assert!(reported(&plane, &ns, "RestartNeeded").is_empty());
    assert_eq!(items(&plane.get(&format!("/apis/apps/v1/namespaces/{ns}/replicasets"))["items"]).len(), 1);

    plane.kubectl(&format!("rollout restart deployment/web -n {ns}"), "").expect(0);
    assert_eq!(template()["spec"]["containers"][0]["resources"]["requests"]["memory"], "96Mi");
    web["spec"]["template"]["spec"]["containers"][0]["resources"] = json!({"requests": {"memory": "1Gi"}});
    rewrite(&web);
    assert!(!annotation(&template(), "injected").contains("memory"), "the author's value wins");

    let stored = plane.create(&ns, &job("once", MENDABLE), "").ok();
    install::reload(&plane, &replica, &format!("rules: [{TEMPLATES}]"));
    let relabelled = plane.patch(&path_of(&ns, &stored), "merge", &json!({"metadata": {"labels": {"a": "b"}}})).ok();
    assert_eq!(relabelled["spec"]["template"], stored["spec"]["template"]);
}

#[test]
fn the_documented_baseline_takes_trivys_findings_to_zero() {
    let plane = pool::plane();
    let _podmend = install(&plane, &read("config/examples/scanners.yaml"), "");
    let findings = |object: &Value| {
        let folder = tempfile::tempdir().unwrap();
        let stored = json!({"apiVersion": "apps/v1", "kind": "StatefulSet", "metadata": {"name": "mycluster"}, "spec": object["spec"]});
        std::fs::write(folder.path().join("set.json"), stored.to_string()).unwrap();
        let mut trivy = Command::new(program("trivy"));
        trivy.args([
            "config",
            "--skip-check-update",
            "--skip-version-check",
            "--disable-telemetry",
            "--format=json",
            "--cache-dir",
        ]);
        let report = run(trivy.arg(plane.file("trivy")).arg(folder.path()), "").expect(0).json();
        let is_meant = |finding: &&Value| {
            ["KSV-0104", "KSV-0011", "KSV-0015", "KSV-0016", "KSV-0018"].contains(&finding["ID"].as_str().unwrap())
        };
        items(&report["Results"][0]["Misconfigurations"]).iter().filter(is_meant).count()
    };
    let set = stateful_set("mycluster", 0, &corpus("mysql-server"));
    let ns = plane.namespace(&[MEND]);
    let mended = until("the template is mended", || {
        Some(plane.dry_run(&ns, &set).ok()).filter(|set| !annotation(&set["spec"]["template"], "injected").is_empty())
    });
    let by_the_recipe =
        plane.kubectl(&format!("apply --dry-run=server -o json -n {ns} -f -"), &set.to_string()).expect(0).json();
    assert_eq!(by_the_recipe["spec"], mended["spec"]);
    assert_eq!((findings(&plane.dry_run("default", &set).ok()), findings(&by_the_recipe)), (27, 0));
}
