#!/usr/bin/env bash
# After the README's steps every workload still does its work: at once, with a new replica, and in new pods.
# shellcheck disable=SC2016 # the containers expand these, and the backticks are podmend's
set -euo pipefail
source lib/podmend.sh
source lib/work.sh
source lib/network-policy.sh

readonly on_data='volumeMounts: [{name: data, mountPath: /data}]'
readonly append='echo x >>/data/all && echo x >/data/new-$RANDOM && echo works'
readonly reach_peer='nc -w 2 10.96.0.1 443 </dev/null'
readonly postgresql="image: $registry/database:15, $on_data,
  readinessProbe: {exec: {command: [psql, -U, postgres, -c, SELECT 1]}, periodSeconds: 2, timeoutSeconds: 5}"
readonly chown="initContainers: [{name: own, image: $registry/plain:1, command: [chown, -R, '1883:1883', /data], $on_data}]"
readonly replicated=(database cache queue brokers) served=(login uploads late held logs broker api queue brokers)
claim() { echo "volumes: [{name: data, persistentVolumeClaim: {claimName: $1}}]"; }

manifests() {
  workload Deployment login "$(serving app:1 'cat /key/token'), volumeMounts: [{name: key, mountPath: /key}]" \
    "volumes: [{name: key, secret: {secretName: key, defaultMode: 0400}}]"
  workload Deployment uploads "$(serving app:1 "$append"), $on_data" "$(claim uploads)"
  workload Deployment late "$(serving app:1 'echo works >/srv/cache/page && cat /srv/cache/page')"
  workload Deployment held "$(serving app:1 'echo works' 'exec 3>>/srv/reports/open.log')"
  workload Deployment logs "$(serving app:1 'echo x >>/var/log/access.log && grep -q shipped /var/log/shipped/file &&
    test -d /var/log/private && test -f /var/log/btmp && echo works' 'date >/var/log/access.log')"
  workload Deployment broker "$(serving broker:1 "$append"), $on_data" "$chown, $(claim broker)"
  workload Deployment api "$(serving app:1 'echo works >/var/api/state && cat /var/api/state' \
    "until $reach_peer; do echo waiting for the database; done; mkdir -p /var/api")"
  workload Deployment archive "image: $registry/app:1, volumeMounts: [{name: data, mountPath: /backups, readOnly: true}]" \
    "$(claim backups)"
  workload StatefulSet database "$postgresql"
  workload StatefulSet at-top "$postgresql, env: [{name: PGDATA, value: /data}]"
  workload StatefulSet cache "image: $registry/cache:7, $on_data, args: [redis-server, --dir, /data],
    readinessProbe: {tcpSocket: {port: 6379}, periodSeconds: 1}"
  workload StatefulSet queue "$(serving queue:1 "$append"), $on_data"
  workload StatefulSet brokers "$(serving broker:1 "$append"), $on_data" "$chown"
  cat <<YAML
---
apiVersion: batch/v1
kind: CronJob
metadata: {name: backup}
spec: {schedule: "0 0 1 1 *", suspend: true, jobTemplate: {spec: {backoffLimit: 0, template: {metadata: {labels: {app: backup}},
  spec: {restartPolicy: Never, $(claim backups), containers: [{name: main, image: $registry/app:1, $on_data,
    command: [sh, -c, '$reach_peer || { echo could not connect to the database; exit 1; }; date >>/data/dump']}]}}}}}
YAML
}

pods_of() { kubectl -n work get pods -l "app=$1" -o 'jsonpath={.items[*].metadata.name}'; }
inside() { kubectl -n work exec "$1" -c main -- "${@:2}"; }
sql() { inside "$1" psql -qtAU postgres -c "$2"; }

# does_its_work STAGE
does_its_work() {
  local name pod
  all_ready work
  for name in "${served[@]}"; do
    for pod in $(pods_of "$name"); do equal "the work of $pod, $1" works "$(work_of work "$pod")"; done
  done
  for pod in $(pods_of database) at-top-0; do sql "$pod" "CREATE TABLE IF NOT EXISTS rows (stage text); INSERT INTO rows VALUES ('$1')" 2>/dev/null; done
  for pod in $(pods_of cache); do equal "the save of $pod, $1" "OK OK" "$(inside "$pod" sh -c "redis-cli set $1 1; redis-cli save" | xargs)"; done
  kubectl -n work create job "backup-$1" --from=cronjob/backup >/dev/null
  eventually "the backup, $1" has_field work "job/backup-$1" .status.succeeded 1
}

suggest() {
  start_network_plugin
  podmend check -n work "$@" --suggest --inspect --trial --write "$baseline" "$probe_image" --trial-timeout 40s --yes --verbose 2>>/var/log/work-report.txt
  stop_network_plugin
}

uninstall_podmend
require_shapes
publish_work_images
new_namespace work
for name in broker backups data-at-top-0; do add_volume work "$name"; done
for name in "${replicated[@]}"; do add_volume work "data-$name-0"; done
add_host_path_volume work uploads
kubectl -n work create secret generic key --from-literal token=works >/dev/null
manifests | kubectl -n work apply -f - >/dev/null
does_its_work before

baseline=$TMPDIR/work.yaml
suggest
cp "$baseline" /var/log/work-first-baseline.yaml
# Three workloads need a command in their volumes first, which the report gives.
report=$(</var/log/work-report.txt)
contains "the trial of the queue" "accessible by owner only" "$report"
contains "what stopped the API" "it seems to need its peers" "$(grep 'waiting for the database' <<<"$report")"
# remedy KIND NAME
remedy() { sed -n "\|^$1 work/$2\$|,/^\$/"'s/.*remedy: run `\([^`]*\)`.*/\1/p' <<<"$report"; }
follow_remedy() { inside "$(pods_of "$2")" sh -c "$(remedy "$@")"; }
follow_remedy StatefulSet queue
follow_remedy Deployment uploads
does_its_work prepared
# As root it has just added another file.
follow_remedy Deployment uploads
kubectl -n work run chown --image "$registry/plain:1" --restart Never --rm --attach --quiet --overrides "{\"spec\": {
  \"volumes\": [{\"name\": \"data\", \"persistentVolumeClaim\": {\"claimName\": \"backups\"}}],
  \"containers\": [{\"name\": \"chown\", \"volumeMounts\": [{\"name\": \"data\", \"mountPath\": \"/data\"}]}]}}" \
  --override-type strategic --command -- sh -c "$(remedy CronJob backup)"
suggest --config "$baseline"
cp "$baseline" /var/log/work-baseline.yaml

install_podmend --set-file "baseline=$baseline"
opt_in work
output=$(podmend rollout -n work --yes --settle 1s 2>&1) || true
echo "$output" >/var/log/work-rollout.txt
contains "the rollout" "Replaced 12 pods" "$output"
contains "what it leaves" "at risk" "$(grep '^leave at-top-0' <<<"$output")"
does_its_work mended

# PostgreSQL with its data at the top of its volume is the only one that stands in the way, until its rule is taken.
report=$(podmend check -n work --inspect 2>&1) || true
contains "the conclusion" "1 workload is at risk" "$report"
sed -i '/# - name: at-top-user$/,/^$/s/^  # /  /' "$baseline"
uninstall_podmend
install_podmend --set-file "baseline=$baseline"
contains "the second rollout" "Replaced 1 pod" "$(podmend rollout -n work --yes --settle 1s 2>&1)"
contains "the conclusion" "It is safe to enforce restricted" "$(podmend check -n work 2>&1 || true)"
equal "what Pod Security says" "namespace/work labeled" "$(kubectl -n work delete jobs --all --cascade=foreground >/dev/null && kubectl label namespace work "$restricted" 2>&1)"

for name in "${replicated[@]}"; do add_volume work "data-$name-1"; done
kubectl -n work scale statefulset "${replicated[@]}" --replicas=2 >/dev/null
does_its_work scaled
old=$(kubectl -n work get pods -o 'jsonpath={.items[*].metadata.uid}')
kubectl -n work delete pods --all --wait=false >/dev/null
eventually "the old pods to go" has_none_of work "$old"
for name in "${replicated[@]}"; do becomes_ready work "$name-0" && becomes_ready work "$name-1"; done
does_its_work restarted
for pod in database-0 at-top-0; do
  equal "the rows of $pod" "before prepared mended scaled restarted" "$(sql "$pod" 'SELECT stage FROM rows' | xargs)"
done
equal "the rows of the new replica" "scaled restarted" "$(sql database-1 'SELECT stage FROM rows' | xargs)"
equal "the keys" 5 "$(inside cache-0 redis-cli dbsize)"
equal "the backups" 5 "$(wc -l </var/lib/volumes/work-backups/dump)"
equal "the uploads" 5 "$(wc -l </var/lib/volumes/work-uploads/all)"

# A later workload with the same image gets none of the others' settings.
later=$(workload Deployment later "$(serving app:1 true)" | podmend preview --config "$baseline" -o yaml - 2>/dev/null || true)
contains "the later workload" runAsNonRoot "$later"
equal "what it has of the others" "" "$(grep -E 'emptyDir|fsGroup|runAsUser' <<<"$later" || true)"

remove_shapes work
uninstall_podmend
