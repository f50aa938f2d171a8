#!/usr/bin/env bash
# With podmend scaled to zero under `restricted`, the MySQL StatefulSet gets its deleted member back, and it runs.
set -euo pipefail
source lib/podmend.sh

has_standby() { kubectl get mutatingadmissionpolicy/podmend-standby mutatingadmissionpolicybinding/podmend-standby; }
lacks_standby() { [[ -z $(kubectl get mutatingadmissionpolicies,mutatingadmissionpolicybindings -o name) ]]; }
is_standing_in() { admits_plain_pod db -o yaml | grep 'podmend.io/mended-by: policy'; }
set_standby() { helm upgrade podmend ../../deploy/chart -n podmend-system --wait --timeout 90s --reuse-values --set "standby=$1" >/dev/null; }
sql() { kubectl -n db exec mycluster-0 -c mysql -- mariadb --user=root --skip-column-names --execute="$1"; }

kubectl -n db get pod mycluster-0 &>/dev/null || checks/mysql.sh
uninstall_podmend
install_podmend --set failurePolicy=Ignore
eventually "the standby policy" has_standby
# The policy has to act after a reinstall, and after it has been turned off and on.
uninstall_podmend
eventually "the standby policy to go" lacks_standby
install_podmend --set failurePolicy=Ignore
eventually "the standby policy" has_standby
set_standby false
eventually "the standby policy to go" lacks_standby
set_standby true
eventually "the standby policy" has_standby
contains "the report" "In db, if podmend were down, its MutatingAdmissionPolicy would mend new pods." "$(podmend check -n db --offline 2>&1 || true)"
# A policy sets no blanket request.
by_webhook=$(record db mycluster-0 | grep -v 'resources.requests.* (defaults)$')

kubectl -n podmend-system scale deployment/podmend --replicas=0 >/dev/null
eventually "podmend's pods to end" has_replicas 0
eventually "the policy to take over" is_standing_in
kubectl -n db delete pod mycluster-0 >/dev/null
becomes_ready db mycluster-0
has_field db pod/mycluster-0 '.metadata.annotations.podmend\.io/mended-by' policy
equal "the record" "$by_webhook" "$(record db mycluster-0)"
equal "the row" thread "$(sql 'SELECT item FROM shop.orders')"
is_confined db mycluster-0 mysql 27

uninstall_podmend
eventually "the standby policy to go" lacks_standby
