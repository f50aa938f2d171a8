//! Waits for the replacement of an evicted pod to become Ready and to stay so.

use std::collections::HashSet;

use jiff::Timestamp;
use k8s_openapi::api::core::v1::Event;
use kube::api::{Api, ListParams};
use tokio::time::{Instant, sleep};

use super::evict::Departure;
use super::pods::{Depth, ordinal, wanted_pods};
use super::{Rollout, Stop};
use crate::assess::{LivePod, start};
use crate::cluster::{self, survey};
use crate::mend::Record;
use crate::pod::{Owner, text};

/// A workload that has made this many replacements for one pod is making them in a loop.
const MAX_REPLACEMENTS: usize = 3;

/// How the wait for a replacement ended.
pub(super) enum Arrival {
    Settled(Box<LivePod>),
    /// Its workload has been scaled down or deleted, so none is coming.
    NotWanted,
    /// It does not run, for this reason. The pod is `None` if it was refused.
    Failed(String, Option<Box<LivePod>>),
}

fn restarts(live: &LivePod) -> i32 {
    live.statuses().fold(0, |sum, status| sum.saturating_add(status.restart_count))
}

/// Why a pod will not become Ready by itself, if that is clear already.
fn failure(live: &LivePod) -> Option<String> {
    const HOPELESS: [&str; 4] =
        ["CreateContainerConfigError", "CrashLoopBackOff", "InvalidImageName", "ErrImageNeverPull"];
    let pod = live.view();
    if live.is_finished() {
        let ending = live.status.message.as_deref().or(live.status.phase.as_deref()).unwrap_or_default();
        let failures = start::failures(live, &pod, &Record::of(&pod), &[], Timestamp::now());
        return Some(
            failures.first().map_or_else(|| format!("it has ended: {ending}"), |failure| failure.summary(live)),
        );
    }
    live.statuses().find_map(|status| {
        let waiting = status.state.as_ref()?.waiting.as_ref()?;
        let reason = waiting.reason.as_deref().filter(|reason| HOPELESS.contains(reason))?;
        let plain = || {
            format!(
                "container {} is in {reason}: {}",
                text::name(&status.name),
                waiting.message.as_deref().unwrap_or("see its log")
            )
        };
        Some(
            start::of_container(&pod, &Record::of(&pod), status, false)
                .map_or_else(plain, |failure| failure.summary(live)),
        )
    })
}

/// What a pod that is not Ready is waiting for.
fn state(live: &LivePod) -> String {
    let waiting = live.statuses().find_map(|status| status.state.as_ref()?.waiting.as_ref()?.reason.clone());
    let unmet = live.status.conditions.iter().flatten().find_map(|c| c.message.clone().filter(|_| c.status == "False"));
    waiting.or(unmet).or_else(|| live.status.phase.clone()).unwrap_or_default()
}

/// What has been seen of the replacements of one pod.
#[derive(Default)]
struct Sightings {
    /// The UID of each.
    all: HashSet<String>,
    /// The one that is Ready, its restarts, and since when.
    ready: Option<(String, i32, Instant)>,
}

impl Rollout<'_> {
    /// The new pods that could be the replacement. A failed one that is left lying counts too.
    pub(super) fn new_pods(&self, departure: &Departure) -> Vec<&LivePod> {
        let (old, workload) = (&departure.live, self.workload(&departure.live));
        let has_stable_name = Owner::of(&old.metadata).is_some_and(|owner| owner.kind == "StatefulSet");
        let is_new =
            |live: &&LivePod| !departure.known.contains(live.uid()) && !live.spec.runs_once() && !live.is_terminating();
        let is_its =
            |live: &&LivePod| self.is_in(live, workload.as_ref()) && (!has_stable_name || live.name() == old.name());
        self.pods.iter().filter(is_new).filter(is_its).collect()
    }

    /// Whether a built-in workload now has all that it asks for without a pod in this one's place.
    fn is_scaled_down(&self, old: &LivePod) -> bool {
        let Some((workload, object)) = self.workload_object(old) else {
            return self.workload(old).is_some_and(|owner| crate::workload::WorkloadKind::of(&owner).is_some());
        };
        let Some(wanted) = wanted_pods(object) else { return false };
        if workload.this.kind == "StatefulSet" {
            let first = object["spec"]["ordinals"]["start"].as_u64().unwrap_or(0);
            return ordinal(old.name()).is_some_and(|ordinal| !(first..first + wanted).contains(&ordinal));
        }
        let others = self.replicas_of(old).into_iter().filter(|live| live.uid() != old.uid() && live.is_ready());
        others.count() as u64 >= wanted
    }

    /// Why no replacement has appeared, if the old pod is the reason.
    fn lingering(&self, old: &LivePod) -> Option<String> {
        let old = self.pods.iter().find(|live| live.uid() == old.uid() && live.is_terminating())?;
        Some(match old.metadata.finalizers.as_deref() {
            Some(finalizers @ [_, ..]) => {
                format!("the old pod is still terminating, and waits for the finalizers {}", finalizers.join(", "))
            }
            _ => "the old pod is still terminating, since its node has not confirmed that it has stopped".to_owned(),
        })
    }

    /// The last warning about pods that were gone before their status could be read, or about their owners.
    async fn last_warning(&self, old: &LivePod, uids: &HashSet<String>) -> Option<String> {
        let api: Api<Event> = Api::namespaced(self.client.clone(), self.namespace);
        let events = cluster::list(api, ListParams::default().fields("type=Warning")).await.ok()?;
        let direct = Owner::of(&old.metadata);
        let is_about = |event: &Event| {
            let uid = event.involved_object.uid.clone().unwrap_or_default();
            let is_on_owner = event.reason.as_deref() == Some("StartFailed")
                && self.survey.chain(direct.as_ref()).any(|owner| owner.uid == uid);
            is_on_owner || uids.contains(&uid) && event.reporting_component.as_deref() != Some(cluster::NAME)
        };
        let event =
            events.into_iter().filter(is_about).max_by_key(|event| event.metadata.creation_timestamp.clone())?;
        Some(format!("{}: {}", event.reason?, event.message?))
    }

    /// The time is up and there is no new pod. podmend's changes are at fault only if they get the pod refused.
    async fn explain_absence(&self, departure: &Departure) -> Result<Arrival, Stop> {
        if let Some(reason) = self.lingering(&departure.live) {
            return Err(self.timed_out(&reason).into());
        }
        match survey::dry_run(&self.client, self.namespace, &departure.submitted).await {
            Err(error) if matches!(error.code(), Some(400 | 403 | 422)) => {
                let refusal = survey::without_generated_name(&error);
                Ok(Arrival::Failed(
                    self.timed_out(&format!("no replacement has appeared, and a dry run of one is refused: {refusal}")),
                    None,
                ))
            }
            _ => Err(self.timed_out("no replacement has appeared").into()),
        }
    }

    /// Judges the new pod as last listed. `None` means that it is too early to tell.
    fn judge(&self, new: &LivePod, seen: &mut Sightings, deadline: Instant) -> Option<Arrival> {
        let failed = |reason| Some(Arrival::Failed(reason, Some(Box::new(new.clone()))));
        if let Some(why) = failure(new) {
            return failed(format!("its replacement {} does not start. {why}", new.name()));
        }
        match &seen.ready {
            Some((uid, count, since)) if new.uid() == uid && new.is_ready() && restarts(new) == *count => {
                tracing::info!("{} is Ready; waiting to see that it stays Ready", new.name());
                (since.elapsed() >= self.options.settle).then(|| Arrival::Settled(Box::new(new.clone())))
            }
            Some((uid, ..)) if new.uid() == uid => {
                failed(format!("its replacement did not stay Ready: {}", state(new)))
            }
            _ if new.is_ready() => {
                seen.ready = Some((new.uid().to_owned(), restarts(new), Instant::now()));
                None
            }
            _ => {
                let what = format!("its replacement {} is not Ready: {}", new.name(), state(new));
                tracing::info!("waiting: {what}");
                failed(self.timed_out(&what)).filter(|_| Instant::now() >= deadline)
            }
        }
    }

    /// Waits until a new pod has taken the place of the old one and has stayed Ready, or has failed to.
    pub(super) async fn await_replacement(&mut self, departure: &Departure) -> Result<Arrival, Stop> {
        let (deadline, old, mut seen) = (self.deadline(), &departure.live, Sightings::default());
        let mut depth = Depth::Pods;
        loop {
            sleep(self.pause).await;
            self.refresh(depth, deadline + self.options.settle).await?;
            let is_settling = |live: &LivePod| seen.ready.as_ref().is_some_and(|(uid, ..)| uid == live.uid());
            let new = self
                .new_pods(departure)
                .into_iter()
                .min_by_key(|live| (!is_settling(live), !live.is_finished(), live.name().to_owned()));
            seen.all.extend(new.map(|new| new.uid().to_owned()));
            if seen.all.len() > MAX_REPLACEMENTS {
                let why = self
                    .last_warning(old, &seen.all)
                    .await
                    .unwrap_or_else(|| "`kubectl events` may show why".to_owned());
                return Ok(Arrival::Failed(
                    format!("its replacements are deleted as soon as they are made. {why}"),
                    new.cloned().map(Box::new),
                ));
            }
            match new {
                Some(new) => {
                    if let Some(arrival) = self.judge(new, &mut seen, deadline) {
                        return Ok(arrival);
                    }
                }
                None if depth == Depth::Everything && self.is_scaled_down(old) => return Ok(Arrival::NotWanted),
                None if Instant::now() >= deadline => return self.explain_absence(departure).await,
                None => tracing::info!(
                    "waiting: {}",
                    self.lingering(old).unwrap_or("no replacement has appeared".to_owned())
                ),
            }
            depth = if new.is_some() { Depth::Pods } else { Depth::Everything };
        }
    }
}
