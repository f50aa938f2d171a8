# shellcheck shell=bash
# Plays a network plugin that enforces a trial's NetworkPolicy, with nftables in the node's own network namespace.
# As with a real one, a new pod runs for a moment before the policy applies to it.

# shellcheck disable=SC2034 # the checks use this
readonly probe_image=--probe-image=localhost/runs-as-root:test

nft() {
  local libraries=(/run/node/packages/{usr/,}lib/*-linux-gnu)
  LD_LIBRARY_PATH=$(IFS=: && echo "${libraries[*]}") /run/node/packages/usr/sbin/nft "$@"
}

# The addresses of the pods in each namespace that has a NetworkPolicy, with commas between them.
isolated_addresses() {
  kubectl get networkpolicies,pods -A -o 'jsonpath={range .items[*]}{.kind} {.metadata.namespace} {.status.podIP}{"\n"}{end}' |
    awk '$1 == "NetworkPolicy" { isolated[$2] } $1 == "Pod" && $2 in isolated && $3 { printf ", %s", $3 }'
}

# It ends with the check, or with stop_network_plugin.
start_network_plugin() {
  local check=$$ addresses
  echo 1 >/proc/sys/net/bridge/bridge-nf-call-iptables
  nft -f config/network-policy.nft
  while kill -0 "$check" 2>/dev/null; do
    # A set cannot be given no elements, so it always has one that no pod has.
    if addresses=$(isolated_addresses); then
      nft "flush set ip network-policy isolated; add element ip network-policy isolated { 192.0.2.1 $addresses }"
    fi
    sleep 0.5
  done </dev/null &>>/var/log/network-plugin.log &
  network_plugin=$!
}

stop_network_plugin() {
  kill "$network_plugin"
  wait "$network_plugin" || true
  nft delete table ip network-policy
}
