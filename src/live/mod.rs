//! Judgements of one running pod: its verdict, what a restart would change, drift, failed starts and loops.

pub mod churn;
pub mod drift;
pub mod nodes;
mod pod;
pub mod replacement;
pub mod resize;
mod stale;
pub mod start;
pub mod status;

use std::fmt;

use serde::Serialize;

pub use pod::LivePod;
pub use stale::{Assessment, Stale};

/// How a workload or a pod stands towards its level, from best to worst.
#[derive(Debug, Clone, Copy, Default, PartialEq, Eq, PartialOrd, Ord, Hash, Serialize)]
#[serde(rename_all = "kebab-case")]
pub enum Verdict {
    /// It meets the level as it is.
    #[default]
    Passes,
    /// It meets the level once podmend admits it.
    Mendable,
    /// It would be admitted, and may not start.
    AtRisk,
    /// It does not meet the level, whatever the baseline injects.
    Blocked,
}

impl Verdict {
    pub const ALL: [Self; 4] = [Self::Passes, Self::Mendable, Self::AtRisk, Self::Blocked];

    pub fn as_str(self) -> &'static str {
        match self {
            Self::Passes => "passes",
            Self::Mendable => "mendable",
            Self::AtRisk => "at-risk",
            Self::Blocked => "blocked",
        }
    }
}

impl fmt::Display for Verdict {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.pad(self.as_str())
    }
}
