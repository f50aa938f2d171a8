//! How a rollout ends, why it stops, and how that leaves the workload.

use super::journal::LeaseLost;
use crate::cluster;

/// What became of the workload at which a rollout stopped.
#[derive(Debug, Default)]
pub enum Undo {
    /// podmend's changes are not known to be at fault, so there is nothing to take back.
    #[default]
    NotNeeded,
    /// The run ended before the undo did.
    Unfinished,
    /// It runs again, and this pod is Ready. `hold` is the name under which it is held, if it is.
    Done { pod: String, hold: Option<String>, differences: Vec<String> },
    /// It was not put back, for this reason. The commands do that.
    NotDone { reason: String, commands: Vec<String> },
}

#[derive(Debug, Default)]
pub struct Stop {
    /// The pod whose turn it was, if it was any pod's.
    pub pod: Option<String>,
    pub reason: String,
    /// The last lines that the failed container has logged.
    pub log: Vec<String>,
    /// What the reader should know or do next.
    pub notes: Vec<String>,
    pub undo: Undo,
}

impl Stop {
    pub(super) fn at(pod: &str, reason: String) -> Self {
        Self { pod: Some(pod.to_owned()), reason, ..Self::default() }
    }
}

#[derive(Debug, Default)]
pub struct Ending {
    pub replaced: usize,
    pub stops: Vec<Stop>,
    pub leaves_a_problem: bool,
    /// The replacements that are not known to run. The next rollout begins with them.
    pub unfinished: Vec<String>,
}

impl Ending {
    pub fn is_success(&self) -> bool {
        self.stops.is_empty() && !self.leaves_a_problem && self.unfinished.is_empty()
    }
}

fn code(error: &anyhow::Error) -> Option<u16> {
    error.downcast_ref().and_then(cluster::Error::code)
}

/// Whether an error ends the whole run at once, since waiting would not help.
pub(super) fn is_fatal(error: &anyhow::Error) -> bool {
    error.is::<LeaseLost>() || code(error) == Some(401)
}

/// Whether an error says only that one request is not allowed or not valid.
pub(super) fn is_refusal(error: &anyhow::Error) -> bool {
    !is_fatal(error) && error.downcast_ref().is_some_and(|error: &cluster::Error| !error.is_transient())
}

pub(super) fn explain(error: &anyhow::Error) -> String {
    match code(error) {
        Some(401) => format!("the API server no longer accepts your credential ({error}). Log in again"),
        _ => format!("{error:#}"),
    }
}
