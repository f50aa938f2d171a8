//! The webhook's server, called directly.

use std::io::{Read, Write};
use std::net::TcpStream;
use std::sync::Arc;
use std::time::Duration;

use rustls::pki_types::pem::PemObject;
use rustls::pki_types::{CertificateDer, ServerName};
use rustls::{ClientConfig, ClientConnection, RootCertStore, StreamOwned};
use serde_json::json;

use crate::support::install::{self, HOME, Replica, install};
use crate::support::plane::Plane;
use crate::support::{pod, wait};
use crate::{MENDABLE, assert_has, pool};

/// A request whose body the test sends in parts. reqwest's blocking client gives no answer until it has sent a whole body.
struct Upload(StreamOwned<ClientConnection, TcpStream>);

impl Upload {
    /// Sends the head of a request to `/mutate`, which declares a body of this length.
    fn begin(plane: &Plane, replica: &Replica, length: usize) -> Self {
        let (ca, mut roots) = (install::secret_part(plane, "ca.crt"), RootCertStore::empty());
        for certificate in CertificateDer::pem_slice_iter(ca.as_bytes()) {
            roots.add(certificate.unwrap()).unwrap();
        }
        let config = ClientConfig::builder_with_provider(Arc::new(rustls::crypto::aws_lc_rs::default_provider()))
            .with_safe_default_protocol_versions()
            .unwrap()
            .with_root_certificates(roots)
            .with_no_client_auth();
        let host = format!("podmend.{HOME}.svc");
        let tls = ClientConnection::new(Arc::new(config), ServerName::try_from(host.clone()).unwrap()).unwrap();
        let socket = TcpStream::connect(("127.0.0.1", replica.port)).unwrap();
        socket.set_read_timeout(Some(Duration::from_secs(60))).unwrap();
        socket.set_write_timeout(Some(Duration::from_secs(60))).unwrap();
        let mut stream = StreamOwned::new(tls, socket);
        let head =
            format!("POST /mutate HTTP/1.1\r\nHost: {host}\r\nConnection: close\r\nContent-Length: {length}\r\n\r\n");
        stream.write_all(head.as_bytes()).unwrap();
        Self(stream)
    }

    /// A failed write is not an error: the server closes the connection when it refuses, and `answer` shows why.
    fn send(&mut self, part: &[u8]) {
        let _ = self.0.write_all(part).and_then(|()| self.0.flush());
    }

    /// All that the server sends until it closes the connection.
    fn answer(self) -> String {
        // A read of the stream itself would first retry any failed write, and fail with it.
        let (mut tls, mut socket, mut answer) = (self.0.conn, self.0.sock, Vec::new());
        loop {
            // This ends with `WouldBlock` once it has taken what has arrived.
            let _ = tls.reader().read_to_end(&mut answer);
            if !tls.read_tls(&mut socket).is_ok_and(|count| count > 0) {
                return String::from_utf8(answer).unwrap();
            }
            tls.process_new_packets().unwrap();
        }
    }
}

/// A review of a mendable pod, padded with spaces to this length.
fn padded_review(length: usize) -> Vec<u8> {
    let review = json!({"request": {"uid": "1", "operation": "CREATE", "object": pod("db", MENDABLE)}});
    let mut body = review.to_string().into_bytes();
    body.resize(length, b' ');
    body
}

#[test]
fn a_body_that_does_not_arrive_gets_a_408_and_holds_nothing_up() {
    let plane = pool::plane();
    let replica = install(&plane, "", "");
    let mut stalled = Upload::begin(&plane, &replica, 1000);
    stalled.send(b"{");
    assert!(install::is_mending(&plane));
    let answer = stalled.answer();
    assert_has(&answer, "HTTP/1.1 408");
    assert_has(&answer, "the request's body took more than 10 seconds");
    assert_eq!(replica.sample(r#"admissions_total{webhook="pods.podmend.io",outcome="error"}"#), Some(1.0));
}

#[test]
fn a_large_body_gets_a_429_only_while_others_hold_the_memory_for_it() {
    const REASON: &str = "too many large requests are under way";
    let plane = pool::plane();
    let replica = install(&plane, "", "");
    // Large bodies may hold 16 MiB together, so two of these fit and three do not.
    let body = padded_review(6 << 20);
    let (most, last_byte) = body.split_at(body.len() - 1);
    let mut uploads = [(); 3].map(|()| Upload::begin(&plane, &replica, body.len()));
    for upload in &mut uploads {
        upload.send(most);
    }
    wait("one is refused", || replica.daemon.log().contains(REASON));
    for upload in &mut uploads {
        upload.send(last_byte);
    }

    // Which of them is refused depends on the order in which the server reads them.
    let (refused, admitted): (Vec<String>, Vec<String>) =
        uploads.map(Upload::answer).into_iter().partition(|answer| answer.starts_with("HTTP/1.1 429"));
    assert!(!refused.is_empty() && refused.iter().all(|answer| answer.contains(REASON)), "{refused:?} {admitted:?}");
    assert!(!admitted.is_empty() && admitted.iter().all(|answer| answer.contains("JSONPatch")), "{admitted:?}");

    let mut retry = Upload::begin(&plane, &replica, body.len());
    retry.send(&body);
    assert_has(&retry.answer(), "JSONPatch");
}

#[test]
fn bad_requests_get_a_4xx_and_silent_clients_hold_nothing_up() {
    let plane = pool::plane();
    let mut replica = install(&plane, "", "");
    let (client, url) = replica.caller(&plane);
    let post = |path: &str, body: Vec<u8>| {
        client
            .post(format!("{url}{path}"))
            .body(body)
            .send()
            .map(|reply| (reply.status().as_u16(), reply.text().unwrap()))
    };
    let review = |object: serde_json::Value| {
        json!({"request": {"uid": "1", "operation": "CREATE", "object": object}}).to_string().into_bytes()
    };

    let nested = format!(
        r#"{{"request": {{"uid": "1", "operation": "CREATE", "object": {{"spec": {{"resources": {}}}}}}}}}"#,
        "[".repeat(100_000)
    );
    for body in [
        b"".to_vec(),
        b"{}".to_vec(),
        b"\xff".to_vec(),
        nested.into_bytes(),
        review(json!({"spec": {"containers": 5}})),
    ] {
        let (status, text) = post("/mutate", body).unwrap();
        assert_eq!(status, 400);
        assert_has(&text, "not a valid AdmissionReview");
    }
    assert_eq!(post("/other", review(json!({}))).unwrap().0, 404);
    assert_eq!(client.get(format!("{url}/mutate")).send().unwrap().status(), 405);
    let mut large = pod("large", MENDABLE);
    large["spec"]["containers"][0]["args"] = json!(["x".repeat(7 << 20)]);
    assert_has(&post("/mutate", review(large)).unwrap().1, "JSONPatch");
    // The server answers and closes while the body is still being sent, so the client may see either.
    let oversized = post("/mutate", vec![b' '; 9 << 20]);
    assert!(oversized.as_ref().map_or(true, |(status, _)| *status == 413), "{oversized:?}");
    wait("the refusal is logged", || replica.daemon.log().contains("the request exceeds the limit of 8 MiB"));

    // More half-open handshakes than actix allows by default. They are still open after a pod is mended.
    let connect = || TcpStream::connect(("127.0.0.1", replica.port)).unwrap();
    let silent: Vec<TcpStream> =
        (0..600).map(|_| connect()).inspect(|mut stream| stream.write_all(&[0x16, 3, 1]).unwrap()).collect();
    let (fresh, url) = replica.caller(&plane);
    assert_has(
        &fresh.post(format!("{url}/mutate")).body(review(pod("db", MENDABLE))).send().unwrap().text().unwrap(),
        "JSONPatch",
    );
    silent[599].set_nonblocking(true).unwrap();
    assert_eq!(silent[599].peek(&mut [0]).unwrap_err().kind(), std::io::ErrorKind::WouldBlock);

    assert_eq!(replica.metric(r#"admissions_total{webhook="pods.podmend.io",outcome="error"}"#), 6.0);
    assert!(install::is_mending(&plane));
    replica.daemon.assert_running();
}

#[test]
fn after_sigterm_it_is_unready_and_still_admits_until_a_second_signal() {
    let plane = pool::plane();
    let mut replica = install(&plane, "", "--shutdown-delay 10m");
    wait("it leads", || replica.metric("leader") == 1.0);
    replica.daemon.terminate();
    wait("it is unready", || !replica.is_ready());
    wait("it has given up the Lease", || plane.get(install::LEASE)["spec"]["holderIdentity"].is_null());
    assert!(install::is_mending(&plane));
    replica.daemon.terminate();
    assert!(crate::support::until("it exits", || replica.daemon.exited()).success());
}

#[test]
fn its_rights_reach_no_other_secret_and_no_pod_and_what_is_missing_is_named() {
    let plane = pool::plane();
    let replica = install(&plane, "", "");
    for (method, path) in [
        ("GET", "/api/v1/namespaces/podmend-system/secrets/other"),
        ("GET", "/api/v1/secrets"),
        ("POST", "/api/v1/namespaces/podmend-system/secrets"),
        ("POST", "/api/v1/namespaces/default/pods"),
        ("DELETE", "/api/v1/namespaces/default/pods/db"),
        ("PATCH", "/api/v1/namespaces/default/pods/db"),
        ("PATCH", "/api/v1/namespaces/default/pods/db/status"),
        ("PATCH", "/apis/admissionregistration.k8s.io/v1/mutatingwebhookconfigurations/other"),
    ] {
        assert_eq!(
            plane.call_as("podmend", method.parse().unwrap(), path, "application/json", None).code,
            403,
            "{method} {path}"
        );
    }

    install::reload(
        &plane,
        &replica,
        "{resizeInPlace: true, presets: [mysql-operator-sources], rules: [{name: t, templates: true}]}",
    );
    for missing in [
        "resizeInPlace needs the RBAC permission to patch pods/resize",
        "watch innodbclusters.mysql.oracle.com",
        "the webhook templates.podmend.io",
    ] {
        plane.note(install::HOME, "Unreconciled", "ConfigMap/podmend-last-good", missing);
        assert_has(&replica.daemon.log(), missing);
    }
    wait("the gauge counts them", || replica.sample("missing_prerequisites") >= Some(3.0));
    install::grant_rights(&plane);
    install::route_to(&plane, &replica);
    wait("nothing is missing", || replica.sample("missing_prerequisites") == Some(0.0));
}
