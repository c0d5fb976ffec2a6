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
