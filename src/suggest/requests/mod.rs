//! Rules that give containers requests from their measured usage.

mod amounts;
mod fit;
mod quotas;
mod subject;

use std::collections::{BTreeMap, HashSet};

use anyhow::Result;

use super::scope::{SameNamed, Use};
use super::{Entry, Suggester};
use crate::baseline::Baseline;
use crate::check::WorkloadReport;
use crate::mend::Plan;
use crate::pod::resources::request;
use crate::pod::{List, Place, Quantity, text};
use crate::sizing::{Replicas, Resource, Usage};
use amounts::{Need, nearby, round_amounts};
use fit::{Fitted, Requests};
use quotas::Quotas;
use subject::{Given, Subject};

/// What the report says about the suggested requests.
#[derive(Debug, Default)]
pub struct Sizing {
    /// The numbers of rules that are active, and of those that are commented out.
    pub active: usize,
    pub undecided: usize,
    /// What the active rules add to the requests of all pods.
    pub added: BTreeMap<Resource, Quantity>,
    /// The number of containers whose requests are close enough to their usage already.
    pub kept: usize,
    /// By workload, the containers that have no measurement.
    pub without_data: BTreeMap<String, Vec<String>>,
    /// Why a container does not get the request that it needs.
    pub not_sized: Vec<String>,
    /// The workloads with an active rule for whose pods no node is known.
    pub without_nodes: Vec<String>,
    /// The workloads with an active rule whose number of pods is not known, and which count as one pod in `added`.
    pub without_count: Vec<String>,
}

/// The requests for one rule, and what to say about them.
#[derive(Default)]
struct Draft {
    requests: Requests,
    comments: Vec<String>,
    /// The reasons for which it is commented out.
    decisions: Vec<String>,
}

struct Sizer<'a> {
    suggester: &'a Suggester<'a>,
    /// The user's, to which rules are added while they are tried.
    baseline: Baseline,
    source: &'a str,
    same_named: SameNamed<'a>,
    quotas: Quotas<'a>,
    entries: Vec<Entry>,
    sizing: Sizing,
}

impl<'a> Sizer<'a> {
    fn leave(&mut self, subject: &Subject<'_>, resource: Resource, reason: &str) {
        self.sizing.not_sized.push(format!("{}, {}: {reason}", subject.title(), resource.name()));
    }

    /// Gives a container the amount that it needs, or else the largest that fits and is more than it has.
    fn raise(
        &mut self,
        subject: &Subject<'a>,
        (resource, wanted, given): (Resource, Quantity, Given),
        fitted: &mut Fitted<'a>,
        draft: &mut Draft,
    ) -> Result<()> {
        let container = subject.target.container.name.as_str();
        let is_gain = |amount: &Quantity| *amount <= wanted && !matches!(given, Given::Chosen(has) if *amount <= has);
        let mut obstacle = None;
        for amount in round_amounts(resource).into_iter().rev().filter(is_gain) {
            let tried = fitted.with(&mut self.baseline, container, resource, amount)?;
            if let Some(reason) = tried.obstacle(fitted, resource) {
                obstacle.get_or_insert(reason);
                continue;
            }
            if !tried.gives(container, resource, amount) {
                self.leave(subject, resource, &tried.why_not_given(container, resource));
                return Ok(());
            }
            let name = resource.name();
            if let Some(reason) = obstacle {
                draft.comments.push(format!("Risk: it needs {wanted} of {name}, but {reason}."));
            } else if let Some((autoscaler, percent)) = subject.autoscaler(resource) {
                draft.comments.push(format!(
                    "The {name} request allows for the autoscaler {}, which adds replicas at {percent}% of it.",
                    text::name(autoscaler)
                ));
            }
            if let Given::Chosen(has) = given {
                draft.comments.push(format!("This raises the {name} request from {has}."));
            }
            draft.requests.insert(resource, amount);
            *fitted = tried;
            return Ok(());
        }
        obstacle.inspect(|reason| self.leave(subject, resource, &format!("it needs {wanted}, but {reason}")));
        Ok(())
    }

    fn add_entry(&mut self, subject: &Subject<'_>, mut draft: Draft) -> bool {
        if draft.requests.is_empty() {
            return false;
        }
        let (matched, is_exact) = self.same_named.for_workload(subject.report, subject.target, false, &[]);
        if !is_exact {
            draft.decisions.push("narrow this rule's `match`, since it also covers another workload".to_owned());
        }
        draft.decisions.extend(subject.replicas.mixed_clusters());
        let mut comments =
            vec![format!("{}.", subject.title()), format!("Evidence: {}.", subject.replicas.describe(self.source))];
        comments.extend(draft.comments.into_iter().chain(subject.risk().map(str::to_owned)));
        comments.extend(draft.decisions.iter().map(|decision| format!("Your decision: {decision}.")));
        let is_active = draft.decisions.is_empty();
        *(if is_active { &mut self.sizing.active } else { &mut self.sizing.undecided }) += 1;
        let workload = &subject.report.name.name;
        let container = &subject.target.container.name;
        self.entries.push(Entry {
            stem: if workload.ends_with(container) {
                format!("{workload}-requests")
            } else {
                format!("{workload}-{container}-requests")
            },
            comments,
            rule: Some(fit::rule(&matched, &draft.requests)),
            equivalents: nearby(&draft.requests).iter().map(|requests| fit::rule(&matched, requests)).collect(),
            is_active,
            summary: if is_active {
                "These requests are from measured usage."
            } else {
                "Your decision: these requests are from measured usage, but one may exceed a ResourceQuota, match \
                 another workload, mix several clusters or lower a request."
            },
        });
        is_active
    }

    /// Writes the rules for one container. `fitted` gains its requests if their rule is active.
    fn size_container(
        &mut self,
        subject: &Subject<'a>,
        plan: &Plan,
        before: &Fitted<'a>,
        fitted: &mut Fitted<'a>,
    ) -> Result<()> {
        let mut raised = Draft::default();
        let mut lowered = Draft::default();
        let mut tried = fitted.clone();
        let mut unmeasured = Vec::new();
        let mut is_close = false;
        for resource in Resource::ALL {
            let Some(given) = Given::of(subject.target, plan, resource) else { continue };
            let Some(used) = subject.replicas.used(resource) else {
                unmeasured.push(resource.name());
                continue;
            };
            let need = Need::new(resource, used, subject.autoscaler(resource).map(|(_, percent)| percent));
            let wanted = need.rounded_up();
            match (fitted.limit_ranges().default_amount("requests", resource.name()), given) {
                (Some(default), _) if need.is_far_above(default) => {
                    let reason =
                        format!("it needs {wanted}, but a LimitRange gives it {default} before podmend sees it");
                    self.leave(subject, resource, &reason);
                }
                (Some(_), _) => is_close = true,
                (None, Given::Chosen(has)) if need.is_far_below(has) && subject.risk().is_none() => {
                    lowered.requests.insert(resource, wanted);
                    lowered.decisions.push(format!("this lowers the {} request from {has}", resource.name()));
                }
                (None, Given::Chosen(has)) if !need.is_far_above(has) => is_close = true,
                (None, _) => self.raise(subject, (resource, wanted, given), &mut tried, &mut raised)?,
            }
        }
        if !unmeasured.is_empty() {
            let which =
                if subject.replicas.0.is_empty() { String::new() } else { format!(" ({})", unmeasured.join(", ")) };
            let name = format!("{}{which}", text::name(&subject.target.container.name));
            self.sizing.without_data.entry(subject.report.name.title()).or_default().push(name);
        }
        self.sizing.kept += usize::from(is_close && raised.requests.is_empty() && lowered.requests.is_empty());
        raised.decisions.extend(self.quotas.objections(subject.report, before, &tried));
        if self.add_entry(subject, raised) {
            *fitted = tried;
        }
        self.add_entry(subject, lowered);
        Ok(())
    }

    fn size_workload(
        &mut self,
        report: &'a WorkloadReport,
        replicas_of: impl Fn(&'a str) -> &'a Replicas<'a>,
    ) -> Result<()> {
        let before = Fitted::new(self.suggester, &self.baseline, report);
        let mut fitted = before.clone();
        let mut seen = HashSet::new();
        let active = self.sizing.active;
        // The last sample is the template's, if there is one. A live pod adds the sidecars that webhooks inject.
        for (sample, plan) in report.next.samples.iter().zip(&before.plans).rev() {
            for (place, container) in sample.pod.containers() {
                if !matches!(place, Place::Container(List::Ephemeral, _)) && seen.insert(&container.name) {
                    let target = Use { namespace: &report.name.namespace, pod: &sample.pod, container };
                    let subject = Subject { report, target, replicas: replicas_of(&container.name) };
                    self.size_container(&subject, plan, &before, &mut fitted)?;
                }
            }
        }
        self.quotas.take(report, &before, &fitted);
        for resource in Resource::ALL {
            let total = self.sizing.added.entry(resource).or_default();
            *total = total.plus(fitted.pod_total(resource).minus(before.pod_total(resource)).times(report.replicas()));
        }
        if self.sizing.active > active && fitted.nodes().is_empty() {
            self.sizing.without_nodes.push(report.name.title());
        }
        if self.sizing.active > active && !report.has_known_replicas() {
            self.sizing.without_count.push(report.name.title());
        }
        Ok(())
    }
}

pub(super) fn entries(suggester: &Suggester<'_>, baseline: &Baseline, usage: &Usage) -> Result<(Vec<Entry>, Sizing)> {
    let report = suggester.report;
    let by_container = usage.by_container(&Vec::from_iter(report.workloads.iter().map(WorkloadReport::pods)));
    let none = Replicas::default();
    let mut sizer = Sizer {
        suggester,
        baseline: baseline.clone(),
        source: usage.source,
        same_named: SameNamed::new(&report.workloads, |pod, place| {
            Resource::ALL.iter().any(|resource| request(pod, place, resource.name()).is_none())
        }),
        quotas: Quotas::new(&report.quotas.room, &report.workloads, |report| Fitted::new(suggester, baseline, report)),
        entries: Vec::new(),
        sizing: Sizing::default(),
    };
    for report in &report.workloads {
        let [namespace, kind, name] = report.name.id();
        sizer.size_workload(report, |container| {
            by_container.get(&[namespace, kind, name, container]).unwrap_or(&none)
        })?;
    }
    Ok((sizer.entries, sizer.sizing))
}
