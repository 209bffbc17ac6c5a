name: CI

on:
  push:
    branches: [main]
  pull_request:

permissions:
  contents: read

concurrency:
  group: ${{ github.workflow }}-${{ github.ref }}
  cancel-in-progress: true

jobs:
  check:
    name: ${{ matrix.script }}
    strategy:
      fail-fast: false
      matrix:
        script: [.ci/run, scripts/build-wheel]
    runs-on: ubuntu-latest
    # scripts/needs names the packages of Debian 12.
    container: rust:1.95-bookworm
    timeout-minutes: 45
    steps:
      - uses: actions/checkout@v4
      - uses: mamba-org/setup-micromamba@v2
        with:
          init-shell: none
          micromamba-binary-path: /usr/local/bin/micromamba
      - run: git config --global --add safe.directory '*'
      - run: rustup component add clippy rustfmt
      - run: ${{ matrix.script }}
      - if: matrix.script == 'scripts/build-wheel'
        uses: actions/upload-artifact@v4
        with:
          name: wheel
          path: target/wheels/*.whl
