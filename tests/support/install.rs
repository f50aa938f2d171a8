//! Runs `podmend serve` with the chart's own rights and webhooks.
//!
//! The API server reaches it through an ExternalName Service, so the protocol is that of a real install.

use std::collections::BTreeMap;
use std::path::PathBuf;
use std::process::Command;
use std::sync::Mutex;
use std::sync::atomic::{AtomicUsize, Ordering};

use base64::Engine;
use serde_json::{Value, json};

use super::plane::{MEND, Plane, path_of};
use super::process::{self, Daemon, program};
use super::{ROOT, annotation, items, pod, tls, until, wait};

pub const HOME: &str = "podmend-system";
pub const MUTATING: &str = "/apis/admissionregistration.k8s.io/v1/mutatingwebhookconfigurations/podmend";
pub const VALIDATING: &str = "/apis/admissionregistration.k8s.io/v1/validatingwebhookconfigurations/podmend";
pub const SECRET: &str = "/api/v1/namespaces/podmend-system/secrets/podmend-tls";
pub const LEASE: &str = "/apis/coordination.k8s.io/v1/namespaces/podmend-system/leases/podmend";
pub const LAST_GOOD: &str = "/api/v1/namespaces/podmend-system/configmaps/podmend-last-good";
pub const OBSERVED: &str = "/api/v1/namespaces/podmend-system/configmaps/podmend-observed";
pub const STANDBY: &str = "/apis/admissionregistration.k8s.io/v1beta1/mutatingadmissionpolicies/podmend-standby";

fn unique() -> usize {
    static NEXT: AtomicUsize = AtomicUsize::new(0);
    NEXT.fetch_add(1, Ordering::Relaxed)
}

/// One running `podmend serve`.
pub struct Replica {
    pub daemon: Daemon,
    pub port: u16,
    status: String,
    http: reqwest::blocking::Client,
}

impl Replica {
    /// Starts one, and does not wait for it to be ready.
    pub fn spawn(plane: &Plane, user: &str, flags: &str) -> Self {
        let mut command = process::podmend();
        command.env("KUBECONFIG", plane.kubeconfig(user)).arg("serve").arg("--config").arg(baseline_file(plane));
        command.args([
            "--listen=127.0.0.1:0",
            "--metrics-listen=127.0.0.1:0",
            "--log-format=json",
            "--namespace",
            HOME,
        ]);
        let mut daemon =
            Daemon::spawn(command.args(flags.split_whitespace()), &plane.file(&format!("podmend-{}.log", unique())));
        let serving = until("podmend is listening", || {
            daemon.assert_running();
            daemon
                .log()
                .lines()
                .filter_map(|line| serde_json::from_str::<Value>(line).ok())
                .find(|line| line["message"] == "serving")
        });
        let port = serving["address"].as_str().unwrap().rsplit(':').next().unwrap().parse().unwrap();
        Self {
            daemon,
            port,
            status: format!("http://{}", serving["metrics"].as_str().unwrap()),
            http: plane.http.clone(),
        }
    }

    pub fn is_ready(&self) -> bool {
        self.http.get(format!("{}/readyz", self.status)).send().is_ok_and(|reply| reply.status().is_success())
    }

    pub fn metrics(&self) -> String {
        self.http.get(format!("{}/metrics", self.status)).send().unwrap().text().unwrap()
    }

    /// The sum of the samples that start with `podmend_` and this, or `None` if there is no such sample.
    pub fn sample(&self, start: &str) -> Option<f64> {
        let metrics = self.metrics();
        let samples = metrics.lines().filter(|line| line.starts_with(&format!("podmend_{start}")));
        samples.map(|line| line.rsplit(' ').next().unwrap().parse::<f64>().unwrap()).reduce(|sum, value| sum + value)
    }

    /// The same, with 0 for a series that does not exist yet. To assert that a gauge is 0, use `sample`.
    pub fn metric(&self, start: &str) -> f64 {
        self.sample(start).unwrap_or(0.0)
    }

    /// A client that calls it as the API server does, and the address to call.
    pub fn caller(&self, plane: &Plane) -> (reqwest::blocking::Client, String) {
        let host = format!("podmend.{HOME}.svc");
        let client = tls::client(&secret_part(plane, "ca.crt")).resolve(&host, ([127, 0, 0, 1], self.port).into());
        (client.build().unwrap(), format!("https://{host}:{}", self.port))
    }
}

impl Drop for Replica {
    fn drop(&mut self) {
        if std::thread::panicking() {
            eprintln!("podmend's log:\n{}", self.daemon.log());
        }
    }
}

pub fn secret_part(plane: &Plane, key: &str) -> String {
    let encoded =
        plane.call(reqwest::Method::GET, SECRET, None).body["data"][key].as_str().unwrap_or_default().to_owned();
    String::from_utf8(base64::engine::general_purpose::STANDARD.decode(encoded).unwrap()).unwrap()
}

pub fn baseline_file(plane: &Plane) -> PathBuf {
    plane.file("baseline.yaml")
}

/// Changes the baseline as a kubelet changes a mounted ConfigMap: by swapping a link to its folder.
pub fn write_baseline(plane: &Plane, baseline: &str) {
    let folder = plane.file(&format!("..{}", unique()));
    std::fs::create_dir(&folder).unwrap();
    std::fs::write(folder.join("baseline.yaml"), baseline).unwrap();
    std::os::unix::fs::symlink(&folder, plane.file("..next")).unwrap();
    std::fs::rename(plane.file("..next"), plane.file("..data")).unwrap();
    if !baseline_file(plane).is_symlink() {
        std::os::unix::fs::symlink("..data/baseline.yaml", baseline_file(plane)).unwrap();
    }
}

/// Changes the baseline, and waits until a replica has taken it up.
pub fn reload(plane: &Plane, replica: &Replica, baseline: &str) {
    let reloads = || replica.daemon.log().matches("reloaded the baseline").count();
    let before = reloads();
    write_baseline(plane, baseline);
    wait("the baseline is reloaded", || reloads() > before);
}

/// The objects of one of the chart's templates, for the baseline that was last written.
pub fn render(plane: &Plane, template: &str, values: &str) -> Vec<Value> {
    static RENDERED: Mutex<BTreeMap<String, Vec<Value>>> = Mutex::new(BTreeMap::new());
    let key = format!("{template}\n{values}\n{}", std::fs::read_to_string(baseline_file(plane)).unwrap());
    if let Some(objects) = RENDERED.lock().unwrap().get(&key) {
        return objects.clone();
    }
    let objects = render_with_helm(plane, template, values);
    RENDERED.lock().unwrap().insert(key, objects.clone());
    objects
}

fn render_with_helm(plane: &Plane, template: &str, values: &str) -> Vec<Value> {
    let mut helm = Command::new(program("helm"));
    helm.env("KUBECONFIG", "/nonexistent").args([
        "template",
        "podmend",
        &format!("{ROOT}/deploy/chart"),
        "-n",
        HOME,
        "--set",
        values,
    ]);
    helm.args([
        "-s",
        &format!("templates/{template}.yaml"),
        "--set-file",
        &format!("baseline={}", baseline_file(plane).display()),
    ]);
    serde_saphyr::from_multiple(&process::run(&mut helm, "").expect(0).out).unwrap()
}

pub fn grant_rights(plane: &Plane) {
    plane.named_namespace(HOME, &[]);
    for object in render(plane, "rbac", "failurePolicy=Fail") {
        plane.apply(object["metadata"]["namespace"].as_str().unwrap_or_default(), &object).ok();
    }
    let may_read = |path: &str| plane.call_as("podmend", reqwest::Method::GET, path, "", None).code != 403;
    wait("the rights are in force", || may_read(SECRET) && may_read(MUTATING));
}

/// Whether a new pod is being mended.
pub fn is_mending(plane: &Plane) -> bool {
    !annotation(&plane.dry_run("probe", &pod("probe", "containers: [{name: probe, image: probe}]")).body, "injected")
        .is_empty()
}

pub fn await_mending(plane: &Plane, replica: &Replica) {
    plane.named_namespace("probe", &[MEND]);
    wait("podmend is ready", || replica.is_ready());
    let calls = || replica.metric(r#"admissions_total{webhook="workloads"#);
    let (before, workload) =
        (calls(), super::deployment("probe", 0, &pod("probe", "containers: [{name: probe, image: probe}]")));
    wait("the API server calls podmend", || {
        is_mending(plane) && plane.dry_run("probe", &workload).is_ok() && calls() > before
    });
}

/// Installs the webhooks, or points them at another replica. A call that fails, fails the request.
pub fn route_to(plane: &Plane, replica: &Replica) {
    let service = json!({"apiVersion": "v1", "kind": "Service", "metadata": {"name": "podmend"}, "spec": {"type": "ExternalName", "externalName": "localhost"}});
    plane.apply(HOME, &service).ok();
    for mut configuration in render(plane, "webhooks", "failurePolicy=Fail") {
        for entry in configuration["webhooks"].as_array_mut().unwrap() {
            entry["clientConfig"]["service"]["port"] = replica.port.into();
            entry["timeoutSeconds"] = 30.into();
            entry["failurePolicy"] = "Fail".into();
        }
        plane.apply("", &configuration).ok();
    }
    await_mending(plane, replica);
}

/// Installs podmend with a baseline, and waits until it mends.
pub fn install(plane: &Plane, baseline: &str, flags: &str) -> Replica {
    write_baseline(plane, if baseline.is_empty() { "version: 1" } else { baseline });
    grant_rights(plane);
    let replica = Replica::spawn(plane, "podmend", flags);
    route_to(plane, &replica);
    replica
}

/// Writes an EndpointSlice of podmend's Service, with one endpoint that is ready or not, or with none.
pub fn set_endpoints(plane: &Plane, name: &str, is_ready: Option<bool>) {
    let endpoints = is_ready.map(|ready| json!([{"addresses": ["192.0.2.1"], "conditions": {"ready": ready}}]));
    let slice = json!({
        "apiVersion": "discovery.k8s.io/v1", "kind": "EndpointSlice", "addressType": "IPv4", "endpoints": endpoints,
        "metadata": {"name": name, "labels": {"kubernetes.io/service-name": "podmend"}},
    });
    plane.apply(HOME, &slice).ok();
}

/// Installs podmend with its standby, and with an EndpointSlice that stands for the chart's Service and is ready.
pub fn install_with_standby(plane: &Plane) -> Replica {
    write_baseline(plane, "version: 1");
    plane.named_namespace(HOME, &[]);
    for object in render(plane, "standby", "standby=true") {
        plane.apply("", &object).ok();
    }
    set_endpoints(plane, "podmend-a", Some(true));
    install(plane, "", "--standby podmend")
}

/// Takes away all that an install left, and opts every namespace out.
pub fn uninstall(plane: &Plane) {
    for path in [MUTATING, VALIDATING, SECRET, LEASE, LAST_GOOD, OBSERVED] {
        plane.delete(path);
    }
    for namespace in items(&plane.get("/api/v1/namespaces?labelSelector=podmend.io/mode")["items"]) {
        plane.label(namespace["metadata"]["name"].as_str().unwrap(), (MEND.0, "")).ok();
    }
    let events = plane.get(&format!("/apis/events.k8s.io/v1/namespaces/{HOME}/events"));
    for event in items(&events["items"]) {
        plane.delete(&path_of(
            HOME,
            &json!({"apiVersion": "events.k8s.io/v1", "kind": "Event", "metadata": event["metadata"]}),
        ));
    }
}
