//! The trial of one workload: a control, copies until one starts, and then copies that show its second day.

use std::time::Duration;

use futures::future;

use super::attempt::{Attempt, Launcher};
use crate::trial::ending::Further;
use crate::trial::progress::{Failure, Logs, denied_in};
use crate::trial::volumes::Volumes;
use crate::trial::{Candidate, Search, TrialEnding};

/// The most copies that are started to find the settings.
const MAX_ATTEMPTS: usize = 10;
/// How much longer than the control a copy may take.
const MARGIN: Duration = Duration::from_secs(30);

struct Trial<'a> {
    launcher: &'a Launcher<'a>,
    candidate: &'a Candidate<'a>,
    /// Those of the control, once it has run.
    control_logs: Logs,
}

impl Trial<'_> {
    /// Starts a copy with these settings. The error says why it shows nothing.
    async fn start(&self, search: &Search, volumes: Volumes<'_>, limit: Duration) -> Result<Attempt, String> {
        let (object, pod) = self.candidate.mended(search)?;
        self.launcher.run(self.candidate, &object, Some((&pod, volumes)), limit).await
    }

    /// A copy that is Ready has failed all the same if it was denied something that its control was not.
    fn failure_in(&self, attempt: Attempt) -> Option<Failure> {
        match attempt {
            Attempt::Started(_, logs) => denied_in(&logs, &self.control_logs),
            Attempt::Failed(failure) => Some(failure),
        }
    }

    async fn failure_of(
        &self,
        search: &Search,
        volumes: Volumes<'_>,
        limit: Duration,
    ) -> Result<Option<Failure>, String> {
        Ok(self.failure_in(self.start(search, volumes, limit).await?))
    }

    /// What has stopped the control.
    fn explain(&self, control: &Failure) -> String {
        let cause = if control.lacks_peers() {
            "; it seems to need its peers, and a trial has no network"
        } else if control.has_run && self.launcher.has_placeholders_for(self.candidate) {
            "; its Secrets held placeholder values, so try --copy-secrets to use the real ones"
        } else {
            ""
        };
        format!("an isolated copy does not run even without podmend's changes: {}{cause}", control.line())
    }

    async fn further_copy(&self, is_wanted: bool, search: &Search, volumes: Volumes<'_>, limit: Duration) -> Further {
        if !is_wanted {
            return None;
        }
        match self.failure_of(search, volumes, limit).await {
            Ok(failure) => Some(failure.map_or(Ok(()), Err)),
            Err(reason) => {
                tracing::warn!(
                    "a further copy of {} {} shows nothing: {reason}",
                    self.candidate.kind,
                    self.candidate.name
                );
                None
            }
        }
    }

    /// Tries the settings that have started a copy on a new volume, and with wider modes.
    async fn second_day(&self, search: Search, limit: Duration) -> TrialEnding {
        let new = self.candidate.new_volumes();
        let (new_volume, wider_modes) = future::join(
            self.further_copy(!new.is_empty(), &search, Volumes::New(&new), limit),
            self.further_copy(search.tries_wider_modes, &search, Volumes::ToBeWidened, limit),
        )
        .await;
        TrialEnding::Started { search, new_volume, wider_modes }
    }
}

/// The error says why the trial shows nothing.
pub(super) async fn try_one(
    launcher: &Launcher<'_>,
    candidate: &Candidate<'_>,
    timeout: Duration,
) -> Result<TrialEnding, String> {
    let mut trial = Trial { launcher, candidate, control_logs: Logs::new() };
    let mut search = candidate.search.clone();
    let control = async {
        match launcher.run(candidate, candidate.object, None, timeout).await? {
            Attempt::Failed(failure) if !failure.has_run => Err(trial.explain(&failure)),
            control => Ok(control),
        }
    };
    let (control, first) = future::try_join(control, trial.start(&search, Volumes::Owned, timeout)).await?;
    // The images are pulled by now, and a control that has started has shown how long that takes.
    let (limit, stopped_control) = match control {
        Attempt::Started(start_time, logs) => {
            trial.control_logs = logs;
            (timeout.min(start_time * 3 + MARGIN), None)
        }
        Attempt::Failed(failure) => {
            trial.control_logs.extend(failure.container.clone().map(|container| (container, failure.log.clone())));
            (timeout, Some(failure))
        }
    };
    let mut attempts = 1..MAX_ATTEMPTS;
    let mut last = trial.failure_in(first);
    while let Some(failure) = last {
        if let Some(control) = stopped_control.as_ref().filter(|control| failure.is_as_far_as(control)) {
            return Ok(TrialEnding::AsFarAsControl { search, why: trial.explain(control), control: control.clone() });
        }
        let mut next = search.clone();
        // The failure stands if the pod's own values rule the next settings out.
        let has_next = next.adapt(&failure, &candidate.mended(&search)?.1) && candidate.mended(&next).is_ok();
        if !has_next || attempts.next().is_none() {
            return match stopped_control {
                Some(control) if !failure.has_error_beyond(&control) => Err(format!(
                    "{}. The mended copy stops in another way: {}",
                    trial.explain(&control),
                    failure.line()
                )),
                _ => Ok(TrialEnding::Failed(search, failure)),
            };
        }
        search = next;
        last = trial.failure_of(&search, Volumes::Owned, limit).await?;
    }
    while let Some(smaller) = attempts.next().and_then(|_| search.without_next_addition()) {
        if let Ok(None) = trial.failure_of(&smaller, Volumes::Owned, limit).await {
            search = smaller;
        }
    }
    Ok(trial.second_day(search, limit).await)
}
