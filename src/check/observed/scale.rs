//! How many pods a workload has, and how many it can come to have.

use std::sync::Arc;

use serde_json::Value;

use crate::namespace::Autoscaler;
use crate::workload::Workload;

/// The pods that a rolling update starts before it stops the old ones.
#[derive(Debug, Clone, Copy)]
enum Surge {
    Pods(u64),
    Percent(u64),
}

#[derive(Debug, Default)]
pub struct Scale {
    /// `None` if only its pods have been seen.
    pub replicas: Option<i64>,
    surge: Option<Surge>,
    pub autoscalers: Vec<Arc<Autoscaler>>,
}

impl Scale {
    pub(super) fn add_workload(&mut self, workload: &Workload, object: &Value) {
        let spec = &object["spec"];
        let strategy = if workload.this.kind == "DaemonSet" { &spec["updateStrategy"] } else { &spec["strategy"] };
        let (written, default) = match workload.this.kind.as_str() {
            "Deployment" if strategy["type"] != "Recreate" => (&strategy["rollingUpdate"], Some(Surge::Percent(25))),
            // Argo's. A canary with traffic routing keeps all of the old pods too.
            "Rollout" if strategy["blueGreen"].is_object() || strategy["canary"]["trafficRouting"].is_object() => {
                (&Value::Null, Some(Surge::Percent(100)))
            }
            "Rollout" => (&strategy["canary"], Some(Surge::Percent(25))),
            _ => (&strategy["rollingUpdate"], None),
        };
        let written = &written["maxSurge"];
        let percent = || written.as_str()?.strip_suffix('%')?.parse().ok().map(Surge::Percent);
        self.surge = written.as_u64().map(Surge::Pods).or_else(percent).or(default);
        self.replicas = Some(workload.replicas.max(0));
    }

    pub(super) fn add_autoscalers(&mut self, autoscalers: &[Arc<Autoscaler>]) {
        for autoscaler in autoscalers {
            if !self.autoscalers.contains(autoscaler) {
                self.autoscalers.push(autoscaler.clone());
            }
        }
    }

    /// Whether its pods have been seen as they are submitted, and not only as they run.
    pub fn has_template(&self) -> bool {
        self.replicas.is_some()
    }

    /// The pods that it has in a rolling update, once its autoscaler has added all that it may.
    pub fn most_pods(&self, present: i64) -> i64 {
        let autoscaled = self.autoscalers.iter().map(|autoscaler| autoscaler.max_replicas);
        let pods = autoscaled.fold(present.max(self.replicas.unwrap_or(0)).max(1), i64::max);
        pods.saturating_add_unsigned(match self.surge {
            None => 0,
            Some(Surge::Pods(more)) => more,
            Some(Surge::Percent(percent)) => pods.unsigned_abs().saturating_mul(percent).div_ceil(100),
        })
    }
}
