//! What a container may need in order to run under `restricted`.

use std::fmt;

use serde_json::{Value, json};

use super::Confinement;
use crate::baseline::literal;
use crate::pod::writable::is_within;
use crate::pod::{Key, WRITABLE_PATHS, fields, text};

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
    /// The init container cannot do its work without root, and the pod can do without it.
    Removal,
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
            Self::Removal => Key::of(&fields::CONTAINER),
        }
    }

    pub fn is_met_by(&self, container: &Confinement) -> bool {
        match self {
            Self::User { uid, .. } => container.uid == Some(*uid),
            Self::FsGroup(_) => container.fs_group.is_some(),
            Self::WritablePath { path, .. } => container.writable_paths.iter().any(|folder| is_within(path, folder)),
            Self::LowPort(port) => container.first_open_port.is_some_and(|first| first <= *port),
            Self::BindCapability => container.has_bind_capability || !container.drops_all,
            Self::Removal => false,
        }
    }

    /// The keys of a rule that gives a container these needs.
    pub fn rule<'a>(container: &str, needs: impl IntoIterator<Item = &'a Self>) -> Value {
        let context = |holder: &str, fields: Value| json!({"defaults": {holder: {"securityContext": fields}}});
        let mut rule = json!({});
        let mut paths = Vec::new();
        for need in needs {
            let keys = match need {
                Self::User { uid, gid } => context("container", json!({"runAsUser": uid, "runAsGroup": gid})),
                Self::FsGroup(gid) => context("pod", json!({"fsGroup": gid, "fsGroupChangePolicy": "OnRootMismatch"})),
                Self::LowPort(_) => context("pod", json!({"sysctls": [{"name": LOW_PORTS, "value": "0"}]})),
                Self::BindCapability => context("container", json!({"capabilities": {"add": [BIND_CAPABILITY]}})),
                Self::Removal => json!({"removeInitContainers": [literal(container)]}),
                Self::WritablePath { path, copy } => {
                    paths.push(if *copy { json!({"path": path, "copy": true}) } else { json!(path) });
                    json!({"defaults": {"container": {WRITABLE_PATHS: paths}}})
                }
            };
            json_patch::merge(&mut rule, &keys);
        }
        rule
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
            Self::Removal => f.write_str("`removeInitContainers`"),
        }
    }
}
