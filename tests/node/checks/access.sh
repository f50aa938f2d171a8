#!/usr/bin/env bash
# A pod that would be Ready and lose access to its files is left alone. After podmend's remedies it does its work.
set -euo pipefail
source lib/podmend.sh
source lib/shapes.sh

inside() { kubectl -n access exec "$(pod_of access "$1")" -c main -- sh -c "$2"; }
uids() { kubectl -n access get pods -o 'jsonpath={.items[*].metadata.uid}'; }

does_its_work() {
  equal "the key" secret "$(curl -sf "http://$(field access "pod/$(pod_of access login)" .status.podIP):8080/key/token")"
  inside uploads "echo $1 >>/uploads/all && echo new >/uploads/$1"
  equal "the cookie" "400 crumb" "$(inside queue 'stat -c %a /data/cookie && cat /data/cookie' | xargs)"
}

require_shapes
new_namespace access
add_volume access queue
add_host_path_volume access uploads
install -m 400 <(echo crumb) /var/lib/volumes/access-queue/cookie
chown -R 999:999 /var/lib/volumes/access-queue
kubectl -n access create secret generic key --from-literal token=secret >/dev/null
kubectl -n access apply -f manifests/access.yaml >/dev/null
all_ready access
does_its_work before

baseline=$TMPDIR/access.yaml
cat >"$baseline" <<'YAML'
rules:
  - name: user
    defaults: {container: {securityContext: {runAsUser: 999, runAsGroup: 999}}}
  - name: group
    match: {labels: {app: [uploads, queue]}}
    defaults: {pod: {securityContext: {fsGroup: 999, fsGroupChangePolicy: OnRootMismatch}}}
YAML
uninstall_podmend
install_podmend --set-file "baseline=$baseline"
opt_in access

before=$(uids)
output=$(podmend rollout -n access --yes --settle 1s 2>&1) || true
echo "$output" >/var/log/access-rollout.txt
contains "why login is left" "has the mode 0440" "$(grep '^leave login' <<<"$output")"
contains "why uploads is left" "it is a hostPath volume" "$(grep '^leave uploads' <<<"$output")"
contains "why queue is left" "only their owner may read" "$(grep '^leave queue' <<<"$output")"
equal "the pods" "$before" "$(uids)"

for workload in uploads queue; do
  # shellcheck disable=SC2016 # the backticks are podmend's
  inside "$workload" "$(sed -n "s/^leave $workload"'.*Remedy: run `\([^`]*\)`.*/\1/p' <<<"$output")"
done
quietly podmend check -n access --config "$baseline" --suggest --inspect --write "$baseline"
uninstall_podmend
install_podmend --set-file "baseline=$baseline"
contains "the rollout" "Replaced 3 pods" "$(podmend rollout -n access --yes --settle 1s 2>&1)"
does_its_work mended

before=$(uids)
kubectl -n access delete pods --all --wait=false >/dev/null
eventually "the old pods to go" has_none_of access "$before"
all_ready access
for workload in login uploads queue; do
  becomes_ready access "$(pod_of access $workload)"
  is_confined access "$(pod_of access $workload)" main 999
done
does_its_work restarted
equal "the uploads" "before mended restarted" "$(inside uploads 'cat /uploads/all' | xargs)"

remove_shapes access
uninstall_podmend
