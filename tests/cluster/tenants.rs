//! What one namespace does must not stop or slow admission or reports in another.

use reqwest::Method;
use serde_json::{Value, json};

use crate::sources::{await_state, define};
use crate::support::install::{self, Replica, install};
use crate::support::plane::{ENFORCE, MEND, Plane, path_of};
use crate::support::{annotation, pod, stateful_set, wait, yaml};
use crate::{BLOCKED, MENDABLE, assert_has, default_install, pool};

/// Later than the last time that podmend's library can hold.
const END_OF_TIME: &str = "9999-12-31T23:59:59Z";
const WIDGETS: &str =
    "sources: [{name: widget, resource: widgets.tenants.example.com, podSpec: spec.podSpec, nameLabel: widget}]";

fn widget(name: &str, memory: &str) -> Value {
    yaml(&format!(
        "{{apiVersion: tenants.example.com/v1, kind: Widget, metadata: {{name: {name}}},
          spec: {{podSpec: {{containers: [{{name: db, resources: {{requests: {{memory: {memory}}}}}}}]}}}}}}"
    ))
}

fn pod_of_widget(name: &str) -> Value {
    let mut pod = pod("db", MENDABLE);
    pod["metadata"]["labels"] = json!({"widget": name});
    pod
}

/// Sends a merge patch as text, since the tests' own JSON library also refuses to go this deep.
fn patch_deeply(plane: &Plane, path: &str, patch: &str, key: &str) {
    let deep = format!("{}{{}}{}", format!("{{\"{key}\":").repeat(130), "}".repeat(130));
    let request = plane.http.patch(format!("{}{path}", plane.url)).bearer_auth("admin");
    let request = request.header("Content-Type", "application/merge-patch+json").body(patch.replace("DEEP", &deep));
    let reply = request.send().unwrap().error_for_status().unwrap().text().unwrap();
    assert!(reply.contains(&deep), "the API server did not keep it: {reply}");
}

#[test]
fn an_object_that_cannot_be_decoded_is_named_and_the_others_are_judged() {
    const MANAGERS: &str = r#"{"metadata": {"managedFields": [{"manager": "m", "operation": "Update", "apiVersion": "v1", "fieldsType": "FieldsV1", "fieldsV1": {"f:metadata": DEEP}}]}}"#;
    let plane = Plane::start(&[], false);
    define(&plane, "tenants.example.com", "Widget");
    let (odd, ordinary, outside) = (plane.namespace(&[MEND]), plane.namespace(&[MEND]), plane.namespace(&[]));
    for namespace in [&odd, &outside] {
        for name in ["deep", "late"] {
            plane.create(namespace, &pod(name, BLOCKED), "").ok();
        }
        patch_deeply(&plane, &format!("/api/v1/namespaces/{namespace}/pods/deep"), MANAGERS, "f:a");
        plane.set_status(namespace, "late", &json!({"startTime": END_OF_TIME})).ok();
        patch_deeply(&plane, &format!("/api/v1/namespaces/{namespace}"), MANAGERS, "f:a");
    }
    plane.create(&ordinary, &pod("plain", BLOCKED), "").ok();
    for namespace in [&odd, &ordinary] {
        plane.apply(namespace, &widget("w", "4Gi")).ok();
    }
    patch_deeply(&plane, &path_of(&odd, &widget("w", "4Gi")), r#"{"spec": {"other": DEEP}}"#, "a");

    let replica = install(&plane, WIDGETS, "");
    await_state(&replica, "widget", "watching");
    plane.note(&ordinary, "Unreconciled", "Pod/plain", "hostPath");
    plane.note(&odd, "Unreconciled", "Pod/deep", "hostPath");
    plane.note(&odd, "Unreconciled", "Pod/late", "cannot be decoded");
    let mended = plane.dry_run(&ordinary, &pod_of_widget("w"));
    assert_has(annotation(&mended.body, "injected"), "memory=4Gi");
    assert_eq!(mended.warnings, [""; 0]);
    assert_has(&plane.dry_run(&odd, &pod_of_widget("w")).warnings.concat(), "the source widget could not be read");

    let report = plane.podmend("admin", "check --offline -A", "").expect(2).out;
    for part in [
        format!("Pod {ordinary}/plain"),
        format!("Pod {outside}/deep"),
        "Could not read Pod late, which cannot be decoded".to_owned(),
    ] {
        assert_has(&report, &part);
    }
    assert_has(
        &plane.podmend("admin", &format!("rollout --offline -n {odd} --dry-run"), "").expect(2).err,
        "cannot be decoded",
    );
}

fn with_record(mut pod: Value, record: &str) -> Value {
    pod["metadata"]["annotations"] = json!({"podmend.io/injected": record, "podmend.io/config-hash": "0"});
    pod
}

#[test]
fn a_record_that_no_stored_pod_could_have_is_not_read() {
    let plane = default_install();
    let ns = plane.namespace(&[MEND, ENFORCE]);
    for lines in [60_000, 6000] {
        let record: String = (0..lines).map(|number| format!("initContainers[{number}] removed (rule r)\n")).collect();
        let admitted = plane.dry_run(&ns, &with_record(pod("p", MENDABLE), &record)).ok();
        assert_eq!(
            annotation(&admitted, "injected"),
            annotation(&plane.dry_run(&ns, &pod("p", MENDABLE)).ok(), "injected")
        );
    }
}

#[test]
fn a_forged_line_hides_no_label_and_blocks_no_pod_and_skipping_can_be_turned_off() {
    let plane = pool::plane();
    let rule = "{name: r, match: {labels: {tier: db}}, override: {container: {securityContext: {runAsUser: 27}}}}";
    let _replica = install(&plane, &format!("{{allowSkipAnnotation: false, rules: [{rule}]}}"), "");
    let ns = plane.namespace(&[MEND, ENFORCE]);
    let mut labelled = with_record(pod("labelled", MENDABLE), "metadata.labels[tier]=db (rule r)");
    labelled["metadata"]["labels"] = json!({"tier": "db"});
    labelled["metadata"]["annotations"]["podmend.io/skip"] = "true".into();
    assert_eq!(plane.dry_run(&ns, &labelled).ok()["spec"]["containers"][0]["securityContext"]["runAsUser"], 27);

    let hardened = pod(
        "hardened",
        "securityContext: {runAsUser: 5}, containers: [{name: db, image: db, securityContext: {privileged: false}}]",
    );
    plane
        .create(&ns, &with_record(hardened, "containers[db].securityContext.privileged=false (defaults, was true)"), "")
        .ok();
    let report = plane.podmend("admin", &format!("check --offline -o json -n {ns}"), "").json();
    assert_eq!(report["workloads"][0]["verdict"], "passes", "{report}");
}

#[test]
fn a_source_that_is_lost_is_said_to_be_and_is_soon_read_again() {
    let mut plane = Plane::start(&[], false);
    define(&plane, "tenants.example.com", "Widget");
    let ns = plane.namespace(&[MEND]);
    plane.apply(&ns, &widget("w", "4Gi")).ok();
    let replica = install(&plane, WIDGETS, "");
    await_state(&replica, "widget", "watching");
    let ((client, address), object) = (replica.caller(&plane), pod_of_widget("w"));
    let review = json!({"request": {"uid": "1", "operation": "CREATE", "namespace": ns, "object": object}});
    let warnings = || {
        client.post(format!("{address}/mutate")).json(&review).send().unwrap().json::<Value>().unwrap()["response"]["warnings"].to_string()
    };
    assert!(!warnings().contains("source"));

    plane.kill_api_server();
    await_state(&replica, "widget", "failing");
    assert_has(&warnings(), "the source widget could not be read");
    plane.start_api_server();
    plane.apply(&ns, &widget("new", "5Gi")).ok();
    wait("the new resource is used", || {
        let admitted = plane.dry_run(&ns, &pod_of_widget("new"));
        let is_used = annotation(&admitted.body, "injected").contains("memory=5Gi");
        assert!(
            is_used || !admitted.is_ok() || admitted.warnings.concat().contains("could not be read"),
            "it is blind in silence"
        );
        is_used
    });

    // The permission goes, which a watch notices when it next connects.
    plane.patch("/apis/rbac.authorization.k8s.io/v1/clusterroles/podmend", "merge", &json!({"rules": []})).ok();
    plane.kill_api_server();
    plane.start_api_server();
    await_state(&replica, "widget", "forbidden");
    assert_has(&warnings(), "the source widget could not be read");
}

#[test]
fn an_owner_whose_api_does_not_answer_is_not_waited_for_again() {
    let plane = Plane::start(&[], true);
    let replica = install(&plane, "", "");
    let service = yaml(
        "{apiVersion: apiregistration.k8s.io/v1, kind: APIService, metadata: {name: v1.down.example.com}, spec: {group: down.example.com,
          version: v1, groupPriorityMinimum: 1, versionPriority: 1, insecureSkipTLSVerify: true, service: {namespace: default, name: absent}}}",
    );
    plane.apply("", &service).ok();
    wait("its API answers 503", || plane.call(Method::GET, "/apis/down.example.com/v1", None).code == 503);
    wait("podmend leads", || replica.metric("leader") == 1.0);
    let (slow, other) = (plane.namespace(&[MEND]), plane.namespace(&[MEND]));
    let mut owned = pod("p", MENDABLE);
    owned["metadata"]["ownerReferences"] =
        json!([{"apiVersion": "down.example.com/v1", "kind": "Slow", "name": "s", "uid": "1", "controller": true}]);
    // If each of these replacements waited for the owner, the Event below would not come before the test gives up.
    for _ in 0..100 {
        plane.create(&slow, &owned, "").ok();
        plane.delete(&path_of(&slow, &owned)).ok();
    }
    plane.apply(&other, &stateful_set("db", 1, &pod("db", BLOCKED))).ok();
    plane.note(&other, "Unreconciled", "Pod/db-0", "hostPath");
}

/// How many lists of pods the API server has answered.
fn lists_of_pods(plane: &Plane) -> u64 {
    let metrics = plane.http.get(format!("{}/metrics", plane.url)).bearer_auth("admin").send().unwrap().text().unwrap();
    let is_list = |line: &&str| {
        line.starts_with("apiserver_request_total{")
            && line.contains(r#"resource="pods""#)
            && line.contains(r#"verb="LIST""#)
    };
    metrics.lines().filter(is_list).map(|line| line.rsplit(' ').next().unwrap().parse::<u64>().unwrap()).sum()
}

/// Makes a new blocked pod, and waits until the leader has come to it.
fn catch_up(plane: &Plane, replica: &Replica, namespace: &str, name: &str) {
    let blocked = || replica.metric(&format!("pods{{namespace=\"{namespace}\",verdict=\"blocked\""));
    let before = blocked();
    plane.create(namespace, &pod(name, BLOCKED), "").ok();
    wait("the leader has seen it", || blocked() > before);
}

#[test]
fn a_reload_and_new_resources_cost_few_lists() {
    let plane = Plane::start(&[], false);
    define(&plane, "tenants.example.com", "Widget");
    let namespaces: Vec<String> = (0..1000).map(|_| plane.namespace(&[MEND])).collect();
    let (crowded, last) = (&namespaces[0], namespaces.iter().max().unwrap());
    for (number, namespace) in namespaces.iter().chain([crowded; 300]).enumerate() {
        plane.create(namespace, &pod(&format!("p{number}"), MENDABLE), "").ok();
    }
    let replica = install(&plane, WIDGETS, "");
    wait("every pod is judged", || replica.metric("pods{") == 1300.0);
    catch_up(&plane, &replica, last, "first");

    let before = lists_of_pods(&plane);
    install::reload(&plane, &replica, &format!("{WIDGETS}\nlevel: baseline"));
    wait("every pod is judged again", || replica.metrics().matches(r#"verdict="passes""#).count() == 1000);
    let after_reload = lists_of_pods(&plane);
    assert!(after_reload - before <= 20, "{} lists", after_reload - before);

    for number in 0..10 {
        let name = format!("w{number}");
        plane.apply(crowded, &widget(&name, "1Gi")).ok();
        wait("it is read", || {
            annotation(&plane.dry_run(crowded, &pod_of_widget(&name)).ok(), "injected").contains("1Gi")
        });
        catch_up(&plane, &replica, last, &name);
    }
    // A resource that has a pod still gets that pod looked at, which takes one list of the namespace's four pages.
    plane.create(crowded, &pod_of_widget("used"), "").ok();
    catch_up(&plane, &replica, last, "second");
    plane.apply(crowded, &widget("used", "2Gi")).ok();
    wait("the namespace is listed", || lists_of_pods(&plane) >= after_reload + 4);
    assert_eq!(lists_of_pods(&plane) - after_reload, 4);
}
