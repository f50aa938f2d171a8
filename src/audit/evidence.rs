//! What is known about the user of a container that declares none. Verdicts, remedies and `--suggest` all read this.

use std::collections::HashMap;

use crate::audit::image::{Image, User};
use crate::pod::{Pod, WINDOWS_ROOT, text};

/// Why podmend would treat a container that declares no user as non-root.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum Basis {
    /// The namespace enforces `restricted`, and would refuse the pod otherwise.
    Enforcement,
    /// `assumeNonRoot` holds for it.
    Assumption,
    /// It is not treated so, since its pod is blocked.
    None,
}

/// A container that declares no user, and what its running pods show.
#[derive(Debug, Clone)]
pub struct Undeclared {
    /// The field that would give it a user.
    pub field: String,
    pub basis: Basis,
    /// The UID and the GID that the runtime reports for it.
    pub reported: Option<(i64, i64)>,
    /// Whether it has started under `runAsNonRoot`.
    pub has_started: bool,
}

impl Undeclared {
    /// Whether its image's registry could add to what is known.
    pub fn needs_image(&self) -> bool {
        !self.has_started && (self.reported.is_none() || self.basis == Basis::Assumption)
    }
}

/// Who a container runs as, by the best evidence there is.
#[derive(Debug, Clone, PartialEq, Eq, PartialOrd, Ord)]
pub enum Evidence {
    /// It is running under `runAsNonRoot`.
    Started,
    /// Its image's `USER` is this number, which is above 0.
    ImageUid(i64),
    /// Its Windows image does not name the administrator as its user.
    WindowsImage,
    /// The runtime reports this UID, which is above 0. The kubelet refuses it if the image gives it as a name.
    ReportedUid {
        uid: i64,
        group: i64,
        image_gives_name: bool,
    },
    /// Its image's `USER` is a name, which the kubelet cannot check. The UID is from its /etc/passwd.
    ImageName {
        name: String,
        uid: Result<i64, String>,
        group: Option<i64>,
    },
    ReportedRoot,
    ImageRoot,
    /// Its image could not be read, for this reason.
    Unknown(String),
}

impl Evidence {
    /// Weighs what the running container shows, which comes first, and what the registry gave, if it was asked.
    pub fn new(container: Option<&Undeclared>, image: &Image, user: Option<&User>) -> Self {
        match (container.and_then(|container| container.reported), user) {
            _ if container.is_some_and(|container| container.has_started) => Self::Started,
            (Some((0, _)), _) => Self::ReportedRoot,
            (Some((uid, group)), _) => {
                Self::ReportedUid { uid, group, image_gives_name: matches!(user, Some(User::Root | User::Name { .. })) }
            }
            (None, None) => Self::Unknown("--offline was given".to_owned()),
            (None, Some(User::Unknown(why))) => Self::Unknown(why.clone()),
            (None, Some(User::Name { name, .. })) if name.eq_ignore_ascii_case(WINDOWS_ROOT) => Self::ImageRoot,
            (None, Some(_)) if image.is_windows() => Self::WindowsImage,
            (None, Some(User::Number(uid))) => Self::ImageUid(*uid),
            (None, Some(User::Root)) => Self::ImageRoot,
            (None, Some(User::Name { name, uid, group })) => {
                Self::ImageName { name: name.clone(), uid: uid.clone(), group: *group }
            }
        }
    }

    /// Whether the kubelet starts the container under `runAsNonRoot`, or `None` if that is not known.
    pub fn starts(&self) -> Option<bool> {
        match self {
            Self::Started | Self::ImageUid(_) | Self::WindowsImage => Some(true),
            Self::ReportedUid { image_gives_name: false, .. } | Self::Unknown(_) => None,
            Self::ReportedUid { .. } | Self::ImageName { .. } | Self::ReportedRoot | Self::ImageRoot => Some(false),
        }
    }

    /// The UID and the GID that would let it start as the user that it has now.
    pub fn user(&self) -> Option<(i64, Option<i64>)> {
        match self {
            Self::ReportedUid { uid, group, .. } => Some((*uid, Some(*group))),
            Self::ImageName { uid: Ok(uid), group, .. } => Some((*uid, *group)),
            _ => None,
        }
    }

    /// The evidence as a clause, for a suggested rule's comment.
    pub fn describe(&self) -> String {
        match self {
            Self::Started => "it is running under runAsNonRoot".to_owned(),
            Self::ImageUid(uid) => format!("its config in the registry gives USER {uid}"),
            Self::WindowsImage => format!("its config in the registry does not name {WINDOWS_ROOT}"),
            Self::ReportedUid { uid, .. } => format!("the runtime reports that it is running as UID {uid}"),
            Self::ImageName { name, uid: Ok(uid), .. } => {
                format!("its USER is {}, which its /etc/passwd gives as {uid}", text::name(name))
            }
            Self::ImageName { name, uid: Err(why), .. } => {
                format!("its USER is {}, whose UID is unknown: {why}", text::name(name))
            }
            Self::ReportedRoot => "it is running as root".to_owned(),
            Self::ImageRoot => "its image runs as root".to_owned(),
            Self::Unknown(why) => format!("its image's user is unknown: {why}"),
        }
    }

    /// Why the container may not start under `runAsNonRoot`, as a finding's message.
    pub fn risk(&self, image: &Image) -> String {
        let image = text::name(&image.name);
        let what = match self {
            Self::ReportedUid { uid, .. } => format!("it is running as UID {uid}, which its image may give as a name"),
            Self::ImageName { name, .. } => {
                format!("its image {image} runs as the named user {}, which the kubelet cannot check", text::name(name))
            }
            Self::ImageRoot => format!("its image {image} runs as root"),
            Self::Unknown(why) => format!("the user of its image {image} is unknown: {why}"),
            other => other.describe(),
        };
        format!("declares no user, and {what}")
    }

    /// What to do about that risk.
    pub fn remedy(&self, image: &Image) -> String {
        match (self, self.user()) {
            _ if image.is_windows() => {
                "give it a `windowsOptions.runAsUserName` that can use its files, such as ContainerUser".to_owned()
            }
            (_, Some((uid, _))) => format!("give it `runAsUser: {uid}` in a rule"),
            (Self::ImageName { uid: Err(why), .. }, _) => {
                format!("give it that user's number as `runAsUser`; it was not found, because {why}")
            }
            (Self::Unknown(_), _) => {
                "find the image's user, then give `runAsUser`, or `assumeNonRoot` if it is a number".to_owned()
            }
            _ => "use an image that runs as another user, or give a `runAsUser` that can use its files".to_owned(),
        }
    }
}

/// The image of a container, for the platform that its pod runs on. `nodes` has the architecture of each node.
pub fn image_of(pod: &Pod, name: &str, nodes: &HashMap<String, String>) -> Image {
    let architecture = (pod.spec.node_name.as_ref().and_then(|node| nodes.get(node)))
        .or_else(|| pod.spec.node_selector.get("kubernetes.io/arch"))
        .or_else(|| nodes.values().min());
    Image {
        name: name.to_owned(),
        os: if pod.is_windows() { "windows" } else { "linux" }.to_owned(),
        architecture: architecture.map_or("amd64", String::as_str).to_owned(),
    }
}
