//! Waits for the replacement of an evicted pod to become Ready and to stay so.

use std::collections::HashSet;
use std::time::Duration;

use jiff::Timestamp;
use tokio::time::{Instant, sleep};

use super::{Rollout, checkpoint};
use crate::assess::{LivePod, start};
use crate::mend::Record;
use crate::pod::{Owner, text};

/// How often the pods are listed, at most. A large namespace is listed less often.
pub(super) const POLL: Duration = Duration::from_millis(300);
/// How long to wait after a refusal.
pub(super) const RETRY: Duration = Duration::from_secs(1);

/// Why a rollout stops.
pub type Stop = String;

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
    pub(super) fn deadline(&self) -> Instant {
        Instant::now() + self.options.timeout
    }

    pub(super) fn timed_out(&self, what: &str) -> Stop {
        format!("after {}, {what}", humantime::format_duration(self.options.timeout))
    }

    /// Lists the pods again. A watch is not used, since one that has silently stalled would show a pod that is down as Ready.
    pub(super) async fn refresh(&mut self, deadline: Instant) -> Result<(), Stop> {
        loop {
            let start = Instant::now();
            match self.list_pods(None).await {
                Ok(pods) => {
                    (self.pods, self.pause) = (pods, POLL.max(4 * start.elapsed()));
                    return Ok(());
                }
                Err(error) if Instant::now() >= deadline => {
                    return Err(self.timed_out(&format!("the pods cannot be read: {error}")));
                }
                Err(error) => tracing::info!("waiting: the pods cannot be read: {error}"),
            }
            sleep(RETRY).await;
        }
    }

    /// Waits until a new pod has taken the place of `old`, and has stayed Ready.
    pub(super) async fn await_replacement(&mut self, old: &LivePod) -> Result<String, Stop> {
        let (deadline, top_owner) = (self.deadline(), self.top_owner(old));
        let before: HashSet<String> = self.pods.iter().map(|live| live.uid().to_owned()).collect();
        let has_stable_name = Owner::of(&old.metadata).is_some_and(|owner| owner.kind == "StatefulSet");
        let mut ready: Option<(String, i32, Instant)> = None;
        loop {
            sleep(self.pause).await;
            self.refresh(deadline + self.options.settle).await?;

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
                    if since.elapsed() >= self.options.settle {
                        let name = new.name().to_owned();
                        self.settled.insert(uid.clone());
                        checkpoint::clear(old);
                        return Ok(name);
                    }
                    tracing::info!("{} is Ready, and settling", new.name());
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
                    tracing::info!("waiting: {what}");
                }
            }
        }
    }
}
