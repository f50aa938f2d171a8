//! What podmend adds to a pod for a writable path: an emptyDir, its mount, and an init container that fills it.
//!
//! The volume and the init container have the same name, which is how each is found from the other.

use std::path::Path;

use serde_json::{Value, json};

use super::{Container, List, Mount, Place, Pod, Volume, json as tree};

/// The start of the name of each volume and init container that podmend adds.
pub const NAME_PREFIX: &str = "podmend-";
/// Where the init container mounts the emptyDir, so that the image's own files are still in sight.
pub const COPY_TARGET: &str = "/podmend-copy";

/// Whether a path is a folder, or is somewhere below it.
pub fn is_within(path: &str, folder: &str) -> bool {
    path.strip_prefix(folder.trim_end_matches('/')).is_some_and(|rest| rest.is_empty() || rest.starts_with('/'))
}

fn mount(volume: &str, path: &str) -> Mount {
    Mount { name: volume.to_owned(), mount_path: path.to_owned(), ..Mount::default() }
}

/// Copies the directory `$1` to `$2`. A directory that the user may not read stays empty. Such a file becomes one with
/// the mode 0, so that a program which needs it is still denied, and does not go on without it.
///
/// The tokens that Kubernetes and other webhooks mount in /var/run/secrets are left out, since an emptyDir is on disk.
///
/// `-f`, because an init container runs again when its node restarts, and then finds the files there.
const COPY_SCRIPT: &str = r#"[ -e "$1" ] || exit 0
copy() {
  if [ "$1" -ef /var/run/secrets ]; then :
  elif [ "$1" -ef /var ] || [ "$1" -ef /var/run ]; then
    for file in "$1"/* "$1"/.[!.]*; do
      if [ -L "$file" ] || [ -f "$file" ]; then cp -R -f "$file" "$2" || status=$?
      elif [ -d "$file" ]; then mkdir -p "$2/${file##*/}"; copy "$file" "$2/${file##*/}"
      fi
    done
  else cp -R -f "$1/." "$2" || status=$?
  fi
}
errors=`export LC_ALL=C; status=0; copy "$1" "$2" 2>&1; exit $status` && exit
[ $? = 1 ] && ! echo "$errors" | grep -v -e 'Permission denied$' -e '^$' || exit 1
deny() {
  for file in "$1"/* "$1"/.[!.]*; do
    copy=$2/${file##*/}
    if [ -L "$file" ]; then :
    elif [ -d "$file" ]; then deny "$file" "$copy"
    elif [ -f "$file" ] && [ ! -e "$copy" ]; then true >"$copy"
    fi
  done
}
umask 777
deny "$1" "$2"
exit 0"#;

pub fn copy_command(path: &str) -> Value {
    json!(["sh", "-c", COPY_SCRIPT, "sh", path, COPY_TARGET])
}

impl Mount {
    fn is_podmends_at(&self, path: &str) -> bool {
        self.mount_path == path && self.name.starts_with(NAME_PREFIX)
    }
}

impl Container {
    /// The innermost mount that holds a path.
    pub fn mount_over(&self, path: &str) -> Option<&Mount> {
        // The kubelet takes a relative mountPath from the root.
        let holds_it = |mount: &&Mount| {
            !mount.mount_path.is_empty() && Path::new(path).starts_with(Path::new("/").join(&mount.mount_path))
        };
        self.volume_mounts.iter().filter(holds_it).max_by_key(|mount| mount.mount_path.len())
    }

    /// The path that this container copies, if it is an init container such as podmend adds.
    pub fn copied_path(&self) -> Option<&str> {
        if !self.name.starts_with(NAME_PREFIX) {
            return None;
        }
        let words: Vec<&str> = self.command.as_array()?.iter().map(Value::as_str).collect::<Option<_>>()?;
        let path = match words[..] {
            // Any script will do, since a pod or a manifest can outlive the release that wrote it.
            ["sh", "-c", _, "sh", path, COPY_TARGET] => path,
            // The pods and the templates of format 1 have this command.
            ["cp", "-R", "-f", path, COPY_TARGET] => path.strip_suffix("/.")?,
            _ => return None,
        };
        (self.ports.is_empty() && !self.is_sidecar()).then_some(path)
    }

    /// The init container that fills a volume with this container's files at a path.
    ///
    /// With this container's securityContext it meets the same level. With its requests and limits, the pod keeps its
    /// quality of service and needs no more room.
    pub fn copier(&self, volume: &str, path: &str) -> Self {
        let mut resources = Value::Null;
        for side in ["requests", "limits"] {
            for name in ["cpu", "memory", "ephemeral-storage"] {
                if let Some(amount) = tree::get(&self.resources, &[side, name]) {
                    tree::set(&mut resources, &[side, name], amount.clone());
                }
            }
        }
        Self {
            name: volume.to_owned(),
            image: self.image.clone(),
            image_pull_policy: self.image_pull_policy.clone(),
            command: copy_command(path),
            security_context: self.security_context.clone(),
            resources,
            volume_mounts: vec![mount(volume, COPY_TARGET)],
            ..Self::default()
        }
    }

    /// The name of the volume that podmend mounts at a path.
    pub(super) fn added_mount(&self, path: &str) -> Option<Value> {
        self.volume_mounts.iter().find(|mount| mount.is_podmends_at(path)).map(|mount| mount.name.as_str().into())
    }

    pub(super) fn set_added_mount(&mut self, path: &str, volume: Option<Value>) {
        self.volume_mounts.retain(|mount| !mount.is_podmends_at(path));
        self.volume_mounts.extend(volume.as_ref().and_then(Value::as_str).map(|volume| mount(volume, path)));
    }
}

impl Pod {
    pub fn volume(&self, name: &str) -> Option<&Volume> {
        self.spec.volumes.iter().find(|volume| volume.name == name)
    }

    /// Whether a container can write to one of its mounts, given the rights.
    pub fn is_writable(&self, mount: &Mount) -> bool {
        !mount.read_only && !self.volume(&mount.name).is_some_and(Volume::is_read_only)
    }

    /// The container for which the init container of that name copies files.
    pub fn copied_for(&self, name: &str) -> Option<&Container> {
        let uses_volume = |container: &Container| container.volume_mounts.iter().any(|mount| mount.name == name);
        let containers = self.containers().filter(|(place, _)| !matches!(place, Place::Container(List::Ephemeral, _)));
        containers.map(|(_, container)| container).find(|container| container.name != name && uses_volume(container))
    }

    pub(super) fn added_volume(&self, name: &str) -> Option<Value> {
        let volume = self.volume(name).filter(|volume| volume.source == "emptyDir" && name.starts_with(NAME_PREFIX))?;
        Some(json!({"emptyDir": volume.empty_dir.as_object().cloned().unwrap_or_default()}))
    }

    pub(super) fn set_added_volume(&mut self, name: &str, value: Option<Value>) {
        self.spec.volumes.retain(|volume| volume.name != name);
        let volume = |value: Value| Volume { empty_dir: value["emptyDir"].clone(), ..Volume::new(name, "emptyDir") };
        self.spec.volumes.extend(value.map(volume));
    }

    pub(super) fn added_init_container(&self, name: &str) -> Option<Value> {
        let container = self.spec.init_containers.iter().find(|container| container.name == name)?;
        Some(json!({"copies": container.copied_path()?}))
    }

    /// It goes first, since the container that needs the files may be an init container itself.
    pub(super) fn set_added_init_container(&mut self, name: &str, value: Option<Value>) {
        self.spec.init_containers.retain(|container| container.name != name);
        let path = value.as_ref().and_then(|value| value["copies"].as_str());
        if let Some((container, path)) = self.copied_for(name).zip(path) {
            self.spec.init_containers.insert(0, container.copier(name, path));
        }
    }
}
