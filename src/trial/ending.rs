//! How a trial has ended, and what that shows of each container.

use std::fmt;

use super::Search;
use super::progress::Failure;
use crate::image::Image;
use crate::needs::{Fact, PlannedContainer, Tried, phrase};
use crate::pod::{List, text};

/// How a workload's trial ended, as the report has it.
#[derive(Debug, Clone, PartialEq, Eq)]
pub enum TrialResult {
    Proved(String),
    Failed(String),
    Inconclusive(String),
}

impl fmt::Display for TrialResult {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Self::Proved(message) => write!(f, "trial started: {message}. It did no real work, on no real volume"),
            Self::Failed(message) => write!(f, "trial failed: {message}"),
            Self::Inconclusive(message) => write!(f, "trial inconclusive: {message}"),
        }
    }
}

/// What has become of a further copy. It is `None` if there was none, or if it shows nothing.
pub type Further = Option<Result<(), Failure>>;

/// Each has the last settings that were tried.
pub enum TrialEnding {
    Started {
        search: Search,
        new_volume: Further,
        /// A restart on its own files, with the modes that an `fsGroup` gives them.
        wider_modes: Further,
    },
    /// The control has not started, and the copy has come just as far. `why` says what has stopped the control.
    AsFarAsControl {
        search: Search,
        control: Failure,
        why: String,
    },
    Failed(Search, Failure),
    Inconclusive(String),
}

fn with_settings(search: &Search) -> String {
    let given = search.by_container.iter().filter(|(_, settings)| !settings.facts.is_empty());
    let phrases: Vec<String> =
        given.map(|(name, settings)| format!("{} for {}", phrase(&settings.facts), text::name(name))).collect();
    if phrases.is_empty() { "as the baseline mends it".to_owned() } else { format!("with {}", phrases.join(", and ")) }
}

fn line_of(further: &Further) -> Option<Result<(), String>> {
    further.clone().map(|result| result.map_err(|failure| failure.line()))
}

impl TrialEnding {
    pub fn result(&self) -> TrialResult {
        match self {
            Self::Started { search, new_volume, wider_modes } => {
                let mut message = format!("an isolated copy starts and keeps running {}", with_settings(search));
                for (further, what) in
                    [(new_volume, "start on a new volume"), (wider_modes, "restart with the fsGroup's modes")]
                {
                    let verb = further.as_ref().map(|result| if result.is_ok() { "can" } else { "cannot" });
                    message.extend(verb.map(|verb| format!(". It {verb} {what}")));
                }
                TrialResult::Proved(message)
            }
            Self::AsFarAsControl { search, why, .. } => {
                TrialResult::Inconclusive(format!("{why}. A copy gets just as far {}", with_settings(search)))
            }
            Self::Failed(search, failure) => TrialResult::Failed(format!(
                "a copy of the pod runs unmended, but fails {}: {}",
                with_settings(search),
                failure.line()
            )),
            Self::Inconclusive(reason) => TrialResult::Inconclusive(reason.clone()),
        }
    }

    /// What it shows of a container with this image.
    pub fn of_container(&self, planned: &PlannedContainer, image: &Image) -> Option<Tried> {
        let name = &planned.container.name;
        let settings_in = |search: &Search| {
            let tried = search.by_container.get(name).filter(|tried| tried.image == *image)?;
            Some(tried.facts.iter().cloned().map(Fact::tried).collect::<Vec<_>>())
        };
        match self {
            Self::Started { search, new_volume, wider_modes } => Some(Tried::Started {
                settings: settings_in(search)?,
                new_volume: line_of(new_volume),
                wider_modes: line_of(wider_modes),
            }),
            Self::AsFarAsControl { search, control, .. } => {
                // A container is not tried if another has ended the pod, or has kept it from starting.
                let was_waited_for = !control.is_in_init && (planned.list == List::Init || !control.has_ended);
                let settings = settings_in(search)?;
                let has_run = was_waited_for || control.container.as_ref() == Some(name);
                has_run.then(|| Tried::AsFarAsControl { settings, lacks_peers: control.lacks_peers() })
            }
            Self::Failed(search, failure) => {
                settings_in(search)?;
                // If a container that was not searched has failed, it may be for any of them.
                let failed = failure.container.as_ref().filter(|name| search.by_container.contains_key(*name));
                let tried = Tried::Failed { failure: failure.line(), is_in_copier: failure.is_in_copier() };
                failed.is_none_or(|failed| failed == name).then_some(tried)
            }
            Self::Inconclusive(_) => None,
        }
    }
}
