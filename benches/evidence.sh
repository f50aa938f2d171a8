#!/usr/bin/env bash
# How long the evidence for tests/node's workloads takes, and how many of them start with each kind of evidence.
# Run it inside the node:  tests/node/run --exec benches/evidence.sh
set -euo pipefail
cd "$(dirname "$0")/../tests/node"
source lib/podmend.sh
source lib/shapes.sh
source lib/network-policy.sh

deploy_shapes shapes
start_network_plugin
for flags in "" "--inspect" "--inspect --trial --yes $probe_image"; do
  started=$SECONDS
  # shellcheck disable=SC2086 # the flags are several words
  podmend check -n shapes --suggest $flags >"$TMPDIR/baseline.yaml" 2>"$TMPDIR/report.txt" || (($? == 1))
  seconds=$((SECONDS - started))
  [[ -z ${VERBOSE:-} ]] || cat "$TMPDIR/report.txt" "$TMPDIR/baseline.yaml"

  # A workload counts if a trial starts it with the suggestion's active rules alone.
  podmend check -n shapes --config "$TMPDIR/baseline.yaml" --inspect --trial "$probe_image" --yes --verbose >"$TMPDIR/proof.txt" 2>/dev/null || (($? == 1))
  started=$(awk '/^[A-Za-z]+ shapes\// { name = substr($2, 8) } /trial started: .* as the baseline mends it/ { print name }' "$TMPDIR/proof.txt" |
    while read -r name; do grep -E "^shapes +[A-Za-z]+ +$name +1 +mendable" "$TMPDIR/proof.txt" >/dev/null && echo "$name"; done | xargs || true)
  echo "check --suggest $flags: $seconds s, $(wc -w <<<"$started") of ${#curable[@]} started: $started"
done
