//! What a container needs in order to do its work under `restricted`, why, and how sure that is.
//!
//! Verdicts, remedies, trials and `--suggest` all read this one judgement.

mod chown;
pub mod client;
mod container;
pub mod data;
mod identity;
mod inputs;
mod inspection;
mod listing;
pub mod log;
mod loss;
mod mounted;
mod need;
mod observations;
mod risks;
#[cfg(test)]
mod tests;
mod volumes;
mod weigh;

pub use chown::Chown;
pub use container::{Basis, ClaimId, ClaimMount, Confinement, PlannedContainer};
pub use identity::Identity;
pub use inspection::Inspection;
pub use listing::Listing;
pub use loss::Loss;
pub use mounted::needs_group_or_root;
pub use need::{Need, is_scratch};
pub use observations::{Mounter, Observations, ObservedContainer, Tried, VolumeEvidence};

use crate::finding::Id;

/// The UID to try where nothing points to another: the usual `nonroot`.
pub const SOME_UID: i64 = 65532;

/// What shows a need.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum Source {
    /// The image, so that any workload with it has the need.
    Image,
    /// What this workload was seen to do.
    Workload,
    MountedFile,
    NewVolume,
    UnseenVolume,
    Log,
}

impl Source {
    /// Whether a container that lacks it can be Ready all the same.
    fn shows_later(self) -> bool {
        matches!(self, Self::MountedFile | Self::NewVolume | Self::Log)
    }

    /// The finding for its lack.
    pub fn finding(self) -> Id {
        match self {
            Self::Image | Self::Workload | Self::MountedFile => Id::UNMET_NEED,
            Self::NewVolume => Id::NEW_VOLUME,
            Self::UnseenVolume => Id::VOLUME_NOT_SEEN,
            Self::Log => Id::PERMISSION_DENIED,
        }
    }
}

/// A need, and what shows it.
#[derive(Debug, Clone, PartialEq, Eq)]
pub struct Fact {
    pub need: Need,
    /// A clause about the container.
    pub reason: String,
    pub source: Source,
    /// A guess is worth suggesting or trying, and its lack is no risk by itself.
    pub is_guess: bool,
}

impl Fact {
    pub fn new(need: Need, reason: impl Into<String>, source: Source) -> Self {
        Self { need, reason: reason.into(), source, is_guess: false }
    }

    /// A UID for which there is no other evidence than a trial.
    pub fn tried_user(uid: i64) -> Self {
        Self::new(Need::User { uid, gid: None }, format!("a trial ran it as UID {uid}"), Source::Workload)
    }

    /// The same, once a trial has run the container with it. A trial's emptyDir tells nothing about an fsGroup.
    #[must_use]
    pub fn tried(self) -> Self {
        match self.need {
            Need::User { uid, .. } if self.is_guess => Self::tried_user(uid),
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
    /// The findings that only an inspection or a trial has ruled out.
    pub ruled_out: Vec<Id>,
    /// Where a new replica has a new volume that root has prepared so far, and whether anyone may write to that.
    pub new_volumes: Vec<(String, bool)>,
    /// Whether the baseline file gives it another user or a new fsGroup.
    pub changes_access: bool,
    /// Whether it has been seen to run with the settings, in a live pod or in a trial.
    pub is_proved: bool,
}

impl Needs {
    /// The fact about its UID.
    pub fn user(&self) -> Option<&Fact> {
        self.unmet.iter().find(|fact| matches!(fact.need, Need::User { .. }))
    }

    pub fn is_to_be_removed(&self) -> bool {
        self.unmet.iter().any(|fact| fact.need == Need::Removal)
    }

    /// Forgets the harm of an `fsGroup` that it is not going to get, since an exception accepts its lack.
    pub fn forget_accepted_group(&mut self, is_accepted: impl Fn(Id) -> bool) {
        if self.unmet.iter().any(|fact| matches!(fact.need, Need::FsGroup(_)) && is_accepted(fact.source.finding())) {
            let of_group = [Id::FS_GROUP_OPENS_FILES, Id::FS_GROUP_OPENS_MOUNTED_FILE];
            self.losses.retain(|loss| !of_group.contains(&loss.problem().id()));
        }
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
