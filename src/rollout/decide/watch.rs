//! Follows the replacements of one workload from one list of the pods to the next, and says how they stand.

use std::collections::{HashMap, HashSet};
use std::time::Duration;

use jiff::Timestamp;
use kube::ResourceExt;
use tokio::time::Instant;

use super::crashes::{crashes, may_crash_again, restarts};
use super::snapshot::{Snapshot, first_ordinal, is_rolling_out, ordinal, wanted_pods};
use super::step::Step;
use crate::live::status::{Stuck, stuck};
use crate::live::{LivePod, start};
use crate::mend::Record;
use crate::pod::{names, text};
use crate::workload::WorkloadKind;

/// A workload that has lost this many replacements before they settled is making them in a loop.
const MAX_LOST: usize = 3;
/// The default of `terminationGracePeriodSeconds`.
const DEFAULT_GRACE_SECONDS: i64 = 30;
/// How long after a server is Ready again the crash of a client, which its kubelet reports late, still counts as before.
const REPORTING_DELAY: Duration = Duration::from_secs(5);

#[derive(Debug, Clone, Copy)]
pub struct Limits {
    /// How long a replacement must stay Ready.
    pub settle: Duration,
    /// How long to wait for each thing.
    pub timeout: Duration,
}

impl Limits {
    pub fn timed_out(self, what: &str) -> String {
        format!("after {}, {what}", humantime::format_duration(self.timeout))
    }
}

#[derive(Debug)]
pub enum Observation {
    /// It is too early to tell, for this reason.
    Waiting(String),
    /// Every replacement has been Ready for the settle time, so another pod may go.
    Settled,
    /// They have been Ready for twice that time, so the rollout may end.
    Stable,
    /// A replacement does not run, for this reason.
    Failed(String, Box<LivePod>),
    /// Its replacements are deleted as soon as they are made. These are their UIDs.
    Looping(HashSet<String>),
    /// The time is up, and the old pod is still terminating.
    Stuck(String),
    /// The time is up, the old pod is gone, and there is no replacement.
    Missing,
}

/// A replacement that has been seen Ready.
struct Started {
    restarts: i32,
    /// `None` while it is not Ready.
    ready_since: Option<Instant>,
    has_settled: bool,
    /// Whether it has been unready since it settled.
    has_flapped: bool,
    /// Set from a crash during an outage until it is stable again.
    excuse: Option<Excuse>,
}

struct Excuse {
    outage: String,
    last_crash: Instant,
}

pub struct Watch {
    pub step: Step,
    started: HashMap<String, Started>,
    /// The UIDs of the current step's replacements that have been seen, and have not settled.
    unsettled: HashSet<String>,
    /// The UIDs of those that an undo has got rid of.
    discarded: HashSet<String>,
    /// When something last moved forward.
    progress: Instant,
    was_old_pod_stopping: bool,
    /// When the current step first settled.
    settled: Option<Instant>,
    has_been_stable: bool,
    /// The UID of a server's only pod that the rollout is replacing now. Its clients may exit while it is away.
    pub outage: Option<String>,
}

/// Whether the webhook has mended a pod. Only it writes the hash.
pub fn is_mended(live: &LivePod) -> bool {
    live.annotations().contains_key(names::CONFIG_HASH)
}

/// Why a pod will not become Ready by itself, if that is clear already.
fn failure(live: &LivePod, now: Timestamp) -> Option<String> {
    if live.is_finished() {
        let pod = live.view();
        let ending = live.status.message.as_deref().or(live.status.phase.as_deref()).unwrap_or_default();
        let failures = start::failures(live, &pod, &Record::of(&pod), &[], now);
        return Some(failures.first().map_or_else(|| format!("It has ended: {ending}"), |first| first.summary(live)));
    }
    live.statuses().find_map(|status| {
        let Stuck { reason, message, .. } = stuck(status).filter(|stuck| stuck.is_hopeless)?;
        let pod = live.view();
        Some(match start::of_container(&pod, &Record::of(&pod), status, false) {
            Some(failure) => failure.summary(live),
            None => {
                let message = message.unwrap_or("see its log");
                format!("Container {} is in {reason}: {message}", text::name(&status.name))
            }
        })
    })
}

/// What a pod that is not Ready is waiting for.
fn state(live: &LivePod) -> String {
    let waiting = live.statuses().find_map(|status| status.state.as_ref()?.waiting.as_ref()?.reason.clone());
    let mut unmet = live.status.conditions.iter().flatten().filter(|condition| condition.status == "False");
    let message = unmet.find_map(|condition| condition.message.clone());
    waiting.or(message).or_else(|| live.status.phase.clone()).unwrap_or_default()
}

impl Watch {
    pub fn new(step: Step, now: Instant) -> Self {
        Self {
            step,
            started: HashMap::new(),
            unsettled: HashSet::new(),
            discarded: HashSet::new(),
            progress: now,
            was_old_pod_stopping: false,
            settled: None,
            has_been_stable: false,
            outage: None,
        }
    }

    /// Goes on to the workload's next step, or to the undo of this one. The earlier replacements stay in sight.
    pub fn advance(&mut self, step: Step, now: Instant) {
        self.step = step;
        self.unsettled.clear();
        self.progress = now;
        self.settled = None;
        self.has_been_stable = false;
    }

    pub fn has_settled(&self, live: &LivePod) -> bool {
        self.started.get(live.uid()).is_some_and(|started| started.has_settled)
    }

    /// Whether the current step has settled at some time.
    pub fn has_been_settled(&self) -> bool {
        self.settled.is_some()
    }

    /// The UID of the old pod, while the step keeps a server that has no other replica from working.
    pub fn own_outage(&self, now: Instant) -> Option<&str> {
        let has_recreate = self.step.restart.as_ref().is_some_and(|restart| !restart.may_overlap);
        let is_server = has_recreate || self.step.workload.kind != "Deployment";
        let mut ready_since = self.unsettled.iter().filter_map(|uid| self.started.get(uid)?.ready_since);
        let is_back = self.settled.is_some() || ready_since.any(|since| now - since >= REPORTING_DELAY);
        (is_server && self.step.size == 1 && !is_back).then_some(&self.step.uid)
    }

    pub fn discard(&mut self, live: &LivePod) {
        self.unsettled.remove(live.uid());
        self.discarded.insert(live.uid().to_owned());
    }

    /// Whether an undo has got rid of so many mended pods that its hold cannot be in force.
    pub fn has_discarded_too_many(&self) -> bool {
        self.discarded.len() > self.step.size + MAX_LOST
    }

    /// Whether an undo is getting rid of a pod.
    fn is_going(&self, live: &LivePod) -> bool {
        let is_rolled_back =
            self.step.failure.is_some() && self.step.restart.as_ref().is_some_and(|restart| restart.has_made(live));
        live.is_terminating() || is_rolled_back || self.discarded.contains(live.uid())
    }

    /// The workload's new pods. A failed one that is left lying counts too.
    pub fn replacements<'a>(&self, snapshot: Snapshot<'a>) -> Vec<&'a LivePod> {
        let mut pods = snapshot.pods_of(&self.step.workload);
        pods.retain(|live| !self.step.existing.contains(live) && !self.is_going(live));
        pods
    }

    fn has_crashed(&self, live: &LivePod) -> bool {
        self.started.get(live.uid()).is_some_and(|started| restarts(live) > started.restarts)
    }

    /// The mended replacements that a hold is to get rid of. One that has never failed is left running.
    pub fn failing<'a>(&self, snapshot: Snapshot<'a>, now: Timestamp) -> Vec<&'a LivePod> {
        let Some(undo) = self.step.failure.as_ref().filter(|failure| failure.sets_hold) else { return Vec::new() };
        let is_failing = |live: &LivePod| {
            let is_blamed = undo.uid.as_deref() == Some(live.uid());
            let has_yet_to_settle = !live.is_ready() && !self.has_settled(live);
            is_blamed || has_yet_to_settle || self.has_crashed(live) || failure(live, now).is_some()
        };
        self.replacements(snapshot).into_iter().filter(|live| is_mended(live) && is_failing(live)).collect()
    }

    /// How many pods the workload should have. It may have been scaled down or deleted since.
    pub fn expected(&self, snapshot: Snapshot<'_>) -> usize {
        match snapshot.object(&self.step.workload) {
            Some((_, object)) => wanted_pods(object).map_or(0, |wanted| self.step.size.min(wanted as usize)),
            None if WorkloadKind::of(&self.step.workload).is_some() => 0,
            None => self.step.size,
        }
    }

    /// Whether the workload has yet to make a replacement, or to finish its restart.
    pub fn is_incomplete(&self, snapshot: Snapshot<'_>) -> bool {
        let mut pods = snapshot.replicas(&self.step.workload);
        pods.retain(|live| !self.is_going(live));
        let is_short = pods.len() < self.expected(snapshot);
        match snapshot.object(&self.step.workload) {
            Some((workload, set)) if workload.this.kind == "StatefulSet" => {
                let first = first_ordinal(set);
                let ordinals = first..first + wanted_pods(set).unwrap_or(0);
                let is_wanted = ordinal(&self.step.pod).is_some_and(|ordinal| ordinals.contains(&ordinal));
                is_short || is_wanted && pods.iter().all(|live| live.name() != self.step.pod)
            }
            Some((_, deployment)) if self.step.restart.is_some() && self.settled.is_none() => {
                is_short || is_rolling_out(deployment)
            }
            _ => is_short,
        }
    }

    /// Why the old pod has not gone, if it has not.
    fn lingering(&self, snapshot: Snapshot<'_>) -> Option<String> {
        let old = snapshot.pods.iter().find(|live| live.uid() == self.step.uid && live.is_terminating())?;
        Some(match old.finalizers() {
            [] => "the old pod is still terminating, since its node has not confirmed that it has stopped".to_owned(),
            names => format!("the old pod is still terminating, and waits for the finalizers {}", names.join(", ")),
        })
    }

    /// Whether the old pod is still within a grace period that its author has made longer than the default.
    ///
    /// RabbitMQ's is seven days, in which it waits until its queues can spare it.
    fn is_in_long_grace_period(&self, snapshot: Snapshot<'_>, time: Timestamp) -> bool {
        let mut old = snapshot.pods.iter().filter(|live| live.uid() == self.step.uid).map(|live| &live.metadata);
        old.any(|metadata| {
            metadata.deletion_grace_period_seconds > Some(DEFAULT_GRACE_SECONDS)
                && metadata.deletion_timestamp.as_ref().is_some_and(|end| end.0 > time)
        })
    }

    /// Puts the crashes of a Deployment's settled pod down to an outage, if there is one. Says whether that is so for
    /// all that it has had.
    fn excuse(&mut self, live: &LivePod, now: Instant) -> bool {
        let is_client = self.step.workload.kind == "Deployment" && self.step.failure.is_none();
        let Some(started) = self.started.get_mut(live.uid()).filter(|started| started.has_settled) else {
            return false;
        };
        let has_new_crash = crashes(live) > started.restarts;
        let is_first = |outage: &&String| started.excuse.as_ref().is_none_or(|excuse| excuse.outage == **outage);
        if is_client
            && has_new_crash
            && let Some(outage) = self.outage.as_ref().filter(is_first)
        {
            started.restarts = crashes(live);
            started.ready_since = None;
            started.excuse = Some(Excuse { outage: outage.clone(), last_crash: now });
            self.progress = now;
            return true;
        }
        started.excuse.is_some() && !has_new_crash
    }

    /// Takes in the latest status of one replacement. Returns why it has failed, if it has.
    fn take_in(&mut self, live: &LivePod, limits: Limits, now: Instant, time: Timestamp) -> Option<String> {
        let name = live.name();
        let has_settled = self.has_settled(live);
        let why = if self.excuse(live, now) { None } else { failure(live, time) };
        if has_settled && (why.is_some() || self.has_crashed(live)) {
            let why = why.unwrap_or_default();
            return Some(format!("its replacement {name} crashed after it had settled. {why}").trim_end().to_owned());
        }
        if let Some(why) = why {
            return Some(format!("its replacement {name} does not start. {why}"));
        }
        if self.has_crashed(live) || self.started.contains_key(live.uid()) && !live.is_ready() && !has_settled {
            return Some(format!("its replacement did not stay Ready: {}", state(live)));
        }
        if !has_settled && self.unsettled.insert(live.uid().to_owned()) {
            self.progress = now;
        }
        match self.started.get_mut(live.uid()) {
            Some(started) if live.is_ready() => {
                let ready_for = now - *started.ready_since.get_or_insert(now);
                // It may have crashed while no rollout was watching, and later than the settle time.
                let is_in_doubt = may_crash_again(live, time) && ready_for < limits.timeout;
                if ready_for >= limits.settle && !is_in_doubt {
                    started.has_settled = true;
                    self.unsettled.remove(live.uid());
                }
                if ready_for >= 2 * limits.settle && self.outage.is_none() {
                    started.excuse = None;
                }
            }
            Some(started) => {
                started.ready_since = None;
                started.has_flapped = true;
            }
            None if live.is_ready() => {
                let started = Started {
                    restarts: restarts(live),
                    ready_since: Some(now),
                    has_settled: false,
                    has_flapped: false,
                    excuse: None,
                };
                self.started.insert(live.uid().to_owned(), started);
                self.progress = now;
            }
            None => {}
        }
        None
    }

    /// The replacement that the workload is waiting for. Once the step has settled, an extra replica is not one.
    fn awaited<'a>(&self, snapshot: Snapshot<'a>, replacements: &[&'a LivePod]) -> Option<&'a LivePod> {
        let ready = snapshot.replicas(&self.step.workload).iter().filter(|live| live.is_ready()).count();
        let is_extra =
            |live: &LivePod| self.settled.is_some() && !self.has_settled(live) && ready >= self.expected(snapshot);
        replacements.iter().copied().find(|live| !live.is_ready() && !is_extra(live))
    }

    /// Judges replacements that are all there and Ready by how long they have been.
    fn observe_ready(&mut self, replacements: &[&LivePod], limits: Limits, now: Instant) -> Observation {
        let ready: Vec<(&LivePod, &Started)> =
            replacements.iter().filter_map(|live| Some((*live, self.started.get(live.uid())?))).collect();
        let settling = ready.iter().find(|(_, started)| !started.has_settled);
        if let Some((live, _)) = settling
            && self.settled.is_none()
        {
            return Observation::Waiting(format!("{} is Ready, and has to stay so", live.name()));
        }
        if let Some((live, excuse)) = ready.iter().find_map(|(live, started)| Some((*live, started.excuse.as_ref()?))) {
            let name = live.name();
            if self.outage.is_none() && now - excuse.last_crash >= limits.timeout + 2 * limits.settle {
                let reason = limits.timed_out(&format!("its replacement {name} keeps becoming unready"));
                return Observation::Failed(reason, Box::new(live.clone()));
            }
            return Observation::Waiting(format!("{name} has crashed while a server was away, and has to stay Ready"));
        }
        let is_late = now - *self.settled.get_or_insert(now) >= limits.timeout + limits.settle;
        let is_stable = |started: &Started| started.ready_since.is_some_and(|since| now - since >= 2 * limits.settle);
        let unstable: Vec<_> = ready.iter().filter(|(_, started)| !is_stable(started)).collect();
        if let Some((live, _)) = unstable.iter().find(|(_, started)| started.has_flapped)
            && is_late
            && !self.has_been_stable
        {
            let reason = limits.timed_out(&format!("its replacement {} keeps becoming unready", live.name()));
            return Observation::Failed(reason, Box::new((*live).clone()));
        }
        // An autoscaler may never stop adding pods.
        self.has_been_stable |= unstable.is_empty() || is_late;
        if self.has_been_stable { Observation::Stable } else { Observation::Settled }
    }

    pub fn observe(&mut self, snapshot: Snapshot<'_>, limits: Limits, now: Instant, time: Timestamp) -> Observation {
        let failing = self.failing(snapshot, time);
        let mut replacements = self.replacements(snapshot);
        // A pod that has crashed and is Ready again stays until the others can spare it.
        replacements.retain(|live| failing.iter().all(|failing| failing.uid() != live.uid()));
        for live in &replacements {
            if let Some(reason) = self.take_in(live, limits, now, time) {
                return Observation::Failed(reason, Box::new((*live).clone()));
            }
        }
        let lost = self.unsettled.iter().filter(|uid| snapshot.pod(uid).is_none()).count();
        if lost >= MAX_LOST && self.settled.is_none() {
            return Observation::Looping(self.unsettled.clone());
        }
        let lingering = self.lingering(snapshot);
        if std::mem::replace(&mut self.was_old_pod_stopping, lingering.is_some()) && lingering.is_none() {
            self.progress = now;
        }
        if self.is_in_long_grace_period(snapshot, time) {
            self.progress = now;
        }
        let is_late = now - self.progress >= limits.timeout;
        if let Some(live) = self.awaited(snapshot, &replacements) {
            let what = format!("its replacement {} is not Ready: {}", live.name(), state(live));
            return match is_late {
                true => Observation::Failed(limits.timed_out(&what), Box::new(live.clone())),
                false => Observation::Waiting(what),
            };
        }
        if self.is_incomplete(snapshot) {
            return match (lingering, is_late) {
                (Some(reason), true) => Observation::Stuck(limits.timed_out(&reason)),
                (None, true) => Observation::Missing,
                (reason, false) => Observation::Waiting(reason.unwrap_or("no replacement has appeared".to_owned())),
            };
        }
        self.progress = now;
        self.observe_ready(&replacements, limits, now)
    }
}

#[cfg(test)]
mod tests {
    use super::super::fixture::{Fixture, yaml};
    use super::super::step::Existing;
    use super::*;

    const LIMITS: Limits = Limits { settle: Duration::from_secs(30), timeout: Duration::from_secs(600) };
    const READY: &str = "conditions: [{type: Ready, status: 'True'}]";

    /// A workload whose only pod has just been evicted.
    struct Scene {
        fixture: Fixture,
        old: LivePod,
        watch: Watch,
        start: Instant,
    }

    impl Scene {
        fn new(kind: &str) -> Self {
            let mut fixture = Fixture::workload(kind, "replicas: 1", "", 1);
            let old = fixture.pods.remove(0);
            let step = Step {
                pod: old.name().to_owned(),
                uid: old.uid().to_owned(),
                workload: fixture.snapshot().workload(&old),
                size: 1,
                existing: Existing::new(&[&old]),
                ..Step::default()
            };
            let start = Instant::now();
            Self { fixture, old, watch: Watch::new(step, start), start }
        }

        /// Makes the workload's only pod a replacement with this status. It is created in the old pod's second.
        fn set(&mut self, uid: &str, status: &str) {
            let mut new = self.old.clone();
            new.metadata.uid = Some(uid.to_owned());
            new.status = serde_json::from_value(yaml(&format!("{{{status}}}"))).unwrap();
            self.fixture.pods = vec![new];
        }

        fn at(&mut self, seconds: u64) -> String {
            let now = self.start + Duration::from_secs(seconds);
            match self.watch.observe(self.fixture.snapshot(), LIMITS, now, Timestamp::UNIX_EPOCH) {
                Observation::Failed(reason, _) => format!("Failed: {reason}"),
                Observation::Waiting(_) => "Waiting".to_owned(),
                Observation::Looping(_) => "Looping".to_owned(),
                other => format!("{other:?}"),
            }
        }
    }

    #[test]
    fn a_replacement_settles_and_is_stable_after_twice_that_time() {
        for kind in ["StatefulSet", "Deployment", "Cluster"] {
            let mut scene = Scene::new(kind);
            assert_eq!(scene.at(0), "Waiting");
            scene.set("new", READY);
            assert_eq!(
                [10, 39, 40, 69, 70].map(|at| scene.at(at)),
                ["Waiting", "Waiting", "Settled", "Settled", "Stable"]
            );
        }
    }

    #[test]
    fn an_old_pod_gets_all_of_a_long_grace_period() {
        let after_an_hour = |seconds: i64| {
            let mut scene = Scene::new("StatefulSet");
            let mut old = scene.old.clone();
            old.metadata.deletion_grace_period_seconds = Some(seconds);
            old.metadata.deletion_timestamp = Some(Timestamp::from_second(seconds).unwrap().into());
            scene.fixture.pods = vec![old];
            scene.at(3600)
        };
        assert_eq!(after_an_hour(7 * 24 * 3600), "Waiting");
        assert!(after_an_hour(30).starts_with("Stuck"));
    }

    #[test]
    fn a_crash_is_a_failure_however_late_it_comes() {
        let mut scene = Scene::new("Deployment");
        scene.set("new", READY);
        assert_eq!([0, 3000].map(|at| scene.at(at)), ["Waiting", "Stable"]);
        scene.set("new", &format!("{READY}, containerStatuses: [{{name: db, restartCount: 1}}]"));
        assert_eq!(scene.at(3001), "Failed: its replacement db-0 crashed after it had settled.");
    }

    #[test]
    fn a_pod_that_crashed_unseen_settles_only_once_it_has_run_twice_as_long() {
        let settles = |started: &str| {
            let mut scene = Scene::new("StatefulSet");
            let crash = "exitCode: 1, startedAt: '1969-12-31T23:00:00Z', finishedAt: '1969-12-31T23:02:00Z'";
            let status = format!(
                "name: db, restartCount: 4, lastState: {{terminated: {{{crash}}}}},
                 state: {{running: {{startedAt: '1969-12-31T{started}:00Z'}}}}"
            );
            scene.set("new", &format!("{READY}, containerStatuses: [{{{status}}}]"));
            [0, 30, 600].map(|at| scene.at(at) != "Waiting")
        };
        assert_eq!(settles("23:57"), [false, false, true]);
        assert_eq!(settles("23:56"), [false, true, true]);
    }

    #[test]
    fn a_client_that_exits_while_its_server_is_away_fails_only_if_it_does_so_again() {
        let down = |restarts: u32| {
            let state = "state: {waiting: {reason: CrashLoopBackOff}}, lastState: {terminated: {exitCode: 1}}";
            format!("containerStatuses: [{{name: db, restartCount: {restarts}, {state}}}]")
        };
        let after_outage = |kind| {
            let mut scene = Scene::new(kind);
            scene.set("new", READY);
            assert_eq!([0, 60].map(|at| scene.at(at)), ["Waiting", "Stable"]);
            scene.watch.outage = Some("server".to_owned());
            scene.set("new", &down(1));
            let during = scene.at(61);
            scene.watch.outage = None;
            (scene, during)
        };
        assert!(after_outage("StatefulSet").1.starts_with("Failed"));
        let (mut scene, during) = after_outage("Deployment");
        assert_eq!([during, scene.at(100)], ["Waiting", "Waiting"]);
        scene.set("new", &format!("{READY}, containerStatuses: [{{name: db, restartCount: 2}}]"));
        assert_eq!([110, 169, 170].map(|at| scene.at(at)), ["Waiting", "Waiting", "Stable"]);

        let (mut scene, _) = after_outage("Deployment");
        scene.set("new", &down(2));
        assert!(scene.at(100).contains("crashed after it had settled"));

        let (mut scene, _) = after_outage("Deployment");
        let flaps = (100..800).step_by(10).map(|at| {
            let ready = if at % 20 == 0 { READY } else { "phase: Running" };
            scene.set("new", &format!("{ready}, containerStatuses: [{{name: db, restartCount: 2}}]"));
            scene.at(at)
        });
        assert!(flaps.filter(|seen| seen != "Waiting").any(|seen| seen.ends_with("keeps becoming unready")));
    }

    #[test]
    fn an_outage_ends_soon_after_the_server_is_ready() {
        let mut scene = Scene::new("StatefulSet");
        scene.set("new", READY);
        scene.at(0);
        let is_away = |seconds| scene.watch.own_outage(scene.start + Duration::from_secs(seconds)).is_some();
        assert_eq!([4, 5].map(is_away), [true, false]);
    }

    #[test]
    fn a_settled_pod_may_be_unready_for_a_while_and_a_new_one_may_not() {
        let mut scene = Scene::new("StatefulSet");
        scene.set("new", READY);
        assert_eq!([0, 30].map(|at| scene.at(at)), ["Waiting", "Settled"]);
        scene.set("new", "phase: Running");
        assert_eq!(scene.at(629), "Waiting");
        assert_eq!(scene.at(630), "Failed: after 10m, its replacement db-0 is not Ready: Running");

        let mut scene = Scene::new("StatefulSet");
        scene.set("new", READY);
        scene.at(0);
        scene.set("new", "phase: Running");
        assert_eq!(scene.at(1), "Failed: its replacement did not stay Ready: Running");
    }

    #[test]
    fn no_replacement_is_awaited_only_while_the_workload_wants_one() {
        let mut scene = Scene::new("StatefulSet");
        assert_eq!(scene.at(600), "Missing");
        scene.fixture.workloads[0].1["spec"]["replicas"] = 0.into();
        assert_eq!(scene.at(601), "Stable");
    }

    #[test]
    fn replacements_that_keep_vanishing_are_a_loop_even_if_they_were_ready() {
        for status in ["phase: Pending", READY] {
            let mut scene = Scene::new("StatefulSet");
            let seen = ["a", "b", "c", "d"].map(|uid| {
                scene.set(uid, status);
                scene.at(1)
            });
            assert_eq!(seen, ["Waiting", "Waiting", "Waiting", "Looping"]);
        }
    }

    #[test]
    fn a_replacement_that_is_never_ready_for_long_fails_in_the_end() {
        let mut scene = Scene::new("StatefulSet");
        let cycles = (0..20).map(|cycle| {
            scene.set("new", READY);
            scene.at(45 * cycle);
            let seen = scene.at(45 * cycle + 40);
            scene.set("new", "phase: Running");
            scene.at(45 * cycle + 41);
            seen
        });
        let last = cycles.filter(|seen| seen != "Settled").last();
        assert_eq!(last.unwrap(), "Failed: after 10m, its replacement db-0 keeps becoming unready");
    }

    #[test]
    fn a_slow_stop_takes_no_time_from_the_start() {
        let mut scene = Scene::new("StatefulSet");
        assert_eq!(scene.at(540), "Waiting");
        scene.set("new", "phase: Pending");
        assert_eq!([550, 1149].map(|at| scene.at(at)), ["Waiting", "Waiting"]);
        assert!(scene.at(1150).starts_with("Failed"));
    }
}
