//! Finds the pods and containers that do not start, and the injected field that is most likely the cause.

use std::fmt;

use jiff::{SignedDuration, Timestamp};
use k8s_openapi::api::core::v1::{ContainerStateTerminated, ContainerStatus};
use serde_json::json;

use super::LivePod;
use super::status::{Obstacle, Stuck, ends, is_running, stuck};
use crate::baseline::Origin;
use crate::finding::{Finding, Problem, Remedy};
use crate::mend::{Change, Plan, Record};
use crate::pod::fields::{self, Definition};
use crate::pod::{FieldPath, Pod, Quantity, text};

/// A container that has run for this long has shown that it can start.
pub const STEADY: SignedDuration = SignedDuration::from_secs(60);
/// How long after its creation a failed pod still counts. A ReplicaSet or a Job leaves such pods lying.
pub const FAILED_POD_LIFETIME: SignedDuration = SignedDuration::from_mins(15);
/// The longest that the kubelet waits between restarts.
const LONGEST_BACKOFF: SignedDuration = SignedDuration::from_mins(5);

/// The kubelet's reasons for rejecting a whole pod because of its securityContext.
const SECURITY_REJECTIONS: [&str; 3] = ["AppArmor", "SysctlForbidden", "SupplementalGroupsPolicyNotSupported"];
/// Its reasons for rejecting one because of its resources, besides `OutOfcpu` and the like.
const RESOURCE_REJECTIONS: [&str; 4] =
    ["UnexpectedAdmissionError", "TopologyAffinityError", "SMTAlignmentError", "PodLevelResourcesNotSupported"];

/// Goes before a rule that takes hardening away.
pub const TRY_FIRST: &str =
    "Test the next rule with `podmend check --config FILE`: where `restricted` is enforced, it can get pods refused. ";

/// How sure podmend is that a field is the cause.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum Certainty {
    Certain,
    Likely,
    Possible,
}

impl fmt::Display for Certainty {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(match self {
            Self::Certain => "certain",
            Self::Likely => "likely",
            Self::Possible => "possible",
        })
    }
}

/// What is seen of a failed start.
#[derive(Debug, Clone, PartialEq, Eq)]
pub enum Symptom {
    /// The kubelet rejected the whole pod, for this reason.
    Rejected(String),
    /// No node has room for the pod's request of this resource.
    Unschedulable(String),
    /// The kubelet will not create the container, with this message.
    Refused(String),
    Crashed,
    /// The container crashed and has been restarted. It will either crash again or become steady.
    Restarted,
}

/// A mended pod, or one of its containers, that does not start.
#[derive(Debug, Clone, PartialEq)]
pub struct StartFailure {
    /// `None` for the pod as a whole.
    pub container: Option<String>,
    pub symptom: Symptom,
    /// The line of the record that is most likely the cause.
    pub cause: Option<(Certainty, Change)>,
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

/// The lines of the record that affect one container.
fn lines_for<'r>(record: &'r Record, pod: &Pod, name: &str) -> Vec<&'r Change> {
    let adds_it = |line: &&Change| line.field.key.is(&fields::INIT_CONTAINERS) && line.field.key.name() == Some(name);
    if let Some(line) = record.0.iter().find(adds_it) {
        return vec![line];
    }
    let place = pod.find(name);
    let bears = |line: &&Change| match line.field.container_name() {
        Some(container) => container == name || line.field.is_container(),
        None => {
            let key = &line.field.key;
            let is_unset = |place| pod.own(place, key.field()).is_none();
            key.is(&fields::HOST_USERS) || key.is_in_security_context() && place.is_some_and(is_unset)
        }
    };
    record.0.iter().filter(bears).collect()
}

/// The line whose field has the lowest rank, of those whose field has one.
fn first_by<'r>(lines: &[&'r Change], rank: impl Fn(&Definition) -> Option<u8>) -> Option<&'r Change> {
    let ranked = lines.iter().filter_map(|line| Some((rank(line.field.key.field())?, *line)));
    ranked.min_by_key(|(rank, _)| *rank).map(|(_, line)| line)
}

/// The line whose field a message from the kubelet or the container points to.
fn line_named_by<'r>(lines: &[&'r Change], message: &str) -> Option<&'r Change> {
    let message = message.to_lowercase();
    first_by(lines, |field| field.clue.filter(|(_, words)| message.contains(words)).map(|(rank, _)| rank))
}

/// The line that set this resource, or any resource if none is named.
fn resource_line<'r>(record: &'r Record, resource: Option<&str>) -> Option<&'r Change> {
    let amount = |line: &&Change| line.value.as_ref().and_then(|value| Quantity::from_json(value).ok());
    let is_it = |line: &&Change| line.field.key.resource().is_some_and(|(_, name)| resource.is_none_or(|r| r == name));
    record.0.iter().filter(is_it).max_by_key(amount)
}

fn rejection(live: &LivePod, record: &Record) -> Option<StartFailure> {
    if !live.has_failed() {
        return None;
    }
    let reason = live.status.reason.as_deref()?;
    let cause = match reason.strip_prefix("OutOf") {
        Some(resource) => resource_line(record, Some(resource)).map(|line| (Certainty::Likely, line)),
        None if RESOURCE_REJECTIONS.contains(&reason) => resource_line(record, None).map(|l| (Certainty::Possible, l)),
        None if SECURITY_REJECTIONS.contains(&reason) => {
            line_named_by(&record.0.iter().collect::<Vec<_>>(), reason).map(|line| (Certainty::Certain, line))
        }
        // An eviction, a deadline or a node's shutdown is no failure to start.
        None => return None,
    };
    let cause = cause.map(|(certainty, line)| (certainty, line.clone()));
    Some(StartFailure { container: None, symptom: Symptom::Rejected(reason.to_owned()), cause })
}

fn lack_of_room(live: &LivePod, record: &Record) -> Option<StartFailure> {
    let message = live.why_unscheduled()?;
    let mut requested = record.0.iter().filter_map(|line| line.field.key.request());
    let resource = requested.find(|resource| message.contains(&format!("Insufficient {resource}")))?;
    let cause = resource_line(record, Some(resource)).map(|line| (Certainty::Possible, line.clone()));
    Some(StartFailure { container: None, symptom: Symptom::Unschedulable(resource.to_owned()), cause })
}

/// The line that a crash points to.
fn crash_cause<'r>(lines: &[&'r Change], end: Option<&ContainerStateTerminated>) -> Option<(Certainty, &'r Change)> {
    if end.is_some_and(|end| end.reason.as_deref() == Some("OOMKilled")) {
        let limit = lines.iter().find(|line| line.field.key.resource() == Some(("limits", "memory")))?;
        return Some((Certainty::Likely, limit));
    }
    match end.and_then(|end| line_named_by(lines, end.message.as_deref()?)) {
        Some(line) => Some((Certainty::Likely, line)),
        None => Some((Certainty::Possible, first_by(lines, |field| field.suspect)?)),
    }
}

/// The failure of one container, if an injected field can be its cause.
pub fn of_container(pod: &Pod, record: &Record, status: &ContainerStatus, was_steady: bool) -> Option<StartFailure> {
    let stuck = stuck(status);
    let lines = || lines_for(record, pod, &status.name);
    let (symptom, (certainty, cause)) = if let Some(Stuck { obstacle: Obstacle::NotCreated, message, .. }) = stuck {
        let message = message?;
        // The rest names the pod, which would make an Event series for each replica.
        let gist = message.split([',', '"']).next().unwrap_or(message).trim_end_matches("(pod: ").trim_end();
        (Symptom::Refused(text::excerpt(gist, 200)), (Certainty::Certain, line_named_by(&lines(), message)?))
    } else {
        let end = ends(status).next().filter(|end| end.exit_code != 0);
        let is_looping = stuck.is_some_and(|stuck| stuck.obstacle == Obstacle::CrashLoop);
        // A slow program can run for a minute before it meets the file that it may not write.
        let names_a_field =
            is_looping && end.and_then(|end| line_named_by(&lines(), end.message.as_deref()?)).is_some();
        if was_steady && !names_a_field || end.is_none() && !is_looping {
            return None;
        }
        (if is_running(status) { Symptom::Restarted } else { Symptom::Crashed }, crash_cause(&lines(), end)?)
    };
    Some(StartFailure { container: Some(status.name.clone()), symptom, cause: Some((certainty, cause.clone())) })
}

/// Every failure of a mended pod. `were_steady` names the containers that the caller has seen to run steadily.
pub fn failures(
    live: &LivePod,
    pod: &Pod,
    record: &Record,
    were_steady: &[String],
    now: Timestamp,
) -> Vec<StartFailure> {
    if record.0.is_empty() {
        return Vec::new();
    }
    if let Some(failure) = rejection(live, record).or_else(|| lack_of_room(live, record)) {
        return vec![failure];
    }
    // With any other reason, such as Evicted, it was the kubelet that ended the containers.
    if live.is_finished() && (!live.has_failed() || live.status.reason.is_some() || live.is_disrupted()) {
        return Vec::new();
    }
    let was_steady =
        |status: &ContainerStatus| were_steady.contains(&status.name) || has_been_steady(live, status, now);
    live.statuses().filter_map(|status| of_container(pod, record, status, was_steady(status))).collect()
}

impl StartFailure {
    /// Whether the next pod would get the cause again, so that a pod that has already ended still matters.
    pub fn would_recur(&self, next: &Plan) -> bool {
        self.cause.as_ref().is_none_or(|(_, cause)| cause.holds_in(&next.pod))
    }

    /// Whether nothing but the crash itself points to podmend.
    pub fn is_only_possible(&self) -> bool {
        self.container.is_some() && matches!(self.cause, Some((Certainty::Possible, _)))
    }

    fn description(&self) -> String {
        let container = text::name(self.container.as_deref().unwrap_or_default());
        let what = match &self.symptom {
            Symptom::Rejected(reason) => format!("The kubelet rejected the pod with the reason {}", text::name(reason)),
            Symptom::Unschedulable(resource) => format!("No node has enough {} for the pod", text::name(resource)),
            Symptom::Refused(message) => format!("The kubelet refuses to start container {container}: {message}"),
            Symptom::Crashed | Symptom::Restarted => {
                format!("Container {container} crashed soon after it started")
            }
        };
        match &self.cause {
            Some((certainty, cause)) => format!("{what}. Cause ({certainty}): {cause}"),
            None => format!("{what}. No field that podmend injected is known to cause that"),
        }
    }

    /// A rule, on one line, that stops podmend from giving the cause to this container or pod.
    fn way_back(&self, live: &LivePod, cause: &Change) -> String {
        if cause.field.is_container() {
            return format!("To keep the init container, stop removing it in {}.", cause.origin);
        }
        if let Origin::Source(_) = cause.origin {
            return "Change the value in the operator's resource.".to_owned();
        }
        let containers: Vec<&str> = match self.container.as_deref().or(cause.field.container_name()) {
            Some(container) => vec![container],
            None => live.spec.init_containers.iter().chain(&live.spec.containers).map(|c| c.name.as_str()).collect(),
        };
        let rule = json!({
            "name": format!("start-{}", containers.last().unwrap_or(&"pod")),
            "match": {"namespaces": [live.namespace()], "containers": containers},
            "skipFields": [cause.field.key.skip_path()],
        });
        let caution = if cause.field.key.is_in_security_context() { TRY_FIRST } else { "" };
        format!(
            "{caution}As a last resort, skip the field: add this rule to the baseline file and replace the pod: \
             {rule}"
        )
    }

    /// What would most likely let the container start with the cause in place, and the command that finds it.
    fn likely_need(&self, live: &LivePod) -> Option<String> {
        let key = &self.cause.as_ref()?.1.field.key;
        let has_fs_group = !live.spec.security_context["fsGroup"].is_null();
        let settings = match &self.symptom {
            Symptom::Refused(message) if message.contains("non-numeric") => {
                "runAsUser set to the numeric UID of its image's user"
            }
            _ if key.is(&fields::INIT_CONTAINERS) => {
                return Some(
                    "That is podmend's own init container, which needs `sh` and `cp` in the image. ".to_owned(),
                );
            }
            _ if key.is(&fields::RUN_AS_NON_ROOT) => "a runAsUser that owns its data",
            _ if key.is(&fields::FS_GROUP) => {
                "to do without the fsGroup, which opens up files that only their owner may read"
            }
            _ if key.is(&fields::RUN_AS_USER) && has_fs_group => {
                "the UID that owns its data, writablePaths, the sysctl for low ports, or to do without the fsGroup, \
                 which opens up files that only their owner may read"
            }
            _ if key.is(&fields::RUN_AS_USER) => {
                "the UID that owns its data, an fsGroup, writablePaths or the sysctl for low ports"
            }
            _ if key.is(&fields::READ_ONLY_ROOT_FILESYSTEM) => "writablePaths",
            _ if key.is(&fields::VOLUME_MOUNTS) => "`copy: true` for that writable path",
            _ if key.field().stops_root.is_some() => {
                "the capability NET_BIND_SERVICE, or runAsUser set to the user that its entry point switches to"
            }
            _ => return None,
        };
        let namespace = text::shell_word(live.namespace());
        Some(format!(
            "It likely needs {settings}. To find the rule: `podmend check -n {namespace} --suggest --inspect --trial`. "
        ))
    }

    fn remedy(&self, live: &LivePod) -> String {
        let advice = match &self.symptom {
            Symptom::Refused(_) => "",
            Symptom::Crashed | Symptom::Restarted => "See its log with `kubectl logs --previous`. ",
            Symptom::Rejected(_) | Symptom::Unschedulable(_) => "`kubectl describe pod` has the details. ",
        };
        let way_back = self.cause.as_ref().map(|(_, cause)| self.way_back(live, cause)).unwrap_or_default();
        format!("{advice}{}{way_back}", self.likely_need(live).unwrap_or_default()).trim_end().to_owned()
    }

    /// What has happened, and what it likely needs.
    pub fn summary(&self, live: &LivePod) -> String {
        format!("{}. {}", self.description(), self.likely_need(live).unwrap_or_default()).trim_end().to_owned()
    }

    /// The note of a `StartFailed` Event.
    pub fn note(&self, live: &LivePod) -> String {
        format!("{}. {}", self.description(), self.remedy(live))
    }

    /// The same, as a risk in a report.
    pub fn finding(&self, live: &LivePod) -> Finding {
        let field = self.cause.as_ref().map_or_else(FieldPath::spec, |(_, cause)| (&cause.field).into());
        let problem =
            Problem::StartFailed { pod: text::name(live.name()).into_owned(), description: self.description() };
        Finding::new(field, problem, Remedy::FollowEvidence(self.remedy(live))).caused_by(self.container.as_deref())
    }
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
        of_container(&live.view(), &Record::parse(record), status, steady).map(|failure| failure.note(&live))
    }

    #[test]
    fn the_kubelets_refusal_is_certain_and_comes_with_a_rule() {
        let refused = r#"state: {waiting: {reason: CreateContainerConfigError,
            message: 'container has runAsNonRoot and image will run as root (pod: "db-0_prod(1)", container: db)'}}"#;
        assert_eq!(
            note(RECORD, refused).unwrap(),
            "The kubelet refuses to start container db: container has runAsNonRoot and image will run as root. \
             Cause (certain): containers[db].securityContext.runAsNonRoot=true (defaults, assumed non-root). \
             It likely needs a runAsUser that owns its data. \
             To find the rule: `podmend check -n prod --suggest --inspect --trial`. \
             Test the next rule with `podmend check --config FILE`: \
             where `restricted` is enforced, it can get pods refused. \
             As a last resort, skip the field: add this rule to the baseline file and replace the pod: \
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

    #[test]
    fn a_crash_loop_whose_message_points_to_a_field_counts_however_long_each_run_lasts() {
        let status =
            "restartCount: 9, state: {waiting: {reason: CrashLoopBackOff}}, lastState: {terminated: {exitCode: 1,
            message: 'Permission denied', startedAt: '2026-01-01T00:50:00Z', finishedAt: '2026-01-01T00:55:00Z'}}";
        let note = note("securityContext.runAsUser=5 (rule r)", status).unwrap();
        assert!(note.contains("(likely): securityContext.runAsUser=5"), "{note}");
    }
}
