//! `preview`, `check -f`, and the small commands.

use serde_json::{Value, json};

use crate::support::process::{self, run};
use crate::support::{annotation, corpus, files_in, items, pod, yaml};
use crate::{assert_has, file, podmend};

const SPEC: &str = "{securityContext: {runAsUser: 5}, containers: [{name: db, image: db, future: {a: 1}, securityContext: {novel: true}}]}";

#[test]
fn every_built_in_kind_is_mended_and_all_else_is_left_as_it_was() {
    let template = format!("template: {{spec: {SPEC}}}");
    let objects: Vec<Value> = [
        format!("apiVersion: v1, kind: Pod, spec: {SPEC}"),
        format!("apiVersion: v1, kind: PodTemplate, {template}"),
        format!("apiVersion: v1, kind: ReplicationController, spec: {{{template}}}"),
        format!("apiVersion: apps/v1, kind: Deployment, spec: {{{template}}}"),
        format!("apiVersion: apps/v1, kind: ReplicaSet, spec: {{{template}}}"),
        format!("apiVersion: apps/v1, kind: StatefulSet, spec: {{{template}}}"),
        format!("apiVersion: apps/v1, kind: DaemonSet, spec: {{{template}}}"),
        format!("apiVersion: batch/v1, kind: Job, spec: {{{template}}}"),
        format!("apiVersion: batch/v1, kind: CronJob, spec: {{jobTemplate: {{spec: {{{template}}}}}}}"),
        format!("apiVersion: example.com/v1, kind: Deployment, spec: {{{template}, nothing: null}}"),
    ]
    .map(|body| yaml(&format!("{{metadata: {{name: same}}, {body}}}")))
    .into();
    let input = json!({"apiVersion": "v1", "kind": "List", "items": objects}).to_string();

    let output = podmend("preview -o json -", &input).expect(0).json();
    assert_eq!((&output["kind"], &output["items"][9]), (&json!("List"), &objects[9]));
    for mended in items(&output["items"])[..9].iter().map(Value::to_string) {
        assert_has(&mended, r#""future":{"a":1},"securityContext":{"novel":true,"runAsNonRoot":true"#);
        assert!(!mended.contains("labels"), "{mended}");
    }
    assert_eq!(podmend("preview -o json -", output.to_string()).expect(0).json(), output);

    let report = podmend("check --offline -o json -f -", &input).expect(0).json();
    let kinds: Vec<&Value> =
        items(&report["workloads"]).iter().filter(|row| row["verdict"] == "mendable").map(|row| &row["kind"]).collect();
    assert_eq!(kinds, objects.iter().map(|object| &object["kind"]).collect::<Vec<_>>());
}

#[test]
fn the_diff_is_a_line_a_field_and_in_colour_only_when_asked() {
    let baseline = file(
        ".toml",
        "[[rules]]\nname = 'r'\nremoveInitContainers = ['fix']\noverride.pod.securityContext.runAsUser = 27\nskipFields = ['resources']",
    );
    let manifest = pod("db", "securityContext: {runAsUser: 0, seccompProfile: {type: RuntimeDefault}}, hostPID: true, initContainers: [{name: fix}],
        containers: [{name: db, securityContext: {allowPrivilegeEscalation: false, capabilities: {drop: [ALL]}}}]");
    let preview = |colour: bool| {
        let mut command = process::podmend();
        if colour {
            command.env_remove("NO_COLOR").env("CLICOLOR_FORCE", "1");
        }
        run(command.env("PODMEND_CONFIG", &baseline).args(["preview", "-"]), manifest.to_string()).expect(1).out
    };
    assert_eq!(
        preview(false),
        "Pod db
  ~ securityContext.runAsUser=27 (rule r, was 0)
  + containers[db].securityContext.runAsNonRoot=true (defaults)
  - initContainers[fix] removed (rule r)
  ! hostPID: restricted allows no host namespace
    turn it off where the pod is defined, or run the workload in a namespace that allows it
"
    );
    assert_has(&preview(true), "\x1b[32m  + containers[db]");
}

#[test]
fn a_rule_is_matched_on_namespace_owner_and_labels_and_a_selector_is_never_changed() {
    let baseline = file(
        ".yaml",
        "rules: [{name: r, match: {namespaces: ['db-*'], ownerKinds: [ReplicaSet], labels: {set: [x, 'w{eb,ww}']}}, override: {pod: {labels: {set: other, tier: 1}}}}]",
    );
    let labels = |namespace: &str, object: Value| {
        let ran =
            podmend(&format!("preview -o json -n {namespace} --config {} -", baseline.display()), object.to_string());
        ran.expect(0).json()["items"][0]["spec"]["template"]["metadata"]["labels"].take()
    };
    let app = pod("app", "containers: [{name: app}]");
    assert_eq!(labels("db-1", crate::support::deployment("web", 1, &app)), json!({"set": "web", "tier": "1"}));
    assert_eq!(labels("other", crate::support::deployment("web", 1, &app)), json!({"set": "web"}));
    assert_eq!(labels("db-1", crate::support::stateful_set("web", 1, &app)), json!({"set": "web"}));
}

#[test]
fn a_resource_in_the_same_files_is_a_source() {
    let baseline = file(".yaml", "presets: [mysql-operator, mysql-operator-sources]");
    let resource = yaml(
        "{apiVersion: mysql.oracle.com/v2, kind: InnoDBCluster, metadata: {name: mycluster}, spec: {podSpec: {securityContext: {fsGroup: 9}}}}",
    );
    let output = podmend(
        &format!("preview -o json --config {} -", baseline.display()),
        format!("{}{resource}", corpus("mysql-server")),
    )
    .expect(0)
    .json();
    let record = annotation(&output["items"][0], "injected");
    assert_has(record, "securityContext.fsGroup=9 (source mysql-server, was 27)");
    assert_has(record, "containers[sidecar].resources.requests.memory=160Mi (preset mysql-operator)");
}

#[test]
fn the_mysql_preset_removes_fixdatadir_only_where_there_is_an_fs_group() {
    let baseline = file(".yaml", "presets: [mysql-operator]");
    let mut server = corpus("mysql-server");
    server["spec"]["securityContext"]["fsGroup"].take();
    let report =
        podmend(&format!("check --offline --config {} -f -", baseline.display()), server.to_string()).expect(1).out;
    assert_has(&report, "initContainers[fixdatadir].securityContext.runAsUser");
    assert_has(&report, "see the caveats of the preset mysql-operator");
}

#[test]
fn each_operators_pod_is_recognised_and_each_preset_has_a_pod() {
    let mut named = String::new();
    let folders = ["tests/corpus", "tests/operators"];
    let files =
        folders.iter().flat_map(|folder| files_in(folder).into_iter().map(move |name| format!("{folder}/{name}")));
    for mut pod in files.flat_map(|file| crate::support::documents(&file)).filter(|object| object["kind"] == "Pod") {
        let name = pod["metadata"]["name"].clone();
        pod["spec"]["hostPID"] = true.into();
        let report = podmend("check --offline -o json -f -", pod.to_string()).expect(1).json();
        let remedies: String =
            items(&report["workloads"][0]["findings"]).iter().map(|finding| finding["remedy"].to_string()).collect();
        assert!(remedies.contains(". "), "no operator is named for {name}");
        named += &remedies;
    }
    for name in files_in("config/presets") {
        let preset = yaml(&crate::support::read(&format!("config/presets/{name}")));
        assert!(
            preset["pods"].is_null() || named.contains(&format!(". {}: ", preset["operator"].as_str().unwrap())),
            "tests/operators has no pod for {name}"
        );
    }
}

#[test]
fn it_works_as_a_kubectl_plugin_and_completes() {
    let folder = tempfile::tempdir().unwrap();
    std::os::unix::fs::symlink(env!("CARGO_BIN_EXE_podmend"), folder.path().join("kubectl-podmend")).unwrap();
    let kubectl = |args: &str| {
        let mut command = std::process::Command::new(process::program("kubectl"));
        run(command.env("PATH", folder.path()).current_dir(crate::support::ROOT).args(args.split(' ')), "")
            .expect(0)
            .out
    };
    assert_has(&kubectl("podmend check --offline -f tests/corpus/mysql-router.yaml"), "Next: kubectl podmend preview");
    assert_has(&kubectl("podmend rollout --help"), "Usage: kubectl podmend rollout");
    for shell in ["bash", "zsh", "fish"] {
        assert_has(&podmend(&format!("completions {shell}"), "").expect(0).out, "server-dry-run");
    }
}
