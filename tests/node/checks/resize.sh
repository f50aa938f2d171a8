#!/usr/bin/env bash
# A pod that was running before its namespace opted in gets its missing request without a restart.
set -euo pipefail
source lib/podmend.sh

install_podmend
new_namespace resize "$restricted"
kubectl -n resize create -f manifests/resize-pod.yaml >/dev/null
becomes_ready resize unsized
container=$(field resize pod/unsized '.status.containerStatuses[0].containerID')

has_cpu_shares() { equal cpu.shares "$1" "$(kubectl -n resize exec unsized -- cat /sys/fs/cgroup/cpu/cpu.shares)"; }
has_cpu_shares 2 # the least that the kernel allows

kubectl label namespace resize "$mend" >/dev/null
eventually "the request" has_field resize pod/unsized '.status.containerStatuses[0].resources.requests.cpu' 10m
eventually "the kernel to apply it" has_cpu_shares 10
eventually "podmend to report it" has_event resize unsized Resized

has_field resize pod/unsized '.spec.containers[0].resources.requests.memory' 16Mi
has_field resize pod/unsized '.status.containerStatuses[0].containerID' "$container"
has_field resize pod/unsized '.status.containerStatuses[0].restartCount' 0
