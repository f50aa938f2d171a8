//! The webhook's server, called directly.

use std::io::Write;
use std::net::TcpStream;

use serde_json::json;

use crate::support::install::{self, install};
use crate::support::{pod, wait};
use crate::{MENDABLE, assert_has, pool};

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
    wait("the refusal is logged", || replica.daemon.log().contains("the request is past the limit of 8 MiB"));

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
        "resizeInPlace needs the right to patch pods/resize",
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
