//! What the leader says about live pods. Each test also has a case that must give no Event.

use serde_json::{Value, json};

use crate::injector::Injector;
use crate::kubelet::{crashed, refused, running};
use crate::support::install::{self, Replica, install};
use crate::support::plane::{DRY_RUN, ENFORCE, MEND, Plane, path_of};
use crate::support::{annotation, deployment, pod, stateful_set, until, wait, yaml};
use crate::{BLOCKED, MENDABLE, UNDECLARED, assert_has, pool};

/// Waits until all that came before has been seen and written, by waiting for an Event of the lowest rank that comes after.
pub fn catch_up(plane: &Plane) {
    let ns = plane.namespace(&[]);
    plane.create(&ns, &pod("listed", BLOCKED), "").ok();
    plane.label(&ns, DRY_RUN).ok();
    plane.note(&ns, "Unreconciled", "Pod/listed", "hostPath");
    plane.create(&ns, &pod("watched", BLOCKED), "").ok();
    plane.note(&ns, "Unreconciled", "Pod/watched", "hostPath");
}

/// The names of what has Events with this reason, once the controller has caught up.
pub fn reported(plane: &Plane, namespace: &str, reason: &str) -> Vec<String> {
    catch_up(plane);
    let mut names: Vec<String> = plane
        .events(namespace, reason, "")
        .iter()
        .map(|e| e["regarding"]["name"].as_str().unwrap().to_owned())
        .collect();
    names.sort();
    names.dedup();
    names
}

fn start(plane: &Plane, namespace: &str, pod: &Value) {
    let stored = plane.create(namespace, pod, "").ok();
    plane.set_status(namespace, pod["metadata"]["name"].as_str().unwrap(), &running(&stored)).ok();
}

#[test]
fn a_pod_from_before_the_label_or_from_an_older_baseline_needs_a_restart() {
    let plane = pool::plane();
    let replica = install(&plane, "", "");
    let ns = plane.namespace(&[]);
    start(&plane, &ns, &pod("old", MENDABLE));
    for (name, extra) in [
        ("skipped", "annotations: {podmend.io/skip: 'true'}"),
        ("ignored", "annotations: {podmend.io/ignore: 'true'}"),
        ("going", "finalizers: [example.com/hold]"),
        ("done", ""),
    ] {
        let mut pod = pod(name, MENDABLE);
        json_patch::merge(&mut pod["metadata"], &yaml(&format!("{{{extra}}}")));
        start(&plane, &ns, &pod);
    }
    plane.delete(&format!("/api/v1/namespaces/{ns}/pods/going")).ok();
    plane.set_status(&ns, "done", &json!({"phase": "Succeeded"})).ok();
    plane.label(&ns, MEND).ok();
    plane.note(&ns, "RestartNeeded", "Pod/old", "securityContext.seccompProfile.type=RuntimeDefault");

    start(&plane, &ns, &pod("sized", MENDABLE));
    start(
        &plane,
        &ns,
        &pod(
            "unaffected",
            "securityContext: {runAsUser: 5}, initContainers: [{name: db, image: i}], containers: [{name: web, image: w}]",
        ),
    );
    assert_eq!(reported(&plane, &ns, "RestartNeeded"), ["old"]);
    install::reload(
        &plane,
        &replica,
        "rules: [{name: r, match: {containers: [db]}, defaults: {container: {resources: {requests: {memory: 1Gi}}}}}]",
    );
    assert_has(
        &plane.note(&ns, "RestartNeeded", "Pod/sized", ""),
        "differ: containers[db].resources.requests.memory=1Gi. Remedy",
    );
    assert_eq!(reported(&plane, &ns, "RestartNeeded"), ["old", "sized"]);

    let pods = |verdict| replica.metric(&format!("pods{{namespace=\"{ns}\",verdict=\"{verdict}\"}}"));
    assert_eq!((pods("passes"), pods("mendable")), (2.0, 1.0));
    plane.label(&ns, (MEND.0, "")).ok();
    wait("the namespace is forgotten", || !replica.metrics().contains(&format!("\"{ns}\"")));
}

#[test]
fn findings_go_on_the_pod_and_its_top_most_owner_at_the_namespaces_version() {
    let plane = pool::plane();
    let _podmend = install(&plane, "", "");
    let ns = plane.namespace(&[MEND]);
    let mut set = stateful_set("db", 1, &pod("db", BLOCKED));
    set["metadata"]["ownerReferences"] =
        json!([{"apiVersion": "example.com/v1", "kind": "Database", "name": "mine", "uid": "1", "controller": true}]);
    plane.apply(&ns, &set).ok();
    plane.apply(&ns, &deployment("web", 2, &pod("web", BLOCKED))).ok();
    let spec = pod("job", &format!("restartPolicy: Never, {BLOCKED}"))["spec"].take();
    plane.apply(&ns, &yaml(&format!("{{apiVersion: batch/v1, kind: CronJob, metadata: {{name: nightly}}, spec: {{schedule: '0 0 1 1 *', jobTemplate: {{spec: {{template: {{spec: {spec}}}}}}}}}}}"))).ok();
    plane.kubectl(&format!("create job now --from=cronjob/nightly -n {ns}"), "").expect(0);
    for about in ["Pod/db-0", "Database/mine", "Deployment/web", "CronJob/nightly"] {
        plane.note(
            &ns,
            "Unreconciled",
            about,
            "volumes[logs].hostPath: restricted allows no hostPath volume. Remedy: use a",
        );
    }
    assert_eq!(plane.events(&ns, "Unreconciled", "Deployment/web").len(), 1);
    assert!(
        plane
            .events(&ns, "Unreconciled", "")
            .iter()
            .all(|e| !["ReplicaSet", "StatefulSet", "Job"].contains(&e["regarding"]["kind"].as_str().unwrap()))
    );

    // This sysctl has been allowed since 1.29.
    let tuned = pod(
        "tuned",
        "securityContext: {runAsUser: 5, sysctls: [{name: net.ipv4.tcp_fin_timeout, value: '9'}]}, containers: [{name: a, image: a}]",
    );
    let ns = plane.namespace(&[MEND]);
    start(&plane, &ns, &tuned);
    assert!(reported(&plane, &ns, "Unreconciled").is_empty());
    plane.label(&ns, ("pod-security.kubernetes.io/enforce-version", "v1.28")).ok();
    plane.note(&ns, "Unreconciled", "Pod/tuned", "net.ipv4.tcp_fin_timeout");

    let typo = plane.namespace(&[(MEND.0, "mned")]);
    plane.note(&typo, "Unreconciled", &format!("Namespace/{typo}"), "podmend.io/mode is \"mned\"");
}

#[test]
fn a_changed_image_is_drift_even_if_podmend_was_down() {
    let plane = pool::plane();
    let replica = install(&plane, "", "");
    let ns = plane.namespace(&[MEND]);
    let set_image = |name: &str| plane.kubectl(&format!("set image pod/{name} db=db:2 -n {ns}"), "").expect(0);
    plane.apply(&ns, &stateful_set("owned", 1, &pod("db", MENDABLE))).ok();
    for name in ["seen", "unseen", "debugged", "relabelled"] {
        start(&plane, &ns, &pod(name, MENDABLE));
    }
    plane.pod(&ns, "owned-0");
    plane.kubectl(&format!("annotate pod debugged podmend.io/ignore=true -n {ns}"), "").expect(0);
    plane.kubectl(&format!("label pod relabelled a=b -n {ns}"), "").expect(0);
    catch_up(&plane);
    set_image("debugged");
    set_image("seen");
    plane.note(&ns, "Drifted", "Pod/seen", "containers[db].image was changed to db:2 by kubectl-set (was db:1)");

    drop(replica);
    plane.delete(install::LEASE).ok();
    set_image("unseen");
    set_image("owned-0");
    let replica = Replica::spawn(&plane, "podmend", "");
    install::route_to(&plane, &replica);
    plane.note(&ns, "Drifted", "Pod/unseen", "changed to db:2 by kubectl-set (was unknown)");
    plane.note(&ns, "Drifted", "StatefulSet/owned", "changed to db:2 by kubectl-set (was db:1)");
    let rewriting = plane.namespace(&[MEND]);
    let _mirror = Injector::install(
        &plane,
        &rewriting,
        &json!([{"op": "replace", "path": "/spec/containers/0/image", "value": "mirror/db:1"}]),
    );
    start(&plane, &rewriting, &pod("mirrored", MENDABLE));
    assert!(reported(&plane, &rewriting, "Drifted").is_empty());
    assert_eq!(reported(&plane, &ns, "Drifted"), ["owned", "owned-0", "seen", "unseen"]);
    assert_eq!(plane.pod(&ns, "seen")["spec"]["containers"][0]["image"], "db:2");
}

#[test]
fn a_request_is_resized_in_place_once_and_otherwise_needs_a_restart() {
    let plane = pool::plane();
    let cpu = |amount: &str| {
        format!(
            "{{resizeInPlace: true, rules: [{{name: r, match: {{containers: [db]}}, override: {{container: {{resources: {{requests: {{cpu: {amount}}}}}}}}}}}]}}"
        )
    };
    let replica = install(&plane, &cpu("10m"), "");
    let ns = plane.namespace(&[]);
    start(&plane, &ns, &pod("best-effort", MENDABLE));
    plane.label(&ns, MEND).ok();
    wait("the label is in force", || {
        !annotation(&plane.dry_run(&ns, &pod("db", MENDABLE)).ok(), "injected").is_empty()
    });
    let stored = plane.create(&ns, &pod("db", MENDABLE), "").ok();
    // A kubelet shows that it can resize by reporting each container's resources.
    let mut status = running(&stored);
    status["containerStatuses"][0]["resources"] = stored["spec"]["containers"][0]["resources"].clone();
    plane.set_status(&ns, "db", &status).ok();
    install::reload(&plane, &replica, &cpu("50m"));
    plane.note(&ns, "RestartNeeded", "Pod/best-effort", "requests.cpu=50m");
    if plane.minor < 33 {
        plane.note(&ns, "RestartNeeded", "Pod/db", "requests.cpu=50m");
        return assert!(reported(&plane, &ns, "Resized").is_empty());
    }

    plane.note(&ns, "Resized", "Pod/db", "containers[db].resources.requests.cpu=50m (rule r)");
    wait("the record has it", || annotation(&plane.pod(&ns, "db"), "injected").contains("requests.cpu=50m (rule r)"));
    assert_eq!(reported(&plane, &ns, "RestartNeeded"), ["best-effort"]);
    assert!(reported(&plane, &ns, "Drifted").is_empty());

    let theirs = yaml("spec: {containers: [{name: db, resources: {requests: {cpu: 70m}}}]}");
    plane
        .patch(&format!("/api/v1/namespaces/{ns}/pods/db/resize?fieldManager=autoscaler"), "strategic-merge", &theirs)
        .ok();
    plane.note(&ns, "Drifted", "Pod/db", "requests.cpu was changed to 70m by autoscaler (was 50m)");
    assert_eq!(reported(&plane, &ns, "Resized"), ["db"]);
    assert_eq!(plane.pod(&ns, "db")["spec"]["containers"][0]["resources"]["requests"]["cpu"], "70m");
}

#[test]
fn a_mended_container_that_does_not_start_gets_a_rule_that_works() {
    let plane = pool::plane();
    let replica = install(&plane, "assumeNonRoot: true", "");
    let ns = plane.namespace(&[MEND]);
    let own = "containers: [{name: app, image: app, securityContext: {runAsNonRoot: true}}]";
    for (name, spec, status) in [
        ("root", UNDECLARED, refused("app")),
        ("own-choice", own, refused("app")),
        ("crashing", UNDECLARED, crashed("app", "00:00:03")),
        ("was-steady", UNDECLARED, crashed("app", "09:00:00")),
    ] {
        plane.create(&ns, &pod(name, spec), "").ok();
        plane.set_status(&ns, name, &status).ok();
    }
    plane.note(
        &ns,
        "StartFailed",
        "Pod/crashing",
        "Cause (possible): containers[app].securityContext.capabilities.drop=[ALL]",
    );
    let note = plane.note(
        &ns,
        "StartFailed",
        "Pod/root",
        "Cause (certain): containers[app].securityContext.runAsNonRoot=true",
    );
    assert_eq!(reported(&plane, &ns, "StartFailed"), ["crashing", "root"]);

    install::reload(
        &plane,
        &replica,
        &format!("{{assumeNonRoot: true, rules: [{}]}}", &note[note.find('{').unwrap()..]),
    );
    assert!(
        plane.dry_run(&ns, &pod("next", UNDECLARED)).ok()["spec"]["containers"][0]["securityContext"]["runAsNonRoot"]
            .is_null()
    );
}

#[test]
fn replacing_mended_pods_again_and_again_is_a_loop_and_rolling_or_scaling_is_not() {
    let plane = pool::plane();
    let replica = install(&plane, "", "");
    let ns = plane.namespace(&[MEND, ENFORCE]);
    let fresh = |name: &str, old: &Value| {
        until("the pod is replaced", || {
            Some(plane.pod(&ns, name)).filter(|new| new["metadata"]["uid"] != old["metadata"]["uid"])
        })
    };
    let mut rolling = stateful_set("rolling", 1, &pod("db", MENDABLE));
    rolling["spec"]["updateStrategy"] = json!({"type": "OnDelete"});
    let scaling = |replicas| plane.apply(&ns, &stateful_set("scaling", replicas, &pod("db", MENDABLE))).ok();
    plane.apply(&ns, &stateful_set("looping", 1, &pod("db", MENDABLE))).ok();
    let (mut looped, mut rolled, mut scaled) = (Value::Null, Value::Null, Value::Null);
    for turn in 0..5 {
        rolling["spec"]["template"]["metadata"]["labels"]["turn"] = turn.to_string().into();
        plane.apply(&ns, &rolling).ok();
        scaling(0);
        for old in [&looped, &rolled].into_iter().filter(|old| !old.is_null()) {
            plane.delete(&path_of(&ns, old)).ok();
        }
        wait("it is scaled down", || !plane.pods(&ns).iter().any(|pod| pod["metadata"]["name"] == "scaling-0"));
        scaling(1);
        (looped, rolled, scaled) =
            (fresh("looping-0", &looped), fresh("rolling-0", &rolled), fresh("scaling-0", &scaled));
        catch_up(&plane);
    }
    let note = plane.note(&ns, "RecreateLoop", "StatefulSet/looping", "skipPod");
    assert_eq!(reported(&plane, &ns, "RecreateLoop"), ["looping"]);
    install::reload(
        &plane,
        &replica,
        &format!("rules: [{}]", &note[note.find('{').unwrap()..=note.rfind('}').unwrap()]),
    );
    let mut next = pod("next", MENDABLE);
    next["metadata"]["ownerReferences"] = looped["metadata"]["ownerReferences"].clone();
    assert_has(plane.dry_run(&ns, &next).message(), "violates PodSecurity");
}

#[test]
fn a_standing_finding_is_one_renewed_series_and_a_sound_pod_causes_no_write() {
    let plane = pool::plane();
    let replica = install(&plane, "", "--event-renewal 1s");
    let (sound, unsound) = (plane.namespace(&[MEND]), plane.namespace(&[MEND]));
    let mut secretive = pod("db", MENDABLE);
    secretive["spec"]["containers"][0]["env"] = json!([{"name": "PASSWORD", "value": "hunter2"}]);
    start(&plane, &sound, &secretive);
    let before = plane.pod(&sound, "db");
    start(&plane, &unsound, &pod("db", BLOCKED));
    wait("the series is renewed", || {
        plane.events(&unsound, "Unreconciled", "").iter().any(|event| event["series"]["count"].as_i64() > Some(3))
    });
    assert_eq!(plane.events(&unsound, "Unreconciled", "").len(), 1);
    assert_eq!(plane.pod(&sound, "db"), before);
    assert_eq!(plane.get(&format!("/api/v1/namespaces/{sound}/events"))["items"], json!([]));
    assert!(!replica.daemon.log().contains("hunter2"));
    let reference = crate::support::read("docs/signals.md");
    for metric in replica.metrics().lines().filter_map(|line| line.strip_prefix("# TYPE ")?.split_once(' ')) {
        assert_has(&reference, &format!("| `{}{}` |", metric.0, if metric.1 == "counter" { "_total" } else { "" }));
    }
    let selected = plane.kubectl(&format!("get events -n {unsound} --field-selector reportingComponent=podmend"), "");
    assert_has(&selected.expect(0).out, "Unreconciled");
    assert!(replica.metric(r#"injected_fields_total{field="securityContext.seccompProfile.type"}"#) >= 2.0);
    assert_eq!(replica.metric("admission_duration_seconds_count"), replica.metric("admissions_total"));
}
