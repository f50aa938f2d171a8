//! Keeps the suggested requests within the ResourceQuotas.

use std::cmp::Reverse;
use std::collections::HashMap;

use super::fit::Fitted;
use crate::check::WorkloadReport;
use crate::check::quota::Room;
use crate::namespace::Quota;
use crate::pod::{Quantity, text};
use crate::sizing::Resource;

/// What one ResourceQuota has left of one resource, after the rules so far.
struct Budget<'a> {
    quota: &'a Quota,
    resource: Resource,
    left: Quantity,
    /// What each workload takes beyond its present pods when it is updated or scaled up, in falling order.
    /// A workload that has been sized is not here, since that much has been taken from `left`.
    peaks: Vec<(Quantity, &'a WorkloadReport)>,
}

impl Budget<'_> {
    /// Whether the quota counts a workload's pods once they have requests.
    fn covers(&self, report: &WorkloadReport) -> bool {
        report.next.samples.iter().any(|sample| self.quota.would_cover(&sample.pod, false))
    }

    /// What it takes for a workload to go from the requests `before` to those `after`, if they are larger.
    fn need(&self, report: &WorkloadReport, before: &Fitted<'_>, after: &Fitted<'_>) -> Option<Quantity> {
        let before = before.pod_total(self.resource);
        let after = after.pod_total(self.resource);
        (after > before && self.covers(report))
            .then(|| after.times(report.most_pods()).minus(before.times(report.replicas())))
    }

    fn objection(&self, report: &WorkloadReport, need: Quantity) -> Option<String> {
        let show = |amount: Quantity| self.resource.show(amount.as_f64().max(0.0));
        let pods = text::count(usize::try_from(report.most_pods()).unwrap_or(usize::MAX), "pod");
        let quota = &self.quota.name;
        let resource = self.resource.name();
        let room =
            format!("It has {} of {resource} left, and this workload would need {}", show(self.left), show(need));
        let (peak, other) = self.peaks.iter().find(|(_, other)| other.name.id() != report.name.id()).copied().unzip();
        let peak = peak.unwrap_or_default();
        if !report.has_known_replicas() {
            Some(format!("check the ResourceQuota {quota} first. {room} more for each node that it runs on"))
        } else if need > self.left {
            Some(format!(
                "raise the ResourceQuota {quota} first. {room} more with {pods}, which is the most that its autoscaler \
                 and a rolling update can give it"
            ))
        } else if need.plus(peak) <= self.left {
            None
        } else {
            other.map(|other| {
                format!(
                    "raise the ResourceQuota {quota} first. {room} more. That leaves less than the {} that {} needs \
                     for a rolling update or for its autoscaler",
                    show(peak),
                    other.name.title()
                )
            })
        }
    }
}

/// The budgets of each namespace.
pub(super) struct Quotas<'a>(HashMap<&'a str, Vec<Budget<'a>>>);

impl<'a> Quotas<'a> {
    /// `fit` gives a workload's pods as they are mended without any suggested rule.
    pub fn new(
        rooms: &'a HashMap<String, Vec<Room>>,
        reports: &'a [WorkloadReport],
        fit: impl Fn(&'a WorkloadReport) -> Fitted<'a>,
    ) -> Self {
        let budget = |room: &'a Room| {
            let resource = Resource::ALL.into_iter().find(|resource| resource.name() == room.resource)?;
            Some(Budget { quota: &room.quota, resource, left: room.left, peaks: Vec::new() })
        };
        let mut budgets: HashMap<&str, Vec<_>> =
            rooms.iter().map(|(namespace, rooms)| (&**namespace, rooms.iter().filter_map(budget).collect())).collect();
        for report in reports {
            for budget in budgets
                .get_mut(report.name.namespace.as_str())
                .into_iter()
                .flatten()
                .filter(|budget| budget.covers(report))
            {
                budget.peaks.push((
                    fit(report).pod_total(budget.resource).times(report.most_pods() - report.replicas()),
                    report,
                ));
            }
        }
        budgets.values_mut().flatten().for_each(|budget| budget.peaks.sort_by_key(|(peak, _)| Reverse(*peak)));
        Self(budgets)
    }

    /// What the user has to do before a workload can have the requests `after`.
    pub fn objections(&self, report: &WorkloadReport, before: &Fitted<'_>, after: &Fitted<'_>) -> Vec<String> {
        let budgets = self.0.get(report.name.namespace.as_str()).into_iter().flatten();
        budgets.filter_map(|budget| budget.objection(report, budget.need(report, before, after)?)).collect()
    }

    /// Sets aside what a workload needs with the requests `after`.
    pub fn take(&mut self, report: &WorkloadReport, before: &Fitted<'_>, after: &Fitted<'_>) {
        for budget in self.0.get_mut(report.name.namespace.as_str()).into_iter().flatten() {
            if let Some(need) = budget.need(report, before, after) {
                budget.left = budget.left.minus(need);
                budget.peaks.retain(|(_, other)| other.name.id() != report.name.id());
            }
        }
    }
}
