#!/usr/bin/env bash
# A write that nothing could foresee shows in the log. A rollout undoes it, and `check --inspect` finds the path.
# shellcheck disable=SC2016 # the containers expand these
set -euo pipefail
source lib/podmend.sh
source lib/work.sh

baseline=$TMPDIR/denied.yaml
cat >"$baseline" <<'YAML'
defaults: {container: {securityContext: {runAsUser: 7}}}
rules:
  - name: copied
    match: {labels: {app: copied}}
    defaults: {container: {writablePaths: [{path: /var, copy: true}]}}
YAML
uninstall_podmend
require_shapes
publish_work_images
new_namespace denied
{
  workload Deployment at-once "$(serving app:1 true 'date >/srv/cache/index || true')"
  workload Deployment killed "$(serving app:1 true 'date >/srv/cache/index || true')"
  workload Deployment noisy "$(serving app:1 true 'echo open /proc/sys/vm: Permission denied')"
  workload Deployment on-request "$(serving app:1 'echo works >/srv/reports/today && cat /srv/reports/today')"
} | kubectl -n denied apply -f - >/dev/null
all_ready denied
install_podmend --set-file "baseline=$baseline"
opt_in denied
roll_out() { podmend rollout -n denied --yes --settle 1s -l "$@" 2>&1 || true; }

workload Deployment copied "$(serving app:1 'cat /var/log/shipped/file')" | kubectl -n denied apply -f - >/dev/null
all_ready denied
copied=$(pod_of denied copied)
equal "a copied file" shipped "$(work_of denied "$copied")"
contains "the mounts of the init container" /var/run/secrets "$(field denied "pod/$copied" .spec.initContainers[0].volumeMounts)"
empty_dirs="/var/lib/kubelet/pods/$(field denied "pod/$copied" .metadata.uid)/volumes/kubernetes.io~empty-dir"
equal "the tokens on the node's disk" "" "$(find "$empty_dirs" -name token 2>&1)"

output=$(roll_out app=at-once)
contains "the rollout" "has logged a new permission error" "$output"
equal "the user after the undo" 0 "$(kubectl -n denied exec "$(pod_of denied at-once)" -- id -u)"

podmend rollout -n denied --yes --settle 1m -l app=killed &>"$TMPDIR/killed.txt" &
eventually "the restart" grep restarted "$TMPDIR/killed.txt"
{ kill -KILL $! && wait $!; } 2>/dev/null || true
contains "the run after one that was killed" "has logged a new permission error" "$(roll_out app=killed)"
equal "the user after that undo" 0 "$(kubectl -n denied exec "$(pod_of denied killed)" -- id -u)"

contains "an error that the old pod had too" "Replaced 1 pod" "$(roll_out app=noisy)"

verify='curl -sf "http://$(kubectl -n "$PODMEND_NAMESPACE" get pod "$PODMEND_POD" -o "jsonpath={.status.podIP}"):8080/cgi-bin/work" | grep works'
contains "the user's own test" "fails the test of --verify" "$(roll_out app=on-request --verify "$verify")"
equal "the work after the undo" works "$(work_of denied "$(pod_of denied on-request)")"

kubectl annotate namespace denied podmend.io/hold- >/dev/null
contains "the rollout without that test" "Replaced 1 pod" "$(roll_out app=on-request)"
equal "the work as mended" "" "$(work_of denied "$(pod_of denied on-request)")"
report=$(podmend check -n denied --config "$baseline" --inspect --suggest --write "$baseline" 2>&1)
contains "the report" "a permission error for /srv/reports/today" "$report"
uninstall_podmend
install_podmend --set-file "baseline=$baseline"
contains "the rollout with the suggestion" "Replaced 1 pod" "$(roll_out app=on-request --no-undo)"
equal "the work with the suggestion" works "$(work_of denied "$(pod_of denied on-request)")"

remove_shapes denied
uninstall_podmend
