//! Reads a cluster's workloads and pods into the rows of an audit.

use std::collections::{BTreeMap, BTreeSet, HashMap};

use anyhow::Result;
use k8s_openapi::api::core::v1::{Node, Pod as StoredPod};
use kube::api::{Api, ApiResource, DynamicObject, ListParams, PartialObjectMeta};
use kube::{Client, ResourceExt};

use super::Options;
use super::dry_run::{DryRun, Submission};
use super::events::StartFailedEvents;
use crate::assess::state::ClusterState;
use crate::assess::{Assessment, LivePod, ignored};
use crate::audit::row::Row;
use crate::audit::sources::{Sources, Specs};
use crate::audit::{Audit, Auditor};
use crate::cluster::installation::Cluster;
use crate::cluster::owners::Owners;
use crate::cluster::source_pods::SourcePods;
use crate::cluster::survey::Survey;
use crate::cluster::{self, call};
use crate::pod::{Owner, Pod, json, names};
use crate::workload::manifest::NotJudged;
use crate::workload::{custom, submit};

/// By namespace, kind and name.
type Rows = BTreeMap<[String; 3], Row>;

fn key(namespace: &str, subject: &Owner) -> [String; 3] {
    [namespace, &subject.kind, &subject.name].map(str::to_owned)
}

fn row_for<'r>(rows: &'r mut Rows, namespace: &str, subject: &Owner) -> &'r mut Row {
    rows.entry(key(namespace, subject)).or_insert_with(|| Row::new(namespace, subject))
}

/// What is known about one workload's pods, and can be added to its row only when all of them have been read.
#[derive(Default)]
struct Latest {
    /// The newest pod that has failed, unless a newer one has not.
    failed: Option<Box<LivePod>>,
    /// When the newest pod was created, and whether it has not failed.
    rank: (Option<jiff::Timestamp>, bool),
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
            self.failed = live.has_failed().then(|| Box::new(live));
        }
    }
}

/// The architecture of each node. It is empty without the right to list them, and the pods' selectors must then do.
pub(super) async fn node_architectures(client: &Client) -> HashMap<String, String> {
    let api: Api<PartialObjectMeta<Node>> = Api::all(client.clone());
    let architecture =
        |node: PartialObjectMeta<Node>| Some((node.name_any(), node.labels().get("kubernetes.io/arch")?.clone()));
    cluster::list(api, ListParams::default()).await.unwrap_or_default().into_iter().filter_map(architecture).collect()
}

pub(super) struct Reader<'a> {
    pub auditor: &'a Auditor,
}

impl Reader<'_> {
    /// Adds each pod that has not ended to its row.
    async fn read_pods(&self, survey: &mut Survey<'_>, rows: &mut Rows) -> Result<BTreeMap<[String; 3], Latest>> {
        let (mut latest, now) = (BTreeMap::<_, Latest>::new(), jiff::Timestamp::now());
        let take = |live: LivePod| {
            if live.is_terminating() {
                return;
            }
            let (direct, itself) = (Owner::of(&live.metadata), live.reference());
            let subject =
                survey.state.workload_above(direct.as_ref()).filter(|owner| owner.kind != "Node").unwrap_or(&itself);
            let latest = latest.entry(key(live.namespace(), subject)).or_default();
            if live.is_pending() && live.annotations().contains_key(names::INJECTED) {
                latest.owners_of_pending.extend(survey.state.chain(direct.as_ref()).map(|owner| owner.uid.clone()));
            }
            if !live.is_finished() {
                latest.live.get_or_insert_with(|| live.name().to_owned());
                row_for(rows, live.namespace(), subject).add_live(
                    &live,
                    &self.auditor.environment_for_live(&survey.state, &live),
                    now,
                );
            }
            latest.take_in(live);
        };
        let gaps = survey.each(&(), take).await?;
        survey.gaps.extend(gaps);
        Ok(latest)
    }

    /// The specs that operators have made from the fragments that leave something to them.
    async fn read_source_specs(&self, client: &Client, sources: &Sources, state: &ClusterState) -> Result<Specs> {
        let has_fields = |spec| !json::is_empty(&ignored::left_to_operator(spec));
        let namespaces: BTreeSet<&str> = state
            .catalog
            .all()
            .filter(|(_, fragment)| has_fields(&fragment.spec))
            .map(|(namespace, _)| namespace)
            .collect();
        let (mut specs, mut owners) = (Specs::new(), Owners::new(client.clone()));
        for namespace in namespaces {
            let fragments_of = |pod: &Pod| state.fragments(&sources.all, pod, namespace, None);
            let pods = match SourcePods::list(client, namespace, fragments_of).await {
                // The pods are among the gaps already.
                Err(error) if error.code() == Some(403) => continue,
                other => other?,
            };
            for (id, pods) in pods {
                specs.insert((namespace.to_owned(), id), pods.specs(&mut owners, namespace).await?);
            }
        }
        Ok(specs)
    }

    /// A live pod as its operator would submit it again.
    async fn resubmission(
        &self,
        client: &Client,
        state: &ClusterState,
        namespace: &str,
        name: &str,
    ) -> Result<Option<Submission>> {
        let resource = ApiResource::erase::<StoredPod>(&());
        let api: Api<DynamicObject> = Api::namespaced_with(client.clone(), namespace, &resource);
        // A list, since `check` does not need the right to get a pod.
        let found = call(api.list(&ListParams::default().fields(&format!("metadata.name={name}")))).await?.items.pop();
        let Some(stored) = found.map(|pod| cluster::to_json(pod, &resource)) else { return Ok(None) };
        let live: LivePod = serde_json::from_value(stored.clone())?;
        let Assessment { pod, authored, .. } =
            Assessment::new(&live, &self.auditor.baseline, &self.auditor.environment_for_live(state, &live).cx);
        let object = submit::from_live(stored, &pod, &authored)?;
        Ok((!pod.is_exempt(self.auditor.baseline.allow_skip_annotation))
            .then_some(Submission { object, is_from_template: false }))
    }

    /// Adds the custom resources that may have no pod now and will make one later. Returns those that hide their pods.
    async fn add_idle_custom_workloads(&self, survey: &Survey<'_>, rows: &mut Rows) -> Result<Vec<NotJudged>> {
        let mut not_judged = Vec::new();
        for object in survey.scheduled_custom_resources().await? {
            let namespace = json::string(&object, &["metadata", "namespace"]);
            let contents = custom::read(&object);
            for workload in &contents.workloads {
                self.auditor.add_workload(row_for(rows, namespace, &workload.this), (workload, &object), &survey.state);
            }
            let reason =
                contents.not_judged.or_else(|| contents.workloads.is_empty().then(|| custom::NOT_SHOWN.to_owned()));
            not_judged.extend(reason.map(|reason| NotJudged::new(&object, namespace, None, reason)));
        }
        Ok(not_judged)
    }

    /// One row for each workload and each bare pod, in the order of their names.
    pub async fn cluster(&self, cluster: &Cluster, only: Option<String>, options: &Options<'_>) -> Result<Audit> {
        let needs_pods = options.server_dry_run || options.for_trials;
        let (client, sources) = (&cluster.client, Sources::new(&self.auditor.baseline));
        let mut survey = Survey::take(cluster, only, &self.auditor.baseline).await?;
        survey.read_sources(&sources.all[self.auditor.baseline.sources.len()..], false).await?;
        if options.server_dry_run {
            survey.find_exemptions().await;
        }
        let mut rows = Rows::new();
        let latest = self.read_pods(&mut survey, &mut rows).await?;
        let mut submissions = BTreeMap::new();
        for (workload, object) in &survey.workloads {
            let namespace = workload.namespace.as_deref().unwrap_or_default();
            self.auditor.add_workload(row_for(&mut rows, namespace, &workload.this), (workload, object), &survey.state);
            if needs_pods {
                let pod = Submission { object: submit::from_template(workload, object), is_from_template: true };
                submissions.insert(key(namespace, &workload.this), pod);
            }
        }
        let not_judged = self.add_idle_custom_workloads(&survey, &mut rows).await?;
        let mut events = StartFailedEvents::new(client.clone());
        for (key, Latest { failed, live, owners_of_pending, .. }) in latest {
            if let Some(failed) = failed {
                let is_new = !rows.contains_key(&key);
                let row = row_for(
                    &mut rows,
                    &key[0],
                    &Owner { kind: key[1].clone(), name: key[2].clone(), ..Owner::default() },
                );
                // A workload that will make no further pod has a row only if podmend is clearly why it failed.
                if !row.add_failed(
                    &failed,
                    &self.auditor.environment_for_live(&survey.state, &failed),
                    is_new,
                    jiff::Timestamp::now(),
                ) && is_new
                {
                    rows.remove(&key);
                }
            }
            if let Some(note) = events.about(&key[0], &owners_of_pending).await? {
                rows.entry(key.clone()).and_modify(|row| row.add_start_failed_event(note));
            }
            if let Some(name) = live.filter(|_| needs_pods && !submissions.contains_key(&key)) {
                let pod = self.resubmission(client, &survey.state, &key[0], &name).await?;
                submissions.extend(pod.map(|pod| (key, pod)));
            }
        }

        let Survey { state, mut gaps, .. } = survey;
        let specs = self.read_source_specs(client, &sources, &state).await?;
        for (key, row) in &mut rows {
            sources.note_on(row, &specs, self.auditor, &state);
            let Some(pod) = submissions.remove(key) else { continue };
            if options.server_dry_run {
                gaps.extend(DryRun { client, auditor: self.auditor, state: &state }.judge(row, &pod).await?);
            }
            row.next_pod = options.for_trials.then_some(pod.object);
        }
        let mut audit = Audit { rows: rows.into_values().collect(), gaps, state, not_judged, ..Audit::default() };
        audit.judge_quotas();
        Ok(audit)
    }
}
