//! Whether anything would recreate a pod, and what replaces it if `podmend rollout` does not.

use crate::baseline::presets;
use crate::pod::{Pod, names, text};
use crate::workload::WorkloadKind;

/// Why `podmend rollout` never evicts a pod.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum NotEvictable {
    Ignored,
    /// The cluster autoscaler or Karpenter is told not to evict it.
    Marked,
    NoController,
    Job,
    RunsOnce,
    /// A preset says that its work would be lost with it.
    HoldsWork,
}

fn is_marked(pod: &Pod) -> bool {
    let is_on = |name| pod.annotation(name).is_some_and(|value| value != "false");
    pod.annotation("cluster-autoscaler.kubernetes.io/safe-to-evict") == Some("false")
        || ["karpenter.sh/do-not-disrupt", "karpenter.sh/do-not-evict"].into_iter().any(is_on)
}

impl NotEvictable {
    pub fn of(pod: &Pod) -> Option<Self> {
        match pod.owner().filter(|owner| owner.controller) {
            _ if pod.is_ignored() => Some(Self::Ignored),
            None => Some(Self::NoController),
            Some(_) if is_marked(pod) => Some(Self::Marked),
            Some(_) if presets::is_never_evicted(pod) => Some(Self::HoldsWork),
            Some(owner) if WorkloadKind::of(owner).is_some_and(|kind| kind.kind == "Job") => Some(Self::Job),
            Some(_) => pod.spec.runs_once().then_some(Self::RunsOnce),
        }
    }

    pub fn reason(self) -> &'static str {
        match self {
            Self::Ignored => "it is annotated podmend.io/ignore",
            Self::Marked => "it has a cluster autoscaler or Karpenter annotation that forbids eviction",
            Self::NoController => "it has no controller, so nothing would recreate it",
            Self::HoldsWork => "its operator would lose the work that it is doing",
            Self::Job => "it is a Job's pod",
            Self::RunsOnce => "its restartPolicy is not Always, so its owner might not recreate it",
        }
    }

    /// What to do in place of a rollout. `pod` is "the pod", with or without its name.
    pub fn remedy(self, pod: &str) -> String {
        match self {
            Self::Ignored => format!("remove the annotation podmend.io/ignore from {pod}"),
            Self::Marked => {
                format!("delete {pod} yourself when it is safe to, because it has an annotation that forbids eviction")
            }
            Self::NoController => {
                format!("delete {pod} and create it again yourself, because it has no controller to recreate it")
            }
            Self::HoldsWork => format!("let {pod} finish, or have its operator replace it once it has no work to lose"),
            Self::Job | Self::RunsOnce => {
                format!("let {pod} finish; podmend will mend the next pod when it is created")
            }
        }
    }
}

/// How to change the template of a workload, which is when podmend mends it again.
pub fn change_template(kind: &str, name: &str, namespace: &str) -> String {
    match kind {
        "Deployment" | "StatefulSet" | "DaemonSet" => {
            let target = text::shell_word(&format!("{}/{name}", kind.to_lowercase())).into_owned();
            format!("run `kubectl rollout restart {target} -n {}`", text::shell_word(namespace))
        }
        "Job" => {
            "create the Job again, or change its CronJob's pod template (for example, add an annotation)".to_owned()
        }
        _ => format!("change the {kind}'s pod template (for example, add an annotation)"),
    }
}

/// The same, for the workload that made a pod.
pub fn change_template_of(pod: &Pod, namespace: &str) -> String {
    let Some(owner) = pod.owner() else {
        return "create the pod again from a manifest that has no podmend.io/injected annotation".to_owned();
    };
    // A Deployment names a ReplicaSet after itself and the hash of its template.
    let hash = if owner.kind == "ReplicaSet" { pod.metadata.labels.get(names::POD_TEMPLATE_HASH) } else { None };
    match hash.and_then(|hash| owner.name.strip_suffix(hash)?.strip_suffix('-')) {
        Some(deployment) => change_template("Deployment", deployment, namespace),
        None => change_template(&owner.kind, &owner.name, namespace),
    }
}
