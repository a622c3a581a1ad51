name: test
on: [push, pull_request]
permissions:
  contents: read
jobs:
  test:
    runs-on: ubuntu-latest
    steps:
      - uses: actions/checkout@v4
      - uses: actions/setup-python@v5
        with:
          python-version: "3.11"
      - name: make test
        run: bash .ci/run
      - name: Types on Windows
        run: .venv/bin/mypy --platform win32
  # The base install, the service and the Latin network, on the systems that most editors use.
  systems:
    strategy:
      fail-fast: false
      matrix:
        os: [windows-latest, macos-latest, macos-15-intel]
    runs-on: ${{ matrix.os }}
    timeout-minutes: 30
    defaults:
      run:
        shell: bash
    steps:
      - uses: actions/checkout@v4
      - uses: actions/setup-python@v5
        with:
          python-version: "3.11"
      - name: Install
        run: >
          python -m venv .venv &&
          if [ -d .venv/Scripts ]; then tools=Scripts; else tools=bin; fi &&
          echo "$GITHUB_WORKSPACE/.venv/$tools" >> "$GITHUB_PATH" &&
          ".venv/$tools/python" -m pip install -c constraints.txt --only-binary :all:
          -e ".[service,database,latin-small]"
          httpx2 hypothesis openpyxl playwright psutil pytest python-docx uv
      - name: Test
        run: pytest -q @tests/every_system.txt
        env:
          PYTHONUTF8: "1" # for the tests' own files; test_systems.py runs the commands without it
