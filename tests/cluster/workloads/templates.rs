//! A rule with `templates: true` mends a template, and never causes a rollout by doing so.

use std::process::Command;

use serde_json::{Value, json};

use crate::controller::reported;
use crate::support::install::{self, Replica, install};
use crate::support::plane::{ENFORCE, MEND, Plane, path_of};
use crate::support::process::{program, run};
use crate::support::{
    annotation, corpus, deployment, items, kubectl_apply_twice, pod, read, stateful_set, until, wait,
};
use crate::{MENDABLE, assert_has, job, pool};

const TEMPLATES: &str = "{name: t, match: {containers: [db]}, templates: true, defaults: {container: {resources: {requests: {memory: 64Mi}}}}}";

/// The Deployment `web` as its author writes it.
fn manifest() -> Value {
    deployment("web", 1, &pod("db", MENDABLE))
}

/// That Deployment, with a mended template and a pod.
struct Web<'a> {
    plane: &'a Plane,
    replica: Replica,
    ns: String,
    path: String,
}

impl<'a> Web<'a> {
    /// Also installs podmend, with the rule `TEMPLATES`.
    fn deploy(plane: &'a Plane) -> Self {
        let replica = install(plane, &format!("rules: [{TEMPLATES}]"), "");
        let ns = plane.namespace(&[MEND, ENFORCE]);
        wait("templates are mended", || {
            !annotation(&plane.dry_run(&ns, &manifest()).body["spec"]["template"], "injected").is_empty()
        });
        kubectl_apply_twice(plane, &ns, &manifest());
        wait("there is a pod", || !plane.pods(&ns).is_empty());
        let path = path_of(&ns, &manifest());
        Self { plane, replica, ns, path }
    }

    fn template(&self) -> Value {
        self.plane.get(&self.path)["spec"]["template"].take()
    }

    /// Replaces the whole object, as an operator does that knows nothing of podmend's fields.
    fn rewrite(&self, object: &Value) {
        self.plane.call(reqwest::Method::PUT, &self.path, Some(object)).ok();
    }

    /// Changes the rule's request from 64Mi to 96Mi.
    fn raise_request(&self) {
        install::reload(self.plane, &self.replica, &format!("rules: [{}]", TEMPLATES.replace("64Mi", "96Mi")));
    }

    #[track_caller]
    fn assert_not_rolled(&self, first: &Value) {
        assert_eq!(&self.template(), first);
        let replica_sets = self.plane.get(&format!("/apis/apps/v1/namespaces/{}/replicasets", self.ns));
        assert_eq!(items(&replica_sets["items"]).len(), 1);
    }
}

fn relabel(plane: &Plane, path: &str) -> Value {
    plane.patch(path, "merge", &json!({"metadata": {"labels": {"a": "b"}}})).ok()
}

#[test]
fn the_template_gets_the_rules_request_and_the_pod_gets_the_default_ones() {
    let plane = pool::plane();
    let web = Web::deploy(&plane);
    let template = web.template();
    assert_eq!(template["spec"]["containers"][0]["resources"], json!({"requests": {"memory": "64Mi"}}));
    assert_has(annotation(&template, "injected"), "securityContext.seccompProfile.type=RuntimeDefault (defaults)");
    assert_eq!(annotation(&template, "config-hash"), "");
    assert_has(
        annotation(&plane.pods(&web.ns)[0], "injected"),
        "memory=64Mi (rule t, in template)\ncontainers[db].resources.requests.cpu=10m (defaults)",
    );
}

#[test]
fn a_rewrite_after_an_unrelated_change_of_the_baseline_rolls_and_reports_nothing() {
    let plane = pool::plane();
    let web = Web::deploy(&plane);
    let first = web.template();
    let baseline = format!("rules: [{TEMPLATES}, {{name: other, match: {{containers: [other]}}, skipPod: true}}]");
    install::reload(&plane, &web.replica, &baseline);
    web.rewrite(&manifest());
    web.assert_not_rolled(&first);
    for reason in ["Unreconciled", "RecreateLoop"] {
        assert_eq!(reported(&plane, &web.ns, reason), [""; 0], "{reason}");
    }
}

#[test]
fn a_changed_rule_is_reported_and_reaches_the_template_only_at_its_writers_next_change() {
    let plane = pool::plane();
    let web = Web::deploy(&plane);
    let first = web.template();
    web.raise_request();
    let outdated = "podmend wrote 64Mi into the workload's pod template, but the baseline file now gives 96Mi";
    plane.note(&web.ns, "Unreconciled", "Deployment/web", outdated);
    relabel(&plane, &web.path);
    web.rewrite(&manifest());
    assert_eq!(reported(&plane, &web.ns, "RestartNeeded"), [""; 0]);
    web.assert_not_rolled(&first);

    plane.kubectl(&format!("rollout restart deployment/web -n {}", web.ns), "").expect(0);
    assert_eq!(web.template()["spec"]["containers"][0]["resources"]["requests"]["memory"], "96Mi");
}

#[test]
fn a_writer_that_keeps_removing_the_mended_fields_is_a_loop_and_rolls_nothing() {
    let plane = pool::plane();
    let web = Web::deploy(&plane);
    let first = web.template();
    web.raise_request();
    for _ in 0..6 {
        web.rewrite(&manifest());
    }
    plane.note(&web.ns, "RecreateLoop", "Deployment/web", r#""templates":false"#);
    web.assert_not_rolled(&first);
}

#[test]
fn a_value_that_the_author_adds_replaces_the_injected_one() {
    let plane = pool::plane();
    let web = Web::deploy(&plane);
    let mut sized = manifest();
    sized["spec"]["template"]["spec"]["containers"][0]["resources"] = json!({"requests": {"memory": "1Gi"}});
    web.rewrite(&sized);
    let template = web.template();
    assert_eq!(template["spec"]["containers"][0]["resources"]["requests"]["memory"], "1Gi");
    assert!(!annotation(&template, "injected").contains("memory"), "{template}");
}

#[test]
fn a_job_keeps_its_immutable_template_when_it_is_updated_under_a_changed_rule() {
    let plane = pool::plane();
    let web = Web::deploy(&plane);
    let stored = plane.create(&web.ns, &job("once", MENDABLE), "").ok();
    web.raise_request();
    assert_eq!(relabel(&plane, &path_of(&web.ns, &stored))["spec"]["template"], stored["spec"]["template"]);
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

#[test]
fn writable_paths_in_a_template_are_restored_follow_the_image_and_are_taken_out_again() {
    let plane = pool::plane();
    let rule = "{name: t, templates: true, defaults: {container: {writablePaths: [{path: /www, copy: true}]}}}";
    let replica = install(&plane, &format!("rules: [{rule}]"), "");
    let ns = plane.namespace(&[MEND, ENFORCE]);
    let set = |image: &str| {
        let spec = format!(
            "volumes: [{{name: data}}, {{name: own}}], securityContext: {{runAsUser: 5}}, containers: [{{name: db, image: {image}}}]"
        );
        let mut set = stateful_set("db", 0, &pod("db", &spec));
        let claim = json!({"accessModes": ["ReadWriteOnce"], "resources": {"requests": {"storage": "1Gi"}}});
        set["spec"]["volumeClaimTemplates"] =
            json!([{"metadata": {"name": "data"}, "spec": claim}, {"metadata": {"name": "log"}, "spec": claim}]);
        set
    };
    let put = |image| {
        plane.call(reqwest::Method::PUT, &path_of(&ns, &set(image)), Some(&set(image))).ok()["spec"]["template"].take()
    };
    wait("templates are mended", || plane.dry_run(&ns, &set("one")).body.to_string().contains("podmend-www"));

    let first = plane.create(&ns, &set("one"), "").ok()["spec"]["template"].take();
    let volumes: Vec<&Value> = items(&first["spec"]["volumes"]).iter().map(|volume| &volume["name"]).collect();
    assert_eq!(volumes, ["data", "own", "podmend-www"]);
    assert_eq!(put("one"), first);

    let change = |image: &str| {
        let patch = json!({"spec": {"template": {"spec": {"containers": [{"name": "db", "image": image}]}}}});
        plane.patch(&path_of(&ns, &set(image)), "strategic-merge", &patch).ok()["spec"]["template"].take()
    };
    assert_eq!(change("two")["spec"]["initContainers"][0]["image"], "two");
    install::reload(&plane, &replica, "version: 1");
    assert_eq!(change("three")["spec"], plane.dry_run("default", &set("three")).ok()["spec"]["template"]["spec"]);
}
