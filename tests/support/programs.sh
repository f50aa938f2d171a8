#!/usr/bin/env bash
# Prints the absolute path of each named program, one a line, and installs what is missing.
#
#   programs.sh NAME...
#
# It looks in $KUBEBUILDER_ASSETS, then on PATH, and passes over a Helm or a Prometheus of another
# major version than the tests need. What is in neither goes under target/programs: from conda-forge
# with micromamba, and docker-registry from apt.
#
#   PODMEND_KUBERNETES     the Kubernetes version; when set, no other version is accepted
set -euo pipefail

readonly known="etcd kube-apiserver kube-controller-manager kube-scheduler kubelet kubectl \
helm trivy docker-registry prometheus kyverno"
kubernetes=${PODMEND_KUBERNETES:-1.34.3}
readonly kubernetes=${kubernetes#v}
readonly helm=4.2.0 trivy=0.70.0 prometheus=2.34.0 kyverno=1.17.1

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

from_conda_forge() {
  local name=$1 package programs=$1 program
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
  have micromamba || die "cannot get $name: install micromamba, or put $name on PATH or in KUBEBUILDER_ASSETS"
  say "installing $package from conda-forge"
  micromamba create --yes --quiet --prefix "$scratch/env" --override-channels --channel conda-forge "$package" ||
    die "micromamba could not install $package"
  for program in $programs; do keep "$program" "$scratch/env/bin/$program"; done
}

# conda-forge has no image registry. Unpacking Debian's package takes no root.
from_debian() {
  have apt-get || die "cannot get $1 without apt: put it on PATH or in KUBEBUILDER_ASSETS"
  say "unpacking $1 from apt"
  mkdir -p "$scratch/apt/partial"
  local options=(-qq -o "Dir::State::Lists=$scratch/apt" -o "Dir::Cache=$scratch/apt" -o "APT::Sandbox::User=$(id -un)")
  cd "$scratch"
  apt-get -qq download "$1" || { apt-get "${options[@]}" update && apt-get "${options[@]}" download "$1"; }
  dpkg-deb -x "$1"_*.deb deb
  keep "$1" "deb/usr/bin/$1"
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
    from_debian "$1"
  else
    from_conda_forge "$1"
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
