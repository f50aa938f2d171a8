//! Who a container that declares no user starts as, and whether the kubelet lets it start under `runAsNonRoot`.

use super::Observations;
use crate::image::{Image, User};
use crate::pod::{WINDOWS_ROOT, text};

const OFFLINE: &str = "--offline was given";

/// Who a container runs as, by the best evidence there is.
#[derive(Debug, Clone, PartialEq, Eq, PartialOrd, Ord)]
pub enum Identity {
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
    /// Its image was not read, and by its name it is this official image, whose user is root or a name.
    Official(&'static str),
    /// Its image could not be read, for this reason.
    Unknown(String),
}

impl Identity {
    /// Weighs what the running container shows, which comes first, and what the registry gave, if it was asked.
    pub fn new(seen: &Observations, image: &Image, user: Option<&User>) -> Self {
        match (seen.reported, user) {
            _ if seen.has_started => Self::Started,
            (Some((0, _)), _) => Self::ReportedRoot,
            (Some((uid, group)), _) => {
                Self::ReportedUid { uid, group, image_gives_name: matches!(user, Some(User::Root | User::Name { .. })) }
            }
            (None, None) => Self::Unknown(OFFLINE.to_owned()),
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
            Self::ReportedUid { .. }
            | Self::ImageName { .. }
            | Self::ReportedRoot
            | Self::ImageRoot
            | Self::Official(_) => Some(false),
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

    /// The UID that it has without podmend, if that is known and is not root.
    pub fn uid(&self) -> Option<i64> {
        if let Self::ImageUid(uid) = self { Some(*uid) } else { self.user().map(|(uid, _)| uid) }
    }

    /// The evidence as a clause, for a suggested rule's comment.
    pub fn describe(&self) -> String {
        match self {
            Self::Started => "it is running under runAsNonRoot".to_owned(),
            Self::ImageUid(uid) => format!("its image config in the registry has USER {uid}"),
            Self::WindowsImage => format!("its image config in the registry does not name {WINDOWS_ROOT} as the user"),
            Self::ReportedUid { uid, .. } => format!("the runtime reports that it is running as UID {uid}"),
            Self::ImageName { name, uid: Ok(uid), .. } => {
                format!("its image's USER is {}, which is UID {uid} in the image's /etc/passwd", text::name(name))
            }
            Self::ImageName { name, uid: Err(why), .. } => {
                format!("its image's USER is {}, whose UID is unknown: {why}", text::name(name))
            }
            Self::ReportedRoot => "it is running as root".to_owned(),
            Self::ImageRoot => "its image runs as root".to_owned(),
            Self::Official(name) => format!("the official {name} image starts as root or as a named user"),
            Self::Unknown(why) => format!("its image's user is unknown: {why}"),
        }
    }

    /// Why the container may not start under `runAsNonRoot`, as a finding's message.
    pub fn risk(&self, image: &Image) -> String {
        let image = text::name(&image.name);
        let what = match self {
            Self::ReportedUid { uid, .. } => format!(
                "it is running as UID {uid}, but its image may give that user by name, which the kubelet refuses \
                 under runAsNonRoot"
            ),
            Self::ImageName { name, .. } => {
                format!(
                    "its image {image} runs as the named user {}, which the kubelet cannot verify as non-root",
                    text::name(name)
                )
            }
            Self::ImageRoot => format!("its image {image} runs as root"),
            Self::Unknown(why) => format!("the user of its image {image} is unknown: {why}"),
            Self::Official(_) => format!("{} (its image is {image})", self.describe()),
            other => other.describe(),
        };
        format!("declares no user, and {what}")
    }

    /// What to do about that risk, where no UID is known.
    pub fn remedy(&self, image: &Image) -> String {
        match self {
            _ if image.is_windows() => {
                "give it a `windowsOptions.runAsUserName` that can use its files, such as ContainerUser".to_owned()
            }
            Self::ImageName { uid: Err(why), .. } => {
                format!(
                    "set `runAsUser` to that user's numeric UID in a rule; podmend could not find the UID, \
                     because {why}"
                )
            }
            Self::Unknown(why) if why == OFFLINE => {
                "run without --offline, so that podmend reads the image's USER; or add a rule with `runAsUser`, or \
                 with `assumeNonRoot: true` if USER is a number above 0"
                    .to_owned()
            }
            Self::Unknown(_) => {
                "find out the image's USER, then add a rule with `runAsUser`, or with `assumeNonRoot: true` if \
                 USER is a number above 0"
                    .to_owned()
            }
            _ => "add a rule with a `runAsUser` that can access the container's files; in a cluster, `podmend \
                check --suggest --inspect --trial` looks for one"
                .to_owned(),
        }
    }
}
