#!/usr/bin/env bash
# The chart installs the image under `restricted`, and the API server reaches it through its Service.
set -euo pipefail
source lib/podmend.sh
source lib/certificates.sh

install_podmend
has_field podmend-system deployment/podmend .status.readyReplicas 2
has_field default mutatingwebhookconfiguration/podmend '.webhooks[0].clientConfig.service.name' podmend
contains "the mended pod" podmend.io/injected "$(kubectl -n probe create --dry-run=server -f manifests/plain-pod.yaml -o yaml)"

new_namespace not-opted-in "$restricted"
contains "the same pod without podmend" "violates PodSecurity" "$(admits_plain_pod not-opted-in 2>&1)"

# The replicas started together, and must have agreed on one CA.
bundle=$(ca_bundle)
equal "CAs in the bundle" 1 "$(grep -c 'BEGIN CERTIFICATE' <<<"$bundle")"
for address in $(replicas .status.podIP); do
  is_signed_by "$(served_certificate "$address")" "$bundle" || { echo "the bundle does not trust $address" >&2 && exit 1; }
done

# Its own namespace is not intercepted, even if it opts in.
kubectl label namespace podmend-system "$mend" >/dev/null
answer=$(admits_plain_pod podmend-system 2>&1) || true
kubectl label namespace podmend-system podmend.io/mode- >/dev/null
contains "a pod in podmend's namespace" "violates PodSecurity" "$answer"
