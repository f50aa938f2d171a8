#!/usr/bin/env bash
# A trial starts no copy unless it has seen the network close, and its copies take no real pod's place.
set -euo pipefail
source lib/podmend.sh
source lib/network-policy.sh

trial() { podmend check -n queue --offline --verbose --trial --yes "$probe_image" "$@" 2>&1 || true; }
calls_of_copies() { kubectl -n queue logs queue | grep -c 'url:/the-real-password/\(copy\|control\)' || true; }
leftovers() { kubectl get namespaces,priorityclasses -o name | grep podmend-trial || true; }

new_namespace queue
kubectl -n queue apply -f manifests/isolation.yaml -l '!app' >/dev/null
becomes_ready queue queue
sed "s/QUEUE/$(field queue pod/queue .status.podIP)/" manifests/isolation.yaml | kubectl -n queue apply -l app -f - >/dev/null
eventually "the real worker to call" bash -c 'kubectl -n queue logs queue | grep url:/the-real-password/worker'

report=$(trial)
contains "a cluster that ignores NetworkPolicies" "no copy was started, since this cluster does not enforce" "$report"
contains "its remedy" --allow-unisolated "$report"
equal "calls of copies there" 0 "$(calls_of_copies)"

start_network_plugin
contains "a cluster that enforces them" "trial started" "$(trial)"
equal "calls of isolated copies" 0 "$(calls_of_copies)"
stop_network_plugin

contains "a trial with no probe" "trial started" "$(trial --allow-unisolated)"
equal "calls of unisolated copies" 2 "$(calls_of_copies)"

# The worker now takes more than half of the node, and has a lower priority than a pod with no class.
kubectl create priorityclass low --value=-10 >/dev/null
memory=$(field default node/node .status.allocatable.memory)
kubectl -n queue patch deployment worker -p "spec: {strategy: {type: Recreate, rollingUpdate: null}, template: {spec: {
  priorityClassName: low, containers: [{name: main, resources: {requests: {memory: $((${memory%Ki} * 6 / 10))Ki}}}]}}}" >/dev/null
quietly kubectl -n queue rollout status deployment/worker --timeout=90s
before=$(field queue pods '.items[*].metadata.uid')
contains "a copy that does not fit" "trial inconclusive" "$(trial --allow-unisolated --trial-timeout 5s | grep 'has no room for it')"
equal "the real pods" "$before" "$(field queue pods '.items[*].metadata.uid')"

equal "what the trials have left" "" "$(leftovers)"
kubectl -n queue delete deployment/worker priorityclass/low --cascade=foreground &>/dev/null
kubectl delete namespace queue --wait=false >/dev/null
