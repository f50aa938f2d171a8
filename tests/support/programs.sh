#!/usr/bin/env bash
# Prints the absolute path of each named program, one a line, and installs what is missing.
#
#   programs.sh NAME...
#
# It looks in $KUBEBUILDER_ASSETS, then on PATH, and passes over a Helm or a Prometheus of another
# major version than the tests need. What is in neither goes under target/programs:
# from conda-forge if micromamba, conda or pixi is there, else from the official release, whose
# checksum is verified. docker-registry comes from apt in place of conda-forge.
#
#   PODMEND_KUBERNETES     the Kubernetes version; when set, no other version is accepted
#   PODMEND_KUBERNETES_URL, PODMEND_ETCD_URL, PODMEND_HELM_URL, PODMEND_TRIVY_URL,
#   PODMEND_PROMETHEUS_URL, PODMEND_KYVERNO_URL
#                          mirrors of the official releases
set -euo pipefail

readonly known="etcd kube-apiserver kube-controller-manager kube-scheduler kubelet kubectl \
helm trivy docker-registry prometheus kyverno"
kubernetes=${PODMEND_KUBERNETES:-1.34.3}
readonly kubernetes=${kubernetes#v}
readonly etcd=3.5.21 helm=4.2.0 trivy=0.70.0 registry=2.8.3 prometheus=2.34.0 kyverno=1.17.1

project=$(cd "$(dirname "${BASH_SOURCE[0]}")/../.." && pwd)
store=${CARGO_TARGET_DIR:-$project/target}/programs
[[ $store == /* ]] || store=$project/$store

say() { echo "programs.sh: $*" >&2; }
die() { say "$*"; exit 1; }
have() { command -v "$1" >/dev/null; }

stored_path() {
  case $1 in
    etcd) echo "$store/etcd/etcd" ;;
    helm) echo "$store/helm-$helm/helm" ;;
    trivy) echo "$store/trivy-$trivy/trivy" ;;
    prometheus) echo "$store/prometheus-$prometheus/prometheus" ;;
    kyverno) echo "$store/kyverno-$kyverno/kyverno" ;;
    docker-registry) echo "$store/docker-registry/docker-registry" ;;
    *) echo "$store/kubernetes-$kubernetes/$1" ;;
  esac
}

# usable NAME PATH
usable() {
  [[ -f $2 && -x $2 ]] || return 1
  local reported flags=(--version) pattern
  case $1 in
    helm) flags=(version --short) pattern="(^|[[:space:]])v${helm%%.*}\\." ;;
    prometheus) pattern="version ${prometheus%%.*}\\." ;;
    kube*)
      [[ -n ${PODMEND_KUBERNETES:-} ]] || return 0
      pattern="v${kubernetes//./\\.}([^0-9]|\$)"
      [[ $1 != kubectl ]] || flags=(version --client)
      ;;
    *) return 0 ;;
  esac
  reported=$("$2" "${flags[@]}" 2>&1) && [[ $reported =~ $pattern ]]
}

find_program() {
  local folder folders
  IFS=: read -ra folders <<<"${KUBEBUILDER_ASSETS:-}:$PATH"
  for folder in "${folders[@]}"; do
    if [[ -n $folder ]] && usable "$1" "$folder/$1"; then
      echo "$(cd "$folder" >/dev/null && pwd)/$1"
      return
    fi
  done
  return 1
}

# keep NAME FILE: a rename, so that a concurrent run sees the whole program or none.
keep() {
  local path
  path=$(stored_path "$1")
  mkdir -p "${path%/*}" && chmod +x "$2" && mv -f "$2" "$path"
}

# conda_create TOOL PACKAGE: leaves the package's programs in $scratch/TOOL/bin.
conda_create() {
  local prefix=$scratch/$1
  if [[ $1 == pixi ]]; then
    pixi init --channel conda-forge "$prefix" &&
      pixi add --manifest-path "$prefix/pixi.toml" "$2" &&
      ln -s .pixi/envs/default/bin "$prefix/bin"
  else
    "$1" create --yes --quiet --prefix "$prefix" --override-channels --channel conda-forge "$2"
  fi
}

from_conda_forge() {
  local name=$1 package programs=$1 program tool
  case $name in
    etcd) package=etcd ;;
    helm) package=kubernetes-helm=$helm ;;
    trivy) package=trivy=$trivy ;;
    prometheus) package=prometheus=$prometheus ;;
    kyverno) package=kyverno-cli=$kyverno ;;
    kubectl) package=kubernetes-client=$kubernetes ;;
    *)
      package=kubernetes-server=$kubernetes
      programs="kube-apiserver kube-controller-manager kube-scheduler kubelet"
      ;;
  esac
  for tool in micromamba conda pixi; do
    have "$tool" || continue
    say "installing $package from conda-forge with $tool"
    if conda_create "$tool" "$package" &>"$scratch/log" && [[ -x $scratch/$tool/bin/$name ]]; then
      for program in $programs; do
        [[ ! -x $scratch/$tool/bin/$program ]] || keep "$program" "$scratch/$tool/bin/$program" || return 1
      done
      return 0
    fi
    tail -n 10 "$scratch/log" >&2
    say "$tool could not install $package"
  done
  return 1
}

# conda-forge has no image registry. Unpacking Debian's package takes no root.
from_debian() {
  have apt-get && have dpkg-deb || return 1
  say "unpacking $1 from apt"
  mkdir -p "$scratch/apt/partial"
  local options=(-qq -o "Dir::State::Lists=$scratch/apt" -o "Dir::Cache=$scratch/apt" -o "APT::Sandbox::User=$(id -un)")
  (cd "$scratch" && { apt-get -qq download "$1" || { apt-get "${options[@]}" update && apt-get "${options[@]}" download "$1"; }; }) &>"$scratch/log" &&
    dpkg-deb -x "$scratch/$1"_*.deb "$scratch/deb" && keep "$1" "$scratch/deb/usr/bin/$1"
}

fetch() {
  curl --fail --silent --show-error --location --retry 2 --connect-timeout 20 --output "$2" "$1" ||
    die "could not download $1; put the program on PATH or in KUBEBUILDER_ASSETS"
}

# fetch_verified URL CHECKSUMS_URL: the checksum file is a bare hash or `sha256sum` output.
fetch_verified() {
  local wanted actual sha256=(sha256sum)
  have sha256sum || sha256=(shasum -a 256)
  say "downloading $1"
  fetch "$2" "$scratch/checksums"
  wanted=$(awk -v file="${1##*/}" 'NF == 1 || $2 == file || $2 == "*" file { print $1; exit }' "$scratch/checksums")
  [[ -n $wanted ]] || die "$2 has no checksum for ${1##*/}"
  fetch "$1" "$scratch/download"
  actual=$("${sha256[@]}" <"$scratch/download")
  [[ ${actual%% *} == "$wanted" ]] || die "wrong checksum for $1: it is ${actual%% *}, and $2 says $wanted"
}

from_release() {
  local name=$1 os arch base member platform
  have curl || die "cannot get $name: install micromamba, conda, pixi or curl"
  case $(uname -s) in
    Linux) os=linux platform=Linux ;;
    Darwin) os=darwin platform=macOS ;;
    *) die "no release of $name is known for $(uname -s)" ;;
  esac
  case $(uname -m) in
    x86_64) arch=amd64 platform+=-64bit ;;
    aarch64 | arm64) arch=arm64 platform+=-ARM64 ;;
    *) die "no release of $name is known for $(uname -m)" ;;
  esac
  case $os/$name in
    */helm)
      base=${PODMEND_HELM_URL:-https://get.helm.sh}/helm-v$helm-$os-$arch.tar.gz
      fetch_verified "$base" "$base.sha256sum"
      member=$os-$arch/helm
      ;;
    */trivy)
      base=${PODMEND_TRIVY_URL:-https://github.com/aquasecurity/trivy/releases/download}/v$trivy/trivy_$trivy
      fetch_verified "${base}_$platform.tar.gz" "${base}_checksums.txt"
      member=trivy
      ;;
    */prometheus)
      base=${PODMEND_PROMETHEUS_URL:-https://github.com/prometheus/prometheus/releases/download}/v$prometheus
      member=prometheus-$prometheus.$os-$arch/prometheus
      fetch_verified "$base/${member%/*}.tar.gz" "$base/sha256sums.txt"
      ;;
    */kyverno)
      base=${PODMEND_KYVERNO_URL:-https://github.com/kyverno/kyverno/releases/download}/v$kyverno
      fetch_verified "$base/kyverno-cli_v${kyverno}_${os}_${arch/amd64/x86_64}.tar.gz" "$base/checksums.txt"
      member=kyverno
      ;;
    linux/etcd)
      base=${PODMEND_ETCD_URL:-https://github.com/etcd-io/etcd/releases/download}/v$etcd
      fetch_verified "$base/etcd-v$etcd-linux-$arch.tar.gz" "$base/SHA256SUMS"
      member=etcd-v$etcd-linux-$arch/etcd
      ;;
    linux/docker-registry)
      base=https://github.com/distribution/distribution/releases/download/v$registry/registry_${registry}_linux_$arch.tar.gz
      fetch_verified "$base" "$base.sha256"
      member=registry
      ;;
    linux/kube* | */kubectl)
      base=${PODMEND_KUBERNETES_URL:-https://dl.k8s.io/release}/v$kubernetes/bin/$os/$arch/$name
      fetch_verified "$base" "$base.sha256"
      keep "$name" "$scratch/download"
      return
      ;;
    *) die "$name is downloaded only for Linux; put it on PATH or in KUBEBUILDER_ASSETS" ;;
  esac
  tar -xzf "$scratch/download" -C "$scratch" "$member" || die "the release of $name has no $member"
  keep "$name" "$scratch/$member"
}

install_program() (
  mkdir -p "$store"
  # The lock only saves repeated work: `keep` is safe without it.
  if have flock; then
    exec 9>"$store/lock"
    flock 9
  fi
  [[ ! -x $(stored_path "$1") ]] || return 0
  scratch=$(mktemp -d "$store/partial.XXXXXX")
  trap 'rm -rf "$scratch"' EXIT
  if [[ $1 == docker-registry ]]; then
    from_debian "$1" || from_release "$1"
  else
    from_conda_forge "$1" || from_release "$1"
  fi
)

if (($# == 0)); then
  say "usage: programs.sh NAME...  (names: $known)"
  exit 2
fi
for name; do
  if [[ $name == *" "* || " $known " != *" $name "* ]]; then
    say "unknown program '$name' (names: $known)"
    exit 2
  fi
done
[[ $kubernetes =~ ^[0-9]+\.[0-9]+\.[0-9]+$ ]] ||
  { say "PODMEND_KUBERNETES is '$kubernetes'; give a full version, such as 1.34.3"; exit 2; }

for name; do
  find_program "$name" && continue
  path=$(stored_path "$name")
  [[ -x $path ]] || install_program "$name" </dev/null >&2
  echo "$path"
done
