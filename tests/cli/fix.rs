//! `podmend fix` on files.

use std::fs;
use std::path::Path;
use std::process::Command;

use fastrand::Rng;
use serde_json::{Value, json};

use crate::support::process::{Ran, program, run};
use crate::support::{deployment, documents, files_in, items, pod, stateful_set, yaml};
use crate::{assert_has, file, podmend};

const WEB: &str = "\
# The shop.
apiVersion: apps/v1
kind: Deployment
metadata: {name: web.v2}
spec:
  template:
    spec:
      initContainers:
      - {name: first, image: 'a'}
      - name: chown # goes
        image: a
      containers:
      - name: web # stays
        image: \"a\"
        securityContext: {}

# The end.
";
const BASELINE: &str =
    "rules: [{name: r, removeInitContainers: [chown], defaults: {pod: {securityContext: {runAsUser: 5}}}},
    {name: web, match: {containers: [web]}, defaults: {container: {writablePaths: [{path: /www, copy: true}]}}}]";

fn fix(baseline: &str, flags: &str, path: &Path) -> Ran {
    let baseline = file(".yaml", baseline);
    podmend(&format!("fix --offline --config {} {flags} -f {}", baseline.display(), path.display()), "")
}

fn fixed(baseline: &str, bytes: impl AsRef<[u8]>) -> Vec<u8> {
    let manifest = file(".yaml", bytes);
    fix(baseline, "--write", &manifest).expect(0);
    let once = fs::read(&manifest).unwrap();
    assert_eq!(fix(baseline, "", &manifest).expect(0).out, "", "a second run changes something");
    once
}

/// The objects as kubectl reads them, with the help of `preview`.
fn parsed(bytes: &[u8]) -> Value {
    let skipping = file(".yaml", "rules: [{name: all, skipPod: true}]");
    podmend(&format!("preview -o json --config {} -", skipping.display()), bytes).json()["items"].take()
}

#[test]
fn a_fixed_workload_passes_by_itself_and_has_nothing_of_podmends() {
    let text = String::from_utf8(fixed("defaults: {pod: {securityContext: {runAsUser: 5}}}", WEB)).unwrap();
    let hardened = "{runAsNonRoot: true, allowPrivilegeEscalation: false, capabilities: {drop: [ALL]}}";
    assert_has(
        &text,
        &format!("      - {{name: first, image: 'a', securityContext: {hardened}}}\n      - name: chown # goes\n"),
    );
    assert_has(&text, "        image: \"a\"\n        securityContext:\n          runAsNonRoot: true\n");
    assert!(text.starts_with("# The shop.\n") && text.ends_with("type: RuntimeDefault\n\n# The end.\n"), "{text}");
    assert!(!text.contains("podmend") && !text.contains("requests"), "{text}");
    let row = podmend("check --offline -o json -f -", &text).expect(0).json()["workloads"][0].take();
    assert_eq!([&row["verdict"], &row["dependsOnPodmend"]], [&json!("passes"), &json!(false)]);
}

#[test]
fn the_diff_and_the_kustomize_component_give_what_write_gives() {
    let folder = tempfile::tempdir().unwrap();
    let path = |name: &str| folder.path().join(name);
    let text = format!("\u{feff}{}", WEB.trim_end());
    let expected = fixed(BASELINE, &text);
    fs::write(path("web.yaml"), &text).unwrap();

    fs::create_dir(path("podmend")).unwrap();
    fs::write(path("podmend/kustomization.yaml"), fix(BASELINE, "-o kustomize", &path("web.yaml")).expect(0).out)
        .unwrap();
    fs::write(path("kustomization.yaml"), "{resources: [web.yaml], components: [podmend]}").unwrap();
    let built = run(Command::new(program("kubectl")).arg("kustomize").arg(folder.path()), "").expect(0).out;
    assert_eq!(parsed(built.as_bytes()), parsed(&expected));

    let diff = fix(BASELINE, "", &path("web.yaml")).expect(0).out;
    let depth = folder.path().components().count();
    run(Command::new("git").current_dir(&folder).args(["apply", &format!("-p{depth}"), "-"]), diff).expect(0);
    assert_eq!(fs::read(path("web.yaml")).unwrap(), expected);
}

#[test]
fn a_component_changes_no_other_workload_and_keeps_a_port_that_has_two_names() {
    let ports = "ports: [{name: http, containerPort: 8080}, {name: metrics, containerPort: 8080}]";
    let web = deployment(
        "web",
        1,
        &pod("a", &format!("securityContext: {{runAsUser: 5}}, containers: [{{name: a, image: a, {ports}}}]")),
    );
    let mut blocked = deployment("web", 1, &pod("a", "hostPID: true, containers: [{name: b, image: a}]"));
    blocked["metadata"]["namespace"] = "legacy".into();
    let folder = tempfile::tempdir().unwrap();
    let write = |name: &str, text: &str| fs::write(folder.path().join(name), text).unwrap();
    write("all.yaml", &format!("{web}\n---\n{blocked}\n").replace("{\"apiVersion", "# An object.\n{\"apiVersion"));
    fs::create_dir(folder.path().join("fixes")).unwrap();
    write(
        "fixes/kustomization.yaml",
        &fix("version: 1", "-o kustomize", &folder.path().join("all.yaml")).expect(1).out,
    );
    write("kustomization.yaml", "{resources: [all.yaml], components: [fixes]}");
    let rendered = run(Command::new(program("kubectl")).arg("kustomize").arg(folder.path()), "").expect(0).out;
    let rendered = parsed(rendered.as_bytes());
    assert!(items(&rendered).contains(&blocked));
    let fixed = items(&rendered).iter().find(|object| **object != blocked).unwrap();
    let container = &fixed["spec"]["template"]["spec"]["containers"][0];
    assert_eq!(items(&container["ports"]).len(), 2);
    assert_eq!(container["securityContext"]["runAsNonRoot"], true);

    write("kustomization.yaml", "patches: [{path: all.yaml}]");
    assert_has(&fix("version: 1", "--write", &folder.path().join("all.yaml")).expect(2).err, "a kustomization's patch");
}

#[test]
fn line_ends_and_the_encoding_stay() {
    let clean = String::from_utf8(fixed(BASELINE, WEB)).unwrap();
    let utf_16 = |text: &str| format!("\u{feff}{text}").encode_utf16().flat_map(u16::to_le_bytes).collect::<Vec<u8>>();
    assert_eq!(fixed(BASELINE, utf_16(WEB)), utf_16(&clean));
    for ending in ["\r\n", "\r"] {
        assert_eq!(fixed(BASELINE, WEB.replace('\n', ending)), clean.replace('\n', ending).as_bytes());
    }
    let joined = |text: &str| format!("%YAML 1.1\n---# a\n{text}---\n\u{feff}{text}");
    assert_eq!(fixed(BASELINE, joined(WEB)), joined(&clean).as_bytes());
}

#[test]
fn what_is_at_risk_blocked_or_tied_to_an_anchor_is_left_and_named() {
    let workload = |name: &str, spec: &str| {
        format!("{{apiVersion: v1, kind: Pod, metadata: {{name: {name}}}, spec: {{{spec}}}}}\n---\n")
    };
    let text = [
        workload("root", "containers: [{name: a, image: a}]"),
        workload("host", "hostPID: true, securityContext: {runAsUser: 5}, containers: [{name: a, image: a}]"),
        workload(
            "tied",
            "securityContext: &user {runAsUser: 5}, containers: [{name: a, image: a, securityContext: *user}]",
        ),
    ];
    let manifest = file(".yaml", text.concat());
    let messages = fix("version: 1", "--write", &manifest).expect(1).err;
    for part in [
        "Pod root is left as it is: it is at-risk",
        "Pod host is left as it is: it is blocked",
        "Pod tied is left as it is: a YAML anchor in its document is shared",
    ] {
        assert_has(&messages, part);
    }
    assert_eq!(fs::read_to_string(&manifest).unwrap(), text.concat());
    assert_has(&podmend("fix --offline --write -f -", "").expect(2).err, "cannot change standard input");
}

#[test]
fn a_restart_that_would_overlap_or_lose_data_is_named() {
    let on = |volume: &str| {
        let container = "{name: a, image: a, volumeMounts: [{name: data, mountPath: /data}]}";
        pod(
            "a",
            &format!(
                "securityContext: {{runAsUser: 5}}, containers: [{container}], volumes: [{{name: data, {volume}}}]"
            ),
        )
    };
    let warnings = |object: &Value| podmend("fix --offline -f -", object.to_string()).expect(0).err;
    let mut database = deployment("db", 1, &on("persistentVolumeClaim: {claimName: db}"));
    assert_has(&warnings(&database), "starts a new pod while the old one still writes to the volume data");
    database["spec"]["strategy"] = json!({"type": "Recreate"});
    assert!(!warnings(&database).contains("warning"));
    assert_has(&warnings(&stateful_set("db", 1, &on("emptyDir: {}"))), "data goes with them (the emptyDir data)");
}

#[test]
fn an_operators_resource_gets_the_operators_own_setting() {
    let user = |spec| parsed(&fixed("version: 1", prometheus(spec)))[0]["spec"]["securityContext"]["runAsUser"].take();
    let specs = [json!({}), json!({"version": "v3.10.0-distroless"}), json!({"securityContext": {"runAsUser": 7}})];
    assert_eq!(specs.map(user), [65534, 65532, 7]);

    let messages = |text: String, status| podmend("fix --offline -f -", text).expect(status).err;
    assert_has(&messages(prometheus(json!({"image": "our/server:1"})), 1), "may be wrong for the image");
    assert_has(&messages(prometheus(json!({"securityContext": {"runAsUser": 0}})), 1), "it asks for root");
    for (spec, reason) in [
        (json!({"volumes": [{"hostPath": {"path": "/data"}}]}), "it asks for a hostPath volume"),
        (json!({"hostNetwork": true}), "it asks for a namespace of the host"),
        (
            json!({"containers": [{"securityContext": {"capabilities": {"add": ["NET_RAW"]}}}]}),
            "it asks for a capability",
        ),
        (json!({"containers": [{"ports": [{"hostPort": 9090}]}]}), "it asks for a hostPort"),
        (json!({"initImage": "our/init:1"}), "may be wrong for the image"),
        (
            json!({"containers": [{"securityContext": {"runAsUser": 7}}, {"securityContext": {"runAsUser": 65534}}]}),
            "it chooses its pods' user",
        ),
        (json!({"containers": [{"securityContext": {"runAsUser": 7}}]}), "it chooses its pods' user"),
        (json!({"securityContext": {}}), "it chooses its pods' user"),
        (json!({"baseImage": "our/server"}), "may be wrong for the image"),
        (json!({"containers": [{"ports": [{"containerPort": 80}]}]}), "it has a port below 1024"),
        (json!({"volumes": [{"secret": {"defaultMode": 256}}]}), "it has a mounted file that not every user"),
        (json!({"initContainers": [{"command": ["chown"]}]}), "it has an init container of its own"),
    ] {
        assert_has(&messages(prometheus(spec), 1), reason);
    }
    let skipped = json!({"podMetadata": {"annotations": {"podmend.io/skip": "true"}}});
    assert_has(&messages(prometheus(skipped), 0), "0 objects to change");
    for baseline in ["level: baseline", "rules: [{name: r, match: {namespaces: [default]}, skipPod: true}]"] {
        assert_eq!(fix(baseline, "", &file(".json", prometheus(json!({})))).expect(0).out, "");
    }
    let kafka = messages(resource("kafka.strimzi.io", "Kafka", json!({"kafka": {}})), 0);
    assert!(!kafka.contains("still need podmend"), "{kafka}");
    let mysql = messages(resource("mysql.oracle.com", "InnoDBCluster", json!({})), 0);
    assert_has(&mysql, "ignores these settings on a running cluster");
    assert_has(&mysql, "has no setting for the init container fixdatadir");
}

#[test]
fn what_an_author_has_written_into_an_operators_resource_is_completed_or_named() {
    let spec_of = |text| parsed(&fixed("version: 1", text))[0]["spec"].take();
    let messages = |text: String, status| podmend("fix --offline -f -", text).expect(status).err;

    let drops_one = json!({"securityContext": {"capabilities": {"drop": ["NET_RAW"]}}});
    let mariadb = spec_of(resource("k8s.mariadb.com", "MariaDB", drops_one));
    assert_eq!(mariadb["securityContext"]["capabilities"]["drop"], json!(["NET_RAW", "ALL"]));
    let kafka = spec_of(resource("kafka.strimzi.io", "Kafka", json!({"zookeeper": {"replicas": 3}})));
    assert_eq!(kafka["zookeeper"]["template"]["zookeeperContainer"]["securityContext"]["runAsNonRoot"], true);

    let metrics = |spec| resource("operator.victoriametrics.com", "VMSingle", spec);
    assert_has(&messages(metrics(json!({"securityContext": {"fsGroup": 2}})), 1), "it has a securityContext");
    assert_has(&messages(metrics(json!({"port": "80"})), 1), "it has a port below 1024");
    assert_has(&messages(metrics(json!({"storage": {}})), 0), "the files on its volume have not been seen");

    let redis = |spec| messages(resource("databases.spotahome.com", "RedisFailover", json!({"redis": spec})), 0);
    assert_has(&redis(json!({"containerSecurityContext": {"runAsGroup": 5}})), "its containerSecurityContext does not");
    assert_has(&redis(json!({"extraContainers": [{"name": "b", "image": "redis:7"}]})), "its container b does not");
    assert!(!redis(json!({})).contains("still need podmend"));
}

fn resource(group: &str, kind: &str, spec: Value) -> String {
    json!({"apiVersion": format!("{group}/v1"), "kind": kind, "metadata": {"name": "a"}, "spec": spec}).to_string()
}

fn prometheus(spec: Value) -> String {
    resource("monitoring.coreos.com", "Prometheus", spec)
}

#[test]
fn an_operators_resource_is_left_if_a_rule_gives_its_pods_another_user() {
    let with_rule = |matcher: &str, values: &str, spec: Value| {
        let baseline = format!("rules: [{{name: mine, match: {{{matcher}}}, defaults: {{{values}}}}}]");
        fix(&baseline, "", &file(".json", prometheus(spec)))
    };
    let user = "pod: {securityContext: {runAsUser: 1000}}";
    for (matcher, status) in [
        ("labels: {app.kubernetes.io/managed-by: prometheus-operator}", 1),
        ("labels: {prometheus: a}", 1),
        ("images: ['mirror.example/prometheus/prometheus:*']", 1),
        ("namespaces: [default]", 1),
        ("namespaces: [other]", 0),
        ("labels: {app: web}", 0),
        ("labels: {prometheus: a, app.kubernetes.io/name: web}", 0),
        ("images: ['nginx:*']", 0),
        ("labels: {team: watchers}", 1),
        ("labels: {statefulset.kubernetes.io/pod-name: 'prometheus-a-*'}", 1),
        ("containers: [prometheus]", 1),
        ("containers: [nginx]", 0),
        ("ownerKinds: [Job]", 0),
        ("exceptImages: ['*prometheus/prometheus:*']", 0),
        ("exceptLabels: {app.kubernetes.io/managed-by: prometheus-operator}", 0),
    ] {
        let messages =
            with_rule(matcher, user, json!({"podMetadata": {"labels": {"team": "watchers"}}})).expect(status).err;
        assert_eq!(messages.contains("`runAsUser: 1000` from the baseline file (rule mine)"), status == 1, "{matcher}");
    }
    with_rule("namespaces: [default]", user, json!({"securityContext": {"runAsUser": 7}})).expect(0);
    let sized = with_rule("namespaces: [default]", "container: {resources: {requests: {memory: 2Gi}}}", json!({}));
    assert_has(&sized.expect(0).err, "the values of the rule mine are not written into it");
}

#[test]
fn an_operators_resource_that_passes_gets_only_the_groups_that_the_webhook_gives() {
    let context = json!({"runAsUser": 7, "runAsNonRoot": true, "seccompProfile": {"type": "RuntimeDefault"}});
    let text = prometheus(json!({"securityContext": context}));
    assert_eq!(fixed("version: 1", &text), text.as_bytes());
    let with_preset = parsed(&fixed("presets: [prometheus-operator]", &text));
    assert_eq!(with_preset[0]["spec"]["securityContext"]["fsGroup"], 65534);
}

#[test]
fn what_no_setting_can_fix_is_named_though_nothing_changes() {
    let messages = |text: String, status| podmend("fix --offline -f -", text).expect(status).err;
    let sysctl = json!({"initContainers": [{"name": "sysctl", "securityContext": {"privileged": true}}]});
    let spec = json!({"version": "8.15.0", "nodeSets": [{"podTemplate": {"spec": sysctl}}]});
    assert_has(&messages(resource("elasticsearch.k8s.elastic.co", "Elasticsearch", spec), 1), "a privileged container");
    let unconfined = json!({"securityContext": {"seccompProfile": {"type": "Unconfined"}}});
    assert_has(&messages(prometheus(unconfined), 1), "an Unconfined profile");
    assert_has(&messages(prometheus(json!({"volumes": [{"nfs": {}}]})), 1), "a type of volume");
    let clickhouse = resource("clickhouse.altinity.com", "ClickHouseInstallation", json!({}));
    assert_has(&messages(clickhouse, 0), "settings need spec.templates.podTemplates");
    let lenient = resource("operator.victoriametrics.com", "VMSingle", json!({"useStrictSecurity": false}));
    assert_has(&messages(lenient, 0), "it turns off spec.useStrictSecurity");
    assert_has(&messages(resource("helm.toolkit.fluxcd.io", "HelmRelease", json!({})), 0), "not judged: HelmRelease");
}

#[test]
fn a_backup_and_an_empty_list_of_containers_get_the_operators_settings() {
    let spec_of = |text| parsed(&fixed("version: 1", text))[0]["spec"].take();
    for (kind, row) in [("Backup", "a/backup"), ("SqlJob", "a/sql")] {
        let text = fixed("version: 1", resource("k8s.mariadb.com", kind, json!({"schedule": {}})));
        let report = podmend("check --offline -o json -f -", text).json();
        let row = items(&report["workloads"]).iter().find(|it| it["name"] == row).unwrap();
        assert_eq!(row["dependsOnPodmend"], false, "{row}");
    }
    let spec = json!({"unsupported": {"podTemplate": {"spec": {"containers": []}}}});
    let pod = spec_of(resource("k8s.keycloak.org", "Keycloak", spec))["unsupported"]["podTemplate"]["spec"].take();
    assert_eq!(pod["containers"][0]["securityContext"]["runAsNonRoot"], true);
}

#[test]
fn a_file_with_two_names_changes_once_and_one_of_a_kustomization_gets_a_warning() {
    let folder = tempfile::tempdir().unwrap();
    let manifest = folder.path().join("web.yaml");
    fs::write(&manifest, WEB).unwrap();
    let twice = fix(BASELINE, &format!("-f {}/./web.yaml", folder.path().display()), &manifest).expect(0);
    assert_eq!(twice.out.matches("+++").count(), 1);
    assert!(!twice.err.contains("overlay"));
    fs::write(folder.path().join("kustomization.yaml"), "resources: [web.yaml]").unwrap();
    assert_has(&fix(BASELINE, "", &manifest).expect(0).err, "an overlay may give its pods another image or user");
}

#[test]
fn a_component_keeps_two_host_aliases_of_one_address() {
    let aliases = "hostAliases: [{ip: 192.0.2.1, hostnames: [a]}, {ip: 192.0.2.1, hostnames: [b]}]";
    let web = pod("web", &format!("securityContext: {{runAsUser: 5}}, containers: [{{name: a, image: a}}], {aliases}"));
    let folder = tempfile::tempdir().unwrap();
    let manifest = folder.path().join("web.json");
    fs::write(&manifest, web.to_string()).unwrap();
    let mut kustomization = yaml(&fix("version: 1", "-o kustomize", &manifest).expect(0).out);
    kustomization = json!({"resources": ["web.json"], "patches": kustomization["patches"]});
    fs::write(folder.path().join("kustomization.yaml"), kustomization.to_string()).unwrap();
    let rendered = run(Command::new(program("kubectl")).arg("kustomize").arg(folder.path()), "").expect(0).out;
    assert_eq!(parsed(rendered.as_bytes()), parsed(&fixed("version: 1", web.to_string())));
}

#[test]
fn a_file_that_sops_has_encrypted_stays_as_it_is() {
    let text = format!("{WEB}sops: {{mac: 'ENC[AES256_GCM,data:AA==]'}}\n");
    let manifest = file(".yaml", &text);
    assert_has(&fix(BASELINE, "--write", &manifest).expect(1).err, "SOPS has encrypted");
    assert_eq!(fs::read_to_string(&manifest).unwrap(), text);
}

#[test]
fn each_operators_resource_changes_once() {
    let all = files_in("tests/operators").into_iter().flat_map(|name| documents(&format!("tests/operators/{name}")));
    let resources: String =
        all.filter(|object| object["kind"] != "Pod").map(|object| format!("{object:#}\n")).collect();
    let manifest = file(".json", &resources);
    let messages = fix("version: 1", "--write", &manifest).err;
    assert!(!messages.contains("could not change") && !messages.contains("error"), "{messages}");
    assert_ne!(fs::read_to_string(&manifest).unwrap(), resources);
    assert_eq!(fix("version: 1", "", &manifest).out, "");
}

/// Writes a value in a style that is chosen anew for each of its parts, with comments.
fn scribble(value: &Value, indent: usize, rng: &mut Rng) -> String {
    let indent = indent + rng.usize(1..5);
    let line = |start: String, child: &Value, rng: &mut Rng| {
        let above = ["", "", "\n", "# above: - it\n"][rng.usize(..4)];
        format!("\n{above}{}{start}{}", " ".repeat(indent), scribble(child, indent, rng))
    };
    match value {
        Value::Object(members) if !members.is_empty() && rng.u8(..4) > 0 => {
            members.iter().map(|(key, member)| line(format!("{key}:"), member, rng)).collect()
        }
        Value::Array(list) if !list.is_empty() && rng.u8(..4) > 0 => {
            list.iter().map(|item| line("-".to_owned(), item, rng)).collect()
        }
        Value::String(text) if rng.u8(..5) == 0 => format!(" |-\n{}{text}", " ".repeat(indent)),
        _ if rng.bool() => format!(" {value} # after"),
        _ => format!(" {}", format!("{value:#}").replace('\n', &format!("\n{}", " ".repeat(indent)))),
    }
}

#[test]
fn whatever_the_style_the_values_are_those_of_the_plan_and_the_text_is_only_added_to() {
    let seed = std::env::var("PODMEND_SEED").map_or(1, |seed| seed.parse().unwrap());
    let mut rng = Rng::with_seed(seed);
    let baseline = BASELINE.replace("removeInitContainers: [chown], ", "");
    let objects: Vec<Value> = (0..200)
        .map(|_| {
            let mut any = |choices: &[&'static str]| choices[rng.usize(..choices.len())];
            let context = any(&[
                "",
                "securityContext: {capabilities: {drop: [KILL]}}",
                "volumeMounts: [{name: v, mountPath: /v}]",
            ]);
            let more = any(&["", "initContainers: [{name: i, image: a}],", "securityContext: {fsGroup: 3},"]);
            deployment(
                "a",
                1,
                &pod("a", &format!("{more} volumes: [{{name: v}}], containers: [{{name: web, image: a, {context}}}]")),
            )
        })
        .collect();
    let list = json!({"apiVersion": "v1", "kind": "List", "items": objects[..10]});
    let text: String = [&list]
        .into_iter()
        .chain(&objects[10..])
        .map(|object| format!("---\n{}\n", scribble(object, 0, &mut rng)))
        .collect();
    let result = fixed(&baseline, &text);

    let as_json: String = objects.iter().map(Value::to_string).collect();
    assert_eq!(parsed(&result), parsed(&fixed(&baseline, as_json)), "seed {seed}");
    assert_eq!(items(&parsed(&result)).len(), objects.len());
    let mut rest = result.iter();
    assert!(text.bytes().all(|byte| rest.any(|kept| *kept == byte)), "seed {seed}");
}
