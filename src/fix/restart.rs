//! What can go wrong when a changed template is applied, which restarts its pods with none of a rollout's guards.

use serde_json::Value;

use crate::check::WorkloadReport;
use crate::needs::ObservedContainer;
use crate::needs::data::{self, ImageVolumes};
use crate::pod::text;
use crate::workload::{Workload, starts_new_pod_first};

pub const UNSEEN_FILES: &str = "it gets another user or fsGroup, and the files on its volume have not been seen. Run \
    `podmend check --inspect` on its namespace before you apply";

/// Whether a container gets another user or a new `fsGroup`, for files that nothing has looked at.
fn has_unseen_files(ObservedContainer { planned, seen }: &ObservedContainer) -> bool {
    let changes_access =
        planned.authored.uid != planned.mended.uid || planned.authored.fs_group != planned.mended.fs_group;
    changes_access && !planned.data_paths.is_empty() && seen.listings().next().is_none() && !seen.runs_as(planned)
}

pub fn warnings(workload: &Workload, object: &Value, report: &WorkloadReport, images: &ImageVolumes) -> Vec<String> {
    let spec = &workload.pod.spec;
    let mut warnings = Vec::new();
    if report.name.is_helm_test {
        return warnings;
    }
    if workload.is_pod() || workload.this.kind == "Job" {
        warnings.push("Kubernetes refuses this change to one that exists, so delete it before you apply".to_owned());
    }
    // Replicas that share a volume today can share it with one more.
    let exclusive = spec.volumes.iter().find(|volume| volume.outlives_pod() && spec.writes_to(volume));
    if let Some(volume) = exclusive
        && workload.replicas <= 1
        && starts_new_pod_first(object)
    {
        let remedy = match workload.this.kind.as_str() {
            "DaemonSet" => "Give it `maxSurge: 0` too",
            // No strategy of Argo's waits until the old pod is gone.
            "Rollout" => "Scale it to 0 before you apply",
            _ => "Give it `strategy: {type: Recreate}` too",
        };
        warnings.push(format!(
            "applying it starts a new pod while the old one still writes to the volume {}. {remedy}",
            text::name(&volume.name)
        ));
    }
    let losses = if spec.runs_once() { Vec::new() } else { data::lost_with(&workload.pod, images) };
    if !losses.is_empty() {
        warnings.push(format!("applying it replaces its pods, and data goes with them ({})", losses.join("; ")));
    }
    if report.containers.values().any(|container| has_unseen_files(container)) {
        warnings.push(UNSEEN_FILES.to_owned());
    }
    warnings
}
