//! Pods that real operators have made, from a folder outside the repository.

use std::path::PathBuf;

use crate::pool;
use crate::support::install::{self, install};
use crate::support::plane::{ENFORCE, MEND};
use crate::support::yaml;

#[test]
#[ignore = "needs PODMEND_OPERATOR_PODS, a folder of manifests"]
fn each_pod_is_admitted_under_restricted_exactly_when_check_does_not_call_it_blocked() {
    let folder = PathBuf::from(std::env::var_os("PODMEND_OPERATOR_PODS").expect("PODMEND_OPERATOR_PODS is set"));
    let plane = pool::plane();
    let replica = install(&plane, "", "");
    let (ns, config) = (plane.namespace(&[MEND, ENFORCE]), install::baseline_file(&plane));
    let suggested = plane.podmend("admin", &format!("check --offline --suggest -f {}", folder.display()), "").out;
    for baseline in [None, Some(suggested)] {
        baseline.iter().for_each(|baseline| install::reload(&plane, &replica, baseline));
        let (mut admitted, mut refused) = (0, 0);
        for file in std::fs::read_dir(&folder).unwrap().map(|entry| entry.unwrap().path()) {
            let mut pod = yaml(&std::fs::read_to_string(&file).unwrap());
            if pod["kind"] != "Pod" {
                continue;
            }
            pod["metadata"]["namespace"] = ns.as_str().into();
            // The owners' UIDs were removed from these manifests, and the API server requires them.
            let owners = pod["metadata"]["ownerReferences"].as_array_mut().into_iter().flatten();
            owners.for_each(|owner| owner["uid"] = "1".into());
            let check = format!("check --offline -o json --config {} -f -", config.display());
            let verdict = plane.podmend("admin", &check, &pod.to_string()).json()["workloads"][0]["verdict"].take();
            let reply = plane.dry_run(&ns, &pod);
            assert_eq!(reply.is_ok(), verdict != "blocked", "{}: {verdict}, {}", file.display(), reply.message());
            assert!(reply.is_ok() || reply.message().contains("violates PodSecurity"), "{}", reply.message());
            *(if reply.is_ok() { &mut admitted } else { &mut refused }) += 1;
        }
        println!("{admitted} admitted and {refused} refused, each as check said");
        assert!(admitted > 0);
    }
}
