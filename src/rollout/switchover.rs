//! Has Patroni make another member the primary, so that the old primary's pod can be evicted.

use std::time::Duration;

use super::Rollout;
use super::decide::members::{self, Wait};
use super::decide::patroni::{NoCandidate, STATUS_SCRIPT, SWITCHOVER_SCRIPT, Status};
use super::decide::snapshot::Snapshot;
use super::next_pod::NotReplaced;
use crate::cluster::pods;
use crate::live::LivePod;
use crate::pod::text;

/// The limit for one call of `patronictl`, which waits for up to twice Patroni's `ttl`.
const TIME_LIMIT: Duration = Duration::from_secs(120);

/// A switchover that Patroni has been asked for.
pub(super) struct Request {
    pub primary: String,
    candidate: String,
    /// The last thing that `patronictl` has said.
    answer: String,
}

impl Request {
    /// The pod that alone has the primary's label now, unless that is still the old primary.
    pub fn new_primary<'a>(&self, snapshot: Snapshot<'a>) -> Option<&'a str> {
        let old = snapshot.pods.iter().find(|live| live.name() == self.primary && !snapshot.is_primary(live))?;
        snapshot.peers(old).into_iter().find(|peer| snapshot.is_primary(peer)).map(LivePod::name)
    }

    pub fn wait(&self) -> Wait {
        let Self { primary, candidate, answer } = self;
        Wait::Because(format!(
            "the primary's label has not moved from {primary} to {candidate}; patronictl said: {answer}"
        ))
    }
}

pub(super) enum Switchover {
    Requested(Request),
    NotYet(Wait),
}

/// `command` is the one that a person can run in place of this.
pub(super) async fn request(
    rollout: &mut Rollout<'_>,
    primary: &LivePod,
    container: &str,
    command: &str,
) -> Result<Switchover, NotReplaced> {
    let Rollout { cluster, namespace, .. } = *rollout;
    let run = async |script: &[&str]| {
        pods::run_script(&cluster.client, namespace, primary.name(), container, script, TIME_LIMIT).await
    };
    let leave = |why: &str| format!("it is the primary, and {why}. {}", members::switch_over_yourself(command));
    let output = rollout.journal.renew_during(run(&[STATUS_SCRIPT])).await?;
    let output = output.map_err(|why| leave(&format!("podmend could not ask Patroni for its members: {why}")))?;
    let status = Status::read(&output).ok_or_else(|| leave("podmend could not read what patronictl printed"))?;
    let candidate = match status.candidate(primary.name(), &members::mended_peers(rollout.snapshot(), primary)) {
        Ok(candidate) => candidate.to_owned(),
        Err(NoCandidate::Yet(reason)) => return Ok(Switchover::NotYet(Wait::Because(reason))),
        Err(NoCandidate::Ever(reason)) => return Err(leave(reason).into()),
    };
    let output = rollout.journal.renew_during(run(&[SWITCHOVER_SCRIPT, &candidate])).await?.unwrap_or_else(|why| why);
    let is_answer = |line: &&str| !line.is_empty() && !line.starts_with(['+', '|']);
    let answer = text::excerpt(output.lines().rfind(is_answer).unwrap_or_default(), 300);
    Ok(Switchover::Requested(Request { primary: primary.name().to_owned(), candidate, answer }))
}
