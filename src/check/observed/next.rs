//! What podmend would do to a workload's next pod.

use std::collections::BTreeMap;
use std::sync::Arc;

use serde_json::Value;

use crate::baseline::{Acceptance, Fragment, Origin};
use crate::check::levels::Levels;
use crate::mend::{Change, Context, Plan, Stage};
use crate::pod::{Container, Place, Pod};

/// The most different pods of one workload that are kept for `--suggest`.
const MAX_SAMPLES: usize = 8;

/// A pod as its author wrote it.
#[derive(Debug)]
pub struct Sample {
    pub pod: Pod,
    pub fragments: Vec<Arc<Fragment>>,
    pub stage: Stage,
}

#[derive(Debug, Default)]
pub struct NextPod {
    /// What admission would do to it, as lines of the record.
    pub changes: Vec<Arc<str>>,
    /// Whether it is admitted only if podmend mends it.
    pub depends_on_podmend: bool,
    /// Whether podmend gives it anything but a blanket request.
    pub gets_own_values: bool,
    /// Known only in a cluster.
    pub levels: Levels,
    /// What it gets from the webhook, and would not get from a policy.
    pub needs_webhook: NeedsWebhook,
    /// Whether Pod Security Admission exempts its RuntimeClass.
    pub is_exempt: bool,
    /// Whether a dry run has shown that it is admitted as written, and not as mended.
    pub is_refused_only_as_mended: bool,
    /// The exceptions that match every one of the workload's pods, once any pod has been added.
    pub exceptions: Option<Vec<Acceptance>>,
    pub samples: Vec<Sample>,
    /// The labels that the template and all of the pods have.
    pub common_labels: BTreeMap<String, String>,
    /// The presets with sources that are off, where the operator has ignored an edit.
    pub source_presets: Vec<&'static str>,
    /// The kind of the operator's resource that it is made for.
    pub operator_kind: Option<String>,
    /// The whole pod that its owner would submit, if a trial is to be made.
    pub object: Option<Value>,
}

#[derive(Debug, Default)]
pub struct NeedsWebhook {
    /// A ResourceQuota refuses it without a blanket request.
    pub for_blanket_request: bool,
    /// A rule has an amount that a LimitRange forbids. The webhook leaves that out, and a policy sets it.
    pub for_limit_range: bool,
    /// It gets a securityContext field from an operator's resource.
    pub for_source: bool,
}

/// What tells a container from its like in another replica. Names of mounts and arguments can differ in each.
fn essentials((_, container): (Place, &Container)) -> impl PartialEq {
    (&container.name, &container.image, &container.security_context, &container.resources)
}

impl NextPod {
    /// Whether it would be refused without podmend, or would lack more than a blanket request.
    pub fn needs_podmend(&self) -> bool {
        self.depends_on_podmend || self.gets_own_values
    }

    /// Adds one more pod of the workload. Returns whether it is kept as a sample.
    pub(super) fn add(&mut self, authored: &Pod, plan: &Plan, passes_alone: bool, cx: &Context<'_>) -> bool {
        let is_from_source =
            |change: &Change| change.field.key.is_in_security_context() && matches!(change.origin, Origin::Source(_));
        self.depends_on_podmend |= (!passes_alone || plan.needs_blanket_request) && !plan.is_blocked();
        self.needs_webhook.for_blanket_request |= plan.needs_blanket_request;
        self.needs_webhook.for_limit_range |= plan.exceeds_limit_range;
        self.needs_webhook.for_source |= plan.changes.iter().any(is_from_source);
        self.gets_own_values |= !plan.changes.iter().all(Change::is_blanket_request);
        self.is_exempt |= cx.is_exempt;
        let exceptions = self.exceptions.get_or_insert_with(|| plan.exceptions.clone());
        exceptions.retain(|exception| plan.exceptions.contains(exception));
        if self.samples.is_empty() {
            self.changes = plan.changes.iter().map(|change| change.to_string().into()).collect();
            self.common_labels.clone_from(&authored.metadata.labels);
        }
        self.common_labels.retain(|name, value| authored.metadata.labels.get(name) == Some(value));

        let is_same = |known: &Sample| known.pod.containers().map(essentials).eq(authored.containers().map(essentials));
        let is_new = self.samples.len() < MAX_SAMPLES && !self.samples.iter().any(is_same);
        if is_new {
            // Nearly every workload has one, and a Vec would make room for four.
            self.samples.reserve_exact(1);
            self.samples.push(Sample { pod: authored.clone(), fragments: cx.fragments.clone(), stage: cx.stage });
        }
        is_new
    }
}
