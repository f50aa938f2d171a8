//! Replaces one pod: waits for its family, evicts it, and sees the replacement settle.

use std::collections::HashSet;
use std::time::Duration;

use anyhow::Result;
use jiff::Timestamp;
use kube::Resource;
use kube::api::{Api, ListParams, PostParams};
use serde_json::json;
use tokio::time::{Instant, sleep};

use super::preflight::Left;
use super::{Rollout, checkpoint};
use crate::assess::{LivePod, start};
use crate::cli::output;
use crate::cluster::{self, call};
use crate::mend::Record;
use crate::pod::{Owner, text};

/// How often the pods are listed, at most. A large namespace is listed less often.
pub(super) const POLL: Duration = Duration::from_millis(300);
/// How long to wait after a refusal.
const RETRY: Duration = Duration::from_secs(1);

/// Why a rollout stops.
pub type Stop = String;

/// What became of a pod whose turn it was.
pub enum Eviction {
    Done(Box<LivePod>),
    /// It has gone, or no longer needs a restart.
    Needless,
    Left(Left),
    Stopped(Stop),
}

/// How long a pod has been Ready, if it is. This also covers one that an interrupted rollout had just made.
fn ready_for(live: &LivePod) -> Option<Duration> {
    let since = live.condition("Ready").filter(|_| live.is_ready())?.last_transition_time.as_ref();
    let since = since.or(live.metadata.creation_timestamp.as_ref())?;
    Some(Timestamp::now().duration_since(since.0).try_into().unwrap_or_default())
}

fn restarts(live: &LivePod) -> i32 {
    live.statuses().fold(0, |sum, status| sum.saturating_add(status.restart_count))
}

/// Why a pod will not become Ready by itself, if that is clear already.
fn failure(live: &LivePod) -> Option<String> {
    const HOPELESS: [&str; 4] =
        ["CreateContainerConfigError", "CrashLoopBackOff", "InvalidImageName", "ErrImageNeverPull"];
    if live.is_finished() {
        let pod = live.view();
        if let Some(failure) = start::failures(live, &pod, &Record::of(&pod), &[], Timestamp::now()).first() {
            return Some(failure.note(live));
        }
        return Some(format!(
            "it has ended: {}",
            live.status.message.as_deref().or(live.status.phase.as_deref()).unwrap_or_default()
        ));
    }
    live.statuses().find_map(|status| {
        let waiting = status.state.as_ref()?.waiting.as_ref()?;
        let reason = waiting.reason.as_deref().filter(|reason| HOPELESS.contains(reason))?;
        let pod = live.view();
        let plain = || {
            format!(
                "container {} is in {reason}: {}",
                text::name(&status.name),
                waiting.message.as_deref().unwrap_or("see its log")
            )
        };
        Some(
            start::of_container(&pod, &Record::of(&pod), status, false)
                .map_or_else(plain, |failure| failure.note(live)),
        )
    })
}

/// What a pod that is not Ready is waiting for.
fn state(live: &LivePod) -> String {
    let waiting = live.statuses().find_map(|status| status.state.as_ref()?.waiting.as_ref()?.reason.clone());
    let unmet = live.status.conditions.iter().flatten().find_map(|c| c.message.clone().filter(|_| c.status == "False"));
    waiting.or(unmet).or_else(|| live.status.phase.clone()).unwrap_or_default()
}

impl Rollout<'_> {
    fn deadline(&self) -> Instant {
        Instant::now() + self.args.timeout
    }

    fn timed_out(&self, what: &str) -> Stop {
        format!("after {}, {what}", humantime::format_duration(self.args.timeout))
    }

    /// What keeps the rest of a pod's family from being whole and steady. The flag says whether time alone will cure it.
    fn reason_to_wait(&self, live: &LivePod) -> Option<(String, bool)> {
        let top_owner = self.top_owner(live);
        let members = self.pods_under(top_owner.as_ref());
        let others = || members.iter().filter(|member| member.uid() != live.uid());
        if let Some(down) = others().find(|member| !member.is_ready()) {
            return Some((format!("{} is not Ready", down.name()), false));
        }
        if let Some((size, file)) = checkpoint::expected(live).filter(|(size, _)| members.len() < *size) {
            let trouble = format!(
                "its owner has {} of the {size} pods that it had before an earlier eviction; if that is right, delete {}",
                members.len(),
                file.display()
            );
            return Some((trouble, false));
        }
        for (workload, object) in &self.survey.workloads {
            let has_same_owner = self.survey.chain(Some(&workload.this)).last().map(|top| &top.uid)
                == top_owner.as_ref().map(|top_owner| &top_owner.uid);
            let is_its = |member: &&&LivePod| {
                self.survey.chain(Owner::of(&member.metadata).as_ref()).any(|o| o.uid == workload.this.uid)
            };
            let wanted = object["spec"]["replicas"]
                .as_u64()
                .or(object["status"]["desiredNumberScheduled"].as_u64())
                .unwrap_or(0);
            let present = if has_same_owner { members.iter().filter(is_its).count() as u64 } else { wanted };
            // A StatefulSet makes no further pod while one is down, so replacing that one is the way forward.
            if present < wanted && live.is_ready() {
                return Some((
                    format!("{} {} has {present} of its {wanted} pods", workload.this.kind, workload.this.name),
                    false,
                ));
            }
        }
        let fresh = others()
            .find(|member| !self.settled.contains(member.uid()) && ready_for(member) < Some(self.args.settle))?;
        Some((format!("{} has not been Ready for long", fresh.name()), true))
    }

    /// Reads the pods afresh, after a pause if `patiently`. Nothing is decided on a cache, which could have gone stale unseen.
    async fn refresh(&mut self, patiently: bool, deadline: Instant) -> Result<(), Stop> {
        if patiently {
            sleep(self.pause).await;
        }
        loop {
            let start = Instant::now();
            match cluster::list(Api::namespaced(self.client.clone(), self.namespace), ListParams::default()).await {
                Ok(pods) => {
                    (self.pods, self.pause) = (pods, POLL.max(4 * start.elapsed()));
                    return Ok(());
                }
                Err(error) if Instant::now() >= deadline => {
                    return Err(self.timed_out(&format!("the pods cannot be read: {error}")));
                }
                Err(error) => output::progress(&format!("waiting: the pods cannot be read: {error}")),
            }
            sleep(RETRY).await;
        }
    }

    async fn try_evict(&self, live: &LivePod) -> Result<(), cluster::Error> {
        let eviction = json!({
            "apiVersion": "policy/v1",
            "kind": "Eviction",
            "metadata": {"name": live.name(), "namespace": self.namespace},
            "deleteOptions": {"preconditions": {"uid": live.uid()}},
        });
        let pods = kube::core::Request::new(LivePod::url_path(&(), Some(self.namespace)));
        let request =
            pods.create_subresource("eviction", live.name(), &PostParams::default(), eviction.to_string().into_bytes());
        call(self.evictor.request_text(request.map_err(kube::Error::BuildRequest)?)).await.map(drop)
    }

    /// Evicts this very pod, once its family and its disruption budget allow. Everything is judged anew before each try.
    pub(super) async fn evict(&mut self, uid: &str) -> Result<Eviction> {
        let (deadline, mut patiently) = (self.deadline(), false);
        loop {
            if let Err(stop) = self.refresh(std::mem::replace(&mut patiently, true), deadline).await {
                return Ok(Eviction::Stopped(stop));
            }
            let live = self.pods.iter().find(|live| live.uid() == uid && !live.is_terminating() && !live.is_finished());
            let Some((assessment, live)) =
                live.map(|live| (self.assess(live), live.clone())).filter(|(found, _)| !found.stale.is_empty())
            else {
                return Ok(Eviction::Needless);
            };
            let (obstacle, grace) = match self.reason_to_wait(&live) {
                Some((trouble, passes)) => (trouble, if passes { self.args.settle } else { Duration::ZERO }),
                None => {
                    if let Some(left) = self.preflight(&live, &assessment).await? {
                        return Ok(Eviction::Left(left));
                    }
                    let top_owner = self.top_owner(&live);
                    checkpoint::note(&live, self.pods_under(top_owner.as_ref()).len());
                    match self.try_evict(&live).await {
                        Ok(()) => return Ok(Eviction::Done(Box::new(live))),
                        // It may have gone through.
                        Err(error) if error.code().is_none() => return Err(error.into()),
                        Err(error) if matches!(error.code(), Some(404 | 409)) => {
                            (format!("the pod kept changing: {error}"), Duration::ZERO)
                        }
                        Err(error) if error.code() == Some(429) => {
                            checkpoint::clear(&live);
                            sleep(RETRY).await;
                            (format!("the eviction was still refused: {error}"), Duration::ZERO)
                        }
                        Err(error) => {
                            checkpoint::clear(&live);
                            return Ok(Eviction::Stopped(format!("the eviction was refused: {error}")));
                        }
                    }
                }
            };
            if Instant::now() >= deadline + grace {
                return Ok(Eviction::Stopped(self.timed_out(&obstacle)));
            }
            output::progress(&format!("waiting: {obstacle}"));
        }
    }

    /// Waits until a new pod has taken the place of `old`, and has stayed Ready.
    pub(super) async fn await_replacement(&mut self, old: &LivePod) -> Result<String, Stop> {
        let (deadline, top_owner) = (self.deadline(), self.top_owner(old));
        let before: HashSet<String> = self.pods.iter().map(|live| live.uid().to_owned()).collect();
        let has_stable_name = Owner::of(&old.metadata).is_some_and(|owner| owner.kind == "StatefulSet");
        let mut ready: Option<(String, i32, Instant)> = None;
        loop {
            self.refresh(true, deadline + self.args.settle).await?;

            let mut fresh = self.pods_under(top_owner.as_ref());
            fresh.retain(|live| {
                !before.contains(live.uid())
                    && self.workload(live) == self.workload(old)
                    && (!has_stable_name || live.name() == old.name())
            });
            let new = fresh
                .iter()
                .min_by_key(|live| (ready.as_ref().is_none_or(|(uid, ..)| uid != live.uid()), live.name().to_owned()));
            if let Some((new, why)) = new.and_then(|new| Some((new, failure(new)?))) {
                return Err(format!("its replacement {} does not start. {why}", new.name()));
            }
            match (new, &ready) {
                (Some(new), Some((uid, count, since)))
                    if new.uid() == uid && new.is_ready() && restarts(new) == *count =>
                {
                    if since.elapsed() >= self.args.settle {
                        let name = new.name().to_owned();
                        self.settled.insert(uid.clone());
                        checkpoint::clear(old);
                        return Ok(name);
                    }
                    output::progress(&format!("{} is Ready, and settling", new.name()));
                }
                (_, Some(_)) => {
                    return Err(format!(
                        "its replacement did not stay Ready: {}",
                        new.map_or("it is gone".to_owned(), |new| state(new))
                    ));
                }
                (Some(new), None) if new.is_ready() => {
                    ready = Some((new.uid().to_owned(), restarts(new), Instant::now()))
                }
                (_, None) => {
                    let what = new.map_or("no replacement has appeared".to_owned(), |new| {
                        format!("its replacement {} is not Ready: {}", new.name(), state(new))
                    });
                    if Instant::now() >= deadline {
                        return Err(self.timed_out(&what));
                    }
                    output::progress(&format!("waiting: {what}"));
                }
            }
        }
    }
}
