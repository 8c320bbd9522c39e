name: Release builds

on:
  push:
    tags: ["v*"]
  workflow_dispatch:

permissions:
  contents: read

jobs:
  wheel:
    strategy:
      fail-fast: false
      matrix:
        os: [ubuntu-latest, ubuntu-24.04-arm, macos-latest, windows-latest]
    runs-on: ${{ matrix.os }}
    steps:
      - uses: actions/checkout@v5
      - uses: actions/setup-python@v6
        with:
          python-version: "3.12"
      - uses: PyO3/maturin-action@v1
        with:
          args: --release --locked --out dist
          manylinux: "2_28"
      - name: Run the demo from the wheel
        shell: bash
        run: |
          pip install dist/*.whl
          cd "$RUNNER_TEMP"
          exir demo
          python -c "import exir; print(exir.axioms('exir-demo/runs/bm25.trec', collection='exir-demo').summary)"
      - uses: actions/upload-artifact@v6
        with:
          name: wheel-${{ matrix.os }}
          path: dist

  crate:
    runs-on: ubuntu-latest
    steps:
      - uses: actions/checkout@v5
      - run: cargo package --locked
      - uses: actions/upload-artifact@v6
        with:
          name: crate
          path: target/package/*.crate
