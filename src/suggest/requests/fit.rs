//! Tries requests on one workload's pods with the planner that admission uses, and against the nodes.

use std::collections::BTreeMap;

use anyhow::Result;
use k8s_openapi::api::core::v1::Node;
use serde_json::{Value, json};

use crate::baseline::{Baseline, literal};
use crate::check::WorkloadReport;
use crate::finding::{Finding, Problem};
use crate::live::nodes::{allocatable, is_cordoned, is_open_to_all, is_selected};
use crate::mend::Plan;
use crate::namespace::LimitRanges;
use crate::pod::resources::request;
use crate::pod::{Key, Quantity, fields};
use crate::sizing::Resource;
use crate::suggest::Suggester;

/// The share of a node that one pod may request. The rest is for the DaemonSets that run there.
const NODE_SHARE: f64 = 0.9;

/// The requests of one container.
pub(super) type Requests = BTreeMap<Resource, Quantity>;

/// The keys of a rule that gives these requests.
pub(super) fn rule(matched: &Value, requests: &Requests) -> Value {
    let requests: Value = requests.iter().map(|(resource, amount)| (resource.name(), amount.to_string())).collect();
    json!({"match": matched, "defaults": {"container": {"resources": {"requests": requests}}}})
}

/// Why a value that a rule gives is not set.
fn reason(finding: &Finding) -> Option<String> {
    if let Problem::NotSet { reason, .. } = &finding.problem { Some(reason.clone()) } else { None }
}

/// The plans for one workload's pods, with the requests that have been chosen for it so far.
#[derive(Clone)]
pub(super) struct Fitted<'a> {
    suggester: &'a Suggester<'a>,
    report: &'a WorkloadReport,
    by_container: BTreeMap<&'a str, Requests>,
    /// One for each of the report's samples.
    pub plans: Vec<Plan>,
}

impl<'a> Fitted<'a> {
    pub fn new(suggester: &'a Suggester<'a>, baseline: &Baseline, report: &'a WorkloadReport) -> Self {
        let plans = report.next.samples.iter().map(|sample| suggester.plan(baseline, report, sample)).collect();
        Self { suggester, report, by_container: BTreeMap::new(), plans }
    }

    pub fn limit_ranges(&self) -> LimitRanges {
        self.suggester.report.state.limit_ranges.get(&self.report.name.namespace).cloned().unwrap_or_default()
    }

    /// What the largest of the pods requests.
    pub fn pod_total(&self, resource: Resource) -> Quantity {
        let ranges = self.limit_ranges();
        let totals = self.plans.iter().filter_map(|plan| ranges.pod_total(&plan.pod, "requests", resource.name()));
        totals.max().unwrap_or_default()
    }

    /// The same with one more request. `baseline` is left as it was.
    pub fn with(
        &self,
        baseline: &mut Baseline,
        container: &'a str,
        resource: Resource,
        amount: Quantity,
    ) -> Result<Self> {
        let mut by_container = self.by_container.clone();
        by_container.entry(container).or_default().insert(resource, amount);
        let named_rule = |(index, (container, requests)): (usize, (&&str, _))| {
            let mut rule = rule(&json!({"containers": [literal(container)]}), requests);
            rule["name"] = format!("suggested-{index}").into();
            rule
        };
        let rules: Value = by_container.iter().enumerate().map(named_rule).collect();
        let own_rules = baseline.rules.len();
        baseline.rules.extend(Baseline::from_tree(&json!({"rules": rules}))?.rules);
        let fitted = Self { by_container, ..Self::new(self.suggester, baseline, self.report) };
        baseline.rules.truncate(own_rules);
        Ok(fitted)
    }

    /// Whether a container of any of the pods requests this amount.
    pub fn gives(&self, container: &str, resource: Resource, amount: Quantity) -> bool {
        let of = |plan: &Plan| request(&plan.pod, plan.pod.find(container)?, resource.name());
        self.plans.iter().any(|plan| of(plan) == Some(amount))
    }

    /// Why a container does not get a request that a rule gives it.
    pub fn why_not_given(&self, container: &str, resource: Resource) -> String {
        let key = Key::named(&fields::REQUESTS, resource.name());
        let is_for_request =
            |finding: &&Finding| finding.container.as_deref() == Some(container) && finding.field.below == *key;
        let not_set = self.plans.iter().flat_map(|plan| &plan.findings).filter(is_for_request).find_map(reason);
        not_set.unwrap_or_else(|| "the baseline file skips or overrides this request".to_owned())
    }

    /// Why the pods cannot have the requests that they have here and did not have `before`.
    pub fn obstacle(&self, before: &Self, resource: Resource) -> Option<String> {
        let newly_not_set = |(plan, before): (&Plan, &Plan)| {
            plan.findings.iter().filter(|finding| !before.findings.contains(finding)).find_map(reason)
        };
        let has_grown = self.pod_total(resource) > before.pod_total(resource);
        let in_pod = self.plans.iter().zip(&before.plans).find_map(newly_not_set);
        if in_pod.is_none() && has_grown { self.obstacle_in_nodes(resource) } else { in_pod }
    }

    /// The nodes that are known to take the pods: those that they run on, and those that nothing keeps them off.
    ///
    /// A DaemonSet has to fit on each node, so it is taken to run on all that its `nodeSelector` allows.
    pub fn nodes(&self) -> Vec<&'a Node> {
        let Some(Plan { pod, .. }) = self.plans.last() else { return Vec::new() };
        let is_in_use = |node: &Node| self.report.running.requests.iter().any(|live| live.node == node.metadata.name);
        let is_open = |node: &Node| is_open_to_all(node) && !pod.spec.affinity.requires_certain_nodes();
        let takes_pods = |node: &&Node| {
            self.report.name.kind == "DaemonSet" || (!is_cordoned(node) && (is_in_use(node) || is_open(node)))
        };
        self.suggester.report.evidence.nodes.iter().filter(|node| is_selected(node, pod)).filter(takes_pods).collect()
    }

    fn obstacle_in_nodes(&self, resource: Resource) -> Option<String> {
        let holds = |node: &Node, resource: Resource| {
            let needed = self.pod_total(resource).as_f64();
            allocatable(node, resource.name()).is_none_or(|most| needed <= NODE_SHARE * most.as_f64())
        };
        let nodes = self.nodes();
        // One node has to hold both resources, unless none holds the other one as it is.
        let other = if resource == Resource::Cpu { Resource::Memory } else { Resource::Cpu };
        let holding_other: Vec<&Node> = nodes.iter().copied().filter(|node| holds(node, other)).collect();
        let size = |node: &&Node| allocatable(node, resource.name());
        let (which, node) = if self.report.name.kind == "DaemonSet" {
            ("smallest", nodes.into_iter().filter(|node| size(node).is_some()).min_by_key(size)?)
        } else {
            ("largest", if holding_other.is_empty() { nodes } else { holding_other }.into_iter().max_by_key(size)?)
        };
        let most = resource.show(size(&node)?.as_f64());
        (!holds(node, resource)).then(|| {
            format!("the pod would request more than {:.0}% of the {most} of its {which} node", NODE_SHARE * 100.0)
        })
    }
}
