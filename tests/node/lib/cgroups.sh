# shellcheck shell=bash
# The node's cgroups: one beneath the caller's in each hierarchy, so that the caller's limits hold.

cgroups=()

# create_cgroups NAME
create_cgroups() {
  local controllers path parent setting
  while IFS=: read -r _ controllers path; do
    controllers=${controllers#name=}
    parent=/sys/fs/cgroup/${controllers:-unified}${path%/}
    mkdir "$parent/$1" || cannot_run "it may not create a cgroup in $parent"
    cgroups+=("$parent/$1")
    # A new cpuset is empty and takes no process.
    if [[ $controllers == cpuset ]]; then
      for setting in cpuset.cpus cpuset.mems; do cat "$parent/$setting" >"$parent/$1/$setting"; done
    fi
  done </proc/self/cgroup
}

# Moves the calling shell, which should be a subshell.
join_cgroups() {
  local cgroup
  for cgroup in "${cgroups[@]}"; do echo "$BASHPID" >"$cgroup/cgroup.procs"; done
}

remove_cgroups() {
  local cgroup
  for cgroup in "${cgroups[@]}"; do
    eventually "the processes of $cgroup to end" find "$cgroup" -depth -type d -delete || return 1
  done
}
