//! Runs the commands' own readers on any bytes.

use crate::baseline::Baseline;
use crate::check::files::FileReader;
use crate::check::{Criteria, Evidence, Report};
use crate::cluster::state::ClusterState;
use crate::fix::{self, Fixer};
use crate::input::baseline::{Syntax, parse};
use crate::input::manifests::Manifests;
use crate::preview::Preview;
use crate::report::{sarif, suggestion};
use crate::sizing::prometheus::Query;
use crate::sizing::{self, Measurements, Replicas, Resource};
use crate::standards::Version;
use crate::suggest::suggest;

/// Panics unless the bytes are refused, or are manifests that can be mended, checked and given a valid suggestion.
pub fn assert_manifests_are_sound(bytes: &[u8]) {
    let criteria = Criteria::new(Baseline::built_in());
    let manifests = Manifests::from_bytes(bytes);
    let namespace = "default";
    let preview = Preview {
        baseline: &criteria.baseline,
        state: ClusterState::default(),
        namespace,
        overrides: criteria.overrides,
    };
    let mut reader = FileReader::new(&criteria, namespace, Version::LATEST, true);
    let read = manifests.for_each(|mut manifest| {
        reader.add(&manifest);
        preview.mend(&mut manifest).map(drop)
    });
    if read.is_err() {
        return;
    }
    let reading = reader.finish();
    let report = Report::new(criteria, reading, Evidence::default(), jiff::civil::Date::MIN, None);
    let lines = sarif::lines_of_findings(&report, &manifests).expect("what was read once is read again");
    assert_eq!(lines.len(), report.workloads.iter().map(|workload| workload.findings.len()).sum::<usize>());
    let suggested = suggest(&report).expect("a baseline is suggested");
    // A name can be too long or too odd for a glob, and `check` then says so.
    drop(suggestion::write(suggested, |text| parse(text.as_bytes(), Syntax::Yaml)));
}

/// The new text of a file, if it can be read and `fix` changes it.
fn fixed(bytes: &[u8]) -> Option<String> {
    let rule = "rules: [{name: r, removeInitContainers: [chown], defaults: {pod: {securityContext: {runAsUser: 5}},
        container: {writablePaths: [{path: /www, copy: true}]}}}]";
    let criteria = Criteria::new(parse(rule.as_bytes(), Syntax::Yaml).expect("the baseline is valid"));
    let manifests = Manifests::from_bytes(bytes);
    let mut reader = FileReader::new(&criteria, "default", Version::LATEST, false);
    let add = |manifest| {
        reader.add(&manifest);
        Ok(())
    };
    manifests.for_each(add).ok()?;
    let reading = reader.finish();
    let report = Report::new(criteria, reading, Evidence::default(), jiff::civil::Date::MIN, None);
    let (mut changed, _) = fix::files::edit(&Fixer::new(&report, "default"), &manifests).ok()?;
    Some(changed.pop()?.new)
}

/// Panics unless `fix` leaves the bytes, or gives a text that has as many objects and that a second run leaves.
pub fn assert_fix_is_sound(bytes: &[u8]) {
    let Some(text) = fixed(bytes) else { return };
    let count = |bytes: &[u8]| {
        let mut count = 0;
        let add = |_| {
            count += 1;
            Ok(())
        };
        Manifests::from_bytes(bytes).for_each(add).expect("the text can be read");
        count
    };
    assert_eq!(count(text.as_bytes()), count(bytes));
    assert_eq!(fixed(text.as_bytes()), None, "a second run changes {text}");
}

/// Panics unless the bytes, as an answer of Prometheus or of the metrics API, give only amounts that can be used.
pub fn assert_usage_is_sound(bytes: &[u8]) {
    let mut measurements = Measurements::new();
    for query in Query::ALL {
        drop(query.take_answer(bytes, &mut measurements));
    }
    measurements.extend(serde_json::from_slice(bytes).iter().flat_map(sizing::of_pod_metrics));
    let replicas = Replicas(measurements.values().collect());
    assert!(
        Resource::ALL
            .iter()
            .filter_map(|resource| replicas.used(*resource))
            .all(|used| used.is_finite() && used >= 0.0)
    );
    assert!(!replicas.describe("a test").contains(char::is_control));
}
