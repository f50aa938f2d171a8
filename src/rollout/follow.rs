//! Follows one workload from its first step to the end of the run, and decides on an undo if a replacement fails.

use std::collections::HashSet;

use anyhow::Result;
use jiff::Timestamp;
use k8s_openapi::api::core::v1::Event;
use serde_json::Value;
use tokio::time::Instant;

use super::begin::Prepared;
use super::decide::members::missing_members;
use super::decide::patroni::Health;
use super::decide::rollback::next_action;
use super::decide::snapshot::Snapshot;
use super::decide::step::{Failure, Step};
use super::decide::undo::{self as decide, Response};
use super::decide::watch::{Observation, Watch, is_mended};
use super::evidence::next_hold;
use super::execute::{Progress, Report};
use super::{Rollout, Stop, Undo, logs, patroni, verify};
use crate::cluster::{self, pods};
use crate::live::{LivePod, status};
use crate::needs::log::{is_about_wide_mode, need_in};
use crate::pod::text;
use crate::workload::submit;

/// How much of a failed container's log is shown.
const LOG_LINES: i64 = 10;

/// How far a workload has come, in its replacement or in the undo of it.
#[derive(Debug, Clone, Copy, PartialEq, Eq, Hash)]
pub(super) enum Stage {
    Waiting,
    Settled,
    Stable,
    /// It is not known to run, and this run can do no more about that. The Lease keeps it for the next.
    GivenUp,
}

pub(super) struct Followed {
    pub watch: Watch,
    pub stage: Stage,
    pub submitted: Option<Value>,
    /// Set once the rollout stops because of this workload.
    pub stop: Option<Stop>,
    /// The UIDs of the replacements that have been reported as Ready.
    pub replaced: HashSet<String>,
    /// The UIDs of those that have passed `--verify`.
    verified: HashSet<String>,
    /// The UID of each that Patroni has called up during the current step, with the stage at which it has.
    seen_up: HashSet<(String, Stage)>,
    /// One that has settled and has yet to pass those tests, with the stage that they would take the workload to.
    unverified: Option<(LivePod, Stage)>,
    /// Since when Patroni has been saying that it is down.
    down_since: Option<Instant>,
    /// The UID of each replacement whose log has been read, with the stage at which it was.
    logs_read: HashSet<(String, Stage)>,
    /// Whether a dry run under the hold was refused. The Lease does not store it, since a policy can be removed.
    pub is_unmended_refused: bool,
    /// Whether the current step has been reported.
    is_reported: bool,
    /// When this run took up the current step, or its undo.
    pub since: Instant,
}

/// The end of the log of the container that has failed, and what that log asks for.
async fn end_of_log(rollout: &Rollout<'_>, failed: &LivePod) -> Option<(Vec<String>, Option<String>)> {
    let unfinished = failed.statuses().filter(|status| !failed.has_finished(&status.name));
    let status = unfinished.max_by_key(|status| (status.restart_count, !status.ready))?;
    let has_ended = status::end(status).is_some();
    let log = rollout
        .client
        .log(failed.name(), &status.name, pods::LogPart::end(LOG_LINES, status.restart_count > 0 && !has_ended))
        .await
        .ok()?;
    let pod = failed.view();
    let container = pod.container(pod.find(&status.name)?)?;
    let need = log.lines().rev().find_map(|line| need_in(line, container));
    let lines = log.lines().map(|line| text::excerpt(line, 300)).collect();
    if log.lines().any(is_about_wide_mode) && !pod.spec.security_context["fsGroup"].is_null() {
        return Some((
            lines,
            Some("Its log suggests that the fsGroup has opened up a file which must stay private.".to_owned()),
        ));
    }
    Some((lines, need.map(|need| format!("Its log suggests that it needs {need}."))))
}

/// The last warning about pods that were gone before their status could be read, or about their owners.
async fn last_warning(rollout: &Rollout<'_>, step: &Step, uids: &HashSet<String>) -> Option<String> {
    let is_about = |event: &Event| {
        let uid = event.involved_object.uid.clone().unwrap_or_default();
        let is_on_owner = event.reason.as_deref() == Some("StartFailed")
            && rollout.survey.state.chain(Some(&step.owner)).any(|owner| owner.uid == uid);
        is_on_owner || uids.contains(&uid) && event.reporting_component.as_deref() != Some(cluster::NAME)
    };
    let events = rollout.client.warnings().await.ok()?.into_iter().filter(is_about);
    let event = events.max_by_key(|event| event.metadata.creation_timestamp.clone())?;
    Some(format!("{}: {}", event.reason?, event.message?))
}

impl Followed {
    pub fn new(Prepared { step, submitted }: Prepared) -> Self {
        let stop = step.failure.as_ref().map(|failure| Stop {
            notes: Vec::from_iter(step.lasting_change.clone()),
            undo: Undo::Unfinished,
            ..Stop::at(&step.pod, failure.reason.clone())
        });
        Self {
            watch: Watch::new(step, Instant::now()),
            stage: Stage::Waiting,
            submitted,
            stop,
            replaced: HashSet::new(),
            verified: HashSet::new(),
            seen_up: HashSet::new(),
            unverified: None,
            down_since: None,
            logs_read: HashSet::new(),
            is_unmended_refused: false,
            is_reported: false,
            since: Instant::now(),
        }
    }

    /// Goes on to the next pod of the workload.
    pub fn advance(&mut self, Prepared { step, submitted }: Prepared) {
        self.watch.advance(step, Instant::now());
        self.submitted = submitted;
        self.stage = Stage::Waiting;
        self.is_reported = false;
        self.seen_up.clear();
    }

    /// The pod that the workload would submit. For an earlier run's step, only a template shows it.
    pub fn next_pod(&self, snapshot: Snapshot<'_>) -> Option<Value> {
        let workload = snapshot.object(&self.watch.step.workload);
        self.submitted.clone().or_else(|| workload.map(|(workload, object)| submit::from_template(workload, object)))
    }

    /// Ends this run's work on the workload. During an undo, `reason` is why that did not bring it back.
    pub fn give_up(&mut self, rollout: &Rollout<'_>, reason: String, failed: Option<&str>) {
        rollout.options.pace.halt();
        let step = &self.watch.step;
        match &mut self.stop {
            Some(stop) => {
                let cluster = rollout.cluster;
                let mut step = step.clone();
                step.unmended.is_refused_otherwise |= self.is_unmended_refused;
                let commands =
                    decide::commands(rollout.snapshot(), &step, failed, cluster.presence, &cluster.own_namespace);
                stop.undo = Undo::NotDone { reason, commands };
            }
            None => self.stop = Some(Stop::at(&step.pod, reason)),
        }
        self.stage = Stage::GivenUp;
    }

    /// Whether the user has corrected the baseline file since an earlier run's replacement failed.
    async fn is_corrected(&self, rollout: &Rollout<'_>, failed: &LivePod) -> Result<bool> {
        let is_from_earlier_run = self.submitted.is_none();
        if !is_from_earlier_run || !is_mended(failed) || rollout.snapshot().assess(failed).stale.is_empty() {
            return Ok(false);
        }
        Ok(next_hold(rollout, failed).await?.is_some_and(|next| self.watch.step.hold.is_outdated_by(&next)))
    }

    /// Takes in a failure. The undo that it decides on is carried out only once the Lease has it.
    async fn fail(
        &mut self,
        rollout: &Rollout<'_>,
        reason: String,
        failed: Option<&LivePod>,
        report: Report<'_>,
    ) -> Result<()> {
        self.down_since = None;
        if let Some(failure) = &mut self.watch.step.failure {
            match failed {
                // Another member has crashed too, or one replica of the webhook saw the hold later than another.
                Some(failed) if is_mended(failed) && failure.sets_hold => failure.uid = Some(failed.uid().to_owned()),
                _ if failure.sets_hold => {
                    self.give_up(rollout, format!("even without podmend's changes, {reason}"), None)
                }
                _ => self.give_up(rollout, format!("with the earlier template too, {reason}"), None),
            }
            return Ok(());
        }
        if let Some(failed) = failed
            && self.is_corrected(rollout, failed).await?
        {
            // The plan replaces it, as it does any pod that is down.
            self.stage = Stage::GivenUp;
            return Ok(());
        }
        let step = &self.watch.step;
        let name = failed.filter(|failed| self.watch.has_settled(failed)).map_or(step.pod.as_str(), LivePod::name);
        rollout.options.pace.halt();
        report(name, Progress::Failed);
        let mut stop = Stop::at(name, reason.clone());
        if let Some(failed) = failed {
            let (log, need) = end_of_log(rollout, failed).await.unwrap_or_default();
            stop.log = log;
            stop.notes.extend(need.into_iter().chain(step.lasting_change.clone()));
        }
        let response = match rollout.options.undo {
            true => decide::respond(
                step,
                failed,
                step.unmended.obstacle(rollout.snapshot(), rollout.client.may_hold().await),
            ),
            false => Response::Cannot("--no-undo was given"),
        };
        let stop = self.stop.insert(stop);
        match response {
            Response::NotTheCause => {
                stop.notes.push("podmend's changes are not the cause, so nothing was rolled back.".to_owned());
                self.stage = Stage::GivenUp;
            }
            Response::Cannot(obstacle) => self.give_up(rollout, obstacle.to_owned(), failed.map(LivePod::name)),
            Response::Hold | Response::RestoreTemplate => {
                stop.undo = Undo::Unfinished;
                let uid = failed.map(|failed| failed.uid().to_owned());
                let failure = Some(Failure { reason, uid, sets_hold: response == Response::Hold, has_set_hold: false });
                self.watch.advance(Step { failure, ..step.clone() }, Instant::now());
                self.since = Instant::now();
            }
        }
        Ok(())
    }

    /// The time is up and there is no new pod. podmend's changes are at fault only if they get the pod refused.
    async fn explain_absence(&mut self, rollout: &Rollout<'_>, report: Report<'_>) -> Result<()> {
        let snapshot = rollout.snapshot();
        let step = &self.watch.step;
        let absence = rollout.options.limits.timed_out("no replacement has appeared");
        if let Some(submitted) = self.next_pod(snapshot)
            && let Err(error) = rollout.client.dry_run(&submitted).await
            && error.is_refusal_of_object()
        {
            let reason =
                format!("{absence}, and a dry run of one is refused: {}", pods::without_generated_name(&error));
            return self.fail(rollout, reason, None, report).await;
        }
        let reason = match rollout.journal.members(&step.workload) {
            Some(before) => {
                let present = snapshot.members(&step.workload).len();
                format!("{absence}, and {}", missing_members(present, before, snapshot.namespace))
            }
            None => absence,
        };
        self.give_up(rollout, reason, None);
        Ok(())
    }

    fn report_replacements(&mut self, rollout: &Rollout<'_>, report: Report<'_>) {
        let snapshot = rollout.snapshot();
        let step = &self.watch.step;
        let mut new = self.watch.replacements(snapshot);
        new.retain(|live| live.is_ready() && !self.replaced.contains(live.uid()));
        if new.is_empty() {
            report(&step.pod, Progress::ScaledDown);
        }
        for live in new {
            if !is_mended(live) && snapshot.assess(live).stale.len() >= step.lacked {
                let reason = format!(
                    "its replacement {} runs, but was not mended. Check that podmend is running, and that the \
                     namespace still has the label podmend.io/mode=mend",
                    live.name()
                );
                rollout.options.pace.halt();
                self.stop.get_or_insert(Stop::at(&step.pod, reason));
            } else {
                report(&step.pod, Progress::Replaced { by: live.name() });
                self.replaced.insert(live.uid().to_owned());
            }
        }
    }

    fn conclude_undo(&mut self, rollout: &Rollout<'_>, sets_hold: bool) {
        let snapshot = rollout.snapshot();
        let step = &self.watch.step;
        let replacements = self.watch.replacements(snapshot);
        let unmended = replacements.iter().copied().filter(|live| !is_mended(live));
        let Some(ready) = unmended.chain(snapshot.replicas(&step.workload)).find(|live| live.is_ready()) else {
            return self.give_up(
                rollout,
                "its workload has no Ready pod, or was scaled down or deleted".to_owned(),
                None,
            );
        };
        if let Some(stop) = &mut self.stop {
            let hold = sets_hold.then(|| step.hold_name.clone());
            stop.undo = Undo::Done {
                pod: ready.name().to_owned(),
                hold,
                differences: decide::differences(step, &replacements),
            };
        }
    }

    /// Fails a replacement with a new permission error in its log. Says whether there was one.
    async fn read_logs(&mut self, rollout: &Rollout<'_>, stage: Stage, report: Report<'_>) -> Result<bool> {
        for live in self.watch.replacements(rollout.snapshot()) {
            let is_due = self.watch.step.failure.is_none() && self.watch.has_settled(live) && is_mended(live);
            if is_due
                && self.logs_read.insert((live.uid().to_owned(), stage))
                && let Some(reason) = logs::new_error(rollout, &self.watch.step, live).await
            {
                self.fail(rollout, reason, Some(live), report).await?;
                return Ok(true);
            }
        }
        Ok(false)
    }

    fn needs_users_test(&self, rollout: &Rollout<'_>, live: &LivePod) -> bool {
        rollout.options.verify.is_some() && self.watch.step.failure.is_none() && !self.verified.contains(live.uid())
    }

    async fn settle(&mut self, rollout: &Rollout<'_>, stage: Stage, report: Report<'_>) -> Result<()> {
        if self.read_logs(rollout, stage, report).await? {
            return Ok(());
        }
        let needs_patroni = |live: &LivePod| {
            patroni::container(live).is_some() && !self.seen_up.contains(&(live.uid().to_owned(), stage))
        };
        let is_due = |live: &&LivePod| {
            self.watch.has_settled(live) && (self.needs_users_test(rollout, live) || needs_patroni(live))
        };
        let due = self.watch.replacements(rollout.snapshot()).into_iter().find(is_due);
        self.unverified = due.map(|live| (live.clone(), stage));
        if self.unverified.is_some() {
            return Ok(());
        }
        self.stage = stage;
        if let Some(failure) = &self.watch.step.failure {
            self.conclude_undo(rollout, failure.sets_hold);
        } else if !std::mem::replace(&mut self.is_reported, true) {
            self.report_replacements(rollout, report);
        }
        Ok(())
    }

    /// Drops an undo whose workload is gone, or whose hold the user has lifted since an earlier run.
    fn end_needless_undo(&mut self, snapshot: Snapshot<'_>) {
        let step = &self.watch.step;
        let Some(failure) = &step.failure else { return };
        let is_from_earlier_run = self.submitted.is_none();
        let is_lifted = failure.has_set_hold && !snapshot.policy().holds.0.contains_key(&step.hold_name);
        let is_needless = self.watch.expected(snapshot) == 0 || is_from_earlier_run && is_lifted;
        if !is_needless {
            return;
        }
        self.watch.advance(Step { failure: None, ..step.clone() }, Instant::now());
        self.is_reported = true;
        match &mut self.stop {
            Some(stop) if !is_from_earlier_run => stop.undo = Undo::NotNeeded,
            stop => *stop = None,
        }
    }

    /// Tests a replacement that has settled. Says whether that has come to a result.
    pub async fn verify(&mut self, rollout: &mut Rollout<'_>, report: Report<'_>) -> Result<bool> {
        let Some((live, stage)) = self.unverified.take() else { return Ok(false) };
        let health = patroni::health(rollout, &live).await?;
        if let Health::Down(why) | Health::Unknown(why) = &health {
            let limits = rollout.options.limits;
            if self.down_since.get_or_insert_with(Instant::now).elapsed() < limits.timeout {
                rollout.options.pace.show_wait(why);
                return Ok(false);
            }
            let reason = limits.timed_out(&format!("the replacement {} is Ready, but {why}", live.name()));
            match health {
                Health::Down(_) => self.fail(rollout, reason, Some(&live), report).await?,
                _ => self.give_up(rollout, reason, None),
            }
            return Ok(true);
        }
        self.down_since = None;
        self.seen_up.insert((live.uid().to_owned(), stage));
        if self.needs_users_test(rollout, &live)
            && let Some(failure) = verify::failure(rollout, &live).await?
        {
            let reason =
                format!("the replacement {} is Ready, but fails the test of --verify ({failure})", live.name());
            self.fail(rollout, reason, Some(&live), report).await?;
        } else {
            self.verified.insert(live.uid().to_owned());
        }
        Ok(true)
    }

    /// Takes in the pods as they were last listed.
    pub async fn observe(&mut self, rollout: &Rollout<'_>, report: Report<'_>) -> Result<()> {
        self.unverified = None;
        self.stage = Stage::Waiting;
        if let Some(Stop { undo: undo @ Undo::Done { .. }, .. }) = &mut self.stop {
            *undo = Undo::Unfinished;
        }
        self.end_needless_undo(rollout.snapshot());
        if next_action(&self.watch, rollout.snapshot(), rollout.options.limits.settle, Timestamp::now()).is_some() {
            return Ok(());
        }
        let has_failed_pod = !self.watch.failing(rollout.snapshot(), Timestamp::now()).is_empty();
        match self.watch.observe(rollout.snapshot(), rollout.options.limits, Instant::now(), Timestamp::now()) {
            Observation::Waiting(reason) => rollout.options.pace.show_wait(&reason),
            Observation::Settled | Observation::Stable if has_failed_pod => {
                let reason = "the other pods cannot spare the replacement that has failed";
                rollout.options.pace.show_wait(reason);
                if self.since.elapsed() >= rollout.options.limits.timeout {
                    self.give_up(rollout, rollout.options.limits.timed_out(reason), None);
                }
            }
            Observation::Settled => self.settle(rollout, Stage::Settled, report).await?,
            Observation::Stable => self.settle(rollout, Stage::Stable, report).await?,
            Observation::Failed(reason, failed) => self.fail(rollout, reason, Some(&failed), report).await?,
            Observation::Looping(uids) => {
                let why = last_warning(rollout, &self.watch.step, &uids).await;
                let why = why.unwrap_or_else(|| "`kubectl events` may show why".to_owned());
                let reason = format!("its replacements are deleted as soon as they are made. {why}");
                self.fail(rollout, reason, None, report).await?;
            }
            Observation::Stuck(reason) => self.give_up(rollout, reason, None),
            Observation::Missing => self.explain_absence(rollout, report).await?,
        }
        Ok(())
    }
}
