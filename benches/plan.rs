//! From a request's bytes to its answer's, with no network: `cargo bench --bench plan`.
//!
//! `review.json` is `pod.yaml` as an API server sends it, with its defaults and its managed fields.

#![allow(missing_docs)]

use std::hint::black_box;

use criterion::{BenchmarkId, Criterion, criterion_group, criterion_main};
use podmend::internals::Admission;
use serde_json::{Value, json};

#[global_allocator]
static ALLOCATOR: tikv_jemallocator::Jemalloc = tikv_jemallocator::Jemalloc;

const REVIEW: &str = include_str!("review.json");

fn measure(criterion: &mut Criterion, id: BenchmarkId, baseline: &str, review: &str) {
    let admission = Admission::new(baseline).unwrap();
    assert!(String::from_utf8(admission.mutate(review.as_bytes()).unwrap()).unwrap().contains("JSONPatch"));
    criterion
        .benchmark_group("admit")
        .bench_function(id, |bencher| bencher.iter(|| admission.mutate(black_box(review.as_bytes()))));
}

fn containers(criterion: &mut Criterion) {
    for count in [6, 12, 24, 48, 96] {
        let mut review: Value = serde_json::from_str(REVIEW).unwrap();
        let containers = review["request"]["object"]["spec"]["containers"].as_array_mut().unwrap();
        for index in 0..count - 6 {
            let mut copy = containers[index % 4].clone();
            copy["name"] = format!("copy-{index}").into();
            containers.push(copy);
        }
        measure(criterion, BenchmarkId::new("containers", count), "version: 1", &review.to_string());
    }
}

/// Rules of each kind of `match`. One in a hundred is for the pod.
fn rules(criterion: &mut Criterion) {
    let rule = |index: usize| {
        let matcher = match index % 4 {
            _ if index % 100 == 99 => json!({"containers": ["sidecar"]}),
            0 => json!({"namespaces": [format!("team-{index}-*")]}),
            1 => json!({"labels": {"app.kubernetes.io/name": format!("app-{index}")}}),
            2 => json!({"images": [format!("*/app-{index}:*"), format!("*/app-{index}@*")]}),
            _ => json!({"ownerKinds": ["StatefulSet"], "containers": [format!("worker-{index}")]}),
        };
        json!({"name": format!("rule-{index}"), "match": matcher, "defaults": {"container": {"resources": {"requests": {"memory": "64Mi"}}}}})
    };
    let baseline = json!({"rules": (0..500).map(rule).collect::<Vec<_>>()});
    measure(
        criterion,
        BenchmarkId::new("rules", 500),
        &baseline.to_string(),
        &serde_json::from_str::<Value>(REVIEW).unwrap().to_string(),
    );
}

criterion_group!(benches, containers, rules);
criterion_main!(benches);
