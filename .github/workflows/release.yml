# A tag such as v0.1.0 builds and tests every package, and attaches them to a draft release. They go
# to the registries if the repository variable PUBLISH is "true". A run started by hand is a dry run,
# which stops after the tests. docs/releasing.md has the set-up.
name: Release

on:
  push:
    tags: ["v*"]
  workflow_dispatch:

permissions:
  contents: read

concurrency:
  group: release-${{ github.event_name }}-${{ github.ref }}

defaults:
  run:
    shell: bash

env:
  RUST: "1.95"
  MATURIN: 1.17.3
  TWINE: 7.0.0

jobs:
  version:
    runs-on: ubuntu-24.04
    steps:
      - uses: actions/checkout@3d3c42e5aac5ba805825da76410c181273ba90b1 # v7.0.1
        with: { persist-credentials: false }
      - run: scripts/release check "$TAG"
        env:
          TAG: ${{ github.ref_type == 'tag' && github.ref_name || '' }}

  sources:
    needs: version
    runs-on: ubuntu-24.04
    timeout-minutes: 90
    steps:
      - uses: actions/checkout@3d3c42e5aac5ba805825da76410c181273ba90b1 # v7.0.1
        with: { persist-credentials: false }
      - run: rustup default "$RUST"
      - name: Build each crate from its own archive
        run: cargo package --locked --workspace
      - name: Make the sdists, and install from them
        run: |
          pipx run "maturin==$MATURIN" sdist --out dist
          pipx run "maturin==$MATURIN" sdist --out dist --manifest-path bindings/python/Cargo.toml
          cd "$RUNNER_TEMP"
          python3 -m venv venv
          MATURIN_PEP517_ARGS="--profile dev" venv/bin/pip install "$GITHUB_WORKSPACE"/dist/*.tar.gz
          venv/bin/toolfold demo
          venv/bin/python -c 'import toolfold; toolfold.Fold([{"name": "get_time"}])'
      - uses: actions/upload-artifact@bbbca2ddaa5d8feaa63e36b76fdaad77386f024f # v7.0.0
        with: { name: sdists, path: dist, if-no-files-found: error }

  build:
    needs: version
    strategy:
      fail-fast: false
      matrix:
        include:
          - { os: ubuntu-24.04, platform: linux-x64, addon: libtoolfold_node.so }
          - { os: ubuntu-24.04-arm, platform: linux-arm64, addon: libtoolfold_node.so }
          - { os: macos-15-intel, platform: darwin-x64, addon: libtoolfold_node.dylib }
          - { os: macos-15, platform: darwin-arm64, addon: libtoolfold_node.dylib }
          - { os: windows-2025, platform: win32-x64, addon: toolfold_node.dll }
    runs-on: ${{ matrix.os }}
    timeout-minutes: 120
    steps:
      - uses: actions/checkout@3d3c42e5aac5ba805825da76410c181273ba90b1 # v7.0.1
        with: { persist-credentials: false }
      - name: Build the command's wheel
        uses: PyO3/maturin-action@e83996d129638aa358a18fbd1dfb82f0b0fb5d3b # v1.51.0
        with:
          maturin-version: v${{ env.MATURIN }}
          rust-toolchain: ${{ env.RUST }}
          manylinux: "2_28"
          args: --release --out built/${{ matrix.platform }}
      - name: Build the Python binding's wheel
        uses: PyO3/maturin-action@e83996d129638aa358a18fbd1dfb82f0b0fb5d3b # v1.51.0
        with:
          maturin-version: v${{ env.MATURIN }}
          rust-toolchain: ${{ env.RUST }}
          manylinux: "2_28"
          args: --release --out built/${{ matrix.platform }} --manifest-path bindings/python/Cargo.toml
          # On Linux the addon is built in the wheels' container, so that it needs no newer glibc than they do.
          before-script-linux: cargo build --locked --release --manifest-path bindings/node/Cargo.toml
      - if: runner.os != 'Linux'
        run: cargo build --locked --release --manifest-path bindings/node/Cargo.toml
      - run: cp "bindings/target/release/$ADDON" "built/$PLATFORM/addon.node"
        env:
          ADDON: ${{ matrix.addon }}
          PLATFORM: ${{ matrix.platform }}
      - uses: actions/upload-artifact@bbbca2ddaa5d8feaa63e36b76fdaad77386f024f # v7.0.0
        with:
          name: built-${{ matrix.platform }}
          path: built

  pack:
    needs: [sources, build]
    runs-on: ubuntu-24.04
    steps:
      - uses: actions/checkout@3d3c42e5aac5ba805825da76410c181273ba90b1 # v7.0.1
        with: { persist-credentials: false }
      - uses: actions/setup-node@820762786026740c76f36085b0efc47a31fe5020 # v7.0.0
        with: { node-version: 24, package-manager-cache: false }
      - uses: actions/download-artifact@3e5f45b2cfb9172054b4087a40e8e0b5a5461e7c # v8.0.1
        with: { pattern: built-*, merge-multiple: true, path: built }
      - uses: actions/download-artifact@3e5f45b2cfb9172054b4087a40e8e0b5a5461e7c # v8.0.1
        with: { name: sdists, path: dist }
      - name: Name this repository in the npm packages, as trusted publishing requires
        run: |
          for package in npm bindings/node; do
            npm pkg set --prefix "$package" repository.type=git "repository.url=git+$GITHUB_SERVER_URL/$GITHUB_REPOSITORY.git"
          done
      - run: scripts/release pack built dist
      - run: pipx run "twine==$TWINE" check --strict dist/*.whl dist/*-[0-9]*.tar.gz
      - uses: actions/upload-artifact@bbbca2ddaa5d8feaa63e36b76fdaad77386f024f # v7.0.0
        with: { name: packages, path: dist }

  test:
    needs: pack
    strategy:
      fail-fast: false
      matrix:
        os: [ubuntu-24.04, ubuntu-24.04-arm, macos-15-intel, macos-15, windows-2025]
    runs-on: ${{ matrix.os }}
    timeout-minutes: 20
    steps:
      - uses: actions/checkout@3d3c42e5aac5ba805825da76410c181273ba90b1 # v7.0.1
        with: { persist-credentials: false }
      - uses: actions/setup-node@820762786026740c76f36085b0efc47a31fe5020 # v7.0.0
        with: { node-version: 24, package-manager-cache: false }
      - uses: actions/setup-python@5fda3b95a4ea91299a34e894583c3862153e4b97 # v7.0.0
        with: { python-version: "3.11" }
      - uses: actions/download-artifact@3e5f45b2cfb9172054b4087a40e8e0b5a5461e7c # v8.0.1
        with: { name: packages, path: dist }
      - run: scripts/test-packages dist

  # No job below needs another, and each leaves out what is already there, so any can fail and be run again.

  draft:
    if: github.event_name == 'push'
    needs: test
    runs-on: ubuntu-24.04
    permissions:
      contents: write # Creates the release.
    steps:
      - uses: actions/checkout@3d3c42e5aac5ba805825da76410c181273ba90b1 # v7.0.1
        with: { persist-credentials: false }
      - uses: actions/download-artifact@3e5f45b2cfb9172054b4087a40e8e0b5a5461e7c # v8.0.1
        with: { name: packages, path: dist }
      - run: |
          gh release view "$GITHUB_REF_NAME" >/dev/null ||
            gh release create "$GITHUB_REF_NAME" --draft --verify-tag --notes-file CHANGELOG.md
          attached=$(gh release view "$GITHUB_REF_NAME" --json assets --jq '.assets[] | select(.state == "uploaded") | .name')
          for file in dist/*; do
            grep -qxF "${file#dist/}" <<<"$attached" || gh release upload --clobber "$GITHUB_REF_NAME" "$file"
          done
        env:
          GH_TOKEN: ${{ github.token }}

  crates:
    if: github.event_name == 'push' && vars.PUBLISH == 'true'
    needs: test
    runs-on: ubuntu-24.04
    # New crates wait for the registry's rate limit.
    timeout-minutes: 120
    environment: release
    permissions:
      contents: read
      id-token: write # Trusted publishing.
    env:
      # Trusted publishing cannot create a crate, so a release that has a new one needs a token.
      HAS_TOKEN: ${{ secrets.CRATES_IO_TOKEN != '' }}
    steps:
      - uses: actions/checkout@3d3c42e5aac5ba805825da76410c181273ba90b1 # v7.0.1
        with: { persist-credentials: false }
      - run: rustup default "$RUST"
      - id: trusted
        if: env.HAS_TOKEN != 'true'
        uses: rust-lang/crates-io-auth-action@c6f97d42243bad5fab37ca0427f495c86d5b1a18 # v1.0.5
      - run: scripts/release crates
        env:
          CARGO_REGISTRY_TOKEN: ${{ secrets.CRATES_IO_TOKEN || steps.trusted.outputs.token }}

  npm:
    if: github.event_name == 'push' && vars.PUBLISH == 'true'
    needs: test
    runs-on: ubuntu-24.04
    environment: release
    permissions:
      contents: read
      id-token: write # Trusted publishing, and provenance.
    steps:
      - uses: actions/checkout@3d3c42e5aac5ba805825da76410c181273ba90b1 # v7.0.1
        with: { persist-credentials: false }
      - uses: actions/setup-node@820762786026740c76f36085b0efc47a31fe5020 # v7.0.0
        with: { node-version: 24, package-manager-cache: false }
      - uses: actions/download-artifact@3e5f45b2cfb9172054b4087a40e8e0b5a5461e7c # v8.0.1
        with: { name: packages, path: dist }
      - run: scripts/release npm dist

  pypi:
    if: github.event_name == 'push' && vars.PUBLISH == 'true'
    needs: test
    strategy:
      fail-fast: false
      matrix:
        # PyPI does not let two projects that do not exist yet share a workflow and an environment.
        include:
          - { project: toolfold, environment: release }
          - { project: toolfold_agents, environment: release-agents }
    runs-on: ubuntu-24.04
    environment: ${{ matrix.environment }}
    permissions:
      id-token: write # Trusted publishing.
    steps:
      - uses: actions/download-artifact@3e5f45b2cfb9172054b4087a40e8e0b5a5461e7c # v8.0.1
        with: { name: packages, path: dist }
      - run: pipx run "twine==$TWINE" upload --non-interactive --skip-existing dist/"$PROJECT"-[0-9]*.{whl,tar.gz}
        env:
          PROJECT: ${{ matrix.project }}
