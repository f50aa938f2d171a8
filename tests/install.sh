#!/usr/bin/env bash
# Installs podmend from this repository's last commit and from its packaged crate, and mends a pod with each
# binary outside the checkout. The builds are not optimised, and share target/, which keeps this quick.
set -euo pipefail
project=$(cd "$(dirname "$0")/.." && pwd)
export CARGO_TARGET_DIR=${CARGO_TARGET_DIR:-$project/target}
scratch=$(mktemp -d)
trap 'rm -rf "$scratch"' EXIT

install_and_mend() {
  cargo install --quiet --locked --debug --force --root "$scratch/root" "$@"
  rm -rf "$scratch"/podmend-*
  "$scratch/root/bin/podmend" preview --config "$scratch/baseline.yaml" "$scratch/pod.yaml" >"$scratch/out"
  grep -F 'initContainers[fixdatadir] removed (preset mysql-operator)' "$scratch/out"
}

cp "$project/tests/corpus/mysql-server.yaml" "$scratch/pod.yaml"
echo 'presets: [mysql-operator]' >"$scratch/baseline.yaml"
cd "$scratch"
install_and_mend --git "file://$project" podmend

rm -f "$CARGO_TARGET_DIR"/package/podmend-*.crate
cargo package --quiet --locked --no-verify --allow-dirty --manifest-path "$project/Cargo.toml"
tar -xzf "$CARGO_TARGET_DIR"/package/podmend-*.crate
install_and_mend --path podmend-*
