//! Works out where the amounts that podmend gives would get pods refused by a ResourceQuota.

use std::collections::{BTreeMap, BTreeSet, HashMap};
use std::sync::Arc;

use crate::cluster::state::ClusterState;
use crate::finding::{Finding, Problem, Remedy};
use crate::mend::Context;
use crate::namespace::Quota;
use crate::pod::{Path, Place, Pod, Quantity, text};

/// What some pods take of one entry of a quota.
#[derive(Debug, Clone, Copy, Default)]
struct Totals {
    /// The live pods as they are, which a quota's `status.used` includes.
    live: Quantity,
    /// The pods that do not exist yet, as they are written.
    pending: Quantity,
    /// All of them, once they are mended.
    mended: Quantity,
}

/// What a workload's pods take, by the name of each quota and the key in its `spec.hard`.
#[derive(Debug, Default)]
pub struct Demand(BTreeMap<(String, String), Totals>);

/// What one pod takes of an entry. A scope can make its count depend on its requests.
fn share(pod: &Pod, quota: &Quota, key: &str, cx: &Context<'_>) -> Quantity {
    let (side, resource) = Quota::amount_of(key);
    match key {
        _ if !quota.covers(pod, &cx.limit_ranges) => Quantity::default(),
        "pods" | "count/pods" => Quantity::from_json(&1.into()).unwrap_or_default(),
        _ if matches!(side, "requests" | "limits") => {
            cx.limit_ranges.pod_total(pod, side, resource).unwrap_or_default()
        }
        _ => Quantity::default(),
    }
}

impl Demand {
    /// Adds a live pod, or with `replicas` that many pods that do not exist yet.
    pub fn add(&mut self, before: &Pod, after: &Pod, replicas: Option<i64>, cx: &Context<'_>) {
        for quota in &cx.quotas {
            for key in quota.hard.keys() {
                let totals = self.0.entry((quota.name.clone(), key.clone())).or_default();
                let total = |pod| share(pod, quota, key, cx).times(replicas.unwrap_or(1));
                let unmended = if replicas.is_some() { &mut totals.pending } else { &mut totals.live };
                *unmended = unmended.plus(total(before));
                totals.mended = totals.mended.plus(total(after));
            }
        }
    }
}

/// A finding if podmend's amounts bring a pod under a quota that demands an amount which it lacks.
pub fn refusal(authored: &Pod, mended: &Pod, cx: &Context<'_>) -> Option<Finding> {
    let mut further = cx.quotas.iter().filter(|quota| !quota.covers(authored, &cx.limit_ranges));
    further.find_map(|quota| {
        let (side, resource) = quota.missing_amount(mended, &cx.limit_ranges)?;
        let amount = format!("{side}.{resource}");
        let problem = Problem::RefusedByQuota { quota: quota.name.clone(), amount: amount.clone() };
        let field = mended.path(Place::Pod, Path::new(["resources", side, resource]));
        Some(Finding::new(field, problem, Remedy::GiveAmount { amount }))
    })
}

/// One entry of a ResourceQuota's `spec.hard`.
struct Bound<'a> {
    key: &'a str,
    hard: Quantity,
    /// What the pods take without podmend's changes.
    used: Quantity,
    /// What those changes add.
    added: Quantity,
}

fn bounds<'a>(quota: &'a Quota, demands: &[&Demand]) -> impl Iterator<Item = Bound<'a>> {
    quota.hard.iter().map(move |(key, hard)| {
        let entry = (quota.name.clone(), key.clone());
        let sum = |part: fn(&Totals) -> Quantity| {
            demands.iter().filter_map(|demand| demand.0.get(&entry)).map(part).fold(Quantity::default(), Quantity::plus)
        };
        let live = sum(|totals| totals.live);
        let pending = sum(|totals| totals.pending);
        let used = quota.used.get(key).unwrap_or(&live).plus(pending);
        Bound { key, hard: *hard, used, added: sum(|totals| totals.mended).minus(live).minus(pending) }
    })
}

/// How much more of one resource a ResourceQuota lets pods request.
#[derive(Debug, Clone)]
pub struct Room {
    pub quota: Arc<Quota>,
    pub resource: String,
    pub left: Quantity,
}

/// How the ResourceQuotas stand once every pod is mended.
#[derive(Debug, Default)]
pub struct Quotas {
    /// The namespaces where one would refuse mended pods.
    pub exceeded: BTreeSet<String>,
    pub warnings: Vec<String>,
    /// By namespace.
    pub room: HashMap<String, Vec<Room>>,
}

impl Quotas {
    /// Takes each workload's demand, after its namespace.
    pub fn judge<'a>(state: &ClusterState, demands: impl Iterator<Item = (&'a str, &'a Demand)>) -> Self {
        let mut by_namespace: BTreeMap<&str, Vec<&Demand>> = BTreeMap::new();
        demands.for_each(|(namespace, demand)| by_namespace.entry(namespace).or_default().push(demand));
        let mut quotas = Self::default();
        for (namespace, demands) in by_namespace {
            for quota in state.quotas.of(namespace) {
                bounds(quota, &demands).for_each(|bound| quotas.add(namespace, quota, &bound));
            }
        }
        quotas
    }

    fn add(&mut self, namespace: &str, quota: &Arc<Quota>, &Bound { key, hard, used, added }: &Bound<'_>) {
        if let ("requests", resource) = Quota::amount_of(key) {
            let room =
                Room { quota: quota.clone(), resource: resource.to_owned(), left: hard.minus(used).minus(added) };
            self.room.entry(namespace.to_owned()).or_default().push(room);
        }
        if added > Quantity::default() && used.plus(added) > hard {
            self.exceeded.insert(namespace.to_owned());
            self.warnings.push(format!(
                "podmend would add {added} to {} in {namespace}, where {used} is already counted. That would exceed \
                 the hard limit of {hard} in the ResourceQuota {}. Pods would be refused; raise the quota, or set \
                 smaller requests or limits in a rule",
                text::name(key),
                quota.name,
            ));
        }
    }
}
