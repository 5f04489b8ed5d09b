name: release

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
          - { os: ubuntu-22.04, target: x86_64-unknown-linux-gnu }
          - { os: ubuntu-22.04-arm, target: aarch64-unknown-linux-gnu }
          - { os: macos-latest, target: aarch64-apple-darwin }
          - { os: macos-15-intel, target: x86_64-apple-darwin }
          - { os: windows-latest, target: x86_64-pc-windows-msvc }
    runs-on: ${{ matrix.os }}
    defaults:
      run:
        shell: bash
    env:
      NAME: toolkiln-${{ github.ref_name }}-${{ matrix.target }}
    steps:
      - uses: actions/checkout@v5
        with:
          persist-credentials: false
      - run: rustup update stable --no-self-update && cargo build --locked --release
      - name: Check the version, and the main job
        run: |
          test "$(target/release/toolkiln --version)" = "toolkiln ${GITHUB_REF_NAME#v}"
          target/release/toolkiln call examples/notes/openapi.yaml list_notes --mock
      - name: Pack
        run: |
          mkdir -p "$NAME/completions" dist
          cp README.md LICENSE CHANGELOG.md "$NAME"
          for shell in bash zsh fish powershell; do
            target/release/toolkiln completions "$shell" >"$NAME/completions/toolkiln.$shell"
          done
          if [[ $RUNNER_OS == Windows ]]; then
            cp target/release/toolkiln.exe "$NAME" && 7z a "dist/$NAME.zip" "$NAME"
          else
            cp target/release/toolkiln "$NAME" && tar czf "dist/$NAME.tar.gz" "$NAME"
          fi
      - uses: actions/upload-artifact@v4
        with:
          name: ${{ matrix.target }}
          path: dist/*

  publish:
    needs: build
    runs-on: ubuntu-latest
    permissions:
      contents: write
    steps:
      - uses: actions/download-artifact@v5
        with:
          merge-multiple: true
      - run: |
          sha256sum toolkiln-* >SHA256SUMS
          gh release create "$GITHUB_REF_NAME" --repo "$GITHUB_REPOSITORY" --draft --verify-tag toolkiln-* SHA256SUMS
        env:
          GH_TOKEN: ${{ github.token }}
