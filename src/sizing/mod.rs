//! What containers have used, as the metrics API or Prometheus reports it.

pub mod client;
mod clusters;
mod owners;
pub mod prometheus;

use std::collections::{BTreeMap, HashMap};
use std::time::Duration;

use jiff::Timestamp;
use serde_json::Value;

use crate::mend::{Change, Record};
use crate::pod::{Pod, Quantity, json, text};

/// The share of a container's CPU samples that its request is to cover.
const CPU_QUANTILE: f64 = 0.95;
pub const MEBIBYTE: f64 = 1024.0 * 1024.0;

#[derive(Debug, Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
pub enum Resource {
    Cpu,
    Memory,
}

impl Resource {
    pub const ALL: [Self; 2] = [Self::Cpu, Self::Memory];

    pub fn name(self) -> &'static str {
        match self {
            Self::Cpu => "cpu",
            Self::Memory => "memory",
        }
    }

    /// A number of cores or of bytes, rounded for a person.
    pub fn show(self, amount: f64) -> String {
        match self {
            Self::Cpu => format!("{:.0}m", amount * 1000.0),
            Self::Memory => format!("{:.0}Mi", amount / MEBIBYTE),
        }
    }
}

/// What one container of one pod has used.
#[derive(Debug, Clone, Default, PartialEq)]
pub struct Measurement {
    /// The peak of its working set, in bytes.
    pub memory: Option<f64>,
    /// The [`CPU_QUANTILE`] of its CPU samples, in cores.
    pub cpu: Option<f64>,
    /// The labels and the peak of each series of its memory in Prometheus.
    pub series: Vec<(BTreeMap<String, String>, f64)>,
    pub samples: u32,
    pub first: Option<Timestamp>,
    pub last: Option<Timestamp>,
}

/// The measurements of one namespace, by the names of the pod and of the container.
pub type Measurements = BTreeMap<(String, String), Measurement>;

/// The measurements in one PodMetrics object of the metrics API.
pub fn of_pod_metrics(object: &Value) -> impl Iterator<Item = ((String, String), Measurement)> {
    let pod = json::string(object, &["metadata", "name"]);
    let time = json::string(object, &["timestamp"]).parse().ok();
    json::items(object, &["containers"]).iter().map(move |container| {
        let [cpu, memory] = Resource::ALL.map(|resource| {
            Quantity::from_json(&container["usage"][resource.name()]).ok().map(Quantity::as_f64).filter(|n| *n >= 0.0)
        });
        let names = (pod.to_owned(), json::string(container, &["name"]).to_owned());
        (names, Measurement { memory, cpu, series: Vec::new(), samples: 1, first: time, last: time })
    })
}

/// A live pod, with the memory request that podmend gave to each of its containers.
#[derive(Debug)]
pub struct GivenRequests {
    pub name: String,
    pub node: Option<String>,
    given_memory: Vec<(String, Quantity)>,
}

impl GivenRequests {
    pub fn of(name: &str, pod: &Pod) -> Self {
        let memory = |line: &Change| {
            Some((line.field.container_name()?.to_owned(), Quantity::from_json(line.value.as_ref()?).ok()?))
        };
        let record = Record::of(pod);
        let given_memory = record.0.iter().filter(|line| line.field.key.request() == Some("memory")).filter_map(memory);
        Self { name: name.to_owned(), node: pod.spec.node_name.clone(), given_memory: given_memory.collect() }
    }
}

/// A workload's namespace, kind and name, and its live pods.
#[derive(Debug, Clone, Copy)]
pub struct WorkloadPods<'a> {
    pub id: [&'a str; 3],
    pub running: &'a [GivenRequests],
}

#[derive(Debug)]
pub struct Usage {
    /// Where the figures are from, as it stands in a sentence.
    pub source: &'static str,
    pub by_namespace: HashMap<String, Measurements>,
}

/// The measurements of one container of a workload, with one for each of its present and past pods.
#[derive(Debug, Default)]
pub struct Replicas<'a>(pub Vec<&'a Measurement>);

impl Replicas<'_> {
    /// The figure that a request is sized from, over all of the pods.
    pub fn used(&self, resource: Resource) -> Option<f64> {
        if resource == Resource::Memory {
            return self.0.iter().filter_map(|pod| pod.memory).reduce(f64::max);
        }
        // Each pod counts by its samples, so that the start of one that lived for a minute does not set the request.
        let mut pods: Vec<_> = self.0.iter().filter_map(|pod| Some((pod.cpu?, pod.samples.max(1).into()))).collect();
        pods.sort_by(|a: &(f64, f64), b| a.0.total_cmp(&b.0));
        let mut left = CPU_QUANTILE * pods.iter().map(|(_, weight)| weight).sum::<f64>();
        pods.into_iter().find_map(|(cpu, weight)| {
            left -= weight;
            (left <= 0.0).then_some(cpu)
        })
    }

    /// Whether any pod has more than one sample.
    pub fn has_history(&self) -> bool {
        self.0.iter().any(|pod| pod.samples > 1)
    }

    fn first_and_last(&self) -> Option<(Timestamp, Timestamp)> {
        self.0.iter().filter_map(|pod| pod.first).min().zip(self.0.iter().filter_map(|pod| pod.last).max())
    }

    /// The time from the first sample to the last, to the minute once it is an hour.
    pub fn span(&self) -> Option<Duration> {
        let (first, last) = self.first_and_last()?;
        let seconds = last.as_second().abs_diff(first.as_second());
        Some(Duration::from_secs(if seconds < 3600 { seconds } else { seconds / 60 * 60 }))
    }

    /// The figures, and how much they rest on.
    pub fn describe(&self, source: &str) -> String {
        let figure = |resource: Resource| {
            let amount = resource.show(self.used(resource)?);
            Some(match (resource, self.has_history()) {
                (Resource::Cpu, true) => format!("{amount} of CPU at the {:.0}th percentile", CPU_QUANTILE * 100.0),
                (Resource::Cpu, false) => format!("{amount} of CPU"),
                (Resource::Memory, true) => format!("a peak of {amount} of memory"),
                (Resource::Memory, false) => format!("{amount} of memory"),
            })
        };
        let figures = Resource::ALL.into_iter().filter_map(figure).collect::<Vec<_>>().join(" and ");
        let pods = text::count(self.0.len(), "pod");
        let samples = match (self.has_history(), self.0.len()) {
            (true, _) => format!("{} samples of {pods}", self.0.iter().map(|pod| u64::from(pod.samples)).sum::<u64>()),
            (false, 1) => "one sample".to_owned(),
            (false, _) => format!("one sample of each of {pods}"),
        };
        let span = if self.has_history() { self.span().map(humantime::format_duration) } else { None };
        let when = self.first_and_last().map(|(_, last)| match (span, last.strftime("%F %R UTC")) {
            (Some(span), last) => format!(", over {span} up to {last}"),
            (None, last) => format!(", at {last}"),
        });
        format!("{figures}, in {samples} from {source}{}", when.unwrap_or_default())
    }
}

impl Usage {
    /// A note for each running container that has used far more memory than podmend gave it.
    pub fn notes(&self, namespace: &str, pods: &[GivenRequests]) -> Vec<String> {
        let Some(measurements) = self.by_namespace.get(namespace) else { return Vec::new() };
        // For each container, the pod that is furthest above its request.
        let mut worst: BTreeMap<&str, (f64, f64, &str)> = BTreeMap::new();
        for pod in pods {
            for (container, given) in &pod.given_memory {
                let found = measurements.get(&(pod.name.clone(), container.clone()));
                let used = found
                    .filter(|found| Replicas(vec![found]).mixed_clusters().is_none())
                    .and_then(|found| found.memory);
                let used = used.unwrap_or_default();
                let given = given.as_f64();
                let is_worst = worst.get(container.as_str()).is_none_or(|other| used - given > other.0 - other.1);
                if used >= 2.0 * given && used - given >= 64.0 * MEBIBYTE && is_worst {
                    worst.insert(container, (used, given, &pod.name));
                }
            }
        }
        let note = |(container, (used, given, pod))| {
            let [used, given] = [used, given].map(|amount| Resource::Memory.show(amount));
            format!(
                "container {} of the pod {pod} has used {used} of memory, and podmend gave it a request of {given}, so \
                 it is among the first to be evicted when its node runs short of memory",
                text::name(container)
            )
        };
        worst.into_iter().map(note).collect()
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    fn pod(cpu: f64, mebibytes: f64, samples: u32, first: &str, last: &str) -> Measurement {
        let time = |time| format!("2027-01-{time}Z").parse().ok();
        Measurement {
            cpu: Some(cpu),
            memory: Some(mebibytes * MEBIBYTE),
            series: Vec::new(),
            samples,
            first: time(first),
            last: time(last),
        }
    }

    #[test]
    fn a_short_lived_pod_counts_for_the_peak_of_memory_and_not_for_cpu() {
        let steady = pod(0.1, 200.0, 1000, "01T00:00:00", "03T06:30:20");
        let busier = Measurement { cpu: Some(0.25), ..steady.clone() };
        let brief = pod(3.0, 700.0, 4, "02T00:00:00", "02T00:02:00");
        assert_eq!(
            Replicas(vec![&brief, &steady, &busier]).describe("Prometheus"),
            "250m of CPU at the 95th percentile and a peak of 700Mi of memory, in 2004 samples of 3 pods from \
             Prometheus, over 2days 6h 30m up to 2027-01-03 06:30 UTC"
        );
    }

    #[test]
    fn one_sample_is_called_one_sample() {
        let [a, b] = [0.02, 0.3].map(|cpu| pod(cpu, 40.0, 1, "01T08:00:00", "01T08:00:00"));
        assert_eq!(
            Replicas(vec![&a]).describe("X"),
            "20m of CPU and 40Mi of memory, in one sample from X, at 2027-01-01 08:00 UTC"
        );
        assert!(
            Replicas(vec![&a, &b])
                .describe("X")
                .starts_with("300m of CPU and 40Mi of memory, in one sample of each of 2 pods")
        );
    }
}
