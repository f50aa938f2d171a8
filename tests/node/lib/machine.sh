# shellcheck shell=bash
# Whether this machine can run the node.

cannot_run() {
  echo "the node test cannot run here: $*" >&2
  exit 77
}

# require_machine FOLDER...: the folders must stay visible inside the node.
require_machine() {
  local tool folder error
  [[ $(uname -s) == Linux ]] || cannot_run "it needs Linux"
  ((EUID == 0)) || cannot_run "it needs root"
  for tool in apt-get curl dpkg flock ldd mount openssl tar unshare; do
    command -v "$tool" >/dev/null || cannot_run "it needs $tool"
  done
  [[ -d /sys/fs/cgroup/memory && ! -e /sys/fs/cgroup/cgroup.controllers ]] ||
    cannot_run "it needs cgroup v1, in which it can stay beneath the caller's cgroup without changing it"
  error=$(unshare --fork --pid --mount --net --uts --ipc --cgroup true 2>&1) ||
    cannot_run "it may not create namespaces ($error)"
  for folder; do
    case $(realpath -m "$folder")/ in
      /run/* | /var/lib/* | /var/log/*) cannot_run "the node has its own /run, /var/lib and /var/log, which would hide $folder" ;;
    esac
  done
}

# require_overlay FOLDER: containerd keeps its layers there.
require_overlay() {
  local probe=$1/overlay error
  mkdir -p "$probe"/{lower,upper,work,merged}
  error=$(cd "$probe" && unshare --mount mount -n -t overlay -o lowerdir=lower,upperdir=upper,workdir=work overlay merged 2>&1) ||
    cannot_run "overlayfs does not work in $1; set TMPDIR to a folder on another file system ($error)"
  rm -rf "$probe"
}
