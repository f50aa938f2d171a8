//! Upstream's verdicts, from `test/testdata` of kubernetes/pod-security-admission.

use std::path::Path;

use crate::support::items;
use crate::support::process::{podmend, run};

fn folders(path: &Path) -> Vec<String> {
    let entries = std::fs::read_dir(path).unwrap().map(Result::unwrap).filter(|entry| entry.path().is_dir());
    entries.map(|entry| entry.file_name().into_string().unwrap()).collect()
}

#[test]
#[ignore = "needs upstream's fixtures in the folder that PODMEND_PSA_FIXTURES names"]
fn every_fixture_gets_upstreams_verdict() {
    let root = std::env::var("PODMEND_PSA_FIXTURES").expect("PODMEND_PSA_FIXTURES is set");
    let (mut judged, mut wrong) = (0, Vec::new());
    for level in ["baseline", "restricted"] {
        let versions = folders(&Path::new(&root).join(level));
        assert!(versions.len() >= 38, "{level} has only {versions:?}");
        for version in versions {
            let folder = Path::new(&root).join(level).join(&version);
            let ran = run(
                podmend()
                    .args(["check", "--offline", "-o=json", "--level", level, "--psa-version", &version, "-f"])
                    .arg(&folder),
                "",
            );
            let report = ran.expect(1).json();
            let files: usize =
                ["pass", "fail"].iter().map(|side| std::fs::read_dir(folder.join(side)).unwrap().count()).sum();
            assert_eq!(items(&report["workloads"]).len(), files);
            for row in items(&report["workloads"]) {
                let file = row["file"].as_str().unwrap();
                judged += 1;
                if (row["verdict"] == "passes") != Path::new(file).parent().unwrap().ends_with("pass") {
                    wrong.push(file.to_owned());
                }
            }
        }
    }
    println!("{judged} fixtures, {} with another verdict", wrong.len());
    assert_eq!(wrong, [""; 0]);
}
