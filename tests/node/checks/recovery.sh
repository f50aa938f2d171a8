#!/usr/bin/env bash
# A rollout leaves no workload down: after a late crash, after kill -9, or where the old pod was half mended.
# And it leaves a pod whose data is in no claim.
set -euo pipefail
source lib/podmend.sh
source lib/shapes.sh

# deploy NAMESPACE SHAPE DELAY NAME...
deploy() {
  local name
  new_namespace "$1"
  [[ $2 != chown ]] || add_volume "$1" data
  for name in "${@:4}"; do
    sed "s/NAME/$name/; s/DELAY/$3/" manifests/recovery.yaml | kubectl -n "$1" apply -l "shape=$2" -f - >/dev/null
  done
  all_ready "$1"
  opt_in "$1"
}

# rollout NAMESPACE STATUS [FLAG...]: sets $output.
rollout() {
  local status=0
  output=$(podmend rollout -n "$1" --yes "${@:3}" 2>&1) || status=$?
  echo "$output" >>"/var/log/recovery-$1.txt"
  equal "the exit status of: $output" "$2" "$status"
}

runs_as_root() { equal "the user of $2" 0 "$(kubectl -n "$1" exec "$(pod_of "$1" "$2")" -- id -u)"; }

late() {
  deploy late crashes 24 a b c
  rollout late 1 --offline --settle 16s
  contains "the late crash" "crashed after it had settled" "$output"
  all_ready late
  for name in a b c; do runs_as_root late "$name"; done
}

killed() {
  deploy killed crashes 3 only
  podmend rollout -n killed --offline --yes --settle 1m &>"$TMPDIR/killed.txt" &
  eventually "the eviction" grep evicted "$TMPDIR/killed.txt"
  { kill -KILL $! && wait $!; } 2>/dev/null || true
  eventually "the replacement to crash" bash -c "kubectl -n killed get pods | grep CrashLoopBackOff"
  rollout killed 1 --offline --settle 2s
  contains "the next run" "back as it was" "$output"
  runs_as_root killed only
}

no_claim() {
  deploy no-claim no-claim 0 pg
  local pod
  pod=$(pod_of no-claim pg)
  kubectl -n no-claim exec "$pod" -- psql -qU postgres -c "CREATE TABLE orders AS SELECT 'thread' AS item"
  rollout no-claim 1 --allow-at-risk
  contains "the reason" "the data directory /data of main, which no claim covers" "$output"
  equal "the row" thread "$(kubectl -n no-claim exec "$pod" -- psql -tAU postgres -c 'SELECT item FROM orders')"
}

harden() {
  deploy hardened chown 0 broker
  kubectl -n hardened exec broker-0 -c main -- sh -c 'echo retained >/data/message'
  rollout hardened 0 --offline --allow-at-risk --settle 1s
  contains "the record" "(rule sized)" "$(record hardened broker-0)"
}

uninstall_podmend
require_shapes
cat >"$TMPDIR/recovery.yaml" <<'END'
rules:
  - name: sized
    defaults: {container: {resources: {requests: {memory: 16Mi}}}}
  - name: wrong
    match: {namespaces: [late, killed]}
    defaults: {container: {securityContext: {runAsUser: 65532}}}
END
install_podmend --set-file "baseline=$TMPDIR/recovery.yaml"
side_by_side late killed no_claim harden

sed -i 's/namespaces: \[late, killed\]/containers: [chown]/' "$TMPDIR/recovery.yaml"
uninstall_podmend
install_podmend --set-file "baseline=$TMPDIR/recovery.yaml"
rollout hardened 1 --offline --settle 2s --allow-at-risk
contains "the undo of a half-mended pod" "up again, and broker-0 is Ready" "$output"
equal "its data" retained "$(kubectl -n hardened exec broker-0 -c main -- cat /data/message)"

for name in late killed no-claim hardened; do remove_shapes "$name"; done
uninstall_podmend
