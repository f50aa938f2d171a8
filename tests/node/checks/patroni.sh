#!/usr/bin/env bash
# Three members under Patroni go to restricted while a client commits, with one switchover and no lost row.
set -euo pipefail
source lib/podmend.sh
source lib/shapes.sh
source lib/python.sh
source lib/network-policy.sh

packages=$(realpath /run/node/packages)

import_image() (
  local root=/var/lib/image-root
  umask 022
  new_root
  echo postgres:x:101:103::/home/postgres:/bin/sh >>"$root/etc/passwd"
  echo postgres:x:103: >>"$root/etc/group"
  install -d -o 101 -g 103 "$root"/{home,run}/postgres{,ql}
  add_postgresql initdb postgres psql pg_{basebackup,controldata,ctl,isready,rewind,waldump}
  add_python "$root"
  add_entry_point patroni
  import localhost/zalando/spilo-17:4.0-p2 "$root" "{\"Entrypoint\":[\"entry-point.sh\"],\"Env\":[$(python_path),
    \"PGDATA=/home/postgres/pgdata/pgroot/data\",\"PATRONICTL_CONFIG_FILE=/home/postgres/patroni.yaml\"]}"
)

primary() { kubectl -n patroni get pods -l spilo-role=master -o 'jsonpath={.items[0].metadata.name}'; }
inside() { kubectl -n patroni exec "$1" -- "${@:2}"; }
sql() { inside "$1" psql -qtAU postgres -c "$2"; }
is_streaming_to_both() { equal "the standbys" 2 "$(sql "$(primary)" "SELECT count(*) FROM pg_stat_replication WHERE state = 'streaming'")"; }
has_more_rows() { (($(wc -l <"$TMPDIR/acknowledged") > $1)); }

commit_rows() {
  local id=0
  while [[ ! -e $TMPDIR/stop ]]; do
    id=$((id + 1))
    if sql "$(primary)" "INSERT INTO orders VALUES ($id)"; then echo "$id $EPOCHREALTIME" >>"$TMPDIR/acknowledged"; fi
  done &>/dev/null
}

has_every_row() { equal "acknowledged rows that $1 lacks" "" "$(cut -d' ' -f1 "$TMPDIR/acknowledged" | sort | comm -23 - <(sql "$1" "SELECT id FROM orders" | sort) | xargs)"; }

uninstall_podmend
require_shapes
import_image
new_namespace patroni
for ordinal in 0 1 2 3; do add_volume patroni "pgdata-orders-$ordinal"; done
kubectl -n patroni apply -f manifests/patroni.yaml >/dev/null
eventually "the first member to lead" primary
kubectl -n patroni scale statefulset orders --replicas=3 >/dev/null
for ordinal in 0 1 2; do becomes_ready patroni "orders-$ordinal"; done
eventually "both standbys to stream" is_streaming_to_both
sql orders-0 "CREATE TABLE orders (id int)"
: >"$TMPDIR/acknowledged"
commit_rows &
client=$!
trap 'touch "$TMPDIR/stop"' EXIT
eventually "the first rows" has_more_rows 3

baseline=$TMPDIR/patroni.yaml
start_network_plugin
podmend check -n patroni --offline --suggest --inspect --trial --write "$baseline" "$probe_image" --trial-timeout 40s --yes --verbose 2>/var/log/patroni-report.txt
stop_network_plugin
cp "$baseline" /var/log/patroni-baseline.yaml

echo '{presets: [zalando-postgres], rules: [{name: wrong, override: {container: {securityContext: {runAsUser: 7}}}}]}' >"$TMPDIR/wrong.yaml"
install_podmend --set-file "baseline=$TMPDIR/wrong.yaml"
opt_in patroni
output=$(podmend rollout -n patroni --offline --yes --settle 1s --timeout 20s --allow-at-risk 2>&1) || true
contains "a standby that is Ready and does not run" "the replacement orders-2 is Ready, but" "$output"
equal "the evictions" "evicted orders-2" "$(grep ^evicted <<<"$output")"
eventually "both standbys to stream after the undo" is_streaming_to_both
uninstall_podmend
install_podmend --set-file "baseline=$baseline"

inside orders-0 patronictl pause --wait >/dev/null
output=$(podmend rollout -n patroni --offline --yes --settle 1s 2>&1) || true
contains "the rollout of a paused cluster" "Patroni is paused" "$output"
equal "its evictions" "" "$(grep ^evicted <<<"$output" || true)"
inside orders-0 patronictl resume --wait >/dev/null

# Patroni refuses a switchover to a member that it does not have.
patronictl=$(inside orders-0 sh -c 'command -v patronictl')
# shellcheck disable=SC2016 # the wrapper expands these
printf '#!/bin/sh\n[ "$1" != switchover ] || set -- switchover --candidate nobody --force\nexec "$0.real" "$@"\n' |
  kubectl -n patroni exec -i orders-0 -- sh -c "mv $patronictl $patronictl.real && cat >$patronictl && chmod +x $patronictl"
output=$(podmend rollout -n patroni --offline --yes --settle 2s 2>&1) || true
contains "the plan" "before the primary orders-0 goes, run \`patronictl switchover\`" "$output"
contains "a switchover that fails" "is not known to have worked" "$output"
equal "the evictions before it" "evicted orders-2 evicted orders-1" "$(grep ^evicted <<<"$output" | xargs)"
equal "the primary after it" orders-0 "$(primary)"
inside orders-0 mv "$patronictl.real" "$patronictl"

output=$(podmend rollout -n patroni --offline --yes --settle 2s 2>&1) || true
echo "$output" >/var/log/patroni-rollout.txt
contains "the rollout" "switched over from orders-0 to orders-" "$output"
contains "the rollout" "Replaced 1 pod" "$output"
contains "the conclusion" "It is safe to enforce restricted" "$(podmend check -n patroni --offline --inspect 2>&1 || true)"
equal "what Pod Security says" "namespace/patroni labeled" "$(kubectl label namespace patroni "$restricted" 2>&1)"

kubectl -n patroni scale statefulset orders --replicas=4 >/dev/null
becomes_ready patroni orders-3
eventually "rows after the rollout" has_more_rows "$(wc -l <"$TMPDIR/acknowledged")"
touch "$TMPDIR/stop"
wait "$client"
for ordinal in 0 1 2 3; do
  is_confined patroni "orders-$ordinal" postgres 101
  eventually "the rows to reach orders-$ordinal" has_every_row "orders-$ordinal"
done
equal "the timeline after one switchover" 00000002 "$(sql "$(primary)" "SELECT left(pg_walfile_name(pg_current_wal_lsn()), 8)")"
awk '$2 - last > pause && NR > 1 { pause = $2 - last } { last = $2 }
  END { printf "  all %d acknowledged rows are there, and the longest pause was %.1f s\n", NR, pause }' "$TMPDIR/acknowledged"

remove_shapes patroni
uninstall_podmend
