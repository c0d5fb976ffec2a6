#!/bin/sh
# pytest_in_wine.sh PYTHON BUILD WORDS... runs pytest in a Windows Python, against a Windows build.
here=$(dirname "$0")
python=$1
HONE_BUILD="Z:$(realpath "$2")"
export HONE_BUILD PYTHONUTF8=1
shift 2

# Under Wine, Python does not start if its output goes straight to a file.
status=$(mktemp)
trap 'rm -f "$status"' EXIT
{
    "$here/wine.sh" "$python" -m pytest "$@" </dev/null 2>&1
    echo $? >"$status"
} | cat
exit "$(cat "$status")"
