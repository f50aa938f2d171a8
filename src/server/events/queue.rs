//! The reports of things that have happened, shared fairly between namespaces.

use std::collections::{BTreeMap, HashMap, VecDeque};
use std::ops::Bound;

use super::Report;

/// The most reports that can wait.
pub(super) const CAPACITY: usize = 1024;

/// Namespaces take turns. Every other turn goes only to those with a report of something that stops a pod.
#[derive(Debug, Default)]
pub(super) struct Queue {
    /// Each namespace's reports, with those that stop a pod first. None is empty.
    by_namespace: BTreeMap<String, VecDeque<Report>>,
    /// How often each report has happened since it was last written.
    counts: HashMap<Report, i32>,
    /// The namespace that had the last turn of each kind.
    last: [String; 2],
    is_urgent_turn: bool,
}

impl Queue {
    pub fn is_empty(&self) -> bool {
        self.counts.is_empty()
    }

    /// Adds a report, and says whether one had to be dropped. That is the last of the namespace that has the most.
    pub fn push(&mut self, report: Report) -> bool {
        if let Some(count) = self.counts.get_mut(&report) {
            *count = count.saturating_add(1);
            return false;
        }
        self.counts.insert(report.clone(), 1);
        let own = self.by_namespace.entry(report.subject.namespace.clone()).or_default();
        own.insert(if report.stops_pod { own.partition_point(|other| other.stops_pod) } else { own.len() }, report);
        let is_over = self.counts.len() > CAPACITY;
        if is_over {
            let is_harmless = |reports: &VecDeque<Report>| reports.back().is_some_and(|last| !last.stops_pod);
            let longest = self.by_namespace.values_mut().max_by_key(|reports| (reports.len(), is_harmless(reports)));
            longest.and_then(VecDeque::pop_back).map(|dropped| self.counts.remove(&dropped));
            self.by_namespace.retain(|_, reports| !reports.is_empty());
        }
        is_over
    }

    fn take_turn(&mut self, is_urgent: bool) -> Option<Report> {
        let last = &mut self.last[usize::from(is_urgent)];
        let later = self.by_namespace.range::<str, _>((Bound::Excluded(last.as_str()), Bound::Unbounded));
        *last = later.chain(&self.by_namespace).find(|(_, reports)| !is_urgent || reports[0].stops_pod)?.0.clone();
        let reports = self.by_namespace.get_mut(last)?;
        let report = reports.pop_front();
        if reports.is_empty() {
            self.by_namespace.remove(last);
        }
        report
    }

    /// The next report, and how often it has happened.
    pub fn pop(&mut self) -> Option<(Report, i32)> {
        self.is_urgent_turn = !self.is_urgent_turn;
        let report = self.take_turn(self.is_urgent_turn).or_else(|| self.take_turn(false))?;
        let count = self.counts.remove(&report).unwrap_or(1);
        Some((report, count))
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::server::events::{Reason, Subject};

    fn report(namespace: &str, note: usize, stops_pod: bool) -> Report {
        let subject = Subject::core(namespace, "Pod", "name", "uid");
        Report { stops_pod, ..Report::new(&subject, Reason::Unreconciled, &note.to_string()) }
    }

    fn position_of(wanted: &Report, queue: &mut Queue) -> Option<usize> {
        std::iter::from_fn(|| queue.pop()).position(|(report, _)| report == *wanted)
    }

    #[test]
    fn a_flood_in_one_namespace_neither_delays_nor_drops_anothers_report() {
        let mut queue = Queue::default();
        let quiet = report("quiet", 0, false);
        assert_eq!((0..3000).filter(|note| queue.push(report("busy", *note, true))).count(), 3000 - CAPACITY);
        queue.push(quiet.clone());
        assert_eq!(position_of(&quiet, &mut queue), Some(3));
    }

    #[test]
    fn what_stops_a_pod_goes_before_other_namespaces_and_its_own() {
        let mut queue = Queue::default();
        let refused = report("ns-9", 1, true);
        for number in 0..CAPACITY {
            queue.push(report(&format!("ns-{number}"), 0, false));
        }
        queue.push(refused.clone());
        assert_eq!(position_of(&refused, &mut queue), Some(0));
    }
}
