name: Build and test

on:
  push:
    branches: [main]
  pull_request:

permissions:
  contents: read

jobs:
  linux:
    runs-on: ubuntu-24.04
    timeout-minutes: 30
    strategy:
      fail-fast: false
      matrix:
        preset: [linux, linux-epoll, posix, solaris-model, asan, tsan, windows-mingw]
    steps:
      - uses: actions/checkout@v4
      - run: scripts/test ${{ matrix.preset }} -DQUERN_WERROR=ON

  macos:
    runs-on: macos-14
    timeout-minutes: 30
    steps:
      - uses: actions/checkout@v4
      - run: brew install cmocka libuv ninja pkgconf
      - run: cmake --preset posix
      - run: cmake --build --preset posix
      # The programs' tests read Linux's /proc.
      - run: ctest --preset posix --label-exclude programs

  windows:
    runs-on: windows-2022
    timeout-minutes: 30
    defaults:
      run:
        shell: cmd
    steps:
      - uses: actions/checkout@v4
      - name: Build and test with MSVC
        run: |
          call "%ProgramFiles%\Microsoft Visual Studio\2022\Enterprise\VC\Auxiliary\Build\vcvars64.bat" || exit /b 1
          set "VCPKG_ROOT=%VCPKG_INSTALLATION_ROOT%"
          cmake --preset windows-msvc || exit /b 1
          cmake --build --preset windows-msvc || exit /b 1
          ctest --preset windows-msvc --label-exclude programs
