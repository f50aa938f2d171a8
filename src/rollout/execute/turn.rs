//! One pod's turn: the last checks before it goes, and then its eviction, its restart or a switchover.

use std::ops::ControlFlow;

use anyhow::Result;
use tokio::time::Instant;

use super::{Progress, Run};
use crate::baseline::presets::Handover;
use crate::live::LivePod;
use crate::rollout::begin::{self, Prepared};
use crate::rollout::decide::members::{self, Wait};
use crate::rollout::decide::patroni::Obstacle;
use crate::rollout::decide::step::Step;
use crate::rollout::next_pod::NotReplaced;
use crate::rollout::patroni::{self, Candidate, Purpose};
use crate::rollout::{Depth, Left, Replace, Stop, stop, verify};
use crate::workload::WorkloadKind;

impl Run<'_, '_> {
    /// Writes a step to the Lease.
    async fn announce(&mut self, prepared: Prepared) -> Result<Step> {
        let step = prepared.step.clone();
        if WorkloadKind::of(&step.workload).is_none() {
            let size = self.rollout.snapshot().members(&step.workload).len();
            self.rollout.journal.set_members(&step.workload, Some(size));
        }
        self.prepared = vec![prepared];
        self.withdrawn = None;
        self.save().await?;
        Ok(step)
    }

    /// Tries to begin a pod's replacement. `Ok(None)` means that it has, or that the next round knows why not.
    async fn attempt(&mut self, planned: &Replace, live: &LivePod) -> Result<Option<Wait>, NotReplaced> {
        if let Some(switchover) = &self.switchover {
            let Some(to) = switchover.new_primary(self.rollout.snapshot()) else { return Ok(Some(switchover.wait())) };
            (self.report)(&switchover.primary, Progress::SwitchedOver { to });
            self.switchover = None;
            self.turn_since = Instant::now();
        }
        if let Some(wait) = begin::reason_to_wait(self.rollout, &self.plan.evidence, live, &self.followed) {
            return Ok(Some(wait));
        }
        let evidence = &self.plan.evidence;
        let prepared = begin::prepare(self.rollout, evidence, planned, live, &self.followed).await?;
        if let Some(Handover::Patroni { container, command }) = members::handover(self.rollout.snapshot(), live) {
            return self.switch_over(live, container, &command).await;
        }
        match patroni::obstacle(self.rollout, live, Purpose::Replacement).await? {
            Some(Obstacle::Passing(reason)) => return Ok(Some(Wait::Because(reason))),
            Some(Obstacle::Lasting(reason)) => return Err(reason.into()),
            None => {}
        }
        if let Some(wait) = begin::ask_budgets(self.rollout, live, planned.method).await? {
            return Ok(Some(wait));
        }
        let submitted = prepared.submitted.clone();
        let mut step = self.announce(prepared).await?;
        if !step.lifted.0.is_empty() {
            begin::lift_holds(self.rollout, &step, submitted.as_ref()).await?;
            step.lifted.0.keys().for_each(|name| (self.report)(name, Progress::Lifted));
            let mut unheld = begin::prepare(self.rollout, evidence, planned, live, &self.followed).await?;
            unheld.step.lifted = step.lifted;
            step = self.announce(unheld).await?;
        }
        if let ControlFlow::Break(wait) = self.last_look(live).await? {
            return Ok(wait);
        }
        Ok(begin::act(self.rollout, &step, live).await?)
    }

    /// Reads the pods again, since a dry run or a script can take seconds. It breaks off if the pod must stay for now.
    async fn last_look(&mut self, live: &LivePod) -> Result<ControlFlow<Option<Wait>>> {
        let needed_switchover = members::needs_switchover(self.rollout.snapshot(), live);
        self.rollout.refresh(Depth::Pods).await?;
        self.observe().await?;
        if let Some(wait) = begin::reason_to_wait(self.rollout, &self.plan.evidence, live, &self.followed) {
            return Ok(ControlFlow::Break(Some(wait)));
        }
        let snapshot = self.rollout.snapshot();
        let has_changed_role =
            snapshot.pod(live.uid()).is_some_and(|now| members::needs_switchover(snapshot, now) != needed_switchover);
        Ok(if has_changed_role || !self.may_begin() { ControlFlow::Break(None) } else { ControlFlow::Continue(()) })
    }

    /// Tries to have Patroni move the primary's role away from a pod. The result is that of [`Self::attempt`].
    async fn switch_over(
        &mut self,
        live: &LivePod,
        container: &str,
        command: &str,
    ) -> Result<Option<Wait>, NotReplaced> {
        let candidate = match patroni::candidate(self.rollout, live, container, command).await? {
            Candidate::Ready(candidate) => candidate,
            Candidate::NotYet(wait) => return Ok(Some(wait)),
        };
        if let ControlFlow::Break(wait) = self.last_look(live).await? {
            return Ok(wait);
        }
        (self.report)(live.name(), Progress::SwitchingOver { to: &candidate });
        let switchover = patroni::switch_over(self.rollout, live.name(), container, candidate).await?;
        if let Some(failure) = switchover.failure() {
            self.ending.stops.push(Stop::at(live.name(), failure));
            return Ok(None);
        }
        Ok(Some(self.switchover.insert(switchover).wait()))
    }

    /// Gives the next pod its turn. Says whether the next round has to wait.
    pub(super) async fn take_turn(&mut self, index: usize) -> Result<bool> {
        self.share(1);
        let snapshot = self.rollout.snapshot();
        let (planned, as_planned) = self.waiting[index];
        let name = as_planned.name();
        if let Some(late) = self.withdrawn.take_if(|withdrawn| withdrawn.step.has_begun(snapshot)) {
            self.prepared.push(late);
            return Ok(false);
        }
        let is_stale = |live: &&LivePod| !live.is_finished() && !snapshot.assess(live).stale.is_empty();
        let Some(live) = snapshot.pod(as_planned.uid()).filter(is_stale).cloned() else {
            (self.report)(name, Progress::UpToDate);
            self.end_turn(index);
            return Ok(false);
        };
        if self.rollout.options.verify.is_some()
            && live.is_ready()
            && !self.worked_before.contains(&planned.workload.uid)
        {
            self.verify_old_pod(planned, &live).await?;
            return Ok(false);
        }
        let limits = self.rollout.options.limits;
        let (reason, limit) = match self.attempt(planned, &live).await {
            Ok(None) => return Ok(false),
            Ok(Some(Wait::Because(reason))) => (reason, limits.timeout),
            Ok(Some(Wait::Settling(reason))) => (reason, limits.timeout + limits.settle),
            Err(NotReplaced::Left(left)) => {
                self.ending.leaves_a_problem |= matches!(left, Left::Because(_));
                (self.report)(name, Progress::Left(&left));
                self.end_turn(index);
                return Ok(false);
            }
            Err(NotReplaced::Failed(error)) if stop::is_refusal(&error) => {
                self.ending.stops.push(Stop::at(name, stop::explain(&error)));
                return Ok(false);
            }
            Err(NotReplaced::Failed(error)) => return Err(error),
        };
        if self.turn_since.elapsed() >= limit {
            self.ending.stops.push(Stop::at(name, limits.timed_out(&reason)));
        }
        self.rollout.options.pace.show_wait(&reason);
        Ok(true)
    }

    /// A test that fails already could not show whether a replacement works.
    async fn verify_old_pod(&mut self, planned: &Replace, live: &LivePod) -> Result<()> {
        if let Some(failure) = verify::failure(self.rollout, live).await? {
            let reason = format!("it fails the test of --verify before podmend has changed it ({failure})");
            self.ending.stops.push(Stop::at(live.name(), reason));
        } else {
            self.worked_before.insert(planned.workload.uid.clone());
        }
        self.turn_since = Instant::now();
        Ok(())
    }

    fn end_turn(&mut self, index: usize) {
        self.waiting.remove(index);
        self.turn_since = Instant::now();
    }
}
