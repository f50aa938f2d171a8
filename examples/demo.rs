//! An operator's pod is refused, and then admitted, on a real control plane: `cargo run --example demo`.

#[path = "../tests/support/mod.rs"]
mod support;

use std::process::Command;

use support::install::{self, HOME, Replica};
use support::plane::{ENFORCE, Plane};
use support::{corpus, items, stateful_set, until};

const RULE: &str = "rules:
  - name: no-chown
    match: {labels: {component: mysqld}}
    removeInitContainers: [fixdatadir]
";

fn step(text: &str) {
    println!("\n== {text}");
}

fn kubectl(plane: &Plane, args: &str) -> String {
    println!("$ kubectl {args}");
    plane.kubectl(args, "").expect(0).out
}

/// Cargo builds an example without the package's binary.
fn build_podmend() {
    let mut cargo = Command::new(env!("CARGO"));
    // With the example named too, the dependencies' features are the same, and nothing is built twice.
    cargo
        .args(["build", "--quiet", "--bin", "podmend", "--example", "demo"])
        .args((!cfg!(debug_assertions)).then_some("--release"));
    assert!(cargo.current_dir(support::ROOT).status().unwrap().success());
}

fn main() {
    build_podmend();
    step("Starting etcd, an API server, a controller-manager and podmend");
    let plane = Plane::start(&[], true);
    plane.named_namespace(HOME, &[]);
    install::write_baseline(&plane, "version: 1");
    let replica = Replica::spawn(&plane, "admin", "--url https://127.0.0.1:0");
    install::await_mending(&plane, &replica);

    step("The namespace db enforces restricted, so the MySQL Operator's pod is refused");
    plane.named_namespace("db", &[ENFORCE]);
    plane.apply("db", &stateful_set("mycluster", 1, &corpus("mysql-server"))).ok();
    let refusal = until("the pod is refused", || {
        let events = plane.get("/api/v1/namespaces/db/events");
        items(&events["items"]).iter().find(|event| event["reason"] == "FailedCreate").cloned()
    });
    println!("{}", refusal["message"].as_str().unwrap());

    step("The namespace opts in, and podmend says what it cannot mend by default");
    print!("{}", kubectl(&plane, "label namespace db podmend.io/mode=mend"));
    let note = plane.note("db", "Unreconciled", "StatefulSet/mycluster", "fixdatadir");
    println!(
        "Event Unreconciled on StatefulSet/mycluster:\n  {}",
        note.replace(". initContainers", ".\n  initContainers")
    );

    step("A rule is added to the baseline, and the pod is admitted, with its template untouched");
    print!("{RULE}");
    install::reload(&plane, &replica, RULE);
    plane.pod("db", "mycluster-0");
    let described = kubectl(&plane, "describe pod mycluster-0 -n db");
    let annotations = described.lines().skip_while(|line| !line.starts_with("Annotations:"));
    annotations.take_while(|line| !line.starts_with("Status:")).for_each(|line| println!("{line}"));
}
