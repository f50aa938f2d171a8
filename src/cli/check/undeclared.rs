//! Containers that declare no user, and whether each would start under `runAsNonRoot`.

use std::collections::HashMap;

use crate::pod::Pod;
use crate::registry::{Image, User};
use crate::text;

/// A container that declares no user.
#[derive(Debug, Clone)]
pub struct Undeclared {
    pub field: String,
    /// Whether only the namespace's enforcement would treat it as non-root. Otherwise `assumeNonRoot` does, or nothing.
    pub unvouched: bool,
    pub assumed: bool,
    /// The UID that the runtime reports for it.
    pub reported: Option<i64>,
    pub reported_group: Option<i64>,
    /// Whether it is running under `runAsNonRoot` now.
    pub proven: bool,
}

impl Undeclared {
    /// Why the container may not start under `runAsNonRoot`, and what to do.
    pub fn risk(&self, image: &Image, user: Option<&User>) -> Option<(String, String)> {
        const ROOT: &str = "use an image that runs as another user, or give a `runAsUser` that can use its files";
        let (image, give) =
            (text::name(&image.name), |uid| format!("give it `runAsUser: {uid}` in a rule; `--suggest` writes it"));
        let (what, remedy) = match (self.reported, user) {
            _ if self.proven => return None,
            (Some(0), _) => ("it is running as root".to_owned(), ROOT.to_owned()),
            (Some(uid), _) => (format!("it is running as UID {uid}, which its image may give as a name"), give(uid)),
            (None, Some(User::Number(_))) => return None,
            (None, Some(User::Root)) => (format!("its image {image} runs as root"), ROOT.to_owned()),
            (None, Some(User::Name { name, uid, .. })) => (
                format!(
                    "its image {image} runs as the named user {}, which the kubelet cannot check",
                    text::name(name)
                ),
                uid.as_ref().map_or_else(
                    |why| format!("give it that user's number as `runAsUser`; it was not found, because {why}"),
                    |uid| give(*uid),
                ),
            ),
            (None, unknown) => {
                let why = if let Some(User::Unknown(why)) = unknown { why } else { "--offline was given" };
                let remedy = "find the image's user, then give `runAsUser`, or `assumeNonRoot` if it is a number";
                (format!("the user of its image {image} is unknown: {why}"), remedy.to_owned())
            }
        };
        Some((format!("declares no user, and {what}"), remedy))
    }
}

/// The image of a container, for the platform that its pod runs on.
pub fn image_of(pod: &Pod, name: &str, nodes: &HashMap<String, String>) -> Image {
    let selected = |key| pod.spec.node_selector.get(key);
    let architecture = (pod.spec.node_name.as_ref().and_then(|node| nodes.get(node)))
        .or_else(|| selected("kubernetes.io/arch"))
        .or_else(|| nodes.values().min());
    let os = pod.spec.os.as_ref().map(|os| &os.name).or_else(|| selected("kubernetes.io/os"));
    Image {
        name: name.to_owned(),
        os: os.map_or("linux", String::as_str).to_owned(),
        architecture: architecture.map_or("amd64", String::as_str).to_owned(),
    }
}
