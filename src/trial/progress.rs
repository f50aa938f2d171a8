//! Reads from a pod's status how far a trial's pod has come.

use k8s_openapi::api::core::v1::ContainerStatus;

use super::probe::GATE;
use crate::live::LivePod;
use crate::live::status::{Stuck, end, ends, has_succeeded, stuck};
use crate::pod::text;

/// Words of a log line that is likely to say why a program stopped, the most telling first.
const COMPLAINTS: [&[&str]; 2] =
    [&["denied", "not permitted", "read-only"], &["fatal", "error", "emerg", "cannot", "failed"]];

/// Why a pod did not start.
#[derive(Debug, Clone, Default, PartialEq, Eq)]
pub struct Failure {
    /// `None` for the pod as a whole.
    pub container: Option<String>,
    /// What the kubelet says.
    pub reason: String,
    /// The end of the container's log.
    pub log: String,
}

impl Failure {
    /// Takes these texts out of what it quotes, since that goes into a report and into a baseline's comments.
    pub fn hide(&mut self, secrets: &[String]) {
        for text in [&mut self.reason, &mut self.log] {
            secrets.iter().for_each(|secret| *text = text.replace(secret, "[secret]"));
        }
    }

    /// The kubelet's reason, and the line of the log that tells most.
    pub fn line(&self) -> String {
        let lines = || self.log.lines().rev().map(str::trim).filter(|line| !line.is_empty());
        let with = |words: &[&str]| lines().find(|line| words.iter().any(|word| line.to_lowercase().contains(word)));
        let logged = COMPLAINTS.into_iter().find_map(with).or(lines().next());
        let logged = logged.map(|line| format!(", and logged {}", text::quoted(&text::clipped(line, 300))));
        let subject =
            self.container.as_ref().map_or("the pod".to_owned(), |name| format!("container {}", text::name(name)));
        format!("{subject} {}{}", text::excerpt(&self.reason, 300), logged.unwrap_or_default())
    }
}

#[derive(Debug, PartialEq, Eq)]
pub enum Progress {
    /// With what to report if it gets no further.
    Starting(Failure),
    Ready,
    /// A pod that runs once has done its work.
    Succeeded,
    Failed(Failure),
}

fn about(status: &ContainerStatus, reason: String) -> Failure {
    Failure { container: Some(status.name.clone()), reason, log: String::new() }
}

fn failure_of(status: &ContainerStatus, may_end: bool) -> Option<Failure> {
    if let Some(end) = ends(status).next().filter(|end| end.exit_code != 0 || !may_end) {
        let message = end.message.as_ref().map(|message| format!(" ({})", message.trim())).unwrap_or_default();
        return Some(about(status, format!("ended with status {}{message}", end.exit_code)));
    }
    // The kubelet tries a pull again before it backs off, and waits for a ConfigMap that it has not yet seen.
    let Stuck { reason, message, .. } = stuck(status)?;
    let message = message.unwrap_or_default();
    if reason == "ErrImagePull" || message.contains("timed out") {
        return None;
    }
    Some(about(status, format!("has {reason}: {}", message.split(" (pod: ").next().unwrap_or(message))))
}

/// Why a pod that has not come up says nothing about the workload, if that is so.
pub fn inconclusive(live: &LivePod, failure: &Failure) -> Option<String> {
    let reason = live.status.reason.as_deref().unwrap_or_default();
    let lacks_room = live.spec.node_name.is_none()
        || live.is_terminating()
        || live.is_disrupted()
        || reason.starts_with("OutOf")
        || matches!(reason, "Evicted" | "Preempting" | "UnexpectedAdmissionError");
    if lacks_room {
        Some(format!("the cluster has no room for it: {}", failure.line()))
    } else if failure.container.as_deref() == Some(GATE) {
        Some(format!("its network was not seen to be closed, and --allow-unisolated was not given: {}", failure.line()))
    } else {
        None
    }
}

impl Progress {
    /// `runs_once` says whether the workload's pods are meant to end.
    pub fn of(live: &LivePod, runs_once: bool) -> Self {
        let regular = || live.status.container_statuses.iter().flatten();
        if runs_once && regular().next().is_some() && regular().all(has_succeeded) {
            return Self::Succeeded;
        }
        let of_pod = |reason: String| Failure { reason, ..Failure::default() };
        if live.has_failed()
            && let Some(reason) = live.status.reason.as_ref()
        {
            let message = live.status.message.as_deref().unwrap_or_default();
            return Self::Failed(of_pod(format!("has failed with the reason {reason}: {message}")));
        }
        let may_end = |status: &ContainerStatus| runs_once || regular().all(|other| other.name != status.name);
        if let Some(failure) = live.statuses().find_map(|status| failure_of(status, may_end(status))) {
            return Self::Failed(failure);
        }
        match live.statuses().find(|status| !status.ready && end(status).is_none()) {
            Some(status) => Self::Starting(about(status, "did not become ready in time".to_owned())),
            None if regular().next().is_some() && runs_once => {
                Self::Starting(of_pod("did not finish in time".to_owned()))
            }
            None if regular().next().is_some() => Self::Ready,
            None => Self::Starting(of_pod(match live.why_unscheduled() {
                Some(message) => format!("was not scheduled: {message}"),
                None => "was not started in time".to_owned(),
            })),
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    fn progress(state: &str, runs_once: bool) -> Progress {
        Progress::of(&LivePod::from_yaml(&format!("status: {{containerStatuses: [{{name: db, {state}}}]}}")), runs_once)
    }

    #[test]
    fn only_a_job_may_end_and_only_with_status_zero() {
        let ended = |code: u8| format!("state: {{terminated: {{exitCode: {code}}}}}");
        assert_eq!(progress(&ended(0), true), Progress::Succeeded);
        assert!(matches!(progress(&ended(0), false), Progress::Failed(_)));
        assert!(matches!(progress(&ended(1), true), Progress::Failed(_)));
        assert!(matches!(progress("state: {running: {}}", false), Progress::Starting(_)));
        assert_eq!(progress("ready: true, state: {running: {}}", false), Progress::Ready);
        assert!(matches!(progress("ready: true, state: {running: {}}", true), Progress::Starting(_)));
    }

    #[test]
    fn a_pod_that_gets_no_room_or_never_passes_its_gate_shows_nothing() {
        let is_inconclusive = |pod: &str, container: &str| {
            let failure = Failure { container: Some(container.to_owned()), ..Failure::default() };
            inconclusive(&LivePod::from_yaml(pod), &failure).is_some()
        };
        assert!(!is_inconclusive("spec: {nodeName: a}", "db"));
        assert!(is_inconclusive("spec: {nodeName: a}", GATE));
        assert!(is_inconclusive("spec: {}", "db"));
        assert!(is_inconclusive("{spec: {nodeName: a}, status: {reason: OutOfmemory}}", "db"));
        assert!(is_inconclusive(
            "{spec: {nodeName: a}, status: {conditions: [{type: DisruptionTarget, status: 'True'}]}}",
            "db"
        ));
    }

    #[test]
    fn the_line_that_is_reported_is_the_complaint_and_not_the_farewell() {
        let log = "starting\nFATAL: cannot open \u{1b}/data: Permission denied\nshut down\n".to_owned();
        let failure = Failure { container: Some("db".to_owned()), reason: "ended with status 1".to_owned(), log };
        assert_eq!(
            failure.line(),
            r#"container db ended with status 1, and logged "FATAL: cannot open \u001b/data: Permission denied""#
        );
    }
}
