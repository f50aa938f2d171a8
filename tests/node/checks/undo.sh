#!/usr/bin/env bash
# A wrong UID for the only copy of a database is caught by its verdict or by --trial, and otherwise undone.
# --surge loses no request.
set -euo pipefail
source lib/podmend.sh
source lib/shapes.sh
source lib/network-policy.sh

sql() { kubectl -n only exec database-0 -- psql -qtAU postgres -c "$1"; }

uninstall_podmend
deploy_shapes only database plain
sql "CREATE TABLE orders (item text); INSERT INTO orders VALUES ('thread')"
echo 'defaults: {container: {securityContext: {runAsUser: 65532}}}' >"$TMPDIR/wrong.yaml"
install_podmend --set-file "baseline=$TMPDIR/wrong.yaml"
opt_in only

rollout=(podmend rollout -n only --yes --settle 3s)
before=$(field only pod/database-0 .metadata.uid)
contains "the verdict" "leave database-0: it is at risk" "$("${rollout[@]}" -l app=database 2>&1 || true)"
rollout+=(--allow-at-risk)
contains "the trial" "leave database-0: in the trial, a copy of the pod runs unmended, but fails when mended" "$("${rollout[@]}" -l app=database --trial --allow-unisolated "$probe_image" 2>&1 || true)"
has_field only pod/database-0 .metadata.uid "$before"

status=0
output=$("${rollout[@]}" -l app=database 2>&1) || status=$?
echo "$output" >/var/log/undo.txt
equal "the exit status" 1 "$status"
for part in "The end of its log:" "Operation not permitted" "It likely needs the UID that owns its data" "back as it was, and database-0 is Ready"; do
  contains "the rollout's output" "$part" "$output"
done
equal "the row" thread "$(sql 'SELECT item FROM orders')"

# There is no kube-proxy, so this does its part: each request goes to an endpoint that is ready at that moment.
kubectl -n only expose deployment plain --port 8080 >/dev/null
request() {
  curl -sf -m 10 "http://$(kubectl -n only get endpointslices -l kubernetes.io/service-name=plain \
    -o 'jsonpath={.items[*].endpoints[?(@.conditions.ready==true)].addresses[0]}' | cut -d' ' -f1):8080/"
}
eventually "the Service" request
"${rollout[@]}" -l app=plain --surge >/var/log/surge.txt &
surge=$! requests=0
while kill -0 "$surge" 2>/dev/null || ((requests < 20)) || [[ $(field only pods '.items[*].metadata.deletionTimestamp') ]]; do
  equal "request $((requests += 1))" served "$(request)"
done
wait "$surge"
is_confined only "$(pod_of only plain)" main 65532

remove_shapes only
uninstall_podmend
