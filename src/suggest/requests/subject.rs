//! The container that is being sized, and the requests that it has now.

use std::time::Duration;

use crate::baseline::{self, Origin};
use crate::check::WorkloadReport;
use crate::mend::Plan;
use crate::pod::resources::request;
use crate::pod::{Key, Place, Quantity, fields, text};
use crate::sizing::{Replicas, Resource};
use crate::suggest::scope::Use;

const DAY: Duration = Duration::from_secs(24 * 60 * 60);

/// One container of a workload, with what it has used.
pub(super) struct Subject<'a> {
    pub report: &'a WorkloadReport,
    pub target: Use<'a>,
    pub replicas: &'a Replicas<'a>,
}

impl Subject<'_> {
    pub fn title(&self) -> String {
        format!("{}, container {}", self.report.name.title(), text::name(&self.target.container.name))
    }

    /// The autoscaler that scales by this request, and its target.
    pub fn autoscaler(&self, resource: Resource) -> Option<(&str, f64)> {
        self.report.scale.autoscalers.iter().find_map(|autoscaler| {
            Some((autoscaler.name.as_str(), autoscaler.target_percent(resource.name(), &self.target.container.name)?))
        })
    }

    pub fn risk(&self) -> Option<&'static str> {
        if !self.replicas.has_history() {
            return Some("Risk: one sample does not show the peak. --prometheus reads the history.");
        }
        self.replicas.span().is_none_or(|span| span < DAY).then_some("Risk: less than a day may not show the peak.")
    }
}

/// The request that the user's baseline gives a container.
#[derive(Clone, Copy)]
pub(super) enum Given {
    Placeholder,
    Chosen(Quantity),
}

impl Given {
    /// `None` if the request is not podmend's to choose: it is the container's own, the pod's, or from a source.
    pub fn of(target: Use<'_>, plan: &Plan, resource: Resource) -> Option<Self> {
        let name = &target.container.name;
        let key = Key::named(&fields::REQUESTS, resource.name());
        let authored = target.pod.find(name)?;
        let place = plan.pod.find(name)?;
        let has_own = [authored, Place::Pod].into_iter().any(|at| request(target.pod, at, resource.name()).is_some());
        let field = plan.pod.field(place, &key);
        match plan.changes.iter().find(|change| change.field == field).map(|change| (&change.origin, &change.value)) {
            _ if has_own || plan.skipped => None,
            Some((Origin::Source(_), _)) => None,
            Some((Origin::Defaults, Some(value))) if baseline::is_built_in_request(&key, value) => {
                Some(Self::Placeholder)
            }
            _ => Some(request(&plan.pod, place, resource.name()).map_or(Self::Placeholder, Self::Chosen)),
        }
    }
}
