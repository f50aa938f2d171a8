#!/usr/bin/env bash
# With `failurePolicy: Fail`, rolling restarts and a new CA lose no admission from a stream of pods.
set -euo pipefail
source lib/podmend.sh
source lib/certificates.sh

uninstall_podmend
install_podmend --set certificates.caValidity=75s,certificates.validity=45s
new_namespace stream "$mend" "$restricted"

readonly admitted=/var/log/stream-admitted.log lost=/var/log/stream-lost.log stop=$TMPDIR/stop-stream
touch "$admitted" "$lost"
# Each of these pods needs podmend: unanswered it is refused by the webhook, unmended by `restricted`.
while [[ ! -e $stop ]]; do
  kubectl -n stream create --validate=false -f manifests/plain-pod.yaml >>"$admitted" 2>"$TMPDIR/answer" ||
    echo "$(date +%T) $(<"$TMPDIR/answer")" >>"$lost"
done &
stream=$!
trap 'touch "$stop"' EXIT

# during WHAT COMMAND...
during() {
  local before count
  before=$(wc -l <"$admitted")
  "${@:2}"
  count=$(($(wc -l <"$admitted") - before))
  equal "admissions lost during $1" "" "$(<"$lost")"
  ((count > 0)) || { echo "no pod was created during $1" >&2 && return 1; }
  echo "  $count admissions during $1"
}

restart() {
  kubectl -n podmend-system rollout restart deployment/podmend >/dev/null
  kubectl -n podmend-system rollout status deployment/podmend --timeout=90s >/dev/null
  eventually "the old replicas to end" has_replicas 2
}

# The API server keeps its connections, so each poll also makes a new one, which must be trusted.
serves_a_new_ca() {
  local address certificate renewed=0
  for address in $(replicas .status.podIP); do
    certificate=$(served_certificate "$address")
    if ! is_signed_by "$certificate" "$(ca_bundle)"; then
      echo "$(date +%T) $address served a certificate that the caBundle does not trust" >>"$lost"
    elif ! is_signed_by "$certificate" "$1" -no_check_time; then
      renewed=$((renewed + 1))
    fi
  done
  equal "replicas that serve under a new CA" 2 "$renewed"
}

rotate() { patience=120 eventually "a new CA" serves_a_new_ca "$(ca_bundle)"; }

during "a rolling restart" restart
during "a CA rotation" rotate
during "a rolling restart under the new CA" restart

touch "$stop"
wait "$stream"
equal "admissions lost" "" "$(<"$lost")"
equal "restarts of podmend's containers" "0 0" "$(replicas '.status.containerStatuses[0].restartCount' | xargs)"
uninstall_podmend
