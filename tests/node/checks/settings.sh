#!/usr/bin/env bash
# With no edit by hand, the README's steps take root images in every common shape to `restricted`, with their data.
set -euo pipefail
source lib/podmend.sh
source lib/shapes.sh
source lib/network-policy.sh

inside() { kubectl -n shapes exec "$(pod_of shapes "$1")" -c main -- "${@:2}"; }
served() { curl -sf "http://$(field shapes "pod/$(pod_of shapes "$1")" .status.podIP):$2/"; }

uninstall_podmend
deploy_shapes shapes
inside database psql -qU postgres -c "CREATE TABLE orders (item text); INSERT INTO orders VALUES ('thread')"
inside cache redis-cli set item thread >/dev/null

baseline=$TMPDIR/baseline.yaml status=0
start_network_plugin
podmend check -n shapes --suggest --write "$baseline" --inspect --trial "$probe_image" --yes --verbose --fail-on at-risk 2>/var/log/settings-report.txt || status=$?
stop_network_plugin
cp "$baseline" /var/log/settings-baseline.yaml
report=$(</var/log/settings-report.txt)
equal "the exit status" 1 "$status"
equal "proved trials" "${#curable[@]}" "$(grep -c 'trial started' <<<"$report")"
contains "the reason for needs-root" "can't change root directory" "$(grep 'trial failed' <<<"$report")"
contains "the suggestion" "fsGroup changes the group of every file" "$(<"$baseline")"

install_podmend --set-file "baseline=$baseline"
opt_in shapes
output=$(podmend rollout -n shapes --yes --settle 3s 2>&1) || true
echo "$output" >/var/log/settings-rollout.txt
contains "the rollout" "Replaced ${#curable[@]} pods" "$output"
contains "what it leaves" "it is at risk of not starting" "$(grep '^leave needs-root' <<<"$output")"
all_ready shapes

equal "the row" thread "$(inside database psql -tAU postgres -c 'SELECT item FROM orders')"
equal "the key" thread "$(inside cache redis-cli get item)"
equal "the file from before and the new line" "start start" "$(served root-data 8080 | xargs)"
contains "memcached" VERSION "$(inside memory sh -c 'echo -e "version\r\nquit\r" | nc localhost 11211')"
for server in web:80 proxy:8080 plain:8080 own-files:8080 needs-root:8080; do
  equal "the page of $server" served "$(served "${server%:*}" "${server#*:}")"
done
for user in database:999 cache:998 memory:11211 web:101 plain:65532 own-files:65532 root-data:65532; do
  is_confined shapes "$(pod_of shapes "${user%:*}")" main "${user#*:}"
done
equal "the user of needs-root" 0 "$(inside needs-root id -u)"

# Only the one that needs root stands in the way.
contains "the conclusion" "1 workload is at risk" "$(podmend check -n shapes || true)"
kubectl -n shapes delete deployment needs-root --cascade=foreground >/dev/null
contains "the conclusion without it" "It is safe to enforce restricted" "$(podmend check -n shapes)"
equal "what Pod Security says of the running pods" "namespace/shapes labeled" "$(kubectl label namespace shapes "$restricted" 2>&1)"

# A later tag is covered too.
quietly kubectl -n shapes set image statefulset/database main=localhost:5000/database:15.1
all_ready shapes
equal "the row under the new tag" thread "$(inside database psql -tAU postgres -c 'SELECT item FROM orders')"

remove_shapes shapes
uninstall_podmend
