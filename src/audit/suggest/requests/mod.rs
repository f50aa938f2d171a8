//! Rules that give containers requests from their measured usage.

mod amounts;
mod fit;
mod scope;

use std::collections::{BTreeMap, HashMap, HashSet};
use std::time::Duration;

use anyhow::Result;

use super::scope::Use;
use super::{Entry, Suggester};
use crate::audit::quota::Room;
use crate::audit::row::Row;
use crate::audit::usage::{Replicas, Resource, Usage};
use crate::baseline::{self, Baseline, Origin};
use crate::mend::Plan;
use crate::pod::resources::request;
use crate::pod::{Key, List, Place, Quantity, fields, text};
use amounts::{Need, round_amounts};
use fit::{Fitted, Requests};
use scope::Namesakes;

const DAY: Duration = Duration::from_secs(24 * 60 * 60);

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
}

/// The request that the user's baseline gives a container.
#[derive(Clone, Copy)]
enum Given {
    Placeholder,
    Chosen(Quantity),
}

impl Given {
    /// `None` if the request is not podmend's to choose: it is the container's own, the pod's, or from a source.
    fn of(target: Use<'_>, plan: &Plan, resource: Resource) -> Option<Self> {
        let (name, key) = (&target.container.name, Key::named(&fields::REQUESTS, resource.name()));
        let (authored, place) = (target.pod.find(name)?, plan.pod.find(name)?);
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

/// The requests for one rule, and what to say about them.
#[derive(Default)]
struct Draft {
    requests: Requests,
    comments: Vec<String>,
    /// The reasons for which it is commented out.
    decisions: Vec<String>,
}

/// One container of a workload, with what it has used.
struct Subject<'a> {
    row: &'a Row,
    target: Use<'a>,
    replicas: &'a Replicas<'a>,
}

impl Subject<'_> {
    fn title(&self) -> String {
        format!("{}, container {}", self.row.title(), text::name(&self.target.container.name))
    }

    /// The autoscaler that scales by this request, and its target.
    fn autoscaler(&self, resource: Resource) -> Option<(&str, f64)> {
        self.row.scale.autoscalers.iter().find_map(|autoscaler| {
            Some((autoscaler.name.as_str(), autoscaler.target_percent(resource.name(), &self.target.container.name)?))
        })
    }

    fn risk(&self) -> Option<&'static str> {
        if !self.replicas.has_history() {
            return Some("Risk: one sample does not show the peak. --prometheus reads the history.");
        }
        self.replicas.span().is_none_or(|span| span < DAY).then_some("Risk: less than a day may not show the peak.")
    }
}

struct Sizer<'a> {
    suggester: &'a Suggester<'a>,
    /// The user's, to which rules are added while they are tried.
    baseline: Baseline,
    source: &'a str,
    namesakes: Namesakes<'a>,
    /// What the ResourceQuotas have left, after the rules so far.
    quota_room: HashMap<String, Vec<Room>>,
    entries: Vec<Entry>,
    sizing: Sizing,
}

/// What a ResourceQuota must have left for a workload to go from the requests `before` to those `after`.
fn quota_need(row: &Row, before: &Fitted<'_>, after: &Fitted<'_>, room: &Room) -> Option<(Resource, Quantity)> {
    let resource = Resource::ALL.into_iter().find(|resource| resource.name() == room.resource)?;
    let (before, after) = (before.pod_total(resource), after.pod_total(resource));
    (after > before).then(|| (resource, after.times(row.most_pods()).minus(before.times(row.replicas()))))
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
                self.leave(subject, resource, "the baseline file skips or overrides this request");
                return Ok(());
            }
            let name = resource.name();
            draft.comments.extend(obstacle.map(|reason| format!("Risk: it needs {wanted} of {name}, but {reason}.")));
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
        let (matched, is_exact) = self.namesakes.matching(subject.row, subject.target);
        if !is_exact {
            draft.decisions.push("narrow this rule's `match`, since it also covers another workload".to_owned());
        }
        let mut comments =
            vec![format!("{}.", subject.title()), format!("Evidence: {}.", subject.replicas.describe(self.source))];
        for resource in draft.requests.keys() {
            comments.extend(subject.autoscaler(*resource).map(|(autoscaler, percent)| {
                let (autoscaler, name) = (text::name(autoscaler), resource.name());
                format!("The {name} request allows for the autoscaler {autoscaler}, which adds replicas at {percent}% of it.")
            }));
        }
        comments.extend(draft.comments.into_iter().chain(subject.risk().map(str::to_owned)));
        comments.extend(draft.decisions.iter().map(|decision| format!("Your decision: {decision}.")));
        let is_active = draft.decisions.is_empty();
        *(if is_active { &mut self.sizing.active } else { &mut self.sizing.undecided }) += 1;
        let (workload, container) = (&subject.row.name, &subject.target.container.name);
        self.entries.push(Entry {
            stem: if workload.ends_with(container) {
                format!("{workload}-requests")
            } else {
                format!("{workload}-{container}-requests")
            },
            comments,
            rule: Some(fit::rule(&matched, &draft.requests)),
            is_active,
            summary: if is_active {
                "These requests are from measured usage."
            } else {
                "Your decision: these requests are from measured usage, but one may exceed a ResourceQuota, match \
                 another workload or lower a request."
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
        let (mut raised, mut lowered, mut tried) = (Draft::default(), Draft::default(), fitted.clone());
        let (mut unmeasured, mut is_close) = (Vec::new(), false);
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
                (None, Given::Chosen(has)) if need.is_far_below(has) && subject.replicas.has_history() => {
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
            self.sizing.without_data.entry(subject.row.title()).or_default().push(name);
        }
        self.sizing.kept += usize::from(is_close && raised.requests.is_empty() && lowered.requests.is_empty());
        for room in self.quota_room.get(&subject.row.namespace).into_iter().flatten() {
            if let Some((resource, need)) =
                quota_need(subject.row, before, &tried, room).filter(|(_, need)| *need > room.left)
            {
                let [need, left] = [need, room.left].map(|amount| resource.show(amount.as_f64().max(0.0)));
                raised.decisions.push(format!(
                    "raise the ResourceQuota {} first. It has {left} of {} left, and this workload would need {need} \
                     more with {}, which is the most that its autoscaler and a rolling update can give it",
                    room.quota,
                    room.resource,
                    text::count(usize::try_from(subject.row.most_pods()).unwrap_or(usize::MAX), "pod"),
                ));
            }
        }
        if self.add_entry(subject, raised) {
            *fitted = tried;
        }
        self.add_entry(subject, lowered);
        Ok(())
    }

    fn size_workload(&mut self, row: &'a Row, replicas_of: impl Fn(&'a str) -> &'a Replicas<'a>) -> Result<()> {
        let before = Fitted::new(self.suggester, &self.baseline, row);
        let (mut fitted, mut seen, active) = (before.clone(), HashSet::new(), self.sizing.active);
        // The last sample is the template's, if there is one. A live pod adds the sidecars that webhooks inject.
        for (sample, plan) in row.samples.iter().zip(&before.plans).rev() {
            for (place, container) in sample.pod.containers() {
                if !matches!(place, Place::Container(List::Ephemeral, _)) && seen.insert(&container.name) {
                    let target = Use { namespace: &row.namespace, pod: &sample.pod, container };
                    let subject = Subject { row, target, replicas: replicas_of(&container.name) };
                    self.size_container(&subject, plan, &before, &mut fitted)?;
                }
            }
        }
        for room in self.quota_room.get_mut(&row.namespace).into_iter().flatten() {
            room.left =
                room.left.minus(quota_need(row, &before, &fitted, room).map(|(_, need)| need).unwrap_or_default());
        }
        for resource in Resource::ALL {
            let total = self.sizing.added.entry(resource).or_default();
            *total = total.plus(fitted.pod_total(resource).minus(before.pod_total(resource)).times(row.replicas()));
        }
        if self.sizing.active > active && fitted.nodes().is_empty() {
            self.sizing.without_nodes.push(row.title());
        }
        Ok(())
    }
}

pub(super) fn entries(suggester: &Suggester<'_>, baseline: &Baseline, usage: &Usage) -> Result<(Vec<Entry>, Sizing)> {
    let audit = suggester.audit;
    let (by_container, none) = (usage.by_container(&audit.rows), Replicas::default());
    let mut sizer = Sizer {
        suggester,
        baseline: baseline.clone(),
        source: usage.source,
        namesakes: Namesakes::new(&audit.rows),
        quota_room: audit.quota_room.clone(),
        entries: Vec::new(),
        sizing: Sizing::default(),
    };
    for row in &audit.rows {
        let [namespace, kind, name] = row.id();
        sizer.size_workload(row, |container| by_container.get(&[namespace, kind, name, container]).unwrap_or(&none))?;
    }
    Ok((sizer.entries, sizer.sizing))
}
