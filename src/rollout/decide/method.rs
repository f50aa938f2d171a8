//! How a pod can be replaced so that two pods never run at once where they must not.
//!
//! A ReplicaSet creates the replacement as soon as the old pod starts to terminate. A StatefulSet waits until it is
//! gone, and so does a DaemonSet that has no `maxSurge`.
//! So eviction is right only where two pods may overlap, or where the owner waits.

use kube::ResourceExt;
use serde_json::Value;

use super::snapshot::{Snapshot, is_rolling_out, wanted_pods};
use crate::live::LivePod;
use crate::live::replacement::NotEvictable;
use crate::pod::{Owner, Volume, text};
use crate::workload::{WorkloadKind, group, starts_new_pod_first};

#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum Method {
    Evict,
    /// A restart through the template of a Deployment with the strategy `RollingUpdate`.
    RollingUpdate,
    /// The same with the strategy `Recreate`, which waits until the old pod is gone.
    Recreate,
}

/// What the user has asked for, as far as it concerns one workload.
#[derive(Debug, Clone, Copy, Default)]
pub struct Wishes {
    pub surge: bool,
    /// Why not all of the workload's pods may be replaced, if that is so.
    pub only_some_pods: Option<&'static str>,
}

pub fn has_recreate_strategy(object: &Value) -> bool {
    object["spec"]["strategy"]["type"] == "Recreate"
}

/// Whether a pod's owner makes the replacement without waiting for the old pod to go.
fn is_replaced_at_once(live: &LivePod, workload: Option<&Value>) -> bool {
    let Some(owner) = Owner::of(&live.metadata) else { return false };
    match owner.kind.as_str() {
        "StatefulSet" => false,
        "DaemonSet" => workload.is_some_and(starts_new_pod_first),
        _ if WorkloadKind::of(&owner).is_some() => true,
        // An operator that gives its pods fixed names has to wait for the name. Kruise's CloneSet makes up a new one.
        _ => live.metadata.generate_name.is_some() && !live.labels().contains_key("statefulset.kubernetes.io/pod-name"),
    }
}

/// Whether the scheduler keeps a second pod off a volume.
fn is_read_write_once_pod(snapshot: Snapshot<'_>, volume: &Volume) -> bool {
    let modes = snapshot.claim(volume).and_then(|claim| claim.spec.as_ref()?.access_modes.as_ref());
    modes.is_some_and(|modes| modes.iter().any(|mode| mode == "ReadWriteOncePod"))
}

/// Whether a pod and another replica of it already run on the same storage.
fn is_shared(snapshot: Snapshot<'_>, live: &LivePod, volume: &Volume) -> bool {
    let shares_it = |other: &&LivePod| {
        let is_in_reach = volume.source != "hostPath" || other.spec.node_name == live.spec.node_name;
        other.is_ready()
            && is_in_reach
            && Owner::of(&other.metadata) == Owner::of(&live.metadata)
            && other.spec.volumes.contains(volume)
    };
    snapshot.pods.iter().filter(shares_it).count() > 1
}

/// A volume that this pod alone writes to, and that its replacement would mount too.
fn exclusive_volume<'p>(snapshot: Snapshot<'_>, live: &'p LivePod) -> Option<&'p Volume> {
    live.spec.volumes.iter().find(|volume| {
        volume.outlives_pod()
            && live.spec.writes_to(volume)
            && !is_read_write_once_pod(snapshot, volume)
            && !is_shared(snapshot, live, volume)
    })
}

/// Why an eviction of this pod would be followed by two pods at once where there must be one.
///
/// `controller` is the custom resource above its ReplicaSet or ReplicationController, if there is one.
pub fn harm_of_eviction(snapshot: Snapshot<'_>, live: &LivePod, controller: Option<&Value>) -> Option<String> {
    let workload = snapshot.object(&snapshot.workload(live)).map(|(_, object)| object);
    if !is_replaced_at_once(live, workload) {
        return None;
    }
    let consequence = match exclusive_volume(snapshot, live) {
        Some(volume) => match volume.claim_name() {
            Some(claim) => format!("and both would write to the claim {}", text::name(claim)),
            None => format!("and both would write to the volume {}", text::name(&volume.name)),
        },
        None if workload.into_iter().chain(controller).any(has_recreate_strategy) => {
            "which the strategy Recreate forbids".to_owned()
        }
        None => return None,
    };
    let kind = Owner::of(&live.metadata)?.kind;
    Some(format!("its {kind} would start the replacement while this pod is still stopping, {consequence}"))
}

/// The pod's Deployment, unless an operator owns that. An operator could restore the template in the middle of a restart.
fn own_deployment<'a>(snapshot: Snapshot<'a>, live: &LivePod) -> Result<&'a Value, &'static str> {
    match snapshot.object(&snapshot.workload(live)) {
        Some((workload, _)) if workload.this.kind != "Deployment" => Err("it is not a Deployment"),
        Some((workload, _)) if workload.owner.is_some() => Err("an operator owns it"),
        Some((_, object)) => Ok(object),
        None => Err("it is not a Deployment"),
    }
}

/// Why a Deployment cannot be restarted through its template now.
fn obstacle_to_restart(
    snapshot: Snapshot<'_>,
    live: &LivePod,
    deployment: &Value,
    wishes: Wishes,
) -> Option<&'static str> {
    let pods = snapshot.replicas(&snapshot.workload(live));
    if deployment["spec"]["paused"] == true {
        Some("the Deployment is paused")
    } else if is_rolling_out(deployment) {
        Some("the Deployment is in the middle of a rollout")
    } else if pods.iter().any(|pod| NotEvictable::of(&pod.view()).is_some()) {
        Some("one of the Deployment's pods is annotated to be left")
    } else {
        wishes.only_some_pods
    }
}

/// Why `--surge` does not apply to a pod.
pub fn obstacle_to_surge(snapshot: Snapshot<'_>, live: &LivePod, wishes: Wishes) -> Option<&'static str> {
    match own_deployment(snapshot, live) {
        Err(reason) => Some(reason),
        Ok(deployment) if has_recreate_strategy(deployment) => Some("its strategy is Recreate"),
        Ok(_) if exclusive_volume(snapshot, live).is_some() => Some("two pods would write to one volume"),
        Ok(_) if live.spec.volumes.iter().any(|volume| is_read_write_once_pod(snapshot, volume)) => {
            Some("the new pod cannot start before the old one releases its ReadWriteOncePod claim")
        }
        Ok(deployment) => obstacle_to_restart(snapshot, live, deployment, wishes),
    }
}

/// An object as kubectl's commands name it.
pub fn kubectl_name(owner: &Owner) -> String {
    let kind = owner.kind.to_lowercase();
    let name = match WorkloadKind::of(owner) {
        Some(_) => format!("{kind}/{}", owner.name),
        None => format!("{kind}.{}/{}", group(&owner.api_version), owner.name),
    };
    text::shell_word(&name).into_owned()
}

/// The commands that stop every pod of a workload before they start any.
pub fn commands_to_recreate(snapshot: Snapshot<'_>, live: &LivePod) -> String {
    let workload = snapshot.workload(live);
    let scaled = if workload.kind == "Deployment" { workload.clone() } else { snapshot.top_owner(live) };
    let pods: Vec<String> = snapshot.replicas(&workload).iter().map(|pod| kubectl_name_of_pod(pod)).collect();
    let namespace = snapshot.namespace;
    let scale = |replicas| format!("kubectl scale {} -n {namespace} --replicas={replicas}", kubectl_name(&scaled));
    let wait = format!("kubectl wait --for=delete {} -n {namespace} --timeout=1h", pods.join(" "));
    format!("{} && {wait} && {}", scale(0), scale(pods.len()))
}

fn kubectl_name_of_pod(live: &LivePod) -> String {
    format!("pod/{}", text::shell_word(live.name()))
}

/// How to replace a pod, or why it is left and what would make it safe.
pub fn choose(
    snapshot: Snapshot<'_>,
    live: &LivePod,
    controller: Option<&Value>,
    wishes: Wishes,
) -> Result<Method, String> {
    let Some(harm) = harm_of_eviction(snapshot, live, controller) else {
        let surges = wishes.surge && obstacle_to_surge(snapshot, live, wishes).is_none();
        return Ok(if surges { Method::RollingUpdate } else { Method::Evict });
    };
    let target = format!("{} -n {}", kubectl_name(&snapshot.workload(live)), snapshot.namespace);
    let remedy = match own_deployment(snapshot, live) {
        Err(_) if snapshot.workload(live).kind == "DaemonSet" => {
            "Give the DaemonSet `maxSurge: 0`, with which it waits for the old pod".to_owned()
        }
        Err(_) => format!(
            "Pause the operator, autoscaler or GitOps tool that would restore its replicas, and run: {}",
            commands_to_recreate(snapshot, live)
        ),
        Ok(deployment) if !has_recreate_strategy(deployment) => format!(
            "Give the Deployment `strategy: {{type: Recreate}}` in its manifest, or run: kubectl patch {target} \
             --type=merge -p '{{\"spec\":{{\"strategy\":{{\"type\":\"Recreate\",\"rollingUpdate\":null}}}}}}'"
        ),
        Ok(deployment) if wanted_pods(deployment) > Some(1) => {
            format!("To stop all of its pods and then start them again, run: kubectl rollout restart {target}")
        }
        Ok(deployment) => match obstacle_to_restart(snapshot, live, deployment, wishes) {
            Some(obstacle) => format!("podmend would restart it through its template, but {obstacle}"),
            None => return Ok(Method::Recreate),
        },
    };
    Err(format!("{harm}. {remedy}"))
}

#[cfg(test)]
mod tests {
    use serde_json::json;

    use super::super::fixture::{Fixture, owner};
    use super::*;

    const MOUNT: &str = "containers: [{name: db, volumeMounts: [{name: data, mountPath: /data}]}]";
    const RECREATE: &str = "replicas: 1, strategy: {type: Recreate}";
    const SURGE: Wishes = Wishes { surge: true, only_some_pods: None };

    fn with_volume(kind: &str, spec: &str, source: &str, pods: usize) -> Fixture {
        Fixture::workload(kind, spec, &format!("{MOUNT}, volumes: [{{name: data, {source}}}]"), pods)
    }

    fn with_claim(kind: &str, spec: &str, pods: usize) -> Fixture {
        with_volume(kind, spec, "persistentVolumeClaim: {claimName: pg}", pods)
    }

    fn method(fixture: &Fixture, wishes: Wishes) -> Result<Method, String> {
        choose(fixture.snapshot(), &fixture.pods[0], None, wishes)
    }

    #[track_caller]
    fn assert_left(fixture: &Fixture, part: &str) {
        for wishes in [Wishes::default(), SURGE] {
            let reason = method(fixture, wishes).unwrap_err();
            assert!(reason.contains(part), "{reason}");
        }
    }

    #[test]
    fn an_owner_that_waits_has_its_pod_evicted() {
        for kind in ["StatefulSet", "DaemonSet", "Cluster"] {
            assert_eq!(method(&with_claim(kind, "", 1), SURGE), Ok(Method::Evict), "{kind}");
        }
    }

    #[test]
    fn a_daemon_set_with_max_surge_does_not_wait() {
        let with_surge = |surge: &str| {
            let spec = format!("updateStrategy: {{type: RollingUpdate, rollingUpdate: {{maxSurge: {surge}}}}}");
            with_volume("DaemonSet", &spec, "hostPath: {path: /srv}", 1)
        };
        assert_eq!(method(&with_surge("0"), SURGE), Ok(Method::Evict));
        assert_left(&with_surge("10%"), "Give the DaemonSet `maxSurge: 0`");
    }

    #[test]
    fn pods_that_may_overlap_are_evicted_or_rolled_by_their_deployment() {
        for fixture in [
            Fixture::workload("Deployment", "replicas: 1", "", 1),
            with_claim("Deployment", "replicas: 2", 2),
            with_volume("Deployment", "replicas: 1", "persistentVolumeClaim: {claimName: pg, readOnly: true}", 1),
            with_volume("Deployment", "replicas: 1", "emptyDir: {}", 1),
        ] {
            assert_eq!(method(&fixture, Wishes::default()), Ok(Method::Evict));
            assert_eq!(method(&fixture, SURGE), Ok(Method::RollingUpdate));
            assert_eq!(method(&fixture, Wishes { only_some_pods: Some("-l"), ..SURGE }), Ok(Method::Evict));
        }
    }

    #[test]
    fn the_scheduler_guards_a_read_write_once_pod_claim() {
        let mut fixture = with_claim("Deployment", "replicas: 1", 1);
        fixture.add_claim("{metadata: {name: pg}, spec: {accessModes: [ReadWriteOncePod]}}");
        assert_eq!(method(&fixture, SURGE), Ok(Method::Evict));
    }

    #[test]
    fn one_replica_under_recreate_is_restarted_unless_the_deployment_is_busy() {
        assert_eq!(method(&with_claim("Deployment", RECREATE, 1), SURGE), Ok(Method::Recreate));
        assert_eq!(method(&Fixture::workload("Deployment", RECREATE, "", 1), Wishes::default()), Ok(Method::Recreate));
        assert_left(&with_claim("Deployment", &format!("{RECREATE}, paused: true"), 1), "is paused");
        let mut rolling = with_claim("Deployment", RECREATE, 1);
        rolling.workloads[0].1["status"]["updatedReplicas"] = 0.into();
        assert_left(&rolling, "in the middle of a rollout");
        let several = Fixture::workload("Deployment", "replicas: 2, strategy: {type: Recreate}", "", 2);
        assert_left(&several, "kubectl rollout restart deployment/db -n db");
    }

    #[test]
    fn a_rolling_deployment_that_writes_alone_is_left_whatever_its_storage() {
        assert_left(
            &with_claim("Deployment", "replicas: 1", 1),
            "both would write to the claim pg. Give the Deployment",
        );
        for source in ["hostPath: {path: /srv}", "nfs: {server: a, path: /}"] {
            assert_left(&with_volume("Deployment", "replicas: 1", source, 1), "both would write to the volume data");
        }
        let mut one_is_locked_out = with_claim("Deployment", "replicas: 2", 2);
        one_is_locked_out.pods[1].status.conditions = None;
        assert_left(&one_is_locked_out, "the claim pg");
        let mut on_two_nodes = with_volume("Deployment", "replicas: 2", "hostPath: {path: /srv}", 2);
        on_two_nodes.pods[1].spec.node_name = Some("other".to_owned());
        assert_left(&on_two_nodes, "the volume data");
        let block = "containers: [{name: db, volumeDevices: [{name: data}]}], \
                     volumes: [{name: data, persistentVolumeClaim: {claimName: pg}}]";
        assert_left(&Fixture::workload("Deployment", "replicas: 1", block, 1), "the claim pg");
    }

    #[test]
    fn every_other_owner_that_does_not_wait_is_left_with_the_commands_to_scale_it() {
        let mut of_operator = with_claim("Deployment", RECREATE, 1);
        of_operator.workloads[0].0.owner = Some(owner("Cluster"));
        assert_left(
            &of_operator,
            "kubectl scale deployment/db -n db --replicas=0 && kubectl wait --for=delete pod/db-0",
        );

        let mut of_argo = with_claim("ReplicaSet", "replicas: 1", 1);
        of_argo.state.owners.insert("ReplicaSet".to_owned(), owner("Rollout"));
        assert_left(&of_argo, "kubectl scale rollout.example.com/db -n db --replicas=1");

        let mut of_clone_set = with_claim("CloneSet", "", 1);
        of_clone_set.pods[0].metadata.generate_name = Some("db-".to_owned());
        assert_left(&of_clone_set, "its CloneSet would start the replacement");

        let plain = Fixture::workload("ReplicaSet", "replicas: 1", "", 1);
        let controller = json!({"spec": {"strategy": {"type": "Recreate"}}});
        assert!(choose(plain.snapshot(), &plain.pods[0], Some(&controller), SURGE).is_err());
    }
}
