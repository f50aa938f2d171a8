# shellcheck shell=bash
# Keeps the kubelet and containerd from the machine. It all happens in the node's own namespaces.

# isolate_folders STATE: which appears as /run/node.
isolate_folders() {
  mount -n -t tmpfs run /run
  mount -t proc proc /proc
  mkdir /run/node
  mount --bind "$1" /run/node
  mount --bind "$1/lib" /var/lib
  mount --bind "$1/log" /var/log
}

# Mounted anew inside the cgroup namespace, each hierarchy has the node's cgroup as its root.
isolate_cgroups() {
  local controllers folder
  umount --recursive /sys/fs/cgroup
  mount -t sysfs -o ro sysfs /sys
  mount -t tmpfs cgroups /sys/fs/cgroup
  while IFS=: read -r _ controllers _; do
    folder=${controllers#name=}
    folder=/sys/fs/cgroup/${folder:-unified}
    mkdir "$folder"
    case $controllers in
      "") mount -t cgroup2 cgroup2 "$folder" ;;
      name=*) mount -t cgroup -o "none,$controllers" cgroup "$folder" ;;
      *) mount -t cgroup -o "$controllers" cgroup "$folder" ;;
    esac
  done </proc/self/cgroup
}

# Machine-wide sysctls become read-only. Those that the kubelet insists on are covered by plain files
# that hold the values it wants.
isolate_sysctls() {
  local group name value
  for group in fs kernel vm; do mount --bind -o ro "/proc/sys/$group" "/proc/sys/$group"; done
  while read -r name value; do
    install -D -m 644 /dev/stdin "/run/sysctls/$name" <<<"$value"
    mount --bind "/run/sysctls/$name" "/proc/sys/$name"
  done <<'END'
kernel/keys/root_maxbytes 25000000
kernel/keys/root_maxkeys 1000000
kernel/panic 10
kernel/panic_on_oops 1
vm/overcommit_memory 1
vm/panic_on_oom 0
END
}
