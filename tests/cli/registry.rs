//! An image's user, from a real registry on loopback.

use std::io::Write;
use std::process::Command;
use std::sync::atomic::{AtomicUsize, Ordering};
use std::sync::{Arc, Mutex};
use std::time::{Duration, Instant};

use base64::Engine;
use serde_json::{Value, json};
use sha2::{Digest, Sha256};

use crate::support::forward::{Request, Response, serve};
use crate::support::process::{self, Daemon, free_port, program, run};
use crate::support::{items, pod, tls, wait};
use crate::{assert_has, file};

/// The user `reader` with the password `secret`, as bcrypt.
const HTPASSWD: &str = "reader:$2b$04$ZP2/8X/GYAu/1O3TgEWRbu01lFIstFXM7gZkXKwEGILuyZoB.4uVC";

struct Registry {
    host: String,
    url: String,
    http: reqwest::blocking::Client,
    daemon: Daemon,
    folder: tempfile::TempDir,
}

fn layer(path: &str, text: &str) -> Vec<u8> {
    let mut header = tar::Header::new_gnu();
    header.set_size(text.len() as u64);
    let mut tar = tar::Builder::new(Vec::new());
    tar.append_data(&mut header, path, text.as_bytes()).unwrap();
    let mut gzip = flate2::write::GzEncoder::new(Vec::new(), flate2::Compression::fast());
    gzip.write_all(&tar.into_inner().unwrap()).unwrap();
    gzip.finish().unwrap()
}

fn descriptor(media_type: &str, bytes: &[u8]) -> Value {
    let digest: String = Sha256::digest(bytes).iter().map(|byte| format!("{byte:02x}")).collect();
    json!({"mediaType": format!("application/vnd.oci.image.{media_type}"), "digest": format!("sha256:{digest}"), "size": bytes.len()})
}

impl Registry {
    /// A private one has TLS from its own CA, and a password.
    fn start(is_private: bool) -> Self {
        let (folder, identity, host) =
            (tempfile::tempdir().unwrap(), tls::Identity::new(), format!("127.0.0.1:{}", free_port()));
        identity.write(folder.path());
        let mut config = json!({"version": "0.1", "storage": {"inmemory": {}}, "http": {"addr": host}});
        if is_private {
            std::fs::write(folder.path().join("htpasswd"), HTPASSWD).unwrap();
            config["http"]["tls"] = json!({"certificate": "tls.crt", "key": "tls.key"});
            config["auth"] = json!({"htpasswd": {"realm": "test", "path": "htpasswd"}});
        }
        std::fs::write(folder.path().join("registry.yaml"), config.to_string()).unwrap();
        let mut command = Command::new(program("docker-registry"));
        let mut daemon = Daemon::spawn(
            command.args(["serve", "registry.yaml"]).current_dir(folder.path()),
            &folder.path().join("log"),
        );
        let (url, http) = (
            format!("http{}://{host}/v2", if is_private { "s" } else { "" }),
            tls::client(&identity.ca).build().unwrap(),
        );
        wait("the registry answers", || {
            daemon.assert_running();
            http.get(format!("{url}/")).send().is_ok()
        });
        Self { host, url, http, daemon, folder }
    }

    fn send(request: reqwest::blocking::RequestBuilder) -> reqwest::blocking::Response {
        request.basic_auth("reader", Some("secret")).send().unwrap().error_for_status().unwrap()
    }

    fn push_blob(&self, repository: &str, media_type: &str, bytes: Vec<u8>) -> Value {
        let (blob, started) = (
            descriptor(media_type, &bytes),
            Self::send(self.http.post(format!("{}/{repository}/blobs/uploads/", self.url))),
        );
        let target =
            format!("{}&digest={}", started.headers()["location"].to_str().unwrap(), blob["digest"].as_str().unwrap());
        Self::send(self.http.put(target).body(bytes));
        blob
    }

    fn push_manifest(&self, repository: &str, tag: &str, kind: &str, mut manifest: Value) -> Value {
        let media_type = format!("application/vnd.oci.image.{kind}.v1+json");
        json_patch::merge(&mut manifest, &json!({"schemaVersion": 2, "mediaType": media_type}));
        Self::send(
            self.http
                .put(format!("{}/{repository}/manifests/{tag}", self.url))
                .header("Content-Type", media_type)
                .body(manifest.to_string()),
        );
        descriptor(&format!("{kind}.v1+json"), manifest.to_string().as_bytes())
    }

    fn push(&self, repository: &str, tag: &str, config: &Value) -> Value {
        let layers = [
            layer("etc/passwd", "fdb:x:1:1::/:"),
            layer("etc/passwd", "root:x:0:0::/:\nfdb:x:4059:4059::/:"),
            layer("bin/db", ""),
        ];
        let layers = layers.map(|bytes| self.push_blob(repository, "layer.v1.tar+gzip", bytes));
        let config = self.push_blob(repository, "config.v1+json", json!({"config": config}).to_string().into_bytes());
        self.push_manifest(repository, tag, "manifest", json!({"config": config, "layers": layers}))
    }
}

fn pods(images: &[String]) -> String {
    images.iter().map(|image| pod("a", &format!("containers: [{{name: a, image: '{image}'}}]")).to_string()).collect()
}

/// Each pod's verdict, with its first finding.
fn verdicts(command: &mut Command, input: &str) -> Vec<String> {
    let report = run(command.args(["check", "-o=json", "-f=-"]), input).json();
    let verdict = |row: &Value| {
        format!("{} {}", row["verdict"].as_str().unwrap(), row["findings"][0]["message"].as_str().unwrap_or_default())
    };
    items(&report["workloads"]).iter().map(verdict).collect()
}

#[test]
fn the_images_user_decides_the_verdict_and_the_suggestion() {
    let registry = Registry::start(false);
    let users = [
        ("number", json!({"User": "1001:0"})),
        ("name", json!({"User": "fdb"})),
        ("root", json!({})),
        ("stranger", json!({"User": "who"})),
    ];
    users.iter().for_each(|(repository, config)| drop(registry.push(repository, "1", config)));
    registry.push("huge", "1", &json!({"User": "1", "Env": ["x".repeat(5 << 20)]}));
    let images = ["number", "number", "name", "root", "stranger", "huge", "absent"]
        .map(|name| format!("{}/{name}:1", registry.host));
    let found = verdicts(&mut process::podmend(), &pods(&images));
    let expected = [
        "mendable",
        "mendable",
        "the named user fdb",
        "runs as root",
        "the named user who",
        "exceeds the limit of 4 MiB",
        "is unknown",
    ];
    assert_eq!(found.len(), expected.len(), "{found:?}");
    for (verdict, part) in found.iter().zip(expected) {
        assert!(verdict.contains(part) && verdict.starts_with("at-risk") == (part != "mendable"), "{verdict}");
    }
    assert_eq!(registry.daemon.log().matches("\"GET /v2/number/manifests/1 ").count(), 1);

    let suggested = run(process::podmend().args(["check", "--suggest", "-f=-"]), pods(&images)).expect(0).out;
    for part in [
        "has USER 1001",
        "    assumeNonRoot: true",
        "is UID 4059 in the image's /etc/passwd",
        "{runAsUser: 4059}",
        "  # - name: root-user",
    ] {
        assert_has(&suggested, part);
    }
    let baseline = file(".yaml", &suggested);
    let preview = run(
        process::podmend().env("PODMEND_CONFIG", &baseline).args(["preview", "--not-enforced", "-"]),
        pods(&images[..3]),
    )
    .expect(0)
    .out;
    assert_has(&preview, "runAsNonRoot=true");
    assert!(!preview.contains("withheld"), "{preview}");

    let trusting = file(".yaml", "assumeNonRoot: true");
    assert_has(
        &run(process::podmend().env("PODMEND_CONFIG", &trusting).args(["check", "-f=-"]), pods(&images[3..4])).out,
        "assumeNonRoot is wrong for a",
    );
}

#[test]
fn an_index_is_read_for_the_pods_platform() {
    let registry = Registry::start(false);
    let manifests = [("amd64", "1000"), ("arm64", "0")].map(|(architecture, user)| {
        let mut entry = registry.push("both", architecture, &json!({"User": user}));
        entry["platform"] = json!({"os": "linux", "architecture": architecture});
        entry
    });
    registry.push_manifest("both", "1", "index", json!({"manifests": manifests}));
    let on = |architecture| {
        pod(
            "a",
            &format!(
                "nodeSelector: {{kubernetes.io/arch: {architecture}}}, containers: [{{name: a, image: '{}/both:1'}}]",
                registry.host
            ),
        )
    };
    let found = verdicts(&mut process::podmend(), &format!("{}{}", on("amd64"), on("arm64")));
    assert!(found[0].starts_with("mendable") && found[1].ends_with("runs as root"), "{found:?}");
}

#[test]
fn an_index_may_hold_an_index_and_an_entry_with_no_platform() {
    let registry = Registry::start(false);
    let mut arm = registry.push("nested", "arm", &json!({"User": "0"}));
    arm["platform"] = json!({"os": "linux", "architecture": "arm64"});
    let any = registry.push("nested", "any", &json!({"User": "1000"}));
    let inner =
        [arm, any].map(|entry| registry.push_manifest("nested", "inner", "index", json!({"manifests": [entry]})));
    registry.push_manifest("nested", "1", "index", json!({"manifests": inner}));
    assert_eq!(verdicts(&mut process::podmend(), &pods(&[format!("{}/nested:1", registry.host)])), ["mendable "]);
}

#[test]
fn a_busy_registry_is_asked_again_and_its_last_answer_is_named() {
    let registry = Registry::start(false);
    registry.push("db", "1", &json!({"User": "1000"}));
    let verdict = |status: u16, failures: usize| {
        let http = registry.http.clone();
        let url = format!("http://{}", registry.host);
        let requests = AtomicUsize::new(0);
        let front = serve(move |request| match requests.fetch_add(1, Ordering::SeqCst) < failures {
            true => Response::new(status, "", ""),
            false => request.pass_on(&http, &url),
        });
        let input = pods(&[format!("{front}/db:1")]);
        run(process::podmend().args(["check", "-o=json", "--registry-timeout=3s", "-f=-"]), input).out
    };
    assert_has(&verdict(503, 1), r#""verdict": "mendable""#);
    assert_has(&verdict(429, 1), r#""verdict": "mendable""#);
    assert_has(&verdict(503, usize::MAX), "answered 503 Service Unavailable");
    assert_has(&verdict(429, usize::MAX), "answered 429 Too Many Requests");
}

#[test]
fn a_redirect_may_lead_to_a_host_with_a_token_of_its_own() {
    let registry = Registry::start(false);
    registry.push("db", "1", &json!({"User": "1000"}));
    let guarded = |token: &'static str, answer: Box<dyn Fn(&Request) -> Response + Send + Sync>| {
        let realm = serve(move |_| Response::new(200, "", json!({"token": token}).to_string()));
        serve(move |request| match request.header("authorization") {
            "" => Response::new(401, &format!("WWW-Authenticate: Bearer realm=\"http://{realm}\""), ""),
            given if given == format!("Bearer {token}") => answer(request),
            _ => Response::new(400, "", "the token of another host"),
        })
    };
    let http = registry.http.clone();
    let url = format!("http://{}", registry.host);
    let second = guarded("second", Box::new(move |request| request.pass_on(&http, &url)));
    let redirect =
        move |request: &Request| Response::new(307, &format!("Location: http://{second}{}", request.target), "");
    let first = guarded("first", Box::new(redirect));
    assert_eq!(verdicts(&mut process::podmend(), &pods(&[format!("{first}/db:1")])), ["mendable "]);
}

#[test]
fn a_private_mirror_needs_its_ca_and_the_users_password() {
    let registry = Registry::start(true);
    registry.push("hub/library/db", "1", &json!({"User": "999"}));
    let auth = base64::engine::general_purpose::STANDARD.encode("reader:secret");
    std::fs::write(
        registry.folder.path().join("config.json"),
        json!({"auths": {&registry.host: {"auth": auth}}}).to_string(),
    )
    .unwrap();
    let verdict = |with_ca: bool, with_password: bool| {
        let mut command = process::podmend();
        if with_password {
            command.env("DOCKER_CONFIG", registry.folder.path());
        }
        command.args(["check", "-f=-", "--registry-mirror", &format!("docker.io={}/hub", registry.host)]);
        if with_ca {
            command.arg("--registry-ca").arg(registry.folder.path().join("ca.crt"));
        }
        run(&mut command, pods(&["db:1".to_owned()]))
    };
    verdict(true, true).expect(0);
    assert_has(&verdict(false, true).expect(1).out, "certificate");
    assert_has(&verdict(true, false).expect(1).out, "Not authorized");
}

#[test]
fn a_registry_that_is_silent_or_absent_is_a_risk_and_not_an_error() {
    let silent = std::net::TcpListener::bind("127.0.0.1:0").unwrap();
    let images = [format!("{}/db", silent.local_addr().unwrap()), format!("127.0.0.1:{}/db", free_port())];
    let report = run(process::podmend().args(["check", "--registry-timeout=2s", "-f=-"]), pods(&images)).expect(1).out;
    for part in ["no answer within 2s", "refused", "2 at-risk"] {
        assert_has(&report, part);
    }
}

#[test]
fn the_uid_comes_from_a_later_frame_of_the_top_zstd_layer() {
    let registry = Registry::start(false);
    let unzipped = |gzip: Vec<u8>| std::io::read_to_string(flate2::read::GzDecoder::new(gzip.as_slice())).unwrap();
    let (program, passwd) = (unzipped(layer("bin/db", "program")), unzipped(layer("etc/passwd", "fdb:x:4059:4059")));
    let frames = [&program[..1024], &passwd].map(|part| zstd::encode_all(part.as_bytes(), 1).unwrap());
    let layers = [("gzip", layer("etc/passwd", "fdb:x:1:1")), ("zstd", frames.concat())]
        .map(|(kind, bytes)| registry.push_blob("db", &format!("layer.v1.tar+{kind}"), bytes));
    let config = registry.push_blob("db", "config.v1+json", json!({"config": {"User": "fdb"}}).to_string().into());
    registry.push_manifest("db", "1", "manifest", json!({"config": config, "layers": layers}));
    let report = run(process::podmend().args(["check", "-f=-"]), pods(&[format!("{}/db:1", registry.host)]));
    assert_has(&report.expect(1).out, "runAsUser: 4059");
}

#[test]
fn a_registry_that_asks_for_a_token_and_a_pause_gets_both() {
    let registry = Registry::start(false);
    registry.push("db", "1", &json!({"User": "999"}));
    let (http, url) = (registry.http.clone(), format!("http://{}", registry.host));
    let times = Arc::new(Mutex::new(Vec::new()));
    let seen = times.clone();
    let front = serve(move |request| {
        if request.target == "/token?scope=repository%3Adb%3Apull&service=front" {
            return Response::new(200, "", r#"{"token": "secret"}"#);
        }
        if request.target.contains("/busy/") {
            return Response::new(429, "Retry-After: Fri, 01 Jan 2100 00:00:00 GMT", "");
        }
        if request.header("authorization") != "Bearer secret" {
            let realm = format!("http://{}/token", request.header("host"));
            return Response::new(401, &format!(r#"WWW-Authenticate: Bearer realm="{realm}",service="front""#), "");
        }
        let mut seen = seen.lock().unwrap();
        seen.push(Instant::now());
        if seen.len() == 1 { Response::new(429, "Retry-After: 2", "") } else { request.pass_on(&http, &url) }
    });
    let verdict = |name: &str| verdicts(&mut process::podmend(), &pods(&[format!("{front}/{name}:1")])).remove(0);
    assert_eq!(verdict("db"), "mendable ");
    let times = times.lock().unwrap().clone();
    assert!(times[1] - times[0] >= Duration::from_secs(2), "it asked again too soon");
    assert_has(&verdict("busy"), "the registry's rate limit requires a wait of");
}

#[test]
fn a_layer_that_images_share_is_read_once_and_tells_the_user_of_the_entry_point() {
    let registry = Registry::start(false);
    let script = "#!/bin/sh\nif [ \"$(id -u)\" = 0 ]; then exec gosu db \"$0\"; fi";
    let layers = [layer("etc/passwd", "db:x:999:998"), layer("usr/bin/start.sh", script)];
    let digest = descriptor("", &layers[0])["digest"].as_str().unwrap().to_owned();
    let images = ["one", "two", "three"].map(|repository| {
        let layers = layers.clone().map(|bytes| registry.push_blob(repository, "layer.v1.tar+gzip", bytes));
        let config = json!({"config": {"Entrypoint": ["start.sh"]}}).to_string();
        let config = registry.push_blob(repository, "config.v1+json", config.into());
        registry.push_manifest(repository, "1", "manifest", json!({"config": config, "layers": layers}));
        format!("{}/{repository}:1", registry.host)
    });
    let suggested = run(process::podmend().args(["check", "--suggest", "-f=-"]), pods(&images)).expect(0).out;
    assert_eq!(
        suggested.matches("\n    defaults: {container: {securityContext: {runAsUser: 999, runAsGroup: 998}}}").count(),
        3,
        "{suggested}"
    );
    let downloads = registry.daemon.log();
    assert_eq!(downloads.lines().filter(|line| line.contains("\"GET /v2/") && line.contains(&digest)).count(), 1);
}
