name: CI

on:
  push:
    branches: [main]
  pull_request:
  workflow_call:

permissions:
  contents: read

env:
  RUSTUP_TOOLCHAIN: "1.95"

jobs:
  test:
    runs-on: ubuntu-24.04
    timeout-minutes: 60
    steps:
      - uses: actions/checkout@v4
        with:
          persist-credentials: false
      - run: rustup toolchain install "$RUSTUP_TOOLCHAIN" --profile minimal --component clippy,rustfmt
      - uses: mamba-org/setup-micromamba@v2
      - uses: actions/cache@v4
        with:
          path: |
            ~/.cargo/registry
            target
          key: test-${{ env.RUSTUP_TOOLCHAIN }}-${{ hashFiles('Cargo.lock') }}
          restore-keys: test-${{ env.RUSTUP_TOOLCHAIN }}-
      - run: .ci/run

  # The commands of docs/running.md, with the Dockerfile's own image.
  kind:
    runs-on: ubuntu-24.04
    timeout-minutes: 40
    steps:
      - uses: actions/checkout@v4
        with:
          persist-credentials: false
      - name: Build the image and install the chart
        run: |
          image=podmend:$(sed -n 's/^appVersion: //p' deploy/chart/Chart.yaml)
          docker build -f deploy/Dockerfile -t "$image" .
          kind create cluster --wait 2m
          kind load docker-image "$image"
          kubectl apply -f deploy/namespace.yaml
          helm install podmend deploy/chart -n podmend-system --wait
      - name: Admit a pod that needs mending
        working-directory: tests/node
        run: |
          source lib/podmend.sh
          new_namespace probe "$mend" "$restricted"
          eventually "the pod to be admitted" admits_plain_pod probe
      - if: failure()
        run: kubectl -n podmend-system logs -l app.kubernetes.io/name=podmend --prefix --tail=-1
