#!/usr/bin/env bash
# Tests how programs.sh finds programs, and that it installs each of them once.
set -euo pipefail

programs=$(dirname "$(realpath "$0")")/programs.sh
work=$(mktemp -d)
trap 'rm -rf "$work"' EXIT
cd "$work"
helm=$(grep -oP '^readonly .*\bhelm=\K[0-9.]+' "$programs")

# stub PATH OUTPUT
stub() {
  mkdir -p "${1%/*}"
  printf '#!/bin/sh\necho %s\n' "$2" >"$1"
  chmod +x "$1"
}

# A PATH with no package manager and none of the programs.
mkdir tools
for tool in bash chmod dirname flock mkdir mktemp mv rm; do
  ln -s "$(command -v "$tool")" tools/
done

# run [VARIABLE=VALUE...] PROGRAMS NAME...
run() { env -i PATH="$work/tools" CARGO_TARGET_DIR="$work/target" "$@" 2>>stderr; }

# A micromamba that notes each call, and gives every package the same two programs.
mkdir installer
cat >installer/micromamba <<SCRIPT
#!/bin/sh
echo "\$*" >>"$work/calls"
mkdir -p "\$5/bin" && : >"\$5/bin/helm" && : >"\$5/bin/kubectl"
SCRIPT
chmod +x installer/micromamba
with_installer=$work/installer:$work/tools

refused() {
  local message=$1 output
  shift
  : >stderr
  ! output=$(run "$@") && [[ -z $output ]] && grep -q "$message" stderr
}

says_what_to_install_without_micromamba() { refused "cannot get etcd: install micromamba" "$programs" etcd; }

keeps_nothing_of_a_package_without_the_program() {
  ! run PATH="$with_installer" "$programs" etcd && [[ -z $(find target -name etcd -type f -o -name 'partial.*') ]]
}

installs_once_when_run_concurrently() {
  local runs=() id
  for id in 1 2 3 4; do
    run PATH="$with_installer" "$programs" helm kubectl >"path$id" &
    runs+=($!)
  done
  for id in "${runs[@]}"; do wait "$id" || return 1; done
  [[ $(sort -u path? | wc -l) == 2 && $(grep -c kubernetes-helm calls) == 1 ]]
}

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

for test in says_what_to_install_without_micromamba keeps_nothing_of_a_package_without_the_program \
  installs_once_when_run_concurrently refuses_an_unknown_name prefers_assets_to_the_path \
  passes_over_other_versions_when_one_is_asked_for passes_over_a_helm_of_another_major_version; do
  if ! "$test"; then
    echo "FAILED: ${test//_/ }" >&2
    cat stderr >&2
    exit 1
  fi
  echo "ok: ${test//_/ }"
done
