//! Turns each version of a pod into a summary, and holds its findings for as long as they stand.

use std::collections::{BTreeSet, HashMap};

use jiff::civil::Date;
use jiff::{SignedDuration, Timestamp};
use kube::ResourceExt;
use tokio::time::Instant;

use super::loops::Loops;
use super::notes;
use super::summary::{History, Images, Strings, Summary};
use crate::cluster::owners::Owners;
use crate::cluster::state::Overrides;
use crate::cluster::{Item, Undecodable, today};
use crate::live::drift::{self, Drift};
use crate::live::start::{self, FAILED_POD_LIFETIME, StartFailure, Symptom};
use crate::live::{Assessment, LivePod, Verdict, resize};
use crate::mend::{Change, Record};
use crate::namespace::labels::Policy;
use crate::pod::Pod;
use crate::server::controller::Shared;
use crate::server::controller::resize::{Attempt, Resizer};
use crate::server::events::{Held, Reason, Report, Subject};
use crate::server::metrics;
use crate::workload::{Workload, WorkloadKind};

/// In seconds.
const DAY: i64 = 24 * 60 * 60;

pub(super) struct Tracker<'a> {
    shared: &'a Shared,
    /// By the pod's UID.
    summaries: HashMap<Box<str>, Summary>,
    /// Counts the watch's lists.
    pub listing: u32,
    strings: Strings,
    owners: Owners,
    loops: Loops,
    pub resizer: Resizer,
    /// Namespaces to list again, and when: time alone can end a failure to start, and no watch reports that.
    pub rechecks: HashMap<String, Instant>,
}

fn version_of(live: &LivePod) -> u64 {
    live.metadata.resource_version.as_deref().and_then(|version| version.parse().ok()).unwrap_or(u64::MAX)
}

impl<'a> Tracker<'a> {
    pub fn new(shared: &'a Shared) -> Self {
        Self {
            shared,
            summaries: HashMap::new(),
            listing: 0,
            strings: Strings::default(),
            owners: Owners::with_timeout(shared.client.clone()),
            loops: Loops::new(),
            resizer: Resizer::new(),
            rechecks: HashMap::new(),
        }
    }

    /// The policy of a namespace whose pods are looked at.
    pub fn policy(&self, namespace: &str) -> Option<Policy> {
        self.shared.cache.state().covered(namespace, &self.shared.own_namespace).cloned()
    }

    /// Every namespace that has, or should have, summaries.
    pub fn namespaces(&self) -> BTreeSet<String> {
        let known: BTreeSet<&str> = self.summaries.values().map(|summary| &*summary.namespace).collect();
        let state = self.shared.cache.state();
        known.into_iter().map(str::to_owned).chain(state.namespaces.keys().cloned()).collect()
    }

    fn count(shared: &Shared, summary: &Summary, step: i64) {
        let metrics = &shared.metrics;
        let namespace = ("namespace", summary.namespace.to_string());
        if let Some(verdict) = summary.verdict {
            let labels = [namespace.clone(), ("verdict", verdict.to_string())];
            metrics::adjust(&metrics.pods, &labels, step);
            if summary.is_accepted {
                metrics::adjust(&metrics.pods_accepted, &labels, step);
            }
        }
        if summary.is_not_starting {
            metrics::adjust(&metrics.pods_not_starting, &[namespace], step);
        }
    }

    fn remove(&mut self, uid: &str) -> Option<Summary> {
        self.summaries.remove(uid).inspect(|summary| Self::count(self.shared, summary, -1))
    }

    /// Forgets the pods that are not to be kept.
    pub fn retain(&mut self, keep: impl Fn(&Summary) -> bool) {
        self.summaries
            .extract_if(|_, summary| !keep(summary))
            .for_each(|(_, summary)| Self::count(self.shared, &summary, -1));
    }

    /// A pod is gone.
    pub async fn forget(&mut self, pod: Item<LivePod>) {
        let uid = pod.uid().unwrap_or_default();
        self.shared.pod_counts().remove(&pod.namespace().unwrap_or_default(), &uid);
        match pod.0 {
            Ok(live) => self.pod_deleted(&live).await,
            Err(_) => drop(self.remove(&uid)),
        }
    }

    /// A pod is going or gone.
    async fn pod_deleted(&mut self, live: &LivePod) {
        if let Some(Summary { churning: Some(owner), history, .. }) = self.remove(live.uid()) {
            let replacement = history.and_then(|history| history.replacement);
            self.loops.pod_deleted(self.shared, &mut self.owners, live, &owner, replacement).await;
        }
    }

    fn assess(&self, live: &LivePod) -> Assessment {
        let baseline = self.shared.cache.baseline();
        let namespace = live.namespace();
        let state = self.shared.cache.state();
        let cx = state.context_for_live(&baseline, live, Overrides::default());
        let lacks_source =
            !baseline.sources.is_empty() && state.catalog.unread(&baseline.sources, &live.view(), namespace).is_some();
        drop(state);
        let mut assessment = Assessment::new(live, &baseline, &cx);
        // Without its source, what a pod should have is not known, and the defaults would seem right.
        assessment.stale.retain(|_| !lacks_source);
        assessment
    }

    /// Resizes a pod if that is wanted and has not been tried. Returns `None` if a newer version is on its way.
    async fn resize(&mut self, live: LivePod, policy: &Policy, history: &mut History) -> Option<(LivePod, Assessment)> {
        let assessment = self.assess(&live);
        let baseline = self.shared.cache.baseline();
        let is_held = policy.holds.of(&assessment.pod).is_some();
        if !baseline.resize_in_place || !policy.mends() || is_held || assessment.next.is_silent() {
            return Some((live, assessment));
        }
        let changes = resize::candidates(&live, &assessment, |change| history.tried.contains(&change.summary()));
        match self.resizer.resize(self.shared, &live, &changes, &baseline.hash).await {
            Attempt::Outdated => None,
            Attempt::NotMade => Some((live, assessment)),
            Attempt::Made(resized) => {
                history.tried.extend(changes.iter().map(Change::summary));
                Some(resized.map_or((live, assessment), |resized| {
                    let assessment = self.assess(&resized);
                    (*resized, assessment)
                }))
            }
        }
    }

    /// A container's image in the template of the pod's owner.
    async fn template_image(&mut self, live: &LivePod, pod: &Pod, container: &str) -> Option<String> {
        let owner = pod.owner().filter(|owner| WorkloadKind::of(owner).is_some())?;
        let template = Workload::read(&self.owners.get(live.namespace(), owner).await.ok()??).ok()??.pod;
        template.container(template.find(container)?).map(|container| container.image.clone())
    }

    /// Brings the pod's drift up to date. An image that is back at its first value has none.
    async fn track_drift(&mut self, live: &LivePod, pod: &Pod, before: &Images, history: &mut History) {
        let known = std::mem::take(&mut history.drift);
        let first = |name: &str| known.iter().find(|drift| drift.container == name);
        let found = drift::images(live, pod, |name| {
            first(name).and_then(|drift| drift.old.as_deref()).or_else(|| before.get(name))
        });
        for mut drift in found {
            drift.old = match first(&drift.container) {
                Some(earlier) if earlier.old.is_some() || earlier.new == drift.new => earlier.old.clone(),
                _ if drift.old.is_some() => drift.old,
                _ => self.template_image(live, pod, &drift.container).await,
            };
            history.drift.push(drift);
        }
    }

    fn hold(&self, live: &LivePod, pod: &Pod, notes: Vec<(Reason, String)>) -> Box<[Held]> {
        if notes.is_empty() {
            return Box::default();
        }
        let itself = Subject::new(live.namespace(), live.reference());
        let owner = pod.owner().map(|owner| Subject::new(live.namespace(), owner.clone()));
        let mut held = Vec::with_capacity(2 * notes.len());
        for (reason, note) in notes {
            let mut report = Report::new(&itself, reason, &note);
            if let Some(owner) = &owner {
                let on_owner = self.shared.events.hold(Report { subject: owner.clone(), ..report.clone() });
                // All of an owner's pods then share one copy of the text.
                report.note = on_owner.note.clone();
                held.push(on_owner);
            }
            held.push(self.shared.events.hold(report));
        }
        held.into()
    }

    fn recheck(&mut self, namespace: &str, after: SignedDuration) {
        let due = Instant::now() + after.unsigned_abs();
        self.rechecks.entry(namespace.to_owned()).and_modify(|known| *known = due.min(*known)).or_insert(due);
    }

    /// Reports a pod that has ended if it never started, for as long as the next pod would fail in the same way.
    fn observe_finished(&mut self, live: &LivePod, policy: &Policy) {
        let old = self.remove(live.uid()).unwrap_or_default();
        let now = Timestamp::now();
        let age = live.metadata.creation_timestamp.as_ref().map(|created| now.duration_since(created.0));
        if !live.has_failed() || !policy.mends() || age >= Some(FAILED_POD_LIFETIME) {
            return;
        }
        let Assessment { pod, next, .. } = self.assess(live);
        let steady = old.history.as_ref().map_or(&[][..], |history| &history.steady);
        let mut failures = start::failures(live, &pod, &Record::of(&pod), steady, now);
        // Jobs fail for many reasons of their own.
        failures.retain(|failure| failure.would_recur(&next) && !failure.is_only_possible() && !next.is_silent());
        if failures.is_empty() {
            return;
        }
        self.recheck(live.namespace(), FAILED_POD_LIFETIME);
        let notes: Vec<_> = notes::start_failed(live, &failures).collect();
        // A StatefulSet deletes a failed pod at once, before a standing report would be written.
        if !old.is_not_starting
            && let Some(owner) = pod.owner()
        {
            let owner = Subject::new(live.namespace(), owner.clone());
            notes.iter().for_each(|(reason, note)| self.shared.events.send(Report::new(&owner, *reason, note)));
        }
        let summary = Summary {
            namespace: self.strings.share(live.namespace()),
            version: version_of(live),
            listing: self.listing,
            verdict: Some(Verdict::AtRisk),
            is_not_starting: true,
            _held: self.hold(live, &pod, notes),
            ..Summary::default()
        };
        Self::count(self.shared, &summary, 1);
        self.summaries.insert(live.uid().into(), summary);
    }

    /// A pod that cannot be decoded gets no verdict, and an Event that says so.
    fn observe_undecodable(&mut self, pod: &Undecodable) {
        let namespace = pod.namespace();
        let uid = pod.metadata.uid.as_deref().unwrap_or_default();
        self.shared.pod_counts().insert(namespace, uid, std::iter::empty());
        let _old = self.remove(uid);
        if self.policy(namespace).is_some() {
            let note = format!("podmend does not check the pod {pod}.");
            let report = Report::new(&Subject::core(namespace, "Pod", pod.name(), uid), Reason::Unreconciled, &note);
            let namespace = self.strings.share(namespace);
            let _held = [self.shared.events.hold(report)].into();
            self.summaries
                .insert(uid.into(), Summary { namespace, listing: self.listing, _held, ..Summary::default() });
        }
    }

    /// Takes in one version of a pod. It `is_from_watch` if it came from the watch and not from a list.
    pub async fn observe(&mut self, Item(pod): Item<LivePod>, is_from_watch: bool) {
        let live = match pod {
            Ok(live) => live,
            Err(pod) => return self.observe_undecodable(&pod),
        };
        let baseline = self.shared.cache.baseline();
        let cache = &self.shared.cache;
        self.shared.pod_counts().insert(
            live.namespace(),
            live.uid(),
            cache.state().resource_names(&baseline.sources, &live),
        );
        if let Some(summary) = self.summaries.get_mut(live.uid()) {
            summary.listing = self.listing;
            if is_from_watch && version_of(&live) < summary.version {
                return;
            }
        }
        if live.is_terminating() {
            return self.pod_deleted(&live).await;
        }
        let Some(policy) = self.policy(live.namespace()) else {
            self.remove(live.uid());
            return;
        };
        if live.is_finished() {
            return self.observe_finished(&live, &policy);
        }
        let is_new = !self.summaries.contains_key(live.uid());
        let mut history =
            self.summaries.get(live.uid()).and_then(|summary| summary.history.as_deref().cloned()).unwrap_or_default();
        let Some((live, assessment)) = self.resize(live, &policy, &mut history).await else {
            return;
        };
        // The old summary is kept until the new one holds its reports, so that an unchanged finding causes no new Event.
        let old = self.remove(live.uid()).unwrap_or_default();
        if assessment.next.skipped {
            return;
        }
        let pod = &assessment.pod;
        let record = Record::of(&assessment.pod);
        let churning = pod.owner().filter(|owner| owner.kind != "Job" && !record.0.is_empty() && !pod.is_ignored());
        let churning = churning.map(|owner| self.loops.subject(live.namespace(), owner));
        if is_new
            && is_from_watch
            && let Some(owner) = churning.as_ref()
        {
            history.replacement = self.loops.pod_created(&mut self.owners, owner).await;
        }

        let mut notes = Vec::new();
        let mut failures = Vec::new();
        let accepted_until = assessment.next.accepted_until(today);
        match accepted_until {
            // No watch reports that the last day is over, so the pod is looked at again every day until then.
            Some(last) if last < Date::MAX => {
                self.recheck(live.namespace(), SignedDuration::from_secs(DAY - Timestamp::now().as_second() % DAY))
            }
            None if !pod.is_ignored() => notes.extend(notes::unreconciled(&assessment)),
            _ => {}
        }
        if policy.mends() {
            self.track_drift(&live, pod, &old.images, &mut history).await;
            let now = Timestamp::now();
            for status in live.statuses().filter(|status| status.restart_count > 0) {
                if !history.steady.contains(&status.name) && start::has_been_steady(&live, status, now) {
                    history.steady.push(status.name.clone());
                }
            }
        }
        if policy.mends() && !pod.is_ignored() {
            let images = history.drift.iter().filter(|drift| drift.old.as_ref() != Some(&drift.new));
            let drifts: Vec<Drift> = images.cloned().chain(drift::requests(&live, pod)).collect();
            match policy.holds.of(pod) {
                Some(owner) => notes.push((Reason::Unreconciled, policy.holds.explain(&owner, live.namespace()) + ".")),
                None => notes.extend(notes::restart_needed(&live, &assessment, &policy)),
            }
            notes.extend(notes::drifted(&live, &drifts));
            failures = start::failures(&live, pod, &record, &history.steady, Timestamp::now());
            notes.extend(notes::start_failed(&live, &failures));
        }
        if failures.iter().any(|failure: &StartFailure| failure.symptom == Symptom::Restarted) {
            self.recheck(live.namespace(), start::STEADY);
        }
        let verdict = if failures.is_empty() { assessment.verdict } else { assessment.verdict.max(Verdict::AtRisk) };

        let summary = Summary {
            namespace: self.strings.share(live.namespace()),
            version: version_of(&live),
            listing: self.listing,
            verdict: (!pod.is_ignored()).then_some(verdict),
            is_accepted: accepted_until.is_some() && failures.is_empty(),
            is_not_starting: !failures.is_empty(),
            images: Images::of(pod, &mut self.strings),
            churning,
            _held: self.hold(&live, pod, notes),
            history: history.boxed(),
        };
        Self::count(self.shared, &summary, 1);
        self.summaries.insert(live.uid().into(), summary);
    }
}
