//! Admission agrees with `check` and `preview` about each operator's pod in tests/corpus.

use serde_json::Value;

use crate::pool;
use crate::support::install::{self, install};
use crate::support::plane::{ENFORCE, MEND, Plane};
use crate::support::{corpus, files_in};

const PRESETS: &str = "presets: [mysql-operator, foundationdb, clickhouse, prometheus-operator]";

/// The JSON that a command gives for one file of the corpus, under the installed baseline. The file comes last.
fn output_for(plane: &Plane, command: &str, flags: &str, file: &str) -> Value {
    let config = install::baseline_file(plane);
    let args = format!("{command} -o json --config {} {flags} tests/corpus/{file}", config.display());
    plane.podmend("admin", &args, "").json()
}

/// Checks that each pod is admitted unless `check` calls it blocked, and returns the files of those that it does.
fn blocked_files(plane: &Plane, enforcing: &str) -> Vec<String> {
    let mut blocked = Vec::new();
    for file in files_in("tests/corpus") {
        let is_blocked = output_for(plane, "check", "--offline -f", &file)["workloads"][0]["verdict"] == "blocked";
        let admitted = plane.dry_run(enforcing, &corpus(&file));
        assert_eq!(admitted.is_ok(), !is_blocked, "{file}: {}", admitted.message());
        if is_blocked {
            blocked.push(file);
        }
    }
    blocked
}

#[track_caller]
fn assert_admitted_as_previewed(plane: &Plane, namespace: &str, flag: &str) {
    let mut compared = 0;
    for file in files_in("tests/corpus") {
        let reply = plane.dry_run(namespace, &corpus(&file));
        if !reply.is_ok() {
            continue;
        }
        let previewed = plane.dry_run("default", &output_for(plane, "preview", flag, &file)["items"][0]).ok();
        assert_eq!(reply.body["spec"], previewed["spec"], "{file} {flag}");
        assert_eq!(reply.body["metadata"]["annotations"], previewed["metadata"]["annotations"], "{file} {flag}");
        compared += 1;
    }
    assert!(compared > 0, "no pod was admitted");
}

#[test]
fn each_pod_is_admitted_unless_check_calls_it_blocked() {
    let plane = pool::plane();
    let replica = install(&plane, "", "");
    let enforcing = plane.namespace(&[MEND, ENFORCE]);
    assert!(!blocked_files(&plane, &enforcing).is_empty());

    install::reload(&plane, &replica, PRESETS);
    let blocked = blocked_files(&plane, &enforcing);
    for name in ["istio-sidecar", "rook-osd", "zalando-postgres"] {
        assert!(blocked.contains(&format!("{name}.yaml")), "{blocked:?}");
    }
    assert!(!blocked.iter().any(|name| name.starts_with("mysql")), "{blocked:?}");
}

#[test]
fn each_admitted_pod_gets_what_preview_shows() {
    let plane = pool::plane();
    let replica = install(&plane, "", "");
    let (enforcing, lenient) = (plane.namespace(&[MEND, ENFORCE]), plane.namespace(&[MEND]));
    let compare = || {
        assert_admitted_as_previewed(&plane, &enforcing, "");
        assert_admitted_as_previewed(&plane, &lenient, "--not-enforced");
    };
    compare();
    install::reload(&plane, &replica, PRESETS);
    compare();
}
