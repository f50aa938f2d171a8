//! The strictest Pod Security level that pods meet.

use crate::mend::Context;
use crate::pod::Pod;
use crate::standards::{self, Level};

/// `None` is the level `privileged`, which every pod meets.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub struct Levels {
    /// By the running pods, and by new ones as they are admitted today.
    pub now: Option<Level>,
    pub after_mending: Option<Level>,
}

impl Default for Levels {
    /// Those of no pod at all.
    fn default() -> Self {
        Self { now: Some(Level::Restricted), after_mending: Some(Level::Restricted) }
    }
}

pub fn met_by(pod: &Pod, cx: &Context<'_>) -> Option<Level> {
    let is_met = |level: &Level| cx.is_exempt || standards::check(pod, *level, cx.version).is_empty();
    [Level::Restricted, Level::Baseline].into_iter().find(is_met)
}

impl Levels {
    /// Those that two sets of pods both meet.
    #[must_use]
    pub fn and(self, other: Self) -> Self {
        Self { now: self.now.min(other.now), after_mending: self.after_mending.min(other.after_mending) }
    }
}
