//! The PromQL queries for the kubelet's container metrics, and what their answers mean.

use std::collections::BTreeMap;
use std::time::Duration;

use anyhow::{Context, Result, bail};
use jiff::Timestamp;
use serde::Deserialize;

use super::{CPU_QUANTILE, Measurements};
use crate::pod::text;

pub const MEMORY_METRIC: &str = "container_memory_working_set_bytes";
const CPU_METRIC: &str = "container_cpu_usage_seconds_total";

/// The labels that differ between the runs of one container, or between the nodes of one cluster.
const PER_CONTAINER: &str = "id, name, image, uid, namespace, instance, node";
/// The kubelet refreshes its figures at least this often, in seconds.
const LONGEST_CPU_STEP: u64 = 15;
/// Prometheus holds each step of each container in memory, and by default at most 50 million of them.
const MAX_CPU_STEPS: u64 = 200_000;

/// Which series to ask for, and how far back.
pub struct Scope<'a> {
    pub namespace: &'a str,
    /// Names that PromQL allows, with any values.
    pub labels: &'a [(String, String)],
    pub history: Duration,
}

/// One figure for each container of each pod. Prometheus works it out, so no samples are downloaded.
#[derive(Debug, Clone, Copy)]
pub enum Query {
    Memory,
    Cpu,
    Samples,
    First,
    Last,
}

#[derive(Deserialize)]
struct Answer {
    data: Option<Data>,
    error: Option<String>,
    #[serde(default)]
    warnings: Vec<String>,
}

#[derive(Deserialize)]
struct Data {
    result: Vec<Series>,
}

#[derive(Deserialize)]
struct Series {
    metric: Labels,
    /// The time of the query, and the figure.
    value: (f64, String),
}

#[derive(Deserialize)]
struct Labels {
    pod: String,
    container: String,
    #[serde(flatten)]
    others: BTreeMap<String, String>,
}

/// The seconds between two evaluations of `irate`, which sees only the last two samples. With a step longer than the
/// scrape interval, a load that comes at regular times could be missed altogether.
fn cpu_step(history: Duration, measurements: &Measurements) -> u64 {
    let longest = measurements.values().max_by_key(|measurement| measurement.samples);
    let interval = longest.and_then(|series| {
        series
            .last?
            .as_second()
            .abs_diff(series.first?.as_second())
            .checked_div(series.samples.saturating_sub(1).into())
    });
    interval.unwrap_or(LONGEST_CPU_STEP).min(LONGEST_CPU_STEP).max(history.as_secs().div_ceil(MAX_CPU_STEPS)).max(1)
}

impl Query {
    /// CPU comes last, since it goes by what the others have shown.
    pub const ALL: [Self; 5] = [Self::Memory, Self::Samples, Self::First, Self::Last, Self::Cpu];

    pub fn promql(self, &Scope { namespace, labels, history }: &Scope<'_>, so_far: &Measurements) -> String {
        // The escapes of a JSON string are all escapes of PromQL too.
        let labels: String = labels.iter().map(|(name, value)| format!(",{name}={}", text::quoted(value))).collect();
        // The kubelet also reports each pod as a whole, and its sandbox.
        let selector =
            format!(r#"{{namespace={},pod!="",container!="",container!="POD"{labels}}}"#, text::quoted(namespace));
        let seconds = history.as_secs();
        let range = format!("[{seconds}s]");
        let steps = format!("[{seconds}s:{}s]", (seconds / 200).clamp(1, 300));
        let memory = format!("{MEMORY_METRIC}{selector}");
        let by = "by (pod, container)";
        // `rate` would average the first samples of a new container over the whole five minutes.
        let cpu = format!("max {by} (irate({CPU_METRIC}{selector}[5m]))");
        let time = format!("max {by} (timestamp({memory}))");
        // The present value stands in for a container that has started since the last step.
        match self {
            // The labels that are left show whether the series are from several clusters.
            Self::Memory => format!("max without ({PER_CONTAINER}) (max_over_time({memory}{range}))"),
            Self::Cpu => {
                let step = cpu_step(history, so_far);
                format!("quantile_over_time({CPU_QUANTILE}, ({cpu})[{seconds}s:{step}s]) or {cpu}")
            }
            // Several series can hold the same samples, as when two jobs scrape the kubelet.
            Self::Samples => format!("max {by} (count_over_time({memory}{range}))"),
            Self::First => format!("min_over_time(({time}){steps}) or {time}"),
            Self::Last => format!("{time} or max_over_time(({time}){steps})"),
        }
    }

    /// Adds the figures of an answer. Returns its warnings, such as that a part of the data could not be reached.
    pub fn take_answer(self, body: &[u8], measurements: &mut Measurements) -> Result<Vec<String>> {
        let not_an_answer = || format!("the answer is not from the Prometheus API: {}", excerpt(body));
        let answer: Answer = serde_json::from_slice(body).ok().with_context(not_an_answer)?;
        if let Some(error) = answer.error {
            bail!("the query failed: {}", text::excerpt(&error, 400));
        }
        for Series { metric, value: (_, figure) } in answer.data.with_context(not_an_answer)?.result {
            let Some(figure) = figure.parse().ok().filter(|figure: &f64| figure.is_finite() && *figure >= 0.0) else {
                continue;
            };
            let measurement = measurements.entry((metric.pod, metric.container)).or_default();
            match self {
                Self::Memory => {
                    measurement.memory = Some(figure.max(measurement.memory.unwrap_or_default()));
                    measurement.series.push((metric.others, figure));
                }
                Self::Cpu => measurement.cpu = Some(figure),
                Self::Samples => measurement.samples = figure as u32,
                Self::First => measurement.first = Timestamp::from_second(figure as i64).ok(),
                Self::Last => measurement.last = Timestamp::from_second(figure as i64).ok(),
            }
        }
        Ok(answer.warnings.iter().map(|warning| text::excerpt(warning, 400)).collect())
    }
}

/// The start of a server's own text, for a message.
pub fn excerpt(body: &[u8]) -> String {
    text::quoted(&text::clipped(String::from_utf8_lossy(body).trim(), 400))
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_figure_that_is_no_amount_is_left_out_and_a_warning_is_passed_on() {
        let series =
            |(pod, figure)| serde_json::json!({"metric": {"pod": pod, "container": "c"}, "value": [1.5, figure]});
        let result = [("a", "NaN"), ("b", "+Inf"), ("c", "-1"), ("d", "0.25")].map(series);
        let body = serde_json::json!({"data": {"result": result}, "warnings": ["a store is down\n"]}).to_string();
        let mut measurements = Measurements::new();
        assert_eq!(Query::Cpu.take_answer(body.as_bytes(), &mut measurements).unwrap(), ["a store is down\\u000a"]);
        let figures: Vec<_> = measurements.iter().map(|((pod, _), found)| (pod.as_str(), found.cpu)).collect();
        assert_eq!(figures, [("d", Some(0.25))]);
    }
}
