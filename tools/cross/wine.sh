#!/bin/sh
# wine.sh PROGRAM WORDS... runs a Windows program under Wine, in the project's own prefix.
set -eu
: "${WINEPREFIX:=$(realpath -m "$(dirname "$0")/../../build/deps/windows/wine")}"
export WINEPREFIX WINEDEBUG="${WINEDEBUG:--all}" ORT_DISABLE_TELEMETRY=1
export LC_ALL=C.UTF-8 # or arguments with accents are garbled
# No installers, menus, debugger or desktop. NumPy needs Microsoft's C library, which its Python brings.
export WINEDLLOVERRIDES='mscoree,mshtml=;winemenubuilder.exe=d;winedbg.exe=d;explorer.exe=d;ucrtbase=n,b'
exec wine "$@"
