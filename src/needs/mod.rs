//! What a container needs in order to run under `restricted`, why, and how sure that is.
//!
//! Verdicts, remedies, trials and `--suggest` all read this one judgement.

pub mod client;
mod container;
mod identity;
mod inspection;
mod need;
mod risks;
#[cfg(test)]
mod tests;
mod volumes;
mod weigh;

pub use container::{Basis, Confinement, Observations, ObservedContainer, PlannedContainer};
pub use identity::Identity;
pub use inspection::Inspection;
pub use need::{Need, is_scratch};
pub use volumes::Loss;

/// The UID to try where nothing points to another: the usual `nonroot`.
pub const SOME_UID: i64 = 65532;

/// A need, and what shows it.
#[derive(Debug, Clone, PartialEq, Eq)]
pub struct Fact {
    pub need: Need,
    /// A clause about the container.
    pub reason: String,
    /// A guess is worth suggesting or trying, and its lack is no risk by itself.
    pub is_guess: bool,
}

impl Fact {
    pub fn new(need: Need, reason: impl Into<String>) -> Self {
        Self { need, reason: reason.into(), is_guess: false }
    }

    /// The same, once a trial has started the container with it. A trial's emptyDir tells nothing about an fsGroup.
    #[must_use]
    pub fn proved(self) -> Self {
        match self.need {
            Need::User { uid, .. } if self.is_guess => {
                Self::new(self.need, format!("it started as UID {uid} in a trial"))
            }
            _ => self,
        }
    }
}

/// The judgement of one container.
#[derive(Debug)]
pub struct Needs {
    pub identity: Identity,
    /// The needs that the mended container does not meet.
    pub unmet: Vec<Fact>,
    /// Other UIDs that a trial may try, the best first.
    pub other_users: Vec<i64>,
    /// Why the settings may be wrong or not enough. A rule is active only if there is none.
    pub doubts: Vec<String>,
    /// What it needs and `restricted` does not allow.
    pub obstacle: Option<String>,
    /// The harm to its volumes, even once it has all that it needs.
    pub losses: Vec<Loss>,
    /// Whether its program does its work as root, and would no longer.
    works_as_root: bool,
    /// Whether the baseline file gives it another user or a new fsGroup.
    pub changes_access: bool,
    /// Whether it has been seen to work with the settings, in a live pod or in a trial.
    pub is_proved: bool,
    /// Whether a trial has found no settings that start it.
    pub has_failed_trial: bool,
}

impl Needs {
    /// The fact about its UID.
    pub fn user(&self) -> Option<&Fact> {
        self.unmet.iter().find(|fact| matches!(fact.need, Need::User { .. }))
    }

    pub fn is_certain(&self) -> bool {
        self.doubts.is_empty() && self.obstacle.is_none() && self.losses.is_empty()
    }
}

/// Needs as a phrase, such as "`runAsUser: 5` and `fsGroup: 5`".
pub fn phrase<'a>(facts: impl IntoIterator<Item = &'a Fact>) -> String {
    let mut needs: Vec<String> = facts.into_iter().map(|fact| fact.need.to_string()).collect();
    let last = needs.pop().unwrap_or_default();
    if needs.is_empty() { last } else { format!("{} and {last}", needs.join(", ")) }
}
