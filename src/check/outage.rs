//! Whether a namespace that enforces its level would still get its pods while podmend is down.

use super::WorkloadReport;
use super::observed::NextPod;
use crate::cluster::installation::Fallback;

#[derive(Debug, Default)]
pub struct Outage {
    /// `None` if that is not known.
    pub is_outlived: Option<bool>,
    /// `None` if no pod needs podmend.
    pub explanation: Option<&'static str>,
}

impl Outage {
    /// For a namespace with these workloads. It `mends` if it is labelled so.
    pub fn of(workloads: &[&WorkloadReport], mends: bool, fallback: Fallback) -> Self {
        let any = |test: fn(&NextPod) -> bool| workloads.iter().any(|workload| test(&workload.next));
        let (is_outlived, explanation) = match fallback {
            Fallback::FailsClosed if mends => {
                (Some(false), "every new pod would be refused, since its webhooks have failurePolicy: Fail")
            }
            Fallback::Policy if any(|next| next.needs_webhook.for_limit_range) => (
                Some(false),
                "a LimitRange would refuse new pods for an amount that a rule gives them, which its \
                 MutatingAdmissionPolicy cannot see; change that rule",
            ),
            _ if !any(|next| next.depends_on_podmend) => return Self { is_outlived: Some(true), explanation: None },
            _ if any(|next| next.needs_webhook.for_blanket_request) => (
                Some(false),
                "a ResourceQuota would refuse new pods that have no requests, since a MutatingAdmissionPolicy sets \
                 only the amounts of a rule or a preset",
            ),
            Fallback::Policy if !mends => {
                (None, "its MutatingAdmissionPolicy would mend new pods, once the namespace is in mend mode")
            }
            Fallback::Policy if any(|next| next.needs_webhook.for_source) => (
                None,
                "its MutatingAdmissionPolicy would mend new pods, but without the securityContext that podmend \
                 reads from operators' resources (`sources`)",
            ),
            Fallback::Policy => (Some(true), "its MutatingAdmissionPolicy would mend new pods"),
            Fallback::OtherPolicy => (
                None,
                "its MutatingAdmissionPolicy would mend new pods, but the policy was made from a different \
                 baseline file",
            ),
            Fallback::Unknown => (None, "new pods might not be mended: its MutatingAdmissionPolicy could not be read"),
            Fallback::Unsupported => (
                Some(false),
                "Pod Security would refuse new pods that need mending, since this cluster does not serve the \
                 MutatingAdmissionPolicy API for a standby policy; `templates: true` in a rule avoids that by \
                 mending their pod templates",
            ),
            Fallback::Nothing | Fallback::FailsClosed => (
                Some(false),
                "Pod Security would refuse new pods that need mending, since podmend has no standby policy",
            ),
        };
        Self { is_outlived, explanation: Some(explanation) }
    }
}
