name: Test

on:
  push:
    branches: [main]
  pull_request:

permissions:
  contents: read

jobs:
  everything:
    runs-on: ubuntu-latest
    timeout-minutes: 40
    steps:
      - uses: actions/checkout@v5
      - uses: mamba-org/setup-micromamba@v3
      - uses: Swatinem/rust-cache@v2
      - run: .ci/run
        shell: bash -el {0}
        env:
          CHROMIUM: /usr/bin/google-chrome
