#!/usr/bin/env bash
# A trial's pod has no claim, no token and no real Secret, each trial ends with its reason, and nothing is left behind.
set -euo pipefail
source lib/podmend.sh

check=(podmend check -n guarded --offline --verbose)
# checks/isolation.sh tests the probe.
try=(--trial --allow-unisolated --probe-image=localhost/runs-as-root:test)
trial_namespaces() { kubectl get namespaces -l podmend.io/trial -o 'jsonpath={.items[*].metadata.name}'; }

# running_pod PREFIX: sets $namespace and $pod.
running_pod() {
  local list="kubectl get pods -A --no-headers --field-selector status.phase=Running | grep '^podmend-trial-[^ ]* *$1'"
  eventually "a trial's pod" bash -c "$list"
  read -r namespace pod _ < <(bash -c "$list")
}

new_namespace guarded
add_volume guarded guarded
echo precious >/var/lib/volumes/guarded-guarded/file
kubectl -n guarded apply -f manifests/trial.yaml >/dev/null
quietly kubectl -n guarded rollout status deployment --timeout=90s
becomes_ready guarded no-shell

answer=$("${check[@]}" "${try[@]}" 2>&1 <<<n) || true
contains "the question" "nothing tests that the policy is enforced" "$answer"
contains "the answer no" "nothing was created" "$answer"
equal "namespaces after the answer no" "" "$(trial_namespaces)"

# Without job control, a command in the background would ignore SIGINT.
set -m
"${check[@]}" "${try[@]}" --yes &>/var/log/trial-interrupted.txt &
trial=$!
set +m
running_pod copy-app
# podmend would delete the copy once it has settled.
kill -STOP "$trial"
seen=$(kubectl -n "$namespace" exec "$pod" -- sh -c \
  'echo "$password $(cat /login/password /settings/colour) [$(ls /data)] [$(ls /run/secrets /var/run/secrets 2>/dev/null)]"')
equal "what the copy sees" "podmend-placeholder podmend-placeholdergreen [] []" "$seen"
equal "its name servers" "nameserver 127.0.0.1" "$(kubectl -n "$namespace" exec "$pod" -- cat /etc/resolv.conf)"
equal "claims in its namespace" "" "$(field "$namespace" pods '..persistentVolumeClaim')"
has_field "$namespace" networkpolicy/deny-all .spec '{"podSelector":{},"policyTypes":["Ingress","Egress"]}'
kill -CONT "$trial"
kill -INT "$trial"
status=0
wait "$trial" || status=$?
equal "the exit status after Ctrl-C" 2 "$status"
equal "namespaces after Ctrl-C" "" "$(trial_namespaces)"

"${check[@]}" "${try[@]}" --yes &>/dev/null &
trial=$!
running_pod control-app
{ kill -KILL "$trial" && wait "$trial"; } 2>/dev/null || true
equal "namespaces after a crash" "$namespace" "$(trial_namespaces)"
contains "a later check" "the namespace $namespace is left over" "$(podmend check -n default --offline 2>&1 || true)"

report=$("${check[@]}" --inspect "${try[@]}" --yes 2>&1) || true
echo "$report" >/var/log/trial-report.txt
about() { sed -n "\|^$1\$|,/^\$/p" <<<"$report"; }
contains "the next run" "deleted the namespace $namespace" "$report"
eventually "the leftover to go" bash -c "! kubectl get namespace $namespace"
equal "namespaces after a whole run" "" "$(trial_namespaces)"
contains "the CronJob" 'trial started: an isolated copy starts and keeps running with `runAsUser: 65532` and the writable path /report' \
  "$(about "CronJob guarded/report")"
contains "the late crash" "chown: /bin/busybox: Operation not permitted" "$(about "Deployment guarded/late-crash" | grep 'trial failed')"
contains "a control that fails" "--copy-secrets" "$(about "CronJob guarded/needs-secret" | grep 'trial inconclusive')"
contains "an image with no shell" "its image has no shell" "$(about "Pod guarded/no-shell")"
equal "the real volume" "file precious" "$(cd /var/lib/volumes/guarded-guarded && echo * "$(<file)")"

kubectl -n guarded delete deployment/late-crash cronjob/report pod/no-shell >/dev/null
kubectl -n guarded create role lister --verb=list --resource=pods,deployments,replicasets >/dev/null
kubectl -n guarded create rolebinding lister --role=lister --user=lister >/dev/null
contains "a user who may not exec" "was not inspected: pods" "$("${check[@]}" --inspect --as lister 2>&1 || true)"

kubectl -n guarded delete deployment/app --cascade=foreground >/dev/null
report=$("${check[@]}" "${try[@]}" --yes --copy-secrets 2>&1) || true
contains "the same Job with --copy-secrets" "trial started" "$(about "CronJob guarded/needs-secret")"
kubectl delete namespace guarded --wait=false >/dev/null
