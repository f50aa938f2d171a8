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
    /// The workloads with a replacement that has settled.
    pub succeeded: usize,
    pub pods_done: usize,
    pub pods_left: usize,
}

pub struct Pace {
    pub(super) parallel: usize,
    shares: RefCell<HashMap<String, Share>>,
    is_halted: Cell<bool>,
    /// When the first pod's turn came.
    start: Cell<Option<Instant>>,
}

impl Pace {
    pub fn new(parallel: usize) -> Self {
        Self { parallel, shares: RefCell::default(), is_halted: Cell::new(false), start: Cell::new(None) }
    }

    pub(super) fn update(&self, namespace: &str, share: Share) {
        self.shares.borrow_mut().insert(namespace.to_owned(), share);
    }

    fn total(&self, part: fn(&Share) -> usize) -> usize {
        self.shares.borrow().values().map(part).sum()
    }

    /// Whether one more workload may begin. The first goes alone, and each success makes room for another.
    pub(super) fn has_room(&self) -> bool {
        self.start.set(self.start.get().or(Some(Instant::now())));
        self.total(|share| share.busy) < self.parallel.min(1 + self.total(|share| share.succeeded))
    }

    pub(super) fn halt(&self) {
        self.is_halted.set(true);
    }

    /// Whether something has failed in any namespace, so that nothing new may begin.
    pub(super) fn is_halted(&self) -> bool {
        self.is_halted.get()
    }

    /// Shows the progress on a terminal.
    pub(super) fn show_wait(&self, reason: &str) {
        let done = self.total(|share| share.pods_done);
        let left = self.total(|share| share.pods_left);
        let estimate = match self.start.get() {
            Some(start) if done > 0 && left > 0 => {
                let seconds = (start.elapsed().as_secs_f64() * left as f64 / done as f64).ceil();
                format!(", about {} to go", humantime::format_duration(Duration::from_secs(seconds as u64)))
            }
            _ => String::new(),
        };
        tracing::info!("{done} done, {left} left{estimate}; waiting: {reason}");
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
}
