//! Why a rollout stops, and how that leaves the workload.

use crate::cluster;

/// What became of the workload at which a rollout stopped.
#[derive(Debug, Default)]
pub enum Aftermath {
    /// podmend's changes are not known to be at fault, so there is nothing to take back.
    #[default]
    Unchanged,
    /// It runs as it did before, in this pod. If its owner is held, this says so.
    Restored { pod: String, hold: Option<String> },
    /// It was not put back, for this reason. The steps do that.
    NotRestored { reason: String, steps: Vec<String> },
}

#[derive(Debug, Default)]
pub struct Stop {
    pub reason: String,
    /// The last lines that the failed container has logged.
    pub log: Vec<String>,
    /// What the reader should know or do next.
    pub notes: Vec<String>,
    pub aftermath: Aftermath,
}

impl From<String> for Stop {
    fn from(reason: String) -> Self {
        Self { reason, ..Self::default() }
    }
}

impl Stop {
    /// A call that failed while podmend was doing something. Waiting does not cure an expired credential.
    pub(super) fn failed_call(doing: &str, error: &cluster::Error) -> Self {
        if error.code() == Some(401) {
            return format!(
                "the API server no longer accepts your credential, so podmend cannot {doing}. Log in again, then \
                 run the rollout again"
            )
            .into();
        }
        format!("cannot {doing}: {error}").into()
    }
}
