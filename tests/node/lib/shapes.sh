# shellcheck shell=bash
# Workloads in the shapes that popular images have, with real servers in them, and one that needs root.
# The images have names of their own, so that no preset knows them.
source lib/packages.sh
source lib/images.sh
source lib/registry.sh

# shellcheck disable=SC2034 # the checks use this
readonly curable=(cache database memory own-files plain proxy root-data web)

# new_root [USER:UID]: the files that every image starts with, in $root.
new_root() {
  add_busybox "$root" "$packages"
  mkdir -p "$root"/{etc,run,srv,usr/local/bin,var}
  mkdir -m 1777 "$root/tmp"
  ln -s /run "$root/var/run"
  echo root:x:0:0::/:/bin/sh >"$root/etc/passwd"
  echo root:x:0: >"$root/etc/group"
  if (($# > 0)); then
    echo "${1%:*}:x:${1#*:}:${1#*:}::/:/bin/sh" >>"$root/etc/passwd"
    echo "${1%:*}:x:${1#*:}:" >>"$root/etc/group"
  fi
  echo served >"$root/srv/index.html"
}

# add_entry_point NAME: from shapes/.
add_entry_point() { install "shapes/$1.sh" "$root/usr/local/bin/entry-point.sh"; }

# add_postgresql PROGRAM...: with gosu, for its entry point.
add_postgresql() {
  local postgres program
  postgres=$(cd "$packages" && echo usr/lib/postgresql/*)
  for program in usr/sbin/gosu "${@/#/$postgres/bin/}" "$postgres"/lib/{plpgsql,dict_snowball,libpqwalreceiver}.so; do
    add_program "$root" "$packages" "$program"
  done
  for program; do ln -s "/$postgres/bin/$program" "$root/usr/local/bin/"; done
  mkdir -p "$root/usr/share/zoneinfo"
  cp -r "$packages/usr/share/postgresql" "$root/usr/share/"
}

publish_shapes() (
  local root=/var/lib/image-root packages program
  local path='"Env":["PATH=/usr/local/bin:/usr/sbin:/usr/bin:/bin"]' entry_point='"Entrypoint":["entry-point.sh"]'
  packages=$(realpath /run/node/packages)
  umask 022

  new_root postgres:999
  add_postgresql initdb postgres psql
  install -d -o 999 -g 999 "$root/run/postgresql" "$root/data"
  add_entry_point database
  publish database:15 "$root" "{$path,$entry_point,\"Cmd\":[\"postgres\"],\"Volumes\":{\"/data\":{}}}" 15.1

  new_root redis:998
  for program in sbin/gosu bin/redis-check-rdb bin/redis-cli; do add_program "$root" "$packages" "usr/$program"; done
  ln -s redis-check-rdb "$root/usr/bin/redis-server"
  add_entry_point cache
  publish cache:7 "$root" "{$path,$entry_point,\"Cmd\":[\"redis-server\",\"--dir\",\"/data\",\"--appendonly\",\"yes\"]}"

  new_root nginx:101
  add_program "$root" "$packages" usr/sbin/nginx
  install -D -m 644 shapes/nginx.conf "$root/etc/nginx/nginx.conf"
  mkdir -p "$root/var/cache/nginx"
  publish web:1 "$root" "{$path,\"Cmd\":[\"nginx\"],\"ExposedPorts\":{\"80/tcp\":{}}}"

  new_root memcache:11211
  add_program "$root" "$packages" usr/bin/memcached
  publish memory:1 "$root" "{$path,\"User\":\"memcache\",\"Cmd\":[\"memcached\"]}"

  new_root
  install "$root/bin/busybox" "$root/usr/local/bin/httpd"
  "$(find "$packages" -name setcap -print -quit)" cap_net_bind_service=+ep "$root/usr/local/bin/httpd"
  publish proxy:1 "$root" "{$path,\"User\":\"1000\",\"Cmd\":[\"httpd\",\"-f\",\"-p\",\"8080\",\"-h\",\"/srv\"]}"

  for program in plain own-files root-data needs-root; do
    new_root
    add_entry_point "$program"
    publish "$program:1" "$root" "{$path,$entry_point}"
  done
)

require_shapes() {
  start_registry
  curl -sf "http://$registry/v2/needs-root/tags/list" >/dev/null || publish_shapes
}

# deploy_shapes NAMESPACE [WORKLOAD...]: those workloads or all, running as their authors wrote them.
deploy_shapes() {
  local name only
  only=$(IFS=, && echo "${*:2}")
  require_shapes
  new_namespace "$1"
  for name in cache database root-data; do add_volume "$1" "$name"; done
  kubectl -n "$1" apply -f manifests/shapes.yaml -l "app${only:+ in ($only)}" >/dev/null
  all_ready "$1"
}

remove_shapes() { kubectl delete namespace "$1" --wait=false >/dev/null; }

all_ready() {
  local workload
  for workload in $(kubectl -n "$1" get deployments,statefulsets -o name); do
    quietly kubectl -n "$1" rollout status "$workload" --timeout=120s
  done
}

# pod_of NAMESPACE WORKLOAD: its pod that is not being deleted.
pod_of() {
  kubectl -n "$1" get pods -l "app=$2" -o go-template='{{range .items}}{{if not .metadata.deletionTimestamp}}{{.metadata.name}}{{end}}{{end}}'
}
