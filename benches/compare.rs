//! podmend beside a built-in policy and a canned patch, on a real API server: `cargo bench --bench compare`.
//!
//! `PODMEND_PEER_POLICY` names another policy to time, for namespaces labelled `peer=policy`.

#[path = "../tests/support/mod.rs"]
mod support;

use std::io::{BufRead, BufReader, Read, Write};
use std::net::{TcpListener, TcpStream};
use std::process::Command;
use std::sync::Arc;
use std::time::{Duration, Instant};

use base64::Engine;
use base64::engine::general_purpose::STANDARD;
use rustls::pki_types::CertificateDer;
use rustls::pki_types::pem::PemObject;
use serde_json::{Value, json};

use support::install::{self, MUTATING};
use support::plane::{ENFORCE, MEND, POLICY_FLAGS, Plane};
use support::process::Daemon;
use support::{items, read, tls, until, wait, yaml};

#[global_allocator]
static ALLOCATOR: tikv_jemallocator::Jemalloc = tikv_jemallocator::Jemalloc;

const FLOOR: &str = "canned patch (the floor)";
const CREATES: usize = 3000;
const CONNECTIONS: usize = 8;
const LOAD: (usize, Duration) = (5, Duration::from_secs(2));

/// A kept HTTP/1.1 connection. A full client would take much of the two cores that the server needs.
struct Connection(BufReader<rustls::StreamOwned<rustls::ClientConnection, TcpStream>>);

/// A webhook, as its callers see it.
struct Endpoint {
    host: &'static str,
    port: u16,
    ca: String,
}

impl Endpoint {
    fn connect(&self) -> Connection {
        let mut roots = rustls::RootCertStore::empty();
        roots.add_parsable_certificates(CertificateDer::pem_slice_iter(self.ca.as_bytes()).map(Result::unwrap));
        let config =
            rustls::ClientConfig::builder_with_provider(Arc::new(rustls::crypto::aws_lc_rs::default_provider()));
        let config =
            config.with_safe_default_protocol_versions().unwrap().with_root_certificates(roots).with_no_client_auth();
        let socket = TcpStream::connect(("127.0.0.1", self.port)).unwrap();
        socket.set_nodelay(true).unwrap();
        let session = rustls::ClientConnection::new(Arc::new(config), self.host.try_into().unwrap()).unwrap();
        Connection(BufReader::new(rustls::StreamOwned::new(session, socket)))
    }

    /// Reviews a second, from as many connections as `CONNECTIONS`.
    fn throughput(&self, request: &[u8]) -> f64 {
        let start = Instant::now();
        let load = || {
            let mut connection = self.connect();
            std::iter::repeat_with(|| connection.call(request)).take_while(|_| start.elapsed() < LOAD.1).count()
        };
        let total: usize = std::thread::scope(|scope| {
            [(); CONNECTIONS].map(|()| scope.spawn(load)).into_iter().map(|thread| thread.join().unwrap()).sum()
        });
        total as f64 / start.elapsed().as_secs_f64()
    }
}

impl Connection {
    fn call(&mut self, request: &[u8]) -> Vec<u8> {
        self.0.get_mut().write_all(request).unwrap();
        let mut head = String::new();
        while !head.ends_with("\r\n\r\n") {
            assert_ne!(self.0.read_line(&mut head).unwrap(), 0);
        }
        assert!(head.starts_with("HTTP/1.1 200"), "{head}");
        let mut body =
            vec![0; head.lines().find_map(|line| line.strip_prefix("content-length: ")).unwrap().parse().unwrap()];
        self.0.read_exact(&mut body).unwrap();
        body
    }
}

/// Starts this program again as a webhook that answers with `patch`, for namespaces labelled `peer=NAME`.
fn canned(plane: &Plane, name: &str, patch: &[Value]) -> (Daemon, Endpoint) {
    let identity = tls::Identity::new();
    let mut command = Command::new(std::env::current_exe().unwrap());
    command.envs([
        ("CANNED_PATCH", &STANDARD.encode(json!(patch).to_string())),
        ("CANNED_CERT", &identity.cert),
        ("CANNED_KEY", &identity.key),
    ]);
    let daemon = Daemon::spawn(&mut command, &plane.file(&format!("{name}.log")));
    let port = until("the canned webhook listens", || daemon.log().strip_suffix('\n')?.parse().ok());

    plane.apply("default", &yaml("{apiVersion: v1, kind: Service, metadata: {name: canned}, spec: {type: ExternalName, externalName: localhost}}")).ok();
    let mut entry = plane.get(MUTATING)["webhooks"][0].take();
    entry["clientConfig"] = json!({"service": {"namespace": "default", "name": "canned", "port": port, "path": "/mutate"}, "caBundle": STANDARD.encode(&identity.ca)});
    entry["namespaceSelector"] = json!({"matchLabels": {"peer": name}});
    let kind = "MutatingWebhookConfiguration";
    plane.apply("", &json!({"apiVersion": "admissionregistration.k8s.io/v1", "kind": kind, "metadata": {"name": name}, "webhooks": [entry]})).ok();
    (daemon, Endpoint { host: "canned.default.svc", port, ca: identity.ca })
}

const BINDINGS: &str = "/apis/admissionregistration.k8s.io/v1beta1/mutatingadmissionpolicybindings";

/// Has a binding select the namespaces labelled `peer=NAME`, and no others.
fn bind_to_peer(plane: &Plane, binding: &str, peer: &str) {
    let selector = json!({"matchExpressions": null, "matchLabels": {"peer": peer}});
    plane
        .patch(
            &format!("{BINDINGS}/{binding}"),
            "merge",
            &json!({"spec": {"matchResources": {"namespaceSelector": selector}}}),
        )
        .ok();
}

fn median(mut samples: Vec<f64>) -> f64 {
    samples.sort_by(f64::total_cmp);
    samples[samples.len() / 2]
}

/// The median milliseconds of a dry-run create for each namespace and pod, taken in a shuffled order each round.
fn create_times(plane: &Plane, cases: &[(String, &Value)]) -> Vec<f64> {
    let mut samples = vec![Vec::new(); cases.len()];
    let mut order: Vec<usize> = (0..cases.len()).collect();
    let bodies: Vec<String> = cases.iter().map(|(_, pod)| pod.to_string()).collect();
    for round in 0..CREATES + CREATES / 10 {
        fastrand::shuffle(&mut order);
        for &index in &order {
            let request =
                plane.http.post(format!("{}/api/v1/namespaces/{}/pods?dryRun=All", plane.url, cases[index].0));
            let request =
                request.bearer_auth("admin").header("Content-Type", "application/json").body(bodies[index].clone());
            let start = Instant::now();
            request.send().unwrap().error_for_status().unwrap().bytes().unwrap();
            samples[index].extend((round >= CREATES / 10).then(|| start.elapsed().as_secs_f64() * 1000.0));
        }
    }
    samples.into_iter().map(median).collect()
}

fn main() {
    if let [Ok(patch), Ok(cert), Ok(key)] = ["CANNED_PATCH", "CANNED_CERT", "CANNED_KEY"].map(std::env::var) {
        let listener = TcpListener::bind("127.0.0.1:0").unwrap();
        println!("{}", listener.local_addr().unwrap().port());
        return podmend::internals::serve_canned_patch(listener, cert.as_bytes(), key.as_bytes(), &patch).unwrap();
    }
    let plane = Plane::start(&POLICY_FLAGS, false);
    let replica = install::install_with_standby(&plane);
    wait("podmend leads", || replica.metric(r#"standby_state{state="ready"}"#) == 1.0);
    let idle = replica.daemon.memory("VmRSS");
    let podmend =
        Endpoint { host: "podmend.podmend-system.svc", port: replica.port, ca: install::secret_part(&plane, "ca.crt") };

    let review = yaml(&read("benches/review.json")).to_string();
    let request = format!(
        "POST /mutate HTTP/1.1\r\nHost: webhook\r\nContent-Type: application/json\r\nContent-Length: {}\r\n\r\n{review}",
        review.len()
    );
    let answer: Value = serde_json::from_slice(&podmend.connect().call(request.as_bytes())).unwrap();
    let patch: Value =
        serde_json::from_slice(&STANDARD.decode(answer["response"]["patch"].as_str().unwrap()).unwrap()).unwrap();
    let without_record: Vec<Value> = items(&patch)
        .iter()
        .filter(|operation| operation["path"].as_str().unwrap().starts_with("/spec"))
        .cloned()
        .collect();
    let (floor_process, floor) = canned(&plane, "floor", &without_record);
    let note = json!({"op": "add", "path": "/metadata/annotations", "value": {"a": "b"}});
    let _annotated = canned(&plane, "annotated", &[without_record.as_slice(), &[note]].concat());
    let _recorded = canned(&plane, "recorded", items(&patch));
    let policy = std::env::var("PODMEND_PEER_POLICY")
        .map_or_else(|_| read("benches/policy.yaml"), |path| std::fs::read_to_string(path).unwrap());
    plane.kubectl("apply -f -", &policy).expect(0);

    // A policy sets amounts only from a rule.
    let baseline = plane.file("exported.yaml");
    let rule = "rules: [{name: all, defaults: {container: {resources: {requests: {cpu: 10m, memory: 32Mi}}}}}]";
    std::fs::write(&baseline, rule).unwrap();
    let export = format!("export --api-version v1beta1 --config {}", baseline.display());
    let exported = plane.podmend("admin", &export, "").expect(0).out;
    plane.kubectl("apply -f -", &exported).expect(0);
    bind_to_peer(&plane, "podmend", "exported");
    // Without its permission podmend cannot put the standby's binding back, which would then select every namespace.
    plane.kubectl("delete clusterrolebinding podmend-standby", "").expect(0);
    bind_to_peer(&plane, "podmend-standby", "standby");

    let pod = yaml(&read("benches/pod.yaml"));
    let mut hardened = pod.clone();
    json_patch::patch(&mut hardened, &serde_json::from_value::<json_patch::Patch>(json!(without_record)).unwrap())
        .unwrap();
    let peer = |name| (plane.namespace(&[ENFORCE, ("peer", name)]), &pod);
    let (names, cases): (Vec<_>, Vec<_>) = [
        ("already hardened", (plane.namespace(&[ENFORCE]), &hardened)),
        (FLOOR, peer("floor")),
        ("with one short annotation", peer("annotated")),
        ("with the record", peer("recorded")),
        ("podmend", (plane.namespace(&[ENFORCE, MEND]), &pod)),
        ("podmend with its standby", (plane.namespace(&[ENFORCE, MEND, ("peer", "standby")]), &pod)),
        ("hand-written policy", peer("policy")),
        ("exported policy", peer("exported")),
    ]
    .into_iter()
    .unzip();
    let expected = plane.dry_run(&cases[0].0, &hardened).ok()["spec"].take();
    for (namespace, pod) in &cases {
        wait("each gives the same spec", || plane.dry_run(namespace, pod).body["spec"] == expected);
    }

    let times = create_times(&plane, &cases);
    println!("Kubernetes 1.{}, medians of {CREATES} interleaved dry-run creates", plane.minor);
    for (name, time) in names.iter().zip(&times) {
        println!("{name:30} {time:6.2} ms  {:4.2} of hardened  {:4.2} of the floor", time / times[0], time / times[1]);
    }

    println!(
        "The standby adds {:.0}% to a create. The export takes {:.2} of the hand-written policy.",
        (times[5] / times[4] - 1.0) * 100.0,
        times[7] / times[6]
    );

    let rates: Vec<[f64; 2]> =
        (0..LOAD.0).map(|_| [&floor, &podmend].map(|endpoint| endpoint.throughput(request.as_bytes()))).collect();
    let [floor_rate, rate] = [0, 1].map(|index| median(rates.iter().map(|pair| pair[index]).collect()));
    println!("\nReviews a second over {CONNECTIONS} connections, medians of {} turns", LOAD.0);
    println!("{FLOOR:30} {floor_rate:6.0}  peak {:.1} MiB", floor_process.memory("VmHWM"));
    println!(
        "{:30} {rate:6.0}  peak {:.1} MiB, idle {idle:.1} MiB  {:4.2} of the floor",
        "podmend",
        replica.daemon.memory("VmHWM"),
        rate / floor_rate
    );
}
