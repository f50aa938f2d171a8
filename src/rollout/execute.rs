//! Carries out a plan, and leaves no Lease held and no pod detached however that ends.

use anyhow::Result;
use tokio::time::{Instant, sleep};

use super::checkpoint::LEASE;
use super::evict::{Departure, Eviction};
use super::replace::Arrival;
use super::{Left, Plan, Rollout, Stop};
use crate::assess::LivePod;
use crate::cluster::interrupts::Interrupts;

/// What has just happened to one pod, or to one owner.
#[derive(Clone, Copy)]
pub enum Progress<'a> {
    /// The owner's hold was lifted.
    Lifted,
    /// It has gone, or no longer needs a restart.
    UpToDate,
    Left(&'a Left),
    /// It keeps serving while its replacement starts.
    Detached,
    Evicted,
    Replaced {
        by: &'a str,
    },
    /// Its workload was scaled down, and needs no replacement.
    ScaledDown,
    /// Its replacement has failed, and podmend is looking for the way back.
    Failed,
}

/// How a rollout ended.
pub enum Ending {
    Finished { replaced: usize, leaves_a_problem: bool },
    Stopped { name: String, stop: Stop },
}

impl Ending {
    pub fn is_success(&self) -> bool {
        matches!(self, Self::Finished { leaves_a_problem: false, .. })
    }
}

/// Hears what happens, with the name of the pod or the owner.
type Report<'r> = &'r dyn Fn(&str, Progress<'_>);

impl Rollout<'_> {
    /// Waits for the Lease, gives back what an earlier run has left detached, and lifts the holds.
    async fn prepare(&mut self, plan: &Plan, report: Report<'_>) -> Result<(), Stop> {
        let deadline = self.deadline();
        while !self
            .checkpoint
            .claim()
            .await
            .map_err(|error| Stop::failed_call("acquire the rollout's Lease", &error))?
        {
            let reason = format!("another rollout holds the Lease {LEASE}");
            if Instant::now() >= deadline {
                return Err(self.timed_out(&reason).into());
            }
            tracing::info!("waiting: {reason}");
            sleep(super::pods::RETRY).await;
        }
        if !plan.detached.is_empty() {
            self.reattach_all().await.map_err(|error| {
                Stop::failed_call("return the pods that --surge detached to their ReplicaSets", &error)
            })?;
        }
        if !plan.lifts.is_empty() {
            // The rollout that this one waited for may have held an owner anew.
            let hash = self.hash_in_force();
            let lift = |holds: &mut crate::assess::hold::Holds| {
                holds.0.retain(|owner, held| !plan.lifts.contains(owner) || held.as_deref() == Some(hash))
            };
            self.change_holds(lift)
                .await
                .map_err(|error| Stop::failed_call("update the namespace annotation podmend.io/hold", &error))?;
            plan.lifts.iter().for_each(|owner| report(owner, Progress::Lifted));
            for replace in plan.replacements() {
                self.await_webhook(&replace.submitted, true).await;
            }
        }
        Ok(())
    }

    /// Sees a pod's replacement through. Returns whether it got one.
    async fn follow(&mut self, departure: Departure, report: Report<'_>) -> Result<bool, Stop> {
        let name = departure.live.name().to_owned();
        report(&name, if departure.is_detached { Progress::Detached } else { Progress::Evicted });
        let new = match self.await_replacement(&departure).await? {
            Arrival::Failed(reason, failed) => {
                report(&name, Progress::Failed);
                return Err(self.undo(departure, reason, failed.as_deref()).await);
            }
            Arrival::NotWanted => None,
            Arrival::Settled(new) => Some(new),
        };
        self.checkpoint.clear(&departure.live).await;
        if let Some(new) = new.as_ref().filter(|new| !Self::is_better(&self.assess(new), &departure.assessment)) {
            return Err(format!(
                "its replacement {} runs, but was not mended. Check that podmend is running, and that the \
                 namespace still has the label podmend.io/mode=mend",
                new.name()
            )
            .into());
        }
        match &new {
            Some(new) => report(&name, Progress::Replaced { by: new.name() }),
            None => report(&name, Progress::ScaledDown),
        }
        if departure.is_detached {
            self.evict_detached(&departure.live).await?;
            report(&name, Progress::Evicted);
        }
        self.settled.extend(new.as_ref().map(|new| new.uid().to_owned()));
        Ok(new.is_some())
    }

    /// Takes the first pod that waits, unless that has become the primary and another of its owner waits too.
    fn take_next<'p>(&self, waiting: &mut Vec<&'p LivePod>) -> Option<&'p LivePod> {
        let top_owner = self.top_owner(waiting.first()?);
        let is_primary = |planned: &LivePod| {
            self.pods.iter().any(|live| live.uid() == planned.uid() && live.is_ready() && self.is_primary(live))
        };
        let index = waiting.iter().position(|live| self.top_owner(live) == top_owner && !is_primary(live));
        Some(waiting.remove(index.unwrap_or(0)))
    }

    /// `current` keeps the name of the pod whose turn it is.
    async fn replace_all(&mut self, plan: &Plan, report: Report<'_>, current: &mut String) -> Result<Ending, Stop> {
        self.prepare(plan, report).await?;
        let (mut replaced, mut leaves_a_problem) = (0, plan.leaves_a_problem());
        let mut waiting: Vec<&LivePod> = plan.pods().collect();
        while let Some(live) = self.take_next(&mut waiting) {
            live.name().clone_into(current);
            match self.evict(live.uid()).await? {
                Eviction::Needless => report(current, Progress::UpToDate),
                Eviction::Left(left) => {
                    leaves_a_problem |= matches!(left, Left::Because(_));
                    report(current, Progress::Left(&left));
                }
                Eviction::Done(departure) => replaced += usize::from(self.follow(*departure, report).await?),
            }
        }
        Ok(Ending::Finished { replaced, leaves_a_problem })
    }

    pub async fn execute(&mut self, plan: &Plan, report: Report<'_>) -> Result<Ending> {
        let (mut interrupts, mut name) = (Interrupts::new()?, "the start".to_owned());
        let ended = tokio::select! {
            ended = self.replace_all(plan, report, &mut name) => ended,
            () = interrupts.next() => Err("the rollout was interrupted; check that this pod, or its replacement, is running".to_owned().into()),
        };
        let mut ending = ended.unwrap_or_else(|stop| Ending::Stopped { name, stop });
        let may_have_detached = self.options.surge && self.checkpoint.may_act();
        if let Ending::Stopped { stop, .. } = &mut ending
            && may_have_detached
            && let Err(error) = self.reattach_all().await
        {
            stop.notes.push(format!(
                "A pod may still be detached from its ReplicaSet ({error}). The next rollout returns it to the \
                 ReplicaSet."
            ));
        }
        self.checkpoint.release().await;
        Ok(ending)
    }
}
