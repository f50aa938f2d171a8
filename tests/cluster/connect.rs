//! The ways that kubectl reaches a cluster and proves who it is.

use std::process::Command;
use std::sync::atomic::{AtomicUsize, Ordering};
use std::sync::{Arc, LazyLock};

use base64::Engine;
use base64::engine::general_purpose::{STANDARD, URL_SAFE_NO_PAD};
use serde_json::{Value, json};

use crate::assert_has;
use crate::support::forward::{Proxy, Response, serve};
use crate::support::plane::Plane;
use crate::support::process::{self, Ran, program, run};
use crate::support::{items, pod, until, yaml};

fn openssl(folder: &std::path::Path, args: &str) {
    run(Command::new("openssl").current_dir(folder).args(args.split(' ')), "").expect(0);
}

fn id_token(expires: i64) -> String {
    format!("e30.{}.c2lnbmF0dXJl", URL_SAFE_NO_PAD.encode(json!({"exp": expires}).to_string()))
}

const FAR_FUTURE: i64 = 4_000_000_000;

/// The API server takes client certificates and one ID token, and forgets old revisions within seconds.
static PLANE: LazyLock<Plane> = LazyLock::new(|| {
    let prepare = |folder: &std::path::Path| {
        let key = "-newkey rsa:2048 -nodes -keyout";
        openssl(folder, &format!("req -x509 {key} client-ca.key -subj /CN=ca -out client-ca.crt"));
        openssl(folder, &format!("req {key} client.key -subj /O=system:masters/CN=me -out client.csr"));
        std::fs::write(folder.join("extension"), "extendedKeyUsage=clientAuth").unwrap();
        let sign = "x509 -req -in client.csr -CA client-ca.crt -CAkey client-ca.key -set_serial 1";
        openssl(folder, &format!("{sign} -extfile extension -out client.crt"));
        let tokens = std::fs::read_to_string(folder.join("tokens")).unwrap();
        std::fs::write(folder.join("tokens"), format!("{tokens}{},oidc,4,system:masters\n", id_token(FAR_FUTURE)))
            .unwrap();
    };
    let flags = ["--client-ca-file=client-ca.crt", "--etcd-compaction-interval=1s", "--watch-cache=false"];
    Plane::start_with(&flags, false, prepare)
});

fn port() -> u16 {
    PLANE.url.rsplit(':').next().unwrap().parse().unwrap()
}

/// The administrator's kubeconfig, with these changes to its cluster and this user.
fn kubeconfig(cluster: Value, user: Value) -> tempfile::TempPath {
    let mut config = yaml(&std::fs::read_to_string(PLANE.kubeconfig("admin")).unwrap());
    json_patch::merge(&mut config["clusters"][0]["cluster"], &cluster);
    config["users"][0]["user"] = user;
    let file = tempfile::NamedTempFile::new_in(PLANE.folder.path()).unwrap().into_temp_path();
    std::fs::write(&file, format!("# my comment\n{config}")).unwrap();
    file
}

fn admin() -> Value {
    json!({"token": "admin"})
}

fn in_environment(mut command: Command, files: &std::ffi::OsStr, variables: &[(&str, &str)], args: &str) -> Ran {
    for name in ["HTTPS_PROXY", "HTTP_PROXY", "NO_PROXY"] {
        command.env_remove(name).env_remove(name.to_lowercase());
    }
    run(command.env("KUBECONFIG", files).envs(variables.iter().copied()).args(args.split_whitespace()), "")
}

fn check(files: impl AsRef<std::ffi::OsStr>, variables: &[(&str, &str)], flags: &str) -> Ran {
    in_environment(process::podmend(), files.as_ref(), variables, &format!("check -n default --offline {flags}"))
}

#[test]
fn a_proxy_is_used_exactly_when_kubectl_uses_it() {
    let proxy = Proxy::to(port());
    let (http, socks) = (format!("http://{}", proxy.address), format!("socks5://{}", proxy.address));
    // 0.0.0.0 leads to this machine, and does not count as loopback.
    let remote = json!({"server": format!("https://0.0.0.0:{}", port()), "tls-server-name": "localhost"});
    for (cluster, variables, expected) in [
        (remote.clone(), vec![("HTTPS_PROXY", http.as_str())], true),
        (remote.clone(), vec![("https_proxy", &proxy.address), ("NO_PROXY", "example.com,")], true),
        (remote, vec![("HTTPS_PROXY", &http), ("no_proxy", "example.com, 0.0.0.0/8")], false),
        (json!({}), vec![("HTTPS_PROXY", &http)], false),
        (json!({"proxy-url": http}), vec![("NO_PROXY", "*")], true),
        (json!({"proxy-url": socks}), vec![], true),
    ] {
        let file = kubeconfig(cluster.clone(), admin());
        check(&file, &variables, "").expect(0);
        let by_podmend = proxy.was_used();
        in_environment(Command::new(program("kubectl")), file.as_os_str(), &variables, "get --raw /version").expect(0);
        assert_eq!((by_podmend, proxy.was_used()), (expected, expected), "{cluster} with {variables:?}");
    }
}

#[test]
fn a_missing_file_in_the_list_and_a_newline_in_a_token_file_are_no_obstacle() {
    std::fs::write(PLANE.file("token"), "admin\n").unwrap();
    std::fs::write(PLANE.file("blank.kubeconfig"), "current-context: ''").unwrap();
    let file = kubeconfig(json!({}), json!({"tokenFile": "token"}));
    check(format!("/nonexistent:{}:{}", PLANE.file("blank.kubeconfig").display(), file.display()), &[], "").expect(0);
    assert_has(
        &check(&file, &[], "--kubeconfig /nonexistent").expect(2).err,
        "cannot read the kubeconfig /nonexistent",
    );
}

#[test]
fn a_bad_context_is_named_with_those_that_exist() {
    let error = check(PLANE.kubeconfig("admin"), &[], "--context prod").expect(2).err;
    assert_eq!(error, "error: the kubeconfig has no context \"prod\"; it has test\n");
}

#[test]
fn kubectls_flags_choose_the_server_the_user_and_the_time_limit() {
    let elsewhere = kubeconfig(json!({"server": "https://127.0.0.1:1"}), json!({"token": "wrong"}));
    let flags = format!("--server {} --token admin", PLANE.url);
    check(&elsewhere, &[], &flags).expect(0);
    assert_has(&check(&elsewhere, &[], &format!("{flags} --as nobody")).expect(2).out, "Could not read pods");
    check(&elsewhere, &[], &format!("{flags} --as nobody --as-group system:masters --request-timeout 0")).expect(0);

    let silent = std::net::TcpListener::bind("127.0.0.1:0").unwrap();
    let flags = format!("--server {} --request-timeout 1", silent.local_addr().unwrap());
    assert_has(&check("/nonexistent", &[], &flags).expect(2).err, "did not answer within 1s");
}

/// How often `check` runs a plugin that gives these statuses in turn, and then the last one again.
fn plugin_runs(statuses: &[Value]) -> usize {
    let folder = tempfile::tempdir().unwrap();
    let api_version = "client.authentication.k8s.io/v1";
    let lines = statuses
        .iter()
        .map(|s| format!("{}\n", json!({"apiVersion": api_version, "kind": "ExecCredential", "status": s})));
    std::fs::write(folder.path().join("answers"), lines.collect::<String>()).unwrap();
    let script = r#"cd "$FOLDER" && echo >>runs && head -n "$(wc -l <runs)" answers | tail -n 1"#;
    let variables = [json!({"name": "FOLDER", "value": folder.path()})];
    let user = json!({"exec": {"apiVersion": api_version, "command": "sh", "args": ["-c", script], "env": variables}});
    check(kubeconfig(json!({}), user), &[], "").expect(0);
    std::fs::read_to_string(folder.path().join("runs")).unwrap().len()
}

#[test]
fn an_exec_plugin_runs_once_and_again_when_its_credential_expires() {
    let read = |name| std::fs::read_to_string(PLANE.file(name)).unwrap();
    let token = |expires: &str| json!({"token": "admin", "expirationTimestamp": expires});
    let certificate = json!({"clientCertificateData": read("client.crt"), "clientKeyData": read("client.key")});
    // The API server does not trust this one, so `check` passes only if the renewed certificate is presented.
    let expired = json!({"clientCertificateData": read("tls.crt"), "clientKeyData": read("tls.key"), "expirationTimestamp": "2020-01-01T00:00:00Z"});
    assert_eq!(plugin_runs(&[token("2099-01-01T00:00:00Z")]), 1);
    assert_eq!(plugin_runs(&[token("2020-01-01T00:00:00Z"), token("2099-01-01T00:00:00Z")]), 2);
    assert_eq!(plugin_runs(std::slice::from_ref(&certificate)), 1);
    assert_eq!(plugin_runs(&[expired, certificate]), 2);

    let missing = json!({"exec": {"command": "no-such-plugin", "installHint": "Get it from your administrator."}});
    assert_has(&check(kubeconfig(json!({}), missing), &[], "").expect(2).err, "Get it from your administrator.");
}

#[test]
fn an_expired_oidc_token_is_refreshed_once_and_the_new_tokens_are_saved() {
    let refreshes = Arc::new(AtomicUsize::new(0));
    let counter = refreshes.clone();
    let issuer = serve(move |request| {
        if request.target == "/.well-known/openid-configuration" {
            let endpoint = format!("http://{}/token", request.header("host"));
            return Response::new(200, "", json!({"token_endpoint": endpoint}).to_string());
        }
        // This issuer takes the client's name only in the form.
        if request.body != "grant_type=refresh_token&refresh_token=the-first-refresh-token&client_id=cli" {
            return Response::new(401, "", "");
        }
        counter.fetch_add(1, Ordering::Relaxed);
        let tokens = json!({"id_token": id_token(FAR_FUTURE), "refresh_token": "the-second-refresh-token"});
        Response::new(200, "", tokens.to_string())
    });
    let user = |refresh_token: &str| {
        let settings = json!({"idp-issuer-url": format!("http://{issuer}"), "client-id": "cli", "id-token": id_token(1), "refresh-token": refresh_token});
        json!({"auth-provider": {"name": "oidc", "config": settings}})
    };
    let file = kubeconfig(json!({}), user("the-first-refresh-token"));
    for _ in 0..2 {
        check(&file, &[], "").expect(0);
    }
    assert_eq!(refreshes.load(Ordering::Relaxed), 1);
    let saved = std::fs::read_to_string(&file).unwrap();
    assert!(saved.starts_with("# my comment") && saved.contains("the-second-refresh-token"), "{saved}");
    assert_has(&check(kubeconfig(json!({}), user("revoked")), &[], "").expect(2).err, "401 Unauthorized; log in again");
}

#[test]
fn a_version_1_client_certificate_is_explained() {
    // Newer releases of openssl write only version 3, so the version's field is taken out of a certificate.
    let pem = std::fs::read_to_string(PLANE.file("client.crt")).unwrap();
    let mut der = STANDARD.decode(pem.lines().filter(|line| !line.starts_with('-')).collect::<String>()).unwrap();
    assert_eq!(der.drain(8..13).as_slice(), [0xa0, 3, 2, 1, 2]);
    for at in [2, 6] {
        let length = u16::from_be_bytes([der[at], der[at + 1]]) - 5;
        der[at..at + 2].copy_from_slice(&length.to_be_bytes());
    }
    let pem = format!("-----BEGIN CERTIFICATE-----\n{}\n-----END CERTIFICATE-----\n", STANDARD.encode(der));
    let user = json!({"client-certificate-data": STANDARD.encode(pem), "client-key": "client.key"});
    assert_has(&check(kubeconfig(json!({}), user), &[], "").expect(2).err, "X.509 version 1");
}

#[test]
fn a_ca_that_serves_as_the_servers_certificate_is_explained() {
    let mut params = rcgen::CertificateParams::new(["127.0.0.1".to_owned()]).unwrap();
    params.is_ca = rcgen::IsCa::Ca(rcgen::BasicConstraints::Unconstrained);
    let (key, listener) = (rcgen::KeyPair::generate().unwrap(), std::net::TcpListener::bind("127.0.0.1:0").unwrap());
    let ca = params.self_signed(&key).unwrap().pem();
    let server = format!("https://{}", listener.local_addr().unwrap());
    let cluster = json!({"server": server, "certificate-authority-data": STANDARD.encode(&ca)});
    std::thread::spawn(move || {
        podmend::internals::serve_canned_patch(listener, ca.as_bytes(), key.serialize_pem().as_bytes(), "")
    });
    assert_has(&check(kubeconfig(cluster, admin()), &[], "").expect(2).err, "presents a CA's certificate as its own");
}

#[test]
fn a_list_that_expires_between_pages_starts_again_and_counts_no_pod_twice() {
    let ns = PLANE.namespace(&[]);
    for index in 0..510 {
        PLANE.create(&ns, &pod(&format!("p{index}"), crate::MENDABLE), "").ok();
    }
    let expiries = Arc::new(AtomicUsize::new(0));
    let counter = expiries.clone();
    // The second page is held back until the API server has compacted the first one's revision.
    let slow = serve(move |request| {
        let pass_on = || request.pass_on(&PLANE.http, &PLANE.url);
        if !request.target.contains("continue=") || counter.load(Ordering::Relaxed) > 0 {
            return pass_on();
        }
        let expired = until("the list has expired", || {
            PLANE.namespace(&[]);
            Some(pass_on()).filter(|response| response.code == 410)
        });
        counter.fetch_add(1, Ordering::Relaxed);
        expired
    });
    let config = kubeconfig(json!({"server": format!("http://{slow}")}), json!({"token": "admin"}));
    let args = format!("check -n {ns} --offline -o json --fail-on at-risk --request-timeout 3m");
    let report = in_environment(process::podmend(), config.as_os_str(), &[], &args).expect(0).json();
    let rows = items(&report["workloads"]);
    assert_eq!((expiries.load(Ordering::Relaxed), rows.len()), (1, 510));
    assert!(rows.iter().all(|row| row["pods"] == 1));
}

#[test]
fn an_empty_flag_is_an_absent_one_and_a_token_stands_in_for_a_missing_token_file() {
    check(PLANE.kubeconfig("admin"), &[], "--token= --context= --kubeconfig= --server= --as=").expect(0);
    check(kubeconfig(json!({}), json!({"token": "admin", "tokenFile": "/nonexistent"})), &[], "").expect(0);
}

#[test]
fn no_credential_goes_to_a_server_that_is_named_without_tls() {
    let (heard, requests) = std::sync::mpsc::channel();
    let server = serve(move |request| {
        heard.send(request.header("authorization").to_owned()).unwrap();
        Response::new(404, "", "")
    });
    check(PLANE.kubeconfig("admin"), &[], &format!("--server http://{server}")).expect(2);
    assert_eq!(requests.try_iter().collect::<Vec<_>>(), [""]);
}
