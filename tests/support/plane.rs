//! etcd, an API server and a controller-manager. There is no kubelet, so a pod has only the status that it is given.

use std::path::PathBuf;
use std::process::Command;
use std::sync::atomic::{AtomicUsize, Ordering};

use reqwest::Method;
use serde_json::{Value, json};
use tempfile::TempDir;

use super::process::{self, Daemon, LastWill, Ran, free_port, program};
use super::{items, tls, wait};

/// Tokens, and who each one is.
const USERS: &str =
    "admin,admin,1,system:masters\npodmend,system:serviceaccount:podmend-system:podmend,2\nguest,guest,3\n";

pub const MEND: (&str, &str) = ("podmend.io/mode", "mend");
pub const DRY_RUN: (&str, &str) = ("podmend.io/mode", "dry-run");
pub const ENFORCE: (&str, &str) = ("pod-security.kubernetes.io/enforce", "restricted");

/// Turn on MutatingAdmissionPolicy in Kubernetes 1.34.
pub const POLICY_FLAGS: [&str; 2] =
    ["--feature-gates=MutatingAdmissionPolicy=true", "--runtime-config=admissionregistration.k8s.io/v1beta1=true"];

/// The API server's answer.
#[derive(Debug)]
pub struct Reply {
    pub code: u16,
    pub body: Value,
    pub warnings: Vec<String>,
}

impl Reply {
    pub fn is_ok(&self) -> bool {
        (200..300).contains(&self.code)
    }

    #[track_caller]
    pub fn ok(self) -> Value {
        assert!(self.is_ok(), "{}: {}", self.code, self.body);
        self.body
    }

    pub fn message(&self) -> &str {
        self.body["message"].as_str().unwrap_or_default()
    }
}

pub struct Plane {
    pub http: reqwest::blocking::Client,
    pub url: String,
    pub etcd_url: String,
    /// The minor number of the Kubernetes version.
    pub minor: u32,
    api_server: Option<Daemon>,
    api_flags: Vec<String>,
    others: Vec<Daemon>,
    _sweeper: LastWill,
    pub folder: TempDir,
}

/// The collection that objects of this kind are in.
pub fn collection(api_version: &str, kind: &str, namespace: &str) -> String {
    let kind = kind.to_lowercase();
    let plural = if kind == "mongodbcommunity" {
        kind
    } else {
        kind.strip_suffix('y').map_or(format!("{kind}s"), |stem| format!("{stem}ies"))
    };
    let scope = if namespace.is_empty() { String::new() } else { format!("/namespaces/{namespace}") };
    format!("/{}/{api_version}{scope}/{plural}", if api_version.contains('/') { "apis" } else { "api" })
}

/// Where an object is.
pub fn path_of(namespace: &str, object: &Value) -> String {
    let text = |value: &Value| value.as_str().unwrap().to_owned();
    format!(
        "{}/{}",
        collection(&text(&object["apiVersion"]), &text(&object["kind"]), namespace),
        text(&object["metadata"]["name"])
    )
}

impl Plane {
    /// With these further flags for the API server, and with the workload controllers if `controllers`.
    pub fn start(flags: &[&str], controllers: bool) -> Self {
        Self::start_with(flags, controllers, |_| {})
    }

    /// The same, after `prepare` has added to the files of the API server's folder.
    pub fn start_with(flags: &[&str], controllers: bool, prepare: impl FnOnce(&std::path::Path)) -> Self {
        let folder = tempfile::Builder::new().prefix("podmend-plane-").tempdir().unwrap();
        let (dir, identity, signer) =
            (folder.path().display().to_string(), tls::Identity::new(), rcgen::KeyPair::generate().unwrap());
        identity.write(folder.path());
        for (name, text) in
            [("sa.key", signer.serialize_pem()), ("sa.pub", signer.public_key_pem()), ("tokens", USERS.to_owned())]
        {
            std::fs::write(folder.path().join(name), text).unwrap();
        }
        prepare(folder.path());
        let (port, etcd_url) = (free_port(), format!("http://127.0.0.1:{}", free_port()));
        let mut etcd = Command::new(program("etcd"));
        etcd.args([
            "--data-dir",
            &format!("{dir}/etcd"),
            "--unsafe-no-fsync",
            "--listen-client-urls",
            &etcd_url,
            "--advertise-client-urls",
            &etcd_url,
        ]);
        etcd.args(["--listen-peer-urls", &format!("http://127.0.0.1:{}", free_port())]);
        let own_flags = format!(
            "--etcd-servers={etcd_url} --bind-address=127.0.0.1 --advertise-address=127.0.0.1 --secure-port={port} \
             --tls-cert-file=tls.crt --tls-private-key-file=tls.key --token-auth-file=tokens --authorization-mode=RBAC \
             --service-account-key-file=sa.pub --service-account-signing-key-file=sa.key --service-account-issuer=https://issuer.invalid \
             --endpoint-reconciler-type=none --service-cluster-ip-range=127.96.0.0/16 --allow-privileged \
             --disable-admission-plugins=ServiceAccount"
        );
        let mut plane = Self {
            http: tls::client(&identity.ca).build().unwrap(),
            url: format!("https://127.0.0.1:{port}"),
            etcd_url,
            minor: 0,
            api_server: None,
            api_flags: own_flags.split_whitespace().chain(flags.iter().copied()).map(str::to_owned).collect(),
            others: vec![Daemon::spawn(&mut etcd, &folder.path().join("etcd.log"))],
            _sweeper: LastWill::new("sleep 1; rm -rf \"$1\"", folder.path()),
            folder,
        };
        plane.start_api_server();
        plane.minor = plane.get("/version")["minor"].as_str().unwrap().trim_end_matches('+').parse().unwrap();
        if controllers {
            let mut manager = Command::new(program("kube-controller-manager"));
            manager.arg("--kubeconfig").arg(plane.kubeconfig("admin")).args([
                "--leader-elect=false",
                "--secure-port=0",
                "--kube-api-qps=200",
            ]);
            manager.arg("--controllers=statefulset,replicaset,deployment,job,cronjob,disruption,daemonset");
            plane.others.push(Daemon::spawn(&mut manager, &plane.file("controllers.log")));
        }
        plane
    }

    pub fn start_api_server(&mut self) {
        let mut command = Command::new(program("kube-apiserver"));
        let mut server =
            Daemon::spawn(command.args(&self.api_flags).current_dir(self.folder.path()), &self.file("apiserver.log"));
        wait("the API server is ready", || {
            server.assert_running();
            self.http
                .get(format!("{}/readyz", self.url))
                .bearer_auth("admin")
                .send()
                .is_ok_and(|reply| reply.status().is_success())
        });
        self.api_server = Some(server);
    }

    pub fn kill_api_server(&mut self) {
        self.api_server = None;
    }

    pub fn file(&self, name: &str) -> PathBuf {
        self.folder.path().join(name)
    }

    /// A kubeconfig for `admin`, `podmend` or `guest`.
    pub fn kubeconfig(&self, user: &str) -> PathBuf {
        let path = self.file(&format!("{user}.kubeconfig"));
        let config = json!({
            "apiVersion": "v1",
            "kind": "Config",
            "current-context": "test",
            "clusters": [{"name": "test", "cluster": {"server": self.url, "certificate-authority": self.file("ca.crt")}}],
            "users": [{"name": user, "user": {"token": user}}],
            "contexts": [{"name": "test", "context": {"cluster": "test", "user": user}}],
        });
        if !path.exists() {
            // Another test may be reading it already, so it appears whole.
            let draft = tempfile::NamedTempFile::new_in(self.folder.path()).unwrap();
            std::fs::write(&draft, config.to_string()).unwrap();
            draft.persist(&path).unwrap();
        }
        path
    }

    pub fn call_as(&self, user: &str, method: Method, path: &str, content_type: &str, body: Option<&Value>) -> Reply {
        let request = self
            .http
            .request(method, format!("{}{path}", self.url))
            .bearer_auth(user)
            .header("Content-Type", content_type);
        let reply = request.body(body.map(Value::to_string).unwrap_or_default()).send().unwrap();
        let warnings = reply
            .headers()
            .get_all("warning")
            .iter()
            .map(|value| String::from_utf8_lossy(value.as_bytes()).into_owned())
            .collect();
        Reply { code: reply.status().as_u16(), warnings, body: reply.json().unwrap_or_default() }
    }

    pub fn call(&self, method: Method, path: &str, body: Option<&Value>) -> Reply {
        self.call_as("admin", method, path, "application/json", body)
    }

    #[track_caller]
    pub fn get(&self, path: &str) -> Value {
        self.call(Method::GET, path, None).ok()
    }

    pub fn delete(&self, path: &str) -> Reply {
        self.call(Method::DELETE, path, None)
    }

    /// A patch of the `merge` or `strategic-merge` kind.
    pub fn patch(&self, path: &str, kind: &str, patch: &Value) -> Reply {
        self.call_as("admin", Method::PATCH, path, &format!("application/{kind}-patch+json"), Some(patch))
    }

    /// A server-side apply. The namespace is empty for an object that has none.
    pub fn apply(&self, namespace: &str, object: &Value) -> Reply {
        let path = format!("{}?fieldManager=test&force=true", path_of(namespace, object));
        self.call_as("admin", Method::PATCH, &path, "application/apply-patch+yaml", Some(object))
    }

    pub fn create(&self, namespace: &str, object: &Value, query: &str) -> Reply {
        let path = collection(object["apiVersion"].as_str().unwrap(), object["kind"].as_str().unwrap(), namespace);
        self.call(Method::POST, &format!("{path}{query}"), Some(object))
    }

    pub fn dry_run(&self, namespace: &str, pod: &Value) -> Reply {
        self.create(namespace, pod, "?dryRun=All")
    }

    /// A new namespace with these labels.
    pub fn namespace(&self, labels: &[(&str, &str)]) -> String {
        static NEXT: AtomicUsize = AtomicUsize::new(0);
        let name = format!("ns-{}", NEXT.fetch_add(1, Ordering::Relaxed));
        self.named_namespace(&name, labels);
        name
    }

    pub fn named_namespace(&self, name: &str, labels: &[(&str, &str)]) {
        let labels: Value = labels.iter().copied().collect();
        self.apply("", &json!({"apiVersion": "v1", "kind": "Namespace", "metadata": {"name": name, "labels": labels}}))
            .ok();
    }

    pub fn label(&self, namespace: &str, (key, value): (&str, &str)) -> Reply {
        let value = Some(value).filter(|value| !value.is_empty());
        self.patch(&format!("/api/v1/namespaces/{namespace}"), "merge", &json!({"metadata": {"labels": {key: value}}}))
    }

    pub fn pods(&self, namespace: &str) -> Vec<Value> {
        items(&self.get(&format!("/api/v1/namespaces/{namespace}/pods"))["items"]).to_vec()
    }

    /// The pod of that name, once it exists.
    #[track_caller]
    pub fn pod(&self, namespace: &str, name: &str) -> Value {
        let get = || self.call(Method::GET, &format!("/api/v1/namespaces/{namespace}/pods/{name}"), None);
        super::until(&format!("the pod {name} exists"), || Some(get()).filter(Reply::is_ok)).body
    }

    /// Gives a pod the status that a kubelet would.
    pub fn set_status(&self, namespace: &str, name: &str, status: &Value) -> Reply {
        self.patch(&format!("/api/v1/namespaces/{namespace}/pods/{name}/status"), "merge", &json!({"status": status}))
    }

    /// podmend's Events with this reason, about an object given as `Kind/name`, or about any if that is empty.
    pub fn events(&self, namespace: &str, reason: &str, about: &str) -> Vec<Value> {
        let all = self.get(&format!("/apis/events.k8s.io/v1/namespaces/{namespace}/events"));
        let is_about = |e: &Value| {
            about.is_empty()
                || about
                    .split_once('/')
                    .is_some_and(|(kind, name)| e["regarding"]["kind"] == kind && e["regarding"]["name"] == name)
        };
        items(&all["items"])
            .iter()
            .filter(|e| e["reportingController"] == "podmend" && e["reason"] == reason && is_about(e))
            .cloned()
            .collect()
    }

    /// The note of such an Event that holds `text`, once there is one.
    #[track_caller]
    pub fn note(&self, namespace: &str, reason: &str, about: &str, text: &str) -> String {
        let notes = || {
            self.events(namespace, reason, about).into_iter().map(|event| event["note"].as_str().unwrap().to_owned())
        };
        super::until(&format!("{about} has a {reason} Event with {text:?}"), || {
            notes().find(|note| note.contains(text))
        })
    }

    pub fn kubectl(&self, args: &str, input: &str) -> Ran {
        let mut kubectl = Command::new(program("kubectl"));
        kubectl.env("KUBECONFIG", self.kubeconfig("admin")).arg("--cache-dir").arg(self.file("kubectl-cache"));
        process::run(kubectl.args(args.split_whitespace()), input)
    }

    /// Runs a podmend command as a user of the cluster.
    pub fn podmend(&self, user: &str, args: &str, input: &str) -> Ran {
        process::run(
            process::podmend()
                .env("KUBECONFIG", self.kubeconfig(user))
                .env("XDG_STATE_HOME", self.file("state"))
                .args(args.split_whitespace()),
            input,
        )
    }
}
