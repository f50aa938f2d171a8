//! Tells an owner that keeps replacing mended pods from one that scales or rolls.
//!
//! What counts is a replacement that was itself replaced while its owner's spec stayed the same.
//! Scaling and rolling change the spec, and a rolling restart replaces each pod only once.

use std::collections::HashMap;
use std::time::{Duration, Instant};

/// Times within a window, for each of a bounded number of objects.
#[derive(Debug)]
pub struct Tally {
    window: Duration,
    times: HashMap<String, Vec<Instant>>,
}

impl Tally {
    const MAX_OBJECTS: usize = 4096;
    const MAX_TIMES: usize = 64;

    pub fn new(window: Duration) -> Self {
        Self { window, times: HashMap::new() }
    }

    /// Counts one more for an object, and returns its total within the window.
    pub fn add(&mut self, object: &str, now: Instant) -> usize {
        let window = self.window;
        let is_recent = move |time: &Instant| now.duration_since(*time) < window;
        if self.times.len() >= Self::MAX_OBJECTS && !self.times.contains_key(object) {
            self.times.retain(|_, times| times.last().is_some_and(is_recent));
            if self.times.len() >= Self::MAX_OBJECTS {
                return 1;
            }
        }
        let times = self.times.entry(object.to_owned()).or_default();
        times.retain(is_recent);
        times.drain(..times.len().saturating_sub(Self::MAX_TIMES));
        times.push(now);
        times.len()
    }

    /// Takes one away from an object, and says whether it had one within the window.
    pub fn take(&mut self, object: &str, now: Instant) -> bool {
        let latest = self.times.get_mut(object).and_then(Vec::pop);
        latest.is_some_and(|time| now.duration_since(time) < self.window)
    }
}

/// The replacements of every owner.
#[derive(Debug)]
pub struct Churn {
    deletions: Tally,
    replaced_again: Tally,
}

/// When a replacement was first seen, and what its owner's spec was then.
#[derive(Debug, Clone, Copy)]
pub struct Replacement {
    pub at: Instant,
    pub generation: Option<i64>,
}

impl Churn {
    pub const WINDOW: Duration = Duration::from_secs(600);
    const REPLACEMENTS_IN_A_LOOP: usize = 3;

    pub fn new() -> Self {
        Self { deletions: Tally::new(Self::WINDOW), replaced_again: Tally::new(Self::WINDOW) }
    }

    /// A mended pod was deleted.
    pub fn pod_deleted(&mut self, owner: &str, now: Instant) {
        self.deletions.add(owner, now);
    }

    /// A mended pod appeared. Says whether it replaces one.
    pub fn pod_created(&mut self, owner: &str, now: Instant) -> bool {
        self.deletions.take(owner, now)
    }

    /// A replacement was deleted. Says whether that makes a loop.
    pub fn replacement_deleted(
        &mut self,
        owner: &str,
        replacement: Replacement,
        generation: Option<i64>,
        now: Instant,
    ) -> bool {
        let unchanged = replacement.generation == generation && now.duration_since(replacement.at) < Self::WINDOW;
        // Where the owner cannot be read, two rollouts in a row look like a loop, so it takes more.
        let needed = if generation.is_some() { Self::REPLACEMENTS_IN_A_LOOP } else { 2 * Self::REPLACEMENTS_IN_A_LOOP };
        unchanged && self.replaced_again.add(&format!("{owner}/{generation:?}"), now) >= needed
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    /// Whether five replacements, this far apart and under these generations, make a loop.
    fn loops(seconds: u64, generation: impl Fn(i64) -> i64) -> bool {
        let mut churn = Churn::new();
        let start = Instant::now();
        let at = |turn: i64| start + Duration::from_secs(seconds * turn.unsigned_abs());
        (0..5).any(|turn| {
            let replacement = Replacement { at: at(turn), generation: Some(generation(turn)) };
            churn.replacement_deleted("owner", replacement, Some(generation(turn + 1)), at(turn + 1))
        })
    }

    #[test]
    fn only_quick_replacements_under_one_spec_are_a_loop() {
        assert!(loops(30, |_| 1));
        assert!(!loops(30, |turn| turn));
        assert!(!loops(400, |_| 1));
    }

    #[test]
    fn a_pod_is_a_replacement_only_if_another_just_left() {
        let mut churn = Churn::new();
        let now = Instant::now();
        churn.pod_deleted("a", now);
        assert_eq!(
            [churn.pod_created("b", now), churn.pod_created("a", now), churn.pod_created("a", now)],
            [false, true, false]
        );
    }
}
