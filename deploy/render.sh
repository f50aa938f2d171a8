#!/usr/bin/env bash
# Renders the chart into manifests.yaml, which the kustomization applies.
#
#   render.sh [HELM_FLAG...]   write it, for example with --set-file baseline=baseline.yaml
#   render.sh --check          fail if it differs from the chart with its default values
set -euo pipefail

deploy=$(cd "$(dirname "${BASH_SOURCE[0]}")" && pwd)
helm=$("$deploy/../tests/support/programs.sh" helm)

# Helm's versions differ in the blank lines between documents and in the Kubernetes they assume.
render() {
  echo "# Made from the chart by render.sh. Do not edit."
  "$helm" template podmend "$deploy/chart" --namespace podmend-system --kube-version 1.34.0 "$@" |
    awk '/^$/ { held = held "\n"; next } { printf "%s%s\n", ($0 == "---" ? "" : held), $0; held = "" }'
}

if [[ $* == --check ]]; then
  manifests=$(render)
  if ! diff -u "$deploy/manifests.yaml" - <<<"$manifests"; then
    echo "deploy/manifests.yaml is stale: run deploy/render.sh" >&2
    exit 1
  fi
else
  manifests=$(render "$@")
  echo "$manifests" >"$deploy/manifests.yaml"
fi
