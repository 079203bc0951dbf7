# Every job is a make target, which installs what it lacks and runs the same way anywhere.
name: test

on:
  push:
    branches: [main]
  pull_request:
  schedule:
    - cron: "17 3 * * 1"
  workflow_dispatch:

permissions:
  contents: read

concurrency:
  group: ${{ github.event_name }}-${{ github.ref }}
  cancel-in-progress: true

jobs:
  test:
    name: ${{ matrix.command }}
    runs-on: ubuntu-24.04
    timeout-minutes: 120
    container:
      image: rust:1.95-bookworm
      # The tests kill servers, whose orphans must be reaped, and run parallel queries.
      options: --init --shm-size=2g
    strategy:
      fail-fast: false
      matrix:
        command:
          - .ci/run
          - make test-postgresql-14
          - make test-postgresql-15
          - make test-postgresql-16
          - make test-postgresql-17
          - make test-postgresql-18
          - make test-pg-upgrade
          - make test-packages
          - make test-cpus
          - make test-assertions
          - make test-valgrind
          - make lint-workflows
    steps:
      - uses: actions/checkout@v4
        with:
          fetch-depth: 0  # test-packages builds the last release
      - uses: mamba-org/setup-micromamba@v2
        with:
          init-shell: none
          micromamba-binary-path: /usr/local/bin/micromamba
      - name: Prepare the container
        run: |
          git config --global --add safe.directory '*'
          rustup component add clippy rustfmt
          scripts/prerequisites run
      - run: ${{ matrix.command }}

  image:
    name: make image (${{ matrix.target }})
    runs-on: ubuntu-24.04
    timeout-minutes: 60
    strategy:
      fail-fast: false
      matrix:
        target: [cpu, gpu]
    steps:
      - uses: actions/checkout@v4
      - run: make image ARGS=--target=${{ matrix.target }}
