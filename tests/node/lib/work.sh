# shellcheck shell=bash
# Workloads whose readiness probes do not cover their work. Most run it for each request to /cgi-bin/work.
source lib/shapes.sh

add_work() { install -D shapes/work.sh "$root/srv/cgi-bin/work"; }

publish_work_images() (
  local root=/var/lib/image-root packages
  local config='"Env":["PATH=/usr/local/bin:/usr/sbin:/usr/bin:/bin"],"Entrypoint":["entry-point.sh"]'
  packages=$(realpath /run/node/packages)
  umask 022
  ! curl -sf "http://$registry/v2/queue/tags/list" >/dev/null || return 0

  new_root
  add_entry_point app
  add_work
  mkdir -p "$root"/srv/{cache,reports} "$root/var/log/shipped"
  mkdir -m 700 "$root/var/log/private"
  echo hidden >"$root/var/log/private/file"
  echo shipped >"$root/var/log/shipped/file"
  install -m 600 /dev/null "$root/var/log/btmp"
  echo held >"$root/srv/reports/open.log"
  publish app:1 "$root" "{$config}"

  new_root
  add_entry_point app
  add_work
  publish broker:1 "$root" "{$config,\"User\":\"1883:1883\"}"

  new_root queue:997
  add_program "$root" "$packages" usr/sbin/gosu
  add_entry_point queue
  add_work
  publish queue:1 "$root" "{$config}"
)

# workload KIND NAME CONTAINER [POD]: prints a manifest. The last two are keys in YAML's flow style.
# A StatefulSet gets the volume `data` from a template.
workload() {
  local more=
  if [[ $1 == StatefulSet ]]; then
    more="serviceName: $2, volumeClaimTemplates: [{metadata: {name: data},
      spec: {accessModes: [ReadWriteOnce], resources: {requests: {storage: 1Gi}}}}],"
  else
    more="strategy: {type: Recreate},"
  fi
  cat <<YAML
---
apiVersion: apps/v1
kind: $1
metadata: {name: $2}
spec: {$more selector: {matchLabels: {app: $2}}, template: {metadata: {labels: {app: $2}},
  spec: {terminationGracePeriodSeconds: 2, containers: [{name: main, $3}], ${4:-}}}}
YAML
}

# serving IMAGE WORK [START]: the keys of a container with shapes/work.sh.
serving() {
  echo "image: $registry/$1, env: [{name: WORK, value: '$2'}, {name: START, value: '${3:-}'}],
    readinessProbe: {httpGet: {port: 8080}, periodSeconds: 1, timeoutSeconds: 5}"
}

# work_of NAMESPACE POD
work_of() { curl -sf "http://$(field "$1" "pod/$2" .status.podIP):8080/cgi-bin/work"; }
