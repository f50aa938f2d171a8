#!/usr/bin/env bash
# A cluster of the real Dask operator goes to restricted, and computes before, after, and with a new worker.
set -euo pipefail
source lib/podmend.sh
source lib/shapes.sh
source lib/python.sh
source lib/network-policy.sh

packages=$(realpath /run/node/packages)
python=$(realpath /run/node/python)

import_image() (
  local root=/var/lib/image-root
  umask 022
  new_root
  add_python "$root"
  import localhost/dask/dask:2026.11.0 "$root" "{\"Env\":[$(python_path)]}"
)

scheduler() { kubectl -n dask get pods -l dask.org/component=scheduler -o "jsonpath={.items[0].$1}"; }

# computes WORKERS UID: each worker adds up some numbers, as that user.
computes() {
  "$python/bin/python" - "$(scheduler status.podIP)" "$@" <<'PYTHON'
import os, sys
from distributed import Client
address, workers, uid = sys.argv[1], int(sys.argv[2]), int(sys.argv[3])
client = Client(f"{address}:8786", timeout=10)
client.wait_for_workers(workers, timeout=30)
assert list(client.run(os.getuid).values()) == [uid] * workers
assert client.submit(sum, client.map(abs, range(100))).result() == 4950
PYTHON
}

uninstall_podmend
require_shapes
import_image
printf '. {\n bind 10.244.0.1\n kubernetes cluster.local {\n  kubeconfig %s node\n }\n}\n' "$KUBECONFIG" >"$TMPDIR/Corefile"
"$python/bin/coredns" -conf "$TMPDIR/Corefile" </dev/null &>/var/log/coredns.log &
dns=$!
kubectl apply --server-side -f "$python"/lib/python3.??/site-packages/dask_kubernetes/operator/deployment/helm/*/crds >/dev/null
quietly kubectl wait --for=condition=Established crd --all
"$python/bin/kopf" run -m dask_kubernetes.operator.controller --all-namespaces --standalone </dev/null &>/var/log/dask-operator.log &
operator=$!
trap 'kill "$dns" "$operator"' EXIT

new_namespace dask
kubectl -n dask apply -f manifests/dask.yaml >/dev/null
eventually "the cluster to compute" computes 2 0

baseline=$TMPDIR/dask.yaml
start_network_plugin
podmend check -n dask --offline --suggest --inspect --trial --write "$baseline" "$probe_image" --trial-timeout 40s --yes --verbose 2>/var/log/dask-report.txt
stop_network_plugin
cp "$baseline" /var/log/dask-baseline.yaml
install_podmend --set-file "baseline=$baseline"
opt_in dask

old_scheduler=$(scheduler metadata.name)
output=$(podmend rollout -n dask --offline --yes --settle 2s 2>&1) || true
echo "$output" >/var/log/dask-rollout.txt
contains "the rollout" "leave $old_scheduler: its operator would lose the work" "$output"
kubectl -n dask delete pods --all >/dev/null
eventually "the mended cluster to compute" computes 2 "$(scheduler spec.containers[0].securityContext.runAsUser)"
contains "the conclusion" "It is safe to enforce restricted" "$(podmend check -n dask --offline --inspect 2>&1 || true)"
equal "what Pod Security says" "namespace/dask labeled" "$(kubectl label namespace dask "$restricted" 2>&1)"

kubectl -n dask scale daskworkergroup sums-default --replicas=3 >/dev/null
eventually "a new worker to compute" computes 3 "$(scheduler spec.containers[0].securityContext.runAsUser)"

kubectl -n dask delete daskcluster sums >/dev/null
remove_shapes dask
uninstall_podmend
