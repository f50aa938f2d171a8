#!/usr/bin/env bash
# How long a rollout of 40 workloads with one pod each takes, one at a time and eight at a time.
# Run it inside the node:  tests/node/run --exec benches/rollout.sh
set -euo pipefail
cd "$(dirname "$0")/../tests/node"
source lib/podmend.sh
source lib/work.sh

install_podmend
for parallel in 1 8; do
  namespace=parallel-$parallel
  new_namespace "$namespace"
  for number in {1..40}; do
    workload Deployment "app-$number" "image: localhost/runs-as-root:test, securityContext: {runAsUser: 1000}"
  done | sed 's/strategy: {type: Recreate},//' | kubectl -n "$namespace" apply -f - >/dev/null
  all_ready "$namespace"
  opt_in "$namespace"
  started=$SECONDS
  contains "the rollout" "Replaced 40 pods" "$(podmend rollout -n "$namespace" --offline --yes --settle 5s --parallel "$parallel")"
  echo "--parallel $parallel: $((SECONDS - started)) s"
  kubectl delete namespace "$namespace" >/dev/null
done
