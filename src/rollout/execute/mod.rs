//! Carries out a plan, after whatever an earlier run has left unfinished.
//!
//! Each round reads the namespace, looks at every replacement so far, writes to the Lease what is about to happen, and
//! only then acts. So a round can be repeated after an error, and the next run can take over at any point.

mod namespaces;
mod turn;

use std::collections::{BTreeSet, HashMap, HashSet};

use anyhow::{Result, anyhow};
use tokio::time::{Instant, sleep};

pub use namespaces::{execute_all, finish_all};

use super::begin::Prepared;
use super::decide::members;
use super::decide::snapshot::operator_of;
use super::decide::step::Step;
use super::follow::{Followed, Stage};
use super::pace::Share;
use super::patroni::Switchover;
use super::{Depth, Ending, LEASE, Left, RETRY, Replace, Rollout, RolloutPlan, Stop, stop, undo};
use crate::cluster::interrupts::Interrupts;
use crate::live::LivePod;
use crate::workload::WorkloadKind;

/// What has just happened to one pod, or to one workload.
#[derive(Clone, Copy)]
pub enum Progress<'a> {
    /// The workload's hold was lifted.
    Lifted,
    /// Its hold was put back, since its pod did not go after all.
    HeldAgain,
    /// It has gone, or no longer needs a restart.
    UpToDate,
    Left(&'a Left),
    /// Patroni is being asked for a switchover.
    SwitchingOver {
        to: &'a str,
    },
    SwitchedOver {
        to: &'a str,
    },
    Evicted,
    /// The Deployment was restarted through its template.
    Restarted,
    Replaced {
        by: &'a str,
    },
    /// Its workload was scaled down, and needs no replacement.
    ScaledDown,
    /// Its replacement has failed.
    Failed,
    /// A first signal has come. It has no name.
    Interrupted,
}

/// Hears what happens, with the name of the pod or the workload.
pub(super) type Report<'r> = &'r dyn Fn(&str, Progress<'_>);

struct Run<'r, 'a> {
    rollout: &'r mut Rollout<'a>,
    plan: &'r RolloutPlan,
    interrupts: &'r Interrupts,
    report: Report<'r>,
    /// The pods whose turn has yet to come.
    waiting: Vec<(&'r Replace, &'r LivePod)>,
    /// What ties each pod of the plan to others, by its UID.
    ties: HashMap<&'r str, BTreeSet<String>>,
    /// Since when the first of them has been waiting for nothing but its own turn.
    turn_since: Instant,
    /// The steps that the Lease has, and that may or may not have begun.
    prepared: Vec<Prepared>,
    /// The last that had not. A request that got no answer can still take effect.
    withdrawn: Option<Prepared>,
    followed: Vec<Followed>,
    /// The UIDs of the workloads that have passed `--verify` as they were.
    worked_before: HashSet<String>,
    /// The switchover that has been asked for, until the labels show it.
    switchover: Option<Switchover>,
    is_interrupted: bool,
    ending: Ending,
}

impl Run<'_, '_> {
    async fn acquire_lease(&mut self) -> Result<()> {
        let limits = self.rollout.options.limits;
        let deadline = Instant::now() + limits.timeout;
        let reason = format!("another rollout holds the Lease {LEASE}");
        while !self.rollout.journal.acquire().await? {
            if Instant::now() >= deadline {
                return Err(anyhow!(limits.timed_out(&reason)));
            }
            tracing::info!("waiting: {reason}");
            self.interrupts.until(1, sleep(RETRY)).await?;
        }
        let journal = &mut self.rollout.journal;
        journal.migrate_files(self.plan.pods().filter_map(operator_of)).await?;
        for mut step in journal.steps().iter().cloned() {
            // Taking the number off the Lease is how the user says that an operator was scaled down on purpose.
            if WorkloadKind::of(&step.workload).is_none() && journal.members(&step.workload).is_none() {
                step.size = 0;
            }
            self.prepared.push(Prepared { step, submitted: None });
        }
        Ok(())
    }

    fn has_failed(&self) -> bool {
        !self.ending.stops.is_empty() || self.followed.iter().any(|followed| followed.stop.is_some())
    }

    fn is_halted(&self) -> bool {
        self.interrupts.count() > 0 || self.has_failed() || self.rollout.options.pace.is_halted()
    }

    /// The workloads whose replacement has yet to settle.
    fn busy(&self) -> impl Iterator<Item = &Followed> {
        self.followed.iter().filter(|followed| followed.stage == Stage::Waiting)
    }

    /// Whether nothing speaks against a further pod. A replacement that had settled and is unready again does.
    fn may_begin(&self) -> bool {
        !self.is_halted() && self.busy().all(|followed| !followed.watch.has_been_settled())
    }

    /// The position of the pod whose turn it is, if there is room for one.
    fn turn(&self) -> Option<usize> {
        // A switchover has taken its room already.
        let has_room = || self.switchover.is_some() || self.rollout.options.pace.has_room();
        if !self.may_begin() || self.waiting.is_empty() || !has_room() {
            return None;
        }
        let mut taken = BTreeSet::new();
        for followed in self.busy() {
            // The pod of an earlier run is in no plan, so nothing is known to be unrelated to it.
            taken.extend(self.ties.get(followed.watch.step.uid.as_str())?);
        }
        let is_free = |index: &usize| self.ties[self.waiting[*index].1.uid()].iter().all(|tie| !taken.contains(tie));
        let free: Vec<usize> = (0..self.waiting.len()).filter(is_free).collect();
        free.get(members::next_turn(self.rollout.snapshot(), free.iter().map(|index| self.waiting[*index].1))).copied()
    }

    /// Tells the rollouts of other namespaces how this one stands. `beginning` is how many more it is about to begin.
    fn share(&self, beginning: usize) {
        let pace = &self.rollout.options.pace;
        let busy = self.busy().count();
        let share = Share {
            busy: busy + beginning.max(self.switchover.iter().count()),
            in_doubt: self.busy().filter(|followed| followed.watch.has_been_settled()).count(),
            succeeded: self.followed.iter().filter(|followed| !followed.replaced.is_empty()).count(),
            pods_done: self.followed.iter().map(|followed| followed.replaced.len()).sum(),
            pods_left: self.waiting.len() + busy,
        };
        pace.update(self.rollout.namespace, share);
    }

    fn is_over(&self) -> bool {
        (self.is_halted() || self.waiting.is_empty())
            && self.prepared.is_empty()
            && self.followed.iter().all(|followed| matches!(followed.stage, Stage::Stable | Stage::GivenUp))
    }

    fn depth(&self) -> Depth {
        let needs_workload = |followed: &Followed| {
            followed.stage != Stage::GivenUp
                && (followed.watch.step.failure.is_some() || followed.watch.is_incomplete(self.rollout.snapshot()))
        };
        let needs_all = self.turn().is_some() || !self.prepared.is_empty() || self.followed.iter().any(needs_workload);
        if needs_all { Depth::Everything } else { Depth::Pods }
    }

    /// Keeps each operator's number of pods in the Lease for as long as its step is there.
    fn keep_members(&mut self) {
        let journal = &mut self.rollout.journal;
        for Followed { watch, stage, .. } in &self.followed {
            let Step { workload, size, .. } = &watch.step;
            if WorkloadKind::of(workload).is_some() || self.prepared.iter().any(|next| next.step.workload == *workload)
            {
                continue;
            }
            let is_kept = *stage != Stage::Stable && *size > 0;
            journal.set_members(workload, is_kept.then(|| journal.members(workload).unwrap_or(*size)));
        }
    }

    async fn save(&mut self) -> Result<()> {
        self.keep_members();
        let unfinished = self.followed.iter().filter(|followed| followed.stage != Stage::Stable);
        let steps = unfinished.map(|followed| &followed.watch.step).chain(self.prepared.iter().map(|next| &next.step));
        self.rollout.journal.set_steps(steps.cloned().collect());
        self.rollout.journal.save().await
    }

    fn follow(&mut self, begun: Prepared) {
        let step = &begun.step;
        let is_restart = step.restart.is_some();
        if begun.submitted.is_some() && is_restart {
            (self.report)(&step.hold_name, Progress::Restarted);
        } else if begun.submitted.is_some() {
            (self.report)(&step.pod, Progress::Evicted);
        }
        let is_replaced = |planned: &Replace, live: &LivePod| {
            live.uid() == step.uid || is_restart && planned.workload.uid == step.workload.uid
        };
        self.waiting.retain(|(planned, live)| !is_replaced(planned, live));
        self.turn_since = Instant::now();
        match self.followed.iter_mut().find(|followed| followed.watch.step.workload.uid == step.workload.uid) {
            Some(followed) if step.failure.is_none() => followed.advance(begun),
            Some(followed) => *followed = Followed::new(begun),
            None => self.followed.push(Followed::new(begun)),
        }
    }

    /// Puts back what was changed for a step that has not begun.
    async fn withdraw(&mut self, step: &Step) -> Result<()> {
        if !step.lifted.0.is_empty() {
            let restore = |holds: &mut crate::namespace::hold::Holds| {
                for (name, hold) in &step.lifted.0 {
                    holds.0.entry(name.clone()).or_insert_with(|| hold.clone());
                }
            };
            self.rollout.client.change_holds(restore).await?;
            step.lifted.0.keys().for_each(|name| (self.report)(name, Progress::HeldAgain));
            self.rollout.refresh(Depth::Everything).await?;
        }
        self.rollout.journal.set_members(&step.workload, None);
        Ok(())
    }

    /// Follows each prepared step that has begun, and withdraws each other.
    async fn resolve_prepared(&mut self) -> Result<()> {
        while let Some(Prepared { step, .. }) = self.prepared.first() {
            if step.has_begun(self.rollout.snapshot()) {
                let begun = self.prepared.remove(0);
                self.follow(begun);
                continue;
            }
            let step = step.clone();
            match self.withdraw(&step).await {
                Err(error) if stop::is_refusal(&error) => {
                    self.ending.stops.push(Stop::at(&step.pod, stop::explain(&error)))
                }
                other => other?,
            }
            self.withdrawn = Some(self.prepared.remove(0));
        }
        Ok(())
    }

    async fn observe(&mut self) -> Result<()> {
        let now = Instant::now();
        let outage = self.busy().find_map(|followed| followed.watch.own_outage(now)).map(str::to_owned);
        for followed in self.followed.iter_mut().filter(|followed| followed.stage != Stage::GivenUp) {
            followed.watch.outage = if followed.watch.own_outage(now).is_none() { outage.clone() } else { None };
            followed.observe(self.rollout, self.report).await?;
        }
        Ok(())
    }

    /// Takes one action at most, since two workloads can be members of one cluster.
    async fn undo(&mut self) -> Result<()> {
        for followed in self.followed.iter_mut().filter(|followed| followed.stage == Stage::Waiting) {
            self.rollout.journal.renew().await?;
            match undo::act(followed, self.rollout).await {
                Err(error) if stop::is_refusal(&error) => followed.give_up(self.rollout, stop::explain(&error), None),
                Err(error) => return Err(error),
                Ok(true) => break,
                Ok(false) => {}
            }
        }
        self.save().await
    }

    /// Says whether the next round has to wait.
    async fn round(&mut self) -> Result<bool> {
        let depth = self.depth();
        self.rollout.refresh(depth).await?;
        self.resolve_prepared().await?;
        self.observe().await?;
        self.share(0);
        self.save().await?;
        self.undo().await?;
        for followed in &mut self.followed {
            // The test takes time, so the next round has to read the pods again.
            if followed.verify(self.rollout, self.report).await? {
                self.save().await?;
                return Ok(false);
            }
        }
        let Some(index) = self.turn() else {
            self.turn_since = Instant::now();
            return Ok(true);
        };
        if depth == Depth::Everything { self.take_turn(index).await } else { Ok(false) }
    }

    async fn carry_out(&mut self) -> Result<()> {
        self.acquire_lease().await?;
        self.turn_since = Instant::now();
        let limits = self.rollout.options.limits;
        let mut failing_since = None;
        loop {
            if self.interrupts.count() > 0 && !std::mem::replace(&mut self.is_interrupted, true) {
                (self.report)("", Progress::Interrupted);
            }
            let round = self.round().await;
            if self.has_failed() {
                self.rollout.options.pace.halt();
            }
            match round {
                Ok(_) if self.is_over() => return Ok(()),
                Ok(has_to_wait) => {
                    failing_since = None;
                    if has_to_wait {
                        sleep(self.rollout.pause).await;
                    }
                }
                Err(error) if stop::is_fatal(&error) => return Err(error),
                Err(error) if failing_since.get_or_insert_with(Instant::now).elapsed() >= limits.timeout => {
                    return Err(anyhow!(limits.timed_out(&format!("{error:#}"))));
                }
                Err(error) => {
                    tracing::info!("waiting: {error:#}");
                    sleep(RETRY).await;
                }
            }
        }
    }
}

/// After one signal no further pod goes, and the run ends once its replacements are up or undone. A second ends it at once.
async fn execute(rollout: &mut Rollout<'_>, plan: &RolloutPlan, interrupts: &Interrupts, report: Report<'_>) -> Ending {
    let followed = std::mem::take(&mut rollout.finished);
    let ties = plan.pods().map(|live| (live.uid(), members::ties(rollout.snapshot(), live))).collect();
    let mut run = Run {
        ties,
        rollout,
        plan,
        interrupts,
        report,
        waiting: plan.replacements().flat_map(|planned| planned.pods.iter().map(move |live| (planned, live))).collect(),
        turn_since: Instant::now(),
        prepared: Vec::new(),
        withdrawn: None,
        followed,
        worked_before: HashSet::new(),
        switchover: None,
        is_interrupted: false,
        ending: Ending { leaves_a_problem: plan.leaves_a_problem(), ..Ending::default() },
    };
    let reason = match interrupts.until(2, run.carry_out()).await {
        Ok(Ok(())) if interrupts.count() == 0 => None,
        Ok(Err(error)) => Some(stop::explain(&error)),
        Ok(Ok(())) | Err(_) => Some("the rollout was interrupted".to_owned()),
    };
    run.switchover = None;
    run.share(0);
    let Run { followed, mut ending, waiting, .. } = run;
    let has_pods_left = !waiting.is_empty();
    ending.replaced = followed.iter().map(|followed| followed.replaced.len()).sum();
    for followed in followed {
        match followed.stop {
            Some(stop) => ending.stops.push(stop),
            None if followed.stage == Stage::Stable => rollout.finished.push(followed),
            None => {}
        }
    }
    ending.stops.extend(reason.map(|reason| Stop { reason, ..Stop::default() }));
    ending.unfinished = rollout.unfinished();
    if !ending.stops.is_empty() {
        rollout.options.pace.halt();
    } else if has_pods_left {
        let reason = "the rollout of another namespace has stopped".to_owned();
        ending.stops.push(Stop { reason, ..Stop::default() });
    }
    rollout.journal.release().await;
    ending
}
