//! Reads from a pod's status how far a trial's pod has come.

use std::collections::{BTreeMap, BTreeSet};

use k8s_openapi::api::core::v1::ContainerStatus;

use super::probe::GATE;
use super::volumes::{PREPARER, RESTARTER};
use crate::live::LivePod;
use crate::live::status::{Stuck, end, ends, has_succeeded, is_running, stuck};
use crate::needs::log::{KnownErrors, gist, has_any};
use crate::pod::text;
use crate::pod::writable::NAME_PREFIX;

/// Words of a log line that is likely to say why a program stopped, the most telling first.
const COMPLAINTS: [&[&str]; 3] =
    [&["denied", "not permitted", "read-only"], &["fatal", "error", "emerg", "cannot", "failed"], &NO_PEERS];

/// Words of a program that finds no network.
const NO_PEERS: [&str; 12] = [
    "connection refused",
    "could not connect",
    "can't connect",
    "unreachable",
    "no such host",
    "bad address",
    "resolve",
    "name resolution",
    "translate host",
    "getaddrinfo",
    "unknownhost",
    "waiting for",
];

/// Why a pod did not start.
#[derive(Debug, Clone, Default, PartialEq, Eq)]
pub struct Failure {
    /// `None` for the pod as a whole.
    pub container: Option<String>,
    /// What the kubelet says.
    pub reason: String,
    /// The end of the container's log.
    pub log: String,
    /// Whether the kubelet has started the container.
    pub has_run: bool,
    pub has_ended: bool,
    pub is_in_init: bool,
    /// The ports that it listens on, as far as they were seen.
    pub ports: BTreeSet<u16>,
}

impl Failure {
    /// Whether it is the init container that podmend adds for a writable path.
    pub fn is_in_copier(&self) -> bool {
        self.container.as_ref().is_some_and(|name| name.starts_with(NAME_PREFIX))
    }

    /// The line of the log that tells most.
    fn complaint(&self) -> Option<&str> {
        let lines = || self.log.lines().rev().map(str::trim).filter(|line| !line.is_empty());
        COMPLAINTS.into_iter().find_map(|words| lines().find(|line| has_any(line, words))).or(lines().next())
    }

    pub fn lacks_peers(&self) -> bool {
        has_any(&self.log, &NO_PEERS)
    }

    /// Whether a copy has logged a permission error that its control has not.
    pub fn has_error_beyond(&self, control: &Self) -> bool {
        let mut known = KnownErrors::default();
        known.add(&control.log);
        known.other_in(&self.log).is_some()
    }

    /// Whether a copy has stopped where its control has, and for no reason of its own.
    pub fn is_as_far_as(&self, control: &Self) -> bool {
        let has_complaint_of = |one: &Self, other: &Self| {
            other.complaint().map(gist).is_none_or(|wanted| one.log.lines().any(|line| gist(line) == wanted))
        };
        self.has_run
            && self.container == control.container
            && self.reason == control.reason
            && self.ports.is_superset(&control.ports)
            && !self.has_error_beyond(control)
            && has_complaint_of(self, control)
            && has_complaint_of(control, self)
    }

    /// The kubelet's reason, and the line of the log that tells most.
    pub fn line(&self) -> String {
        let logged = self.complaint().map(|line| format!(", and logged {}", text::quoted(&text::clipped(line, 300))));
        let subject = match &self.container {
            Some(name) if self.is_in_copier() => format!("podmend's own init container {}", text::name(name)),
            Some(name) => format!("container {}", text::name(name)),
            None => "the pod".to_owned(),
        };
        format!("{subject} {}{}", text::excerpt(&self.reason, 300), logged.unwrap_or_default())
    }
}

/// The end of each container's log, by its name.
pub type Logs = BTreeMap<String, String>;

/// The failure of a copy that has started, if it has logged a permission error that its control has not.
pub fn denied_in(logs: &Logs, control: &Logs) -> Option<Failure> {
    logs.iter().find_map(|(container, log)| {
        let mut known = KnownErrors::default();
        known.add(control.get(container).map_or("", String::as_str));
        Some(Failure {
            container: Some(container.clone()),
            reason: "started".to_owned(),
            log: known.other_in(log)?.to_owned(),
            has_run: true,
            ..Failure::default()
        })
    })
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
    let has_ended = ends(status).next().is_some();
    let has_run = has_ended || is_running(status);
    Failure { container: Some(status.name.clone()), reason, has_run, has_ended, ..Failure::default() }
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
    } else if matches!(failure.container.as_deref(), Some(PREPARER | RESTARTER)) {
        Some(format!("its volumes could not be prepared with the image of --probe-image: {}", failure.line()))
    } else {
        None
    }
}

/// A pod whose containers have been told to end, as if their first run had never been.
pub fn without_first_run(mut live: LivePod) -> LivePod {
    let sidecars: Vec<&String> =
        live.spec.init_containers.iter().filter(|it| it.is_sidecar()).map(|it| &it.name).collect();
    let init =
        live.status.init_container_statuses.iter_mut().flatten().filter(|status| sidecars.contains(&&status.name));
    let regular = live.status.container_statuses.iter_mut().flatten().filter(|status| status.name != RESTARTER);
    for status in init.chain(regular) {
        if status.restart_count == 0 {
            status.state = None;
            status.ready = false;
        }
        if status.restart_count == 0 || status.restart_count == 1 && is_running(status) {
            status.last_state = None;
        }
    }
    live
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
        let failure = Failure {
            container: Some("db".to_owned()),
            reason: "ended with status 1".to_owned(),
            log,
            ..Failure::default()
        };
        assert_eq!(
            failure.line(),
            r#"container db ended with status 1, and logged "FATAL: cannot open \u001b/data: Permission denied""#
        );
    }

    #[test]
    fn the_line_of_a_program_that_keeps_waiting_does_not_depend_on_when_its_log_is_read() {
        for log in ["nc: timed out\nwaiting for the database", "waiting for the database\nnc: timed out"] {
            assert_eq!(
                Failure { log: log.to_owned(), ..Failure::default() }.complaint(),
                Some("waiting for the database")
            );
        }
    }
}
