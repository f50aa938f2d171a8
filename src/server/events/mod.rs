//! Events: a bounded queue for what happens once, and a schedule for findings that stand.
//!
//! kube's `Recorder` is not used, because it folds reports with different notes into one series,
//! and forgets a series after six minutes.

mod queue;
mod report;
mod writer;

use std::collections::HashMap;
use std::hash::{BuildHasher, RandomState};
use std::sync::{Arc, Mutex, MutexGuard, PoisonError, Weak};
use std::time::Duration;

use prometheus_client::metrics::counter::Counter;
use tokio::sync::Notify;
use tokio::time::Instant;

use queue::Queue;
pub use report::{Reason, Report, Subject, listed, notes};
pub use writer::write_for_ever;

/// How many standing reports are picked at a time, so that a new report never waits behind many renewals.
const BATCH: usize = 20;

/// A report of something that stays true. Its Event is written now, and renewed for as long as anyone holds this.
pub type Held = Arc<Report>;

#[derive(Debug, Default)]
struct Waiting {
    single: Queue,
    /// By the report's hash, with when it is next due.
    standing: HashMap<u64, (Weak<Report>, Instant)>,
    batch: Vec<u64>,
    /// Whether the last job was a single report. The two kinds take turns, so neither starves.
    was_single: bool,
}

/// A write that is due.
#[derive(Debug, PartialEq)]
struct Job {
    report: Report,
    count: i32,
    standing: Option<u64>,
}

/// The reports that are yet to be written. Adding one never waits.
#[derive(Debug)]
pub struct Events {
    waiting: Mutex<Waiting>,
    hasher: RandomState,
    added: Notify,
    renewal: Duration,
    overflow: Counter,
}

/// The standing reports to write next, the first last. Each namespace's first comes before any namespace's second.
fn next_batch(standing: &HashMap<u64, (Weak<Report>, Instant)>, now: Instant) -> Vec<u64> {
    let due = standing.iter().filter(|(_, (_, due))| *due <= now);
    let mut due: Vec<_> = due.filter_map(|(id, (held, due))| Some((held.upgrade()?, *due, *id))).collect();
    due.sort_by_cached_key(|(report, due, _)| (report.rank(), *due));
    let mut taken = HashMap::new();
    let mut batch = Vec::new();
    for (report, _, id) in &due {
        let turn: &mut usize = taken.entry(&report.subject.namespace).or_default();
        batch.extend((*turn < BATCH).then_some((*turn, *id)));
        *turn += 1;
    }
    batch.sort_by_key(|(turn, _)| *turn);
    batch.into_iter().take(BATCH).rev().map(|(_, id)| id).collect()
}

impl Events {
    /// `overflow` counts the reports that find the queue full.
    pub fn new(renewal: Duration, overflow: Counter) -> Self {
        Self { waiting: Mutex::default(), hasher: RandomState::new(), added: Notify::new(), renewal, overflow }
    }

    fn waiting(&self) -> MutexGuard<'_, Waiting> {
        self.waiting.lock().unwrap_or_else(PoisonError::into_inner)
    }

    /// Reports something that has happened.
    pub fn send(&self, report: Report) {
        if self.waiting().single.push(report) {
            self.overflow.inc();
        }
        self.added.notify_one();
    }

    /// Reports something that is so until the result is dropped. Holding it again causes no write.
    #[must_use]
    pub fn hold(&self, report: Report) -> Held {
        let id = self.hasher.hash_one(&report);
        let mut waiting = self.waiting();
        if let Some(held) = waiting.standing.get(&id).and_then(|(held, _)| held.upgrade()) {
            return held;
        }
        let held = Arc::new(report);
        waiting.standing.insert(id, (Arc::downgrade(&held), Instant::now()));
        self.added.notify_one();
        held
    }

    fn next_standing(&self, waiting: &mut Waiting, now: Instant) -> Option<Job> {
        if waiting.batch.is_empty() {
            waiting.standing.retain(|_, (held, _)| held.strong_count() > 0);
            waiting.batch = next_batch(&waiting.standing, now);
        }
        while let Some(id) = waiting.batch.pop() {
            if let Some((held, due)) = waiting.standing.get_mut(&id)
                && let Some(held) = held.upgrade()
            {
                *due = now + self.renewal;
                return Some(Job { report: Report::clone(&held), count: 1, standing: Some(id) });
            }
        }
        None
    }

    fn try_next(&self) -> Result<Job, Option<Instant>> {
        let mut waiting = self.waiting();
        let now = Instant::now();
        let standing_first = std::mem::take(&mut waiting.was_single) || waiting.single.is_empty();
        if standing_first && let Some(job) = self.next_standing(&mut waiting, now) {
            return Ok(job);
        }
        let Some((report, count)) = waiting.single.pop() else {
            return Err(waiting.standing.values().map(|(_, due)| *due).min());
        };
        waiting.was_single = true;
        Ok(Job { count, report, standing: None })
    }

    /// Waits until a write is due.
    async fn next(&self) -> Job {
        loop {
            match self.try_next() {
                Ok(job) => return job,
                Err(Some(due)) => drop(tokio::time::timeout_at(due, self.added.notified()).await),
                Err(None) => self.added.notified().await,
            }
        }
    }

    /// Makes a standing report due again, after a write that failed.
    fn retry(&self, id: u64) {
        if let Some((_, due)) = self.waiting().standing.get_mut(&id) {
            *due = Instant::now();
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    const RENEWAL: Duration = Duration::from_secs(1800);

    fn report(kind: &str, note: &str) -> Report {
        Report::new(&Subject::core("db", kind, "name", "uid"), Reason::Unreconciled, note)
    }

    #[tokio::test(start_paused = true)]
    async fn a_standing_report_is_renewed_until_its_last_holder_lets_go() {
        let events = Events::new(RENEWAL, Counter::default());
        let start = Instant::now();
        let first = events.hold(report("Pod", "a"));
        events.next().await;
        let second = events.hold(report("Pod", "a"));
        drop(first);
        events.next().await;
        assert_eq!(start.elapsed(), RENEWAL);
        drop(second);
        assert!(tokio::time::timeout(RENEWAL * 3, events.next()).await.is_err());
    }

    #[tokio::test(start_paused = true)]
    async fn owners_come_before_their_pods() {
        let events = Events::new(RENEWAL, Counter::default());
        let _pods: Vec<_> = (0..100).map(|index| events.hold(report("Pod", &index.to_string()))).collect();
        tokio::time::advance(Duration::from_secs(1)).await;
        let owner = events.hold(report("StatefulSet", "late"));
        assert_eq!(events.next().await.report, *owner);
    }

    #[tokio::test(start_paused = true)]
    async fn one_namespaces_backlog_does_not_delay_anothers_standing_report() {
        let events = Events::new(RENEWAL, Counter::default());
        let _backlog: Vec<_> = (0..1000).map(|index| events.hold(report("Job", &index.to_string()))).collect();
        tokio::time::advance(Duration::from_secs(1)).await;
        let late = events.hold(Report::new(&Subject::core("other", "Pod", "name", "uid"), Reason::Unreconciled, ""));
        events.next().await;
        assert_eq!(events.next().await.report, *late);
    }

    #[tokio::test]
    async fn repeats_share_a_place_in_the_queue_and_overflow_is_counted() {
        let overflow = Counter::default();
        let events = Events::new(RENEWAL, overflow.clone());
        for note in [0, 0, 0].into_iter().chain(1..queue::CAPACITY + 2) {
            events.send(report("Pod", &note.to_string()));
        }
        assert_eq!((events.next().await.count, overflow.get()), (3, 2));
    }
}
