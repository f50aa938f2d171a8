//! An image, and what its registry says about it.

/// An image, for one platform.
#[derive(Debug, Clone, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub struct Image {
    pub name: String,
    pub os: String,
    pub architecture: String,
}

impl Image {
    pub fn is_windows(&self) -> bool {
        self.os == "windows"
    }
}

/// An image's `USER`.
#[derive(Debug, Clone, PartialEq, Eq)]
pub enum User {
    Root,
    /// A number above zero, which is all that `runAsNonRoot` accepts.
    Number(i64),
    Name {
        name: String,
        /// From the image's /etc/passwd, or why not.
        uid: Result<i64, String>,
        /// The group, if `USER` gives one as a number.
        group: Option<i64>,
    },
    /// The image could not be read, for this reason.
    Unknown(String),
}

impl User {
    /// Reads `user[:group]` as the kubelet does. A name's UID is yet to be found.
    pub fn parse(text: &str) -> Self {
        let (user, group) = text.split_once(':').unwrap_or((text, ""));
        match user.parse() {
            _ if matches!(user, "" | "root") => Self::Root,
            Ok(0) => Self::Root,
            Ok(uid @ 1..=0x7fff_ffff) => Self::Number(uid),
            _ => Self::Name { name: user.to_owned(), uid: Err(String::new()), group: group.parse().ok().filter(is_id) },
        }
    }
}

/// Whether a number can be a UID or a GID in a pod.
pub fn is_id(id: &i64) -> bool {
    (0..=i64::from(i32::MAX)).contains(id)
}
