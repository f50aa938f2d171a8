//! Tells whether the series of one container are from several clusters that share a Prometheus.

use std::collections::{BTreeMap, BTreeSet};

use super::Replicas;
use crate::pod::text;

/// Peaks that are closer than this factor give about the same request.
const NOTABLE_FACTOR: f64 = 1.25;
/// Parts of the names of labels that differ within one cluster: those of nodes and pods, and of Prometheus's replicas.
const WITHIN_A_CLUSTER: [&str; 9] = ["_io_", "_com_", "_sh_", "_aws_", "label_", "replica", "node", "host", "zone"];

impl Replicas<'_> {
    /// The highest peak of memory for each value of a label.
    fn peaks_by(&self, label: &str) -> BTreeMap<&str, f64> {
        let mut peaks = BTreeMap::new();
        for (labels, peak) in self.0.iter().flat_map(|pod| &pod.series) {
            let highest = peaks.entry(labels.get(label).map_or("", String::as_str)).or_insert(*peak);
            *highest = peak.max(*highest);
        }
        peaks
    }

    /// No one label stands for the cluster, so any counts whose values go with different figures.
    fn separates_clusters(&self, label: &str) -> bool {
        let peaks = self.peaks_by(label);
        let differ = peaks.values().any(|high| peaks.values().any(|low| *high > low * NOTABLE_FACTOR));
        let is_within = WITHIN_A_CLUSTER.iter().any(|part| label.contains(part));
        peaks.len() > 1 && (label.contains("cluster") || differ && !is_within)
    }

    /// What the user has to do, if the figures may be those of another cluster.
    pub fn mixed_clusters(&self) -> Option<String> {
        let series = self.0.iter().flat_map(|pod| &pod.series);
        let labels: BTreeSet<&String> = series.flat_map(|(labels, _)| labels.keys()).collect();
        let separating = labels.into_iter().filter(|label| self.separates_clusters(label));
        let label = separating.min_by_key(|label| !label.contains("cluster"))?;
        let values: Vec<String> = self.peaks_by(label).into_keys().map(text::quoted).collect();
        let label = text::name(label);
        Some(format!(
            "Prometheus has series with several values of the label {label} ({}), which may be from several \
             clusters; choose one with --prometheus-label {label}=VALUE",
            text::clipped(&values.join(", "), 200)
        ))
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::sizing::Measurement;

    fn is_mixed(label: &str, peaks: [f64; 2]) -> bool {
        let series = |value: &str, peak| vec![([(label.to_owned(), value.to_owned())].into(), peak)];
        let first = Measurement { series: series("a", peaks[0]), ..Measurement::default() };
        let second = Measurement { series: series("b", peaks[1]), ..Measurement::default() };
        Replicas(vec![&first, &second]).mixed_clusters().is_some_and(|problem| problem.contains(label))
    }

    #[test]
    fn two_jobs_two_replicas_of_prometheus_and_two_nodes_are_one_cluster() {
        assert!(is_mixed("k8s_cluster_name", [100.0, 100.0]) && is_mixed("site", [100.0, 900.0]));
        assert!(!is_mixed("job", [100.0, 101.0]) && !is_mixed("prometheus_replica", [100.0, 900.0]));
        assert!(!is_mixed("kubernetes_io_arch", [100.0, 900.0]));
    }
}
