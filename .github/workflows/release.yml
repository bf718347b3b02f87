# A tag such as v0.1.0 builds every package and attaches them to a draft release. They go to the
# registries only if the repository variable PUBLISH is "true", through trusted publishing.
name: Release

on:
  push:
    tags: ["v*"]

permissions:
  contents: read

jobs:
  build:
    strategy:
      matrix:
        include:
          - { os: ubuntu-latest, platform: linux-x64 }
          - { os: ubuntu-24.04-arm, platform: linux-arm64 }
          - { os: macos-15-intel, platform: darwin-x64 }
          - { os: macos-latest, platform: darwin-arm64 }
          - { os: windows-latest, platform: win32-x64 }
    runs-on: ${{ matrix.os }}
    defaults:
      run:
        shell: bash
    steps:
      - uses: actions/checkout@v7
      - uses: PyO3/maturin-action@v1
        with:
          rust-toolchain: "1.95"
          manylinux: 2_28
          args: --release --out dist
      - name: Take the binary from the wheel, and try it
        run: |
          python -m zipfile --extract dist/*.whl "$RUNNER_TEMP/wheel"
          mkdir -p "binaries/${{ matrix.platform }}"
          install "$RUNNER_TEMP"/wheel/*.data/scripts/toolfold* "binaries/${{ matrix.platform }}"
          test "$(binaries/${{ matrix.platform }}/toolfold --version)" = "toolfold ${GITHUB_REF_NAME#v}"
          binaries/${{ matrix.platform }}/toolfold demo
      - uses: actions/upload-artifact@v7
        with:
          name: ${{ matrix.platform }}
          path: |
            dist
            binaries

  release:
    needs: build
    runs-on: ubuntu-latest
    permissions:
      contents: write
    steps:
      - uses: actions/checkout@v7
      - uses: actions/download-artifact@v7
        with:
          merge-multiple: true
      - name: Pack the archives and the npm tarball
        run: |
          pairs=()
          for binary in binaries/*/*; do
            platform=$(basename "$(dirname "$binary")")
            pairs+=("$platform=$binary")
            chmod +x "$binary"
            tar czf "dist/toolfold-$platform.tar.gz" LICENSE-* -C "binaries/$platform" "$(basename "$binary")"
          done
          scripts/pack-npm dist "${pairs[@]}"
      - run: gh release create "$GITHUB_REF_NAME" --draft --verify-tag --notes-file CHANGELOG.md dist/*
        env:
          GH_TOKEN: ${{ github.token }}
      - uses: actions/upload-artifact@v7
        with:
          name: packages
          path: dist

  publish:
    if: vars.PUBLISH == 'true'
    needs: release
    runs-on: ubuntu-latest
    environment: release
    permissions:
      contents: read
      id-token: write
    steps:
      - uses: actions/checkout@v7
      - uses: actions/download-artifact@v7
        with:
          name: packages
          path: dist
      - uses: actions/setup-node@v7
        with:
          node-version: 24
      - run: rustup default 1.95
      - id: crates
        uses: rust-lang/crates-io-auth-action@v1
      - run: cargo publish --locked --workspace
        env:
          CARGO_REGISTRY_TOKEN: ${{ steps.crates.outputs.token }}
      - run: pipx run uv publish --trusted-publishing always dist/*.whl
      - run: npm publish ./dist/*.tgz
