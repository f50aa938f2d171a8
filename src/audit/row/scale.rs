//! How many pods a workload has, and how many it can come to have.

use serde_json::Value;

use super::Row;
use crate::audit::autoscalers::Autoscaler;
use crate::workload::Workload;

/// The pods that a rolling update starts before it stops the old ones.
#[derive(Debug, Clone, Copy)]
enum Surge {
    Pods(u64),
    Percent(u64),
}

#[derive(Debug, Default)]
pub struct Scale {
    replicas: i64,
    surge: Option<Surge>,
    pub autoscalers: Vec<Autoscaler>,
}

impl Scale {
    pub fn take_workload(&mut self, workload: &Workload, object: &Value) {
        let spec = &object["spec"];
        let strategy = if workload.this.kind == "DaemonSet" { &spec["updateStrategy"] } else { &spec["strategy"] };
        let written = &strategy["rollingUpdate"]["maxSurge"];
        let percent = || written.as_str()?.strip_suffix('%')?.parse().ok().map(Surge::Percent);
        let default =
            (workload.this.kind == "Deployment" && strategy["type"] != "Recreate").then_some(Surge::Percent(25));
        (self.replicas, self.surge) =
            (workload.replicas, written.as_u64().map(Surge::Pods).or_else(percent).or(default));
    }
}

impl Row {
    /// The pods that it has, or else those that it asks for.
    pub fn replicas(&self) -> i64 {
        i64::try_from(self.pods).ok().filter(|pods| *pods > 0).unwrap_or(self.scale.replicas.max(0))
    }

    /// The pods that it has in a rolling update, once its autoscaler has added all that it may.
    pub fn most_pods(&self) -> i64 {
        let autoscaled = self.scale.autoscalers.iter().map(|autoscaler| autoscaler.max_replicas);
        let pods = autoscaled.fold(self.replicas().max(self.scale.replicas).max(1), i64::max);
        pods.saturating_add_unsigned(match self.scale.surge {
            None => 0,
            Some(Surge::Pods(more)) => more,
            Some(Surge::Percent(percent)) => pods.unsigned_abs().saturating_mul(percent).div_ceil(100),
        })
    }
}
