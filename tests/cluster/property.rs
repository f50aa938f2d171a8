//! Awkward pods, made from a seed, with the API server as the judge. `PODMEND_SEED` picks other pods.

use fastrand::Rng;
use serde_json::{Value, json};

use crate::pool;
use crate::support::install::{self, install};
use crate::support::plane::{ENFORCE, MEND, Plane};
use crate::support::{annotation, items, yaml};

const PODS: usize = 150;
/// No pod here sets this. The API server derives it from a legacy annotation, unless the pod has the same.
const DERIVED: &str = "appArmorProfile";

/// Each baseline, and whether it may change what an author set.
pub const BASELINES: [(&str, bool); 5] = [
    ("version: 1", false),
    (
        "{assumeNonRoot: true, defaults: {pod: {securityContext: {runAsNonRoot: true, appArmorProfile: {type: RuntimeDefault}, fsGroup: 5,
            sysctls: [{name: net.ipv4.tcp_keepalive_time, value: '60'}]}, labels: {a: b}},
          container: {resources: {limits: {memory: 100Mi, cpu: 1}}}}}",
        false,
    ),
    (
        "{level: baseline, rules: [{name: some, match: {containers: [c0, i0]}, skipFields: [securityContext.seccompProfile, resources.requests.cpu],
          defaults: {container: {securityContext: {runAsUser: 7, capabilities: {add: [CHOWN]}}, resources: {limits: {example.com/gpu: 1}}}}}]}",
        false,
    ),
    (
        "rules: [{name: cure, match: {containers: [c0, c1, i0]}, defaults: {
          pod: {hostUsers: false, securityContext: {sysctls: [{name: net.ipv4.ip_unprivileged_port_start, value: 0}]}},
          container: {securityContext: {capabilities: {add: [NET_BIND_SERVICE]}},
            writablePaths: [/v, /run, {path: '/app/w w', copy: true, sizeLimit: 1024Mi}]}}}]",
        false,
    ),
    (
        "rules: [{name: force, removeInitContainers: [i1], override: {pod: {securityContext: {seccompProfile: {type: RuntimeDefault}}},
          container: {securityContext: {privileged: false, allowPrivilegeEscalation: false, runAsNonRoot: true, capabilities: {add: []}},
          resources: {requests: {cpu: 200m}, limits: {memory: 64Mi}}}}}]",
        true,
    ),
];

pub fn seeded() -> Rng {
    Rng::with_seed(std::env::var("PODMEND_SEED").map_or(1, |seed| seed.parse().unwrap()))
}

/// Merges in each of these YAML fragments, with its chance in a hundred.
pub fn sprinkle(rng: &mut Rng, target: &mut Value, fragments: &[(u8, &str)]) {
    for (chance, fragment) in fragments {
        if rng.u8(..100) < *chance {
            json_patch::merge(target, &yaml(&format!("{{{fragment}}}")));
        }
    }
}

fn container(rng: &mut Rng, name: &str, is_windows: bool) -> Value {
    let mut container = json!({"name": name, "image": "image"});
    let anywhere = [
        (15, "securityContext: {runAsNonRoot: true}"),
        (3, "securityContext: {runAsNonRoot: false}"),
        (20, "resources: {limits: {memory: 16Mi}}"),
        (10, "resources: {limits: {cpu: 5m}}"),
        (15, "resources: {requests: {cpu: 0.002, memory: 1e7}}"),
        (10, "resources: {requests: {memory: 1Gi}, limits: {memory: 1073741824}}"),
        (5, "resources: {requests: {cpu: 0}}"),
        (5, "resources: {requests: {}, limits: {}}"),
        (10, "securityContext: {}"),
        (10, "volumeMounts: [{name: v, mountPath: /app}]"),
        (5, "volumeMounts: [{name: v, mountPath: /run, readOnly: true}]"),
        (2, "ports: [{containerPort: 80, hostPort: 0}]"),
        (2, "livenessProbe: {tcpSocket: {port: 1, host: example.com}}"),
    ];
    let linux = [
        (25, "securityContext: {runAsUser: 1000}"),
        (4, "securityContext: {runAsUser: 0}"),
        (3, "securityContext: {privileged: true}"),
        (
            2,
            "securityContext: {privileged: true}, volumeMounts: [{name: v, mountPath: /v, mountPropagation: Bidirectional}]",
        ),
        (3, "securityContext: {allowPrivilegeEscalation: true}"),
        (3, "securityContext: {capabilities: {add: [CAP_SYS_ADMIN]}}"),
        (10, "securityContext: {capabilities: {add: [NET_BIND_SERVICE]}}"),
        (10, "securityContext: {capabilities: {drop: [NET_RAW]}}"),
        (10, "securityContext: {capabilities: {drop: [ALL]}}"),
        (2, "securityContext: {seccompProfile: {type: Unconfined}}"),
        (10, "securityContext: {seccompProfile: {type: Localhost, localhostProfile: p}}"),
        (10, "securityContext: {capabilities: {}}"),
        (5, "securityContext: {capabilities: {add: [], drop: []}}"),
        (5, "securityContext: {seLinuxOptions: {}}"),
    ];
    sprinkle(rng, &mut container, &anywhere);
    sprinkle(rng, &mut container, if is_windows { &[] } else { &linux });
    container
}

pub fn awkward_pod(rng: &mut Rng, minor: u32) -> Value {
    let is_windows = rng.u8(..100) < 8;
    let mut pod = yaml("{apiVersion: v1, kind: Pod, metadata: {name: p}, spec: {volumes: [{name: v}]}}");
    pod["spec"]["containers"] = (0..rng.usize(1..4)).map(|i| container(rng, &format!("c{i}"), is_windows)).collect();
    for index in 0..rng.usize(0..3) {
        let mut init = container(rng, &format!("i{index}"), is_windows);
        sprinkle(rng, &mut init, &[(40, "restartPolicy: Always")]);
        let so_far = items(&pod["spec"]["initContainers"]).iter().cloned();
        pod["spec"]["initContainers"] = so_far.chain([init]).collect();
    }
    let linux = [
        (25, "spec: {securityContext: {runAsUser: 5}}"),
        (3, "spec: {securityContext: {runAsUser: 0}}"),
        (10, "spec: {securityContext: {runAsNonRoot: true}}"),
        (3, "spec: {securityContext: {runAsNonRoot: false}}"),
        (10, "spec: {securityContext: {seccompProfile: {type: Localhost, localhostProfile: p}}}"),
        (3, "spec: {hostNetwork: true}"),
        (10, "spec: {securityContext: {sysctls: [{name: net.ipv4.tcp_syncookies, value: '1'}]}}"),
        (5, "spec: {securityContext: {sysctls: [{name: net.ipv4.ip_unprivileged_port_start, value: '80'}]}}"),
        (10, "spec: {volumes: [{name: v}, {name: podmend-run}]}"),
        (3, "spec: {volumes: [{name: v, hostPath: {path: /}}]}"),
        (5, "spec: {os: {name: linux}}"),
        (5, "metadata: {annotations: {seccomp.security.alpha.kubernetes.io/pod: unconfined}}"),
        (5, "metadata: {annotations: {seccomp.security.alpha.kubernetes.io/pod: docker/default}}"),
        (5, "metadata: {annotations: {container.seccomp.security.alpha.kubernetes.io/c0: localhost/p}}"),
        (8, "metadata: {annotations: {container.apparmor.security.beta.kubernetes.io/c0: localhost/p}}"),
        (15, "metadata: {annotations: {container.apparmor.security.beta.kubernetes.io/i1: runtime/default}}"),
    ];
    let pod_level = [
        (8, "spec: {resources: {requests: {cpu: 25m}}}"),
        (8, "spec: {resources: {limits: {memory: 50Mi}}}"),
        (5, "spec: {resources: {limits: {cpu: 1, memory: 4Gi}}}"),
    ];
    sprinkle(rng, &mut pod, if is_windows { &[(100, "spec: {os: {name: windows}}")] } else { &linux });
    sprinkle(rng, &mut pod, if minor >= 34 && !is_windows { &pod_level } else { &[] });
    pod
}

/// Whether `after` still has all that `before` set. A list may have grown.
fn keeps(after: &Value, before: &Value) -> bool {
    match (after, before) {
        (_, Value::Object(members)) => {
            (after.is_object() || members.contains_key(DERIVED))
                && members.iter().all(|(key, member)| key == DERIVED || keeps(&after[key], member))
        }
        (Value::Array(now), Value::Array(then)) => {
            let mut now = now.iter();
            then.iter().all(|then| now.any(|now| keeps(now, then)))
        }
        _ => after == before,
    }
}

/// Each leaf of a spec by its path, with containers by name, as the record spells it.
fn leaves(value: &Value, path: &str, found: &mut Vec<(String, Value)>) {
    match value {
        Value::Object(members) => members
            .iter()
            .for_each(|(key, member)| leaves(member, format!("{path}.{key}").trim_start_matches('.'), found)),
        Value::Array(list) if path.ends_with("ontainers") || path == "volumes" => {
            list.iter().for_each(|c| leaves(c, &format!("{path}[{}]", c["name"].as_str().unwrap()), found))
        }
        Value::Array(list) if path.ends_with("volumeMounts") => {
            let folder = |mount: &Value| mount["mountPath"].as_str().unwrap().replace("/app/w w", "\"/app/w w\"");
            list.iter().for_each(|mount| leaves(mount, &format!("{path}[{}]", folder(mount)), found))
        }
        _ => found.push((path.to_owned(), value.clone())),
    }
}

fn assert_only_recorded_fields_changed(before: &Value, after: &Value) {
    let (mut old, mut new) = (Vec::new(), Vec::new());
    leaves(&before["spec"], "", &mut old);
    leaves(&after["spec"], "", &mut new);
    let record = annotation(after, "injected");
    for (path, _) in new.iter().filter(|leaf| !old.contains(leaf)).chain(old.iter().filter(|leaf| !new.contains(leaf)))
    {
        let names = |path: &str| {
            record.lines().any(|line| {
                line.replace(" removed", "=").split('=').next().is_some_and(|field| path.starts_with(field))
            })
        };
        // The API server derives requests from limits, and the pod's from its containers'.
        let is_derived = path.contains(&format!("].securityContext.{DERIVED}"))
            || path.starts_with("resources.requests")
            || names(&path.replace(".requests.", ".limits."));
        assert!(names(path) || is_derived, "{path} changed, and the record is:\n{record}");
    }
}

/// Promise 3: a container that declares no user gets the non-root defaults only in a pod that then meets `restricted`, by assumption.
fn assert_no_risk_without_a_gain(plane: &Plane, strict: &str, after: &Value, baseline: &str) {
    for list in ["initContainers", "containers"] {
        for container in items(&after["spec"][list]) {
            let start = format!("{list}[{}].securityContext.", container["name"].as_str().unwrap());
            let can_stop_root = |line: &&str| {
                ["runAsNonRoot=", "allowPrivilegeEscalation=", "capabilities.drop="]
                    .iter()
                    .any(|field| line.starts_with(&format!("{start}{field}")))
            };
            let effective = |key: &str| {
                [container, &after["spec"]]
                    .map(|holder| &holder["securityContext"][key])
                    .into_iter()
                    .find(|value| !value.is_null())
            };
            let is_assumed = annotation(after, "injected").lines().any(|line| {
                line.contains("assumed") && (line.starts_with(&start) || line.starts_with("securityContext"))
            });
            let declares = effective("runAsUser")
                .map_or(effective("runAsNonRoot") == Some(&json!(true)) && !is_assumed, |uid| uid != 0);
            if !declares && annotation(after, "injected").lines().any(|line| can_stop_root(&line)) {
                assert!(baseline.contains("assumeNonRoot"), "{start} got the non-root defaults");
                assert!(
                    plane.dry_run(strict, &resubmitted(after)).is_ok(),
                    "{start} got the non-root defaults for no gain"
                );
            }
        }
    }
}

pub fn resubmitted(stored: &Value) -> Value {
    let mut metadata = json!({"name": "p"});
    for key in ["labels", "annotations", "ownerReferences"] {
        metadata[key] = stored["metadata"][key].clone();
    }
    json!({"apiVersion": "v1", "kind": "Pod", "metadata": metadata, "spec": stored["spec"]})
}

/// Names the pod when an assertion fails.
pub struct Culprit<'a>(pub &'a Value, pub &'a str);

impl Drop for Culprit<'_> {
    fn drop(&mut self) {
        if std::thread::panicking() {
            eprintln!("the pod: {}\nthe baseline: {}", self.0, self.1);
        }
    }
}

#[test]
fn the_promises_hold_for_awkward_pods() {
    let plane = pool::plane();
    let replica = install(&plane, "level: baseline", "");
    let (lenient, enforcing, strict) =
        (plane.namespace(&[MEND]), plane.namespace(&[MEND, ENFORCE]), plane.namespace(&[ENFORCE]));
    let mut rng = seeded();
    for (baseline, overrides) in BASELINES {
        // AppArmor became a field in 1.30.
        let baseline = &if plane.minor < 30 {
            baseline.replace("appArmorProfile: {type: RuntimeDefault},", "")
        } else {
            baseline.to_owned()
        };
        install::reload(&plane, &replica, baseline);
        let valid = std::iter::repeat_with(|| awkward_pod(&mut rng, plane.minor)).filter_map(|pod| {
            let stored = Some(plane.dry_run("default", &pod)).filter(|reply| reply.is_ok())?.body;
            Some((pod, stored))
        });
        let (pods, stored): (Vec<Value>, Vec<Value>) = valid.take(PODS).unzip();
        let flags = format!(
            "--level restricted --psa-version v1.{} --config {}",
            plane.minor,
            install::baseline_file(&plane).display()
        );
        let list = json!({"apiVersion": "v1", "kind": "List", "items": pods}).to_string();
        let rows =
            plane.podmend("admin", &format!("check --offline -o json {flags} -f -"), &list).json()["workloads"].take();

        let mut admitted = 0;
        for ((pod, before), row) in pods.iter().zip(&stored).zip(items(&rows)) {
            let _culprit = Culprit(pod, baseline);
            let after = plane.dry_run(&lenient, pod).ok();
            assert!(
                overrides || keeps(&after["spec"], &before["spec"]),
                "the author's value was changed: {}",
                after["spec"]
            );
            assert_only_recorded_fields_changed(before, &after);
            if !overrides {
                assert_no_risk_without_a_gain(&plane, &strict, &after, baseline);
            }
            let again = plane.dry_run(&lenient, &resubmitted(&after)).ok();
            assert_eq!(again["spec"], after["spec"]);
            assert_eq!(annotation(&again, "injected"), annotation(&after, "injected"));

            let (enforced, passes) = (plane.dry_run(&enforcing, pod), plane.dry_run(&strict, pod).is_ok());
            assert!(enforced.is_ok() || enforced.message().contains("violates PodSecurity"), "{}", enforced.message());
            assert!(enforced.is_ok() || !passes, "a pod that passed is refused: {}", enforced.message());
            assert_eq!(
                (row["verdict"] == "passes", row["verdict"] != "blocked"),
                (passes, enforced.is_ok()),
                "{row}\n{}",
                enforced.message()
            );
            admitted += usize::from(enforced.is_ok());
        }
        assert!(
            (PODS / 10..PODS * 9 / 10).contains(&admitted),
            "{admitted} pods were admitted, so one side is hardly tested"
        );
    }
}
