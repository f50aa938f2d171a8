//! Small inputs that once gave a wrong answer. Those that need a cluster are in tests/cluster.

use std::process::Command;

use serde_json::{Value, json};

use crate::support::process::run;
use crate::support::{annotation, corpus, items, pod, read, yaml};
use crate::{assert_has, file, podmend};

fn report(args: &str, input: &str, status: i32) -> Value {
    podmend(&format!("check --offline -o json {args}"), input).expect(status).json()
}

fn verdicts(report: &Value) -> Vec<String> {
    let verdict = |row: &Value| format!("{} {} {}", row["kind"], row["name"], row["verdict"]).replace('"', "");
    items(&report["workloads"]).iter().map(verdict).collect()
}

#[test]
fn six_undecided_images_give_a_valid_suggestion() {
    let suggested = podmend("check --offline --suggest -f tests/faults/six-pods.yaml", "").expect(0).out;
    assert_eq!(suggested.matches("  # - name: app").count(), 6);
    let baseline = file(".yaml", suggested);
    podmend(&format!("config validate {}", baseline.display()), "").expect(0);
}

#[test]
fn any_number_of_comment_lines_is_read() {
    assert_eq!(verdicts(&report("-f tests/faults/pod-40-comments.yaml", "", 1)), ["Pod p at-risk"]);
    let baseline = file(".yaml", format!("presets:\n{}  - clickhouse\n", "  # note\n".repeat(5000)));
    assert_has(&podmend(&format!("config validate {}", baseline.display()), "").expect(0).out, "4 rules");
}

#[test]
fn a_custom_workload_gets_a_row_and_preview_mends_it_or_says_why_not() {
    let path = "tests/faults/argo-rollout.yaml";
    assert_eq!(verdicts(&report(&format!("-f {path}"), "", 1)), ["Rollout r blocked", "Pod ok mendable"]);
    let preview = podmend(&format!("preview -o json {path}"), "").expect(1);
    assert_has(&preview.err, "Rollout r: hostNetwork");
    let template = &preview.json()["items"][0]["spec"]["template"];
    assert_eq!(template["spec"]["securityContext"]["seccompProfile"], yaml("type: RuntimeDefault"));

    let template = json!({"spec": pod("a", "hostPID: true, containers: [{name: a, image: a}]")["spec"]});
    let job = json!({"apiVersion": "keda.sh/v1alpha1", "kind": "ScaledJob", "metadata": {"name": "j"}, "spec": {"jobTargetRef": {"template": template}}});
    assert_eq!(verdicts(&report("-f -", &job.to_string(), 1)), ["ScaledJob j blocked"]);
    let preview = podmend("preview -o json -", job.to_string());
    assert_has(&preview.err, "ScaledJob j: it is left as it is");
    assert_eq!(preview.json()["items"][0], job);
}

#[test]
fn an_operators_resource_is_named_as_not_judged() {
    let input = "{apiVersion: monitoring.coreos.com/v1, kind: Prometheus, metadata: {name: k8s}, spec: {replicas: 2}}";
    assert_eq!(report("-f -", input, 0)["notJudged"][0]["kind"], "Prometheus");
    let table = podmend("check --offline -f -", input).expect(0).out;
    assert_has(&table, "Not judged: Prometheus default/k8s in standard input");
    assert!(table.ends_with("Not judged: 1 resource.\n"), "{table}");
    assert_has(&podmend("preview -", input).expect(0).err, "not judged: Prometheus default/k8s");
}

#[test]
fn a_kustomization_or_a_chart_is_refused_with_the_command_that_renders_it() {
    for (path, command) in [
        (
            "kustomize",
            "`kubectl kustomize tests/faults/kustomize/base` or `kubectl kustomize tests/faults/kustomize/overlay`",
        ),
        ("kustomize/overlay/kustomization.yaml", "`kubectl kustomize tests/faults/kustomize/overlay`"),
        ("chart", "`helm template tests/faults/chart`"),
        ("chart/templates", "`helm template tests/faults/chart`"),
    ] {
        for reader in ["check --offline -f", "preview"] {
            assert_has(&podmend(&format!("{reader} tests/faults/{path}"), "").expect(2).err, command);
        }
    }
    let render = |program, args: &str| {
        let mut command = Command::new(crate::support::process::program(program));
        run(command.current_dir(crate::support::ROOT).env("KUBECONFIG", "/nonexistent").args(args.split(' ')), "")
            .expect(0)
            .out
    };
    assert_eq!(
        verdicts(&report("-f -", &render("kubectl", "kustomize tests/faults/kustomize/overlay"), 1)),
        ["Deployment fine blocked"]
    );
    assert_eq!(
        verdicts(&report("-f -", &render("helm", "template tests/faults/chart"), 0)),
        ["Pod release-name mendable"]
    );
}

#[test]
fn a_fifo_in_a_folder_is_named_and_not_opened() {
    let folder = tempfile::tempdir().unwrap();
    std::fs::write(folder.path().join("pod.yaml"), corpus("mysql-router").to_string()).unwrap();
    run(Command::new("mkfifo").arg(folder.path().join("pipe.yaml")), "").expect(0);
    let ran = podmend(&format!("check --offline -f {}", folder.path().display()), "").expect(0);
    assert_has(&ran.err, "pipe.yaml is not a regular file");
}

#[test]
fn a_windows_pods_user_is_its_run_as_user_name() {
    for baseline in ["version: 1", "assumeNonRoot: true"] {
        let baseline = file(".yaml", baseline);
        let report = report(&format!("--config {} -f tests/faults/windows.yaml", baseline.display()), "", 1);
        assert_eq!(verdicts(&report), ["Pod admin blocked", "Pod user mendable"]);
        assert_has(&report["workloads"][0]["findings"][0].to_string(), "windowsOptions.runAsUserName");
        assert!(!report.to_string().contains("`runAsUser`"), "{report:#}");
    }
}

#[test]
fn files_as_people_save_them_are_read_as_kubectl_reads_them() {
    assert_eq!(verdicts(&report("-f tests/faults/cr-line-ends.yaml", "", 1)), ["Pod agent blocked"]);
    assert_eq!(verdicts(&report("-f tests/faults/oci-preamble.yaml", "", 0)), ["Pod web mendable"]);
}

#[test]
fn a_file_with_no_object_is_skipped_in_a_folder_and_a_broken_object_is_not() {
    let folder = tempfile::tempdir().unwrap();
    let write = |name: &str, text: &str| std::fs::write(folder.path().join(name), text).unwrap();
    write("pod.yaml", &corpus("mysql-router").to_string());
    write("values.yaml", "kind: DaemonSet\nreplicas: 2");
    write("dashboard.json", r#"[{"panels": []}]"#);
    let check = |below: &str| podmend(&format!("check --offline -o sarif -f {}{below}", folder.path().display()), "");
    let named = check("").expect(0).err;
    assert_eq!(named.matches("holds no Kubernetes object").count(), 2, "{named}");
    assert_has(&check("/values.yaml").expect(2).err, "the object has no `apiVersion`");
    for broken in ["apiVersion: v1\nmetadata: {name: a}", "a: b\n---\napiVersion: v1\nkind: Namespace"] {
        write("values.yaml", broken);
        assert_has(&check("").expect(2).err, "the object has no `kind`");
    }
}

#[test]
fn junit_cases_of_one_name_are_told_apart() {
    let report = podmend("check --offline -o junit -f tests/faults/same-name.yaml", "").expect(1).out;
    assert_has(&report, r#"name="Pod default/task-" classname="tests/faults/same-name.yaml"/>"#);
    assert_has(&report, r#"name="Pod default/task- #2" classname="tests/faults/same-name.yaml">"#);
}

fn previewed(flags: &str, input: &str) -> Value {
    podmend(&format!("preview -o json {flags} -"), input).json()["items"][0].take()
}

#[test]
fn an_empty_map_stays_where_the_non_root_defaults_are_withheld() {
    let mended = previewed("", &read("tests/faults/empty-capabilities.yaml"));
    assert_eq!(mended["spec"]["containers"][0]["securityContext"], yaml("capabilities: {}"));
}

#[test]
fn a_rule_for_another_image_does_not_match_a_removed_container() {
    let config = "--config tests/faults/two-chowns-baseline.yaml";
    let once = previewed(config, &read("tests/faults/two-chowns-pod.yaml"));
    assert_eq!(once["spec"]["securityContext"]["runAsUser"], 70);
    assert_eq!(previewed(config, &once.to_string()), once);
}

#[test]
fn a_default_user_stays_away_from_a_privileged_container_unless_a_rule_names_it() {
    let mesh = pod(
        "p",
        "initContainers: [{name: mesh, image: mesh, securityContext: {capabilities: {add: [NET_ADMIN]}}}],
         containers: [{name: app, image: app}]",
    );
    let users = |baseline: &str| {
        let baseline = file(".yaml", baseline);
        let spec = previewed(&format!("--config {}", baseline.display()), &mesh.to_string())["spec"].take();
        let user = |holder: &Value| holder["securityContext"]["runAsUser"].as_i64();
        [&spec["initContainers"][0], &spec["containers"][0]].map(|container| user(container).or(user(&spec)))
    };
    for scope in ["pod", "container"] {
        let defaults = format!("defaults: {{{scope}: {{securityContext: {{runAsUser: 5}}}}}}");
        assert_eq!(users(&defaults), [None, Some(5)]);
        assert_eq!(users(&format!("rules: [{{name: r, match: {{images: [app]}}, {defaults}}}]")), [None, Some(5)]);
        assert_eq!(users(&format!("rules: [{{name: r, match: {{images: [mesh]}}, {defaults}}}]"))[0], Some(5));
    }
}

#[test]
fn run_as_non_root_is_not_blamed_where_it_is_not_given() {
    let ran = podmend("preview -", pod("p", "hostUsers: false, containers: [{name: a, image: a}]").to_string());
    assert_has(&ran.err, "may need the capabilities that it loses");
    assert!(!ran.err.contains("runAsNonRoot"), "{ran:?}");
}

#[test]
fn a_read_replica_keeps_its_size_and_an_unlabelled_server_follows_the_source() {
    let baseline = file(".yaml", "presets: [mysql-operator, mysql-operator-sources]");
    let limit = |input: String| {
        let mended = podmend(&format!("preview -o json --config {} -", baseline.display()), input).expect(0).json();
        mended["items"][1]["spec"]["containers"][0]["resources"]["limits"]["memory"].clone()
    };
    let replica = read("tests/faults/mysql-read-replica.yaml");
    assert_eq!(limit(replica.clone()), "16Gi");
    assert_eq!(limit(replica.replace("read-replica", "group-member")), "2Gi");
    assert_eq!(limit(replica.replace(", mysql.oracle.com/instance-type: read-replica", "")), "2Gi");
}

#[test]
fn an_ignored_edit_is_listed_and_its_preset_is_offered_commented_out() {
    let cluster = yaml(
        "{apiVersion: mysql.oracle.com/v2, kind: InnoDBCluster, metadata: {name: mycluster}, spec: {podSpec: {nodeSelector: {disk: ssd}}}}",
    );
    let ran = podmend("check --offline --suggest -f -", format!("{cluster}{}", corpus("mysql-server")));
    assert_has(&ran.err, "the operator has not applied spec.podSpec.nodeSelector of InnoDBCluster mycluster");
    assert_has(&ran.out, "\n  # - mysql-operator-sources\n");
    assert!(
        !podmend("check --offline --suggest -f tests/corpus/mysql-server.yaml", "")
            .out
            .contains("# - mysql-operator-sources")
    );
}

#[test]
fn a_limit_range_and_a_quota_in_the_same_files_count() {
    let mended = podmend("preview -o json tests/faults/limitrange.yaml", "").expect(0).json();
    assert!(!annotation(&mended["items"][1]["spec"]["template"], "injected").contains("resources"));

    let warnings = |hard: &str| {
        let quota = format!(
            "{{apiVersion: v1, kind: ResourceQuota, metadata: {{name: q}}, spec: {{hard: {{memory: {hard}}}}}}}"
        );
        let web = crate::support::deployment(
            "web",
            3,
            &pod("a", "securityContext: {runAsUser: 5}, containers: [{name: a, image: a}]"),
        );
        report("-f -", &format!("{}{web}", yaml(&quota)), 0)["warnings"].to_string()
    };
    assert_has(
        &warnings("95Mi"),
        "podmend would add 96Mi to memory in default, where 0 is already counted. \
        That would exceed the hard limit of 95Mi",
    );
    assert_eq!(warnings("96Mi"), "[]");
}

#[test]
fn preview_warns_of_each_container_that_may_not_start() {
    let manifest = pod("a", "containers: [{name: a, image: a}, {name: b, image: b, securityContext: {runAsUser: 5}}]");
    let warnings = |flags: &str| podmend(&format!("preview -o yaml {flags} -"), manifest.to_string()).expect(0).err;
    assert_has(&warnings(""), "Pod a: container a may not start");
    assert!(!warnings("").contains("container b") && !warnings("--not-enforced").contains("may not start"));
}
