//! Puts a workload back as it was when its replacement does not start, by a hold on its owner.

use k8s_openapi::api::core::v1::{Namespace, Pod};
use kube::ResourceExt;
use kube::api::{Api, LogParams, Patch, PatchParams};
use serde_json::json;
use tokio::time::{Instant, sleep};

use super::evict::{Departure, only};
use super::pods::Depth;
use super::replace::Arrival;
use super::warnings::lasting_change;
use super::{Aftermath, Rollout, Stop};
use crate::assess::hold::{self, Holds};
use crate::assess::{Assessment, LivePod};
use crate::audit::advice::Presence;
use crate::audit::trial::need_in;
use crate::baseline::Origin;
use crate::cluster::{Error, call, survey};
use crate::mend::{Change, Record};
use crate::pod::{names, text};
use crate::standards;

const LOG_LINES: i64 = 10;

/// Whether the webhook has mended a pod. Only it writes the hash.
fn is_mended(live: &LivePod) -> bool {
    live.annotations().contains_key(names::CONFIG_HASH)
}

/// What an earlier baseline gave a pod that the pod may not run without. The defaults alone only take away.
fn needed_values(assessment: &Assessment) -> Vec<Change> {
    let is_needed = |line: &Change| {
        let key = &line.field.key;
        !line.in_template && key.metadata().is_none() && (line.origin != Origin::Defaults || key.field().helps_start)
    };
    Record::of(&assessment.pod).0.into_iter().filter(is_needed).collect()
}

impl Rollout<'_> {
    fn namespaces(&self) -> Api<Namespace> {
        Api::all(self.client.clone())
    }

    /// The owners that a rollout has held under another baseline than the one in force.
    pub(super) fn holds_to_lift(&self) -> Vec<String> {
        let is_outdated = |hash: &Option<String>| hash.as_deref().is_some_and(|hash| hash != self.hash_in_force());
        self.policy().holds.0.into_iter().filter(|(_, hash)| is_outdated(hash)).map(|(owner, _)| owner).collect()
    }

    /// Whether the user may annotate the namespace.
    pub(super) async fn may_hold(&self) -> bool {
        let patched =
            call(self.namespaces().patch(self.namespace, &PatchParams::default().dry_run(), &Patch::Merge(json!({}))))
                .await;
        !patched.is_err_and(|error| error.code() == Some(403))
    }

    pub(super) async fn change_holds(&self, change: impl Fn(&mut Holds)) -> Result<(), Error> {
        loop {
            let namespace = call(self.namespaces().get(self.namespace)).await?;
            let mut holds = Holds::read(namespace.annotations());
            change(&mut holds);
            let patch = json!({"metadata": {"resourceVersion": namespace.resource_version(), "annotations": holds.annotations()}});
            match call(self.namespaces().patch(self.namespace, &PatchParams::default(), &Patch::Merge(patch))).await {
                Err(error) if error.is_conflict() => {}
                other => return other.map(drop),
            }
        }
    }

    /// Waits until the webhook has seen a change of a hold, so that it does or does not mend this pod.
    pub(super) async fn await_webhook(&mut self, submitted: &serde_json::Value, mends: bool) {
        let deadline = self.deadline().min(Instant::now() + std::time::Duration::from_secs(10));
        while Instant::now() < deadline {
            // A dry run that is refused, as by a full quota, tells nothing, and the real pod will.
            match survey::dry_run(&self.client, self.namespace, submitted).await {
                Ok(pod) if is_mended(&pod) != mends => sleep(self.pause).await,
                _ => return,
            }
            self.checkpoint.renew().await;
        }
    }

    fn is_refused_as_written(&self, assessment: &Assessment) -> bool {
        let (policy, server) = (self.policy(), self.survey.state.server);
        let has_removed = assessment.authored.containers().any(|(_, container)| container.is_removed);
        policy.enforced_level().is_some_and(|level| {
            has_removed || !standards::check(&assessment.authored, level, policy.version_on(server)).is_empty()
        })
    }

    /// Why a hold would not give a pod like this one.
    pub(super) fn obstacle_to_undo(&self, assessment: &Assessment, may_hold: bool) -> Option<String> {
        if let Some(line) = needed_values(assessment).first() {
            return Some(format!(
                "the old pod has {} from an earlier baseline file, which an unmended pod would lack",
                line.summary()
            ));
        }
        let all = [
            (
                self.is_refused_as_written(assessment),
                "the namespace enforces a Pod Security level that refuses the unmended pod",
            ),
            (!may_hold, "you lack the RBAC permission to patch the namespace"),
            (!self.options.undo, "--no-undo was given"),
        ];
        all.into_iter().find(|(applies, _)| *applies).map(|(_, reason)| reason.to_owned())
    }

    /// The steps that give the workload a pod like its old one.
    fn way_back(&self, departure: &Departure, failed: Option<&LivePod>) -> Vec<String> {
        let (namespace, assessment) = (self.namespace, &departure.assessment);
        let mut steps = Vec::new();
        if needed_values(assessment).is_empty() {
            if self.is_refused_as_written(assessment) {
                steps.push(format!("kubectl label --overwrite ns {namespace} {}=privileged", names::ENFORCE));
            }
            let mut holds = self.policy().holds;
            holds.0.extend(assessment.pod.owner().map(|owner| (hold::name_of(owner), None)));
            let annotation =
                format!("{}={}", names::HOLD, holds.annotations()[names::HOLD].as_str().unwrap_or_default());
            steps.push(format!("kubectl annotate --overwrite ns {namespace} {}", text::shell_word(&annotation)));
        } else {
            let hash = text::name(assessment.pod.annotation(names::CONFIG_HASH).unwrap_or_default());
            let values: Vec<String> = needed_values(assessment).iter().map(Change::to_string).collect();
            let command = match self.cluster.presence {
                Presence::Exported => "podmend export --config EARLIER_FILE | kubectl apply -f -".to_owned(),
                _ => format!("helm rollback podmend -n {}", self.cluster.own_namespace),
            };
            steps.push(format!(
                "{command}  # go back to the baseline file with hash {hash}, which set {}",
                values.join(", ")
            ));
            steps.push(format!(
                "podmend check -n {namespace}  # repeat until it no longer warns that the baseline file is not \
                 yet in use"
            ));
        }
        steps.extend(failed.map(|failed| format!("kubectl delete pod {} -n {namespace}", failed.name())));
        steps
    }

    /// The end of the log of the container that has failed, and what that log asks for.
    async fn last_words(&self, failed: &LivePod) -> Option<(Vec<String>, Option<String>)> {
        let status = failed
            .statuses()
            .filter(|status| !failed.has_finished(&status.name))
            .max_by_key(|status| (status.restart_count, !status.ready))?;
        let has_ended = status.state.as_ref().is_some_and(|state| state.terminated.is_some());
        let params = LogParams {
            container: Some(status.name.clone()),
            previous: status.restart_count > 0 && !has_ended,
            tail_lines: Some(LOG_LINES),
            limit_bytes: Some(8 << 10),
            ..LogParams::default()
        };
        let log = call(Api::<Pod>::namespaced(self.client.clone(), self.namespace).logs(failed.name(), &params))
            .await
            .ok()?;
        let pod = failed.view();
        let container = pod.container(pod.find(&status.name)?)?;
        let need = log.lines().rev().find_map(|line| need_in(line, container));
        Some((
            log.lines().map(|line| text::excerpt(line, 300)).collect(),
            need.map(|need| format!("Its log suggests that it needs {need}.")),
        ))
    }

    /// Removes a pod that does not run. A disruption budget may protect even such a pod, so it is deleted if need be.
    async fn remove(&self, live: &LivePod) -> Result<(), Error> {
        let deleted = match self.request_eviction(live).await {
            Err(_) => {
                call(Api::<Pod>::namespaced(self.client.clone(), self.namespace).delete(live.name(), &only(live)))
                    .await
                    .map(drop)
            }
            evicted => evicted,
        };
        deleted.or_else(|error| if matches!(error.code(), Some(404 | 409)) { Ok(()) } else { Err(error) })
    }

    async fn hold(&mut self, departure: &Departure, failed: Option<&LivePod>) -> Result<String, Stop> {
        let owner = departure.assessment.pod.owner().map(hold::name_of).unwrap_or_default();
        let hash = failed
            .and_then(|failed| failed.annotations().get(names::CONFIG_HASH))
            .map_or(self.hash_in_force(), String::as_str);
        let add = |holds: &mut Holds| drop(holds.0.insert(owner.clone(), Some(hash.to_owned())));
        self.change_holds(add).await.map_err(|error| Stop::failed_call("annotate the namespace", &error))?;
        self.await_webhook(&departure.submitted, false).await;
        Ok(owner)
    }

    /// Replaces the failed pod until its owner makes one as it is written, and waits for that. Returns its name.
    async fn bring_back(&mut self, departure: &mut Departure, failed: Option<&LivePod>) -> Result<String, Stop> {
        let deadline = self.deadline();
        loop {
            self.refresh(Depth::Pods, deadline).await?;
            let is_failed = |live: &&LivePod| {
                is_mended(live) && (!live.is_ready() || failed.is_some_and(|failed| failed.uid() == live.uid()))
            };
            let doomed: Vec<LivePod> = self.new_pods(departure).into_iter().filter(is_failed).cloned().collect();
            for live in &doomed {
                self.remove(live).await.map_err(|error| Stop::failed_call("delete the failed pod", &error))?;
                departure.known.insert(live.uid().to_owned());
            }
            match self.await_replacement(departure).await? {
                Arrival::Settled(live) => return Ok(live.name().to_owned()),
                Arrival::NotWanted => return Err("its workload was scaled down or deleted".to_owned().into()),
                // One replica of the webhook may have seen the hold later than another.
                Arrival::Failed(_, Some(live)) if is_mended(&live) && Instant::now() < deadline => {}
                Arrival::Failed(reason, _) => return Err(format!("even without podmend's changes, {reason}").into()),
            }
        }
    }

    async fn restore(&mut self, departure: &mut Departure, failed: Option<&LivePod>) -> Result<Aftermath, Stop> {
        let may_hold = self.may_hold().await;
        let obstacle = self.obstacle_to_undo(&departure.assessment, may_hold);
        if departure.is_detached {
            self.reattach_all()
                .await
                .map_err(|error| Stop::failed_call("return the old pod to its ReplicaSet", &error))?;
            let hold = if obstacle.is_none() { Some(self.hold(departure, failed).await?) } else { None };
            return Ok(Aftermath::Restored { pod: departure.live.name().to_owned(), hold });
        }
        if let Some(reason) = obstacle {
            return Err(reason.into());
        }
        let hold = Some(self.hold(departure, failed).await?);
        Ok(Aftermath::Restored { pod: self.bring_back(departure, failed).await?, hold })
    }

    /// Says why a replacement has failed, and puts the workload back if podmend's changes can be the cause.
    pub(super) async fn undo(&mut self, mut departure: Departure, reason: String, failed: Option<&LivePod>) -> Stop {
        let mut stop = Stop::from(reason);
        if let Some(failed) = failed {
            let (log, cure) = self.last_words(failed).await.unwrap_or_default();
            stop.log = log;
            stop.notes.extend(cure.into_iter().chain(lasting_change(&departure.assessment.pod, &failed.view())));
        }
        let cannot_pull = |live: &LivePod| {
            live.statuses().filter_map(crate::assess::start::stuck).any(|reason| reason.contains("Image"))
        };
        if !departure.is_detached && failed.is_some_and(|failed| !is_mended(failed) || cannot_pull(failed)) {
            stop.notes.push("podmend's changes are not the cause, so nothing was rolled back.".to_owned());
            return stop;
        }
        tracing::info!("rolling back the workload of {}", departure.live.name());
        stop.aftermath = match self.restore(&mut departure, failed).await {
            Ok(aftermath) => aftermath,
            Err(Stop { reason, .. }) => Aftermath::NotRestored { reason, steps: self.way_back(&departure, failed) },
        };
        if let Aftermath::Restored { .. } = stop.aftermath {
            self.checkpoint.clear(&departure.live).await;
        }
        stop
    }
}
