//! Reads a container's status: how it has ended, and whether the kubelet is getting anywhere with it.

use k8s_openapi::api::core::v1::{ContainerStateTerminated, ContainerStatus};

/// What keeps a container from running, whoever is at fault.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum Obstacle {
    /// The kubelet or the runtime will not create it.
    NotCreated,
    CrashLoop,
    NoImage,
}

/// Each of the kubelet's reasons for waiting, and whether waiting longer is of no use.
const REASONS: [(&str, Obstacle, bool); 7] = [
    ("CreateContainerConfigError", Obstacle::NotCreated, true),
    ("CreateContainerError", Obstacle::NotCreated, false),
    ("CrashLoopBackOff", Obstacle::CrashLoop, true),
    ("ErrImagePull", Obstacle::NoImage, false),
    ("ImagePullBackOff", Obstacle::NoImage, false),
    ("InvalidImageName", Obstacle::NoImage, true),
    ("ErrImageNeverPull", Obstacle::NoImage, true),
];

/// A container that will not run without help.
#[derive(Debug, Clone, Copy)]
pub struct Stuck<'a> {
    pub obstacle: Obstacle,
    pub is_hopeless: bool,
    pub reason: &'a str,
    pub message: Option<&'a str>,
}

pub fn stuck(status: &ContainerStatus) -> Option<Stuck<'_>> {
    let waiting = status.state.as_ref()?.waiting.as_ref()?;
    let &(reason, obstacle, is_hopeless) =
        REASONS.iter().find(|(reason, ..)| waiting.reason.as_deref() == Some(reason))?;
    Some(Stuck { obstacle, is_hopeless, reason, message: waiting.message.as_deref() })
}

/// How it has ended, unless it has been restarted since.
pub fn end(status: &ContainerStatus) -> Option<&ContainerStateTerminated> {
    status.state.as_ref()?.terminated.as_ref()
}

/// That, and then how the run before has ended.
pub fn ends(status: &ContainerStatus) -> impl Iterator<Item = &ContainerStateTerminated> {
    end(status).into_iter().chain(status.last_state.iter().filter_map(|state| state.terminated.as_ref()))
}

pub fn has_succeeded(status: &ContainerStatus) -> bool {
    end(status).is_some_and(|end| end.exit_code == 0)
}

pub fn is_running(status: &ContainerStatus) -> bool {
    status.state.as_ref().is_some_and(|state| state.running.is_some())
}
