#!/usr/bin/env bash
# Requests are sized from what Prometheus has scraped from the kubelet, and the pods run with them.
set -euo pipefail
source lib/podmend.sh

# from_prometheus FLAG...
from_prometheus() {
  podmend check -n usage --offline --prometheus https://10.244.0.1:9090 --prometheus-ca /run/node/certificate \
    --prometheus-history 10m "$@"
}

install_podmend
new_namespace usage
opt_in usage
kubectl -n usage apply -f manifests/usage.yaml >/dev/null
quietly kubectl -n usage rollout status statefulset/hungry --timeout=90s

prometheus --config.file=config/prometheus.yaml --web.config.file=config/prometheus-web.yaml \
  --storage.tsdb.path=/var/lib/prometheus --web.listen-address=10.244.0.1:9090 </dev/null &>/var/log/prometheus.log &
server=$!
trap 'kill "$server"' EXIT

baseline=$TMPDIR/sized.yaml
is_all_measured() {
  from_prometheus --suggest >"$baseline" 2>/var/log/usage-report.txt &&
    contains "the report" "hungry-1 has used 20" "$(</var/log/usage-report.txt)" &&
    equal "containers with no usage" "  CronJob usage/yearly: main" "$(sed -n '/^No usage/,/^[^ ]/{/^ /p}' /var/log/usage-report.txt)"
}
eventually "Prometheus to have two samples of each container" is_all_measured
cp "$baseline" /var/log/usage-baseline.yaml
contains "the note" "podmend gave it a request of 32Mi" "$(</var/log/usage-report.txt)"
contains "the evidence" "samples of 2 pods from" "$(tr -d '#\n' <"$baseline" | tr -s ' ')"
equal "a second run" "$(grep -v '^ *#' "$baseline" | grep -c 'memory:')" \
  "$(from_prometheus --suggest --config "$baseline" 2>/dev/null | grep -v '^ *#' | grep -c 'memory:')"

uninstall_podmend
install_podmend --set-file "baseline=$baseline"
quietly podmend rollout -n usage --offline --yes --settle 1s
for pod in hungry-0 hungry-1; do
  becomes_ready usage "$pod"
  # The peak of both replicas, 200Mi, with a fifth on top.
  has_field usage "pod/$pod" '.status.containerStatuses[?(@.name=="main")].resources.requests.memory' 256Mi
  has_field usage "pod/$pod" '.status.containerStatuses[?(@.name=="own")].resources.requests.memory' 16Mi
done

kubectl delete namespace usage --wait=false >/dev/null
uninstall_podmend
