//! Whether a namespace that enforces its level would still get its pods while podmend is down.

use serde::Serialize;

use super::row::Row;

/// What takes the webhook's place.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum Cover {
    /// A standby or exported policy, made from the baseline that was judged.
    Policy,
    /// One made from another baseline.
    OtherPolicy,
    Nothing,
    /// The cluster does not serve MutatingAdmissionPolicy.
    Unsupported,
    /// The webhooks have `failurePolicy: Fail`.
    FailsClosed,
    /// The user may not look.
    Unknown,
}

#[derive(Debug, Serialize)]
#[serde(rename_all = "camelCase")]
pub struct Outage {
    /// `None` if that is not known.
    pub outlives_outage: Option<bool>,
    /// Left out if no pod needs podmend.
    #[serde(rename = "outage", skip_serializing_if = "Option::is_none")]
    pub explanation: Option<&'static str>,
}

impl Outage {
    /// For a namespace with these rows. It `mends` if it is labelled so.
    pub fn of(rows: &[&Row], mends: bool, cover: Cover) -> Self {
        let needs_source =
            |row: &&Row| row.changes.iter().any(|line| line.contains("securityContext.") && line.contains(" (source "));
        let (outlives_outage, explanation) = match cover {
            Cover::FailsClosed if mends => {
                (Some(false), "every new pod would be refused, since its webhooks have failurePolicy: Fail")
            }
            Cover::Policy if rows.iter().any(|row| row.policy_breaks_limit_range) => (
                Some(false),
                "a LimitRange would refuse new pods for an amount that a rule gives them, which its \
                 MutatingAdmissionPolicy cannot see; change that rule",
            ),
            _ if !rows.iter().any(|row| row.depends_on_podmend) => {
                return Self { outlives_outage: Some(true), explanation: None };
            }
            _ if rows.iter().any(|row| row.needs_blanket_request) => (
                Some(false),
                "a ResourceQuota would refuse new pods that have no requests, since a MutatingAdmissionPolicy sets \
                 only the amounts of a rule or a preset",
            ),
            Cover::Policy if !mends => {
                (None, "its MutatingAdmissionPolicy would mend new pods, once the namespace is in mend mode")
            }
            Cover::Policy if rows.iter().any(needs_source) => (
                None,
                "its MutatingAdmissionPolicy would mend new pods, but without the securityContext that podmend \
                 reads from operators' resources (`sources`)",
            ),
            Cover::Policy => (Some(true), "its MutatingAdmissionPolicy would mend new pods"),
            Cover::OtherPolicy => (
                None,
                "its MutatingAdmissionPolicy would mend new pods, but the policy was made from a different \
                 baseline file",
            ),
            Cover::Unknown => (None, "new pods might not be mended: its MutatingAdmissionPolicy could not be read"),
            Cover::Unsupported => (
                Some(false),
                "Pod Security would refuse new pods that need mending, since this cluster does not serve the \
                 MutatingAdmissionPolicy API for a standby policy; `templates: true` in a rule avoids that by \
                 mending their pod templates",
            ),
            Cover::Nothing | Cover::FailsClosed => (
                Some(false),
                "Pod Security would refuse new pods that need mending, since podmend has no standby policy",
            ),
        };
        Self { outlives_outage, explanation: Some(explanation) }
    }
}
