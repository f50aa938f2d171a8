#!/usr/bin/env bash
# PostgreSQL in a Deployment stops slowly while a client commits. Every acknowledged row is there after a rollout.
set -euo pipefail
source lib/podmend.sh
source lib/shapes.sh

sql() { kubectl -n "$1" exec "$2" -- psql -qtAU postgres -c "$3"; }

# Commits through every server that answers, as clients with lasting connections would.
commit_rows() {
  local id=0 pod
  while [[ ! -e $TMPDIR/$1.stop ]]; do
    for pod in $(field "$1" pods '.items[*].metadata.name'); do
      for _ in 1 2 3; do
        id=$((id + 1))
        if sql "$1" "$pod" "INSERT INTO orders VALUES ($id)" &>/dev/null; then echo "$id" >>"$TMPDIR/$1.acknowledged"; fi
      done
    done
  done
}

has_more_rows() { (($(wc -l <"$TMPDIR/$1.acknowledged") > $2)); }

# start_database NAMESPACE STRATEGY [SED_SCRIPT]
start_database() {
  new_namespace "$1"
  add_volume "$1" pg
  kubectl -n "$1" create configmap settings --from-literal PGDATA=/data/cluster >/dev/null
  sed -e "s/STRATEGY/$2/" -e "${3:-}" manifests/overlap.yaml | kubectl -n "$1" apply -f - >/dev/null
  all_ready "$1"
  sql "$1" "$(pod_of "$1" pg)" "CREATE TABLE orders (id int)"
  opt_in "$1"
  touch "$TMPDIR/$1.acknowledged"
  commit_rows "$1" &
  client=$!
  # shellcheck disable=SC2064 # the namespace is wanted now
  trap "touch $TMPDIR/$1.stop" EXIT
  eventually "the first rows" has_more_rows "$1" 3
}

# has_every_row NAMESPACE: once the last server has acknowledged some too.
has_every_row() {
  all_ready "$1"
  eventually "rows after the rollout" has_more_rows "$1" "$(wc -l <"$TMPDIR/$1.acknowledged")"
  touch "$TMPDIR/$1.stop"
  wait "$client"
  local stored
  stored=$(sql "$1" "$(pod_of "$1" pg)" "SELECT id FROM orders" | sort)
  equal "acknowledged rows that $1 has lost" "" "$(sort "$TMPDIR/$1.acknowledged" | comm -23 - <(echo "$stored") | xargs)"
  echo "  $1: all $(wc -l <"$TMPDIR/$1.acknowledged") acknowledged rows are there"
}

# rollout NAMESPACE STATUS [FLAG...]: sets $output.
rollout() {
  local status=0
  output=$(podmend rollout -n "$1" --yes --settle 2s "${@:3}" 2>&1) || status=$?
  equal "the exit status of: $output" "$2" "$status"
}

runs_as_999() { is_confined "$1" "$(pod_of "$1" pg)" main 999; }

recreate() {
  start_database recreate Recreate
  rollout recreate 0
  has_every_row recreate
  runs_as_999 recreate
}

undone() {
  start_database undone Recreate
  rollout undone 1 --allow-at-risk
  contains "the undo" "back as it was" "$output"
  has_every_row undone
}

rolling() {
  start_database rolling RollingUpdate
  rollout rolling 1 --surge
  contains "the reason" "both would write to the claim pg" "$output"
  quietly bash -c "${output##*run: }"
  all_ready rolling
  rollout rolling 0
  has_every_row rolling
  runs_as_999 rolling
}

operated() {
  start_database operated Recreate
  kubectl -n operated create configmap operator >/dev/null
  kubectl -n operated patch deployment pg -p "metadata: {ownerReferences: [
    {apiVersion: v1, kind: ConfigMap, name: operator, uid: $(field operated configmap/operator .metadata.uid), controller: true}]}" >/dev/null
  # An operator could make a further claim, which this user could not write to. That risk is not the subject here.
  rollout operated 1 --allow-at-risk
  contains "the reason" "both would write to the claim pg" "$output"
  quietly bash -c "${output##*run: }"
  has_every_row operated
  runs_as_999 operated
}

# Only the ConfigMap says where the official image keeps its data.
readonly as_official='s|/database:15|/library/postgres:15\n          envFrom: [{configMapRef: {name: settings}}]|'

moved() {
  start_database moved Recreate "$as_official"
  rollout moved 0
  has_every_row moved
  runs_as_999 moved
}

unclaimed() {
  start_database unclaimed Recreate "$as_official; s|mountPath: /data|mountPath: /var/lib/postgresql/data|"
  rollout unclaimed 1 --allow-at-risk
  contains "the reason" "the data directory /data/cluster of main, which no claim covers" "$output"
  has_every_row unclaimed
}

uninstall_podmend
require_shapes
ctr --namespace k8s.io images tag "$registry/database:15" "$registry/library/postgres:15" >/dev/null
quietly ctr --namespace k8s.io images push --plain-http "$registry/library/postgres:15"
cat >"$TMPDIR/users.yaml" <<'END'
rules:
  - {name: right, match: {images: ["*/database:*", "*/postgres:*"]}, defaults: {container: {securityContext: {runAsUser: 999}}}}
  - name: wrong
    match: {namespaces: [undone], images: ["*/database:*"]}
    defaults: {container: {securityContext: {runAsUser: 65532}}}
END
install_podmend --set-file "baseline=$TMPDIR/users.yaml"
readonly cases=(recreate undone rolling operated moved unclaimed)
side_by_side "${cases[@]}"
for name in "${cases[@]}"; do remove_shapes "$name"; done
uninstall_podmend
