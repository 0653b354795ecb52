name: CI
on:
  push:
    branches: [main]
  pull_request:
  schedule:
    - cron: "17 2 * * *"
permissions:
  contents: read
jobs:
  checks:
    runs-on: ubuntu-24.04
    timeout-minutes: ${{ github.event_name == 'schedule' && 300 || 75 }}
    container:
      image: debian:12
      # The tests make namespaces of their own.
      options: --privileged --init
    steps:
      - run: apt-get update && apt-get install -y --no-install-recommends bzip2 ca-certificates curl git
      - uses: actions/checkout@v4
      - uses: mamba-org/setup-micromamba@v2
        with:
          init-shell: none
      - run: .ci/run
        env:
          # The nightly run includes the slowest tests.
          JDIAG_TEST_THOROUGH: ${{ github.event_name == 'schedule' && '1' || '' }}
