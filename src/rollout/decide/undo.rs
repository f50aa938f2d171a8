//! Whether a hold would bring a workload back, and the commands that do where podmend cannot.

use serde::{Deserialize, Serialize};

use super::method::kubectl_name;
use super::snapshot::Snapshot;
use super::step::Step;
use super::watch::is_mended;
use crate::cluster::installation::Presence;
use crate::live::status::{Obstacle, stuck};
use crate::live::{Assessment, LivePod};
use crate::mend::{Change, Context, Record};
use crate::pod::{fields, names, text};
use crate::standards::{self, Level};

/// What a hold gives in place of the old pod: the pod as its author wrote it.
#[derive(Debug, Clone, Default, PartialEq, Eq, Serialize, Deserialize)]
#[serde(default, rename_all = "camelCase")]
pub struct Unmended {
    meets_baseline: bool,
    meets_restricted: bool,
    /// Whether other admission than Pod Security refuses it, as a ResourceQuota does if it has no requests.
    #[serde(skip_serializing_if = "std::ops::Not::not")]
    pub is_refused_otherwise: bool,
    /// What an earlier baseline file gave the old pod so that it could run.
    pub lacks: Vec<String>,
    /// The hash of that baseline file, if the old pod was mended.
    pub earlier_baseline: Option<String>,
}

/// Whether a container may depend on a change. Hardening only takes away, and a request only reserves.
fn may_be_needed(change: &Change) -> bool {
    let key = &change.field.key;
    let gives_group = key.is(&fields::RUN_AS_GROUP) || key.is(&fields::SUPPLEMENTAL_GROUPS);
    let replaces_authors_value = change.was.is_some() && key.field().stops_root.is_none() && key.request().is_none();
    !change.in_template
        && key.metadata().is_none()
        && (key.field().helps_start || gives_group || replaces_authors_value)
}

impl Unmended {
    pub fn new(snapshot: Snapshot<'_>, live: &LivePod, old: &Assessment) -> Self {
        let Context { quotas, limit_ranges, .. } = snapshot.context(live);
        let version = snapshot.policy().version_on(snapshot.state.server);
        let has_removed = old.authored.has_removed_container();
        let meets = |level| !has_removed && standards::check(&old.authored, level, version).is_empty();
        Self {
            meets_baseline: meets(Level::Baseline),
            meets_restricted: meets(Level::Restricted),
            is_refused_otherwise: quotas.iter().any(|it| it.missing_amount(&old.authored, &limit_ranges).is_some()),
            lacks: Record::of(&old.pod).0.iter().filter(|change| may_be_needed(change)).map(Change::summary).collect(),
            earlier_baseline: old.pod.annotation(names::CONFIG_HASH).map(str::to_owned),
        }
    }

    fn is_refused(&self, snapshot: Snapshot<'_>) -> bool {
        match snapshot.policy().enforced_level() {
            Some(Level::Restricted) => !self.meets_restricted,
            Some(Level::Baseline) => !self.meets_baseline,
            None => false,
        }
    }

    /// Why a hold is of no use.
    pub fn obstacle(&self, snapshot: Snapshot<'_>, may_hold: bool) -> Option<&'static str> {
        if self.is_refused(snapshot) {
            Some("the namespace enforces a Pod Security level that refuses the unmended pod")
        } else if self.is_refused_otherwise {
            Some("a ResourceQuota or an admission policy refuses the unmended pod")
        } else if !may_hold {
            Some("you lack the RBAC permission to patch the namespace")
        } else {
            None
        }
    }

    /// Why podmend cannot promise an undo. Short of an obstacle, it still tries one.
    pub fn doubt(&self, snapshot: Snapshot<'_>, may_hold: bool) -> Option<String> {
        let lack =
            |value| format!("the old pod has {value} from an earlier baseline file, which an unmended pod would lack");
        self.obstacle(snapshot, may_hold).map(str::to_owned).or_else(|| self.lacks.first().map(lack))
    }
}

/// Whether podmend's changes can be why a pod has failed.
fn can_be_cause(failed: &LivePod) -> bool {
    let cannot_pull = failed.statuses().filter_map(stuck).any(|stuck| stuck.obstacle == Obstacle::NoImage);
    failed.metadata.annotations.as_ref().is_some_and(|all| all.contains_key(names::INJECTED)) && !cannot_pull
}

/// What to do about a replacement that has failed.
#[derive(Debug, PartialEq, Eq)]
pub enum Response {
    Hold,
    /// A hold would not help, but restoring the template keeps the old pods that a rolling update has not reached.
    RestoreTemplate,
    NotTheCause,
    Cannot(&'static str),
}

/// `obstacle` says why a hold is of no use. `failed` is `None` if the replacement was refused.
pub fn respond(step: &Step, failed: Option<&LivePod>, obstacle: Option<&'static str>) -> Response {
    match (failed.is_none_or(can_be_cause), obstacle) {
        (true, None) => Response::Hold,
        _ if step.is_rolling_update() => Response::RestoreTemplate,
        (true, Some(obstacle)) => Response::Cannot(obstacle),
        (false, _) => Response::NotTheCause,
    }
}

/// How a workload that is up again differs from what it was. `replacements` are its new pods.
pub fn differences(step: &Step, replacements: &[&LivePod]) -> Vec<String> {
    let (mended, unmended): (Vec<&LivePod>, Vec<&LivePod>) = replacements.iter().partition(|live| is_mended(live));
    let mut differences = Vec::new();
    if !mended.is_empty() {
        let names = text::first_few(mended.iter().map(|live| live.name()));
        differences.push(format!("These pods run with the new changes, and were left running: {names}."));
    }
    if !unmended.is_empty() && step.unmended.earlier_baseline.is_some() {
        differences.push("Its new pod lacks what an earlier baseline file gave the old one.".to_owned());
        if !step.unmended.lacks.is_empty() {
            let lacks = step.unmended.lacks.join(", ");
            differences.push(format!("That includes {lacks}, so check who owns the files that it writes from now on."));
        }
    }
    differences
}

/// The commands that give a workload a pod like its old one.
pub fn commands(
    snapshot: Snapshot<'_>,
    step: &Step,
    failed: Option<&str>,
    presence: Presence,
    own_namespace: &str,
) -> Vec<String> {
    let namespace = snapshot.namespace;
    let unmended = &step.unmended;
    let is_refused = unmended.is_refused(snapshot);
    let mut commands = Vec::new();
    match &unmended.earlier_baseline {
        Some(hash) if is_refused || unmended.is_refused_otherwise || !unmended.lacks.is_empty() => {
            let install = match presence {
                Presence::Exported => "podmend export --config EARLIER_FILE | kubectl apply -f -".to_owned(),
                _ => format!("helm rollback podmend -n {own_namespace}"),
            };
            commands.push(format!("{install}  # go back to the baseline file with hash {}", text::name(hash)));
            commands.push(format!(
                "podmend check -n {namespace}  # repeat until it no longer warns that the baseline file is not yet in use"
            ));
            let holds = snapshot.policy().holds;
            if holds.0.contains_key(&step.hold_name) {
                commands.push(holds.command_to_lift(&step.hold_name, namespace));
            }
        }
        // No pod like the old one would be admitted today.
        None if unmended.is_refused_otherwise => return commands,
        _ => {
            if is_refused {
                commands.push(format!("kubectl label --overwrite ns {namespace} {}=privileged", names::ENFORCE));
            }
            commands.extend(snapshot.policy().holds.command_to_add(step.hold_name.clone(), namespace));
        }
    }
    match (&step.restart, failed) {
        // Deleting a Deployment's pod would start the next one at once.
        (Some(_), _) => {
            commands.push(format!("kubectl rollout restart {} -n {namespace}", kubectl_name(&step.workload)))
        }
        (None, Some(pod)) => commands.push(format!("kubectl delete pod {} -n {namespace}", text::shell_word(pod))),
        (None, None) => {}
    }
    commands
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_pod_can_do_without_hardening_and_requests_whoever_gave_them() {
        for (line, is_needed) in [
            ("securityContext.seccompProfile.type=RuntimeDefault (rule r)", false),
            ("containers[db].resources.requests.memory=1Gi (rule r)", false),
            ("containers[db].securityContext.capabilities.drop=[NET_RAW,ALL] (preset p, was [NET_RAW])", false),
            ("initContainers[chown] removed (rule r)", false),
            ("containers[db].securityContext.runAsUser=999 (defaults)", true),
            ("securityContext.fsGroup=999 (rule r)", true),
            ("containers[db].resources.limits.memory=4Gi (rule r, was 1Gi)", true),
        ] {
            assert_eq!(may_be_needed(&Change::parse(line).unwrap()), is_needed, "{line}");
        }
    }
}
