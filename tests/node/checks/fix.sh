#!/usr/bin/env bash
# `podmend fix` takes a namespace to `restricted` with no webhook, and frees one that has depended on the webhook.
set -euo pipefail
source lib/podmend.sh
source lib/shapes.sh
source lib/network-policy.sh

readonly baseline=$TMPDIR/fix.yaml manifests=$TMPDIR/shop.yaml
sql() { kubectl -n "$1" exec database-0 -- psql -qtAU postgres -c "$2"; }
pods_in() { kubectl -n "$1" get pods -o 'jsonpath={.items[*].metadata.uid}'; }
apply_manifests() { kubectl -n "$1" apply -f "$manifests" -l 'app in (database,web)' 2>&1; }

# are_replaced NAMESPACE UIDS
are_replaced() {
  eventually "the old pods to go" has_none_of "$@"
  becomes_ready "$1" database-0
  all_ready "$1"
}

# deploy NAMESPACE: leaves the rules for its images in $baseline.
deploy() {
  cp manifests/shapes.yaml "$manifests"
  deploy_shapes "$1" database web
  sql "$1" "CREATE TABLE orders (item text); INSERT INTO orders VALUES ('thread')"
  start_network_plugin
  podmend check -n "$1" --suggest --inspect --trial --yes "$probe_image" --write "$baseline" 2>"/var/log/fix-$1.txt"
  stop_network_plugin
}

# fix_and_apply NAMESPACE: the file has other root images too, which have no rule and are left.
fix_and_apply() {
  local old
  old=$(pods_in "$1")
  contains "what fix leaves" "Deployment needs-root is left as it is" \
    "$(podmend fix -n "$1" --config "$baseline" -f "$manifests" --write 2>&1 || true)"
  equal "the warnings of Pod Security" "" "$(apply_manifests "$1" | grep Warning || true)"
  are_replaced "$1" "$old"
}

works_in_new_pods() {
  local old
  old=$(pods_in "$1")
  kubectl -n "$1" delete pods --all --wait=false >/dev/null
  are_replaced "$1" "$old"
  equal "the rows" "thread needle" "$(sql "$1" "INSERT INTO orders VALUES ('needle'); SELECT item FROM orders" | xargs)"
  equal "the page" served "$(kubectl -n "$1" exec "$(pod_of "$1" web)" -- wget -qO- localhost)"
  is_confined "$1" database-0 main 999
  is_confined "$1" "$(pod_of "$1" web)" main 101
  equal "the refused pods" "" "$(kubectl -n "$1" get events --field-selector reason=FailedCreate -o name)"
}

uninstall_podmend
deploy in-git
fix_and_apply in-git
quietly podmend check -n in-git
equal "what Pod Security says" "namespace/in-git labeled" "$(kubectl label namespace in-git "$restricted" 2>&1)"
works_in_new_pods in-git
remove_shapes in-git

deploy freed
install_podmend --set-file "baseline=$baseline"
opt_in freed
quietly podmend rollout -n freed --yes --settle 1s
kubectl label namespace freed "$restricted" >/dev/null
contains "the verdicts" "passes (depends on podmend)" "$(podmend check -n freed)"
fix_and_apply freed
contains "the conclusion" "No workload in freed needs podmend" "$(podmend check -n freed)"
uninstall_podmend
works_in_new_pods freed
remove_shapes freed
