# A tag such as v0.1.0 publishes the image and the chart to the repository owner's GitHub container
# registry, and the binaries as a GitHub release.
name: Release

on:
  push:
    tags: ["v[0-9]*"]

permissions:
  contents: read

env:
  RUSTUP_TOOLCHAIN: "1.95"

defaults:
  run:
    shell: bash

jobs:
  ci:
    uses: ./.github/workflows/ci.yml

  names:
    runs-on: ubuntu-24.04
    outputs:
      version: ${{ steps.names.outputs.version }}
      registry: ${{ steps.names.outputs.registry }}
    steps:
      - uses: actions/checkout@v4
        with:
          persist-credentials: false
      - id: names
        name: Check that the tag is the version of the crate and of the chart
        run: |
          version=${GITHUB_REF_NAME#v}
          grep -Fx "version = \"$version\"" Cargo.toml
          grep -Fx "version: $version" deploy/chart/Chart.yaml
          grep -Fx "appVersion: $version" deploy/chart/Chart.yaml
          echo "version=$version" >>"$GITHUB_OUTPUT"
          echo "registry=ghcr.io/${GITHUB_REPOSITORY_OWNER,,}" >>"$GITHUB_OUTPUT"

  linux:
    needs: [ci, names]
    strategy:
      matrix:
        include:
          - {arch: amd64, runner: ubuntu-24.04}
          - {arch: arm64, runner: ubuntu-24.04-arm}
    runs-on: ${{ matrix.runner }}
    permissions:
      contents: read
      packages: write
    env:
      IMAGE: ${{ needs.names.outputs.registry }}/podmend:${{ needs.names.outputs.version }}-${{ matrix.arch }}
      ARCHIVE: podmend-${{ needs.names.outputs.version }}-linux-${{ matrix.arch }}.tar.gz
    steps:
      - uses: actions/checkout@v4
        with:
          persist-credentials: false
      - name: Build the image and take the binary from it
        run: |
          docker build -f deploy/Dockerfile -t "$IMAGE" \
            --label "org.opencontainers.image.source=$GITHUB_SERVER_URL/$GITHUB_REPOSITORY" .
          docker run --rm "$IMAGE" config show
          docker cp "$(docker create "$IMAGE"):/podmend" podmend
          tar -czf "$ARCHIVE" podmend LICENSE
      - name: Push the image
        env:
          GH_TOKEN: ${{ github.token }}
        run: |
          docker login ghcr.io --username "$GITHUB_ACTOR" --password-stdin <<<"$GH_TOKEN"
          docker push "$IMAGE"
      - uses: actions/upload-artifact@v4
        with:
          name: binary-linux-${{ matrix.arch }}
          path: ${{ env.ARCHIVE }}

  macos:
    needs: [ci, names]
    runs-on: macos-15
    env:
      ARCHIVE: podmend-${{ needs.names.outputs.version }}-darwin-arm64.tar.gz
    steps:
      - uses: actions/checkout@v4
        with:
          persist-credentials: false
      - run: |
          rustup toolchain install "$RUSTUP_TOOLCHAIN" --profile minimal
          cargo build --profile dist --locked --bin podmend
          target/dist/podmend config show
          tar -czf "$ARCHIVE" LICENSE -C target/dist podmend
      - uses: actions/upload-artifact@v4
        with:
          name: binary-darwin-arm64
          path: ${{ env.ARCHIVE }}

  publish:
    needs: [names, linux, macos]
    runs-on: ubuntu-24.04
    permissions:
      contents: write
      packages: write
    env:
      VERSION: ${{ needs.names.outputs.version }}
      REGISTRY: ${{ needs.names.outputs.registry }}
      GH_TOKEN: ${{ github.token }}
    steps:
      - uses: actions/checkout@v4
        with:
          persist-credentials: false
      - uses: actions/download-artifact@v4
        with:
          pattern: binary-*
          merge-multiple: true
          path: dist
      - name: Join the images under one tag
        run: |
          docker login ghcr.io --username "$GITHUB_ACTOR" --password-stdin <<<"$GH_TOKEN"
          docker buildx imagetools create --tag "$REGISTRY/podmend:$VERSION" "$REGISTRY/podmend:$VERSION"-{amd64,arm64}
      - name: Push the chart, pointing at that image
        run: |
          yq --inplace '.image.registry = strenv(REGISTRY)' deploy/chart/values.yaml
          helm package deploy/chart --destination dist
          helm registry login ghcr.io --username "$GITHUB_ACTOR" --password-stdin <<<"$GH_TOKEN"
          helm push "dist/podmend-$VERSION.tgz" "oci://$REGISTRY/charts"
      - name: Make the release
        run: |
          (cd dist && sha256sum podmend-* >SHA256SUMS)
          gh release create "$GITHUB_REF_NAME" --verify-tag --generate-notes dist/*
