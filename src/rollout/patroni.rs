//! Has Patroni make another member the primary, so that the old primary's pod can be evicted.

use std::time::Duration;

use anyhow::Result;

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

pub(super) enum Candidate {
    Ready(String),
    NotYet(Wait),
}

/// What a script has printed, or why it could not be run.
type Output = Result<String, String>;

/// Runs a script in the primary's container. It is an error only if the rollout loses its Lease meanwhile.
async fn run(rollout: &mut Rollout<'_>, primary: &LivePod, container: &str, script: &[&str]) -> Result<Output> {
    let Rollout { cluster, namespace, .. } = *rollout;
    let run = pods::run_script(&cluster.client, namespace, primary.name(), container, script, TIME_LIMIT);
    rollout.journal.renew_during(run).await
}

/// Asks Patroni which member can take over. `command` is the one that a person can run in place of a switchover.
pub(super) async fn candidate(
    rollout: &mut Rollout<'_>,
    primary: &LivePod,
    container: &str,
    command: &str,
) -> Result<Candidate, NotReplaced> {
    let leave = |why: &str| format!("it is the primary, and {why}. {}", members::switch_over_yourself(command));
    let output = run(rollout, primary, container, &[STATUS_SCRIPT]).await?;
    let output = output.map_err(|why| leave(&format!("podmend could not ask Patroni for its members: {why}")))?;
    let status = Status::read(&output).ok_or_else(|| leave("podmend could not read what patronictl printed"))?;
    match status.candidate(primary.name(), &members::mended_peers(rollout.snapshot(), primary)) {
        Ok(candidate) => Ok(Candidate::Ready(candidate.to_owned())),
        Err(NoCandidate::Yet(reason)) => Ok(Candidate::NotYet(Wait::Because(reason))),
        Err(NoCandidate::Ever(reason)) => Err(leave(reason).into()),
    }
}

pub(super) async fn request(
    rollout: &mut Rollout<'_>,
    primary: &LivePod,
    container: &str,
    candidate: String,
) -> Result<Request> {
    let output = run(rollout, primary, container, &[SWITCHOVER_SCRIPT, &candidate]).await?.unwrap_or_else(|why| why);
    let is_answer = |line: &&str| !line.is_empty() && !line.starts_with(['+', '|']);
    let answer = text::excerpt(output.lines().rfind(is_answer).unwrap_or_default(), 300);
    Ok(Request { primary: primary.name().to_owned(), candidate, answer })
}
