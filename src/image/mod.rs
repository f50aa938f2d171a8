//! An image, and what its registry says about it.

pub mod client;
mod entry_point;
pub mod files;
pub mod official;

use std::collections::HashMap;

use serde_json::Value;

pub use entry_point::{Script, Start};
use files::Files;

use crate::pod::{Pod, json};

/// An image, for one platform.
#[derive(Debug, Clone, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub struct Image {
    pub name: String,
    pub os: String,
    pub architecture: String,
}

impl Image {
    /// The image of a container, for the platform that its pod runs on. `nodes` has the architecture of each node.
    pub fn of(pod: &Pod, name: &str, nodes: &HashMap<String, String>) -> Self {
        let architecture = (pod.spec.node_name.as_ref().and_then(|node| nodes.get(node)))
            .or_else(|| pod.spec.node_selector.get("kubernetes.io/arch"))
            .or_else(|| nodes.values().min());
        Self {
            name: name.to_owned(),
            os: if pod.is_windows() { "windows" } else { "linux" }.to_owned(),
            architecture: architecture.map_or("amd64", String::as_str).to_owned(),
        }
    }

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

/// What a registry has for an image.
#[derive(Debug)]
pub struct Contents {
    pub user: User,
    entry_point: Vec<String>,
    default_args: Vec<String>,
    /// Its `ENV`, as `NAME=value`.
    environment: Vec<String>,
    working_dir: String,
    /// The ports of its `EXPOSE`.
    pub ports: Vec<u16>,
    /// The folders of its `VOLUME`.
    pub volumes: Vec<String>,
    pub files: Files,
}

fn strings(list: &Value) -> Vec<String> {
    json::items(list, &[]).iter().filter_map(Value::as_str).map(str::to_owned).collect()
}

impl Contents {
    /// Its `VOLUME` directories, or why it could not be read.
    pub fn known_volumes(&self) -> Result<Vec<String>, String> {
        match &self.user {
            User::Unknown(why) => Err(why.clone()),
            _ => Ok(self.volumes.clone()),
        }
    }

    /// `config` is the member of that name in the image's config.
    pub fn new(config: &Value, files: Files) -> Self {
        let keys = |name| json::members(config, &[name]).map(|(key, _)| key);
        let user = match User::parse(json::string(config, &["User"])) {
            User::Name { name, group, .. } => match files.user(&name) {
                Ok((0, _)) => User::Root,
                ids => User::Name { uid: ids.map(|(uid, _)| uid), name, group },
            },
            other => other,
        };
        Self {
            user,
            entry_point: strings(&config["Entrypoint"]),
            default_args: strings(&config["Cmd"]),
            environment: strings(&config["Env"]),
            working_dir: json::string(config, &["WorkingDir"]).to_owned(),
            ports: keys("ExposedPorts").filter_map(|port| port.split('/').next()?.parse().ok()).collect(),
            volumes: keys("Volumes").cloned().collect(),
            files,
        }
    }

    pub fn variable(&self, name: &str) -> Option<&str> {
        self.environment.iter().find_map(|variable| variable.strip_prefix(name)?.strip_prefix('='))
    }

    /// Why some or all of its layers were not read.
    pub fn unread(&self) -> Option<&str> {
        if let User::Unknown(reason) = &self.user { Some(reason) } else { self.files.unread.as_deref() }
    }

    /// An image that could not be read.
    pub fn unknown(reason: String) -> Self {
        Self { user: User::Unknown(reason), ..Self::new(&Value::Null, Files::default()) }
    }
}

/// Whether a number can be a UID or a GID in a pod.
pub fn is_id(id: &i64) -> bool {
    (0..=i64::from(i32::MAX)).contains(id)
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn only_a_number_above_zero_satisfies_the_kubelet() {
        assert_eq!(["", "0", "0:5", "root"].map(User::parse), [const { User::Root }; 4]);
        assert_eq!(User::parse("1000:app"), User::Number(1000));
        assert!(matches!(User::parse("app:1000"), User::Name { group: Some(1000), .. }));
    }
}
