//! What a container may need in order to run under `restricted`.

use std::fmt;

use serde_json::{Value, json};

use super::Confinement;
use crate::pod::writable::is_within;
use crate::pod::{Key, WRITABLE_PATHS, fields, json as tree, text};

/// The sysctl that lets any user listen on a port below 1024.
pub const LOW_PORTS: &str = "net.ipv4.ip_unprivileged_port_start";
/// The only capability that `restricted` lets a container add, and its bit in a mask.
pub const BIND_CAPABILITY: &str = "NET_BIND_SERVICE";
pub const BIND_MASK: u64 = 1 << 10;

/// One thing that a rule can give.
#[derive(Debug, Clone, PartialEq, Eq, PartialOrd, Ord)]
pub enum Need {
    User {
        uid: i64,
        gid: Option<i64>,
    },
    FsGroup(i64),
    WritablePath {
        path: String,
        copy: bool,
    },
    /// To listen on this port, which is below 1024.
    LowPort(u16),
    BindCapability,
}

/// Whether a folder is for files that do not outlast a run, so that the image has nothing there to keep.
pub fn is_scratch(path: &str) -> bool {
    ["/run", "/var/run", "/tmp", "/var/tmp", "/var/cache"].iter().any(|folder| is_within(path, folder))
}

impl Need {
    /// A writable path, if a baseline can give that path.
    pub fn writable_path(path: &str, copy: bool) -> Option<Self> {
        let need = Self::WritablePath { path: path.to_owned(), copy };
        need.key().validate(&Value::Null).is_ok().then_some(need)
    }

    /// The field of a pod that meets it.
    pub fn key(&self) -> Key {
        match self {
            Self::User { .. } => Key::of(&fields::RUN_AS_USER),
            Self::FsGroup(_) => Key::of(&fields::FS_GROUP),
            Self::WritablePath { path, .. } => Key::named(&fields::VOLUME_MOUNTS, path),
            Self::LowPort(_) => Key::of(&fields::SYSCTLS),
            Self::BindCapability => Key::of(&fields::CAPABILITIES_ADD),
        }
    }

    pub fn is_met_by(&self, container: &Confinement) -> bool {
        match self {
            Self::User { uid, .. } => container.uid == Some(*uid),
            Self::FsGroup(_) => container.fs_group.is_some(),
            Self::WritablePath { path, .. } => container.writable_paths.iter().any(|folder| is_within(path, folder)),
            Self::LowPort(port) => container.first_open_port.is_some_and(|first| first <= *port),
            Self::BindCapability => container.has_bind_capability || !container.drops_all,
        }
    }

    /// The `defaults` of a rule that gives these needs.
    pub fn defaults<'a>(needs: impl IntoIterator<Item = &'a Self>) -> Value {
        let mut pod = Value::Null;
        let mut container = Value::Null;
        let mut paths = Vec::new();
        for need in needs {
            match need {
                Self::User { uid, gid } => {
                    json_patch::merge(&mut container, &json!({"runAsUser": uid, "runAsGroup": gid}))
                }
                Self::FsGroup(gid) => {
                    json_patch::merge(&mut pod, &json!({"fsGroup": gid, "fsGroupChangePolicy": "OnRootMismatch"}));
                }
                Self::WritablePath { path, copy: false } => paths.push(json!(path)),
                Self::WritablePath { path, copy: true } => paths.push(json!({"path": path, "copy": true})),
                Self::LowPort(_) => {
                    tree::set(&mut pod, fields::SYSCTLS.path, json!([{"name": LOW_PORTS, "value": "0"}]))
                }
                Self::BindCapability => {
                    tree::set(&mut container, fields::CAPABILITIES_ADD.path, json!([BIND_CAPABILITY]))
                }
            }
        }
        let values = [
            (["pod", "securityContext"], pod),
            (["container", "securityContext"], container),
            (["container", WRITABLE_PATHS], if paths.is_empty() { Value::Null } else { paths.into() }),
        ];
        let mut defaults = Value::Null;
        values
            .into_iter()
            .filter(|(_, value)| !value.is_null())
            .for_each(|(path, value)| tree::set(&mut defaults, &path, value));
        defaults
    }
}

impl fmt::Display for Need {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Self::User { uid, .. } => write!(f, "`runAsUser: {uid}`"),
            Self::FsGroup(gid) => write!(f, "`fsGroup: {gid}`"),
            Self::WritablePath { path, copy: false } => write!(f, "the writable path {}", text::name(path)),
            Self::WritablePath { path, copy: true } => write!(f, "the writable path {} with `copy`", text::name(path)),
            Self::LowPort(_) => write!(f, "the sysctl {LOW_PORTS}=0"),
            Self::BindCapability => write!(f, "the capability {BIND_CAPABILITY}"),
        }
    }
}
