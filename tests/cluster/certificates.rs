//! The CA and the serving certificate.

use base64::Engine;
use base64::engine::general_purpose::STANDARD;
use serde_json::json;

use crate::pool;
use crate::support::install::{self, HOME, MUTATING, Replica, SECRET, install, is_mending, secret_part};
use crate::support::plane::Plane;
use crate::support::{items, tls, wait};

/// Whether a new connection succeeds for a client that trusts what the API server does.
fn is_trusted(plane: &Plane, replica: &Replica, host: &str) -> bool {
    let bundle = plane.get(MUTATING)["webhooks"][0]["clientConfig"]["caBundle"]
        .as_str()
        .map(|bundle| STANDARD.decode(bundle).unwrap());
    let client = tls::client(&String::from_utf8(bundle.unwrap_or_default()).unwrap())
        .resolve(host, ([127, 0, 0, 1], replica.port).into());
    client.build().is_ok_and(|client| client.get(format!("https://{host}:{}/", replica.port)).send().is_ok())
}

const SERVICE: &str = "podmend.podmend-system.svc";

fn renewals(replica: &Replica) -> usize {
    replica.daemon.log().matches("serving a new certificate").count()
}

#[test]
fn replicas_agree_on_one_ca_and_heal_its_secret_and_its_bundle() {
    let plane = pool::plane();
    install::write_baseline(&plane, "version: 1");
    install::grant_rights(&plane);
    plane.kubeconfig("podmend");
    let replicas: Vec<Replica> = std::thread::scope(|scope| {
        let starting = [(); 3].map(|()| scope.spawn(|| Replica::spawn(&plane, "podmend", "")));
        starting.map(|thread| thread.join().unwrap()).into()
    });
    assert!(!replicas[0].is_ready(), "no webhook can call it yet");
    install::route_to(&plane, &replicas[0]);
    wait("all are ready", || replicas.iter().all(Replica::is_ready));
    let all_trusted = || replicas.iter().all(|replica| is_trusted(&plane, replica, SERVICE));
    assert!(all_trusted() && replicas.iter().all(|replica| renewals(replica) == 1));
    assert_eq!(secret_part(&plane, "ca.crt").matches("BEGIN").count(), 1);

    let damage = || drop(plane.patch(SECRET, "merge", &json!({"data": {"ca.key": STANDARD.encode("junk")}})).ok());
    let deletion = || drop(plane.delete(SECRET).ok());
    for (harm, count) in [(&damage as &dyn Fn(), 2), (&deletion, 3)] {
        harm();
        wait("all serve a new certificate", || {
            assert!(all_trusted());
            replicas.iter().all(|replica| renewals(replica) == count)
        });
    }

    let wiped: Vec<_> = items(&plane.get(MUTATING)["webhooks"])
        .iter()
        .map(|entry| json!({"name": entry["name"], "clientConfig": {"caBundle": null}}))
        .collect();
    plane.patch(MUTATING, "strategic-merge", &json!({"webhooks": wiped})).ok();
    wait("the bundle is back", || all_trusted() && is_mending(&plane));
}

#[test]
fn no_admission_fails_while_the_ca_is_renewed() {
    let plane = pool::plane();
    let replica = install(&plane, "", "--ca-validity 36s --cert-validity 36s");
    let expiry = |which| replica.metric(&format!("certificate_expiry_timestamp_seconds{{certificate=\"{which}\"}}"));
    let first_ca = expiry("ca");
    wait("a certificate from the next CA is served", || {
        assert!(is_mending(&plane) && is_trusted(&plane, &replica, SERVICE));
        expiry("serving") > first_ca
    });
    assert!(is_mending(&plane) && is_trusted(&plane, &replica, SERVICE));
}

#[test]
fn certificate_files_are_served_and_reloaded() {
    let plane = pool::plane();
    let folder = tempfile::tempdir().unwrap();
    tls::Identity::new().write(folder.path());
    plane.named_namespace(HOME, &[]);
    install::write_baseline(&plane, "version: 1");
    let flags =
        format!("--url https://127.0.0.1:0 --tls-cert {0}/tls.crt --tls-key {0}/tls.key", folder.path().display());
    let replica = Replica::spawn(&plane, "admin", &flags);
    install::await_mending(&plane, &replica);

    let next = tls::Identity::new();
    std::fs::write(folder.path().join("tls.key"), &next.key).unwrap();
    wait("the mismatch is logged", || replica.daemon.log().contains("cannot be used together"));
    assert!(is_trusted(&plane, &replica, "localhost"));
    next.write(folder.path());
    wait("the new pair is served and trusted", || renewals(&replica) == 2 && is_trusted(&plane, &replica, "localhost"));
    assert_eq!(plane.call(reqwest::Method::GET, SECRET, None).code, 404);
}
