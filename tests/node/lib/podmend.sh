# shellcheck shell=bash
# Installing podmend, and namespaces for it to work on.
source lib/wait.sh
source lib/expect.sh

# shellcheck disable=SC2034 # the checks use these
readonly mend=podmend.io/mode=mend restricted=pod-security.kubernetes.io/enforce=restricted

# new_namespace NAME [LABEL...]
new_namespace() {
  kubectl create namespace "$1" >/dev/null
  (($# == 1)) || kubectl label namespace "$@" >/dev/null
  eventually "namespace $1" kubectl -n "$1" get serviceaccount/default configmap/kube-root-ca.crt
}

# This pod is admitted to a namespace that enforces `restricted` only if podmend mends it.
admits_plain_pod() { kubectl -n "$1" create --dry-run=server -f manifests/plain-pod.yaml "${@:2}"; }

is_installed() { helm status podmend -n podmend-system &>/dev/null; }

# install_podmend [HELM_FLAG...]: does nothing if it is installed.
# shellcheck disable=SC2120 # most checks pass no flag
install_podmend() {
  ! is_installed || return 0
  kubectl apply -f ../../deploy/namespace.yaml >/dev/null
  helm install podmend ../../deploy/chart -n podmend-system --wait --timeout 90s \
    --set-file baseline=manifests/baseline.yaml --set failurePolicy=Fail "$@" >/dev/null
  kubectl -n podmend-system rollout status deployment/podmend --timeout=90s >/dev/null
  kubectl get namespace probe &>/dev/null || new_namespace probe "$mend" "$restricted"
  eventually "the API server to reach podmend" admits_plain_pod probe
}

# Also removes what podmend made for itself, so that the next installation starts afresh.
uninstall_podmend() {
  is_installed || return 0
  helm uninstall podmend -n podmend-system >/dev/null
  eventually "podmend's pods to end" has_replicas 0
  kubectl -n podmend-system delete --ignore-not-found secret/podmend-tls lease/podmend configmap/podmend-{last-good,observed} >/dev/null
}

# replicas JSONPATH: one line for each of podmend's pods, including those that are stopping.
replicas() { kubectl -n podmend-system get pods -o "jsonpath={range .items[*]}{$1}{'\n'}{end}"; }

has_replicas() {
  local names
  names=$(replicas .metadata.name) && equal "podmend's pods" "$1" "$(wc -w <<<"$names")"
}

mends_plain_pod() { admits_plain_pod "$1" -o yaml | grep podmend.io/injected; }

# opt_in NAMESPACE: waits until its new pods are mended.
opt_in() {
  kubectl label namespace "$1" "$mend" >/dev/null
  eventually "namespace $1 to be mended" mends_plain_pod "$1"
}

# add_volume NAMESPACE CLAIM: a claim on a new folder that belongs to root, /var/lib/volumes/NAMESPACE-CLAIM.
add_volume() {
  install -d "/var/lib/volumes/$1-$2"
  sed "s/NAMESPACE/$1/; s/CLAIM/$2/" manifests/volume.yaml | kubectl -n "$1" apply -f - >/dev/null
}

# add_host_path_volume NAMESPACE CLAIM: the same as a hostPath PersistentVolume, to which an fsGroup does nothing.
add_host_path_volume() {
  install -d "/var/lib/volumes/$1-$2"
  sed "s/NAMESPACE/$1/; s/CLAIM/$2/; s/^  local:/  hostPath:/" manifests/volume.yaml | kubectl -n "$1" apply -f - >/dev/null
}

# has_none_of NAMESPACE UIDS: whether those pods are gone.
has_none_of() {
  local uid now
  now=$(kubectl -n "$1" get pods -o 'jsonpath={.items[*].metadata.uid}') || return 1
  for uid in $2; do [[ $now != *"$uid"* ]] || return 1; done
}
