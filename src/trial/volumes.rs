//! Makes the emptyDirs of a copy resemble real volumes: one that its user owns, a new one, or one that an fsGroup has changed.

use std::collections::BTreeMap;

use serde_json::{Value, json};

use crate::pod::{List, Mount, Place, Pod, Volume, fields, json as tree};

/// The names of the containers that podmend adds for this.
pub const PREPARER: &str = "prepare-volumes";
pub const RESTARTER: &str = "restart-with-wider-modes";

/// Its arguments are a path, an owner and a mode for each volume.
const PREPARE: &str = r#"while [ $# -gt 0 ]; do chown "$2" "$1" && chmod "$3" "$1" || exit; shift 3; done"#;

/// Does to the volumes what the kubelet does for the `fsGroup` in `$1`, and ends the pod's other containers.
pub const RESTART: &str = r#"chgrp -hR "$1" /volumes/*
find /volumes/* -type d -exec chmod ug+rwx,g+s {} +
find /volumes/* -type f -exec chmod ug+rw {} +
others=
for process in /proc/[0-9]*; do
  if [ "$process" != /proc/1 ] && grep -q '^PPid:.0$' "$process/status" && ! cmp -s "$process/cgroup" /proc/self/cgroup; then
    others="$others ${process#/proc/}"
  fi
done
echo "ending $others"
kill $others
for other in $others; do
  while [ $((waited += 1)) -le 100 ] && kill -0 "$other"; do sleep 0.2; done
  kill -KILL "$other"
done"#;

/// What a copy finds in its volumes.
#[derive(Clone, Copy)]
pub enum Volumes<'a> {
    /// Each belongs to the container that uses it, as one with its data does.
    Owned,
    /// These belong to root, by their names, and anyone may write to those with `true`. The others are owned.
    New(&'a BTreeMap<String, bool>),
    /// They are owned, and the copy can be restarted with [`RESTART`].
    ToBeWidened,
}

pub fn fs_group(pod: &Pod) -> Option<i64> {
    pod.own(Place::Pod, &fields::FS_GROUP)?.as_i64()
}

/// Each mount of a volume that an emptyDir stands in for, once, with the UID of a container that has it.
fn stand_ins(pod: &Pod) -> Vec<(&Mount, Option<i64>)> {
    let mut containers: Vec<_> = pod.containers().collect();
    containers.sort_by_key(|(place, _)| (pod.uid(*place).is_none(), matches!(place, Place::Container(List::Init, _))));
    let mut mounts: Vec<(&Mount, Option<i64>)> = Vec::new();
    for (place, container) in containers {
        for mount in container.volume_mounts.iter().filter(|mount| mount.sub_path_expr.is_none()) {
            let is_known = mounts.iter().any(|(known, _)| known.name == mount.name && known.sub_path == mount.sub_path);
            if !is_known && pod.volume(&mount.name).is_some_and(Volume::is_persistent) {
                mounts.push((mount, pod.uid(place)));
            }
        }
    }
    mounts
}

/// Adds what it takes to an isolated `copy` of `pod`. `image` has BusyBox.
pub fn prepare(copy: &mut Value, pod: &Pod, volumes: Volumes<'_>, image: &str) {
    let mut mounts = Vec::new();
    let mut command = ["sh", "-c", PREPARE, "sh"].map(str::to_owned).to_vec();
    for (index, (mount, uid)) in stand_ins(pod).into_iter().enumerate() {
        let path = format!("/volumes/{index}");
        mounts.push(json!({"name": mount.name, "mountPath": path, "subPath": mount.sub_path()}));
        let is_open = if let Volumes::New(new) = volumes { new.get(&mount.name) } else { None };
        let (owner, mode) = match (is_open, fs_group(pod)) {
            (Some(false), Some(_)) => (0, "2775"),
            (Some(false), None) => (0, "755"),
            (Some(true), _) => (0, "a+rwx"),
            (None, _) => (uid.unwrap_or(0), "a+rwx"),
        };
        command.extend([path, owner.to_string(), mode.to_owned()]);
    }
    if mounts.is_empty() {
        return;
    }
    let as_root = json!({"runAsUser": 0, "runAsNonRoot": false, "allowPrivilegeEscalation": false});
    let helper = |name: &str, command: &[String]| json!({"name": name, "image": image, "command": command, "volumeMounts": mounts, "securityContext": as_root});
    let spec = &mut copy["spec"];
    spec["initContainers"] = [&[helper(PREPARER, &command)], tree::items(spec, &["initContainers"])].concat().into();
    if let Volumes::ToBeWidened = volumes {
        let restarter = helper(RESTARTER, &["sleep".to_owned(), "86400".to_owned()]);
        spec["containers"] = [tree::items(spec, &["containers"]), &[restarter]].concat().into();
        spec["restartPolicy"] = "Always".into();
        spec["shareProcessNamespace"] = true.into();
    }
}
