//! Each preset, on the pods and the resources of its operator in tests/operators.

use serde_json::{Value, json};

use crate::support::{annotation, documents, files_in, items, pod};
use crate::{assert_has, file, podmend};

fn check(presets: &str, flags: &str, input: &str) -> crate::support::process::Ran {
    let baseline = file(".yaml", format!("presets: [{presets}]"));
    podmend(&format!("check --offline --config {} {flags}", baseline.display()), input)
}

fn objects_of(preset: &str) -> Vec<Value> {
    documents(&format!("tests/operators/{preset}.yaml"))
}

fn object_of(preset: &str, kind: &str) -> Value {
    objects_of(preset).into_iter().find(|object| object["kind"] == kind).unwrap()
}

#[test]
fn each_default_pod_passes_with_its_preset_or_the_report_names_what_is_in_the_way() {
    let files = files_in("tests/operators");
    assert!(files.len() >= 30);
    let mut faults = Vec::new();
    for name in files {
        let preset = name.replace(".yaml", "");
        let pods = objects_of(&preset);
        let report = check(&preset, &format!("-o json -f tests/operators/{name}"), "").json();
        for row in items(&report["workloads"]).iter().filter(|row| row["kind"] == "Pod" || row["onDemand"] == true) {
            let pod = pods.iter().find(|pod| pod["kind"] == "Pod" && pod["metadata"]["name"] == row["name"]);
            let obstacle = pod.and_then(|pod| pod["metadata"]["annotations"]["test.podmend.io/obstacle"].as_str());
            let is_fine = ["passes", "mendable"].contains(&row["verdict"].as_str().unwrap());
            let is_expected = match obstacle {
                Some(words) => !is_fine && row["findings"].to_string().contains(words),
                None => is_fine || row["featureOff"] == true,
            };
            if !is_expected {
                faults.push(format!("{preset}: {} is {}: {}", row["name"], row["verdict"], row["findings"][0]));
            }
        }
    }
    assert!(faults.is_empty(), "{}", faults.join("\n"));
}

#[test]
fn the_pods_that_real_operators_have_made_pass_with_their_presets() {
    for name in files_in("tests/operators-generated") {
        let flags = format!("-o json -f tests/operators-generated/{name}");
        let report = check(&name.replace(".yaml", ""), &flags, "").json();
        assert!(!items(&report["workloads"]).is_empty());
        // That version of Grafana's pod declares no user, so only its image shows that it is not root.
        let expected = if name == "grafana-operator.yaml" { "at-risk" } else { "mendable" };
        for row in items(&report["workloads"]) {
            assert_eq!(row["verdict"], expected, "{name}: {row}");
        }
    }
}

#[test]
fn a_pod_on_demand_counts_only_if_the_resource_turns_its_feature_on_and_a_suggestion_covers_it() {
    let mut cluster = object_of("mysql-operator", "InnoDBCluster");
    let table = check("", "-f -", &cluster.to_string()).expect(1).out;
    assert_has(&table, "The pods that an operator makes on demand:");
    assert_has(&table, "/backup  blocked");
    let suggested = file(".yaml", check("", "--suggest -f -", &cluster.to_string()).expect(0).out);
    podmend(&format!("check --offline --config {} -f -", suggested.display()), cluster.to_string()).expect(0);

    json_patch::merge(&mut cluster, &json!({"spec": {"backupSchedules": null, "backupProfiles": []}}));
    let row = check("", "-o json -f -", &cluster.to_string()).expect(0).json()["workloads"][0].take();
    assert_eq!(
        [&row["verdict"], &row["onDemand"], &row["featureOff"]],
        [&json!("blocked"), &json!(true), &json!(true)]
    );
}

#[test]
fn a_connect_build_and_a_sql_job_are_at_risk_before_they_run() {
    let mut connect = object_of("strimzi", "KafkaConnect");
    check("strimzi", "-f -", &connect.to_string()).expect(0);
    connect["spec"]["build"] = json!({"plugins": []});
    let report = check("strimzi", "-f -", &connect.to_string()).expect(1).out;
    assert_has(&report, "no setting for the Kafka Connect build, which needs root");

    let mut job = json!({"apiVersion": "k8s.mariadb.com/v1alpha1", "kind": "SqlJob", "metadata": {"name": "a"}});
    job["spec"] = json!({"sql": "SELECT 1"});
    assert_has(&check("mariadb-operator", "-f -", &job.to_string()).expect(1).out, "a/sql  at-risk");
    job["spec"]["podSecurityContext"] = json!({"runAsUser": 999});
    check("mariadb-operator", "-f -", &job.to_string()).expect(0);
}

#[test]
fn a_backup_is_judged_for_each_storage() {
    let mut cluster = object_of("percona-xtradb", "PerconaXtraDBCluster");
    let verdict = |cluster: &Value| {
        let report = check("percona-xtradb", "-o json -f -", &cluster.to_string()).json();
        items(&report["workloads"]).iter().find(|row| row["name"].as_str().unwrap().ends_with("/backup")).unwrap()["verdict"].clone()
    };
    cluster["spec"]["backup"]["storages"] = json!({"a": {"podSecurityContext": {"runAsUser": 1001}}});
    assert_eq!(verdict(&cluster), "mendable");
    cluster["spec"]["backup"]["storages"]["b"] = json!({"podSecurityContext": {"runAsUser": 0}});
    assert_eq!(verdict(&cluster), "blocked");
}

fn user_given(preset: &str, labels: &Value, container: &str, image: &str) -> Value {
    let mut pod = pod("a", &format!("containers: [{{name: {container}, image: '{image}'}}]"));
    pod["metadata"]["labels"] = labels.clone();
    let baseline = file(".yaml", format!("presets: [{preset}]"));
    let mended = podmend(&format!("preview -o json --config {} -", baseline.display()), pod.to_string()).json();
    let line = annotation(&mended["items"][0], "injected").lines().find_map(|line| line.split_once("runAsUser="));
    line.map(|(_, rest)| rest.split(' ').next().unwrap().parse::<i64>().unwrap()).into()
}

#[test]
fn a_user_goes_only_to_the_stock_images_that_are_known_to_work_with_it() {
    let labels = json!({"app.kubernetes.io/managed-by": "prometheus-operator", "app.kubernetes.io/name": "prometheus"});
    let images = ["mirror.example/prometheus/prometheus:v3.9.0", "prom/prometheus:v3.10.0-distroless", "our/server:1"];
    let users = images.map(|image| user_given("prometheus-operator", &labels, "prometheus", image));
    assert_eq!(json!(users), json!([65534, 65532, null]));

    // The base backups of the last two would stop, or might.
    let labels = json!({"application": "spilo", "cluster-name": "orders"});
    let images = ["zalando/spilo-17:4.0-p2", "acid/spilo-14:2.1-p3", "mirror.example:5000/zalando/spilo-17@sha256:0a"];
    assert_eq!(
        json!(images.map(|image| user_given("zalando-postgres", &labels, "postgres", image))),
        json!([101, null, null])
    );
}

#[test]
fn the_advice_gives_the_complete_value_where_a_setting_replaces_the_operators_default() {
    let mut redis = object_of("spotahome-redis", "Pod");
    redis["spec"]["hostNetwork"] = true.into();
    let report = check("", "-f -", &redis.to_string()).expect(1).out;
    assert_has(
        &report,
        r#"`spec.redis.securityContext: {"runAsNonRoot":true,"runAsUser":1000,"runAsGroup":1000,"fsGroup":1000,"#,
    );
}
