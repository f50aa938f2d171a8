//! Asks Patroni whether its members are up, and has it make another member the primary.
//!
//! Ready does not show that PostgreSQL runs, since Zalando's operator sets no readiness probe by default.

use std::time::Duration;

use anyhow::Result;

use super::Rollout;
use super::decide::members::{self, Wait};
use super::decide::patroni::{Health, Obstacle, STATUS_SCRIPT, SWITCHOVER_SCRIPT, Status, has_switched_over};
use super::decide::snapshot::Snapshot;
use super::next_pod::NotReplaced;
use crate::baseline::presets::Member;
use crate::cluster::pods;
use crate::live::LivePod;
use crate::pod::text;

/// The limit for one call of `patronictl`, which waits for up to twice Patroni's `ttl`.
const TIME_LIMIT: Duration = Duration::from_secs(120);
const NO_PRIMARY: &str = "no member of its cluster has the primary's label";

/// A switchover that Patroni has been asked for.
pub(super) struct Switchover {
    pub primary: String,
    candidate: String,
    /// The last thing that `patronictl` has said, unless it has succeeded.
    failure: Option<String>,
}

impl Switchover {
    /// The pod that alone has the primary's label now, unless that is still the old primary.
    pub fn new_primary<'a>(&self, snapshot: Snapshot<'a>) -> Option<&'a str> {
        let old = snapshot.pods.iter().find(|live| live.name() == self.primary && !snapshot.is_primary(live))?;
        snapshot.peers(old).into_iter().find(|peer| snapshot.is_primary(peer)).map(LivePod::name)
    }

    pub fn failure(&self) -> Option<String> {
        let answer = self.failure.as_ref()?;
        Some(format!("the switchover to {} is not known to have worked; patronictl said: {answer}", self.candidate))
    }

    pub fn wait(&self) -> Wait {
        Wait::Because(format!("the primary's label has not moved from {} to {}", self.primary, self.candidate))
    }
}

pub(super) enum Candidate {
    Ready(String),
    NotYet(Wait),
}

/// The container that has `patronictl`, if the pod is a member of a cluster that a rollout can ask.
pub(super) fn container(live: &LivePod) -> Option<&'static str> {
    Member::of(&live.view())?.patroni_container()
}

/// What a script has printed, or why it could not be run.
type Output = Result<String, String>;

/// Runs a script in a member's container. It is an error only if the rollout loses its Lease meanwhile.
async fn run(rollout: &mut Rollout<'_>, pod: &str, container: &str, script: &[&str]) -> Result<Output> {
    let Rollout { cluster, namespace, .. } = *rollout;
    let run = pods::run_script(&cluster.client, namespace, pod, container, script, TIME_LIMIT);
    rollout.journal.renew_during(run).await
}

/// The member of a pod's cluster that has the primary's label, which may be the pod itself.
fn primary_of<'a>(snapshot: Snapshot<'a>, live: &'a LivePod) -> Option<&'a LivePod> {
    [live].into_iter().chain(snapshot.peers(live)).find(|member| snapshot.is_primary(member))
}

/// What Patroni says, or why it could not be asked.
type Answer = Result<Status, String>;

/// Asks in the primary of a pod's cluster, which alone knows its standbys, or else in the pod itself.
async fn ask(rollout: &mut Rollout<'_>, live: &LivePod, container: &str) -> Result<Answer> {
    let asked = primary_of(rollout.snapshot(), live).unwrap_or(live).name().to_owned();
    Ok(match run(rollout, &asked, container, &[STATUS_SCRIPT]).await? {
        Ok(output) => Status::read(&output).ok_or_else(|| "podmend could not read what patronictl printed".to_owned()),
        Err(why) => Err(format!("podmend could not ask Patroni for its members: {why}")),
    })
}

fn peers<'a>(snapshot: Snapshot<'a>, live: &LivePod) -> Vec<&'a str> {
    snapshot.peers(live).into_iter().map(LivePod::name).collect()
}

/// Whether Ready is enough where Patroni cannot be asked.
fn is_ready_enough(rollout: &Rollout<'_>, live: &LivePod, container: &str) -> bool {
    let has_probe = live.spec.containers.iter().any(|own| own.name == container && own.readiness_probe.is_some());
    has_probe || rollout.options.allow_at_risk
}

/// Whether a pod has peers, and neither it nor any of them has the primary's label.
fn lacks_primary(snapshot: Snapshot<'_>, live: &LivePod) -> bool {
    !snapshot.peers(live).is_empty() && primary_of(snapshot, live).is_none()
}

/// What a pod is evicted for.
#[derive(Clone, Copy, PartialEq, Eq)]
pub(super) enum Purpose {
    Replacement,
    Undo,
}

/// Why a pod must not be evicted, though the other members are Ready.
pub(super) async fn obstacle(rollout: &mut Rollout<'_>, live: &LivePod, purpose: Purpose) -> Result<Option<Obstacle>> {
    let Some(container) = container(live) else { return Ok(None) };
    if !members::is_working(live) {
        return Ok(None);
    }
    let answer = ask(rollout, live, container).await?;
    let peers = peers(rollout.snapshot(), live);
    Ok(match answer {
        Ok(status) if purpose == Purpose::Undo => status.obstacle_to_eviction(live.name(), &peers),
        Ok(status) => status.obstacle_to_eviction(live.name(), &peers).or(status.obstacle_to_replacement(live.name())),
        // It is the failed pod itself that cannot answer.
        Err(_) if purpose == Purpose::Undo && peers.is_empty() => None,
        Err(_) if lacks_primary(rollout.snapshot(), live) => Some(Obstacle::Passing(NO_PRIMARY.to_owned())),
        Err(_) if is_ready_enough(rollout, live, container) => None,
        Err(why) => Some(Obstacle::Lasting(format!(
            "it has no readiness probe, and {why}. Set the operator's enable_readiness_probe, or give --allow-at-risk"
        ))),
    })
}

pub(super) async fn health(rollout: &mut Rollout<'_>, live: &LivePod) -> Result<Health> {
    let Some(container) = container(live) else { return Ok(Health::Up) };
    let answer = ask(rollout, live, container).await?;
    let peers = peers(rollout.snapshot(), live);
    Ok(match answer {
        Ok(status) => status.health(live.name(), &peers),
        Err(_) if lacks_primary(rollout.snapshot(), live) => Health::Unknown(NO_PRIMARY.to_owned()),
        Err(_) if is_ready_enough(rollout, live, container) => Health::Up,
        // The old pod of an only member did answer.
        Err(why) if peers.is_empty() => Health::Down(why),
        Err(why) => Health::Unknown(why),
    })
}

/// Asks which member can take over. `command` is the one that a person can run in place of a switchover.
pub(super) async fn candidate(
    rollout: &mut Rollout<'_>,
    primary: &LivePod,
    container: &str,
    command: &str,
) -> Result<Candidate, NotReplaced> {
    let leave = |why: &str| format!("it is the primary, and {why}. {}", members::switch_over_yourself(command));
    let status = ask(rollout, primary, container).await?.map_err(|why| leave(&why))?;
    let snapshot = rollout.snapshot();
    match status.candidate(primary.name(), &peers(snapshot, primary), &members::mended_peers(snapshot, primary)) {
        Ok(candidate) => Ok(Candidate::Ready(candidate.to_owned())),
        Err(Obstacle::Passing(reason)) => Ok(Candidate::NotYet(Wait::Because(reason))),
        Err(Obstacle::Lasting(reason)) => Err(leave(&reason).into()),
    }
}

pub(super) async fn switch_over(
    rollout: &mut Rollout<'_>,
    primary: &str,
    container: &str,
    candidate: String,
) -> Result<Switchover> {
    let output = run(rollout, primary, container, &[SWITCHOVER_SCRIPT, &candidate]).await?.unwrap_or_else(|why| why);
    let is_answer = |line: &&str| !line.is_empty() && !line.starts_with(['+', '|']);
    let answer = text::excerpt(output.lines().rfind(is_answer).unwrap_or_default(), 300);
    Ok(Switchover { primary: primary.to_owned(), candidate, failure: (!has_switched_over(&output)).then_some(answer) })
}
