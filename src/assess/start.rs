//! Says which injected field is most likely why a container does not start.

use jiff::{SignedDuration, Timestamp};
use k8s_openapi::api::core::v1::{ContainerStateTerminated, ContainerStatus};
use serde_json::json;

use super::LivePod;
use crate::baseline::Origin;
use crate::mend::{Change, Record};
use crate::pod::Pod;
use crate::text;

/// A container that has run for this long has shown that it can start.
const STEADY: SignedDuration = SignedDuration::from_secs(60);
/// The longest that the kubelet waits between restarts.
const LONGEST_BACKOFF: SignedDuration = SignedDuration::from_mins(5);

/// Words in a kubelet's or a container's message, and the field that each points to.
const CLUES: [(&str, &str); 8] = [
    ("runasnonroot", "runAsNonRoot"),
    ("seccomp", "seccompProfile"),
    ("apparmor", "appArmorProfile"),
    ("selinux", "seLinuxOptions"),
    ("read-only file system", "readOnlyRootFilesystem"),
    ("no new privileges", "allowPrivilegeEscalation"),
    ("operation not permitted", "capabilities"),
    ("permission denied", "runAsUser"),
];

/// What to suspect when there is no clue, likeliest first. The empty name is a removed init container.
const SUSPECTS: [&str; 8] = [
    "runAsUser",
    "",
    "readOnlyRootFilesystem",
    "capabilities",
    "allowPrivilegeEscalation",
    "appArmorProfile",
    "seLinuxOptions",
    "seccompProfile",
];

fn ends(status: &ContainerStatus) -> impl Iterator<Item = &ContainerStateTerminated> {
    [&status.state, &status.last_state].into_iter().filter_map(|state| state.as_ref()?.terminated.as_ref())
}

/// Whether a container's status shows that it once ran steadily.
pub fn has_been_steady(live: &LivePod, status: &ContainerStatus, now: Timestamp) -> bool {
    let lasted =
        |end: &ContainerStateTerminated| Some(end.finished_at.as_ref()?.0.duration_since(end.started_at.as_ref()?.0));
    let running = status.state.as_ref().and_then(|state| state.running.as_ref()?.started_at.as_ref());
    // One that had failed from the start would have been restarted more often by now.
    let too_few_restarts = live.status.start_time.as_ref().is_some_and(|start| {
        let cycles = status.restart_count.saturating_add(3);
        status.restart_count > 0 && now.duration_since(start.0) > (LONGEST_BACKOFF + STEADY).saturating_mul(cycles)
    });
    // A container that could not be started has the epoch as its start.
    let ran = |end: &&ContainerStateTerminated| end.started_at.as_ref().is_some_and(|at| at.0.as_second() > 0);
    too_few_restarts
        || running.is_some_and(|since| now.duration_since(since.0) >= STEADY)
        || ends(status).filter(ran).any(|end| lasted(end) >= Some(STEADY))
}

/// The lines of the record that bear on one container.
fn bearing<'r>(record: &'r Record, pod: &Pod, name: &str) -> Vec<&'r Change> {
    let place = pod.find(name);
    let bears = |line: &&Change| match (line.field.container_name(), line.field.key.security().first()) {
        (Some(container), _) => container == name || line.field.is_container(),
        (None, Some(field)) => place.is_some_and(|place| pod.own(place, &[field]).is_none()),
        (None, None) => false,
    };
    record.0.iter().filter(bears).collect()
}

fn named<'r>(lines: &[&'r Change], field: &str) -> Option<&'r Change> {
    let is_it = |line: &&&Change| {
        line.field.key.security().first().map_or(line.field.is_container() && field.is_empty(), |f| f == field)
    };
    lines.iter().find(is_it).copied()
}

fn clued<'r>(lines: &[&'r Change], message: &str) -> Option<&'r Change> {
    let message = message.to_lowercase();
    CLUES.iter().filter(|(clue, _)| message.contains(clue)).find_map(|(_, field)| named(lines, field))
}

/// Goes before a rule that takes hardening away.
pub const TRY_FIRST: &str =
    "Where restricted is enforced, a rule can get pods refused: try it with `podmend check --config`. ";

/// A rule, on one line, that stops podmend from giving this field to this container.
fn rule_to_paste(live: &LivePod, container: &str, cause: &Change) -> String {
    if cause.field.is_container() {
        return format!("Stop removing it in {}.", cause.origin);
    }
    if let Origin::Source(_) = cause.origin {
        return "Change the value in the operator's resource.".to_owned();
    }
    let segments = cause.field.key.segments();
    let skipped = segments[..if cause.field.key.resource().is_some() { 3 } else { 2 }].join(".");
    let rule = json!({
        "name": format!("start-{container}"),
        "match": {"namespaces": [live.namespace()], "containers": [container]},
        "skipFields": [skipped],
    });
    let caution = if cause.field.key.security().is_empty() { "" } else { TRY_FIRST };
    format!("{caution}To go without it, add this rule and replace the pod: {rule}")
}

/// The note for a container that does not start because of podmend, as far as can be told.
pub fn failure(live: &LivePod, pod: &Pod, record: &Record, status: &ContainerStatus, steady: bool) -> Option<String> {
    let state = status.state.as_ref()?;
    let waiting = state.waiting.as_ref();
    let reason = waiting.and_then(|waiting| waiting.reason.as_deref());
    let lines = bearing(record, pod, &status.name);
    let (what, certainty, cause, advice) =
        if matches!(reason, Some("CreateContainerConfigError" | "CreateContainerError")) {
            let message = waiting?.message.as_deref()?;
            let cause = clued(&lines, message)?;
            // The rest names the pod, which would make a series for each replica.
            let gist = message.split([',', '"']).next().unwrap_or(message).trim_end_matches("(pod: ").trim_end();
            let advice = if message.contains("non-numeric") {
                "Give it its user's number as runAsUser: `podmend check --suggest` finds it. "
            } else {
                ""
            };
            (format!("is refused by the kubelet: {}", text::excerpt(gist, 200)), "certain", cause, advice)
        } else {
            let end = ends(status).next().filter(|end| end.exit_code != 0 && state.running.is_none());
            if steady || end.is_none() && reason != Some("CrashLoopBackOff") {
                return None;
            }
            let (certainty, cause) = if end.is_some_and(|end| end.reason.as_deref() == Some("OOMKilled")) {
                ("likely", lines.iter().copied().find(|line| line.field.key.resource() == Some(("limits", "memory")))?)
            } else if let Some(cause) = end.and_then(|end| clued(&lines, end.message.as_deref()?)) {
                ("likely", cause)
            } else {
                ("possible", SUSPECTS.iter().find_map(|field| named(&lines, field))?)
            };
            (
                "crashed before it had run steadily".to_owned(),
                certainty,
                cause,
                "Its log will tell: `kubectl logs --previous`. ",
            )
        };
    let rule = rule_to_paste(live, &status.name, cause);
    Some(format!("Container {} {what}. Cause ({certainty}): {cause}. {advice}{rule}", text::name(&status.name)))
}

#[cfg(test)]
mod tests {
    use super::*;

    const RECORD: &str = "securityContext.seccompProfile.type=RuntimeDefault (defaults)
containers[db].securityContext.runAsNonRoot=true (defaults, assumed non-root)
containers[db].securityContext.capabilities.drop=[ALL] (defaults)";

    fn note(record: &str, status: &str) -> Option<String> {
        let live = LivePod::from_yaml(&format!(
            "{{metadata: {{namespace: prod}}, spec: {{containers: [{{name: db}}]}},
               status: {{startTime: '2026-01-01T00:00:00Z', containerStatuses: [{{name: db, {status}}}]}}}}"
        ));
        let status = live.statuses().next().unwrap();
        let steady = has_been_steady(&live, status, "2026-01-01T01:00:00Z".parse().unwrap());
        failure(&live, &live.view(), &Record::parse(record), status, steady)
    }

    #[test]
    fn the_kubelets_refusal_is_certain_and_comes_with_a_rule() {
        let refused = r#"state: {waiting: {reason: CreateContainerConfigError,
            message: 'container has runAsNonRoot and image will run as root (pod: "db-0_prod(1)", container: db)'}}"#;
        assert_eq!(
            note(RECORD, refused).unwrap(),
            "Container db is refused by the kubelet: container has runAsNonRoot and image will run as root. \
             Cause (certain): containers[db].securityContext.runAsNonRoot=true (defaults, assumed non-root). \
             Where restricted is enforced, a rule can get pods refused: try it with `podmend check --config`. \
             To go without it, add this rule and replace the pod: \
             {\"name\":\"start-db\",\"match\":{\"namespaces\":[\"prod\"],\"containers\":[\"db\"]},\"skipFields\":[\"securityContext.runAsNonRoot\"]}"
        );
        assert_eq!(note("", refused), None);
    }

    #[test]
    fn a_crash_is_blamed_only_on_a_field_that_could_cause_it_and_only_at_first() {
        let crash = |restarts: u32, until: &str| {
            format!(
                "restartCount: {restarts}, state: {{waiting: {{reason: CrashLoopBackOff}}}},
                 lastState: {{terminated: {{exitCode: 1, startedAt: '2026-01-01T00:50:00Z', finishedAt: '2026-01-01T00:{until}Z'}}}}"
            )
        };
        assert!(
            note(RECORD, &crash(15, "50:03"))
                .unwrap()
                .contains("(possible): containers[db].securityContext.capabilities.drop")
        );
        assert_eq!(note("containers[db].resources.requests.cpu=10m (defaults)", &crash(15, "50:03")), None);
        assert_eq!(note(RECORD, &crash(15, "55:00")), None);
        assert_eq!(note(RECORD, &crash(2, "50:03")), None);
    }
}
