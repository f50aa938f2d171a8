//! The server's metrics. No label holds a pod's name or the text of an error.

use std::fmt::Debug;
use std::hash::Hash;

use prometheus_client::metrics::counter::Counter;
use prometheus_client::metrics::family::Family;
use prometheus_client::metrics::gauge::Gauge;
use prometheus_client::metrics::histogram::{Histogram, exponential_buckets};
use prometheus_client::registry::{Metric, Registry};

type Fixed<const N: usize> = [(&'static str, &'static str); N];
type Named<const N: usize> = [(&'static str, String); N];

#[derive(Debug)]
pub struct Metrics {
    registry: Registry,
    pub admissions: Family<Fixed<2>, Counter>,
    pub admission_duration: Histogram,
    pub injected_fields: Family<Named<1>, Counter>,
    pub pods: Family<Named<2>, Gauge>,
    pub pods_accepted: Family<Named<2>, Gauge>,
    pub pods_not_starting: Family<Named<1>, Gauge>,
    pub events: Family<Fixed<1>, Counter>,
    pub events_dropped: Family<Fixed<1>, Counter>,
    pub baseline_valid: Gauge,
    pub certificate_expiry: Family<Fixed<1>, Gauge>,
    pub source_state: Family<Named<2>, Gauge>,
    pub standby_state: Family<Fixed<1>, Gauge>,
    pub leader: Gauge,
    pub missing_prerequisites: Gauge,
}

fn add<M: Metric + Clone>(registry: &mut Registry, name: &str, help: &str, metric: M) -> M {
    registry.register(name, help, metric.clone());
    metric
}

fn family<L: Clone + Hash + Eq + Debug, M: Default>() -> Family<L, M> {
    Family::default()
}

/// Adds to a gauge, and removes its series at 0, so that a deleted namespace leaves none behind.
pub fn adjust<const N: usize>(gauges: &Family<Named<N>, Gauge>, labels: &Named<N>, step: i64) {
    let before = gauges.get_or_create(labels).inc_by(step);
    if before + step == 0 {
        gauges.remove(labels);
    }
}

impl Metrics {
    pub fn new() -> Self {
        let mut registry = Registry::with_prefix("podmend");
        let r = &mut registry;
        let durations = Histogram::new(exponential_buckets(25e-6, 2.0, 14));
        let metrics = Self {
            admissions: add(r, "admissions", "Admission requests, by webhook and outcome", family()),
            admission_duration: add(
                r,
                "admission_duration_seconds",
                "Time from a request's body to its answer",
                durations,
            ),
            injected_fields: add(r, "injected_fields", "Fields set or removed at admission", family()),
            pods: add(r, "pods", "Live pods in opted-in namespaces, on the leader", family()),
            pods_accepted: add(r, "pods_accepted", "Live pods with an accepted exception, on the leader", family()),
            pods_not_starting: add(r, "pods_not_starting", "Mended pods that do not start, on the leader", family()),
            events: add(r, "events", "Events written", family()),
            events_dropped: add(r, "events_dropped", "Events that could not be written", family()),
            baseline_valid: add(
                r,
                "baseline_valid",
                "0 while the baseline file is invalid and the last valid one is used instead",
                Gauge::default(),
            ),
            certificate_expiry: add(
                r,
                "certificate_expiry_timestamp_seconds",
                "When a certificate in use expires",
                family(),
            ),
            source_state: add(r, "source_state", "1 for the state that a source is in", family()),
            standby_state: add(r, "standby_state", "1 for the state of the standby policy, on the leader", family()),
            leader: add(r, "leader", "1 on the replica that reports on live pods", Gauge::default()),
            missing_prerequisites: add(
                r,
                "missing_prerequisites",
                "RBAC permissions and webhooks that the baseline file needs and that are missing",
                Gauge::default(),
            ),
            registry,
        };
        // An alert on a rate sees a counter's first step only if the counter was there before it.
        for cause in ["queue_full", "refused", "unreachable"] {
            metrics.dropped(cause);
        }
        metrics
    }

    /// The counter of Events that were dropped for one cause.
    pub fn dropped(&self, cause: &'static str) -> Counter {
        self.events_dropped.get_or_create_owned(&[("cause", cause)])
    }

    /// Everything, in the OpenMetrics text format.
    pub fn encode(&self) -> String {
        let mut text = String::new();
        let _ = prometheus_client::encoding::text::encode(&mut text, &self.registry);
        text
    }
}
