#!/usr/bin/env bash
# Tests how programs.sh finds and downloads programs, against made-up releases on a loopback server.
# Needs Linux, openssl and curl.
set -euo pipefail

programs=$(dirname "$(realpath "$0")")/programs.sh
work=$(mktemp -d)
server=
trap '[[ -z $server ]] || kill "$server"; rm -rf "$work"' EXIT
cd "$work"

case $(uname -m) in
  x86_64) arch=amd64 bits=64bit ;;
  *) arch=arm64 bits=ARM64 ;;
esac
pinned() { grep -oP "^readonly .*\b$1=\K[0-9.]+" "$programs"; }
etcd=$(pinned etcd) helm=$(pinned helm) trivy=$(pinned trivy) prometheus=$(pinned prometheus) kyverno=$(pinned kyverno)

# stub PATH OUTPUT
stub() {
  mkdir -p "${1%/*}"
  printf '#!/bin/sh\necho %s\n' "$2" >"$1"
  chmod +x "$1"
}

# archive FILE MEMBER CHECKSUMS
archive() {
  stub "members/$2" "${2##*/}"
  mkdir -p "${1%/*}"
  tar -czf "$1" -C members "$2"
  (cd "${1%/*}" && echo "0000  another.tar.gz" >"$3" && sha256sum "${1##*/}" >>"$3")
}

for name in kubectl kubelet kube-apiserver; do
  file=site/v1.34.3/bin/linux/$arch/$name
  stub "$file" "$name"
  printf %s "$(sha256sum "$file" | cut -d' ' -f1)" >"$file.sha256"
done
echo "# altered" >>"site/v1.34.3/bin/linux/$arch/kubelet"
archive "site/v$etcd/etcd-v$etcd-linux-$arch.tar.gz" "etcd-v$etcd-linux-$arch/etcd" SHA256SUMS
archive "site/helm-v$helm-linux-$arch.tar.gz" "linux-$arch/helm" "helm-v$helm-linux-$arch.tar.gz.sha256sum"
archive "site/v$trivy/trivy_${trivy}_Linux-$bits.tar.gz" trivy "trivy_${trivy}_checksums.txt"
archive "site/v$prometheus/prometheus-$prometheus.linux-$arch.tar.gz" "prometheus-$prometheus.linux-$arch/prometheus" sha256sums.txt
archive "site/v$kyverno/kyverno-cli_v${kyverno}_linux_${arch/amd64/x86_64}.tar.gz" kyverno checksums.txt

# `s_server -HTTP` sends each file as the whole response.
find site -type f | while read -r file; do
  { printf 'HTTP/1.0 200 OK\r\nContent-Length: %s\r\n\r\n' "$(wc -c <"$file")" && cat "$file"; } >response
  mv response "$file"
done
printf 'HTTP/1.0 404 Not Found\r\n\r\n' >"site/v1.34.3/bin/linux/$arch/kube-scheduler.sha256"

openssl req -x509 -newkey rsa:2048 -nodes -subj /CN=releases -addext subjectAltName=IP:127.0.0.1 \
  -keyout key -out certificate 2>/dev/null
mkfifo banner
env -C site openssl s_server -HTTP -accept 127.0.0.1:0 -cert ../certificate -key ../key >banner 2>requests &
server=$!
exec 8<banner
until [[ ${word:-} == ACCEPT ]]; do read -r -t 30 -u 8 word address; done
url=https://$address

# A PATH with no package manager and none of the programs.
mkdir tools
for tool in awk bash chmod curl dirname flock gzip mkdir mktemp mv rm sha256sum tail tar uname; do
  ln -s "$(command -v "$tool")" tools/
done

# run [VARIABLE=VALUE...] PROGRAMS NAME...
run() {
  env -i PATH="$work/tools" CARGO_TARGET_DIR="$work/target" CURL_CA_BUNDLE="$work/certificate" \
    PODMEND_KUBERNETES_URL="$url" PODMEND_ETCD_URL="$url" PODMEND_HELM_URL="$url" PODMEND_TRIVY_URL="$url" \
    PODMEND_PROMETHEUS_URL="$url" PODMEND_KYVERNO_URL="$url" "$@" 2>>stderr
}

refused() {
  local message=$1 output
  shift
  : >stderr
  ! output=$(run "$@") && [[ -z $output ]] && grep -q "$message" stderr
}

downloads_each_kind_of_release() {
  local path names=(etcd helm trivy prometheus kyverno kubectl)
  [[ $(run "$programs" "${names[@]}" | while read -r path; do "$path"; done | xargs) == "${names[*]}" ]]
}

downloads_once_when_run_concurrently() {
  local runs=() id
  for id in 1 2 3 4; do
    run "$programs" kube-apiserver >"path$id" &
    runs+=($!)
  done
  for id in "${runs[@]}"; do wait "$id" || return 1; done
  [[ $(sort -u path? | wc -l) == 1 && $(grep -c '/kube-apiserver$' requests) == 1 ]]
}

keeps_nothing_with_a_wrong_checksum() {
  refused "wrong checksum" "$programs" kubelet && [[ -z $(find target -name kubelet -o -name 'partial.*') ]]
}

names_a_release_that_is_missing() { refused "could not download .*kube-scheduler" "$programs" kube-scheduler; }

refuses_an_unknown_name() { refused "unknown program 'kubeadm'" "$programs" helm kubeadm; }

prefers_assets_to_the_path() {
  stub assets/kubectl v1.30.0
  stub path/kubectl v1.34.30
  [[ $(run KUBEBUILDER_ASSETS=assets PATH="$work/path:$work/tools" "$programs" kubectl) == "$work/assets/kubectl" &&
    $(run PATH="$work/path:$work/tools" "$programs" kubectl) == "$work/path/kubectl" ]]
}

passes_over_other_versions_when_one_is_asked_for() {
  local places=(KUBEBUILDER_ASSETS=assets PATH="$work/path:$work/tools")
  [[ $(run "${places[@]}" PODMEND_KUBERNETES=1.34.3 "$programs" kubectl) == "$work"/target/* &&
    $(run "${places[@]}" PODMEND_KUBERNETES=1.34.30 "$programs" kubectl) == "$work/path/kubectl" ]]
}

passes_over_a_helm_of_another_major_version() {
  stub path/helm v3.19.0+g3d8990f
  [[ $(run PATH="$work/path:$work/tools" "$programs" helm) == "$work"/target/* ]] || return 1
  stub path/helm "v$helm"
  [[ $(run PATH="$work/path:$work/tools" "$programs" helm) == "$work/path/helm" ]]
}

downloads_when_conda_forge_fails() {
  mkdir failing
  ln -s "$(type -P false)" failing/micromamba
  [[ $(run PATH="$work/failing:$work/tools" CARGO_TARGET_DIR="$work/other" "$programs" helm) == "$work"/other/* ]]
}

for test in downloads_each_kind_of_release downloads_once_when_run_concurrently \
  keeps_nothing_with_a_wrong_checksum names_a_release_that_is_missing refuses_an_unknown_name \
  prefers_assets_to_the_path passes_over_other_versions_when_one_is_asked_for \
  passes_over_a_helm_of_another_major_version downloads_when_conda_forge_fails; do
  if ! "$test"; then
    echo "FAILED: ${test//_/ }" >&2
    cat stderr >&2
    exit 1
  fi
  echo "ok: ${test//_/ }"
done
