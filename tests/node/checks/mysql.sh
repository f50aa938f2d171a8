#!/usr/bin/env bash
# With the preset, a MySQL StatefulSet that `restricted` refuses runs and writes to its volume.
set -euo pipefail
source lib/podmend.sh

install_podmend
new_namespace db "$restricted"
install -d -m 755 -o 0 -g 0 /var/lib/mysql-volume
quietly kubectl -n db apply -f manifests/mysql.yaml
eventually "the pod to be refused" has_event db mycluster FailedCreate "violates PodSecurity"

kubectl label namespace db "$mend" >/dev/null
# Any change makes the StatefulSet try again without its back-off.
quietly kubectl -n db annotate statefulset mycluster retry=now
becomes_ready db mycluster-0
contains "the record" "initContainers[fixdatadir] removed" "$(record db mycluster-0)"
has_field db statefulset/mycluster '.spec.template.spec.initContainers[0].name' fixdatadir

sql() { kubectl -n db exec mycluster-0 -c mysql -- mariadb --user=root --skip-column-names --execute="$1"; }
sql "CREATE DATABASE shop; CREATE TABLE shop.orders (item TEXT); INSERT INTO shop.orders VALUES ('thread')"
equal "the row" thread "$(sql 'SELECT item FROM shop.orders')"
equal "the owner of the table's file" 27:27 "$(stat -c %u:%g /var/lib/mysql-volume/shop/orders.ibd)"

equal "the first process" mariadbd "$(kubectl -n db exec mycluster-0 -c mysql -- cat /proc/1/comm)"
is_confined db mycluster-0 mysql 27
is_confined db mycluster-0 sidecar 27
has_field db pod/mycluster-0 '.status.containerStatuses[*].restartCount' "0 0"
