//! Warns where the amounts that podmend gives would exceed a ResourceQuota. No I/O happens here.

use serde_json::Value;

use super::row::Row;
use crate::pod::{LimitRanges, Pod, Quantity, json, text};

/// The amounts that a quota can bound and podmend can change.
const COUNTED: [(&str, &str); 6] = [
    ("requests", "cpu"),
    ("requests", "memory"),
    ("requests", "ephemeral-storage"),
    ("limits", "cpu"),
    ("limits", "memory"),
    ("limits", "ephemeral-storage"),
];

/// What some pods take of one amount.
#[derive(Debug, Clone, Copy, Default)]
struct Totals {
    /// The live pods as they are, which a quota's `status.used` includes.
    live: Quantity,
    /// The pods that do not exist yet, as they are written.
    pending: Quantity,
    /// All of them, once they are mended.
    mended: Quantity,
}

/// What a workload's pods take of each amount in [`COUNTED`].
#[derive(Debug, Default)]
pub struct Demand([Totals; COUNTED.len()]);

impl Demand {
    /// Adds a live pod, or with `replicas` that many pods that do not exist yet.
    pub fn add(&mut self, before: &Pod, after: &Pod, replicas: Option<i64>, ranges: &LimitRanges) {
        for ((side, resource), totals) in COUNTED.into_iter().zip(&mut self.0) {
            let total = |pod| ranges.pod_total(pod, side, resource).unwrap_or_default().times(replicas.unwrap_or(1));
            let unmended = if replicas.is_some() { &mut totals.pending } else { &mut totals.live };
            *unmended = unmended.plus(total(before));
            totals.mended = totals.mended.plus(total(after));
        }
    }
}

/// Whether a ResourceQuota counts only some pods, so that it may not count those that podmend mends.
pub fn is_scoped(quota: &Value) -> bool {
    !json::items(quota, &["spec", "scopes"]).is_empty() || !json::is_empty(&quota["spec"]["scopeSelector"])
}

/// One entry of a ResourceQuota's `spec.hard`.
struct Bound<'a> {
    key: &'a str,
    /// An item of [`COUNTED`].
    counted: (&'a str, &'a str),
    hard: Quantity,
    /// What the pods take without podmend's changes, and what those changes add.
    used: Quantity,
    added: Quantity,
}

fn bounds<'a>(quota: &'a Value, rows: &[&Row]) -> impl Iterator<Item = Bound<'a>> {
    json::members(quota, &["spec", "hard"]).filter_map(move |(key, hard)| {
        // `cpu` alone means `requests.cpu`.
        let counted = key.split_once('.').unwrap_or(("requests", key));
        let (index, hard) = (COUNTED.iter().position(|known| *known == counted)?, Quantity::from_json(hard).ok()?);
        let sum = |part: fn(Totals) -> Quantity| {
            rows.iter().map(|row| part(row.demand.0[index])).fold(Quantity::default(), Quantity::plus)
        };
        let (live, pending) = (sum(|totals| totals.live), sum(|totals| totals.pending));
        let used = Quantity::from_json(&quota["status"]["used"][key]).unwrap_or(live).plus(pending);
        Some(Bound { key, counted, hard, used, added: sum(|totals| totals.mended).minus(live).minus(pending) })
    })
}

fn name(quota: &Value) -> String {
    text::name(json::string(quota, &["metadata", "name"])).into_owned()
}

/// The warnings for one ResourceQuota, given the rows of its namespace.
pub fn warnings(namespace: &str, quota: &Value, rows: &[&Row]) -> Vec<String> {
    let is_exceeded =
        |bound: &Bound<'_>| bound.added > Quantity::default() && bound.used.plus(bound.added) > bound.hard;
    let warning = |Bound { key, hard, used, added, .. }| {
        format!(
            "podmend would add {added} to {key} in {namespace}, where {used} is already counted. That would exceed the \
             hard limit of {hard} in the ResourceQuota {}{}. Pods would be refused; raise the quota, or set smaller \
             requests or limits in a rule",
            name(quota),
            if is_scoped(quota) { ", if its scopes cover those pods" } else { "" },
        )
    };
    bounds(quota, rows).filter(is_exceeded).map(warning).collect()
}

/// How much more of one resource a ResourceQuota lets pods request.
#[derive(Debug, Clone)]
pub struct Room {
    pub quota: String,
    pub resource: String,
    pub left: Quantity,
}

/// What one ResourceQuota has left, once the pods of these rows are mended.
pub fn room(quota: &Value, rows: &[&Row]) -> Vec<Room> {
    let room = |Bound { counted: (_, resource), hard, used, added, .. }| Room {
        quota: name(quota),
        resource: resource.to_owned(),
        left: hard.minus(used).minus(added),
    };
    bounds(quota, rows).filter(|bound| bound.counted.0 == "requests").map(room).collect()
}
