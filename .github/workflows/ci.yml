name: CI

on: [push, pull_request]

permissions:
  contents: read

jobs:
  ci:
    runs-on: ubuntu-24.04
    # The tests drive Chromium. Ubuntu's package only installs a snap, and Debian's is the program.
    container:
      image: debian:12
      options: --init # reaps the processes that the tests kill
    timeout-minutes: 120
    steps:
      - uses: actions/checkout@v6
        with:
          persist-credentials: false
      - run: .ci/run

  # .ci/run has built both for Wine and qemu. These are the real systems.
  windows:
    runs-on: windows-2025
    timeout-minutes: 60
    strategy:
      fail-fast: false
      matrix:
        preset: [msvc, clang-cl]
    env:
      HONE_BUILD: ${{ github.workspace }}\build\${{ matrix.preset }}
      PRESET: ${{ matrix.preset }}
      PYTHONUTF8: "1"
    steps:
      - uses: actions/checkout@v6
        with:
          persist-credentials: false
      - uses: actions/setup-python@v6
        with:
          python-version: "3.12"
      - run: pip install -r tools/requirements.txt
      - run: python tools/fetch_ort_headers.py build/deps/include
      - name: Build
        shell: cmd
        run: |
          for /f "delims=" %%p in ('vswhere -latest -property installationPath') do call "%%p\VC\Auxiliary\Build\vcvars64.bat"
          set "VCPKG_ROOT=%VCPKG_INSTALLATION_ROOT%"
          cmake --preset %PRESET% -DHONE_TESTS=ON -DVCPKG_MANIFEST_FEATURES=tests && cmake --build --preset %PRESET%
      - name: Put the runtime beside the programs
        run: |
          $runtime = python -c "import onnxruntime; print(onnxruntime.__path__[0])"
          Copy-Item $runtime\capi\*.dll $env:HONE_BUILD
          Copy-Item $runtime\capi\*.dll $env:HONE_BUILD\tests
      - run: ctest --test-dir $env:HONE_BUILD --output-on-failure
      - run: python -m pytest -q -n auto tests

  arm:
    runs-on: ubuntu-24.04-arm
    container:
      image: debian:12
      options: --init
    timeout-minutes: 120
    steps:
      - uses: actions/checkout@v6
        with:
          persist-credentials: false
      - run: tools/install_packages.sh make
      - run: make test demo CMAKE_FLAGS=-DHONE_WERROR=ON
