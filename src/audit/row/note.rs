//! A remark on a row that does not change its verdict.

use std::fmt;

use serde::{Serialize, Serializer};

/// The notes that most workloads have are told apart, so that a report can count them and leave out their text.
#[derive(Debug, Clone, PartialEq, Eq)]
pub enum Note {
    /// These containers get the requests of the built-in baseline.
    PlaceholderRequests {
        containers: String,
    },
    /// These containers have no request, in a pod that is running or else in the template.
    NoRequest {
        resource: &'static str,
        containers: String,
        is_running: bool,
    },
    Other(String),
}

impl fmt::Display for Note {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Self::PlaceholderRequests { containers } => write!(
                f,
                "these containers get podmend's placeholder requests: {containers}; `check --suggest` with \
                 `--usage` or `--prometheus URL` writes a rule with requests from measured usage"
            ),
            Self::NoRequest { resource, containers, is_running } => {
                let whose = if *is_running { "a running pod has" } else { "as written it has" };
                write!(f, "{whose} no {resource} request for: {containers}")
            }
            Self::Other(text) => f.write_str(text),
        }
    }
}

impl Serialize for Note {
    fn serialize<S: Serializer>(&self, serializer: S) -> Result<S::Ok, S::Error> {
        serializer.collect_str(self)
    }
}
