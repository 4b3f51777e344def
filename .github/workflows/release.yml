name: Release

on:
  push:
    tags: ["v*"]

permissions:
  contents: read

jobs:
  build:
    strategy:
      fail-fast: false
      matrix:
        include:
          # AlmaLinux 8 has glibc 2.28, the oldest that the dependencies' wheels run on.
          - { platform: linux-x86_64, runner: ubuntu-24.04, container: "almalinux:8" }
          - { platform: linux-aarch64, runner: ubuntu-24.04-arm, container: "almalinux:8" }
          - { platform: macos-arm64, runner: macos-15, container: "" }
    runs-on: ${{ matrix.runner }}
    container: ${{ matrix.container }}
    steps:
      - if: matrix.container != ''
        run: dnf install -y binutils bzip2 diffutils git gzip tar which
      - uses: actions/checkout@v4
      - uses: astral-sh/setup-uv@v6
      - uses: mamba-org/setup-micromamba@v2
        with:
          init-shell: none
      - run: packaging/build.sh
      - name: Smoke-test the file
        run: uv run --locked --python 3.11 pytest -m slow tests/test_executable.py
      - run: mv dist/recall dist/recall-${{ matrix.platform }}
      - uses: actions/upload-artifact@v4
        with:
          name: ${{ matrix.platform }}
          path: dist/recall-*
          compression-level: 0

  publish:
    needs: build
    runs-on: ubuntu-24.04
    permissions:
      contents: write
    steps:
      - uses: actions/checkout@v4
      - uses: actions/download-artifact@v4
        with:
          path: dist
          merge-multiple: true
      - name: Write the checksums, the installer and the formula
        run: |
          repository=$GITHUB_SERVER_URL/$GITHUB_REPOSITORY
          python3 packaging/release.py dist --tag "$GITHUB_REF_NAME" --homepage "$repository" \
            --url "$repository/releases/download/$GITHUB_REF_NAME"
          ruby -c dist/recall.rb
      - run: gh release create "$GITHUB_REF_NAME" dist/* --verify-tag --generate-notes
        env:
          GH_TOKEN: ${{ github.token }}
