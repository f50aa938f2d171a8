//! How many workloads are being replaced at once, in all namespaces, and how far the whole run has come.

use std::cell::{Cell, RefCell};
use std::collections::HashMap;
use std::time::Duration;

use tokio::time::Instant;

/// What the rollout of one namespace has last said of itself.
#[derive(Debug, Clone, Copy, Default)]
pub struct Share {
    /// The workloads whose replacement has yet to settle, or is about to begin.
    pub busy: usize,
    /// Those of them whose replacement had settled, and is in doubt again.
    pub in_doubt: usize,
    /// The workloads with a replacement that has settled.
    pub succeeded: usize,
    pub pods_done: usize,
    pub pods_left: usize,
}

#[derive(Default)]
pub struct Pace {
    pub(super) parallel: usize,
    shares: RefCell<HashMap<String, Share>>,
    is_halted: Cell<bool>,
    /// When the first pod's turn came.
    start: Cell<Option<Instant>>,
    /// How long after that the latest pod was done.
    time_spent: Cell<Duration>,
}

impl Pace {
    pub fn new(parallel: usize) -> Self {
        Self { parallel, ..Self::default() }
    }

    pub(super) fn update(&self, namespace: &str, share: Share) {
        let before = self.shares.borrow_mut().insert(namespace.to_owned(), share).unwrap_or_default();
        if let Some(start) = self.start.get()
            && share.pods_done > before.pods_done
        {
            self.time_spent.set(start.elapsed());
        }
    }

    fn total(&self, part: fn(&Share) -> usize) -> usize {
        self.shares.borrow().values().map(part).sum()
    }

    /// Whether one more workload may begin. The first goes alone, and each success makes room for another.
    pub(super) fn has_room(&self) -> bool {
        self.start.set(self.start.get().or(Some(Instant::now())));
        let limit = self.parallel.min(1 + self.total(|share| share.succeeded));
        self.total(|share| share.busy) < limit && self.total(|share| share.in_doubt) == 0
    }

    pub(super) fn halt(&self) {
        self.is_halted.set(true);
    }

    /// Whether something has failed in any namespace, so that nothing new may begin.
    pub(super) fn is_halted(&self) -> bool {
        self.is_halted.get()
    }

    /// How many pods are done and left, and how long those would take at the rate so far.
    fn progress(&self) -> String {
        let done = self.total(|share| share.pods_done);
        let left = self.total(|share| share.pods_left);
        if done == 0 || left == 0 {
            return format!("{done} done, {left} left");
        }
        let seconds = (self.time_spent.get().as_secs_f64() * left as f64 / done as f64).ceil();
        let estimate = humantime::format_duration(Duration::from_secs(seconds as u64));
        format!("{done} done, {left} left, about {estimate} to go")
    }

    /// Shows the progress on a terminal.
    pub(super) fn show_wait(&self, reason: &str) {
        tracing::info!("{}; waiting: {reason}", self.progress());
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_run_widens_with_each_success_up_to_its_limit() {
        let room = |busy: usize, succeeded: usize| {
            let pace = Pace::new(3);
            pace.update("a", Share { busy, ..Share::default() });
            pace.update("b", Share { succeeded, ..Share::default() });
            pace.has_room()
        };
        assert_eq!(
            [room(0, 0), room(1, 0), room(1, 1), room(2, 1), room(2, 9), room(3, 9)],
            [true, false, true, false, true, false]
        );
    }

    #[tokio::test(start_paused = true)]
    async fn the_time_to_go_does_not_grow_during_a_wait() {
        let pace = Pace::new(1);
        pace.update("a", Share { pods_left: 4, ..Share::default() });
        assert!(pace.has_room());
        assert_eq!(pace.progress(), "0 done, 4 left");
        for _ in 0..2 {
            tokio::time::advance(Duration::from_secs(30)).await;
            pace.update("a", Share { pods_done: 1, pods_left: 3, ..Share::default() });
            assert_eq!(pace.progress(), "1 done, 3 left, about 1m 30s to go");
        }
    }
}
