//! Reads a cluster's workloads and pods.

use std::collections::{BTreeMap, BTreeSet, HashMap};

use anyhow::Result;
use jiff::Timestamp;
use kube::{Client, ResourceExt};

use super::Options;
use super::dry_run::{DryRun, Submission};
use super::events::StartFailedEvents;
use super::on_demand::{add_finished, add_on_demand, add_scheduled_resources};
use crate::check::observed::Observed;
use crate::check::{Criteria, Reading};
use crate::cluster::installation::Cluster;
use crate::cluster::owners::Owners;
use crate::cluster::source_pods::SourcePods;
use crate::cluster::state::ClusterState;
use crate::cluster::survey::Survey;
use crate::cluster::{pods, unless_forbidden};
use crate::live::{Assessment, LivePod};
use crate::operators::ignored;
use crate::operators::sources::{Sources, Specs};
use crate::pod::{Owner, Pod, json, names};
use crate::workload::submit;

/// A workload's namespace, kind and name.
pub(super) type Key = [String; 3];

fn key(namespace: &str, workload: &Owner) -> Key {
    [namespace, &workload.kind, &workload.name].map(str::to_owned)
}

#[derive(Default)]
pub(super) struct Workloads(pub BTreeMap<Key, Observed>);

impl Workloads {
    pub fn get(&mut self, namespace: &str, workload: &Owner) -> &mut Observed {
        self.0.entry(key(namespace, workload)).or_insert_with(|| Observed::new(namespace, workload))
    }
}

/// What is known about one workload's pods, and can be added to it only when all of them have been read.
#[derive(Default)]
pub(super) struct Latest {
    /// The newest pod that has ended, unless a newer one is running.
    pub ended: Option<Box<LivePod>>,
    /// When the newest pod was created, and whether it has not failed.
    rank: (Option<Timestamp>, bool),
    /// The name of one live pod.
    live: Option<String>,
    /// The UIDs of the owners of the mended pods that are pending.
    owners_of_pending: BTreeSet<String>,
}

impl Latest {
    fn take_in(&mut self, live: LivePod) {
        // A pod that is still pending does not show that a failure is over. Of two pods that were created in the same
        // second, the one that has not failed counts.
        let rank = (live.metadata.creation_timestamp.as_ref().map(|created| created.0), !live.has_failed());
        if (live.is_running() || live.is_finished()) && rank > self.rank {
            self.rank = rank;
            self.ended = live.is_finished().then(|| Box::new(live));
        }
    }
}

/// Adds each pod that has not ended to its workload.
async fn read_pods(
    survey: &mut Survey<'_>,
    criteria: &Criteria,
    workloads: &mut Workloads,
) -> Result<BTreeMap<Key, Latest>> {
    let mut latest = BTreeMap::<_, Latest>::new();
    let now = Timestamp::now();
    let take = |live: LivePod| {
        if live.is_terminating() {
            return;
        }
        let direct = Owner::of(&live.metadata);
        let itself = live.reference();
        let workload =
            survey.state.workload_above(direct.as_ref()).filter(|owner| owner.kind != "Node").unwrap_or(&itself);
        let latest = latest.entry(key(live.namespace(), workload)).or_default();
        if live.is_pending() && live.annotations().contains_key(names::INJECTED) {
            latest.owners_of_pending.extend(survey.state.chain(direct.as_ref()).map(|owner| owner.uid.clone()));
        }
        if !live.is_finished() {
            latest.live.get_or_insert_with(|| live.name().to_owned());
            let environment = criteria.environment_for_live(&survey.state, &live);
            workloads.get(live.namespace(), workload).add_live(&live, &environment, now);
        }
        latest.take_in(live);
    };
    let gaps = survey.each(&(), take).await?;
    survey.gaps.extend(gaps);
    Ok(latest)
}

/// The specs that operators have made from the fragments that leave something to them.
async fn read_source_specs(client: &Client, sources: &Sources<'_>, state: &ClusterState) -> Result<Specs> {
    let leaving_fields = state.catalog.all().filter(|(_, it)| !json::is_empty(&ignored::left_to_operator(&it.spec)));
    let namespaces: BTreeSet<&str> = leaving_fields.map(|(namespace, _)| namespace).collect();
    let mut specs = Specs::new();
    let mut owners = Owners::new(client.clone());
    for namespace in namespaces {
        let fragments_of = |pod: &Pod| state.fragments(&sources.all, pod, namespace, None);
        // Pods that may not be listed are among the gaps already.
        for (id, pods) in
            unless_forbidden(SourcePods::list(client, namespace, fragments_of).await)?.into_iter().flatten()
        {
            specs.insert((namespace.to_owned(), id), pods.specs(&mut owners, namespace).await?);
        }
    }
    Ok(specs)
}

/// A live pod as its operator would submit it again.
async fn resubmission(
    client: &Client,
    criteria: &Criteria,
    state: &ClusterState,
    namespace: &str,
    name: &str,
) -> Result<Option<Submission>> {
    let Some(stored) = pods::whole(client, namespace, name).await? else { return Ok(None) };
    let live: LivePod = serde_json::from_value(stored.clone())?;
    let Assessment { pod, authored, .. } =
        Assessment::new(&live, &criteria.baseline, &criteria.environment_for_live(state, &live).cx);
    if pod.is_exempt(criteria.baseline.allow_skip_annotation) {
        return Ok(None);
    }
    Ok(Some(Submission { object: submit::from_live(stored, &pod, &authored)?, is_from_template: false }))
}

/// Adds a workload's latest pod, which has failed. One that will make no further pod counts only if podmend is clearly
/// why it failed.
fn add_failed(key: &Key, failed: &LivePod, criteria: &Criteria, state: &ClusterState, workloads: &mut Workloads) {
    let [namespace, kind, name] = key.clone();
    let is_new = !workloads.0.contains_key(key);
    let workload = workloads.get(&namespace, &Owner { kind, name, ..Owner::default() });
    let is_by_podmend =
        workload.add_failed(failed, &criteria.environment_for_live(state, failed), is_new, Timestamp::now());
    if is_new && !is_by_podmend {
        workloads.0.remove(key);
    }
}

/// Each workload and each bare pod, in the order of their names.
pub(super) async fn read(
    cluster: &Cluster,
    only: Option<&str>,
    criteria: &Criteria,
    options: &Options<'_>,
) -> Result<Reading> {
    let client = &cluster.client;
    let needs_pods = options.server_dry_run || options.trials.is_some();
    let sources = Sources::new(&criteria.baseline, criteria.overrides);
    let mut survey = Survey::take(cluster, only.map(str::to_owned), &criteria.baseline).await?;
    survey.read_sources(&sources.all[criteria.baseline.sources.len()..], false).await?;
    if options.server_dry_run {
        survey.find_exemptions().await;
    }

    let mut workloads = Workloads::default();
    let mut submissions = BTreeMap::new();
    let latest = read_pods(&mut survey, criteria, &mut workloads).await?;
    for (workload, object) in &survey.workloads {
        let namespace = workload.namespace.as_deref().unwrap_or_default();
        workloads.get(namespace, &workload.this).add_workload(workload, object, criteria, &survey.state);
        if needs_pods {
            let pod = Submission { object: submit::from_template(workload, object), is_from_template: true };
            submissions.insert(key(namespace, &workload.this), pod);
        }
    }
    let mut not_judged = add_scheduled_resources(&mut survey, criteria, &mut workloads).await?;
    not_judged.extend(add_on_demand(&mut survey, criteria, &latest, &mut workloads).await?);

    let mut needed_podmend = add_finished(&survey.state, criteria, &latest, &mut workloads);
    needed_podmend.append(&mut survey.unread_quotas);

    let Survey { state, mut gaps, last_jobs, .. } = survey;
    let mut was_mended = HashMap::new();
    let mut events = StartFailedEvents::new(client.clone());
    for (key, Latest { ended, live, owners_of_pending, .. }) in latest {
        let [namespace, ..] = &key;
        match (&ended, workloads.0.get_mut(&key)) {
            (Some(succeeded), Some(workload)) if succeeded.has_succeeded() => workload.add_succeeded(succeeded),
            (Some(failed), _) if failed.has_failed() => add_failed(&key, failed, criteria, &state, &mut workloads),
            _ => {}
        }
        if let Some(pod) = ended {
            let job = Owner::of(&pod.metadata).unwrap_or_default().name;
            was_mended.insert([namespace.clone(), job], pod.annotations().contains_key(names::INJECTED));
        }
        if let Some(note) = events.about(namespace, &owners_of_pending).await?
            && let Some(workload) = workloads.0.get_mut(&key)
        {
            workload.add_start_failed_event(note);
        }
        if needs_pods
            && !submissions.contains_key(&key)
            && let Some(name) = live
        {
            let pod = resubmission(client, criteria, &state, namespace, &name).await?;
            submissions.extend(pod.map(|pod| (key, pod)));
        }
    }

    for ([namespace, cron_job], job) in last_jobs.into_iter().filter(|(_, job)| job.has_failed) {
        // With `restartPolicy: OnFailure` the pod is gone, and only the Job's time tells whether it was mended.
        let opted_in_at =
            state.namespaces.get(&namespace).filter(|policy| policy.mends()).and_then(|it| it.opted_in_at);
        let by_pod = was_mended.get(&[namespace.clone(), job.name.clone()]).copied();
        if let Some(workload) = workloads.0.get_mut(&[namespace, "CronJob".to_owned(), cron_job])
            && by_pod.unwrap_or(opted_in_at.is_some() && job.created >= opted_in_at)
            && workload.next.depends_on_podmend
        {
            workload.add_failed_job(&job.name);
        }
    }

    let specs = read_source_specs(client, &sources, &state).await?;
    for (key, workload) in &mut workloads.0 {
        workload.add_ignored_edits(&sources, &specs, &state);
        let Some(pod) = submissions.remove(key) else { continue };
        if options.server_dry_run {
            let result = DryRun { client, criteria, state: &state, name: &workload.name }.run(&pod).await?;
            gaps.extend(result.add_to(workload, criteria, &state));
        }
        workload.next.object = Some(pod.object);
    }
    let workloads = workloads.0.into_values().collect();
    Ok(Reading { workloads, state, gaps, not_judged, needed_podmend, ..Reading::default() })
}
