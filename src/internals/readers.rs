//! Runs the commands' own readers on any bytes.

use std::collections::HashMap;

use crate::assess::state::{ClusterState, Overrides};
use crate::audit::files::FileAudit;
use crate::audit::preview::Preview;
use crate::audit::usage::prometheus::Query;
use crate::audit::usage::{self, Measurements, Replicas, Resource};
use crate::audit::{Auditor, suggest};
use crate::baseline::Baseline;
use crate::input::baseline::{Syntax, parse};
use crate::input::files::Manifests;
use crate::report::{sarif, suggestion};
use crate::standards::Version;

/// Panics unless the bytes are refused, or are manifests that can be mended, audited and given a valid suggestion.
pub fn assert_manifests_are_sound(bytes: &[u8]) {
    let auditor = Auditor { baseline: Baseline::built_in(), overrides: Overrides::default(), nodes: HashMap::new() };
    let (manifests, namespace) = (Manifests::from_bytes(bytes), "default");
    let preview = Preview {
        baseline: &auditor.baseline,
        state: ClusterState::default(),
        namespace,
        overrides: auditor.overrides,
    };
    let mut audit = FileAudit::new(&auditor, namespace, Version::LATEST, true);
    let judged = manifests.for_each(|mut manifest| {
        audit.judge(&manifest);
        preview.mend(&mut manifest).map(drop)
    });
    if judged.is_err() {
        return;
    }
    let mut audit = audit.finish();
    audit.conclude(&auditor.baseline);
    let (mut rows, mut lines) = (audit.rows.iter(), 0);
    let located = manifests.for_each_with_lines(|manifest| {
        lines += sarif::lines_of(&manifest, &mut rows).len();
        Ok(())
    });
    located.expect("what was read once is read again");
    assert_eq!(lines, audit.rows.iter().map(|row| row.findings.len()).sum::<usize>());
    let suggested = suggest::suggest(&auditor, &audit).expect("a baseline is suggested");
    // A name can be too long or too odd for a glob, and `check` then says so.
    drop(suggestion::write(suggested, |text| parse(text.as_bytes(), Syntax::Yaml)));
}

/// Panics unless the bytes, as an answer of Prometheus or of the metrics API, give only amounts that can be used.
pub fn assert_usage_is_sound(bytes: &[u8]) {
    let mut measurements = Measurements::new();
    for query in Query::ALL {
        drop(query.take_answer(bytes, &mut measurements));
    }
    measurements.extend(serde_json::from_slice(bytes).iter().flat_map(usage::of_pod_metrics));
    let replicas = Replicas(measurements.values().collect());
    assert!(
        Resource::ALL
            .iter()
            .filter_map(|resource| replicas.used(*resource))
            .all(|used| used.is_finite() && used >= 0.0)
    );
    assert!(!replicas.describe("a test").contains(char::is_control));
}
